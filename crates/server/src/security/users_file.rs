//! The file of users that `trunkline user` keeps.

use std::collections::HashSet;
use std::fmt::Write as _;
use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, fchown};
use std::path::{Path, PathBuf};

use trunkline_access::{Password, User};
use trunkline_store::create_durably;

use crate::config::{USERS_FILE_VERSION, read_users_file};
use crate::{Config, ConfigError};

pub struct UsersFile {
    path: PathBuf,
    /// The users of the configuration file, whose names and certificates are taken.
    configured: Vec<User>,
}

impl UsersFile {
    pub fn of(config: &Config) -> Self {
        let path = config.security.users_file.clone().unwrap_or_else(|| config.data.join("users.toml"));
        Self { path, configured: config.security.settings.users.clone() }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// A file that is not there has no users.
    pub fn read(&self) -> Result<Vec<User>, ConfigError> {
        use io::ErrorKind::{NotADirectory, NotFound};
        if self.path.symlink_metadata().is_err_and(|error| matches!(error.kind(), NotFound | NotADirectory)) {
            return Ok(Vec::new());
        }
        let users = read_users_file(&self.path)?;
        self.check_distinct(&users).map(|()| users)
    }

    /// Changes the users, one process at a time. The file is replaced whole, or not at all.
    pub fn edit<E: From<ConfigError>>(&self, change: impl FnOnce(&mut Vec<User>) -> Result<(), E>) -> Result<(), E> {
        let unwritable = |error: io::Error| ConfigError::new(format!("cannot write {}: {error}", self.path.display()));
        // A link stays a link.
        let path = self.path.canonicalize().unwrap_or_else(|_| self.path.clone());
        let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
        let lock = create_durably(folder).and_then(|()| create_beside(&path, folder, "lock")).map_err(unwritable)?;
        lock.lock().map_err(unwritable)?;
        let mut users = self.read()?;
        change(&mut users)?;
        self.check_distinct(&users)?;
        let replace = || {
            let draft = path.with_added_extension("new");
            // One that a crash left may have other permissions.
            let _ = fs::remove_file(&draft);
            let mut file = create_beside(&path, folder, "new")?;
            file.write_all(render(&users).as_bytes())?;
            file.sync_all()?;
            fs::rename(draft, &path)?;
            File::open(folder)?.sync_all()
        };
        Ok(replace().map_err(unwritable)?)
    }

    fn check_distinct(&self, users: &[User]) -> Result<(), ConfigError> {
        let (mut names, mut subjects) = (HashSet::new(), HashSet::new());
        for user in self.configured.iter().chain(users) {
            let problem = match user.certificates.iter().find(|subject| !subjects.insert(*subject)) {
                _ if !names.insert(&user.name) => format!("the user {:?} is in the configuration file too", user.name),
                Some(subject) => format!("the certificate {:?} is listed twice", subject.to_string()),
                None => continue,
            };
            return Err(ConfigError::new(format!("{}: {problem}", self.path.display())));
        }
        Ok(())
    }
}

/// Only its owner can read it. When root makes it, that is whoever owns the users file or its directory.
fn create_beside(path: &Path, folder: &Path, extension: &str) -> io::Result<File> {
    let mut options = OpenOptions::new();
    options.write(true).create(true).mode(0o600).custom_flags(rustix::fs::OFlags::NOFOLLOW.bits().cast_signed());
    let file = options.open(path.with_added_extension(extension))?;
    if rustix::process::geteuid().is_root() {
        let owner = path.metadata().or_else(|_| folder.metadata())?;
        // A file system may not allow it, and root's own broker can read the file either way.
        let _ = fchown(&file, Some(owner.uid()), Some(owner.gid()));
    }
    Ok(file)
}

fn render(users: &[User]) -> String {
    let mut text =
        format!("# `trunkline user` rewrites this file, and keeps no comments.\nversion = {USERS_FILE_VERSION}\n");
    for user in users {
        let _ = writeln!(text, "\n[[user]]\nname = {}", quoted(&user.name));
        let _ = match &user.password {
            Some(Password::Hashed(hash)) => {
                writeln!(text, "password_hash = {}", quoted(&String::from_utf8_lossy(&hash.0)))
            }
            Some(Password::Plain(plain)) => writeln!(text, "password_hash = {}", quoted(&Password::hash(&plain.0))),
            None => Ok(()),
        };
        let certificates: Vec<_> = user.certificates.iter().map(ToString::to_string).collect();
        for (name, items) in [("groups", &user.groups), ("certificates", &certificates)] {
            if !items.is_empty() {
                let _ = writeln!(
                    text,
                    "{name} = [{}]",
                    items.iter().map(|item| quoted(item)).collect::<Vec<_>>().join(", ")
                );
            }
        }
    }
    text
}

fn quoted(text: &str) -> String {
    let escaped = text.chars().map(|letter| match letter {
        '"' | '\\' => format!("\\{letter}"),
        _ if letter.is_control() => format!("\\u{:04x}", u32::from(letter)),
        _ => letter.into(),
    });
    format!("\"{}\"", escaped.collect::<String>())
}
