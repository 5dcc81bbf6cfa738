//! Every size and time that replication depends on. `docs/limits.md` lists those that users meet.

use std::time::Duration;

/// More nodes than this only slow a commit down. A longer list, or a further `add`, is refused.
pub const NODES_MAX: usize = 9;

pub const HEARTBEAT: Duration = Duration::from_millis(75);
/// A follower stands for election once the leader has been silent for the longer of these, and then for a random time
/// between the two: 0.8 to 1 s in all. Stock failover clients try again after 1.27 s.
pub const ELECTION_TIMEOUT_MIN: Duration = Duration::from_millis(300);
pub const ELECTION_TIMEOUT_MAX: Duration = Duration::from_millis(500);
/// A leader that no majority has answered for this long drops its clients. It could confirm nothing meanwhile.
pub const QUORUM_SILENCE_MAX: Duration = Duration::from_secs(2);
/// So does one that has committed nothing for this long, before the size of what waits is allowed for.
pub const COMMIT_STALL_MAX: Duration = Duration::from_secs(10);
/// How often a leader looks at its standing, and at what it may purge.
pub const TICK: Duration = Duration::from_millis(50);
/// How often nodes are asked who they are: by the leader, and by each other while a cluster forms.
pub const PROBE_PERIOD: Duration = Duration::from_millis(200);
/// How long a majority waits for the other nodes, one of which may have data, before it founds a cluster without them.
pub const FORMING_PATIENCE: Duration = Duration::from_secs(10);

/// For a connection with its handshake, and for a small request. Then the connection is dropped.
pub const CALL_TIMEOUT: Duration = Duration::from_secs(1);
/// For a request that carries records, before its size is allowed for.
pub const APPEND_TIMEOUT: Duration = Duration::from_secs(5);
/// For each piece of a snapshot or checkpoint, and for putting it in force.
pub const TRANSFER_TIMEOUT: Duration = Duration::from_secs(60);
/// The slowest link and disk that the timeouts allow for.
pub const BYTES_PER_SECOND_MIN: u64 = 4 << 20;
/// An inbound connection that has been silent for this long is closed.
pub const IDLE_TIMEOUT: Duration = Duration::from_secs(120);
/// For a change of members or of the leader to take effect.
pub const CHANGE_TIMEOUT: Duration = Duration::from_secs(4);

/// Rounds of records that the leader has under way at once. What arrives meanwhile joins the next.
pub const ROUNDS_IN_FLIGHT_MAX: usize = 2;
pub const RECORDS_PER_ROUND_MAX: u64 = 1 << 14;
/// A request or a piece of a snapshot is closed at this size, so only a single record makes it much larger.
pub const REQUEST_BYTES: usize = 1 << 20;
pub const RECORDS_PER_REQUEST_MAX: u64 = 8192;
/// Unanswered requests to one follower. Their size bounds its memory.
pub const REQUESTS_IN_FLIGHT_MAX: usize = 16;
/// A frame before the handshake is over, and after. A larger one closes the connection.
pub const GREETING_BYTES_MAX: usize = 4 << 10;
pub const FRAME_BYTES_MAX: usize = trunkline_store::RECORD_BYTES_MAX as usize + 4 * REQUEST_BYTES;
/// Inbound connections at once. A further one is closed.
pub const CONNECTIONS_MAX: usize = 256;

/// Committed records that the leader keeps in memory for the slower followers, which then read its disk.
pub const RECENT_BYTES_MAX: u64 = 4 << 20;
/// How much of the log the leader keeps for a follower that is away, and for one that answers and is catching up.
/// One that falls further behind gets a snapshot.
pub const HELD_FOR_ABSENT_BYTES_MAX: u64 = 128 << 20;
pub const HELD_FOR_PRESENT_BYTES_MAX: u64 = 4 << 30;
/// A learner becomes a voter once it is no more records behind than this.
pub const CAUGHT_UP_RECORDS: u64 = 20_000;
