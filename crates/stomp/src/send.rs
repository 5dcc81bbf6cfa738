//! Turns a SEND frame into a message.

use std::borrow::Cow;
use std::collections::HashSet;

use trunkline_message::{Address, Envelope, Group, Message, Serial};

use crate::Frame;
use crate::escape::unescape;
use crate::frame::{Slot, excerpt, parse_integer, split_line};
use crate::stored::{
    BYTES_BODY, Builder, JSON_MAP, StompFormat, XML_MAP, content_length_line_bytes, group_sequence, is_brokers_own,
};
use crate::transformation::{ERROR_HEADER, Syntax, check_sent};

/// A SEND that is refused. The connection can go on.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("The header {name} must be {expected}, not {value:?}")]
pub struct HeaderError {
    pub name: &'static str,
    expected: &'static str,
    value: String,
}

#[cold]
fn refuse(name: &'static str, expected: &'static str, value: &[u8]) -> HeaderError {
    HeaderError { name, expected, value: excerpt(value) }
}

impl Frame<'_> {
    /// With no `reply_to`, a `reply-to` header stays an ordinary property, as it does in ActiveMQ when it names no
    /// destination.
    #[inline]
    pub fn to_message(
        &self,
        destination: Address,
        reply_to: Option<Address>,
        serial: Serial,
        now_ms: u64,
    ) -> Result<Message, HeaderError> {
        let mut envelope = Envelope::new(destination, serial, now_ms);
        envelope.persistent = self.is_persistent()?;
        envelope.has_reply_to = reply_to.is_some();
        if let Some(priority) = self.integer(Slot::Priority, "priority")? {
            envelope.priority = priority.min(9) as u8;
        }
        envelope.expires_ms = self.integer(Slot::Expires, "expires")?.unwrap_or(0);
        envelope.timestamp_ms = self.integer(Slot::Timestamp, "timestamp")?.unwrap_or(now_ms);

        let has_length = self.slot(Slot::ContentLength).is_some();
        let length_bytes = if has_length { content_length_line_bytes(self.body.len()) } else { 0 };
        let mut stored =
            Builder::new(reply_to.as_ref(), self.head.other_bytes as usize + length_bytes + self.body.len());
        if let (None, Some(text)) = (&reply_to, self.slot(Slot::ReplyTo)) {
            stored.line(b"reply-to", &unescape(self.version, text));
        }
        let chosen = if self.head.other_bytes == 0 { None } else { self.copy_properties(&mut stored, &mut envelope)? };
        let is_bytes = chosen.map_or(has_length, |kind| kind == BodyKind::Bytes);
        if is_bytes {
            stored.flag(BYTES_BODY);
        }
        Ok(Message::new(envelope, &StompFormat, stored.finish(self.body, is_bytes || has_length).into()))
    }

    /// A word that is not understood is refused: taking it for `false` would lose the message in a crash.
    #[inline]
    fn is_persistent(&self) -> Result<bool, HeaderError> {
        let is_any = |value: &[u8], words: [&str; 2]| {
            words.iter().any(|word| value.trim_ascii().eq_ignore_ascii_case(word.as_bytes()))
        };
        match (self.slot(Slot::Persistent), self.slot(Slot::DeliveryMode)) {
            (None, None) => Ok(false),
            (Some(b"true"), _) => Ok(true),
            (Some(value), _) if is_any(value, ["true", "1"]) => Ok(true),
            (Some(value), _) if is_any(value, ["false", "0"]) => Ok(false),
            (Some(value), _) => Err(refuse("persistent", "true or false", value)),
            (_, Some(value)) if is_any(value, ["PERSISTENT", "2"]) => Ok(true),
            (_, Some(value)) if is_any(value, ["NON_PERSISTENT", "1"]) => Ok(false),
            (_, Some(value)) => Err(refuse("JMSDeliveryMode", "PERSISTENT or NON_PERSISTENT", value)),
        }
    }

    /// A negative number counts as 0, as it does in ActiveMQ.
    #[inline]
    fn integer(&self, slot: Slot, name: &'static str) -> Result<Option<u64>, HeaderError> {
        let Some(text) = self.slot(slot) else { return Ok(None) };
        let number = parse_integer(text).ok_or_else(|| refuse(name, "a whole number", text))?;
        Ok(Some(number.max(0).cast_unsigned()))
    }

    /// Stores the headers that have no slot. Returns the kind of body that `amq-msg-type` asks for.
    fn copy_properties(&self, stored: &mut Builder, envelope: &mut Envelope) -> Result<Option<BodyKind>, HeaderError> {
        let (mut kind, mut group_id, mut sequence, mut transformation) = (None, None, 0, None);
        let mut seen = Names::default();
        for (name, value) in self.lines().filter(|line| Slot::of_line(line).is_none()).map(split_line) {
            let name = match name {
                b"" | b"JMSXUserID" => continue,
                b"JMSCorrelationID" => Cow::Borrowed(&b"correlation-id"[..]),
                b"JMSType" => Cow::Borrowed(&b"type"[..]),
                _ if is_brokers_own(name) => continue,
                _ => unescape(self.version, name),
            };
            if !seen.insert(name.clone()) {
                continue;
            }
            let value = unescape(self.version, self.trim(value));
            stored.line(&name, &value);
            match &*name {
                b"amq-msg-type" => kind = Some(BodyKind::parse(&value)?),
                b"transformation" => transformation = Some(value),
                b"JMSXGroupID" => group_id = Some(value),
                b"JMSXGroupSeq" => {
                    sequence =
                        group_sequence(&value).ok_or_else(|| refuse("JMSXGroupSeq", "a 32-bit integer", &value))?;
                }
                name => {
                    envelope.has_directives |=
                        name.starts_with(b"AMQ_") || name == b"ActiveMQ.Retain" || name == b"_AMQ_DUPL_ID"
                }
            }
        }
        envelope.group = group_id.map(|id| Group::new(&id, sequence));
        // As in ActiveMQ, a body with a length is bytes, and one that cannot be transformed goes on as it is.
        if let Some(name) = transformation.filter(|_| self.slot(Slot::ContentLength).is_none()) {
            match check_sent(&String::from_utf8_lossy(&name), self.body) {
                Ok(Some(syntax)) => stored.flag(if syntax == Syntax::Json { JSON_MAP } else { XML_MAP }),
                Err(cause) if seen.insert(ERROR_HEADER.as_bytes().into()) => {
                    stored.line(ERROR_HEADER.as_bytes(), cause.as_bytes());
                }
                _ => {}
            }
        }
        Ok(kind)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum BodyKind {
    Text,
    Bytes,
}

impl BodyKind {
    fn parse(value: &[u8]) -> Result<Self, HeaderError> {
        match value.trim_ascii() {
            word if word.eq_ignore_ascii_case(b"text") => Ok(Self::Text),
            word if word.eq_ignore_ascii_case(b"bytes") => Ok(Self::Bytes),
            _ => Err(refuse("amq-msg-type", "text or bytes", value)),
        }
    }
}

/// A set of header names that allocates nothing for the usual few, and stays linear for a thousand.
#[derive(Default)]
struct Names<'a> {
    few: [&'a [u8]; 16],
    count: usize,
    rest: Option<HashSet<Cow<'a, [u8]>>>,
}

impl<'a> Names<'a> {
    /// Whether the name is new.
    fn insert(&mut self, name: Cow<'a, [u8]>) -> bool {
        if self.few[..self.count].contains(&&*name) {
            return false;
        }
        match name {
            Cow::Borrowed(name) if self.rest.is_none() && self.count < self.few.len() => {
                self.few[self.count] = name;
                self.count += 1;
                true
            }
            name => self.rest.get_or_insert_default().insert(name),
        }
    }
}
