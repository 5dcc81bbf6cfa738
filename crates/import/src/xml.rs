//! Reads XML into elements. A document type is skipped, so no entity is ever defined, and nothing is fetched.

use std::path::Path;
use std::rc::Rc;

use quick_xml::Reader;
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};

use crate::ImportError;
use crate::files::Text;
use crate::node::{Attribute, Node};

/// Real files nest about a dozen deep.
pub const DEPTH_MAX: usize = 64;
pub const ELEMENTS_MAX: usize = 200_000;
const ATTRIBUTES_MAX: usize = 256;
const WESTERN_ENCODINGS: [&str; 4] = ["iso-8859-1", "iso8859-1", "latin1", "1252"];

/// Returns a node whose children are the top-level elements.
pub fn parse(path: &Path, content: &Text) -> Result<Node, ImportError> {
    let (text, file): (_, Rc<str>) = (&content.text, path.display().to_string().into());
    let declaration =
        text.find("<?xml").and_then(|at| text[at..].split("?>").next()).unwrap_or_default().to_lowercase();
    let is_garbled = content.is_legacy && !WESTERN_ENCODINGS.iter().any(|name| declaration.contains(name));
    let mut reader = Reader::from_str(text);
    reader.config_mut().expand_empty_elements = true;
    let (mut document, mut open) = (Node { file: file.clone(), ..Node::default() }, Vec::<Node>::new());
    let (mut line, mut counted, mut count) = (1, 0, 0);
    loop {
        let at = (reader.buffer_position() as usize).clamp(counted, text.len());
        line += text.as_bytes()[counted..at].iter().filter(|byte| **byte == b'\n').count();
        counted = at;
        let fail =
            |cause: &dyn std::fmt::Display| ImportError(crate::report::printable(&format!("{file}:{line}: {cause}")));
        let more = match reader.read_event().map_err(|error| fail(&error))? {
            Event::Start(tag) => {
                count += 1;
                if open.len() >= DEPTH_MAX || count > ELEMENTS_MAX {
                    return Err(fail(&format!(
                        "there are over {ELEMENTS_MAX} elements, or they nest over {DEPTH_MAX} deep"
                    )));
                }
                let node = element(&tag, is_garbled).map_err(|cause| fail(&cause))?;
                open.push(Node { file: file.clone(), line, ..node });
                continue;
            }
            Event::End(_) => {
                let closed = open.pop();
                open.last_mut().unwrap_or(&mut document).children.extend(closed);
                continue;
            }
            Event::Eof => {
                return open
                    .last()
                    .map_or(Ok(document), |node| Err(node.error(format!("<{}> is never closed", node.name))));
            }
            // Text outside the root, such as a title above the declaration, means nothing.
            _ if open.is_empty() => continue,
            Event::Text(more) => Ok(String::from_utf8_lossy(&more).into_owned()),
            Event::CData(more) => Ok(String::from_utf8_lossy(&more).into_owned()),
            Event::GeneralRef(name) => value(&format!("&{};", String::from_utf8_lossy(&name)), false),
            _ => continue,
        };
        let more = more.map_err(|cause| fail(&cause))?;
        open.last_mut().into_iter().for_each(|node| node.text += &more);
    }
}

fn element(tag: &BytesStart<'_>, is_garbled: bool) -> Result<Node, String> {
    let mut node = Node { name: local_name(tag.name().as_ref())?, ..Node::default() };
    for (count, attribute) in tag.attributes().enumerate() {
        let attribute =
            attribute.map_err(|error| format!("in <{}>: {error}; a value needs straight quotes", node.name))?;
        let key = attribute.key.as_ref();
        if count >= ATTRIBUTES_MAX {
            return Err(format!("<{}> has over {ATTRIBUTES_MAX} attributes", node.name));
        }
        let name = local_name(key)?;
        if !(key.starts_with(b"xml") || name.ends_with("chemaLocation")) {
            // XML turns the line breaks within a value into spaces.
            let written = String::from_utf8_lossy(&attribute.value).replace(['\n', '\t'], " ");
            let value =
                value(&written, is_garbled).map_err(|cause| format!("in {name} of <{}>: {cause}", node.name))?;
            node.attributes.push(Attribute::new(&name, &value));
        }
    }
    Ok(node)
}

fn local_name(name: &[u8]) -> Result<String, String> {
    let name = String::from_utf8_lossy(name);
    match name.chars().find(|letter| !(letter.is_alphanumeric() || "_-.:".contains(*letter))) {
        Some(letter) if letter.is_whitespace() || letter == '\u{200b}' => {
            Err("a tag holds a no-break or other special space, as web pages do; replace it with a plain one".into())
        }
        Some(letter) => Err(format!("a name in a tag holds {letter:?}; check the quotes and brackets")),
        None if name.is_empty() => Err("a tag has no name; write < as &lt;".into()),
        None => Ok(name.rsplit(':').next().unwrap_or_default().to_owned()),
    }
}

fn value(written: &str, is_garbled: bool) -> Result<String, String> {
    if is_garbled && !written.is_ascii() {
        return Err("the file is not UTF-8, nor declared as ISO-8859-1; save it as UTF-8".into());
    }
    let refusal = |error| format!("{error}; entities are never resolved, and a plain & is written &amp;");
    unescape(written).map(Into::into).map_err(refusal)
}
