//! Joins each wire codec to the core. Internal to Trunkline: no API stability is promised.
//!
//! A [`Session`] is one connection as a state machine: bytes and the time go in, bytes come out. It holds what all
//! protocols share (buffering, confirmations, keep-alives, closing). Each protocol's module holds the rest, and
//! none knows another.

mod amqp;
mod artemis;
mod context;
mod entrance;
mod habits;
mod ledger;
mod liveness;
mod mqtt;
mod openwire;
mod replies;
mod session;
mod signpost;
mod stomp;

use std::time::Duration;

use trunkline_message::{Formats, WHOLE_BYTES_MAX};

pub use artemis::{Detached, Succession};
pub use context::CloseReason;
pub use entrance::Entrance;
pub use habits::Habits;
pub use openwire::{Caller, Handover};
pub use session::{Now, Session};
pub use signpost::Signpost;

/// The formats in which sessions store messages.
pub static FORMATS: Formats = Formats(&[
    trunkline_openwire::FORMAT,
    trunkline_stomp::FORMAT,
    trunkline_amqp::FORMAT,
    trunkline_mqtt::FORMAT,
    trunkline_artemis::FORMAT,
]);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Wire {
    OpenWire,
    Amqp,
    Stomp,
    Mqtt,
    /// Artemis's and HornetQ's.
    Core,
}

impl Wire {
    pub fn name(self) -> &'static str {
        match self {
            Self::OpenWire => "OpenWire",
            Self::Amqp => "AMQP",
            Self::Stomp => "STOMP",
            Self::Mqtt => "MQTT",
            Self::Core => "Core",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limits {
    /// A connection that has not finished its handshake by then is dropped.
    pub handshake_timeout: Duration,
    /// The largest body that arrives in one piece. A larger one is refused.
    pub message_bytes_max: usize,
    /// The same for one that is streamed.
    pub streamed_bytes_max: usize,
}

impl Limits {
    /// Above the largest body that can be held whole, it is a limit on streamed ones alone.
    pub fn with_message_size(self, bytes_max: usize) -> Self {
        Self { message_bytes_max: bytes_max.min(WHOLE_BYTES_MAX), streamed_bytes_max: bytes_max, ..self }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self { handshake_timeout: Duration::from_secs(10), message_bytes_max: 100 << 20, streamed_bytes_max: 100 << 20 }
    }
}

/// What becomes of a message that cannot be put into a consumer's protocol.
fn undeliverable(wire: Wire, error: &dyn std::error::Error) -> trunkline_broker::Outcome {
    let reason = format!("the message cannot be delivered over {}: {error}", wire.name());
    tracing::warn!(reason, "a message is rejected");
    trunkline_broker::Outcome::Rejected(reason.into())
}
