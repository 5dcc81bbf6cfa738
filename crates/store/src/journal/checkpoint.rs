//! Checkpoint files: the caller's bytes in chunks, each followed by its checksum.

use std::io::{self, Read, Write};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use super::Shared;
use super::manifest::CheckpointEntry;
use super::new_file::NewFile;
use super::survey::Fault;
use crate::disk::{self, NamedFile};
use crate::preamble::{Kind, PREAMBLE_BYTES, checksum, u32_at};
use crate::{Checkpoint, CheckpointWriter, Disk, Index, LogError, Retained};

/// Every chunk but the last has this many of the caller's bytes.
const CHUNK_BYTES: usize = 64 << 10;
const CHECKSUM_BYTES: usize = 4;

pub fn checkpoint_name(generation: u64) -> String {
    format!("checkpoint-{generation:016x}")
}

/// Carries the log's error through `Read` and `Write`, from where `io::Error::downcast` gets it back.
fn to_io(error: LogError) -> io::Error {
    let kind = match &error {
        LogError::Full => io::ErrorKind::StorageFull,
        LogError::Damaged { .. } => io::ErrorKind::InvalidData,
        _ => io::ErrorKind::Other,
    };
    io::Error::new(kind, error)
}

pub struct Draft {
    shared: Arc<Shared>,
    generation: u64,
    /// Gone after a failed write, so that a checkpoint with a hole cannot be finished.
    file: Option<NewFile>,
    chunk: Vec<u8>,
}

impl Draft {
    pub fn begin(shared: &Arc<Shared>) -> Result<Self, LogError> {
        shared.tail.lock().check_running()?;
        if shared.checkpointing.swap(true, SeqCst) {
            return Err(refusal("begin", "another is being written"));
        }
        let generation = shared.manifest.lock().new_generation();
        let file = NewFile::new(shared, checkpoint_name(generation), &Kind::Checkpoint.preamble(generation));
        Ok(Self { shared: shared.clone(), generation, file: Some(file), chunk: Vec::new() })
    }

    fn write_chunk(&mut self) -> Result<NewFile, LogError> {
        let mut file = self.file.take().ok_or_else(|| refusal("continue", "an earlier write to it failed"))?;
        if !self.chunk.is_empty() {
            let checksum = checksum(self.generation, file.size(), &self.chunk);
            file.put(&self.chunk)?;
            file.put(&checksum.to_le_bytes())?;
            self.chunk.clear();
        }
        Ok(file)
    }

    /// Makes the file durable, and gives what the manifest is to say of it.
    pub fn keep(&mut self, replay_from: Index) -> Result<CheckpointEntry, LogError> {
        let file = self.write_chunk()?;
        let entry = CheckpointEntry { generation: self.generation, replay_from, file_bytes: file.size() };
        file.keep().map(|()| entry)
    }
}

fn refusal(verb: &str, reason: &str) -> LogError {
    LogError::Io { action: format!("{verb} a checkpoint"), source: io::Error::other(reason) }
}

impl Drop for Draft {
    fn drop(&mut self) {
        self.file = None;
        self.shared.checkpointing.store(false, SeqCst);
    }
}

impl Write for Draft {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.chunk.len() == CHUNK_BYTES {
            self.file = Some(self.write_chunk().map_err(to_io)?);
        }
        let taken = bytes.len().min(CHUNK_BYTES - self.chunk.len());
        self.chunk.extend_from_slice(&bytes[..taken]);
        Ok(taken)
    }

    /// Nothing counts before `finish`, so there is nothing to hurry.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl CheckpointWriter for Draft {
    fn finish(mut self: Box<Self>, replay_from: Index, retained: &Retained) -> Result<(), LogError> {
        let shared = self.shared.clone();
        let _housekeeping = shared.housekeeping.lock();
        let replay_from = replay_from.max(1);
        let previous = shared.manifest.lock().checkpoint;
        let tail = shared.tail.lock();
        if replay_from > tail.appended + 1 || previous.is_some_and(|previous| replay_from < previous.replay_from) {
            return Err(LogError::Missing(replay_from));
        }
        let is_short = tail.full || tail.pool.secured_when_short.is_some();
        let is_ahead = replay_from > tail.synced + 1;
        drop(tail);

        let entry = self.keep(replay_from)?;
        if is_short {
            // The acknowledgements that drain a full disk are in the active segment, and only a sealed one is swept.
            shared.seal()?;
        } else if is_ahead {
            shared.drain(&mut shared.writer.lock(), false)?;
        }
        shared.change_manifest(|manifest| manifest.checkpoint = Some(entry))?;
        if let Some(previous) = previous {
            disk::remove(&*shared.disk, &checkpoint_name(previous.generation))?;
        }
        shared.count_since(entry)?;
        shared.sweep(replay_from, retained, is_short)
    }
}

impl Shared {
    fn seal(&self) -> Result<(), LogError> {
        let mut writer = self.writer.lock();
        // Appends wait here for the segment's unused space to come back, and are not refused meanwhile.
        let mut growth = self.growth.lock();
        self.drain(&mut writer, true)?;
        self.refill(&mut growth).map(drop)
    }

    fn count_since(&self, checkpoint: CheckpointEntry) -> Result<(), LogError> {
        let before = self.tail.lock().synced_bytes_since_checkpoint;
        let bytes = self.shelf.bytes_from(&*self.disk, checkpoint.replay_from)?;
        let mut tail = self.tail.lock();
        // A batch that was synced meanwhile may count twice, which only brings the next checkpoint forward.
        tail.synced_bytes_since_checkpoint = bytes + (tail.synced_bytes_since_checkpoint - before);
        tail.pool.checkpoint_bytes = checkpoint.file_bytes;
        tail.pool.records_since_checkpoint = tail.appended + 1 - checkpoint.replay_from;
        Ok(())
    }
}

struct Chunks {
    file: NamedFile,
    entry: CheckpointEntry,
    offset: u64,
    chunk: Vec<u8>,
    taken: usize,
}

pub fn open_checkpoint(disk: &dyn Disk, entry: CheckpointEntry) -> Result<Checkpoint, LogError> {
    let file = NamedFile::open(disk, &checkpoint_name(entry.generation))?;
    Kind::Checkpoint.check(&file, entry.generation, entry.file_bytes)?;
    let chunks = Chunks { file, entry, offset: PREAMBLE_BYTES as u64, chunk: Vec::new(), taken: 0 };
    Ok(Checkpoint { replay_from: entry.replay_from, state: Box::new(chunks) })
}

impl Chunks {
    fn load(&mut self) -> Result<(), LogError> {
        let mut chunk = std::mem::take(&mut self.chunk);
        self.taken = 0;
        let stored = (self.entry.file_bytes - self.offset).min((CHUNK_BYTES + CHECKSUM_BYTES) as u64);
        chunk.resize((stored as usize).max(CHECKSUM_BYTES), 0);
        self.file.read_at(self.offset, &mut chunk)?;
        let bytes = chunk.len() - CHECKSUM_BYTES;
        if u32_at(&chunk, bytes) != checksum(self.entry.generation, self.offset, &chunk[..bytes]) {
            return Err(self.file.damaged(self.offset, "a chunk fails its checksum"));
        }
        chunk.truncate(bytes);
        self.chunk = chunk;
        self.offset += stored;
        Ok(())
    }
}

impl Read for Chunks {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.taken == self.chunk.len() && self.offset < self.entry.file_bytes {
            self.load().map_err(to_io)?;
        }
        let bytes = (&self.chunk[self.taken..]).read(buffer)?;
        self.taken += bytes;
        Ok(bytes)
    }
}

/// The caller's bytes in a checkpoint's file, up to its first fault. Later faults are reported too.
pub fn read_leniently(place: &str, file: &[u8], entry: CheckpointEntry, faults: &mut Vec<Fault>) -> Vec<u8> {
    let (mut state, faults_before) = (Vec::new(), faults.len());
    for offset in (PREAMBLE_BYTES as u64..entry.file_bytes).step_by(CHUNK_BYTES + CHECKSUM_BYTES) {
        let end = entry.file_bytes.min(offset + (CHUNK_BYTES + CHECKSUM_BYTES) as u64);
        match file.get(offset as usize..end as usize).and_then(<[u8]>::split_last_chunk) {
            Some((chunk, stored)) if *stored == checksum(entry.generation, offset, chunk).to_le_bytes() => {
                state.extend_from_slice(if faults.len() == faults_before { chunk } else { &[] });
            }
            Some(_) => faults.push(Fault::damage(place, offset, "a chunk fails its checksum")),
            None => {
                faults.push(Fault::damage(place, file.len() as u64, "the file is cut short"));
                break;
            }
        }
    }
    state
}
