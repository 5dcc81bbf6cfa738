//! AMQP 1.0 for both roles, without I/O. Internal to Trunkline: no API stability is promised.
//!
//! Decoding borrows from the input and looks inside a value only when asked. Section numbers in this crate are
//! those of the OASIS standard of October 2012.

mod composite;
pub mod condition;
mod descriptor;
mod frame;
mod message;
mod performative;
mod put;
mod sasl;
mod state;
mod terminus;
mod value;

pub use composite::{Composite, Symbol, Symbols};
pub use frame::{AMQP_HEADER, Body, EMPTY_FRAME, FRAME_BYTES_MIN, Frame, FrameError, SASL_HEADER, put_frame};
pub use message::{FORMAT, Incoming, mark_reply_kind, put_message};
pub use performative::{Attach, Begin, Close, Detach, Disposition, End, Error, Flow, Open, Role, Transfer};
pub use performative::{RECEIVER_SETTLES_FIRST, SENDER_MIXED, SENDER_SETTLED};
pub use put::{MapBuilder, Put};
pub use sasl::{SaslChallenge, SaslInit, SaslMechanisms, SaslOutcome, SaslResponse};
pub use state::{Accepted, Control, Declare, Declared, DeliveryState, Discharge, Modified, Outcome, Received};
pub use state::{Rejected, Released, TransactionalState};
pub use terminus::{Coordinator, Filters, Source, Target, TargetKind, kind_capability, kind_of};
pub use value::{Encoded, Items, Value};
