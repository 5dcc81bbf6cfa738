//! Topic names and filters (section 4.7), and the destinations that they stand for.
//!
//! As in ActiveMQ, `/` and `.`, `+` and `*`, and `#` and `>` trade places. A character that the other side still
//! cannot hold becomes `%XX`. Text that already reads as such an escape gains a `25` in one direction and loses it in
//! the other, so no two topics share a destination, and every other `%` is left alone.

use std::fmt::Write;

use trunkline_message::{Address, AddressKind};

use crate::primitives::{FIELD_BYTES_MAX, has_disallowed, is_disallowed};
use crate::{Reason, Violation};

const SHARE_PREFIX: &str = "$share/";
/// Destinations that are not topics, which a client has to name when it answers a request.
const KIND_PREFIXES: [(AddressKind, &str); 3] = [
    (AddressKind::Queue, "$jms/queue/"),
    (AddressKind::TempQueue, "$jms/temp-queue/"),
    (AddressKind::TempTopic, "$jms/temp-topic/"),
];

#[derive(Clone, Copy)]
enum Side {
    Mqtt,
    Jms,
}

/// Where in its level a character or an escape stands.
#[derive(Clone, Copy)]
struct Place {
    is_first: bool,
    is_last: bool,
}

impl Side {
    fn other(self) -> Self {
        match self {
            Self::Mqtt => Self::Jms,
            Self::Jms => Self::Mqtt,
        }
    }

    /// Whether this side writes the other side's character as an escape.
    fn escapes(self, character: char, place: Place) -> bool {
        match self {
            // JMS clients split names at commas, read options after a question mark, and trim.
            Self::Jms => matches!(character, ',' | '?') || (character == ' ' && place.is_edge()),
            // A level that is one escape must never become a wildcard.
            Self::Mqtt => character == '\0' || (matches!(character, '*' | '>') && !place.is_whole()),
        }
    }
}

impl Place {
    fn is_edge(self) -> bool {
        self.is_first || self.is_last
    }

    fn is_whole(self) -> bool {
        self.is_first && self.is_last
    }
}

/// The destination of a topic name.
pub fn parse_topic(topic: &str) -> Result<Address, Violation> {
    if topic.is_empty() {
        return Err(Violation::protocol("the topic name is empty"));
    } else if topic.contains(['+', '#']) {
        return Err(Violation::new(Reason::TOPIC_NAME_INVALID, "a topic name cannot hold a wildcard"));
    }
    let (kind, name) = split_kind(topic);
    Ok(Address::new(kind, translate(name, Side::Mqtt)))
}

/// The topic name that subscribers are shown for a destination, or `None` if that would be too long.
///
/// A disallowed character, which only another protocol can bring, is shown as in a URL. That is not read back, since it
/// would change the destinations of topics that hold URL-encoded text.
pub fn spell_topic(address: &Address) -> Option<String> {
    let topic = exact_topic(address)?;
    if !has_disallowed(&topic) {
        return Some(topic);
    }
    let mut shown = String::new();
    for character in topic.chars() {
        if is_disallowed(character) {
            character.encode_utf8(&mut [0; 4]).bytes().for_each(|byte| write_escape(byte.into(), 0, &mut shown));
        } else {
            shown.push(character);
        }
    }
    (shown.len() <= FIELD_BYTES_MAX).then_some(shown)
}

/// The topic name that leads back to a destination. It may hold disallowed characters.
pub(crate) fn exact_topic(address: &Address) -> Option<String> {
    let mut topic = translate(&address.name, Side::Jms);
    if let Some((_, prefix)) = KIND_PREFIXES.iter().find(|(kind, _)| *kind == address.kind) {
        topic.insert_str(0, prefix);
    }
    (1..=FIELD_BYTES_MAX).contains(&topic.len()).then_some(topic)
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Filter {
    /// The topics that it matches, in the broker's wildcards.
    pub pattern: Address,
    /// Whether it has the form `$share/NAME/FILTER`.
    pub is_shared: bool,
}

impl Filter {
    pub fn parse(text: &str) -> Result<Self, Violation> {
        let invalid = |why: &'static str| Err(Violation::new(Reason::TOPIC_FILTER_INVALID, why));
        let shared = text.strip_prefix(SHARE_PREFIX);
        let filter = match shared.map(|rest| rest.split_once('/')) {
            None => text,
            Some(Some((name, filter))) if !name.is_empty() && !name.contains(['+', '#']) => filter,
            Some(_) => return invalid("a shared subscription needs a name without wildcards, and then a filter"),
        };
        if filter.is_empty() {
            return invalid("the topic filter is empty");
        } else if filter.split('/').any(|level| level.len() > 1 && level.contains(['+', '#'])) {
            return invalid("a wildcard must be a whole level of the topic filter");
        } else if filter.contains("#/") {
            return invalid("# must be the last level of the topic filter");
        } else if split_kind(filter).0 != AddressKind::Topic {
            return invalid("queues and temporary destinations can be published to, but not subscribed to");
        }
        Ok(Self { pattern: Address::topic(translate(filter, Side::Mqtt)), is_shared: shared.is_some() })
    }
}

fn split_kind(topic: &str) -> (AddressKind, &str) {
    let prefixed = KIND_PREFIXES.iter().find_map(|(kind, prefix)| Some((*kind, topic.strip_prefix(prefix)?)));
    prefixed.unwrap_or((AddressKind::Topic, topic))
}

fn translate(name: &str, from: Side) -> String {
    let (separator, new_separator) = if matches!(from, Side::Mqtt) { ('/', '.') } else { ('.', '/') };
    let mut out = String::with_capacity(name.len() + 1);
    for level in name.split(separator) {
        match (from, level) {
            (Side::Jms, "*") => out.push_str("%2A"),
            (Side::Jms, ">") => out.push_str("%3E"),
            _ => translate_level(level, from, &mut out),
        }
        out.push(new_separator);
    }
    out.pop();
    out
}

fn translate_level(level: &str, from: Side, out: &mut String) {
    let mut rest = level;
    while let Some(character) = rest.chars().next() {
        let is_first = rest.len() == level.len();
        if let Some((escaped, depth, after)) = read_escape(rest) {
            let place = Place { is_first, is_last: after.is_empty() };
            match (from.escapes(escaped, place), depth.checked_sub(1)) {
                (true, None) => out.push(escaped),
                (true, Some(less)) => write_escape(escaped, less, out),
                (false, _) => write_escape(escaped, depth + usize::from(from.other().escapes(escaped, place)), out),
            }
            rest = after;
            continue;
        }
        rest = &rest[character.len_utf8()..];
        if from.other().escapes(character, Place { is_first, is_last: rest.is_empty() }) {
            write_escape(character, 0, out);
        } else {
            out.push(swap(character));
        }
    }
}

fn swap(character: char) -> char {
    match character {
        '/' => '.',
        '.' => '/',
        '+' => '*',
        '*' => '+',
        '#' => '>',
        '>' => '#',
        other => other,
    }
}

/// Reads `%`, any number of `25`, and two upper-case hexadecimal digits.
fn read_escape(text: &str) -> Option<(char, usize, &str)> {
    let digits = text.strip_prefix('%')?;
    let last = digits.trim_start_matches("25");
    let (code, after) = last.split_at_checked(2)?;
    let is_hex = code.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'A'..=b'F'));
    let code = u8::from_str_radix(code, 16).ok().filter(|_| is_hex)?;
    Some((code.into(), (digits.len() - last.len()) / 2, after))
}

fn write_escape(character: char, depth: usize, out: &mut String) {
    write!(out, "%{}{:02X}", "25".repeat(depth), u32::from(character)).expect("a string takes any text");
}
