//! The budget for queued messages, and how much of it one queue may use.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::limits::{
    KEYS_ALWAYS_ALLOWED, LIMIT_BYTES_PER_GROUP, OUTBOX_BYTES_MAX, WIDE_OUTBOX_BYTES_MAX, WIDE_OUTBOXES_MAX,
};

pub(crate) struct Memory {
    limit_bytes: AtomicUsize,
    used_bytes: AtomicUsize,
    /// Group owners, value keys and duplicate ids, none of which can be paged out.
    index_bytes: AtomicUsize,
    /// Each wide outbox holds a clone.
    widenings: Arc<()>,
}

/// How hard a queue should page out.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Allowance {
    /// What the queue may keep resident.
    pub window_bytes: usize,
    /// Pages that are still filling go too once they weigh this much; a lighter one would save too little.
    pub partial_page_bytes: usize,
}

impl Memory {
    pub fn new(limit_bytes: usize) -> Self {
        Self {
            limit_bytes: AtomicUsize::new(limit_bytes),
            used_bytes: AtomicUsize::new(0),
            index_bytes: AtomicUsize::new(0),
            widenings: Arc::new(()),
        }
    }

    pub fn limit_bytes(&self) -> usize {
        self.limit_bytes.load(Relaxed)
    }

    pub fn set_limit(&self, limit_bytes: usize) {
        self.limit_bytes.store(limit_bytes, Relaxed);
    }

    /// Replaces a charge of `old_bytes` with one of `new_bytes`.
    pub fn recharge(&self, old_bytes: usize, new_bytes: usize) {
        if old_bytes != new_bytes {
            self.used_bytes.fetch_add(new_bytes.wrapping_sub(old_bytes), Relaxed);
        }
    }

    pub fn recharge_indexes(&self, old_bytes: usize, new_bytes: usize) {
        if old_bytes != new_bytes {
            self.index_bytes.fetch_add(new_bytes.wrapping_sub(old_bytes), Relaxed);
        }
    }

    /// Indexes crowd messages out of half of the limit at most: with nothing left, paging would cost more than it saves.
    pub fn used_bytes(&self) -> usize {
        self.used_bytes.load(Relaxed) + self.index_bytes.load(Relaxed).min(self.limit_bytes() / 2)
    }

    /// How many value keys one queue may have.
    pub fn values_max(&self) -> usize {
        if self.index_bytes.load(Relaxed) > self.limit_bytes() / 2 { KEYS_ALWAYS_ALLOWED } else { usize::MAX }
    }

    /// How many groups one queue remembers the owners of.
    pub fn groups_max(&self) -> usize {
        (self.limit_bytes() / LIMIT_BYTES_PER_GROUP).clamp(KEYS_ALWAYS_ALLOWED, self.values_max())
    }

    /// Paging starts in earnest at half the limit, which leaves room for buffers and the allocator's slack.
    pub fn is_tight(&self) -> bool {
        self.used_bytes() > self.limit_bytes() / 2
    }

    pub fn is_exhausted(&self) -> bool {
        self.used_bytes() > self.limit_bytes()
    }

    /// The size of a wide outbox, and the right to have one, if there is memory for it.
    pub fn widen_outbox(&self) -> Option<(usize, Arc<()>)> {
        let (size_bytes, right) = ((self.limit_bytes() / 32).min(WIDE_OUTBOX_BYTES_MAX), self.widenings.clone());
        let is_granted = Arc::strong_count(&right) - 1 <= WIDE_OUTBOXES_MAX && !self.is_tight();
        (is_granted && size_bytes > OUTBOX_BYTES_MAX).then_some((size_bytes, right))
    }

    pub fn allowance(&self) -> Allowance {
        let (window_bytes, partial_page_bytes) = match self.used_bytes() {
            used if used > self.limit_bytes() => (0, 512),
            used if used > self.limit_bytes() / 4 * 3 => (0, 4096),
            used if used > self.limit_bytes() / 2 => (self.limit_bytes() / 512, 64 << 10),
            _ => (self.limit_bytes() / 16, usize::MAX),
        };
        Allowance { window_bytes, partial_page_bytes }
    }
}
