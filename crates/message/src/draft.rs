//! Writes native messages piece by piece, for a source that makes too many to build [`Headers`](crate::Headers) for each.

use crate::native::{Native, encode_body};
use crate::{Body, Envelope, Message, Value, Writer};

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
