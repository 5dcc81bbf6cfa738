//! Version 5's properties (section 2.2.2). A list is checked once and stays in its encoded form.

use trunkline_message::{DecodeError, Reader, Writer};

use crate::Violation;
use crate::primitives::{FIELD_BYTES_MAX, binary, is_string, private_string, put_field, shortest_variable, string};

/// A bit for each packet type that has properties. A will takes the place of the reserved type 0.
pub(crate) mod place {
    pub const WILL: u16 = 1 << 0;
    pub const CONNECT: u16 = 1 << 1;
    pub const CONNACK: u16 = 1 << 2;
    pub const PUBLISH: u16 = 1 << 3;
    pub const ACKS: u16 = 0b1111 << 4 | 1 << 9 | 1 << 11;
    pub const SUBSCRIBE: u16 = 1 << 8;
    pub const DISCONNECT: u16 = 1 << 14;
    pub const AUTH: u16 = 1 << 15;
}

#[derive(Clone, Copy)]
enum Shape {
    Flag,
    Short,
    PositiveShort,
    Long,
    PositiveLong,
    PositiveVariable,
    Text,
    Binary,
    Pair,
}

macro_rules! property_ids {
    ($($name:ident = $code:literal, $shape:ident, $places:expr;)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum PropertyId {
            $($name = $code,)*
        }

        impl PropertyId {
            fn from_code(code: u8) -> Option<Self> {
                match code {
                    $($code => Some(Self::$name),)*
                    _ => None,
                }
            }

            fn shape(self) -> Shape {
                match self {
                    $(Self::$name => Shape::$shape,)*
                }
            }

            fn places(self) -> u16 {
                use place::*;
                match self {
                    $(Self::$name => $places,)*
                }
            }
        }
    };
}

property_ids! {
    PayloadFormat = 0x01, Flag, PUBLISH | WILL;
    MessageExpiry = 0x02, Long, PUBLISH | WILL;
    ContentType = 0x03, Text, PUBLISH | WILL;
    ResponseTopic = 0x08, Text, PUBLISH | WILL;
    CorrelationData = 0x09, Binary, PUBLISH | WILL;
    SubscriptionId = 0x0b, PositiveVariable, PUBLISH | SUBSCRIBE;
    SessionExpiry = 0x11, Long, CONNECT | CONNACK | DISCONNECT;
    AssignedClientId = 0x12, Text, CONNACK;
    ServerKeepAlive = 0x13, Short, CONNACK;
    AuthenticationMethod = 0x15, Text, CONNECT | CONNACK | AUTH;
    AuthenticationData = 0x16, Binary, CONNECT | CONNACK | AUTH;
    RequestProblemInformation = 0x17, Flag, CONNECT;
    WillDelay = 0x18, Long, WILL;
    RequestResponseInformation = 0x19, Flag, CONNECT;
    ResponseInformation = 0x1a, Text, CONNACK;
    ServerReference = 0x1c, Text, CONNACK | DISCONNECT;
    ReasonString = 0x1f, Text, CONNACK | ACKS | DISCONNECT | AUTH;
    ReceiveMaximum = 0x21, PositiveShort, CONNECT | CONNACK;
    TopicAliasMaximum = 0x22, Short, CONNECT | CONNACK;
    TopicAlias = 0x23, Short, PUBLISH;
    MaximumQoS = 0x24, Flag, CONNACK;
    RetainAvailable = 0x25, Flag, CONNACK;
    User = 0x26, Pair, u16::MAX;
    MaximumPacketSize = 0x27, PositiveLong, CONNECT | CONNACK;
    WildcardsAvailable = 0x28, Flag, CONNACK;
    SubscriptionIdsAvailable = 0x29, Flag, CONNACK;
    SharedSubscriptionsAvailable = 0x2a, Flag, CONNACK;
}

/// A property's value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Property<'a> {
    Number(u32),
    Text(&'a str),
    Binary(&'a [u8]),
    Pair(&'a str, &'a str),
}

/// Checked properties, without their length.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Properties<'a>(pub(crate) &'a [u8]);

impl<'a> Properties<'a> {
    /// Reads the length and the list, for the packet type whose bit is `place`.
    #[inline]
    pub(crate) fn read(reader: &mut Reader<'a>, place: u16) -> Result<Self, Violation> {
        let size_bytes = shortest_variable(reader, "the length of the properties")?;
        let properties = Self(reader.take(size_bytes as usize, "the list of properties")?);
        if !properties.is_empty() {
            properties.check(place)?;
        }
        Ok(properties)
    }

    fn check(self, place: u16) -> Result<(), Violation> {
        let (mut reader, mut seen) = (Reader::new(self.0), 0_u64);
        while !reader.is_empty() {
            let (id, value) = read_one(&mut reader, matches!(place, place::PUBLISH | place::WILL))?;
            if id.places() & place == 0 {
                return Err(Violation::malformed(format!("the property {id:?} does not belong in this packet")));
            }
            let may_repeat = id == PropertyId::User || (id == PropertyId::SubscriptionId && place == place::PUBLISH);
            if seen & 1 << id as u8 != 0 && !may_repeat {
                return Err(Violation::protocol(format!("the property {id:?} is given twice")));
            }
            seen |= 1 << id as u8;
            if let (Shape::Flag, Property::Number(number @ 2..))
            | (
                Shape::PositiveShort | Shape::PositiveLong | Shape::PositiveVariable,
                Property::Number(number @ 0),
            ) = (id.shape(), value)
            {
                return Err(Violation::protocol(format!("the property {id:?} cannot be {number}")));
            }
        }
        Ok(())
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(self) -> impl Iterator<Item = (PropertyId, Property<'a>)> {
        let mut reader = Reader::new(self.0);
        std::iter::from_fn(move || if reader.is_empty() { None } else { read_one(&mut reader, false).ok() })
    }

    pub fn get(self, wanted: PropertyId) -> Option<Property<'a>> {
        self.iter().find(|(id, _)| *id == wanted).map(|(_, value)| value)
    }

    pub fn number(self, id: PropertyId) -> Option<u32> {
        if let Some(Property::Number(number)) = self.get(id) { Some(number) } else { None }
    }

    pub fn text(self, id: PropertyId) -> Option<&'a str> {
        if let Some(Property::Text(text)) = self.get(id) { Some(text) } else { None }
    }
}

fn read_one<'a>(reader: &mut Reader<'a>, is_passed_on: bool) -> Result<(PropertyId, Property<'a>), DecodeError> {
    let field = "a property";
    let text = if is_passed_on { string } else { private_string };
    let code = reader.u8(field)?;
    let id = PropertyId::from_code(code).ok_or(DecodeError::UnknownCode { field, code: code.into() })?;
    let value = match id.shape() {
        Shape::Flag => Property::Number(reader.u8(field)?.into()),
        Shape::Short | Shape::PositiveShort => Property::Number(reader.u16(field)?.into()),
        Shape::Long | Shape::PositiveLong => Property::Number(reader.u32(field)?),
        Shape::PositiveVariable => Property::Number(shortest_variable(reader, field)?),
        Shape::Text => Property::Text(text(reader, field)?),
        Shape::Binary => Property::Binary(binary(reader, field)?),
        Shape::Pair => Property::Pair(text(reader, field)?, text(reader, field)?),
    };
    Ok((id, value))
}

/// Properties being written.
#[derive(Debug, Clone, Default)]
pub struct PropertyList(Vec<u8>);

impl PropertyList {
    /// Adds a property, unless MQTT cannot hold its value: text that is too long or has a disallowed character.
    pub fn push(&mut self, id: PropertyId, value: Property<'_>) -> &mut Self {
        let fits = match value {
            Property::Number(_) => true,
            Property::Text(text) => is_string(text),
            Property::Binary(bytes) => bytes.len() <= FIELD_BYTES_MAX,
            Property::Pair(name, text) => is_string(name) && is_string(text),
        };
        if fits {
            let out = &mut self.0;
            out.push(id as u8);
            match (value, id.shape()) {
                (Property::Number(number), Shape::Flag) => out.push(number as u8),
                (Property::Number(number), Shape::Short | Shape::PositiveShort) => {
                    out.extend_from_slice(&(number as u16).to_be_bytes());
                }
                (Property::Number(number), Shape::PositiveVariable) => out.put_varint(number.into()),
                (Property::Number(number), _) => out.extend_from_slice(&number.to_be_bytes()),
                (Property::Text(text), _) => put_field(out, text),
                (Property::Binary(bytes), _) => put_field(out, bytes),
                (Property::Pair(name, text), _) => [name, text].into_iter().for_each(|field| put_field(out, field)),
            }
        }
        self
    }

    pub fn number(&mut self, id: PropertyId, number: u32) -> &mut Self {
        self.push(id, Property::Number(number))
    }

    pub fn text(&mut self, id: PropertyId, text: &str) -> &mut Self {
        self.push(id, Property::Text(text))
    }

    pub(crate) fn append(&mut self, properties: Properties<'_>) {
        self.0.extend_from_slice(properties.0);
    }

    #[inline]
    pub fn view(&self) -> Properties<'_> {
        Properties(&self.0)
    }
}
