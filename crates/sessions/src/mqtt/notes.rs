//! The state of a session that outlasts its connection, as notes in the log. `docs/mqtt.md` gives their layout.

use std::cmp::Reverse;

use trunkline_broker::{Client, Note};
use trunkline_message::{DecodeError, Reader, Writer};
use trunkline_mqtt::{Options, QoS, Reason, Version, Violation};

use super::refusal;

/// The first byte of every value.
const LAYOUT: u8 = 1;
const FILTER: u8 = b'f';
const RECEIVED: u8 = b'r';
const SENT: u8 = b's';

/// Writes nothing for a session that ends with its connection.
#[derive(Default)]
pub(super) struct Notes {
    pub is_kept: bool,
}

/// A delivery whose packet id the client may remember.
#[derive(Clone, Copy)]
pub(super) struct SentNote {
    pub id: u16,
    pub qos: QoS,
    /// The message's key in the inbox.
    pub key: u64,
}

#[derive(Default)]
pub(super) struct Recalled {
    pub filters: Vec<(String, Options, Option<u32>)>,
    /// QoS 2 messages from the client that it has not released.
    pub received: Vec<u16>,
    pub sent: Vec<SentNote>,
}

impl Notes {
    pub fn recall(client: &mut Client) -> Result<Recalled, Violation> {
        let (prefix, mut recalled) = (client.leased_key(&[]), Recalled::default());
        for (key, value) in client.notes(&prefix) {
            recalled.add(&key[prefix.len()..], &value).map_err(|error| {
                Violation::new(Reason::SERVER_UNAVAILABLE, format!("the stored session cannot be read: {error}"))
            })?;
        }
        recalled.sent.sort_unstable_by_key(|sent| sent.key);
        // The highest QoS first, so that such a session never starts to stream.
        recalled.filters.sort_by_key(|(_, options, _)| Reverse(options.qos));
        Ok(recalled)
    }

    pub fn keep_filter(
        &self,
        text: &str,
        options: Options,
        id: Option<u32>,
        client: &mut Client,
    ) -> Result<(), Violation> {
        let mut value = vec![LAYOUT, options.to_byte()];
        value.put_varint(id.unwrap_or(0).into());
        self.put(FILTER, text.as_bytes(), Some(value), client)
    }

    pub fn forget_filter(&self, text: &str, client: &mut Client) -> Result<(), Violation> {
        self.put(FILTER, text.as_bytes(), None, client)
    }

    /// The note to store with a QoS 2 message, by the same record.
    pub fn received(&self, id: u16, client: &Client) -> Option<Note> {
        self.is_kept.then(|| (key(RECEIVED, &id.to_be_bytes(), client), Some(vec![LAYOUT])))
    }

    pub fn forget_received(&self, id: u16, client: &mut Client) -> Result<(), Violation> {
        self.put(RECEIVED, &id.to_be_bytes(), None, client)
    }

    pub fn keep_sent(&self, sent: SentNote, client: &mut Client) -> Result<(), Violation> {
        let mut value = vec![LAYOUT, sent.qos as u8];
        value.put_varint(sent.key);
        self.put(SENT, &sent.id.to_be_bytes(), Some(value), client)
    }

    pub fn forget_sent(&self, id: u16, client: &mut Client) -> Result<(), Violation> {
        self.put(SENT, &id.to_be_bytes(), None, client)
    }

    fn put(&self, kind: u8, name: &[u8], value: Option<Vec<u8>>, client: &mut Client) -> Result<(), Violation> {
        if !self.is_kept {
            return Ok(());
        }
        client.put_note(key(kind, name, client), value).map_err(refusal)
    }
}

fn key(kind: u8, name: &[u8], client: &Client) -> Vec<u8> {
    client.leased_key(&[&[kind], name].concat())
}

impl Recalled {
    fn add(&mut self, key: &[u8], value: &[u8]) -> Result<(), DecodeError> {
        let (mut key, mut value, field) = (Reader::new(key), Reader::new(value), "MQTT session note");
        let invalid = |reason| DecodeError::Invalid { field, reason };
        match (value.u8(field)?, key.u8(field)?) {
            (LAYOUT, FILTER) => self.filters.push((
                String::from_utf8_lossy(key.rest()).into_owned(),
                Options::from_byte(value.u8(field)?, Version::V5).map_err(|_| invalid("its options are unknown"))?,
                Some(value.varint_as(field)?).filter(|id| *id != 0),
            )),
            (LAYOUT, RECEIVED) => self.received.push(key.u16(field)?),
            (LAYOUT, SENT) => self.sent.push(SentNote {
                id: key.u16(field)?,
                qos: QoS::from_bits(value.u8(field)?).ok_or(invalid("its QoS is unknown"))?,
                key: value.varint(field)?,
            }),
            _ => return Err(invalid("a later version of Trunkline wrote it")),
        }
        Ok(())
    }
}
