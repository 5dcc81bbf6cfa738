//! From a client's XML to a frame. What the fields mean is left to the session's decoder.

use std::str::FromStr;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use trunkline_openwire::Utf;

use super::classes::{Class, Kind, PACKAGE, TEXT_MESSAGE};
use super::tree::{ELEMENTS_MAX, Tree};
use crate::pipe::CODE_AT;

/// As in the binary encoding. It also ends an object that refers to itself.
const NESTING_MAX: usize = 16;
/// An exception's text is cut to so many bytes, which fit a string however they are encoded.
const EXCEPTION_TEXT_BYTES_MAX: usize = 16_000;

struct Reading<'a> {
    tree: Tree<'a>,
    out: Vec<u8>,
    frame_bytes_max: usize,
    /// References let a small document stand for a huge one. This counts down the objects that it may still give.
    objects_left: usize,
    /// And this the text that may still be read.
    text_bytes_left: usize,
}

pub fn to_frame(xml: &str, frame_bytes_max: usize) -> Result<Vec<u8>, String> {
    let tree = Tree::parse(xml)?;
    let name = &tree.0[0].name;
    let class = name.strip_prefix(PACKAGE).and_then(Class::named).filter(|class| class.is_command());
    let class = class.ok_or_else(|| format!("<{name:.200}> is not a command"))?;
    let (out, text_bytes_left) = (vec![0; CODE_AT], 2 * xml.len() + (1 << 20));
    let mut reading = Reading { tree, out, frame_bytes_max, objects_left: ELEMENTS_MAX, text_bytes_left };
    reading.object(class, 0, 0)?;
    let size_bytes = (reading.out.len() - CODE_AT) as u32;
    reading.out[..CODE_AT].copy_from_slice(&size_bytes.to_be_bytes());
    Ok(reading.out)
}

impl Reading<'_> {
    fn object(&mut self, class: &Class, at: usize, depth: usize) -> Result<(), String> {
        if depth > NESTING_MAX || self.objects_left == 0 {
            return Err(format!("it has over {ELEMENTS_MAX} objects, or they nest over {NESTING_MAX} deep"));
        }
        self.objects_left -= 1;
        self.out.push(class.code);
        for (name, kind) in class.fields() {
            let child = self.tree.child(at, name).filter(|_| !name.is_empty());
            let read = match (child, name) {
                (None, "content") if class.code == TEXT_MESSAGE => self.unmarshalled_text(at),
                (None, "marshalledProperties") if self.tree.child(at, "properties").is_some() => {
                    Err("it is missing, and <properties> alone is not read".into())
                }
                _ => self.field(kind, child, depth),
            };
            read.map_err(|cause| if depth == 0 { format!("in {name} of {}, {cause}", class.name) } else { cause })?;
            if self.out.len() - CODE_AT > self.frame_bytes_max {
                return Err(format!("it is over the limit of {} bytes on a frame", self.frame_bytes_max));
            }
        }
        Ok(())
    }

    /// XStream leaves out a field that is null.
    fn field(&mut self, kind: Kind, at: Option<usize>, depth: usize) -> Result<(), String> {
        match kind {
            Kind::Bool => self.value::<bool>(at).map(|value| self.out.push(value.into())),
            Kind::Byte => self.value::<i8>(at).map(|value| self.out.extend(value.to_be_bytes())),
            Kind::Int => self.value::<i32>(at).map(|value| self.out.extend(value.to_be_bytes())),
            Kind::Long => self.value::<i64>(at).map(|value| self.out.extend(value.to_be_bytes())),
            _ => {
                self.out.push(at.is_some().into());
                at.map_or(Ok(()), |at| self.present(kind, at, depth))
            }
        }
    }

    fn present(&mut self, kind: Kind, written_at: usize, depth: usize) -> Result<(), String> {
        let stated = self.tree.0[written_at].class.clone();
        if kind == Kind::Throwable {
            let text = self.tree.child(written_at, "detailMessage").map(|at| self.tree.0[at].text.to_string());
            self.out.push(1);
            put_string(stated.as_deref().unwrap_or("java.lang.Throwable"), &mut self.out)?;
            self.out.push(text.is_some().into());
            let cut = text.as_ref().map(|text| &text[..text.floor_char_boundary(EXCEPTION_TEXT_BYTES_MAX)]);
            return cut.map_or(Ok(()), |text| put_string(text, &mut self.out));
        }
        let at = self.tree.follow(written_at)?;
        match kind {
            Kind::Text => {
                self.spend(at)?;
                put_string(&self.tree.0[at].text, &mut self.out)
            }
            Kind::Bytes => self.base64(at).map(|bytes| put_bytes(&bytes, &mut self.out)),
            Kind::Slice => {
                let data = self.tree.child(at, "data").map(|data| self.tree.follow(data)).transpose()?;
                let data = data.map(|data| self.base64(data)).transpose()?.unwrap_or_default();
                let offset = self.value::<usize>(self.tree.child(at, "offset"))?;
                let length = self.value::<usize>(self.tree.child(at, "length"))?;
                let bytes = data.get(offset..).and_then(|rest| rest.get(..length));
                put_bytes(bytes.ok_or("its offset and length lie outside its data")?, &mut self.out);
                Ok(())
            }
            Kind::Array => {
                let items = self.tree.0[at].children.iter().copied();
                let items: Vec<_> = items.filter(|item| self.tree.0[*item].name != "null").collect();
                self.out.extend((items.len() as u16).to_be_bytes());
                items.into_iter().try_for_each(|item| {
                    self.out.push(1);
                    self.object(class_of(&self.tree.0[item].name)?, self.tree.follow(item)?, depth + 1)
                })
            }
            _ => match (stated, kind) {
                (Some(name), _) => self.object(class_of(&name)?, at, depth + 1),
                (None, Kind::Of(name)) => self.object(Class::named(name).expect("it is listed"), at, depth + 1),
                (None, _) => Err("a class is missing".into()),
            },
        }
    }

    /// Clients before 5.8 send a text as it is.
    fn unmarshalled_text(&mut self, message: usize) -> Result<(), String> {
        let at = self.tree.child(message, "text");
        self.out.push(at.is_some().into());
        if let Some(at) = at {
            self.spend(at)?;
            let mut content = Vec::new();
            put_bytes(Utf::from(&*self.tree.0[at].text).as_bytes(), &mut content);
            put_bytes(&content, &mut self.out);
        }
        Ok(())
    }

    fn spend(&mut self, at: usize) -> Result<(), String> {
        let left = self.text_bytes_left.checked_sub(self.tree.0[at].text.len());
        left.map(|left| self.text_bytes_left = left).ok_or_else(|| "its references repeat too much of it".into())
    }

    fn value<T: FromStr + Default>(&mut self, at: Option<usize>) -> Result<T, String> {
        let Some(at) = at else { return Ok(T::default()) };
        self.spend(at)?;
        let text = self.tree.0[at].text.trim();
        text.parse().map_err(|_| format!("\"{text:.40}\" is no {}", std::any::type_name::<T>()))
    }

    fn base64(&mut self, at: usize) -> Result<Vec<u8>, String> {
        self.spend(at)?;
        let text = &self.tree.0[at].text;
        // XStream broke its lines before 1.4.11.
        let unbroken = |_| STANDARD.decode(text.split_ascii_whitespace().collect::<String>());
        STANDARD.decode(text.as_bytes()).or_else(unbroken).map_err(|error| format!("the bytes are not Base64: {error}"))
    }
}

fn class_of(name: &str) -> Result<&'static Class, String> {
    name.strip_prefix(PACKAGE).and_then(Class::named).ok_or_else(|| format!("the class {name:.200} has no place there"))
}

fn put_string(text: &str, out: &mut Vec<u8>) -> Result<(), String> {
    let text = Utf::from(text);
    let size_bytes = u16::try_from(text.as_bytes().len()).map_err(|_| "a string has over 65535 bytes")?;
    out.extend(size_bytes.to_be_bytes());
    out.extend_from_slice(text.as_bytes());
    Ok(())
}

fn put_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    out.extend((bytes.len() as u32).to_be_bytes());
    out.extend_from_slice(bytes);
}
