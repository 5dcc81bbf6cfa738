//! The types of all the IDL files under some directories.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::{Path, PathBuf};

use trunkline_types::DynamicType;

use crate::search::files_under;
use crate::{IdlError, IdlFile, Loader, to_idl};

/// Finds a type by the name under which DDS peers announce it.
#[derive(Clone, Debug, Default)]
pub struct Catalog {
    /// With the file that defines each.
    types: HashMap<String, (DynamicType, PathBuf)>,
    files: Vec<IdlFile>,
}

impl Catalog {
    /// Reads every `.idl` file under `directories`, which are also where includes are found. A path may be a file.
    ///
    /// A faulty file is reported and left out. Where two files define one name differently, that is reported, and the
    /// first is used.
    pub fn load(directories: &[PathBuf]) -> (Self, Vec<IdlError>) {
        let (mut catalog, mut errors) = (Self::default(), Vec::new());
        let list =
            |path: &PathBuf| if path.is_file() { vec![path.clone()] } else { files_under(path, &["idl"], &mut errors) };
        let paths: Vec<PathBuf> = directories.iter().flat_map(list).collect();
        let mut parents: Vec<&Path> = paths.iter().filter_map(|path| path.parent()).collect();
        parents.dedup();
        let include_path = directories.iter().map(PathBuf::as_path).chain(parents);
        let loader = include_path.fold(Loader::new(), Loader::include_directory);
        for path in &paths {
            match loader.load(path) {
                Ok(file) => catalog.add(file, path, &mut errors),
                Err(error) if errors.contains(&error) => {}
                Err(error) => errors.push(error),
            }
        }
        (catalog, errors)
    }

    fn add(&mut self, file: IdlFile, path: &Path, errors: &mut Vec<IdlError>) {
        for ty in file.type_names().iter().filter_map(|name| file.find(name)) {
            match self.types.entry(ty.name().into()) {
                Entry::Vacant(vacant) => drop(vacant.insert((ty, path.into()))),
                Entry::Occupied(first) if to_idl(&first.get().0) == to_idl(&ty) => {}
                Entry::Occupied(first) => {
                    let (name, first, second) = (ty.name(), first.get().1.display(), path.display());
                    errors.push(IdlError::new(format!(
                        "{second} defines `{name}` differently from {first}, which is used"
                    )));
                }
            }
        }
        self.files.push(file);
    }

    /// The struct or union of this scoped name.
    pub fn find(&self, type_name: &str) -> Option<DynamicType> {
        let defined = self.types.get(type_name.trim_start_matches("::")).map(|(ty, _)| ty.clone());
        defined.or_else(|| self.files.iter().find_map(|file| file.find(type_name)))
    }
}
