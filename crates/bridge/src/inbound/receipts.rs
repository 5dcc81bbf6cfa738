//! Tells reliable writers that their samples have arrived only once those are on disk, where messages are kept.

use std::time::{Duration, Instant};

use trunkline_broker::{Barrier, Client};
use trunkline_dds::{DataReader, Dynamic, SampleIdentity, service};

use crate::limits::TICK;
use crate::turn::Turn;

/// How soon the readers are looked at again while their writers are busy.
const LOOK_AGAIN_MIN: Duration = Duration::from_millis(2);

/// How far readers have come with their writers.
pub(super) type Progress = Vec<(DataReader<Dynamic>, SampleIdentity)>;

pub(super) struct Receipts {
    /// Its samples are sent, but the broker may yet have to make room for them.
    taken: Progress,
    syncing: Option<(Barrier, Progress)>,
    busy_at: Instant,
}

impl Receipts {
    pub fn new() -> Self {
        Self { taken: Vec::new(), syncing: None, busy_at: Instant::now() }
    }

    /// Each progress includes those before it.
    pub fn note(&mut self, progress: Progress) {
        self.taken = progress;
    }

    /// Acknowledges what is synced. `is_accepted` says that the broker has taken in all that was sent.
    pub fn give(&mut self, client: &mut Client, is_accepted: bool, turn: &mut Turn<'_>) {
        if turn.has_news || is_accepted && !self.taken.is_empty() {
            self.busy_at = turn.now;
        }
        self.give_synced(client);
        if is_accepted && self.syncing.is_none() && !self.taken.is_empty() {
            self.syncing = client.barrier().ok().map(|barrier| (barrier, std::mem::take(&mut self.taken)));
            self.give_synced(client);
        }
        // Nothing wakes the task for a sample that its reader drops, such as a filtered one, yet the writer waits.
        turn.wake_at(turn.now + (turn.now - self.busy_at).clamp(LOOK_AGAIN_MIN, TICK));
    }

    fn give_synced(&mut self, client: &Client) {
        if let Some((_, progress)) = self.syncing.take_if(|(barrier, _)| client.has_passed(*barrier)) {
            progress.iter().for_each(|(reader, last)| service::acknowledge(reader, *last));
        }
    }
}
