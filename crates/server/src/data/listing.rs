//! `stores.json`: the separate stores that a data directory's journal may point to, whatever the configuration says now.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use trunkline_store::LogError;

use super::{cannot, has_journal, read_if_there};
use crate::config::is_store_name;

pub(super) const LISTING_FILE: &str = "stores.json";
pub(super) const INNER_DIRECTORY: &str = "stores";
const FORMAT_VERSION: u32 = 1;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Listed {
    pub name: String,
    /// By which the journal points to it, and which the store itself holds too.
    pub id: u64,
    /// Where it was last, unless that was in the data directory.
    pub directory: Option<PathBuf>,
}

#[derive(Serialize, Deserialize)]
struct Listing<Stores> {
    version: u32,
    stores: Stores,
}

pub(crate) fn inner_directory(data: &Path, name: &str) -> PathBuf {
    data.join(INNER_DIRECTORY).join(name)
}

impl Listed {
    /// A restored copy in the data directory comes first, so that a restore never touches the original.
    pub fn locate(&self, data: &Path) -> PathBuf {
        let inner = inner_directory(data, &self.name);
        self.directory.clone().filter(|_| !has_journal(&inner)).unwrap_or(inner)
    }
}

pub(super) fn read(data: &Path) -> Result<Vec<Listed>, LogError> {
    let file = data.join(LISTING_FILE);
    let Some(bytes) = read_if_there(&file)? else { return Ok(Vec::new()) };
    let place = || file.display().to_string();
    let damaged = |error: serde_json::Error| LogError::Damaged { place: place(), reason: error.to_string() };
    let Listing::<serde_json::Value> { version, stores } = serde_json::from_slice(&bytes).map_err(damaged)?;
    if version > FORMAT_VERSION {
        return Err(LogError::NewerFormat { place: place(), found: version, supported: FORMAT_VERSION });
    }
    let stores: Vec<Listed> = serde_json::from_value(stores).map_err(damaged)?;
    match stores.iter().find(|store| !is_store_name(&store.name)) {
        Some(store) => Err(LogError::Damaged { place: place(), reason: format!("{:?} is no name", store.name) }),
        None => Ok(stores),
    }
}

pub(super) fn to_bytes(stores: &[Listed]) -> Result<Vec<u8>, LogError> {
    let bytes = serde_json::to_vec_pretty(&Listing { version: FORMAT_VERSION, stores });
    bytes.map_err(io::Error::other).map_err(cannot("write", Path::new(LISTING_FILE)))
}

pub(super) fn write(data: &Path, stores: &[Listed]) -> Result<(), LogError> {
    let (file, bytes) = (data.join(LISTING_FILE), to_bytes(stores)?);
    let draft = file.with_extension("new");
    let replace = || {
        let mut out = File::create(&draft)?;
        out.write_all(&bytes).and_then(|()| out.sync_all())?;
        fs::rename(&draft, &file)?;
        File::open(data)?.sync_all()
    };
    replace().map_err(cannot("write", &file))
}
