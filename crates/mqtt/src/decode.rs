//! Finds packets in a stream, and checks all that can be told from one packet alone.

use trunkline_message::{DecodeError, Reader};

use crate::packet::{BRIDGE_LEVEL_BIT, connect_flag, kind, publish_flag};
use crate::primitives::{binary, padded, private_string, string, variable, variable_bytes};
use crate::properties::place;
use crate::{Ack, AckKind, Connect, Options, Packet, Properties, Publish, QoS, Reason, Version, Violation, Will};

/// An empty filter takes two bytes on the wire and many more once decoded. A request with more is refused.
const FILTERS_PER_PACKET_MAX: usize = 100_000;

/// One whole packet, not yet looked into.
#[derive(Debug, Clone, Copy)]
pub struct Frame<'a> {
    first_byte: u8,
    body: &'a [u8],
    /// With the fixed header.
    pub size_bytes: usize,
}

impl<'a> Frame<'a> {
    /// The packet at the front of `input`, if it is all there. Its size is checked as soon as that is known.
    #[inline]
    pub fn split(input: &'a [u8], packet_bytes_max: usize) -> Result<Option<Self>, Violation> {
        let Some((&first_byte, rest)) = input.split_first() else { return Ok(None) };
        let mut reader = Reader::new(rest);
        let body_bytes = match variable(&mut reader, "the remaining length") {
            Ok(body_bytes) => body_bytes as usize,
            Err(DecodeError::Truncated { .. }) => return Ok(None),
            Err(error) => return Err(error.into()),
        };
        let size_bytes = input.len() - reader.rest().len() + body_bytes;
        if size_bytes > packet_bytes_max {
            let text = format!("a packet of {size_bytes} bytes is above the limit of {packet_bytes_max}");
            return Err(Violation::new(Reason::PACKET_TOO_LARGE, text));
        }
        Ok(reader.rest().get(..body_bytes).map(|body| Self { first_byte, body, size_bytes }))
    }

    /// The version that a stream's first packet asks for, or `None` while too little has come to tell.
    pub fn version_requested(input: &[u8]) -> Result<Option<Version>, Violation> {
        let mut reader = Reader::new(input);
        let mut read = || {
            if reader.u8("the packet type")? != kind::first_byte(kind::CONNECT) {
                return Ok(Err(Violation::protocol("the first packet is not CONNECT")));
            }
            let body_bytes = variable(&mut reader, "the remaining length")? as usize;
            let body = reader.rest().get(..body_bytes);
            match read_version(&mut Reader::new(body.unwrap_or(reader.rest()))) {
                Err(error) if body.is_some() => Ok(Err(error.into())),
                outcome => outcome,
            }
        };
        match read() {
            Ok(requested) => requested.map(|(version, _)| Some(version)),
            Err(DecodeError::Truncated { .. }) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }
}

/// Also whether the client is a bridge.
fn read_version(reader: &mut Reader<'_>) -> Result<Result<(Version, bool), Violation>, DecodeError> {
    let field = "the protocol name";
    let size_bytes = usize::from(reader.u16(field)?);
    if size_bytes > Version::V3_1.protocol_name().len() {
        return Ok(Err(Violation::protocol("the protocol name is not MQTT")));
    }
    let (name, level) = (reader.take(size_bytes, field)?, reader.u8("the protocol level")?);
    let mut named = [Version::V3_1, Version::V3_1_1, Version::V5]
        .into_iter()
        .filter(|version| version.protocol_name().as_bytes() == name)
        .peekable();
    if named.peek().is_none() {
        return Ok(Err(Violation::protocol("the protocol name is not MQTT")));
    }
    let version = named.find(|version| *version as u8 == level & !BRIDGE_LEVEL_BIT);
    Ok(version.map(|version| (version, level & BRIDGE_LEVEL_BIT != 0)).ok_or_else(|| {
        Violation::new(Reason::UNSUPPORTED_PROTOCOL_VERSION, format!("the protocol level {level} is not supported"))
    }))
}

impl<'a> Packet<'a> {
    /// A CONNECT is read in the version that it names.
    #[inline]
    pub fn decode(frame: Frame<'a>, version: Version) -> Result<Self, Violation> {
        if version == Version::V5 && frame.size_bytes != 1 + variable_bytes(frame.body.len()) + frame.body.len() {
            return Err(padded("the remaining length").into());
        }
        let mut input = Input { reader: Reader::new(frame.body), version, kind: frame.first_byte >> 4 };
        if input.kind == kind::PUBLISH {
            input.publish(frame.first_byte).map(Self::Publish)
        } else {
            input.control(frame.first_byte)
        }
    }
}

struct Input<'a> {
    reader: Reader<'a>,
    version: Version,
    kind: u8,
}

impl<'a> Input<'a> {
    #[inline]
    fn publish(&mut self, flags: u8) -> Result<Publish<'a>, Violation> {
        let qos = QoS::from_bits(flags >> publish_flag::QOS_SHIFT);
        let qos = qos.ok_or_else(|| Violation::malformed("a PUBLISH has QoS 3"))?;
        let duplicate = flags & publish_flag::DUPLICATE != 0;
        if duplicate && qos == QoS::AtMostOnce && self.version != Version::V3_1 {
            return Err(Violation::malformed("a PUBLISH at QoS 0 is marked as a duplicate"));
        }
        Ok(Publish {
            duplicate,
            qos,
            retain: flags & publish_flag::RETAIN != 0,
            topic: string(&mut self.reader, "the topic name")?,
            id: if qos == QoS::AtMostOnce { 0 } else { self.id()? },
            properties: self.properties(place::PUBLISH)?,
            payload: self.rest(),
        })
    }

    fn control(&mut self, first_byte: u8) -> Result<Packet<'a>, Violation> {
        // Version 3.1 leaves the flags to the sender, which marks a repeated request there.
        if first_byte != kind::first_byte(self.kind) && self.version != Version::V3_1 {
            return Err(Violation::malformed(format!("a packet of type {} has the wrong flags", self.kind)));
        }
        let place = 1 << self.kind;
        let packet = match self.kind {
            kind::CONNECT => Packet::Connect(Box::new(self.connect()?)),
            kind::CONNACK => Packet::ConnAck {
                session_present: self.reader.u8("the acknowledge flags")? & 1 != 0,
                reason: Reason(self.reader.u8("the reason code")?),
                properties: self.properties(place)?,
            },
            kind::PUBACK => self.ack(AckKind::PubAck)?,
            kind::PUBREC => self.ack(AckKind::PubRec)?,
            kind::PUBREL => self.ack(AckKind::PubRel)?,
            kind::PUBCOMP => self.ack(AckKind::PubComp)?,
            kind::SUBSCRIBE => Packet::Subscribe {
                id: self.id()?,
                properties: self.properties(place)?,
                filters: self.filters(|input, filter| {
                    Ok((filter, Options::from_byte(input.reader.u8("the subscription options")?, input.version)?))
                })?,
            },
            kind::SUBACK => {
                Packet::SubAck { id: self.id()?, properties: self.properties(place)?, reasons: self.rest() }
            }
            kind::UNSUBSCRIBE => Packet::Unsubscribe {
                id: self.id()?,
                properties: self.properties(place)?,
                filters: self.filters(|_, filter| Ok(filter))?,
            },
            kind::UNSUBACK => {
                Packet::UnsubAck { id: self.id()?, properties: self.properties(place)?, reasons: self.rest() }
            }
            kind::PINGREQ => Packet::PingReq,
            kind::PINGRESP => Packet::PingResp,
            kind::DISCONNECT => self.outcome().map(|(reason, properties)| Packet::Disconnect { reason, properties })?,
            kind::AUTH if self.version == Version::V5 => {
                self.outcome().map(|(reason, properties)| Packet::Auth { reason, properties })?
            }
            reserved => return Err(Violation::malformed(format!("the packet type {reserved} is reserved"))),
        };
        match self.reader.rest().len() {
            0 => Ok(packet),
            extra => Err(Violation::malformed(format!("a packet of type {} has {extra} bytes too many", self.kind))),
        }
    }

    fn connect(&mut self) -> Result<Connect<'a>, Violation> {
        let (version, is_bridge) = read_version(&mut self.reader)??;
        self.version = version;
        let flags = self.reader.u8("the connect flags")?;
        let has = |flag: u8| flags & flag != 0;
        let will_qos = QoS::from_bits(flags >> connect_flag::WILL_QOS_SHIFT);
        let will_qos = will_qos.ok_or_else(|| Violation::malformed("the will has QoS 3"))?;
        let has_will_flags = has(connect_flag::WILL_RETAIN) || will_qos != QoS::AtMostOnce;
        if has(connect_flag::RESERVED) {
            return Err(Violation::malformed("the reserved connect flag is set"));
        } else if has_will_flags && !has(connect_flag::WILL) && self.version != Version::V3_1 {
            return Err(Violation::malformed("there is no will, but its QoS or retain flag is set"));
        } else if has(connect_flag::PASSWORD) && !has(connect_flag::USER_NAME) && self.version == Version::V3_1_1 {
            return Err(Violation::malformed("there is a password but no user name"));
        }
        let keep_alive_s = self.reader.u16("the keep-alive")?;
        let properties = self.properties(place::CONNECT)?;
        let client_id = private_string(&mut self.reader, "the client id")?;
        let will = has(connect_flag::WILL).then(|| self.will(will_qos, has(connect_flag::WILL_RETAIN))).transpose()?;
        // Version 3.1 lets a packet end before the credentials that its flags announce.
        let reader = &mut self.reader;
        let follows = |flag: u8, reader: &Reader<'_>| has(flag) && !(version == Version::V3_1 && reader.is_empty());
        Ok(Connect {
            version,
            is_bridge,
            clean_start: has(connect_flag::CLEAN_START),
            keep_alive_s,
            properties,
            client_id,
            will,
            user_name: follows(connect_flag::USER_NAME, reader)
                .then(|| private_string(reader, "the user name"))
                .transpose()?,
            password: follows(connect_flag::PASSWORD, reader).then(|| binary(reader, "the password")).transpose()?,
        })
    }

    fn will(&mut self, qos: QoS, retain: bool) -> Result<Will<'a>, Violation> {
        Ok(Will {
            properties: self.properties(place::WILL)?,
            topic: string(&mut self.reader, "the will's topic")?,
            payload: binary(&mut self.reader, "the will's payload")?,
            qos,
            retain,
            ..Will::default()
        })
    }

    fn ack(&mut self, kind: AckKind) -> Result<Packet<'a>, Violation> {
        let (id, (reason, properties)) = (self.id()?, self.outcome()?);
        Ok(Packet::Ack(Ack { kind, id, reason, properties }))
    }

    /// A reason code and properties, where the packet may end before either.
    fn outcome(&mut self) -> Result<(Reason, Properties<'a>), Violation> {
        if self.version != Version::V5 || self.reader.is_empty() {
            return Ok(Default::default());
        }
        let reason = Reason(self.reader.u8("the reason code")?);
        if !reason.belongs_in(self.kind) {
            let text = format!("a packet of type {} cannot have the reason code {:#04x}", self.kind, reason.0);
            return Err(Violation::protocol(text));
        }
        Ok((reason, if self.reader.is_empty() { Properties::default() } else { self.properties(1 << self.kind)? }))
    }

    fn filters<T>(
        &mut self,
        mut finish: impl FnMut(&mut Self, &'a str) -> Result<T, Violation>,
    ) -> Result<Vec<T>, Violation> {
        let mut filters = Vec::new();
        while !self.reader.is_empty() {
            if filters.len() == FILTERS_PER_PACKET_MAX {
                let text = format!("a request has more than {FILTERS_PER_PACKET_MAX} topic filters");
                return Err(Violation::new(Reason::QUOTA_EXCEEDED, text));
            }
            let filter = string(&mut self.reader, "a topic filter")?;
            filters.push(finish(self, filter)?);
        }
        if filters.is_empty() { Err(Violation::protocol("a request has no topic filter")) } else { Ok(filters) }
    }

    #[inline]
    fn id(&mut self) -> Result<u16, Violation> {
        match self.reader.u16("the packet id")? {
            0 => Err(Violation::protocol("the packet id is 0")),
            id => Ok(id),
        }
    }

    #[inline]
    fn properties(&mut self, place: u16) -> Result<Properties<'a>, Violation> {
        if self.version == Version::V5 { Properties::read(&mut self.reader, place) } else { Ok(Properties::default()) }
    }

    #[inline]
    fn rest(&mut self) -> &'a [u8] {
        std::mem::replace(&mut self.reader, Reader::new(&[])).rest()
    }
}
