//! The bounds of the RTI in a DDS domain, which `docs/hla-dds.md` lists.

use std::time::Duration;

/// How long another process may be silent before its federates are lost.
pub const LEASE: Duration = Duration::from_secs(5);

/// How long federates wait at the start for other processes to be found, and for those to be reached.
pub const DISCOVERY: Duration = Duration::from_millis(400);
pub const DISCOVERY_MAX: Duration = Duration::from_secs(3);

/// How long a new federation's samples wait for readers to find its topics.
pub const MATCHING: Duration = Duration::from_millis(400);

/// How often a link looks for what discovery does not announce.
pub const REVIEW: Duration = Duration::from_millis(100);

/// With this much on its way to other processes or to topics, federates are not read.
pub const CONGESTED_BYTES: usize = 16 << 20;

/// How long other processes wait for a federate here that is far behind and takes nothing.
pub const STALL: Duration = Duration::from_secs(2);

/// What may wait for one process, and so the largest message. Past it, the two lose each other.
pub const UNSENT_BYTES_MAX: usize = 1 << 30;

/// The bytes of one sample of a link, and how many such samples may wait to be read.
pub const FRAME_BYTES_MAX: usize = 60_000;
pub const FRAMES_WAITING_MAX: u32 = 256;

/// Other processes, counting those that have gone and are still remembered.
pub const PEERS_MAX: usize = 1024;

/// How far a DDS reader may fall behind before it misses samples. It never holds a federation up.
pub const UPDATES_KEPT: u32 = 1024;
pub const INTERACTIONS_KEPT: u32 = 16_384;

/// Of one federation. Attributes and interaction classes past it have none. RPR 2 with NETN has about 700.
pub const TOPICS_MAX: usize = 8192;

/// Between two warnings about one topic.
pub const WARNING_INTERVAL: Duration = Duration::from_secs(10);
