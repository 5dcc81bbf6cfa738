//! Counts durations in fixed buckets, without a lock.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const BUCKET_COUNT: usize = 18;

#[derive(Default)]
pub struct Histogram {
    /// The last counts what is above every bound.
    buckets: [AtomicU64; BUCKET_COUNT + 1],
    sum_us: AtomicU64,
}

impl Histogram {
    /// Each bucket's upper bound, which it includes.
    pub const BOUNDS_US: [u64; BUCKET_COUNT] = [
        100,
        250,
        500,
        1_000,
        2_500,
        5_000,
        10_000,
        25_000,
        50_000,
        100_000,
        250_000,
        500_000,
        1_000_000,
        2_500_000,
        10_000_000,
        60_000_000,
        600_000_000,
        3_600_000_000,
    ];

    pub fn record(&self, duration_us: u64) {
        self.buckets[Self::BOUNDS_US.partition_point(|bound| *bound < duration_us)].fetch_add(1, Relaxed);
        self.sum_us.fetch_add(duration_us, Relaxed);
    }

    /// One count for each bound, and one for the rest.
    pub fn counts(&self) -> Vec<u64> {
        self.buckets.iter().map(|bucket| bucket.load(Relaxed)).collect()
    }

    pub fn sum_us(&self) -> u64 {
        self.sum_us.load(Relaxed)
    }

    pub(crate) fn time<T>(&self, work: impl FnOnce() -> T) -> T {
        let start = std::time::Instant::now();
        let result = work();
        self.record(start.elapsed().as_micros() as u64);
        result
    }
}
