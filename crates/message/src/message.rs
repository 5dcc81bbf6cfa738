//! A message: the bytes it arrived in, and the few facts that the broker needs about each one.

use std::borrow::Cow;
use std::fmt;
use std::num::NonZeroU64;
use std::sync::OnceLock;

use crate::native::{self, Native};
use crate::{Address, Body, Chunks, DecodeError, Format, FormatId, Headers, Properties, Value};

/// JMS's default priority.
pub const DEFAULT_PRIORITY: u8 = 4;
/// The property that names a message's sender.
pub const USER_ID: &str = "JMSXUserID";

/// The broker's own id for a message: unique across restarts, and the message id for protocols that bring none.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Serial {
    /// The connection that sent the message.
    pub source: u64,
    pub sequence: u64,
}

impl Serial {
    /// Writes `ID:tl-SOURCE:1:1:SEQUENCE`, which has the shape of an OpenWire message id.
    pub fn write(self, out: &mut Vec<u8>) {
        let mut digits = itoa::Buffer::new();
        out.extend_from_slice(b"ID:tl-");
        out.extend_from_slice(digits.format(self.source).as_bytes());
        out.extend_from_slice(b":1:1:");
        out.extend_from_slice(digits.format(self.sequence).as_bytes());
    }
}

impl fmt::Display for Serial {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = Vec::new();
        self.write(&mut text);
        f.write_str(&String::from_utf8_lossy(&text))
    }
}

/// Membership of a message group, as a hash: a collision only sends two groups to one consumer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Group(pub NonZeroU64);

impl Group {
    /// The lowest bit marks the message that closes its group. The hash is FNV-1a, and is stored on disk.
    pub fn new(id: &[u8], sequence: i32) -> Self {
        let hash = id
            .iter()
            .fold(0xcbf2_9ce4_8422_2325_u64, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3));
        Self(NonZeroU64::new(hash << 2 | 2 | u64::from(sequence < 0)).unwrap_or(NonZeroU64::MAX))
    }

    pub fn key(self) -> u64 {
        self.0.get() >> 1
    }

    pub fn closes(self) -> bool {
        self.0.get() & 1 == 1
    }
}

/// What routing and queueing need. Where it differs from the message's bytes, the envelope is right.
#[derive(Debug, Clone, PartialEq)]
pub struct Envelope {
    pub destination: Address,
    pub serial: Serial,
    pub persistent: bool,
    /// 0 to 9.
    pub priority: u8,
    /// The sender's clock, in milliseconds since 1970; 0 for none.
    pub timestamp_ms: u64,
    /// 0 for never.
    pub expires_ms: u64,
    /// When the broker received the message.
    pub received_ms: u64,
    pub group: Option<Group>,
    /// Whether a property may instruct the broker (a name with `AMQ_`, or `ActiveMQ.Retain`). Codecs find this with one
    /// search of the raw bytes, which spares every other message a decode.
    pub has_directives: bool,
    /// The next two tell the broker, as a message arrives, whether there is a right to check. They are not stored.
    pub has_reply_to: bool,
    /// Whether the sender may have given a [`USER_ID`].
    pub names_user: bool,
}

impl Envelope {
    /// A non-persistent message of default priority that never expires.
    pub fn new(destination: Address, serial: Serial, now_ms: u64) -> Self {
        Self {
            destination,
            serial,
            persistent: false,
            priority: DEFAULT_PRIORITY,
            timestamp_ms: now_ms,
            expires_ms: 0,
            received_ms: now_ms,
            group: None,
            has_directives: false,
            has_reply_to: false,
            names_user: false,
        }
    }
}

/// The broker's changes to a message, kept beside the sender's bytes so that those stay whole.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Amendments {
    /// Where a dead-lettered or forwarded message was first sent.
    pub original_destination: Option<Address>,
    /// Whether the envelope's serial replaces the sender's message id, as on each repeat of a schedule.
    pub renamed: bool,
    /// Properties to set. A null value removes the property.
    pub properties: Properties,
    /// Where the body is, if it has been taken out of the bytes.
    pub chunks: Option<Chunks>,
}

impl Amendments {
    pub fn apply(&self, properties: &mut Properties) {
        for (name, value) in self.properties.iter() {
            match value {
                Value::Null => drop(properties.remove(name)),
                value => properties.set(name, value.clone()),
            }
        }
    }
}

pub struct Message {
    pub envelope: Envelope,
    pub(crate) format: &'static dyn Format,
    pub(crate) bytes: Box<[u8]>,
    pub(crate) amendments: Option<Box<Amendments>>,
    derived: OnceLock<Box<Derived>>,
}

/// What has been worked out from the bytes. Most messages never need any of it.
#[derive(Default)]
struct Derived {
    headers: OnceLock<Result<Headers, DecodeError>>,
    conversions: OnceLock<Conversion>,
}

struct Conversion {
    target: FormatId,
    bytes: Box<[u8]>,
    next: OnceLock<Box<Conversion>>,
}

impl Message {
    #[inline]
    pub fn new(envelope: Envelope, format: &'static dyn Format, bytes: Box<[u8]>) -> Self {
        Self { envelope, format, bytes, amendments: None, derived: OnceLock::new() }
    }

    /// A message made from the common model.
    pub fn native(envelope: Envelope, headers: &Headers, body: &Body) -> Self {
        Self::new(envelope, &Native, native::encode(headers, body).into())
    }

    /// Another message in the same format.
    #[inline]
    pub fn sibling(&self, envelope: Envelope, bytes: Box<[u8]>) -> Self {
        Self::new(envelope, self.format, bytes)
    }

    /// A copy with a changed envelope or amendments.
    pub fn amended(&self, change: impl FnOnce(&mut Envelope, &mut Amendments)) -> Self {
        let mut copy = Self::new(self.envelope.clone(), self.format, self.bytes.clone());
        let mut amendments = self.amendments().cloned().unwrap_or_default();
        change(&mut copy.envelope, &mut amendments);
        copy.amendments = (amendments != Amendments::default()).then(|| Box::new(amendments));
        copy
    }

    #[inline]
    pub fn format(&self) -> FormatId {
        self.format.id()
    }

    /// The bytes in the message's own format, without amendments.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    #[inline]
    pub fn amendments(&self) -> Option<&Amendments> {
        self.amendments.as_deref()
    }

    /// The headers with amendments applied, decoded once.
    pub fn headers(&self) -> Result<&Headers, DecodeError> {
        let decode = || {
            let mut headers = self.format.headers(&self.bytes)?;
            if let Some(amendments) = self.amendments() {
                amendments.apply(&mut headers.properties);
                headers.message_id.take_if(|_| amendments.renamed);
                headers.user_id.take_if(|_| amendments.properties.get(USER_ID).is_some());
            }
            Ok(headers)
        };
        self.derived().headers.get_or_init(decode).as_ref().map_err(Clone::clone)
    }

    /// A message with [`Self::chunks`] has to be made whole first.
    pub fn body(&self) -> Result<Body, DecodeError> {
        self.chunks().map_or_else(|| self.format.body(&self.bytes), |chunks| Err(chunks.not_whole()))
    }

    /// The id that consumers see.
    pub fn id(&self) -> Cow<'_, str> {
        match self.headers().ok().and_then(|headers| headers.message_id.as_deref()) {
            Some(id) => id.into(),
            None => self.envelope.serial.to_string().into(),
        }
    }

    /// The message in another format. `convert` runs once for a whole fan-out.
    pub fn converted<E>(&self, target: FormatId, convert: impl FnOnce() -> Result<Vec<u8>, E>) -> Result<&[u8], E> {
        let first = &self.derived().conversions;
        let mut known = std::iter::successors(first.get(), |conversion| conversion.next.get().map(Box::as_ref));
        if let Some(found) = known.find(|conversion| conversion.target == target) {
            return Ok(&found.bytes);
        }
        let mut bytes = convert()?;
        let mut link = || Conversion { target, bytes: std::mem::take(&mut bytes).into(), next: OnceLock::new() };
        let mut conversion = first.get_or_init(&mut link);
        while conversion.target != target {
            conversion = conversion.next.get_or_init(|| Box::new(link()));
        }
        Ok(&conversion.bytes)
    }

    fn derived(&self) -> &Derived {
        self.derived.get_or_init(Box::default)
    }
}

impl fmt::Debug for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Message")
            .field("envelope", &self.envelope)
            .field("format", &self.format())
            .field("size_bytes", &self.bytes.len())
            .finish_non_exhaustive()
    }
}
