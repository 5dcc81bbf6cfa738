//! Bodies in chunks: stored once, kept as long as anything needs them, and no longer.

use trunkline_broker::manage::{Action, Filter, Search, Source};
use trunkline_broker::{BrokerError, Outcome, Outgoing, Policy, RouteRule, Sent, Subscribe};
use trunkline_message::{Address, Body, BodyForm, Envelope, Headers, Message, Serial, WHOLE_BYTES_MAX};
use trunkline_store::sim::SimDisk;
use trunkline_store::{Journal, JournalOptions, Spill, rescue};

use crate::harness::{
    DEAD_LETTER_QUEUE, Node, Peer, START_MS, Shape, Spec, address, ids, policy, route, send_in_pieces, whole, xid,
};

const MEGABYTE: usize = 1 << 20;

fn shape() -> Shape {
    Shape { chunk_bytes: 16 << 10, ..Shape::default() }
}

fn large(id: u64, to: &str) -> Spec {
    Spec { size_bytes: 4 * MEGABYTE, ..Spec::persistent(id, address(to)) }
}

fn upload(peer: &mut Peer, node: &Node, spec: &Spec) {
    send_in_pieces(&mut peer.client, spec.message().into()).unwrap();
    peer.confirm(node);
}

fn megabytes_on_disk(node: &mut Node) -> u64 {
    node.checkpoint();
    node.store.disk.used_bytes() >> 20
}

fn streaming(from: &str) -> Subscribe {
    Subscribe { streams: true, ..Subscribe::new(address(from), 10) }
}

fn take_whole(node: &Node, queue: &str) -> Vec<Body> {
    let mut peer = node.connect();
    peer.client.subscribe(&Subscribe::new(address(queue), 10)).unwrap();
    let received = peer.receive(node);
    peer.accept(&received);
    peer.confirm(node);
    received.iter().map(|delivery| delivery.message.body().unwrap()).collect()
}

#[test]
fn copies_share_one_body_which_goes_with_the_last() {
    let (mut node, spec) = (Node::new(shape()), large(1, "a,b,c"));
    let mut peer = node.connect();
    upload(&mut peer, &node, &spec);
    assert!(node.broker.memory_used_bytes() < 4096);
    peer.client.subscribe(&streaming("a")).unwrap();
    let rejected = peer.receive(&node)[0].receipt;
    peer.client.settle(&[rejected], &Outcome::Rejected("poison".into()));
    peer.confirm(&node);
    let (from, to) = (Source::Queue(address("b")), Action::Move(address("moved")));
    let mut sweep = node.broker.operator(node.now_ms).sweep(&from, to, Filter::default(), 0, 1).unwrap();
    while sweep.step(node.now_ms).unwrap() {}
    assert_eq!(megabytes_on_disk(&mut node), 4);

    for queue in ["c", "moved", DEAD_LETTER_QUEUE] {
        node = node.after_power_cut(shape());
        assert_eq!(megabytes_on_disk(&mut node), 4);
        assert!(take_whole(&node, queue) == [spec.body()], "{queue}");
    }
    assert_eq!(megabytes_on_disk(&mut node), 0);
}

#[test]
fn an_abandoned_upload_is_reclaimed_though_nothing_more_is_logged() {
    let mut node = Node::new(shape());
    let mut peer = node.connect();
    let mut body = peer.client.begin_upload(&address("q"), u64::MAX).unwrap();
    peer.client.extend_upload(&mut body, &vec![1; 4 * MEGABYTE]).unwrap();
    assert_eq!(megabytes_on_disk(&mut node), 4);
    drop(body);
    node.advance(10_000);
    node.checkpointer.poll(node.now_ms).unwrap();
    assert!(node.store.disk.used_bytes() < MEGABYTE as u64);
}

#[test]
fn a_download_outlasts_its_message() {
    let (mut node, spec) = (Node::new(shape()), Spec { persistent: false, ..large(1, "topic://t") });
    let mut peer = node.connect();
    peer.client.subscribe(&streaming("topic://t")).unwrap();
    upload(&mut peer, &node, &spec);
    assert_eq!(megabytes_on_disk(&mut node), 4);
    let received = peer.receive(&node);
    let download = peer.client.begin_download(&received[0].message).unwrap();
    peer.accept(&received);
    peer.confirm(&node);
    assert_eq!(megabytes_on_disk(&mut node), 4);
    assert!(whole(&received[0].message, download).unwrap().body().unwrap() == spec.body());
    assert_eq!(megabytes_on_disk(&mut node), 0);
    assert!(peer.client.begin_download(&received[0].message).is_err());
}

#[test]
fn prepared_branches_and_parked_sends_keep_their_bodies() {
    let configure = |settings: &mut trunkline_broker::Settings| {
        settings.policies = vec![policy("narrow", Policy { max_messages: Some(1), ..Policy::default() })];
    };
    let shape = Shape { configure, ..shape() };
    let mut node = Node::new(shape);
    let mut peer = node.connect();
    let transaction = Some(peer.client.begin_branch(&xid(1)).unwrap().0);
    send_in_pieces(&mut peer.client, Outgoing { transaction, ..large(1, "q").message().into() }).unwrap();
    peer.client.prepare_branch(&xid(1)).unwrap();
    peer.send(&Spec::persistent(2, address("narrow")));
    let parked = send_in_pieces(&mut peer.client, large(3, "narrow").message().into());
    assert!(matches!(parked, Ok(Sent::Parked(_))));
    assert_eq!(megabytes_on_disk(&mut node), 8);
    assert_eq!(take_whole(&node, "narrow").len(), 1);
    peer.confirm(&node);
    peer.confirm(&node);

    let mut node = node.after_power_cut(shape);
    assert_eq!(megabytes_on_disk(&mut node), 8);
    let mut peer = node.connect();
    peer.client.commit_branch(&xid(1), false).unwrap();
    peer.confirm(&node);
    assert!(take_whole(&node, "q") == [large(1, "q").body()]);
    assert!(take_whole(&node, "narrow") == [large(3, "narrow").body()]);
}

#[test]
fn an_upload_stops_at_a_limit_on_size_and_at_a_full_disk() {
    let configure = |settings: &mut trunkline_broker::Settings| {
        settings.policies = vec![policy("small", Policy { max_message_bytes: Some(1000), ..Policy::default() })];
    };
    let mut node = Node::new(Shape { configure, ..shape() });
    let mut peer = node.connect();
    for (queue, bytes_max) in [("small", u64::MAX), ("q", 1000)] {
        let mut body = peer.client.begin_upload(&address(queue), bytes_max).unwrap();
        peer.client.extend_upload(&mut body, &[0; 1000]).unwrap();
        let refusal = peer.client.extend_upload(&mut body, &[0]);
        assert!(matches!(refusal, Err(BrokerError::StreamTooLarge { max: 1000, .. })));
    }
    node.store.disk.set_capacity(3 * MEGABYTE as u64);
    assert!(send_in_pieces(&mut peer.client, large(1, "q").message().into()).unwrap_err().is_out_of_room());
    node.checkpoint();
    upload(&mut peer, &node, &Spec { size_bytes: MEGABYTE, ..large(2, "q") });
    assert_eq!(peer.drain(&node, "q"), [2]);
}

#[test]
fn routes_browsers_and_operators_see_the_body() {
    let configure = |settings: &mut trunkline_broker::Settings| {
        settings.routes = vec![RouteRule { body: Some(BodyForm::Json), keep: true, ..route("in", &["out"]) }];
    };
    let node = Node::new(Shape { configure, ..shape() });
    let (mut peer, json) = (node.connect(), format!("[{}0]", "1,".repeat(50_000)));
    let (envelope, body) =
        (Envelope::new(address("in"), Serial::default(), START_MS), Body::Bytes(json.clone().into()));
    send_in_pieces(&mut peer.client, Message::native(envelope, &Headers::default(), &body).into()).unwrap();
    assert!(take_whole(&node, "out") == [Body::Text(Some(json))]);
    peer.client.subscribe(&Subscribe { browser: true, ..Subscribe::new(address("in"), 1) }).unwrap();
    assert!(peer.receive(&node)[0].message.body().unwrap() == body);
    let search = Search { count: 1, ..Search::default() };
    let found = node.broker.browse(&Source::Queue(address("in")), &search).unwrap().found;
    assert!(found[0].message.body().unwrap() == body);
}

#[test]
fn what_is_too_large_to_hold_waits_for_a_consumer_that_streams_or_is_dead_lettered() {
    let node = Node::new(Shape { segment_bytes: 16 << 20, chunk_bytes: MEGABYTE, ..Shape::default() });
    let mut peer = node.connect();
    let head = Spec { persistent: false, size_bytes: 0, ..large(1, "mixed,plain") };
    let mut body = peer.client.begin_upload(&head.destination, u64::MAX).unwrap();
    while body.size_bytes() <= WHOLE_BYTES_MAX as u64 {
        peer.client.extend_upload(&mut body, &vec![0; MEGABYTE]).unwrap();
        peer.confirm(&node);
    }
    peer.client.send(Outgoing { upload: Some(body), ..head.message().into() }).unwrap();
    peer.send(&Spec::persistent(2, address("mixed,plain")));

    let streamer = peer.client.subscribe(&Subscribe { credit: 0, ..streaming("mixed") }).unwrap();
    for queue in ["mixed", "plain", DEAD_LETTER_QUEUE] {
        peer.client.subscribe(&Subscribe::new(address(queue), 1)).unwrap();
    }
    assert_eq!(ids(&peer.receive(&node)), [2, 2]);
    peer.client.grant(streamer, 1);
    assert_eq!(ids(&peer.receive(&node)), [1]);
    peer.client.subscribe(&streaming(DEAD_LETTER_QUEUE)).unwrap();
    let letters = peer.receive(&node);
    let cause = letters[0].message.headers().unwrap().properties.get("dlqDeliveryFailureCause").unwrap();
    assert!(cause.as_str().unwrap().contains("above the limit of 262144000"), "{cause:?}");
}

/// Two large messages on a disk where one byte of the first has changed.
fn with_a_damaged_chunk() -> std::sync::Arc<SimDisk> {
    let mut node = Node::new(shape());
    let mut peer = node.connect();
    (1..=2).for_each(|id| upload(&mut peer, &node, &Spec { size_bytes: MEGABYTE, ..large(id, "q") }));
    node.checkpoint();
    let disk = node.store.disk.cut_power();
    let names = trunkline_store::Disk::list(&*disk).unwrap();
    let first = names.iter().filter(|name| name.starts_with("segment-")).min_by_key(|name| (name.len(), *name));
    assert!(disk.corrupt(first.unwrap(), 30_000));
    disk
}

#[test]
fn a_message_with_a_damaged_chunk_is_set_aside_and_a_salvage_counts_it_as_lost() {
    let store = crate::harness::Store::open(with_a_damaged_chunk(), shape()).unwrap();
    let node = Node::open(store, shape(), START_MS).unwrap();
    assert_eq!(node.connect().drain(&node, "q"), [2]);

    let target = SimDisk::new(2);
    let (survey, saved) = rescue(&*with_a_damaged_chunk(), &*target, &mut |_, _| {}).unwrap();
    let journal = Journal::open(target.clone(), JournalOptions::default()).unwrap();
    let spill = Spill::open(target).unwrap();
    let report = trunkline_broker::salvage(journal, spill, Default::default(), (&survey, &saved), START_MS).unwrap();
    let queue = report.queues.iter().find(|queue| queue.name == Address::queue("q").to_string()).unwrap();
    assert_eq!((queue.messages, queue.lost), (1, 1));
}
