//! From a frame of the session's to the XML that a client reads.

use std::borrow::Cow;
use std::fmt::{Display, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use trunkline_message::{DecodeError, Reader};
use trunkline_openwire::Utf;

use super::Exceptions;
use super::classes::{CLASSES, Class, Kind, PACKAGE};
use crate::pipe::CODE_AT;

/// The exceptions that keep their class. Any other, such as one that a message has brought along, becomes plain.
const EXCEPTIONS: &str = "java.io.IOException java.lang.SecurityException javax.transaction.xa.XAException \
    javax.jms.JMSException javax.jms.IllegalStateException javax.jms.InvalidClientIDException \
    javax.jms.InvalidDestinationException javax.jms.InvalidSelectorException javax.jms.JMSSecurityException \
    javax.jms.MessageFormatException javax.jms.ResourceAllocationException javax.jms.TransactionRolledBackException";

struct Writing<'a> {
    reader: Reader<'a>,
    out: String,
    exceptions: Exceptions,
}

pub fn to_xml(frame: &[u8], exceptions: Exceptions) -> Result<String, DecodeError> {
    let out = String::with_capacity(frame.len() / 3 * 4 + 2048);
    let mut writing = Writing { reader: Reader::new(frame), out, exceptions };
    writing.reader.take(CODE_AT, "size")?;
    writing.object(None)?;
    Ok(writing.out)
}

impl<'a> Writing<'a> {
    /// One that is no field's goes under the name of its class.
    fn object(&mut self, field: Option<&'static str>) -> Result<(), DecodeError> {
        let code = self.reader.u8("type")?;
        let class: Option<&Class> = CLASSES.iter().find(|class| class.code == code);
        let class = class.ok_or(DecodeError::UnknownCode { field: "type", code: code.into() })?;
        let name = class.name;
        let _ = match field {
            Some(field) => write!(self.out, "<{field} class=\"{PACKAGE}{name}\">"),
            None => write!(self.out, "<{PACKAGE}{name}>"),
        };
        for (name, kind) in class.fields() {
            let start = self.out.len();
            self.field(name, kind)?;
            if name.is_empty() {
                self.out.truncate(start);
            }
        }
        if class.is_destination() {
            self.out += "<null/>";
        }
        let _ = match field {
            Some(field) => write!(self.out, "</{field}>"),
            None => write!(self.out, "</{PACKAGE}{name}>"),
        };
        Ok(())
    }

    fn field(&mut self, name: &'static str, kind: Kind) -> Result<(), DecodeError> {
        match kind {
            Kind::Bool => self.flag(name).map(|value| self.element(name, value)),
            Kind::Byte => self.reader.i8(name).map(|value| self.element(name, value)),
            Kind::Int => self.reader.i32(name).map(|value| self.element(name, value)),
            Kind::Long => self.reader.i64(name).map(|value| self.element(name, value)),
            _ if !self.flag(name)? => Ok(()),
            Kind::Text => self.string(name).map(|text| self.element(name, escaped(&text))),
            Kind::Bytes => self.bytes(name).map(drop),
            Kind::Slice => {
                let _ = write!(self.out, "<{name}>");
                let length = self.bytes("data")?;
                let _ = write!(self.out, "<offset>0</offset><length>{length}</length></{name}>");
                Ok(())
            }
            Kind::Throwable => self.exception(name),
            Kind::Of(_) | Kind::Any => self.object(Some(name)),
            Kind::Array => {
                let _ = write!(self.out, "<{name}>");
                for _ in 0..self.reader.u16(name)? {
                    if self.flag(name)? {
                        self.object(None)?;
                    }
                }
                let _ = write!(self.out, "</{name}>");
                Ok(())
            }
        }
    }

    fn exception(&mut self, name: &'static str) -> Result<(), DecodeError> {
        let mut part = || if self.flag(name)? { self.string(name) } else { Ok(String::new()) };
        let (class, text) = (part()?, part()?);
        let (class, text): (Cow<'_, str>, _) = match self.exceptions {
            Exceptions::Javax if EXCEPTIONS.split(' ').any(|known| known == class) => (class.into(), text),
            Exceptions::Jakarta if EXCEPTIONS.split(' ').any(|known| known == class) => {
                (class.replace("javax.jms.", "jakarta.jms.").into(), text)
            }
            _ => ("java.lang.Exception".into(), format!("{}: {text}", class.rsplit('.').next().unwrap_or_default())),
        };
        let _ = write!(self.out, "<{name} class=\"{class}\">");
        self.element("detailMessage", escaped(&text));
        let _ = write!(self.out, "<stackTrace/><suppressedExceptions class=\"empty-list\"/></{name}>");
        Ok(())
    }

    fn flag(&mut self, name: &'static str) -> Result<bool, DecodeError> {
        Ok(self.reader.u8(name)? != 0)
    }

    fn string(&mut self, name: &'static str) -> Result<String, DecodeError> {
        let size_bytes = self.reader.u16(name)?;
        Ok(Utf::borrowed(self.reader.take(size_bytes.into(), name)?).to_str().into_owned())
    }

    /// Returns how many it has written.
    fn bytes(&mut self, name: &'static str) -> Result<usize, DecodeError> {
        let size_bytes = self.reader.u32(name)? as usize;
        let bytes = self.reader.take(size_bytes, name)?;
        let _ = write!(self.out, "<{name}>");
        STANDARD.encode_string(bytes, &mut self.out);
        let _ = write!(self.out, "</{name}>");
        Ok(size_bytes)
    }

    fn element(&mut self, name: &str, content: impl Display) {
        let _ = write!(self.out, "<{name}>{content}</{name}>");
    }
}

fn escaped(text: &str) -> impl Display {
    std::fmt::from_fn(move |f| {
        text.chars().try_for_each(|character| match character {
            '<' | '>' | '&' | '\0'..' ' | '\u{7f}'..='\u{9f}' | '\u{fffe}' | '\u{ffff}' => {
                write!(f, "&#x{:x};", u32::from(character))
            }
            _ => f.write_char(character),
        })
    })
}
