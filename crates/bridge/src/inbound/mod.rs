//! From DDS to the broker.

mod inlet;
mod query;
mod readers;
mod receipts;
mod shape;
mod source;

pub(crate) use inlet::Inlet;
pub(crate) use readers::Readers;
pub(crate) use source::Arrival;
