//! Another cache that publishes: which of its commits have come whole, and which copies it holds.
//!
//! Its topics arrive apart, and a late reader gets only the last sample of each object. So a commit is known to be
//! whole by its digest, which covers all that the publisher held after it.

use std::collections::{BTreeMap, HashMap};
use std::time::Instant;

use crate::Oid;
use crate::schema::Schema;
use crate::wire::{Commit, Dependency, Header, Sample, State};

/// The last sample of an object in a publisher's history.
#[derive(Clone, Copy)]
pub(super) struct Held {
    pub header: Header,
    pub class: usize,
}

#[derive(Default)]
struct Part {
    samples: Vec<Sample>,
    /// What they add to the digest.
    difference: u64,
}

struct Ending {
    digest: u64,
    after: Vec<Dependency>,
}

/// What has come through the present readers.
#[derive(Default)]
struct Arrived {
    shares: HashMap<Oid, u64>,
    digest: u64,
    parts: BTreeMap<u64, Part>,
    endings: BTreeMap<u64, Ending>,
    /// Whether a commit of it has been taken.
    is_in_step: bool,
}

#[derive(Default)]
pub(super) struct Source {
    /// As of the commit `applied`.
    pub held: HashMap<Oid, Held>,
    pub applied: u64,
    /// The last of our commits that it had then.
    pub has_seen: u64,
    /// Whether it has each of our classes.
    pub classes: Vec<bool>,
    pub gone_at: Option<Instant>,
    /// Whether it has left since the present readers were made. If it returns, they have missed something.
    pub has_left: bool,
    /// Since when a commit has been waiting with none taken.
    pub waiting_since: Option<Instant>,
    arrived: Arrived,
}

impl Source {
    pub fn is_present(&self) -> bool {
        self.gone_at.is_none() && self.applied > 0
    }

    pub fn start_over(&mut self) {
        (self.arrived, self.has_left, self.waiting_since) = (Arrived::default(), false, None);
    }

    pub fn add_sample(&mut self, sample: Sample) {
        let (Arrived { shares, digest, parts, .. }, share) = (&mut self.arrived, sample.header.share());
        let replaced = match sample.header.state {
            State::Released => shares.remove(&sample.oid()),
            _ => shares.insert(sample.oid(), share),
        };
        let (difference, part) =
            (share.wrapping_sub(replaced.unwrap_or(0)), parts.entry(sample.header.commit).or_default());
        (*digest, part.difference) = (digest.wrapping_add(difference), part.difference.wrapping_add(difference));
        part.samples.push(sample);
    }

    pub fn add_commit(&mut self, schema: &Schema, commit: Commit, now: Instant) {
        let digests = schema.classes.iter().map(|class| commit.topics.iter().find(|topic| topic.name == class.topic));
        self.classes = digests.clone().map(|topic| topic.is_some()).collect();
        let digest = digests.flatten().fold(0, |sum: u64, topic| sum.wrapping_add(topic.digest));
        if commit.number >= self.applied {
            self.arrived.endings.insert(commit.number, Ending { digest, after: commit.after });
            self.waiting_since.get_or_insert(now);
        }
    }

    /// The commits that are whole and not yet taken, oldest first, each with those of others that it needs.
    pub fn whole_commits(&self) -> Vec<(u64, &[Dependency])> {
        let (mut digest, mut later) = (self.arrived.digest, self.arrived.parts.iter().rev().peekable());
        let mut whole = Vec::new();
        for (&number, ending) in self.arrived.endings.iter().rev() {
            while let Some((_, part)) = later.next_if(|(commit, _)| **commit > number) {
                digest = digest.wrapping_sub(part.difference);
            }
            whole.extend((digest == ending.digest).then_some((number, &ending.after[..])));
        }
        whole.reverse();
        whole
    }

    /// The samples up to a whole commit, and the copies that went while nothing was heard.
    pub fn take_through(&mut self, number: u64, own_id: u64, now: Instant) -> (Vec<Sample>, Vec<Oid>) {
        let Arrived { parts, endings, is_in_step, .. } = &mut self.arrived;
        let mut earlier =
            if std::mem::replace(is_in_step, true) { HashMap::new() } else { std::mem::take(&mut self.held) };
        let samples: Vec<_> = parts.extract_if(..=number, |_, _| true).flat_map(|(_, part)| part.samples).collect();
        for sample in &samples {
            earlier.remove(&sample.oid());
            match sample.header.state {
                State::Released => self.held.remove(&sample.oid()),
                _ => self.held.insert(sample.oid(), Held { header: sample.header, class: sample.value.class }),
            };
        }
        let after =
            endings.extract_if(..=number, |_, _| true).last().map(|(_, ending)| ending.after).unwrap_or_default();
        self.has_seen = after.iter().find(|one| one.publisher == own_id).map_or(0, |one| one.number);
        (self.applied, self.waiting_since) = (number, (!endings.is_empty()).then_some(now));
        (samples, earlier.into_keys().collect())
    }
}
