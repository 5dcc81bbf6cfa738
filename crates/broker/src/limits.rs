//! The core's fixed bounds. `docs/limits.md` lists those that a client can reach.

/// Longest destination name, client id or subscription name. A longer one is refused.
pub const NAME_BYTES_MAX: usize = 65_535;
/// Most segments in a destination name; pattern matching recurses once for each.
pub const NAME_SEGMENTS_MAX: usize = 256;
/// Most members of a composite destination.
pub const COMPOSITE_MEMBERS_MAX: usize = 1024;
/// Most queues, subscriptions and temporary destinations together. Each costs about a kilobyte.
pub const DESTINATIONS_MAX: usize = 2_000_000;
/// Most consumers on one connection.
pub const CONSUMERS_PER_CLIENT_MAX: usize = 250_000;
/// Most open transactions on one connection.
pub const TRANSACTIONS_PER_CLIENT_MAX: usize = 10_000;
/// Most sends and acknowledgements in one transaction, which bounds its memory and its commit record.
pub const TRANSACTION_STEPS_MAX: usize = 2_000_000;
/// Most XA branches, open or prepared, in the broker.
pub const BRANCHES_MAX: usize = 100_000;
/// Longest global id or branch qualifier. XA allows 64 bytes, and some managers go past that.
pub const XID_PART_BYTES_MAX: usize = 1024;
/// Most routes that one message passes in a row. Past it, the message is dead-lettered.
pub const ROUTE_HOPS_MAX: usize = 16;
/// Most copies that routes make of one message. Past it, the send is refused.
pub const ROUTE_COPIES_MAX: usize = 10_000;
/// A connection's sends that wait for room. Past it, the connection is not read, or its sends are refused.
pub const PARKED_BYTES_MAX: usize = 16 << 20;

/// A transaction's messages beyond this many bytes wait on disk.
pub(crate) const TRANSACTION_RESIDENT_BYTES_MAX: usize = 1 << 20;
/// Deliveries waiting for one connection. Past it, messages stay in their queues, where they can be paged out.
pub(crate) const OUTBOX_BYTES_MAX: usize = 1 << 20;
/// The same for a connection that waits only for the disk. It gets one outbox for each sync, and producers add 8 MB.
pub(crate) const WIDE_OUTBOX_BYTES_MAX: usize = 16 << 20;
/// How many outboxes may be wide at once.
pub(crate) const WIDE_OUTBOXES_MAX: usize = 4;
/// Log records not yet written. Past it, connections that append stop reading until the disk catches up.
pub(crate) const LOG_BUFFERED_BYTES_MAX: u64 = 8 << 20;
/// Entries that one consumer may pass over under one hold of a queue's lock, so that others keep flowing.
pub(crate) const SCAN_ENTRIES_MAX: usize = 256;
/// Producers whose sequence numbers are remembered to drop resends. The least recently used half is forgotten.
pub(crate) const PRODUCERS_REMEMBERED_MAX: usize = 65_536;
/// Separate runs of sequence numbers remembered for one producer. The oldest is forgotten.
pub(crate) const PRODUCER_RUNS_MAX: usize = 1024;
/// Routes that one connection caches before it starts afresh.
pub(crate) const ROUTES_CACHED_MAX: usize = 1024;
/// Messages of one queue that a consumer is remembered to have declined. Past it, the first may be offered again.
pub(crate) const DECLINED_MAX: usize = 65_536;
/// A queue remembers one group's owner for each of so many bytes of the memory limit, and forgets idle ones past that.
pub(crate) const LIMIT_BYTES_PER_GROUP: usize = 1024;
/// The groups and the value keys that a queue may have even when indexes have used up their half of the memory limit.
pub(crate) const KEYS_ALWAYS_ALLOWED: usize = 1024;
