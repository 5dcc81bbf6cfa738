//! The bridge's fixed bounds. `docs/limits.md` lists them.

use std::time::Duration;

/// The longest string member that is also a property. A longer one is in the body alone.
pub const PROPERTY_BYTES_MAX: usize = 4096;
/// Samples that a reliable reader holds while the broker has no room. Past it, its writers wait.
pub const RELIABLE_SAMPLES_MAX: u32 = 4096;
/// The same for a best-effort reader. Past it, samples are lost.
pub const BEST_EFFORT_SAMPLES_MAX: u32 = 65_536;
/// How long the first send to a topic without readers is held, in case one is just being discovered.
pub const DISCOVERY_WAIT: Duration = Duration::from_millis(250);
/// The same for the first moments in a domain, when nobody is known yet.
pub const JOINING_WAIT: Duration = Duration::from_secs(1);
/// How long messages wait for a discovered best-effort reader to answer a writer.
pub const MATCH_WAIT: Duration = Duration::from_secs(5);
/// The same for a reliable one, which still gets them if it answers later.
pub const RELIABLE_MATCH_WAIT: Duration = Duration::from_secs(1);
/// How long an endpoint outlives its use, unless the settings say otherwise.
pub const IDLE_TIMEOUT: Duration = Duration::from_secs(5);
/// The last messages to a topic without readers, which are kept for a first reader that is transient-local.
pub const UNREAD_MESSAGES_MAX: usize = 1024;
/// Their size.
pub const UNREAD_BYTES_MAX: usize = 1 << 20;
/// How long a call of a ROS service may take, unless its message has a time to live.
pub const ROS_CALL_TIMEOUT: Duration = Duration::from_secs(10);
/// How long it may take with one.
pub const ROS_CALL_TIMEOUT_MAX: Duration = Duration::from_secs(24 * 3600);
/// Calls that a service has at once. A server keeps ten requests unless told otherwise, and drops older ones.
pub const ROS_CALLS_SENT_MAX: usize = 8;
/// Pending calls of one service. Past this or the next two, a call fails at once.
pub const ROS_SERVICE_CALLS_MAX: usize = 1024;
/// Those of all services.
pub const ROS_CALLS_MAX: usize = 16_384;
/// Their size.
pub const ROS_CALL_BYTES_MAX: usize = 64 << 20;

/// Samples or messages that a link moves before other tasks get the thread.
pub(crate) const BATCH_MAX: usize = 1024;
/// What those samples should hold at most, as far as the size of the last ones tells.
pub(crate) const BATCH_BYTES: usize = 1 << 20;
/// Messages that an outlet holds unsettled.
pub(crate) const OUTLET_CREDIT: u32 = 2048;
/// How soon something is tried again that nobody will report as possible.
pub(crate) const TICK: Duration = Duration::from_millis(250);
