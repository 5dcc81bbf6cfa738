//! What the broker should hold, as a fold of the steps that clients took.

use std::collections::{BTreeMap, BTreeSet};

use trunkline_store::Index;

use super::topology::{DEAD_LETTERS, SOURCES, Source};
use crate::harness::Spec;

/// One message's copy in one queue or subscription. It keeps this name in the dead-letter queue.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct CopyId {
    pub home: Source,
    pub message: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Home,
    DeadLetters,
    Gone,
}

impl Place {
    pub fn of(source: Source) -> Self {
        if source == DEAD_LETTERS { Self::DeadLetters } else { Self::Home }
    }
}

#[derive(Debug, Clone)]
pub enum Step {
    /// `arrival` counts all messages in the order that the broker took them.
    Store {
        spec: Spec,
        homes: Vec<Source>,
        arrival: u64,
    },
    Seen(CopyId, Place),
    Count(CopyId, Place, i32),
    Acknowledge(CopyId),
    /// A full or dying disk may delay the move, and then it is not `certain`.
    Reject {
        copy: CopyId,
        certain: bool,
    },
    Subscribe(Source),
    Delete {
        source: Source,
        now_ms: u64,
    },
}

#[derive(Debug, Clone)]
pub struct MessageCopy {
    pub spec: Spec,
    pub arrival: u64,
    /// Where the log stood once the message was accepted.
    pub index: Index,
    /// Where it may be: more than one place while the broker has a choice that no client has seen yet.
    pub places: Vec<Place>,
    /// The least number of deliveries, at home and in the dead-letter queue.
    pub deliveries: [u32; 2],
}

impl MessageCopy {
    pub fn may_be(&self, place: Place, now_ms: u64) -> bool {
        self.places.contains(&place)
            || (place == self.grave() && self.places.contains(&Place::Home) && self.spec.has_expired(now_ms))
    }

    fn grave(&self) -> Place {
        if self.spec.persistent { Place::DeadLetters } else { Place::Gone }
    }
}

#[derive(Clone, Default)]
pub struct Ledger {
    pub copies: BTreeMap<CopyId, MessageCopy>,
    pub subscriptions: BTreeSet<Source>,
    /// Messages of which a resend is a duplicate.
    pub stored: BTreeSet<u64>,
}

impl Ledger {
    pub fn exists(&self, source: Source) -> bool {
        matches!(source, Source::Queue(_)) || self.subscriptions.contains(&source)
    }

    pub fn homes(&self, spec: &Spec) -> Vec<Source> {
        SOURCES.into_iter().filter(|source| self.exists(*source) && source.wants(spec)).collect()
    }

    pub fn apply(&mut self, step: &Step, index: Index) {
        match *step {
            Step::Store { ref spec, ref homes, arrival } => {
                self.stored.insert(spec.id);
                for &home in homes {
                    let places = vec![Place::Home];
                    let copy = MessageCopy { spec: spec.clone(), arrival, index, places, deliveries: [0; 2] };
                    self.copies.insert(CopyId { home, message: spec.id }, copy);
                }
            }
            Step::Seen(id, place) => self.change(id, |copy| copy.places = vec![place]),
            Step::Count(id, place, change) => self.change(id, |copy| {
                copy.deliveries[place as usize] = copy.deliveries[place as usize].saturating_add_signed(change);
            }),
            Step::Acknowledge(id) => self.change(id, |copy| copy.places = vec![Place::Gone]),
            Step::Reject { copy, certain } => self.change(copy, |copy| {
                copy.places = std::iter::once(copy.grave()).chain((!certain).then_some(Place::Home)).collect();
            }),
            Step::Subscribe(source) => drop(self.subscriptions.insert(source)),
            Step::Delete { source, now_ms } => {
                self.subscriptions.remove(&source);
                let own = self.copies.iter_mut().filter(|(id, _)| id.home == source).map(|(_, copy)| copy);
                for copy in own.filter(|copy| copy.places.contains(&Place::Home)) {
                    let escaped = copy.may_be(Place::DeadLetters, now_ms).then_some(Place::DeadLetters);
                    copy.places = std::iter::once(Place::Gone).chain(escaped).collect();
                }
            }
        }
    }

    /// Forgets what only the broker's memory held.
    pub fn restart(&mut self) {
        self.copies.retain(|_, copy| copy.spec.persistent);
    }

    fn change(&mut self, id: CopyId, change: impl FnOnce(&mut MessageCopy)) {
        if let Some(copy) = self.copies.get_mut(&id) {
            change(copy);
        }
    }
}
