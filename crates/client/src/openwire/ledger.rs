//! One consumer's unsettled deliveries, and the memory that keeps a reconnection from repeating any.

use std::collections::VecDeque;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use trunkline_message::Address;
use trunkline_openwire::MessageId;

use crate::transport::{Key, Tag};

/// How many acknowledged messages are remembered, besides the last batch and a window for each consumer. An
/// acknowledgement that a broker has not made safe is among these.
const AUDITED_MIN: usize = 4096;

/// A message in one destination. The same id may be in several.
pub(super) type Placed = (MessageId, Address);

pub(super) struct Held {
    pub tag: Tag,
    pub copy: Placed,
}

#[derive(Default)]
pub(super) struct Ledger {
    /// In the order in which this socket brought them, which is the order of a range.
    pub held: VecDeque<Held>,
    last_tag: Tag,
    /// Whether the tags may be out of order, because some are from before a reconnection.
    is_shuffled: bool,
    /// What the application had, unsettled, when a socket was lost, and has not been dispatched again.
    lost: FxHashMap<Tag, Placed>,
    lost_tags: FxHashMap<Placed, Tag>,
}

impl Ledger {
    /// Notes a dispatch. Gives its tag, and whether the application already has it under that tag.
    pub fn hold(&mut self, copy: Placed) -> (Tag, bool) {
        let earlier = if self.lost.is_empty() { None } else { self.lost_tags.remove(&copy) };
        let tag = earlier.inspect(|tag| drop(self.lost.remove(tag))).unwrap_or_else(|| {
            self.last_tag += 1;
            self.last_tag
        });
        self.is_shuffled = self.held.back().is_some_and(|last| self.is_shuffled || last.tag > tag);
        self.held.push_back(Held { tag, copy });
        (tag, earlier.is_some())
    }

    /// The longest run of deliveries, from one destination, that `tags` starts with. `None` if the first is not held.
    pub fn run(&self, tags: &[Tag]) -> Option<Range<usize>> {
        let first = *tags.first()?;
        let start = match self.is_shuffled {
            true => self.held.iter().position(|held| held.tag == first)?,
            false => self.held.binary_search_by_key(&first, |held| held.tag).ok()?,
        };
        let destination = &self.held[start].copy.1;
        let matching = self.held.range(start..).zip(tags);
        Some(start..start + matching.take_while(|(held, tag)| held.tag == **tag && held.copy.1 == *destination).count())
    }

    /// The socket is gone. The application never got `unseen`.
    pub fn interrupt(&mut self, unseen: Vec<Tag>) {
        let unseen = FxHashSet::from_iter(unseen);
        self.lost.retain(|tag, _| !unseen.contains(tag));
        self.lost_tags.retain(|_, tag| !unseen.contains(tag));
        for Held { tag, copy } in self.held.drain(..).filter(|held| !unseen.contains(&held.tag)) {
            self.lost_tags.insert(copy.clone(), tag);
            self.lost.insert(tag, copy);
        }
    }

    pub fn is_lost(&self, tag: Tag) -> bool {
        self.lost.contains_key(&tag)
    }

    pub fn forget(&mut self, tag: Tag) -> Option<Placed> {
        self.lost.remove(&tag).inspect(|copy| _ = self.lost_tags.remove(copy))
    }

    pub fn take_lost(&mut self) -> Vec<Tag> {
        self.lost_tags.clear();
        self.lost.drain().map(|(tag, _)| tag).collect()
    }
}

/// The messages that were acknowledged last. After a reconnection, one that comes again is not shown again.
pub(super) struct Audit {
    is_on: bool,
    recent: VecDeque<(Key, Placed)>,
    expected: FxHashSet<(Key, Placed)>,
    /// The sum of the consumers' windows.
    pub windows: usize,
}

impl Audit {
    pub fn new(is_on: bool) -> Self {
        Self { is_on, recent: VecDeque::new(), expected: FxHashSet::default(), windows: 0 }
    }

    pub fn is_empty(&self) -> bool {
        self.recent.is_empty()
    }

    /// Call it before each batch of notes.
    pub fn trim(&mut self) {
        self.recent.drain(..self.recent.len().saturating_sub(AUDITED_MIN + self.windows));
    }

    pub fn note(&mut self, consumer: Key, copy: Placed) {
        if self.is_on {
            self.recent.push_back(scoped(consumer, copy));
        }
    }

    /// The application has acknowledged what no broker holds for it now.
    pub fn expect(&mut self, consumer: Key, copy: Placed) {
        self.expected.insert(scoped(consumer, copy.clone()));
        self.note(consumer, copy);
    }

    pub fn interrupt(&mut self) {
        self.expected = self.recent.iter().cloned().collect();
    }

    pub fn is_repeat(&mut self, consumer: Key, copy: &Placed) -> bool {
        !self.expected.is_empty() && self.expected.remove(&scoped(consumer, copy.clone()))
    }
}

/// A queue's message may come again to any consumer, but each subscriber has its own copy of a topic's.
fn scoped(consumer: Key, copy: Placed) -> (Key, Placed) {
    (if copy.1.kind.is_topic() { consumer } else { 0 }, copy)
}

#[cfg(test)]
mod tests {
    use trunkline_openwire::ProducerId;

    use super::*;

    #[test]
    fn the_audit_has_the_last_batch_4096_more_and_the_windows() {
        let copy = |sequence| (MessageId::new(ProducerId::default(), sequence), Address::queue("q"));
        let mut audit = Audit { windows: 100, ..Audit::new(true) };
        for batch in [-10..4096 + 100, 5000..5010] {
            audit.trim();
            batch.for_each(|sequence| audit.note(1, copy(sequence)));
        }
        audit.interrupt();
        assert_eq!([-1, 0, 5009].map(|sequence| audit.is_repeat(1, &copy(sequence))), [false, true, true]);
    }
}
