//! A decoded frame, borrowed from the input.

use std::borrow::Cow;

use memchr::memchr;

use crate::Version;
use crate::escape::unescape_text;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Command {
    /// CONNECT, or its other name, STOMP.
    Connect,
    Send,
    Subscribe,
    Unsubscribe,
    Ack,
    Nack,
    Begin,
    Commit,
    Abort,
    Disconnect,
    Connected,
    Message,
    Receipt,
    Error,
}

impl Command {
    #[inline]
    pub(crate) fn parse(name: &[u8]) -> Option<Self> {
        Some(match name {
            b"SEND" => Self::Send,
            b"CONNECT" | b"STOMP" => Self::Connect,
            // ActiveMQ has always taken the short forms.
            b"SUBSCRIBE" | b"SUB" => Self::Subscribe,
            b"UNSUBSCRIBE" | b"UNSUB" => Self::Unsubscribe,
            b"ACK" => Self::Ack,
            b"NACK" => Self::Nack,
            b"BEGIN" => Self::Begin,
            b"COMMIT" => Self::Commit,
            b"ABORT" => Self::Abort,
            b"DISCONNECT" => Self::Disconnect,
            b"CONNECTED" => Self::Connected,
            b"MESSAGE" => Self::Message,
            b"RECEIPT" => Self::Receipt,
            b"ERROR" => Self::Error,
            _ => return None,
        })
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Connect => "CONNECT",
            Self::Send => "SEND",
            Self::Subscribe => "SUBSCRIBE",
            Self::Unsubscribe => "UNSUBSCRIBE",
            Self::Ack => "ACK",
            Self::Nack => "NACK",
            Self::Begin => "BEGIN",
            Self::Commit => "COMMIT",
            Self::Abort => "ABORT",
            Self::Disconnect => "DISCONNECT",
            Self::Connected => "CONNECTED",
            Self::Message => "MESSAGE",
            Self::Receipt => "RECEIPT",
            Self::Error => "ERROR",
        }
    }

    /// The handshake comes before a version is agreed, so it is always written as in 1.0.
    #[inline]
    pub(crate) fn escaping(self, agreed: Version) -> Version {
        if matches!(self, Self::Connect | Self::Connected) { Version::V1_0 } else { agreed }
    }
}

/// The headers whose place the decoder notes as it passes them.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Slot {
    Destination,
    ContentLength,
    Receipt,
    Transaction,
    ReplyTo,
    Persistent,
    DeliveryMode,
    Priority,
    Expires,
    Timestamp,
}

impl Slot {
    const COUNT: usize = Self::Timestamp as usize + 1;

    /// Recognises a line by its start, which spares a search for the colon. Returns the value's offset too.
    #[inline]
    pub(crate) fn of_line(line: &[u8]) -> Option<(Self, usize)> {
        let named = |prefix: &[u8], slot| line.starts_with(prefix).then_some((slot, prefix.len()));
        match line.first()? {
            b'd' => named(b"destination:", Self::Destination),
            b'c' => named(b"content-length:", Self::ContentLength),
            b'r' => named(b"receipt:", Self::Receipt).or_else(|| named(b"reply-to:", Self::ReplyTo)),
            b'p' => named(b"persistent:", Self::Persistent).or_else(|| named(b"priority:", Self::Priority)),
            b't' => named(b"transaction:", Self::Transaction).or_else(|| named(b"timestamp:", Self::Timestamp)),
            b'e' => named(b"expires:", Self::Expires),
            b'J' => named(b"JMSDeliveryMode:", Self::DeliveryMode)
                .or_else(|| named(b"JMSPriority:", Self::Priority))
                .or_else(|| named(b"JMSExpiration:", Self::Expires))
                .or_else(|| named(b"JMSTimestamp:", Self::Timestamp)),
            _ => None,
        }
    }
}

/// What one pass over the headers found. Offsets count from the start of the frame.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Head {
    /// The start and end of each slot's value; an end of 0 means that the header is absent.
    pub(crate) slots: [(u32, u32); Slot::COUNT],
    pub(crate) lines_start: u32,
    /// The size of the lines that have no slot.
    pub(crate) other_bytes: u32,
    /// Whether a CR before a line feed belongs to the line's end.
    pub(crate) strips_cr: bool,
}

impl Head {
    #[inline]
    pub(crate) fn value<'a>(&self, slot: Slot, frame: &'a [u8]) -> Option<&'a [u8]> {
        let (start, end) = self.slots[slot as usize];
        (end != 0).then(|| &frame[start as usize..end as usize])
    }
}

/// Where a header is repeated, every accessor gives the first.
#[derive(Debug, Clone, Copy)]
pub struct Frame<'a> {
    pub command: Command,
    pub body: &'a [u8],
    /// The command and the headers.
    pub(crate) text: &'a [u8],
    pub(crate) head: Head,
    pub(crate) version: Version,
}

impl<'a> Frame<'a> {
    /// Finds any header with a scan.
    pub fn header(&self, name: &str) -> Option<Cow<'a, str>> {
        let (_, value) = self.raw_headers().find(|(raw, _)| self.decode(raw) == name)?;
        Some(self.decode(value))
    }

    /// A header's bytes as they came, with any spaces around them.
    pub fn exact_header(&self, name: &str) -> Option<&'a [u8]> {
        self.lines().map(split_line).find(|(raw, _)| *raw == name.as_bytes()).map(|(_, value)| value)
    }

    /// Every header in order, repeats included.
    pub fn headers(&self) -> impl Iterator<Item = (Cow<'a, str>, Cow<'a, str>)> {
        self.raw_headers().map(|(name, value)| (self.decode(name), self.decode(value)))
    }

    /// The destination still escaped: the cheapest key for a cache of resolved destinations.
    #[inline]
    pub fn raw_destination(&self) -> Option<&'a [u8]> {
        self.slot(Slot::Destination)
    }

    #[inline]
    pub fn destination(&self) -> Option<Cow<'a, str>> {
        self.slot_text(Slot::Destination)
    }

    #[inline]
    pub fn reply_to(&self) -> Option<Cow<'a, str>> {
        self.slot_text(Slot::ReplyTo)
    }

    #[inline]
    pub fn receipt(&self) -> Option<Cow<'a, str>> {
        self.slot_text(Slot::Receipt)
    }

    #[inline]
    pub fn transaction(&self) -> Option<Cow<'a, str>> {
        self.slot_text(Slot::Transaction)
    }

    #[inline]
    pub(crate) fn slot(&self, slot: Slot) -> Option<&'a [u8]> {
        self.head.value(slot, self.text).map(|value| self.trim(value))
    }

    pub(crate) fn lines(&self) -> impl Iterator<Item = &'a [u8]> {
        Lines { rest: &self.text[self.head.lines_start as usize..], strips_cr: self.head.strips_cr }
    }

    /// ActiveMQ trims values under 1.0 only.
    #[inline]
    pub(crate) fn trim(&self, value: &'a [u8]) -> &'a [u8] {
        if self.version == Version::V1_0 { value.trim_ascii() } else { value }
    }

    #[inline]
    fn slot_text(&self, slot: Slot) -> Option<Cow<'a, str>> {
        self.slot(slot).map(|value| self.decode(value))
    }

    fn raw_headers(&self) -> impl Iterator<Item = (&'a [u8], &'a [u8])> {
        self.lines().map(split_line).map(|(name, value)| (name, self.trim(value)))
    }

    fn decode(&self, raw: &'a [u8]) -> Cow<'a, str> {
        unescape_text(self.version, raw)
    }
}

/// Header lines up to the blank one, after which `rest` is the body.
pub(crate) struct Lines<'a> {
    pub(crate) rest: &'a [u8],
    pub(crate) strips_cr: bool,
}

impl<'a> Iterator for Lines<'a> {
    type Item = &'a [u8];

    #[inline]
    fn next(&mut self) -> Option<&'a [u8]> {
        let end = memchr(b'\n', self.rest)?;
        let line = without_cr(&self.rest[..end], self.strips_cr);
        self.rest = &self.rest[end + 1..];
        (!line.is_empty()).then_some(line)
    }
}

#[inline]
pub(crate) fn without_cr(line: &[u8], strips_cr: bool) -> &[u8] {
    match line {
        [rest @ .., b'\r'] if strips_cr || rest.is_empty() => rest,
        _ => line,
    }
}

/// As in ActiveMQ, a line without a colon is a name with an empty value.
#[inline]
pub(crate) fn split_line(line: &[u8]) -> (&[u8], &[u8]) {
    match line.iter().position(|&byte| byte == b':') {
        Some(colon) => (&line[..colon], &line[colon + 1..]),
        None => (line, &[]),
    }
}

/// Quotes the start of a peer's bytes for an error message.
pub(crate) fn excerpt(bytes: &[u8]) -> String {
    const SHOWN_BYTES_MAX: usize = 64;
    String::from_utf8_lossy(&bytes[..bytes.len().min(SHOWN_BYTES_MAX)]).into_owned()
}

/// Reads a decimal as Java's `Long.parseLong` does, but allows spaces around it.
#[inline]
pub(crate) fn parse_integer(text: &[u8]) -> Option<i64> {
    let (sign, digits) = match text.trim_ascii() {
        [b'-', digits @ ..] => (-1, digits),
        [b'+', digits @ ..] | digits => (1, digits),
    };
    digits.first()?;
    digits.iter().try_fold(0_i64, |number, byte| {
        let digit = byte.is_ascii_digit().then(|| i64::from(byte - b'0'))?;
        number.checked_mul(10)?.checked_add(sign * digit)
    })
}
