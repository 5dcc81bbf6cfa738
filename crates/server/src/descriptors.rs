//! Keeps connections from taking the file descriptors that the journal needs: it stops if it cannot open a segment.

use std::os::fd::{AsFd, AsRawFd};

use rustix::process::{Resource, getrlimit};

/// Room for the journal's read cursors, a checkpoint, a backup and the listeners' own high numbers.
const RESERVED_MAX: u64 = 256;

/// The system gives out the lowest free number, so a high one means that all below it are in use.
pub(crate) fn is_reserved(descriptor: impl AsFd) -> bool {
    let number = descriptor.as_fd().as_raw_fd() as u64;
    getrlimit(Resource::Nofile).current.is_some_and(|limit| number >= limit - RESERVED_MAX.min(limit / 4))
}

/// Whether the next descriptor would come out of the reserve. Any open one serves to find out.
pub(crate) fn are_short(any: impl AsFd) -> bool {
    rustix::io::fcntl_dupfd_cloexec(any, 0).map_or(true, is_reserved)
}
