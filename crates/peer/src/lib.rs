//! JMS semantics between DDS peers, and the discovery of brokers. Internal to Trunkline: no API stability is promised.
//! `docs/jms-over-dds.md` is the reference.
//!
//! The client's `dds://` transport and the broker's bridge are both built from these parts. [`topics`] are plain DDS.
//! Queues are the state [`machine`], whose [`frame`]s travel through a [`Port`].

pub mod directory;
mod envelope;
mod error;
pub mod frame;
pub mod limits;
pub mod machine;
pub mod names;
mod patience;
mod port;
mod selector;
pub mod topics;

pub use envelope::{BodyKind, Entry, Envelope, ValueKind, id_prefix, is_directive};
pub use error::{Error, Fault, Result};
pub use patience::Patience;
pub use port::Port;
pub use selector::check_selector;
