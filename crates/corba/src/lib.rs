//! CORBA's Event, Notification and Naming Services, on the core. Internal to Trunkline: no API stability is promised.
//!
//! `orb` speaks IIOP in both directions, and knows no service. `docs/corba.md` is the reference.

mod channel;
mod event;
mod filters;
mod host;
mod naming;
pub mod orb;
mod places;
mod settings;
mod typed;

pub use channel::{AdminStatus, ChannelStatus, Channels, ProxyStatus};
pub use event::FORMAT;
pub use host::Host;
pub use places::Place;
pub use settings::{Client, Settings};
pub use trunkline_giop::PORT;
pub use typed::Catalog;
