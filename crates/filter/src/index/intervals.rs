//! Finds the intervals that hold a number, in time that grows with the answer and hardly with the set.
//!
//! Doubles are mapped in order onto 64-bit keys, which form a binary trie. An interval is kept at the deepest node
//! that covers both its ends, so it spans that node's middle. A number visits one node per level in use, and there it
//! needs to check only the ends on its own side of the middle.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::Id;

#[derive(Debug, Clone, Copy)]
pub(super) struct Interval {
    low: u64,
    high: u64,
}

impl Interval {
    /// Both ends are included.
    pub(super) fn new(low: f64, high: f64) -> Self {
        Self::of_keys(key(low), key(high))
    }

    /// An empty interval becomes a point, which is harmless in a search for candidates.
    fn of_keys(low: u64, high: u64) -> Self {
        Self { low, high: high.max(low) }
    }

    pub(super) fn intersect(self, other: Self) -> Self {
        Self::of_keys(self.low.max(other.low), self.high.min(other.high))
    }

    pub(super) fn is_point(self) -> bool {
        self.low == self.high
    }

    pub(super) fn is_bounded(self) -> bool {
        self.low > key(f64::NEG_INFINITY) && self.high < key(f64::INFINITY)
    }

    /// How many low bits vary within the interval's node, and the bits above them.
    fn node(self) -> (u32, u64) {
        node(u64::BITS - (self.low ^ self.high).leading_zeros(), self.low)
    }
}

fn node(level: u32, key: u64) -> (u32, u64) {
    (level, key.unbounded_shr(level))
}

fn key(number: f64) -> u64 {
    // Adding zero drops the sign of a negative zero.
    let bits = (number + 0.0).to_bits();
    if bits >> 63 == 0 { bits | 1 << 63 } else { !bits }
}

/// One selector may have several intervals, so each entry holds both ends.
#[derive(Default)]
struct Ends {
    by_low: BTreeSet<(u64, u64, Id)>,
    by_high: BTreeSet<(u64, u64, Id)>,
}

#[derive(Default)]
pub(super) struct Intervals {
    nodes: HashMap<(u32, u64), Ends>,
    /// The number of nodes on each level that has any.
    levels: BTreeMap<u32, usize>,
}

impl Intervals {
    pub(super) fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    /// How many intervals share the node, and so overlap this one.
    pub(super) fn crowd(&self, interval: Interval) -> usize {
        self.nodes.get(&interval.node()).map_or(0, |ends| ends.by_low.len())
    }

    pub(super) fn insert(&mut self, interval: Interval, id: Id) {
        let node = interval.node();
        let ends = self.nodes.entry(node).or_insert_with(|| {
            *self.levels.entry(node.0).or_default() += 1;
            Ends::default()
        });
        ends.by_low.insert((interval.low, interval.high, id));
        if !interval.is_point() {
            ends.by_high.insert((interval.high, interval.low, id));
        }
    }

    pub(super) fn remove(&mut self, interval: Interval, id: Id) {
        let node = interval.node();
        let Some(ends) = self.nodes.get_mut(&node) else { return };
        ends.by_low.remove(&(interval.low, interval.high, id));
        ends.by_high.remove(&(interval.high, interval.low, id));
        if ends.by_low.is_empty() {
            self.nodes.remove(&node);
            self.levels.entry(node.0).and_modify(|count| *count -= 1);
            self.levels.retain(|_, count| *count > 0);
        }
    }

    pub(super) fn all(&self) -> impl Iterator<Item = Id> {
        self.nodes.values().flat_map(|ends| &ends.by_low).map(|(.., id)| *id)
    }

    pub(super) fn find(&self, number: f64, out: &mut Vec<Id>) {
        let key = key(number);
        for &level in self.levels.keys() {
            let Some(ends) = self.nodes.get(&node(level, key)) else { continue };
            let holding = if level > 0 && key >> (level - 1) & 1 == 1 {
                ends.by_high.range((key, 0, 0)..)
            } else {
                ends.by_low.range(..=(key, u64::MAX, Id::MAX))
            };
            out.extend(holding.map(|(.., id)| id));
        }
    }
}
