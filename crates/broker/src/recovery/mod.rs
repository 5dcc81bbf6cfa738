//! Rebuilds the broker's durable state: the last checkpoint, then every record after it.

mod census;
mod salvage;

use std::collections::BTreeMap;
use std::io::{BufReader, Read};
use std::sync::Arc;

use trunkline_message::{Address, DecodeError, Reader};
use trunkline_store::{Index, LogError, Urgency};

pub use self::salvage::{Salvaged, SalvagedQueue, salvage};
use crate::BrokerError;
use crate::checkpoint::{FORMAT_VERSION, section};
use crate::notes::Notes;
use crate::policy::Policies;
use crate::queue::{Definition, Locked, QueueCell, QueueId, Role, unpack};
use crate::record::{self, Operation};
use crate::resend::Producers;
use crate::storage::Storage;

/// The state that the log adds up to.
pub(crate) struct Fold<'a> {
    pub storage: &'a Arc<Storage>,
    pub policies: &'a Arc<Policies>,
    pub queues: BTreeMap<QueueId, Arc<QueueCell>>,
    pub next_queue_id: u64,
    pub producers: Producers,
    pub notes: Notes,
    /// Records are replayed over a part of a checkpoint, which has some of their entries already.
    may_see_twice: bool,
}

pub(crate) fn recover<'a>(storage: &'a Arc<Storage>, policies: &'a Arc<Policies>) -> Result<Fold<'a>, BrokerError> {
    let mut fold = Fold::new(storage, policies);
    let mut replay_from = 1;
    if let Some(checkpoint) = storage.log.checkpoint()? {
        replay_from = checkpoint.replay_from;
        fold.load_checkpoint(BufReader::new(checkpoint.state))?;
    }
    storage.log.replay(replay_from, &mut |index, record| {
        fold.apply_record(index, record).map_err(|error| damaged(format!("record {index}"), &error))
    })?;
    let last = storage.log.progress().appended;
    storage.log.flush(Urgency::Now);
    fold.queues.values().for_each(|queue| queue.lock(storage).applied(last, true));
    Ok(fold)
}

impl<'a> Fold<'a> {
    fn new(storage: &'a Arc<Storage>, policies: &'a Arc<Policies>) -> Self {
        let (queues, next_queue_id) = (BTreeMap::new(), QueueId::FIRST_DECLARED.0);
        let mut fold = Self {
            storage,
            policies,
            queues,
            next_queue_id,
            producers: Producers::default(),
            notes: Notes::default(),
            may_see_twice: false,
        };
        fold.declare(QueueId::SCHEDULER, Definition::Companion(Role::Scheduler, Address::queue("")));
        fold.declare(QueueId::RETAINED, Definition::Companion(Role::Retained, Address::topic("")));
        fold
    }

    fn load_checkpoint(&mut self, mut state: impl Read) -> Result<(), LogError> {
        let place = || "the checkpoint".to_owned();
        let read_error = |source: std::io::Error| {
            source.downcast().unwrap_or_else(|source| LogError::Io { action: "read the checkpoint".into(), source })
        };
        let (mut payload, mut current) = (Vec::new(), None);
        loop {
            let mut head = [0; 5];
            state.read_exact(&mut head).map_err(read_error)?;
            let [kind, size_bytes @ ..] = head;
            payload.clear();
            state.by_ref().take(u32::from_be_bytes(size_bytes).into()).read_to_end(&mut payload).map_err(read_error)?;
            let mut reader = Reader::new(&payload);
            if kind == section::START {
                let found = reader.varint_as("format version").map_err(|error| damaged(place(), &error))?;
                if found > FORMAT_VERSION {
                    return Err(LogError::NewerFormat { place: place(), found, supported: FORMAT_VERSION });
                }
            } else if kind == section::END {
                return Ok(());
            }
            self.load_section(kind, &mut reader, &mut current).map_err(|error| damaged(place(), &error))?;
        }
    }

    fn load_section(
        &mut self,
        kind: u8,
        reader: &mut Reader<'_>,
        current: &mut Option<Arc<QueueCell>>,
    ) -> Result<(), DecodeError> {
        let field = "checkpoint section";
        match (kind, &current) {
            (section::START, _) => self.next_queue_id = reader.varint(field)?,
            (section::QUEUE, _) => {
                let cell = self.declare(QueueId(reader.varint(field)?), Definition::decode(reader)?);
                let mut queue = current.insert(cell).lock(self.storage);
                (queue.applied, queue.next_sequence) = (reader.varint(field)?, reader.varint(field)?);
            }
            (section::ENTRIES, Some(cell)) => {
                let mut queue = cell.lock(self.storage);
                unpack(reader.rest(), &[], self.storage.formats, |entry| queue.enqueue(entry))?;
            }
            (section::SEEN, Some(cell)) => {
                let mut queue = cell.lock(self.storage);
                reader.rest().as_chunks().0.iter().for_each(|id| queue.note_seen(u128::from_be_bytes(*id)));
            }
            (section::NOTE, _) => self.notes.lock().put((reader.sized(field)?.to_vec(), Some(reader.rest().to_vec()))),
            (section::PRODUCER, _) => {
                let producer = self.producers.get(reader.sized(field)?);
                for (first, span) in reader.list(field, |reader| Ok((reader.varint(field)?, reader.varint(field)?)))? {
                    producer.remember(first, first.saturating_add(span));
                }
            }
            _ => return Err(DecodeError::UnknownCode { field, code: kind.into() }),
        }
        Ok(())
    }

    fn apply_record(&mut self, index: Index, record: &[u8]) -> Result<(), DecodeError> {
        let mut operations = record::split(record)?.0;
        while !operations.is_empty() {
            match Operation::decode(&mut operations, index)? {
                Operation::Declare(id, definition) => drop(self.declare(id, definition)),
                Operation::Drop(id) => {
                    self.queues.remove(&id).iter().for_each(|queue| drop(queue.lock(self.storage).delete()))
                }
                Operation::Enqueue(id, entry) => self.change(id, index, |queue| {
                    queue.next_sequence = queue.next_sequence.max(entry.position.sequence() + 1);
                    if !(self.may_see_twice && queue.is_waiting(entry.position)) {
                        queue.enqueue(entry);
                    }
                }),
                Operation::Remove(id, positions) => {
                    self.change(id, index, |queue| {
                        positions.into_iter().for_each(|position| queue.remove_waiting(position))
                    });
                }
                Operation::Count(id, counts) => self.change(id, index, |queue| {
                    counts.into_iter().for_each(|(position, deliveries)| queue.set_deliveries(position, deliveries));
                }),
                Operation::Seen(id, seen) => self.change(id, index, |queue| queue.note_seen(seen)),
                Operation::Chunk => {}
                Operation::Note(note) => self.notes.lock().put(note),
                Operation::Origin { producer, sequence } => self.producers.get(producer).remember(sequence, sequence),
            }
        }
        Ok(())
    }

    fn declare(&mut self, id: QueueId, definition: Definition) -> Arc<QueueCell> {
        self.next_queue_id = self.next_queue_id.max(id.0.saturating_add(1));
        self.queues.entry(id).or_insert_with(|| QueueCell::new(id, definition, self.policies, self.storage)).clone()
    }

    /// Skips a queue whose checkpoint already reflects the record, and one that the checkpoint saw dropped.
    fn change(&self, id: QueueId, index: Index, change: impl FnOnce(&mut Locked<'_>)) {
        if let Some(mut queue) =
            self.queues.get(&id).map(|queue| queue.lock(self.storage)).filter(|queue| queue.applied < index)
        {
            change(&mut queue);
        }
    }
}

fn damaged(place: String, error: &DecodeError) -> LogError {
    LogError::Damaged { place, reason: error.to_string() }
}
