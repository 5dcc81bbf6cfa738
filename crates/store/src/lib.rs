//! The log and its back ends. Internal to Trunkline: no API stability is promised.

mod log;

pub use log::*;
