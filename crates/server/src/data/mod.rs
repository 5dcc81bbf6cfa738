//! The data directory as a whole: backing it up, restoring it and salvaging it.

mod listing;
mod new_directory;
mod opened;

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use trunkline_broker::{BrokerError, Salvaged};
use trunkline_store::{
    ArchiveReader, Fault, Index, Journal, JournalOptions, LocalDisk, Log, LogError, Piece, Reporter, Retained,
    Snapshot, Spill, Survey, is_journal_file,
};

pub(crate) use self::listing::inner_directory;
use self::listing::{INNER_DIRECTORY, LISTING_FILE, Listed};
use self::new_directory::NewDirectory;
pub(crate) use self::new_directory::check_complete;
pub(crate) use self::opened::Opened;
use crate::config::is_store_name;
use crate::server::broker_settings;
use crate::{Config, UsersFile, clock};

const USERS_FILE: &str = "users.toml";
/// In an archive, the files of a separate store are `store.NAME.FILE`.
const STORE_PREFIX: &str = "store.";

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

fn read_if_there(file: &Path) -> Result<Option<Vec<u8>>, LogError> {
    match fs::read(file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        bytes => bytes.map(Some).map_err(cannot("read", file)),
    }
}

/// Adds the users, wherever the configuration keeps them.
pub(crate) fn with_users(mut snapshot: Snapshot, users_file: &Path) -> Result<Snapshot, LogError> {
    read_if_there(users_file)?.into_iter().for_each(|bytes| snapshot.add(USERS_FILE, bytes));
    Ok(snapshot)
}

fn with_stores(mut main: Snapshot, listed: &[Listed], parts: Vec<Snapshot>) -> Result<Snapshot, LogError> {
    if !listed.is_empty() {
        main.add(LISTING_FILE, listing::to_bytes(listed)?);
    }
    listed.iter().zip(parts).for_each(|(store, part)| main.nest(format!("{STORE_PREFIX}{}.", store.name), part));
    Ok(main)
}

/// Where the separate stores of a data directory are.
pub(crate) fn store_directories(data: &Path) -> Result<Vec<PathBuf>, LogError> {
    Ok(listing::read(data)?.iter().map(|store| store.locate(data)).collect())
}

/// For a broker that would open only the main journal, and so miss the messages in separate stores.
pub(crate) fn check_undivided(data: &Path) -> Result<(), LogError> {
    if listing::read(data)?.is_empty() {
        return Ok(());
    }
    let cause = "it has separate stores; `trunkline store salvage` merges them into one journal";
    Err(LogError::Io { action: "open it as one journal".into(), source: io::Error::other(cause) })
}

/// The data of a broker that is not running, which cannot start before the second is dropped.
pub fn snapshot_of_stopped(config: &Config) -> Result<(Snapshot, LocalDisk), LogError> {
    let (disk, listed) = (open_to_read(config)?, listing::read(&config.data)?);
    let of_store = |store: &Listed| Snapshot::of_stopped(&LocalDisk::open_to_read(store.locate(&config.data))?);
    let parts = listed.iter().map(of_store).collect::<Result<_, _>>()?;
    let snapshot = with_stores(Snapshot::of_stopped(&disk)?, &listed, parts)?;
    Ok((with_users(snapshot, UsersFile::of(config).path())?, disk))
}

/// Checks the journal and the separate stores of a broker that is not running.
pub fn verify(config: &Config, report: &mut Reporter<'_>) -> Result<Survey, LogError> {
    let disk = open_to_read(config)?;
    let mut survey = trunkline_store::verify(&disk, report)?;
    for directory in store_directories(&config.data)? {
        let found = LocalDisk::open_to_read(&directory).and_then(|disk| trunkline_store::verify(&disk, report));
        add_store(&mut survey, &directory, found);
    }
    Ok(survey)
}

/// Adds what was found in a separate store, whose own numbers for its records would only mislead.
fn add_store(survey: &mut Survey, directory: &Path, found: Result<Survey, LogError>) {
    let found = found.unwrap_or_else(|error| {
        let (file, reason) = (directory.display().to_string(), error.to_string());
        Survey { faults: vec![Fault { file, offset: 0, reason, is_torn_tail: false, lost: 0..0 }], ..Survey::default() }
    });
    survey.segments += found.segments;
    survey.faults.extend(found.faults.into_iter().map(|fault| Fault { lost: 0..0, ..fault }));
}

pub(crate) fn has_journal(directory: &Path) -> bool {
    let mut names = fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.file_name());
    names.any(|name| name.to_str().is_some_and(is_journal_file))
}

fn open_to_read(config: &Config) -> Result<LocalDisk, LogError> {
    if let Some(database) = &config.store {
        let source = io::Error::other("this command is for a data directory; use PostgreSQL's tools, such as pg_dump");
        return Err(LogError::Io { action: format!("read {database}"), source });
    }
    check_complete(&config.data)?;
    LocalDisk::open_to_read(&config.data)
}

/// By itself, a cluster's node would deliver what the others have seen consumed, and take what they never get.
pub(crate) fn check_alone(journal: &Journal) -> Result<(), LogError> {
    if !trunkline_cluster::is_member(journal)? {
        return Ok(());
    }
    let cause =
        "it belongs to a cluster; start it with --cluster, or take it out for good with `trunkline cluster detach`";
    Err(LogError::Io { action: "serve it alone".into(), source: io::Error::other(cause) })
}

/// Makes a stopped cluster node's data a single node's. Gives its last record.
pub fn detach(data: &Path) -> Result<Index, LogError> {
    let refusal = |cause: &str| cannot("detach", data)(io::Error::other(cause));
    if !has_journal(data) {
        return Err(refusal("it is not a data directory"));
    }
    check_complete(data)?;
    let journal = Journal::open(Arc::new(LocalDisk::open(data)?), JournalOptions::default())?;
    if !trunkline_cluster::is_member(&journal)? {
        return Err(refusal("it belongs to no cluster"));
    }
    trunkline_cluster::detach(&journal)?;
    journal.close().map(|()| journal.progress().synced)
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
    let in_store = name.strip_prefix(STORE_PREFIX).and_then(|rest| rest.split_once('.'));
    let (directory, file) = match in_store.filter(|(store, file)| is_store_name(store) && is_journal_file(file)) {
        Some((store, file)) => (inner_directory(data, store), file),
        None => (data.to_owned(), name),
    };
    let (path, mode) = (directory.join(file), if file == USERS_FILE { 0o600 } else { 0o666 });
    let created = if [USERS_FILE, LISTING_FILE].contains(&file) || is_journal_file(file) {
        fs::create_dir_all(&directory)
            .and_then(|()| OpenOptions::new().write(true).create_new(true).mode(mode).open(&path))
    } else {
        Err(io::Error::other("it is no file of a data directory"))
    };
    created.map_err(cannot("create", &path))
}

/// Copies the whole records into `to`, with those of the separate stores among them.
fn rescue(
    (source, data): (&LocalDisk, &Path),
    (target, to): (&LocalDisk, &Path),
    report: &mut Reporter<'_>,
) -> Result<(Survey, Retained), LogError> {
    let (mut parts, mut of_stores) = (Vec::new(), Survey::default());
    for store in listing::read(data)? {
        let (directory, copy) = (store.locate(data), Arc::new(LocalDisk::open(inner_directory(to, &store.name))?));
        let rescued =
            LocalDisk::open_to_read(&directory).and_then(|disk| trunkline_store::rescue(&disk, &*copy, report));
        if let Err(LogError::Full) = rescued {
            return Err(LogError::Full);
        } else if rescued.is_ok() {
            parts.push((store.id, Journal::open_manual(copy, JournalOptions::default())?));
        }
        add_store(&mut of_stores, &directory, rescued.map(|(survey, _)| survey));
    }
    let (mut survey, saved) = trunkline_store::rescue_split(source, &parts, target, report)?;
    add_store(&mut survey, data, Ok(of_stores));
    new_directory::remove_stores(to).map_err(cannot("write to", to))?;
    Ok((survey, saved))
}

/// Saves what is readable in the configuration's data directory into a new one. The old one is only read.
pub fn salvage(config: &Config, to: &Path, report: &mut Reporter<'_>) -> Result<(Survey, Salvaged), DataError> {
    let source = open_to_read(config)?;
    if to.canonicalize().is_ok_and(|to| config.data.canonicalize().is_ok_and(|data| data == to)) {
        return Err(DataError::NotEmpty(to.into()));
    }
    let directory = NewDirectory::begin(to)?;
    let disk: Arc<LocalDisk> = directory.disk.clone();
    let (survey, saved) = rescue((&source, &config.data), (&disk, to), report)?;
    let journal = Journal::open(disk.clone(), JournalOptions::default())?;
    let (spill, settings) = (Spill::open(disk)?, broker_settings(config));
    let salvaged = trunkline_broker::salvage(journal.clone(), spill, settings, (&survey, &saved), clock::wall_ms());
    let closed = journal.close();
    let salvaged = salvaged.and_then(|salvaged| Ok(closed.map(|()| salvaged)?))?;
    if let Some(users) = read_if_there(&config.data.join(USERS_FILE))? {
        let mut file = create(to, USERS_FILE)?;
        file.write_all(&users).and_then(|()| file.sync_all()).map_err(cannot("write to", to))?;
    }
    directory.finish()?;
    Ok((survey, salvaged))
}
