//! Why a selector is refused, and the limits behind some of the reasons.

/// Generated selectors of 10,000 terms take a few hundred kilobytes.
pub(crate) const LENGTH_BYTES_MAX: usize = 1 << 20;
/// Parsing and evaluation recurse once per level. Chains of AND, OR or arithmetic are flat and do not count.
pub(crate) const NESTING_MAX: usize = 128;
/// The broker keeps a message and runs a selector for each watch.
pub(crate) const WATCHES_MAX: usize = 32;
/// A compiled regular expression may take a megabyte, so their number bounds a selector's memory.
pub(crate) const PATTERNS_MAX: usize = 256;
/// A path is handed to a map body from the stack.
pub(crate) const PATH_STEPS_MAX: usize = 32;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("invalid selector at character {position}: {cause}")]
pub struct SelectorError {
    /// Counts characters from 1, after any prefix such as `convert_string_expressions:`.
    pub position: usize,
    pub cause: Cause,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Cause {
    #[error("expected {expected}, found {found}")]
    Unexpected { expected: &'static str, found: String },
    #[error("the {0} that starts here is never closed")]
    Unclosed(&'static str),
    #[error("{0:?} is not a valid number, or is out of range")]
    BadNumber(String),
    #[error("{0}")]
    WrongType(&'static str),
    #[error("there is no function {0:?}")]
    UnknownFunction(String),
    #[error("the function is called as {0}")]
    WrongArguments(&'static str),
    #[error("the regular expression is invalid: {0}")]
    BadRegex(String),
    #[error("the XPath expression is invalid: {0}")]
    BadXPath(String),
    #[error("in the quoted filter, at its character {}: {}", .0.position, .0.cause)]
    Quoted(Box<SelectorError>),
    #[error("it has more than {max} {what}")]
    OverLimit { what: &'static str, max: usize },
}

impl SelectorError {
    pub(crate) fn at(text: &str, offset: usize, cause: Cause) -> Self {
        Self { position: text.char_indices().take_while(|(at, _)| *at < offset).count() + 1, cause }
    }
}

/// The start of a user's text, for an error message.
pub(crate) fn excerpt(text: &str) -> String {
    text.chars().take(40).collect()
}
