//! The tree that a module is read into. Merging joins such trees, and each element remembers where it came from.

use std::fmt;
use std::sync::Arc;

use crate::error::{ErrorKind, FomError, Result};
use crate::module::Edition;

#[derive(Debug, PartialEq)]
pub struct Source {
    pub designator: String,
    pub edition: Edition,
    /// Our own management model.
    pub is_built_in: bool,
}

#[derive(Clone, Debug)]
pub struct Place {
    pub source: Arc<Source>,
    pub line: u32,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.source.is_built_in {
            true => f.write_str("the management model"),
            false => write!(f, "{}:{}", self.source.designator, self.line),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Element {
    pub tag: String,
    pub text: String,
    pub children: Vec<Element>,
    pub place: Place,
}

impl Element {
    pub fn new(tag: &str, text: &str, place: &Place) -> Self {
        Self { tag: tag.into(), text: text.into(), children: Vec::new(), place: place.clone() }
    }

    pub fn all<'a>(&'a self, tag: &'a str) -> impl Iterator<Item = &'a Element> {
        self.children.iter().filter(move |child| child.tag == tag)
    }

    pub fn child(&self, tag: &str) -> Option<&Element> {
        self.children.iter().find(|child| child.tag == tag)
    }

    /// The entries of a table, such as `dimensions`.
    pub fn table(&self, tag: &str) -> &[Element] {
        self.child(tag).map_or(&[], |table| &table.children)
    }

    /// A child that has a value. The standard writes `NA` for none.
    pub fn given(&self, tag: &str) -> Option<&Element> {
        self.child(tag).filter(|child| child.has_value())
    }

    pub fn has_value(&self) -> bool {
        !self.text.is_empty() && !["NA", "N/A"].iter().any(|none| self.text.eq_ignore_ascii_case(none))
    }

    pub fn value(&self, tag: &str) -> &str {
        self.given(tag).map_or("", |child| &child.text)
    }

    /// A synchronisation point has a label instead.
    pub fn name(&self) -> &str {
        self.child("name").or_else(|| self.child("label")).map_or("", |name| &name.text)
    }

    pub fn count(&self) -> usize {
        1 + self.children.iter().map(Self::count).sum::<usize>()
    }

    pub fn invalid(&self, cause: impl fmt::Display) -> FomError {
        FomError::new(ErrorKind::Invalid, format_args!("{}: {cause}", self.place))
    }

    /// Which of some words the text is, in any letter case.
    pub fn one_of<T: Copy>(&self, words: &[(&str, T)]) -> Result<T> {
        let found = words.iter().find(|(word, _)| word.eq_ignore_ascii_case(&self.text));
        found.map(|(_, meaning)| *meaning).ok_or_else(|| {
            let words: Vec<_> = words.iter().map(|(word, _)| *word).collect();
            self.invalid(format_args!("{} is {:?}, which is none of {}", self.tag, self.text, words.join(", ")))
        })
    }

    pub fn number<T: std::str::FromStr>(&self) -> Result<T> {
        let refusal = |_| self.invalid(format_args!("{} is {:?}, which is no number that fits", self.tag, self.text));
        self.text.parse().map_err(refusal)
    }
}
