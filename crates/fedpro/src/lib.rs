//! The Federate Protocol of IEEE 1516.1-2025 (HLA 4), for both the RTI's role and the federate's. Internal to
//! Trunkline: federates use `trunkline-federate`.
//!
//! A [`frame`] is a 24-byte header and a body. The body of a call, of its reply and of a callback is a protobuf
//! message. The protocol has a message for each overload of a service; here a service is one variant of [`Call`] or
//! [`Callback`] with optional fields, and the codec picks the overload. Decoded values share the frame's memory.

mod api;
mod backlog;
mod call;
mod callback;
mod enums;
mod exception;
mod field;
pub mod frame;
mod handles;
mod protobuf;
mod records;
mod reply;
mod table;
mod time;

pub use api::Api;
pub use backlog::Backlog;
pub use bytes::Bytes;
pub use call::Call;
pub use callback::Callback;
pub use enums::*;
pub use exception::{Exception, ExceptionKind};
pub use handles::*;
pub use protobuf::DecodeError;
pub use records::*;
pub use reply::{Outcome, Reply, decode_outcome, encode_callback_outcome, encode_outcome, encode_outcome_for};
pub use table::{Form, Service};
pub use time::{LogicalTime, LogicalTimeInterval};

/// The port of the protocol over TCP.
pub const PORT: u16 = 15164;
