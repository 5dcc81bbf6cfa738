//! The services of IEEE 1516.1, of 2010 and 2025, as state machines without I/O. Internal to Trunkline.
//!
//! A [`Node`] serves the federates of one process and holds a replica of every federation. A service that changes
//! shared state is an *operation*: the federation's coordinator puts operations in one order, and every node applies
//! them in that order and tells its own federates what follows. Updates and interactions go straight from node to
//! node. An operation carries its node's count of such messages, and is applied only once they have arrived, so
//! nothing that a federate does, least of all advancing time, overtakes what it has sent.

mod catalog;
mod declarations;
mod effect;
mod federation;
pub mod limits;
mod management;
mod messages;
mod node;
mod objects;
mod ownership;
mod plain;
mod regions;
mod saves;
mod status;
mod support;
mod sync_points;
mod time;
mod wire;

pub use effect::{ClientId, Effect, NodeId, SavePhase, Tap};
pub use messages::Message;
pub use node::Node;
pub use plain::{PlainError, PlainWrite};
pub use regions::Range;
pub use status::{FederateStatus, FederationStatus, SyncPointStatus};
pub use time::TimeValue;
pub use wire::LinkError;

type Result<T, E = trunkline_fedpro::Exception> = std::result::Result<T, E>;

/// Returns the named exception, with a formatted cause, unless the condition holds.
macro_rules! require {
    ($condition:expr, $kind:ident, $($cause:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::exception!($kind, $($cause)+));
        }
    };
}

macro_rules! exception {
    ($kind:ident, $($cause:tt)+) => {
        trunkline_fedpro::ExceptionKind::$kind.because(format!($($cause)+))
    };
}

use {exception, require};
