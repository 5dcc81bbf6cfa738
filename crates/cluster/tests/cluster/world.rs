//! Hosts, the wires between them, and time.

use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use fastrand::Rng;
use parking_lot::Mutex;
use trunkline_broker::Subscribe;
use trunkline_cluster::{Change, ChangeError, Role, Status};
use trunkline_message::Address;
use trunkline_store::Log;
use trunkline_store::sim::SimDisk;

use crate::application::{Application, FIRST, Hasty, SECOND, Work, deliveries, id_of};
use crate::history::History;
use crate::host::{Host, STEP};
use crate::wires::Wires;

const START_MS: u64 = 1_000_000_000;
/// Simulated time that nothing may take.
const PATIENCE: Duration = Duration::from_secs(30);

pub struct World {
    pub rng: Rng,
    pub hosts: Vec<Host>,
    pub wires: Arc<Mutex<Wires>>,
    pub history: History,
    pub elapsed: Duration,
    /// `None` leaves the tenures to the test, and starts no broker.
    pub work: Option<Work>,
    pub is_hasty: bool,
}

impl World {
    /// Three hosts that list each other. None is running yet.
    pub fn new(seed: u64, work: Option<Work>) -> Self {
        let mut rng = Rng::with_seed(seed);
        let hosts = (0..3).map(|_| Host::new(rng.u64(..), vec![0, 1, 2])).collect();
        let (wires, history, elapsed) = Default::default();
        Self { rng, hosts, wires, history, elapsed, work, is_hasty: false }
    }

    pub fn formed(seed: u64, work: Option<Work>) -> Self {
        let mut world = Self::new(seed, work);
        world.start_all();
        world.until("the cluster forms", |world| world.is_whole());
        world
    }

    pub fn start(&mut self, host: usize) {
        if self.hosts[host].process.is_none() {
            self.hosts[host].start(host, self.rng.u64(..), &self.wires);
        }
    }

    pub fn start_all(&mut self) {
        (0..self.hosts.len()).for_each(|host| self.start(host));
    }

    pub fn crash(&mut self, host: usize) {
        self.hosts[host].cut_power();
        self.wires.lock().listening.remove(&host);
    }

    pub fn wipe(&mut self, host: usize) {
        self.crash(host);
        self.hosts[host].disk = SimDisk::new(self.rng.u64(..));
    }

    pub fn step(&mut self) {
        self.elapsed += STEP;
        for (number, host) in self.hosts.iter_mut().enumerate().filter(|(_, host)| !host.is_paused) {
            self.wires.lock().carry(&mut self.rng);
            let Some(process) = &mut host.process else { continue };
            for stream in self.wires.lock().accept(number) {
                process.runtime.spawn(process.node.clone().serve(Box::new(stream), Box::new(|_| true)));
            }
            process.runtime.block_on(async { tokio::time::sleep(STEP).await });
            // A write and its sync are a step of the journal each, so some crashes come between the two.
            for _ in 0..if host.is_stalled { 0 } else { self.rng.u8(1..8) } {
                process.journal.step();
            }
            process.application.take_if(|application| application.broker.stopped().is_some());
            let Some(work) = self.work else { continue };
            let now_ms = (START_MS + self.elapsed.as_millis() as u64).saturating_add_signed(host.skew_ms);
            if let (None, Some(tenure)) = (&process.application, process.node.tenure()) {
                let (log, term): (Arc<dyn Log>, _) = (Arc::new(tenure), process.node.status().term);
                let hasty = self.is_hasty.then(|| Arc::new(Hasty { log: log.clone(), watcher: Mutex::default() }));
                let log = hasty.clone().map_or(log, |hasty| hasty as Arc<dyn Log>);
                process.application.insert(Application::start(log, &host.disk, term, now_ms).unwrap()).hasty = hasty;
                self.history.newest_term = self.history.newest_term.max(term);
            }
            if let Some(application) = &mut process.application {
                application.step(work, self.rng.u8(..3) == 0, now_ms, &mut self.history).unwrap();
            }
        }
    }

    pub fn pass(&mut self, time: Duration) {
        (0..time.as_millis() / STEP.as_millis()).for_each(|_| self.step());
    }

    /// Returns how long it took.
    pub fn until(&mut self, what: &str, mut holds: impl FnMut(&mut Self) -> bool) -> Duration {
        let start = self.elapsed;
        while !holds(self) {
            assert!(self.elapsed - start < PATIENCE, "it never came about that {what}:\n{}", self.describe());
            self.step();
        }
        self.elapsed - start
    }

    pub fn describe(&self) -> String {
        let running = self.hosts.iter().filter_map(|host| host.process.as_ref());
        let line = |node: &trunkline_cluster::Node| format!("{:?}, failure {:?}\n", node.status(), node.failure());
        running.map(|process| line(&process.node)).collect()
    }

    pub fn active(&self) -> Option<usize> {
        let is_active = |host: &Host| host.process.as_ref().is_some_and(|process| process.node.tenure().is_some());
        self.hosts.iter().position(|host| is_active(host) && !host.is_paused)
    }

    pub fn leader(&mut self) -> usize {
        self.until("a node is active", |world| world.active().is_some());
        self.active().unwrap()
    }

    /// Whether every host votes, with the disk that it has now, and keeps up.
    pub fn is_whole(&self) -> bool {
        let Some(nodes) = self.active().map(|leader| self.hosts[leader].node().status().nodes) else { return false };
        let is_in = |host: &Host| host.process.as_ref().is_some_and(|process| process.node.status().leader.is_some());
        nodes.len() == self.hosts.len()
            && nodes
                .iter()
                .all(|node| node.role != Role::Learner && node.reachable && node.lag.is_some_and(|lag| lag < 9))
            && self.hosts.iter().all(is_in)
    }

    /// Returns how long it took.
    pub fn confirm(&mut self, count: usize) -> Duration {
        let wanted = self.history.sent.len() + count;
        self.until("sends are confirmed", |world| world.history.sent.len() >= wanted)
    }

    pub fn manage(&mut self, host: usize, change: Option<Change>) -> Result<Status, ChangeError> {
        let process = self.hosts[host].process.as_ref().unwrap();
        let answer = process.runtime.spawn(process.node.clone().manage(change));
        self.until("the node answers", |_| answer.is_finished());
        self.hosts[host].process.as_ref().unwrap().runtime.block_on(answer).unwrap()
    }

    /// Stops the work, and holds the queues of the active node against the history.
    pub fn audit(&mut self) {
        self.work = Some(Work::Nothing);
        self.pass(Duration::from_secs(1));
        let leader = self.leader();
        self.step();
        let application = self.hosts[leader].process.as_mut().unwrap().application.as_mut().unwrap();
        application.reconnect(START_MS);
        let broker = application.broker.clone();
        let [first, second] = [FIRST, SECOND].map(|queue| {
            let (mut client, mut ids, mut quiet) = (broker.connect(Waker::noop().clone(), START_MS), Vec::new(), 0);
            client.subscribe(&Subscribe::new(Address::queue(queue), u32::MAX)).unwrap();
            self.until("the queue is read", |_| {
                client.begin_turn(START_MS);
                let received = deliveries(&mut client);
                quiet = if received.is_empty() { quiet + 1 } else { 0 };
                ids.extend(received.iter().map(id_of));
                quiet > 30
            });
            ids
        });
        assert_eq!(broker.stopped(), None, "the leader changed with no fault:\n{}", self.describe());
        self.history.check_queues(&first, &second);
    }

    pub fn assert_nothing_is_lost(&mut self) {
        self.audit();
        assert_eq!(self.history.violations, [].into());
    }
}
