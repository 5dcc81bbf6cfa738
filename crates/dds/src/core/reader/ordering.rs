//! A subscriber's side of group presentation: shows each publisher's changes in order, and its sets whole.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use trunkline_rtps::{EntityId, Guid, SequenceNumber};

use super::staging::Staging;
use crate::core::Core;
use crate::qos::Reliability;

/// How long a change or a set waits for the publisher's other writers. Then a change is shown, and a set is dropped.
const RELIABLE_WAIT: Duration = Duration::from_secs(10);
const BEST_EFFORT_WAIT: Duration = Duration::from_millis(100);

/// How far one publisher's changes are shown.
#[derive(Default)]
pub struct Progress {
    shown: SequenceNumber,
    /// Sets up to here lack a part that will never come.
    broken: SequenceNumber,
}

/// A reader, and one of its writers.
type Link = (EntityId, Guid);

enum Step {
    Show { position: Option<SequenceNumber>, is_whole: bool },
    WaitUntil(Instant),
    Idle,
}

impl Core {
    /// Holds the view still while the application looks across readers.
    pub fn set_access(&mut self, subscriber: EntityId, is_open: bool) {
        let step = if is_open { 1 } else { -1 };
        self.groups.entry(subscriber).and_modify(|group| group.accesses = group.accesses.saturating_add_signed(step));
        self.release_group(subscriber);
    }

    pub(in crate::core) fn release_group(&mut self, subscriber: EntityId) {
        let Some(group) = self.groups.get_mut(&subscriber).filter(|group| group.accesses == 0) else { return };
        let mut by_publisher = BTreeMap::<Guid, Vec<Link>>::new();
        for reader in group.members.iter().filter_map(|id| self.inbox.readers.get(id)) {
            for (&writer, source) in &reader.sources {
                by_publisher.entry(source.publisher).or_default().push((reader.id, writer));
            }
        }
        let mut progress = std::mem::take(&mut group.progress);
        progress.retain(|publisher, _| by_publisher.contains_key(publisher));
        let mut due = Vec::new();
        for (publisher, links) in by_publisher {
            let progress = progress.entry(publisher).or_default();
            loop {
                match self.next_step(&links, progress) {
                    Step::Show { position, is_whole } => self.show(&links, position, is_whole, progress),
                    Step::WaitUntil(time) => break due.push(time),
                    Step::Idle => break,
                }
            }
        }
        if let Some(group) = self.groups.get_mut(&subscriber) {
            group.progress = progress;
            self.alarms.arm(&mut group.alarm, subscriber, due.into_iter().min());
        }
    }

    fn staging(&self, (reader, writer): Link) -> &Staging {
        &self.inbox.readers[&reader].sources[&writer].staging
    }

    fn next_step(&self, links: &[Link], progress: &Progress) -> Step {
        let stagings = || links.iter().map(|&link| self.staging(link));
        let Some(unit) = stagings().filter_map(Staging::front).min_by_key(|unit| unit.position) else {
            return Step::Idle;
        };
        let Some(position) = unit.position else { return Step::Show { position: None, is_whole: true } };
        let all_passed = stagings().all(|staging| staging.passed >= position);
        let is_reliable =
            |(reader, _): &Link| self.inbox.readers[reader].cache.qos.reliability == Reliability::Reliable;
        let gives_up_at = unit.ready_at + if links.iter().all(is_reliable) { RELIABLE_WAIT } else { BEST_EFFORT_WAIT };
        let is_next = unit.set.is_none() && position.0.saturating_sub(1) <= progress.shown.0;
        if !all_passed && !is_next && self.inbox.now.instant < gives_up_at {
            return Step::WaitUntil(gives_up_at);
        }
        // A writer without a part has missed the set, unless it joined the publisher later.
        let has_its_part = |staging: &Staging| match staging.front().filter(|part| part.position == unit.position) {
            Some(part) => part.is_whole,
            None => staging.writer_group != unit.writer_group,
        };
        let is_whole = unit.set.is_none() || all_passed && position > progress.broken && stagings().all(has_its_part);
        Step::Show { position: Some(position), is_whole }
    }

    fn show(&mut self, links: &[Link], position: Option<SequenceNumber>, is_whole: bool, progress: &mut Progress) {
        for &link in links {
            if self.staging(link).front().is_some_and(|unit| unit.position == position)
                && let Some((reader, mut turn)) = self.inbox.open(link.0)
                && let Some(unit) = reader.sources.get_mut(&link.1).and_then(|source| source.staging.pop())
            {
                progress.shown = progress.shown.max(unit.last_position.unwrap_or_default());
                if !is_whole {
                    progress.broken = progress.broken.max(position.unwrap_or_default());
                }
                reader.commit(unit, is_whole, &mut turn);
            }
        }
    }

    /// Before a writer goes: shows its single changes, and gives up the sets that still wait for others.
    pub(super) fn abandon_staged(&mut self, id: EntityId, writer: Guid) {
        let Some(reader) = self.inbox.readers.get_mut(&id) else { return };
        let Some(source) = reader.sources.get_mut(&writer) else { return };
        let (subscriber, publisher) = (reader.group, source.publisher);
        source.staging.break_off();
        if reader.is_grouped() {
            self.release_group(subscriber);
        }
        while let Some((reader, mut turn)) = self.inbox.open(id)
            && let Some(unit) = reader.sources.get_mut(&writer).and_then(|source| source.staging.pop())
        {
            let is_single = unit.set.is_none();
            if let Some(group) = self.groups.get_mut(&subscriber).filter(|_| !is_single) {
                let progress = group.progress.entry(publisher).or_default();
                progress.broken = progress.broken.max(unit.position.unwrap_or_default());
            }
            reader.commit(unit, is_single, &mut turn);
        }
    }
}
