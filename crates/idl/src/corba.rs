//! A file as CORBA sees it. This is for Trunkline's typed event channels, and no API stability is promised.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use trunkline_types::{TypeId, TypeSet};

pub use crate::parse::{Corba, Operation, ValueType};
use crate::search::files_under;
use crate::{IdlError, IdlFile, Loader};

/// Reads files, and the `.idl` files under directories, with their operations. It stops at the first fault.
pub fn load(paths: &[PathBuf], include_directories: &[PathBuf]) -> Result<Vec<IdlFile>, IdlError> {
    let mut errors = Vec::new();
    let list =
        |path: &PathBuf| if path.is_dir() { files_under(path, &["idl"], &mut errors) } else { vec![path.clone()] };
    let files: Vec<PathBuf> = paths.iter().flat_map(list).collect();
    let directories = include_directories.iter().chain(paths.iter().filter(|path| path.is_dir())).map(Path::new);
    let loader = directories.fold(Loader { is_for_corba: true, ..Loader::new() }, Loader::include_directory);
    errors.pop().map_or_else(|| files.iter().map(|file| loader.load(file)).collect(), Err)
}

/// Its types, its value types, and the rest.
pub fn parts(file: &IdlFile) -> (&TypeSet, &BTreeMap<TypeId, ValueType>, &Corba) {
    (&file.set, &file.classes, &file.corba)
}
