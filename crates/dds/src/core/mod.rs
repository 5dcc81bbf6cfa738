//! One participant's DCPS state, with no socket, thread or clock. The shell locks it, tells it the time, and
//! afterwards wakes the tasks and calls the listeners that it has noted.

/// What RTPS needs for one call. A macro, so that the other fields of the core stay free.
macro_rules! io {
    ($core:expr) => {
        &mut trunkline_rtps::Io {
            now: $core.inbox.now.instant,
            network: &mut *$core.network,
            readers: &mut $core.inbox,
        }
    };
}

mod alarms;
mod builtin;
mod directory;
mod discovery;
mod entities;
mod instances;
mod joined;
mod lifecycle;
mod liveliness;
mod pairing;
mod prefetch;
mod reader;
mod routes;
mod service;
mod settings;
mod tree;
mod type_lookup;
mod writer;

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::Instant;

use rustc_hash::FxHashMap;
use trunkline_rtps::{self as rtps, Counters, EntityId, Guid, GuidPrefix, Network, Timestamp};

pub use self::builtin::Builtin;
pub use self::entities::Entities;
pub use self::reader::Lent;
pub use self::tree::{Filter, FilterClass, Group, Topic};
pub use self::type_lookup::TypeState;
pub use self::writer::Outgoing;
use self::{
    alarms::{Alarms, earliest},
    directory::Directory,
    liveliness::Assertions,
    pairing::Relation,
    reader::Inbox,
    type_lookup::Lookups,
    writer::{Pace, Writer},
};
use crate::qos::ParticipantQos;

/// The time of one turn: for timers, and for timestamps.
#[derive(Clone, Copy, Debug)]
pub struct Now {
    pub instant: Instant,
    pub wall: Timestamp,
}

impl Now {
    /// When a sample that was written at `written` has lived for `lifespan`.
    fn expiry(self, written: Timestamp, lifespan: std::time::Duration) -> Option<Instant> {
        let left = i64::try_from(lifespan.as_nanos()).ok()?.saturating_sub(self.wall.0.saturating_sub(written.0));
        self.instant.checked_add(std::time::Duration::from_nanos(left.max(0) as u64))
    }
}

pub struct Core {
    pub prefix: GuidPrefix,
    pub qos: ParticipantQos,
    pub inbox: Inbox,
    pub writers: FxHashMap<EntityId, Writer>,
    pub groups: FxHashMap<EntityId, Group>,
    pub topics: FxHashMap<EntityId, Topic>,
    pub directory: Directory,
    pub filter_classes: Vec<FilterClass>,
    pub endpoint_admission: Option<rtps::Admission<rtps::EndpointDescription>>,
    rtps: rtps::Participant,
    network: Box<dyn Network + Send>,
    is_running: bool,
    relations: BTreeMap<(EntityId, Guid), Relation>,
    builtin_readers: Vec<(EntityId, Builtin)>,
    lookups: Lookups,
    assertions: Assertions,
    pace: Pace,
    alarms: Alarms<EntityId>,
}

impl Core {
    pub fn new(config: rtps::Config, qos: ParticipantQos, network: Box<dyn Network + Send>, now: Now) -> Self {
        let mut inbox = Inbox::new(now);
        inbox.entities.add(EntityId::PARTICIPANT, None);
        Self {
            prefix: config.description.prefix,
            qos,
            inbox,
            writers: FxHashMap::default(),
            groups: FxHashMap::default(),
            topics: FxHashMap::default(),
            directory: Directory::default(),
            filter_classes: Vec::new(),
            endpoint_admission: None,
            rtps: rtps::Participant::new(config, now.instant),
            network,
            is_running: false,
            relations: BTreeMap::new(),
            builtin_readers: Vec::new(),
            lookups: Lookups::default(),
            assertions: Assertions::new(now.instant),
            pace: Pace::new(now.instant),
            alarms: Alarms::default(),
        }
    }

    pub fn guid(&self, entity: EntityId) -> Guid {
        Guid { prefix: self.prefix, entity }
    }

    pub fn entities(&mut self) -> &mut Entities {
        &mut self.inbox.entities
    }

    pub fn counters(&self) -> Counters {
        self.rtps.counters().clone()
    }

    pub fn handle_datagram(&mut self, from: SocketAddr, datagram: &[u8]) {
        if self.is_running {
            self.rtps.handle_datagram(io!(self), from, datagram);
        }
    }

    pub fn poll_timeout(&self) -> Option<Instant> {
        let due = earliest([self.rtps.poll_timeout(), self.alarms.first(), self.pace.flush_at, self.lookups.retry_at]);
        due.filter(|_| self.is_running)
    }

    pub fn handle_timeout(&mut self) {
        let now = self.inbox.now.instant;
        let is_due = |due: Option<Instant>| due.is_some_and(|due| due <= now);
        if !self.is_running {
            return;
        }
        if is_due(self.pace.flush_at) {
            self.flush_held();
        }
        if is_due(self.rtps.poll_timeout()) {
            self.rtps.handle_timeout(io!(self));
        }
        if is_due(self.lookups.retry_at) {
            self.retry_lookups();
        }
        while let Some(entity) = self.alarms.pop_due(now) {
            if entity == EntityId::PARTICIPANT {
                self.handle_assertion_timeout();
            } else if self.writers.contains_key(&entity) {
                self.handle_writer_timeout(entity);
            } else if self.groups.contains_key(&entity) {
                self.handle_group_timeout(entity);
            } else {
                self.inbox.handle_timeout(entity);
            }
        }
    }

    /// Works off what a turn has left: RTPS's events, and the readers that have changed.
    pub fn settle(&mut self) {
        loop {
            if let Some(prefix) = self.inbox.asserted.pop() {
                self.inbox.renew_participant(prefix, crate::qos::LivelinessKind::ManualByParticipant);
            } else if let Some(reader) = self.inbox.touched.pop() {
                self.settle_reader(reader);
            } else if let Some(event) = self.rtps.poll_event() {
                self.handle_event(event);
            } else {
                return;
            }
        }
    }

    /// Says goodbye to the domain.
    pub fn close(&mut self) {
        if std::mem::take(&mut self.is_running) {
            self.rtps.close(io!(self));
        }
    }
}
