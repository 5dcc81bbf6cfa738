//! What only the scheduler's queue does: finding jobs to remove, wherever they are on their way to firing.
//!
//! A job that is due is held until its record is written, which a full disk can put off. Removal and firing both
//! decide under this queue's lock, so neither has to stop for the other.

use std::ops::RangeInclusive;

use trunkline_store::LogError;

use super::entry::{Entry, Position, REDELIVERY};
use super::held::Holder;
use super::{Browse, Locked};
use crate::Receipt;
use crate::plan::job_key;
use crate::turn::Turn;

/// A removal of many jobs. From its record on they no longer fire, however long it takes to delete them.
#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Sweep {
    pub number: u64,
    pub due_ms: RangeInclusive<u64>,
    /// Jobs from this arrival on came after the request.
    pub end_sequence: u64,
}

impl Sweep {
    /// A redelivery is spared: it is a message that a queue has accepted, and no sender's schedule.
    pub fn covers(&self, job: &Entry) -> bool {
        job.position.sequence() < self.end_sequence
            && job.marks & REDELIVERY == 0
            && self.due_ms.contains(&job.expires_ms)
    }
}

impl Locked<'_> {
    /// The jobs with this id. A cron job has several.
    pub fn find_jobs(&mut self, id: &str, turn: &mut Turn) -> Vec<Position> {
        self.jobs_named(id, turn).iter().map(|job| job.position).collect()
    }

    pub fn jobs_named(&mut self, id: &str, turn: &mut Turn) -> Vec<Entry> {
        let key = job_key(id);
        let mut jobs = self.state.backlog.with_key(key, self.storage);
        jobs.extend(self.held.iter().map(|holding| &holding.entry).filter(|job| job.key == key).cloned());
        jobs.retain(|job| job.message(turn).is_ok_and(|message| message.id() == id));
        jobs
    }

    /// Takes out entries, waiting or due, whose removal has been logged.
    pub fn withdraw(&mut self, positions: &[Position]) {
        positions.iter().for_each(|position| self.remove_waiting(*position));
        let due = self.due_where(|entry| positions.contains(&entry.position));
        self.forget(&due);
    }

    /// Whether a job that has come due is still wanted.
    pub fn may_fire(&mut self, receipt: Receipt) -> bool {
        self.held_entry(receipt).cloned().is_some_and(|job| !self.is_swept(&job))
    }

    /// Returns the walk that finds the sweep's jobs.
    pub fn begin_sweep(&mut self, sweep: Sweep) -> Browse {
        let walk = self.start_walk_before(sweep.end_sequence);
        self.admission.get_or_insert_default().sweeps.push(sweep);
        walk
    }

    /// Its walk is over. What is left of its jobs came due meanwhile.
    pub fn end_sweep(&mut self, sweep: &Sweep, turn: &mut Turn) -> Result<(), LogError> {
        let due = self.due_where(|job| sweep.covers(job));
        self.acknowledge(&due, turn)?;
        self.admission.get_or_insert_default().sweeps.retain(|other| other != sweep);
        Ok(())
    }

    /// Shows a walk the jobs that are due, which it would miss: their next occurrences go behind its end.
    pub fn show_due(&self, walk: &mut Browse) {
        walk.include(self.held.iter().map(|holding| &holding.entry).filter(|job| !self.is_swept(job)));
    }

    fn is_swept(&self, job: &Entry) -> bool {
        self.admission.iter().flat_map(|admission| &admission.sweeps).any(|sweep| sweep.covers(job))
    }

    fn due_where(&mut self, is_chosen: impl Fn(&Entry) -> bool) -> Vec<Receipt> {
        let mut due: Vec<_> =
            self.held.of(Holder::Broker).map(|(position, slot)| self.cell.receipt(position, slot)).collect();
        due.retain(|receipt| self.held_entry(*receipt).is_some_and(&is_chosen));
        due
    }
}
