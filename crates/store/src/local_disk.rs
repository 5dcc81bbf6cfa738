//! A directory of the local file system, locked against other processes.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use crate::disk::{Context, PAGE_BYTES};
use crate::{Disk, DiskFile, LogError};

pub(crate) const LOCK_FILE: &str = "lock";

pub struct LocalDisk {
    path: PathBuf,
    directory: File,
    lock_file: Option<File>,
    is_writable: bool,
    sector_bytes: u64,
    owed_bytes: AtomicU64,
}

impl LocalDisk {
    /// Creates the directory if need be, and holds an exclusive lock on it until dropped.
    pub fn open(path: impl AsRef<Path>) -> Result<LocalDisk, LogError> {
        let path = path.as_ref();
        create_durably(path).context("create the directory", &path.display().to_string())?;
        let disk = Self::locked(path.to_path_buf(), true)?;
        // Whoever made the directory may not have synced its name. A parent that we may not read has to stay as it is.
        let _ = File::open(path.join("..")).and_then(|parent| parent.sync_all());
        Ok(disk)
    }

    /// Opens its files for reading only, and keeps out whoever would write.
    pub fn open_to_read(path: impl AsRef<Path>) -> Result<LocalDisk, LogError> {
        Self::locked(path.as_ref().to_path_buf(), false)
    }

    fn locked(path: PathBuf, is_writable: bool) -> Result<LocalDisk, LogError> {
        let place = path.display().to_string();
        let directory = File::open(&path).context("open", &place)?;
        let lock_file = match if is_writable { lock(&path, &directory) } else { lock_shared(&path, &directory) } {
            Ok(lock_file) => lock_file,
            Err(TryLockError::WouldBlock) => return Err(LogError::Locked { place }),
            Err(TryLockError::Error(error)) => return Err(error).context("lock", &place),
        };
        let sector_bytes = system::sector_bytes(&directory).unwrap_or(PAGE_BYTES as u64);
        Ok(LocalDisk { path, directory, lock_file, is_writable, sector_bytes, owed_bytes: AtomicU64::new(0) })
    }

    /// The file that is locked where the directory cannot be. The caller keeps it open from here on.
    pub(crate) fn take_lock_file(&mut self) -> Option<File> {
        self.lock_file.take()
    }

    pub(crate) fn unlock(&self) -> io::Result<()> {
        self.directory.unlock()
    }

    fn open_file(&self, name: &str) -> io::Result<File> {
        OpenOptions::new().read(true).write(self.is_writable).open(self.path.join(name))
    }
}

/// Locks the directory itself, which nobody can delete by mistake. NFS locks only files that are open for writing.
fn lock(path: &Path, directory: &File) -> Result<Option<File>, TryLockError> {
    if !system::is_nfs(directory) {
        match directory.try_lock() {
            Err(TryLockError::Error(_)) => {}
            result => return result.map(|()| None),
        }
    }
    open_lock_file(path).map(Some)
}

pub(crate) fn open_lock_file(path: &Path) -> Result<File, TryLockError> {
    let file = OpenOptions::new().write(true).create(true).truncate(false).open(path.join(LOCK_FILE));
    let file = file.map_err(TryLockError::Error)?;
    file.try_lock().map(|()| file)
}

fn lock_shared(path: &Path, directory: &File) -> Result<Option<File>, TryLockError> {
    match (directory.try_lock_shared(), File::open(path.join(LOCK_FILE))) {
        (Err(TryLockError::WouldBlock), _) => Err(TryLockError::WouldBlock),
        (_, Ok(file)) => file.try_lock_shared().map(|()| Some(file)),
        (_, Err(_)) => Ok(None),
    }
}

/// Syncs each new directory's parent, or a power cut could take the whole journal with it.
pub fn create_durably(path: &Path) -> io::Result<()> {
    if path.is_dir() {
        return Ok(());
    }
    let parent = path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    if parent != path {
        create_durably(parent)?;
    }
    fs::create_dir_all(path)?;
    File::open(parent)?.sync_all()
}

impl Disk for LocalDisk {
    fn place(&self, name: &str) -> String {
        self.path.join(name).display().to_string()
    }

    fn list(&self) -> io::Result<Vec<String>> {
        fs::read_dir(&self.path)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
    }

    fn create(&self, name: &str) -> io::Result<Arc<dyn DiskFile>> {
        self.remove(name)?;
        let file = OpenOptions::new().read(true).write(true).create_new(true).open(self.path.join(name))?;
        Ok(LocalFile::new(file, None))
    }

    fn open(&self, name: &str) -> io::Result<Arc<dyn DiskFile>> {
        Ok(LocalFile::new(self.open_file(name)?, None))
    }

    fn open_for_sectors(&self, name: &str) -> io::Result<Arc<dyn DiskFile>> {
        Ok(LocalFile::new(self.open_file(name)?, system::open_direct(&self.path.join(name))))
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        match fs::remove_file(self.path.join(name)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            result => result,
        }
    }

    fn sync_directory(&self) -> io::Result<()> {
        self.directory.sync_all()
    }

    fn free_bytes(&self) -> io::Result<u64> {
        let stat = rustix::fs::fstatvfs(&self.directory)?;
        // A file system without a size, such as ramfs, reports no blocks at all.
        Ok(if stat.f_blocks == 0 { u64::MAX / 2 } else { stat.f_bavail.saturating_mul(stat.f_frsize) })
    }

    fn sector_bytes(&self) -> u64 {
        self.sector_bytes
    }

    fn owed_bytes(&self) -> &AtomicU64 {
        &self.owed_bytes
    }
}

struct LocalFile {
    file: File,
    /// The same file with `O_DIRECT | O_DSYNC`, where the file system has that.
    direct: Option<File>,
    direct_refused: AtomicBool,
}

impl LocalFile {
    fn new(file: File, direct: Option<File>) -> Arc<Self> {
        Arc::new(Self { file, direct, direct_refused: AtomicBool::new(false) })
    }

    /// Returns whether the bytes were written, and so are durable.
    fn write_direct(&self, offset: u64, bytes: &[u8]) -> io::Result<bool> {
        let Some(direct) = self.direct.as_ref().filter(|_| !self.direct_refused.load(Relaxed)) else {
            return Ok(false);
        };
        match direct.write_all_at(bytes, offset) {
            // The file system wants another alignment, and has written nothing.
            Err(error) if error.kind() == io::ErrorKind::InvalidInput => {
                self.direct_refused.store(true, Relaxed);
                Ok(false)
            }
            result => result.map(|()| true),
        }
    }

    fn fill_with_zeros(&self, from: u64, to: u64) -> io::Result<()> {
        let zeros = vec![0; 64 * PAGE_BYTES];
        (from..to)
            .step_by(zeros.len())
            .try_for_each(|at| self.file.write_all_at(&zeros[..(to - at).min(zeros.len() as u64) as usize], at))
    }
}

/// Going past the process's limit on file size raises a fatal signal, so refuse it beforehand.
fn check_size_limit(size: u64) -> io::Result<()> {
    match rustix::process::getrlimit(rustix::process::Resource::Fsize).current {
        Some(limit) if size > limit => Err(io::ErrorKind::FileTooLarge.into()),
        _ => Ok(()),
    }
}

impl DiskFile for LocalFile {
    fn size(&self) -> io::Result<u64> {
        Ok(self.file.metadata()?.len())
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        self.file.read_exact_at(buffer, offset)
    }

    fn write_at(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        check_size_limit(offset + bytes.len() as u64)?;
        if self.write_direct(offset, bytes)? { Ok(()) } else { self.file.write_all_at(bytes, offset) }
    }

    fn write_synced(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        if self.write_direct(offset, bytes)? {
            return Ok(());
        }
        self.write_at(offset, bytes)?;
        self.sync()
    }

    fn allocate(&self, size: u64) -> io::Result<()> {
        check_size_limit(size)?;
        let before = self.size()?;
        let result = match system::allocate(&self.file, size) {
            Err(error) if error.kind() == io::ErrorKind::Unsupported => self.fill_with_zeros(before, size),
            result => result,
        };
        if result.is_err() {
            self.file.set_len(before)?;
        }
        result
    }

    fn truncate(&self, size: u64) -> io::Result<()> {
        self.file.set_len(size)
    }

    fn punch(&self, offset: u64, bytes: u64) -> io::Result<()> {
        system::punch(&self.file, offset, bytes)
    }

    fn sync(&self) -> io::Result<()> {
        self.file.sync_data()
    }
}

#[cfg(target_os = "linux")]
mod system {
    use std::fs::{self, File};
    use std::io;
    use std::os::unix::fs::MetadataExt;
    use std::path::Path;

    use rustix::fs::{FallocateFlags, Mode, OFlags, fallocate, fstatfs, major, minor};
    use rustix::io::retry_on_intr;

    const TMPFS_MAGIC: u32 = 0x0102_1994;

    pub fn is_nfs(directory: &File) -> bool {
        fstatfs(directory).is_ok_and(|stat| stat.f_type == rustix::fs::NFS_SUPER_MAGIC)
    }

    pub fn sector_bytes(directory: &File) -> Option<u64> {
        if fstatfs(directory).ok()?.f_type as u32 == TMPFS_MAGIC {
            return Some(512);
        }
        let device = directory.metadata().ok()?.dev();
        let device = format!("/sys/dev/block/{}:{}", major(device), minor(device));
        // A partition's queue is that of its parent.
        let read = |queue| fs::read_to_string(format!("{device}/{queue}/physical_block_size")).ok();
        let bytes = read("queue").or_else(|| read("../queue"))?.trim().parse().ok()?;
        matches!(bytes, 512 | 1024 | 2048).then_some(bytes)
    }

    pub fn open_direct(path: &Path) -> Option<File> {
        let flags = OFlags::WRONLY | OFlags::DIRECT | OFlags::DSYNC | OFlags::CLOEXEC;
        rustix::fs::open(path, flags, Mode::empty()).ok().map(File::from)
    }

    pub fn allocate(file: &File, size: u64) -> io::Result<()> {
        Ok(retry_on_intr(|| fallocate(file, FallocateFlags::empty(), 0, size))?)
    }

    pub fn punch(file: &File, offset: u64, bytes: u64) -> io::Result<()> {
        Ok(fallocate(file, FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE, offset, bytes)?)
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use std::fs::File;
    use std::io;
    use std::path::Path;

    pub fn is_nfs(_: &File) -> bool {
        false
    }

    pub fn sector_bytes(_: &File) -> Option<u64> {
        None
    }

    pub fn open_direct(_: &Path) -> Option<File> {
        None
    }

    pub fn allocate(_: &File, _: u64) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn punch(_: &File, _: u64, _: u64) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
