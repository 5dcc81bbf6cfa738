//! The limits of `docs/limits.md`, each at its value and just past it.

use trunkline_rtps::*;

use crate::foreign::*;
use crate::node::{Kind, payload, through};
use crate::world::{World, ms};

const KB: usize = 1 << 10;
const MB: usize = 1 << 20;
const FINAL: u8 = 2;

fn found_count(peer: &Foreign) -> usize {
    peer.node.events.iter().filter(|event| matches!(event, Event::ParticipantFound(_))).count()
}

#[test]
fn a_sample_is_reassembled_up_to_its_limit() {
    for (writer, limit) in [(WRITER, 128 * MB), (SUBSCRIPTIONS, 5 * MB)] {
        for excess in [0, 1] {
            let mut peer = Foreign::new(VendorId::FAST_DDS);
            peer.node.add(Role::Reader, Kind::Reliable);
            peer.announce(WRITER, Kind::Reliable);
            peer.say(&[fragment(writer, 1, [1, 1, 8, limit as u32 + excess], &[0; 8])]);
            let counters = peer.node.participant.counters();
            assert_eq!((counters.oversized_fragments, counters.dropped_for_memory), (excess.into(), 0), "{limit}");
        }
    }
}

#[test]
fn a_writer_has_room_until_so_much_is_unacknowledged() {
    for (count, bytes) in [(8191, 1), (1, 4 * MB - 1)] {
        let mut world = World::new(1, 2);
        let (writer, _) = world.pair(Kind::Reliable);
        (0..count).for_each(|_| _ = world[0].queue(writer, bytes));
        assert!(world[0].participant.has_room(writer.entity));
        world[0].queue(writer, 1);
        assert!(!world[0].participant.has_room(writer.entity));
    }
}

#[test]
fn one_report_of_losses_gets_1024_repairs_at_most() {
    let repairs = [1023, 1024, 1025].map(|asked: u32| {
        let mut peer = Foreign::new(VendorId::FAST_DDS);
        let writer = peer.node.add(Role::Writer, Kind::Reliable);
        peer.announce(READER, Kind::Reliable);
        let ends = [READER, writer.entity];
        peer.say(&[acknack(ends, FINAL, 1, &[0, 1])]);
        (0..256).for_each(|_| _ = peer.node.queue(writer, 4));
        peer.node.flush(writer);
        let requests = (0..asked.div_ceil(256)).map(|index| {
            let bits = (asked - 256 * index).min(256);
            acknack(ends, FINAL, 1, &[vec![bits], vec![u32::MAX; bits.div_ceil(32) as usize], vec![2 + index]].concat())
        });
        peer.say(&requests.collect::<Vec<_>>());
        peer.node.participant.counters().retransmissions
    });
    assert_eq!(repairs, [1023, 1024, 1024]);
}

#[test]
fn a_best_effort_reader_keeps_four_partial_samples() {
    for (count, expected) in [(4, vec![1, 2, 3, 4]), (5, vec![2, 3, 4, 5])] {
        let mut peer = Foreign::new(VendorId::FAST_DDS);
        let reader = peer.node.add(Role::Reader, Kind::BestEffort);
        peer.announce(WRITER, Kind::BestEffort);
        for (number, part) in [(1, 0..8), (2, 8..16)] {
            for sequence in 1..=count {
                peer.say(&[fragment(WRITER, sequence, [number, 1, 8, 16], &payload(sequence, 16)[part.clone()])]);
            }
        }
        assert_eq!(peer.node.received(reader), expected);
    }
}

#[test]
fn samples_wait_for_their_writers_match_up_to_4_mb_and_for_two_seconds() {
    // With what is noted of each, 127 of them are just under the limit.
    for (count, wait, expected) in [(127, 2_000, 127), (128, 2_000, 127), (1, 2_001, 0)] {
        let mut peer = Foreign::new(VendorId::FAST_DDS);
        let reader = peer.node.add(Role::Reader, Kind::BestEffort);
        (1..=count).for_each(|sequence| peer.say(&[data(WRITER, sequence, 4, &payload(sequence, 32 * KB))]));
        peer.node.now += ms(wait);
        peer.node.call(|participant, io| participant.handle_timeout(io));
        peer.announce(WRITER, Kind::BestEffort);
        assert_eq!(peer.node.received(reader), through(expected));
    }
}

#[test]
fn sixteen_locators_of_a_kind_are_read() {
    for count in [16, 17] {
        let locator = |port| parameter(0x48, &words(&[1, port, 0, 0, 0, 0xefff_0001]));
        let mut peer = Foreign::unknown(VendorId::FAST_DDS);
        peer.say(&[data(PARTICIPANTS, 1, 4, &participant_payload(&Vec::from_iter((1..=count).map(locator))))]);
        let [Event::ParticipantFound(found)] = &peer.node.events[..] else { panic!("{:?}", peer.node.events) };
        let ports = found.data_locators.multicast.iter().map(|locator| locator.port());
        assert_eq!(Vec::from_iter(ports), Vec::from_iter(1..=16));
    }
}

#[test]
fn our_announcement_is_sent_up_to_65_000_bytes() {
    let announce = |user_bytes| {
        let mut node = Foreign::unknown(VendorId::FAST_DDS).node;
        node.call(|participant, io| participant.set_user_data(io, vec![7; user_bytes]));
        let (_, datagram) = node.outgoing.0.pop().unwrap();
        let payload_at = datagram.windows(8).position(|bytes| bytes == [0, 3, 0, 0, 0x15, 0, 4, 0]).unwrap();
        (datagram.len() - payload_at, node.participant.counters().refused_announcements)
    };
    let room = 65_000 - (announce(4).0 - 4);
    assert_eq!(announce(room), (65_000, 0));
    assert_eq!(announce(room + 1).1, 1);
}

#[test]
fn a_peers_announcement_is_read_up_to_256_kb() {
    for (size, expected) in [(256 * KB, 1), (256 * KB + 4, 0)] {
        let mut fillers = vec![parameter(0x3f00, &[0; 60_000]); 4];
        fillers.push(parameter(0x3f00, &vec![0; size - participant_payload(&fillers).len() - 4]));
        let (mut peer, payload) = (Foreign::unknown(VendorId::CYCLONE), participant_payload(&fillers));
        for (number, part) in (1..).zip(payload.chunks(60_000)) {
            peer.say(&[fragment(PARTICIPANTS, 1, [number, 1, 60_000, size as u32], part)]);
        }
        assert_eq!(found_count(&peer), expected);
    }
}

#[test]
fn sixteen_announcements_may_be_in_fragments_at_once() {
    for (count, expected) in [(16, 1), (17, 0)] {
        let (mut peer, payload) = (Foreign::unknown(VendorId::CYCLONE), participant_payload(&[]));
        let (size, (head, tail)) = (payload.len() as u32, payload.split_at(100));
        (1..=count).for_each(|sequence| peer.say(&[fragment(PARTICIPANTS, sequence, [1, 1, 100, size], head)]));
        peer.say(&[fragment(PARTICIPANTS, 1, [2, 1, 100, size], tail)]);
        assert_eq!(found_count(&peer), expected);
    }
}

#[test]
#[ignore = "it takes several seconds"]
fn participants_past_4096_are_ignored() {
    let mut peer = Foreign::unknown(VendorId::FAST_DDS);
    for number in 0..4097_u32 {
        let mut payload = participant_payload(&[]);
        // The start of its GUID.
        payload[8..12].copy_from_slice(&number.to_be_bytes());
        peer.say(&[data(PARTICIPANTS, 1, 4, &payload)]);
        peer.node.outgoing.0.clear();
    }
    assert_eq!((found_count(&peer), peer.node.participant.counters().refused_announcements), (4096, 1));
}

#[test]
#[ignore = "it takes most of a second"]
fn a_silent_participant_hears_of_the_last_16_384_deletions() {
    for (count, stale_count) in [(16_384, 0), (16_385, 1)] {
        let mut world = World::new(1, 2);
        let first = world[0].add(Role::Writer, Kind::Reliable);
        world.until(ms(1_000), |world| world[1].remote.len() == 1);
        world.cut_off = vec![1];
        world[0].call(|participant, io| participant.remove_endpoint(io, first.entity));
        for _ in 1..count {
            world[0].local.clear();
            let writer = world[0].add(Role::Writer, Kind::Reliable);
            world[0].call(|participant, io| participant.remove_endpoint(io, writer.entity));
        }
        world.run(ms(1));
        world.cut_off.clear();
        world.run(ms(5_000));
        assert_eq!(world[1].remote.len(), stale_count);
    }
}
