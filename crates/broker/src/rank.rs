//! Which of a queue's exclusive consumers is served. Ranks cross links, so all brokers of a network choose the same one.

use std::cmp::Reverse;
use std::sync::atomic::Ordering::Relaxed;

use crate::{Broker, Subscribe};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Rank {
    pub priority: i32,
    /// When it came: the time in milliseconds, or later than every consumer that its broker had heard of.
    pub since: u64,
    /// Differs between brokers.
    pub broker: u64,
}

impl Rank {
    /// For another broker's consumer that only a policy here makes exclusive. It yields to this broker's own.
    pub fn lowest(broker: u64) -> Self {
        Self { priority: i32::MIN, since: 0, broker }
    }

    /// The greatest is served.
    pub(crate) fn standing(self) -> impl Ord {
        (self.priority, Reverse((self.since, self.broker)))
    }
}

impl Broker {
    pub(crate) fn rank_of(&self, request: &Subscribe, now_ms: u64) -> Rank {
        if let Some(rank) = request.rank {
            self.last_rank.fetch_max(rank.since, Relaxed);
            return rank;
        }
        let after = |last: u64| last.saturating_add(1).max(now_ms);
        let (Ok(last) | Err(last)) = self.last_rank.fetch_update(Relaxed, Relaxed, |last| Some(after(last)));
        Rank { priority: request.priority, since: after(last), broker: self.source }
    }
}
