//! Works out what a new reader is owed: the kept samples that neither their writers nor another service will give it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Instant, SystemTime};

use trunkline_dds::qos::History;
use trunkline_dds::service::partitions_meet;
use trunkline_dds::{Entity, Guid, service};

use super::collector::Claim;
use super::limits::SILENCE_MAX;
use super::roster::Newcomer;
use super::shelf::Kept;
use super::source::{Place, Source, is_same_type};
use super::stock::{Section, Stock};

/// Samples of one place and type, oldest first.
pub struct Parcel {
    pub place: Place,
    /// The newest of their writers, whose policies suit the reader.
    pub model: Source,
    /// Those of their writers that are alive.
    pub living: Vec<Guid>,
    pub samples: Vec<Arc<Kept>>,
}

impl Parcel {
    pub fn size_bytes(&self) -> usize {
        self.samples.iter().map(|kept| kept.size_bytes()).sum()
    }
}

/// It depends on a peer that has not been heard from since the reader came, and may have been killed.
pub struct Undecided;

pub struct Owing<'a> {
    pub stock: &'a Stock,
    pub reader: &'a Newcomer,
    pub now: Instant,
}

impl<'a> Owing<'a> {
    fn sections(&self) -> impl Iterator<Item = (&'a Place, &'a Section)> {
        let Newcomer { data, earlier_partitions, .. } = self.reader;
        let is_new =
            |place: &Place| !earlier_partitions.iter().any(|earlier| partitions_meet(earlier, &place.partitions));
        self.stock.of_topic(&data.topic_name).filter(move |(place, _)| is_new(place))
    }

    fn suited(&self, section: &'a Section) -> impl Iterator<Item = &'a Source> {
        let requested = &self.reader.data.qos;
        section
            .shelf
            .sources
            .values()
            .filter(|source| source.kept_count > 0 && service::policies_match(&source.qos, requested))
    }

    /// The writers that the reader would match. Readers for which these are the same can share a delivery.
    pub fn suited_writers(&self) -> Vec<u64> {
        self.sections().flat_map(|(_, section)| self.suited(section)).map(|source| source.number).collect()
    }

    pub fn parcels(&self) -> Result<Vec<Parcel>, Undecided> {
        let mut owed = Vec::new();
        for (place, section) in self.sections().filter(|(_, section)| self.suited(section).next().is_some()) {
            let (covered_since, mut sources) = (self.covered_since(place, section.claim)?, Vec::new());
            for source in
                self.suited(section).filter(|source| covered_since.is_none_or(|since| source.was_gone_by(since)))
            {
                let is_left_to_us = !source.serves_itself
                    || source.was_gone_by(self.reader.born_at)
                    || (source.is_alive() && !self.has_answered(source.guid)?);
                sources.extend(is_left_to_us.then_some(source));
            }
            owed.push((place, section, sources));
        }
        Ok(owed.into_iter().flat_map(|(place, section, sources)| self.pack(place, section, sources)).collect())
    }

    /// Since when the living services that rank above this one have collected.
    fn covered_since(&self, place: &Place, own: Claim) -> Result<Option<SystemTime>, Undecided> {
        let (participant, mut since) = (&self.stock.participant, Vec::new());
        for other in participant.endpoints(&place.topic) {
            let is_senior =
                |claim: &Claim| (claim.started_ms, other.participant()) < (own.started_ms, participant.guid());
            if let Some(claim) = Claim::of(&other.qos).filter(is_senior)
                && Place::of(&other) == *place
                && self.has_answered(other.guid)?
            {
                since.push(claim.since());
            }
        }
        Ok(since.into_iter().min())
    }

    fn has_answered(&self, peer: Guid) -> Result<bool, Undecided> {
        let found_at = self.reader.found_at;
        let is_heard = service::last_heard(&self.stock.participant, peer).is_some_and(|heard_at| heard_at > found_at);
        if is_heard || self.now > found_at + SILENCE_MAX { Ok(is_heard) } else { Err(Undecided) }
    }

    fn pack(&self, place: &Place, section: &Section, mut sources: Vec<&Source>) -> Vec<Parcel> {
        let (mut parcels, mut parcel_of) = (Vec::<Parcel>::new(), HashMap::new());
        sources.sort_by_key(|source| std::cmp::Reverse(source.number));
        for source in sources {
            let is_alike = |ty| is_same_type(ty, &source.ty) || crate::types::is_same(ty, &source.ty);
            let at = parcels.iter().position(|parcel| is_alike(&parcel.model.ty)).unwrap_or(parcels.len());
            if at == parcels.len() {
                parcels.push(Parcel {
                    place: place.clone(),
                    model: source.clone(),
                    living: Vec::new(),
                    samples: Vec::new(),
                });
            }
            // The reader drops a sample by the lifespan that its writer announces.
            parcels[at].model.qos.lifespan = parcels[at].model.qos.lifespan.max(source.qos.lifespan);
            parcels[at].living.extend(source.is_alive().then_some(source.guid));
            parcel_of.insert(source.guid, at);
        }
        let place_of =
            |kept: &Kept| parcel_of.get(&kept.origin.writer).filter(|_| kept.written_at < self.reader.born_at);
        let keeps_one = self.reader.data.qos.history == History::KeepLast(1);
        for kept in section.shelf.samples.values() {
            // The reader hears the instance's last word from elsewhere, and an older one must not take its place.
            let is_overtaken = |last: &Kept| place_of(last).is_none() && (keeps_one || last.is_disposal());
            if let Some(&at) = place_of(kept)
                && !section.shelf.last_of(&kept.key).is_some_and(is_overtaken)
            {
                parcels[at].samples.push(kept.clone());
            }
        }
        parcels.into_iter().rev().filter(|parcel| !parcel.samples.is_empty()).collect()
    }
}
