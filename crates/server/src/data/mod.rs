//! The data directory as a whole: backing it up, restoring it and salvaging it.

mod new_directory;

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use trunkline_broker::{BrokerError, Salvaged};
use trunkline_store::{
    ArchiveReader, Journal, JournalOptions, LocalDisk, LogError, Piece, Reporter, Snapshot, Spill, Survey,
};

use self::new_directory::NewDirectory;
pub(crate) use self::new_directory::check_complete;
use crate::server::broker_settings;
use crate::{Config, UsersFile, clock};

const USERS_FILE: &str = "users.toml";

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum DataError {
    #[error("{} is not empty", .0.display())]
    NotEmpty(PathBuf),
    #[error(transparent)]
    Log(#[from] LogError),
    #[error(transparent)]
    Broker(#[from] BrokerError),
}

fn cannot(verb: &str, path: &Path) -> impl Fn(io::Error) -> LogError + use<> {
    let action = format!("{verb} {}", path.display());
    move |source| LogError::Io { action: action.clone(), source }
}

fn read_users(file: &Path) -> Result<Option<Vec<u8>>, LogError> {
    match fs::read(file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        bytes => bytes.map(Some).map_err(cannot("read", file)),
    }
}

/// Adds the users, wherever the configuration keeps them.
pub(crate) fn with_users(mut snapshot: Snapshot, users_file: &Path) -> Result<Snapshot, LogError> {
    read_users(users_file)?.into_iter().for_each(|bytes| snapshot.add(USERS_FILE, bytes));
    Ok(snapshot)
}

/// The data of a broker that is not running, which cannot start before the second is dropped.
pub fn snapshot_of_stopped(config: &Config) -> Result<(Snapshot, LocalDisk), LogError> {
    let disk = open_to_read(&config.data)?;
    Ok((with_users(Snapshot::of_stopped(&disk)?, UsersFile::of(config).path())?, disk))
}

pub(crate) fn has_journal(directory: &Path) -> bool {
    let mut names = fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.file_name());
    names.any(|name| name.to_str().is_some_and(trunkline_store::is_journal_file))
}

pub fn open_to_read(data: &Path) -> Result<LocalDisk, LogError> {
    check_complete(data)?;
    LocalDisk::open_to_read(data)
}

/// Makes a data directory from an archive, wholly or not at all. Gives the fault that its journal had, if any.
pub fn restore(
    archive: &mut ArchiveReader<impl Read>,
    data: &Path,
    report: &mut Reporter<'_>,
) -> Result<Option<String>, DataError> {
    let directory = NewDirectory::begin(data)?;
    let (mut file, unwritable) = (None::<File>, cannot("write to", data));
    let damage = loop {
        report(archive.read_bytes, archive.total_bytes);
        match archive.next_piece()? {
            Piece::File(name) => {
                file.iter().try_for_each(File::sync_all).map_err(&unwritable)?;
                file = Some(create(data, name)?);
            }
            Piece::Data(bytes) => {
                let file = file.as_mut().ok_or_else(|| io::Error::other("the archive has data before a file's name"));
                file.and_then(|file| file.write_all(bytes)).map_err(&unwritable)?;
            }
            Piece::End(damage) => break damage,
        }
    };
    file.iter().try_for_each(File::sync_all).map_err(&unwritable)?;
    directory.finish()?;
    Ok(damage)
}

fn create(data: &Path, name: &str) -> Result<File, LogError> {
    let (path, mode) = (data.join(name), if name == USERS_FILE { 0o600 } else { 0o666 });
    let created = if name == USERS_FILE || trunkline_store::is_journal_file(name) {
        OpenOptions::new().write(true).create_new(true).mode(mode).open(&path)
    } else {
        Err(io::Error::other("it is no file of a data directory"))
    };
    created.map_err(cannot("create", &path))
}

/// Saves what is readable in the configuration's data directory into a new one. The old one is only read.
pub fn salvage(config: &Config, to: &Path, report: &mut Reporter<'_>) -> Result<(Survey, Salvaged), DataError> {
    let source = open_to_read(&config.data)?;
    if to.canonicalize().is_ok_and(|to| config.data.canonicalize().is_ok_and(|data| data == to)) {
        return Err(DataError::NotEmpty(to.into()));
    }
    let directory = NewDirectory::begin(to)?;
    let disk: Arc<LocalDisk> = directory.disk.clone();
    let (survey, saved) = trunkline_store::rescue(&source, &*disk, report)?;
    let journal = Journal::open(disk.clone(), JournalOptions::default())?;
    let (spill, settings) = (Spill::open(disk)?, broker_settings(config));
    let salvaged = trunkline_broker::salvage(journal.clone(), spill, settings, (&survey, &saved), clock::wall_ms());
    let closed = journal.close();
    let salvaged = salvaged.and_then(|salvaged| Ok(closed.map(|()| salvaged)?))?;
    if let Some(users) = read_users(&config.data.join(USERS_FILE))? {
        let mut file = create(to, USERS_FILE)?;
        file.write_all(&users).and_then(|()| file.sync_all()).map_err(cannot("write to", to))?;
    }
    directory.finish()?;
    Ok((survey, salvaged))
}
