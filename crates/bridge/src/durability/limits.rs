//! The service's bounds. `docs/dds-durability.md` lists them.

use std::time::Duration;

/// All that is kept, in memory and so on disk. Past it, the oldest samples of the largest topic go.
pub const KEPT_BYTES_MAX: usize = 256 << 20;
/// What a sample and a writer count for against that, beside the payload and the key.
pub const SAMPLE_OVERHEAD_BYTES: usize = 256;
pub const SOURCE_OVERHEAD_BYTES: usize = 4096;
/// The copies that are on their way to late readers. Past it, further readers wait.
pub const DELIVERING_BYTES_MAX: usize = 256 << 20;
/// Samples that wait in one reader for the service's turn. Past it, reliable writers wait.
pub const COLLECTED_SAMPLES_MAX: u32 = 16_384;
/// How long a disposal outlasts its instance's values, where the cleanup delay is zero.
pub const DISPOSAL_KEPT: Duration = Duration::from_secs(3600);
/// How long, and how many, readers are remembered after they went, in case they were only out of reach.
pub const READER_REMEMBERED: Duration = Duration::from_secs(3600);
pub const DEPARTED_READERS_MAX: usize = 65_536;
/// How long a new reader waits, so that those which its process makes together are served together.
pub const GATHERING: Duration = Duration::from_millis(50);
/// How much earlier than its discovery a reader's own clock may put its making, and a writer's clock a sample.
pub const BACKDATING_MAX: Duration = Duration::from_secs(1);
/// How often it looks for the answers of other services, for the first `TICK` after asking.
pub const ROLL_CHECK: Duration = Duration::from_millis(2);
/// A peer that leaves an announcement unanswered for so long is taken to be dead, whatever its lease.
pub const SILENCE_MAX: Duration = Duration::from_secs(4);
/// How long a late reader may take to match the writer that serves it.
pub const MATCH_MAX: Duration = Duration::from_secs(30);
/// How long it may take to acknowledge all.
pub const DELIVERY_MAX: Duration = Duration::from_secs(600);
/// How long that writer stays afterwards, so that the application finds the instances alive.
pub const STAY: Duration = Duration::from_secs(10);
/// How often the service looks at what no event tells it.
pub const TICK: Duration = Duration::from_millis(100);
