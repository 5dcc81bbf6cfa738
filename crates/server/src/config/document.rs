//! Reads a TOML file key by key, so that every mistake is shown with its line and a suggestion.

use std::fmt;
use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};

use toml::Spanned;
use toml::de::{DeTable, DeValue};
use trunkline_message::Value as Scalar;

/// Far above any real configuration. A larger file is refused.
const FILE_BYTES_MAX: u64 = 16 << 20;
/// How much of a long line is quoted.
const QUOTED_CHARS_MAX: usize = 200;

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ConfigError(String);

impl ConfigError {
    pub(crate) fn new(message: String) -> Self {
        Self(message)
    }
}

/// What is wrong, and where in the file.
pub(super) struct Mistake {
    span: Range<usize>,
    message: String,
    hint: Option<String>,
    /// The key, if it is that which is unknown.
    stray_key: Option<String>,
}

pub(super) struct Document {
    path: PathBuf,
    text: String,
    /// Says where a key would be understood.
    home_of: fn(&str) -> Option<String>,
}

fn unreadable(path: &Path, cause: &dyn fmt::Display) -> ConfigError {
    ConfigError(format!("cannot read {}: {cause}", path.display()))
}

pub(super) fn read_bytes(path: &Path) -> Result<Vec<u8>, ConfigError> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(FILE_BYTES_MAX + 1).read_to_end(&mut bytes))
        .map_err(|error| unreadable(path, &error))?;
    if bytes.len() as u64 > FILE_BYTES_MAX { Err(unreadable(path, &"it is larger than 16MB")) } else { Ok(bytes) }
}

impl Document {
    pub fn read(path: &Path) -> Result<Self, ConfigError> {
        Self::decode(path, &read_bytes(path)?)
    }

    pub fn decode(path: &Path, bytes: &[u8]) -> Result<Self, ConfigError> {
        decode_text(bytes).map(|text| Self::of_text(path, &text)).map_err(|cause| unreadable(path, &cause))
    }

    pub fn of_text(path: &Path, text: &str) -> Self {
        Self { path: path.to_owned(), text: text.replace("\r\n", "\n").replace('\r', "\n"), home_of: |_| None }
    }

    pub fn with_homes(self, home_of: fn(&str) -> Option<String>) -> Self {
        Self { home_of, ..self }
    }

    /// Says only what is wrong, for text that has no lines which its reader would know.
    pub fn check<T>(&self, read: impl FnOnce(&mut Table<'_>) -> Result<T, Mistake>) -> Result<(), String> {
        let root = DeTable::parse(&self.text).map_err(|error| error.message().to_owned())?;
        Table::visit(root.get_ref(), read).map(drop).map_err(|mistake| mistake.message)
    }

    pub fn interpret<T>(&self, read: impl FnOnce(&mut Table<'_>) -> Result<T, Mistake>) -> Result<T, ConfigError> {
        let syntax = |error: toml::de::Error| {
            let start = self.text.floor_char_boundary(error.span().unwrap_or_default().start);
            let line = self.text[self.text[..start].rfind('\n').map_or(0, |at| at + 1)..].lines().next().unwrap_or("");
            let is_invisible = |letter: char| (letter.is_whitespace() && !letter.is_ascii()) || letter == '\u{200b}';
            let hint = if line.contains(is_invisible) {
                "the line holds a no-break or other special space, as web pages do; replace it with a plain one"
            } else if line.trim_start().starts_with("```") {
                "remove the Markdown fence around the settings"
            } else if error.message().contains("escape") {
                "write a Windows path in single quotes, such as 'C:\\trunkline'"
            } else {
                "a setting is written as name = \"value\", with straight quotes around text"
            };
            Mistake {
                span: error.span().unwrap_or_default(),
                message: error.message().to_owned(),
                hint: Some(hint.into()),
                stray_key: None,
            }
        };
        let parsed = DeTable::parse(&self.text).map_err(syntax);
        parsed.and_then(|root| Table::visit(root.get_ref(), read)).map_err(|mistake| self.show(&mistake))
    }

    fn show(&self, mistake: &Mistake) -> ConfigError {
        let start = self.text.floor_char_boundary(mistake.span.start);
        let line_start = self.text[..start].rfind('\n').map_or(0, |at| at + 1);
        let number = self.text[..start].matches('\n').count() + 1;
        let line = without_secret(self.text[line_start..].lines().next().unwrap_or_default());
        let line: String =
            line.chars().take(QUOTED_CHARS_MAX).map(|letter| if letter.is_control() { ' ' } else { letter }).collect();
        let column = self.text[line_start..start].chars().count();
        let width = mistake.span.len().min(line.chars().count().saturating_sub(column)).max(1);
        let (margin, indent) = (" ".repeat(number.to_string().len()), " ".repeat(column.min(QUOTED_CHARS_MAX)));
        let hint = match (&mistake.hint, mistake.stray_key.as_deref().and_then(self.home_of)) {
            (Some(guess), Some(home)) if guess.ends_with('?') => format!("\nhint: {guess} Otherwise, move it {home}"),
            (_, Some(home)) => format!("\nhint: move it {home}"),
            (Some(hint), None) => format!("\nhint: {hint}"),
            (None, None) => String::new(),
        };
        let place = format!("{}:{number}:{}", self.path.display(), column + 1);
        ConfigError(format!(
            "{place}: {}\n {number} | {line}\n {margin} | {indent}{}{hint}",
            mistake.message,
            "^".repeat(width)
        ))
    }
}

/// A line as a log may quote it: cut short after a name that looks like `password` or `secret`, even if misspelled,
/// and where a database's URL, which may hold one, begins.
fn without_secret(line: &str) -> String {
    let (lower, is_name) =
        (line.to_ascii_lowercase(), |letter: char| letter.is_ascii_alphanumeric() || "_-".contains(letter));
    // The search for names takes quadratic time, and no more than this is quoted.
    let head = &lower[..lower.floor_char_boundary(4 * QUOTED_CHARS_MAX)];
    let starts = ["pas", "secr"].into_iter().flat_map(|start| head.match_indices(start)).map(|(at, _)| at);
    let name_ends = starts
        .filter(|at| {
            head[..*at]
                .trim_end_matches(is_name)
                .trim_end()
                .chars()
                .next_back()
                .is_none_or(|before| "{,.?&;".contains(before))
        })
        .filter_map(|at| Some(at + head[at..].find(|letter| !is_name(letter))?));
    let url_starts = lower.find("postgres").or(lower.find('@')).and(lower.find("://")).map(|at| at + "://".len());
    name_ends.chain(url_starts).min().map_or_else(|| line.to_owned(), |end| format!("{} ...", &line[..end]))
}

/// UTF-8, or UTF-16 with a byte-order mark, as Windows editors and shells save it.
pub(crate) fn decode_text(bytes: &[u8]) -> Result<String, String> {
    let utf16 = |units: &[u8], unit: fn([u8; 2]) -> u16| {
        let units: Vec<_> = units.as_chunks().0.iter().copied().map(unit).collect();
        String::from_utf16(&units).map_err(|_| "it is not valid UTF-16; save it as UTF-8".to_owned())
    };
    match bytes {
        [0xff, 0xfe, units @ ..] => utf16(units, u16::from_le_bytes),
        [0xfe, 0xff, units @ ..] => utf16(units, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, text @ ..] | text => str::from_utf8(text).map(str::to_owned).map_err(|error| {
            let line = text[..error.valid_up_to()].iter().filter(|byte| **byte == b'\n').count() + 1;
            format!("line {line} is not UTF-8; save the file as UTF-8")
        }),
    }
}

/// Whether two names are the same but for letter case and the choice of `-` or `_`.
pub(super) fn is_same_name(written: &str, known: &str) -> bool {
    written.trim().replace('-', "_").eq_ignore_ascii_case(&known.replace('-', "_"))
}

/// The likeliest meaning of a name that is not among `known`.
pub(super) fn suggest(written: &str, known: &[&str]) -> String {
    let similarity =
        |name: &&&str| (strsim::jaro_winkler(&written.to_lowercase(), &name.to_lowercase()) * 1000.0) as u32;
    match known.iter().max_by_key(similarity).filter(|name| similarity(name) > 800) {
        Some(name) => format!("did you mean `{name}`?"),
        None => format!("the choices here are `{}`", known.join("`, `")),
    }
}

pub(super) struct Table<'a> {
    entries: &'a DeTable<'a>,
    known: Vec<&'static str>,
}

impl<'a> Table<'a> {
    /// Reads a table, and refuses any key that `read` did not ask for.
    fn visit<T>(entries: &'a DeTable<'a>, read: impl FnOnce(&mut Self) -> Result<T, Mistake>) -> Result<T, Mistake> {
        let mut table = Self { entries, known: Vec::new() };
        let result = read(&mut table)?;
        match entries.keys().find(|key| !table.known.iter().any(|name| is_same_name(key.get_ref(), name))) {
            None => Ok(result),
            Some(key) => Err(Mistake {
                span: key.span(),
                message: format!("unknown setting {:?}", key.get_ref()),
                hint: Some(suggest(key.get_ref(), &table.known)),
                stray_key: Some(key.get_ref().to_string()),
            }),
        }
    }

    pub fn get(&mut self, name: &'static str) -> Result<Option<Value<'a>>, Mistake> {
        self.known.push(name);
        let mut found = self
            .entries
            .iter()
            .filter(|(key, _)| is_same_name(key.get_ref(), name))
            .map(|(_, value)| Value { name, value });
        match (found.next(), found.next()) {
            (_, Some(second)) => Err(second.mistake("it is set twice")),
            (first, None) => Ok(first),
        }
    }

    pub fn read<T>(
        &mut self,
        name: &'static str,
        read: impl FnOnce(Value<'a>) -> Result<T, Mistake>,
    ) -> Result<Option<T>, Mistake> {
        self.get(name)?.map(read).transpose()
    }

    /// Replaces `slot` if the key is present.
    pub fn set<T>(
        &mut self,
        name: &'static str,
        slot: &mut T,
        read: impl FnOnce(Value<'a>) -> Result<T, Mistake>,
    ) -> Result<(), Mistake> {
        self.get(name)?.map_or(Ok(()), |value| read(value).map(|read| *slot = read))
    }

    pub fn section(
        &mut self,
        name: &'static str,
        read: impl FnOnce(&mut Self) -> Result<(), Mistake>,
    ) -> Result<(), Mistake> {
        self.get(name)?.map_or(Ok(()), |value| value.table(read))
    }
}

#[derive(Clone, Copy)]
pub(super) struct Value<'a> {
    name: &'static str,
    value: &'a Spanned<DeValue<'a>>,
}

impl<'a> Value<'a> {
    pub fn mistake(&self, problem: impl fmt::Display) -> Mistake {
        let problem = problem.to_string();
        let (problem, hint) =
            problem.rsplit_once("; ").map_or((problem.as_str(), None), |(problem, hint)| (problem, Some(hint.into())));
        Mistake { span: self.value.span(), message: format!("{}: {problem}", self.name), hint, stray_key: None }
    }

    pub fn text(&self) -> Result<&'a str, Mistake> {
        let text = self.value.get_ref().as_str().map(str::trim).filter(|text| !text.is_empty());
        text.ok_or_else(|| self.mistake("text is needed; write it in quotes"))
    }

    /// No shell reads the file, so `~` would be a directory of that name.
    pub fn path(&self) -> Result<PathBuf, Mistake> {
        match self.text()? {
            text if text == "~" || text.starts_with("~/") => {
                Err(self.mistake("~ is not expanded; write the whole path"))
            }
            text => Ok(text.into()),
        }
    }

    /// Text in which spaces count, such as a password.
    pub fn exact_text(&self) -> Result<&'a str, Mistake> {
        self.value.get_ref().as_str().map_or_else(|| self.text(), Ok)
    }

    /// Reads each item of a list. A single value is a list of one.
    pub fn each<T>(&self, read: impl FnMut(Self) -> Result<T, Mistake>) -> Result<Vec<T>, Mistake> {
        let items = self.value.get_ref().as_array().map_or(std::slice::from_ref(self.value), |items| items);
        items.iter().map(|value| Self { name: self.name, value }).map(read).collect()
    }

    /// Reads text, or a bare number as if it were quoted.
    pub fn quantity<T>(&self, parse: impl FnOnce(&str) -> Result<T, String>) -> Result<T, Mistake> {
        match self.value.get_ref() {
            DeValue::Integer(number) => parse(&number.to_string()),
            DeValue::Float(number) => parse(&number.to_string()),
            _ => parse(self.text()?),
        }
        .map_err(|problem| self.mistake(problem))
    }

    pub fn whole_number<T: std::str::FromStr + PartialOrd + fmt::Display>(&self, min: T, max: T) -> Result<T, Mistake> {
        let problem = format!("the value is not valid; write a whole number from {min} to {max}");
        let number = self.quantity(|text| text.parse().map_err(|_| String::new()));
        number.ok().filter(|number| (min..=max).contains(number)).ok_or_else(|| self.mistake(problem))
    }

    pub fn flag(&self) -> Result<bool, Mistake> {
        let quoted = || {
            self.choice(&[("true", true), ("false", false)])
                .map_err(|_| self.mistake("the value is not valid; write true or false"))
        };
        self.value.get_ref().as_bool().map_or_else(quoted, Ok)
    }

    pub fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> Result<T, Mistake> {
        let written = self.value.get_ref().as_str().unwrap_or_default();
        let unknown = || {
            let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
            self.mistake(format!("the value is not valid; {}", suggest(written, &names)))
        };
        choices.iter().find(|(name, _)| is_same_name(written, name)).map(|(_, chosen)| *chosen).ok_or_else(unknown)
    }

    /// A property's value. A whole number is an `int` if it fits, which JMS can read as a `long` too.
    pub fn scalar(&self) -> Result<Scalar, Mistake> {
        let scalar = match self.value.get_ref() {
            DeValue::String(text) => Some(Scalar::String(text.to_string())),
            DeValue::Boolean(value) => Some(Scalar::Bool(*value)),
            DeValue::Float(number) => number.as_str().parse().ok().map(Scalar::Double),
            DeValue::Integer(number) => {
                let number = i64::from_str_radix(number.as_str(), number.radix()).ok();
                number.map(|number| i32::try_from(number).map_or(Scalar::Long(number), Scalar::Int))
            }
            _ => None,
        };
        scalar.ok_or_else(|| self.mistake("the value is not valid; write text, a number, true or false"))
    }

    /// Reads a table whose keys are the user's own.
    pub fn pairs<T>(&self, read: impl Fn(Self) -> Result<T, Mistake>) -> Result<Vec<(String, T)>, Mistake> {
        let table = self
            .value
            .get_ref()
            .as_table()
            .ok_or_else(|| self.mistake("a table is needed; write { name = \"value\" }"))?;
        table
            .iter()
            .map(|(key, value)| Ok((key.get_ref().to_string(), read(Self { name: self.name, value })?)))
            .collect()
    }

    pub fn is_table(&self) -> bool {
        self.value.get_ref().is_table()
    }

    /// One value of a table, to point a mistake at.
    pub fn entry(&self, name: &'static str) -> Option<Self> {
        let (_, value) = self.value.get_ref().as_table()?.iter().find(|(key, _)| is_same_name(key.get_ref(), name))?;
        Some(Self { name, value })
    }

    pub fn table<T>(&self, read: impl FnOnce(&mut Table<'a>) -> Result<T, Mistake>) -> Result<T, Mistake> {
        let not_a_table = || self.mistake(format!("a table is needed; write [{}] on a line of its own", self.name));
        Table::visit(self.value.get_ref().as_table().ok_or_else(not_a_table)?, read)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_of_a_megabyte_is_searched_for_secrets_at_once() {
        let names = "pass".repeat(1 << 18);
        assert!(without_secret(&names).starts_with(&names[..QUOTED_CHARS_MAX]));
        assert_eq!(without_secret(&format!("password = {names}")), "password ...");
        assert_eq!(without_secret(&format!("store = db://u:{names}@h")), "store = db:// ...");
    }
}
