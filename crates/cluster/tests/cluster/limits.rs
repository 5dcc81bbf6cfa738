//! How long a leader waits for disks that do not sync.

use std::time::Duration;

use trunkline_cluster::{Change, ChangeError};

use crate::application::Work;
use crate::world::World;

/// A cluster whose followers have just stopped syncing, and its leader.
fn stalled(seed: u64) -> (World, usize) {
    let mut world = World::formed(seed, Some(Work::Send));
    world.confirm(100);
    let leader = world.leader();
    (0..3).for_each(|host| world.hosts[host].is_stalled = host != leader);
    (world, leader)
}

fn recover(mut world: World) {
    (0..3).for_each(|host| world.hosts[host].is_stalled = false);
    world.confirm(5);
    world.assert_nothing_is_lost();
}

#[track_caller]
fn assert_soon_after(seconds: u64, elapsed: Duration) {
    assert!((seconds * 1000 - 200..seconds * 1000 + 500).contains(&(elapsed.as_millis() as u64)), "{elapsed:?}");
}

#[test]
#[ignore = "takes a second"]
fn a_leader_dials_again_after_five_seconds_and_drops_its_clients_after_ten() {
    let (mut world, _) = stalled(30);
    let (start, call_count) = (world.elapsed, world.wires.lock().call_count);
    assert_soon_after(5, world.until("it dials", |world| world.wires.lock().call_count > call_count));
    world.until("it steps down", |world| world.active().is_none());
    assert_soon_after(10, world.elapsed - start);
    recover(world);
}

#[test]
#[ignore = "takes a second"]
fn a_change_is_reported_as_unavailable_after_four_seconds_and_still_takes_effect() {
    let (mut world, leader) = stalled(31);
    let start = world.elapsed;
    let outcome = world.manage(leader, Some(Change::Remove(format!("host{}", (leader + 1) % 3))));
    assert!(matches!(outcome, Err(ChangeError::Unavailable(_))), "{outcome:?}");
    assert_soon_after(4, world.elapsed - start);
    (0..3).for_each(|host| world.hosts[host].is_stalled = false);
    world.pass(Duration::from_secs(2));
    let nodes = world.manage(leader, None).unwrap().nodes;
    assert_eq!(nodes.len(), 2, "{nodes:?}");
    recover(world);
}
