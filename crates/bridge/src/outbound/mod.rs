//! From the broker to DDS.

mod feed;
mod offer;
mod outlet;
mod sample;
mod writers;

pub(crate) use offer::Floor;
pub(crate) use outlet::Outlet;
pub(crate) use writers::{Writers, Written};
