//! Finds and reads the files that `#include` names.

use std::path::{Path, PathBuf};

use super::Preprocessor;
use crate::error::Result;
use crate::lexer::{Class, Token, spell};
use crate::limits::INCLUDE_DEPTH_MAX;
use crate::source::{self, Position};

/// The same for every path to one file.
pub fn identity(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.into())
}

impl Preprocessor<'_> {
    pub(super) fn include(&mut self, words: &[Token], at: Position, from: &Path) -> Result<()> {
        let at = words.first().map_or(at, |word| word.at);
        let written = match words.first() {
            Some(first) if first.class == Class::Word => spell(&self.expand(words, 0)?),
            _ => spell(words),
        };
        let between = |open: char, close: char| Some(written.strip_prefix(open)?.split_once(close)?.0);
        let Some(name) = between('"', '"').or_else(|| between('<', '>')) else {
            return Err(self.sources.error(at, "`#include` needs \"FILE\" or <FILE>"));
        };
        let name = name.trim().replace('\\', "/");
        let found = (!self.loader.reads_no_files).then(|| self.locate(&name, written.starts_with('"'), from));
        let Some(path) = found.flatten() else {
            // An ORB's own files declare the module CORBA, which the parser knows.
            let is_of_orb = name == "orb.idl" || name.starts_with("tao/");
            let is_of_orb = is_of_orb || (self.loader.is_for_corba && name.ends_with("EventComm.idl"));
            if is_of_orb || (self.loader.ros_messages_are_opaque && name.contains("/msg/")) {
                return Ok(());
            }
            let cause = match self.loader.reads_no_files {
                true => format!("it includes `{name}`, and must hold all its types itself"),
                false if self.loader.is_for_corba => {
                    format!("cannot find the included file `{name}`; name its directory in corba.idl_include")
                }
                false => format!("cannot find the included file `{name}`; name its directory with -I"),
            };
            return Err(self.sources.error(at, cause));
        };
        let identity = identity(&path);
        // A file that includes itself, however indirectly, is read once, as if it had a guard.
        if self.once.contains(&identity) || self.open.contains(&identity) {
            return Ok(());
        }
        if self.open.len() > INCLUDE_DEPTH_MAX {
            return Err(self.sources.error(at, format!("includes nest deeper than the limit of {INCLUDE_DEPTH_MAX}")));
        }
        if !self.lexed.contains_key(&identity) {
            let text = source::read(&path).map_err(|error| self.sources.error(at, error.cause()))?;
            let tokens = self.lex_file(path.display().to_string(), text)?;
            self.lexed.insert(identity.clone(), tokens);
            self.output.included.push(path.clone());
        }
        let tokens = self.lexed[&identity].clone();
        self.open.push(identity);
        self.file(&tokens, &path)?;
        self.open.pop();
        Ok(())
    }

    fn locate(&self, name: &str, quoted: bool, from: &Path) -> Option<PathBuf> {
        let beside = from.parent().unwrap_or(Path::new(""));
        let mut directories: Vec<&Path> = self.loader.directories.iter().map(PathBuf::as_path).collect();
        directories.insert(if quoted { 0 } else { directories.len() }, beside);
        // `std_msgs/msg/Header.idl` is relative to the root of a tree that the including file is in too.
        let absolute = identity(from);
        if name.contains('/') && !name.starts_with('.') {
            directories.extend(absolute.ancestors().skip(2));
        }
        let exact = directories.iter().map(|directory| directory.join(name)).find(|path| path.is_file());
        exact.or_else(|| directories.iter().find_map(|directory| in_any_case(directory, name)))
    }
}

/// Files written on Windows name each other in any letter case.
fn in_any_case(directory: &Path, name: &str) -> Option<PathBuf> {
    let path = name.split('/').try_fold(Path::new(".").join(directory), |path, part| {
        if path.join(part).exists() {
            return Some(path.join(part));
        }
        let entries = path.read_dir().ok()?.flatten();
        entries.filter(|entry| entry.file_name().eq_ignore_ascii_case(part)).map(|entry| entry.path()).min()
    });
    path.filter(|path| path.is_file())
}
