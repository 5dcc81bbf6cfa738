//! What a session has been sent and its client has not confirmed.

use std::collections::VecDeque;

/// Kept after a confirmation; a burst's worth beyond this is given back.
const SPARE_BYTES_MAX: usize = 2 << 20;

#[derive(Default)]
pub(super) struct Resend {
    /// Whole packets, each of which begins with its size.
    bytes: VecDeque<u8>,
    /// The number of the first packet here, and of the one that will follow the last. Both wrap, as the client's do.
    first: i32,
    next: i32,
}

impl Resend {
    pub fn size_bytes(&self) -> usize {
        self.bytes.len()
    }

    pub fn push(&mut self, packet: &[u8]) {
        self.bytes.extend(packet);
        self.next = self.next.wrapping_add(1);
    }

    /// Counts a packet for which there is no room. Those before it are then of no use either.
    pub fn skip(&mut self) {
        self.next = self.next.wrapping_add(1);
        (self.bytes, self.first) = (VecDeque::new(), self.next);
    }

    /// Forgets the packets up to `last`. Returns whether exactly those after it are left.
    pub fn confirm(&mut self, last: i32) -> bool {
        let count = last.wrapping_add(1).wrapping_sub(self.first).cast_unsigned();
        if count > self.next.wrapping_sub(self.first).cast_unsigned() {
            return false;
        }
        let after = |at: usize| at + 4 + u32::from_be_bytes(std::array::from_fn(|i| self.bytes[at + i])) as usize;
        let end = (0..count).fold(0, |at, _| after(at));
        self.bytes.drain(..end);
        self.bytes.shrink_to(2 * self.bytes.len() + SPARE_BYTES_MAX);
        self.first = last.wrapping_add(1);
        true
    }

    pub fn replay(&self, out: &mut Vec<u8>) {
        let (front, back) = self.bytes.as_slices();
        out.extend_from_slice(front);
        out.extend_from_slice(back);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn replayed(resend: &Resend) -> Vec<u8> {
        let mut out = Vec::new();
        resend.replay(&mut out);
        out
    }

    #[test]
    fn numbers_wrap() {
        let mut resend = Resend { first: i32::MAX, next: i32::MAX, ..Resend::default() };
        (1..=3).for_each(|mark| resend.push(&[0, 0, 0, 1, mark]));
        assert!(resend.confirm(i32::MIN));
        assert_eq!(replayed(&resend), [0, 0, 0, 1, 3]);
    }

    #[test]
    fn client_that_lacks_a_skipped_packet_or_claims_an_unsent_one_cannot_go_on() {
        let mut resend = Resend::default();
        resend.push(&[0, 0, 0, 1, 0]);
        resend.skip();
        resend.push(&[0, 0, 0, 1, 2]);
        assert_eq!([-1, 0, 3, 1].map(|last| resend.confirm(last)), [false, false, false, true]);
        assert_eq!(replayed(&resend), [0, 0, 0, 1, 2]);
    }
}
