//! The `[security]` table and the users file. `docs/security.md` is the reference.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use trunkline_access::{AuditSettings, Grants, Issuer, Key, Limit, NAME_BYTES_MAX, Password, Rule, Secret};
use trunkline_access::{Settings, Subject, User, Who};

use super::document::{Document, Mistake, Table, Value};
use super::{ConfigError, routes, units};

pub(crate) const USERS_FILE_VERSION: u32 = 1;

/// The `[security]` table, before the files that it names have been read.
#[derive(Debug, Clone, PartialEq)]
pub struct SecurityConfig {
    /// Its `issuers` and `audit` are yet to be filled in.
    pub settings: Settings,
    /// By default it is in the data directory.
    pub users_file: Option<PathBuf>,
    pub(crate) issuers: Vec<(Issuer, Vec<(KeyForm, PathBuf)>)>,
    /// An empty path stands for a file in the data directory.
    pub(crate) audit: Option<AuditSettings>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum KeyForm {
    Secret,
    Pem,
    Jwks,
}

impl Default for SecurityConfig {
    fn default() -> Self {
        let audit = Some(AuditSettings::at(PathBuf::new()));
        Self { settings: Settings::default(), users_file: None, issuers: Vec::new(), audit }
    }
}

pub(super) fn read(root: &mut Table<'_>, config: &mut SecurityConfig) -> Result<(), Mistake> {
    root.section("security", |table| {
        let settings = &mut config.settings;
        table.set("allow_anonymous", &mut settings.allow_anonymous, |value| value.flag())?;
        table.set("anonymous_user", &mut settings.anonymous_user, name)?;
        table.set("anonymous_groups", &mut settings.anonymous_groups, |value| value.each(name))?;
        table.set("any_certificate", &mut settings.any_certificate, |value| value.flag())?;
        table.set("check_reply_to", &mut settings.check_reply_to, |value| value.flag())?;
        table.set("operators", &mut settings.operators, |value| people(value).map(Some))?;
        table.set("viewers", &mut settings.viewers, people)?;
        table.set("user", &mut settings.users, users)?;
        table.set("rule", &mut settings.rules, |value| value.each(rule).map(Some))?;
        table.set("temporary", &mut settings.temporary, |value| value.table(grants).map(Some))?;
        table.set("limit", &mut settings.limits, |value| value.each(limit))?;
        table.set("users_file", &mut config.users_file, |value| value.path().map(Some))?;
        table.set("jwt", &mut config.issuers, |value| value.each(issuer))?;
        table.set("audit", &mut config.audit, |value| value.table(audit))
    })
}

pub(crate) fn read_users_file(file: &Path) -> Result<Vec<User>, ConfigError> {
    let (version, users) = Document::read(file)?.interpret(|root| {
        let version = root.read("version", |value| match value.whole_number(1, u32::MAX)? {
            USERS_FILE_VERSION => Ok(()),
            _ => Err(value.mistake("the file is of a later format; use the Trunkline that wrote it")),
        })?;
        Ok((version, root.read("user", users)?.unwrap_or_default()))
    })?;
    let unversioned = || ConfigError::new(format!("{} lacks the line `version = 1` at its top", file.display()));
    version.map(|()| users).ok_or_else(unversioned)
}

/// Refuses what cannot be the name of a user or a group.
pub fn check_name(name: &str) -> Result<(), String> {
    if name.is_empty() || name.len() > NAME_BYTES_MAX {
        Err(format!("a name has from 1 to {NAME_BYTES_MAX} bytes"))
    } else if name.contains(char::is_control) || name.trim() != name {
        Err("a name cannot hold control characters, or have spaces around it".into())
    } else {
        Ok(())
    }
}

fn name(value: Value<'_>) -> Result<String, Mistake> {
    value.quantity(|text| check_name(text).map(|()| text.to_owned()))
}

/// A name with a comma in it would match nobody, and is surely a list as ActiveMQ writes it.
fn listed(value: Value<'_>) -> Result<String, Mistake> {
    match name(value)? {
        text if text.contains(',') && !text.contains('=') => {
            Err(value.mistake("it names several; write [\"a\", \"b\"]"))
        }
        text => Ok(text),
    }
}

fn people(value: Value<'_>) -> Result<Vec<Who>, Mistake> {
    value.each(|item| listed(item).map(|text| text.as_str().into()))
}

fn users(value: Value<'_>) -> Result<Vec<User>, Mistake> {
    let (mut names, mut subjects) = (HashSet::new(), HashSet::new());
    value.each(|entry| {
        let user = entry.table(|table| {
            let mut user = User::default();
            table.set("name", &mut user.name, |value| match name(value)? {
                name if names.insert(name.clone()) => Ok(name),
                _ => Err(value.mistake("there is already a user of this name")),
            })?;
            table.set("password_hash", &mut user.password, |value| value.quantity(Password::from_hash).map(Some))?;
            let has_hash = user.password.is_some();
            table.set("password", &mut user.password, |value| match value.exact_text()? {
                _ if has_hash => Err(value.mistake("the user also has a password_hash; remove one of them")),
                "" => Err(value.mistake("it is empty; remove it for a user who has only a certificate")),
                text => Ok(Some(Password::Plain(Secret(text.into())))),
            })?;
            table.set("groups", &mut user.groups, |value| value.each(listed))?;
            table.set("certificates", &mut user.certificates, |value| {
                value.each(|item| match item.quantity(Subject::parse)? {
                    subject if subjects.insert(subject.clone()) => Ok(subject),
                    _ => Err(item.mistake("this subject is listed twice")),
                })
            })?;
            Ok(user)
        })?;
        if user.name.is_empty() { Err(entry.mistake("a user needs a name; write name = \"alice\"")) } else { Ok(user) }
    })
}

fn grants(table: &mut Table<'_>) -> Result<Grants, Mistake> {
    let mut granted = |right| table.read(right, people).map(Option::unwrap_or_default);
    Ok(Grants { read: granted("read")?, write: granted("write")?, admin: granted("admin")? })
}

fn rule(entry: Value<'_>) -> Result<Rule, Mistake> {
    let places = |value: Value<'_>| value.each(routes::destination);
    let read =
        |table: &mut Table<'_>| Ok((table.read("match", places)?, table.read("except", places)?, grants(table)?));
    match entry.table(read)? {
        (Some(patterns), exceptions, grants) => {
            Ok(Rule { patterns, exceptions: exceptions.unwrap_or_default(), grants })
        }
        _ => Err(entry.mistake("a rule needs destinations; write match = \"queue://orders.>\"")),
    }
}

fn limit(entry: Value<'_>) -> Result<Limit, Mistake> {
    entry.table(|table| {
        Ok(Limit {
            who: table.read("for", people)?.unwrap_or_else(|| vec![Who::Everybody]),
            connections: table.read("connections", |value| value.whole_number(0, i32::MAX as usize))?,
            messages_per_second: table.read("messages_per_second", |value| value.whole_number(1, u32::MAX))?,
        })
    })
}

fn issuer(entry: Value<'_>) -> Result<(Issuer, Vec<(KeyForm, PathBuf)>), Mistake> {
    let (mut issuer, mut files) = (Issuer::default(), Vec::new());
    let text = |value: Value<'_>| value.text().map(String::from);
    entry.table(|table| {
        table.set("secret", &mut issuer.keys, |value| {
            value.each(|item| Key::hs256(item.exact_text()?.as_bytes()).map_err(|problem| item.mistake(problem)))
        })?;
        for (setting, form) in [("secret_file", KeyForm::Secret), ("public_key", KeyForm::Pem), ("jwks", KeyForm::Jwks)]
        {
            let named = table.read(setting, |value| {
                value.each(|item| match item.text()? {
                    text if text.contains("://") => Err(item.mistake("the broker fetches nothing; name a file")),
                    _ => Ok((form, item.path()?)),
                })
            })?;
            files.extend(named.into_iter().flatten());
        }
        (issuer.issuer, issuer.audience) = (table.read("issuer", text)?, table.read("audience", text)?);
        table.set("user_claim", &mut issuer.user_claim, text)?;
        table.set("groups_claim", &mut issuer.groups_claim, text)?;
        table.set("groups", &mut issuer.groups, |value| value.each(listed))?;
        table.set("leeway", &mut issuer.leeway, |value| value.quantity(units::parse_duration))
    })?;
    if issuer.keys.is_empty() && files.is_empty() {
        return Err(entry.mistake("tokens need a key; give jwks, public_key, secret_file or secret"));
    }
    Ok((issuer, files))
}

fn audit(table: &mut Table<'_>) -> Result<Option<AuditSettings>, Mistake> {
    let mut audit = AuditSettings::at(PathBuf::new());
    table.set("file", &mut audit.file, |value| value.path())?;
    table.set("size", &mut audit.file_bytes_max, |value| {
        value.quantity(|text| units::size_within(text, 4096, usize::MAX)).map(|size_bytes| size_bytes as u64)
    })?;
    table.set("keep", &mut audit.keep, |value| value.whole_number(1, 1000))?;
    Ok(table.read("enabled", |value| value.flag())?.unwrap_or(true).then_some(audit))
}
