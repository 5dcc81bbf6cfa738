//! A tree of bounding boxes over regions that have the same dimensions.
//!
//! A box is a point with two coordinates for each dimension, its lower and its upper bound. Branches halve these
//! points as in a k-d tree, which also parts large boxes from small ones. A branch that gets lopsided is rebuilt.

/// Few enough to scan in a few cache lines.
const LEAF_ENTRIES_MAX: usize = 16;

#[derive(Clone, Debug, Default)]
pub(super) struct Tree {
    /// Lower and upper bound for each dimension in turn, around all that is below.
    bounds: Vec<u32>,
    len: usize,
    below: Below,
}

#[derive(Clone, Debug)]
enum Below {
    /// `boxes` holds the coordinates of each of `keys`, end to end.
    Leaf {
        keys: Vec<u64>,
        boxes: Vec<u32>,
    },
    Branch {
        axis: usize,
        pivot: (u32, u64),
        halves: Box<[Tree; 2]>,
    },
}

impl Default for Below {
    fn default() -> Self {
        Self::Leaf { keys: Vec::new(), boxes: Vec::new() }
    }
}

fn intersects(a: &[u32], b: &[u32]) -> bool {
    a.chunks_exact(2).zip(b.chunks_exact(2)).fold(true, |all, (a, b)| all & (a[0] < b[1]) & (b[0] < a[1]))
}

fn widen(bounds: &mut Vec<u32>, other: &[u32]) {
    if bounds.is_empty() {
        bounds.extend_from_slice(other);
    }
    for (bounds, other) in bounds.chunks_exact_mut(2).zip(other.chunks_exact(2)) {
        bounds[0] = bounds[0].min(other[0]);
        bounds[1] = bounds[1].max(other[1]);
    }
}

impl Tree {
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn insert(&mut self, key: u64, coordinates: &[u32]) {
        self.len += 1;
        widen(&mut self.bounds, coordinates);
        match &mut self.below {
            Below::Leaf { keys, boxes } => {
                keys.push(key);
                boxes.extend_from_slice(coordinates);
            }
            Below::Branch { axis, pivot, halves } => {
                halves[usize::from((coordinates[*axis], key) >= *pivot)].insert(key, coordinates);
            }
        }
        self.balance();
    }

    /// `coordinates` are those that `key` was inserted with.
    pub fn remove(&mut self, key: u64, coordinates: &[u32]) {
        let width = coordinates.len();
        self.len -= 1;
        self.bounds.clear();
        match &mut self.below {
            Below::Leaf { keys, boxes } => {
                let at = keys.iter().position(|&other| other == key).expect("the region is indexed");
                keys.remove(at);
                boxes.drain(at * width..(at + 1) * width);
                boxes.chunks_exact(width).for_each(|entry| widen(&mut self.bounds, entry));
            }
            Below::Branch { axis, pivot, halves } => {
                halves[usize::from((coordinates[*axis], key) >= *pivot)].remove(key, coordinates);
                halves.iter().for_each(|half| widen(&mut self.bounds, &half.bounds));
            }
        }
        self.balance();
    }

    /// Appends the keys of the boxes that intersect `query`.
    pub fn search(&self, query: &[u32], found: &mut Vec<u64>) {
        if !intersects(&self.bounds, query) {
            return;
        }
        match &self.below {
            Below::Leaf { keys, boxes } => {
                let entries = keys.iter().zip(boxes.chunks_exact(query.len()));
                found.extend(entries.filter(|(_, entry)| intersects(entry, query)).map(|(&key, _)| key));
            }
            Below::Branch { halves, .. } => halves.iter().for_each(|half| half.search(query, found)),
        }
    }

    fn balance(&mut self) {
        let rebuild = match &self.below {
            Below::Leaf { .. } => self.len > LEAF_ENTRIES_MAX,
            Below::Branch { halves, .. } => {
                self.len <= LEAF_ENTRIES_MAX / 2 || halves[0].len.max(halves[1].len) * 4 > self.len * 3
            }
        };
        if rebuild {
            let old = std::mem::take(self);
            let mut entries = Vec::with_capacity(old.len);
            old.collect(&mut entries);
            *self = Self::build(&mut entries);
        }
    }

    fn collect<'a>(&'a self, entries: &mut Vec<(u64, &'a [u32])>) {
        match &self.below {
            Below::Leaf { keys, .. } if keys.is_empty() => {}
            Below::Leaf { keys, boxes } => entries.extend(keys.iter().copied().zip(boxes.chunks(self.bounds.len()))),
            Below::Branch { halves, .. } => halves.iter().for_each(|half| half.collect(entries)),
        }
    }

    fn build(entries: &mut [(u64, &[u32])]) -> Self {
        let len = entries.len();
        let mut bounds = Vec::new();
        entries.iter().for_each(|(_, entry)| widen(&mut bounds, entry));
        if len <= LEAF_ENTRIES_MAX {
            let keys = entries.iter().map(|&(key, _)| key).collect();
            let boxes = entries.iter().flat_map(|&(_, entry)| entry).copied().collect();
            return Self { bounds, len, below: Below::Leaf { keys, boxes } };
        }
        let axis = (0..bounds.len()).max_by_key(|&axis| separation(entries, axis)).unwrap_or(0);
        let (_, &mut (key, entry), _) = entries.select_nth_unstable_by_key(len / 2, |&(key, entry)| (entry[axis], key));
        let (lower, upper) = entries.split_at_mut(len / 2);
        let halves = Box::new([Self::build(lower), Self::build(upper)]);
        Self { bounds, len, below: Below::Branch { axis, pivot: (entry[axis], key), halves } }
    }
}

/// How well `axis` tells the entries apart: their spread, in units of their mean extent, since dimensions have
/// scales of their own.
fn separation(entries: &[(u64, &[u32])], axis: usize) -> u64 {
    let (mut least, mut most, mut extents) = (u32::MAX, 0, 0);
    for (_, entry) in entries {
        least = least.min(entry[axis]);
        most = most.max(entry[axis]);
        extents += u64::from(entry[axis | 1] - entry[axis & !1]);
    }
    (u64::from(most - least) << 16) / (extents / entries.len() as u64).max(1)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn searches_agree_with_a_scan_while_boxes_come_move_and_go() {
        let mut random = fastrand::Rng::with_seed(1);
        let random_box = |random: &mut fastrand::Rng| {
            let extent = [2, 30, 600][random.usize(..3)];
            let (x, y) = (random.u32(..1000), random.u32(..4) * 100);
            vec![x, x + random.u32(1..extent), y, y + random.u32(1..extent)]
        };
        let (mut tree, mut all) = (Tree::default(), BTreeMap::<u64, Vec<u32>>::new());
        for step in 0..4000 {
            let key = random.u64(..300);
            if let Some(old) = all.remove(&key) {
                tree.remove(key, &old);
            }
            if step < 2000 {
                let new = random_box(&mut random);
                tree.insert(key, &new);
                all.insert(key, new);
            }
            let (query, mut found) = (random_box(&mut random), Vec::new());
            tree.search(&query, &mut found);
            found.sort_unstable();
            let overlaps = |b: &[u32]| b[0] < query[1] && query[0] < b[1] && b[2] < query[3] && query[2] < b[3];
            assert_eq!(found, all.iter().filter(|(_, b)| overlaps(b)).map(|(&key, _)| key).collect::<Vec<_>>());
        }
    }
}
