//! One seed's run: who acts next, what the disk does, and when everything stops.

use std::sync::Arc;

use fastrand::Rng;
use trunkline_store::sim::SimDisk;

use super::actor::{Actor, Stage};
use super::application::Application;
use super::model::{Model, Rule, Violation};
use super::topology::SOURCES;
use crate::harness::{Node, START_MS, Shape, Store};

const APPLICATIONS: usize = 3;
const ROOMY_BYTES: u64 = 1 << 40;

type Action = fn(&mut Actor, &mut Application, &mut Stage<'_>) -> Result<(), Violation>;

/// How a broker's life ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum End {
    PowerCut,
    /// The process dies, and what it wrote without a sync is still at the mercy of the next power cut.
    Kill,
    /// The log discards its uncommitted tail, and the broker is rebuilt on it.
    Deposed,
}

pub struct World {
    rng: Rng,
    shape: Shape,
    model: Model,
    applications: Vec<Application>,
    fills_disk: bool,
    is_squeezed: bool,
    /// Syncs stop working shortly before each crash. Any sooner, and most runs would not even find a journal.
    ignores_syncs: bool,
    first: Option<Node>,
}

/// One broker, from its start to its end.
struct Life {
    node: Node,
    actors: Vec<Actor>,
    was_squeezed: bool,
}

impl World {
    pub fn new(seed: u64, ignores_syncs: bool, is_verbose: bool) -> Result<Self, Violation> {
        let mut rng = Rng::with_seed(seed);
        let shape = Shape {
            segment_bytes: 16 << rng.u8(10..14),
            memory_limit_bytes: 1 << rng.u8(10..20),
            commits_late: rng.bool(),
            ..Shape::default()
        };
        let first = Store::open(SimDisk::new(seed), shape).and_then(|store| Node::open(store, shape, START_MS));
        let mut model = Model::default();
        model.is_verbose = is_verbose;
        model.trace(format_args!("{shape:?}"));
        Ok(Self {
            fills_disk: rng.u8(..3) == 0,
            rng,
            shape,
            model,
            applications: (1..=APPLICATIONS as u64).map(Application::new).collect(),
            is_squeezed: false,
            ignores_syncs,
            first: Some(first.map_err(|error| Rule::KeepsWorking.broken(error))?),
        })
    }

    pub fn run(mut self) -> Result<(), Violation> {
        let node = self.first.take().expect("a world runs once");
        let mut life = self.populate(node);
        for _ in 0..self.rng.u8(2..5) {
            self.live(&mut life)?;
            let end = self.rng.choice([End::PowerCut, End::PowerCut, End::Kill]).expect("there are choices");
            let end = if self.shape.commits_late && self.rng.bool() { End::Deposed } else { end };
            self.by_some(&mut life, Actor::resend)?;
            self.by_some(&mut life, Actor::transact)?;
            for _ in 0..self.rng.u8(..4) {
                self.checkpoint(&mut life.node, life.was_squeezed)?;
            }
            life = self.crash(life, end)?;
            // Not by all, since a resend would make good what a split transaction lacks.
            self.by_some(&mut life, Actor::resend)?;
        }
        // Without a crash after it, this life also has to account for its non-persistent messages.
        self.live(&mut life)?;
        if life.node.store.disk.is_dead() {
            life = self.crash(life, End::PowerCut)?;
        }
        self.audit(&mut life)?;
        life = self.crash(life, End::PowerCut)?;
        self.audit(&mut life)
    }

    fn by_some(&mut self, life: &mut Life, action: Action) -> Result<(), Violation> {
        let Life { node, actors, was_squeezed } = life;
        let mut stage = Stage { node, model: &mut self.model, rng: &mut self.rng, was_squeezed: *was_squeezed };
        for (actor, application) in actors.iter_mut().zip(&mut self.applications) {
            if stage.rng.bool() {
                action(actor, application, &mut stage)?;
            }
        }
        Ok(())
    }

    fn populate(&self, node: Node) -> Life {
        let actors = (0..APPLICATIONS).map(|_| Actor::connect(&node)).collect();
        Life { node, actors, was_squeezed: self.is_squeezed }
    }

    fn stage<'a>(&'a mut self, node: &'a Node, was_squeezed: bool) -> Stage<'a> {
        Stage { node, model: &mut self.model, rng: &mut self.rng, was_squeezed }
    }

    /// Clients carry on for a moment after the disk has died, as they would.
    fn live(&mut self, life: &mut Life) -> Result<(), Violation> {
        if self.rng.bool() {
            life.node.store.disk.fail_after(self.rng.u64(..150));
        }
        for steps_left in (0..self.rng.u16(20..200)).rev() {
            life.node.store.disk.ignore_syncs(self.ignores_syncs && steps_left < 30);
            self.step(life)?;
            if life.node.store.disk.is_dead() && self.rng.u8(..8) == 0 {
                break;
            }
        }
        Ok(())
    }

    fn step(&mut self, life: &mut Life) -> Result<(), Violation> {
        let Life { node, actors, was_squeezed } = life;
        let at = self.rng.usize(..APPLICATIONS);
        match self.rng.u8(..100) {
            0..48 => {
                let mut stage = Stage { node, model: &mut self.model, rng: &mut self.rng, was_squeezed: *was_squeezed };
                actors[at].act(&mut self.applications[at], &mut stage)?;
            }
            48..60 => drop(actors[at].attend(&mut self.stage(node, *was_squeezed))?),
            60..76 => (0..self.rng.u8(1..5)).for_each(|_| _ = node.store.journal.step()),
            76..80 => node.store.commit(),
            80..85 => {
                let progress = node.store.log.progress();
                let index = self.rng.u64(progress.committed..=progress.synced);
                node.store.late.iter().for_each(|late| late.commit_through(index));
            }
            85..89 => node.advance(self.rng.u64(..1500)),
            89..97 => self.checkpoint(node, *was_squeezed)?,
            97 => {
                std::mem::replace(&mut actors[at], Actor::connect(node)).hang_up(&mut self.stage(node, *was_squeezed))
            }
            _ if self.fills_disk => {
                self.is_squeezed = !self.is_squeezed || self.rng.bool();
                *was_squeezed |= self.is_squeezed;
                let disk = &node.store.disk;
                let tight_bytes = (disk.used_bytes() + self.rng.u64(..20_000)).saturating_sub(10_000);
                disk.set_capacity(if self.is_squeezed { tight_bytes } else { ROOMY_BYTES });
                self.model.trace(format_args!("the disk is squeezed: {}", self.is_squeezed));
            }
            _ => {}
        }
        Ok(())
    }

    fn checkpoint(&mut self, node: &mut Node, was_squeezed: bool) -> Result<(), Violation> {
        let (name, result) = match self.rng.u8(..4) {
            0 => ("begin", node.checkpointer.begin(node.now_ms)),
            1 => ("poll", node.checkpointer.poll(node.now_ms)),
            _ => ("finish", node.checkpointer.try_finish().map(drop)),
        };
        self.model.trace(format_args!("checkpoint {name}: {result:?}"));
        self.stage(node, was_squeezed).excuse(result).map(drop)
    }

    fn crash(&mut self, mut life: Life, end: End) -> Result<Life, Violation> {
        self.model.trace(format_args!("{end:?}"));
        let store = life.node.store.clone();
        if let Some(late) = store.late.as_ref().filter(|_| end == End::Deposed) {
            if self.rng.u8(..4) > 0 {
                // A power cut takes whole batches, but this can part any two of the last records.
                store.sync();
                late.commit_through(store.log.progress().synced.saturating_sub(self.rng.u64(..5)));
            }
            late.discard_uncommitted();
            for _ in 0..self.rng.u8(..20) {
                self.step(&mut life)?;
            }
        }
        let now_ms = life.node.now_ms + self.rng.u64(1..500);
        let mut disk = if end == End::PowerCut { store.disk.cut_power() } else { store.disk.clone() };
        drop(life);
        let mut kept = Some(store).filter(|_| end == End::Deposed);
        loop {
            if disk.is_dead() {
                (disk, kept) = (disk.cut_power(), None);
            }
            if let Some(node) = self.recover(&disk, kept.take(), now_ms)? {
                self.model.restart(node.store.log.progress().appended);
                return Ok(self.populate(node));
            }
        }
    }

    /// `None` if the disk dies meanwhile.
    fn recover(&mut self, disk: &Arc<SimDisk>, kept: Option<Store>, now_ms: u64) -> Result<Option<Node>, Violation> {
        disk.fail_after(if self.rng.u8(..4) == 0 { self.rng.u64(..10) } else { u64::MAX });
        let store = kept.map_or_else(|| Store::open(disk.clone(), self.shape), Ok);
        let node = store.and_then(|store| Node::open(store, self.shape, now_ms));
        disk.fail_after(u64::MAX);
        if disk.is_dead() { Ok(None) } else { node.map(Some).map_err(|error| Rule::KeepsWorking.broken(error)) }
    }

    /// Lifts all faults and consumes everything, which must be exactly what the model has.
    fn audit(&mut self, life: &mut Life) -> Result<(), Violation> {
        self.model.trace(format_args!("audit"));
        let node = &mut life.node;
        node.store.disk.fail_after(u64::MAX);
        node.store.disk.set_capacity(ROOMY_BYTES);
        self.is_squeezed = false;
        life.actors.drain(..).for_each(|actor| actor.hang_up(&mut self.stage(node, false)));
        node.store.commit();
        node.advance(1);
        let mut auditor = Actor::connect(node);
        for source in SOURCES {
            auditor.drain(source, &mut self.stage(node, false))?;
        }
        self.model.require_empty(node.now_ms)?;
        let used_bytes = node.broker.memory_used_bytes();
        Rule::KeepsWorking.require(used_bytes == 0, format_args!("{used_bytes} bytes are still in use"))
    }
}
