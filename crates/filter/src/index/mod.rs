//! Finds the few selectors, among many, that a message may match.
//!
//! Each selector is filed under a *guard*: conditions on single fields, one of which holds whenever the selector
//! does. A lookup reads each guarded field once and follows its value, so its cost grows with the number of fields
//! and of candidates, not of selectors.

mod column;
mod guard;
mod intervals;

use std::cell::Cell;
use std::collections::{BTreeSet, HashMap};
use std::hash::Hash;

use crate::tree::Field;
use crate::{Fields, Selector};
use column::Column;
use guard::{Condition, guard};

/// A selector's place in [`SelectorIndex::entries`].
type Id = u32;

pub struct SelectorIndex<K> {
    ids: HashMap<K, Id>,
    entries: Vec<Option<Entry<K>>>,
    vacant: Vec<Id>,
    columns: HashMap<Field, Column>,
    /// The selectors that have no guard, and so are always candidates.
    unguarded: BTreeSet<Id>,
}

struct Entry<K> {
    key: K,
    guard: Vec<(Field, Condition)>,
}

impl<K> Default for SelectorIndex<K> {
    fn default() -> Self {
        let (entries, vacant) = Default::default();
        Self { ids: HashMap::new(), entries, vacant, columns: HashMap::new(), unguarded: BTreeSet::new() }
    }
}

impl<K: Clone + Eq + Hash> SelectorIndex<K> {
    pub fn len(&self) -> usize {
        self.ids.len()
    }

    pub fn is_empty(&self) -> bool {
        self.ids.is_empty()
    }

    /// Replaces any selector that `key` had.
    pub fn insert(&mut self, key: K, selector: &Selector) {
        self.remove(&key);
        let id = self.vacant.pop().unwrap_or_else(|| {
            self.entries.push(None);
            Id::try_from(self.entries.len() - 1).expect("memory runs out before the ids do")
        });
        let crowd = |field: &Field, condition: &Condition| self.columns.get(field).map_or(0, |at| at.crowd(condition));
        let guard = guard(selector.root(), &crowd).unwrap_or_default();
        if guard.is_empty() {
            self.unguarded.insert(id);
        }
        for (field, condition) in &guard {
            self.columns.entry(field.clone()).or_default().insert(condition, id);
        }
        self.ids.insert(key.clone(), id);
        self.entries[id as usize] = Some(Entry { key, guard });
    }

    /// Returns whether `key` was there.
    pub fn remove(&mut self, key: &K) -> bool {
        let Some(id) = self.ids.remove(key) else { return false };
        self.unguarded.remove(&id);
        for (field, condition) in self.entries[id as usize].take().into_iter().flat_map(|entry| entry.guard) {
            if let Some(column) = self.columns.get_mut(&field) {
                column.remove(&condition, id);
                if column.is_empty() {
                    self.columns.remove(&field);
                }
            }
        }
        self.vacant.push(id);
        true
    }

    /// Appends the key of every selector that matches, and of some that do not: run [`Selector::matches`] on each.
    /// No key is appended twice, and the order depends only on the inserts and removals so far.
    pub fn candidates(&self, fields: &dyn Fields, out: &mut Vec<K>) {
        // Keys need not be ordered, so repeats are dropped among the ids, in a buffer that the thread keeps.
        thread_local!(static FOUND: Cell<Vec<Id>> = const { Cell::new(Vec::new()) });
        let mut found = FOUND.take();
        for (field, column) in &self.columns {
            column.find(&field.read(fields), &mut found);
        }
        found.sort_unstable();
        found.dedup();
        let ids = self.unguarded.iter().copied().chain(found.drain(..));
        out.extend(ids.filter_map(|id| Some(self.entries[id as usize].as_ref()?.key.clone())));
        FOUND.set(found);
    }
}
