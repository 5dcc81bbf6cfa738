//! An element of the file, on which translators leave their verdicts.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::rc::Rc;

use crate::{ImportError, Status};

#[derive(Debug, Clone, Default)]
pub enum Judgement {
    #[default]
    Pending,
    /// The entry of its element speaks for it.
    Covered,
    Given(Status, String),
}

#[derive(Debug, Clone, Default)]
pub struct Verdict(pub RefCell<Judgement>);

impl Verdict {
    pub fn give(&self, status: Status, note: impl Into<String>) {
        self.0.replace(Judgement::Given(status, note.into()));
    }

    pub fn honour(&self, note: impl Into<String>) {
        self.give(Status::Honoured, note);
    }

    pub fn approximate(&self, note: impl Into<String>) {
        self.give(Status::Approximated, note);
    }

    pub fn reject(&self, note: impl Into<String>) {
        self.give(Status::Unsupported, note);
    }

    /// Honours what was written, or says why nothing was.
    pub fn follow(&self, written: Result<String, String>) {
        written.map_or_else(|cause| self.reject(cause), |note| self.honour(note));
    }

    pub fn is_pending(&self) -> bool {
        matches!(*self.0.borrow(), Judgement::Pending)
    }

    pub fn cover(&self) {
        self.0.replace(Judgement::Covered);
    }
}

#[derive(Debug, Clone, Default)]
pub struct Attribute {
    pub name: String,
    pub value: String,
    /// The first placeholder in it that has no value.
    pub unresolved: Option<String>,
    /// It rests on a guess at where ActiveMQ is installed.
    pub is_guessed: bool,
    pub verdict: Verdict,
}

impl Attribute {
    pub fn new(name: &str, value: &str) -> Self {
        Self { name: name.into(), value: value.into(), ..Self::default() }
    }

    pub fn text(&self) -> &str {
        self.value.trim()
    }

    /// A boolean as Spring reads it. Another value is reported.
    pub fn flag(&self) -> Option<bool> {
        match &*self.text().to_lowercase() {
            "true" | "on" | "yes" | "1" => Some(true),
            "false" | "off" | "no" | "0" => Some(false),
            _ => self.refuse_value("true or false"),
        }
    }

    pub fn number(&self) -> Option<i64> {
        self.text().parse().ok().or_else(|| self.refuse_value("a whole number"))
    }

    pub fn list(&self) -> Vec<&str> {
        split_list(&self.value)
    }

    fn refuse_value<T>(&self, expected: &str) -> Option<T> {
        self.verdict.reject(format!("{:?} is not {expected}", self.text()));
        None
    }
}

pub fn split_list(text: &str) -> Vec<&str> {
    text.split(',').map(str::trim).filter(|item| !item.is_empty()).collect()
}

pub fn no_value(placeholder: &str) -> String {
    format!("{placeholder} has no value; give it one with -D NAME=VALUE or in the environment")
}

#[derive(Debug, Clone, Default)]
pub struct Node {
    /// Without its namespace prefix.
    pub name: String,
    /// Of a Spring bean.
    pub class: Option<String>,
    pub file: Rc<str>,
    pub line: usize,
    pub attributes: Vec<Attribute>,
    pub children: Vec<Node>,
    pub text: String,
    /// Where the text is a value, as in Artemis's file: the first placeholder in it that has none.
    pub placeholder: Option<String>,
    /// And whether it rests on a guess at where the broker is installed.
    pub is_guessed: bool,
    pub verdict: Verdict,
    /// Whether its parts are reported one by one. Otherwise its verdict is theirs.
    pub is_open: Cell<bool>,
}

impl Node {
    pub fn is(&self, name: &str) -> bool {
        self.name.eq_ignore_ascii_case(name)
    }

    pub fn open(&self) -> &Self {
        self.is_open.set(true);
        self
    }

    /// An attribute, even if a placeholder is left in it.
    pub fn raw(&self, name: &str) -> Option<&Attribute> {
        self.attributes.iter().find(|attribute| attribute.name.eq_ignore_ascii_case(name))
    }

    pub fn get(&self, name: &str) -> Option<&Attribute> {
        self.raw(name).filter(|attribute| attribute.unresolved.is_none())
    }

    /// Reads an attribute that needs no entry of its own.
    pub fn take(&self, name: &str) -> Option<&Attribute> {
        self.get(name).inspect(|attribute| attribute.verdict.cover())
    }

    /// Reads an attribute that security depends on, so that a placeholder must not be left in it.
    pub fn require(&self, name: &str, plugin: &Node) -> Result<Option<&Attribute>, ImportError> {
        match self.raw(name).and_then(|attribute| attribute.unresolved.as_ref()) {
            Some(placeholder) => Err(self.unsafe_to_drop(plugin, format!("in {name}, {}", no_value(placeholder)))),
            None => Ok(self.take(name)),
        }
    }

    pub fn named(&self, name: &str) -> Vec<&Self> {
        self.children.iter().filter(|child| child.is(name)).collect()
    }

    /// What the wrappers of this name hold.
    pub fn within(&self, wrapper: &str) -> Vec<&Self> {
        self.named(wrapper).into_iter().flat_map(|wrapper| &wrapper.open().children).collect()
    }

    /// The beans of a name, whether they stand in `wrapper` or directly here.
    pub fn items(&self, wrapper: &str, name: &str) -> Vec<&Self> {
        let mut found = Vec::new();
        for child in &self.children {
            if child.is(wrapper) && (wrapper != name || !child.named(name).is_empty()) {
                found.extend(child.open().named(name));
            } else if child.is(name) {
                found.push(child);
            }
        }
        found
    }

    /// It and all below it.
    pub fn descendants(&self) -> Vec<&Self> {
        std::iter::once(self).chain(self.children.iter().flat_map(Self::descendants)).collect()
    }

    /// Its class if that says more than its name.
    pub fn title(&self) -> &str {
        self.class.as_deref().or(self.raw("bean").map(Attribute::text)).unwrap_or(&self.name)
    }

    pub fn error(&self, cause: impl fmt::Display) -> ImportError {
        ImportError(format!("{}:{}: {cause}", self.file, self.line))
    }

    pub fn unsafe_to_drop(&self, plugin: &Node, cause: impl fmt::Display) -> ImportError {
        let message = crate::report::printable(&format!("{} cannot be carried over: {cause}", plugin.title()));
        self.error(format_args!(
            "{message}\nhint: nothing was imported, as a security setting would be lost. Correct it, or take it out \
             of a copy of the file and write its equivalent under [security] or [tls]"
        ))
    }
}
