//! Subscriptions under their consumers' terms, against a plain list.

use std::sync::Arc;

use trunkline_broker::{
    BrokerError, ConsumerId, Discard, Order, Outcome, Sorter, Standing, Subscribe, Subscription, SubscriptionName,
    Terms,
};
use trunkline_message::Message;

use crate::harness::*;

const TOPIC: &str = "topic://t";

/// Scatters priorities and deadlines by id, and refuses every seventh.
struct ById;

fn standing(id: u64) -> Option<Standing> {
    let priority = [i16::MAX, 300, 0, 0, -1, i16::MIN][(id * id / 3 % 6) as usize];
    let deadline_ms = if id.is_multiple_of(5) { 0 } else { 2 * START_MS + id * 7919 % 100_003 };
    (!id.is_multiple_of(7)).then_some(Standing { priority, deadline_ms })
}

impl Sorter for ById {
    fn sort(&self, message: &Message, _: u64) -> Option<Standing> {
        standing(message.envelope.serial.sequence)
    }
}

fn name() -> SubscriptionName {
    SubscriptionName::of_steered("s".into())
}

fn terms(order: Order, discard: Discard, discard_above: Option<u64>) -> Terms {
    Terms { sorter: Arc::new(ById), order, discard, discard_above, refuse_at: None }
}

fn subscribe(peer: &mut Peer) -> ConsumerId {
    let subscription = Some(Subscription { name: name(), durable: true, shared: false });
    peer.client.subscribe(&Subscribe { subscription, ..Subscribe::new(address(TOPIC), 0) }).unwrap()
}

fn by_deadline(id: &u64) -> (u64, u64) {
    (standing(*id).unwrap().deadline_ms.wrapping_sub(1), *id)
}

#[test]
fn every_order_and_discard_agrees_with_a_list_while_pages_come_and_go() {
    let priority = |id: &u64| i32::from(standing(*id).unwrap().priority);
    let discards = [Discard::Oldest, Discard::Newest, Discard::LowestPriority, Discard::EarliestDeadline];
    for (seed, discard) in (1..).zip(discards) {
        let (node, mut random) = (Node::new(Shape::default()), fastrand::Rng::with_seed(seed));
        let (mut sender, mut reader, mut list, mut next_id) = (node.connect(), node.connect(), Vec::new(), 0);
        let consumer = subscribe(&mut reader);
        for order in [Order::Arrival, Order::Deadline, Order::Priority].repeat(2) {
            node.broker.steer(&name(), terms(order, discard, Some(700)), node.now_ms);
            for _ in 0..500 {
                next_id += 1;
                sender.send(&Spec { persistent: random.u8(..) < 30, ..Spec::persistent(next_id, address(TOPIC)) });
                list.extend(standing(next_id).map(|_| next_id));
                let victim = (list.len() > 700).then(|| match discard {
                    Discard::Oldest => list[0],
                    Discard::Newest => next_id,
                    Discard::LowestPriority => list.iter().copied().min_by_key(priority).unwrap(),
                    Discard::EarliestDeadline => list.iter().copied().min_by_key(by_deadline).unwrap(),
                });
                list.retain(|id| Some(*id) != victim);
            }
            sender.confirm(&node);
            assert_eq!(reader.client.watch(consumer, 1), list.len() as u64);
            let mut expected = list.clone();
            match order {
                Order::Arrival => {}
                Order::Priority => expected.sort_by_key(|id| -priority(id)),
                Order::Deadline => expected.sort_by_key(by_deadline),
            }
            expected.truncate(200);
            assert_eq!(reader.client.draw(consumer, 200), 200);
            let drawn = reader.receive(&node);
            assert_eq!(ids(&drawn), expected, "{order:?} and {discard:?}");
            let returned: Vec<_> = drawn[150..].iter().map(|delivery| delivery.receipt).collect();
            reader.client.settle(&returned, &Outcome::Released { seen: false });
            reader.accept(&drawn[..150]);
            reader.confirm(&node);
            list.retain(|id| !expected[..150].contains(id));
        }
    }
}

#[test]
fn a_watcher_is_woken_at_its_count_and_a_sender_is_refused_at_the_limit() {
    let node = Node::new(Shape::default());
    let (mut sender, mut reader) = (node.connect(), node.connect());
    let consumer = subscribe(&mut reader);
    let terms = Terms { refuse_at: Some(2), ..terms(Order::Arrival, Discard::Oldest, None) };
    node.broker.steer(&name(), terms, node.now_ms);
    let mut send = |id| {
        let sent =
            sender.client.send(Spec { persistent: false, ..Spec::persistent(id, address(TOPIC)) }.message().into());
        sender.client.flush();
        sent
    };
    assert_eq!(reader.client.watch(consumer, 2), 0);
    for (id, wakes) in [(1, false), (2, true), (7, false)] {
        send(id).unwrap();
        assert_eq!(reader.take_wake(), wakes);
    }
    assert!(matches!(send(3), Err(BrokerError::Full(_))));
}

#[test]
fn what_arrives_between_a_start_and_the_terms_is_sorted_as_it_leaves() {
    let node = Node::new(Shape::default());
    let mut peer = node.connect();
    subscribe(&mut peer);
    node.broker.steer(&name(), terms(Order::Arrival, Discard::Oldest, None), node.now_ms);
    (1..=3).for_each(|id| peer.send(&Spec::persistent(id, address(TOPIC))));
    peer.confirm(&node);
    let node = node.after_power_cut(Shape::default());
    let mut peer = node.connect();
    (6..=8).for_each(|id| peer.send(&Spec::persistent(id, address(TOPIC))));
    assert_eq!(node.broker.steered_subscriptions(), [name()]);
    let consumer = subscribe(&mut peer);
    node.broker.steer(&name(), terms(Order::Arrival, Discard::Oldest, None), node.now_ms);
    assert_eq!(peer.client.draw(consumer, 10), 5);
    assert_eq!(ids(&peer.receive(&node)), [1, 2, 3, 6, 8]);
}
