//! Closing a connection that may hold the only copy of some messages.

use std::time::Instant;

use trunkline_peer::limits::{CLOSING_WAIT, LINGER};

use super::state::State;
use crate::transport::{Answer, Reply};
use crate::{Error, ErrorKind, Result};

pub(super) struct Closing {
    pub answer: Answer,
    since: Instant,
    /// How many messages it had finished with, and when that was first so.
    progress: (u64, Instant),
}

fn undelivered(count: u64, fate: &str) -> Result<()> {
    match count {
        0 => Ok(()),
        1 => Err(Error::new(ErrorKind::Undelivered, format!("1 message {fate}"))),
        _ => Err(Error::new(ErrorKind::Undelivered, format!("{count} messages {fate}"))),
    }
}

impl State {
    pub fn drain(&mut self) -> Reply {
        self.start(|state| {
            if state.closing.is_some() {
                return Some(Err(Error::closed("connection")));
            }
            let is_drained = state.node.tally().unlogged == 0 && state.is_settled();
            is_drained.then(|| undelivered(state.node.take_expired(), "expired before a consumer came"))
        })
    }

    /// Whether every confirmation has been given, and subscribers have all that was published.
    fn is_settled(&self) -> bool {
        self.handovers.is_empty() && self.topics.values().all(|topic| topic.is_delivered(&self.driver))
    }

    pub fn close(&mut self) -> Reply {
        let ((answer, reply), now) = (Reply::later(), Instant::now());
        self.node.delete_temporaries();
        self.closing = Some(Closing { answer, since: now, progress: (self.node.tally().finished, now) });
        reply
    }

    /// Whether it is closing, and has nothing more to wait for. `is_written` says that DDS has every frame.
    pub fn has_closed(&mut self, is_written: bool) -> bool {
        let Some(closing) = &mut self.closing else { return false };
        let finished = self.node.tally().finished;
        if closing.progress.0 != finished {
            closing.progress = (finished, Instant::now());
        }
        let (is_overdue, is_stalled) =
            (closing.since.elapsed() >= CLOSING_WAIT, closing.progress.1.elapsed() >= LINGER);
        let is_quiet = is_written && !self.node.has_work() && !self.node.exchange().has_unsent();
        is_overdue
            || is_quiet && self.steps.is_empty() && self.is_settled() && (is_stalled || !self.node.is_being_consumed())
    }

    /// Fails if ending now loses messages.
    pub fn lost(&self) -> Result<()> {
        let advice = "went with the connection, unacknowledged by any consumer; drain it first, or give it a directory";
        undelivered(self.node.tally().unlogged, advice)?;
        if self.topics.values().all(|topic| topic.is_delivered(&self.driver)) {
            return Ok(());
        }
        Err(Error::new(
            ErrorKind::Undelivered,
            format!("a subscriber did not take all its messages within {CLOSING_WAIT:?}"),
        ))
    }
}
