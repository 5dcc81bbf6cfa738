//! Elements from and to XML. No entity is ever defined and nothing is fetched.

use std::fmt::{Display, Write};
use std::sync::Arc;

use quick_xml::Reader;
use quick_xml::escape::{escape, unescape};
use quick_xml::events::{BytesStart, Event};

use crate::element::{Element, Place, Source};
use crate::error::{ErrorKind, FomError, Result};
use crate::limits::{DEPTH_MAX, ELEMENTS_MAX};
use crate::module::Edition;

/// What only people read. It is most of a file, and modules that agree often word it differently.
const DOCUMENTATION: [&str; 7] = [
    "modelIdentification",
    "serviceUtilization",
    "semantics",
    "notes",
    "updateCondition",
    "inputDataDescription",
    "outputDataSemantics",
];

/// The only XML attributes that carry meaning. They become children, like every other property.
const ATTRIBUTES: [&str; 2] = ["isEnabled", "resignAction"];

/// Tags that count in any letter case, since a model would otherwise lose a class or a member without a word.
const STRUCTURE: [&str; 12] = [
    "name",
    "objects",
    "objectClass",
    "attribute",
    "interactions",
    "interactionClass",
    "parameter",
    "dataType",
    "dimensions",
    "dimension",
    "order",
    "transportation",
];

/// Marks an open class or member that has `name="..."`, as in the format of 1516-2000. No tag can be called this.
const NAMED_INLINE: &str = "name=";

/// Reads UTF-8 or UTF-16, taking bytes that are neither as Latin-1.
pub fn decode(bytes: &[u8]) -> String {
    let units = bytes.as_chunks().0.iter().copied();
    let text = match bytes {
        [0xff, 0xfe, ..] | [1..=0x7f, 0, ..] => {
            String::from_utf16_lossy(&Vec::from_iter(units.map(u16::from_le_bytes)))
        }
        [0xfe, 0xff, ..] | [0, 1..=0x7f, ..] => {
            String::from_utf16_lossy(&Vec::from_iter(units.map(u16::from_be_bytes)))
        }
        _ => String::from_utf8(bytes.to_vec()).unwrap_or_else(|_| bytes.iter().copied().map(char::from).collect()),
    };
    text.trim_start_matches('\u{feff}').to_owned()
}

pub fn parse(designator: &str, text: &str) -> Result<Element> {
    let mut reader = Reader::from_str(text);
    reader.config_mut().expand_empty_elements = true;
    let source = |edition| Arc::new(Source { designator: designator.into(), edition, is_built_in: false });
    let mut place = Place { source: source(Edition::Evolved), line: 1 };
    let (mut open, mut root, mut counted, mut count) = (Vec::<Element>::new(), None, 0, 0);
    loop {
        let at = (reader.buffer_position() as usize).clamp(counted, text.len());
        place.line += text.as_bytes()[counted..at].iter().filter(|byte| **byte == b'\n').count() as u32;
        counted = at;
        let line = place.line;
        let fail = |cause: &dyn Display| {
            let column = text.as_bytes()[..at].iter().rev().take_while(|byte| **byte != b'\n').count() + 1;
            FomError::new(ErrorKind::Unreadable, format_args!("{designator}:{line}:{column}: {cause}"))
        };
        let more = match reader.read_event().map_err(|error| fail(&error))? {
            Event::Start(tag) => {
                count += 1;
                if open.len() >= DEPTH_MAX || count > ELEMENTS_MAX {
                    return Err(fail(&format_args!("over {ELEMENTS_MAX} elements, or over {DEPTH_MAX} deep")));
                }
                if root.is_some() {
                    return Err(fail(&"a second document begins here; pass each module as a file of its own"));
                }
                if open.is_empty() {
                    place.source = source(edition(&tag).map_err(|cause| fail(&cause))?);
                }
                open.push(element(&tag, &place).map_err(|cause| fail(&cause))?);
                continue;
            }
            Event::End(_) => {
                let Some(mut closed) = open.pop() else { continue };
                if let Some(inline) = closed.children.extract_if(.., |child| child.tag == NAMED_INLINE).last()
                    && closed.child("name").is_none()
                {
                    let (tag, name) = (&closed.tag, inline.text);
                    return Err(closed.invalid(format_args!(
                        "<{tag} name={name:?}> is the format of IEEE 1516-2000; write <name> and the rest as elements"
                    )));
                }
                closed.text = closed.text.split_whitespace().collect::<Vec<_>>().join(" ");
                match open.last_mut() {
                    None => root = Some(closed),
                    Some(_) if DOCUMENTATION.contains(&closed.tag.as_str()) => {}
                    Some(parent) => parent.children.push(closed),
                }
                continue;
            }
            Event::Eof => {
                return root.ok_or_else(|| match open.last() {
                    Some(last) => fail(&format_args!("<{}> of line {} is never closed", last.tag, last.place.line)),
                    None if text.starts_with("PK") => fail(&"this is a zip archive; unpack it"),
                    None => fail(&"there is no <objectModel>; a module is XML, and FED files of HLA 1.3 are not read"),
                });
            }
            _ if open.last().is_none_or(|last| DOCUMENTATION.contains(&last.tag.as_str())) => continue,
            Event::Text(more) => String::from_utf8_lossy(&more).into_owned(),
            Event::CData(more) => String::from_utf8_lossy(&more).into_owned(),
            Event::GeneralRef(name) => unescape(&format!("&{};", String::from_utf8_lossy(&name)))
                .map_err(|error| fail(&format_args!("{error}; entities are never resolved")))?
                .into_owned(),
            _ => continue,
        };
        open.last_mut().into_iter().for_each(|last| last.text += &more);
    }
}

fn edition(root: &BytesStart<'_>) -> std::result::Result<Edition, String> {
    if root.local_name().as_ref() != b"objectModel" {
        return Err(format!("the root is <{}>, not <objectModel>", String::from_utf8_lossy(root.name().as_ref())));
    }
    let mut edition = Edition::Evolved;
    for attribute in root.attributes().with_checks(false).flatten() {
        if attribute.key.as_ref() == b"DTDversion" {
            return Err("this is the format of IEEE 1516-2000; convert it to that of 2010 or 2025".into());
        }
        // Drafts of HLA 4 ended in 202X and 2024.
        if attribute.key.as_ref().starts_with(b"xmlns")
            && String::from_utf8_lossy(&attribute.value).contains("1516-202")
        {
            edition = Edition::Hla4;
        }
    }
    Ok(edition)
}

fn element(tag: &BytesStart<'_>, place: &Place) -> std::result::Result<Element, String> {
    let mut element = Element::new(&String::from_utf8_lossy(tag.local_name().as_ref()), "", place);
    if let Some(standard) = STRUCTURE.iter().find(|standard| standard.eq_ignore_ascii_case(&element.tag)) {
        element.tag.replace_range(.., standard);
    }
    let is_part = ["objectClass", "attribute", "interactionClass", "parameter"].contains(&element.tag.as_str());
    if let Some(letter) = element.tag.chars().find(|letter| !(letter.is_alphanumeric() || "_-.".contains(*letter))) {
        return Err(format!("a tag's name holds {letter:?}; check its spaces, quotes and brackets"));
    }
    for attribute in tag.attributes().with_checks(false) {
        let attribute =
            attribute.map_err(|error| format!("in <{}>: {error}; a value needs straight quotes", element.tag))?;
        if let Some(name) = ATTRIBUTES.iter().find(|name| name.as_bytes() == attribute.key.as_ref())
            && element.child(name).is_none()
        {
            element.children.push(Element::new(name, String::from_utf8_lossy(&attribute.value).trim(), place));
        } else if is_part && attribute.key.as_ref() == b"name" {
            element.children.push(Element::new(NAMED_INLINE, &String::from_utf8_lossy(&attribute.value), place));
        }
    }
    Ok(element)
}

/// A whole document, with the elements in the order that the schemas demand.
pub fn document(root: &Element, edition: Edition) -> String {
    let year = if edition == Edition::Hla4 { 2025 } else { 2010 };
    let mut xml = format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<objectModel xmlns=\"http://standards.ieee.org/IEEE1516-{year}\">\n"
    );
    write_children(root, 1, &mut xml);
    if edition == Edition::Evolved {
        for (new, old) in [("logicalTime>", "timeStamp>"), ("logicalTimeInterval>", "lookahead>")] {
            xml = xml.replace(&format!("<{new}"), &format!("<{old}")).replace(&format!("</{new}"), &format!("</{old}"));
        }
    }
    xml + "</objectModel>\n"
}

const ORDER: &str = "name label discriminant representation size interpretation endian dataType \
    inputDataTypes updateType valueRequired ownership sharing directedInteraction objects interactions dimensions \
    transportation order attribute parameter objectClass interactionClass time tags synchronizations transportations \
    switches updateRates dataTypes basicDataRepresentations simpleDataTypes referenceDataTypes enumeratedDataTypes \
    arrayDataTypes fixedRecordDataTypes variantRecordDataTypes cardinality alternative encoding field";

fn write_children(parent: &Element, depth: usize, xml: &mut String) {
    let mut children: Vec<_> = parent.children.iter().filter(|child| !ATTRIBUTES.contains(&&*child.tag)).collect();
    if parent.tag != "alternative" {
        children.sort_by_cached_key(|child| ORDER.split(' ').position(|tag| tag == child.tag).unwrap_or(usize::MAX));
    }
    for child in children {
        let Element { tag, text, .. } = child;
        let _ = write!(xml, "{:depth$}<{tag}", "");
        let attributes: Vec<_> = ATTRIBUTES.iter().filter_map(|name| child.child(name)).collect();
        for attribute in &attributes {
            let _ = write!(xml, " {}=\"{}\"", attribute.tag, escape(&attribute.text));
        }
        if child.children.len() == attributes.len() {
            let _ = writeln!(xml, ">{}</{tag}>", escape(text));
        } else {
            *xml += ">\n";
            write_children(child, depth + 1, xml);
            let _ = writeln!(xml, "{:depth$}</{tag}>", "");
        }
    }
}
