//! The stamp that each benchmark message carries, and the check for repeats and reordering that it allows.

use roaring::RoaringTreemap;
use rustc_hash::FxHashMap;
use trunkline_client::{Message, Value};

const MAGIC: &[u8; 4] = b"TLB1";
const STAMP_BYTES: usize = 28;

/// Carries the stamp when the body is too small for it.
const STAMP_PROPERTY: &str = "trunklineBench";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Stamp {
    pub run_id: u32,
    pub producer: u32,
    pub sequence: u64,
    /// Microseconds from the start of the run.
    pub sent_us: u64,
}

impl Stamp {
    pub fn message(self, size_bytes: usize) -> Message {
        let mut bytes = Vec::with_capacity(size_bytes.max(STAMP_BYTES));
        bytes.extend_from_slice(MAGIC);
        for word in [u64::from(self.run_id) << 32 | u64::from(self.producer), self.sequence, self.sent_us] {
            bytes.extend_from_slice(&word.to_be_bytes());
        }
        if size_bytes < STAMP_BYTES {
            return Message::new(vec![b'.'; size_bytes]).with_property(STAMP_PROPERTY, bytes);
        }
        bytes.resize(size_bytes, b'.');
        Message::new(bytes)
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
    pub repeated: u64,
    pub out_of_order: u64,
}

impl Audit {
    /// Notes a message, and says whether it is new.
    pub fn note(&mut self, stamp: Stamp) -> bool {
        let seen = self.seen.entry((stamp.run_id, stamp.producer)).or_default();
        if seen.try_push(stamp.sequence).is_ok() {
            return true;
        }
        let is_new = seen.insert(stamp.sequence);
        *(if is_new { &mut self.out_of_order } else { &mut self.repeated }) += 1;
        is_new
    }

    /// Adds another consumer's findings. If the two `shared` a queue, returns how many messages both received.
    pub fn merge(&mut self, other: Self, shared: bool) -> u64 {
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
            let message = stamp.message(size_bytes);
            assert_eq!((Stamp::of(&message), message.body().as_bytes().unwrap().len()), (Some(stamp), size_bytes));
        }
        assert_eq!(Stamp::of(&Message::new(vec![0; 128])), None);
    }

    #[test]
    fn repeats_and_reordering_are_counted_within_and_across_consumers() {
        for (shared, repeated) in [(true, 2), (false, 1)] {
            let mut all = Audit::default();
            all.merge(audit(&[0, 2, 1, 2]), shared);
            all.merge(audit(&[2, 3]), shared);
            assert_eq!((all.repeated, all.out_of_order), (repeated, 1));
        }
    }
}
