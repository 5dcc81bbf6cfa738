//! Encoded replies, each waiting until what it confirms is on disk. They leave in the order of the requests.

use std::collections::VecDeque;

use trunkline_broker::{Barrier, Client};

/// A connection with this much waiting is not read until its peer takes some.
const WAITING_BYTES_MAX: usize = 16 << 20;
/// The buffer is kept between replies only while it is this small.
const IDLE_BYTES_MAX: usize = 1024;

#[derive(Default)]
pub(crate) struct Replies {
    bytes: Vec<u8>,
    /// How many bytes wait for each barrier, in order.
    runs: VecDeque<(Barrier, usize)>,
}

impl Replies {
    pub fn push(&mut self, barrier: Barrier, write: impl FnOnce(&mut Vec<u8>)) {
        let start = self.bytes.len();
        write(&mut self.bytes);
        let size_bytes = self.bytes.len() - start;
        match self.runs.back_mut() {
            Some((last, run_bytes)) if *last >= barrier => *run_bytes += size_bytes,
            _ => self.runs.push_back((barrier, size_bytes)),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.runs.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.bytes.len() >= WAITING_BYTES_MAX
    }

    /// Moves what may leave to `out`. The connection is woken when the next may.
    pub fn release(&mut self, client: &Client, out: &mut Vec<u8>) {
        let mut ready_bytes = 0;
        while let Some((_, size_bytes)) = self.runs.pop_front_if(|(barrier, _)| client.has_passed(*barrier)) {
            ready_bytes += size_bytes;
        }
        if ready_bytes > 0 {
            out.extend_from_slice(&self.bytes[..ready_bytes]);
            self.bytes.drain(..ready_bytes);
            if self.bytes.is_empty() && self.bytes.capacity() > IDLE_BYTES_MAX {
                *self = Self::default();
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sixteen_megabytes_of_replies_are_enough() {
        let mut replies = Replies::default();
        replies.push(Barrier::default(), |bytes| bytes.append(&mut vec![0; (16 << 20) - 1]));
        assert!(!replies.is_full());
        replies.push(Barrier::default(), |bytes| bytes.push(0));
        assert!(replies.is_full());
    }
}
