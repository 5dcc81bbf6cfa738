//! `store` and the `[[separate_store]]` tables. `docs/high-availability.md` and `docs/storage.md` are the reference.

use std::path::PathBuf;

use trunkline_message::Address;

use super::document::{Mistake, Table, Value};
use super::{Config, ConfigError, routes};

/// Each has two threads, and keeps space ready on its disk.
const SEPARATE_STORES_MAX: usize = 64;
const NAME_BYTES_MAX: usize = 64;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct SeparateStore {
    pub name: String,
    pub patterns: Vec<Address>,
    /// Without one, it lies in the data directory.
    pub directory: Option<PathBuf>,
}

pub(crate) fn is_store_name(name: &str) -> bool {
    (1..=NAME_BYTES_MAX).contains(&name.len())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}

pub(super) fn read(root: &mut Table<'_>, config: &mut Config) -> Result<(), Mistake> {
    root.set("store", &mut config.store, |value| value.quantity(str::parse).map(Some))?;
    let stores = &mut config.separate_stores;
    root.read("separate_store", |tables| {
        tables.each(|value| {
            let store = read_separate(value)?;
            if stores.iter().any(|other| other.name.eq_ignore_ascii_case(&store.name)) {
                return Err(value.entry("name").unwrap_or(value).mistake("another store has this name"));
            } else if stores.len() == SEPARATE_STORES_MAX {
                return Err(value.mistake(format!("there may be {SEPARATE_STORES_MAX} at most; let some share one")));
            }
            stores.push(store);
            Ok(())
        })
    })?;
    Ok(())
}

fn read_separate(value: Value<'_>) -> Result<SeparateStore, Mistake> {
    let (name, patterns, directory) = value.table(|table| {
        let name = table.read("name", |name| {
            let problem = format!("it is not valid; write up to {NAME_BYTES_MAX} letters, digits, - and _");
            name.text()
                .and_then(|text| is_store_name(text).then(|| text.to_owned()).ok_or_else(|| name.mistake(problem)))
        })?;
        let patterns = table.read("match", |patterns| patterns.each(routes::destination))?;
        Ok((name, patterns, table.read("directory", |path| path.path())?))
    })?;
    let name = name.ok_or_else(|| value.mistake("`name` is missing; give the store one, such as \"orders\""))?;
    let patterns = patterns.filter(|patterns| !patterns.is_empty());
    let missing = || value.mistake("`match` is missing or empty; name its destinations, such as \"queue://orders.>\"");
    Ok(SeparateStore { name, patterns: patterns.ok_or_else(missing)?, directory })
}

impl Config {
    /// Keeps the log in the PostgreSQL database at `url`.
    pub fn set_store(&mut self, url: &str) -> Result<(), String> {
        url.parse().map(|address| self.store = Some(address))
    }

    /// The data directory, or the database without its password.
    pub fn describe_store(&self) -> String {
        self.store.as_ref().map_or_else(|| self.data.display().to_string(), ToString::to_string)
    }

    /// What flags and the file can only get wrong together.
    pub(crate) fn check_stores(&self) -> Result<(), ConfigError> {
        if self.cluster != Default::default() && (self.store.is_some() || !self.separate_stores.is_empty()) {
            let other = if self.store.is_some() { "a database" } else { "[[separate_store]]" };
            return Err(ConfigError::new(format!("a cluster cannot be used with {other}; remove one")));
        }
        if let Some(database) = &self.store {
            if !self.separate_stores.is_empty() {
                return Err(ConfigError::new("[[separate_store]] cannot be used with a database; remove one".into()));
            }
            database.check().map_err(|cause| ConfigError::new(format!("cannot use {database}: {cause}")))?;
        }
        let real = |path: &PathBuf| path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or(path.clone());
        let mut taken = vec![real(&self.data)];
        for SeparateStore { name, directory, .. } in &self.separate_stores {
            let directory = real(&directory.clone().unwrap_or_else(|| crate::data::inner_directory(&self.data, name)));
            if taken.contains(&directory) {
                let directory = directory.display();
                return Err(ConfigError::new(format!(
                    "the store {name} needs a directory of its own, not {directory}"
                )));
            }
            taken.push(directory);
        }
        Ok(())
    }
}
