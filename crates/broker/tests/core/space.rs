//! The disk holds little more than what is still wanted, and a full one can be drained.

use trunkline_broker::Subscribe;
use trunkline_message::Address;

use crate::harness::{Node, Shape, Spec, ids};

fn bulky(id: u64) -> Spec {
    Spec { size_bytes: 4000, ..Spec::persistent(id, Address::queue("busy")) }
}

#[test]
fn old_messages_do_not_pin_the_disk() {
    let shape = Shape::default();
    let mut node = Node::new(shape);
    let mut peer = node.connect();
    // Forty segments' worth passes through, and leaves a straggler in each.
    for round in 0..80 {
        peer.send(&Spec::persistent(round, Address::queue("idle")));
        (0..32).for_each(|id| peer.send(&bulky(id)));
        assert_eq!(peer.drain(&node, "busy").len(), 32);
        node.checkpointer.poll(node.now_ms).unwrap();
        let used_bytes = node.store.disk.used_bytes();
        assert!(used_bytes < 5 * shape.segment_bytes, "{used_bytes} bytes are in use in round {round}");
    }
    let node = node.after_power_cut(shape);
    assert_eq!(node.connect().drain(&node, "idle"), (0..80).collect::<Vec<_>>());
}

#[test]
fn a_full_disk_refuses_sends_until_consumers_have_drained_it() {
    let mut node = Node::new(Shape::default());
    node.store.disk.set_capacity(2 << 20);
    let mut peer = node.connect();
    let mut sent = 0;
    let refusal = loop {
        match peer.client.send(bulky(sent).message().into()) {
            Ok(_) => peer.confirm(&node),
            Err(error) => break error,
        }
        sent += 1;
    };
    assert!(refusal.is_out_of_room() && sent > 200, "after {sent} messages: {refusal}");
    let consumer = peer.client.subscribe(&Subscribe::new(Address::queue("busy"), 0)).unwrap();
    for id in 0..sent {
        peer.client.grant(consumer, 1);
        let received = peer.receive(&node);
        assert_eq!(ids(&received), [id]);
        peer.accept(&received);
        peer.confirm(&node);
        node.advance(100);
        node.checkpointer.poll(node.now_ms).unwrap();
    }
    node.checkpoint();
    (0..sent / 2).for_each(|id| peer.send(&bulky(id)));
}
