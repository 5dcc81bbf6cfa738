//! What the outside sees waits for the commit, and whoever waits is woken.

use trunkline_broker::{Origin, Outgoing, Subscribe};
use trunkline_message::Address;

use crate::harness::{Node, Peer, Shape, Spec, deliveries, ids};

fn late_node() -> Node {
    Node::new(Shape { commits_late: true, ..Shape::default() })
}

fn order(id: u64) -> Spec {
    Spec::persistent(id, Address::queue("orders"))
}

/// A consumer that has found nothing to do.
fn idle_consumer(node: &Node, address: Address, credit: u32) -> Peer {
    let mut peer = node.connect();
    peer.client.subscribe(&Subscribe::new(address, credit)).unwrap();
    assert!(peer.receive(node).is_empty());
    peer
}

/// Checks that all that `peer` has done is confirmed at the next commit, and no sooner.
fn assert_waits_for_commit(peer: &mut Peer, node: &Node) {
    let barrier = peer.client.barrier().unwrap();
    peer.client.flush();
    node.store.sync();
    assert!(!peer.client.has_passed(barrier) && !peer.take_wake());
    node.store.commit();
    assert!(peer.take_wake() && peer.client.has_passed(barrier));
}

#[test]
fn confirmation_and_delivery_wait_for_the_commit_and_nothing_overtakes() {
    let node = late_node();
    let (mut producer, mut consumer) = (node.connect(), idle_consumer(&node, Address::queue("orders"), 10));
    producer.send(&order(1));
    producer.client.flush();
    producer.send(&Spec { persistent: false, ..order(2) });
    producer.client.flush();
    node.store.sync();
    assert!(consumer.events().is_empty() && !consumer.take_wake());
    assert_waits_for_commit(&mut producer, &node);
    assert!(consumer.take_wake());
    let received = deliveries(consumer.events());
    assert_eq!(ids(&received), [1, 2]);
    consumer.accept(&received);
    assert_waits_for_commit(&mut consumer, &node);
}

#[test]
fn a_non_persistent_message_wakes_each_subscriber_without_the_disk() {
    let node = late_node();
    let mut subscribers = [(); 3].map(|()| idle_consumer(&node, Address::topic("news"), 10));
    let mut producer = node.connect();
    for id in 1..=3 {
        producer.send(&Spec { persistent: false, ..Spec::persistent(id, Address::topic("news")) });
        producer.client.flush();
        for subscriber in &mut subscribers {
            assert!(subscriber.take_wake());
            assert_eq!(ids(&deliveries(subscriber.events())), [id]);
        }
    }
}

fn send_with_origin(peer: &mut Peer) {
    let origin = Some(Origin { producer: peer.client.producer(b"p"), sequence: 1 });
    peer.client.send(Outgoing { origin, ..order(1).message().into() }).unwrap();
}

#[test]
fn a_resend_is_not_confirmed_after_the_log_has_discarded_the_original() {
    let node = late_node();
    send_with_origin(&mut node.connect());
    node.store.late.as_ref().unwrap().discard_uncommitted();
    let mut peer = node.connect();
    send_with_origin(&mut peer);
    let barrier = peer.client.barrier().unwrap();
    node.store.commit();
    assert!(!peer.client.has_passed(barrier));
}

#[test]
fn a_resend_is_confirmed_only_once_the_original_is_committed() {
    let node = late_node();
    let mut peers = [node.connect(), node.connect()];
    peers.iter_mut().for_each(send_with_origin);
    assert_waits_for_commit(&mut peers[1], &node);
    assert_eq!(peers[0].drain(&node, "orders"), [1]);
}

#[test]
fn a_second_deletion_is_confirmed_only_once_the_first_is_committed() {
    let node = late_node();
    let mut peers = [node.connect(), node.connect()];
    peers[0].send(&order(1));
    peers[0].confirm(&node);
    peers.iter_mut().for_each(|peer| peer.client.delete_destination(&Address::queue("orders")).unwrap());
    assert_waits_for_commit(&mut peers[1], &node);
}

#[test]
fn a_stopped_broker_delivers_nothing_that_it_could_not_flag() {
    let node = late_node();
    let mut peer = node.connect();
    peer.send(&order(1));
    peer.confirm(&node);
    node.store.late.as_ref().unwrap().discard_uncommitted();
    peer.client.subscribe(&Subscribe::new(Address::queue("orders"), 1)).unwrap();
    assert!(peer.receive(&node).is_empty());
}

#[test]
fn what_a_dropped_connection_held_wakes_the_next_consumer() {
    let node = late_node();
    let mut first = idle_consumer(&node, Address::queue("orders"), 10);
    first.send(&order(1));
    assert_eq!(ids(&first.receive(&node)), [1]);
    let mut second = idle_consumer(&node, Address::queue("orders"), 10);
    drop(first);
    node.store.commit();
    assert!(second.take_wake());
    let received = deliveries(second.events());
    assert_eq!((ids(&received), received[0].redeliveries), (vec![1], 1));
}

#[test]
fn a_checkpoint_takes_effect_only_once_all_that_it_reflects_is_committed() {
    let mut node = late_node();
    node.connect().send(&order(1));
    node.checkpointer.begin(node.now_ms).unwrap();
    node.store.sync();
    assert!(!node.checkpointer.try_finish().unwrap());
    assert!(node.store.log.checkpoint().unwrap().is_none());
    node.store.commit();
    assert!(node.checkpointer.try_finish().unwrap());
}

/// The most messages of 256 KB that one commit lets go to each of some consumers, which have a backlog each.
fn most_for_one_commit(memory_limit_bytes: usize, consumer_count: usize) -> Vec<usize> {
    let node = Node::new(Shape { commits_late: true, memory_limit_bytes, segment_bytes: 8 << 20, ..Shape::default() });
    let mut producer = node.connect();
    let mut backlog = |number| {
        let queue = Address::queue(format!("large.{number}"));
        (1..=14).for_each(|id| producer.send(&Spec { size_bytes: 256 << 10, ..Spec::persistent(id, queue.clone()) }));
        producer.confirm(&node);
        let mut consumer = node.connect();
        consumer.client.subscribe(&Subscribe::new(queue, 100)).unwrap();
        consumer
    };
    let mut consumers: Vec<_> = (0..consumer_count).map(&mut backlog).collect();
    let mut counts = vec![Vec::new(); consumer_count];
    for _ in 0..6 {
        consumers.iter_mut().zip(&mut counts).for_each(|(peer, counts)| counts.push(deliveries(peer.events()).len()));
        node.store.commit();
    }
    assert!(counts.iter().all(|counts| counts.iter().sum::<usize>() == 14), "{counts:?}");
    counts.into_iter().filter_map(|counts| counts.into_iter().max()).collect()
}

#[test]
fn a_few_consumers_that_wait_only_for_the_disk_get_more_for_each_commit_if_there_is_memory() {
    assert_eq!(most_for_one_commit(512 << 20, 5), [10, 10, 10, 10, 4]);
    assert_eq!(most_for_one_commit(16 << 20, 1), [4]);
}
