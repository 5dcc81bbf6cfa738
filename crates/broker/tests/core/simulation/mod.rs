//! Seeded runs of clients, faults and crashes against a model of what the broker has promised.
//!
//! `SIM_SEED=N` replays one seed and prints its steps; `SIM_SEEDS=N` runs that many. A new kind of durable state
//! needs a `Step` in `ledger`, an action in `actor` that records it, and a look at it in `World::audit`.

mod actor;
mod application;
mod ledger;
mod model;
mod topology;
mod world;

use std::thread;

use self::model::{Rule, Violation};
use self::world::World;

const SEEDS: u64 = 1000;
const FAILURES_SHOWN_MAX: usize = 3;

/// Names the seed when the broker itself panics.
struct SeedNotice(u64);

impl Drop for SeedNotice {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("replay with SIM_SEED={}", self.0);
        }
    }
}

fn variable(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|text| text.trim().parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

fn run(seed: u64, ignores_syncs: bool) -> Result<(), Violation> {
    let _notice = SeedNotice(seed);
    World::new(seed, ignores_syncs, variable("SIM_SEED") == Some(seed))?.run()
}

#[test]
fn promises_hold_through_crashes() {
    let seeds = variable("SIM_SEED").map_or(0..variable("SIM_SEEDS").unwrap_or(SEEDS), |seed| seed..seed + 1);
    let describe = |seed| run(seed, false).err().map(|violation| format!("SIM_SEED={seed}: {violation}"));
    // Each run stays on one thread, so its seed decides everything.
    let lanes = thread::available_parallelism().map_or(1, usize::from);
    let failures: Vec<_> = thread::scope(|scope| {
        let start = |lane| {
            let own = seeds.clone().skip(lane).step_by(lanes);
            scope.spawn(move || own.filter_map(describe).take(FAILURES_SHOWN_MAX).collect::<Vec<_>>())
        };
        let running: Vec<_> = (0..lanes).map(start).collect();
        running.into_iter().flat_map(|lane| lane.join().unwrap()).collect()
    });
    assert!(failures.is_empty(), "{}", failures.join("\n"));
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
