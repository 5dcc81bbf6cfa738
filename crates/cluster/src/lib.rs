//! The replicated log: openraft over the journal. Internal to Trunkline: no API stability is promised.
//!
//! Every node's journal has the same records under the same indexes, and nothing else is stored but a few lines in its
//! manifest. Only the leader runs a broker, on a [`Tenure`]. `docs/replication.md` gives the design.

mod address;
mod forming;
mod leading;
mod limits;
mod log;
mod members;
mod net;
mod node;
mod standing;
mod status;
mod types;
mod warden;
mod wire;

pub use self::address::NodeAddress;
pub use self::log::{Tenure, detach, is_member};
pub use self::members::{Change, ChangeError};
#[doc(hidden)]
pub use self::net::rewrite_frame;
pub use self::net::tcp::{Cluster, TlsSource};
pub use self::net::{Network, Stream};
pub use self::node::{ClusterError, Node, Settings};
pub use self::status::{NodeStatus, Role, Status};
