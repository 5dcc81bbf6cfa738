//! A directory in memory, for a broker that keeps nothing. Only what has been written takes memory.

use std::collections::BTreeMap;
use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;

use crate::{Disk, DiskFile};

const BLOCK_BYTES: usize = 16 << 10;

pub struct MemoryDisk {
    files: Mutex<BTreeMap<String, Arc<File>>>,
    free_bytes: Arc<AtomicU64>,
    owed_bytes: AtomicU64,
}

/// Its whole size counts against the disk's capacity, holes included.
struct File {
    contents: Mutex<Contents>,
    free_bytes: Arc<AtomicU64>,
}

#[derive(Default)]
struct Contents {
    size: u64,
    /// By number. One that is absent is all zeros.
    blocks: BTreeMap<u64, Box<[u8]>>,
}

impl MemoryDisk {
    pub fn new(capacity_bytes: u64) -> Self {
        Self { files: Mutex::default(), free_bytes: Arc::new(capacity_bytes.into()), owed_bytes: 0.into() }
    }
}

impl Disk for MemoryDisk {
    fn place(&self, name: &str) -> String {
        format!("memory/{name}")
    }

    fn list(&self) -> io::Result<Vec<String>> {
        Ok(self.files.lock().keys().cloned().collect())
    }

    fn create(&self, name: &str) -> io::Result<Arc<dyn DiskFile>> {
        let file = Arc::new(File { contents: Mutex::default(), free_bytes: self.free_bytes.clone() });
        self.files.lock().insert(name.into(), file.clone());
        Ok(file)
    }

    fn open(&self, name: &str) -> io::Result<Arc<dyn DiskFile>> {
        Ok(self.files.lock().get(name).ok_or(io::ErrorKind::NotFound)?.clone())
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        self.files.lock().remove(name);
        Ok(())
    }

    fn sync_directory(&self) -> io::Result<()> {
        Ok(())
    }

    fn free_bytes(&self) -> io::Result<u64> {
        Ok(self.free_bytes.load(Relaxed))
    }

    fn sector_bytes(&self) -> u64 {
        512
    }

    fn owed_bytes(&self) -> &AtomicU64 {
        &self.owed_bytes
    }
}

impl File {
    fn grow(&self, contents: &mut Contents, size: u64) -> io::Result<()> {
        let more = size.saturating_sub(contents.size);
        let taken = self.free_bytes.fetch_update(Relaxed, Relaxed, |free| free.checked_sub(more));
        taken.map(|_| contents.size += more).map_err(|_| io::ErrorKind::StorageFull.into())
    }
}

impl Contents {
    fn zero(&mut self, offset: u64, bytes: u64) {
        for (number, within, _) in pieces(offset, bytes as usize) {
            if within.len() == BLOCK_BYTES {
                self.blocks.remove(&number);
            } else if let Some(block) = self.blocks.get_mut(&number) {
                block[within].fill(0);
            }
        }
    }
}

/// Cuts a run of bytes at the blocks' edges: each block's number, the range in it, and the range in the run.
fn pieces(offset: u64, bytes: usize) -> impl Iterator<Item = (u64, Range<usize>, Range<usize>)> {
    let mut done = 0;
    std::iter::from_fn(move || {
        let at = offset + done as u64;
        let start = (at % BLOCK_BYTES as u64) as usize;
        let count = (BLOCK_BYTES - start).min(bytes - done);
        done += count;
        (count > 0).then(|| (at / BLOCK_BYTES as u64, start..start + count, done - count..done))
    })
}

impl DiskFile for File {
    fn size(&self) -> io::Result<u64> {
        Ok(self.contents.lock().size)
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let contents = self.contents.lock();
        if offset + buffer.len() as u64 > contents.size {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        for (number, within, run) in pieces(offset, buffer.len()) {
            match contents.blocks.get(&number) {
                Some(block) => buffer[run].copy_from_slice(&block[within]),
                None => buffer[run].fill(0),
            }
        }
        Ok(())
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        static ZEROS: [u8; BLOCK_BYTES] = [0; BLOCK_BYTES];
        let contents = &mut *self.contents.lock();
        self.grow(contents, offset + bytes.len() as u64)?;
        for (number, within, run) in pieces(offset, bytes.len()) {
            // The journal writes zeros ahead of its records.
            if contents.blocks.contains_key(&number) || bytes[run.clone()] != ZEROS[within.clone()] {
                contents.blocks.entry(number).or_insert_with(|| ZEROS[..].into())[within].copy_from_slice(&bytes[run]);
            }
        }
        Ok(())
    }

    fn allocate(&self, size: u64) -> io::Result<()> {
        self.grow(&mut self.contents.lock(), size)
    }

    fn truncate(&self, size: u64) -> io::Result<()> {
        let contents = &mut *self.contents.lock();
        let cut = contents.size.saturating_sub(size);
        contents.zero(size, cut);
        contents.size -= cut;
        self.free_bytes.fetch_add(cut, Relaxed);
        self.grow(contents, size)
    }

    fn punch(&self, offset: u64, bytes: u64) -> io::Result<()> {
        self.contents.lock().zero(offset, bytes);
        Ok(())
    }

    fn sync(&self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for File {
    fn drop(&mut self) {
        self.free_bytes.fetch_add(self.contents.get_mut().size, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_reads_as_it_was_written_within_the_capacity() {
        let (disk, edge) = (MemoryDisk::new(3 * BLOCK_BYTES as u64), BLOCK_BYTES as u64);
        let (file, mut read) = (disk.create("a").unwrap(), [9; 6]);
        file.write_at(edge - 2, &[1, 2, 3, 4]).unwrap();
        file.truncate(edge + 1).unwrap();
        file.allocate(3 * edge).unwrap();
        file.punch(edge - 1, 1).unwrap();
        file.read_at(edge - 3, &mut read).unwrap();
        assert_eq!(read, [0, 1, 0, 3, 0, 0]);
        assert_eq!(file.write_at(3 * edge, &[1]).unwrap_err().kind(), io::ErrorKind::StorageFull);
        disk.remove("a").unwrap();
        drop(file);
        assert_eq!(disk.free_bytes().unwrap(), 3 * edge);
    }
}
