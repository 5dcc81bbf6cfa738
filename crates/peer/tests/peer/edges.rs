//! The limits of `docs/jms-over-dds.md`, each at its value and just past it.

use trunkline_message::{Address, AddressKind};
use trunkline_peer::frame::{Beat, Frame, Position, Want};
use trunkline_peer::limits::LEASE;
use trunkline_peer::machine::Exchange;
use trunkline_peer::{Envelope, Fault};

use crate::world::{World, envelope};

const MOMENT_MS: u64 = 1000;

fn temporary(number: usize) -> Address {
    Address::parse(&format!("temp-queue://{number}"), AddressKind::Queue)
}

#[test]
fn a_consumer_has_32_mb_on_its_way_whatever_its_prefetch() {
    for (shortfall, expected) in [(1, 3), (0, 2)] {
        let mut world = World::new(1, &[false]);
        let half = (16 << 20) - 384 - "queue://q".len();
        for size in [half, half - shortfall, 0] {
            world.send(0, Envelope { body: vec![0; size], ..envelope("q", 1, 1) });
        }
        let consumer = world.open(0, "q", 10, Want::default());
        world.run(MOMENT_MS);
        assert_eq!(world.processes[0].inboxes[&consumer].len(), expected);
        world.processes[0].node.settle(consumer, &[1], None);
        world.run(MOMENT_MS);
        assert_eq!(world.processes[0].inboxes[&consumer].len(), 3);
    }
}

#[test]
fn the_reason_for_a_rejection_is_cut_after_4096_characters() {
    for length in [4096, 4097] {
        let mut world = World::new(1, &[false]);
        world.send(0, envelope("q", 1, 1));
        let [consumer, dead] = ["q", "ActiveMQ.DLQ"].map(|queue| world.open(0, queue, 1, Want::default()));
        world.run(MOMENT_MS);
        world.processes[0].node.reject(consumer, &[1], &"é".repeat(length));
        world.run(MOMENT_MS);
        assert_eq!(world.processes[0].inboxes[&dead][0].envelope.properties[0].text, "é".repeat(4096));
    }
}

#[test]
fn a_consumer_past_16_384_is_refused() {
    let mut node = World::new(1, &[false]).processes.remove(0).node;
    let mut open = |consumer| node.open_consumer(Want { consumer, destination: "q".into(), ..Want::default() }, 0);
    (0..16_384).try_for_each(&mut open).unwrap();
    assert_eq!(open(16_384).unwrap_err().fault, Fault::Limit);
}

#[test]
fn a_temporary_destination_past_16_384_is_refused() {
    let mut node = World::new(1, &[false]).processes.remove(0).node;
    (0..16_384).try_for_each(|number| node.create_temporary(&temporary(number))).unwrap();
    assert_eq!(node.create_temporary(&temporary(16_384)).unwrap_err().fault, Fault::Limit);
    node.delete_temporary(&temporary(0));
    node.create_temporary(&temporary(16_384)).unwrap();
}

#[test]
fn a_peer_past_1024_is_not_heard_until_another_has_gone() {
    let mut exchange = Exchange::new(5000, None, LEASE);
    let beat = |sender| {
        let channels = vec![Position { peer: 5000, epoch: 1, ..Position::default() }];
        Frame { sender, beat: Some(Beat { lease_ms: 6000, channels, ..Beat::default() }), ..Frame::default() }
    };
    (1..=1025).for_each(|sender| exchange.handle_frame(beat(sender), 0));
    assert_eq!([1024, 1025].map(|peer| exchange.epoch(peer)), [Some(1), None]);
    exchange.end(1);
    exchange.handle_frame(beat(1025), 0);
    assert!(exchange.poll_frame().unwrap().beat.as_ref().unwrap().channels.iter().any(|one| one.peer == 1025));
}
