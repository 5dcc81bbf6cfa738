//! One cache's part in the protocol, with no reader, writer, thread or clock. `docs/dds-objects.md` describes it.
//!
//! A commit is applied once it is whole, together with those of others that its publisher had applied. Of two values of
//! an object the later stamp wins, and a deletion wins over all, so the order of applying does not matter.

#[cfg(test)]
mod edges;
mod publishing;
#[cfg(test)]
mod simulation;
mod source;

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};
use std::sync::Arc;
use std::time::Instant;

use self::publishing::Own;
pub(crate) use self::publishing::Publication;
use self::source::Source;
use crate::Oid;
use crate::graph::{Changes, Graph};
use crate::limits::{DELETIONS_MAX, DEPARTED_MAX};
use crate::schema::Schema;
use crate::wire::{Commit, Dependency, Sample, Stamp, State};

pub(crate) struct Replica {
    pub graph: Graph,
    pub id: u64,
    schema: Arc<Schema>,
    sources: BTreeMap<u64, Source>,
    /// Those of the objects that exist.
    stamps: HashMap<Oid, Stamp>,
    /// The greatest version that is applied.
    clock: u64,
    /// With the time at which it was learnt.
    deleted: HashMap<Oid, Instant>,
    /// The same, oldest first.
    deletions: VecDeque<Oid>,
    own: Own,
    /// Objects of which our own copy may have to change.
    to_review: BTreeSet<Oid>,
    /// Whether others wait to hear what we have applied.
    owes_commit: bool,
}

impl Replica {
    pub fn new(schema: Arc<Schema>, id: u64) -> Self {
        let (sources, stamps, deleted, deletions, to_review) = Default::default();
        let (graph, own) = (Graph::new(schema.clone()), Own::new(schema.classes.len()));
        Self { graph, id, schema, sources, stamps, clock: 0, deleted, deletions, own, to_review, owes_commit: false }
    }

    pub fn add_sample(&mut self, sample: Sample) {
        if sample.header.publisher != self.id {
            self.sources.entry(sample.header.publisher).or_default().add_sample(sample);
        }
    }

    /// Returns false if its publisher is back from being cut off. Then [`Self::start_over`] is due.
    pub fn add_commit(&mut self, commit: Commit, now: Instant) -> bool {
        if commit.publisher == self.id {
            return true;
        }
        let source = self.sources.entry(commit.publisher).or_default();
        if !source.has_left {
            source.gone_at = None;
            source.add_commit(&self.schema, commit, now);
        }
        !source.has_left
    }

    /// Its objects stay, and its commits that wait for others' may yet be applied.
    pub fn part_from(&mut self, publisher: u64, now: Instant) {
        let Some(source) = self.sources.get_mut(&publisher).filter(|source| source.gone_at.is_none()) else { return };
        self.owes_commit |= source.is_present();
        (source.gone_at, source.has_left) = (Some(now), true);
        self.to_review.extend(source.held.keys());
        let departed: Vec<_> = self.sources.iter().filter_map(|(&id, source)| Some((source.gone_at?, id))).collect();
        if let Some((_, oldest)) = departed.iter().min().filter(|_| departed.len() > DEPARTED_MAX) {
            self.sources.remove(oldest);
        }
    }

    /// For when the readers are made anew, and every publisher's history comes again.
    pub fn start_over(&mut self) {
        self.sources.values_mut().for_each(Source::start_over);
    }

    /// Since when the longest wait for a commit has lasted.
    pub fn waiting_since(&self) -> Option<Instant> {
        self.sources.values().filter(|source| source.gone_at.is_none()).filter_map(|source| source.waiting_since).min()
    }

    /// Applies all that can be, as one change of the graph.
    pub fn settle(&mut self, now: Instant) {
        let mut changes = Changes::new();
        for (publisher, number) in self.furthest_commits() {
            let source = self.sources.get_mut(&publisher).expect("it was just listed");
            let is_gone = source.gone_at.is_some();
            self.owes_commit |= source.applied == 0;
            let (samples, vanished) = source.take_through(number, self.id, now);
            // A copy leaves a history only because its object is deleted.
            vanished.into_iter().for_each(|oid| self.delete(oid, &mut changes, now));
            for sample in samples {
                self.owes_commit |= sample.header.state == State::Deleted;
                self.to_review.extend(is_gone.then_some(sample.oid()));
                self.apply(sample, &mut changes, now);
            }
        }
        self.graph.apply(changes);
    }

    /// The latest whole commit of each publisher such that all which they need are among them, or applied. The last
    /// commits of two publishers may each need the other, and a late reader has no earlier ones.
    fn furthest_commits(&self) -> Vec<(u64, u64)> {
        let mut choices: BTreeMap<_, _> =
            self.sources.iter().map(|(&id, source)| (id, source.whole_commits())).collect();
        loop {
            let reached = |publisher: u64| {
                let chosen = choices.get(&publisher).and_then(|whole| whole.last()).map(|&(number, _)| number);
                chosen.or_else(|| Some(self.sources.get(&publisher)?.applied)).unwrap_or(0)
            };
            let is_unmet =
                |needed: &Dependency| needed.publisher != self.id && reached(needed.publisher) < needed.number;
            let too_far =
                choices.iter().find(|(_, whole)| whole.last().is_some_and(|(_, after)| after.iter().any(is_unmet)));
            let Some((&publisher, _)) = too_far else { break };
            choices.get_mut(&publisher).and_then(Vec::pop);
        }
        choices.into_iter().filter_map(|(publisher, whole)| Some((publisher, whole.last()?.0))).collect()
    }

    fn apply(&mut self, sample: Sample, changes: &mut Changes, now: Instant) {
        let (oid, stamp) = (sample.oid(), sample.header.stamp());
        self.clock = self.clock.max(sample.header.version);
        if sample.header.state != State::Live || self.deleted.contains_key(&oid) {
            self.delete(oid, changes, now);
        } else if self.stamps.get(&oid).is_none_or(|&known| known < stamp) {
            self.stamps.insert(oid, stamp);
            changes.insert(oid, Some(sample.value));
        }
    }

    fn delete(&mut self, oid: Oid, changes: &mut Changes, now: Instant) {
        self.to_review.insert(oid);
        if self.stamps.remove(&oid).is_some() {
            changes.insert(oid, None);
        }
        if let Entry::Vacant(place) = self.deleted.entry(oid) {
            place.insert(now);
            self.deletions.push_back(oid);
        }
        if self.deletions.len() > DELETIONS_MAX {
            self.deletions.pop_front().inspect(|oldest| _ = self.deleted.remove(oldest));
        }
    }
}
