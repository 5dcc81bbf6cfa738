//! Entries that a change takes out of queues without their having been delivered. They are looked up under the queues'
//! locks, so that the change's one record removes exactly what is there.

use std::ops::RangeInclusive;
use std::sync::Arc;

use trunkline_store::Index;

use crate::Broker;
use crate::change::find;
use crate::errand::Errand;
use crate::notes::Note;
use crate::queue::{Locked, Position, QueueCell, Sweep};
use crate::record::Record;
use crate::turn::Turn;

pub(crate) enum Withdrawal {
    /// The entry with this value key.
    Value(u64),
    /// The jobs with this id.
    Job(String),
    /// All jobs that are due in this span, which may be too many for one record.
    Jobs(RangeInclusive<u64>),
}

/// What withdrawals come to, each with its queue's place among those that are locked.
#[derive(Default)]
pub(crate) struct Withdrawn {
    entries: Vec<(usize, Vec<Position>)>,
    sweeps: Vec<(usize, Sweep)>,
}

impl Withdrawn {
    /// Called before the change's own arrivals have positions.
    pub fn look_up(
        withdrawals: &[(Arc<QueueCell>, Withdrawal)],
        queues: &mut [Locked<'_>],
        broker: &Broker,
        turn: &mut Turn,
    ) -> Self {
        let mut found = Self::default();
        for (cell, withdrawal) in withdrawals {
            let at = find(queues, cell.id);
            let positions: Vec<_> = match withdrawal {
                Withdrawal::Value(key) => queues[at].latest(*key).iter().map(|entry| entry.position).collect(),
                Withdrawal::Job(id) => queues[at].find_jobs(id, turn),
                Withdrawal::Jobs(due_ms) => {
                    let (number, end_sequence) = (broker.next_number(), queues[at].next_sequence);
                    found.sweeps.push((at, Sweep { number, due_ms: due_ms.clone(), end_sequence }));
                    continue;
                }
            };
            if positions.is_empty() {
                // Another connection's record may have removed it, and not be committed yet.
                turn.rely_on_log();
            } else {
                found.entries.push((at, positions));
            }
        }
        found
    }

    pub fn record(&self, queues: &[Locked<'_>], record: &mut Record, notes: &mut Vec<Note>) {
        self.entries.iter().for_each(|(at, positions)| record.remove(queues[*at].cell.id, positions));
        notes.extend(self.sweeps.iter().map(|(_, sweep)| sweep.note()));
    }

    /// Follows the record at `index`.
    pub fn apply(self, queues: &mut [Locked<'_>], index: Index, turn: &mut Turn) {
        for (at, positions) in self.entries {
            queues[at].withdraw(&positions);
            queues[at].applied(index, false);
        }
        turn.errands.extend(self.sweeps.into_iter().map(|(at, sweep)| Errand::begin_sweep(&mut queues[at], sweep)));
    }
}
