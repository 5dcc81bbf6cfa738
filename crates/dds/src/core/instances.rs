//! The instances of a writer or a reader, by key and by handle.

use std::collections::{BTreeMap, HashMap};
use std::ops::{Bound, Index, IndexMut};
use std::sync::Arc;

use slab::Slab;

use crate::InstanceHandle;

struct Slot<T> {
    key: Arc<[u8]>,
    handle: InstanceHandle,
    state: T,
}

/// An instance is addressed by its slot, which another may get once it is removed.
pub struct Instances<T> {
    slots: Slab<Slot<T>>,
    by_key: HashMap<Arc<[u8]>, usize>,
    by_handle: BTreeMap<InstanceHandle, usize>,
    /// Runs of one instance, and topics without a key, need no hashing.
    last_found: usize,
}

impl<T> Default for Instances<T> {
    fn default() -> Self {
        Self { slots: Slab::new(), by_key: HashMap::new(), by_handle: BTreeMap::new(), last_found: 0 }
    }
}

impl<T> Instances<T> {
    pub fn len(&self) -> usize {
        self.slots.len()
    }

    #[inline]
    pub fn find(&mut self, key: &[u8]) -> Option<usize> {
        if self.slots.get(self.last_found).is_none_or(|slot| *slot.key != *key) {
            self.last_found = *self.by_key.get(key)?;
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
        self.find_handle(handle).map(|slot| self.key(slot).clone())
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
        let (key, handle) = (Arc::<[u8]>::from(key), InstanceHandle::next());
        let slot = self.slots.insert(Slot { key: key.clone(), handle, state });
        self.by_key.insert(key, slot);
        self.by_handle.insert(handle, slot);
        slot
    }

    pub fn remove(&mut self, slot: usize) -> T {
        let Slot { key, handle, state } = self.slots.remove(slot);
        self.by_key.remove(&key);
        self.by_handle.remove(&handle);
        state
    }

    pub fn get(&self, slot: usize) -> Option<&T> {
        self.slots.get(slot).map(|slot| &slot.state)
    }

    pub fn key(&self, slot: usize) -> &Arc<[u8]> {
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
