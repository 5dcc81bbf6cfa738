//! Writes and reads native messages piece by piece, where there are too many to build [`Headers`](crate::Headers) for
//! each.

use crate::native::{Native, encode_body};
use crate::value::TEXT_TAG;
use crate::{Body, Envelope, FormatId, Message, Reader, Value, Writer};

/// Its buffers serve one message after another.
#[derive(Default)]
pub struct Draft {
    properties: Vec<u8>,
    property_count: u64,
    bytes: Vec<u8>,
}

impl Draft {
    /// Forgets the properties so far.
    pub fn clear(&mut self) {
        self.properties.clear();
        self.property_count = 0;
    }

    /// Adds a property, whose name must be new.
    #[inline]
    pub fn property(&mut self, name: &str, value: &Value) {
        self.property_count += 1;
        self.properties.put_text(name);
        value.encode(&mut self.properties);
    }

    /// The same, for a [`Value::String`].
    #[inline]
    pub fn text_property(&mut self, name: &str, text: &str) {
        self.property_count += 1;
        self.properties.put_text(name);
        Value::encode_text(text, &mut self.properties);
    }

    pub fn finish(&mut self, envelope: Envelope, group_id: Option<&str>, body: &Body) -> Message {
        // No message id, correlation id, type or user id.
        let out = &mut self.bytes;
        out.clear();
        out.extend_from_slice(&[0; 4]);
        out.put_optional(group_id, Writer::put_text);
        // No group sequence or reply-to.
        out.extend_from_slice(&[0; 5]);
        out.put_varint(self.property_count);
        out.extend_from_slice(&self.properties);
        // No notice.
        out.push(0);
        encode_body(body, out);
        self.clear();
        Message::new(envelope, &Native, self.bytes.as_slice().into())
    }
}

/// A look into a message that is like those of a [`Draft`]: it has no header but its group, and no amendments.
pub struct Drafted<'a> {
    pub group_id: Option<&'a [u8]>,
    properties_left: u64,
    reader: Reader<'a>,
}

/// A property's value. Text is UTF-8.
pub enum Piece<'a> {
    Text(&'a [u8]),
    Other(Value),
}

impl<'a> Drafted<'a> {
    /// `None` for any other message.
    #[inline]
    pub fn of(message: &'a Message) -> Option<Self> {
        let is_plain = message.format() == FormatId::NATIVE && message.amendments().is_none();
        let mut reader = Reader::new(message.bytes().strip_prefix(&[0; 4]).filter(|_| is_plain)?);
        let group_id = reader.optional("group id", |reader| reader.sized("group id")).ok()?;
        let mut reader = Reader::new(reader.rest().strip_prefix(&[0; 5])?);
        Some(Self { group_id, properties_left: reader.varint("properties").ok()?, reader })
    }

    /// `None` after the last, or at one that is damaged.
    #[inline]
    pub fn next_property(&mut self) -> Option<(&'a [u8], Piece<'a>)> {
        let left = self.properties_left.checked_sub(1)?;
        let name = self.reader.sized("name").ok()?;
        let value = match self.reader.rest() {
            [TEXT_TAG, rest @ ..] => {
                self.reader = Reader::new(rest);
                Piece::Text(self.reader.sized("value").ok()?)
            }
            _ => Piece::Other(Value::decode(&mut self.reader, 0).ok()?),
        };
        self.properties_left = left;
        Some((name, value))
    }

    /// The body, if all properties have been read, there is no notice, and it is text.
    #[inline]
    pub fn into_text(self) -> Option<&'a [u8]> {
        let rest = self.reader.rest().strip_prefix(&[0, 1, 1]).filter(|_| self.properties_left == 0)?;
        Reader::new(rest).sized("body").ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Address, Headers, Serial};

    #[test]
    fn a_draft_gives_the_bytes_of_the_common_model() {
        let (envelope, body) =
            (Envelope::new(Address::topic("t"), Serial::default(), 1), Body::Text(Some("{}".into())));
        let mut headers = Headers { group_id: Some("bus".into()), ..Headers::default() };
        headers.properties.set("speed", Value::Float(1.5));
        headers.properties.set("name", "x");
        let mut draft = Draft::default();
        for _ in 0..2 {
            draft.property("speed", &Value::Float(1.5));
            draft.text_property("name", "x");
            let drafted = draft.finish(envelope.clone(), Some("bus"), &body);
            assert_eq!(drafted.bytes(), Message::native(envelope.clone(), &headers, &body).bytes());
        }
    }
}
