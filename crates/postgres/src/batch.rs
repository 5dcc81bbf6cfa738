//! Consecutive records as one row holds them: for each, its distance from the first index, its length, and its bytes.

use trunkline_store::Index;

/// A row takes records up to this size, and a larger record has one to itself. Reading one record reads its row.
pub(crate) const BATCH_BYTES_MAX: usize = 128 << 10;
const HEADER_BYTES: usize = 8;

#[derive(Default)]
pub(crate) struct Batch {
    pub first: Index,
    /// The row's key. After thinning, the records at either end may be gone.
    pub last: Index,
    pub bytes: Vec<u8>,
    /// Each record's distance from `first`, and where its bytes are.
    places: Vec<(u32, std::ops::Range<u32>)>,
}

pub(crate) fn checksum(position: u64, bytes: &[u8]) -> i32 {
    crc32c::crc32c_append(crc32c::crc32c(&position.to_le_bytes()), bytes).cast_signed()
}

impl Batch {
    /// `None` if the row is damaged.
    pub fn decode(first: Index, last: Index, stored_checksum: i32, bytes: Vec<u8>) -> Option<Self> {
        let (mut places, mut at) = (Vec::new(), 0);
        let word = |at: usize| bytes.get(at..)?.first_chunk().map(|word| u32::from_le_bytes(*word));
        while at < bytes.len() {
            let (distance, start) = (word(at)?, at + HEADER_BYTES);
            at = start + word(at + 4)? as usize;
            places.push((distance, start as u32..at as u32));
        }
        (at == bytes.len() && checksum(first, &bytes) == stored_checksum).then_some(Self { first, last, bytes, places })
    }

    pub fn count(&self) -> i32 {
        self.places.len() as i32
    }

    pub fn checksum(&self) -> i32 {
        checksum(self.first, &self.bytes)
    }

    /// Adds a record, and returns how many bytes that took. Its index is set by [`Self::number_last`].
    pub fn push(&mut self, parts: &[&[u8]]) -> usize {
        let (start, length) = (self.bytes.len(), parts.iter().map(|part| part.len()).sum::<usize>());
        let distance = self.places.len() as u32;
        self.put(distance, length, parts);
        self.bytes.len() - start
    }

    pub fn number_last(&mut self, index: Index) {
        (self.first, self.last) = (index + 1 - self.places.len() as u64, index);
    }

    pub fn record(&self, index: Index) -> Option<&[u8]> {
        let distance = u32::try_from(index.checked_sub(self.first)?).ok()?;
        let at = self.places.binary_search_by_key(&distance, |(distance, _)| *distance).ok()?;
        let place = &self.places[at].1;
        Some(&self.bytes[place.start as usize..place.end as usize])
    }

    /// The same row with only the chosen records.
    pub fn thinned(&self, is_kept: impl Fn(Index) -> bool) -> Self {
        let mut thinned = Self { first: self.first, last: self.last, ..Self::default() };
        for (distance, place) in self.places.iter().filter(|(distance, _)| is_kept(self.first + u64::from(*distance))) {
            thinned.put(*distance, place.len(), &[&self.bytes[place.start as usize..place.end as usize]]);
        }
        thinned
    }

    fn put(&mut self, distance: u32, length: usize, parts: &[&[u8]]) {
        self.bytes.reserve(HEADER_BYTES + length);
        self.bytes.extend(distance.to_le_bytes());
        self.bytes.extend((length as u32).to_le_bytes());
        self.places.push((distance, self.bytes.len() as u32..(self.bytes.len() + length) as u32));
        parts.iter().for_each(|part| self.bytes.extend_from_slice(part));
    }
}
