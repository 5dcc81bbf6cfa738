//! The shell around the HLA run-time infrastructure. Internal to Trunkline: no API stability is promised.
//!
//! A [`Host`] owns the process's `Node` and every federate's session behind one lock. A connection's task decodes all
//! that one read brought, takes the lock once, and leaves the replies and callbacks in the sessions' backlogs, from
//! which each session's own task writes them. `docs/hla.md` is the reference.

mod connection;
mod cork;
mod dds;
mod exchange;
mod host;
pub mod limits;
mod login;
mod modules;
mod opening;
mod saves;
mod session;
mod settings;

pub use connection::Visitor;
pub use dds::Domain;
pub use host::{Host, Outlet};
pub use saves::{Save, Saves};
pub use settings::Settings;
pub use trunkline_fedpro::PORT;
pub use trunkline_rti::{FederationStatus, NodeId};
