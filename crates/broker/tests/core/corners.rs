//! Where two features meet, or one meets a crash at a bad moment.

use trunkline_broker::{Outcome, Outgoing, Policy, Sent, Settings, Subscribe, Subscription, SubscriptionName};
use trunkline_message::{Address, Message, Value};

use crate::harness::*;

fn node_with(configure: fn(&mut Settings)) -> Node {
    Node::new(Shape { configure, ..Shape::default() })
}

fn message(id: u64, to: &str, properties: &[(&str, Value)]) -> Message {
    Spec::persistent(id, address(to)).message_with(properties)
}

fn send(peer: &mut Peer, id: u64, to: &str, properties: &[(&str, Value)]) {
    peer.client.send(message(id, to, properties).into()).unwrap();
}

/// Receives what a queue has now, and no more.
fn take(peer: &mut Peer, node: &Node, queue: &str) -> Vec<trunkline_broker::Receipt> {
    let consumer = peer.client.subscribe(&Subscribe::new(Address::queue(queue), u32::MAX)).unwrap();
    let receipts = peer.receive(node).iter().map(|delivery| delivery.receipt).collect();
    peer.client.revoke(consumer);
    receipts
}

#[test]
fn a_branch_that_claimed_a_non_persistent_message_takes_no_later_one() {
    let node = node_with(|_| {});
    let mut peer = node.connect();
    peer.send(&Spec { persistent: false, ..Spec::persistent(1, address("q")) });
    let (receipts, (branch, _)) = (take(&mut peer, &node, "q"), peer.client.begin_branch(&xid(1)).unwrap());
    peer.client.claim(branch, &receipts).unwrap();
    assert_eq!(peer.client.prepare_branch(&xid(1)).unwrap(), Some(Sent::Done));
    peer.confirm(&node);

    let node = node.after_power_cut(Shape::default());
    let mut peer = node.connect();
    send(&mut peer, 2, "q", &[]);
    peer.confirm(&node);

    let node = node.after_power_cut(Shape::default());
    let mut peer = node.connect();
    peer.client.commit_branch(&xid(1), false).unwrap();
    assert_eq!(peer.drain(&node, "q"), [2]);
}

#[test]
fn another_transactions_rollback_frees_no_prepared_claim() {
    let node = node_with(|_| {});
    let mut peer = node.connect();
    send(&mut peer, 1, "q", &[]);
    let (receipts, (branch, _)) = (take(&mut peer, &node, "q"), peer.client.begin_branch(&xid(1)).unwrap());
    peer.client.claim(branch, &receipts).unwrap();
    peer.client.prepare_branch(&xid(1)).unwrap();
    let other = peer.client.begin().unwrap();
    peer.client.claim(other, &receipts).unwrap();
    drop(peer);
    assert_eq!(node.connect().drain(&node, "q"), [0_u64; 0]);
}

#[test]
fn a_branch_that_overfills_a_rejecting_queue_is_rolled_back_at_its_prepare() {
    let node = node_with(|settings| {
        let when_full = Some(trunkline_broker::WhenFull::Reject);
        settings.policies = vec![policy("q", Policy { max_messages: Some(1), when_full, ..Policy::default() })];
    });
    let mut peer = node.connect();
    for (id, fits) in [(1, true), (2, false)] {
        let transaction = Some(peer.client.begin_branch(&xid(id)).unwrap().0);
        peer.client.send(Outgoing { transaction, ..message(id, "q", &[]).into() }).unwrap();
        assert_eq!(peer.client.prepare_branch(&xid(id)).is_ok(), fits);
        assert_eq!(peer.client.commit_branch(&xid(id), false).is_ok(), fits);
    }
    assert_eq!(peer.drain(&node, "q"), [1]);
}

fn schedule(peer: &mut Peer, id: u64) {
    send(peer, id, "q", &[("AMQ_SCHEDULED_DELAY", Value::Long(1000))]);
}

#[test]
fn removing_all_jobs_spares_one_that_is_sent_afterwards() {
    let mut node = node_with(|_| {});
    let mut peer = node.connect();
    schedule(&mut peer, 1);
    peer.client.send(scheduler_request("REMOVEALL", None, None).into()).unwrap();
    schedule(&mut peer, 2);
    peer.confirm(&node);
    node.advance(2000);
    assert_eq!(peer.drain(&node, "q"), [2]);
}

#[test]
fn a_confirmed_removal_that_takes_many_turns_outlives_a_crash() {
    let node = node_with(|_| {});
    let mut peer = node.connect();
    (1..=40_000).for_each(|id| schedule(&mut peer, id));
    peer.client.send(scheduler_request("REMOVEALL", None, None).into()).unwrap();
    schedule(&mut peer, 0);
    peer.confirm(&node);
    let mut node = node.after_power_cut(Shape::default());
    (0..10).for_each(|_| node.advance(1000));
    let mut peer = node.connect();
    let delivered = peer.drain(&node, "q");
    assert_eq!((delivered.len(), delivered.last()), (1, Some(&0)));
    assert_eq!(peer.client.notes(b"unschedule/"), []);
}

#[test]
fn a_replay_outlasts_a_crash_and_a_full_disk_and_repeats_nothing() {
    let configure = |settings: &mut Settings| {
        settings.policies = vec![policy("q", Policy { journal_age_ms: Some(60_000), ..Policy::default() })];
    };
    let shape = Shape { configure, commits_late: true, ..Shape::default() };
    let node = Node::new(shape);
    let mut peer = node.connect();
    (1..=10).for_each(|id| send(&mut peer, id, "q", &[]));
    peer.drain(&node, "q");
    let before = node.last_record();
    send(&mut peer, 0, "topic://Trunkline.Journal.Replay", &[("destination_name", "q".into())]);
    peer.client.flush();
    let mut node = node.after_losing_tail(before, 4, shape);
    node.store.fill_disk();
    node.advance(1);
    let mut peer = node.connect();
    peer.client.subscribe(&Subscribe::new(address("q"), u32::MAX)).unwrap();
    let mut copies = peer.receive(&node);
    assert_eq!(copies.len(), 3);
    node.store.free_disk();
    node.advance(1);
    copies.extend(peer.receive(&node));
    let bodies: Vec<_> = copies.iter().map(|copy| copy.message.body().unwrap()).collect();
    assert_eq!(bodies, (1..=10).map(|id| Spec::persistent(id, address("q")).body()).collect::<Vec<_>>());
    assert_eq!(peer.client.notes(b"replay/"), []);
}

#[test]
fn a_report_that_the_broker_cannot_obey_fails_no_acknowledgement() {
    let node = node_with(|_| {});
    let mut peer = node.connect();
    send(&mut peer, 1, "q", &[("AMQ_REPORT_TO", format!("topic://{SCHEDULER_TOPIC}").into())]);
    assert_eq!(peer.drain(&node, "q"), [1]);
    assert_eq!(peer.drain(&node, "q"), [0_u64; 0]);
}

#[test]
fn a_large_batch_with_each_receipt_twice_gives_one_routed_report_each() {
    const COUNT: usize = trunkline_broker::limits::ROUTE_COPIES_MAX + 1;
    let node = node_with(|settings| settings.routes = vec![route("reports", &["audit"])]);
    let mut peer = node.connect();
    (0..COUNT as u64).for_each(|id| send(&mut peer, id, "q", &[("AMQ_REPORT_TO", "reports".into())]));
    let receipts = take(&mut peer, &node, "q");
    peer.client.settle(&receipts.repeat(2), &Outcome::Accepted);
    peer.confirm(&node);
    assert_eq!(peer.drain(&node, "audit").len(), COUNT);
}

#[test]
fn a_redelivery_outlives_the_removal_of_its_idle_queue() {
    let mut node = node_with(|settings| {
        let retrying = Policy { redelivery_attempts: Some(1), redelivery_delay_ms: Some(5000), ..Policy::default() };
        settings.policies = vec![policy("q", Policy { idle_timeout_ms: Some(1000), ..retrying })];
    });
    let mut peer = node.connect();
    send(&mut peer, 1, "q", &[]);
    let receipts = take(&mut peer, &node, "q");
    peer.client.settle(&receipts, &Outcome::Rejected("not now".into()));
    drop(peer);
    (0..12).for_each(|_| node.advance(500));
    assert_eq!(node.connect().drain(&node, "q"), [1]);
}

#[test]
fn an_old_value_that_comes_back_gives_way_to_the_newer_one() {
    for outcome in [Outcome::Rejected("not now".into()), Outcome::Released { seen: true }] {
        let mut node = node_with(|settings| {
            let last_value = Policy { last_value_key: Some("colour".into()), ..Policy::default() };
            settings.policies = vec![policy("q", Policy { redelivery_attempts: Some(1), ..last_value })];
        });
        let mut peer = node.connect();
        send(&mut peer, 0, "q", &[("AMQ_REPORT_TO", "reports".into())]);
        let receipts = take(&mut peer, &node, "q");
        send(&mut peer, COLOURS, "q", &[]);
        peer.client.settle(&receipts, &outcome);
        peer.confirm(&node);
        node.advance(2000);
        assert_eq!(peer.drain(&node, "q"), [COLOURS], "{outcome:?}");
        assert_eq!(peer.drain(&node, "reports").len(), 1, "{outcome:?}");
    }
}

#[test]
fn a_full_queue_lets_go_of_a_connection_that_gave_up() {
    let node = node_with(|settings| {
        settings.policies = vec![policy("q", Policy { max_messages: Some(1), ..Policy::default() })];
    });
    send(&mut node.connect(), 1, "q", &[]);
    let mut peer = node.connect();
    let sent = peer.client.send(Outgoing { is_awaited: true, ..message(2, "q", &[]).into() }).unwrap();
    assert!(matches!(sent, Sent::Parked(_)));
    assert!(peer.closes_without_a_trace());
}

#[test]
fn destroying_a_topic_after_a_restart_clears_its_retained_message() {
    let node = node_with(|_| {});
    let mut peer = node.connect();
    peer.client.send(Outgoing { retain: true, ..message(1, "topic://t", &[]).into() }).unwrap();
    peer.confirm(&node);
    let node = node.after_power_cut(Shape::default());
    let mut peer = node.connect();
    peer.client.delete_destination(&Address::topic("t")).unwrap();
    peer.client.subscribe(&Subscribe { retroactive: true, ..Subscribe::new(Address::topic("t"), 1) }).unwrap();
    assert_eq!(ids(&peer.receive(&node)), [0_u64; 0]);
}

fn retained(node: &Node) -> Vec<u64> {
    let mut peer = node.connect();
    peer.client.subscribe(&Subscribe { retroactive: true, ..Subscribe::new(Address::topic("t"), 9) }).unwrap();
    ids(&peer.receive(node))
}

fn retain(id: u64, size_bytes: usize) -> Outgoing {
    Outgoing { retain: true, ..Spec { size_bytes, ..Spec::persistent(id, address("topic://t")) }.message().into() }
}

#[test]
fn a_transaction_clears_a_retained_message_by_its_own_record() {
    let shape = Shape { commits_late: true, ..Shape::default() };
    let node = Node::new(shape);
    let mut peer = node.connect();
    peer.client.prepare_to_send(&address("q")).unwrap();
    peer.client.send(retain(1, 8)).unwrap();
    peer.confirm(&node);
    let (before, transaction) = (node.last_record(), peer.client.begin().unwrap());
    for outgoing in [retain(2, 8), retain(3, 0), message(4, "q", &[]).into()] {
        peer.client.send(Outgoing { transaction: Some(transaction), ..outgoing }).unwrap();
    }
    peer.client.commit(transaction).unwrap();
    peer.client.flush();
    let node = node.after_losing_tail(before, 1, shape);
    assert_eq!((node.connect().drain(&node, "q"), retained(&node)), (vec![4], vec![]));
}

#[test]
fn a_topic_with_subscriptions_is_destroyed_by_one_record() {
    let shape = Shape { commits_late: true, ..Shape::default() };
    let node = Node::new(shape);
    let mut peer = node.connect();
    let names = ["a", "b"].map(|name| SubscriptionName { client_id: None, name: name.into() });
    for name in &names {
        let subscription = Some(Subscription { name: name.clone(), durable: true, shared: true });
        let consumer = peer.client.subscribe(&Subscribe { subscription, ..Subscribe::new(Address::topic("t"), 0) });
        peer.client.close_consumer(consumer.unwrap(), Vec::new());
    }
    peer.client.send(retain(1, 8)).unwrap();
    peer.confirm(&node);
    let before = node.last_record();
    assert!(peer.client.delete_destination(&Address::topic("t")).is_err(), "only an operator may");
    node.broker.operator(node.now_ms).delete(&Address::topic("t")).unwrap();
    let node = node.after_losing_tail(before, 1, shape);
    assert!(names.iter().all(|name| node.connect().client.find_subscription(name).is_none()));
    assert_eq!(retained(&node), [0_u64; 0]);
}

#[test]
fn a_prepared_send_keeps_its_note_through_a_crash() {
    let node = node_with(|_| {});
    let mut peer = node.connect();
    let (transaction, note) = (Some(peer.client.begin_branch(&xid(1)).unwrap().0), (b"n".to_vec(), Some(vec![7])));
    peer.client.send(Outgoing { transaction, note: Some(note), ..message(1, "q", &[]).into() }).unwrap();
    peer.client.prepare_branch(&xid(1)).unwrap();
    peer.confirm(&node);
    let mut peer = node.after_power_cut(Shape::default()).connect();
    assert_eq!(peer.client.notes(b"n"), []);
    peer.client.commit_branch(&xid(1), false).unwrap();
    assert_eq!(peer.client.notes(b"n"), [(b"n".to_vec(), vec![7])]);
}

#[test]
fn a_branch_prepared_while_its_commit_is_parked_outlives_that_connection() {
    let node = node_with(|settings| {
        settings.policies = vec![policy("q", Policy { max_messages: Some(1), ..Policy::default() })];
    });
    let (mut peer, mut manager) = (node.connect(), node.connect());
    send(&mut peer, 1, "q", &[]);
    let transaction = Some(peer.client.begin_branch(&xid(1)).unwrap().0);
    peer.client.send(Outgoing { transaction, ..message(2, "q", &[]).into() }).unwrap();
    peer.client.commit_branch(&xid(1), true).unwrap();
    assert_eq!(manager.drain(&node, "q"), [1]);
    assert_eq!(manager.client.prepare_branch(&xid(1)).unwrap(), Some(Sent::Done));
    drop(peer);
    assert_eq!(manager.client.prepared_branches(), [xid(1)]);
}

#[test]
fn the_largest_times_overflow_nothing() {
    let mut node = node_with(|settings| {
        let (time_to_live_ms, time_to_live_max_ms, journal_age_ms) = (Some(u64::MAX), Some(u64::MAX), Some(u64::MAX));
        settings.policies =
            vec![policy("q", Policy { time_to_live_ms, time_to_live_max_ms, journal_age_ms, ..Policy::default() })];
    });
    let (mut peer, most) = (node.connect(), Value::Long(i64::MAX));
    let spec = |id| Spec { expires_ms: u64::MAX, priority: u8::MAX, ..Spec::persistent(id, address("q")) };
    let endless = [("AMQ_SCHEDULED_PERIOD", most.clone()), ("AMQ_SCHEDULED_REPEAT", most.clone())];
    peer.client.send(spec(1).message_with(&endless).into()).unwrap();
    peer.client.send(spec(2).message_with(&[("AMQ_SCHEDULED_DELAY", most)]).into()).unwrap();
    peer.client.send(Outgoing { deliver_at_ms: u64::MAX, ..spec(3).message().into() }).unwrap();
    node.advance(1000);
    node.checkpoint();
    let mut node = node.after_power_cut(Shape::default());
    node.advance(1000);
    assert_eq!(node.connect().drain(&node, "q").len(), 1);
}
