//! The control packets (section 3). What a version lacks is empty when read, and left out when written.

use crate::{Properties, Reason, Violation};

/// The discriminants are the protocol levels.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Version {
    V3_1 = 3,
    V3_1_1 = 4,
    V5 = 5,
}

impl Version {
    pub(crate) fn protocol_name(self) -> &'static str {
        if self == Self::V3_1 { "MQIsdp" } else { "MQTT" }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum QoS {
    #[default]
    AtMostOnce = 0,
    AtLeastOnce = 1,
    ExactlyOnce = 2,
}

impl QoS {
    /// Reads the two lowest bits.
    #[inline]
    pub fn from_bits(bits: u8) -> Option<Self> {
        [Self::AtMostOnce, Self::AtLeastOnce, Self::ExactlyOnce].get(usize::from(bits & 3)).copied()
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Packet<'a> {
    Connect(Box<Connect<'a>>),
    /// Before version 5, `reason` is a return code.
    ConnAck {
        session_present: bool,
        reason: Reason,
        properties: Properties<'a>,
    },
    Publish(Publish<'a>),
    Ack(Ack<'a>),
    Subscribe {
        id: u16,
        properties: Properties<'a>,
        filters: Vec<(&'a str, Options)>,
    },
    SubAck {
        id: u16,
        properties: Properties<'a>,
        reasons: &'a [u8],
    },
    Unsubscribe {
        id: u16,
        properties: Properties<'a>,
        filters: Vec<&'a str>,
    },
    UnsubAck {
        id: u16,
        properties: Properties<'a>,
        reasons: &'a [u8],
    },
    PingReq,
    PingResp,
    Disconnect {
        reason: Reason,
        properties: Properties<'a>,
    },
    Auth {
        reason: Reason,
        properties: Properties<'a>,
    },
}

pub(crate) const BRIDGE_LEVEL_BIT: u8 = 0x80;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Connect<'a> {
    pub version: Version,
    /// Mosquitto's extension, the top bit of the protocol level: the client passes messages on to another broker.
    pub is_bridge: bool,
    pub clean_start: bool,
    pub keep_alive_s: u16,
    pub properties: Properties<'a>,
    pub client_id: &'a str,
    pub will: Option<Will<'a>>,
    pub user_name: Option<&'a str>,
    pub password: Option<&'a [u8]>,
}

/// A will is a PUBLISH that has no id.
pub type Will<'a> = Publish<'a>;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Publish<'a> {
    pub duplicate: bool,
    pub qos: QoS,
    pub retain: bool,
    /// [`crate::parse_topic`] checks it for wildcards.
    pub topic: &'a str,
    /// 0 at QoS 0.
    pub id: u16,
    pub properties: Properties<'a>,
    pub payload: &'a [u8],
}

/// The discriminants are the packet types.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AckKind {
    PubAck = 4,
    PubRec = 5,
    PubRel = 6,
    PubComp = 7,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Ack<'a> {
    pub kind: AckKind,
    pub id: u16,
    pub reason: Reason,
    pub properties: Properties<'a>,
}

impl Ack<'_> {
    pub fn new(kind: AckKind, id: u16, reason: Reason) -> Self {
        Self { kind, id, reason, properties: Properties::default() }
    }
}

/// When a subscription is sent retained messages.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum RetainHandling {
    #[default]
    Always = 0,
    IfNew = 1,
    Never = 2,
}

/// Subscription options (section 3.8.3.1).
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Options {
    pub qos: QoS,
    pub no_local: bool,
    pub retain_as_published: bool,
    pub retain_handling: RetainHandling,
}

impl Options {
    pub fn from_byte(byte: u8, version: Version) -> Result<Self, Violation> {
        if byte & if version == Version::V5 { 0xc0 } else { 0xfc } != 0 {
            return Err(Violation::malformed("a reserved bit of the subscription options is set"));
        }
        Ok(Self {
            qos: QoS::from_bits(byte).ok_or_else(|| Violation::protocol("a subscription asks for QoS 3"))?,
            no_local: byte & 4 != 0,
            retain_as_published: byte & 8 != 0,
            retain_handling: match byte >> 4 {
                0 => RetainHandling::Always,
                1 => RetainHandling::IfNew,
                2 => RetainHandling::Never,
                _ => return Err(Violation::protocol("a subscription asks for retain handling 3")),
            },
        })
    }

    pub fn to_byte(self) -> u8 {
        self.qos as u8
            | u8::from(self.no_local) << 2
            | u8::from(self.retain_as_published) << 3
            | (self.retain_handling as u8) << 4
    }
}

/// Packet types (section 2.1.2).
pub(crate) mod kind {
    pub const CONNECT: u8 = 1;
    pub const CONNACK: u8 = 2;
    pub const PUBLISH: u8 = 3;
    pub const PUBACK: u8 = 4;
    pub const PUBREC: u8 = 5;
    pub const PUBREL: u8 = 6;
    pub const PUBCOMP: u8 = 7;
    pub const SUBSCRIBE: u8 = 8;
    pub const SUBACK: u8 = 9;
    pub const UNSUBSCRIBE: u8 = 10;
    pub const UNSUBACK: u8 = 11;
    pub const PINGREQ: u8 = 12;
    pub const PINGRESP: u8 = 13;
    pub const DISCONNECT: u8 = 14;
    pub const AUTH: u8 = 15;

    /// The first byte of every packet but PUBLISH.
    pub fn first_byte(kind: u8) -> u8 {
        kind << 4 | if matches!(kind, PUBREL | SUBSCRIBE | UNSUBSCRIBE) { 2 } else { 0 }
    }
}

/// The flags of CONNECT (section 3.1.2.3).
pub(crate) mod connect_flag {
    pub const RESERVED: u8 = 0x01;
    pub const CLEAN_START: u8 = 0x02;
    pub const WILL: u8 = 0x04;
    pub const WILL_QOS_SHIFT: u8 = 3;
    pub const WILL_RETAIN: u8 = 0x20;
    pub const PASSWORD: u8 = 0x40;
    pub const USER_NAME: u8 = 0x80;
}

/// The flags of PUBLISH (section 3.3.1).
pub(crate) mod publish_flag {
    pub const RETAIN: u8 = 0x01;
    pub const QOS_SHIFT: u8 = 1;
    pub const DUPLICATE: u8 = 0x08;
}
