//! A graph of local objects that is kept in step with a DDS domain: the data local reconstruction layer (DLRL).
//!
//! ```no_run
//! use trunkline_dds::{DdsType, Participant};
//! use trunkline_objects::{Cache, Object, Ref, Set};
//!
//! #[derive(Clone, Default, DdsType, Object)]
//! struct Radar {
//!     name: String,
//!     #[object(inverse = "radar", owns)]
//!     tracks: Set<Ref<Track>>,
//! }
//!
//! #[derive(Clone, Default, DdsType, Object)]
//! struct Track {
//!     speed: f64,
//!     radar: Option<Ref<Radar>>,
//! }
//!
//! let cache = Cache::builder(&Participant::new(0)?).class::<Radar>().class::<Track>().build()?;
//!
//! let mut write = cache.write();
//! let radar = write.create(Radar { name: "north".into(), ..Radar::default() });
//! write.create(Track { speed: 240.0, radar: Some(radar) });
//! write.commit()?;
//!
//! let read = cache.read();
//! for &track in &read[radar].tracks {
//!     println!("{} sees {}", read[radar].name, read[track].speed);
//! }
//! # Ok::<(), trunkline_objects::Error>(())
//! ```
//!
//! A [`ReadAccess`] never changes, holds each commit whole or not at all, and has every object that its objects refer to.

#![warn(missing_docs)]

// The derive's code names this crate.
extern crate self as trunkline_objects;

mod builder;
mod cache;
mod class;
mod collections;
mod draft;
mod engine;
mod error;
mod graph;
mod home;
pub mod limits;
mod listeners;
mod port;
mod read;
mod reference;
mod replica;
mod schema;
mod selection;
mod wire;
mod write;

pub use builder::{CacheBuilder, Refresh};
pub use cache::Cache;
#[doc(hidden)]
pub use class::derived;
pub use class::{IsA, Object};
pub use collections::{Map, Set};
pub use error::{Error, Result};
pub use home::Home;
pub use listeners::{Event, Listener, Update};
pub use read::ReadAccess;
pub use reference::{Oid, Ref};
pub use selection::Selection;
pub use trunkline_derive::Object;
pub use write::WriteAccess;
