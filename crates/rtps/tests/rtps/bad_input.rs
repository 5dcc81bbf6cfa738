//! Malformed and absurd datagrams are counted and dropped, and memory stays within its limits.

use trunkline_rtps::*;

use crate::discovery::with_every_policy;
use crate::foreign::*;
use crate::node::{Kind, payload};
use crate::world::{World, ms};

fn with_writer(kind: Kind) -> (Foreign, Guid) {
    let mut peer = Foreign::new(VendorId::FAST_DDS);
    let reader = peer.node.add(Role::Reader, kind);
    peer.announce(WRITER, kind);
    (peer, reader)
}

#[test]
fn each_malformed_datagram_is_counted_and_harms_nothing() {
    let (mut peer, reader) = with_writer(Kind::Reliable);
    let malformed = [
        vec![DATA],
        vec![DATA, 4, 0xff, 0xff, 0, 0],
        data(WRITER, 0, 4, &[0; 4]),
        data(WRITER, i64::MAX, 4, &[0; 4]),
        data(WRITER, 1, 12, &[0; 4]),
        data(WRITER, 1, 6, &parameter(0x70, &[0; 16])),
        data(WRITER, 1, 6, &list(&[parameter(0x4fff, &[])])),
        fragment(WRITER, 1, [0, 1, 8, 16], &[0; 8]),
        fragment(WRITER, 1, [1, 1, 0, 16], &[0; 8]),
        fragment(WRITER, 1, [u32::MAX, 0xffff, 0xffff, 16], &[0; 8]),
        fragment(WRITER, 1, [1, 2, 8, 16], &[0; 8]),
        heartbeat(5, 3, 1),
        heartbeat(1, i64::MAX, 1),
        gap(1, i64::MIN, &[0]),
        gap(1, 2, &[257, 0, 0, 0, 0, 0, 0, 0, 0, 0]),
        acknack([READER, WRITER], 0, -1, &[0, 1]),
    ];
    for (count, submessage) in (1..).zip(malformed) {
        peer.say(&[submessage]);
        assert_eq!(peer.node.participant.counters().malformed_datagrams, count);
    }
    peer.say(&[data(WRITER, 1, 4, &payload(1, 8))]);
    assert_eq!(peer.node.received(reader), [1]);
}

#[test]
fn huge_ranges_cost_no_time() {
    let (mut peer, reader) = with_writer(Kind::Reliable);
    peer.heard();
    peer.say(&[heartbeat(1, 1 << 62, 1)]);
    assert_eq!(peer.heard()[0].word(16), 256);
    peer.say(&[gap(1, 1 << 60, &[0]), heartbeat(1 << 61, 1 << 62, 2), data(WRITER, 1 << 61, 4, &payload(0, 8))]);
    assert_eq!((peer.node.received(reader), peer.node.lost()), (vec![1 << 61], 1 << 60));
}

#[test]
fn an_oversized_sample_is_lost_and_does_not_block_the_next() {
    let (mut peer, reader) = with_writer(Kind::Reliable);
    peer.say(&[heartbeat(1, 0, 1)]);
    peer.say(&[fragment(WRITER, 1, [1, 1, 8, u32::MAX], &[0; 8]), data(WRITER, 2, 4, &payload(2, 8))]);
    assert_eq!((peer.node.received(reader), peer.node.lost()), (vec![2], 1));
    assert_eq!(peer.node.participant.counters().oversized_fragments, 1);
}

#[test]
fn held_changes_are_bounded_and_the_next_in_order_still_gets_through() {
    let (mut peer, reader) = with_writer(Kind::Reliable);
    let held = limits::HELD_CHANGES_MAX as i64;
    (2..held + 12).for_each(|sequence| peer.say(&[data(WRITER, sequence, 4, &payload(sequence, 4))]));
    assert_eq!(peer.node.participant.counters().dropped_for_memory, 10);
    peer.say(&[fragment(WRITER, 1, [1, 1, 8, 8], &payload(1, 8))]);
    assert_eq!(peer.node.received(reader).len() as i64, held + 1);
}

#[test]
fn partial_samples_are_bounded_and_expire() {
    let (mut peer, _) = with_writer(Kind::Reliable);
    for key in 10..20 {
        let writer = EntityId([0, 0, key, 2]);
        peer.announce(writer, Kind::Reliable);
        peer.say(&[fragment(writer, 1, [1, 1, 8, 100 << 20], &[0; 8])]);
    }
    assert_eq!(peer.node.participant.counters().dropped_for_memory, 5);
    peer.node.now += limits::PARTIAL_IDLE_MAX;
    peer.node.call(|participant, io| participant.handle_timeout(io));
    assert_eq!(peer.node.participant.counters().abandoned_changes, 5);
}

#[test]
fn discovery_is_bounded() {
    let mut peer = Foreign::new(VendorId::FAST_DDS);
    peer.node.defers_links = true;
    let large = [parameter(0x3f00, &[0; 60_000])];
    (0..2_300_u32).for_each(|key| peer.announce_with(EntityId((key << 8 | 2).to_be_bytes()), &large));
    let refused = peer.node.participant.counters().refused_announcements as usize;
    assert!(refused > 0 && peer.node.remote.len() == 2_300 - refused);
    assert!(peer.node.remote.len() * 60_000 <= limits::DISCOVERY_BYTES_MAX);
}

/// Two participants in the middle of everything that the protocol does, and all that they sent.
fn busy(seed: u64) -> World {
    let mut world = World::new(seed, 2);
    (world.capture, world.loss) = (Some(Vec::new()), 0.2);
    let (writer, _) = world.pair(Kind::Durable);
    world.join(1, writer, Kind::BestEffort);
    let filtered = world[1].add_with(Role::Reader, Kind::Reliable, with_every_policy);
    world.confirm(writer, filtered);
    for bytes in [8, 3_000, 8, 12_000, 8, 8] {
        world[0].write(writer, bytes);
    }
    world.run(ms(1));
    world
}

#[test]
fn mutated_datagrams_never_panic() {
    let mut malformed = 0;
    for seed in 0..100 {
        let mut world = busy(seed);
        let captured = world.capture.take().unwrap();
        let mut random = fastrand::Rng::with_seed(seed);
        // Discovery is read only once, so half of the runs begin again.
        if seed.is_multiple_of(2) {
            world = World::new(seed, 2);
        }
        for (to, mut datagram) in captured.into_iter().cycle().take(600) {
            for _ in 0..random.usize(..4) {
                let reach = if random.bool() { datagram.len() } else { datagram.len().min(120) };
                let place = random.usize(..reach);
                match random.u8(..8) {
                    0 => datagram.truncate(place + 1),
                    1..4 => datagram[place] = random.u8(..),
                    4 => datagram[place] = datagram[place].wrapping_add(1),
                    _ => {
                        let extreme =
                            [0, 1, 0x3fff_ffff, 0x7fff_ffff, 0x8000_0000, u32::MAX][random.usize(..6)].to_le_bytes();
                        datagram[place & !3..].iter_mut().zip(extreme).for_each(|(byte, new)| *byte = new);
                    }
                }
            }
            let from = world[1 - to].address;
            world[to].call(|participant, io| participant.handle_datagram(io, from, &datagram));
            world.nodes.iter_mut().for_each(|node| node.outgoing.0.clear());
        }
        world.run(ms(20));
        malformed += world.nodes.iter().map(|node| node.participant.counters().malformed_datagrams).sum::<u64>();
    }
    assert!(malformed > 5_000, "{malformed}");
}
