//! Seeded runs through crashes of all that policies, routes, schedules and XA add to the broker's state.
//!
//! Clients take turns, so the model knows exactly what the broker holds after each. After a crash it must hold one
//! of the states that the surviving log allows, and never less than was confirmed.

mod clients;
mod full_disk;
mod history;
mod model;
mod places;
mod requests;
mod survey;
mod world;

use std::fmt;

use self::places::{PLACES, Place};
use self::world::World;
use crate::seeds::{check_seeds, is_replay};

const SEEDS: u64 = 150;
/// Without syncs a run is short, and often ends at a journal that cannot be opened.
const SEEDS_WITHOUT_SYNCS_MAX: u64 = 5000;

#[derive(Debug)]
struct Violation {
    /// Where the broker and the model disagree, if it is about what a place holds.
    places: Vec<Place>,
    detail: String,
}

type Checked<T = ()> = Result<T, Violation>;

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.detail)
    }
}

impl From<trunkline_broker::BrokerError> for Violation {
    fn from(error: trunkline_broker::BrokerError) -> Self {
        Self { places: Vec::new(), detail: format!("refused without a fault: {error}") }
    }
}

fn require(holds: bool, detail: fmt::Arguments<'_>) -> Checked {
    if holds { Ok(()) } else { Err(Violation { places: Vec::new(), detail: detail.to_string() }) }
}

#[test]
fn features_hold_through_crashes() {
    check_seeds(SEEDS, |seed| World::new(seed, false, is_replay())?.run());
}

#[test]
fn the_model_notices_in_every_place_when_syncs_are_removed() {
    let mut unseen = PLACES.to_vec();
    for violation in
        (0..SEEDS_WITHOUT_SYNCS_MAX).filter_map(|seed| World::new(seed, true, false).and_then(World::run).err())
    {
        unseen.retain(|place| !violation.places.contains(place));
        if unseen.is_empty() {
            return;
        }
    }
    panic!("without syncs, no seed showed damage in {unseen:?}");
}
