//! Lists what lies under a directory.

use std::collections::{HashSet, VecDeque};
use std::path::{Path, PathBuf};

use crate::error::IdlError;
use crate::limits::{SEARCH_DEPTH_MAX, SEARCH_ENTRIES_MAX};

/// The files whose names end in one of `extensions`, nearest first. Links are followed, and hidden entries are not.
pub fn files_under(root: &Path, extensions: &[&str], errors: &mut Vec<IdlError>) -> Vec<PathBuf> {
    let (mut files, mut seen, mut entry_count) = (Vec::new(), HashSet::new(), 0);
    let mut directories = VecDeque::from([(root.to_path_buf(), 0)]);
    while let Some((directory, depth)) = directories.pop_front() {
        let mut fail =
            |cause: String| errors.push(IdlError::new(format!("cannot search {}: {cause}", directory.display())));
        if !seen.insert(directory.canonicalize().unwrap_or_else(|_| directory.clone())) {
            continue;
        }
        if depth > SEARCH_DEPTH_MAX {
            fail(format!("it lies deeper than the limit of {SEARCH_DEPTH_MAX} directories"));
            continue;
        }
        let Ok(entries) = directory.read_dir().map_err(|error| fail(error.to_string())) else { continue };
        let visible = entries.flatten().filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
        let mut paths: Vec<PathBuf> = visible.take(SEARCH_ENTRIES_MAX + 1).map(|entry| entry.path()).collect();
        entry_count += paths.len();
        if entry_count > SEARCH_ENTRIES_MAX {
            fail(format!("{} is over the limit of {SEARCH_ENTRIES_MAX} entries", root.display()));
            break;
        }
        paths.sort();
        for path in paths {
            if path.is_dir() {
                directories.push_back((path, depth + 1));
            } else if extensions.iter().any(|wanted| has_extension(&path, wanted)) && path.is_file() {
                files.push(path);
            }
        }
    }
    files
}

pub fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}
