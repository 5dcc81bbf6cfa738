//! A connection that turns out to come from another broker leaves its session, and goes on as a link.

use trunkline_broker::Client;
use trunkline_openwire::{BrokerInfo, Decoder, Encoder};

pub enum Handover {
    /// Only the two `WireFormatInfo`s have passed.
    Trunkline,
    ActiveMq(Box<Caller>),
}

/// An ActiveMQ's network connector, which has said who it is and has logged in.
pub struct Caller {
    /// With the rights of that login.
    pub client: Client,
    pub info: BrokerInfo,
    pub decoder: Decoder,
    pub encoder: Encoder,
    pub unread: Vec<u8>,
}
