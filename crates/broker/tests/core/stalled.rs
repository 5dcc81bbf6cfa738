//! A stream of non-persistent messages behind a consumer that has stopped, which is packed as it comes.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use fastrand::Rng;
use trunkline_broker::Subscribe;
use trunkline_message::{Group, Message, Serial};

use crate::harness::*;

fn node() -> Node {
    Node::new(Shape { memory_limit_bytes: 4 << 20, ..Shape::default() })
}

#[test]
fn messages_that_are_alike_take_little_more_disk_than_their_differences() {
    const COUNT: u64 = 20_000;
    let node = node();
    let mut peer = node.connect();
    peer.client.subscribe(&Subscribe::new(address("topic://prices.of.the.day"), 0)).unwrap();
    let before_bytes = node.store.disk.used_bytes();
    let spec =
        |id| Spec { persistent: false, size_bytes: 16, ..Spec::persistent(id, address("topic://prices.of.the.day")) };
    for id in 0..COUNT {
        peer.send(&spec(id));
        (id % 200 == 0).then(|| peer.client.flush());
    }
    let each_bytes = (node.store.disk.used_bytes() - before_bytes) / COUNT;
    assert!((10..spec(0).message().bytes().len() as u64 + 8).contains(&each_bytes), "each takes {each_bytes} bytes");
}

#[test]
fn whatever_interrupts_the_stream_all_of_it_comes_back_in_order() {
    for seed in 0..4 {
        let (mut node, mut rng) = (node(), Rng::with_seed(seed));
        let mut peer = node.connect();
        let consumer = peer.client.subscribe(&Subscribe::new(address("q"), 0)).unwrap();
        let mut waiting = BTreeMap::new();
        let mut run = Spec { persistent: false, ..Spec::persistent(0, address("q")) };
        for round in (0..60).rev() {
            run.priority = if rng.u8(..6) == 0 { 7 } else { 4 };
            run.expires_ms = if rng.u8(..6) == 0 { node.now_ms + rng.u64(1..2000) } else { 0 };
            run.group = (rng.u8(..20) == 0).then(|| Group::new(b"group", 0));
            for _ in 0..rng.usize(..600) {
                (run.id, run.size_bytes, run.persistent) = (run.id + 1, rng.usize(..200), rng.u16(..2000) == 0);
                peer.send(&run);
                waiting.insert((Reverse(run.priority), run.id), run.clone());
            }
            peer.client.flush();
            node.advance(100);
            waiting.retain(|_, spec| !spec.has_expired(node.now_ms));
            let count = if round == 0 || round == 30 { waiting.len() } else { rng.usize(..100).min(waiting.len()) };
            peer.client.grant(consumer, count as u32);
            let received = peer.receive(&node);
            assert_eq!(received.len(), count, "seed {seed}");
            for delivery in &received {
                let sent = waiting.pop_first().unwrap().1.message();
                assert_eq!(Message::encode(&delivery.message), sent.encode(), "seed {seed}");
            }
            peer.accept(&received);
        }
        peer.client.flush();
        assert_eq!(node.connect().drain(&node, "q"), [0_u64; 0]);
    }
}

#[test]
fn equal_messages_are_all_counted_and_come_back_within_the_memory_limit() {
    const COUNT: u64 = 1000;
    let node = node();
    let mut peer = node.connect();
    let consumer = peer.client.subscribe(&Subscribe::new(address("q"), 0)).unwrap();
    let spec = Spec { persistent: false, size_bytes: 16 << 10, ..Spec::persistent(0, address("q")) };
    for sequence in 0..COUNT {
        let mut message = spec.message();
        message.envelope.serial = Serial { source: 1, sequence };
        peer.client.send(message.into()).unwrap();
        (sequence % 20 == 0).then(|| peer.client.flush());
    }
    peer.client.flush();
    assert_eq!(node.broker.destination(&address("q")).unwrap().counts.enqueued, COUNT);
    for first in (0..COUNT).step_by(10) {
        peer.client.grant(consumer, 10);
        let received = peer.receive(&node);
        assert_eq!(ids(&received), Vec::from_iter(first..first + 10));
        assert!(node.broker.memory_used_bytes() < 1 << 20, "{} bytes", node.broker.memory_used_bytes());
        peer.accept(&received);
    }
}
