//! What a link does with a peer that is slow or faulty.

use std::io::IoSlice;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use rustix::fs::{MemfdFlags, ftruncate, memfd_create};
use trunkline_rtps::{GuidPrefix, Link, Reach, SharedPayload};

use super::channel::{self, Channel, Heard, Notice};
use super::inbound::Inbound;
use super::outbound::Outbound;
use super::ring::{BODY_BYTES_MAX, Consumer, HEAD, Producer, Record};
use super::segment::{Access, Segment};
use super::{End, Hub, Pool};

fn new_name() -> GuidPrefix {
    GuidPrefix([(); 12].map(|()| fastrand::u8(..)))
}

fn new_listener() -> (GuidPrefix, OwnedFd) {
    let name = new_name();
    (name, channel::listen(name).unwrap())
}

fn link(ring: &OwnedFd) -> (Channel, Inbound) {
    let (name, listener) = new_listener();
    let sender = Channel::connect(name).unwrap();
    sender.send(Notice::Hello(name, ring.as_fd())).unwrap();
    let mut inbound = Inbound::new(1, Channel::accept(&listener).unwrap());
    inbound.listen();
    (sender, inbound)
}

#[test]
fn a_ring_keeps_its_records_as_it_fills_wraps_and_starts_over() {
    let (mut producer, file) = Producer::create().unwrap();
    let (mut consumer, mut body) = (Consumer::open(&file).unwrap().0, [0; BODY_BYTES_MAX]);
    let (mut random, mut waiting, mut refusals) = (fastrand::Rng::with_seed(1), std::collections::VecDeque::new(), 0);
    for round in 0..60 {
        for _ in 0..random.usize(..400) {
            let bytes = vec![random.u8(..); random.usize(..=BODY_BYTES_MAX)];
            match producer.push(Record::Datagram, &[IoSlice::new(&bytes)]) {
                true => waiting.push_back(bytes),
                false => refusals += 1,
            }
        }
        let count = if round % 5 == 0 { waiting.len() } else { random.usize(..=waiting.len()) };
        for expected in waiting.drain(..count) {
            assert_eq!(consumer.pop(&mut body).unwrap(), Some((Record::Datagram, expected.len())));
            assert!(body[..expected.len()] == expected);
        }
        assert_eq!(consumer.has_records(), !waiting.is_empty());
    }
    assert!(refusals > 0);
}

#[test]
fn a_segment_that_could_shrink_or_is_no_ring_is_refused() {
    let size = Producer::create().unwrap().0.segment.size();
    let unsealed = memfd_create("unsealed", MemfdFlags::CLOEXEC).unwrap();
    ftruncate(&unsealed, size as u64).unwrap();
    let sealed = |bytes| Segment::create("sealed", bytes, Access::ReadWrite).unwrap().1;
    for (file, cause) in [(unsealed, "not sealed"), (sealed(4096), "wrong size"), (sealed(size), "another format")] {
        assert!(Consumer::open(&file).err().unwrap().to_string().contains(cause));
        let (_sender, inbound) = link(&file);
        assert!(inbound.attached.is_none() && inbound.end == Some(End::Left));
    }
}

#[test]
fn a_reader_cannot_write_to_loaned_samples() {
    let (_segment, file) = Segment::create("samples", 4096, Access::Read).unwrap();
    assert!(Segment::open(&file, 1..=4096, Access::ReadWrite).is_err());
    assert!(Segment::open(&file, 1..=4096, Access::Read).is_ok());
}

#[test]
fn a_sample_outside_its_segment_ends_the_link() {
    let lending = |token, slab, offset, bytes| Record::Lending { token, slab, offset, bytes };
    let good = lending(0, 7, 4000, 96);
    for record in
        [good, lending(0, 7, 4000, 97), lending(0, 7, u64::MAX, 2), lending(0, 8, 0, 1), lending(1 << 40, 7, 0, 1)]
    {
        let (mut producer, file) = Producer::create().unwrap();
        let (sender, mut inbound) = link(&file);
        sender.send(Notice::Slab(7, Segment::create("samples", 4096, Access::Read).unwrap().1.as_fd())).unwrap();
        assert!(producer.push(record, &[]));
        let arrival = inbound.pop(&mut [0; BODY_BYTES_MAX]);
        assert_eq!((arrival.is_some(), inbound.end.is_none()), (record == good, record == good), "{record:?}");
    }
}

#[test]
fn noise_in_a_ring_ends_the_link() {
    for seed in 0..200 {
        let (mut random, (producer, file)) = (fastrand::Rng::with_seed(seed), Producer::create().unwrap());
        let (_sender, mut inbound) = link(&file);
        let mut noise = || random.u64(..) >> random.u32(..64);
        (HEAD..8192).step_by(8).for_each(|offset| producer.segment.word(offset).store(noise(), Ordering::Relaxed));
        producer.segment.word(HEAD).store(noise() | 1 << 13, Ordering::Relaxed);
        if seed % 2 == 0 {
            producer.segment.word(HEAD + 8).store(0, Ordering::Relaxed);
        }
        while inbound.has_records() {
            inbound.pop(&mut [0; BODY_BYTES_MAX]);
        }
        assert!(inbound.end == Some(End::Left), "seed {seed}");
    }
}

/// How many records a receiver that returns nothing finds, after so many were sent.
fn count_arrivals(count: usize, body: &[u8], payload: Option<&SharedPayload>) -> usize {
    let (name, listener) = new_listener();
    let (mut outbound, receiver) = (Outbound::open(name, name).unwrap(), Channel::accept(&listener).unwrap());
    let Ok(Heard::Notice(Notice::Hello(_, file))) = receiver.receive() else { panic!("no hello") };
    let (mut consumer, mut buffer) = (Consumer::open(&file).unwrap().0, [0; BODY_BYTES_MAX]);
    (0..count).for_each(|_| outbound.send(&[IoSlice::new(body)], payload));
    std::iter::from_fn(|| consumer.pop(&mut buffer).unwrap()).count()
}

#[test]
fn a_full_ring_drops_datagrams() {
    // With its head, each takes 64 KB.
    assert_eq!(count_arrivals(129, &vec![0; (64 << 10) - 48], None), 128);
}

#[test]
fn samples_are_lent_up_to_512_mb_or_16_384() {
    for (bytes, limit) in [(128 << 20, 4), (8, 16_384)] {
        let sample: SharedPayload = Arc::new(Pool::new(0, bytes, 8).unwrap().take().unwrap());
        assert_eq!(count_arrivals(limit + 1, &[], Some(&sample)), limit);
    }
}

#[test]
fn a_ring_that_is_not_mapped_in_three_seconds_is_given_up() {
    let ((name, _listener), before) = (new_listener(), Instant::now());
    let mut outbound = Outbound::open(name, name).unwrap();
    assert!(!outbound.tidy(before + Duration::from_secs(3)));
    assert!(outbound.tidy(Instant::now() + Duration::from_millis(3_001)));
}

#[test]
fn a_segment_past_8192_ends_the_link() {
    let (_producer, ring) = Producer::create().unwrap();
    let ((sender, mut inbound), (_, file)) = (link(&ring), Segment::create("samples", 4096, Access::Read).unwrap());
    for count in 1..=8193 {
        sender.send(Notice::Slab(count, file.as_fd())).unwrap();
        inbound.listen();
        assert_eq!(inbound.end.is_some(), count > 8192);
    }
}

#[test]
fn peers_past_256_get_no_link() {
    let link = Link { transport: 1, reach: Reach::Shortcut, number: 0, datagram_bytes: 60_000 };
    let (hub, (peer, listener)) = (Hub::new(new_name(), link, Duration::ZERO).unwrap(), new_listener());
    for _ in 0..256 {
        assert!(hub.connect(peer).is_some());
        Channel::accept(&listener).unwrap();
    }
    assert_eq!(hub.connect(peer), None);
}
