//! The ORB's bounds. `docs/limits.md` lists them.

use std::time::Duration;

/// Requests of one connection that await their reply. A client has one for each thread. More get `NO_RESOURCES`.
pub const DEFERRED_MAX: usize = 4096;
/// No more requests are run while so much waits to be written.
pub const OUTPUT_BYTES_MAX: usize = 1 << 20;
/// A connection that is silent for so long in the middle of a message is closed.
pub const STALL_MAX: Duration = Duration::from_secs(60);
/// Users that log in on one connection. More get `NO_PERMISSION`.
pub const IDENTITIES_MAX: usize = 16;
/// Forwards and fresh connections that one call may go through.
pub const ATTEMPTS_MAX: usize = 8;
/// A connection to a client is closed when it has not been used for so long.
pub const IDLE_MAX: Duration = Duration::from_secs(60);
