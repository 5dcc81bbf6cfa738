//! The Core protocol of ActiveMQ Artemis and HornetQ, for a server and for a client. Internal to Trunkline: no API
//! stability is promised.
//!
//! There is no specification but the Java clients: Artemis 2.42 and HornetQ 2.4.7. After a seven-byte greeting, each
//! packet is its size, a type, a channel and its fields. Channel 0 carries pings and topology, channel 1 opens
//! sessions, and each session has a channel of its own.

mod body;
mod deliver;
mod dialect;
mod fields;
mod filter;
mod large;
pub mod management;
mod message;
mod names;
mod packet;
mod properties;
mod records;
mod stored;

pub use deliver::{Delivery, write_delivery, write_end_of_delivery};
pub use dialect::{ARTEMIS_GREETING, Dialect, HORNETQ_GREETING, VERSION, VERSION_MIN};
pub use fields::from_utf16;
pub use filter::{Filter, selector};
pub use large::{LargeHead, write_large_delivery};
pub use message::{Head, Sent, WireMessage};
pub use names::{Qualified, SubscriptionQueue, pattern};
pub use packet::{Frame, FrameError, NO_CORRELATION, Outline, PING_CHANNEL, Packet, SESSIONS_CHANNEL, decode};
pub use properties::{RawProperties, RawValue, property};
pub use records::{
    AddressInfo, Chunk, Connector, ErrorCode, Member, QueueInfo, QueueOptions, Routing, SessionRequest, Xid,
};
pub use stored::{Arrival, FORMAT, core_form};
