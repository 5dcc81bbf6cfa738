//! A link's bounds, each met and then passed.

use std::ops::Range;

use trunkline_message::{Body, Envelope, Formats, Headers, Message, Serial};

use super::world::World;
use super::{address, line};
use crate::NodeId;
use crate::advert::{Identity, Item, Update};
use crate::frame::{Frame, size_of_first};

const MB: usize = 1 << 20;
const TOPIC: &str = "topic://news";

fn publish(world: &World, ids: Range<u64>, size_bytes: usize) {
    let mut client = world.client(0);
    for sequence in ids {
        let envelope = Envelope::new(address(TOPIC), Serial { source: 1, sequence }, world.now().wall_ms);
        let envelope = Envelope { persistent: false, ..envelope };
        client.send(Message::native(envelope, &Headers::default(), &Body::Bytes(vec![0; size_bytes])).into()).unwrap();
    }
    client.flush();
}

/// How many messages are in each batch that is on its way.
fn batches(world: &World) -> Vec<usize> {
    let (mut rest, mut counts) = (world.unread(), Vec::new());
    while let Some(size_bytes) = size_of_first(rest, usize::MAX).unwrap() {
        if let Frame::Batch(batch) = Frame::decode(&rest[..size_bytes], Formats::default(), 0).unwrap() {
            counts.push(batch.parcels.len());
        }
        rest = &rest[size_bytes..];
    }
    counts
}

fn news_of(node: u64, name: String) -> Vec<u8> {
    let (mut bytes, identity) = (Vec::new(), Item::Identity(Identity { name, urls: Vec::new() }));
    Frame::Update(Update { node: NodeId(node), base: 0, version: 1, items: vec![(0, Some(identity))] })
        .encode(&mut bytes);
    bytes
}

#[test]
fn a_batch_ends_at_1024_messages_however_many_come_at_once() {
    let mut world = World::duplex(1, &line(2));
    let mut reader = world.read(1, TOPIC);
    publish(&world, 0..1025, 0);
    world.send_unanswered();
    assert_eq!(batches(&world), [1024, 1]);
    assert_eq!(world.drain(&mut reader), Vec::from_iter(0..1025));
}

#[test]
fn a_batch_ends_at_a_megabyte_and_eight_of_those_fill_the_window() {
    let mut world = World::duplex(1, &line(2));
    let mut reader = world.read(1, TOPIC);
    publish(&world, 0..40, MB / 4);
    world.send_unanswered();
    assert_eq!(batches(&world), [4; 8]);
    assert_eq!(world.drain(&mut reader), Vec::from_iter(0..40));
}

#[test]
fn no_more_than_256_batches_are_unconfirmed_even_if_the_last_messages_make_several() {
    let mut world = World::duplex(1, &line(2));
    let mut reader = world.read(1, TOPIC);
    for ids in (0..255).map(|id| id..id + 1).chain([255..1300, 1300..1301]) {
        publish(&world, ids, 0);
        world.send_unanswered();
    }
    assert_eq!(batches(&world), [vec![1; 255], vec![1024]].concat());
    assert_eq!(world.drain(&mut reader), Vec::from_iter(0..1301));
}

#[test]
fn a_link_that_tells_of_a_1025th_broker_is_closed() {
    let mut world = World::duplex(1, &line(2));
    let others: Vec<_> = (3..=1024).flat_map(|node| news_of(node, String::new())).collect();
    assert_eq!(world.inject(0, &others), None);
    assert!(world.inject(0, &news_of(1025, String::new())).unwrap().contains("over 1024 brokers"));
}

#[test]
fn a_link_that_is_not_read_is_closed_once_256_megabytes_of_control_frames_wait() {
    let (mut world, mut request) = (World::duplex(1, &line(2)), Vec::new());
    assert_eq!(world.inject(0, &news_of(7, "n".repeat(MB))), None);
    Frame::Resend(NodeId(7)).encode(&mut request);
    assert_eq!(world.inject_behind(0, &request.repeat(256), MB), None);
    assert!(world.inject_behind(0, &request, MB).unwrap().contains("does not read"));
}
