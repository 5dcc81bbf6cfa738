//! How a lease is kept in notes. A key is `lease/`, the client id behind its length, a letter and a name.
//!
//! | letter | name | value, after the layout number |
//! |---|---|---|
//! | `t` | | how long the lease lingers, and when its client left |
//! | `w` | | the will: whether to retain it, its delay, and the message |
//! | `i` | a lasting topic of the inbox | whether it is no-local |
//! | `m` | a shared subscription | |
//! | `u` | | the user who owns it |
//! | `n` | the protocol's own | all of it is the protocol's own |

use trunkline_message::{Address, DecodeError, Formats, Message, Reader, Writer};

use super::Will;
use crate::Topic;
use crate::notes::Note;

pub(super) const ROOT: &[u8] = b"lease/";
/// The first byte of every value.
const LAYOUT: u8 = 1;
const TERMS: u8 = b't';
const WILL: u8 = b'w';
const TOPIC: u8 = b'i';
const MEMBERSHIP: u8 = b'm';
const OWN: u8 = b'n';
const USER: u8 = b'u';

/// What the keys of one lease's notes begin with.
pub(crate) struct Keys(pub Vec<u8>);

/// A note, read back.
pub(super) enum Fact<'a> {
    /// `left_ms` is 0 while the client is connected.
    Terms {
        linger_ms: u64,
        left_ms: u64,
    },
    Will(Box<Will>),
    Topic(Topic),
    Membership(&'a str),
    /// One that the client's protocol keeps, or that names its user.
    Own,
}

impl Keys {
    pub fn of(client_id: &str) -> Self {
        let mut prefix = ROOT.to_vec();
        prefix.put_text(client_id);
        Self(prefix)
    }

    pub fn own(&self, suffix: &[u8]) -> Vec<u8> {
        self.key(OWN, suffix)
    }

    pub fn terms(&self, linger_ms: u64, left_ms: u64) -> Note {
        let mut value = vec![LAYOUT];
        value.put_varint(linger_ms);
        value.put_varint(left_ms);
        (self.key(TERMS, &[]), Some(value))
    }

    pub fn will(&self, will: Option<&Will>) -> Note {
        let encode = |will: &Will| {
            let mut value = vec![LAYOUT, will.retain.into()];
            value.put_varint(will.delay_ms);
            will.message.encode_prefix(&mut value);
            [&value, will.message.bytes()].concat()
        };
        (self.key(WILL, &[]), will.map(encode))
    }

    /// `no_local` is `None` for a topic that does not last.
    pub fn topic(&self, pattern: &Address, no_local: Option<bool>) -> Note {
        (self.key(TOPIC, pattern.name.as_bytes()), no_local.map(|no_local| vec![LAYOUT, no_local.into()]))
    }

    pub fn membership(&self, name: &str, is_member: bool) -> Note {
        (self.key(MEMBERSHIP, name.as_bytes()), is_member.then(|| vec![LAYOUT]))
    }

    pub fn owner(&self, user: &str) -> Note {
        (self.key(USER, &[]), Some([&[LAYOUT], user.as_bytes()].concat()))
    }

    pub fn read_owner(value: &[u8]) -> String {
        String::from_utf8_lossy(value.get(1..).unwrap_or_default()).into_owned()
    }

    fn key(&self, kind: u8, suffix: &[u8]) -> Vec<u8> {
        [&self.0[..], &[kind], suffix].concat()
    }
}

/// The client id that a note belongs to, and what it says.
pub(super) fn read<'a>(key: &'a [u8], value: &[u8], formats: Formats) -> Result<(&'a str, Fact<'a>), DecodeError> {
    let (mut key, mut value, field) = (Reader::new(key), Reader::new(value), "lease note");
    key.take(ROOT.len(), field)?;
    let (client_id, kind) = (key.text(field)?, key.u8(field)?);
    if kind == OWN || kind == USER {
        return Ok((client_id, Fact::Own));
    }
    let name = str::from_utf8(key.rest()).map_err(|_| DecodeError::Invalid { field, reason: "it is not UTF-8" })?;
    let fact = match (value.u8(field)?, kind) {
        (LAYOUT, TERMS) => Fact::Terms { linger_ms: value.varint(field)?, left_ms: value.varint(field)? },
        (LAYOUT, WILL) => Fact::Will(Box::new(Will {
            retain: value.u8(field)? != 0,
            delay_ms: value.varint(field)?,
            message: Message::decode(value.rest(), formats)?,
        })),
        (LAYOUT, TOPIC) => {
            let no_local = value.u8(field)? != 0;
            Fact::Topic(Topic { pattern: Address::topic(name), no_local, lasting: true, retroactive: false })
        }
        (LAYOUT, MEMBERSHIP) => Fact::Membership(name),
        (layout, _) => return Err(DecodeError::UnknownCode { field, code: u16::from_be_bytes([layout, kind]).into() }),
    };
    Ok((client_id, fact))
}
