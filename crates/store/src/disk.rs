//! The few file operations that the store needs, so that tests can put a faulty disk behind them.

use std::io;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use crate::LogError;

/// One flat directory. Creations and removals are durable after `sync_directory`.
pub trait Disk: Send + Sync {
    /// How a file is named in an error.
    fn place(&self, name: &str) -> String;
    fn list(&self) -> io::Result<Vec<String>>;
    /// Creates an empty file, in place of any other of that name.
    fn create(&self, name: &str) -> io::Result<Arc<dyn DiskFile>>;
    fn open(&self, name: &str) -> io::Result<Arc<dyn DiskFile>>;
    /// Opens a file to which only whole sectors are written, which lets writes pass by the page cache.
    fn open_for_sectors(&self, name: &str) -> io::Result<Arc<dyn DiskFile>> {
        self.open(name)
    }
    /// Succeeds if the file is not there.
    fn remove(&self, name: &str) -> io::Result<()>;
    fn sync_directory(&self) -> io::Result<()>;
    fn free_bytes(&self) -> io::Result<u64>;
    /// The unit that a torn write can destroy: a power of two from 512 to 4096.
    fn sector_bytes(&self) -> u64;
    /// How much the journal's reserve lacks. Other users of the disk leave that much free.
    fn owed_bytes(&self) -> &AtomicU64;
}

pub trait DiskFile: Send + Sync {
    fn size(&self) -> io::Result<u64>;
    /// Fills `buffer`, or fails with `UnexpectedEof`.
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()>;
    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()>;
    /// Returns once these bytes, though not necessarily earlier ones, are durable.
    fn write_synced(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.write_at(offset, bytes)?;
        self.sync()
    }
    /// Grows the file to `size`, so that writes below it cannot fail for lack of space. On failure it is unchanged.
    fn allocate(&self, size: u64) -> io::Result<()>;
    fn truncate(&self, size: u64) -> io::Result<()>;
    /// Gives a range's space back, where the file system can.
    fn punch(&self, offset: u64, bytes: u64) -> io::Result<()>;
    fn sync(&self) -> io::Result<()>;
}

/// Turns an I/O error into the log's, naming the action and the file. Every kind of "no room" becomes `Full`.
pub(crate) trait Context<T> {
    fn context(self, verb: &str, place: &str) -> Result<T, LogError>;
}

impl<T> Context<T> for io::Result<T> {
    fn context(self, verb: &str, place: &str) -> Result<T, LogError> {
        use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
        self.map_err(|source| match source.kind() {
            StorageFull | QuotaExceeded | FileTooLarge => LogError::Full,
            _ => LogError::Io { action: format!("{verb} {place}"), source },
        })
    }
}

/// An open file that names itself in its errors.
#[derive(Clone)]
pub(crate) struct NamedFile {
    pub place: String,
    pub raw: Arc<dyn DiskFile>,
}

impl NamedFile {
    pub fn create(disk: &dyn Disk, name: &str) -> Result<Self, LogError> {
        let place = disk.place(name);
        Ok(Self { raw: disk.create(name).context("create", &place)?, place })
    }

    /// Opens a file that must exist, so its absence is damage.
    pub fn open(disk: &dyn Disk, name: &str) -> Result<Self, LogError> {
        Self::opened(disk.place(name), disk.open(name))
    }

    pub fn open_for_sectors(disk: &dyn Disk, name: &str) -> Result<Self, LogError> {
        Self::opened(disk.place(name), disk.open_for_sectors(name))
    }

    fn opened(place: String, result: io::Result<Arc<dyn DiskFile>>) -> Result<Self, LogError> {
        match result {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                Err(LogError::Damaged { place, reason: "the file is missing".into() })
            }
            result => Ok(Self { raw: result.context("open", &place)?, place }),
        }
    }

    pub fn damaged(&self, offset: u64, what: &str) -> LogError {
        LogError::Damaged { place: self.place.clone(), reason: format!("{what} at offset {offset}") }
    }

    pub fn size(&self) -> Result<u64, LogError> {
        self.raw.size().context("measure", &self.place)
    }

    pub fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<(), LogError> {
        match self.raw.read_at(offset, buffer) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                Err(self.damaged(offset, "the file ends within the data"))
            }
            result => result.context("read", &self.place),
        }
    }

    pub fn write_at(&self, offset: u64, bytes: &[u8]) -> Result<(), LogError> {
        self.raw.write_at(offset, bytes).context("write", &self.place)
    }

    pub fn write_synced(&self, offset: u64, bytes: &[u8]) -> Result<(), LogError> {
        self.raw.write_synced(offset, bytes).context("write and sync", &self.place)
    }

    pub fn allocate(&self, size: u64) -> Result<(), LogError> {
        self.raw.allocate(size).context("allocate space for", &self.place)
    }

    pub fn truncate(&self, size: u64) -> Result<(), LogError> {
        self.raw.truncate(size).context("truncate", &self.place)
    }

    pub fn sync(&self) -> Result<(), LogError> {
        self.raw.sync().context("sync", &self.place)
    }
}

pub(crate) fn remove(disk: &dyn Disk, name: &str) -> Result<(), LogError> {
    disk.remove(name).context("remove", &disk.place(name))
}

pub(crate) fn sync_directory(disk: &dyn Disk) -> Result<(), LogError> {
    disk.sync_directory().context("sync", &disk.place(""))
}

pub(crate) fn free_bytes(disk: &dyn Disk) -> Result<u64, LogError> {
    disk.free_bytes().context("measure the free space of", &disk.place(""))
}

/// The largest sector, and the alignment in memory that direct writes need.
pub(crate) const PAGE_BYTES: usize = 4096;

/// Zeroed bytes that start on a page boundary.
pub(crate) struct Aligned {
    storage: Vec<u8>,
    start: usize,
}

impl Aligned {
    pub fn zeroed(bytes: usize) -> Self {
        let storage = vec![0; bytes + PAGE_BYTES];
        let start = storage.as_ptr().addr().wrapping_neg() % PAGE_BYTES;
        Self { storage, start }
    }

    pub fn bytes(&mut self) -> &mut [u8] {
        let end = self.storage.len() - PAGE_BYTES + self.start;
        &mut self.storage[self.start..end]
    }
}
