//! A data directory that is being filled. It may be a mount point, so it is filled in place, behind a mark.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{MetadataExt, lchown};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use trunkline_store::{Disk, LocalDisk, LogError, is_journal_file};

use super::{DataError, USERS_FILE, cannot};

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
    is_journal_file(name) || [USERS_FILE, "spill"].contains(&name)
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
        self.disk.list()?.iter().filter(|name| is_ours(name)).try_for_each(|name| self.disk.remove(name))
    }

    /// Its files have been synced. When root has made them, they go to whoever owns the directory.
    pub fn finish(mut self) -> Result<(), LogError> {
        let finish = || {
            if rustix::process::geteuid().is_root() {
                let owner = self.path.metadata()?;
                for name in self.disk.list()?.iter().filter(|name| is_ours(name)) {
                    // A file system may not allow it, and root's own broker can use the files either way.
                    let _ = lchown(self.path.join(name), Some(owner.uid()), Some(owner.gid()));
                }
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
