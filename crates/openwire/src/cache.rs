//! The marshal cache, which replaces a repeated id or destination by a slot number.
//!
//! Each direction has its own. The writer alone chooses the slots, so the two ends need not evict alike. Both halves
//! grow with use, and cost an idle connection nothing.

use std::hash::{BuildHasher, Hash};

use rustc_hash::FxBuildHasher;
use trunkline_message::DecodeError;

use crate::structure::Object;
use crate::{Identity, Settings};

/// Marks a value that is sent in full and not kept.
pub(crate) const NO_SLOT: u16 = 0xffff;

/// How many slots the writer uses at most. It scans them, and past this many it overwrites the oldest.
const WRITE_SLOTS_MAX: u16 = 128;

pub(crate) trait Cacheable: for<'a> Object<'a> + Clone + Eq + Hash + Into<Identity> {
    fn within(identity: &Identity) -> Option<&Self>;
}

#[derive(Default)]
pub(crate) struct ReadCache {
    slots: Vec<Option<Identity>>,
    /// What the current frame overwrote. With no size prefix a frame may prove incomplete, and is then read again.
    overwritten: Vec<(u16, Option<Identity>)>,
}

impl ReadCache {
    #[inline(always)]
    pub fn get<T: Cacheable>(&self, slot: u16, field: &'static str) -> Result<Option<T>, DecodeError> {
        let invalid = |reason| Err(DecodeError::Invalid { field, reason });
        match self.slots.get(usize::from(slot)).map(|held| held.as_ref().map(T::within)) {
            Some(Some(Some(value))) => Ok(Some(value.clone())),
            Some(None) => Ok(None),
            Some(Some(None)) => invalid("its cache slot holds another type"),
            None => invalid("its cache slot was never filled"),
        }
    }

    pub fn set(&mut self, slot: u16, value: Option<Identity>, settings: &Settings) -> Result<(), DecodeError> {
        if slot >= settings.cache_slots {
            let max = u64::from(settings.cache_slots) - 1;
            return Err(DecodeError::OverLimit { field: "cache slot", size: slot.into(), max });
        }
        if self.slots.len() <= slot.into() {
            self.slots.resize(usize::from(slot) + 1, None);
        }
        let old = std::mem::replace(&mut self.slots[usize::from(slot)], value);
        if !settings.size_prefix {
            self.overwritten.push((slot, old));
        }
        Ok(())
    }

    pub fn commit(&mut self) {
        self.overwritten.clear();
    }

    pub fn roll_back(&mut self) {
        for (slot, old) in self.overwritten.drain(..).rev() {
            self.slots[usize::from(slot)] = old;
        }
    }
}

#[derive(Default)]
pub(crate) struct WriteCache {
    hashes: Vec<u32>,
    slots: Vec<Option<Identity>>,
    next: u16,
}

impl WriteCache {
    #[inline]
    pub fn find<T: Cacheable>(&self, value: &T) -> Option<u16> {
        let hash = fingerprint(value);
        let holds = |slot: &Option<Identity>| slot.as_ref().and_then(T::within) == Some(value);
        let found = self.hashes.iter().zip(&self.slots).position(|(known, slot)| *known == hash && holds(slot));
        found.map(|slot| slot as u16)
    }

    /// Takes the oldest slot.
    pub fn claim(&mut self, negotiated_slots: u16) -> u16 {
        let slot = self.next;
        self.next = (slot + 1) % negotiated_slots.min(WRITE_SLOTS_MAX);
        if self.slots.len() == usize::from(slot) {
            self.slots.push(None);
            self.hashes.push(0);
        }
        slot
    }

    pub fn fill(&mut self, slot: u16, value: &impl Cacheable) {
        self.hashes[usize::from(slot)] = fingerprint(value);
        self.slots[usize::from(slot)] = Some(value.clone().into());
    }
}

#[inline]
pub(crate) fn fingerprint(value: &(impl Hash + ?Sized)) -> u32 {
    FxBuildHasher.hash_one(value) as u32
}
