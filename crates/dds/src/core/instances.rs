//! The instances of a writer or a reader, by key and by handle.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::ops::{Bound, Index, IndexMut};
use std::sync::Arc;

use hashbrown::HashTable;
use slab::Slab;
use smallvec::SmallVec;

use super::prefetch::prefetch;
use crate::InstanceHandle;

struct Slot<T> {
    key: SmallVec<[u8; 24]>,
    handle: InstanceHandle,
    state: T,
}

/// An instance is addressed by its slot, which another may get once it is removed.
pub struct Instances<T> {
    slots: Slab<Slot<T>>,
    /// Holds only slots, and a short key lies in its slot: among a million instances, each cache miss counts.
    by_key: HashTable<u32>,
    hasher: RandomState,
    by_handle: BTreeMap<InstanceHandle, usize>,
    /// Runs of one instance, and topics without a key, need no hashing.
    last_found: usize,
}

impl<T> Default for Instances<T> {
    fn default() -> Self {
        Self {
            slots: Slab::new(),
            by_key: HashTable::new(),
            hasher: RandomState::new(),
            by_handle: BTreeMap::new(),
            last_found: 0,
        }
    }
}

impl<T> Instances<T> {
    pub fn len(&self) -> usize {
        self.slots.len()
    }

    #[inline]
    pub fn find(&mut self, key: &[u8]) -> Option<usize> {
        if self.slots.get(self.last_found).is_none_or(|slot| *slot.key != *key) {
            let is_it = |&slot: &u32| {
                let slot = &self.slots[slot as usize];
                prefetch(slot);
                *slot.key == *key
            };
            self.last_found = *self.by_key.find(self.hasher.hash_one(key), is_it)? as usize;
        }
        Some(self.last_found)
    }

    pub fn find_handle(&self, handle: InstanceHandle) -> Option<usize> {
        self.by_handle.get(&handle).copied()
    }

    pub fn handle_of_key(&mut self, key: &[u8]) -> Option<InstanceHandle> {
        self.find(key).map(|slot| self.handle(slot))
    }

    pub fn key_of_handle(&self, handle: InstanceHandle) -> Option<Arc<[u8]>> {
        self.find_handle(handle).map(|slot| self.key(slot).into())
    }

    /// The slots in the order of their handles, from after `previous`.
    pub fn after(&self, previous: Option<InstanceHandle>) -> impl Iterator<Item = usize> {
        let start = previous.map_or(Bound::Unbounded, Bound::Excluded);
        self.by_handle.range((start, Bound::Unbounded)).map(|(_, &slot)| slot)
    }

    pub fn all(&self) -> Vec<usize> {
        self.after(None).collect()
    }

    pub fn insert(&mut self, key: &[u8], state: T) -> usize {
        let handle = InstanceHandle::next();
        let slot = self.slots.insert(Slot { key: key.into(), handle, state });
        let rehash = |&slot: &u32| self.hasher.hash_one(&*self.slots[slot as usize].key);
        self.by_key.insert_unique(self.hasher.hash_one(key), slot as u32, rehash);
        self.by_handle.insert(handle, slot);
        slot
    }

    pub fn remove(&mut self, slot: usize) -> T {
        let Slot { key, handle, state } = self.slots.remove(slot);
        if let Ok(entry) = self.by_key.find_entry(self.hasher.hash_one(&*key), |&other| other as usize == slot) {
            entry.remove();
        }
        self.by_handle.remove(&handle);
        state
    }

    pub fn get(&self, slot: usize) -> Option<&T> {
        self.slots.get(slot).map(|slot| &slot.state)
    }

    pub fn key(&self, slot: usize) -> &[u8] {
        &self.slots[slot].key
    }

    pub fn handle(&self, slot: usize) -> InstanceHandle {
        self.slots[slot].handle
    }
}

impl<T> Index<usize> for Instances<T> {
    type Output = T;

    fn index(&self, slot: usize) -> &T {
        &self.slots[slot].state
    }
}

impl<T> IndexMut<usize> for Instances<T> {
    fn index_mut(&mut self, slot: usize) -> &mut T {
        &mut self.slots[slot].state
    }
}
