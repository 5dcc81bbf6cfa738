//! A queue's limits, against crashes and two-phase commits.

use std::sync::Arc;

use trunkline_broker::{BrokerError, Event, Outgoing, Policy, Sent, Settings, Subscribe, WhenFull, Xid};

use crate::harness::*;

/// Each queue holds two messages, and is named for what it does then.
fn configure(settings: &mut Settings) {
    let limited = |action| Policy { max_messages: Some(2), when_full: Some(action), ..Policy::default() };
    settings.policies = vec![
        policy("blocks", limited(WhenFull::Block)),
        policy("rejects", limited(WhenFull::Reject)),
        policy("drops", limited(WhenFull::DropOldest)),
        policy("diverts", limited(WhenFull::DeadLetter)),
        policy("topic://rejects", limited(WhenFull::Reject)),
    ];
}

fn shape() -> Shape {
    Shape { configure, commits_late: true, ..Shape::default() }
}

fn prepare(peer: &mut Peer, xid: &Xid, id: u64, to: &str) -> Result<Option<Sent>, BrokerError> {
    let transaction = Some(peer.client.begin_branch(xid)?.0);
    peer.client.send(Outgoing { transaction, ..Spec::persistent(id, address(to)).message().into() })?;
    peer.client.prepare_branch(xid)
}

fn is_unparked(peer: &mut Peer, node: &Node) -> bool {
    peer.all_events(node).iter().any(|event| matches!(event, Event::Unparked { result: Ok(()), .. }))
}

#[test]
fn sends_to_other_queues_go_in_batches_while_one_is_parked() {
    let node = Node::new(shape());
    let mut peer = node.connect();
    for (id, to) in (0..).zip(["blocks", "blocks", "blocks", "free", "free", "blocks"]) {
        peer.send(&Spec { persistent: false, ..Spec::persistent(id, address(to)) });
    }
    peer.client.flush();
    assert_eq!(peer.client.take_streamed_count(), 2);
    let drained = ["free", "blocks", "blocks"].map(|queue| peer.drain(&node, queue));
    assert_eq!(drained, [[3, 4], [0, 1], [2, 5]]);
}

#[test]
fn a_crash_right_after_an_arrival_leaves_no_queue_over_its_limit() {
    for (queue, kept, dead) in [("drops", [3, 2], &[][..]), ("diverts", [1, 2], &[3])] {
        let node = Node::new(shape());
        let mut peer = node.connect();
        let spec = |id, priority| Spec { priority, ..Spec::persistent(id, address(queue)) };
        [1, 2].into_iter().for_each(|id| peer.send(&spec(id, 4)));
        peer.confirm(&node);
        let before = node.last_record();
        peer.send(&spec(3, 9));
        peer.client.flush();
        let node = node.after_losing_tail(before, 1, shape());
        assert_eq!(node.connect().drain(&node, queue), kept);
        assert_eq!(node.connect().drain(&node, DEAD_LETTER_QUEUE), dead);
    }
}

#[test]
fn prepared_branches_hold_their_room_through_a_crash_and_the_next_one_waits() {
    let node = Node::new(shape());
    let mut peer = node.connect();
    [1, 2].into_iter().for_each(|id| assert_eq!(prepare(&mut peer, &xid(id), id, "blocks").unwrap(), Some(Sent::Done)));
    peer.confirm(&node);
    let node = node.after_power_cut(shape());
    let (mut peer, mut manager) = (node.connect(), node.connect());
    assert!(matches!(prepare(&mut peer, &xid(3), 3, "blocks"), Ok(Some(Sent::Parked(_)))));
    manager.client.commit_branch(&xid(1), false).unwrap();
    assert!(!is_unparked(&mut peer, &node));
    manager.client.roll_back_branch(&xid(2)).unwrap();
    assert!(is_unparked(&mut peer, &node));
    manager.client.commit_branch(&xid(3), false).unwrap();
    assert_eq!(manager.drain(&node, "blocks"), [1, 3]);
}

#[test]
fn a_branch_does_not_wait_for_room_that_its_own_transaction_holds() {
    let node = Node::new(shape());
    let mut peer = node.connect();
    for id in 1..=3 {
        let branch = Xid { branch_qualifier: Arc::from([id as u8]), ..xid(1) };
        assert_eq!(prepare(&mut peer, &branch, id, "blocks").unwrap(), Some(Sent::Done));
    }
}

#[test]
fn branches_that_fit_one_by_one_are_not_all_prepared() {
    for to in ["rejects", "topic://rejects"] {
        let node = Node::new(shape());
        let mut peer = node.connect();
        peer.client
            .subscribe(&Subscribe { selector: Some("colour >= 0".into()), ..Subscribe::new(address(to), 0) })
            .unwrap();
        assert_eq!([1, 2, 3].map(|id| prepare(&mut peer, &xid(id), id, to).is_ok()), [true, true, false], "{to}");
        assert!(peer.client.send(Spec::persistent(4, address(to)).message().into()).is_err(), "{to}");
    }
}
