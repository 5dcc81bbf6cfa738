//! All that the service keeps of a domain, and the writers that it comes from.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use trunkline_dds::qos::Durability;
use trunkline_dds::types::DynamicType;
use trunkline_dds::{EndpointData, Guid, Participant, service};

use super::collector::{Claim, Collected, Collector, Level};
use super::limits::{KEPT_BYTES_MAX, SILENCE_MAX};
use super::notes::{Changes, Stored, check_storable};
use super::shelf::Shelf;
use super::source::{Place, Presence, Source};

/// A shelf, and the readers that fill it.
pub struct Section {
    pub shelf: Shelf,
    pub claim: Claim,
    pub collectors: Vec<Collector>,
    has_warned: bool,
}

impl Section {
    pub fn new(since: SystemTime) -> Self {
        Self { shelf: Shelf::new(since), claim: Claim::new(since), collectors: Vec::new(), has_warned: false }
    }

    fn add(&mut self, participant: &Participant, place: &Place, source: Source) {
        if !self.collectors.iter().any(|collector| collector.suits(&source)) {
            match Collector::new(participant, place, &source, self.claim) {
                Ok(collector) => self.collectors.push(collector),
                Err(error) => warn(&place.topic, &format!("its samples cannot be read: {error}")),
            }
        }
        self.shelf.sources.insert(source.guid, source);
    }

    fn warn_once(&mut self, place: &Place, problem: &str) {
        if !std::mem::replace(&mut self.has_warned, true) {
            warn(&place.topic, problem);
        }
    }
}

pub fn warn(topic: &str, problem: &str) {
    tracing::warn!(topic, "DDS durability: {}", problem.escape_debug());
}

pub struct Stock {
    pub participant: Participant,
    pub sections: BTreeMap<Place, Section>,
    living: HashMap<Guid, Place>,
    last_number: u64,
}

impl Stock {
    pub fn restore(participant: Participant, stored: Stored, changes: &mut Changes) -> Self {
        let mut stock = Self { participant, sections: BTreeMap::new(), living: HashMap::new(), last_number: 0 };
        for (place, since, source) in stored.sources.values() {
            stock.last_number = stock.last_number.max(source.number);
            let section = stock.sections.entry(place.clone()).or_insert_with(|| Section::new(*since));
            section.add(&stock.participant, place, source.clone());
        }
        for (source, kept) in stored.samples {
            let (number, place) = (kept.number, &stored.sources[&source].0);
            stock.last_number = stock.last_number.max(number);
            let Some(Section { shelf, .. }) = stock.sections.get_mut(place) else { continue };
            shelf.sources.entry(kept.origin.writer).and_modify(|source| {
                source.last_sequence = kept.origin.sequence.0;
                source.presence = Presence::Gone { alive_until: kept.written_at, noticed_at: None };
            });
            if !shelf.keep(Arc::new(kept), None, changes) {
                changes.delete_sample(number);
            }
        }
        stock
    }

    pub fn of_topic<'a>(&'a self, topic: &'a str) -> impl Iterator<Item = (&'a Place, &'a Section)> {
        let first = Place { topic: topic.into(), ..Place::default() };
        self.sections.range(first..).take_while(move |(place, _)| place.topic == topic)
    }

    pub fn is_persistent(&self, topic: &str) -> bool {
        self.of_topic(topic).any(|(_, section)| section.shelf.sources.values().any(Source::is_persistent))
    }

    /// The type of the newest writer in this place.
    pub fn known_type(&self, place: &Place) -> Option<DynamicType> {
        Some(self.sections.get(place)?.shelf.sources.values().max_by_key(|source| source.number)?.ty.clone())
    }

    /// Takes note of a writer that is new, has changed, or is back.
    pub fn add_writer(
        &mut self,
        writer: EndpointData,
        ty: DynamicType,
        serves_itself: bool,
        now: Instant,
        changes: &mut Changes,
    ) {
        let (place, EndpointData { guid, mut qos, .. }) = (Place::of(&writer), writer);
        if self.living.get(&guid).is_some_and(|old| *old != place) {
            self.remove_writer(guid, now);
        }
        let section = self.sections.entry(place.clone()).or_insert_with(|| Section::new(SystemTime::now()));
        let old = section.shelf.sources.get(&guid);
        qos.durability = old.map_or(qos.durability, |old| old.qos.durability);
        if qos.durability == Durability::Persistent
            && let Err(cause) = check_storable(&ty)
        {
            if old.is_some() {
                return;
            }
            warn(
                &place.topic,
                &format!("its samples will not outlast the broker, since their type cannot be stored: {cause}"),
            );
            qos.durability = Durability::Transient;
        }
        (qos.user_data, qos.topic_data, qos.group_data) = Default::default();
        self.last_number += 1;
        let (number, last_sequence, kept_count) =
            old.map_or((self.last_number, 0, 0), |old| (old.number, old.last_sequence, old.kept_count));
        let presence = Presence::Alive { heard_at: now };
        let source = Source { number, guid, qos, ty, serves_itself, presence, last_sequence, kept_count };
        if source.is_persistent() {
            changes.put_source(&place, section.shelf.since, &source);
        }
        section.add(&self.participant, &place, source);
        self.living.insert(guid, place);
    }

    pub fn remove_writer(&mut self, guid: Guid, now: Instant) {
        let section = self.living.remove(&guid).and_then(|place| self.sections.get_mut(&place));
        let Some(source) = section.and_then(|section| section.shelf.sources.get_mut(&guid)) else { return };
        let Presence::Alive { heard_at } = source.presence else { return };
        // After a long silence this is the end of a lease, and not a goodbye.
        let is_expired = service::last_heard(&self.participant, guid).is_none() && now - heard_at > SILENCE_MAX;
        let alive_until = SystemTime::now() - if is_expired { now - heard_at } else { Default::default() };
        source.presence = Presence::Gone { alive_until, noticed_at: Some(now) };
    }

    pub fn file(&mut self, place: &Place, samples: Vec<Collected>, changes: &mut Changes) {
        let Some(section) = self.sections.get_mut(place) else { return };
        for Collected { level, instance, mut kept } in samples {
            // A writer may match other readers than its own, and sends its history again to a new one.
            let is_new =
                |source: &&mut Source| Level::of(&source.qos) == level && kept.origin.sequence.0 > source.last_sequence;
            let Some(source) = section.shelf.sources.get_mut(&kept.origin.writer).filter(is_new) else { continue };
            self.last_number += 1;
            (kept.number, source.last_sequence) = (self.last_number, kept.origin.sequence.0);
            // Before the samples that it replaces are deleted, so that a crash leaves one of them.
            let is_persistent = source.is_persistent();
            if is_persistent {
                changes.put_sample(source.number, &kept);
            }
            if !section.shelf.keep(Arc::new(kept), Some(instance), changes) {
                if is_persistent {
                    changes.delete_sample(self.last_number);
                }
                section.warn_once(
                    place,
                    "new instances are not kept; raise max_instances in the writer's durability-service policy",
                );
            }
        }
        shrink(&mut self.sections, changes);
    }

    /// Lets go of what has had its time.
    pub fn sweep(&mut self, now: Instant, changes: &mut Changes) {
        let wall = SystemTime::now();
        self.sections.retain(|_, Section { shelf, collectors, .. }| {
            shelf.sweep(wall, |instance| collectors.iter().any(|collector| collector.has_writers(instance)), changes);
            shelf.drop_spent_sources(now, changes);
            collectors.retain(|collector| shelf.sources.values().any(|source| collector.suits(source)));
            for source in shelf.sources.values_mut() {
                if let Presence::Alive { heard_at } = &mut source.presence {
                    *heard_at = service::last_heard(&self.participant, source.guid).unwrap_or(*heard_at);
                }
            }
            !shelf.sources.is_empty()
        });
    }
}

pub(super) fn shrink(sections: &mut BTreeMap<Place, Section>, changes: &mut Changes) {
    let mut total: usize = sections.values().map(|section| section.shelf.size_bytes()).sum();
    while total > KEPT_BYTES_MAX {
        let filled = sections.iter_mut().filter(|(_, section)| !section.shelf.samples.is_empty());
        let Some((place, section)) = filled.max_by_key(|(_, section)| section.shelf.size_bytes()) else { return };
        total -= section.shelf.size_bytes();
        section.shelf.remove_oldest(changes);
        total += section.shelf.size_bytes();
        let advice = "bound the writer's durability-service history or its lifespan";
        section.warn_once(place, &format!("old samples are dropped at the limit of {KEPT_BYTES_MAX} bytes; {advice}"));
    }
}
