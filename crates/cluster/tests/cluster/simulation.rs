//! Seeded faults under load. `SIM_SEEDS=N` runs more seeds, and `SIM_SEED=N` runs one and prints its faults.

use std::time::Duration;

use trunkline_cluster::Change;

use crate::application::Work;
use crate::history::Violation;
use crate::world::World;

const FAULTS: usize = 120;

#[derive(Debug, Clone, Copy)]
enum Fault {
    Crash,
    CrashAll,
    /// The disk stops syncing, and then the power goes.
    StallAndCrash,
    Isolate,
    /// The node hears nothing, and is still heard.
    Deafen,
    /// Two nodes cannot reach each other, and both reach the third.
    CutOneWire,
    Pause,
    ClockJump,
    Wipe,
    Transfer,
}

use Fault::*;

const KINDS: [Fault; 10] =
    [Crash, CrashAll, StallAndCrash, Isolate, Deafen, CutOneWire, Pause, ClockJump, Wipe, Transfer];

fn pass_up_to(world: &mut World, most_ms: u64) {
    let time = Duration::from_millis(world.rng.u64(..most_ms));
    world.pass(time);
}

fn inject(world: &mut World, fault: Fault, host: usize) {
    let others = [(host + 1) % 3, (host + 2) % 3];
    match fault {
        Crash => world.crash(host),
        CrashAll => (0..3).for_each(|host| world.crash(host)),
        StallAndCrash => {
            world.hosts[host].is_stalled = true;
            pass_up_to(world, 200);
            world.crash(host);
        }
        Isolate => world.wires.lock().cuts.extend(others.into_iter().flat_map(|other| [(host, other), (other, host)])),
        Deafen => world.wires.lock().cuts.extend(others.map(|other| (other, host))),
        CutOneWire => world.wires.lock().cuts.extend([(host, others[0]), (others[0], host)]),
        Pause => world.hosts[host].is_paused = true,
        ClockJump => {
            world.hosts[host].skew_ms = world.rng.i64(-100_000_000..100_000_000);
            world.hosts[host].jump(Duration::from_millis(world.rng.u64(..60_000)));
        }
        Wipe => {
            // Losing a second disk before the first is replaced is losing the majority.
            heal(world);
            world.until("every node votes", |world| world.is_whole());
            world.wipe(host);
        }
        Transfer => {
            let process = world.hosts[host].process.as_ref();
            process.inspect(|process| {
                drop(process.runtime.spawn(process.node.clone().manage(Some(Change::Transfer(None)))))
            });
        }
    }
}

fn heal(world: &mut World) {
    world.wires.lock().cuts.clear();
    for host in &mut world.hosts {
        // A stopped process finds that time has passed. A suspended machine does not.
        if std::mem::take(&mut host.is_paused) && world.rng.bool() {
            host.jump(Duration::from_secs(2));
        }
    }
    world.start_all();
}

fn run(world: &mut World, faults: impl IntoIterator<Item = Fault>) {
    for fault in faults {
        let host = world.active().filter(|_| world.rng.u8(..3) > 0).unwrap_or_else(|| world.rng.usize(..3));
        if std::env::var_os("SIM_SEED").is_some() {
            println!("{:?}: {fault:?} on host {host}, with {:?} active", world.elapsed, world.active());
        }
        inject(world, fault, host);
        pass_up_to(world, 1800);
        let mut running = world.hosts.iter().filter_map(|host| host.process.as_ref());
        assert!(running.all(|process| process.node.failure().is_none()), "a node has failed:\n{}", world.describe());
        // Now and then the next fault comes on top of this one, or before the cluster has recovered.
        if world.rng.u8(..4) > 0 {
            heal(world);
            if world.rng.bool() {
                world.confirm(3);
            }
        }
    }
    heal(world);
    world.until("every node votes and keeps up", |world| world.is_whole());
    world.confirm(5);
    world.audit();
}

#[test]
fn no_fault_loses_or_repeats_a_message_or_lets_two_nodes_confirm() {
    let number = |name| std::env::var(name).ok().map(|text| text.parse::<u64>().unwrap());
    for seed in number("SIM_SEED").map_or(0..number("SIM_SEEDS").unwrap_or(1), |seed| seed..seed + 1) {
        println!("seed {seed}");
        let mut world = World::formed(seed, Some(Work::SendAndMove));
        let mut faults: Vec<_> = KINDS.into_iter().cycle().take(FAULTS).collect();
        world.rng.shuffle(&mut faults);
        run(&mut world, faults);
        let history = &world.history;
        println!("{} sent and {} moved in {} terms", history.sent.len(), history.moved.len(), history.newest_term);
        assert_eq!(history.violations, [].into(), "seed {seed}");
        assert!(history.moved.len() > 3 * FAULTS && history.newest_term > FAULTS as u64 / 6, "seed {seed} did little");
    }
}

#[test]
fn the_checker_catches_a_log_that_confirms_without_a_majority() {
    let mut world = World::new(1, Some(Work::SendAndMove));
    world.is_hasty = true;
    world.start_all();
    world.until("the cluster forms", |world| world.is_whole());
    // Sent to all, and then moved on a leader that is cut off.
    world.work = Some(Work::Send);
    world.confirm(20);
    let leader = world.leader();
    inject(&mut world, Isolate, leader);
    world.work = Some(Work::SendAndMove);
    world.pass(Duration::from_secs(3));
    run(&mut world, []);
    let found = |is_kind: fn(&Violation) -> bool| world.history.violations.iter().any(is_kind);
    assert!(found(|violation| matches!(violation, Violation::Lost(_))));
    assert!(found(|violation| matches!(violation, Violation::ConsumedTwice(_))));
    assert!(found(|violation| matches!(violation, Violation::TwoConfirming { .. })));
}
