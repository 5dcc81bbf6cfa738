//! A network that loses, repeats, delays and overflows, all from a seed.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::ops::{Index, IndexMut};
use std::time::{Duration, Instant};

use trunkline_rtps::{Config, Guid, Role};

use crate::node::{GROUP, Kind, Node, config};

pub const fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}

pub struct World {
    pub nodes: Vec<Node>,
    pub now: Instant,
    pub seed: u64,
    pub random: fastrand::Rng,
    pub loss: f64,
    pub duplication: f64,
    pub delay: Duration,
    /// The most that is added to the delay at random. It reorders.
    pub jitter: Duration,
    /// Nodes that neither send nor receive.
    pub cut_off: Vec<usize>,
    /// What may be on its way to one node. More is dropped, and counted.
    pub buffer_bytes: usize,
    pub overflows: usize,
    /// If set, it collects each datagram with the index of its receiver.
    pub capture: Option<Vec<(usize, Vec<u8>)>>,
    queued_bytes: [usize; 32],
    in_flight: BTreeMap<(Instant, u64), (usize, usize, Vec<u8>)>,
    sent: u64,
}

impl Index<usize> for World {
    type Output = Node;

    fn index(&self, index: usize) -> &Node {
        &self.nodes[index]
    }
}

impl IndexMut<usize> for World {
    fn index_mut(&mut self, index: usize) -> &mut Node {
        &mut self.nodes[index]
    }
}

/// What Linux charges a socket for a datagram, roughly.
fn charge(datagram: &[u8]) -> usize {
    datagram.len() + 832
}

impl World {
    /// Each node on a host of its own.
    pub fn new(seed: u64, nodes: u8) -> Self {
        Self::with(seed, nodes, false, |_, _| {})
    }

    pub fn with(seed: u64, nodes: u8, one_host: bool, adjust: impl Fn(usize, &mut Config)) -> Self {
        let now = Instant::now();
        let node = |number: u8| {
            let ip = if one_host { [127, 0, 0, 1] } else { [192, 0, 2, number] };
            let mut config = config(number, SocketAddr::from((ip, 7410 + u16::from(number))));
            adjust(usize::from(number - 1), &mut config);
            Node::new(config, now)
        };
        Self {
            nodes: (1..=nodes).map(node).collect(),
            now,
            seed,
            random: fastrand::Rng::with_seed(seed),
            loss: 0.0,
            duplication: 0.0,
            delay: Duration::from_micros(50),
            jitter: Duration::ZERO,
            cut_off: Vec::new(),
            buffer_bytes: usize::MAX,
            overflows: 0,
            capture: None,
            queued_bytes: [0; 32],
            in_flight: BTreeMap::new(),
            sent: 0,
        }
    }

    /// A writer on node 0 and a reader on node 1, which know each other.
    pub fn pair(&mut self, kind: Kind) -> (Guid, Guid) {
        let writer = self[0].add(Role::Writer, kind);
        (writer, self.join(1, writer, kind))
    }

    pub fn join(&mut self, node: usize, writer: Guid, kind: Kind) -> Guid {
        let reader = self[node].add(Role::Reader, kind);
        self.confirm(writer, reader);
        reader
    }

    pub fn confirm(&mut self, writer: Guid, reader: Guid) {
        let confirmed = |world: &Self| {
            world
                .nodes
                .iter()
                .any(|node| node.prefix() == writer.prefix && node.participant.is_confirmed(writer.entity, reader))
        };
        self.until(ms(20_000), confirmed);
    }

    fn launch(&mut self) {
        for from in 0..self.nodes.len() {
            for (address, datagram) in std::mem::take(&mut self.nodes[from].outgoing.0) {
                for to in (0..self.nodes.len()).filter(|&to| address == GROUP || address == self.nodes[to].address) {
                    if let Some(capture) = &mut self.capture {
                        capture.push((to, datagram.clone()));
                    }
                    if self.cut_off.contains(&from) || self.cut_off.contains(&to) || self.random.f64() < self.loss {
                        continue;
                    }
                    for _ in 0..1 + usize::from(self.random.f64() < self.duplication) {
                        if self.queued_bytes[to] + charge(&datagram) > self.buffer_bytes {
                            self.overflows += 1;
                            continue;
                        }
                        self.queued_bytes[to] += charge(&datagram);
                        self.sent += 1;
                        let arrival = self.now + self.delay + self.jitter.mul_f64(self.random.f64());
                        self.in_flight.insert((arrival, self.sent), (from, to, datagram.clone()));
                    }
                }
            }
        }
    }

    /// Goes to the next arrival or timer. Returns false, at `end`, if there is none before.
    fn step(&mut self, end: Instant) -> bool {
        self.launch();
        let timers = self.nodes.iter().filter_map(|node| node.participant.poll_timeout());
        let next = timers.chain(self.in_flight.keys().next().map(|key| key.0)).min().filter(|&next| next <= end);
        self.now = next.unwrap_or(end).max(self.now);
        self.nodes.iter_mut().for_each(|node| node.now = self.now);
        if let Some(arrival) = self.in_flight.first_entry().filter(|arrival| arrival.key().0 <= self.now) {
            let (from, to, datagram) = arrival.remove();
            self.queued_bytes[to] -= charge(&datagram);
            let from = self[from].address;
            self[to].call(|participant, io| participant.handle_datagram(io, from, &datagram));
        } else {
            self.nodes.iter_mut().for_each(|node| node.call(|participant, io| participant.handle_timeout(io)));
        }
        next.is_some()
    }

    pub fn run(&mut self, time: Duration) {
        let end = self.now + time;
        while self.step(end) {}
    }

    /// Returns how long it took.
    #[track_caller]
    pub fn until(&mut self, limit: Duration, done: impl Fn(&Self) -> bool) -> Duration {
        let start = self.now;
        while !done(self) {
            assert!(self.step(start + limit), "not within {limit:?}, with seed {}", self.seed);
        }
        self.now - start
    }

    /// Writes from node 0 as a KEEP_ALL writer does, waiting for room.
    #[track_caller]
    pub fn stream(&mut self, writer: Guid, count: usize, bytes: usize) {
        for _ in 0..count {
            self.until(ms(30_000), |world| world[0].participant.has_room(writer.entity));
            self[0].queue(writer, bytes);
        }
        self[0].flush(writer);
    }

    pub fn datagrams_sent(&self) -> u64 {
        self.nodes.iter().map(|node| node.participant.counters().datagrams_sent).sum()
    }
}
