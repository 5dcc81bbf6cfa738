//! Discovery among many participants.

use trunkline_rtps::*;

use crate::node::Kind;
use crate::world::{World, ms};

const NODES: usize = 24;
const PAIRS: u64 = (NODES * (NODES - 1)) as u64;
const WRITERS_EACH: usize = 5;

fn add_writers(world: &mut World) {
    for node in &mut world.nodes {
        (0..WRITERS_EACH).for_each(|_| _ = node.add(Role::Writer, Kind::Reliable));
    }
}

fn all_know(world: &World, rounds: usize) -> bool {
    world.nodes.iter().all(|node| node.remote.len() == rounds * (NODES - 1) * WRITERS_EACH)
}

#[test]
fn late_answers_do_not_set_off_a_storm_of_repeats() {
    let mut world = World::new(1, NODES as u8);
    world.delay = ms(50);
    add_writers(&mut world);
    world.until(ms(5_000), |world| all_know(world, 1));
    let first = world.datagrams_sent();
    assert!(first < 12 * PAIRS, "{} for each pair", first / PAIRS);

    world.run(ms(1_000));
    let before = world.datagrams_sent();
    add_writers(&mut world);
    world.until(ms(5_000), |world| all_know(world, 2));
    let later = world.datagrams_sent() - before;
    assert!(later < 3 * PAIRS, "{} for each pair", later / PAIRS);
}

#[test]
fn a_crowd_finds_everything_and_keeps_its_leases_under_loss() {
    let mut world = World::new(2, NODES as u8);
    world.loss = 0.2;
    add_writers(&mut world);
    world.until(ms(30_000), |world| all_know(world, 1));
    world.run(ms(30_000));
    assert!(world.nodes.iter().all(|node| node.participant.counters().leases_expired == 0));
}

#[test]
fn only_a_goodbye_holds_a_farewell() {
    let mut world = World::new(3, 2);
    world.capture = Some(Vec::new());
    let (writer, _) = world.pair(Kind::Reliable);
    let other = world[1].prefix();
    let farewells =
        |world: &World| world.capture.iter().flatten().filter(|(_, datagram)| holds_farewell(datagram, other)).count();
    assert_eq!(farewells(&world), 0);
    world[0].call(|participant, io| participant.remove_endpoint(io, writer.entity));
    world.run(ms(100));
    assert_eq!(farewells(&world), 1);
}
