//! How long to wait for other participants, when a slow one and a killed one look alike at first.

use std::time::Instant;

use trunkline_dds::{Guid, Participant, service};

use crate::frame::PeerId;
use crate::limits::{ANSWER_WAIT, SILENCE_WAIT};
use crate::names;

#[derive(Debug, Clone, Copy)]
pub struct Patience {
    since: Instant,
}

impl Patience {
    pub fn from_now() -> Self {
        Self { since: Instant::now() }
    }

    /// Whether any participant that `is_awaited` may still answer.
    pub fn lasts_for(&self, participant: &Participant, is_awaited: impl Fn(Guid) -> bool) -> bool {
        let is_heard = |other: Guid| {
            service::last_heard(participant, other).is_some_and(|at| at.max(self.since).elapsed() < SILENCE_WAIT)
        };
        let others = participant.discovered_participants();
        self.since.elapsed() < ANSWER_WAIT && others.iter().any(|other| is_awaited(other.guid) && is_heard(other.guid))
    }

    pub fn lasts_for_peers(&self, participant: &Participant, peers: &[PeerId]) -> bool {
        !peers.is_empty() && self.lasts_for(participant, |other| peers.contains(&names::peer_of(other)))
    }
}
