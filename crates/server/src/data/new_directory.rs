//! A data directory that is being filled. It may be a mount point, so it is filled in place, behind a mark.

use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::{MetadataExt, lchown};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use trunkline_store::{Disk, LocalDisk, LogError, is_journal_file};

use super::{DataError, INNER_DIRECTORY, LISTING_FILE, USERS_FILE, cannot};

/// While this file is there, no broker starts. Only a killed process leaves it.
const MARK: &str = "incomplete";
/// What an empty directory may hold: a file system's own, and the lock.
const HARMLESS: [&str; 2] = ["lost+found", "lock"];

/// Dropping it unfinished leaves things as they were found.
pub(super) struct NewDirectory {
    pub disk: Arc<LocalDisk>,
    path: PathBuf,
    /// The directories that did not exist, innermost first.
    created: Vec<PathBuf>,
    is_finished: bool,
}

pub(crate) fn check_complete(data: &Path) -> Result<(), LogError> {
    if !data.join(MARK).exists() {
        return Ok(());
    }
    Err(cannot("read", data)(io::Error::other("a restore or a salvage into it has not finished; run that again")))
}

fn is_ours(name: &str) -> bool {
    is_journal_file(name) || [USERS_FILE, LISTING_FILE, INNER_DIRECTORY, "spill"].contains(&name)
}

pub(super) fn remove_stores(data: &Path) -> io::Result<()> {
    match fs::remove_dir_all(data.join(INNER_DIRECTORY)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        outcome => outcome,
    }
}

/// Syncs the directories from `path` down, and gives them and their files to `owner`.
fn settle(path: &Path, owner: Option<&Metadata>) -> io::Result<()> {
    // A file system may not allow it, and root's own broker can use the files either way.
    let _ = owner.map(|owner| lchown(path, Some(owner.uid()), Some(owner.gid())));
    if path.symlink_metadata()?.is_dir() {
        fs::read_dir(path)?.try_for_each(|entry| settle(&entry?.path(), owner))?;
        File::open(path)?.sync_all()?;
    }
    Ok(())
}

impl NewDirectory {
    pub fn begin(path: &Path) -> Result<Self, DataError> {
        let created = path.ancestors().take_while(|path| !path.exists()).map(Into::into).collect();
        let disk = Arc::new(LocalDisk::open(path)?);
        let names = disk.list().map_err(cannot("list", path))?;
        let is_leftover = |name: &str| names.iter().any(|name| name == MARK) && (name == MARK || is_ours(name));
        if !names.iter().all(|name| HARMLESS.contains(&name.as_str()) || is_leftover(name)) {
            return Err(DataError::NotEmpty(path.into()));
        }
        let directory = Self { disk, path: path.into(), created, is_finished: false };
        let mark = || directory.clear().and_then(|()| File::create(path.join(MARK))).map(drop);
        mark().and_then(|()| directory.disk.sync_directory()).map_err(cannot("write to", path))?;
        Ok(directory)
    }

    fn clear(&self) -> io::Result<()> {
        remove_stores(&self.path)?;
        self.disk.list()?.iter().filter(|name| is_ours(name)).try_for_each(|name| self.disk.remove(name))
    }

    /// Its files have been synced. When root has made them, they go to whoever owns the directory.
    pub fn finish(mut self) -> Result<(), LogError> {
        let finish = || {
            let owner = rustix::process::geteuid().is_root().then(|| self.path.metadata()).transpose()?;
            for name in self.disk.list()?.iter().filter(|name| is_ours(name)) {
                settle(&self.path.join(name), owner.as_ref())?;
            }
            self.disk.sync_directory()?;
            self.disk.remove(MARK)?;
            self.disk.sync_directory()
        };
        finish().map_err(cannot("write to", &self.path))?;
        self.is_finished = true;
        Ok(())
    }
}

impl Drop for NewDirectory {
    fn drop(&mut self) {
        // If anything stays, the mark does too.
        if !self.is_finished && self.clear().and_then(|()| self.disk.remove(MARK)).is_ok() {
            self.created.iter().for_each(|path| drop(fs::remove_dir(path)));
        }
    }
}
