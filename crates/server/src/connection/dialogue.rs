//! Recognises a client that is the only sender, and waits for each confirmation.
//!
//! Much of its wait is for the journal's thread to wake, and then for a worker. So its connection does the sync
//! itself. That stops as soon as another client sends, whom a blocked worker would keep waiting.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// So many reads in a row make a dialogue.
const STREAK_MIN: u32 = 32;
/// A larger read is taken for a pipeline, which gains from being parsed while the disk is busy.
const READ_BYTES_MAX: usize = 8 << 10;

/// Counts the reads of all connections that held a message, or a request that needs a sync.
pub(super) static READS: AtomicU64 = AtomicU64::new(0);

#[derive(Default)]
pub(super) struct Dialogue {
    /// The count of all reads after its own last one.
    reads: u64,
    streak: u32,
}

impl Dialogue {
    /// Notes a read whose reply waits for a sync. Returns whether that is better done on this thread.
    pub fn note_awaited(&mut self, size_bytes: usize, reads: &AtomicU64) -> bool {
        let before = reads.fetch_add(1, Relaxed);
        let goes_on = before == self.reads && size_bytes <= READ_BYTES_MAX;
        (self.reads, self.streak) = (before + 1, if goes_on { self.streak.saturating_add(1) } else { 0 });
        self.streak >= STREAK_MIN
    }
}

/// Notes a read with messages that nobody waits for.
pub(super) fn interrupt(reads: &AtomicU64) {
    reads.fetch_add(1, Relaxed);
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many of 100 reads a connection syncs itself, if `between` happens after each.
    fn own_syncs(size_bytes: usize, mut between: impl FnMut(u32, &AtomicU64)) -> u32 {
        let (reads, mut dialogue) = (AtomicU64::new(0), Dialogue::default());
        (0..100).fold(0, |count, number| {
            let is_own = dialogue.note_awaited(size_bytes, &reads);
            between(number, &reads);
            count + u32::from(is_own)
        })
    }

    #[test]
    fn only_a_lone_sender_of_small_reads_syncs_itself() {
        assert_eq!(own_syncs(200, |_, _| {}), 100 - (STREAK_MIN - 1));
        assert_eq!(own_syncs(READ_BYTES_MAX + 1, |_, _| {}), 0);
        let mut other = Dialogue::default();
        assert_eq!(own_syncs(200, |_, reads| assert!(!other.note_awaited(200, reads))), 0);
    }

    #[test]
    fn one_message_of_another_client_starts_the_count_again() {
        let once = |number, reads: &AtomicU64| {
            if number == 49 {
                interrupt(reads);
            }
        };
        assert_eq!(own_syncs(200, once), 50 - (STREAK_MIN - 1) + 50 - STREAK_MIN);
    }
}
