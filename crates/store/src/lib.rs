//! The log and its back ends. Internal to Trunkline: no API stability is promised.

mod disk;
mod histogram;
mod journal;
mod local_disk;
mod log;
mod preamble;
#[cfg(feature = "sim")]
pub mod sim;
mod spill;
mod write_behind;

pub use disk::{Disk, DiskFile};
pub use histogram::Histogram;
pub use journal::{Journal, JournalOptions, RECORD_BYTES_MAX};
pub use local_disk::LocalDisk;
pub use log::*;
pub use spill::{Blob, Spill};
