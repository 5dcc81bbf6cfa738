//! Puts what comes from the network into words that are safe to show.

use std::fmt::{Display, Write as _};
use std::io::{self, ErrorKind, Write};

use trunkline_dds::{EndpointData, Mismatch, ParticipantData, Role};

use crate::failure::Failure;

const SUGGESTIONS_MAX: usize = 3;
/// How many letters of a long name may be wrong.
const SLIPS_MAX: usize = 3;

/// Whether a terminal would obey the character, or reorder the text around it.
fn is_unsafe(letter: char) -> bool {
    letter.is_control() || matches!(letter, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The escapes are JSON's, so a line of JSON keeps its meaning.
pub fn escaped(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for letter in text.chars() {
        if is_unsafe(letter) {
            _ = write!(safe, "\\u{:04x}", u32::from(letter));
        } else {
            safe.push(letter);
        }
    }
    safe
}

pub fn notice(text: impl Display) {
    _ = writeln!(io::stderr(), "{}", escaped(&text.to_string()));
}

pub fn print_lines(lines: impl IntoIterator<Item = impl AsRef<str>>) -> Result<(), Failure> {
    let text: String = lines.into_iter().map(|line| escaped(line.as_ref()) + "\n").collect();
    unless_closed(io::stdout().write_all(text.as_bytes()))
}

/// A reader of the output that has seen enough is no failure.
pub fn unless_closed(outcome: io::Result<()>) -> Result<(), Failure> {
    outcome.or_else(|error| if error.kind() == ErrorKind::BrokenPipe { Ok(()) } else { Err(Failure::output(error)) })
}

/// Its vendor, and whatever else it tells that helps to find its process.
pub fn participant(participant: &ParticipantData) -> String {
    let property = |key| participant.properties.iter().find(|(name, _)| name == key).map(|(_, value)| value);
    let parts = [
        Some(
            participant.vendor_name() + &property("__Version").map_or_else(String::new, |number| format!(" {number}")),
        ),
        participant.name.as_ref().map(|name| format!("{name:?}")),
        property("__ProcessName").cloned(),
        property("__Pid").map(|pid| format!("process {pid}")),
        property("__Hostname").map(|host| format!("host {host}")),
        participant.addresses.first().map(ToString::to_string),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

pub fn endpoint(endpoint: &EndpointData) -> String {
    format!("{} {}", if endpoint.role == Role::Writer { "writer" } else { "reader" }, endpoint.guid)
}

pub fn mismatches(mismatches: &[Mismatch]) -> String {
    escaped(&mismatches.iter().map(ToString::to_string).collect::<Vec<_>>().join("; "))
}

/// The names that `wanted` may be a slip for, the nearest first.
pub fn similar(wanted: &str, names: Vec<String>) -> Vec<String> {
    let folded = wanted.to_lowercase();
    let rate = |name: String| {
        let other = name.to_lowercase();
        let distance = strsim::damerau_levenshtein(&folded, &other);
        let is_part = folded.len().min(other.len()) >= 3 && (other.contains(&folded) || folded.contains(&other));
        (name != wanted && (is_part || distance <= (folded.len() / 3).min(SLIPS_MAX))).then_some((distance, name))
    };
    let mut rated: Vec<_> = names.into_iter().filter_map(rate).collect();
    rated.sort();
    rated.into_iter().take(SUGGESTIONS_MAX).map(|(_, name)| name).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escaped_json_has_the_same_value() {
        let value = "é\u{1b}[2J\u{9b}\u{7f}\u{202e}";
        let shown = escaped(&serde_json::json!(value).to_string());
        assert_eq!(shown, r#""é\u001b[2J\u009b\u007f\u202e""#);
        assert_eq!(serde_json::from_str::<String>(&shown).unwrap(), value);
    }

    #[test]
    fn a_slip_or_a_part_of_a_name_is_similar() {
        let names = || ["rt/chatter", "Chatter", "Square", "chatter"].map(String::from).to_vec();
        assert_eq!(similar("chatter", names()), ["Chatter", "rt/chatter"]);
        assert_eq!(similar("sqaure", names()), ["Square"]);
        assert!(similar("Circle", names()).is_empty());
    }
}
