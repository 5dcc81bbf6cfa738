//! A first look at a damaged log: what is left of its checkpoint, and what its records refer to without saying.

use std::collections::{BTreeMap, HashSet};

use trunkline_message::{Address, AddressKind, DecodeError, Reader};
use trunkline_store::{Index, LogError, Retained};

use crate::checkpoint::{FORMAT_VERSION, section};
use crate::queue::{Definition, QueueId, unpack};
use crate::record::{self, Operation};
use crate::storage::Storage;

/// The whole sections at the start of a checkpoint.
#[derive(Default)]
pub(super) struct Sections<'a> {
    pub list: Vec<(u8, &'a [u8])>,
    pub is_complete: bool,
}

impl<'a> Sections<'a> {
    pub fn of(state: &'a [u8]) -> Result<Self, LogError> {
        let (mut reader, mut sections, field) = (Reader::new(state), Self::default(), "checkpoint section");
        let mut next = || {
            let (kind, size_bytes) = (reader.u8(field)?, reader.u32(field)?);
            Ok::<_, DecodeError>((kind, reader.take(size_bytes as usize, field)?))
        };
        while let Ok((kind, payload)) = next() {
            match (kind, Reader::new(payload).varint_as(field)) {
                (section::END, _) => sections.is_complete = true,
                (section::START, Ok(found)) if found > FORMAT_VERSION => {
                    return Err(LogError::NewerFormat {
                        place: "the checkpoint".into(),
                        found,
                        supported: FORMAT_VERSION,
                    });
                }
                _ => sections.list.push((kind, payload)),
            }
        }
        Ok(sections)
    }
}

#[derive(Default)]
pub(super) struct Census {
    /// Queues that are defined somewhere, or dropped. Those that clients name, and that still exist, have an address.
    known: BTreeMap<QueueId, Option<Address>>,
    /// For each queue, the last record that enqueued there, and the record of its message.
    last_arrivals: BTreeMap<QueueId, (Index, Index)>,
    /// Records that only hold a message, for a later one to refer to.
    bare: Retained,
    pub referenced: Retained,
}

impl Census {
    pub fn note_section(&mut self, kind: u8, payload: &[u8], storage: &Storage) -> Result<(), DecodeError> {
        match kind {
            section::QUEUE => {
                let mut reader = Reader::new(payload);
                let (id, definition) = (QueueId(reader.varint("queue")?), Definition::decode(&mut reader)?);
                self.known.insert(id, definition.destination().cloned());
                Ok(())
            }
            section::ENTRIES => unpack(payload, &[], storage.formats, |entry| self.referenced.extend([entry.record])),
            _ => Ok(()),
        }
    }

    pub fn note_record(&mut self, index: Index, record: &[u8], saved: &Retained) -> Result<(), DecodeError> {
        let (mut operations, message) = record::split(record)?;
        if operations.is_empty() && !message.is_empty() {
            self.bare.insert(index);
        }
        while !operations.is_empty() {
            match Operation::decode(&mut operations, index)? {
                Operation::Declare(id, definition) => drop(self.known.insert(id, definition.destination().cloned())),
                Operation::Drop(id) => drop(self.known.insert(id, None)),
                Operation::Enqueue(id, entry) => {
                    self.referenced.insert(entry.record);
                    if saved.contains(entry.record) || !self.last_arrivals.contains_key(&id) {
                        self.last_arrivals.insert(id, (index, entry.record));
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Queues from `first` on that got messages and whose definition is lost, each with the queue that its last
    /// message was sent to. The one that was used last comes first, as it has the best claim to that name.
    pub fn undefined(&self, first: QueueId, storage: &Storage) -> Vec<(QueueId, Option<Address>)> {
        let mut queues: Vec<_> =
            self.last_arrivals.range(first..).filter(|(id, _)| !self.known.contains_key(id)).collect();
        queues.sort_by_key(|(id, (index, _))| (std::cmp::Reverse(*index), **id));
        let address = |record| Some(storage.load(record, &mut Vec::new()).ok()?.envelope.destination.clone());
        let is_one_queue = |address: &Address| address.kind == AddressKind::Queue && !address.name.contains(',');
        queues.into_iter().map(|(id, (_, record))| (*id, address(*record).filter(is_one_queue))).collect()
    }

    pub fn queue_names(&self) -> HashSet<Address> {
        self.known.values().flatten().cloned().collect()
    }

    /// Messages of transactions whose commit has not been seen.
    pub fn unplaced(&self) -> Retained {
        &self.bare - &self.referenced
    }
}
