//! A stored message as a transfer's payload: a fresh header, then bytes that are only copied.

use trunkline_message::{DEFAULT_PRIORITY, DecodeError, FormatId, Message, Properties, Value};

use super::from_common::{self, USER_ID, put_entries, string, timestamp};
use super::sections::{Header, Sections};
use super::stored::{PRIORITY_MAX, Stored};
use super::{DESTINATION_TYPE, OLD_REPLY_TO_TYPE, REPLY_TO_TYPE};
use crate::{Composite, Encoded, Put, descriptor};

/// Appends a message of any format that has been delivered `redeliveries` times before.
#[inline]
pub fn put_message(out: &mut Vec<u8>, message: &Message, redeliveries: u32, now_ms: u64) -> Result<(), DecodeError> {
    let envelope = &message.envelope;
    let (mut priority, mut delivery_count, mut first_acquirer, mut has_ttl) =
        (envelope.priority, redeliveries, false, true);
    let sections = if message.format() == FormatId::AMQP {
        let stored = Stored::read(message.bytes())?;
        if stored.priority.min(PRIORITY_MAX) == priority {
            priority = stored.priority;
        }
        delivery_count = delivery_count.saturating_add(stored.delivery_count);
        first_acquirer = stored.first_acquirer && redeliveries == 0;
        has_ttl = stored.has_ttl || stored.absolute_expiry_ms != envelope.expires_ms;
        let has_stale_expiry = stored.absolute_expiry_ms != 0 && stored.absolute_expiry_ms != envelope.expires_ms;
        if has_stale_expiry || message.amendments().is_some() {
            message.converted(FormatId::AMQP, || amended(message, &stored))?
        } else {
            stored.sections
        }
    } else {
        message.converted(FormatId::AMQP, || from_common::sections(message))?
    };
    let remaining_ms = (has_ttl && envelope.expires_ms != 0).then(|| envelope.expires_ms.saturating_sub(now_ms).max(1));
    let header = Header {
        durable: envelope.persistent,
        priority: Some(priority).filter(|priority| *priority != DEFAULT_PRIORITY),
        ttl_ms: remaining_ms.and_then(|remaining_ms| remaining_ms.try_into().ok()),
        first_acquirer,
        delivery_count: Some(delivery_count).filter(|count| *count > 0),
    };
    header.encode(out);
    out.extend_from_slice(sections);
    Ok(())
}

/// Adds the kind of its `reply-to` to the message that `out` holds from `start`, unless its sender has said that.
/// Without it, Qpid JMS takes the address for one of the kind that it consumes from, whatever its prefix.
pub fn mark_reply_kind(out: &mut Vec<u8>, start: usize) -> Result<(), DecodeError> {
    let sections = Sections::split(&out[start..])?;
    if let Some(address) = sections.address(sections.properties()?.reply_to, REPLY_TO_TYPE)
        && [REPLY_TO_TYPE, OLD_REPLY_TO_TYPE].iter().all(|key| sections.annotations.get(key).is_none())
    {
        let mark = Properties(vec![(REPLY_TO_TYPE.to_owned(), Value::Byte(address.kind as i8))]);
        let (mut sent, mut marked) = (Vec::new(), Vec::new());
        put_section(&mut sent, sections.annotations);
        put_merged(&mut marked, descriptor::MESSAGE_ANNOTATIONS, sections.annotations, &mark, Put::put_symbol);
        let at = out.len() - sections.onward.len();
        out.splice(at..at + sent.len(), marked);
    }
    Ok(())
}

/// The sender's sections with the broker's changes. Whatever those do not touch keeps its bytes.
fn amended(message: &Message, stored: &Stored<'_>) -> Result<Vec<u8>, DecodeError> {
    let (envelope, sections) = (&message.envelope, Sections::split(stored.sections)?);
    let mut amendments = message.amendments().cloned().unwrap_or_default();
    let (id, to) = (envelope.serial.to_string(), envelope.destination.to_string());
    let user_id = amendments.properties.remove(USER_ID);
    let (sent, mut annotations) = (sections.properties()?, Properties::default());
    let mut properties = sent;
    if amendments.renamed {
        properties.message_id = Some(string(&id));
    }
    if amendments.original_destination.is_some() {
        properties.to = Some(string(&to));
        annotations.set(DESTINATION_TYPE, Value::Byte(envelope.destination.kind as i8));
    }
    if let Some(user_id) = &user_id {
        properties.user_id = user_id.as_str().map(str::as_bytes);
        // The sender's own must not stay among the application's properties.
        if sections.application_properties.get(USER_ID).is_some() {
            amendments.properties.set(USER_ID, Value::Null);
        }
    }
    if stored.absolute_expiry_ms != 0 {
        properties.absolute_expiry_time = timestamp(envelope.expires_ms);
    }
    let mut out = Vec::with_capacity(stored.sections.len() + 128);
    put_merged(&mut out, descriptor::MESSAGE_ANNOTATIONS, sections.annotations, &annotations, Put::put_symbol);
    if properties == sent {
        put_section(&mut out, sections.properties)
    } else {
        properties.encode(&mut out)
    }
    let own = sections.application_properties;
    put_merged(&mut out, descriptor::APPLICATION_PROPERTIES, own, &amendments.properties, Put::put_string);
    out.extend_from_slice(sections.body);
    put_section(&mut out, sections.footer);
    Ok(out)
}

fn put_section(out: &mut Vec<u8>, section: Encoded<'_>) {
    if !section.is_null() {
        section.write(out);
    }
}

/// A map section in which `changes` replace entries, or remove them if null.
fn put_merged(out: &mut Vec<u8>, code: u64, sent: Encoded<'_>, changes: &Properties, put_key: fn(&mut Vec<u8>, &str)) {
    if changes.is_empty() {
        return put_section(out, sent);
    }
    out.put_descriptor(code);
    out.put_map(|out| {
        let mut kept = 0;
        for (key, value) in sent.entries().filter(|(key, _)| key.text().is_none_or(|name| changes.get(name).is_none()))
        {
            key.write(out);
            value.write(out);
            kept += 1;
        }
        kept + put_entries(out, changes.iter().filter(|(_, value)| **value != Value::Null), put_key)
    });
}
