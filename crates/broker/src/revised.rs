//! A value that is read without a lock on every message, and replaced once in a long while.

use std::ops::Deref;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Acquire, Ordering::Release};

/// Earlier versions stay until it is dropped, since a reader may still look at one.
pub(crate) struct Revised<T> {
    first: T,
    revisions: AtomicUsize,
    later: OnceLock<Box<Block<T>>>,
}

/// Each is twice as large as the one before, so the newest version is never far away.
struct Block<T> {
    slots: Box<[OnceLock<T>]>,
    next: OnceLock<Box<Block<T>>>,
}

impl<T> Revised<T> {
    pub fn new(first: T) -> Self {
        Self { first, revisions: AtomicUsize::new(0), later: OnceLock::new() }
    }

    /// Callers hold a lock that makes them take turns.
    pub fn revise(&self, value: T) {
        let revisions = self.revisions.load(Acquire);
        assert!(self.slot(revisions).set(value).is_ok(), "one revision is made at a time");
        self.revisions.store(revisions + 1, Release);
    }

    #[cold]
    fn slot(&self, mut at: usize) -> &OnceLock<T> {
        let (mut link, mut size) = (&self.later, 2);
        loop {
            let empty = || Block { slots: (0..size).map(|_| OnceLock::new()).collect(), next: OnceLock::new() };
            let block = link.get_or_init(|| Box::new(empty()));
            match block.slots.get(at) {
                Some(slot) => return slot,
                None => (link, at, size) = (&block.next, at - size, size * 2),
            }
        }
    }
}

impl<T> Deref for Revised<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        match self.revisions.load(Acquire) {
            0 => &self.first,
            revisions => self.slot(revisions - 1).get().expect("a revision is counted once it is stored"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_newest_version_is_read_and_older_ones_stay_valid() {
        let value = Revised::new(0);
        for version in 1..100 {
            let before: &i32 = &value;
            value.revise(version);
            assert_eq!((*before, *value), (version - 1, version));
        }
    }
}
