//! The states that one broker has been in, and which of them a crash may leave.

use trunkline_store::Index;

use super::model::{State, View};
use super::places::PLACES;
use super::{Checked, Violation};

/// A state with its chores still to do, and where the log stood once they were done.
struct Deed {
    state: State,
    index: Index,
}

pub struct History {
    deeds: Vec<Deed>,
    /// No crash may undo this deed or an earlier one.
    confirmed: usize,
}

impl History {
    pub fn new(state: State) -> Self {
        Self { deeds: vec![Deed { state, index: 0 }], confirmed: 0 }
    }

    /// Returns the deed's number.
    pub fn record(&mut self, state: State, index: Index) -> usize {
        self.deeds.push(Deed { state, index });
        self.deeds.len() - 1
    }

    pub fn latest(&self) -> State {
        self.deeds[self.deeds.len() - 1].state.clone().after_chores(|_| true)
    }

    pub fn confirm(&mut self, deed: usize) {
        self.confirmed = self.confirmed.max(deed);
    }

    /// The state that a broker which shows `view` has recovered from a log that ends at `survived`. A deed of which
    /// only some records survive has happened either not at all, or as a whole with any of its chores.
    pub fn explain(&self, view: &View, survived: Index, now_ms: u64) -> Checked<State> {
        let last = (self.deeds.partition_point(|deed| deed.index <= survived) - 1).max(self.confirmed);
        let settled = self.deeds[last].state.clone().after_chores(|_| true).after_restart(now_ms);
        let Err(violation) = compare(view, &settled) else { return Ok(settled) };
        let torn = &self.deeds.get(last + 1).filter(|_| survived > self.deeds[last].index);
        let mut outcomes = torn.iter().flat_map(|Deed { state, .. }| {
            let after = |chosen: u64| state.clone().after_chores(|chore| chosen >> chore & 1 == 1);
            (0..1 << state.chore_count()).map(move |chosen| after(chosen).after_restart(now_ms))
        });
        outcomes.find(|state| state.view() == *view).ok_or(violation)
    }
}

pub fn compare(view: &View, state: &State) -> Checked {
    let expected = state.view();
    let places: Vec<_> = PLACES.into_iter().filter(|place| view.get(place) != expected.get(place)).collect();
    let describe = |place| format!("{place:?} holds {:?} and not {:?}. ", view.get(place), expected.get(place));
    if places.is_empty() { Ok(()) } else { Err(Violation { detail: places.iter().map(describe).collect(), places }) }
}
