//! The bounds that hold when no policy sets a lower one.

use std::time::Duration;

/// The largest serialized sample. A larger one is refused to its writer.
pub const SAMPLE_BYTES_MAX: usize = trunkline_rtps::SAMPLE_BYTES_MAX;
/// What one reader holds. Past it, a reliable reader makes its writers wait and a best-effort one rejects samples.
pub const READER_BYTES_MAX: usize = 256 << 20;
/// What one writer keeps. Past it, a write waits for acknowledgements, or fails if the writer is durable.
pub const WRITER_BYTES_MAX: usize = 1 << 30;
/// The instances of one writer or reader. One more is refused.
pub const INSTANCES_MAX: u32 = 16 << 20;
/// What a reader holds back of one writer's coherent sets. A larger set is dropped whole, and counted as lost.
pub const COHERENT_BYTES_MAX: usize = 256 << 20;
/// What a multi-topic's reader keeps of the last values of one topic. A sample that would take more is dropped.
pub const JOIN_BYTES_MAX: usize = 1 << 30;
/// The instances without writers that it keeps of one topic. Past it, the oldest is forgotten.
pub const JOIN_ABANDONED_MAX: usize = 65_536;
/// The name of a topic, a type or a partition. Discovery carries no longer ones.
pub const NAME_BYTES_MAX: usize = 256;
/// The partitions of one publisher or subscriber.
pub const PARTITIONS_MAX: usize = 128;
/// Each of user, topic and group data, and a filter with its parameters: discovery carries no more.
pub const USER_DATA_BYTES_MAX: usize = 60_000;
/// How long a dropped writer goes on repairing what its readers have not acknowledged.
pub const LINGER: Duration = Duration::from_secs(2);
/// How long a peer may take to send its type. After that, endpoints match if their types have one name.
pub const TYPE_LOOKUP_WAIT: Duration = Duration::from_secs(5);
/// A file of QoS profiles.
pub const PROFILE_FILE_BYTES_MAX: usize = 16 << 20;
/// Elements inside each other in such a file.
pub const PROFILE_NESTING_MAX: usize = 64;
/// The profiles and the entities' policies in files that are loaded together.
pub const PROFILE_PARTS_MAX: usize = 20_000;
/// Those that one profile inherits from, counting each as often as it is reached.
pub const PROFILE_INHERITED_MAX: usize = 256;
/// The warnings about such files. The rest are dropped.
pub const PROFILE_WARNINGS_MAX: usize = 200;
/// Participants that one reaches by shared memory. Further ones get UDP.
pub const SHARED_MEMORY_PEERS_MAX: usize = 256;
/// Loaned samples that one participant has of another's at once, in bytes. Past it, nothing more is sent to it until it
/// returns some; a reader keeps half at most, and copies the rest.
pub const LENT_BYTES_MAX: usize = 512 << 20;
/// The same in samples.
pub const LENT_SAMPLES_MAX: usize = 16_384;
/// A participant's accepted TCP connections. One more is closed at once.
pub const CONNECTIONS_MAX: usize = 1024;
/// How long a TCP connection may take to be set up, or be silent. Then it is closed, and dialled again.
pub const CONNECTION_SILENCE_MAX: Duration = Duration::from_secs(5);
