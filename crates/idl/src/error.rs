//! Errors and warnings, which show the place in the source that caused them.

use std::fmt;

/// How much of a long line is shown on each side of the cause.
const CONTEXT_CHARS: usize = 100;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Place {
    file: String,
    line: usize,
    column: usize,
    excerpt: String,
    indent: usize,
}

impl Place {
    pub fn new(file: &str, text: &str, offset: usize) -> Self {
        let (before, after) = text.split_at(text.floor_char_boundary(offset));
        let before_in_line = before.rsplit('\n').next().unwrap_or_default();
        let column = before_in_line.chars().count();
        let indent = column.min(CONTEXT_CHARS);
        let rest = after.chars().take_while(|c| *c != '\n').take(CONTEXT_CHARS);
        let excerpt = before_in_line.chars().skip(column - indent).chain(rest).map(printable).collect();
        Self { file: file.into(), line: before.matches('\n').count() + 1, column: column + 1, excerpt, indent }
    }
}

/// A file's text must not steer the terminal that shows it.
fn printable(c: char) -> char {
    if c.is_control() { ' ' } else { c }
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Diagnostic {
    place: Option<Place>,
    cause: String,
}

impl Diagnostic {
    fn new(place: Option<Place>, cause: &str) -> Self {
        let visible = |c: char| if c.is_control() { c.escape_default().to_string() } else { c.into() };
        Self { place, cause: cause.chars().map(visible).collect() }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(Place { file, line, column, excerpt, indent }) = &self.place else {
            return f.write_str(&self.cause);
        };
        writeln!(f, "{file}:{line}:{column}: {}", self.cause)?;
        write!(f, "{line:>5} | {}\n{:5} | {}^", excerpt.trim_end(), "", " ".repeat(*indent))
    }
}

/// Why a type could not be loaded. It displays as `file:line:column: cause`, followed by the source line.
#[derive(Clone, PartialEq, Eq)]
pub struct IdlError(Box<Diagnostic>);

impl IdlError {
    pub(crate) fn new(cause: impl AsRef<str>) -> Self {
        Self(Box::new(Diagnostic::new(None, cause.as_ref())))
    }

    pub(crate) fn at(place: Place, cause: impl AsRef<str>) -> Self {
        Self(Box::new(Diagnostic::new(Some(place), cause.as_ref())))
    }

    /// What is wrong, without the place.
    pub fn cause(&self) -> &str {
        &self.0.cause
    }

    /// The file that holds the fault, if it has a place.
    pub fn file(&self) -> Option<&str> {
        self.0.place.as_ref().map(|place| place.file.as_str())
    }

    /// The line, counted from 1.
    pub fn line(&self) -> Option<usize> {
        self.0.place.as_ref().map(|place| place.line)
    }

    /// The column in characters, counted from 1.
    pub fn column(&self) -> Option<usize> {
        self.0.place.as_ref().map(|place| place.column)
    }
}

impl fmt::Display for IdlError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// The same as `Display`, since this is what `unwrap` and a build script's `main` print.
impl fmt::Debug for IdlError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for IdlError {}

/// Something in a file that was ignored or guessed at. It displays as an [`IdlError`] does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning(Diagnostic);

impl Warning {
    pub(crate) fn new(place: Option<Place>, cause: &str) -> Self {
        Self(Diagnostic::new(place, cause))
    }

    /// What was found, without the place.
    pub fn cause(&self) -> &str {
        &self.0.cause
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

pub(crate) type Result<T> = std::result::Result<T, IdlError>;
