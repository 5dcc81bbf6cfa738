//! A data directory and its separate stores, locked and opened as one log.

use std::hash::{BuildHasher, RandomState};
use std::io;
use std::path::Path;
use std::sync::Arc;

use trunkline_broker::Placement;
use trunkline_store::{FencedDisk, Journal, JournalOptions, LocalDisk, Log, LogError, Part, Snapshot, SplitLog};

use super::listing::{self, Listed};
use super::{cannot, check_alone, check_complete, has_journal, with_stores};
use crate::config::SeparateStore;

pub(crate) struct Opened {
    pub journal: Arc<Journal>,
    /// The data directory's comes first.
    pub disks: Vec<Arc<FencedDisk>>,
    split: Option<(Arc<SplitLog>, Vec<Listed>)>,
}

impl Opened {
    pub fn open(data: &Path, wanted: &[SeparateStore]) -> Result<Self, LogError> {
        let disk = FencedDisk::open(data)?;
        check_complete(data)?;
        let before = listing::read(data)?;
        before.iter().try_for_each(|store| check_format(&store.locate(data)))?;
        let journal = Journal::open(disk.clone(), JournalOptions::default())?;
        check_alone(&journal)?;
        let mut opened = Self { journal, disks: vec![disk], split: None };
        let (mut listed, mut parts) = (Vec::new(), Vec::new());
        for SeparateStore { name, directory, .. } in wanted {
            let id = before.iter().find(|store| store.name == *name).map_or(0, |store| store.id);
            let directory = directory.as_ref().map(std::path::absolute).transpose().map_err(cannot("find", data))?;
            let mut store = Listed { name: name.clone(), id, directory };
            parts.push(opened.open_part(data, &mut store)?);
            listed.push(store);
        }
        for mut store in before.iter().filter(|store| wanted.iter().all(|it| it.name != store.name)).cloned() {
            let part = opened.open_part(data, &mut store)?;
            let (name, directory) = (store.name.clone(), store.locate(data).display().to_string());
            if part.is_empty() {
                tracing::info!(name, directory, "this separate store is no longer used, and may be deleted");
                opened.disks.pop();
                continue;
            }
            tracing::info!(name, directory, "this separate store is not configured, and stays until it is drained");
            parts.push(part);
            listed.push(store);
        }
        if listed != before {
            listing::write(data, &listed)?;
        }
        if !parts.is_empty() {
            let numbered =
                wanted.iter().enumerate().flat_map(|(at, it)| it.patterns.iter().map(move |it| (it.clone(), at)));
            let placement = Placement::new(numbered.collect());
            let log = SplitLog::join(opened.journal.clone(), parts, Box::new(move |start| placement.store_of(start)))?;
            opened.split = Some((log, listed));
        }
        Ok(opened)
    }

    /// A store with the id 0 is new, and gets one.
    fn open_part(&mut self, data: &Path, store: &mut Listed) -> Result<Part, LogError> {
        let directory = store.locate(data);
        let refusal =
            |cause: &str| cannot(&format!("use the store {} in", store.name), &directory)(io::Error::other(cause));
        if store.id != 0 && !has_journal(&directory) {
            return Err(refusal("its journal is not there; mount its disk, or give its new place as `directory`"));
        } else if let Some(configured) = store.directory.as_ref().filter(|configured| **configured != directory) {
            let (used, configured) = (directory.display().to_string(), configured.display().to_string());
            tracing::warn!(used, configured, "a separate store stays in the data directory until its files are moved");
        }
        let disk = FencedDisk::open(&directory)?;
        let journal = Journal::open(disk.clone(), JournalOptions::default())?;
        let mut part = Part::open(journal, &directory.display().to_string())?;
        if store.id == 0 && part.is_empty() {
            // JSON's readers are safe with 53 bits.
            part.adopt(RandomState::new().hash_one(&store.name) >> 11 | 1)?;
        } else if store.id != part.id() {
            return Err(refusal("it holds another store's messages; choose an empty directory"));
        }
        store.id = part.id();
        self.disks.push(disk);
        Ok(part)
    }

    pub fn log(&self) -> Arc<dyn Log> {
        match &self.split {
            Some((log, _)) => log.clone(),
            None => self.journal.clone(),
        }
    }

    pub fn snapshot(&self) -> Result<Snapshot, LogError> {
        let Some((log, listed)) = &self.split else { return self.journal.snapshot() };
        let (main, parts) = log.snapshots()?;
        with_stores(main, listed, parts)
    }

    /// How a lock was lost, if one was.
    pub fn loss(&self) -> Option<String> {
        self.disks.iter().find_map(|disk| disk.loss())
    }

    /// Syncs and gives the locks up. Also returns how one was lost before, if it was.
    pub fn close(&self) -> (Result<(), LogError>, Option<String>) {
        let closed = self.split.as_ref().map_or_else(|| self.journal.close(), |(log, _)| log.close());
        (closed, self.disks.iter().rev().fold(None, |loss, disk| disk.release().or(loss)))
    }
}

/// Opening a journal writes to it, so a newer store is refused before any is opened. Other faults show then.
fn check_format(directory: &Path) -> Result<(), LogError> {
    match LocalDisk::open_to_read(directory).and_then(|disk| Snapshot::of_stopped(&disk)) {
        Err(newer @ LogError::NewerFormat { .. }) => Err(newer),
        _ => Ok(()),
    }
}
