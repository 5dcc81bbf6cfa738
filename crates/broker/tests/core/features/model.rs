//! What the broker should hold, by the rules in `docs/policies.md` and `docs/destinations.md`.

use std::collections::{BTreeMap, VecDeque};

use super::places::Place::{self, *};
use super::places::{DEPTH_MAX, DUPLICATE_WINDOW, LIFETIME_MS, REDELIVERY_ATTEMPTS, REDELIVERY_DELAY_MS};
use crate::harness::COLOURS;

/// More than the window, so that ids are both recognised and forgotten.
const DUPLICATE_IDS: u64 = 7;

/// A message's id, and what it says if it is a report.
pub type Label = (u64, String);
/// The sorted contents of each place that is not empty.
pub type View = BTreeMap<Place, Vec<Label>>;

#[derive(Debug, Clone, Copy)]
pub struct Schedule {
    pub delay_ms: u64,
    pub period_ms: u64,
    pub repeats: u32,
}

#[derive(Debug, Clone)]
pub enum Request {
    Send {
        id: u64,
        to: Place,
        is_certified: bool,
    },
    Schedule(u64, Schedule),
    RemoveJob(u64),
    RemoveAllJobs,
    ClearRetained,
    /// A message and a note in one.
    SendWithNote(u64),
}

/// What takes effect as one: a lone request, or a transaction with the entries that it has claimed.
#[derive(Debug, Clone)]
pub struct Work {
    pub number: u64,
    pub requests: Vec<Request>,
}

#[derive(Debug, Clone, Default)]
struct Item {
    label: Label,
    is_certified: bool,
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

pub fn duplicate_id(id: u64) -> u64 {
    id % DUPLICATE_IDS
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
                Expires => self.dead_letter(&item, "expired"),
                Overflows => self.dead_letter(&item, "dead-lettered"),
                _ => self.report(&item, "dropped"),
            }
        }
        self
    }

    /// Only a prepared branch keeps its claims.
    pub fn after_restart(mut self, now_ms: u64) -> Self {
        self.now_ms = now_ms;
        for (_, item) in &mut self.items {
            item.claimed_by.take_if(|owner| !self.prepared.contains_key(owner));
        }
        self
    }

    fn obey(&mut self, request: &Request) {
        match *request {
            Request::Send { id, to, is_certified } => self.arrive(to, Item { is_certified, ..Item::new(id) }),
            Request::Schedule(id, schedule) => {
                let due_ms = Some(self.now_ms + schedule.delay_ms);
                self.items.push((Jobs, Item { due_ms, schedule: Some(schedule), ..Item::new(id) }));
            }
            Request::RemoveJob(id) => drop(self.take(|place, job| place == Jobs && job.label.0 == id)),
            Request::RemoveAllJobs => drop(self.take(|place, _| place == Jobs)),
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
            Journalled => self.items.push((Journal, Item { due_ms: deadline_ms, ..Item::new(id) })),
            Expires => item.due_ms = deadline_ms,
            Overflows => item.is_leaving = self.depth(place) >= DEPTH_MAX,
            LastValue | Retained => {
                let is_same = |old: &Item| place == Retained || old.label.0 % COLOURS == id % COLOURS;
                self.take(|at, old| at == place && is_same(old))
                    .iter()
                    .for_each(|(_, old)| self.report(old, "dropped"));
            }
            _ => {}
        }
        self.items.push((place, item));
        if matches!(place, DropsOldest | Recovered) {
            let excess = self.depth(place).saturating_sub(DEPTH_MAX);
            let waiting = self.items.iter_mut().filter(|(at, item)| *at == place && item.is_waiting());
            waiting.take(excess).for_each(|(_, item)| item.is_leaving = true);
        }
    }

    fn fire(&mut self, job: Item) {
        let Some(schedule) = job.schedule else { return self.arrive(Redelivers, Item { due_ms: None, ..job }) };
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
        let report = Item { label: (item.label.0, fate.to_owned()), ..Item::default() };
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

    fn depth_after_claims(&self, work: &Work, place: Place) -> usize {
        self.within(place).filter(|item| item.claimed_by != Some(work.number)).count()
    }
}

fn arrival_count(work: &Work, place: Place) -> usize {
    work.requests.iter().filter(|request| matches!(request, Request::Send { to, .. } if *to == place)).count()
}
