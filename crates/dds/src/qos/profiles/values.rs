//! The values of policies' members, as DDS-XML spells them.

use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use roxmltree::Node;

use super::source::{Read, elements, fault, tag};
use crate::INFINITE;
use crate::qos::overlay::Keep;
use crate::qos::{
    AccessScope, DataRepresentation, DestinationOrder, Durability, LivelinessKind, Ownership, Reliability,
};

/// The seconds of an infinite duration, for those who write the number.
const INFINITE_SECONDS: i64 = 0x7fff_ffff;

pub trait Value: Sized {
    fn read(node: Node<'_, '_>) -> Read<Self>;

    /// What stands between its tags.
    fn write(&self) -> String;
}

fn raw_text(node: Node<'_, '_>) -> String {
    node.children().filter(Node::is_text).filter_map(|part| part.text()).collect()
}

pub fn text(node: Node<'_, '_>) -> Read<String> {
    match elements(node).next() {
        Some(inner) => Err(fault(inner, format!("<{}> holds a value, and no <{}>", tag(node), tag(inner)))),
        None => Ok(raw_text(node).trim().to_owned()),
    }
}

/// Refuses text where only elements belong.
pub fn no_text(node: Node<'_, '_>, wanted: &str) -> Read {
    match raw_text(node).trim() {
        "" => Ok(()),
        text => Err(fault(node, format!("<{}> holds {wanted}, not the text {text:?}", tag(node)))),
    }
}

/// A constant's name as it is compared: Connext allows a prefix.
fn constant(node: Node<'_, '_>) -> Read<String> {
    Ok(text(node)?.to_ascii_uppercase().trim_start_matches("DDS_").to_owned())
}

fn refuse<T>(node: Node<'_, '_>, wanted: &str) -> Read<T> {
    Err(fault(node, format!("<{}> is {:?}, but must be {wanted}", tag(node), text(node)?)))
}

fn integer<T: TryFrom<i64>>(text: &str) -> Option<T> {
    let number = match text.to_ascii_lowercase().strip_prefix("0x") {
        Some(digits) => i64::from_str_radix(digits, 16).ok(),
        None => text.parse().ok(),
    };
    number?.try_into().ok()
}

pub fn boolean(text: &str) -> Option<bool> {
    match text.trim().to_ascii_uppercase().trim_start_matches("DDS_").trim_start_matches("BOOLEAN_") {
        "TRUE" | "1" | "YES" => Some(true),
        "FALSE" | "0" | "NO" => Some(false),
        _ => None,
    }
}

impl Value for bool {
    fn read(node: Node<'_, '_>) -> Read<Self> {
        boolean(&text(node)?).map_or_else(|| refuse(node, "true or false"), Ok)
    }

    fn write(&self) -> String {
        self.to_string()
    }
}

impl Value for i32 {
    fn read(node: Node<'_, '_>) -> Read<Self> {
        integer(&text(node)?).map_or_else(|| refuse(node, "a whole number of 32 bits"), Ok)
    }

    fn write(&self) -> String {
        self.to_string()
    }
}

/// A depth. Files that keep all often say that it is unlimited, or 0.
impl Value for u32 {
    fn read(node: Node<'_, '_>) -> Read<Self> {
        Ok(Option::<Self>::read(node)?.unwrap_or(i32::MAX as Self))
    }

    fn write(&self) -> String {
        self.to_string()
    }
}

impl Value for Option<u32> {
    fn read(node: Node<'_, '_>) -> Read<Self> {
        match constant(node)?.as_str() {
            "LENGTH_UNLIMITED" | "-1" | "AUTO_WRITER_DEPTH" | "AUTO" => Ok(None),
            other => integer(other).map_or_else(|| refuse(node, "a count or LENGTH_UNLIMITED"), |n| Ok(Some(n))),
        }
    }

    fn write(&self) -> String {
        self.map_or("LENGTH_UNLIMITED".into(), |count| count.to_string())
    }
}

fn is_infinite(constant: &str) -> bool {
    let kind = constant.trim_end_matches("_SEC").trim_end_matches("_NSEC").trim_end_matches("_NANOSEC");
    matches!(kind, "DURATION_INFINITY" | "DURATION_INFINITE")
}

impl Value for Duration {
    fn read(node: Node<'_, '_>) -> Read<Self> {
        if is_infinite(raw_text(node).trim().trim_start_matches("DDS_")) {
            return Ok(INFINITE);
        }
        no_text(node, "<sec> and <nanosec>")?;
        let mut total = Self::ZERO;
        for part in elements(node) {
            let (unit, value) = (tag(part), constant(part)?);
            let length = match (unit.as_str(), integer::<i64>(&value)) {
                ("sec" | "nanosec", None) if is_infinite(&value) => INFINITE,
                ("sec" | "nanosec", None) if value.starts_with("DURATION_ZERO") => Self::ZERO,
                ("sec", Some(INFINITE_SECONDS..)) | ("nanosec", Some(INFINITE_SECONDS | 0xffff_ffff)) => INFINITE,
                ("sec", Some(seconds @ 0..)) => Self::from_secs(seconds as u64),
                ("nanosec", Some(nanoseconds @ 0..1_000_000_000)) => Self::from_nanos(nanoseconds as u64),
                ("sec", _) => return refuse(part, "a whole number from 0, or DURATION_INFINITE_SEC"),
                ("nanosec", _) => return refuse(part, "from 0 to 999999999, or DURATION_INFINITE_NSEC"),
                _ => return Err(fault(part, format!("a duration has <sec> and <nanosec>, and no <{unit}>"))),
            };
            total = total.saturating_add(length);
        }
        Ok(total)
    }

    fn write(&self) -> String {
        if self.as_secs() >= INFINITE_SECONDS as u64 {
            return "<sec>DURATION_INFINITE_SEC</sec><nanosec>DURATION_INFINITE_NSEC</nanosec>".into();
        }
        format!("<sec>{}</sec><nanosec>{}</nanosec>", self.as_secs(), self.subsec_nanos())
    }
}

/// The items of a sequence. A lone one may stand without its `<element>`.
pub fn items<T>(node: Node<'_, '_>, read: impl Fn(Node<'_, '_>) -> Read<T>) -> Read<Vec<T>> {
    if elements(node).next().is_none() && !text(node)?.is_empty() {
        return Ok(vec![read(node)?]);
    }
    no_text(node, "a list of <element>")?;
    let read = |item: Node<'_, '_>| match tag(item).as_str() {
        "element" => read(item),
        other => Err(fault(item, format!("<{}> holds a list of <element>, and no <{other}>", tag(node)))),
    };
    elements(node).map(read).collect()
}

fn write_items(items: impl Iterator<Item = String>) -> String {
    items.map(|item| format!("<element>{item}</element>")).collect()
}

impl Value for Vec<String> {
    fn read(node: Node<'_, '_>) -> Read<Self> {
        items(node, text)
    }

    fn write(&self) -> String {
        let escape = |c: char| match c {
            '<' | '>' | '&' => format!("&#{};", u32::from(c)),
            // XML cannot hold them.
            '\0'..' ' | '\u{fffe}' | '\u{ffff}' => char::REPLACEMENT_CHARACTER.into(),
            _ => c.into(),
        };
        write_items(self.iter().map(|name| name.chars().map(escape).collect()))
    }
}

impl Value for Vec<DataRepresentation> {
    fn read(node: Node<'_, '_>) -> Read<Self> {
        let read = |item: Node<'_, '_>| match constant(item)?.trim_end_matches("_DATA_REPRESENTATION") {
            "XCDR" | "XCDR1" | "0" => Ok(Some(DataRepresentation::Xcdr1)),
            "XCDR2" | "2" => Ok(Some(DataRepresentation::Xcdr2)),
            "AUTO" => Ok(None),
            _ => refuse(item, "XCDR_DATA_REPRESENTATION or XCDR2_DATA_REPRESENTATION"),
        };
        Ok(items(node, read)?.into_iter().flatten().collect())
    }

    fn write(&self) -> String {
        write_items(self.iter().filter_map(|one| match one {
            DataRepresentation::Xcdr1 => Some("XCDR_DATA_REPRESENTATION".into()),
            DataRepresentation::Xcdr2 => Some("XCDR2_DATA_REPRESENTATION".into()),
            DataRepresentation::Other(_) => None,
        }))
    }
}

/// The schema has base 64, and the specification's text has a list of numbers.
impl Value for Vec<u8> {
    fn read(node: Node<'_, '_>) -> Read<Self> {
        if elements(node).next().is_some() {
            return items(node, |item| integer(&text(item)?).map_or_else(|| refuse(item, "from 0 to 255"), Ok));
        }
        let text = text(node)?;
        let numbers = text.split(',').map(|number| integer(number.trim())).collect::<Option<_>>();
        let decoded = || STANDARD.decode(text.split_whitespace().collect::<String>()).ok();
        // Four decimal digits are base 64, whatever their value.
        let is_encoded = text.len() % 4 == 0 && text.bytes().all(|byte| byte.is_ascii_digit());
        let bytes = numbers.filter(|_| !is_encoded).or_else(decoded);
        bytes.map_or_else(|| refuse(node, "base 64, or numbers from 0 to 255 with commas between"), Ok)
    }

    fn write(&self) -> String {
        let encoded = STANDARD.encode(self);
        // It would be read as one number.
        if encoded.to_ascii_lowercase().starts_with("0x") {
            write_items(self.iter().map(u8::to_string))
        } else {
            encoded
        }
    }
}

macro_rules! kinds {
    ($($kind:ident $suffix:literal: $($name:literal => $variant:ident),*;)*) => {$(
        impl Value for $kind {
            fn read(node: Node<'_, '_>) -> Read<Self> {
                match constant(node)?.trim_end_matches($suffix) {
                    $($name => Ok(Self::$variant),)*
                    _ => refuse(node, &[$(concat!($name, $suffix)),*].join(" or ")),
                }
            }

            fn write(&self) -> String {
                match self {
                    $(Self::$variant => concat!($name, $suffix).into(),)*
                }
            }
        }
    )*};
}

kinds! {
    Reliability "_RELIABILITY_QOS": "BEST_EFFORT" => BestEffort, "RELIABLE" => Reliable;
    Durability "_DURABILITY_QOS": "VOLATILE" => Volatile, "TRANSIENT_LOCAL" => TransientLocal,
        "TRANSIENT" => Transient, "PERSISTENT" => Persistent;
    Keep "_HISTORY_QOS": "KEEP_LAST" => Last, "KEEP_ALL" => All;
    LivelinessKind "_LIVELINESS_QOS": "AUTOMATIC" => Automatic, "MANUAL_BY_PARTICIPANT" => ManualByParticipant,
        "MANUAL_BY_TOPIC" => ManualByTopic;
    Ownership "_OWNERSHIP_QOS": "SHARED" => Shared, "EXCLUSIVE" => Exclusive;
    DestinationOrder "_DESTINATIONORDER_QOS": "BY_RECEPTION_TIMESTAMP" => ByReceptionTimestamp,
        "BY_SOURCE_TIMESTAMP" => BySourceTimestamp;
    AccessScope "_PRESENTATION_QOS": "INSTANCE" => Instance, "TOPIC" => Topic, "GROUP" => Group;
}

/// Whether a type consistency's kind allows coercion.
pub fn coercion(node: Node<'_, '_>) -> Read<bool> {
    match constant(node)?.as_str() {
        "ALLOW_TYPE_COERCION" | "AUTO_TYPE_COERCION" => Ok(true),
        "DISALLOW_TYPE_COERCION" => Ok(false),
        _ => refuse(node, "ALLOW_TYPE_COERCION or DISALLOW_TYPE_COERCION"),
    }
}
