//! The bounds and periods of links. `docs/networks.md` lists those that a user can meet.

/// Brokers in one network. A link that tells of more is closed.
pub const BROKERS_MAX: usize = 1024;
/// Links and distinct subscriptions of one broker. A link that tells of more is closed.
pub const ITEMS_PER_BROKER_MAX: usize = 2_000_000;
/// A frame before the login has passed: room for a connector's lists of destinations.
pub const HANDSHAKE_BYTES_MAX: usize = 1 << 20;
/// A frame after that: room for the largest message that any broker takes.
pub const FRAME_BYTES_MAX: usize = 256 << 20;
/// A batch is one record at each end. It ends once it has this many messages or bytes.
pub const BATCH_MESSAGES_MAX: usize = 1024;
pub const BATCH_BYTES_MAX: usize = 1 << 20;
/// What a link sends before it waits for the other end to store it. This bounds what is in doubt after a crash.
pub const UNSETTLED_BATCHES_MAX: usize = 256;
pub const UNSETTLED_BYTES_MAX: usize = 8 << 20;
/// Control frames that wait for a link. Past it, the link is closed as stalled.
pub const CONTROL_BYTES_MAX: usize = 256 << 20;
/// The most messages of a queue that are asked for at once, unless the connector says otherwise.
pub const PREFETCH_DEFAULT: u32 = 1000;
pub const PREFETCH_MAX: u32 = 100_000;
/// The fewest, so that a consumer with a prefetch of one does not wait out a round trip for each message.
pub const PREFETCH_MIN: u32 = 16;
/// Destinations whose paths are remembered, in a network whose links have filters.
pub const PATHS_CACHED_MAX: usize = 1024;

/// A link that has nothing to say says so this often, and is closed if it hears nothing for the second period.
pub const KEEP_ALIVE_MS: u64 = 2000;
pub const SILENCE_MAX_MS: u64 = 10_000;
/// Short, so that a group's member whose machine has gone does not hold up the try of the next.
pub const CONNECT_MS: u64 = 3000;
pub const HANDSHAKE_MS: u64 = 10_000;
/// How long a broker that cannot be reached keeps its temporary destinations and its non-durable subscriptions.
pub const GRACE_MS: u64 = 30_000;
/// When such a broker is forgotten, if nothing durable waits for any of them.
pub const FORGET_AFTER_MS: u64 = 3_600_000;
/// The longest pause before a link looks again at a consumer that had no room.
pub const APPETITE_POLL_MS_MAX: u64 = 100;
/// The pause before what has failed for lack of room, or has got no answer, is tried again.
pub const RETRY_MS: u64 = 500;
