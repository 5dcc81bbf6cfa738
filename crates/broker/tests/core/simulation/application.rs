//! The messages that one application sends, and sends again.

use std::collections::VecDeque;

use trunkline_message::{Address, AddressKind};

use super::actor::Stage;
use super::topology::TARGETS;
use crate::harness::Spec;

const RESENDS_MAX: usize = 12;

/// What an application remembers across connections.
pub struct Application {
    pub number: u64,
    sent: u64,
    /// Its latest persistent messages, confirmed or not, since a confirmation can be lost on the way.
    pub resendable: VecDeque<Spec>,
}

impl Application {
    pub fn new(number: u64) -> Self {
        Self { number, sent: 0, resendable: VecDeque::new() }
    }

    pub fn compose(&mut self, stage: &mut Stage<'_>) -> Spec {
        self.sent += 1;
        let target = stage.pick(&TARGETS).expect("there are targets");
        let rng = &mut *stage.rng;
        // Dead letters that expired in two subscriptions could not be told apart.
        let expires = !target.contains("topic") && rng.u8(..5) == 0;
        Spec {
            persistent: rng.u8(..4) > 0,
            priority: if rng.bool() { 4 } else { rng.u8(..10) },
            size_bytes: match rng.u16(..400) {
                0 => rng.usize(..100_000),
                1..40 => rng.usize(..6000),
                _ => rng.usize(..300),
            },
            expires_ms: if expires { stage.node.now_ms + rng.u64(1..3000) } else { 0 },
            ..Spec::persistent(self.number * 1_000_000 + self.sent, Address::parse(target, AddressKind::Queue))
        }
    }

    /// The broker need not remember a message that went nowhere, so that one is never sent again.
    pub fn note(&mut self, spec: &Spec, went_nowhere: bool) {
        self.resendable.retain(|other| other.id != spec.id);
        self.resendable.extend((spec.persistent && !went_nowhere).then(|| spec.clone()));
        self.resendable.drain(..self.resendable.len().saturating_sub(RESENDS_MAX));
    }
}
