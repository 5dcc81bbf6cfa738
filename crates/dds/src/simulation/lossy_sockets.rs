//! The same promises on real sockets, threads and time, with a fifth of the datagrams dropped as they are sent.

use std::sync::atomic::{AtomicI32, Ordering};
use std::thread;

use super::*;
use crate::status::{Status, StatusKind};

const PATIENCE: Duration = Duration::from_secs(60);

struct Lossy {
    socket: Box<dyn Network + Send>,
    random: fastrand::Rng,
    highest_priority: Arc<AtomicI32>,
}

impl Network for Lossy {
    fn send(&mut self, to: SocketAddr, parts: &[IoSlice<'_>], transport_priority: i32) {
        self.highest_priority.fetch_max(transport_priority, Ordering::Relaxed);
        if self.random.u8(..5) > 0 {
            self.socket.send(to, parts, transport_priority);
        }
    }
}

struct Pair {
    writer: DataWriter<Reading>,
    reader: DataReader<Reading>,
    highest_priority: Arc<AtomicI32>,
}

fn pair(domain: u32, offered: WriterQos, requested: ReaderQos) -> Pair {
    let highest_priority = Arc::new(AtomicI32::new(0));
    let [from, to] = [1, 2].map(|seed| {
        let mut builder = Participant::builder(domain).lease(PATIENCE);
        builder.config.description.prefix = GuidPrefix([(); 12].map(|()| fastrand::u8(..)));
        let (interfaces, off) = (vec!["127.0.0.1".into()], Some(false));
        let settings = transport::Settings { interfaces, multicast: off, shared_memory: off, ..Default::default() };
        let (router, opened) = transport::open(&settings, None, &[], &mut builder.config).unwrap();
        let (socket, random) = (Box::new(router), fastrand::Rng::with_seed(seed));
        let lossy = Lossy { socket, random, highest_priority: highest_priority.clone() };
        builder.start(Box::new(lossy), Clock::System, opened).unwrap()
    });
    let writer = from.create_writer_with(&topic(&from), offered.max_blocking_time(PATIENCE)).unwrap();
    let reader = to.create_reader_with(&topic(&to), requested).unwrap();
    writer.wait_for_readers(1, PATIENCE).unwrap();
    Pair { writer, reader, highest_priority }
}

fn next_value(reader: &DataReader<Reading>) -> i64 {
    std::iter::repeat_with(|| reader.recv(PATIENCE).unwrap()).find_map(Sample::into_data).unwrap().value
}

#[test]
fn reliable_delivery_is_complete_and_in_order() {
    let Pair { writer, reader, highest_priority } = pair(210, all_written().transport_priority(46), all_read());
    let sample = |value: i64| Reading {
        sensor: value as u32 % 7,
        value,
        extra: vec![value as u8; if value % 2000 == 0 { 1 << 20 } else { 100 }],
    };
    thread::scope(|scope| {
        scope.spawn(|| (0..10_000).for_each(|value| writer.write(&sample(value)).unwrap()));
        (0..10_000).for_each(|value| assert!(reader.recv(PATIENCE).unwrap().data() == Some(&sample(value))));
    });
    assert_eq!(highest_priority.load(Ordering::Relaxed), 46);
}

#[test]
fn deadlines_and_leases_run_out() {
    let liveliness = Liveliness { kind: LivelinessKind::ManualByTopic, lease: ms(1000) };
    let offered = all_written().deadline(ms(20)).liveliness(liveliness);
    let Pair { writer, reader, .. } = pair(211, offered, all_read().deadline(ms(20)).liveliness(liveliness));
    for value in 0..2 {
        writer.write(&reading(1, value)).unwrap();
        assert_eq!(next_value(&reader), value);
        for kind in [StatusKind::OfferedDeadlineMissed, StatusKind::LivelinessLost] {
            assert_eq!(writer.statuses(kind).recv(PATIENCE).unwrap().kind(), kind);
        }
        assert_eq!(reader.recv(PATIENCE).unwrap().info().change, Change::NoWriters);
        let missed = reader.statuses(StatusKind::RequestedDeadlineMissed).recv(PATIENCE).unwrap();
        assert!(matches!(missed, Status::RequestedDeadlineMissed(missed) if missed.count.change > 0));
    }
}

#[test]
fn a_filtered_reader_ends_with_the_last_sample_and_never_sees_an_expired_one() {
    let offered = all_written().lifespan(PATIENCE * 10);
    let Pair { writer, reader, .. } = pair(212, offered, all_read().time_based_filter(ms(200)));
    writer.write_at(&reading(2, -1), std::time::SystemTime::now() - PATIENCE * 11).unwrap();
    (0..=500).for_each(|value| writer.write(&reading(1, value)).unwrap());
    let seen: Vec<_> = std::iter::repeat_with(|| next_value(&reader)).take_while(|&value| value != 500).collect();
    assert!(seen[0] == 0 && seen.len() < 400 && seen.is_sorted(), "{seen:?}");
}
