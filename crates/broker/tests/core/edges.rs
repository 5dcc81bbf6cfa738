//! The core's fixed bounds on bytes and on requests, each met and then passed.

use std::sync::Arc;

use trunkline_broker::{BrokerError, Outgoing, Router, Sent, Subscribe};
use trunkline_filter::Selector;
use trunkline_message::{Address, Chunks};

use crate::harness::*;

const GB: u64 = 1 << 30;

fn roomy_node() -> Node {
    Node::new(Shape { segment_bytes: 16 << 20, memory_limit_bytes: 512 << 20, ..Shape::default() })
}

/// Sends messages of the given sizes. Their bodies are the few chunks of one real upload, and nothing reads them.
fn send_giants(node: &Node, to: &str, sizes_bytes: &[u64]) -> Vec<Sent> {
    let (mut peer, real) = (node.connect(), Spec { size_bytes: 1000, ..Spec::persistent(0, address("real")) });
    send_in_pieces(&mut peer.client, real.message().into()).unwrap();
    peer.client.subscribe(&Subscribe { streams: true, ..Subscribe::new(address("real"), 1) }).unwrap();
    let records = peer.receive(node)[0].message.chunks().unwrap().records.clone();
    let send = |(id, size_bytes): (u64, &u64)| {
        let head = Spec::persistent(id, address(to)).message();
        let chunks = Chunks { size_bytes: size_bytes - head.bytes().len() as u64, records: records.clone() };
        peer.client.send(head.amended(|_, amendments| amendments.chunks = Some(chunks)).into()).unwrap()
    };
    (1..).zip(sizes_bytes).map(send).collect()
}

fn assert_sends_wait_past_ten_gigabytes(prepare: impl Fn(&Node, &mut Peer)) {
    for (excess_bytes, fits) in [(0, true), (1, false)] {
        let node = Node::new(Shape::default());
        let mut peer = node.connect();
        prepare(&node, &mut peer);
        let sent = send_giants(&node, "topic://t", &[3 * GB, 3 * GB, 3 * GB, GB + excess_bytes]);
        assert_eq!(Vec::from_iter(sent.iter().map(|sent| *sent == Sent::Done)), [true, true, true, fits]);
    }
}

#[test]
fn a_subscription_holds_ten_gigabytes() {
    assert_sends_wait_past_ten_gigabytes(|_, peer| {
        peer.client.subscribe(&Subscribe::new(address("topic://t"), 0)).unwrap();
    });
}

#[test]
fn ten_gigabytes_wait_for_another_broker() {
    struct AllToOne;
    impl Router for AllToOne {
        fn brokers_wanting(&self, _: &Address) -> Vec<(u64, Option<Vec<Selector>>)> {
            vec![(1, None)]
        }
    }
    assert_sends_wait_past_ten_gigabytes(|node, peer| {
        peer.client.set_trunk(1, true).unwrap();
        node.broker.set_router(Arc::new(AllToOne));
    });
}

#[test]
fn no_message_counts_as_more_than_four_gigabytes() {
    for (size_bytes, counted_bytes) in [(4 * GB - 2, 4 * GB - 2), (4 * GB, 4 * GB - 1), (16 * GB, 4 * GB - 1)] {
        let node = Node::new(Shape::default());
        send_giants(&node, "q", &[size_bytes]);
        assert_eq!(node.broker.destination(&address("q")).unwrap().counts.bytes, counted_bytes);
    }
}

#[test]
fn a_sender_waits_while_eight_megabytes_of_the_log_are_unwritten() {
    let node = roomy_node();
    let mut peer = node.connect();
    let is_held_up = |id: &u64| {
        peer.send(&Spec { size_bytes: 128 << 10, ..Spec::persistent(*id, address("q")) });
        peer.client.is_ahead_of_disk()
    };
    assert_eq!((1..100).find(is_held_up), Some(64));
    node.store.commit();
    assert!(peer.take_wake() && !peer.client.is_ahead_of_disk());
}

#[test]
fn a_transactions_messages_past_a_megabyte_wait_in_the_log() {
    let node = roomy_node();
    let mut peer = node.connect();
    peer.client.create_destination(&address("q")).unwrap();
    let transaction = Some(peer.client.begin_branch(&xid(1)).unwrap().0);
    let is_logged = |id: &u64| {
        let (spec, before) = (Spec { size_bytes: 64 << 10, ..Spec::persistent(*id, address("q")) }, node.last_record());
        peer.client.send(Outgoing { transaction, ..spec.message().into() }).unwrap();
        node.last_record() > before
    };
    assert_eq!(Vec::from_iter((1..=18).filter(is_logged)), [16, 17, 18]);
    peer.client.prepare_branch(&xid(1)).unwrap();
    peer.client.commit_branch(&xid(1), false).unwrap();
    assert_eq!(peer.drain(&node, "q"), Vec::from_iter(1..=18));
}

#[test]
fn a_request_to_the_scheduler_is_refused_while_10_000_wait() {
    let node = roomy_node();
    let (mut peer, request) = (node.connect(), || scheduler_request("BROWSE", None, Some(address("answers"))));
    (0..10_000).for_each(|_| _ = peer.client.send(request().into()).unwrap());
    assert!(matches!(peer.client.send(request().into()), Err(BrokerError::OverLimit { max: 10_000, .. })));
    peer.client.flush();
    peer.client.send(request().into()).unwrap();
}
