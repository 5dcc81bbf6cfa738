//! One machine. Its node has a runtime to itself, whose clock moves only when the machine is stepped.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::runtime::{Builder, Runtime};
use trunkline_cluster::{Node, Settings};
use trunkline_store::sim::SimDisk;
use trunkline_store::{Journal, JournalOptions};

use crate::application::Application;
use crate::wires::{Plug, Wires, address};

pub const STEP: Duration = Duration::from_millis(10);
pub const SEGMENT_BYTES: u64 = 64 << 10;
/// Little enough that a node which is down for a few seconds needs a snapshot.
const HELD_FOR_ABSENT_BYTES: u64 = 8 << 10;

pub struct Host {
    pub disk: Arc<SimDisk>,
    pub process: Option<Process>,
    /// The hosts that it is started with.
    pub listed: Vec<usize>,
    /// How far its wall clock is ahead.
    pub skew_ms: i64,
    pub is_paused: bool,
    /// Its disk takes writes, and syncs none for now.
    pub is_stalled: bool,
}

pub struct Process {
    pub application: Option<Application>,
    pub runtime: Runtime,
    pub node: Arc<Node>,
    pub journal: Arc<Journal>,
}

pub fn open_journal(disk: &Arc<SimDisk>) -> Arc<Journal> {
    Journal::open_manual(disk.clone(), JournalOptions { segment_bytes: SEGMENT_BYTES }).unwrap()
}

impl Host {
    pub fn new(seed: u64, listed: Vec<usize>) -> Self {
        Self { disk: SimDisk::new(seed), process: None, listed, skew_ms: 0, is_paused: false, is_stalled: false }
    }

    pub fn start(&mut self, number: usize, fresh_id: u64, wires: &Arc<Mutex<Wires>>) {
        let settings = Settings {
            fresh_id,
            offloads: false,
            held_for_absent_bytes: HELD_FOR_ABSENT_BYTES,
            ..Settings::new(address(number), self.listed.iter().copied().map(address).collect())
        };
        let journal = open_journal(&self.disk);
        let node = Node::open(journal.clone(), settings, Arc::new(Plug(number, wires.clone()))).unwrap();
        let runtime = Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
        runtime.spawn(node.clone().run());
        wires.lock().listening.insert(number);
        self.process = Some(Process { application: None, runtime, node, journal });
    }

    /// Writes that were not synced are lost or torn.
    pub fn cut_power(&mut self) {
        self.disk = self.disk.cut_power();
        (self.process, self.is_paused, self.is_stalled) = (None, false, false);
    }

    pub fn node(&self) -> &Arc<Node> {
        &self.process.as_ref().expect("the host is running").node
    }

    /// Moves its monotonic clock, with no time passing for the others.
    pub fn jump(&self, time: Duration) {
        self.process.iter().for_each(|process| process.runtime.block_on(tokio::time::advance(time)));
    }
}
