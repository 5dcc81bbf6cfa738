//! One federate's session, which outlives its connections (IEEE 1516.1-2025, 12.13). It has no I/O.

use std::net::SocketAddr;
use std::task::Waker;
use std::time::{Duration, Instant};

use trunkline_fedpro::frame::{self, Header, Kind, NO_SEQUENCE, status};
use trunkline_fedpro::{Api, Backlog, Callback, Form, Outcome, encode_outcome_for};

use crate::Settings;
use crate::cork::Cork;
use crate::limits::{CONGESTED_BYTES, RESENDABLE_BYTES_MAX, STALL_MAX};
use crate::login::Pass;

/// Names a call until its reply.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Token(pub u64);

impl Token {
    pub fn new(form: Form, sequence: u32) -> Self {
        Self(u64::from(form.0) << 32 | u64::from(sequence))
    }

    fn parts(self) -> (Form, u32) {
        (Form((self.0 >> 32) as u32), self.0 as u32)
    }
}

pub(crate) struct Session {
    /// Where it began.
    peer: SocketAddr,
    backlog: Backlog,
    /// The last call or response to a callback. Federates keep no other frames to send again.
    last_received: u32,
    /// The last frame of any kind.
    last_seen: u32,
    last_reply: u32,
    /// The last call, if it was an update or an interaction.
    last_send: Option<Token>,
    cork: Cork,
    /// The task of its connection; `None` while it waits to be resumed.
    connection: Option<Waker>,
    /// Rises with each resumption, which puts an earlier connection out of use.
    pub epoch: u32,
    /// Whether its connection has to be woken for more output.
    is_parked: bool,
    /// When it was last heard, or was not being read, or lost its connection.
    heard_at: Instant,
    /// When it last took output, or had little waiting.
    drained_at: Instant,
    /// Set once the node has forgotten it, and only its last frames are left to send.
    ended_at: Option<Instant>,
    /// The congested session to which it has sent.
    pub held_by: Option<u64>,
    pub pass: Pass,
    pub api: Api,
}

/// What a timeout asks for.
#[derive(Debug, PartialEq)]
pub(crate) enum Overdue {
    /// The connection is to be closed, and the session may be resumed.
    Silent,
    Lost(String),
    /// It has ended, and nobody takes its last frames.
    Forgotten,
}

impl Session {
    pub fn new(id: u64, peer: SocketAddr, pass: Pass, connection: Waker, now: Instant) -> Self {
        Self {
            peer,
            backlog: Backlog::new(id, RESENDABLE_BYTES_MAX),
            last_received: NO_SEQUENCE,
            last_seen: 0,
            last_reply: NO_SEQUENCE,
            last_send: None,
            cork: Cork::default(),
            connection: Some(connection),
            epoch: 0,
            is_parked: false,
            heard_at: now,
            drained_at: now,
            ended_at: None,
            held_by: None,
            pass,
            api: Api::Hla4,
        }
    }

    /// Moves to a new connection. Gives the last number received, or the status with which to refuse.
    pub fn resume(&mut self, [its_last, its_oldest]: [u32; 2], connection: Waker, now: Instant) -> Result<u32, u32> {
        let has_gap = its_oldest < NO_SEQUENCE && frame::is_after(its_oldest, frame::next_sequence(self.last_seen));
        if has_gap || !self.backlog.rewind(its_last) {
            return Err(status::MESSAGES_MISSING);
        }
        self.disconnect(now);
        self.cork.release();
        (self.connection, self.drained_at) = (Some(connection), now);
        Ok(self.last_received)
    }

    pub fn disconnect(&mut self, now: Instant) {
        self.connection.take().into_iter().for_each(Waker::wake);
        (self.epoch, self.heard_at) = (self.epoch.wrapping_add(1), now);
    }

    pub fn is_connected(&self) -> bool {
        self.connection.is_some()
    }

    /// Takes note of a frame. Returns whether it is new: after a resumption, a federate may repeat some.
    pub fn receive(&mut self, header: &Header) -> Result<bool, String> {
        let Header { sequence, kind, .. } = *header;
        if sequence >= NO_SEQUENCE {
            return Err(format!("a {kind:?} frame has no sequence number"));
        }
        if matches!(kind, Kind::Call | Kind::CallbackResponse) {
            if !frame::is_after(sequence, self.last_received) {
                let repeated = format!("frame {sequence} has come after frame {}", self.last_received);
                return if self.epoch > 0 { Ok(false) } else { Err(repeated) };
            }
            self.last_received = sequence;
        }
        self.last_seen = sequence;
        self.backlog.acknowledge(header.last_received);
        Ok(true)
    }

    /// Takes note of a call, with its token if it is an update or an interaction. Returns whether the federate waits
    /// for the reply: it does not if it also made this call without the reply to such a one before.
    pub fn is_awaited(&mut self, header: &Header, send: Option<Token>, now: Instant) -> bool {
        let lacks_reply = self.last_reply < NO_SEQUENCE && frame::is_after(self.last_reply, header.last_received);
        let is_streaming = std::mem::replace(&mut self.last_send, send).is_some() && lacks_reply;
        if is_streaming {
            self.cork.note_streaming(now);
        }
        !is_streaming || send.is_none()
    }

    pub fn hear(&mut self, now: Instant) {
        self.heard_at = now;
    }

    pub fn push(&mut self, kind: Kind, body: impl FnOnce(&mut Vec<u8>)) {
        self.hurry();
        self.backlog.push(kind, self.last_received, body);
    }

    fn hurry(&mut self) {
        self.cork.release();
        if std::mem::take(&mut self.is_parked) {
            self.wake();
        }
    }

    pub fn reply(&mut self, token: Token, outcome: &Outcome, now: Instant) {
        let ((form, sequence), api) = (token.parts(), self.api);
        self.pass.follow_reply(token, outcome);
        // A parked connection has set no timer for it.
        let may_wait = self.last_send == Some(token) && outcome.is_ok() && !self.is_parked;
        if !(may_wait && self.cork.hold(self.unsent_bytes(), now)) {
            self.hurry();
        }
        self.last_reply = self.backlog.push(Kind::CallResponse, self.last_received, |out| {
            out.extend_from_slice(&sequence.to_be_bytes());
            encode_outcome_for(api, form, outcome, out);
        });
    }

    pub fn call_back(&mut self, callback: &Callback) {
        let api = self.api;
        self.push(Kind::Callback, |out| _ = callback.encode_for(api, out));
    }

    pub fn wake(&self) {
        self.connection.iter().for_each(Waker::wake_by_ref);
    }

    /// Its connection is at work, and will ask for output before it waits.
    pub fn unpark(&mut self) {
        self.is_parked = false;
    }

    /// If its frames are to wait for others, returns when to ask again at the latest.
    pub fn send(&mut self, bytes_max: usize, out: &mut Vec<u8>, now: Instant) -> Option<Instant> {
        let waits_until = self.cork.waits_until(now);
        if waits_until.is_none() {
            self.backlog.send(bytes_max, out);
        }
        (self.drained_at, self.is_parked) = (now, waits_until.is_some() || self.unsent_bytes() == 0);
        waits_until
    }

    pub fn unsent_bytes(&self) -> usize {
        self.backlog.unsent_bytes()
    }

    /// Whether those who have sent to it, while it was congested, have to wait on.
    pub fn holds_up(&self) -> bool {
        self.unsent_bytes() > CONGESTED_BYTES / 2 && !self.has_ended()
    }

    pub fn end(&mut self, now: Instant) {
        self.ended_at = Some(now);
        self.cork.release();
        self.pass.give_up();
        self.wake();
    }

    pub fn log_end(&self, reason: &str) {
        tracing::warn!(peer = %self.peer, protocol = "HLA", reason, "session ended");
    }

    pub fn has_ended(&self) -> bool {
        self.ended_at.is_some()
    }

    pub fn overdue(&mut self, settings: &Settings, now: Instant) -> Option<Overdue> {
        let has_passed = |since: Instant, span: Duration| now.saturating_duration_since(since) >= span;
        if let Some(ended_at) = self.ended_at {
            return (!self.is_connected() || has_passed(ended_at, settings.resume_timeout))
                .then_some(Overdue::Forgotten);
        }
        if !self.is_connected() {
            let timeout = settings.resume_timeout;
            let reason = || format!("its connection dropped, and it did not resume within {timeout:?}");
            return has_passed(self.heard_at, timeout).then(reason).map(Overdue::Lost);
        }
        if !self.holds_up() {
            self.drained_at = now;
        }
        if has_passed(self.drained_at, STALL_MAX) {
            return Some(Overdue::Lost(format!("it has taken none of its callbacks for {STALL_MAX:?}")));
        }
        has_passed(self.heard_at, settings.heartbeat_timeout).then_some(Overdue::Silent)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn session(now: Instant) -> Session {
        Session::new(1, ([127, 0, 0, 1], 1).into(), Pass::new(None, None), Waker::noop().clone(), now)
    }

    #[test]
    fn silence_drops_the_connection_and_then_the_session() {
        let (start, settings) = (Instant::now(), Settings::default());
        let (mut session, silent_at) = (session(start), start + settings.heartbeat_timeout);
        assert_eq!(session.overdue(&settings, silent_at - Duration::from_secs(1)), None);
        assert_eq!(session.overdue(&settings, silent_at), Some(Overdue::Silent));
        session.disconnect(silent_at);
        assert_eq!(session.overdue(&settings, silent_at + settings.resume_timeout / 2), None);
        assert!(matches!(session.overdue(&settings, silent_at + settings.resume_timeout), Some(Overdue::Lost(_))));
    }

    #[test]
    fn a_slow_reader_stays_and_a_stalled_one_is_lost() {
        let (mut now, settings) = (Instant::now(), Settings::default());
        let mut session = session(now);
        session.push(Kind::Callback, |out| out.resize(CONGESTED_BYTES, 0));
        for _ in 0..3 {
            now += STALL_MAX / 2;
            assert_eq!(session.overdue(&settings, now), None);
            session.send(1000, &mut Vec::new(), now);
        }
        assert!(matches!(session.overdue(&settings, now + STALL_MAX), Some(Overdue::Lost(_))));
    }

    #[test]
    fn only_a_resumed_session_may_repeat_calls_and_none_may_skip_any() {
        let now = Instant::now();
        let mut session = session(now);
        let call = |sequence| Header { sequence, session: 1, last_received: NO_SEQUENCE, kind: Kind::Call };
        assert_eq!(session.receive(&call(1)), Ok(true));
        assert!(session.receive(&call(1)).is_err());
        assert_eq!(session.resume([NO_SEQUENCE, 3], Waker::noop().clone(), now), Err(status::MESSAGES_MISSING));
        assert_eq!(session.resume([NO_SEQUENCE, 1], Waker::noop().clone(), now), Ok(1));
        assert_eq!((session.receive(&call(1)), session.receive(&call(2))), (Ok(false), Ok(true)));
    }

    #[test]
    fn a_resumption_fails_if_it_needs_more_than_the_last_16_mb() {
        for (excess, expected) in [(0, Ok(NO_SEQUENCE)), (1, Err(status::MESSAGES_MISSING))] {
            let now = Instant::now();
            let (mut session, body_bytes) = (session(now), (16 << 20) - 2 * frame::HEADER_BYTES + excess);
            session.push(Kind::Callback, |_| {});
            session.push(Kind::Callback, |out| out.append(&mut vec![0; body_bytes]));
            session.send(usize::MAX, &mut Vec::new(), now);
            assert_eq!(session.resume([NO_SEQUENCE; 2], Waker::noop().clone(), now), expected);
            assert!(expected.is_ok() || session.resume([1, NO_SEQUENCE], Waker::noop().clone(), now).is_ok());
        }
    }
}
