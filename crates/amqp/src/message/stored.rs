//! The stored form of an AMQP message, [`FormatId::AMQP`]. It is kept on disk, so a change needs a new layout number.
//!
//! | part | content |
//! |---|---|
//! | layout | one byte: 1 |
//! | flags | one byte: 1 the header had a time to live; 2 it had first-acquirer |
//! | priority | one byte, as sent: the envelope's stops at 9 |
//! | delivery count | four bytes, as sent |
//! | expiry | eight bytes: the properties' absolute expiry time, or 0 |
//! | sections | the sender's bytes, from the message annotations to the footer |

use std::sync::LazyLock;

use memchr::memmem::Finder;
use trunkline_message::{Address, Body, DEFAULT_PRIORITY, DecodeError, Envelope, Format, FormatId, Group, Headers};
use trunkline_message::{Message, Reader, Serial};

use super::sections::{Header, Properties, Sections};
use super::{DESTINATION_TYPE, SCHEDULE, to_common};
use crate::composite::Timestamp;

const LAYOUT: u8 = 1;
const PREFIX_BYTES: usize = 15;
const HAS_TTL: u8 = 1;
const FIRST_ACQUIRER: u8 = 2;
pub(super) const PRIORITY_MAX: u8 = 9;
/// Common to the annotations that delay a message.
const DELAY_PREFIX: &[u8] = b"x-opt-delivery-";

static DIRECTIVE_MARKS: LazyLock<[Finder<'static>; 2]> =
    LazyLock::new(|| [Finder::new("AMQ_"), Finder::new("ActiveMQ.Retain")]);
static JMSX_MARK: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new("JMSX"));
static USER_MARK: LazyLock<Finder<'static>> = LazyLock::new(|| Finder::new(trunkline_message::USER_ID));

pub static FORMAT: &dyn Format = &AmqpFormat;

struct AmqpFormat;

impl Format for AmqpFormat {
    fn id(&self) -> FormatId {
        FormatId::AMQP
    }

    fn headers(&self, bytes: &[u8]) -> Result<Headers, DecodeError> {
        to_common::headers(&Sections::split(Stored::read(bytes)?.sections)?)
    }

    fn body(&self, bytes: &[u8]) -> Result<Body, DecodeError> {
        to_common::body(&Sections::split(Stored::read(bytes)?.sections)?)
    }
}

pub(super) struct Stored<'a> {
    pub has_ttl: bool,
    pub first_acquirer: bool,
    pub priority: u8,
    pub delivery_count: u32,
    pub absolute_expiry_ms: u64,
    pub sections: &'a [u8],
}

impl<'a> Stored<'a> {
    #[inline]
    pub fn read(bytes: &'a [u8]) -> Result<Self, DecodeError> {
        let (mut reader, field) = (Reader::new(bytes), "AMQP layout");
        let [layout, flags, priority] = reader.array(field)?;
        if layout != LAYOUT {
            return Err(DecodeError::UnknownCode { field, code: layout.into() });
        }
        Ok(Self {
            has_ttl: flags & HAS_TTL != 0,
            first_acquirer: flags & FIRST_ACQUIRER != 0,
            priority,
            delivery_count: reader.u32(field)?,
            absolute_expiry_ms: reader.u64(field)?,
            sections: reader.rest(),
        })
    }
}

/// A message as a sender transferred it, found to be well formed.
pub struct Incoming<'a> {
    pub(super) sections: Sections<'a>,
    header: Header,
    properties: Properties<'a>,
}

impl<'a> Incoming<'a> {
    /// Checks all that travels on, so that no consumer is handed what it cannot decode.
    #[inline]
    pub fn read(payload: &'a [u8]) -> Result<Self, DecodeError> {
        let sections = Sections::split(payload)?;
        [sections.annotations, sections.properties, sections.application_properties, sections.footer]
            .into_iter()
            .chain(sections.body_sections())
            .try_for_each(|section| section.validate())?;
        Ok(Self { header: sections.header()?, properties: sections.properties()?, sections })
    }

    /// The size of the body's content, without the encoding of its sections.
    pub fn body_bytes(&self) -> usize {
        self.sections.body_sections().map(|section| section.data.len()).sum()
    }

    /// Where the message itself says that it goes, for the anonymous relay.
    pub fn to(&self) -> Option<Address> {
        self.sections.address(self.properties.to, DESTINATION_TYPE)
    }

    /// When a delayed message is due, if that is in the future. A repeating schedule is a directive instead.
    pub fn deliver_at_ms(&self, now_ms: u64) -> Option<u64> {
        if !self.mentions_delay() || self.sections.has_schedule() {
            return None;
        }
        let number = |key| u64::try_from(self.sections.annotations.get(key)?.integer()?).ok();
        let due_ms = number("x-opt-delivery-time").or_else(|| Some(now_ms.saturating_add(number(SCHEDULE[0].0)?)));
        due_ms.filter(|due_ms| *due_ms > now_ms)
    }

    #[inline]
    pub fn to_message(&self, destination: Address, serial: Serial, now_ms: u64) -> Message {
        let (header, properties) = (&self.header, &self.properties);
        let milliseconds = |time: Option<Timestamp>| time.map_or(0, |time| time.0.max(0).cast_unsigned());
        let absolute_expiry_ms = milliseconds(properties.absolute_expiry_time);
        let ttl_ms = header.ttl_ms.filter(|ttl_ms| *ttl_ms > 0);
        let priority = header.priority.unwrap_or(DEFAULT_PRIORITY);
        let names = self.sections.application_properties.data;
        let names_jmsx = !names.is_empty() && JMSX_MARK.find(names).is_some();
        let group = properties.group().or_else(|| names_jmsx.then(|| self.sections.jms_group())?);
        let envelope = Envelope {
            persistent: header.durable,
            priority: priority.min(PRIORITY_MAX),
            timestamp_ms: milliseconds(properties.creation_time),
            expires_ms: match ttl_ms {
                Some(ttl_ms) if absolute_expiry_ms == 0 => now_ms + u64::from(ttl_ms),
                _ => absolute_expiry_ms,
            },
            group: group.and_then(|(id, sequence)| Some(Group::new(id.text_bytes()?, sequence))),
            has_directives: DIRECTIVE_MARKS.iter().any(|mark| mark.find(names).is_some())
                || (self.mentions_delay() && self.sections.has_schedule()),
            has_reply_to: properties.reply_to.is_some(),
            names_user: properties.user_id.is_some() || (names_jmsx && USER_MARK.find(names).is_some()),
            ..Envelope::new(destination, serial, now_ms)
        };
        let flags = u8::from(ttl_ms.is_some()) * HAS_TTL + u8::from(header.first_acquirer) * FIRST_ACQUIRER;
        let mut bytes = Vec::with_capacity(PREFIX_BYTES + self.sections.onward.len());
        bytes.extend_from_slice(&[LAYOUT, flags, priority]);
        bytes.extend_from_slice(&header.delivery_count.unwrap_or(0).to_be_bytes());
        bytes.extend_from_slice(&absolute_expiry_ms.to_be_bytes());
        bytes.extend_from_slice(self.sections.onward);
        if let footer_bytes @ 1.. = self.sections.early_footer_bytes {
            // Proton-J reads nothing after a footer.
            let footer_start = bytes.len() - self.sections.body.len() - footer_bytes;
            bytes[footer_start..].rotate_left(footer_bytes);
        }
        Message::new(envelope, FORMAT, bytes.into())
    }

    fn mentions_delay(&self) -> bool {
        self.sections.annotations.entries().any(|(key, _)| key.data.starts_with(DELAY_PREFIX))
    }
}
