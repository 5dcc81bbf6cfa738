//! Brokers and the wires between them.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::task::{Wake, Waker};

use fastrand::Rng;
use parking_lot::Mutex;
use trunkline_broker::{Broker, Checkpointer, Client, Settings};
use trunkline_store::sim::SimDisk;
use trunkline_store::{Journal, JournalOptions, Spill};

use super::Pairs;
use crate::link::{Link, Meeting, Side};
use crate::mesh::Mesh;
use crate::rights::Rights;
use crate::{BrokerReport, Connector, LinkReport, Meter, Now};

const START_MS: u64 = 1_000_000;
const KEEP_ALIVE_BYTES: usize = 5;

#[derive(Default)]
struct Bell(AtomicBool);

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        self.0.store(true, SeqCst);
    }
}

pub struct Site {
    disk: Arc<SimDisk>,
    journal: Arc<Journal>,
    pub broker: Arc<Broker>,
    pub mesh: Arc<Mutex<Mesh>>,
    bell: Arc<Bell>,
    due_ms: Option<u64>,
}

impl Site {
    fn open(world: &World, at: usize, disk: Arc<SimDisk>, prepare: impl FnOnce(&mut Client)) -> Self {
        let now = world.now();
        let journal = Journal::open_manual(disk.clone(), JournalOptions { segment_bytes: 128 << 10 }).unwrap();
        let settings = Settings { name: format!("site{at}"), ..Settings::default() };
        let broker = Broker::open(journal.clone(), Spill::open(disk.clone()).unwrap(), settings, now.wall_ms).unwrap();
        prepare(&mut broker.connect(Waker::noop().clone(), now.wall_ms));
        let (bell, identity) = (Arc::<Bell>::default(), (now.wall_ms * 100 + at as u64, Vec::new()));
        let mut mesh = Mesh::open(broker.clone(), identity, bell.clone().into(), now).unwrap();
        let dialled = (0..world.wires.len()).filter(|wire| world.wires[*wire].sites[0] == at);
        mesh.set_lanes(dialled.map(|wire| wire.to_string()).collect());
        Self { disk, journal, broker, mesh: Arc::new(Mutex::new(mesh)), bell, due_ms: None }
    }

    /// Returns whether there was anything to write.
    pub fn sync(&self) -> bool {
        std::iter::from_fn(|| self.journal.step().then_some(())).count() > 0
    }
}

/// One end of a connection. It can outlast the other, and still reads what was on its way.
struct End {
    site: usize,
    wire: usize,
    connection: usize,
    link: Link,
    bell: Arc<Bell>,
    incoming: Vec<u8>,
    is_cut: bool,
}

pub struct Wire {
    pub sites: [usize; 2],
    connector: Connector,
    meters: [Meter; 2],
}

pub struct World {
    pub sites: Vec<Site>,
    pub wires: Vec<Wire>,
    ends: Vec<End>,
    connection_count: usize,
    elapsed_ms: u64,
    pub rng: Rng,
}

impl World {
    /// Each wire has the options of a connector's URI.
    pub fn new(seed: u64, wires: &[(usize, usize, &str)]) -> Self {
        let wire = |&(from, to, options): &(usize, usize, &str)| Wire {
            sites: [from, to],
            connector: format!("static:(tcp://site{to}:1)?{options}").parse().unwrap(),
            meters: Default::default(),
        };
        let (wires, rng): (Vec<_>, _) = (wires.iter().map(wire).collect(), Rng::with_seed(seed));
        let mut world = Self { sites: Vec::new(), wires, ends: Vec::new(), connection_count: 0, elapsed_ms: 0, rng };
        let count = world.wires.iter().flat_map(|wire| wire.sites).max().unwrap() + 1;
        world.sites = (0..count).map(|at| Site::open(&world, at, SimDisk::new(seed + at as u64), |_| {})).collect();
        world.heal();
        world
    }

    pub fn duplex(seed: u64, pairs: &Pairs) -> Self {
        Self::new(seed, &pairs.iter().map(|(from, to)| (*from, *to, "duplex=true")).collect::<Vec<_>>())
    }

    pub fn now(&self) -> Now {
        Now { steady_ms: self.elapsed_ms, wall_ms: START_MS + self.elapsed_ms }
    }

    /// Connects every wire that is down, and lets the network come to rest.
    pub fn heal(&mut self) {
        self.ends.retain(|end| !end.is_cut);
        (0..self.wires.len()).for_each(|wire| self.connect(wire));
        self.rest();
    }

    /// Does nothing unless the dialling end knows that the wire is down.
    pub fn connect(&mut self, at: usize) {
        let (wire, now) = (&self.wires[at], self.now());
        if self.ends.iter().any(|end| (end.wire, end.site) == (at, wire.sites[0])) {
            return;
        }
        let introductions = wire.sites.map(|site| {
            let mut mesh = self.sites[site].mesh.lock();
            mesh.begin(now);
            mesh.awaken().unwrap();
            self.sites[site].sync();
            mesh.introduction()
        });
        self.connection_count += 1;
        for (which, side) in [Side::Dialled(None), Side::Accepted(Rights::default(), None)].into_iter().enumerate() {
            let (site, bell) = (&self.sites[wire.sites[which]], Arc::new(Bell(true.into())));
            let (Connector { terms, prefetch, .. }, peer) = (wire.connector.clone(), introductions[1 - which].clone());
            let meeting = Meeting { peer, lane: at.to_string(), terms, prefetch, side };
            let (shared, client) =
                ((site.mesh.clone(), site.broker.clone()), site.broker.connect(bell.clone().into(), now.wall_ms));
            let link = Link::new(shared, client, meeting, wire.meters[which].clone(), now).unwrap();
            let (site, connection) = (wire.sites[which], self.connection_count);
            self.ends.push(End { site, wire: at, connection, link, bell, incoming: Vec::new(), is_cut: false });
        }
    }

    /// Loses some of what is on its way. Neither end notices yet.
    pub fn cut(&mut self, wire: usize) {
        for end in self.ends.iter_mut().filter(|end| end.wire == wire) {
            end.incoming.truncate(self.rng.usize(..=2 * end.incoming.len()));
            end.is_cut = true;
        }
    }

    pub fn disconnect(&mut self, wire: usize) {
        self.ends.retain(|end| end.wire != wire);
    }

    /// Cuts a site's power and starts it again, with its wires down. `prepare` runs before its mesh opens.
    pub fn crash(&mut self, at: usize, prepare: impl FnOnce(&mut Client)) {
        let disk = self.sites[at].disk.cut_power();
        self.replace(at, disk, prepare);
    }

    pub fn wipe(&mut self, at: usize) {
        self.replace(at, SimDisk::new(0), |_| {});
    }

    pub fn checkpoint(&self, at: usize) {
        let (site, now_ms) = (&self.sites[at], self.now().wall_ms);
        let mut checkpointer = Checkpointer::new(site.broker.clone(), now_ms);
        checkpointer.begin(now_ms).unwrap();
        site.sync();
        assert!(checkpointer.try_finish().unwrap());
    }

    /// Lets one part of the network, drawn at random, do a little.
    pub fn stir(&mut self) {
        self.elapsed_ms += 1;
        let site = self.rng.usize(..self.sites.len());
        match self.rng.u8(..10) {
            0 | 1 => _ = self.sites[site].sync(),
            2 => self.run_mesh(site),
            _ if self.ends.is_empty() => {}
            _ => {
                let at = self.rng.usize(..self.ends.len());
                let count = self.rng.usize(..=3 * self.ends[at].incoming.len());
                self.run_end(at, count);
                if self.ends[at].is_cut && self.rng.u8(..8) == 0 {
                    self.ends.remove(at);
                }
            }
        }
        self.close_ended();
    }

    /// Lets everything run once. Returns whether anything was sent or written.
    pub fn round(&mut self, duration_ms: u64) -> bool {
        self.elapsed_ms += duration_ms;
        (0..self.sites.len()).for_each(|site| self.run_mesh(site));
        let sent_count = (0..self.ends.len()).filter(|at| self.run_end(*at, usize::MAX)).count();
        self.close_ended();
        self.sites.iter().filter(|site| site.sync()).count() + sent_count > 0
    }

    /// Runs until nothing has happened for longer than any retry takes.
    pub fn rest(&mut self) {
        let mut quiet_count = 0;
        for _ in 0..2000 {
            quiet_count = if self.round(if quiet_count > 1 { 200 } else { 1 }) { 0 } else { quiet_count + 1 };
            if quiet_count > 5 {
                return;
            }
        }
        panic!("the network does not come to rest");
    }

    pub fn wait(&mut self, duration_ms: u64) {
        (0..duration_ms / 1000).for_each(|_| _ = self.round(1000));
        self.rest();
    }

    /// Summed over both ends of every wire.
    pub fn total(&self, value: impl Fn(LinkReport) -> u64) -> u64 {
        self.wires.iter().flat_map(|wire| &wire.meters).map(|meter| value(meter.report())).sum()
    }

    /// What one site knows of another.
    pub fn view(&self, from: usize, of: usize) -> Vec<BrokerReport> {
        self.sites[from].mesh.lock().brokers().into_iter().filter(|it| it.name == format!("site{of}")).collect()
    }

    /// Gives bytes to the accepting end of a wire. Returns why that has ended, if it has.
    pub fn inject(&mut self, wire: usize, bytes: &[u8]) -> Option<String> {
        self.inject_behind(wire, bytes, 0)
    }

    /// The same while so much of what that end has written is unread.
    pub fn inject_behind(&mut self, wire: usize, bytes: &[u8], unread_bytes: usize) -> Option<String> {
        let end = self.ends.iter_mut().rfind(|end| end.wire == wire)?;
        end.link.receive(bytes);
        end.link.produce(&mut vec![0; unread_bytes]);
        end.link.ending().map(String::from)
    }

    /// Lets the first of two sites send all that it will while the second does nothing.
    pub fn send_unanswered(&mut self) {
        while self.run_end(0, 0) | self.sites[0].sync() {}
    }

    /// What the second of two sites has yet to read.
    pub fn unread(&self) -> &[u8] {
        &self.ends[1].incoming
    }

    fn replace(&mut self, at: usize, disk: Arc<SimDisk>, prepare: impl FnOnce(&mut Client)) {
        let wires: Vec<_> = (0..self.wires.len()).filter(|wire| self.wires[*wire].sites.contains(&at)).collect();
        wires.into_iter().for_each(|wire| self.cut(wire));
        self.ends.retain(|end| end.site != at);
        self.elapsed_ms += 1;
        self.sites[at] = Site::open(self, at, disk, prepare);
    }

    fn run_mesh(&mut self, at: usize) {
        let (now, site) = (self.now(), &mut self.sites[at]);
        if site.bell.0.swap(false, SeqCst) || site.due_ms.is_some_and(|due_ms| due_ms <= now.steady_ms) {
            site.due_ms = site.mesh.lock().tick(now);
        }
    }

    /// Returns whether it has sent more than a keep-alive.
    fn run_end(&mut self, at: usize, read_bytes_max: usize) -> bool {
        let (now, end, mut out) = (self.now(), &mut self.ends[at], Vec::new());
        let input: Vec<_> = end.incoming.drain(..read_bytes_max.min(end.incoming.len())).collect();
        if !end.bell.0.swap(false, SeqCst) && input.is_empty() && end.link.deadline_ms() > now.steady_ms {
            return false;
        }
        end.link.begin_turn(now);
        if !input.is_empty() {
            end.link.receive(&input);
        }
        end.link.produce(&mut out);
        // As a driver does once its output has gone.
        end.bell.0.fetch_or(!out.is_empty(), SeqCst);
        let (connection, site) = (end.connection, end.site);
        let other = self.ends.iter_mut().find(|it| it.connection == connection && it.site != site && !it.is_cut);
        other.into_iter().for_each(|other| other.incoming.extend_from_slice(&out));
        out.len() > KEEP_ALIVE_BYTES
    }

    fn close_ended(&mut self) {
        for end in self.ends.extract_if(.., |end| end.link.ending().is_some()) {
            assert!(end.is_cut, "a sound link has ended: {:?}", end.link.ending());
        }
    }
}
