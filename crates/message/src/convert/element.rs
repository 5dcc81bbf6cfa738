//! Reads XML into a bounded tree. A DOCTYPE is refused, so no entity is ever declared, expanded or fetched.

use std::collections::HashSet;
use std::error::Error;

use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};

use super::names::is_name;
use super::{ConvertError, VALUES_MAX};
use crate::NESTING_MAX;

/// A level of elements can become two levels of values: a list, and the maps in it.
const DEPTH_MAX: usize = NESTING_MAX / 2;

type Outcome<T> = Result<T, Box<dyn Error>>;

/// Names are without their prefixes, and namespace declarations are left out.
#[derive(Debug, Default)]
pub struct Element {
    pub name: String,
    pub attributes: Vec<(String, String)>,
    pub children: Vec<Element>,
    /// All the text that is directly inside.
    pub text: String,
}

impl Element {
    pub fn parse(text: &str) -> Result<Self, ConvertError> {
        let mut reader = Reader::from_str(text);
        reader.config_mut().expand_empty_elements = true;
        let mut tree = Tree::default();
        loop {
            let start = reader.buffer_position() as usize;
            match reader.read_event().map_err(Box::from).and_then(|event| tree.add(event)) {
                Ok(Some(root)) => return Ok(root),
                Ok(None) => {}
                Err(cause) => return Err(locate(&text[..text.floor_char_boundary(start)], &cause.to_string())),
            }
        }
    }
}

fn locate(before: &str, cause: &str) -> ConvertError {
    // A cause may quote a name of any length, and ends up in a header.
    const CAUSE_BYTES_MAX: usize = 200;
    ConvertError::Xml {
        cause: cause[..cause.floor_char_boundary(CAUSE_BYTES_MAX)].to_owned(),
        line: before.matches('\n').count() + 1,
        column: before.chars().rev().take_while(|character| *character != '\n').count() + 1,
    }
}

#[derive(Default)]
struct Tree {
    open: Vec<Element>,
    root: Option<Element>,
    count: usize,
}

impl Tree {
    /// Returns the root at the end of the document.
    fn add(&mut self, event: Event<'_>) -> Outcome<Option<Element>> {
        match event {
            Event::Start(tag) | Event::Empty(tag) => self.start(&tag)?,
            Event::End(_) => match (self.open.pop(), self.open.last_mut()) {
                (Some(element), Some(parent)) => parent.children.push(element),
                (element, _) => self.root = element,
            },
            Event::Text(text) => self.text(&line_feeds(&text)?)?,
            Event::CData(text) => self.text(&line_feeds(&text)?)?,
            Event::GeneralRef(name) => {
                let reference = format!("&{};", str::from_utf8(&name)?);
                self.text(&unescape(&reference).map_err(|_| format!("the unknown reference {reference}"))?)?;
            }
            Event::DocType(_) => return Err("a DOCTYPE is not allowed".into()),
            Event::Comment(_) | Event::Decl(_) | Event::PI(_) => {}
            Event::Eof => match self.open.last() {
                Some(element) => return Err(format!("<{}> is not closed", element.name).into()),
                None => return Ok(Some(self.root.take().ok_or("no element")?)),
            },
        }
        Ok(None)
    }

    fn start(&mut self, tag: &BytesStart<'_>) -> Outcome<()> {
        if self.root.is_some() {
            return Err("a second root element".into());
        }
        if self.open.len() >= DEPTH_MAX {
            return Err(format!("more than {DEPTH_MAX} levels").into());
        }
        let mut element = Element { name: self.name(tag.local_name().into_inner())?, ..Element::default() };
        // The parser's own check for repeats takes quadratic time.
        let mut seen = HashSet::new();
        for attribute in tag.attributes().with_checks(false) {
            let attribute = attribute?;
            let name = self.name(attribute.key.local_name().into_inner())?;
            if !seen.insert(attribute.key) {
                return Err(format!("the attribute {name} is repeated").into());
            }
            let value = unescape(&line_feeds(&attribute.value)?.replace(['\t', '\n'], " "))?.into_owned();
            check_characters(&value)?;
            if attribute.key.as_namespace_binding().is_none() {
                element.attributes.push((name, value));
            }
        }
        self.open.push(element);
        Ok(())
    }

    fn name(&mut self, name: &[u8]) -> Outcome<String> {
        self.count += 1;
        match str::from_utf8(name)? {
            _ if self.count > VALUES_MAX => Err(format!("more than {VALUES_MAX} elements and attributes").into()),
            name if is_name(name) => Ok(name.to_owned()),
            name => Err(format!("{name:?} is not a name").into()),
        }
    }

    fn text(&mut self, text: &str) -> Outcome<()> {
        check_characters(text)?;
        match self.open.last_mut() {
            Some(element) => element.text += text,
            None if text.trim_ascii().is_empty() => {}
            None => return Err("text outside the root element".into()),
        }
        Ok(())
    }
}

/// XML 1.0, section 2.11.
fn line_feeds(text: &[u8]) -> Outcome<String> {
    Ok(str::from_utf8(text)?.replace("\r\n", "\n").replace('\r', "\n"))
}

/// XML 1.0, section 2.2.
fn is_forbidden(character: char) -> bool {
    matches!(character, '\0'..='\u{8}' | '\u{b}' | '\u{c}' | '\u{e}'..='\u{1f}' | '\u{fffe}' | '\u{ffff}')
}

fn check_characters(text: &str) -> Outcome<()> {
    let forbidden = text.chars().find(|character| is_forbidden(*character));
    forbidden.map_or(Ok(()), |character| Err(format!("the character U+{:04X}", u32::from(character)).into()))
}

/// Appends text for an element's content. Fails with the first character that XML cannot hold.
pub fn escape_xml(text: &str, out: &mut String) -> Result<(), char> {
    for character in text.chars() {
        match character {
            '&' => *out += "&amp;",
            '<' => *out += "&lt;",
            '>' => *out += "&gt;",
            '"' => *out += "&quot;",
            '\'' => *out += "&apos;",
            '\r' => *out += "&#xd;",
            _ if is_forbidden(character) => return Err(character),
            _ => out.push(character),
        }
    }
    Ok(())
}
