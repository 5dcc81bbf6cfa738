//! The TOML as it grows. Text from the XML enters it only as a [`Value`], and each piece is tried on the loader.

use std::fmt::{self, Write};

use crate::Check;
use crate::placeholders::Placeholders;
use crate::report::Setting;

/// A value in TOML's syntax.
#[derive(Debug, Clone, PartialEq)]
pub struct Value(String);

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        let mut quoted = String::from('"');
        for letter in text.chars() {
            match letter {
                '"' | '\\' => quoted.extend(['\\', letter]),
                _ if letter.is_control() => quoted += &format!("\\u{:04X}", u32::from(letter)),
                _ => quoted.push(letter),
            }
        }
        Self(quoted + "\"")
    }
}

impl From<bool> for Value {
    fn from(flag: bool) -> Self {
        Self(flag.to_string())
    }
}

impl From<i64> for Value {
    fn from(number: i64) -> Self {
        Self(number.to_string())
    }
}

impl Value {
    pub fn list<T: AsRef<str>>(items: impl IntoIterator<Item = T>) -> Self {
        let items: Vec<_> = items.into_iter().map(|item| Self::from(item.as_ref()).0).collect();
        match items.join(", ") {
            line if line.len() < 80 => Self(format!("[{line}]")),
            _ => Self(format!("[\n  {},\n]", items.join(",\n  "))),
        }
    }

    pub fn is_pattern(&self) -> bool {
        self.0.contains(['*', '>'])
    }

    pub fn duration(ms: i64) -> Self {
        let units = [(86_400_000, "d"), (3_600_000, "h"), (60_000, "m"), (1000, "s")];
        let (unit_ms, unit) = units.into_iter().find(|(unit_ms, _)| ms != 0 && ms % unit_ms == 0).unwrap_or((1, "ms"));
        Self(format!("\"{}{unit}\"", ms / unit_ms))
    }
}

#[derive(Debug, Clone, Default)]
pub struct Table {
    /// Such as `[[policy]]`. The root has none.
    pub header: &'static str,
    pub keys: Vec<(&'static str, Value)>,
}

impl Table {
    pub fn new(header: &'static str) -> Self {
        Self { header, keys: Vec::new() }
    }

    pub fn with(mut self, key: &'static str, value: impl Into<Value>) -> Self {
        self.set(key, value);
        self
    }

    pub fn set(&mut self, key: &'static str, value: impl Into<Value>) {
        self.keys.retain(|(other, _)| *other != key);
        self.keys.push((key, value.into()));
    }

    pub fn has(&self, key: &str) -> bool {
        self.keys.iter().any(|(other, _)| *other == key)
    }

    /// Sets a key if the table still loads. Returns a note of what was written, or why nothing was.
    pub fn try_set(&mut self, key: &'static str, value: impl Into<Value>, check: Check<'_>) -> Result<String, String> {
        let value = value.into();
        let (note, changed) = (format!("{key} = {}", value.0), self.clone().with(key, value));
        check(&changed.to_string())?;
        *self = changed;
        Ok(note)
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.header)?;
        self.keys.iter().try_for_each(|(key, value)| writeln!(f, "{key} = {}", value.0))
    }
}

pub struct Draft<'a> {
    pub check: Check<'a>,
    pub placeholders: &'a Placeholders,
    pub root: Table,
    pub listeners: Vec<String>,
    pub tls: Table,
    pub security: Table,
    /// Each with its pattern.
    pub policies: Vec<(String, Table)>,
    /// Routes, virtual topics, links, users and rules.
    pub tables: Vec<Table>,
    /// Entries of the report that belong to no element.
    pub remarks: Vec<Setting>,
}

impl<'a> Draft<'a> {
    pub fn new(check: Check<'a>, placeholders: &'a Placeholders) -> Self {
        Self {
            check,
            placeholders,
            root: Table::default(),
            listeners: Vec::new(),
            tls: Table::new("[tls]"),
            security: Table::new("[security]"),
            policies: Vec::new(),
            tables: Vec::new(),
            remarks: Vec::new(),
        }
    }

    pub fn add(&mut self, table: Table) -> Result<(), String> {
        (self.check)(&table.to_string()).map(|()| self.tables.push(table))
    }

    /// Sets a key in the policy of each pattern.
    pub fn set_policy<T: AsRef<str>>(
        &mut self,
        patterns: &[T],
        key: &'static str,
        value: impl Into<Value>,
    ) -> Result<String, String> {
        let (value, mut note) = (value.into(), String::new());
        for pattern in patterns.iter().map(T::as_ref) {
            let at = self.policies.iter().position(|(other, _)| other == pattern).unwrap_or_else(|| {
                self.policies.push((pattern.into(), Table::new("[[policy]]").with("match", pattern)));
                self.policies.len() - 1
            });
            note = self.policies[at].1.try_set(key, value.clone(), self.check)?;
        }
        Ok(note)
    }

    pub fn to_toml(&self, product: &str) -> String {
        let mut text = format!("# Imported from {product}'s configuration.{}", self.root);
        let sections = [&self.tls, &self.security].into_iter().filter(|table| !table.keys.is_empty());
        let policies = self.policies.iter().map(|(_, table)| table).filter(|table| table.keys.len() > 1);
        for table in sections.chain(&self.tables).chain(policies) {
            let _ = write!(text, "\n{table}");
        }
        text
    }
}
