//! The layer's fixed bounds. Those of DDS apply too: an object is one sample.

use std::time::Duration;

/// The deleted objects that a cache remembers, so that a change which crossed a deletion does not undo it.
pub const DELETIONS_MAX: usize = 262_144;
/// How long a deletion stays in its publisher's history at least. A cache that is joining may have the object from one
/// that has just died, or that the publisher has not found yet.
pub const DELETION_KEPT: Duration = Duration::from_secs(30);
/// The caches that have left and are remembered, so that one which was only cut off is caught up with.
pub const DEPARTED_MAX: usize = 256;
/// How long commits may wait for a missing part before the cache drops them, and asks for everything again.
pub const STALL_WAIT: Duration = Duration::from_secs(15);
/// That wait doubles while nothing completes, up to this.
pub const STALL_WAIT_MAX: Duration = Duration::from_secs(240);
/// How often [`Cache::update`](crate::Cache::update) tries before it returns the conflict.
pub const UPDATE_ATTEMPTS_MAX: usize = 1000;
