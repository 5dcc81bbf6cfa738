//! The stamp that each benchmark message carries, and the check for repeats and reordering that it allows.

use std::ops::Range;

use roaring::RoaringTreemap;
use rustc_hash::FxHashMap;
use trunkline_client::{Body, Message, Value};

const MAGIC: &[u8; 4] = b"TLB1";
const STAMP_BYTES: usize = 28;

/// Reading the clock for every message would cost a tenth of the time that one takes.
pub const UNTIMED: u64 = u64::MAX;

/// Carries the stamp when the body is too small for it.
const STAMP_PROPERTY: &str = "trunklineBench";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Stamp {
    pub run_id: u32,
    pub producer: u32,
    pub sequence: u64,
    /// Microseconds from the start of the run, or [`UNTIMED`].
    pub sent_us: u64,
}

impl Stamp {
    /// Stamps a message of bytes, in place of any earlier stamp.
    pub fn put_on(self, message: &mut Message) {
        let mut bytes = [0; STAMP_BYTES];
        let (magic, words) = bytes.split_at_mut(MAGIC.len());
        magic.copy_from_slice(MAGIC);
        let source = u64::from(self.run_id) << 32 | u64::from(self.producer);
        words.copy_from_slice([source, self.sequence, self.sent_us].map(u64::to_be_bytes).as_flattened());
        match message.body_mut() {
            Body::Bytes(body) if body.len() >= STAMP_BYTES => body[..STAMP_BYTES].copy_from_slice(&bytes),
            _ => *message = message.clone().with_property(STAMP_PROPERTY, bytes.to_vec()),
        }
    }

    pub fn of(message: &Message) -> Option<Self> {
        let bytes = match message.property(STAMP_PROPERTY) {
            Some(Value::Bytes(bytes)) => bytes,
            _ => message.body().as_bytes()?,
        };
        let words = bytes.strip_prefix(MAGIC)?.as_chunks().0.first_chunk()?;
        let [source, sequence, sent_us] = words.map(u64::from_be_bytes);
        Some(Self { run_id: (source >> 32) as u32, producer: source as u32, sequence, sent_us })
    }
}

#[derive(Default)]
pub struct Audit {
    /// By run and producer.
    seen: FxHashMap<(u32, u32), RoaringTreemap>,
    /// The latest messages, while they come from one producer in order. They are not in `seen` yet.
    streak: ((u32, u32), Range<u64>),
    pub repeated: u64,
    pub out_of_order: u64,
}

impl Audit {
    /// Notes a message, and says whether it is new.
    pub fn note(&mut self, stamp: Stamp) -> bool {
        let (source, (streak_source, streak)) = ((stamp.run_id, stamp.producer), &mut self.streak);
        if source == *streak_source && stamp.sequence == streak.end && !streak.is_empty() && streak.end < u64::MAX {
            streak.end += 1;
            return true;
        }
        self.end_streak();
        let seen = self.seen.entry(source).or_default();
        if seen.try_push(stamp.sequence).is_ok() {
            self.streak = (source, stamp.sequence..stamp.sequence.saturating_add(1));
            return true;
        }
        let is_new = seen.insert(stamp.sequence);
        *(if is_new { &mut self.out_of_order } else { &mut self.repeated }) += 1;
        is_new
    }

    /// Adds another consumer's findings. If the two `shared` a queue, returns how many messages both received.
    pub fn merge(&mut self, mut other: Self, shared: bool) -> u64 {
        self.end_streak();
        other.end_streak();
        let mut overlap = 0;
        for (source, theirs) in other.seen.into_iter().filter(|_| shared) {
            let ours = self.seen.entry(source).or_default();
            overlap += ours.intersection_len(&theirs);
            *ours |= theirs;
        }
        self.repeated += other.repeated + overlap;
        self.out_of_order += other.out_of_order;
        overlap
    }

    fn end_streak(&mut self) {
        let (source, streak) = std::mem::take(&mut self.streak);
        if !streak.is_empty() {
            self.seen.entry(source).or_default().insert_range(streak);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn audit(sequences: &[u64]) -> Audit {
        let mut audit = Audit::default();
        for &sequence in sequences {
            audit.note(Stamp { run_id: 1, producer: 2, sequence, sent_us: 0 });
        }
        audit
    }

    #[test]
    fn a_stamp_survives_a_body_of_any_size() {
        let stamp = Stamp { run_id: 1, producer: 2, sequence: 3, sent_us: 4 };
        for size_bytes in [0, 27, 28, 128] {
            let mut message = Message::new(vec![b'.'; size_bytes]);
            stamp.put_on(&mut message);
            assert_eq!((Stamp::of(&message), message.body().as_bytes().unwrap().len()), (Some(stamp), size_bytes));
        }
        assert_eq!(Stamp::of(&Message::new(vec![0; 128])), None);
    }

    #[test]
    fn repeats_and_reordering_are_counted_within_and_across_consumers() {
        for (shared, repeated) in [(true, 2), (false, 1)] {
            let mut all = Audit::default();
            all.merge(audit(&[0, 2, 3, 1, 3]), shared);
            all.merge(audit(&[3, 4]), shared);
            assert_eq!((all.repeated, all.out_of_order), (repeated, 1));
        }
    }
}
