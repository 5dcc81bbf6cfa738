//! The two spellings of an XStream tree: indented XML, and Jettison's JSON, where repeated elements form an array.

use trunkline_message::Value;
use trunkline_message::convert::{Element, escape_xml, gather, last, read_json, write_json};

use crate::frame::excerpt;
use crate::render::{header_text, java_decimal};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Syntax {
    Json,
    Xml,
}

pub(super) fn leaf(name: &str, text: impl Into<String>) -> Element {
    Element { name: name.to_owned(), text: text.into(), ..Element::default() }
}

pub(super) fn branch(name: &str, children: impl IntoIterator<Item = Element>) -> Element {
    Element { name: name.to_owned(), children: children.into_iter().collect(), ..Element::default() }
}

impl Syntax {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Json => "json",
            Self::Xml => "xml",
        }
    }

    pub(crate) fn media_type(self) -> &'static str {
        match self {
            Self::Json => "application/json",
            Self::Xml => "application/xml",
        }
    }

    pub(super) fn read(self, text: &str) -> Result<Element, String> {
        if self == Self::Xml {
            return Element::parse(text).map_err(|error| error.to_string());
        }
        let document = from_json("", read_json(text).map_err(|error| error.to_string())?);
        let roots = <[Element; 1]>::try_from(document.children);
        roots.map(|[root]| root).map_err(|_| r#"the JSON must be an object with the one key "map""#.to_owned())
    }

    pub(super) fn write(self, root: &Element) -> String {
        if self == Self::Json {
            return write_json(&Value::Map(gather(vec![(root.name.clone(), to_json(root))], last)));
        }
        let mut out = String::new();
        put_xml(root, 0, &mut out);
        out
    }
}

/// Names are cut short: each item of an array copies its key, and no name that means anything is long.
fn from_json(name: &str, value: Value) -> Element {
    let children = |(key, value): (String, Value)| {
        let name = excerpt(key.as_bytes());
        let items = if let Value::List(items) = value { items } else { vec![value] };
        items.into_iter().map(move |item| from_json(&name, item))
    };
    match value {
        Value::Map(map) => branch(name, map.0.into_iter().flat_map(children)),
        Value::Null => leaf(name, ""),
        other => leaf(name, header_text(&other)),
    }
}

fn to_json(element: &Element) -> Value {
    if element.children.is_empty() {
        return guess_type(&element.text);
    }
    let attributes = element.attributes.iter().map(|(name, text)| (format!("@{name}"), text.as_str().into()));
    let children = element.children.iter().map(|child| (child.name.clone(), to_json(child)));
    let merge = |values: Vec<Value>| if values.len() > 1 { Value::List(values) } else { last(values) };
    Value::Map(gather(attributes.chain(children).collect(), merge))
}

/// Jettison sees only text, and leaves the quotes off any that Java would print for a number or a boolean.
fn guess_type(text: &str) -> Value {
    let whole = text.parse().ok().filter(|number: &i64| number.to_string() == text).map(Value::Long);
    let real = || text.parse().ok().filter(|number: &f64| java_decimal(*number) == text).map(Value::Double);
    whole.or_else(real).or_else(|| text.parse().ok().map(Value::Bool)).unwrap_or_else(|| text.into())
}

fn put_xml(element: &Element, depth: usize, out: &mut String) {
    let new_line = |depth, out: &mut String| out.extend(["\n", &"  ".repeat(depth)]);
    out.extend(["<", &element.name]);
    for (name, text) in &element.attributes {
        out.extend([" ", name, "=\"", text, "\""]);
    }
    let holds_text = !element.text.is_empty() || matches!(&*element.name, "string" | "byte-array" | "char");
    if element.children.is_empty() && !holds_text {
        return out.push_str("/>");
    }
    out.push('>');
    let mut rest = element.text.as_str();
    // XStream writes a reference even to a character that XML 1.0 forbids.
    while let Err(character) = escape_xml(rest, out) {
        *out += &format!("&#x{:x};", u32::from(character));
        rest = rest.split_once(character).map_or("", |(_, after)| after);
    }
    for child in &element.children {
        new_line(depth + 1, out);
        put_xml(child, depth + 1, out);
    }
    if !element.children.is_empty() {
        new_line(depth, out);
    }
    out.extend(["</", &element.name, ">"]);
}
