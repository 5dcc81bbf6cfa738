//! What a queue's rules do to an arrival: limits, replacement by a newer value, and duplicates.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use rustc_hash::FxHashMap;
use trunkline_filter::{Fields, Header, Operand};
use trunkline_message::Message;
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use super::definition::Role;
use super::duplicates::Duplicates;
use super::entry::{Entry, Position};
use super::rules::{Bounds, ValueKey};
use super::{Depth, Locked};
use crate::BrokerError;
use crate::advisory::Alert;
use crate::change::Arrival;
use crate::fields::MessageFields;
use crate::outbox::Outbox;
use crate::plan::Cause;
use crate::policy::{Guarantee, WhenFull};
use crate::turn::Turn;

pub(crate) const REPLACED: &str = "a newer value replaced it";

/// The state that only queues with such rules have.
#[derive(Default)]
pub(crate) struct Admission {
    pub duplicates: Duplicates,
    /// The newest entry for each value key.
    latest: FxHashMap<u64, Position>,
    /// Entries that a newer one has replaced, to be dropped if they are still waiting.
    displaced: Vec<Position>,
    /// Connections with a send that waits for room.
    blocked: Vec<Weak<Outbox>>,
    /// The depth when the last of them was turned away. Any less may be room enough.
    blocked_at: Depth,
    is_reported_full: bool,
}

/// The key by which a retained message is found. It is stored on disk, like every [`Entry::key`].
pub(crate) fn topic_key(name: &str) -> u64 {
    xxh3_64(name.as_bytes()).max(1)
}

/// A property or header as text, so that `7` from JMS and `"7"` from STOMP are the same value.
fn text_of(message: &Message, name: &str) -> Option<Vec<u8>> {
    let fields = MessageFields::new(message, 0);
    let operand = match name {
        "JMSCorrelationID" => fields.header(Header::CorrelationId),
        "JMSMessageID" => fields.header(Header::MessageId),
        "JMSXGroupID" => fields.header(Header::GroupId),
        "JMSType" => fields.header(Header::Type),
        _ => fields.property(name),
    };
    Some(match operand {
        Operand::Null => return None,
        Operand::Text(text) => text.as_bytes().to_vec(),
        Operand::Long(number) => number.to_string().into(),
        Operand::Bool(value) => value.to_string().into(),
        _ => format!("{:?}", message.headers().ok()?.properties.get(name)?).into(),
    })
}

impl Bounds {
    fn is_exceeded_by(&self, depth: Depth) -> bool {
        depth.messages > self.messages_max || depth.size_bytes > self.bytes_max
    }
}

impl Locked<'_> {
    /// The entry that an arrival becomes here.
    pub fn entry_for(&mut self, arrival: &Arrival, turn: &mut Turn) -> Result<Entry, BrokerError> {
        let rules = &self.cell.rules;
        let mut entry = Entry { position: self.next_position(arrival.priority), ..arrival.entry.clone() };
        if let Some(source) = &rules.value_key {
            let message = entry.message(turn)?;
            entry.key = match source {
                ValueKey::Topic => topic_key(&message.envelope.destination.name),
                ValueKey::Property(name) => text_of(&message, name).map_or(0, |text| xxh3_64(&text).max(1)),
            };
        }
        let deadline = |age_ms: Option<u64>| age_ms.map(|age_ms| turn.now_ms.saturating_add(age_ms));
        match self.cell.definition.role() {
            None => return Ok(entry),
            Some(Role::Journal) => entry.expires_ms = deadline(rules.policy.journal_age_ms).unwrap_or(0),
            Some(Role::Recovery) => {
                let own = (entry.expires_ms != 0).then_some(entry.expires_ms);
                entry.expires_ms = own.into_iter().chain(deadline(rules.policy.recover_age_ms)).min().unwrap_or(0);
            }
            Some(Role::Scheduler | Role::Retained) => {}
        }
        Ok(Entry { marks: 0, group: None, ..entry })
    }

    /// The id by which this queue would recognise a resend of the arrival.
    pub fn duplicate_id(&self, arrival: &Arrival, turn: &mut Turn) -> Result<Option<u128>, BrokerError> {
        if self.cell.rules.guarantee != Guarantee::ExactlyOnce || !arrival.is_first_hand {
            return Ok(None);
        }
        let message = arrival.entry.message(turn)?;
        let text = match &self.cell.rules.policy.duplicate_id {
            Some(name) => text_of(&message, name),
            None => text_of(&message, "AMQ_DUPLICATE_ID").or_else(|| text_of(&message, "_AMQ_DUPL_ID")),
        };
        Ok(text.map(|text| xxh3_128(&text)))
    }

    pub fn has_seen(&self, id: u128) -> bool {
        self.admission.as_ref().is_some_and(|admission| admission.duplicates.contains(id))
    }

    pub fn note_seen(&mut self, id: u128) {
        let window = self.cell.rules.policy.duplicate_window.unwrap_or(Duplicates::WINDOW_DEFAULT);
        self.admission.get_or_insert_default().duplicates.insert(id, window);
    }

    /// Whether senders' messages fit: `first` is one of them, `all` is their sum, and `freed` leaves in the same
    /// change. Returns false if they must wait, and `waiter` is then told when there may be room.
    pub fn has_room(
        &mut self,
        first: &Entry,
        all: Depth,
        freed: Depth,
        waiter: Option<&Arc<Outbox>>,
        turn: &mut Turn,
    ) -> Result<bool, BrokerError> {
        let Some(bounds) = self.cell.rules.bounds else { return Ok(true) };
        let staying = self.staying().minus(freed);
        let fits = match bounds.when_full {
            WhenFull::Reject => !bounds.is_exceeded_by(staying.plus(all)),
            // Room for one is enough, and an empty queue takes anything: otherwise a large commit would wait for ever.
            WhenFull::Block => staying.messages == 0 || !bounds.is_exceeded_by(staying.plus(Depth::of(first))),
            WhenFull::DropOldest | WhenFull::DeadLetter => true,
        };
        if fits {
            return Ok(true);
        }
        self.report_full(turn);
        let Some(waiter) = waiter.filter(|_| bounds.when_full == WhenFull::Block) else {
            return Err(BrokerError::Full(self.cell.definition.address().clone()));
        };
        let depth = self.staying();
        let admission = self.admission.get_or_insert_default();
        admission.blocked_at = depth;
        admission.blocked.retain(|known| known.strong_count() > 0);
        if !admission.blocked.iter().any(|known| known.as_ptr() == Arc::as_ptr(waiter)) {
            admission.blocked.push(Arc::downgrade(waiter));
        }
        Ok(false)
    }

    /// The size of the waiting entry that one with this key would replace.
    pub fn replaced_by(&mut self, key: u64) -> Depth {
        self.latest(key).map(|entry| Depth::of(&entry)).unwrap_or_default()
    }

    /// Enqueues an entry, and sends away whatever that displaces.
    pub fn admit(&mut self, entry: Entry, turn: &mut Turn) {
        let position = entry.position;
        self.enqueue(entry);
        self.drop_displaced(turn);
        let Some(bounds) = self.cell.rules.bounds else { return };
        while matches!(bounds.when_full, WhenFull::DropOldest | WhenFull::DeadLetter)
            && bounds.is_exceeded_by(self.staying())
        {
            self.report_full(turn);
            let (victim, cause) = match bounds.when_full {
                WhenFull::DeadLetter => (Some(position), Cause::Overflow),
                _ => (self.state.backlog.oldest_of_last_rank(self.storage), Cause::Dropped("the destination is full")),
            };
            if !victim.is_some_and(|victim| self.condemn(victim, cause, turn)) {
                break;
            }
        }
    }

    /// Notes the newest entry for a key. Called for every entry that has one, at recovery too.
    pub(super) fn index_value(&mut self, entry: &Entry) {
        let admission = self.admission.get_or_insert_default();
        let newest = admission.latest.entry(entry.key).or_insert(entry.position);
        if newest.sequence() < entry.position.sequence() {
            admission.displaced.push(std::mem::replace(newest, entry.position));
        } else if *newest != entry.position {
            admission.displaced.push(entry.position);
        }
    }

    pub(super) fn unindex_value(&mut self, entry: &Entry) {
        if let Some(admission) = &mut self.admission
            && admission.latest.get(&entry.key) == Some(&entry.position)
        {
            admission.latest.remove(&entry.key);
        }
    }

    pub fn drop_displaced(&mut self, turn: &mut Turn) {
        while let Some(position) = self.admission.as_mut().and_then(|admission| admission.displaced.pop()) {
            self.condemn(position, Cause::Dropped(REPLACED), turn);
        }
    }

    /// The waiting entry with this value key.
    pub fn latest(&mut self, key: u64) -> Option<Entry> {
        let position = *self.admission.as_ref()?.latest.get(&key)?;
        self.state.backlog.first_from(position, self.storage).filter(|entry| entry.position == position).cloned()
    }

    /// Wakes blocked senders if the queue has shrunk, and tells routes whether batches may still come.
    pub(super) fn review_room(&mut self) {
        let Some(bounds) = self.cell.rules.bounds else { return };
        let (depth, is_deleted) = (self.staying(), self.is_deleted);
        let is_half_full = depth.messages > bounds.messages_max / 2 || depth.size_bytes > bounds.bytes_max / 2;
        if let Some(admission) = &mut self.admission {
            admission.is_reported_full &= is_half_full;
            if is_deleted
                || depth.messages < admission.blocked_at.messages
                || depth.size_bytes < admission.blocked_at.size_bytes
            {
                admission
                    .blocked
                    .drain(..)
                    .filter_map(|outbox| outbox.upgrade())
                    .for_each(|outbox| outbox.signal_room());
            }
        }
        if self.cell.is_crowded.load(Relaxed) != is_half_full {
            self.cell.is_crowded.store(is_half_full, Relaxed);
            self.storage.has_strict_queues.fetch_or(self.cell.definition.role().is_none(), Relaxed);
        }
    }

    /// The depth without the entries that are already on their way out.
    fn staying(&self) -> Depth {
        self.depth.minus(self.held.leaving)
    }

    fn report_full(&mut self, turn: &mut Turn) {
        let is_reported = &mut self.state.admission.get_or_insert_default().is_reported_full;
        if !std::mem::replace(is_reported, true) && self.cell.definition.role().is_none() {
            turn.alerts.push(Alert::Full(self.cell.definition.address().clone()));
        }
    }
}
