//! Delivery under loss, duplication, reordering and partitions.

use trunkline_rtps::Role;

use crate::node::{Kind, through};
use crate::world::{World, ms};

const SIZES: [usize; 8] = [4, 8, 128, 128, 1_380, 1_400, 9_000, 150_000];

fn hostile(seed: u64, nodes: u8) -> World {
    let mut world = World::with(seed, nodes, seed.is_multiple_of(2), |_, config| config.description.lease = ms(60_000));
    (world.loss, world.duplication, world.jitter) = (0.2, 0.1, ms(seed % 4));
    world
}

/// Writes samples of mixed sizes at a random pace, and now and then cuts a node off.
fn write_through_partitions(
    world: &mut World,
    writer: trunkline_rtps::Guid,
    count: usize,
    mut written: impl FnMut(&mut World, i64),
) {
    for _ in 0..count {
        let bytes = SIZES[world.random.usize(..SIZES.len())];
        let sequence = world[0].queue(writer, bytes);
        written(world, sequence);
        match world.random.u32(..40) {
            0 => world.cut_off = vec![world.random.usize(..world.nodes.len())],
            1..4 => world.cut_off.clear(),
            4..20 => {
                world[0].flush(writer);
                let pause = [0, 1, 30, 900][world.random.usize(..4)];
                world.run(ms(pause));
            }
            _ => {}
        }
    }
    world[0].flush(writer);
    world.cut_off.clear();
}

#[test]
fn reliable_readers_get_everything_in_order() {
    for seed in 0..40 {
        let mut world = hostile(seed, 3);
        let writer = world[0].add(Role::Writer, Kind::Reliable);
        let readers = [0, 1, 1, 2].map(|node| (node, world.join(node, writer, Kind::Reliable)));
        write_through_partitions(&mut world, writer, 100, |_, _| {});
        world.until(ms(20_000), |world| world.nodes.iter().map(|node| node.count()).sum::<usize>() >= 400);
        world.until(ms(5_000), |world| world[0].participant.acknowledged(writer.entity).0 == 100);
        for (node, reader) in readers {
            assert_eq!((world[node].received(reader), world[node].lost()), (through(100), 0), "seed {seed}");
            assert_eq!(world[node].participant.counters().malformed_datagrams, 0);
        }
    }
}

#[test]
fn late_joiners_get_what_their_durability_asks_for() {
    for seed in 0..20 {
        let mut world = hostile(seed, 2);
        let writer = world[0].add(Role::Writer, Kind::Durable);
        write_through_partitions(&mut world, writer, 40, |world, sequence| {
            if sequence % 3 == 0 {
                world[0].forget(writer, sequence - 1);
            }
        });
        let [durable, volatile] = [Kind::Durable, Kind::Reliable].map(|kind| world.join(1, writer, kind));
        world.until(ms(20_000), |world| world[1].participant.has_history(durable.entity));
        let kept: Vec<i64> = (1..=40).filter(|sequence| sequence % 3 != 2).collect();
        assert_eq!(world[1].received(durable), kept, "seed {seed}");
        write_through_partitions(&mut world, writer, 20, |_, _| {});
        world.until(ms(20_000), |world| world[1].count() == kept.len() + 40);
        assert_eq!((world[1].received(volatile), world[1].lost()), ((41..=60).collect(), 0), "seed {seed}");
    }
}

#[test]
fn a_keep_last_writer_ends_with_its_newest_and_never_goes_back() {
    for seed in 0..20 {
        let mut world = hostile(seed, 2);
        let (writer, reader) = world.pair(Kind::Reliable);
        write_through_partitions(&mut world, writer, 100, |world, sequence| world[0].forget(writer, sequence - 2));
        world.until(ms(20_000), |world| world[1].application.samples.last().is_some_and(|last| last.sequence == 100));
        let received = world[1].received(reader);
        assert!(received.is_sorted_by(|a, b| a < b) && received.ends_with(&[99, 100]), "seed {seed}: {received:?}");
    }
}

#[test]
fn best_effort_is_never_out_of_order_and_counts_its_losses() {
    for seed in 0..20 {
        let mut world = hostile(seed, 2);
        let (writer, reader) = world.pair(Kind::BestEffort);
        write_through_partitions(&mut world, writer, 200, |_, _| {});
        world.run(ms(100));
        let received = world[1].received(reader);
        assert!(received.len() > 10 && received.is_sorted_by(|a, b| a < b), "seed {seed}: {received:?}");
        let span = received[received.len() - 1] - received[0] + 1;
        assert_eq!(world[1].lost(), span as u64 - received.len() as u64, "seed {seed}");
    }
}

#[test]
fn large_samples_make_good_progress_with_a_fifth_lost() {
    for one_host in [true, false] {
        let mut world = World::with(7, 2, one_host, |_, _| {});
        let (writer, reader) = world.pair(Kind::Reliable);
        world.loss = 0.2;
        let (start, before) = (world.now, world.datagrams_sent());
        world.stream(writer, 10, 1 << 20);
        world.until(ms(10_000), |world| world[1].count() == 10);
        assert_eq!(world[1].received(reader), through(10));
        assert!(world.now - start < ms(1_000), "{:?}", world.now - start);
        // 780 fragments each, and a quarter more for those that are lost.
        assert!(world.datagrams_sent() - before < 7_800 * 3 / 2, "{}", world.datagrams_sent() - before);
    }
}

#[test]
fn small_samples_make_good_progress_with_a_fifth_lost() {
    for one_host in [true, false] {
        let mut world = World::with(8, 2, one_host, |_, _| {});
        let (writer, reader) = world.pair(Kind::Reliable);
        world.loss = 0.2;
        let start = world.now;
        world.stream(writer, 30_000, 128);
        world.until(ms(10_000), |world| world[1].count() == 30_000);
        assert_eq!(world[1].received(reader), through(30_000));
        assert!(world.now - start < ms(1_500), "{:?}", world.now - start);
    }
}

#[test]
fn a_lost_last_sample_is_repaired_within_tens_of_milliseconds() {
    let mut world = World::new(1, 2);
    let (writer, _) = world.pair(Kind::Reliable);
    for (count, pause) in [(1, 1_000), (2, 0), (3, 5), (4, 1_000)] {
        world.run(ms(pause));
        world.cut_off = vec![1];
        world[0].write(writer, 128);
        world.run(ms(0));
        world.cut_off.clear();
        world.until(ms(20), |world| world[1].count() == count);
    }
}

#[test]
fn a_reader_that_lost_the_writer_alone_catches_up_again() {
    let mut world = World::with(1, 2, false, |node, config| config.description.lease = ms([1_000, 60_000][node]));
    let (writer, reader) = world.pair(Kind::Durable);
    world.stream(writer, 3, 8);
    world.run(ms(100));
    world.cut_off = vec![1];
    world.until(ms(2_000), |world| world[1].remote.is_empty());
    world.cut_off.clear();
    world[0].write(writer, 8);
    world.until(ms(2_000), |world| world[1].count() == 7);
    assert_eq!(world[1].received(reader), [1, 2, 3, 1, 2, 3, 4]);
}
