//! Seeded runs of clients, faults and crashes against a model of what the broker has promised.
//!
//! It covers queues, subscriptions, local transactions and bodies in chunks, with several clients at once and a disk that fills up.
//! `crate::features` covers the state that policies, schedules and XA add.

mod actor;
mod application;
mod ledger;
mod model;
mod topology;
mod uploads;
mod world;

use self::model::{Rule, Violation};
use self::world::World;
use crate::seeds::{check_seeds, is_replay};

const SEEDS: u64 = 1000;

fn run(seed: u64, ignores_syncs: bool) -> Result<(), Violation> {
    World::new(seed, ignores_syncs, is_replay())?.run()
}

#[test]
fn promises_hold_through_crashes() {
    check_seeds(SEEDS, |seed| run(seed, false));
}

#[test]
fn the_model_notices_when_syncs_are_removed() {
    let mut unseen = vec![Rule::NothingLost, Rule::NothingReturns, Rule::RedeliveryFlagged];
    for violation in (0..SEEDS).filter_map(|seed| run(seed, true).err()) {
        unseen.retain(|rule| *rule != violation.rule);
        if unseen.is_empty() {
            return;
        }
    }
    panic!("without syncs, no seed broke {unseen:?}");
}
