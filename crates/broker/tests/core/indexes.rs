//! Group owners, value keys and duplicate ids count against the memory limit, and do not grow for ever.

use trunkline_broker::{Guarantee, Policy, Settings, Subscribe};
use trunkline_message::{Group, Message, Value};

use crate::harness::*;

/// It allows a queue 1,024 groups.
const MEMORY_LIMIT_BYTES: usize = 256 << 10;

fn node() -> Node {
    let configure = |settings: &mut Settings| {
        settings.policies = vec![
            policy("values", Policy { last_value_key: Some("key".into()), ..Policy::default() }),
            policy("topic://values", Policy { recover_key: Some("key".into()), ..Policy::default() }),
            policy(
                "once",
                Policy {
                    delivery: Some(Guarantee::ExactlyOnce),
                    duplicate_id: Some("key".into()),
                    ..Policy::default()
                },
            ),
        ];
    };
    Node::new(Shape { memory_limit_bytes: MEMORY_LIMIT_BYTES, configure, ..Shape::default() })
}

fn keyed(key: u64, to: &str) -> Message {
    Spec { size_bytes: 8, ..Spec::persistent(key, address(to)) }
        .message_with(&[("key", Value::Long(key.cast_signed()))])
}

#[test]
fn idle_groups_are_forgotten_and_one_with_an_unsettled_message_is_not() {
    let node = node();
    let mut peer = node.connect();
    peer.client.subscribe(&Subscribe::new(address("q"), u32::MAX)).unwrap();
    let mut pass = |groups: std::ops::Range<u64>, settles: bool| {
        for id in groups {
            let group = Some(Group::new(&id.to_be_bytes(), 0));
            peer.send(&Spec { persistent: false, group, ..Spec::persistent(id, address("q")) });
        }
        let received = peer.receive(&node);
        peer.accept(if settles { &received } else { &[] });
        peer.client.flush();
        received[0].first_in_group
    };
    assert!(pass(0..1, false));
    (0..100).for_each(|round| assert!(pass(100 * round + 1..100 * round + 101, true)));
    let used_bytes = node.broker.memory_used_bytes();
    assert!((20_000..100_000).contains(&used_bytes), "{used_bytes} bytes are in use");
    assert_eq!([0, 1, 10_000].map(|group| pass(group..group + 1, true)), [false, true, false]);
}

#[test]
fn a_last_value_queue_refuses_new_keys_while_memory_has_no_room_for_them() {
    let node = node();
    let mut peer = node.connect();
    let count = (0..20_000).take_while(|key| peer.client.send(keyed(*key, "values").into()).is_ok()).count();
    assert_eq!(count, MEMORY_LIMIT_BYTES / 2 / 32 + 1, "the last key that is taken makes memory short");
    peer.client.send(keyed(0, "values").into()).unwrap();
    assert_eq!(peer.drain(&node, "values").len(), count);
    peer.client.send(keyed(20_000, "values").into()).unwrap();
}

#[test]
fn recovery_by_key_forgets_its_oldest_values_when_memory_is_short() {
    let node = node();
    let mut peer = node.connect();
    (0..8000).for_each(|key| _ = peer.client.send(keyed(key, "topic://values").into()).unwrap());
    peer.client
        .subscribe(&Subscribe { retroactive: true, ..Subscribe::new(address("topic://values"), u32::MAX) })
        .unwrap();
    let kept = ids(&peer.receive(&node));
    assert!((2000..6000).contains(&kept.len()) && kept.last() == Some(&7999), "{} are kept", kept.len());
}

#[test]
fn remembered_ids_count_until_their_queue_is_deleted() {
    let node = node();
    let mut peer = node.connect();
    (0..1000).for_each(|key| _ = peer.client.send(keyed(key, "once").into()).unwrap());
    peer.drain(&node, "once");
    assert!(node.broker.memory_used_bytes() >= 1000 * size_of::<u128>());
    peer.client.delete_destination(&address("once")).unwrap();
    assert_eq!(node.broker.memory_used_bytes(), 0);
}
