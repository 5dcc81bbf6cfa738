//! Replaying a journal. A note says how far it has got, and changes with each copy's record, so that a restart or a full
//! disk neither loses a copy nor repeats one.

use std::ops::RangeInclusive;
use std::sync::Arc;

use trunkline_message::{Address, DecodeError, Reader, Writer};
use trunkline_store::LogError;

use crate::notes::Note;
use crate::queue::{Position, QueueCell, QueueId};
use crate::turn::Turn;
use crate::{Broker, BrokerError};

pub(crate) const NOTE_PREFIX: &[u8] = b"replay/";

pub(crate) struct Replay {
    number: u64,
    pub journal: QueueId,
    to: Address,
    received_ms: RangeInclusive<u64>,
    next: Position,
    /// Entries from this arrival on came after the request.
    end_sequence: u64,
}

impl Replay {
    pub fn new(broker: &Broker, journal: &Arc<QueueCell>, to: Address, received_ms: RangeInclusive<u64>) -> Self {
        let end_sequence = journal.lock(&broker.storage).next_sequence;
        Self { number: broker.next_number(), journal: journal.id, to, received_ms, next: Position(0), end_sequence }
    }

    pub fn from_note(key: &[u8], value: &[u8]) -> Result<Self, DecodeError> {
        let (field, mut value) = ("replay of a journal", Reader::new(value));
        Ok(Self {
            number: Reader::new(&key[NOTE_PREFIX.len()..]).u64(field)?,
            to: Address::decode(&mut value)?,
            journal: QueueId(value.varint(field)?),
            received_ms: value.varint(field)?..=value.varint(field)?,
            next: Position(value.varint(field)?),
            end_sequence: value.varint(field)?,
        })
    }

    /// The note with which it starts. `None` if its destination cannot outlive a restart.
    pub fn note(&self) -> Option<Note> {
        self.note_at(self.next)
    }

    /// It is over, for whatever reason.
    pub fn end(&self, broker: &Broker, turn: &mut Turn) -> Result<(), BrokerError> {
        self.note().map_or(Ok(()), |(key, _)| broker.put_notes(vec![(key, None)], turn))
    }

    /// Goes through up to `count` entries. Returns whether there are more. After an error it can be tried again.
    pub fn advance(
        &mut self,
        journal: &Arc<QueueCell>,
        count: usize,
        broker: &Broker,
        turn: &mut Turn,
    ) -> Result<bool, BrokerError> {
        let mut locked = journal.lock(&broker.storage);
        let mut walk = locked.start_walk_before(self.end_sequence).skipping_to(self.next);
        let entries = locked.walk(&mut walk, count);
        drop(locked);
        for entry in &entries {
            match turn.load_held(entry) {
                Ok((message, _body))
                    if self.received_ms.contains(&message.envelope.received_ms) && !entry.has_expired(turn.now_ms) =>
                {
                    broker.carry_out(None, None, turn, |planner| {
                        planner.is_replay = true;
                        planner.change.notes.extend(self.note_at(entry.position.next()));
                        planner.send(broker.copy(&message, &self.to, "AMQ_REPLAY_OF", message.envelope.persistent))
                    })?;
                }
                // An entry that has just aged out of the journal is no longer there to replay.
                Ok(_) | Err(BrokerError::Log(LogError::Missing(_))) => {}
                Err(error) => return Err(error),
            }
            self.next = entry.position.next();
        }
        Ok(entries.len() == count)
    }

    fn note_at(&self, next: Position) -> Option<Note> {
        let mut value = Vec::new();
        self.to.encode(&mut value);
        [self.journal.0, *self.received_ms.start(), *self.received_ms.end(), next.0, self.end_sequence]
            .into_iter()
            .for_each(|number| value.put_varint(number));
        (!self.to.kind.is_temporary()).then(|| ([NOTE_PREFIX, &self.number.to_be_bytes()].concat(), Some(value)))
    }
}
