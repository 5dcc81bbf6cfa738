//! A data directory that other nodes may be waiting for. Once its lock is in doubt, it refuses every change.
//!
//! The lock is checked before a change, and again before a sync is reported, so nothing is confirmed without it.

use std::fs::{self, File, Metadata, TryLockError};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant, SystemTime};

use crate::disk::Context;
use crate::local_disk::{LOCK_FILE, open_lock_file};
use crate::{Disk, DiskFile, LocalDisk, LogError, is_journal_file};

/// How long one look at the lock is relied on, so that a busy journal does not pay for one with each sync.
const TRUST: Duration = Duration::from_millis(10);

pub struct FencedDisk {
    disk: LocalDisk,
    fence: Arc<Fence>,
}

struct Fence {
    /// The lock file, or the directory if none could be made.
    path: PathBuf,
    file: Option<File>,
    stamp: Stamp,
    taken: Instant,
    /// Since `taken`.
    trusted_until_us: AtomicU64,
    loss: OnceLock<String>,
}

/// Device, inode and, of a file, its time of modification.
type Stamp = (u64, u64, Option<SystemTime>);

fn stamp(metadata: &Metadata) -> Stamp {
    (metadata.dev(), metadata.ino(), metadata.modified().ok().filter(|_| metadata.is_file()))
}

impl FencedDisk {
    /// Locks the directory and the file `lock` in it: not every shared file system passes the former on.
    pub fn open(path: &Path) -> Result<Arc<Self>, LogError> {
        let (place, had_file) = (path.display().to_string(), path.join(LOCK_FILE).exists());
        let mut disk = LocalDisk::open(path)?;
        let file = match disk.take_lock_file() {
            Some(file) => {
                // A holder whose lock the file server has dropped learns from this that it has had a successor.
                let _ = file.set_modified(SystemTime::now());
                Some(file)
            }
            None => match open_lock_file(path) {
                Err(TryLockError::WouldBlock) => return Err(LogError::Locked { place }),
                // A full disk must still be opened, and the directory's own lock is held.
                file => file.ok(),
            },
        };
        if !had_file && disk.list().context("list", &place)?.iter().any(|name| is_journal_file(name)) {
            // Whoever held the file that has gone may still rely on its last look.
            std::thread::sleep(2 * TRUST);
        }
        let path = if file.is_some() { path.join(LOCK_FILE) } else { path.into() };
        let metadata = file.as_ref().map_or_else(|| fs::metadata(&path), File::metadata).context("lock", &place)?;
        let (stamp, taken, (trusted_until_us, loss)) = (stamp(&metadata), Instant::now(), Default::default());
        Ok(Arc::new(Self { disk, fence: Arc::new(Fence { path, file, stamp, taken, trusted_until_us, loss }) }))
    }

    /// How the lock was lost, if it was.
    pub fn loss(&self) -> Option<String> {
        self.fence.check().err().map(|error| error.to_string())
    }

    /// Gives the lock up, whoever may still have a file open. Returns how it was lost before, if it was.
    pub fn release(&self) -> Option<String> {
        let loss = self.loss();
        let _ = self.fence.loss.set(format!("the lock {} has been given up", self.fence.path.display()));
        // If this fails, the locks go when the files are closed.
        let _ = self.fence.file.iter().try_for_each(File::unlock).and(self.disk.unlock());
        loss
    }

    fn fenced(&self, file: Arc<dyn DiskFile>) -> Arc<dyn DiskFile> {
        Arc::new(FencedFile { file, fence: self.fence.clone() })
    }
}

impl Fence {
    fn check(&self) -> io::Result<()> {
        let now = self.taken.elapsed();
        if self.loss.get().is_none() && now.as_micros() as u64 >= self.trusted_until_us.load(Relaxed) {
            match self.look() {
                Ok(()) => self.trusted_until_us.store((now + TRUST).as_micros() as u64, Relaxed),
                Err(how) => drop(self.loss.set(format!("the lock {} is lost: {how}", self.path.display()))),
            }
        }
        self.loss.get().map_or(Ok(()), |loss| Err(io::Error::other(loss.clone())))
    }

    fn look(&self) -> Result<(), String> {
        // On NFS, asking again goes to the server and refreshes the file's attributes.
        self.file.iter().try_for_each(File::try_lock).map_err(|error| format!("it cannot be renewed ({error})"))?;
        match fs::metadata(&self.path) {
            Ok(metadata) if stamp(&metadata) == self.stamp => Ok(()),
            Ok(_) => Err("it was replaced or changed".into()),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Err("it was removed".into()),
            Err(error) => Err(format!("it cannot be reached ({error})")),
        }
    }
}

impl Disk for FencedDisk {
    fn place(&self, name: &str) -> String {
        self.disk.place(name)
    }

    fn list(&self) -> io::Result<Vec<String>> {
        self.disk.list()
    }

    fn create(&self, name: &str) -> io::Result<Arc<dyn DiskFile>> {
        self.fence.check()?;
        self.disk.create(name).map(|file| self.fenced(file))
    }

    fn open(&self, name: &str) -> io::Result<Arc<dyn DiskFile>> {
        self.disk.open(name).map(|file| self.fenced(file))
    }

    fn open_for_sectors(&self, name: &str) -> io::Result<Arc<dyn DiskFile>> {
        self.disk.open_for_sectors(name).map(|file| self.fenced(file))
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        self.fence.check()?;
        self.disk.remove(name)
    }

    fn sync_directory(&self) -> io::Result<()> {
        self.disk.sync_directory()?;
        self.fence.check()
    }

    fn free_bytes(&self) -> io::Result<u64> {
        self.disk.free_bytes()
    }

    fn sector_bytes(&self) -> u64 {
        self.disk.sector_bytes()
    }

    fn owed_bytes(&self) -> &AtomicU64 {
        self.disk.owed_bytes()
    }
}

struct FencedFile {
    file: Arc<dyn DiskFile>,
    fence: Arc<Fence>,
}

impl DiskFile for FencedFile {
    fn size(&self) -> io::Result<u64> {
        self.file.size()
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.file.read_at(offset, buffer)
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.fence.check()?;
        self.file.write_at(offset, bytes)
    }

    fn write_synced(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.fence.check()?;
        self.file.write_synced(offset, bytes)?;
        self.fence.check()
    }

    fn allocate(&self, size: u64) -> io::Result<()> {
        self.fence.check()?;
        self.file.allocate(size)
    }

    fn truncate(&self, size: u64) -> io::Result<()> {
        self.fence.check()?;
        self.file.truncate(size)
    }

    fn punch(&self, offset: u64, bytes: u64) -> io::Result<()> {
        self.fence.check()?;
        self.file.punch(offset, bytes)
    }

    fn sync(&self) -> io::Result<()> {
        self.file.sync()?;
        self.fence.check()
    }
}
