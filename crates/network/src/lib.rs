//! Networks of brokers. Internal to Trunkline: no API stability is promised. `docs/networks.md` is the manual.
//!
//! Each broker tells all others of its links and of what its clients want, so each knows the whole network and picks
//! shortest paths. `mesh` is that knowledge, and `link` is one connection; both take input and the time, and give bytes.
//! `shell` has the sockets and the clocks. `activemq` and `queues` are links to other products, which `pump` drives.

pub mod activemq;
mod advert;
mod connector;
mod discovery;
mod frame;
mod graph;
mod intake;
mod limits;
mod link;
mod mesh;
mod meter;
mod openwire;
mod parcel;
mod pump;
pub mod queues;
mod rights;
mod shell;
#[cfg(test)]
mod simulation;
mod target;
mod terms;
mod topics;
mod topology;
mod uri;

pub use advert::NodeId;
pub use connector::{Backoff, Connector, Peers};
pub use discovery::Group;
#[doc(hidden)]
pub use frame::rewrite_frame;
pub use mesh::Wanted;
pub use meter::Meter;
pub use shell::{Greeted, Network, Parts, Securing, Stream, Tls};
pub use target::Target;
pub use terms::Terms;
pub use topology::{BrokerReport, EdgeReport, LinkReport, Topology};

/// One reading of both clocks.
#[derive(Debug, Clone, Copy)]
struct Now {
    /// For time-outs, from any start.
    steady_ms: u64,
    /// Milliseconds since 1970.
    wall_ms: u64,
}
