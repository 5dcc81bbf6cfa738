//! RTPS 2.5 as state machines without I/O. Internal to Trunkline: what `trunkline-dds` re-exports is promised, the rest is not.

mod buffer;
mod change;
mod config;
mod context;
#[warn(missing_docs)]
mod counters;
mod description;
mod event;
#[warn(missing_docs)]
mod guid;
pub mod limits;
mod link;
mod participant;
mod path;
mod pool;
pub mod ports;
#[warn(missing_docs)]
pub mod qos;
mod ranges;
mod reader;
mod time;
mod wire;
mod writer;

pub use buffer::{Buffer, SharedBytes, SharedPayload};
pub use change::*;
pub use config::{Admission, Config, VENDOR};
pub use context::Io;
pub use counters::Counters;
pub use description::*;
pub use event::Event;
pub use guid::*;
pub use limits::SAMPLE_BYTES_MAX;
pub use link::{Link, Reach};
pub use participant::{EntityKind, Participant, holds_farewell};
pub use time::*;
