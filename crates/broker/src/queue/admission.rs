//! What a queue's rules do to an arrival: limits, replacement by a newer value, and duplicates.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use rustc_hash::FxHashMap;
use trunkline_filter::{Fields, Header, MessageFields, Operand};
use trunkline_message::Message;
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use super::definition::Role;
use super::duplicates::Duplicates;
use super::entry::{Entry, Position};
use super::jobs::Sweep;
use super::room::{Reservations, Trial};
use super::rules::{Bounds, ValueKey};
use super::{Depth, Locked};
use crate::BrokerError;
use crate::advisory::Alert;
use crate::arrival::{Arrival, IfDuplicate};
use crate::limits::KEYS_ALWAYS_ALLOWED;
use crate::outbox::Outbox;
use crate::plan::Cause;
use crate::policy::{Guarantee, WhenFull};
use crate::turn::Turn;

pub(crate) const REPLACED: &str = "a newer value replaced it";

/// What a value key and a remembered id take, with their tables' average slack.
const VALUE_KEY_BYTES: usize = 32;
const DUPLICATE_ID_BYTES: usize = 56;
/// How many entries a start sends away from a queue before it logs their removal.
const EXCESS_PER_PIECE: usize = 512;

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
    pub(super) reservations: Reservations,
    /// In the scheduler's queue, the removals that are under way.
    pub sweeps: Vec<Sweep>,
}

impl Admission {
    pub fn weight_bytes(&self) -> usize {
        self.latest.len() * VALUE_KEY_BYTES + self.duplicates.order.len() * DUPLICATE_ID_BYTES
    }

    /// Under new rules, those who wait for room try again.
    pub fn start_afresh(&mut self, has_new_value_key: bool) {
        self.blocked.drain(..).filter_map(|outbox| outbox.upgrade()).for_each(|outbox| outbox.signal_room());
        if has_new_value_key {
            (self.latest, self.displaced) = Default::default();
        }
    }

    /// What a deleted queue keeps, to wake those who wait for it.
    pub fn only_waiters(self) -> Self {
        Self { blocked: self.blocked, ..Self::default() }
    }
}

impl Admission {
    pub fn blocked_count(&self) -> u64 {
        self.blocked.iter().filter(|outbox| outbox.strong_count() > 0).count() as u64
    }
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
    /// Whether batches, which nothing refuses, must end. Only a subscription's default quota ever lets them in, and a
    /// sixteenth of that is room enough for those that are on their way.
    fn is_approached_by(&self, depth: Depth) -> bool {
        depth.messages > self.messages_max - self.messages_max / 16
            || depth.size_bytes > self.bytes_max - self.bytes_max / 16
    }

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
            Some(Role::Scheduler) => return Ok(Entry { group: None, ..entry }),
            Some(Role::Retained | Role::Trunk) => {}
        }
        Ok(Entry { marks: 0, group: None, ..entry })
    }

    /// The id by which this queue would recognise a resend of the arrival.
    pub fn duplicate_id(&self, arrival: &Arrival, turn: &mut Turn) -> Result<Option<u128>, BrokerError> {
        let is_asked = self.cell.rules.guarantee == Guarantee::ExactlyOnce;
        let may_ask = arrival.has_directives && self.cell.definition.role().is_none();
        if !(is_asked || may_ask) || arrival.if_duplicate == IfDuplicate::Unchecked {
            return Ok(None);
        }
        let message = arrival.entry.message(turn)?;
        let text = match &self.cell.rules.policy.duplicate_id {
            // Artemis obeys this one on every queue. There, each address has its own ids, and a wildcard spans several.
            _ if !is_asked => text_of(&message, "_AMQ_DUPL_ID")
                .map(|id| [message.envelope.destination.name.as_bytes(), b"\xff", &id].concat()),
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
        (first, all): (&Entry, Depth),
        freed: Depth,
        trial: Option<&Trial>,
        waiter: Option<&Arc<Outbox>>,
        turn: &mut Turn,
    ) -> Result<bool, BrokerError> {
        let Some(bounds) = self.cell.rules.bounds else { return Ok(true) };
        let staying = self.occupied().minus(freed);
        let fits = match bounds.when_full {
            WhenFull::Reject => !bounds.is_exceeded_by(staying.plus(all)),
            // Room for one is enough, and an empty queue takes anything: otherwise a large commit would wait for ever.
            WhenFull::Block => {
                staying.messages == 0
                    || !bounds.is_exceeded_by(staying.plus(Depth::of(first)))
                    || trial.is_some_and(|trial| self.has_admitted_sibling(trial))
            }
            WhenFull::DropOldest | WhenFull::DeadLetter => true,
        };
        if fits {
            return Ok(true);
        }
        self.report_full(turn);
        let Some(waiter) = waiter.filter(|_| bounds.when_full == WhenFull::Block) else {
            return Err(BrokerError::Full(self.cell.definition.address().clone()));
        };
        let depth = self.occupied();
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
        while self.drop_excess(Some(position), turn) {}
        // A topic cannot refuse a message for the sake of its recovery, so that forgets its oldest value instead.
        if self.cell.definition.role() == Some(Role::Recovery)
            && self.value_count() > self.storage.memory.values_max()
            && let Some(oldest) = self.state.backlog.oldest_of_last_rank(self.storage)
        {
            self.condemn(oldest, Cause::Dropped("memory is short"), turn);
        }
    }

    /// After a start, sends away some of what the rules do not allow. Returns whether there may be more.
    pub fn restore_rules(&mut self, turn: &mut Turn) -> bool {
        self.drop_displaced(turn);
        (0..EXCESS_PER_PIECE).all(|_| self.drop_excess(None, turn))
    }

    /// Sends one entry away, if the queue is over a limit that works so. Returns whether it has.
    fn drop_excess(&mut self, newest: Option<Position>, turn: &mut Turn) -> bool {
        if self.steering.is_some() && self.discard_one(newest, turn) {
            return true;
        }
        let Some(bounds) = self.cell.rules.bounds.filter(|bounds| bounds.is_exceeded_by(self.staying())) else {
            return false;
        };
        let backlog = &mut self.state.backlog;
        let (victim, cause) = match bounds.when_full {
            WhenFull::Block | WhenFull::Reject => return false,
            WhenFull::DeadLetter => (newest.or_else(|| backlog.newest(self.storage)), Cause::Overflow),
            WhenFull::DropOldest => {
                (backlog.oldest_of_last_rank(self.storage), Cause::Dropped("the destination is full"))
            }
        };
        self.report_full(turn);
        victim.is_some_and(|victim| self.condemn(victim, cause, turn))
    }

    /// Refuses a last-value queue a new key once there is no memory for more.
    pub fn check_value_count(&self, key: u64) -> Result<(), BrokerError> {
        let Some(admission) = self.admission.as_ref().filter(|_| key != 0 && self.cell.definition.role().is_none())
        else {
            return Ok(());
        };
        let max = admission.latest.len();
        if max >= self.storage.memory.values_max() && !admission.latest.contains_key(&key) {
            return Err(BrokerError::OverLimit { what: "the number of last values, for this memory limit,", max });
        }
        Ok(())
    }

    fn value_count(&self) -> usize {
        self.admission.as_ref().map_or(0, |admission| admission.latest.len())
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

    /// Indexes the entries that came before the queue had a value key.
    pub fn index_values(&mut self) {
        let mut walk = self.start_walk();
        while let entries = self.walk_piece(&mut walk, EXCESS_PER_PIECE)
            && !entries.is_empty()
        {
            entries.iter().filter(|entry| entry.key != 0).for_each(|entry| self.index_value(entry));
        }
    }

    pub(super) fn unindex_value(&mut self, entry: &Entry) {
        if let Some(admission) = &mut self.admission
            && admission.latest.get(&entry.key) == Some(&entry.position)
        {
            admission.latest.remove(&entry.key);
            if admission.latest.capacity() > 4 * admission.latest.len().max(KEYS_ALWAYS_ALLOWED) {
                admission.latest.shrink_to_fit();
            }
        }
    }

    pub(super) fn drop_displaced(&mut self, turn: &mut Turn) {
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
        let (depth, is_deleted) = (self.occupied(), self.is_deleted);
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
        let is_crowded = bounds.is_approached_by(depth) || self.steering.as_ref().is_some_and(|it| it.may_refuse());
        if self.cell.is_crowded.load(Relaxed) != is_crowded {
            self.cell.is_crowded.store(is_crowded, Relaxed);
            let takes_batches = matches!(self.cell.definition.role(), None | Some(Role::Trunk));
            self.storage.has_strict_queues.fetch_or(takes_batches, Relaxed);
        }
    }

    /// The depth without the entries that are already on their way out.
    fn staying(&self) -> Depth {
        self.depth.minus(self.held.leaving)
    }

    /// What stays, and what prepared branches will add.
    fn occupied(&self) -> Depth {
        self.staying().plus(self.admission.as_ref().map(|admission| admission.reservations.total).unwrap_or_default())
    }

    fn report_full(&mut self, turn: &mut Turn) {
        let is_reported = &mut self.state.admission.get_or_insert_default().is_reported_full;
        if !std::mem::replace(is_reported, true) && self.cell.definition.role().is_none() {
            turn.alerts.push(Alert::Full(self.cell.definition.address().clone()));
        }
    }
}
