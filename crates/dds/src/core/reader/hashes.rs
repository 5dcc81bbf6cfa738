//! Finds instances by key hash. Fast DDS sends samples without one, and then disposes by the hash alone.

use std::collections::HashMap;

use trunkline_types::{Codec, Encoding};

use super::cache::Cache;

/// Fast DDS 2 hashes keys in the first, and 3 in the second, whatever the samples are in.
const ENCODINGS: [Encoding; 2] = [Encoding::Xcdr1, Encoding::Xcdr2];

#[derive(Default)]
pub(super) struct Hashes {
    slots: HashMap<[u8; 16], usize>,
    /// Set by the first hash that is not found, so that readers of other writers never hash a key.
    are_computed: bool,
}

impl Hashes {
    /// Notes the hash that a writer gave an instance. False if another has it.
    pub fn claim(&mut self, hash: [u8; 16], slot: usize) -> bool {
        *self.slots.entry(hash).or_insert(slot) == slot
    }

    #[inline]
    pub fn add(&mut self, codec: &Codec, key: &[u8], slot: usize) {
        if self.are_computed {
            let [first, second] = ENCODINGS.map(|encoding| codec.key_hash(key, encoding));
            self.slots.insert(first, slot);
            self.claim(second, slot);
        }
    }

    #[inline]
    pub fn remove(&mut self, codec: &Codec, key: &[u8], claimed: Option<[u8; 16]>, slot: usize) {
        let computed = self.are_computed.then(|| ENCODINGS.map(|encoding| codec.key_hash(key, encoding)));
        for hash in computed.into_iter().flatten().chain(claimed) {
            if self.slots.get(&hash) == Some(&slot) {
                self.slots.remove(&hash);
            }
        }
    }
}

impl Cache {
    /// Writes the key of the instance to which a writer gave this hash, or which has it by an earlier search.
    pub(super) fn key_of_known_hash(&self, hash: &[u8; 16], key: &mut Vec<u8>) -> bool {
        self.hashes.slots.get(hash).map(|&slot| key.extend_from_slice(self.instances.key(slot))).is_some()
    }

    /// Writes the key for a hash that is not known yet: that of some instance, or the one that the hash holds.
    pub(super) fn search_key_of_hash(&mut self, hash: &[u8; 16], key: &mut Vec<u8>) -> bool {
        if !std::mem::replace(&mut self.hashes.are_computed, true) {
            for slot in self.instances.all() {
                self.hashes.add(&self.codec, self.instances.key(slot), slot);
            }
        }
        self.key_of_known_hash(hash, key)
            || ENCODINGS.into_iter().any(|encoding| {
                key.clear();
                self.codec.key_of_hash(hash, encoding, key) && self.codec.key_hash(key, encoding) == *hash
            })
    }
}
