//! JSON to and from CDR, with no tree in between.

mod lexer;
mod reader;
mod scalars;
mod writer;

pub(crate) use reader::read;
pub(crate) use writer::{JsonSink, write_string};

/// Says which names would have done, for an error.
pub(crate) fn expected<'a>(mut names: impl Iterator<Item = &'a String>) -> String {
    const SHOWN_MAX: usize = 20;
    let shown: Vec<&str> = names.by_ref().take(SHOWN_MAX).map(String::as_str).collect();
    match (shown.is_empty(), names.count()) {
        (true, _) => "the type has none".into(),
        (_, 0) => format!("the type has {}", shown.join(", ")),
        (_, more) => format!("the type has {} and {more} more", shown.join(", ")),
    }
}

/// The start of a text from the user, short enough for an error.
fn excerpt(text: &str) -> String {
    const CHARACTERS_MAX: usize = 64;
    let start: String = text.chars().take(CHARACTERS_MAX).flat_map(char::escape_debug).collect();
    if text.chars().nth(CHARACTERS_MAX).is_some() { start + "..." } else { start }
}
