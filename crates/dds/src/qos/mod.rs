//! Quality of service. Start from a default and chain what differs:
//!
//! ```
//! use trunkline_dds::qos::{Durability, History, ReaderQos, Reliability};
//!
//! let qos = ReaderQos::default()
//!     .reliability(Reliability::Reliable)
//!     .durability(Durability::TransientLocal)
//!     .history(History::KeepLast(10));
//! assert_eq!(qos.history, History::KeepLast(10));
//! ```

mod announce;
mod check;
#[doc(hidden)]
pub mod overlay;
mod policy;
mod profiles;
mod sets;

pub(crate) use check::{Checked, check_name};
pub use policy::Policy;
pub(crate) use policy::in_words;
#[doc(hidden)]
pub use profiles::Target;
pub use profiles::{Profile, ProfileError, Profiles};
pub use sets::{GroupQos, ParticipantQos, ReaderQos, TopicQos, WriterQos};
pub use trunkline_rtps::qos::{
    AccessScope, DataRepresentation, DestinationOrder, Durability, DurabilityService, EndpointQos, History, Liveliness,
    LivelinessKind, Ownership, Presentation, Reliability, ResourceLimits, TypeConsistency,
};
