//! Leases: inboxes, wills, shared subscriptions and their ends.

use trunkline_broker::{Identity, Lease, Outgoing, Topic, Will};
use trunkline_message::Address;

use crate::harness::{Node, Peer, Shape, Spec, ids};

const LINGER_MS: u64 = 10_000;

/// A connection with its inbox open, and whether its lease was resumed.
fn arrive(node: &Node, client_id: &str, afresh: bool, linger_ms: u64) -> (Peer, bool) {
    let mut peer = node.connect();
    let identity = Identity { client_id, user: None, connection_id: None, takes_over: true };
    assert!(peer.client.identify(&identity).is_ready());
    let is_resumed = peer.client.take_lease(Lease { afresh, linger_ms }).unwrap();
    peer.client.open_inbox(100).unwrap();
    (peer, is_resumed)
}

fn resume(node: &Node, client_id: &str) -> Peer {
    arrive(node, client_id, false, LINGER_MS).0
}

fn topic(pattern: &str) -> Topic {
    Topic { pattern: Address::topic(pattern), no_local: false, lasting: true, retroactive: false }
}

fn publish(node: &Node, topics: &[(u64, &str)]) {
    let mut sender = node.connect();
    topics.iter().for_each(|(id, name)| sender.send(&Spec::persistent(*id, Address::topic(*name))));
    sender.confirm(node);
}

fn will(id: u64, delay_ms: u64) -> Option<Will> {
    Some(Will { message: Spec::persistent(id, Address::queue("wills")).message(), retain: false, delay_ms })
}

/// Cuts the power once all that was done so far is on disk.
fn crash(mut node: Node) -> Node {
    node.checkpoint();
    node.after_power_cut(Shape::default())
}

#[test]
fn an_inbox_keeps_one_order_and_one_copy_across_its_topics_and_a_crash() {
    let node = Node::new(Shape::default());
    let mut peer = resume(&node, "a");
    for topic in [topic("x.>"), topic("x.y"), topic("z"), topic("gone"), Topic { lasting: false, ..topic("passing") }] {
        peer.client.listen(&topic).unwrap();
    }
    peer.client.unlisten(&Address::topic("gone")).unwrap();
    publish(&node, &[(1, "z"), (2, "x.y"), (3, "gone"), (4, "passing")]);
    let first = peer.receive(&node);
    assert_eq!(ids(&first), [1, 2, 4]);
    peer.accept(&first[..1]);
    drop(peer);
    publish(&node, &[(5, "passing"), (6, "z")]);

    let node = node.after_power_cut(Shape::default());
    publish(&node, &[(7, "gone"), (8, "x"), (9, "passing")]);
    let mut peer = node.connect();
    assert!(
        peer.client
            .identify(&Identity { client_id: "a", user: None, connection_id: None, takes_over: true })
            .is_ready()
    );
    assert!(peer.client.take_lease(Lease { afresh: false, linger_ms: 0 }).unwrap());
    assert_eq!([0, 1].map(|at| peer.client.inbox_holds(first[at].receipt.key())), [false, true]);
    peer.client.open_inbox(100).unwrap();
    let again = peer.receive(&node);
    assert_eq!((ids(&again), again[0].receipt.key()), (vec![2, 4, 6, 8], first[1].receipt.key()));
}

#[test]
fn a_leading_wildcard_skips_reserved_topics_and_no_local_is_for_each_topic() {
    let node = Node::new(Shape::default());
    let mut peer = resume(&node, "a");
    for (id, name) in [(1, "$kept"), (2, "kept")] {
        let message = Spec::persistent(id, Address::topic(name)).message();
        peer.client.send(Outgoing { retain: true, ..message.into() }).unwrap();
    }
    peer.client.listen(&Topic { no_local: true, retroactive: true, ..topic(">") }).unwrap();
    peer.client.listen(&topic("$named.*")).unwrap();
    peer.client.listen(&topic("echo")).unwrap();
    publish(&node, &[(3, "$other"), (4, "$named.x"), (5, "new")]);
    for (id, name) in [(6, "new"), (7, "echo")] {
        peer.send(&Spec { persistent: false, ..Spec::persistent(id, Address::topic(name)) });
    }
    assert_eq!(ids(&peer.receive(&node)), [2, 4, 5, 7]);
}

#[test]
fn a_lease_ends_with_all_that_it_holds_when_its_time_is_up_or_it_is_taken_afresh() {
    let mut node = Node::new(Shape::default());
    for (client_id, linger_ms) in [("brief", 0), ("short", 100), ("long", Lease::FOR_EVER), ("reset", LINGER_MS)] {
        let (mut peer, _) = arrive(&node, client_id, false, linger_ms);
        peer.client.listen(&topic("t")).unwrap();
        peer.client.put_note(peer.client.leased_key(b"own"), Some(vec![1])).unwrap();
    }
    publish(&node, &[(1, "t")]);
    node.advance(60);
    let mut node = crash(node);
    node.advance(60);
    for (client_id, afresh, lasts) in [("brief", false, 0), ("short", false, 0), ("long", false, 1), ("reset", true, 0)]
    {
        let (mut peer, is_resumed) = arrive(&node, client_id, afresh, 0);
        let notes = peer.client.notes(&peer.client.leased_key(b""));
        assert_eq!([is_resumed.into(), notes.len(), peer.receive(&node).len()], [lasts; 3], "{client_id}");
    }
    assert_eq!(node.connect().client.notes(b""), []);
}

#[test]
fn a_will_is_sent_once_after_its_delay_or_at_the_leases_end_unless_the_client_returns() {
    let mut node = Node::new(Shape::default());
    for (client_id, id, delay_ms) in [("now", 1, 0), ("later", 2, 500), ("back", 3, 500), ("ends", 4, 2 * LINGER_MS)] {
        resume(&node, client_id).client.set_will(will(id, delay_ms)).unwrap();
    }
    let mut polite = resume(&node, "polite");
    polite.client.set_will(will(5, 0)).unwrap();
    polite.client.set_will(None).unwrap();
    drop((polite, resume(&node, "back")));
    node.advance(499);
    assert_eq!(node.connect().drain(&node, "wills"), [1]);
    node.advance(1);
    assert_eq!(node.connect().drain(&node, "wills"), [2]);

    let mut connected = resume(&node, "connected");
    connected.client.set_will(will(6, 0)).unwrap();
    let mut node = crash(node);
    node.advance(1);
    assert_eq!(node.connect().drain(&node, "wills"), [6]);
    node.advance(LINGER_MS);
    assert_eq!(node.connect().drain(&node, "wills"), [4]);
}

#[test]
fn a_shared_subscription_lasts_as_long_as_a_member_and_can_hand_a_message_to_one() {
    let (node, pattern) = (Node::new(Shape::default()), Address::topic("*"));
    resume(&node, "kept").client.join("group", &pattern, 0).unwrap();
    arrive(&node, "brief", true, 0).0.client.join("group", &pattern, 0).unwrap();
    publish(&node, &[(1, "t"), (2, "$t"), (3, "t")]);
    let node = crash(node);
    let mut member = resume(&node, "kept");
    let consumer = member.client.join("group", &pattern, 10).unwrap();
    let shared = member.receive(&node);
    assert_eq!(ids(&shared), [1, 3]);
    member.client.move_to_inbox(shared[0].receipt, shared[0].message.amended(|_, _| {})).unwrap();
    member.client.leave("group", consumer).unwrap();
    publish(&node, &[(4, "t")]);
    member.client.join("group", &pattern, 10).unwrap();
    assert_eq!(ids(&member.receive(&node)), [1]);
}
