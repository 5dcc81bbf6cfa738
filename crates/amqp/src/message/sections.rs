//! Finds the sections of a message (3.2).

use trunkline_message::{Address, AddressKind, DecodeError, Reader};

use super::{ADDRESS_KINDS, SCHEDULE};
use crate::composite::{Timestamp, composite};
use crate::value::invalid;
use crate::{Composite, Encoded, Symbol, descriptor as code};

composite!(HEADER Header {
    durable: bool,
    priority: Option<u8>,
    ttl_ms: Option<u32>,
    first_acquirer: bool,
    delivery_count: Option<u32>,
});

composite!(PROPERTIES Properties<'a> {
    message_id: Option<Encoded<'a>>,
    user_id: Option<&'a [u8]>,
    to: Option<Encoded<'a>>,
    subject: Option<Encoded<'a>>,
    reply_to: Option<Encoded<'a>>,
    correlation_id: Option<Encoded<'a>>,
    content_type: Option<Symbol<'a>>,
    content_encoding: Option<Symbol<'a>>,
    absolute_expiry_time: Option<Timestamp>,
    creation_time: Option<Timestamp>,
    group_id: Option<Encoded<'a>>,
    group_sequence: Option<u32>,
    reply_to_group_id: Option<Encoded<'a>>,
});

/// An absent section is null.
pub(crate) struct Sections<'a> {
    pub header: Encoded<'a>,
    pub annotations: Encoded<'a>,
    pub properties: Encoded<'a>,
    pub application_properties: Encoded<'a>,
    /// All the body's sections.
    pub body: &'a [u8],
    pub footer: Encoded<'a>,
    /// The size of a footer that comes before the body, where rhea writes it.
    pub early_footer_bytes: usize,
    /// What travels on: everything after the header and the delivery annotations.
    pub onward: &'a [u8],
}

impl<'a> Sections<'a> {
    /// Checks the sections' order and types, but not what they hold.
    #[inline]
    pub fn split(payload: &'a [u8]) -> Result<Self, DecodeError> {
        let mut sections = Self {
            header: Encoded::NULL,
            annotations: Encoded::NULL,
            properties: Encoded::NULL,
            application_properties: Encoded::NULL,
            body: &[],
            footer: Encoded::NULL,
            early_footer_bytes: 0,
            onward: payload,
        };
        let field = "a section of the message";
        let (mut reader, mut previous) = (Reader::new(payload), 0);
        while !reader.is_empty() {
            let start = payload.len() - reader.rest().len();
            let section = Encoded::read(&mut reader)?;
            let code = section.descriptor().ok_or(invalid(field, "it has no known descriptor"))?;
            let is_map = section.is_map() || section.code == crate::value::NULL;
            let (has_its_type, slot) = match code {
                code::HEADER => (section.is_list(), Some(&mut sections.header)),
                code::DELIVERY_ANNOTATIONS => (is_map, None),
                code::MESSAGE_ANNOTATIONS => (is_map, Some(&mut sections.annotations)),
                code::PROPERTIES => (section.is_list(), Some(&mut sections.properties)),
                code::APPLICATION_PROPERTIES => (is_map, Some(&mut sections.application_properties)),
                code::DATA => (section.binary().is_some(), None),
                code::AMQP_SEQUENCE => (section.is_list(), None),
                code::AMQP_VALUE => (true, None),
                code::FOOTER => (is_map, Some(&mut sections.footer)),
                _ => return Err(DecodeError::UnknownCode { field, code }),
            };
            if let Some(slot) = slot {
                *slot = section;
            }
            let is_body = (code::DATA..=code::AMQP_VALUE).contains(&code);
            let continues_body = is_body && !sections.body.is_empty();
            let is_in_order = match previous {
                _ if continues_body => code == previous && code != code::AMQP_VALUE,
                code::FOOTER => is_body,
                _ => code > previous && sections.early_footer_bytes == 0,
            };
            if !has_its_type {
                return Err(invalid(field, "it has the wrong type"));
            } else if !is_in_order {
                return Err(invalid(field, "it is repeated or out of order"));
            } else if is_body {
                sections.body = &payload[start - sections.body.len()..payload.len() - reader.rest().len()];
            } else if code <= code::DELIVERY_ANNOTATIONS {
                sections.onward = reader.rest();
            } else if code == code::FOOTER && sections.body.is_empty() {
                sections.early_footer_bytes = payload.len() - reader.rest().len() - start;
            }
            previous = code;
        }
        Ok(sections)
    }

    pub fn header(&self) -> Result<Header, DecodeError> {
        if self.header.is_null() { Ok(Header::default()) } else { Header::decode(self.header) }
    }

    #[inline]
    pub fn properties(&self) -> Result<Properties<'a>, DecodeError> {
        if self.properties.is_null() { Ok(Properties::default()) } else { Properties::decode(self.properties) }
    }

    pub fn body_sections(&self) -> impl Iterator<Item = Encoded<'a>> + use<'a> {
        let mut reader = Reader::new(self.body);
        std::iter::from_fn(move || if reader.is_empty() { None } else { Encoded::read(&mut reader).ok() })
    }

    /// Reads `to` or `reply-to`. The annotation `kind_key` says what a plain name is.
    pub fn address(&self, field: Option<Encoded<'_>>, kind_key: &str) -> Option<Address> {
        let text = field?.text().filter(|text| !text.is_empty())?;
        let kind = self.annotations.get(kind_key).and_then(|kind| ADDRESS_KINDS.get(kind.integer()? as usize));
        Some(Address::parse(text, kind.copied().unwrap_or(AddressKind::Queue)))
    }

    /// The group and the number in it, from a sender that writes them as JMS's properties rather than as AMQP's fields.
    pub fn jms_group(&self) -> Option<(Encoded<'a>, i32)> {
        let id = self.application_properties.get("JMSXGroupID")?;
        let sequence = self.application_properties.get("JMSXGroupSeq").and_then(|sequence| sequence.integer());
        Some((id, sequence.and_then(|sequence| sequence.try_into().ok()).unwrap_or(0)))
    }

    /// Whether the annotations ask for more than one delay.
    pub fn has_schedule(&self) -> bool {
        SCHEDULE[1..].iter().any(|(annotation, _)| self.annotations.get(annotation).is_some())
    }
}

impl<'a> Properties<'a> {
    /// The group and the number in it.
    pub fn group(&self) -> Option<(Encoded<'a>, i32)> {
        Some((self.group_id?, self.group_sequence.unwrap_or(0).cast_signed()))
    }
}
