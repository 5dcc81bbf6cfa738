//! Time management. Every node derives the same grants from the same clocks.

mod clock;
mod grants;
mod services;
mod value;

use trunkline_fedpro::LogicalTime;

pub(crate) use self::clock::{Clock, Galts, Request, Service, holds_back};
pub use self::value::TimeValue;
pub(crate) use self::value::{Bound, Time, TimeType};

pub(crate) fn logical(time: Time) -> LogicalTime {
    LogicalTime::from_bytes(time.0.to_be_bytes())
}
