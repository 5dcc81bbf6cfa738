//! ActiveMQ Classic's OpenWire protocol, versions 6 to 12, for both ends of a connection. Internal to Trunkline: no
//! API stability is promised.
//!
//! Each end sends its [`WireFormatInfo`] through a default [`Encoder`] and reads the other's through a default
//! [`Decoder`]. [`WireFormatInfo::negotiate`] then gives the [`Settings`] for the pair that carries everything else.
//! Nothing here touches a socket or a clock.

#[macro_use]
mod structure;

mod body;
mod cache;
mod commands;
mod decoder;
mod dispatch;
mod encoder;
mod exception;
mod frame;
mod ids;
mod input;
mod message;
mod moved;
mod negotiation;
mod output;
mod primitives;
mod scalars;
mod sharing;
mod stored;
mod utf;

pub use body::{BodyKind, INFLATED_BYTES_MAX, decode_body, encode_body};
pub use commands::*;
pub use decoder::{Decoded, Decoder};
pub use dispatch::Delivery;
pub use encoder::{EncodeError, Encoder};
pub use exception::JavaException;
pub use frame::{Command, DataStructure, Frame};
pub use ids::{
    BrokerId, ConnectionId, ConsumerId, Identity, LocalTransactionId, MessageId, ProducerId, SessionId, TransactionId,
    XaTransactionId,
};
pub use message::{Blob, WireMessage};
pub use moved::{MovedTo, StoredForm};
pub use negotiation::{FRAME_BYTES_DEFAULT, LINK_PROVIDER, Settings, UnsupportedVersion, VERSIONS, WireFormatInfo};
pub use primitives::{VALUES_MAX, decode_properties, encode_properties};
pub use sharing::Sharing;
pub use stored::FORMAT;
pub use utf::Utf;
