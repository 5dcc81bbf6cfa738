//! One seed's run: which deed comes next, what the disk does, and when everything stops.

use std::fmt;

use fastrand::Rng;
use trunkline_broker::Barrier;
use trunkline_store::Urgency;
use trunkline_store::sim::SimDisk;

use super::Checked;
use super::history::{History, compare};
use super::model::{MINUTE_MS, State};
use super::places::{PLACES, Place, configure};
use super::requests::Work;
use super::survey::survey;
use crate::harness::{Node, Peer, START_MS, Shape, Store};

const CRASHES: usize = 6;

pub struct World {
    pub rng: Rng,
    pub node: Node,
    pub state: State,
    pub history: History,
    pub parked: Vec<(Peer, Work)>,
    /// A run keeps to a few destinations, so that their limits are reached.
    pub targets: Vec<Place>,
    shape: Shape,
    last_id: u64,
    /// Deeds whose confirmation has been asked for.
    awaited: Vec<(Barrier, usize)>,
    ignores_syncs: bool,
    is_verbose: bool,
}

impl World {
    pub fn new(seed: u64, ignores_syncs: bool, is_verbose: bool) -> Checked<Self> {
        let mut rng = Rng::with_seed(seed);
        let (segment_bytes, memory_limit_bytes) = (16 << rng.u8(10..13), 1 << rng.u8(10..20));
        let shape =
            Shape { segment_bytes, memory_limit_bytes, commits_late: rng.bool(), configure, ..Shape::default() };
        let mut targets: Vec<_> = PLACES.into_iter().filter(|place| place.takes_sends()).collect();
        rng.shuffle(&mut targets);
        targets.truncate(rng.usize(2..9));
        let mut state = State::default();
        // Most runs pass a full minute, at which cron jobs fire.
        let start_ms = START_MS.next_multiple_of(MINUTE_MS) - rng.u64(1..5000);
        state.tick(start_ms);
        Ok(Self {
            node: Node::open(Store::open(SimDisk::new(seed), shape)?, shape, start_ms)?,
            history: History::new(state.clone()),
            rng,
            state,
            parked: Vec::new(),
            targets,
            shape,
            last_id: 0,
            awaited: Vec::new(),
            ignores_syncs,
            is_verbose,
        })
    }

    pub fn run(mut self) -> Checked {
        for _ in 0..CRASHES {
            for steps_left in (0..self.rng.u8(5..60)).rev() {
                // Any sooner, and most runs would not even find a journal.
                self.node.store.disk.ignore_syncs(self.ignores_syncs && steps_left < 12);
                self.step()?;
            }
            self.crash()?;
        }
        Ok(())
    }

    pub fn trace(&self, line: fmt::Arguments<'_>) {
        if self.is_verbose {
            eprintln!("at {} ms and record {}: {line}", self.node.now_ms, self.node.store.log.progress().appended);
        }
    }

    pub fn next_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    pub fn new_work(&mut self) -> Work {
        Work { number: self.next_id(), requests: Vec::new(), is_two_phase: false }
    }

    /// Notes that the broker has done a deed and its chores.
    pub fn record(&mut self) -> usize {
        let deed = self.history.record(self.state.clone(), self.node.store.log.progress().appended);
        self.state = std::mem::take(&mut self.state).after_chores(|_| true);
        deed
    }

    /// Ends a deed by closing its connection, which has asked for a confirmation.
    pub fn conclude(&mut self, mut peer: Peer) -> Checked {
        let (barrier, before) = (peer.client.barrier()?, self.history.latest().durable_view());
        drop(peer);
        let deed = self.record();
        // A deed that changed nothing durable vouches for no earlier one.
        self.awaited.extend((self.state.durable_view() != before).then_some((barrier, deed)));
        Ok(())
    }

    fn step(&mut self) -> Checked {
        match self.rng.u8(..100) {
            0..28 => self.send()?,
            28..42 => self.consume()?,
            42..57 => self.transact()?,
            57..64 => self.resolve()?,
            64..76 => {
                let elapsed_ms = self.rng.u64(..400);
                self.advance(elapsed_ms);
            }
            76..78 => compare(&survey(&self.node)?, &self.state)?,
            78..81 => self.node.store.commit(),
            81..83 => self.run_out_of_disk()?,
            _ => self.work_in_background()?,
        }
        self.attend_to_parked()?;
        self.collect_confirmations();
        Ok(())
    }

    pub fn advance(&mut self, elapsed_ms: u64) {
        self.node.advance(elapsed_ms);
        self.trace(format_args!("tick"));
        self.state.tick(self.node.now_ms);
        self.record();
    }

    fn work_in_background(&mut self) -> Checked {
        let Node { store, checkpointer, now_ms, .. } = &mut self.node;
        match self.rng.u8(..6) {
            0 | 1 => checkpointer.begin(*now_ms)?,
            2 | 3 => drop(checkpointer.try_finish()?),
            _ => (0..self.rng.u8(1..5)).for_each(|_| _ = store.journal.step()),
        }
        Ok(())
    }

    fn collect_confirmations(&mut self) {
        let client = self.node.connect().client;
        let passed = self.awaited.extract_if(.., |(barrier, _)| client.has_passed(*barrier));
        passed.for_each(|(_, deed)| self.history.confirm(deed));
    }

    pub fn crash(&mut self) -> Checked {
        let store = self.node.store.clone();
        if let Some(late) = &store.late {
            // A power cut takes whole batches, but a log that commits late can part any two records.
            store.log.flush(Urgency::Now);
            store.sync();
            let progress = store.log.progress();
            late.commit_through(self.rng.u64(progress.committed..=progress.synced));
            self.collect_confirmations();
            late.discard_uncommitted();
        } else {
            store.disk.fail_after(self.rng.u64(..12));
            while self.rng.u8(..8) > 0 && self.work_in_background().is_ok() {}
            self.collect_confirmations();
        }
        // The downtime passes after the survey, which cannot see what has expired.
        let (disk, now_ms, downtime_ms) = (store.disk.cut_power(), self.node.now_ms, self.rng.u64(1..600));
        self.parked.clear();
        self.awaited.clear();
        let store = Store::open(disk, self.shape)?;
        let survived = store.log.progress().appended;
        self.node = Node::open(store, self.shape, now_ms)?;
        self.trace(format_args!("restarted with the log at {survived}"));
        self.state = self.history.explain(&survey(&self.node)?, survived, now_ms)?;
        self.history = History::new(self.state.clone());
        self.advance(downtime_ms);
        Ok(())
    }
}
