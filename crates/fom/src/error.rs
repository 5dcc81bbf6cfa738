use std::fmt;

/// Why a module was refused, in the terms of the standard's exceptions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The file cannot be opened: `CouldNotOpenFOM`.
    Open,
    /// It is not XML, or is too large: `ErrorReadingFOM`.
    Unreadable,
    /// It is XML, but no valid object model: `InvalidFOM`.
    Invalid,
    /// It contradicts another module: `InconsistentFOM`.
    Inconsistent,
}

/// A refusal that names files and lines.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FomError {
    pub kind: ErrorKind,
    pub message: String,
}

impl FomError {
    pub(crate) fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self { kind, message: printable(&message.to_string()) }
    }
}

/// Messages quote files, whose text must not steer a terminal or forge a line of a log.
pub(crate) fn printable(text: &str) -> String {
    const LETTERS_MAX: usize = 2_000;
    text.chars().take(LETTERS_MAX).map(|letter| if letter.is_control() { ' ' } else { letter }).collect()
}

impl fmt::Display for FomError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for FomError {}

pub(crate) type Result<T> = std::result::Result<T, FomError>;
