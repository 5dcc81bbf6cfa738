//! A reader: from the change that RTPS delivers to the sample in the cache.

mod cache;
mod hashes;
mod inbox;
mod ordering;
mod samples;
mod select;
mod source;
mod staging;
mod timers;

use std::sync::Arc;
use std::time::Instant;

use rustc_hash::FxHashMap;
use trunkline_rtps::{ChangeHeader, Content, Delivery, EntityId, Guid, Payload, Receipt, SequenceNumber};
use trunkline_types::{Codec, DecodeError};

use self::cache::Cache;
pub use self::inbox::Inbox;
pub use self::ordering::Progress;
pub use self::select::Lent;
use self::source::Source;
use self::staging::Unit;
use super::alarms::Alarm;
use super::{Entities, Now};
use crate::qos::{AccessScope, Presentation, ReaderQos, Reliability};
use crate::sample::Extras;
use crate::status::{Rejection, StatusKind};

type Sources = FxHashMap<Guid, Source>;

/// A change on its way into the cache.
pub struct Update<'a> {
    pub writer: Guid,
    pub sequence: SequenceNumber,
    pub header: &'a ChangeHeader,
    pub payload: Payload<'a>,
    pub extras: Option<Arc<Extras>>,
}

impl Update<'_> {
    fn hold(self) -> Held {
        let payload = match self.payload {
            Payload::Borrowed(bytes) => bytes.to_vec(),
            Payload::Shared(shared) => shared.bytes().to_vec(),
            Payload::Owned(bytes) => std::mem::take(bytes),
        };
        Held { writer: self.writer, sequence: self.sequence, header: self.header.clone(), payload, extras: self.extras }
    }
}

/// An [`Update`] that has to wait.
struct Held {
    writer: Guid,
    sequence: SequenceNumber,
    header: ChangeHeader,
    payload: Vec<u8>,
    extras: Option<Arc<Extras>>,
}

impl Held {
    fn update(&mut self) -> Update<'_> {
        let Self { writer, sequence, header, payload, extras } = self;
        Update { writer: *writer, sequence: *sequence, header, payload: Payload::Owned(payload), extras: extras.take() }
    }
}

/// What a reader needs of its participant during one turn.
pub struct Turn<'a> {
    reader: EntityId,
    now: Now,
    entities: &'a mut Entities,
    /// Counts the samples of all readers, which gives their order within a subscriber.
    arrivals: &'a mut u64,
}

impl Turn<'_> {
    fn count_lost(&mut self, samples: u64) {
        if samples > 0 {
            self.entities.raise(self.reader, StatusKind::SampleLost, |statuses| statuses.lost.add(samples));
        }
    }
}

pub struct Reader {
    id: EntityId,
    pub group: EntityId,
    pub topic: EntityId,
    pub filtered_topic: Option<EntityId>,
    pub filter: Option<Arc<dyn trunkline_rtps::PayloadFilter>>,
    pub presentation: Presentation,
    pub is_enabled: bool,
    pub holds_acknowledgements: bool,
    pub cache: Cache,
    pub sources: Sources,
    /// No writer's lease ends before this.
    lease_check_at: Option<Instant>,
    /// RTPS holds a change that had no room.
    is_blocked: bool,
    last_rejected: Option<(Guid, SequenceNumber)>,
    is_touched: bool,
    key: Vec<u8>,
    pub alarm: Alarm,
}

impl Reader {
    pub fn new(id: EntityId, group: EntityId, topic: EntityId, codec: Codec, qos: ReaderQos) -> Self {
        Self {
            id,
            group,
            topic,
            filtered_topic: None,
            filter: None,
            presentation: Presentation::default(),
            is_enabled: false,
            holds_acknowledgements: false,
            cache: Cache::new(codec, qos),
            sources: Sources::default(),
            lease_check_at: None,
            is_blocked: false,
            last_rejected: None,
            is_touched: false,
            key: Vec::new(),
            alarm: None,
        }
    }

    /// Whether its subscriber decides when a change is shown.
    fn is_grouped(&self) -> bool {
        let Presentation { access_scope, coherent_access, ordered_access } = self.presentation;
        access_scope == AccessScope::Group && (coherent_access || ordered_access)
    }

    #[inline]
    fn receive(&mut self, delivery: Delivery<'_>, turn: &mut Turn<'_>) -> Receipt {
        let Delivery { writer, sequence, lost, header, payload, .. } = delivery;
        let is_staged = self.presentation.coherent_access || self.is_grouped();
        let Some(source) = self.sources.get_mut(&writer) else { return Receipt::Accepted };
        source.renew(&mut self.lease_check_at, turn);
        let is_retry = self.last_rejected == Some((writer, sequence));
        turn.count_lost(if is_retry { 0 } else { lost });
        let extras = header.inline.as_ref().filter(|inline| inline.related.is_some() || inline.original.is_some());
        let extras = extras
            .map(|inline| Arc::new(Extras { related: inline.related, original: inline.original, discovered: None }));
        let update = Update { writer, sequence, header, payload, extras };

        let outcome = if !is_staged {
            self.apply(update, turn, false)
        } else if self.cache.is_full() || source.staging.is_full() {
            Err(Rejection::Samples)
        } else {
            source.staging.push(update, self.presentation.coherent_access, turn.now.instant);
            while !self.is_grouped()
                && let Some(unit) = self.sources.get_mut(&writer).and_then(|source| source.staging.pop())
            {
                self.commit(unit, true, turn);
            }
            Ok(())
        };
        let Err(reason) = outcome else { return Receipt::Accepted };
        if !is_retry {
            self.last_rejected = Some((writer, sequence));
            let instance = self.cache.instances.handle_of_key(&self.key).filter(|_| !is_staged);
            turn.entities.raise(self.id, StatusKind::SampleRejected, |statuses| {
                statuses.rejected.count.add(1);
                (statuses.rejected.last_reason, statuses.rejected.last_instance) = (Some(reason), instance);
            });
        }
        let waits = self.cache.qos.reliability == Reliability::Reliable;
        self.is_blocked |= waits;
        if waits { Receipt::Full } else { Receipt::Accepted }
    }

    /// Shows a change or a set of them, past the resource limits if need be. A broken set is lost whole.
    fn commit(&mut self, unit: Unit, is_group_whole: bool, turn: &mut Turn<'_>) {
        self.cache.has_freed = true;
        if !(unit.is_whole && is_group_whole) {
            return turn.count_lost(unit.change_count);
        }
        for mut change in unit.changes {
            _ = self.apply(change.update(), turn, true);
        }
    }

    #[inline]
    fn apply(&mut self, update: Update<'_>, turn: &mut Turn<'_>, is_forced: bool) -> Result<(), Rejection> {
        match self.find_key(update.header, update.payload.bytes()) {
            Ok(true) => self.cache.apply(&self.key, update, &self.sources, turn, is_forced),
            Ok(false) => Ok(()),
            Err(cause) => {
                tracing::debug!(writer = %update.writer, %cause, "dropped a sample that does not fit the reader's type");
                turn.count_lost(1);
                Ok(())
            }
        }
    }

    /// Puts the change's key in `self.key`. Returns whether the change is of any use to this reader.
    #[inline]
    fn find_key(&mut self, header: &ChangeHeader, payload: &[u8]) -> Result<bool, DecodeError> {
        let (codec, key) = (&self.cache.codec, &mut self.key);
        key.clear();
        if header.content == Content::Data {
            codec.validate(payload)?;
            if codec.is_keyed() {
                codec.key_of_sample(payload, key)?;
            }
            return Ok(self.filter.as_ref().is_none_or(|filter| filter.passes(payload)));
        }
        if !header.status.disposed && !header.status.unregistered {
            return Ok(false);
        }
        match (header.content, header.key_hash) {
            _ if !codec.is_keyed() => {}
            (_, Some(hash)) if self.cache.key_of_known_hash(&hash, key) => {}
            (Content::Key, _) => codec.key_of_key_payload(payload, key)?,
            (_, Some(hash)) if self.cache.search_key_of_hash(&hash, key) => {}
            _ => return Ok(false),
        }
        // An instance that the filter has kept out does not appear by being disposed of.
        Ok(self.filter.is_none() || self.cache.instances.find(key).is_some())
    }
}
