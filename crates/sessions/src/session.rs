//! One connection, whatever its protocol.

use std::task::Poll;
use std::time::{Duration, Instant};

use trunkline_access::Share;
use trunkline_broker::{Barrier, Client};

use crate::amqp::Amqp;
use crate::artemis::Artemis;
use crate::context::{Context, Phase, Protocol, RECHECK_DELAY};
use crate::liveness::Liveness;
use crate::mqtt::Mqtt;
use crate::openwire::OpenWire;
use crate::replies::Replies;
use crate::stomp::Stomp;
use crate::{CloseReason, Entrance, Handover, Limits, Wire};

/// No more deliveries are encoded while this much waits to be written.
pub(crate) const OUTPUT_BYTES_MAX: usize = 128 << 10;
/// So much of a read is copied to finish a frame that has begun, before all of it is.
const SMALL_FRAME_BYTES: usize = 8 << 10;
/// What a client may make the broker hold before it has logged in: room for the largest handshake of any protocol.
const UNADMITTED_BYTES_MAX: usize = 2 << 20;

/// One reading of both clocks.
#[derive(Debug, Clone, Copy)]
pub struct Now {
    /// For time-outs.
    pub instant: Instant,
    /// For timestamps and expiry: milliseconds since 1970.
    pub wall_ms: u64,
}

/// Each time it is woken, its driver calls [`Self::begin_turn`], [`Self::receive`] with what it has read,
/// [`Self::produce`], and [`Self::written`] once the output has gone; and repeats while anything moves.
pub struct Session {
    protocol: Box<dyn Protocol>,
    pub(crate) context: Context,
    /// The start of a frame that has not arrived whole.
    pub(crate) partial: Vec<u8>,
    pub(crate) share: Share,
}

impl Session {
    pub fn new(wire: Wire, client: Client, entrance: Entrance, limits: Limits, now: Instant) -> Self {
        let mut context = Context {
            client,
            limits,
            wire,
            entrance,
            login: None,
            replies: Replies::default(),
            liveness: Liveness::new(now),
            phase: Phase::Handshake { deadline: now + limits.handshake_timeout },
            now,
            is_stalled: false,
            events_after: Barrier::default(),
            id_wait_deadline: None,
            tether: None,
            successor: None,
        };
        let protocol: Box<dyn Protocol> = match wire {
            Wire::OpenWire => Box::new(OpenWire::new(&mut context)),
            Wire::Amqp => Box::new(Amqp::new()),
            Wire::Stomp => Box::new(Stomp::new()),
            Wire::Mqtt => Box::<Mqtt>::default(),
            Wire::Core => Box::new(Artemis::new(context.client.now_ms())),
        };
        Self { protocol, context, partial: Vec::new(), share: Share::default() }
    }

    pub fn begin_turn(&mut self, now: Now) {
        self.context.now = now.instant;
        let was_paused = self.context.client.paused_until_ms().is_some();
        self.context.client.begin_turn(now.wall_ms);
        if self.context.client.is_dismissed() {
            self.close(CloseReason::Dismissed);
        }
        if let Some(reason) = self.context.client.withdrawn() {
            self.close(CloseReason::Withdrawn(reason.to_string()));
        }
        if std::mem::take(&mut self.context.is_stalled) || was_paused {
            self.yield_to_successor(now);
            self.receive(&[]);
        }
    }

    /// Whether to read. If not, the connection is woken when that changes.
    pub fn wants_input(&mut self) -> bool {
        let has_room = self.has_room();
        let context = &mut self.context;
        let wants = has_room
            && context.takes_input()
            && !context.replies.is_full()
            && !context.client.is_blocked()
            && !context.client.is_ahead_of_disk();
        if !wants {
            // The silence is of the broker's making.
            context.liveness.last_heard = context.now;
        }
        wants
    }

    fn has_room(&mut self) -> bool {
        let context = &self.context;
        let held_bytes = if context.is_closing() { 0 } else { self.partial.len() + self.protocol.unfinished_bytes() };
        let room = self.share.poll_room(&context.entrance.access, held_bytes, context.client.waker());
        if let Poll::Ready(Err(stalled)) = room {
            self.partial = Vec::new();
            self.close(CloseReason::Stalled(stalled));
        }
        room.is_ready()
    }

    /// Whether it is not read because so many of its sends wait for room.
    pub fn is_blocked(&self) -> bool {
        self.context.client.is_blocked()
    }

    pub fn receive(&mut self, bytes: &[u8]) {
        self.context.liveness.last_heard = self.context.now;
        let bytes = self.finish_small_frame(bytes);
        if self.partial.is_empty() {
            let used_bytes = self.protocol.receive(bytes, &mut self.context);
            self.partial.extend_from_slice(&bytes[used_bytes..]);
        } else {
            self.partial.extend_from_slice(bytes);
            let used_bytes = self.protocol.receive(&self.partial, &mut self.context);
            if used_bytes > 0 {
                self.partial = self.partial[used_bytes..].to_vec();
            }
            let is_stranger = || self.context.client.principal().is_none() && !self.context.entrance.access.is_open();
            if self.partial.len() > UNADMITTED_BYTES_MAX && is_stranger() {
                self.close(CloseReason::Violation(format!(
                    "it sent over {UNADMITTED_BYTES_MAX} bytes before its login"
                )));
            }
        }
    }

    /// Most reads of a stream begin within a frame. Returns what follows it, which then needs no copy.
    fn finish_small_frame<'a>(&mut self, bytes: &'a [u8]) -> &'a [u8] {
        if !(1..SMALL_FRAME_BYTES).contains(&self.partial.len()) || bytes.len() <= SMALL_FRAME_BYTES {
            return bytes;
        }
        let earlier_bytes = self.partial.len();
        self.partial.extend_from_slice(&bytes[..SMALL_FRAME_BYTES]);
        let used_bytes = self.protocol.receive(&self.partial, &mut self.context);
        if used_bytes < earlier_bytes {
            self.partial.drain(..used_bytes);
            return &bytes[SMALL_FRAME_BYTES..];
        }
        self.partial = Vec::new();
        &bytes[used_bytes - earlier_bytes..]
    }

    /// Whether a reply to what has just been received waits for a sync that has not begun.
    pub fn awaits_sync(&self) -> bool {
        self.context.client.awaits_sync()
    }

    /// May do that sync on the caller's thread, and block until it is over.
    pub fn sync_here(&mut self) {
        self.context.client.flush_here();
    }

    /// Applies what has been received. Returns how many one-way messages it held, and whether a reply is awaited.
    pub fn digest(&mut self) -> (u64, bool) {
        self.context.client.flush();
        (self.context.client.take_streamed_count(), !self.context.replies.is_empty())
    }

    /// Appends what there is to send.
    pub fn produce(&mut self, out: &mut Vec<u8>) {
        let (context, start) = (&mut self.context, out.len());
        context.client.flush();
        let awaited = context.events_after;
        let mut events_may_leave = context.client.has_passed(awaited);
        if out.len() < OUTPUT_BYTES_MAX {
            context.replies.release(&context.client, out);
        }
        let mut is_drained = false;
        while events_may_leave && out.len() < OUTPUT_BYTES_MAX && !is_drained && !context.is_closing() {
            match context.client.next_event() {
                Some(event) => self.protocol.deliver(event, context, out),
                None => is_drained = true,
            }
            events_may_leave = context.events_after == awaited;
        }
        if is_drained {
            self.protocol.idle(context, out);
        } else if context.client.is_evicted() {
            self.close(CloseReason::Evicted);
        }
        if !out.is_empty() {
            self.context.liveness.last_spoke = self.context.now;
        }
        self.check_clocks(out);
        if out.len() < OUTPUT_BYTES_MAX || self.context.is_closing() {
            // Nothing else would wake the connection for a reply that an event or a clock has just brought about.
            self.context.replies.release(&self.context.client, out);
        }
        if self.context.tether.is_some() {
            self.tend_tether(out, start);
        }
        self.context.client.flush();
    }

    /// All that [`Self::produce`] gave has been handed to the network.
    pub fn written(&mut self) {
        self.protocol.written(&mut self.context);
    }

    pub fn close(&mut self, reason: CloseReason) {
        if !self.context.is_closing() {
            self.protocol.closing(&reason, &mut self.context);
        }
        self.context.close(reason);
    }

    /// Why the connection is over, once it is. `has_output` says whether the driver still has bytes to write.
    pub fn finished(&self, has_output: bool) -> Option<&CloseReason> {
        let Phase::Closing { reason, deadline } = &self.context.phase else { return None };
        let is_said = self.context.replies.is_empty() && !has_output;
        let is_gone = matches!(reason, CloseReason::Silent | CloseReason::Evicted | CloseReason::Dismissed);
        (is_said || (is_gone && has_output) || self.context.now >= *deadline).then_some(reason)
    }

    /// Ends a session that has finished. If its peer is another broker, the connection goes on as a link.
    pub fn end(self) -> Option<Handover> {
        let is_link = matches!(self.context.phase, Phase::Closing { reason: CloseReason::Linked, .. });
        is_link.then(|| self.protocol.hand_over(self.context.client, self.partial)).flatten()
    }

    /// When to wake the connection if nothing else does.
    pub fn deadline(&self) -> Option<Instant> {
        let liveness = &self.context.liveness;
        match self.context.phase {
            _ if self.context.id_wait_deadline.is_some() => Some(self.context.now + RECHECK_DELAY),
            Phase::Handshake { deadline } => self.access_deadline().into_iter().chain([deadline]).min(),
            Phase::Closing { deadline, .. } => Some(deadline),
            Phase::Open => {
                // One that has passed waits for the output to drain, which wakes the connection anyway.
                let own = self.protocol.deadline().filter(|deadline| *deadline > self.context.now);
                let access = self.access_deadline();
                [liveness.silence_deadline(), liveness.keep_alive_deadline(), own, access].into_iter().flatten().min()
            }
        }
    }

    /// When a pause for its user's rate ends, or its token does.
    fn access_deadline(&self) -> Option<Instant> {
        let client = &self.context.client;
        let due_ms = client.paused_until_ms().into_iter().chain(client.principal()?.expires_ms()).min()?;
        self.context.now.checked_add(Duration::from_millis(due_ms.saturating_sub(client.now_ms()).clamp(1, 3_600_000)))
    }

    fn check_clocks(&mut self, out: &mut Vec<u8>) {
        let context = &mut self.context;
        let now = context.now;
        let has_passed = |deadline: Option<Instant>| deadline.is_some_and(|deadline| deadline <= now);
        match context.phase {
            Phase::Handshake { deadline } if deadline <= now => context.close(CloseReason::HandshakeTimeout),
            Phase::Open if has_passed(context.liveness.silence_deadline()) => self.close(CloseReason::Silent),
            Phase::Open if has_passed(context.liveness.keep_alive_deadline()) => {
                self.protocol.keep_alive(out);
                context.liveness.last_spoke = now;
            }
            _ => {}
        }
    }
}
