//! The public API on virtual time, over a network that loses, repeats, reorders and splits from a seed.

mod delivery;
mod discovery;
mod edges;
mod instances;
mod lossy_sockets;
mod presentation;
mod timed;

use std::collections::BTreeMap;
use std::io::IoSlice;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use trunkline_rtps::{Network, Timestamp};

use crate::core::Now;
use crate::qos::*;
use crate::shell::{Clock, Shared};
use crate::*;

const GROUP: ([u8; 4], u16) = ([239, 255, 0, 1], 7400);

#[derive(DdsType, Clone, Debug, Default, PartialEq)]
struct Reading {
    #[dds(key)]
    sensor: u32,
    value: i64,
    extra: Vec<u8>,
}

fn reading(sensor: u32, value: i64) -> Reading {
    Reading { sensor, value, extra: Vec::new() }
}

fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

fn all_written() -> WriterQos {
    WriterQos::default().history(History::KeepAll)
}

fn all_read() -> ReaderQos {
    ReaderQos::default().reliability(Reliability::Reliable).history(History::KeepAll)
}

fn topic(participant: &Participant) -> Topic<Reading> {
    participant.create_topic("readings").unwrap()
}

fn values(samples: Result<Vec<Sample<Reading>>>) -> Vec<i64> {
    samples.unwrap().iter().filter_map(Sample::data).map(|reading| reading.value).collect()
}

fn take_in_order(reader: &DataReader<Reading>) -> Vec<i64> {
    values(reader.take_where(&Selection::all().in_arrival_order()))
}

type Datagram = (SocketAddr, SocketAddr, Vec<u8>);

struct Port(SocketAddr, Arc<Mutex<Vec<Datagram>>>);

impl Network for Port {
    fn send(&mut self, to: SocketAddr, parts: &[IoSlice<'_>], _: i32) {
        self.1.lock().push((self.0, to, parts.iter().flat_map(|part| part.iter().copied()).collect()));
    }
}

struct Host {
    address: SocketAddr,
    shared: Arc<Shared>,
    is_cut_off: bool,
}

struct Sim {
    now: Arc<Mutex<Now>>,
    sent: Arc<Mutex<Vec<Datagram>>>,
    in_flight: BTreeMap<(Instant, u64), Datagram>,
    hosts: Vec<Host>,
    random: fastrand::Rng,
    seed: u64,
    /// The share of datagrams that is lost. Half as many are repeated, and any above zero reorders them too.
    loss: f64,
    datagram_count: u64,
    byte_count: usize,
}

impl Sim {
    fn new(seed: u64) -> Self {
        Self {
            now: Arc::new(Mutex::new(Now { instant: Instant::now(), wall: Timestamp(1_700_000_000_000_000_000) })),
            sent: Arc::default(),
            in_flight: BTreeMap::new(),
            hosts: Vec::new(),
            random: fastrand::Rng::with_seed(seed),
            seed,
            loss: 0.0,
            datagram_count: 0,
            byte_count: 0,
        }
    }

    fn join(&mut self) -> Participant {
        self.join_as(Participant::builder(0))
    }

    fn join_as(&mut self, mut builder: ParticipantBuilder) -> Participant {
        let number = self.hosts.len() as u8 + 1;
        let address = SocketAddr::from(([192, 0, 2, number], 7410));
        builder.config.discovery_targets = vec![GROUP.into()];
        let description = &mut builder.config.description;
        description.prefix = GuidPrefix([number; 12]);
        description.discovery_locators.unicast = vec![address];
        description.data_locators.unicast = vec![address];
        let port = Box::new(Port(address, self.sent.clone()));
        let participant = builder.start(port, Clock::Virtual(self.now.clone()), Default::default()).unwrap();
        self.hosts.push(Host { address, shared: participant.handle.shared.clone(), is_cut_off: false });
        participant
    }

    fn writer(&mut self, qos: WriterQos) -> DataWriter<Reading> {
        let participant = self.join();
        participant.create_writer_with(&topic(&participant), qos).unwrap()
    }

    fn reader(&mut self, qos: ReaderQos) -> DataReader<Reading> {
        let participant = self.join();
        participant.create_reader_with(&topic(&participant), qos).unwrap()
    }

    /// A writer and a reader on two hosts, matched.
    fn pair(&mut self, offered: WriterQos, requested: ReaderQos) -> (DataWriter<Reading>, DataReader<Reading>) {
        let (writer, reader) = (self.writer(offered), self.reader(requested));
        self.run_until("a match", || !writer.matched_readers().is_empty() && !reader.matched_writers().is_empty());
        (writer, reader)
    }

    fn cut_off(&mut self, entity: &impl Entity, is_cut_off: bool) {
        self.hosts[usize::from(entity.guid().prefix.0[0]) - 1].is_cut_off = is_cut_off;
    }

    fn instant(&self) -> Instant {
        self.now.lock().instant
    }

    fn wall(&self) -> std::time::SystemTime {
        self.now.lock().wall.into()
    }

    fn run(&mut self, duration: Duration) {
        let end = self.instant() + duration;
        while self.step(end) {}
    }

    #[track_caller]
    fn run_until(&mut self, what: &str, mut is_done: impl FnMut() -> bool) {
        let end = self.instant() + Duration::from_secs(120);
        while !is_done() {
            assert!(self.step(end), "seed {}: waited two minutes for {what}", self.seed);
        }
    }

    /// Does what is due, or else moves on to the next thing that is. Returns whether that was by `end`.
    fn step(&mut self, end: Instant) -> bool {
        let now = self.instant();
        let timers = self.hosts.iter().filter_map(|host| host.shared.step()).min();
        self.launch_sent(now);
        if let Some(arrival) = self.in_flight.first_entry().filter(|arrival| arrival.key().0 <= now) {
            let (from, to, datagram) = arrival.remove();
            self.hosts
                .iter()
                .filter(|host| host.address == to)
                .for_each(|host| host.shared.receive(|core| core.handle_datagram(from, &datagram)));
            return true;
        }
        let next = timers.into_iter().chain(self.in_flight.keys().next().map(|key| key.0)).min();
        let time = next.unwrap_or(end).min(end).max(now);
        let mut clock = self.now.lock();
        (clock.instant, clock.wall.0) = (time, clock.wall.0 + (time - now).as_nanos() as i64);
        next.is_some_and(|next| next <= end)
    }

    fn launch_sent(&mut self, now: Instant) {
        for (from, to, datagram) in std::mem::take(&mut *self.sent.lock()) {
            self.byte_count += datagram.len();
            let is_sender_cut_off = self.hosts.iter().any(|host| host.address == from && host.is_cut_off);
            let is_meant = |host: &&Host| host.address == to || to == GROUP.into() && host.address != from;
            for host in self.hosts.iter().filter(is_meant).filter(|host| !host.is_cut_off && !is_sender_cut_off) {
                let copies =
                    usize::from(self.random.f64() >= self.loss) + usize::from(self.random.f64() < self.loss / 2.0);
                for _ in 0..copies {
                    let delay = Duration::from_micros(if self.loss > 0.0 { self.random.u64(50..3000) } else { 100 });
                    self.datagram_count += 1;
                    self.in_flight.insert((now + delay, self.datagram_count), (from, host.address, datagram.clone()));
                }
            }
        }
    }
}
