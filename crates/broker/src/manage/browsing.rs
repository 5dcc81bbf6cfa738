//! Looks through a queue from any place in it. A search keeps nothing between calls but that place.

use std::collections::HashSet;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;
use trunkline_filter::{MessageFields, Selector};
use trunkline_message::{Address, Message};
use trunkline_store::LogError;

use super::Source;
use crate::queue::{Entry, Holder, Position};
use crate::{Broker, BrokerError};

/// Entries taken under one hold of a queue's lock.
pub(super) const ENTRIES_PER_PIECE: usize = 256;
/// One call ends once it has read this many messages or bytes, and says where to go on.
const READS_MAX: u64 = 50_000;
const READ_BYTES_MAX: u64 = 256 << 20;
/// It also ends once what it has found takes this much memory.
const FOUND_BYTES_MAX: u64 = 16 << 20;

/// Which messages are meant. The default is all.
#[derive(Clone, Default)]
pub struct Filter {
    selector: Option<Selector>,
    pub(super) ids: Option<HashSet<String>>,
    /// Asked of the destination that each message names.
    #[expect(clippy::type_complexity, reason = "an alias would hide what it is asked")]
    sent_to: Option<Arc<dyn Fn(&Address) -> bool + Send + Sync>>,
}

impl Filter {
    pub fn new(selector: Option<&str>, ids: Option<Vec<String>>) -> Result<Self, BrokerError> {
        let selector = selector.filter(|text| !text.trim().is_empty()).map(Selector::parse).transpose()?;
        Ok(Self { selector, ids: ids.map(HashSet::from_iter), sent_to: None })
    }

    pub fn sent_to(self, is_wanted: impl Fn(&Address) -> bool + Send + Sync + 'static) -> Self {
        Self { sent_to: Some(Arc::new(is_wanted)), ..self }
    }

    pub(super) fn takes_all(&self) -> bool {
        self.selector.is_none() && self.ids.is_none() && self.sent_to.is_none()
    }

    pub(super) fn matches(&self, message: &Message, deliveries: u16) -> bool {
        let is_selected = |selector: &Selector| selector.matches(&MessageFields::new(message, deliveries.into()));
        self.ids.as_ref().is_none_or(|ids| ids.contains(&*message.id()))
            && self.selector.as_ref().is_none_or(is_selected)
            && self.sent_to.as_ref().is_none_or(|is_wanted| is_wanted(&message.envelope.destination))
    }
}

#[derive(Clone, Default)]
pub struct Search {
    pub filter: Filter,
    /// 0 for the start, or a [`Found::cursor`] or [`Browsed::next`].
    pub cursor: u64,
    /// Entries to pass over first, unread.
    pub skip: u64,
    pub count: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum MessageState {
    Waiting,
    InFlight,
    InTransaction,
    Scheduled,
}

pub struct Found {
    pub message: Arc<Message>,
    /// A search from here finds this message first.
    pub cursor: u64,
    pub deliveries: u16,
    pub state: MessageState,
    /// When a scheduled message is next sent.
    pub due_ms: Option<u64>,
}

#[derive(Default)]
pub struct Browsed {
    pub found: Vec<Found>,
    /// Where to go on; `None` at the end.
    pub next: Option<u64>,
    pub scanned: u64,
}

impl Broker {
    /// It may find fewer than were asked for before the end, and takes nothing from the queue.
    pub fn browse(&self, source: &Source, search: &Search) -> Result<Browsed, BrokerError> {
        let cell = self.cell_of(source)?;
        let queue = cell.lock(&self.storage);
        let (mut walk, holds) = (queue.start_walk_at(Position(search.cursor)), queue.holds());
        drop(queue);
        let (mut browsed, mut to_skip, mut scratch) = (Browsed::default(), search.skip, Vec::new());
        let (mut read_bytes, mut found_bytes) = (0, 0);
        while let skipped @ 1.. = { cell.lock(&self.storage).skip(&mut walk, to_skip) } {
            to_skip -= skipped;
        }
        while let entries @ [_, ..] = &{ cell.lock(&self.storage).walk_piece(&mut walk, ENTRIES_PER_PIECE) }[..] {
            for entry in entries {
                let is_spent = browsed.scanned >= READS_MAX || read_bytes >= READ_BYTES_MAX;
                if browsed.found.len() >= search.count || found_bytes >= FOUND_BYTES_MAX || is_spent {
                    return Ok(Browsed { next: Some(entry.position.0), ..browsed });
                }
                browsed.scanned += 1;
                read_bytes += if entry.is_chunked { 0 } else { u64::from(entry.size_bytes) };
                let message = self.read_if_present(entry, &mut scratch)?;
                let Some(message) = message.filter(|message| search.filter.matches(message, entry.deliveries)) else {
                    continue;
                };
                let due_ms = (*source == Source::Schedules).then_some(entry.expires_ms);
                let state = match holds.get(&entry.position.0).map(|hold| hold.holder) {
                    _ if due_ms.is_some() => MessageState::Scheduled,
                    Some(Holder::Consumer(_)) => MessageState::InFlight,
                    Some(Holder::Transaction(_)) => MessageState::InTransaction,
                    _ => MessageState::Waiting,
                };
                // One that is too large, or has just gone, is shown without its body.
                let message = self.storage.make_whole(&message).unwrap_or(message);
                found_bytes += message.bytes().len() as u64;
                let (cursor, deliveries) = (entry.position.0, entry.deliveries);
                browsed.found.push(Found { message, cursor, deliveries, state, due_ms });
            }
        }
        Ok(browsed)
    }

    /// `None` if it is damaged, or has been consumed and its space reclaimed since its entry was copied.
    pub(super) fn read_if_present(
        &self,
        entry: &Entry,
        scratch: &mut Vec<u8>,
    ) -> Result<Option<Arc<Message>>, BrokerError> {
        match entry.load(&self.storage, scratch) {
            Err(BrokerError::Log(LogError::Missing(_))) => Ok(None),
            // One damaged message must not hide those behind it.
            Err(error @ (BrokerError::Log(LogError::Damaged { .. }) | BrokerError::Unreadable(_))) => {
                tracing::error!(record = entry.record, %error, "a message cannot be read, and is passed over");
                Ok(None)
            }
            result => result.map(Some),
        }
    }
}
