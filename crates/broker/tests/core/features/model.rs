//! What the broker should hold, by the rules in `docs/policies.md` and `docs/destinations.md`.

use std::collections::{BTreeMap, VecDeque};

use super::places::Place::{self, *};
use super::places::{
    DEPTH_MAX, DUPLICATE_WINDOW, JOURNAL_BYTES, LIFETIME_MS, REDELIVERY_ATTEMPTS, REDELIVERY_DELAY_MS,
};
use super::requests::{Request, Schedule, Work, duplicate_id};
use crate::harness::COLOURS;

pub const MINUTE_MS: u64 = 60_000;

/// A message's id, and what it says if it is a report.
pub type Label = (u64, String);
/// The sorted contents of each place that is not empty.
pub type View = BTreeMap<Place, Vec<Label>>;

#[derive(Debug, Clone, Default)]
struct Item {
    label: Label,
    is_certified: bool,
    is_transient: bool,
    size_bytes: usize,
    /// When it expires or fires.
    due_ms: Option<u64>,
    schedule: Option<Schedule>,
    attempts: u32,
    claimed_by: Option<u64>,
    /// The broker owes its removal as a chore of its own, which a crash may forestall.
    is_leaving: bool,
}

impl Item {
    fn new(id: u64) -> Self {
        Self { label: (id, String::new()), ..Self::default() }
    }

    fn is_waiting(&self) -> bool {
        self.claimed_by.is_none() && !self.is_leaving
    }
}

#[derive(Debug, Clone, Default)]
pub struct State {
    pub now_ms: u64,
    pub prepared: BTreeMap<u64, Work>,
    items: Vec<(Place, Item)>,
    seen: VecDeque<u64>,
}

impl State {
    pub fn view(&self) -> View {
        let mut view = View::new();
        let is_shown =
            |place: Place, item: &Item| place == Jobs || item.due_ms.is_none_or(|due_ms| due_ms > self.now_ms);
        for (place, item) in self.items.iter().filter(|(place, item)| is_shown(*place, item)) {
            view.entry(*place).or_default().push(item.label.clone());
        }
        self.prepared.keys().for_each(|number| view.entry(Branches).or_default().push((*number, String::new())));
        view.values_mut().for_each(|labels| labels.sort());
        view
    }

    /// What a crash would leave.
    pub fn durable_view(&self) -> View {
        self.clone().after_restart(self.now_ms).view()
    }

    pub fn waiting_count(&self, place: Place) -> usize {
        self.within(place).filter(|item| item.is_waiting()).count()
    }

    pub fn job_ids(&self) -> Vec<u64> {
        self.within(Jobs).map(|job| job.label.0).collect()
    }

    pub fn must_wait(&self, work: &Work) -> bool {
        arrival_count(work, Blocks) > 0 && self.depth_after_claims(work, Blocks) >= DEPTH_MAX
    }

    pub fn must_be_refused(&self, work: &Work) -> bool {
        let count = arrival_count(work, Rejects);
        count > 0 && self.depth_after_claims(work, Rejects) + count > DEPTH_MAX
    }

    /// Returns false if no such message is waiting.
    pub fn claim(&mut self, place: Place, label: &Label, owner: u64) -> bool {
        let found = self.items.iter_mut().find(|(at, item)| *at == place && item.label == *label && item.is_waiting());
        found.map(|(_, item)| item.claimed_by = Some(owner)).is_some()
    }

    pub fn release(&mut self, owner: u64) {
        self.items.iter_mut().for_each(|(_, item)| _ = item.claimed_by.take_if(|claimant| *claimant == owner));
    }

    pub fn commit(&mut self, work: &Work) {
        self.take(|_, item| item.claimed_by == Some(work.number))
            .iter()
            .for_each(|(_, item)| self.report(item, "consumed"));
        // A commit is one instant, so none of its messages pushes another's id out of the window.
        let mut known = self.seen.clone();
        for request in &work.requests {
            if let Request::Send { id, to: ExactlyOnce, .. } = *request {
                if known.contains(&duplicate_id(id)) {
                    continue;
                }
                known.push_back(duplicate_id(id));
            }
            self.obey(request);
        }
    }

    pub fn reject(&mut self, owner: u64) {
        for (place, item) in self.take(|_, item| item.claimed_by == Some(owner)) {
            if place == Redelivers && item.attempts < REDELIVERY_ATTEMPTS {
                let due_ms = Some(self.now_ms + (REDELIVERY_DELAY_MS << item.attempts));
                self.items.push((Jobs, Item { due_ms, attempts: item.attempts + 1, claimed_by: None, ..item }));
            } else if item.is_transient {
                self.report(&item, "dropped");
            } else {
                self.dead_letter(&item, "dead-lettered");
            }
        }
    }

    pub fn tick(&mut self, now_ms: u64) {
        self.now_ms = now_ms;
        self.items
            .iter_mut()
            .for_each(|(_, item)| item.is_leaving = item.due_ms.is_some_and(|due_ms| due_ms <= now_ms));
    }

    /// Only a redelivery that is not persistent can fire. The other chores remove what has expired, or have to wait.
    pub fn tick_on_full_disk(&mut self, now_ms: u64) {
        self.tick(now_ms);
        self.items.iter_mut().for_each(|(place, item)| item.is_leaving &= *place == Jobs && item.is_transient);
    }

    pub fn chore_count(&self) -> usize {
        self.items.iter().filter(|(_, item)| item.is_leaving).count()
    }

    /// The state once the chores with the chosen numbers are done, and the rest forgotten.
    pub fn after_chores(mut self, is_chosen: impl Fn(usize) -> bool) -> Self {
        let leaving = self.items.iter_mut().filter(|(_, item)| item.is_leaving);
        leaving.enumerate().for_each(|(number, (_, item))| item.is_leaving = is_chosen(number));
        for (place, item) in self.take(|_, item| item.is_leaving) {
            match place {
                Jobs => self.fire(Item { is_leaving: false, ..item }),
                Expires if item.is_transient => self.report(&item, "expired"),
                Expires => self.dead_letter(&item, "expired"),
                Overflows => self.dead_letter(&item, "dead-lettered"),
                _ => self.report(&item, "dropped"),
            }
        }
        self
    }

    /// Only a prepared branch keeps its claims, and a start enforces the limits that a crash left exceeded.
    pub fn after_restart(mut self, now_ms: u64) -> Self {
        self.now_ms = now_ms;
        self.take(|place, item| item.is_transient && !place.stores_all());
        for (_, item) in &mut self.items {
            item.claimed_by.take_if(|owner| !self.prepared.contains_key(owner));
        }
        [DropsOldest, Overflows, Recovered, Journal].into_iter().for_each(|place| self.enforce_limit(place));
        self.after_chores(|_| true)
    }

    fn obey(&mut self, request: &Request) {
        match *request {
            Request::Send { id, to, is_certified, is_transient } => {
                let size_bytes = request.outgoing().message.bytes().len();
                self.arrive(to, Item { is_certified, is_transient, size_bytes, ..Item::new(id) });
            }
            Request::Schedule(id, schedule) => {
                let due_ms =
                    Some(if schedule.is_cron { self.next_minute_ms() } else { self.now_ms + schedule.delay_ms });
                self.items.push((Jobs, Item { due_ms, schedule: Some(schedule), ..Item::new(id) }));
            }
            Request::RemoveJob(id) => drop(self.take(|place, job| place == Jobs && job.label.0 == id)),
            Request::RemoveAllJobs => drop(self.take(|place, job| place == Jobs && job.schedule.is_some())),
            Request::ClearRetained => drop(self.take(|place, _| place == Retained)),
            Request::SendWithNote(id) => {
                self.take(|place, note| place == Notes && note.label.0 % COLOURS == id % COLOURS);
                self.items.extend([(Notes, Item::new(id)), (Timed, Item::new(id))]);
            }
        }
    }

    fn arrive(&mut self, place: Place, mut item: Item) {
        let (id, deadline_ms) = (item.label.0, Some(self.now_ms + LIFETIME_MS));
        match place {
            Routed if id % COLOURS == 0 => {
                self.arrive(Journalled, item.clone());
                return self.arrive(DropsOldest, item);
            }
            Routed if id % COLOURS == 1 => return self.dead_letter(&item, "dead-lettered"),
            ExactlyOnce => {
                self.seen.push_back(duplicate_id(id));
                self.seen.drain(..self.seen.len().saturating_sub(DUPLICATE_WINDOW));
            }
            Journalled => self.arrive(Journal, Item { size_bytes: item.size_bytes, ..Item::new(id) }),
            LastValue | Retained | RecentValues => {
                let is_replaced =
                    |at, old: &Item| at == place && (place == Retained || old.label.0 % COLOURS == id % COLOURS);
                if item.is_transient && !place.stores_all() {
                    // A start does not find the newer value, so the old one stays unless its removal was logged.
                    self.items.iter_mut().for_each(|(at, old)| old.is_leaving |= is_replaced(*at, old));
                } else {
                    self.take(is_replaced).iter().for_each(|(_, old)| self.report(old, "dropped"));
                }
            }
            _ => {}
        }
        if matches!(place, Expires | Journal | RecentValues) {
            item.due_ms = deadline_ms;
        }
        self.items.push((place, item));
        self.enforce_limit(place);
    }

    fn enforce_limit(&mut self, place: Place) {
        loop {
            let is_exceeded = match place {
                DropsOldest | Overflows | Recovered => self.depth(place) > DEPTH_MAX,
                Journal => {
                    let staying = self.within(place).filter(|item| !item.is_leaving);
                    staying.map(|item| item.size_bytes).sum::<usize>() > JOURNAL_BYTES
                }
                _ => false,
            };
            let mut waiting = self.items.iter_mut().filter(|(at, item)| *at == place && item.is_waiting());
            let victim = if place == Overflows { waiting.next_back() } else { waiting.next() };
            let Some((_, victim)) = victim.filter(|_| is_exceeded) else { return };
            victim.is_leaving = true;
        }
    }

    fn next_minute_ms(&self) -> u64 {
        (self.now_ms + 1).next_multiple_of(MINUTE_MS)
    }

    fn fire(&mut self, job: Item) {
        let Some(schedule) = job.schedule else { return self.arrive(Redelivers, Item { due_ms: None, ..job }) };
        if schedule.is_cron {
            let (due_ms, schedule) =
                (Some(self.now_ms + schedule.delay_ms), Some(Schedule { is_cron: false, ..schedule }));
            self.items.push((Jobs, Item { due_ms, schedule, ..job.clone() }));
            return self.items.push((Jobs, Item { due_ms: Some(self.next_minute_ms()), ..job }));
        }
        self.arrive(Timed, Item::new(job.label.0));
        if let Some(repeats) = schedule.repeats.checked_sub(1) {
            let on_time_ms =
                job.due_ms.map(|due_ms| due_ms + schedule.period_ms).filter(|due_ms| *due_ms > self.now_ms);
            let due_ms = on_time_ms.or(Some(self.now_ms + schedule.period_ms));
            self.items.push((Jobs, Item { due_ms, schedule: Some(Schedule { repeats, ..schedule }), ..job }));
        }
    }

    fn dead_letter(&mut self, item: &Item, fate: &str) {
        self.items.push((DeadLetters, Item::new(item.label.0)));
        self.report(item, fate);
    }

    fn report(&mut self, item: &Item, fate: &str) {
        let report =
            Item { label: (item.label.0, fate.to_owned()), is_transient: item.is_transient, ..Item::default() };
        self.items.extend(item.is_certified.then_some((Reports, report)));
    }

    fn take(&mut self, is_chosen: impl Fn(Place, &Item) -> bool) -> Vec<(Place, Item)> {
        self.items.extract_if(.., |(place, item)| is_chosen(*place, item)).collect()
    }

    fn within(&self, place: Place) -> impl Iterator<Item = &Item> {
        self.items.iter().filter(move |(at, _)| *at == place).map(|(_, item)| item)
    }

    fn depth(&self, place: Place) -> usize {
        self.within(place).filter(|item| !item.is_leaving).count()
    }

    /// It includes the room that prepared branches have been promised.
    fn depth_after_claims(&self, work: &Work, place: Place) -> usize {
        let claims = |work: &Work| self.within(place).filter(|item| item.claimed_by == Some(work.number)).count();
        let promised = self.prepared.values().map(|branch| arrival_count(branch, place).saturating_sub(claims(branch)));
        self.within(place).count() + promised.sum::<usize>() - claims(work)
    }
}

fn arrival_count(work: &Work, place: Place) -> usize {
    work.requests.iter().filter(|request| matches!(request, Request::Send { to, .. } if *to == place)).count()
}
