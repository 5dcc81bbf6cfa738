//! Up to 256 sequence or fragment numbers from a base (RTPS 9.4.2.6 and 9.4.2.8).

use std::ops::Range;

use super::cursor::{Cursor, Parsed, Put, require};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct NumberSet {
    pub base: i64,
    bits: u32,
    words: [u32; 8],
}

impl NumberSet {
    pub const SPAN: i64 = 256;

    pub fn new(base: i64) -> Self {
        Self { base, bits: 0, words: [0; 8] }
    }

    /// Returns false if the number is out of the set's reach.
    pub fn insert(&mut self, number: i64) -> bool {
        let bit = number - self.base;
        let fits = (0..Self::SPAN).contains(&bit);
        if fits {
            self.words[bit as usize / 32] |= 1 << (31 - bit % 32);
            self.bits = self.bits.max(bit as u32 + 1);
        }
        fits
    }

    fn has(&self, bit: u32) -> bool {
        self.words[bit as usize / 32] & (1 << (31 - bit % 32)) != 0
    }

    pub fn is_empty(&self) -> bool {
        self.runs().next().is_none()
    }

    pub fn runs(&self) -> impl Iterator<Item = Range<i64>> {
        let mut end = 0;
        std::iter::from_fn(move || {
            let start = (end..self.bits).find(|&bit| self.has(bit))?;
            end = (start..self.bits).find(|&bit| !self.has(bit)).unwrap_or(self.bits);
            Some(self.base + i64::from(start)..self.base + i64::from(end))
        })
    }

    pub(super) fn read_after(base: i64, from: &mut Cursor<'_>) -> Parsed<Self> {
        let mut set = Self { bits: from.u32()?, ..Self::new(base) };
        require(i64::from(set.bits) <= Self::SPAN)?;
        for word in &mut set.words[..set.bits.div_ceil(32) as usize] {
            *word = from.u32()?;
        }
        Ok(set)
    }

    pub(super) fn bitmap_bytes(&self) -> usize {
        4 + 4 * self.bits.div_ceil(32) as usize
    }

    pub(super) fn put_bitmap(&self, to: &mut Vec<u8>) {
        to.u32(self.bits);
        self.words[..self.bits.div_ceil(32) as usize].iter().for_each(|&word| to.u32(word));
    }
}
