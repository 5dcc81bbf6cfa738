//! The changes that a writer keeps of one instance.

use std::collections::VecDeque;

use trunkline_rtps::{SequenceNumber, StatusInfo};

#[derive(Clone, Copy)]
pub struct Kept {
    pub sequence: SequenceNumber,
    pub bytes: usize,
    pub status: StatusInfo,
}

impl Kept {
    pub fn is_data(&self) -> bool {
        self.status == StatusInfo::default()
    }
}

/// Oldest first. Among many instances each seldom has more than one, so that one is held in place.
#[derive(Default)]
pub struct KeptQueue {
    oldest: Option<Kept>,
    later: VecDeque<Kept>,
}

impl KeptQueue {
    pub fn len(&self) -> usize {
        usize::from(self.oldest.is_some()) + self.later.len()
    }

    pub fn front(&self) -> Option<&Kept> {
        self.oldest.as_ref()
    }

    pub fn get(&self, index: usize) -> Option<&Kept> {
        index.checked_sub(1).map_or(self.front(), |index| self.later.get(index))
    }

    #[inline]
    pub fn contains(&self, sequence: SequenceNumber) -> bool {
        self.oldest.is_some_and(|oldest| oldest.sequence == sequence)
            || self.later.binary_search_by_key(&sequence, |kept| kept.sequence).is_ok()
    }

    #[inline]
    pub fn push_back(&mut self, kept: Kept) {
        match self.oldest {
            Some(_) => self.later.push_back(kept),
            None => self.oldest = Some(kept),
        }
    }

    #[inline]
    pub fn pop_front(&mut self) -> Option<Kept> {
        std::mem::replace(&mut self.oldest, self.later.pop_front())
    }

    pub fn pop_back_if(&mut self, is_chosen: impl FnOnce(&mut Kept) -> bool) -> Option<Kept> {
        if self.later.is_empty() { self.oldest.take_if(is_chosen) } else { self.later.pop_back_if(is_chosen) }
    }
}
