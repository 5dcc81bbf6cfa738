//! A map body as an XStream tree: entries of two elements, each named for its Java type.

use base64::prelude::{BASE64_STANDARD, Engine};
use trunkline_message::convert::{Element, gather, last};
use trunkline_message::{Properties, Value};

use super::syntax::{branch, leaf};
use crate::frame::excerpt;
use crate::render::header_text;

const MAPS: [&str; 5] = ["map", "linked-hash-map", "tree-map", "concurrent-hash-map", "hashtable"];

pub(super) fn write(map: &Properties) -> Element {
    branch("map", map.iter().map(|(key, value)| branch("entry", [leaf("string", key), write_value(value)])))
}

fn write_value(value: &Value) -> Element {
    let name = match value {
        Value::Map(map) => return write(map),
        Value::List(items) => return branch("list", items.iter().map(write_value)),
        Value::Null => return leaf("null", ""),
        Value::Char(0) => return leaf("char", ""),
        Value::Bool(_) => "boolean",
        Value::Byte(_) => "byte",
        Value::Short(_) => "short",
        Value::Int(_) => "int",
        Value::Long(_) => "long",
        Value::Float(_) => "float",
        Value::Double(_) => "double",
        Value::Char(_) => "char",
        Value::String(_) => "string",
        Value::Bytes(_) => "byte-array",
    };
    leaf(name, header_text(value))
}

pub(super) fn read(map: &Element) -> Result<Properties, String> {
    if !MAPS.contains(&&*map.name) || !map.text.trim().is_empty() {
        return Err(format!("expected a map of entries, found {:?}", excerpt(map.name.as_bytes())));
    }
    let entries = map.children.iter().zip(1..).map(|(entry, number)| {
        let pair = match &entry.children[..] {
            [key, value] if key.name == "string" => Ok((key, value)),
            // A JSON library that sorts keys puts "int" before "string".
            [value, key] if key.name == "string" => Ok((key, value)),
            _ => Err("it must hold a string and a value".to_owned()),
        };
        pair.and_then(|(key, value)| Ok((key.text.clone(), read_value(value)?)))
            .map_err(|cause| format!("entry {number}: {cause}"))
    });
    Ok(gather(entries.collect::<Result<_, _>>()?, last))
}

fn read_value(element: &Element) -> Result<Value, String> {
    let (name, text) = (element.name.as_str(), element.text.trim());
    if element.attributes.iter().any(|(name, _)| name == "reference") {
        return Err("a reference to another value is not supported".to_owned());
    }
    let value = match name {
        _ if MAPS.contains(&name) => Some(Value::Map(read(element)?)),
        "list" | "linked-list" => Some(Value::List(element.children.iter().map(read_value).collect::<Result<_, _>>()?)),
        "null" => Some(Value::Null),
        "string" => Some(element.text.as_str().into()),
        "boolean" => text.to_ascii_lowercase().parse().ok().map(Value::Bool),
        "byte" => text.parse().ok().map(Value::Byte),
        "short" => text.parse().ok().map(Value::Short),
        "int" => text.parse().ok().map(Value::Int),
        "long" => text.parse().ok().map(Value::Long),
        "float" => text.parse().ok().map(Value::Float),
        "double" => text.parse().ok().map(Value::Double),
        "char" => {
            let mut units = element.text.encode_utf16();
            Some(Value::Char(units.next().unwrap_or(0))).filter(|_| units.next().is_none())
        }
        "byte-array" => BASE64_STANDARD.decode(text.split_whitespace().collect::<String>()).ok().map(Value::Bytes),
        _ => return Err(format!("a map cannot hold the type {:?}", excerpt(name.as_bytes()))),
    };
    let is_whole = |value: &Value| element.children.is_empty() || matches!(value, Value::Map(_) | Value::List(_));
    value.filter(is_whole).ok_or_else(|| format!("{:?} is not a valid {name}", excerpt(text.as_bytes())))
}
