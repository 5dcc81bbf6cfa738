//! A file that housekeeping writes from start to end. It is removed again unless it gets into the manifest.

use std::sync::Arc;

use super::Shared;
use crate::LogError;
use crate::disk::{self, NamedFile};

/// Bytes written at a time, and so the step in which the reserve is lent.
const BUFFER_BYTES: usize = 64 << 10;

/// Unsynced bytes are kept below this, because the journal's own syncs queue behind their writeback.
const SYNC_EVERY_BYTES: u64 = 4 << 20;

pub struct NewFile {
    shared: Arc<Shared>,
    name: String,
    file: Option<NamedFile>,
    buffer: Vec<u8>,
    written: u64,
    synced: u64,
    kept: bool,
}

impl NewFile {
    pub fn new(shared: &Arc<Shared>, name: String, preamble: &[u8]) -> Self {
        Self { shared: shared.clone(), name, file: None, buffer: preamble.to_vec(), written: 0, synced: 0, kept: false }
    }

    pub fn size(&self) -> u64 {
        self.written + self.buffer.len() as u64
    }

    pub fn put(&mut self, bytes: &[u8]) -> Result<(), LogError> {
        for piece in bytes.chunks(BUFFER_BYTES) {
            self.buffer.extend_from_slice(piece);
            if self.buffer.len() >= BUFFER_BYTES {
                self.write(SYNC_EVERY_BYTES)?;
            }
        }
        Ok(())
    }

    fn write(&mut self, unsynced_max: u64) -> Result<(), LogError> {
        let shared = &self.shared;
        shared.with_room(self.buffer.len() as u64, || {
            let file = match &self.file {
                Some(file) => file,
                None => self.file.insert(NamedFile::create(&*shared.disk, &self.name)?),
            };
            file.write_at(self.written, &self.buffer)
        })?;
        self.written = self.size();
        self.buffer.clear();
        if let Some(file) = self.file.as_ref().filter(|_| self.written - self.synced >= unsynced_max) {
            // A file system that finds itself full only now costs this file, and not the log.
            match file.sync() {
                Err(LogError::Full) => return Err(LogError::Full),
                result => shared.or_stop(result)?,
            }
            self.synced = self.written;
        }
        Ok(())
    }

    /// Makes the file durable. From here on only recovery may judge whether the manifest has it.
    pub fn keep(mut self) -> Result<(), LogError> {
        self.write(0)?;
        self.shared.or_stop(disk::sync_directory(&*self.shared.disk))?;
        self.kept = true;
        Ok(())
    }
}

impl Drop for NewFile {
    fn drop(&mut self) {
        // What cannot be cleared up now is cleared up at the next start.
        if !self.kept && self.file.take().is_some() && self.shared.tail.lock().stopped.is_none() {
            let _ = self.shared.disk.remove(&self.name);
            let _ = self.shared.reclaim(&[]);
        }
    }
}
