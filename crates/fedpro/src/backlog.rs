//! What one side of a session has to send, and what it keeps in case the connection drops.

use crate::frame::{Header, Kind, NO_SEQUENCE, next_sequence, sequence_distance};

/// A larger buffer is given back once it is empty.
const SPARE_BYTES_MAX: usize = 1 << 20;

/// Numbered frames in one buffer: first those that were sent and not acknowledged, then those still to send.
pub struct Backlog {
    session: u64,
    kept_bytes_max: usize,
    bytes: Vec<u8>,
    /// Where the oldest frame starts, and its number.
    oldest_at: usize,
    oldest: u32,
    sent_to: usize,
    next: u32,
}

impl Backlog {
    /// Past `kept_bytes_max`, sent frames are forgotten unacknowledged. Number 0 belongs to the session's opening.
    pub fn new(session: u64, kept_bytes_max: usize) -> Self {
        Self { session, kept_bytes_max, bytes: Vec::new(), oldest_at: 0, oldest: 1, sent_to: 0, next: 1 }
    }

    /// Adds a frame, and returns its number.
    pub fn push(&mut self, kind: Kind, last_received: u32, body: impl FnOnce(&mut Vec<u8>)) -> u32 {
        let sequence = self.next;
        Header { sequence, session: self.session, last_received, kind }.write(&mut self.bytes, body);
        self.next = next_sequence(sequence);
        sequence
    }

    pub fn unsent_bytes(&self) -> usize {
        self.bytes.len() - self.sent_to
    }

    /// The number of the oldest frame that can be sent again.
    pub fn oldest(&self) -> u32 {
        if self.oldest_at == self.bytes.len() { NO_SEQUENCE } else { self.oldest }
    }

    /// Moves up to `bytes_max` of what is unsent to `out`.
    pub fn send(&mut self, bytes_max: usize, out: &mut Vec<u8>) {
        let end = self.sent_to + self.unsent_bytes().min(bytes_max);
        out.extend_from_slice(&self.bytes[self.sent_to..end]);
        self.sent_to = end;
        while self.sent_to - self.oldest_at > self.kept_bytes_max && self.forget_oldest() {}
        self.compact();
    }

    /// Forgets the frames up to `last_received`. Returns whether the next one that the peer needs is the oldest.
    pub fn acknowledge(&mut self, last_received: u32) -> bool {
        let wanted = if last_received >= NO_SEQUENCE { 1 } else { next_sequence(last_received) };
        if sequence_distance(self.oldest, wanted) <= sequence_distance(self.oldest, self.next) {
            while self.oldest != wanted && self.forget_oldest() {}
            self.compact();
        }
        self.oldest == wanted
    }

    /// Starts again after `last_received`, unless the frames from there on are no longer kept.
    pub fn rewind(&mut self, last_received: u32) -> bool {
        let is_whole = self.acknowledge(last_received);
        if is_whole {
            self.sent_to = self.oldest_at;
        }
        is_whole
    }

    /// Only if all of it has been sent.
    fn forget_oldest(&mut self) -> bool {
        let sent = &self.bytes[self.oldest_at..self.sent_to];
        let size = sent.first_chunk().map(|size| u32::from_be_bytes(*size) as usize).filter(|size| *size <= sent.len());
        let Some(size) = size else { return false };
        (self.oldest_at, self.oldest) = (self.oldest_at + size, next_sequence(self.oldest));
        true
    }

    fn compact(&mut self) {
        if self.oldest_at > self.bytes.len() / 2 {
            self.bytes.drain(..self.oldest_at);
            (self.oldest_at, self.sent_to) = (0, self.sent_to - self.oldest_at);
            self.bytes.shrink_to(SPARE_BYTES_MAX.max(4 * self.bytes.len()));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::frame::{Frame, HEADER_BYTES};

    fn filled(first: u32, count: usize, kept_frames: usize) -> Backlog {
        let mut backlog = Backlog { oldest: first, next: first, ..Backlog::new(7, kept_frames * HEADER_BYTES) };
        (0..count).for_each(|_| _ = backlog.push(Kind::Call, 0, |_| {}));
        backlog
    }

    fn sent(backlog: &mut Backlog) -> Vec<u32> {
        let mut out = Vec::new();
        backlog.send(usize::MAX, &mut out);
        let mut input = out[..].into();
        std::iter::from_fn(|| Frame::take(&mut input, 100).unwrap()).map(|frame| frame.header.sequence).collect()
    }

    #[test]
    fn it_repeats_what_the_peer_has_missed_also_when_numbers_wrap() {
        let last = NO_SEQUENCE - 1;
        let mut backlog = filled(last - 1, 4, 10);
        assert_eq!(sent(&mut backlog), [last - 1, last, 0, 1]);
        assert!(backlog.rewind(last - 1));
        assert_eq!(sent(&mut backlog), [last, 0, 1]);
        assert!(backlog.rewind(1));
        assert_eq!(sent(&mut backlog), []);
    }

    #[test]
    fn it_cannot_resume_from_what_is_forgotten_or_was_never_sent() {
        let mut backlog = filled(1, 5, 2);
        assert!(!backlog.rewind(1), "nothing has been sent");
        assert!(backlog.rewind(NO_SEQUENCE));
        sent(&mut backlog);
        assert!(!backlog.rewind(2) && !backlog.rewind(6));
        assert!(backlog.rewind(3));
        assert_eq!(sent(&mut backlog), [4, 5]);
    }

    #[test]
    fn a_frame_that_was_cut_is_sent_whole_again() {
        let mut backlog = filled(1, 2, 0);
        backlog.send(HEADER_BYTES + 5, &mut Vec::new());
        assert!(backlog.rewind(1));
        assert_eq!(sent(&mut backlog), [2]);
    }
}
