//! Peers on virtual time, with a network that loses, repeats, reorders and splits, and disks that lose power.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use trunkline_peer::frame::{EVERYONE, Frame, PeerId, Want};
use trunkline_peer::limits::LEASE;
use trunkline_peer::machine::{Node, Notice, Now, Tag};
use trunkline_peer::{BodyKind, Envelope};
use trunkline_store::sim::SimDisk;
use trunkline_store::{Journal, JournalOptions, Log};

pub const STEP_MS: u64 = 50;

#[derive(Debug)]
pub struct Arrived {
    pub tag: Tag,
    pub redeliveries: u32,
    pub envelope: Envelope,
}

pub struct Process {
    pub node: Node,
    pub id: PeerId,
    pub storage: Option<(Arc<SimDisk>, Arc<Journal>)>,
    pub inboxes: BTreeMap<u64, VecDeque<Arrived>>,
    pub browsed: BTreeSet<u64>,
}

pub struct World {
    pub random: fastrand::Rng,
    pub processes: Vec<Process>,
    pub now_ms: u64,
    /// In percent. As many frames again are repeated, or delayed.
    pub loss: u8,
    /// Frames from the first do not reach the second.
    pub cuts: BTreeSet<(usize, usize)>,
    /// By time of arrival, then by number.
    flying: BTreeMap<(u64, u64), (usize, Frame)>,
    last_number: u64,
}

pub fn envelope(queue: &str, source: u64, serial: u64) -> Envelope {
    let destination = Some(format!("queue://{queue}"));
    Envelope {
        body_kind: BodyKind::Bytes,
        persistent: true,
        priority: 4,
        source,
        serial,
        destination,
        ..Envelope::default()
    }
}

impl World {
    /// `has_log` says for each process whether it has a directory.
    pub fn new(seed: u64, has_log: &[bool]) -> Self {
        let (processes, cuts, flying) = Default::default();
        let random = fastrand::Rng::with_seed(seed);
        let mut world = Self { random, processes, now_ms: 1, loss: 0, cuts, flying, last_number: 0 };
        for &has_log in has_log {
            let process = world.start(has_log.then(|| SimDisk::new(seed)));
            world.processes.push(process);
        }
        world
    }

    pub fn now(&self) -> Now {
        Now { steady_ms: self.now_ms, wall_ms: self.now_ms }
    }

    pub fn next_number(&mut self) -> u64 {
        self.last_number += 1;
        self.last_number
    }

    fn start(&mut self, disk: Option<Arc<SimDisk>>) -> Process {
        let options = JournalOptions { segment_bytes: 256 << 10 };
        let storage = disk.map(|disk| (disk.clone(), Journal::open_manual(disk, options).unwrap()));
        let (id, log) = (self.random.u64(1..), storage.as_ref().map(|(_, journal)| journal.clone() as Arc<dyn Log>));
        let node = Node::new(id, LEASE, log, self.now()).unwrap();
        Process { node, id, storage, inboxes: BTreeMap::new(), browsed: BTreeSet::new() }
    }

    /// Cuts its power, and starts another on what its disk has kept.
    pub fn kill(&mut self, at: usize) {
        let disk = self.processes[at].storage.as_ref().map(|(disk, _)| disk.cut_power());
        self.processes[at] = self.start(disk);
    }

    /// Returns the record that its confirmation waits for.
    pub fn send(&mut self, at: usize, envelope: Envelope) -> u64 {
        let (now, node) = (self.now(), &mut self.processes[at].node);
        let (batch, index) = node.prepare([envelope]).unwrap();
        node.release(batch, now);
        index
    }

    pub fn open(&mut self, at: usize, queue: &str, prefetch: u32, want: Want) -> u64 {
        let (consumer, destination) = (self.next_number(), format!("queue://{queue}"));
        self.processes[at].node.open_consumer(Want { consumer, destination, ..want }, prefetch).unwrap();
        self.processes[at].inboxes.insert(consumer, VecDeque::new());
        consumer
    }

    pub fn run(&mut self, duration_ms: u64) {
        (0..duration_ms / STEP_MS).for_each(|_| self.step());
    }

    pub fn step(&mut self) {
        self.now_ms += STEP_MS;
        let now = self.now();
        while let Some(first) = self.flying.first_entry().filter(|first| first.key().0 <= now.steady_ms) {
            let (to, frame) = first.remove();
            self.processes[to].node.handle_frame(frame, now);
        }
        for at in 0..self.processes.len() {
            let (process, is_disk_quick) = (&mut self.processes[at], self.loss == 0 || self.random.bool());
            while is_disk_quick && process.storage.as_ref().is_some_and(|(_, journal)| journal.step()) {}
            process.node.advance(now).unwrap();
            while let Some(notice) = process.node.poll_notice() {
                match notice {
                    Notice::Arrival { consumer, tag, redeliveries, envelope } => {
                        let arrived = Arrived { tag, redeliveries, envelope: *envelope };
                        process.inboxes.entry(consumer).or_default().push_back(arrived);
                    }
                    Notice::Browsed(consumer) => _ = process.browsed.insert(consumer),
                    Notice::Refused(_, refusal) => panic!("{refusal}"),
                }
            }
            while let Some(frame) = self.processes[at].node.poll_frame() {
                self.transmit(at, &frame);
            }
        }
    }

    fn transmit(&mut self, from: usize, frame: &Frame) {
        for to in 0..self.processes.len() {
            if to == from
                || self.cuts.contains(&(from, to))
                || ![EVERYONE, self.processes[to].id].contains(&frame.receiver)
            {
                continue;
            }
            let [is_lost, is_repeated, is_late] = [(); 3].map(|()| self.random.u8(..100) < self.loss);
            for _ in 0..u8::from(!is_lost) * (1 + u8::from(is_repeated)) {
                let due_ms = self.now_ms + if is_late { self.random.u64(..6 * STEP_MS) } else { 0 };
                let number = self.next_number();
                self.flying.insert((due_ms, number), (to, frame.clone()));
            }
        }
    }
}
