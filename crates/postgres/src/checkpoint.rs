//! Checkpoints: the caller's bytes in rows of their own, which count once the log's row names them.

use std::io::{self, Cursor, Read, Write};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use trunkline_store::{Checkpoint, CheckpointWriter, Index, LogError, Retained};

use crate::batch::checksum;
use crate::log::Shared;
use crate::session::Values;
use crate::statements;

const PART_BYTES: usize = 256 << 10;

#[derive(Clone, Copy)]
pub(crate) struct Finished {
    /// The epoch in its upper half, so that it rises from one node to the next.
    pub number: i64,
    pub parts: i32,
    pub replay_from: Index,
}

pub(crate) struct Draft {
    shared: Arc<Shared>,
    number: i64,
    parts: i32,
    part: Vec<u8>,
}

impl Draft {
    pub fn begin(shared: &Arc<Shared>) -> Result<Self, LogError> {
        shared.tail.lock().check_running()?;
        if shared.checkpointing.swap(true, SeqCst) {
            return Err(shared.link.error("another checkpoint is being written"));
        }
        let number = shared.last_checkpoint_number.fetch_add(1, SeqCst) + 1;
        Ok(Self { shared: shared.clone(), number, parts: 0, part: Vec::new() })
    }

    fn write_part(&mut self) -> Result<(), LogError> {
        let values: Values<'_> = &[&self.number, &self.parts, &checksum(self.parts as u64, &self.part), &self.part];
        self.shared.change(&mut self.shared.keeper.lock().session, statements::ADD_CHECKPOINT_PART, values)?;
        self.parts += 1;
        self.part.clear();
        Ok(())
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        self.shared.checkpointing.store(false, SeqCst);
    }
}

impl Write for Draft {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.part.len() == PART_BYTES {
            self.write_part().map_err(io::Error::other)?;
        }
        self.part.write(&bytes[..bytes.len().min(PART_BYTES - self.part.len())])
    }

    /// Nothing counts before `finish`, so there is nothing to hurry.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl CheckpointWriter for Draft {
    fn finish(mut self: Box<Self>, replay_from: Index, retained: &Retained) -> Result<(), LogError> {
        let (shared, replay_from) = (self.shared.clone(), replay_from.max(1));
        let progress = shared.tail.lock().progress;
        if replay_from > progress.appended + 1 || replay_from < shared.keeper.lock().replay_from() {
            return Err(LogError::Missing(replay_from));
        } else if replay_from > progress.committed + 1 {
            shared.link.engine.wait(shared.commit_all())?;
        }
        self.write_part()?;
        let (keeper, Self { number, parts, .. }) = (&mut *shared.keeper.lock(), &*self);
        shared.change(&mut keeper.session, statements::FINISH_CHECKPOINT, &[number, parts, &(replay_from as i64)])?;
        keeper.checkpoint = Some(Finished { number: *number, parts: *parts, replay_from });
        shared.change(&mut keeper.session, statements::DELETE_CHECKPOINTS, &[number])?;
        shared.sweep(keeper, retained)?;
        shared.measure_replay(keeper)
    }
}

struct Parts {
    shared: Arc<Shared>,
    checkpoint: Finished,
    next: i32,
    part: Cursor<Vec<u8>>,
}

impl Finished {
    pub fn open(self, shared: &Arc<Shared>) -> Checkpoint {
        let parts = Parts { shared: shared.clone(), checkpoint: self, next: 0, part: Cursor::default() };
        Checkpoint { replay_from: self.replay_from, state: Box::new(parts) }
    }
}

impl Parts {
    fn load(&self) -> Result<Vec<u8>, LogError> {
        let (shared, values): (_, Values<'_>) = (&self.shared, &[&self.checkpoint.number, &self.next]);
        let row = shared.ask(&mut shared.reader.lock(), statements::READ_CHECKPOINT_PART, values)?.pop();
        let part = row.map(|row| (row.get::<_, i32>(0), row.get::<_, Vec<u8>>(1)));
        let damage = || LogError::Damaged {
            place: shared.link.address.to_string(),
            reason: format!("part {} of the checkpoint is missing or fails its checksum", self.next),
        };
        part.filter(|(stored, bytes)| *stored == checksum(self.next as u64, bytes))
            .map(|(_, bytes)| bytes)
            .ok_or_else(damage)
    }
}

impl Read for Parts {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.part.position() == self.part.get_ref().len() as u64 && self.next < self.checkpoint.parts {
            self.part = Cursor::new(self.load().map_err(io::Error::other)?);
            self.next += 1;
        }
        self.part.read(buffer)
    }
}
