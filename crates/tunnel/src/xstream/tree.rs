//! The elements of one command, and the references between them.

use std::borrow::Cow;

use quick_xml::Reader;
use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::{BytesStart, Event};

use super::classes::is_listed;

/// A message has about fifty. Those within its properties and its exceptions are not kept, and so not counted.
pub(super) const ELEMENTS_MAX: usize = 2048;
/// Room for an exception with a long chain of causes.
const DEPTH_MAX: usize = 512;
const TAG_BYTES_MAX: usize = 2048;

#[derive(Default)]
pub(super) struct Element<'a> {
    pub name: String,
    pub class: Option<String>,
    pub text: Cow<'a, str>,
    pub children: Vec<usize>,
    /// Of an object that was written before: the path from here to there.
    reference: Option<String>,
    parent: usize,
}

/// The first element is the root.
pub(super) struct Tree<'a>(pub Vec<Element<'a>>);

/// What is made of an element's children.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Within {
    Kept,
    /// They are checked against the list, and dropped.
    Properties,
    /// An application's exception may be of any class, and have any fields. Only its name and its text are kept.
    Exception,
    Ignored,
}

impl<'a> Tree<'a> {
    pub fn parse(xml: &'a str) -> Result<Self, String> {
        let mut reader = Reader::from_str(xml);
        reader.config_mut().expand_empty_elements = true;
        let (mut tree, mut open) = (Self(Vec::new()), Vec::<(Option<usize>, Within)>::new());
        loop {
            let text = match reader.read_event().map_err(|error| format!("it is not XML: {error}"))? {
                Event::Start(_) if open.len() >= DEPTH_MAX => return Err(format!("it nests over {DEPTH_MAX} deep")),
                Event::Start(_) if open.is_empty() && !tree.0.is_empty() => return Err("it has two commands".into()),
                Event::Start(tag) => {
                    open.push(tree.start(&tag, open.last().copied().unwrap_or((Some(0), Within::Kept)))?);
                    continue;
                }
                Event::End(_) => {
                    open.pop();
                    continue;
                }
                Event::Eof if tree.0.is_empty() => return Err("it is not XML: there is no element".into()),
                Event::Eof if open.is_empty() => return Ok(tree),
                Event::Eof => return Err("it ends inside an element".into()),
                Event::DocType(_) => return Err("it has a document type, which is never read".into()),
                Event::Text(text) => text.decode().map_err(|error| error.to_string())?,
                Event::CData(text) => text.decode().map_err(|error| error.to_string())?,
                Event::GeneralRef(name) => entity(&String::from_utf8_lossy(&name))?,
                _ => continue,
            };
            if let Some((Some(at), _)) = open.last() {
                match &mut tree.0[*at].text {
                    earlier if earlier.is_empty() => *earlier = text,
                    earlier => earlier.to_mut().push_str(&text),
                }
            }
        }
    }

    fn start(
        &mut self,
        tag: &BytesStart<'_>,
        outer: (Option<usize>, Within),
    ) -> Result<(Option<usize>, Within), String> {
        if tag.len() > TAG_BYTES_MAX {
            return Err(format!("a tag has over {TAG_BYTES_MAX} bytes"));
        }
        let mut element = Element { name: String::from_utf8_lossy(tag.name().as_ref()).into(), ..Element::default() };
        let (is_kept, within) = match (outer.1, &*element.name) {
            (Within::Kept, "properties") => (true, Within::Properties),
            (Within::Kept, "poisonCause" | "exception") => (true, Within::Exception),
            (Within::Kept, _) => (true, Within::Kept),
            (Within::Properties, _) => (false, Within::Properties),
            (Within::Exception, "detailMessage") => (true, Within::Ignored),
            (Within::Exception | Within::Ignored, _) => return Ok((None, Within::Ignored)),
        };
        let check = |class: &str| match is_listed(class) {
            true => Ok(()),
            false => Err(format!("it names the class {class:.200}, which is not one of OpenWire's")),
        };
        check(&element.name)?;
        for attribute in tag.attributes() {
            let attribute = attribute.map_err(|error| format!("it is not XML: {error}"))?;
            let value = String::from_utf8_lossy(&attribute.value).into_owned();
            let key = attribute.key.as_ref();
            if matches!(key, b"class" | b"resolves-to" | b"defined-in") && within != Within::Exception {
                check(&value)?;
            }
            match key {
                b"class" => element.class = Some(value),
                b"reference" => element.reference = Some(value),
                _ => {}
            }
        }
        let (Some(parent), true) = (outer.0, is_kept) else { return Ok((None, within)) };
        let at = self.0.len();
        if at >= ELEMENTS_MAX {
            return Err(format!("it has over {ELEMENTS_MAX} elements"));
        }
        self.0.get_mut(parent).into_iter().for_each(|parent| parent.children.push(at));
        self.0.push(Element { parent, ..element });
        Ok((Some(at), within))
    }

    pub fn child(&self, parent: usize, name: &str) -> Option<usize> {
        self.0[parent].children.iter().copied().find(|child| self.0[*child].name == name)
    }

    /// The element that holds this one's content. A path is such as `../messageId/producerId` or `../cluster/a.B[2]`.
    pub fn follow(&self, from: usize) -> Result<usize, String> {
        let Some(path) = &self.0[from].reference else { return Ok(from) };
        let step = |at: usize, step: &str| {
            if step == ".." {
                return (at > 0).then_some(self.0[at].parent);
            }
            let (name, place) = step.strip_suffix(']').and_then(|step| step.split_once('[')).unwrap_or((step, "1"));
            let mut named = self.0[at].children.iter().copied().filter(|child| self.0[*child].name == name);
            named.nth(place.parse::<usize>().ok()?.checked_sub(1)?)
        };
        let target = (path.split('/').count() <= 16).then(|| path.split('/').try_fold(from, step)).flatten();
        target.filter(|at| self.0[*at].reference.is_none()).ok_or_else(|| format!("{path:.200} refers to nothing"))
    }
}

/// XStream writes any character as a number, even those that XML forbids.
fn entity(name: &str) -> Result<Cow<'static, str>, String> {
    let code = match name.strip_prefix('#') {
        Some(number) => {
            number.strip_prefix('x').map_or_else(|| number.parse(), |hex| u32::from_str_radix(hex, 16)).ok()
        }
        None => None,
    };
    let character = code.map(|code| char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER).to_string().into());
    character.or(resolve_xml_entity(name).map(Cow::Borrowed)).ok_or_else(|| format!("&{name:.40}; is not known"))
}
