//! A participant: owns its writers and readers, and discovers the others.

mod builtin;
mod crowd;
mod endpoints;
mod peer;
mod receive;
mod routes;
mod sedp;
mod spdp;
mod writing;

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use builtin::Inbox;
pub use crowd::holds_farewell;
use peer::Peer;
use rustc_hash::{FxHashMap, FxHashSet};
use spdp::Announcer;

use crate::config::DEFAULT_LEASE;
use crate::context::{Alarm, Io, Shared};
use crate::reader::{EarlyChanges, Holdings, PartialAnnouncements, WriterProxy};
use crate::wire::Outbox;
use crate::writer::Writer;
use crate::{Config, Counters, EntityId, Event, Guid, GuidPrefix, VendorId};

/// What an entity id is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntityKind {
    Writer { keyed: bool },
    Reader { keyed: bool },
    Publisher,
    Subscriber,
    Topic,
}

struct Reader {
    reliable: bool,
    durable: bool,
    holds_acknowledgements: bool,
    created: Instant,
    /// Remote and local ones.
    writers: Vec<Guid>,
}

/// One participant's side of RTPS. Calls that name an unknown entity do nothing.
pub struct Participant {
    config: Config,
    shared: Shared,
    writers: FxHashMap<EntityId, Writer>,
    readers: FxHashMap<EntityId, Reader>,
    /// For each remote writer, the state of each reader that is linked to it.
    incoming: FxHashMap<Guid, Vec<WriterProxy>>,
    early: EarlyChanges,
    /// Where a new link's ACKNACK counts begin, above those of any earlier link to the same writer.
    acknack_count: i32,
    peers: FxHashMap<GuidPrefix, Peer>,
    discovery_bytes: usize,
    ignored: FxHashSet<GuidPrefix>,
    /// Who was not admitted, and by which announcement, so that its repeats are not judged again.
    unadmitted: FxHashMap<GuidPrefix, i64>,
    /// Who said goodbye lately, so that an overtaken announcement does not bring them back.
    departed: VecDeque<(Instant, GuidPrefix)>,
    announcer: Announcer,
    partial_announcements: PartialAnnouncements,
    /// The change that announces each of our endpoints.
    announcements: FxHashMap<EntityId, i64>,
    /// When to send the announcements of endpoints that have been gathered.
    gathering: Alarm,
    /// The changes that tell of deleted writers, and of deleted readers, until everybody has them.
    farewells: [VecDeque<i64>; 2],
    /// The latest participant message of each kind.
    liveliness_messages: [i64; 2],
    inbox: Inbox,
    /// Who has to act at the end of the datagram being read.
    answered_writers: Vec<EntityId>,
    asking_writers: Vec<Guid>,
    last_entity_key: u32,
    closed: bool,
}

impl Participant {
    /// It announces itself at the first `handle_timeout`.
    pub fn new(mut config: Config, now: Instant) -> Self {
        let own = &mut config.description;
        own.builtin_endpoints = builtin::ENDPOINT_SET;
        if own.lease.is_zero() {
            own.lease = DEFAULT_LEASE;
        }
        if own.vendor == VendorId::default() {
            own.vendor = crate::VENDOR;
        }
        let shared = Shared {
            outbox: Outbox::new(own.prefix, own.vendor),
            counters: Counters::default(),
            events: VecDeque::new(),
            alarm: Alarm(Some(now)),
            holdings: Holdings::default(),
            reader_silence_max: config.reader_silence_max,
            reader_stall_max: config.reader_stall_max,
            discovery_patience: Duration::ZERO,
        };
        let mut participant = Self {
            config,
            shared,
            writers: builtin::writers().collect(),
            readers: FxHashMap::default(),
            incoming: FxHashMap::default(),
            early: EarlyChanges::default(),
            acknack_count: 0,
            peers: FxHashMap::default(),
            discovery_bytes: 0,
            ignored: FxHashSet::default(),
            unadmitted: FxHashMap::default(),
            departed: VecDeque::new(),
            announcer: Announcer::default(),
            partial_announcements: PartialAnnouncements::default(),
            announcements: FxHashMap::default(),
            gathering: Alarm::default(),
            farewells: Default::default(),
            liveliness_messages: [0; 2],
            inbox: Inbox::default(),
            answered_writers: Vec::new(),
            asking_writers: Vec::new(),
            last_entity_key: 0,
            closed: false,
        };
        participant.renew_announcement(now);
        participant
    }

    fn guid(&self, entity: EntityId) -> Guid {
        Guid { prefix: self.config.description.prefix, entity }
    }

    pub fn counters(&self) -> &Counters {
        &self.shared.counters
    }

    /// When to call `handle_timeout`. It may be early, never late.
    pub fn poll_timeout(&self) -> Option<Instant> {
        self.shared.alarm.0
    }

    pub fn poll_event(&mut self) -> Option<Event> {
        let event = self.shared.events.pop_front()?;
        if let Event::Acknowledged(id) = &event
            && let Some(writer) = self.writers.get_mut(id)
        {
            writer.notified = false;
        }
        Some(event)
    }

    pub fn handle_timeout(&mut self, io: &mut Io<'_>) {
        if !self.shared.alarm.ring(io.now) || self.closed {
            return;
        }
        self.expire_leases(io);
        self.bundling(io, |participant, io| {
            participant.announce_if_due(io);
            participant.send_gathered_if_due(io);
            participant.wake_endpoints(io, true);
        });
        self.wake_endpoints(io, false);
        self.early.expire(io.now);
    }

    fn wake_endpoints(&mut self, io: &mut Io<'_>, builtin: bool) {
        for (_, writer) in self.writers.iter_mut().filter(|(id, _)| id.is_builtin() == builtin) {
            if writer.alarm.ring(io.now) {
                writer.handle_timeout(io, &mut self.shared);
            }
            self.shared.alarm.include(writer.alarm);
        }
        for (_, proxies) in self.incoming.iter_mut().filter(|(writer, _)| writer.entity.is_builtin() == builtin) {
            proxies.iter_mut().for_each(|proxy| proxy.handle_timeout(io, &mut self.shared));
        }
    }

    /// Sends what is queued, as far as the windows allow, and says goodbye. From then on it is silent.
    pub fn close(&mut self, io: &mut Io<'_>) {
        if self.closed {
            return;
        }
        for writer in self.writers.values_mut() {
            writer.set_suspended(io, &mut self.shared, false);
        }
        self.say_goodbye(io);
        self.writers.clear();
        self.readers.clear();
        self.incoming.clear();
        self.peers.clear();
        (self.closed, self.shared.alarm) = (true, Alarm::default());
    }

    pub fn new_entity_id(&mut self, kind: EntityKind) -> EntityId {
        let kind = match kind {
            EntityKind::Writer { keyed: true } => 0x02,
            EntityKind::Writer { keyed: false } => 0x03,
            EntityKind::Reader { keyed: false } => 0x04,
            EntityKind::Reader { keyed: true } => 0x07,
            EntityKind::Publisher => 0x08,
            EntityKind::Subscriber => 0x09,
            EntityKind::Topic => 0x0a,
        };
        loop {
            // The key has three bytes. Once they are used up, those of deleted endpoints come round again.
            self.last_entity_key = self.last_entity_key % 0xff_ffff + 1;
            let id = EntityId((self.last_entity_key << 8 | kind).to_be_bytes());
            if !self.writers.contains_key(&id) && !self.readers.contains_key(&id) {
                return id;
            }
        }
    }
}
