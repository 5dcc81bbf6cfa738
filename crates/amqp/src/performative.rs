//! The bodies of AMQP frames (2.7). A field that is `None` has the standard's default.

use trunkline_message::DecodeError;

use crate::composite::{Field, composite};
use crate::{DeliveryState, Encoded, Put, Source, Symbol, Symbols, TargetKind};

/// Values of `snd_settle_mode` (2.8.2).
pub const SENDER_SETTLED: u8 = 1;
pub const SENDER_MIXED: u8 = 2;
/// A value of `rcv_settle_mode` (2.8.3).
pub const RECEIVER_SETTLES_FIRST: u8 = 0;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Role {
    #[default]
    Sender,
    Receiver,
}

impl Field<'_> for Role {
    #[inline]
    fn read(value: Encoded<'_>) -> Result<Option<Self>, DecodeError> {
        Ok(value.boolean().map(|is_receiver| if is_receiver { Self::Receiver } else { Self::Sender }))
    }

    #[inline]
    fn write(&self, out: &mut Vec<u8>) {
        out.put_bool(*self == Self::Receiver);
    }
}

composite!(OPEN Open<'a> {
    container_id: &'a str,
    hostname: Option<&'a str>,
    max_frame_size: Option<u32>,
    channel_max: Option<u16>,
    idle_time_out_ms: Option<u32>,
    outgoing_locales: Symbols<'a>,
    incoming_locales: Symbols<'a>,
    offered_capabilities: Symbols<'a>,
    desired_capabilities: Symbols<'a>,
    properties: Option<Encoded<'a>>,
});

composite!(BEGIN Begin<'a> {
    remote_channel: Option<u16>,
    next_outgoing_id: u32,
    incoming_window: u32,
    outgoing_window: u32,
    handle_max: Option<u32>,
    offered_capabilities: Symbols<'a>,
    desired_capabilities: Symbols<'a>,
    properties: Option<Encoded<'a>>,
});

composite!(ATTACH Attach<'a> {
    name: &'a str,
    handle: u32,
    role: Role,
    snd_settle_mode: Option<u8>,
    rcv_settle_mode: Option<u8>,
    source: Option<Source<'a>>,
    target: Option<TargetKind<'a>>,
    unsettled: Option<Encoded<'a>>,
    incomplete_unsettled: bool,
    initial_delivery_count: Option<u32>,
    max_message_size: Option<u64>,
    offered_capabilities: Symbols<'a>,
    desired_capabilities: Symbols<'a>,
    properties: Option<Encoded<'a>>,
});

composite!(FLOW Flow<'a> {
    next_incoming_id: Option<u32>,
    incoming_window: u32,
    next_outgoing_id: u32,
    outgoing_window: u32,
    handle: Option<u32>,
    delivery_count: Option<u32>,
    link_credit: Option<u32>,
    available: Option<u32>,
    drain: bool,
    echo: bool,
    properties: Option<Encoded<'a>>,
});

composite!(TRANSFER Transfer<'a> {
    handle: u32,
    delivery_id: Option<u32>,
    delivery_tag: Option<&'a [u8]>,
    message_format: Option<u32>,
    settled: Option<bool>,
    more: Option<bool>,
    rcv_settle_mode: Option<u8>,
    state: Option<DeliveryState<'a>>,
    resume: bool,
    aborted: bool,
    batchable: bool,
});

composite!(DISPOSITION Disposition<'a> {
    role: Role,
    first: u32,
    last: Option<u32>,
    settled: bool,
    state: Option<DeliveryState<'a>>,
    batchable: bool,
});

composite!(DETACH Detach<'a> { handle: u32, closed: bool, error: Option<Error<'a>> });
composite!(END End<'a> { error: Option<Error<'a>> });
composite!(CLOSE Close<'a> { error: Option<Error<'a>> });
composite!(ERROR Error<'a> { condition: Symbol<'a>, description: Option<&'a str>, info: Option<Encoded<'a>> });
