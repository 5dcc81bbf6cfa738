//! One client's conversation over UDP, as a state machine.
//!
//! Each datagram is a loose frame, or a fragment of one, and its command id is its number in a sequence. The Java
//! client sorts what it gets by that number, and sends any of its last 49 datagrams again when asked. It never
//! acknowledges, but it answers a datagram from far ahead by saying which one it waits for. So the broker sends such
//! probes, to pace itself, to repair losses and to see that the client is alive.
//!
//! Under `failover:` the client leaves all that out. There a keep-alive, which it echoes, serves for pace and life.

mod inbound;
mod joining;
mod outbound;
mod packet;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use trunkline_openwire::{Command, Decoded, Decoder, Frame};

use self::inbound::Inbound;
use self::outbound::Outbound;
pub(crate) use self::packet::{Packet, RESET};
use crate::pipe::{self, CODE_AT, SHUTDOWN_INFO};
use crate::{STRANGER_BYTES_MAX, Terms};

/// What is held for an address that has not yet shown that it is the sender's own.
const UNVERIFIED_BYTES_MAX: usize = 64 << 10;
/// Such an address is sent no more than so many times what came from it, as in QUIC.
const AMPLIFICATION_MAX: usize = 3;
/// What may wait besides one frame, while the session does not read. The client cannot be slowed down.
const BACKLOG_BYTES_MAX: usize = 32 << 20;
/// How long a probe waits for its answer, at first and at most.
const RETRY_MIN: Duration = Duration::from_millis(100);
const RETRY_MAX: Duration = Duration::from_secs(1);
/// A few datagrams share a probe if they follow each other within this time.
const PROBE_DELAY: Duration = Duration::from_millis(20);
/// Only a probe's answer shows that a client's last datagram was lost, and the client gives a call up after 2 s.
const IDLE_PROBE_PERIOD_MAX: Duration = Duration::from_millis(500);
/// The client keeps each id that it has echoed in one of its 49 places for good, so the same few are used in turn.
const ECHO_IDS: i32 = 4;

pub struct Conversation {
    terms: Terms,
    inbound: Inbound,
    outbound: Outbound,
    /// Datagrams outside the sequence, and repeats.
    urgent: VecDeque<Vec<u8>>,
    /// The lowest id of the keep-alives. Only who receives at the client's address can know it.
    secret: i32,
    echo_id: i32,
    is_verified: bool,
    /// What it may still be sent until it is verified.
    credit_bytes: usize,
    is_sequenced: bool,
    has_said_goodbye: bool,
    last_heard: Instant,
    /// While a probe is unanswered: the number of the first datagram after it, and how long it waits.
    probed: Option<(i32, Duration)>,
    next_probe: Instant,
}

impl Conversation {
    pub fn new(terms: Terms, random: u32, now: Instant) -> Self {
        let secret = (random.cast_signed() | i32::MIN) & !(ECHO_IDS - 1);
        Self {
            terms,
            inbound: Inbound::default(),
            outbound: Outbound::default(),
            urgent: VecDeque::new(),
            secret,
            echo_id: secret,
            is_verified: false,
            credit_bytes: 0,
            is_sequenced: true,
            has_said_goodbye: false,
            last_heard: now,
            probed: None,
            next_probe: now,
        }
    }

    /// Until then its address may be forged, so it is sent only a few bytes, and its commands wait.
    pub fn is_verified(&self) -> bool {
        self.is_verified
    }

    /// An error ends the conversation.
    pub fn receive(&mut self, datagram: &[u8], now: Instant) -> Result<(), String> {
        // The client sends one when two of its threads meet over a datagram that was asked for again.
        if datagram.is_empty() {
            return Ok(());
        }
        let packet = Packet::read(datagram)?;
        self.credit_bytes = self.credit_bytes.saturating_add(AMPLIFICATION_MAX * datagram.len());
        match packet {
            Packet::KeepAlive { id } if id == self.echo_id && !(self.is_verified && self.is_sequenced) => {
                self.echoed(now)
            }
            Packet::Replay { first, last: packet::PROBE_ANSWER, .. } if self.is_verified => {
                self.answered(first, now)?
            }
            // It has missed something, or waits in vain for a response.
            Packet::Replay { .. } if self.is_verified && self.probed.is_none() => self.next_probe = now,
            Packet::Whole { id: 1, frame } if !self.inbound.has_presented_login => {
                self.is_sequenced = !self.is_failover(frame)
            }
            _ => {}
        }
        let frame_bytes_max =
            if self.inbound.has_presented_login { self.terms.frame_bytes_max() } else { STRANGER_BYTES_MAX };
        self.inbound.receive(packet, self.is_sequenced, frame_bytes_max, now)?;
        let bytes_max = match (self.is_verified, self.inbound.has_presented_login) {
            (false, _) => UNVERIFIED_BYTES_MAX,
            (true, false) => STRANGER_BYTES_MAX,
            (true, true) => frame_bytes_max + BACKLOG_BYTES_MAX,
        };
        if self.inbound.held_bytes() > bytes_max {
            return Err(format!("it sent over {bytes_max} bytes that the broker could not take yet"));
        }
        Ok(())
    }

    fn is_failover(&self, frame: &[u8]) -> bool {
        match Decoder::new(pipe::settings(self.terms.options.version)).decode(frame) {
            Ok(Decoded::Frame { frame: Frame { command: Command::ConnectionInfo(info), .. }, .. }) => {
                info.fault_tolerant
            }
            _ => false,
        }
    }

    fn echoed(&mut self, now: Instant) {
        if !std::mem::replace(&mut self.is_verified, true) {
            self.urgent.push_back(self.offer());
        }
        self.echo_id = self.secret + (self.echo_id - self.secret + 1) % ECHO_IDS;
        if let Some((before, _)) = self.probed {
            self.outbound.forget_before(before);
        }
        self.rest(now);
    }

    fn answered(&mut self, awaited: i32, now: Instant) -> Result<(), String> {
        if awaited > self.outbound.next_id() {
            return Err("it has had datagrams that this broker did not send".into());
        }
        self.outbound.forget_before(awaited);
        let lost: Vec<_> = self.outbound.oldest_before(self.probed.map_or(0, |(before, _)| before)).collect();
        self.rest(now);
        if !lost.is_empty() {
            self.urgent.extend(lost);
            self.next_probe = now;
        }
        Ok(())
    }

    fn rest(&mut self, now: Instant) {
        let idle_pause = (self.terms.options.silence_max / 6).min(IDLE_PROBE_PERIOD_MAX);
        let pause = if self.outbound.is_settled() { idle_pause } else { PROBE_DELAY };
        (self.probed, self.last_heard, self.next_probe) = (None, now, now + pause);
    }

    /// A client that gets none within 30 s takes its connection to have failed.
    fn offer(&self) -> Vec<u8> {
        pipe::offer(self.terms.options.version, self.terms.frame_bytes_max() as i64)
    }

    /// The client's next command.
    pub fn take_command(&mut self) -> Option<Vec<u8>> {
        let frame = self.inbound.take()?;
        self.has_said_goodbye |= frame[CODE_AT] == SHUTDOWN_INFO;
        Some(frame)
    }

    pub fn has_command(&self) -> bool {
        self.is_verified && self.inbound.has_command()
    }

    pub fn has_room(&self) -> bool {
        self.is_verified && self.outbound.has_room()
    }

    /// Takes a frame of the session's, if it [`Self::has_room`].
    pub fn send(&mut self, frame: Vec<u8>, now: Instant) {
        self.outbound.push(frame);
        if self.probed.is_none() {
            self.next_probe = self.next_probe.min(now + PROBE_DELAY);
        }
    }

    /// Whether the client has all that it will ever want.
    pub fn is_settled(&self) -> bool {
        self.has_said_goodbye || self.outbound.is_settled()
    }

    /// The next datagram to send. An error ends the conversation.
    pub fn poll(&mut self, now: Instant) -> Result<Option<Vec<u8>>, String> {
        if now >= self.silence_deadline() {
            return Err("the client does not answer".into());
        }
        if let Some((first, last)) = self.inbound.missing(now)?.filter(|_| self.is_verified) {
            return Ok(Some(packet::replay(first, last)));
        }
        if let Some(datagram) = self.urgent.pop_front() {
            return Ok(Some(datagram));
        }
        if now >= self.next_probe || (self.probed.is_none() && self.outbound.wants_answer()) {
            let patience = self.probed.map_or(RETRY_MIN, |(_, patience)| (patience * 2).min(RETRY_MAX));
            if self.is_verified && self.outbound.is_settled() {
                // In case the first was lost.
                self.urgent.push_back(self.offer());
            }
            (self.probed, self.next_probe) = (Some((self.outbound.next_id(), patience)), now + patience);
            let is_answered = self.is_verified && self.is_sequenced;
            let probe = if is_answered { packet::probe() } else { packet::keep_alive(self.echo_id) };
            // Its farewell must fit too.
            let may_send = self.is_verified || self.credit_bytes >= probe.len() + RESET.len();
            self.credit_bytes = self.credit_bytes.saturating_sub(probe.len());
            return Ok(may_send.then_some(probe));
        }
        self.outbound.next_datagram()
    }

    fn silence_deadline(&self) -> Instant {
        self.last_heard + if self.is_verified { self.terms.options.silence_max } else { self.terms.handshake_timeout }
    }

    pub fn deadline(&self) -> Instant {
        self.inbound.deadline().into_iter().fold(self.next_probe.min(self.silence_deadline()), Instant::min)
    }

    /// What tells the client that the conversation is over, and why if the session has not.
    pub fn farewell(&mut self, reason: Option<&str>) -> Vec<Vec<u8>> {
        let error = reason.filter(|_| self.is_verified).map(|reason| packet::error(self.outbound.next_id(), reason));
        error.into_iter().chain((!self.has_said_goodbye).then(|| RESET.to_vec())).collect()
    }
}
