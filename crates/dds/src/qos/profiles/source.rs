//! The text of a file, and the errors that point into it.

use std::fmt;
use std::path::Path;

use roxmltree::{Document, Node};

use crate::limits::{PROFILE_FILE_BYTES_MAX, PROFILE_NESTING_MAX};

/// Why profiles cannot be used. It displays as `file:line:column: cause`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ProfileError {
    place: Option<(String, usize, usize)>,
    cause: String,
}

impl ProfileError {
    pub(super) fn new(cause: impl fmt::Display) -> Self {
        let visible = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.into() };
        Self { place: None, cause: cause.to_string().chars().map(visible).collect() }
    }

    /// What is wrong, without the place.
    pub fn cause(&self) -> &str {
        &self.cause
    }

    /// The file, and the line and column from 1, if the fault has a place.
    pub fn position(&self) -> Option<(&str, usize, usize)> {
        self.place.as_ref().map(|(file, line, column)| (file.as_str(), *line, *column))
    }
}

impl fmt::Display for ProfileError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.place.iter().try_for_each(|(file, line, column)| write!(f, "{file}:{line}:{column}: "))?;
        f.write_str(&self.cause)
    }
}

impl std::error::Error for ProfileError {}

/// A cause, at a byte of the file being read.
pub struct Fault(pub usize, pub String);

pub type Read<T = ()> = Result<T, Fault>;

pub fn fault(node: Node<'_, '_>, cause: impl Into<String>) -> Fault {
    Fault(node.range().start, cause.into())
}

pub fn elements<'a, 'b>(node: Node<'a, 'b>) -> impl Iterator<Item = Node<'a, 'b>> {
    node.children().filter(Node::is_element)
}

/// An element's name without its namespace, in lower case.
pub fn tag(node: Node<'_, '_>) -> String {
    node.tag_name().name().to_ascii_lowercase()
}

pub struct Source {
    name: String,
    text: String,
}

impl Source {
    pub fn read(path: &Path) -> Result<Self, ProfileError> {
        Self::new(&path.display().to_string(), &trunkline_idl::read_text(path).map_err(ProfileError::new)?)
    }

    pub fn new(name: &str, text: &str) -> Result<Self, ProfileError> {
        if text.len() > PROFILE_FILE_BYTES_MAX {
            return Err(ProfileError::new(format!("{name} is over the limit of {} MB", PROFILE_FILE_BYTES_MAX >> 20)));
        }
        let mut text = text.trim_start_matches('\u{feff}').to_owned();
        // People put blank lines and comments before the declaration, which says nothing once the text is decoded.
        if let Some(start) = text.find("<?xml ")
            && let Some(length) = text[start..].find("?>")
        {
            let range = start..start + length + 2;
            let blanks: String = text[range.clone()].chars().map(|c| if c == '\n' { c } else { ' ' }).collect();
            text.replace_range(range, &blanks);
        }
        Ok(Self { name: name.into(), text })
    }

    pub fn error(&self, Fault(offset, cause): Fault) -> ProfileError {
        let before = &self.text[..offset];
        let column = before.rsplit('\n').next().unwrap_or_default().chars().count() + 1;
        let place = Some((self.name.clone(), before.matches('\n').count() + 1, column));
        ProfileError { place, ..ProfileError::new(cause) }
    }

    pub fn parse(&self) -> Result<Document<'_>, ProfileError> {
        self.check_nesting().map_err(|fault| self.error(fault))?;
        Document::parse(&self.text).map_err(|error| {
            let (at, text) = (error.pos(), error.to_string());
            let cause = format!("this is not XML that can be read: {}", text.replace(&format!(" at {at}"), ""));
            match error {
                roxmltree::Error::UnclosedRootNode | roxmltree::Error::UnexpectedEndOfStream => {
                    self.error(Fault(self.text.trim_end().len(), cause))
                }
                _ => ProfileError {
                    place: Some((self.name.clone(), at.row as usize, at.col as usize)),
                    ..ProfileError::new(cause)
                },
            }
        })
    }

    /// The parser recurses.
    fn check_nesting(&self) -> Read {
        let (mut depth, mut at) = (0usize, 0);
        while let Some(start) = self.text[at..].find('<').map(|found| at + found) {
            let rest = &self.text[start..];
            let enclosing = [("<!--", "-->"), ("<![CDATA[", "]]>"), ("<?", "?>"), ("<!", ">")];
            if let Some((open, close)) = enclosing.into_iter().find(|(open, _)| rest.starts_with(open)) {
                at = start + rest[open.len()..].find(close).map_or(rest.len(), |end| open.len() + end);
                continue;
            }
            let mut quote = None;
            let end = rest.find(|c| {
                quote = if quote == Some(c) { None } else { quote.or(Some(c).filter(|c| "\"'".contains(*c))) };
                quote.is_none() && c == '>'
            });
            let inside = &rest[..end.unwrap_or(rest.len())];
            depth = if inside.starts_with("</") { depth.saturating_sub(1) } else { depth + 1 };
            depth -= usize::from(inside.ends_with('/') && depth > 0);
            if depth > PROFILE_NESTING_MAX {
                return Err(Fault(start, format!("elements nest deeper than the limit of {PROFILE_NESTING_MAX}")));
            }
            at = start + inside.len();
        }
        Ok(())
    }
}
