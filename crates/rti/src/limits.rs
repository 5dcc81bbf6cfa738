//! The bounds on what a node holds. A call that would pass one raises `RTIinternalError`, unless noted.

use std::time::Duration;

/// Federations in a domain.
pub const FEDERATIONS_MAX: usize = 1_024;

/// Federates in a federation, plain writers included.
pub const FEDERATES_MAX: usize = 4_096;

/// Modules in a federation's model.
pub const MODULES_MAX: usize = 1_024;

/// Objects in a federation, and likewise reserved names.
pub const OBJECTS_MAX: usize = 2_000_000;

/// Regions in a federation.
pub const REGIONS_MAX: usize = 2_000_000;

/// Synchronisation points that are not yet achieved.
pub const SYNC_POINTS_MAX: usize = 4_096;

/// The name of a federation, a federate, its type or an object, and a label.
pub const NAME_BYTES_MAX: usize = 4_096;

/// A tag that is kept: that of a synchronisation point, a divestiture or an acquisition.
pub const KEPT_TAG_BYTES_MAX: usize = 64 << 10;

/// Attributes in one call, repeats included.
pub const ATTRIBUTES_MAX: usize = 65_536;

/// Combinations of an attribute and a region in one call.
pub const PAIRS_MAX: usize = 4_000_000;

/// Calls of one federate that wait for another process. Past it, its connection is closed.
pub const CALLS_WAITING_MAX: usize = 65_536;

/// Messages that wait for one federate to advance. Past it, best-effort messages are dropped, and a reliable one
/// closes the federate's connection: slowing the senders instead would deadlock those that it is waiting for.
pub const QUEUE_BYTES_MAX: usize = 512 << 20;

/// What a queued message counts for beside its values and tag.
pub const MESSAGE_OVERHEAD_BYTES: usize = 256;

/// Messages of one federate that it can still retract. Past it, the oldest no longer can be.
pub const RETRACTABLE_MAX: usize = 1 << 20;

/// Timestamps that a node has sent and not told the coordinator of. At it, it tells.
pub const UNREPORTED_MAX: usize = 4_096;

/// Frames of one federation that wait for frames on other links, and likewise frames for a process whose link is
/// not up yet. Past it, a process is given up.
pub const LINK_BYTES_MAX: usize = 512 << 20;

/// How long a process with federates may be without a link to another such process, or without a message that
/// an operation is waiting for.
pub const LINK_WAIT: Duration = Duration::from_secs(10);

/// How long a save waits for constrained federates to ask for an advance, before it begins without that.
pub const SAVE_WAIT: Duration = Duration::from_secs(1);

/// How long a locally deleted object stays unknown if nobody updates it.
pub const REDISCOVERY_WAIT: Duration = Duration::from_millis(500);
