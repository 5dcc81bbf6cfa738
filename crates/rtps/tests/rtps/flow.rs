//! Windows, batching, heartbeats, and readers that are slow or dead.

use std::time::Duration;

use trunkline_rtps::Role;

use crate::node::{Kind, through};
use crate::world::{World, ms};

fn long_leases(nodes: u8) -> World {
    World::with(1, nodes, true, |_, config| config.description.lease = ms(600_000))
}

#[test]
fn the_window_stays_within_a_default_socket_buffer() {
    for (one_host, count, bytes) in [(true, 6, 1 << 20), (false, 6, 1 << 20), (true, 20_000, 128), (false, 20_000, 128)]
    {
        let mut world = World::with(1, 2, one_host, |_, _| {});
        world.buffer_bytes = 212_992;
        let (writer, _) = world.pair(Kind::Reliable);
        world.stream(writer, count, bytes);
        // No timer may be needed: the shortest is 2 ms, and there are dozens of windows to send.
        world.until(ms(15), |world| world[1].count() == count);
        assert_eq!((world.overflows, world[0].participant.counters().retransmissions), (0, 0));
    }
}

#[test]
fn a_known_large_buffer_takes_a_megabyte_without_a_round_trip() {
    let mut world = World::with(1, 2, true, |_, config| config.receive_buffer_bytes = 4 << 20);
    let (writer, _) = world.pair(Kind::Reliable);
    world[0].write(writer, 1 << 20);
    assert_eq!(world[0].outgoing.0.len(), 17);
    assert_eq!(world.until(ms(1), |world| world[1].count() == 1), world.delay);
}

#[test]
fn the_window_opens_on_a_long_path_and_heartbeats_follow_its_pace() {
    let mut world = World::with(1, 2, false, |_, config| config.receive_buffer_bytes = 4 << 20);
    world.delay = ms(40);
    let (writer, _) = world.pair(Kind::Reliable);
    world.stream(writer, 12, 1 << 20);
    world.until(ms(3_000), |world| world[1].count() == 12);
    let counters = world[0].participant.counters();
    assert!(counters.retransmissions == 0 && counters.heartbeats_sent < 300, "{counters:?}");
}

#[test]
fn ping_pong_pays_for_few_heartbeats() {
    let mut world = World::with(1, 2, true, |_, config| config.receive_buffer_bytes = 4 << 20);
    let (ping, _) = world.pair(Kind::Reliable);
    let [pong, reader] = [(1, Role::Writer), (0, Role::Reader)]
        .map(|(node, role)| world[node].add_with(role, Kind::Reliable, |endpoint| endpoint.topic_name = "back".into()));
    world.confirm(pong, reader);
    world.run(ms(2_000));
    let before = world.datagrams_sent();
    for round in 1..=2_000 {
        world[0].write(ping, 128);
        world.until(ms(1), |world| world[1].count() == round);
        world[1].write(pong, 128);
        world.until(ms(1), |world| world[0].count() == round);
    }
    assert!(world.datagrams_sent() - before < 4_000 + 50, "{}", world.datagrams_sent() - before);
}

#[test]
fn samples_share_datagrams_and_readers_of_one_participant_share_a_copy() {
    let mut world = long_leases(2);
    let writer = world[0].add(Role::Writer, Kind::Reliable);
    let readers = [Kind::Reliable, Kind::Reliable, Kind::BestEffort].map(|kind| world.join(1, writer, kind));
    world.run(ms(2_000));
    world.capture = Some(Vec::new());
    world[0].queue(writer, 128);
    assert!(world[0].outgoing.0.is_empty(), "it waits for a flush");
    world.stream(writer, 9_999, 128);
    world.until(ms(100), |world| world[1].count() == 30_000);
    assert!(readers.iter().all(|&reader| world[1].received(reader) == through(10_000)));
    let sizes: Vec<usize> =
        world.capture.unwrap().iter().filter(|(to, _)| *to == 1).map(|(_, bytes)| bytes.len()).collect();
    assert!(sizes.iter().sum::<usize>() < 10_000 * 160 && sizes.len() < 80, "{sizes:?}");
    assert!(sizes.iter().all(|&size| size <= 65_500));
}

#[test]
fn an_idle_pair_sends_only_announcements() {
    let mut world = World::new(1, 2);
    let (writer, _) = world.pair(Kind::Reliable);
    world.stream(writer, 3, 100_000);
    world.run(ms(1_000));
    let heartbeats = world[0].participant.counters().heartbeats_sent;
    world.run(ms(60_000));
    assert_eq!(world[0].participant.counters().heartbeats_sent, heartbeats);
}

#[test]
fn a_silent_reader_is_set_aside_and_taken_back() {
    let mut world = long_leases(3);
    let (writer, lively) = world.pair(Kind::Reliable);
    let silent = world.join(2, writer, Kind::Reliable);
    world.cut_off = vec![2];
    let start = world.now;
    world.stream(writer, 1_000, 10_000);
    world.until(ms(100), |world| world[0].participant.acknowledged(writer.entity).0 == 1_000);
    assert!((ms(3_000)..ms(4_000)).contains(&(world.now - start)), "{:?}", world.now - start);
    assert_eq!((world[1].received(lively), world[0].participant.counters().readers_set_aside), (through(1_000), 1));

    world.cut_off.clear();
    world.until(ms(1_000), |world| world[2].count() == 1_000);
    assert_eq!(world[2].received(silent), through(1_000));
}

#[test]
fn what_is_kept_for_a_silent_reader_is_bounded_and_the_rest_counts_as_lost() {
    let mut world = long_leases(2);
    let (writer, reader) = world.pair(Kind::Reliable);
    world.cut_off = vec![1];
    world.stream(writer, 40, 1 << 20);
    world.cut_off.clear();
    world.until(ms(2_000), |world| world[1].count() == 32);
    assert_eq!((world[1].received(reader), world[1].lost()), ((9..=40).collect(), 8));
}

#[test]
fn a_slow_reader_holds_the_writer_back_and_loses_nothing() {
    for slow_node in [0, 2] {
        let mut world = long_leases(3);
        let (writer, _) = world.pair(Kind::Reliable);
        let slow = world.join(slow_node, writer, Kind::Reliable);
        let mut written = 0;
        for capacity in (0..=600).step_by(10) {
            world[slow_node].application.capacity = Some(capacity);
            world[slow_node].call(|participant, io| participant.resume_reader(io, slow.entity));
            while written < 600 && world[0].participant.has_room(writer.entity) {
                written = world[0].write(writer, 40_000);
            }
            assert!(written <= capacity as i64 + 105, "{written} written, {capacity} taken");
            world.run(ms(2_000));
        }
        assert_eq!(world[slow_node].received(slow), through(600));
        let counters = world[0].participant.counters();
        assert_eq!((counters.readers_set_aside, counters.retransmissions), (0, 0));
    }
}

#[test]
fn a_reader_that_takes_nothing_is_set_aside_only_for_the_sake_of_another() {
    for stuck_node in [0, 2] {
        let mut world = long_leases(3);
        let writer = world[0].add(Role::Writer, Kind::Reliable);
        let stuck = world.join(stuck_node, writer, Kind::Reliable);
        world[stuck_node].application.capacity = Some(0);
        world.stream(writer, 4, 1 << 20);
        world.run(ms(30_000));
        assert!(!world[0].participant.has_room(writer.entity));

        let other = world.join(1, writer, Kind::Reliable);
        world.stream(writer, 8, 1 << 20);
        world.until(ms(1_000), |world| world[1].count() == 8);
        assert_eq!(
            (world[1].received(other), world[0].participant.counters().readers_set_aside),
            ((5..=12).collect(), 1)
        );

        world[stuck_node].application.capacity = None;
        world[stuck_node].call(|participant, io| participant.resume_reader(io, stuck.entity));
        world.until(ms(1_000), |world| world[stuck_node].count() == 12);
        assert_eq!(world[stuck_node].received(stuck), through(12));
    }
}

#[test]
fn keep_last_samples_larger_than_the_window_still_arrive() {
    let mut world = World::new(1, 2);
    let (writer, reader) = world.pair(Kind::Reliable);
    world.loss = 0.05;
    for _ in 0..200 {
        let sequence = world[0].write(writer, 500_000);
        world[0].forget(writer, sequence - 1);
        world.run(Duration::from_micros(200));
    }
    assert!(world[1].received(reader).len() >= 5, "{:?}", world[1].received(reader));
}
