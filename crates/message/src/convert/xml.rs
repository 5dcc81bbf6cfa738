//! XML to and from [`Value`]: the root element stands for the map, `@name` for an attribute and `#text` for text.

use super::{ConvertError, Element, bounded, escape_xml, gather, last, names, scalar_text};
use crate::{Properties, Value};

const ROOT: &str = "message";
/// Names the items of a list that has no key of its own.
const ITEM: &str = "item";
const TEXT: &str = "#text";
const NIL: &str = r#" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:nil="true""#;

pub(super) fn fields(element: Element) -> Properties {
    let attribute = |(name, text): (String, String)| (format!("@{}", names::decode(&name)), text.into());
    let mut entries: Vec<(String, Value)> = element.attributes.into_iter().map(attribute).collect();
    entries.extend(element.children.into_iter().map(|child| (names::decode(&child.name), value(child))));
    if !element.text.trim_ascii().is_empty() {
        entries.push((TEXT.to_owned(), element.text.trim_ascii().into()));
    }
    gather(entries, |values| if values.len() > 1 { Value::List(values) } else { last(values) })
}

fn value(element: Element) -> Value {
    match (&element.attributes[..], &element.children[..]) {
        ([], []) => element.text.into(),
        ([(name, flag)], []) if name == "nil" && flag == "true" && element.text.is_empty() => Value::Null,
        _ => Value::Map(fields(element)),
    }
}

pub(super) fn write(value: &Value) -> Result<String, ConvertError> {
    let mut writer = Writer { out: String::new(), path: vec!["body"] };
    writer.element(ROOT, value)?;
    Ok(writer.out)
}

struct Writer<'a> {
    out: String,
    /// The keys that lead to the value being written, for errors.
    path: Vec<&'a str>,
}

impl<'a> Writer<'a> {
    fn element(&mut self, name: &str, value: &'a Value) -> Result<(), ConvertError> {
        self.out.extend(["<", name]);
        match value {
            Value::Null => self.out.extend([NIL, ">"]),
            Value::Map(map) => self.map(map)?,
            Value::List(items) => {
                self.out.push('>');
                items.iter().try_for_each(|item| self.element(ITEM, item))?;
            }
            scalar => {
                self.out.push('>');
                self.text(&scalar_text(scalar).unwrap_or_default())?;
            }
        }
        self.out.extend(["</", name, ">"]);
        bounded(&self.out).map(drop)
    }

    /// Finishes the start tag with the attributes, and writes the other entries after it.
    fn map(&mut self, map: &'a Properties) -> Result<(), ConvertError> {
        let mut content = Vec::new();
        for (key, value) in map.iter() {
            let Some((name, text)) = key.strip_prefix('@').and_then(|name| Some((name, scalar_text(value)?))) else {
                content.push((key, value));
                continue;
            };
            self.path.push(key);
            self.out.extend([" ", &names::encode(name), "=\""]);
            let start = self.out.len();
            self.text(&text)?;
            // A parser turns these into spaces unless they are references.
            let escaped = self.out.split_off(start).replace('\t', "&#x9;").replace('\n', "&#xa;");
            self.out.extend([&escaped, "\""]);
            self.path.pop();
        }
        self.out.push('>');
        for (key, value) in content {
            self.path.push(key);
            let name = names::encode(key);
            match (value, (key == TEXT).then(|| scalar_text(value)).flatten()) {
                (_, Some(text)) => self.text(&text)?,
                (Value::List(items), _) => items.iter().try_for_each(|item| self.element(&name, item))?,
                _ => self.element(&name, value)?,
            }
            self.path.pop();
        }
        Ok(())
    }

    fn text(&mut self, text: &str) -> Result<(), ConvertError> {
        const KEY_BYTES_SHOWN: usize = 40;
        escape_xml(text, &mut self.out).map_err(|character| {
            let keys: Vec<_> = self.path.iter().map(|key| &key[..key.floor_char_boundary(KEY_BYTES_SHOWN)]).collect();
            ConvertError::Character { character, path: keys.join(".") }
        })
    }
}
