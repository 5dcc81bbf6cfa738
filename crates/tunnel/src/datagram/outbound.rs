//! Numbers and splits the session's frames, and keeps each datagram until the client is known to have it.

use std::collections::VecDeque;

use super::packet::{self, DATAGRAM_BYTES_MAX, FRAGMENT_HEAD_BYTES, ID, PROBE_ANSWER};

/// What may be on its way, by [`cost`]. A client's socket holds 208 KB on Linux, and drops the rest.
const WINDOW_BYTES: usize = 128 << 10;
/// How many datagrams are sent again at once. The client keeps those that came after a gap.
const REPEATS_MAX: usize = 4;

/// Roughly what a datagram takes of a socket's buffer.
fn cost(datagram: &[u8]) -> usize {
    2 * datagram.len() + 1024
}

#[derive(Default)]
pub(super) struct Outbound {
    last_id: i32,
    /// The frame that is being sent, and how much of it has gone.
    frame: Option<(Vec<u8>, usize)>,
    /// They end with `last_id`.
    unconfirmed: VecDeque<Vec<u8>>,
    unconfirmed_cost: usize,
}

impl Outbound {
    pub fn next_id(&self) -> i32 {
        self.last_id + 1
    }

    pub fn has_room(&self) -> bool {
        self.frame.is_none()
    }

    pub fn is_settled(&self) -> bool {
        self.frame.is_none() && self.unconfirmed.is_empty()
    }

    /// Whether to probe now, so that the answer is here before the window is full.
    pub fn wants_answer(&self) -> bool {
        self.unconfirmed_cost >= WINDOW_BYTES / 2
    }

    pub fn push(&mut self, frame: Vec<u8>) {
        self.frame = Some((frame, 0));
    }

    pub fn next_datagram(&mut self) -> Result<Option<Vec<u8>>, String> {
        let id = self.next_id();
        let Some((mut frame, sent_bytes)) = self.frame.take_if(|_| self.unconfirmed_cost < WINDOW_BYTES) else {
            return Ok(None);
        };
        if id >= PROBE_ANSWER - 16 {
            return Err("the numbers for its datagrams are used up".into());
        }
        if sent_bytes == 0 {
            frame[ID].copy_from_slice(&id.to_be_bytes());
        }
        let datagram = if frame.len() <= DATAGRAM_BYTES_MAX {
            frame
        } else {
            let end = frame.len().min(sent_bytes + DATAGRAM_BYTES_MAX - FRAGMENT_HEAD_BYTES);
            let datagram = packet::fragment(id, &frame[sent_bytes..end], end == frame.len());
            self.frame = (end < frame.len()).then_some((frame, end));
            datagram
        };
        (self.last_id, self.unconfirmed_cost) = (id, self.unconfirmed_cost + cost(&datagram));
        self.unconfirmed.push_back(datagram.clone());
        Ok(Some(datagram))
    }

    fn count_before(&self, id: i32) -> usize {
        let later = usize::try_from(i64::from(self.next_id()) - i64::from(id)).unwrap_or(0);
        self.unconfirmed.len().saturating_sub(later)
    }

    pub fn forget_before(&mut self, id: i32) {
        let confirmed = self.unconfirmed.drain(..self.count_before(id));
        self.unconfirmed_cost -= confirmed.map(|datagram| cost(&datagram)).sum::<usize>();
    }

    pub fn oldest_before(&self, id: i32) -> impl Iterator<Item = Vec<u8>> {
        self.unconfirmed.iter().take(self.count_before(id).min(REPEATS_MAX)).cloned()
    }
}
