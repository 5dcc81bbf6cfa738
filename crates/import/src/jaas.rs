//! JAAS's `login.config`, and the files of its modules.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use crate::authentication::Logins;
use crate::draft::Draft;
use crate::files;
use crate::node::{no_value, split_list};
use crate::placeholders::Placeholders;

const PACKAGE: &str = "org.apache.activemq.jaas.";
const ARTEMIS_PACKAGE: &str = "org.apache.activemq.artemis.spi.core.security.jaas.";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flavour {
    Classic,
    /// Its groups are roles, and its modules are offered a password and a certificate at once.
    Artemis,
}

struct Module {
    class: String,
    /// Whether a login fails when this module does.
    is_required: bool,
    options: HashMap<String, String>,
}

/// Adds the users of one domain. A plugin offers its modules either certificates or passwords.
pub fn read(
    domain: &str,
    flavour: Flavour,
    by_certificate: bool,
    draft: &Draft<'_>,
    logins: &mut Logins,
) -> Result<(), String> {
    let named = draft.placeholders.get("java.security.auth.login.config");
    let path = draft.placeholders.locate(named.map_or("login.config", |path| path.trim_start_matches('=')))?;
    let elsewhere =
        |cause| format!("{cause}; put it beside the XML, or name it with -D java.security.auth.login.config=FILE");
    read_text(
        (&files::read_named(&path).map_err(elsewhere)?.text, &path),
        domain,
        flavour,
        by_certificate,
        draft,
        logins,
    )
}

pub fn read_text(
    (text, path): (&str, &Path),
    domain: &str,
    flavour: Flavour,
    by_certificate: bool,
    draft: &Draft<'_>,
    logins: &mut Logins,
) -> Result<(), String> {
    let (is_artemis, modules) = (flavour == Flavour::Artemis, modules(text, domain));
    let (package, group) = if is_artemis { (ARTEMIS_PACKAGE, "role") } else { (PACKAGE, "group") };
    let modules = modules.ok_or_else(|| format!("{} has no well-formed domain {domain}", path.display()))?;
    for (at, module) in modules.iter().enumerate() {
        let files = Files { module, group, directory: path.parent().unwrap_or(path), placeholders: draft.placeholders };
        match module.class.strip_prefix(package) {
            Some("PropertiesLoginModule") if !by_certificate => files.add_users("properties", logins)?,
            Some("TextFileCertificateLoginModule") if by_certificate || is_artemis => {
                files.add_users("textfiledn", logins)?
            }
            Some("GuestLoginModule") => {
                let option =
                    |name: &str, default: &str| files.option(name).map(|value| value.unwrap_or(default.into()));
                logins.anonymous = Some((option("guest.user", "guest")?, option(&format!("guest.{group}"), "guests")?));
            }
            _ => return Err(format!("its login module {} is not supported here", module.class)),
        }
        if module.is_required && at + 1 < modules.len() {
            return Err(format!("in {domain}, a client must pass several modules, where Trunkline would ask for one"));
        }
    }
    Ok(())
}

struct Files<'a> {
    module: &'a Module,
    /// What its options call a group.
    group: &'a str,
    directory: &'a Path,
    placeholders: &'a Placeholders,
}

impl Files<'_> {
    fn option(&self, name: &str) -> Result<Option<String>, String> {
        let Some(written) = self.module.options.get(&format!("{PACKAGE}{name}")) else { return Ok(None) };
        let filled = self.placeholders.fill(name, written);
        filled.unresolved.map_or(Ok(Some(filled.value)), |placeholder| Err(no_value(&placeholder)))
    }

    fn pairs(&self, kind: &str, what: &str) -> Result<HashMap<String, String>, String> {
        let name = self.option(&format!("{kind}.{what}"))?.unwrap_or(what.into());
        let path = self.module.options.get("baseDir").map_or(self.directory, Path::new).join(&name);
        let path = if path.is_file() { path } else { self.placeholders.locate(&name)? };
        Ok(files::properties(&files::read_named(&path)?.text).into_iter().collect())
    }

    fn add_users(&self, kind: &str, logins: &mut Logins) -> Result<(), String> {
        let (users, mut groups) = (self.pairs(kind, "user")?, HashMap::<_, BTreeSet<_>>::new());
        for (group, members) in self.pairs(kind, self.group)? {
            for member in split_list(&members) {
                groups.entry(member.to_owned()).or_default().insert(group.clone());
            }
        }
        if self.option("properties.password.codec")?.is_some() {
            return Err("its passwords are encoded by Java code".into());
        }
        for (name, secret) in users {
            let (groups, is_known) = (groups.remove(&name).unwrap_or_default(), logins.users.contains_key(&name));
            let user = logins.users.entry(name.clone()).or_default();
            let slot = if kind == "properties" { &mut user.password } else { &mut user.certificate };
            if is_known && (user.groups != groups || slot.as_ref().is_some_and(|other| *other != secret)) {
                return Err(format!("two login modules give {name} different groups or credentials"));
            } else if kind != "properties" && secret.starts_with('/') && secret.trim_end().ends_with('/') {
                return Err(format!("the subject of {name} is a regular expression; write it out"));
            }
            (*slot, user.groups) = (Some(secret), groups);
        }
        Ok(())
    }
}

/// `None` if the domain is missing, empty or malformed.
fn modules(text: &str, domain: &str) -> Option<Vec<Module>> {
    let tokens = tokens(text)?;
    let start = tokens.windows(2).position(|pair| pair[0].trim_start_matches('"') == domain && pair[1] == "{")? + 2;
    let body = &tokens[start..start + tokens[start..].iter().position(|token| token == "}")?];
    let module = |words: &[String]| {
        let [class, flag, options @ ..] = words else { return None };
        let is_required =
            ["sufficient", "optional", "required", "requisite"].iter().position(|it| flag.eq_ignore_ascii_case(it))?
                > 1;
        let option = |option: &[String]| match option {
            [name, equals, value] if equals == "=" => Some((name.clone(), value.trim_start_matches('"').to_owned())),
            _ => None,
        };
        Some(Module {
            class: class.clone(),
            is_required,
            options: options.chunks(3).map(option).collect::<Option<_>>()?,
        })
    };
    let modules = body.split(|token| token == ";").filter(|words| !words.is_empty()).map(module);
    modules.collect::<Option<Vec<_>>>().filter(|modules| !modules.is_empty())
}

/// A quoted token keeps its opening quote, so that it is never taken for punctuation.
fn tokens(text: &str) -> Option<Vec<String>> {
    let (mut rest, mut tokens) = (text.trim_start(), Vec::new());
    while let Some(first) = rest.chars().next() {
        let (kept, used) = match first {
            '/' if rest.starts_with("/*") => (0, rest[2..].find("*/")? + 4),
            '/' if rest.starts_with("//") => (0, rest.find('\n').unwrap_or(rest.len())),
            '"' => rest[1..].find('"').map(|at| (at + 1, at + 2))?,
            '{' | '}' | ';' | '=' => (1, 1),
            _ => {
                let end = rest.find(|letter: char| letter.is_whitespace() || "{};=\"".contains(letter));
                end.map_or((rest.len(), rest.len()), |end| (end, end))
            }
        };
        tokens.extend((kept > 0).then(|| rest[..kept].replace("\\\\", "\\")));
        rest = rest[used..].trim_start();
    }
    Some(tokens)
}
