//! A backlog far larger than memory, compared with a plain sorted map.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use fastrand::Rng;
use trunkline_broker::{ConsumerId, Event, Outcome, Receipt, Subscribe};
use trunkline_message::{Address, Group};

use crate::harness::{COLOURS, DEAD_LETTER_QUEUE, Node, Peer, Shape, Spec, colour_selector, deliveries, id_of, ids};

const QUEUE: &str = "backlog";
const MEMORY_LIMIT_BYTES: usize = 512 << 10;

/// Higher priorities first, and then by arrival.
type Key = (Reverse<u8>, u64);

struct Item {
    spec: Spec,
    deliveries: u32,
}

struct Reader {
    id: ConsumerId,
    colour: Option<u64>,
    held: Vec<(Item, Receipt)>,
}

/// Only one consumer has credit at a time, so the model can say exactly what it gets.
struct Comparison {
    node: Node,
    peer: Peer,
    rng: Rng,
    has_groups: bool,
    sent: u64,
    waiting: BTreeMap<Key, Item>,
    owners: HashMap<u64, ConsumerId>,
    readers: Vec<Reader>,
    dead: Vec<u64>,
}

fn key(spec: &Spec) -> Key {
    (Reverse(spec.priority), spec.id)
}

impl Comparison {
    fn new(seed: u64, has_groups: bool) -> Self {
        let node = Node::new(Shape { memory_limit_bytes: MEMORY_LIMIT_BYTES, ..Shape::default() });
        let (waiting, owners, readers, dead) = Default::default();
        let (peer, rng) = (node.connect(), Rng::with_seed(seed));
        let mut comparison = Self { node, peer, rng, has_groups, sent: 0, waiting, owners, readers, dead };
        [None, None, Some(0), Some(1)].into_iter().for_each(|colour| comparison.open(colour));
        comparison
    }

    fn open(&mut self, colour: Option<u64>) {
        let request = Subscribe { selector: colour_selector(colour), ..Subscribe::new(Address::queue(QUEUE), 0) };
        self.readers.push(Reader { id: self.peer.client.subscribe(&request).unwrap(), colour, held: Vec::new() });
    }

    fn send(&mut self, count: usize) {
        for _ in 0..count {
            self.sent += 1;
            let rng = &mut self.rng;
            let is_grouped = self.has_groups && rng.bool();
            let spec = Spec {
                persistent: rng.bool(),
                priority: if rng.bool() { 4 } else { rng.u8(..10) },
                size_bytes: if rng.u8(..200) == 0 { 4000 } else { 40 },
                expires_ms: if rng.u8(..20) == 0 { self.node.now_ms + rng.u64(1..20_000) } else { 0 },
                group: is_grouped.then(|| Group::new(&[rng.u8(..6)], if rng.u8(..10) == 0 { -1 } else { 1 })),
                ..Spec::persistent(self.sent, Address::queue(QUEUE))
            };
            self.peer.send(&spec);
            self.waiting.insert(key(&spec), Item { spec, deliveries: 0 });
        }
        self.peer.confirm(&self.node);
    }

    fn pull(&mut self, at: usize, count: usize) {
        let reader = &mut self.readers[at];
        let mut expected = Vec::new();
        for (key, Item { spec, .. }) in self.waiting.iter().filter(|(_, item)| item.spec.has_colour(reader.colour)) {
            if expected.len() == count {
                break;
            } else if let Some(group) = spec.group {
                if *self.owners.entry(group.key()).or_insert(reader.id) != reader.id {
                    continue;
                } else if group.closes() {
                    self.owners.remove(&group.key());
                }
            }
            expected.push(*key);
        }
        self.peer.client.grant(reader.id, count as u32);
        let received = self.peer.receive(&self.node);
        assert_eq!(ids(&received), expected.iter().map(|(_, id)| *id).collect::<Vec<_>>());
        assert_eq!(self.peer.client.revoke(reader.id) as usize, count - received.len());
        for (key, delivery) in expected.iter().zip(received) {
            let Item { spec, deliveries } = self.waiting.remove(key).unwrap();
            assert_eq!((delivery.redeliveries, delivery.message.body().unwrap()), (deliveries, spec.body()));
            reader.held.push((Item { spec, deliveries: deliveries + 1 }, delivery.receipt));
        }
    }

    /// Settles what a consumer holds, and returns about `returns_percent` of it.
    fn settle(&mut self, at: usize, returns_percent: u8) {
        for (mut item, receipt) in std::mem::take(&mut self.readers[at].held) {
            let mut outcome = Outcome::Accepted;
            if self.rng.u8(..100) < returns_percent {
                let seen = self.rng.bool();
                outcome = Outcome::Released { seen };
                item.deliveries -= u32::from(!seen);
                self.put_back(item);
            }
            self.peer.client.settle(&[receipt], &outcome);
        }
    }

    fn reopen(&mut self, at: usize) {
        let Reader { id, colour, held } = self.readers.remove(at);
        self.peer.client.close_consumer(id, Vec::new());
        self.owners.retain(|_, owner| *owner != id);
        held.into_iter().for_each(|(item, _)| self.put_back(item));
        self.open(colour);
    }

    fn put_back(&mut self, item: Item) {
        if item.spec.has_expired(self.node.now_ms) {
            self.dead.extend(item.spec.persistent.then_some(item.spec.id));
        } else {
            self.waiting.insert(key(&item.spec), item);
        }
    }

    fn browse(&mut self) {
        let colour = self.rng.bool().then(|| self.rng.u64(..COLOURS));
        let held = self.readers.iter().flat_map(|reader| &reader.held).map(|(item, _)| item);
        let specs = self.waiting.values().chain(held).map(|item| &item.spec);
        let mut expected: Vec<_> =
            specs.filter(|spec| spec.has_colour(colour) && !spec.has_expired(self.node.now_ms)).map(key).collect();
        expected.sort_unstable();
        let everything = Subscribe::new(Address::queue(QUEUE), u32::MAX);
        let request = Subscribe { browser: true, selector: colour_selector(colour), ..everything };
        let browser = self.peer.client.subscribe(&request).unwrap();
        let events = self.peer.all_events(&self.node);
        assert!(matches!(events.last(), Some(Event::BrowseEnded { .. })));
        assert!(deliveries(events).iter().map(id_of).eq(expected.iter().map(|(_, id)| *id)));
        self.peer.client.close_consumer(browser, Vec::new());
    }

    fn advance(&mut self, elapsed_ms: u64) {
        self.node.advance(elapsed_ms);
        self.peer.client.begin_turn(self.node.now_ms);
        let expired = self.waiting.extract_if(.., |_, item| item.spec.has_expired(self.node.now_ms));
        self.dead.extend(expired.filter(|(_, item)| item.spec.persistent).map(|(_, item)| item.spec.id));
    }

    fn check_memory(&mut self) {
        self.peer.confirm(&self.node);
        let used_bytes = self.node.broker.memory_used_bytes();
        assert!(used_bytes <= MEMORY_LIMIT_BYTES, "{used_bytes} bytes are in use");
    }

    fn run(mut self, backlog: usize, steps: usize) {
        for _ in 0..backlog / 100 {
            self.send(100);
            self.check_memory();
        }
        self.browse();
        for step in 0..steps {
            let (at, count) = (self.rng.usize(..self.readers.len()), self.rng.usize(1..80));
            match self.rng.u8(..20) {
                _ if step == steps / 2 => self.browse(),
                0..4 => self.send(count),
                4..17 => {
                    self.settle(at, 30);
                    self.pull(at, count);
                }
                17 => self.reopen(at),
                _ => self.advance(count as u64 * 5),
            }
            self.check_memory();
        }
        (0..self.readers.len()).for_each(|_| self.reopen(0));
        let plain = self.readers.iter().position(|reader| reader.colour.is_none()).unwrap();
        while !self.waiting.is_empty() {
            self.pull(plain, 300);
            self.settle(plain, 0);
            self.check_memory();
        }
        self.advance(1);
        let mut dead = self.peer.drain(&self.node, DEAD_LETTER_QUEUE);
        dead.sort_unstable();
        self.dead.sort_unstable();
        assert_eq!(dead, self.dead);
        // A group is remembered for as long as its owner is there.
        (0..self.readers.len()).for_each(|_| self.reopen(0));
        assert_eq!(self.node.broker.memory_used_bytes(), 0);
    }
}

#[test]
fn a_long_backlog_keeps_its_order_in_bounded_memory() {
    Comparison::new(1, false).run(30_000, 300);
}

#[test]
fn groups_stay_with_their_consumers_in_a_paged_backlog() {
    Comparison::new(2, true).run(5000, 200);
}

#[test]
fn consumers_that_reach_the_end_of_the_backlog_miss_nothing() {
    for seed in 0..6 {
        println!("seed {seed}");
        Comparison::new(seed, seed % 3 > 0).run(200, 200);
    }
}
