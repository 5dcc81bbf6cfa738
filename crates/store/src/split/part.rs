//! One of the journals beside the main one, and which of its records stands for which index of the whole log.

use std::io::{self, Read, Write};
use std::sync::Arc;

use parking_lot::Mutex;

use crate::disk::Context;
use crate::preamble::{FORMAT_VERSION, u32_at, u64_at};
use crate::{Claim, Index, Journal, Log, LogError, Retained};

/// A broker's record starts with a length, which cannot be this large.
const POINTER_MARK: [u8; 8] = *b"\xff\xff\xff\xffPART";
const POINTER_BYTES: usize = 24;
/// A body in a part starts with its index in the whole log.
const INDEX_BYTES: usize = size_of::<Index>();

/// What the main journal holds before the head of a record whose body is in a part.
#[derive(Clone, Copy)]
pub(super) struct Pointer {
    pub part: u64,
    at: Index,
}

impl Pointer {
    pub fn to_bytes(self) -> Vec<u8> {
        [POINTER_MARK, self.part.to_le_bytes(), self.at.to_le_bytes()].concat()
    }

    /// Also gives the record's head.
    pub fn split(record: &[u8]) -> Option<(Self, &[u8])> {
        let head = record.get(POINTER_BYTES..).filter(|_| record.starts_with(&POINTER_MARK))?;
        Some((Self { part: u64_at(record, 8), at: u64_at(record, 16) }, head))
    }

    /// Replaces the contents of `record` with `head` and the body.
    pub fn follow(self, journal: &Journal, index: Index, head: &[u8], record: &mut Vec<u8>) -> Result<(), LogError> {
        match journal.read(self.at, record) {
            Ok(()) if record.starts_with(&index.to_le_bytes()) => record.splice(..INDEX_BYTES, head.iter().copied()),
            Ok(()) | Err(LogError::Missing(_)) => return Err(LogError::Missing(index)),
            Err(error) => return Err(error),
        };
        Ok(())
    }
}

pub struct Part {
    pub(super) id: u64,
    pub(super) journal: Arc<Journal>,
    ledger: Mutex<Ledger>,
}

/// Both rise together, so the n-th of one goes with the n-th of the other.
#[derive(Clone, Default)]
struct Ledger {
    /// Indexes of the whole log.
    indexes: Retained,
    /// Indexes of the part's journal.
    places: Retained,
    /// Of the part's last checkpoint.
    replay_from: Index,
}

impl Ledger {
    /// Forgets the records from `index` on, and gives the place of the first.
    fn cut(&mut self, index: Index) -> Option<Index> {
        let mut first_place = None;
        while let Some((last, place)) = self.indexes.max().filter(|last| *last >= index).zip(self.places.max()) {
            self.indexes.remove(last);
            self.places.remove(place);
            first_place = Some(place);
        }
        first_place
    }

    fn add(&mut self, index: Index, place: Index) {
        self.indexes.insert(index);
        self.places.insert(place);
    }
}

impl Part {
    /// Changes nothing. `place` names the journal in errors. One that has never been a part has the id 0.
    pub fn open(journal: Arc<Journal>, place: &str) -> Result<Self, LogError> {
        let (mut id, mut ledger) = (0, Ledger { replay_from: 1, ..Ledger::default() });
        let foreign = || LogError::Damaged { place: place.into(), reason: "its journal is no separate store".into() };
        if let Some(mut checkpoint) = journal.checkpoint()? {
            let mut state = Vec::new();
            checkpoint.state.read_to_end(&mut state).context("read", place)?;
            let mut rest = state.strip_prefix(&POINTER_MARK).and_then(|rest| rest.get(12..)).ok_or_else(foreign)?;
            let found = u32_at(&state, 8);
            if found > FORMAT_VERSION {
                return Err(LogError::NewerFormat { place: place.into(), found, supported: FORMAT_VERSION });
            }
            let mut next_set = || Retained::deserialize_from(&mut rest).map_err(|_| foreign());
            ledger = Ledger { indexes: next_set()?, places: next_set()?, replay_from: checkpoint.replay_from };
            id = u64_at(&state, 12);
        }
        journal.replay(ledger.replay_from, &mut |at, record| {
            let index = record.first_chunk().filter(|_| id != 0).map(|bytes| Index::from_le_bytes(*bytes));
            let index = index.ok_or_else(foreign)?;
            // A record whose pointer was refused shares its index with the next.
            ledger.cut(index);
            ledger.add(index, at);
            Ok(())
        })?;
        Ok(Self { id, journal, ledger: Mutex::new(ledger) })
    }

    pub fn id(&self) -> u64 {
        self.id
    }

    /// Whether it has no record that a log may still need.
    pub fn is_empty(&self) -> bool {
        self.ledger.lock().indexes.is_empty()
    }

    /// Durably gives an empty part the id, other than 0, by which a main journal will point to it.
    pub fn adopt(&mut self, id: u64) -> Result<(), LogError> {
        self.id = id;
        self.save(&self.ledger.lock())
    }

    pub(super) fn prepare(
        &self,
        claim: Claim,
        index: Index,
        start: &[u8],
        rest: &[&[u8]],
    ) -> Result<Pointer, LogError> {
        let at = self.journal.append(claim, &[&[&index.to_le_bytes()[..], start], rest].concat())?;
        Ok(Pointer { part: self.id, at })
    }

    pub(super) fn decided(&self, index: Index, pointer: Pointer) {
        self.ledger.lock().add(index, pointer.at);
    }

    /// Drops what was prepared for `index` and after.
    pub(super) fn abort_from(&self, index: Index) -> Result<(), LogError> {
        let first_place = self.ledger.lock().cut(index);
        first_place.map_or(Ok(()), |place| self.journal.drop_suffix(place))
    }

    /// Follows a checkpoint of the main journal.
    pub(super) fn purge(&self, replay_from: Index, retained: &Retained) -> Result<(), LogError> {
        let before = self.ledger.lock().clone();
        let (mut kept, mut dead) = (Ledger { replay_from: before.replay_from, ..Ledger::default() }, Ledger::default());
        for (index, place) in before.indexes.iter().zip(&before.places).take_while(|(index, _)| *index < replay_from) {
            kept.replay_from = kept.replay_from.max(place + 1);
            if retained.contains(index) { kept.add(index, place) } else { dead.add(index, place) }
        }
        if dead.indexes.is_empty() && kept.replay_from == before.replay_from && !self.journal.progress().full {
            return Ok(());
        }
        let saved = self.save(&kept);
        let mut ledger = self.ledger.lock();
        // Even a checkpoint that has failed may be in force, and the next must not start before it.
        ledger.replay_from = kept.replay_from;
        saved.map(|()| {
            ledger.indexes -= dead.indexes;
            ledger.places -= dead.places;
        })
    }

    fn save(&self, ledger: &Ledger) -> Result<(), LogError> {
        let mut writer = self.journal.begin_checkpoint()?;
        let mut write = || -> io::Result<()> {
            writer.write_all(&[&POINTER_MARK[..], &FORMAT_VERSION.to_le_bytes(), &self.id.to_le_bytes()].concat())?;
            ledger.indexes.serialize_into(&mut writer)?;
            ledger.places.serialize_into(&mut writer)
        };
        write().context("write", "a separate store's checkpoint")?;
        writer.finish(ledger.replay_from, &ledger.places)
    }
}
