//! The larger parts of packets.

use trunkline_message::{AddressKind, DecodeError, Reader};

use crate::Dialect;
use crate::fields::{Correlation, Encoding, Later, List, Nullable, Plain, Simple, Sized, Text, chosen, encoding};

/// Defines structures whose fields travel in the order written.
macro_rules! records {
    ($($(#[$doc:meta])* $name:ident { $($(#[$field_doc:meta])* $field:ident: $type:ty $(as $encoding:ty)?,)* })*) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, Default, PartialEq, Eq)]
        pub struct $name {
            $($(#[$field_doc])* pub $field: $type,)*
        }

        encoding!(<'a> Plain, $name,
            |reader, dialect, _| Ok($name {
                $($field: <chosen!($($encoding)?)>::read(reader, dialect, stringify!($field))?,)*
            }),
            |value, dialect, out| {
                $(<chosen!($($encoding)?)>::write(&value.$field, dialect, out);)*
            });
    )*};
}

records! {
    SessionRequest {
        name: String as Text,
        channel: i64,
        version: i32,
        user: Option<String> as Nullable<Text>,
        password: Option<String> as Nullable<Text>,
        large_message_bytes_min: i32,
        is_xa: bool,
        commits_each_send: bool,
        commits_each_acknowledgement: bool,
        /// The bytes of packets after which each side confirms them; -1 for never.
        confirmation_window_bytes: i32,
        /// A delivery counts as acknowledged once it is sent.
        pre_acknowledges: bool,
        /// For messages that name none.
        default_address: Option<String> as Nullable<Text>,
        client_id: Option<String> as Later<Nullable<Text>>,
    }

    Xid {
        format_id: i32,
        branch_qualifier: Vec<u8> as Sized,
        global_id: Vec<u8> as Sized,
    }

    /// What both kinds of request for a queue end with.
    QueueOptions {
        exclusive: Option<bool> as Later<Nullable>,
        last_value: Option<bool> as Later<Nullable>,
        last_value_key: Option<String> as Later<Nullable<Simple>>,
        non_destructive: Option<bool> as Later<Nullable>,
        consumers_before_dispatch: Option<i32> as Later<Nullable>,
        delay_before_dispatch_ms: Option<i64> as Later<Nullable>,
        group_rebalance: Option<bool> as Later<Nullable>,
        group_buckets: Option<i32> as Later<Nullable>,
        auto_delete: Option<bool> as Later<Nullable>,
        auto_delete_delay_ms: Option<i64> as Later<Nullable>,
        auto_delete_message_count: Option<i64> as Later<Nullable>,
        group_first_key: Option<String> as Later<Nullable<Simple>>,
        ring_size: Option<i64> as Later<Nullable>,
        enabled: Option<bool> as Later<Nullable>,
        group_rebalance_pauses_dispatch: Option<bool> as Later<Nullable>,
    }

    QueueInfo {
        exists: bool,
        durable: bool,
        temporary: bool,
        consumer_count: i32,
        message_count: i64,
        filter: Option<String> as Nullable<Simple>,
        address: Option<String> as Nullable<Simple>,
        name: Option<String> as Nullable<Simple>,
        auto_creates_queues: bool as Later,
        auto_created: bool as Later,
        purges_without_consumers: bool as Later,
        routing: Option<Routing> as Later,
        consumers_max: i32 as Later,
        exclusive: Option<bool> as Later<Nullable>,
        last_value: Option<bool> as Later<Nullable>,
        consumer_window_bytes: Option<i32> as Later<Nullable>,
        last_value_key: Option<String> as Later<Nullable<Simple>>,
        non_destructive: Option<bool> as Later<Nullable>,
        consumers_before_dispatch: Option<i32> as Later<Nullable>,
        delay_before_dispatch_ms: Option<i64> as Later<Nullable>,
        group_rebalance: Option<bool> as Later<Nullable>,
        group_buckets: Option<i32> as Later<Nullable>,
        auto_delete: Option<bool> as Later<Nullable>,
        auto_delete_delay_ms: Option<i64> as Later<Nullable>,
        auto_delete_message_count: Option<i64> as Later<Nullable>,
        group_first_key: Option<String> as Later<Nullable<Simple>>,
        ring_size: Option<i64> as Later<Nullable>,
        enabled: Option<bool> as Later<Nullable>,
        group_rebalance_pauses_dispatch: Option<bool> as Later<Nullable>,
        configuration_managed: Option<bool> as Later<Nullable>,
    }

    /// An address, with the defaults for new queues on it.
    AddressInfo {
        exists: bool,
        queues: Vec<String> as List<Simple>,
        auto_creates_queues: bool as Later,
        auto_creates_addresses: bool as Later,
        purges_without_consumers: bool as Later,
        consumers_max: i32 as Later,
        exclusive: Option<bool> as Later<Nullable>,
        last_value: Option<bool> as Later<Nullable>,
        last_value_key: Option<String> as Later<Nullable<Simple>>,
        non_destructive: Option<bool> as Later<Nullable>,
        consumers_before_dispatch: Option<i32> as Later<Nullable>,
        delay_before_dispatch_ms: Option<i64> as Later<Nullable>,
        supports_multicast: bool as Later,
        supports_anycast: bool as Later,
    }

    /// How to reach a broker.
    Connector {
        name: String as Text,
        factory_class: String as Text,
        parameters: Vec<(String, String)> as List,
    }
}

/// The codes of Artemis's exceptions, which its JMS client turns into JMS's.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ErrorCode(pub i32);

impl ErrorCode {
    pub const INTERNAL: Self = Self(0);
    pub const UNSUPPORTED_PACKET: Self = Self(1);
    pub const IO: Self = Self(6);
    pub const NO_SUCH_QUEUE: Self = Self(100);
    pub const QUEUE_EXISTS: Self = Self(101);
    pub const CLOSED: Self = Self(102);
    pub const INVALID_FILTER: Self = Self(103);
    pub const ILLEGAL_STATE: Self = Self(104);
    pub const SECURITY: Self = Self(105);
    pub const INCOMPATIBLE_VERSION: Self = Self(108);
    pub const ROLLED_BACK: Self = Self(111);
    pub const DUPLICATE_ID: Self = Self(113);
    pub const DUPLICATE_METADATA: Self = Self(114);
    pub const ADDRESS_FULL: Self = Self(210);
    /// A `JMSException` of no particular kind, in every version.
    pub const GENERIC: Self = Self(999);
}

encoding!(<'a> Plain, ErrorCode,
    |reader, _, field| reader.i32(field).map(ErrorCode),
    |code, dialect, out| Plain::write(&code.0, dialect, out));

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Routing {
    Multicast = 0,
    Anycast = 1,
}

impl Routing {
    pub fn of(kind: AddressKind) -> Self {
        if kind.is_topic() { Self::Multicast } else { Self::Anycast }
    }

    pub(crate) fn from_code(code: u8) -> Option<Self> {
        [Self::Multicast, Self::Anycast].get(usize::from(code)).copied()
    }
}

encoding!(<'a> Plain, Option<Routing>,
    |reader, _, field| reader.u8(field).map(Routing::from_code),
    |routing, _, out| out.push(routing.map_or(u8::MAX, |routing| routing as u8)));

/// The tag of a connector's parameter that is text. The Java side converts text to whatever it needs.
const TEXT_PARAMETER: u8 = 3;

encoding!(<'a> Plain, (String, String),
|reader, dialect, field| {
    let name = Text::read(reader, dialect, field)?;
    let value = match reader.u8(field)? {
        0 => (reader.u8(field)? != 0).to_string(),
        1 => reader.i32(field)?.to_string(),
        2 => reader.i64(field)?.to_string(),
        TEXT_PARAMETER => Text::read(reader, dialect, field)?,
        code => return Err(DecodeError::UnknownCode { field, code: code.into() }),
    };
    Ok((name, value))
},
|(name, value), dialect, out| {
    Text::write(name, dialect, out);
    out.push(TEXT_PARAMETER);
    Text::write(value, dialect, out);
});

/// News of one broker, and of the standby that would take its place.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Member {
    pub has_left: bool,
    pub node_id: String,
    /// Rises with each piece of news.
    pub event_id: i64,
    /// With neither, the client takes it for the broker that it is connected to.
    pub primary: Option<Connector>,
    pub backup: Option<Connector>,
    pub is_last: bool,
    pub server_version: i32,
}

impl<'a> Encoding<'a, Member> for Plain {
    fn read(reader: &mut Reader<'a>, dialect: Dialect, field: &'static str) -> Result<Member, DecodeError> {
        let (has_left, node_id) = (Plain::read(reader, dialect, field)?, Text::read(reader, dialect, field)?);
        let mut member = Member { has_left, node_id, event_id: reader.i64(field)?, ..Member::default() };
        if !has_left {
            member.primary = <Nullable>::read(reader, dialect, field)?;
            member.backup = <Nullable>::read(reader, dialect, field)?;
            member.is_last = Plain::read(reader, dialect, field)?;
        }
        let _backup_group: Option<String> = <Later<Nullable<Text>>>::read(reader, dialect, field)?;
        let _scale_down_group: Option<String> = <Later<Nullable<Text>>>::read(reader, dialect, field)?;
        member.server_version = <Later>::read(reader, dialect, field)?;
        Ok(member)
    }

    fn write(member: &Member, dialect: Dialect, out: &mut Vec<u8>) {
        out.push(member.has_left.into());
        Text::write(&member.node_id, dialect, out);
        Plain::write(&member.event_id, dialect, out);
        if !member.has_left {
            <Nullable>::write(&member.primary, dialect, out);
            <Nullable>::write(&member.backup, dialect, out);
            out.push(member.is_last.into());
        }
        // It is in no backup group and no scale-down group.
        out.extend_from_slice(&[0, 0]);
        Plain::write(&member.server_version, dialect, out);
    }
}

/// A piece of a large message's body, from its sender.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Chunk<'a> {
    pub bytes: &'a [u8],
    /// Set on the last piece: the size of the body before it was compressed, or -1.
    pub body_bytes: Option<i64>,
    pub is_awaited: bool,
    pub correlation: i64,
    pub producer: i32,
}

encoding!(<'a> Plain, Chunk<'a>,
|reader, dialect, field| Ok(Chunk {
    bytes: Sized::read(reader, dialect, field)?,
    body_bytes: (reader.u8(field)? == 0).then(|| reader.i64(field)).transpose()?,
    is_awaited: Plain::read(reader, dialect, field)?,
    correlation: Correlation::read(reader, dialect, field)?,
    producer: <Later>::read(reader, dialect, field)?,
}),
|chunk, dialect, out| {
    Sized::write(&chunk.bytes, dialect, out);
    out.push(chunk.body_bytes.is_none().into());
    out.extend(chunk.body_bytes.iter().flat_map(|size| size.to_be_bytes()));
    out.push(chunk.is_awaited.into());
    Correlation::write(&chunk.correlation, dialect, out);
    Plain::write(&chunk.producer, dialect, out);
});
