//! Spare payload buffers, so that the steady state allocates nothing.

use crate::limits::SPARE_BYTES_MAX;

/// Buffers from this size on are kept apart, so that small samples do not use them up.
const LARGE_BYTES: usize = 32 * 1024;
const BOOKKEEPING_BYTES: usize = 64;

#[derive(Default)]
pub(crate) struct Pool {
    small_and_large: [Vec<Vec<u8>>; 2],
    bytes: usize,
}

impl Pool {
    /// An empty buffer that last held something of about this size, if there is one.
    pub fn take(&mut self, bytes: usize) -> Vec<u8> {
        let [small, large] = &mut self.small_and_large;
        // A buffer that grew by doubling may be among the large ones though what it held was not.
        let fitting = if bytes < LARGE_BYTES { small.pop() } else { None };
        let Some(buffer) = fitting.or_else(|| large.pop_if(|_| bytes >= LARGE_BYTES / 4)) else { return Vec::new() };
        self.bytes -= buffer.capacity() + BOOKKEEPING_BYTES;
        buffer
    }

    pub fn give(&mut self, mut buffer: Vec<u8>) {
        let cost = buffer.capacity() + BOOKKEEPING_BYTES;
        if buffer.capacity() > 0 && self.bytes + cost <= SPARE_BYTES_MAX {
            let class = usize::from(buffer.capacity() >= LARGE_BYTES);
            buffer.clear();
            self.bytes += cost;
            self.small_and_large[class].push(buffer);
        }
    }
}

/// Limits count a payload's length, so a buffer that is kept must not be far larger.
pub(crate) fn trim(buffer: &mut Vec<u8>, bytes: usize) {
    if buffer.capacity() > 4 * bytes + 1024 {
        buffer.shrink_to(bytes);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn buffers_past_16_mb_are_freed() {
        let (mut pool, bytes) = (Pool::default(), (1 << 20) - BOOKKEEPING_BYTES);
        (0..16).for_each(|_| pool.give(Vec::with_capacity(bytes)));
        pool.give(Vec::with_capacity(1));
        assert_eq!(pool.take(1).capacity(), 0);
        assert_eq!((0..17).filter(|_| pool.take(bytes).capacity() > 0).count(), 16);
    }
}
