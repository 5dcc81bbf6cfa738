//! What the federate's threads share with the one that has the connection. It has no I/O.

use std::collections::VecDeque;

use parking_lot::{Condvar, Mutex};
use rustc_hash::FxHashMap;
use tokio::sync::Notify;
use trunkline_fedpro::frame::{Frame, Kind, NO_SEQUENCE};
use trunkline_fedpro::{Backlog, Callback, Exception, ExceptionKind, Outcome, decode_outcome, encode_callback_outcome};

/// What is kept for a resumption after it was sent.
const RESENDABLE_BYTES_MAX: usize = 16 << 20;
/// With this much in callbacks that nobody has taken, the RTI is read only for a thread that waits for it.
const QUEUED_BYTES_PAUSE: usize = 64 << 20;
/// With this much, the connection is given up.
const QUEUED_BYTES_MAX: usize = 1 << 30;

#[derive(Default)]
pub(crate) struct Shared {
    pub session: Mutex<Session>,
    /// Wakes the federate's threads.
    pub changed: Condvar,
    /// Wakes the connection.
    pub has_work: Notify,
}

pub(crate) struct Session {
    pub id: u64,
    pub backlog: Backlog,
    pub last_received: u32,
    /// The calls that somebody waits for.
    pub replies: FxHashMap<u32, Option<Outcome>>,
    /// How many streamed calls have no reply yet, and the first that has failed.
    pub streamed_count: usize,
    pub streamed_failure: Option<Exception>,
    /// Each with its frame's number, and the memory that it takes.
    callbacks: VecDeque<(u32, usize, Callback)>,
    queued_bytes: usize,
    /// Threads that cannot go on before the RTI is heard.
    pub waiting_count: usize,
    pub is_leaving: bool,
    /// Why it is over.
    pub end: Option<String>,
}

impl Default for Session {
    fn default() -> Self {
        Self::new(0)
    }
}

impl Session {
    pub fn new(id: u64) -> Self {
        Self {
            id,
            backlog: Backlog::new(id, RESENDABLE_BYTES_MAX),
            last_received: NO_SEQUENCE,
            replies: FxHashMap::default(),
            streamed_count: 0,
            streamed_failure: None,
            callbacks: VecDeque::new(),
            queued_bytes: 0,
            waiting_count: 0,
            is_leaving: false,
            end: None,
        }
    }

    pub fn push(&mut self, kind: Kind, body: impl FnOnce(&mut Vec<u8>)) -> u32 {
        self.backlog.push(kind, self.last_received, body)
    }

    pub fn check(&self) -> Result<(), Exception> {
        self.end.as_ref().map_or(Ok(()), |reason| Err(ExceptionKind::NotConnected.because(reason)))
    }

    pub fn wants_input(&self) -> bool {
        self.queued_bytes < QUEUED_BYTES_PAUSE || self.waiting_count > 0 || self.is_leaving
    }

    /// An error ends the session.
    pub fn receive(&mut self, mut frame: Frame) -> Result<(), String> {
        let unreadable = |error: &dyn std::fmt::Display| format!("the RTI sent what cannot be read: {error}");
        self.backlog.acknowledge(frame.header.last_received);
        match frame.header.kind {
            Kind::HeartbeatResponse => return Ok(()),
            Kind::Terminated => return Err("the session has ended".into()),
            Kind::CallResponse => {
                let call = frame.word().map_err(|error| unreadable(&error))?;
                let outcome = decode_outcome(&frame.body).map_err(|error| unreadable(&error))?;
                if let Some(reply) = self.replies.get_mut(&call) {
                    *reply = Some(outcome);
                } else {
                    self.streamed_count = self.streamed_count.saturating_sub(1);
                    self.streamed_failure = self.streamed_failure.take().or(outcome.err());
                }
            }
            Kind::Callback => match Callback::decode(&frame.body).map_err(|error| unreadable(&error))? {
                Callback::ConnectionLost { reason } => return Err(reason),
                _ if self.queued_bytes > QUEUED_BYTES_MAX => {
                    return Err(format!("{} MB of callbacks have not been taken", QUEUED_BYTES_MAX >> 20));
                }
                callback => {
                    let size_bytes = size_of::<Callback>() + frame.body.len();
                    self.queued_bytes += size_bytes;
                    self.callbacks.push_back((frame.header.sequence, size_bytes, callback));
                }
            },
            kind => return Err(unreadable(&format_args!("a {kind:?} frame"))),
        }
        self.last_received = frame.header.sequence;
        Ok(())
    }

    pub fn take_callback(&mut self) -> Option<Callback> {
        let (sequence, size_bytes, callback) = self.callbacks.pop_front()?;
        self.queued_bytes -= size_bytes;
        if self.end.is_none() {
            self.push(Kind::CallbackResponse, |out| {
                out.extend_from_slice(&sequence.to_be_bytes());
                encode_callback_outcome(out);
            });
        }
        Some(callback)
    }

    pub fn finish(&mut self, reason: String) {
        self.callbacks.push_back((NO_SEQUENCE, 0, Callback::ConnectionLost { reason: reason.clone() }));
        self.end = Some(reason);
    }
}

#[cfg(test)]
mod tests {
    use trunkline_fedpro::frame::Header;

    use super::*;

    #[test]
    fn callbacks_that_are_not_taken_pause_reading_at_64_mb_and_end_the_session_past_1_gb() {
        let encoded = |tag_bytes: usize| {
            let mut body = Vec::new();
            Callback::AnnounceSynchronizationPoint { label: "a".into(), tag: vec![0; tag_bytes].into() }
                .encode(&mut body);
            body
        };
        // Each counts as exactly a megabyte, and all share one body.
        let overhead_bytes = encoded(1 << 20).len() - (1 << 20) + size_of::<Callback>();
        let header = Header { sequence: 1, session: 1, last_received: NO_SEQUENCE, kind: Kind::Callback };
        let (mut session, frame) =
            (Session::new(1), Frame { header, body: encoded((1 << 20) - overhead_bytes).into() });
        for megabytes in 0..=1024 {
            assert_eq!(session.wants_input(), megabytes < 64);
            session.receive(frame.clone()).unwrap();
        }
        session.waiting_count = 1;
        assert!(session.wants_input());
        assert_eq!(session.receive(frame), Err("1024 MB of callbacks have not been taken".into()));
    }
}
