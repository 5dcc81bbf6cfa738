//! A faulty disk and a log that commits late, for seeded simulations.

mod disk;
mod file;
mod late_log;

pub use disk::SimDisk;
pub use late_log::LateLog;
