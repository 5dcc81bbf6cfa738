//! The manifest says which segments and which checkpoint make up the log. Saving it is the one atomic step of a
//! roll, a checkpoint, a compaction, a dropped suffix, an import and a vote.
//!
//! It has two copies, overwritten in place one after the other. So saving needs no new space on a full disk, a
//! crash can tear only one, and damage to one never brings back an older state that was acted upon.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use super::segment::{Extent, Identity, Segment, Tally};
use super::survey::Fault;
use crate::disk::{self, NamedFile, PAGE_BYTES};
use crate::preamble::{Kind, PREAMBLE_BYTES, checksum, u32_at, u64_at};
use crate::{Disk, Index, LogError, Vote};

pub const NAMES: [&str; 2] = ["manifest-a", "manifest-b"];
/// The preamble, then the body's length and checksum.
const BODY_OFFSET: usize = PREAMBLE_BYTES + 8;
const HEAD_WORDS: usize = 7;
const ENTRY_WORDS: usize = 10;
/// No index, size or count of a real journal comes near this, and sums of smaller ones cannot overflow.
const NUMBER_MAX: u64 = 1 << 56;
/// Generations start at a random number below 2^63.
const GENERATION_MAX: u64 = u64::MAX - NUMBER_MAX;

#[derive(Clone, Copy)]
pub struct CheckpointEntry {
    pub generation: u64,
    pub replay_from: Index,
    pub file_bytes: u64,
}

pub type Listing = (Manifest, Vec<Arc<Segment>>);

pub struct Manifest {
    /// In the order of writing: a copy that is stale or torn goes first, so that the good one survives a crash.
    copies: Vec<NamedFile>,
    allocated_bytes: u64,
    sequence: u64,
    next_generation: u64,
    pub vote: Vote,
    /// What a replicated log keeps beside the records. It is empty in any other.
    pub annex: Vec<u8>,
    pub checkpoint: Option<CheckpointEntry>,
}

impl Manifest {
    fn empty() -> Self {
        Self {
            copies: Vec::new(),
            allocated_bytes: 0,
            sequence: 0,
            // Unpredictable, so that no message body left in a recycled file can pass for a frame.
            next_generation: RandomState::new().hash_one(0) >> 1,
            vote: Vote::default(),
            annex: Vec::new(),
            checkpoint: None,
        }
    }

    /// Reads the newest whole copy, and writes nothing. `has_data` tells a lost manifest from one never finished.
    pub fn load(disk: &dyn Disk, has_data: bool) -> Result<Listing, LogError> {
        let (mut manifest, mut segments) = (Self::empty(), Vec::new());
        let mut fault = None;
        for name in NAMES {
            match read_copy(disk, name) {
                Ok((file, sequence, words)) if sequence > manifest.sequence => {
                    segments = manifest.decode(&words);
                    manifest.sequence = sequence;
                    manifest.copies = vec![file];
                }
                Ok(_) => {}
                Err(error @ LogError::Damaged { .. }) => fault = fault.or(Some(error)),
                Err(error) => return Err(error),
            }
        }
        match fault {
            Some(error) if manifest.copies.is_empty() && has_data => return Err(error),
            Some(error) if has_data => tracing::warn!("{error}; its other copy is used"),
            _ => {}
        }
        Ok((manifest, segments))
    }

    /// The newest whole copy, if there is one, and what is wrong with the others.
    pub fn inspect(disk: &dyn Disk) -> Result<(Option<Listing>, Vec<Fault>), LogError> {
        let copies = NAMES.map(|name| read_copy(disk, name));
        let newest = copies.iter().flatten().max_by_key(|(_, sequence, _)| *sequence).map(|(_, _, words)| {
            let mut manifest = Self::empty();
            let segments = manifest.decode(words);
            (manifest, segments)
        });
        let mut faults = Vec::new();
        for (name, copy) in NAMES.into_iter().zip(copies) {
            match copy {
                Ok(_) => {}
                Err(error) if newest.is_some() || matches!(error, LogError::Damaged { .. }) => {
                    faults.push(Fault::of(&disk.place(name), &error));
                }
                Err(error) => return Err(error),
            }
        }
        Ok((newest, faults))
    }

    /// The same contents, with no files behind them. A copy is no member of a cluster, so it has no vote or annex.
    pub fn detached(&self) -> Self {
        Self { copies: Vec::new(), vote: Vote::default(), annex: Vec::new(), ..*self }
    }

    /// Opens or creates the copies that `load` did not use. It comes before the first `save`.
    pub fn complete(&mut self, disk: &dyn Disk) -> Result<(), LogError> {
        // After a killed process the good copy may be in the page cache alone.
        self.copies.iter().try_for_each(NamedFile::sync)?;
        for name in NAMES {
            if self.copies.iter().all(|copy| copy.place != disk.place(name)) {
                self.copies.insert(0, NamedFile::open(disk, name).or_else(|_| NamedFile::create(disk, name))?);
            }
        }
        disk::sync_directory(disk)
    }

    pub fn replay_from(&self) -> Index {
        self.checkpoint.map_or(1, |checkpoint| checkpoint.replay_from)
    }

    pub fn new_generation(&mut self) -> u64 {
        self.next_generation += 1;
        self.next_generation - 1
    }

    /// Secures the space to list that many segments.
    pub fn make_room(&mut self, segments: usize) -> Result<(), LogError> {
        let words = HEAD_WORDS + self.annex.len().div_ceil(8) + segments * ENTRY_WORDS;
        let bytes = (BODY_OFFSET + 8 * words).next_multiple_of(PAGE_BYTES) as u64;
        if bytes > self.allocated_bytes {
            self.copies.iter().try_for_each(|copy| copy.allocate(bytes))?;
            self.allocated_bytes = bytes;
        }
        Ok(())
    }

    pub fn save(&mut self, segments: &[Arc<Segment>]) -> Result<(), LogError> {
        self.sequence += 1;
        let bytes = self.to_bytes(segments);
        self.copies.iter().try_for_each(|copy| copy.write_synced(0, &bytes))
    }

    pub fn to_bytes(&self, segments: &[Arc<Segment>]) -> Vec<u8> {
        let body: Vec<u8> = self.encode(segments).into_iter().flat_map(u64::to_le_bytes).collect();
        let head = [(body.len() as u32).to_le_bytes(), checksum(self.sequence, 0, &body).to_le_bytes()];
        [&Kind::Manifest.preamble(self.sequence)[..], head.as_flattened(), &body].concat()
    }

    fn encode(&self, segments: &[Arc<Segment>]) -> Vec<u64> {
        let Vote { term, voted_for } = self.vote;
        let annex_and_flag = (self.annex.len() as u64) << 32 | u64::from(voted_for.is_some());
        let mut words = vec![self.next_generation, term, annex_and_flag, voted_for.unwrap_or(0)];
        words.extend(self.checkpoint.map_or([0; 3], |entry| [entry.generation, entry.replay_from, entry.file_bytes]));
        let as_word = |bytes: &[u8]| bytes.iter().rfold(0, |word, byte| word << 8 | u64::from(*byte));
        words.extend(self.annex.chunks(8).map(as_word));
        for segment in segments {
            let Identity { file, generation, first, alignment, packed } = segment.identity;
            let Extent { next, end, tally, largest_bytes, sealed } = segment.extent();
            let flags = u64::from(sealed) | u64::from(packed) << 1;
            words.extend([
                file,
                generation,
                first,
                alignment,
                flags,
                next,
                end,
                tally.records,
                tally.bytes,
                largest_bytes,
            ]);
        }
        words
    }

    fn decode(&mut self, words: &[u64]) -> Vec<Arc<Segment>> {
        let (head, rest) = words.split_first_chunk::<HEAD_WORDS>().expect("read_copy checked the length");
        let [next_generation, term, annex_and_flag, voted_for, generation, replay_from, file_bytes] = *head;
        let (annex_bytes, has_voted) = (annex_and_flag >> 32, annex_and_flag & 1);
        let (annex, entries) = rest.split_at((annex_bytes.div_ceil(8) as usize).min(rest.len()));
        self.annex = annex.iter().flat_map(|word| word.to_le_bytes()).take(annex_bytes as usize).collect();
        self.next_generation = next_generation;
        self.vote = Vote { term, voted_for: (has_voted != 0).then_some(voted_for) };
        self.checkpoint = (replay_from != 0).then_some(CheckpointEntry { generation, replay_from, file_bytes });
        let decode_entry = |entry: &[u64; ENTRY_WORDS]| {
            let [file, generation, first, alignment, flags, next, end, records, bytes, largest_bytes] = *entry;
            Segment::new(
                Identity { file, generation, first, alignment, packed: flags & 2 != 0 },
                Extent { next, end, tally: Tally { records, bytes }, largest_bytes, sealed: flags & 1 != 0 },
            )
        };
        entries.as_chunks().0.iter().map(decode_entry).collect()
    }
}

fn read_copy(disk: &dyn Disk, name: &str) -> Result<(NamedFile, u64, Vec<u64>), LogError> {
    let file = NamedFile::open(disk, name)?;
    let sequence = Kind::Manifest.read_tag(&file)?;
    let mut head = [0; 8];
    file.read_at(PREAMBLE_BYTES as u64, &mut head)?;
    let body_bytes = u32_at(&head, 0) as usize;
    if body_bytes < 8 * HEAD_WORDS || (BODY_OFFSET + body_bytes) as u64 > file.size()? {
        return Err(file.damaged(PREAMBLE_BYTES as u64, "an impossible length"));
    }
    let mut body = vec![0; body_bytes];
    file.read_at(BODY_OFFSET as u64, &mut body)?;
    if checksum(sequence, 0, &body) != u32_at(&head, 4) {
        return Err(file.damaged(BODY_OFFSET as u64, "the list of segments fails its checksum"));
    }
    let words: Vec<_> = body.chunks_exact(8).map(|word| u64_at(word, 0)).collect();
    if sequence > NUMBER_MAX || !is_possible(&words) {
        return Err(file.damaged(BODY_OFFSET as u64, "the list of segments has an impossible number"));
    }
    Ok((file, sequence, words))
}

/// A checksum does not vouch for a file that was made elsewhere, such as one in a backup.
fn is_possible(words: &[u64]) -> bool {
    let mut manifest = Manifest::empty();
    let segment_is_possible = |segment: &Arc<Segment>| {
        let Identity { file, first, alignment, .. } = segment.identity;
        let Extent { next, end, tally, largest_bytes, .. } = segment.extent();
        (1..=next).contains(&first)
            && (1..=end).contains(&alignment)
            && [file, next, end, tally.records, tally.bytes, largest_bytes].iter().all(|number| *number <= NUMBER_MAX)
    };
    manifest.decode(words).iter().all(segment_is_possible)
        && manifest.next_generation <= GENERATION_MAX
        && manifest.checkpoint.is_none_or(|entry| entry.replay_from.max(entry.file_bytes) <= NUMBER_MAX)
}
