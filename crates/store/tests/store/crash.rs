//! Random work on a journal whose disk dies at a random operation, checked against a model after each reboot.

use std::collections::BTreeMap;
use std::sync::Arc;

use fastrand::Rng;
use trunkline_store::sim::SimDisk;
use trunkline_store::*;

use crate::support::*;

#[derive(Clone, Default)]
struct Model {
    /// Every record that is appended and not purged.
    records: BTreeMap<Index, Vec<u8>>,
    appended: Index,
    committed: Index,
    checkpoint: Option<(Index, Vec<u8>)>,
    vote: Vote,
}

impl Model {
    fn replay_from(&self) -> Index {
        self.checkpoint.as_ref().map_or(1, |(replay_from, _)| *replay_from)
    }

    fn keep_through(&mut self, last: Index) {
        self.records.split_off(&(last + 1));
        self.appended = last;
        self.committed = self.committed.min(last);
    }

    fn explains(&self, journal: &Journal) -> bool {
        let last = journal.progress().appended;
        (self.committed..=self.appended).contains(&last)
            && journal.vote().unwrap() == self.vote
            && stored_checkpoint(journal) == self.checkpoint
            && self.records.range(..=last).all(|(&index, record)| read(journal, index).is_ok_and(|got| got == *record))
    }
}

struct Run {
    rng: Rng,
    model: Model,
    /// What the model becomes if the call in progress takes effect.
    attempt: Option<Model>,
}

impl Run {
    fn attempt(&mut self, after: Model, call: impl FnOnce() -> Result<(), LogError>) -> Result<(), LogError> {
        self.attempt = Some(after);
        match call() {
            Ok(()) => self.model = self.attempt.take().unwrap(),
            Err(LogError::Full) => self.attempt = None,
            Err(error) => return Err(error),
        }
        Ok(())
    }

    fn append(&mut self, journal: &Journal) -> Result<(), LogError> {
        // A few fixed sizes, so that new records often line up with stale ones.
        let bytes = if self.rng.u8(..80) == 0 { 70_000 } else { [0, 40, 492, 492, 3000, 3000][self.rng.usize(..6)] };
        let record = body(self.rng.u64(..1 << 40), bytes);
        match journal.append(if self.rng.bool() { Claim::Ordinary } else { Claim::Reserved }, &[&record]) {
            Err(LogError::Full) => return Ok(()),
            index => assert_eq!(index?, self.model.appended + 1),
        }
        self.model.appended += 1;
        self.model.records.insert(self.model.appended, record);
        Ok(())
    }

    fn act(&mut self, journal: &Journal) -> Result<(), LogError> {
        let first = self.model.replay_from();
        match self.rng.u8(..100) {
            0..40 => (0..self.rng.u8(1..6)).try_for_each(|_| self.append(journal))?,
            40..90 => {
                journal.flush(Urgency::Now);
                journal.step();
                self.model.committed = journal.progress().committed;
            }
            90..96 => {
                let mut after = self.model.clone();
                let replay_from =
                    self.rng.u64(first..=after.committed + 1).max(self.rng.u64(first..=after.committed + 1));
                let kept_percent = self.rng.u8(..=100);
                after.records.retain(|&index, _| index >= replay_from || self.rng.u8(..100) < kept_percent);
                let retained = after.records.range(..replay_from).map(|(&index, _)| index).collect();
                let state = body(replay_from, self.rng.usize(..3000));
                after.checkpoint = Some((replay_from, state.clone()));
                self.attempt(after, || checkpoint(journal, &state, replay_from, &retained))?;
            }
            96..98 => {
                let mut after = self.model.clone();
                let from = self.rng.u64(first..=after.appended + 1);
                after.keep_through(from - 1);
                self.attempt(after, || journal.drop_suffix(from))?;
            }
            _ => {
                let vote = Vote { term: self.model.vote.term + 1, voted_for: Some(self.rng.u64(..)) };
                self.attempt(Model { vote, ..self.model.clone() }, || journal.save_vote(vote))?;
            }
        }
        Ok(())
    }

    fn reboot(&mut self, disk: &mut Arc<SimDisk>) -> Result<Arc<Journal>, String> {
        while self.rng.u8(..3) == 0 {
            disk.fail_after(self.rng.u64(..12));
            drop(open(disk));
            *disk = disk.cut_power();
        }
        let journal = open(disk).map_err(|error| error.to_string())?;
        let mut candidates = self.attempt.take().into_iter().chain([self.model.clone()]);
        self.model = candidates.find(|model| model.explains(&journal)).ok_or("the log differs from the model")?;
        self.model.keep_through(journal.progress().appended);
        self.model.committed = self.model.appended;
        Ok(journal)
    }
}

fn simulate(seed: u64, ignore_syncs: bool) -> Result<(), String> {
    let mut run = Run { rng: Rng::with_seed(seed), model: Model::default(), attempt: None };
    let mut disk = SimDisk::new(seed);
    disk.ignore_syncs(ignore_syncs);
    if seed.is_multiple_of(3) {
        disk.set_capacity(run.rng.u64(150_000..600_000));
    }
    for _ in 0..8 {
        let journal = run.reboot(&mut disk)?;
        // One life in four ends as a killed process does, with its unsynced writes still pending.
        let is_killed = run.rng.u8(..4) == 0;
        if !is_killed {
            disk.fail_after(run.rng.u64(..200));
        }
        let outcome = (0..run.rng.usize(..300)).try_for_each(|_| run.act(&journal));
        if let Some(error) = outcome.err().filter(|_| !disk.is_dead()) {
            return Err(format!("on a healthy disk: {error}"));
        }
        drop(journal);
        if !is_killed {
            disk = disk.cut_power();
        }
    }
    run.reboot(&mut disk).map(drop)
}

#[test]
fn nothing_committed_is_lost_and_nothing_dropped_returns() {
    let seeds = std::env::var("TRUNKLINE_SEEDS").map_or(300, |seeds| seeds.parse().unwrap());
    for seed in 0..seeds {
        assert_eq!(simulate(seed, false), Ok(()), "seed {seed}");
    }
}

#[test]
fn the_check_fails_on_a_disk_that_ignores_syncs() {
    assert!((0..20).all(|seed| simulate(seed, true).is_err()));
}
