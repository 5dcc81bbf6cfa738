//! The log and its back ends. Internal to Trunkline: no API stability is promised.

mod archive;
mod disk;
mod fenced_disk;
mod histogram;
mod journal;
mod local_disk;
mod log;
mod memory_disk;
mod preamble;
#[cfg(feature = "sim")]
pub mod sim;
mod spill;
mod split;
mod write_behind;

pub use archive::{ArchiveReader, Piece, is_archive};
pub use disk::{Disk, DiskFile};
pub use fenced_disk::FencedDisk;
pub use histogram::Histogram;
pub use journal::{
    Export, Fault, Import, Journal, JournalOptions, RECORD_BYTES_MAX, Reporter, Snapshot, Survey, is_journal_file,
    rescue, verify,
};
pub use local_disk::{LocalDisk, create_durably};
pub use log::*;
pub use memory_disk::MemoryDisk;
pub use spill::{Blob, Spill};
pub use split::{Chooser, Part, SplitLog, rescue_split};
