//! A Bloom filter over the keys of one page, so that a search reads only the pages that may hold its key.

/// With six probes, about one page in a thousand is read for nothing.
const BITS_PER_KEY: usize = 16;
const PROBES: u32 = 6;

#[derive(Default, Clone)]
pub(super) struct KeyFilter(Box<[u64]>);

impl KeyFilter {
    pub fn new(capacity: usize, keys: impl Iterator<Item = u64>) -> Self {
        let mut filter = Self(vec![0; (capacity * BITS_PER_KEY).div_ceil(64).next_power_of_two()].into());
        keys.for_each(|key| filter.insert(key));
        filter
    }

    pub fn capacity(&self) -> usize {
        self.0.len() * 64 / BITS_PER_KEY
    }

    pub fn insert(&mut self, key: u64) {
        self.bits(key).for_each(|(word, bit)| self.0[word] |= bit);
    }

    pub fn may_hold(&self, key: u64) -> bool {
        self.bits(key).all(|(word, bit)| self.0[word] & bit != 0)
    }

    fn bits(&self, key: u64) -> impl Iterator<Item = (usize, u64)> + use<> {
        let (hash, mask) = (xxhash_rust::xxh3::xxh3_64(&key.to_le_bytes()), self.0.len() - 1);
        let (first, stride) = (hash as u32, (hash >> 32) as u32 | 1);
        (0..PROBES)
            .map(move |probe| first.wrapping_add(stride.wrapping_mul(probe)))
            .map(move |bit| ((bit / 64) as usize & mask, 1 << (bit % 64)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_every_key_and_few_others() {
        let filter = KeyFilter::new(512, 0..512);
        assert!((0..512).all(|key| filter.may_hold(key)));
        assert!((512..100_512).filter(|key| filter.may_hold(*key)).count() < 300);
    }
}
