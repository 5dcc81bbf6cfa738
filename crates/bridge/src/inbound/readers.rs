//! The readers of one topic: one for each kind of writer that there is.

use std::sync::Arc;
use std::time::Instant;

use rustc_hash::FxHashMap;
use trunkline_dds::qos::{
    Durability, EndpointQos, GroupQos, History, Ownership, ReaderQos, Reliability, ResourceLimits,
};
use trunkline_dds::service::partitions_meet;
use trunkline_dds::types::DynamicType;
use trunkline_dds::{DataReader, Dynamic, Entity, Guid, INFINITE, Role, Selection, service};

use super::receipts::Progress;
use super::shape::Shape;
use super::source::{Deliver, Source};
use crate::limits::{BATCH_BYTES, BATCH_MAX, BEST_EFFORT_SAMPLES_MAX, RELIABLE_SAMPLES_MAX};
use crate::link::Link;
use crate::peers::{Peer, Peers, group_data, partitions_for};
use crate::turn::Turn;
use crate::types::is_same;

/// The policies in which readers differ. In all others they ask for the least.
#[derive(Clone, Copy, PartialEq)]
struct Level {
    reliability: Reliability,
    durability: Durability,
    ownership: Ownership,
}

struct Tap {
    number: u64,
    level: Level,
    type_name: String,
    partitions: Vec<String>,
    reader: DataReader<Dynamic>,
    shape: Arc<Shape>,
}

pub(crate) struct Readers {
    link: Arc<Link>,
    pub peers: Peers,
    /// Oldest first, each with the time since when no writer needs it.
    taps: Vec<(Arc<Tap>, Option<Instant>)>,
    tap_count: u64,
    sources: FxHashMap<Guid, Source>,
    batch_size: usize,
    has_planned: bool,
    holds_acknowledgements: bool,
}

impl Readers {
    pub fn new(link: Arc<Link>) -> Self {
        let (peers, taps, sources) = Default::default();
        Self {
            link,
            peers,
            taps,
            tap_count: 0,
            sources,
            batch_size: 1,
            has_planned: false,
            holds_acknowledgements: false,
        }
    }

    /// The type of the oldest writer whose type is known.
    pub fn writers_type(&self) -> Option<&DynamicType> {
        self.peers.of_role(Role::Writer).find_map(Peer::known_type)
    }

    pub fn is_unused(&self) -> bool {
        self.taps.is_empty() && self.peers.all.is_empty()
    }

    /// From now on, writers hear only of the [`Self::progress`] that is acknowledged.
    pub fn hold_acknowledgements(&mut self) {
        if !std::mem::replace(&mut self.holds_acknowledgements, true) {
            self.taps.iter().for_each(|(tap, _)| service::hold_acknowledgements(&tap.reader));
        }
    }

    /// What is yet to be acknowledged, if that is held. The next take passes on all of it.
    pub(super) fn progress(&self) -> Progress {
        let readers = self.taps.iter().filter(|_| self.holds_acknowledgements).map(|(tap, _)| &tap.reader);
        readers
            .flat_map(|reader| service::unacknowledged(reader).into_iter().map(move |last| (reader.clone(), last)))
            .collect()
    }

    pub fn need_acknowledging(&self) -> bool {
        self.holds_acknowledgements && !self.taps.is_empty()
    }

    /// Makes the readers that the topic's writers need.
    pub fn follow(&mut self, turn: &Turn<'_>) {
        if !std::mem::replace(&mut self.has_planned, true) {
            self.peers.refresh(&self.link, turn);
        } else if !self.peers.follow(&self.link, turn) {
            return;
        }
        self.plan(turn);
    }

    fn plan(&mut self, turn: &Turn<'_>) {
        let (peers, link, mut needed) = (std::mem::take(&mut self.peers), self.link.clone(), Vec::new());
        let writers = peers.of_role(Role::Writer);
        for writer in writers.clone() {
            match &writer.ty {
                Some(Ok(ty)) => {
                    let level = self.level_for(&writer.data.qos, writers.clone());
                    if let Some(tap) = self.tap(level, &writer.data.type_name, ty, Some(writer)) {
                        needed.push(tap.number);
                        self.settle(writer, &tap, turn);
                    }
                }
                Some(Err(problem)) => link.warn(problem),
                None => {}
            }
        }
        if writers.count() == 0 {
            needed.extend(self.anticipate(&peers));
        }
        for (tap, unneeded_since) in &mut self.taps {
            *unneeded_since = (!needed.contains(&tap.number)).then(|| unneeded_since.unwrap_or(turn.now));
        }
        for (guid, source) in &mut self.sources {
            let is_present = peers.all.iter().any(|peer| peer.data.guid == *guid);
            source.gone_at = (!is_present).then(|| source.gone_at.unwrap_or(turn.now));
        }
        self.peers = peers;
    }

    /// Makes a reader ahead of any writer if the type is known, so that a writer which waits for none loses less.
    fn anticipate(&mut self, peers: &Peers) -> Option<u64> {
        let route = self.link.route.clone();
        let model = peers.of_role(Role::Reader).rfind(|reader| !reader.is_bridge && reader.known_type().is_some());
        let ty =
            model.and_then(Peer::known_type).or(route.ty.as_ref().filter(|_| route.names.only_topic().is_some()))?;
        let mut qos = model.map_or_else(EndpointQos::default, |reader| reader.data.qos.clone());
        qos.reliability = model.map_or(Reliability::Reliable, |_| qos.reliability);
        qos.durability = Durability::Volatile;
        let type_name = model.map_or(ty.name(), |reader| &reader.data.type_name);
        self.tap(self.level_for(&qos, std::iter::empty()), type_name, ty, None).map(|tap| tap.number)
    }

    /// Exclusive writers share the reader that suits them all, since only that one can tell which owns an instance.
    fn level_for<'a>(&self, qos: &'a EndpointQos, writers: impl Iterator<Item = &'a Peer>) -> Level {
        let is_rival = |other: &&EndpointQos| [qos.ownership, other.ownership] == [Ownership::Exclusive; 2];
        let (reliability, durability) = (writers.map(|writer| &writer.data.qos).filter(is_rival))
            .fold((qos.reliability, qos.durability), |least, other| {
                (least.0.min(other.reliability), least.1.min(other.durability))
            });
        let chosen = &self.link.route.qos;
        Level {
            reliability: chosen.reliability.unwrap_or(reliability),
            durability: chosen.durability.unwrap_or(durability.min(Durability::TransientLocal)),
            ownership: chosen.ownership.unwrap_or(qos.ownership),
        }
    }

    fn tap(&mut self, level: Level, type_name: &str, ty: &DynamicType, writer: Option<&Peer>) -> Option<Arc<Tap>> {
        let suits = |tap: &Tap| {
            (tap.level == level && tap.type_name == type_name && is_same(&tap.shape.ty, ty))
                && writer.is_none_or(|writer| partitions_meet(&tap.partitions, &writer.data.qos.partitions))
        };
        if let Some((tap, _)) = self.taps.iter().find(|(tap, _)| suits(tap)) {
            return Some(tap.clone());
        }
        let partitions = partitions_for(&self.link, writer.into_iter());
        let made = Shape::new(ty, &self.link.route).and_then(|shape| {
            let reader = self.create_reader(level, type_name, ty, &partitions).map_err(|error| error.to_string())?;
            Ok(Arc::new(Tap { number: self.tap_count, level, type_name: type_name.into(), partitions, reader, shape }))
        });
        let tap = made.inspect_err(|cause| self.link.warn(format_args!("cannot read the topic: {cause}"))).ok()?;
        if self.holds_acknowledgements {
            service::hold_acknowledgements(&tap.reader);
        }
        self.tap_count += 1;
        self.taps.push((tap.clone(), None));
        Some(tap)
    }

    fn create_reader(
        &self,
        level: Level,
        type_name: &str,
        ty: &DynamicType,
        partitions: &[String],
    ) -> trunkline_dds::Result<DataReader<Dynamic>> {
        let (link, is_reliable) = (&self.link, level.reliability == Reliability::Reliable);
        let max_samples = Some(if is_reliable { RELIABLE_SAMPLES_MAX } else { BEST_EFFORT_SAMPLES_MAX });
        let qos = ReaderQos::default()
            .reliability(level.reliability)
            .durability(level.durability)
            .ownership(level.ownership)
            .history(History::KeepAll)
            .resource_limits(ResourceLimits { max_samples, ..ResourceLimits::default() })
            .latency_budget(INFINITE)
            .deadline(link.route.qos.deadline.unwrap_or(INFINITE))
            .ignore_local(true);
        let group = GroupQos::default().partitions(partitions.to_vec()).group_data(group_data(link, false));
        let (subscriber, topic) =
            (link.participant().create_subscriber_with(group)?, link.create_topic(type_name, ty)?);
        match &link.route.filter {
            Some(filter) => subscriber.create_reader_with(&topic.filtered("route", filter, &[])?, qos),
            None => subscriber.create_reader_with(&topic, qos),
        }
    }

    /// Makes `tap` the writer's home, and says so if the two cannot match.
    fn settle(&mut self, writer: &Peer, tap: &Tap, turn: &Turn<'_>) {
        let (guid, qos) = (writer.data.guid, &writer.data.qos);
        let source =
            self.sources.entry(guid).or_insert_with(|| Source::new(Some(tap.number), tap.shape.clone(), qos.clone()));
        if source.home.replace(tap.number) != Some(tap.number) {
            // Its old home may let through what a stronger writer owns.
            source.hears_home_only = qos.ownership == Ownership::Exclusive && source.gives_up_at.is_none();
        }
        (source.shape, source.qos) = (tap.shape.clone(), qos.clone());
        self.link.explain(guid, tap.reader.guid(), turn);
    }

    /// Passes on a batch of samples. Returns whether there may be more.
    pub fn take(&mut self, turn: &mut Turn<'_>, deliver: &mut Deliver<'_>) -> bool {
        // The newest come first and all are emptied, so that what only an older one has heard is seen in time.
        let taps: Vec<_> = self.taps.iter().rev().map(|(tap, _)| tap.clone()).collect();
        let count_max = if taps.len() == 1 && !self.holds_acknowledgements { self.batch_size } else { usize::MAX };
        let selection = Selection::all().in_arrival_order().max_samples(count_max);
        let loans =
            taps.iter().filter_map(|tap| Some((tap, turn.poll(tap.reader.recv_loaned_async(&selection))?.ok()?)));
        let loans: Vec<_> = loans.collect();
        let mut last_writer = None;
        for (tap, sample) in loans.iter().flat_map(|(tap, loan)| loan.iter().map(move |sample| (tap, sample))) {
            let writer = sample.info().writer;
            if last_writer.replace(writer) != Some(writer) && !self.sources.contains_key(&writer) {
                self.meet(writer, tap, turn);
            }
            if let Some(source) = self.sources.get_mut(&writer).filter(|source| source.home != Some(tap.number)) {
                source.hear_other(sample.info(), sample.payload(), &tap.shape, turn.now);
            }
        }
        let mut largest_bytes = 1;
        for (tap, sample) in loans.iter().flat_map(|(tap, loan)| loan.iter().map(move |sample| (tap, sample))) {
            if let Some(source) =
                self.sources.get_mut(&sample.info().writer).filter(|source| source.home == Some(tap.number))
            {
                source.hear_home(sample.info(), sample.payload(), &tap.shape, deliver);
            }
            largest_bytes = largest_bytes.max(sample.payload().len());
        }
        for source in self.sources.values_mut() {
            if source.gives_up_at.is_some_and(|time| turn.has_reached(time) || turn.is_last) {
                source.give_up(deliver);
            }
        }
        if loans.is_empty() {
            self.retire(turn);
        } else {
            self.batch_size = (BATCH_BYTES / largest_bytes).clamp(1, BATCH_MAX);
        }
        !loans.is_empty()
    }

    /// A writer's sample has come ahead of the news of it. One that has gone again is at home where it was heard.
    fn meet(&mut self, writer: Guid, tap: &Tap, turn: &Turn<'_>) {
        self.peers.refresh(&self.link, turn);
        self.plan(turn);
        let peer = self.peers.all.iter().find(|peer| peer.data.guid == writer);
        self.sources.entry(writer).or_insert_with(|| {
            let mut qos = peer.map_or_else(EndpointQos::default, |peer| peer.data.qos.clone());
            qos.reliability = qos.reliability.max(tap.level.reliability);
            let mut source =
                Source::new(peer.is_none_or(|peer| !peer.is_ignored).then_some(tap.number), tap.shape.clone(), qos);
            source.gone_at = peer.is_none().then_some(turn.now);
            source
        });
    }

    fn retire(&mut self, turn: &mut Turn<'_>) {
        let timeout = self.link.host.settings.idle_timeout;
        self.taps.retain(|(_, since)| since.is_none_or(|since| !turn.has_reached(since + timeout)));
        self.sources.retain(|_, source| {
            source.gives_up_at.is_some() || source.gone_at.is_none_or(|since| !turn.has_reached(since + timeout))
        });
    }
}
