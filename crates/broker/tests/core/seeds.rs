//! Runs a simulation over many seeds. `SIM_SEED=N` replays one and prints its steps; `SIM_SEEDS=N` runs that many.

use std::fmt::Display;
use std::thread;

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

pub fn is_replay() -> bool {
    variable("SIM_SEED").is_some()
}

pub fn check_seeds<E: Display>(count: u64, run: impl Fn(u64) -> Result<(), E> + Sync) {
    let seeds = variable("SIM_SEED").map_or(0..variable("SIM_SEEDS").unwrap_or(count), |seed| seed..seed + 1);
    let describe = |seed| {
        let _notice = SeedNotice(seed);
        run(seed).err().map(|violation| format!("SIM_SEED={seed}: {violation}"))
    };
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
