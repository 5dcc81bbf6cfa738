//! Every packet between a client and a broker, and the frame around it.

use trunkline_message::{DecodeError, Reader};

use crate::fields::{
    Correlation, Encoding, Later, List, Nullable, Simple, Sized, Text, Trailing, chosen, put_size, set_size,
};
use crate::message::Sent;
use crate::{
    AddressInfo, Chunk, Dialect, ErrorCode, Head, Member, QueueInfo, QueueOptions, Routing, SessionRequest,
    WireMessage, Xid,
};

pub const PING_CHANNEL: i64 = 0;
pub const SESSIONS_CHANNEL: i64 = 1;
/// What a response carries if its request had no correlation id.
pub const NO_CORRELATION: i64 = -1;
/// The size, the type and the channel.
pub(crate) const HEADER_BYTES: usize = 13;
const CONFIRMED: i8 = 22;
pub(crate) const RECEIVE: i8 = 75;
pub(crate) const RECEIVE_LARGE: i8 = 76;

/// Defines each packet: its type, the types that replace that from some version on, its name in Artemis, its fields.
macro_rules! packets {
    ($($(#[$doc:meta])* $variant:ident = $code:literal $(, $version:literal => $later:literal)*; $name:literal
       { $($(#[$field_doc:meta])* $field:ident: $type:ty $(as $encoding:ty)?),* $(,)? })*) => {
        #[derive(Debug, Clone, PartialEq)]
        pub enum Packet<'a> {
            $($(#[$doc])* $variant { $($(#[$field_doc])* $field: $type),* },)*
            /// One that only brokers exchange, or of an unknown type.
            Other { code: i8 },
        }

        impl<'a> Packet<'a> {
            #[inline]
            fn read(code: i8, reader: &mut Reader<'a>, dialect: Dialect) -> Result<Self, DecodeError> {
                Ok(match code {
                    $($code $(| $later)* => Self::$variant {
                        $($field: <chosen!($($encoding)?)>::read(reader, dialect, stringify!($field))?,)*
                    },)*
                    code => Self::Other { code },
                })
            }

            fn write(&self, dialect: Dialect, out: &mut Vec<u8>) {
                match self {
                    $(Self::$variant { $($field),* } => { $(<chosen!($($encoding)?)>::write($field, dialect, out);)* })*
                    Self::Other { .. } => {}
                }
            }

            pub fn code(&self, dialect: Dialect) -> i8 {
                let newest = |first, later: &[(i32, i8)]| {
                    later.iter().rfind(|(version, _)| *version <= dialect.version).map_or(first, |(_, code)| *code)
                };
                match self {
                    $(Self::$variant { .. } => newest($code, &[$(($version, $later)),*]),)*
                    Self::Other { code } => *code,
                }
            }
        }

        fn name_of(code: i8) -> &'static str {
            match code {
                $($code $(| $later)* => $name,)*
                code => name_of_other(code),
            }
        }
    };
}

packets! {
    /// The broker echoes it, and drops a client that stays silent for `ttl_ms`, unless that is -1.
    Ping = 10; "PING" { ttl_ms: i64 }
    Disconnect = 11, 125 => 124, 131 => -19; "DISCONNECT" {
        node_id: Option<String> as Nullable<Simple>,
        successor_id: Option<String> as Later<Nullable<Simple>>,
    }
    DisconnectConsumer = 12; "DISCONNECT_CONSUMER" { consumer: i64 }
    Exception = 20; "EXCEPTION" { code: ErrorCode, text: Option<String> as Nullable<Text>, correlation: i64 as Correlation }
    Done = 21; "NULL_RESPONSE" { correlation: i64 as Correlation }
    /// The number, from 0, of the last packet on the channel that need not be sent again.
    Confirmed = 22; "PACKETS_CONFIRMED" { last: i32 }
    SubscribeTopology = 112, 122 => 113; "SUBSCRIBE_TOPOLOGY" { is_broker: bool, version: i32 as Later }
    Topology = 114, 131 => -17; "CLUSTER_TOPOLOGY" { member: Member }
    CheckFailover = -4; "CHECK_FOR_FAILOVER" { node_id: Option<String> as Nullable<Text> }
    MayFailOver = -5; "CHECK_FOR_FAILOVER_REPLY" { may: bool }

    CreateSession = 30, 131 => -18; "CREATESESSION" { request: SessionRequest }
    SessionCreated = 31; "CREATESESSION_RESP" { version: i32 }
    Reattach = 32; "REATTACH_SESSION" { name: String as Text, last_confirmed: i32 }
    Reattached = 33; "REATTACH_SESSION_RESP" { last_confirmed: i32, is_attached: bool }
    Start = 67; "SESS_START" {}
    Stop = 68; "SESS_STOP" {}
    Close = 69; "SESS_CLOSE" {}
    AddOldMetadata = 104; "SESS_ADD_METADATA" { key: String as Text, value: String as Text }
    AddMetadata = 105; "SESS_ADD_METADATA2" { key: String as Text, value: String as Text, is_awaited: bool }
    /// Refused if any other session has the same.
    AddUniqueMetadata = 106; "SESS_UNIQUE_ADD_METADATA" { key: String as Text, value: String as Text, is_awaited: bool }

    CreateAddress = -11; "CREATE_ADDRESS" {
        address: String as Simple,
        routings: Vec<Option<Routing>> as List,
        is_awaited: bool,
        auto_created: bool,
    }
    CreateQueue = 34, 129 => -12; "CREATE_QUEUE" {
        address: String as Simple,
        name: String as Simple,
        filter: Option<String> as Nullable<Simple>,
        durable: bool,
        temporary: bool,
        is_awaited: bool,
        auto_created: bool as Later,
        routing: Option<Routing> as Later,
        consumers_max: i32 as Later,
        purges_without_consumers: bool as Later,
        options: QueueOptions,
    }
    CreateOldSharedQueue = 36; "CREATE_SHARED_QUEUE" {
        address: String as Simple,
        name: String as Simple,
        filter: Option<String> as Nullable<Simple>,
        durable: bool,
        is_awaited: bool,
    }
    /// Unless it is durable, it ends with its last consumer.
    CreateSharedQueue = -13; "CREATE_SHARED_QUEUE_V2" {
        address: String as Simple,
        name: String as Simple,
        filter: Option<String> as Nullable<Simple>,
        durable: bool,
        routing: Option<Routing>,
        is_awaited: bool,
        consumers_max: Option<i32> as Later<Nullable>,
        purges_without_consumers: Option<bool> as Later<Nullable>,
        options: QueueOptions,
    }
    DeleteQueue = 35; "DELETE_QUEUE" { name: String as Simple }
    QueryQueue = 45; "SESS_QUEUEQUERY" { name: String as Simple }
    Queue = 46, 126 => -7, 129 => -14; "SESS_QUEUEQUERY_RESP" { info: QueueInfo }
    QueryAddress = 49; "SESS_BINDINGQUERY" { address: String as Simple }
    Address = 50, 126 => -8, 127 => -10, 129 => -15, 135 => -22; "SESS_BINDINGQUERY_RESP" { info: AddressInfo }

    CreateProducer = -20; "CREATE_PRODUCER" { producer: i32, address: Option<String> as Nullable<Simple> }
    RemoveProducer = -21; "REMOVE_PRODUCER" { producer: i32 }
    RequestCredit = 79; "SESS_PRODUCER_REQUEST_CREDITS" { bytes: i32, address: String as Simple }
    ProducerCredit = 80; "SESS_PRODUCER_CREDITS" { bytes: i32, address: String as Simple }
    ProducerCreditRefused = 82; "SESS_PRODUCER_FAIL_CREDITS" { bytes: i32, address: String as Simple }
    Send = 71; "SESS_SEND" { message: WireMessage<'a>, sent: Sent }
    SendLarge = 72; "SESS_SEND_LARGE" { head: Head<'a> }
    SendChunk = 73; "SESS_SEND_CONTINUATION" { chunk: Chunk<'a> }

    /// It is answered with its [`Packet::Queue`].
    CreateConsumer = 40; "SESS_CREATECONSUMER" {
        consumer: i64,
        queue: String as Simple,
        filter: Option<String> as Nullable<Simple>,
        is_browser: bool,
        is_awaited: bool,
        priority: i32 as Later,
    }
    CloseConsumer = 74; "SESS_CONSUMER_CLOSE" { consumer: i64 }
    /// Widens the consumer's window by bytes of packets. 0 shuts it, and -1 lifts it.
    ConsumerCredit = 70; "SESS_FLOWTOKEN" { consumer: i64, bytes: i32 }
    /// Asks for whatever is there, and then for a message that marks the end.
    ForceDelivery = 78; "SESS_FORCE_CONSUMER_DELIVERY" { consumer: i64, sequence: i64 }
    Receive = 75; "SESS_RECEIVE_MSG" { message: WireMessage<'a>, consumer: i64, delivery_count: i32 }
    ReceiveLarge = 76; "SESS_RECEIVE_LARGE_MSG" { consumer: i64, delivery_count: i32, body_bytes: i64, head: Head<'a> }
    ReceiveChunk = 77; "SESS_RECEIVE_CONTINUATION" { bytes: &'a [u8] as Sized, continues: bool, consumer: i64 }
    /// Covers the consumer's earlier deliveries too.
    Acknowledge = 41; "SESS_ACKNOWLEDGE" { consumer: i64, message: i64, is_awaited: bool }
    AcknowledgeOne = 81; "SESS_INDIVIDUAL_ACKNOWLEDGE" { consumer: i64, message: i64, is_awaited: bool }
    Expired = 42; "SESS_EXPIRED" { consumer: i64, message: i64 }

    Commit = 43; "SESS_COMMIT" { correlation: Option<i64> as Trailing }
    /// With the flag, each consumer's first unacknowledged message has reached the application.
    Rollback = 44; "SESS_ROLLBACK" { is_next_seen: bool }
    /// The session was in this branch when it failed over.
    XaFailed = 39; "SESS_XA_FAILED" { xid: Xid }
    XaStart = 51; "SESS_XA_START" { xid: Xid }
    XaEnd = 52; "SESS_XA_END" { xid: Xid, has_failed: bool }
    XaCommit = 53; "SESS_XA_COMMIT" { xid: Xid, is_one_phase: bool }
    XaPrepare = 54; "SESS_XA_PREPARE" { xid: Xid }
    XaResult = 55; "SESS_XA_RESP" {
        is_error: bool,
        code: i32,
        text: Option<String> as Nullable<Text>,
        correlation: i64 as Correlation,
    }
    XaRollback = 56; "SESS_XA_ROLLBACK" { xid: Xid }
    XaJoin = 57; "SESS_XA_JOIN" { xid: Xid }
    XaSuspend = 58; "SESS_XA_SUSPEND" {}
    XaResume = 59; "SESS_XA_RESUME" { xid: Xid }
    XaForget = 60; "SESS_XA_FORGET" { xid: Xid }
    XaRecover = 61; "SESS_XA_INDOUBT_XIDS" {}
    XaInDoubt = 62; "SESS_XA_INDOUBT_XIDS_RESP" { xids: Vec<Xid> as List }
    XaSetTimeout = 63; "SESS_XA_SET_TIMEOUT" { seconds: i32 }
    XaTimeoutSet = 64; "SESS_XA_SET_TIMEOUT_RESP" { is_set: bool }
    XaGetTimeout = 65; "SESS_XA_GET_TIMEOUT" {}
    XaTimeout = 66; "SESS_XA_GET_TIMEOUT_RESP" { seconds: i32 }
}

fn name_of_other(code: i8) -> &'static str {
    match code {
        13 => "DISCONNECT_CONSUMER_KILL",
        90..=103 | 120 | 121 | -9 => "REPLICATION",
        110 | 122 => "CLUSTER_TOPOLOGY",
        111 | 123 => "NODE_ANNOUNCE",
        115 | 116 => "BACKUP_REGISTRATION",
        125 | 126 => "CLUSTER_CONNECT",
        127 | -1 => "BACKUP_REQUEST",
        -3 | -2 => "QUORUM_VOTE",
        -6 => "SCALEDOWN_ANNOUNCEMENT",
        -16 => "FEDERATION_DOWNSTREAM_CONNECT",
        _ => "UNKNOWN",
    }
}

impl Packet<'_> {
    /// Such as `CLUSTER_CONNECT (type 125)`.
    pub fn describe(&self, dialect: Dialect) -> String {
        describe(self.code(dialect))
    }

    pub fn encode(&self, channel: i64, dialect: Dialect, out: &mut Vec<u8>) {
        write_frame(self.code(dialect), channel, out, |out| self.write(dialect, out));
    }

    /// For a client's packet on a session's channel: the correlation id of the response that it waits for, if any.
    pub fn awaits(&self, dialect: Dialect) -> Option<i64> {
        match self {
            Self::Send { sent: Sent { is_awaited, correlation, .. }, .. }
            | Self::SendChunk { chunk: Chunk { is_awaited, correlation, .. } } => is_awaited.then_some(*correlation),
            // A response that nobody waits for would be taken for that of the next request.
            Self::Commit { correlation } => correlation.or((!dialect.correlates_commits()).then_some(NO_CORRELATION)),
            Self::AddMetadata { is_awaited, .. }
            | Self::CreateAddress { is_awaited, .. }
            | Self::CreateQueue { is_awaited, .. }
            | Self::CreateOldSharedQueue { is_awaited, .. }
            | Self::CreateSharedQueue { is_awaited, .. }
            | Self::CreateConsumer { is_awaited, .. }
            | Self::Acknowledge { is_awaited, .. }
            | Self::AcknowledgeOne { is_awaited, .. } => is_awaited.then_some(NO_CORRELATION),
            Self::Confirmed { .. }
            | Self::Start {}
            | Self::CreateProducer { .. }
            | Self::RemoveProducer { .. }
            | Self::RequestCredit { .. }
            | Self::SendLarge { .. }
            | Self::ConsumerCredit { .. }
            | Self::ForceDelivery { .. }
            | Self::Expired { .. }
            | Self::XaFailed { .. } => None,
            _ => Some(NO_CORRELATION),
        }
    }

    /// For a client's packet on a session's channel: whether [`Packet::Confirmed`] counts it.
    pub fn is_numbered(&self) -> bool {
        !matches!(
            self,
            Self::Confirmed { .. } | Self::AddOldMetadata { .. } | Self::AddMetadata { is_awaited: false, .. }
        )
    }
}

/// What the header of one of the broker's own packets says.
pub struct Outline {
    pub channel: i64,
    pub size_bytes: usize,
    /// Whether a client counts it, if it is on the channel of a session.
    pub is_numbered: bool,
}

impl Outline {
    pub fn of(output: &[u8]) -> Option<Self> {
        let (mut header, field) = (Reader::new(output), "the header");
        let (rest_bytes, code, channel) = (header.u32(field).ok()?, header.i8(field).ok()?, header.i64(field).ok()?);
        Some(Self { channel, size_bytes: rest_bytes as usize + 4, is_numbered: code != CONFIRMED })
    }
}

fn describe(code: i8) -> String {
    format!("{} (type {code})", name_of(code))
}

#[inline]
pub(crate) fn write_frame(code: i8, channel: i64, out: &mut Vec<u8>, write: impl FnOnce(&mut Vec<u8>)) {
    let start = out.len();
    put_size(0, out);
    out.push(code.cast_unsigned());
    out.extend_from_slice(&channel.to_be_bytes());
    write(out);
    set_size(out.len() - start - 4, start, out);
}

#[derive(Debug, Clone, PartialEq)]
pub struct Frame<'a> {
    pub channel: i64,
    pub packet: Packet<'a>,
    /// All of it, which is what windows count.
    pub size_bytes: usize,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("the packet {} is malformed: {cause}", describe(*.code))]
pub struct FrameError {
    pub channel: i64,
    pub code: i8,
    pub cause: DecodeError,
}

/// The frame at the front of `input`, or `None` until it has arrived whole.
#[inline]
pub fn decode(input: &[u8], dialect: Dialect, frame_bytes_max: usize) -> Result<Option<Frame<'_>>, FrameError> {
    let (mut header, field) = (Reader::new(input), "its size");
    let Ok(size_bytes) = header.u32(field).map(|rest_bytes| rest_bytes as usize + 4) else { return Ok(None) };
    if size_bytes < HEADER_BYTES {
        let cause = DecodeError::Invalid { field, reason: "it has no room for a type and a channel" };
        return Err(FrameError { channel: SESSIONS_CHANNEL, code: 0, cause });
    }
    let (Ok(code), Ok(channel)) = (header.i8(field), header.i64(field)) else { return Ok(None) };
    let malformed = |cause| FrameError { channel, code, cause };
    if size_bytes > frame_bytes_max {
        return Err(malformed(DecodeError::OverLimit { field, size: size_bytes as u64, max: frame_bytes_max as u64 }));
    }
    let Some(fields) = input.get(HEADER_BYTES..size_bytes) else { return Ok(None) };
    let packet = Packet::read(code, &mut Reader::new(fields), dialect).map_err(malformed)?;
    Ok(Some(Frame { channel, packet, size_bytes }))
}
