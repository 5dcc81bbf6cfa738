//! Which of Raft's entries is which record of the journal.
//!
//! Each record is one entry. Raft's own entries, a term's first and a change of members, are few and take no index of
//! the journal: they are marks between its records. A record has the term of the mark before it, so none is stored.

use openraft::EntryPayload;
use trunkline_message::{DecodeError, Reader};
use trunkline_store::Index;

use crate::types::{Entry, LogId, Members, Record, SnapshotMeta, StoredMembers, log_id, term_of};
use crate::wire::{Wire, take, wire_struct};

#[derive(Clone, Default)]
pub struct Outline {
    /// The last entry that was purged. Every record after it is in the journal.
    base: Option<Mark>,
    base_members: StoredMembers,
    marks: Vec<Mark>,
    /// The last entry that is both committed and on this node's disk.
    pub applied: Option<u64>,
    /// The last record that Raft knows of. A leader's journal may have more.
    pub logged: Index,
}

#[derive(Clone)]
struct Mark {
    id: LogId,
    /// The last record at or before it.
    record: Index,
    members: Option<Members>,
}

wire_struct!(Mark { id, record, members });

impl Wire for Outline {
    fn put(&self, out: &mut Vec<u8>) {
        self.base.put(out);
        self.base_members.put(out);
        self.marks.put(out);
        self.applied.put(out);
    }

    fn take(input: &mut Reader<'_>) -> Result<Self, DecodeError> {
        let (base, base_members, marks, applied) = (take(input)?, take(input)?, take(input)?, take(input)?);
        Ok(Self { base, base_members, marks, applied, logged: 0 })
    }
}

impl Outline {
    /// Of a log that starts after a snapshot, whose last record is `record`.
    pub fn after(meta: SnapshotMeta, record: Index) -> Self {
        let (base, applied) = meta.last_log_id.map(|id| (Mark { id, record, members: None }, id.index)).unzip();
        Self { base, base_members: meta.last_membership, marks: Vec::new(), applied, logged: record }
    }

    fn anchors(&self) -> impl DoubleEndedIterator<Item = &Mark> {
        self.base.iter().chain(&self.marks)
    }

    fn anchor(&self, index: u64) -> Option<&Mark> {
        self.anchors().rfind(|mark| mark.id.index <= index)
    }

    pub fn purged(&self) -> Option<LogId> {
        self.base.as_ref().map(|base| base.id)
    }

    pub fn purged_record(&self) -> Index {
        self.base.as_ref().map_or(0, |base| base.record)
    }

    pub fn last(&self) -> Option<LogId> {
        let mark = self.anchors().next_back()?;
        Some(log_id(term_of(&mark.id), mark.id.index + self.logged - mark.record))
    }

    pub fn next_index(&self) -> u64 {
        self.last().map_or(0, |last| last.index + 1)
    }

    pub fn id_at(&self, index: u64) -> Option<LogId> {
        self.anchor(index).filter(|_| index < self.next_index()).map(|mark| log_id(term_of(&mark.id), index))
    }

    /// The last record at or before an entry. Before the base it is an estimate, which serves to show lag.
    pub fn record_at(&self, index: u64) -> Index {
        let mark = self.anchor(index).or(self.base.as_ref());
        mark.map_or(0, |mark| (mark.record + index).saturating_sub(mark.id.index))
    }

    /// The last record that is both committed and on this node's disk.
    pub fn committed(&self) -> Index {
        self.applied.map_or(0, |applied| self.record_at(applied))
    }

    /// Without a record's bytes.
    pub fn entry(&self, index: u64) -> Option<Entry> {
        let log_id = self.id_at(index).filter(|id| Some(*id) != self.purged())?;
        let payload = match self.anchor(index).filter(|mark| mark.id == log_id) {
            Some(mark) => mark.members.clone().map_or(EntryPayload::Blank, EntryPayload::Membership),
            None => EntryPayload::Normal(Record(None)),
        };
        Some(Entry { log_id, payload })
    }

    pub fn members_at(&self, index: u64) -> StoredMembers {
        let stored = |mark: &Mark| Some(StoredMembers::new(Some(mark.id), mark.members.clone()?));
        let mut marks = self.marks.iter().rev().filter(|mark| mark.id.index <= index);
        marks.find_map(stored).unwrap_or_else(|| self.base_members.clone())
    }

    /// A snapshot costs nothing until it is sent: it is the journal as far as it is applied.
    pub fn snapshot(&self) -> SnapshotMeta {
        let last_log_id = self.applied.and_then(|applied| self.id_at(applied));
        SnapshotMeta { last_log_id, last_membership: self.members_at(self.applied.unwrap_or(0)) }
    }

    pub fn push_mark(&mut self, id: LogId, members: Option<Members>) {
        self.marks.push(Mark { id, record: self.logged, members });
    }

    /// Drops the entries from `index` on.
    pub fn truncate(&mut self, index: u64) {
        if index < self.next_index() {
            self.logged = self.record_at(index.saturating_sub(1)).max(self.purged_record());
            self.marks.retain(|mark| mark.id.index < index);
        }
    }

    /// A suffix leaves the journal before its marks leave the manifest, so a crash may leave marks past the end.
    pub fn end_at_record(&mut self, last: Index) {
        self.logged = last;
        self.marks.retain(|mark| mark.record <= last);
    }

    pub fn purge(&mut self, id: LogId) {
        if Some(id) > self.purged() {
            self.base_members = self.members_at(id.index);
            self.base = Some(Mark { id, record: self.record_at(id.index), members: None });
            self.marks.retain(|mark| mark.id.index > id.index);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Ten records from before the cluster, a first term with three more, and a second with one.
    fn outline() -> Outline {
        let meta = SnapshotMeta { last_log_id: Some(log_id(0, 0)), ..SnapshotMeta::default() };
        let mut outline = Outline::after(meta, 10);
        outline.push_mark(log_id(1, 1), None);
        outline.logged += 3;
        outline.push_mark(log_id(2, 5), None);
        outline.logged += 1;
        outline
    }

    #[test]
    fn marks_take_no_index_of_the_journal() {
        let outline = outline();
        assert_eq!((0..=6).map(|index| outline.record_at(index)).collect::<Vec<_>>(), [10, 10, 11, 12, 13, 13, 14]);
        assert_eq!([4, 6, 7].map(|index| outline.id_at(index)), [Some(log_id(1, 4)), Some(log_id(2, 6)), None]);
        assert!(outline.entry(0).is_none());
        assert!(matches!(outline.entry(5).unwrap().payload, EntryPayload::Blank));
    }

    #[test]
    fn cutting_either_end_keeps_the_rest_in_place() {
        let mut outline = outline();
        outline.purge(log_id(1, 2));
        outline.truncate(5);
        assert_eq!((outline.purged_record(), outline.logged, outline.last()), (11, 13, Some(log_id(1, 4))));
    }

    #[test]
    fn a_mark_after_lost_records_is_dropped() {
        let mut outline = outline();
        outline.end_at_record(12);
        assert_eq!(outline.last(), Some(log_id(1, 3)));
    }
}
