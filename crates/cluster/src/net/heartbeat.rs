//! Heartbeats to one follower.
//!
//! openraft abandons each after one period, which a distant or busy follower may need more than. So the connection, and
//! the making of it, outlast a heartbeat, and a late answer counts for the one that is then under way.

use std::io;

use futures_util::FutureExt;
use openraft::raft::{AppendEntriesRequest, StreamAppendError, StreamAppendResult};
use tokio::task::JoinHandle;
use tokio::time::Instant;

use super::Link;
use crate::limits::QUORUM_SILENCE_MAX;
use crate::types::Types;

#[derive(Default)]
pub struct Pulse {
    dialing: Option<JoinHandle<io::Result<Link>>>,
    link: Option<Link>,
    unanswered: usize,
    /// Since when there has been no answer.
    silent_since: Option<Instant>,
}

impl Pulse {
    /// It may be cancelled at any point.
    pub async fn beat(
        &mut self,
        dial: impl Future<Output = io::Result<Link>> + Send + 'static,
        request: &AppendEntriesRequest<Types>,
    ) -> io::Result<StreamAppendResult<Types>> {
        let is_silent = self.silent_since.is_some_and(|since| since.elapsed() >= QUORUM_SILENCE_MAX);
        let mut link = match self.link.take().filter(|_| !is_silent) {
            Some(link) => link,
            None => {
                let dialed = self.dialing.get_or_insert_with(|| tokio::spawn(dial)).await;
                (self.dialing, self.unanswered, self.silent_since) = (None, 0, None);
                dialed??
            }
        };
        link.send(request).await?;
        self.unanswered += 1;
        self.silent_since.get_or_insert_with(Instant::now);
        let link = self.link.insert(link);
        let mut answer = link.receive::<StreamAppendResult<Types>>().await;
        self.unanswered -= 1;
        while self.unanswered > 0
            && matches!(answer, Ok(Ok(_)))
            && let Some(next) = link.receive().now_or_never()
        {
            (answer, self.unanswered) = (next, self.unanswered - 1);
        }
        self.silent_since = None;
        // The other end closes the connection after a rejection.
        self.link.take_if(|_| !matches!(answer, Ok(Ok(_))));
        match answer {
            // It is about an earlier heartbeat's entry.
            Ok(Err(StreamAppendError::Conflict(_))) if self.unanswered > 0 => Err(io::ErrorKind::TimedOut.into()),
            answer => answer,
        }
    }
}
