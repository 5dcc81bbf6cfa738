//! DDS for Rust. A [`Participant`] joins a domain with no broker and no configuration.
//!
//! ```no_run
//! use std::time::Duration;
//! use trunkline_dds::{DdsType, Participant};
//!
//! #[derive(DdsType, Debug)]
//! struct Position {
//!     #[dds(key)]
//!     vehicle: String,
//!     speed: f64,
//! }
//!
//! let participant = Participant::new(0)?;
//! let topic = participant.create_topic::<Position>("Positions")?;
//! let reader = participant.create_reader(&topic)?;
//! let writer = participant.create_writer(&topic)?;
//! writer.write(&Position { vehicle: "bus 7".into(), speed: 12.5 })?;
//! println!("{:?}", reader.recv(Duration::from_secs(1))?.data());
//! # Ok::<(), trunkline_dds::Error>(())
//! ```
//!
//! Entities are handles: a clone is the same entity, and dropping the last one deletes it. Whatever waits has a
//! blocking form with a time limit and an `_async` form without one, which runs on any executor.

#![warn(missing_docs)]

// The derive's code names this crate.
extern crate self as trunkline_dds;

mod api;
mod content_filter;
mod core;
mod data;
mod discovered;
mod error;
mod join;
pub mod limits;
mod matching;
mod plain;
pub mod qos;
mod sample;
mod selection;
#[doc(hidden)]
pub mod service;
mod shell;
#[cfg(test)]
mod simulation;
pub mod status;
pub mod transport;

pub use api::*;
pub use content_filter::FilterError;
pub use data::{Data, Dynamic};
pub use discovered::{EndpointData, ParticipantData, TopicData};
pub use error::{Error, Result};
pub use matching::Mismatch;
pub use plain::Plain;
pub use sample::{Change, InstanceHandle, InstanceState, Sample, SampleInfo, SampleState, ViewState};
pub use selection::Selection;
pub use trunkline_derive::Plain;
#[doc(inline)]
pub use trunkline_idl as idl;
pub use trunkline_rtps::{
    Counters, EntityId, Guid, GuidPrefix, INFINITE, Role, SampleIdentity, SequenceNumber, VENDOR, VendorId,
};
#[doc(inline)]
pub use trunkline_types as types;
pub use trunkline_types::DdsType;
