//! An event as a message of [`FormatId::CORBA`]. It is kept on disk, so a change needs a new layout number.
//!
//! The bytes are little-endian CDR: the layout, the kind of event, its [`Stamp`], and the event.

use trunkline_giop::{Reader, SystemException, Writer};
use trunkline_message::{Body, DecodeError, Envelope, Format, FormatId, Headers, Message};

use super::{Event, Stamp, mapping};

const LAYOUT: u8 = 1;
const ANY: u8 = 0;
const STRUCTURED: u8 = 1;
const FOREIGN: u8 = 2;

struct Corba;

pub const FORMAT: &dyn Format = &Corba;

impl Format for Corba {
    fn id(&self) -> FormatId {
        FormatId::CORBA
    }

    fn headers(&self, bytes: &[u8]) -> Result<Headers, DecodeError> {
        Ok(decode(bytes)?.structured().map(mapping::headers).unwrap_or_default())
    }

    fn body(&self, bytes: &[u8]) -> Result<Body, DecodeError> {
        let any = match decode(bytes)? {
            Event::Any(any) => any,
            Event::Structured(event) | Event::Foreign(event) => event.remainder_of_body,
        };
        Ok(Body::Text(Some(any.to_json())))
    }
}

impl Event {
    pub fn to_message(&self, envelope: Envelope, stamp: &Stamp) -> Message {
        Message::new(envelope, FORMAT, self.encode(stamp).into())
    }

    /// The event that a message of any protocol is.
    pub fn of(message: &Message) -> Result<Self, DecodeError> {
        if message.format() != FormatId::CORBA {
            let convert = || mapping::event(message).map(|event| event.encode(&Stamp::default()));
            return decode(message.converted(FormatId::CORBA, convert)?);
        }
        let mut event = decode(message.bytes())?;
        if let (Self::Structured(event), Some(amendments)) = (&mut event, message.amendments()) {
            mapping::amend(event, &amendments.properties);
        }
        Ok(event)
    }

    fn encode(&self, stamp: &Stamp) -> Vec<u8> {
        let mut writer = Writer::stored();
        match self {
            Self::Any(any) => writer.write(&(LAYOUT, ANY, stamp)).write(any),
            Self::Structured(event) => writer.write(&(LAYOUT, STRUCTURED, stamp)).write(event),
            Self::Foreign(event) => writer.write(&(LAYOUT, FOREIGN, stamp)).write(event),
        };
        writer.into_bytes()
    }
}

impl Stamp {
    /// Another protocol's message has an empty one.
    pub fn of(message: &Message) -> Self {
        let own =
            (message.format() == FormatId::CORBA).then(|| Reader::stored(message.bytes()).read::<(u8, u8, Self)>());
        own.and_then(Result::ok).map(|(_, _, stamp)| stamp).unwrap_or_default()
    }
}

fn decode(bytes: &[u8]) -> Result<Event, DecodeError> {
    let (field, mut reader) = ("CORBA event", Reader::stored(bytes));
    let damaged = |_: SystemException| DecodeError::Invalid { field, reason: "its CDR is damaged" };
    match reader.read::<(u8, u8, Stamp)>().map_err(damaged)? {
        (LAYOUT, ANY, _) => reader.read().map(Event::Any).map_err(damaged),
        (LAYOUT, STRUCTURED, _) => reader.read().map(Event::Structured).map_err(damaged),
        (LAYOUT, FOREIGN, _) => reader.read().map(Event::Foreign).map_err(damaged),
        (LAYOUT, code, _) | (code, ..) => Err(DecodeError::UnknownCode { field, code: code.into() }),
    }
}
