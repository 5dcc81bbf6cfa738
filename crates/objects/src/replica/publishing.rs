//! A cache's own commits: the application's, and those that keep the domain's histories fit for late readers.
//!
//! The histories of the publishers that are present must together give the graph. So a cache adopts the values of one
//! that leaves, and a deletion stays in a history until no other has the object or could still publish it.

use std::collections::{HashMap, VecDeque};
use std::time::Instant;

use super::Replica;
use super::source::{Held, Source};
use crate::class::Value;
use crate::draft::Draft;
use crate::graph::Changes;
use crate::limits::DELETION_KEPT;
use crate::wire::{Commit, Dependency, FORMAT, Header, Sample, Stamp, State, TopicDigest};
use crate::{Oid, Result};

/// To be written in this order. Each sample has its payload.
pub(crate) struct Publication {
    pub samples: Vec<(Sample, Vec<u8>)>,
    pub commit: Commit,
}

pub(super) struct Own {
    number: u64,
    held: HashMap<Oid, Held>,
    digests: Vec<u64>,
    /// For each class, the deletions that are too young or that another publisher has yet to see, with their commits.
    fresh: Vec<VecDeque<(u64, Instant, Oid)>>,
}

impl Own {
    pub fn new(class_count: usize) -> Self {
        let (digests, fresh) = (vec![0; class_count], vec![VecDeque::new(); class_count]);
        Self { number: 0, held: HashMap::new(), digests, fresh }
    }
}

impl Replica {
    /// Applies a write access, unless it fails. `None` if it changes nothing.
    pub fn commit(&mut self, draft: Draft, now: Instant) -> Result<Option<Publication>> {
        let stamp = (self.clock.saturating_add(1), self.id);
        let sample = |(oid, value): (Oid, Option<Value>)| match value {
            Some(value) => self.sample(oid, stamp, State::Live, value),
            None => {
                let class = self.graph.published(oid).expect("only what exists is deleted").class;
                self.sample(oid, stamp, State::Deleted, self.blank(class))
            }
        };
        let samples = draft.complete(&self.graph)?.into_iter().map(sample).collect::<Result<Vec<_>>>()?;
        if samples.is_empty() {
            return Ok(None);
        }
        let mut changes = Changes::new();
        samples.iter().for_each(|(sample, _)| self.apply(sample.clone(), &mut changes, now));
        self.graph.apply(changes);
        Ok(Some(self.seal(samples, now)))
    }

    /// The commit that others' comings, goings and deletions call for. It must precede the application's next.
    pub fn upkeep(&mut self, now: Instant) -> Result<Option<Publication>> {
        for class in 0..self.schema.classes.len() {
            let seen = self.seen_by_all(class);
            let is_old =
                |(commit, since, _): &mut (u64, Instant, Oid)| *commit <= seen && now >= *since + DELETION_KEPT;
            while let Some((.., oid)) = self.own.fresh[class].pop_front_if(is_old) {
                self.to_review.insert(oid);
            }
        }
        let oids = std::mem::take(&mut self.to_review);
        let samples = oids.into_iter().filter_map(|oid| self.review(oid, now)).collect::<Result<Vec<_>>>()?;
        Ok((self.owes_commit || !samples.is_empty()).then(|| self.seal(samples, now)))
    }

    /// In place of [`Self::upkeep`], for a cache that does not publish.
    pub fn skip_upkeep(&mut self) {
        self.to_review.clear();
    }

    fn others(&self) -> impl Iterator<Item = &Source> + Clone {
        self.sources.values().filter(|source| source.is_present())
    }

    /// The last of our commits that every other publisher of the class has applied.
    fn seen_by_all(&self, class: usize) -> u64 {
        self.others().filter(|other| other.classes[class]).map(|other| other.has_seen).min().unwrap_or(u64::MAX)
    }

    fn review(&self, oid: Oid, now: Instant) -> Option<Result<(Sample, Vec<u8>)>> {
        let (own, mut copies) = (self.own.held.get(&oid), self.others().filter_map(|other| other.held.get(&oid)));
        if let Some(&stamp) = self.stamps.get(&oid) {
            let is_held = copies.chain(own).any(|copy| copy.header.stamp() == stamp);
            return self
                .graph
                .published(oid)
                .filter(|_| !is_held)
                .map(|value| self.sample(oid, stamp, State::Live, value.clone()));
        }
        let living = copies.clone().find(|copy| copy.header.state == State::Live);
        let is_outweighed = copies.any(|copy| copy.header.state == State::Deleted);
        let is_recent = self.deleted.get(&oid).is_some_and(|&since| now < since + DELETION_KEPT);
        let mut of_departed =
            self.sources.values().filter(|one| one.gone_at.is_some()).filter_map(|one| one.held.get(&oid));
        let orphaned = of_departed.find(|copy| is_recent && copy.header.state == State::Deleted);
        let (state, class) = match (own, living.or(orphaned)) {
            (Some(&Held { header, class }), _) if header.state == State::Deleted => {
                let is_old = self.own.fresh[class].front().is_none_or(|(commit, ..)| header.commit < *commit);
                (living.is_none() && is_old).then_some((State::Released, class))?
            }
            (_, Some(copy)) if !is_outweighed => (State::Deleted, copy.class),
            (own, _) => (State::Released, own?.class),
        };
        Some(self.sample(oid, (self.clock, self.id), state, self.blank(class)))
    }

    fn blank(&self, class: usize) -> Value {
        Value { class, object: self.schema.classes[class].blank.clone() }
    }

    fn sample(&self, oid: Oid, (version, author): Stamp, state: State, value: Value) -> Result<(Sample, Vec<u8>)> {
        let header = Header { oid: oid.0, publisher: self.id, commit: self.own.number + 1, version, author, state };
        let sample = Sample { header, value };
        sample.encode().map(|payload| (sample, payload))
    }

    fn seal(&mut self, samples: Vec<(Sample, Vec<u8>)>, now: Instant) -> Publication {
        let own = &mut self.own;
        (own.number, self.owes_commit) = (own.number + 1, false);
        for (sample, _) in &samples {
            let (oid, header, class) = (sample.oid(), sample.header, sample.value.class);
            let old = if header.state == State::Released {
                own.held.remove(&oid)
            } else {
                own.held.insert(oid, Held { header, class })
            };
            old.inspect(|old| own.digests[old.class] = own.digests[old.class].wrapping_sub(old.header.share()));
            own.digests[class] = own.digests[class].wrapping_add(header.share());
            own.fresh[class].extend((header.state == State::Deleted).then_some((own.number, now, oid)));
        }
        let topics = self.schema.classes.iter().zip(&own.digests);
        let topics = topics.map(|(class, &digest)| TopicDigest { name: class.topic.clone(), digest }).collect();
        let others = self.sources.iter().filter(|(_, source)| source.is_present() && source.classes.contains(&true));
        let after = others.map(|(&publisher, source)| Dependency { publisher, number: source.applied }).collect();
        Publication {
            samples,
            commit: Commit { publisher: self.id, format: FORMAT, number: own.number, topics, after },
        }
    }

    #[cfg(test)]
    pub(super) fn dead_copy_count(&self) -> usize {
        self.own
            .held
            .values()
            .filter(|copy| copy.header.state != State::Live || !self.stamps.contains_key(&Oid(copy.header.oid)))
            .count()
    }
}
