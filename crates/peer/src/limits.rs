//! The protocol's fixed bounds. `docs/jms-over-dds.md` lists them.

use std::time::Duration;

/// How long a peer may be silent before what it holds goes to others. It outlasts the 3 s for which RTPS lets one
/// dead reader hold up a writer.
pub const LEASE: Duration = Duration::from_secs(6);
/// The leases that a peer may ask for. Another is taken as the nearest of these.
pub const LEASES: std::ops::RangeInclusive<Duration> = Duration::from_millis(500)..=Duration::from_secs(600);
/// How long a process's first peer listens for others. Nothing tells how many there are.
pub const DISCOVERY_WAIT: Duration = Duration::from_millis(300);
/// How long after it has joined a peer still expects a broker, if it is asked for what needs one.
pub const BROKER_WAIT: Duration = Duration::from_secs(2);
/// How long a step waits for a participant that is silent, and may have been killed.
pub const SILENCE_WAIT: Duration = Duration::from_secs(2);
/// How long a step waits for a participant that is heard, yet does not answer.
pub const ANSWER_WAIT: Duration = Duration::from_secs(10);
/// How long closing may take in all.
pub const CLOSING_WAIT: Duration = Duration::from_secs(10);
/// How long closing waits for consumers that make no progress with what the peer still holds.
pub const LINGER: Duration = Duration::from_secs(2);
/// One message. A larger one is refused.
pub const MESSAGE_BYTES_MAX: usize = 100 << 20;
/// All that a sender holds, and so one transaction. Past it, sends wait, and a larger transaction is refused.
pub const HELD_BYTES_MAX: usize = 256 << 20;
/// What one sender has on its way to one consumer, whatever its prefetch.
pub const PREFETCH_BYTES_MAX: usize = 32 << 20;
/// The peers that one talks to. Further ones are not heard.
pub const PEERS_MAX: usize = 1024;
/// Each of one peer's consumers and temporary destinations. One more is refused.
pub const CONSUMERS_MAX: usize = 16_384;
/// The temporary destinations of others that a peer knows. Sends to further ones are refused.
pub const TEMPORARIES_KNOWN_MAX: usize = 262_144;
/// The topics that one peer has published to within the last minute. A send to one more is refused.
pub const TOPICS_MAX: usize = 16_384;
/// The name of a queue, a subscription or a client. A longer one is refused.
pub const TEXT_BYTES_MAX: usize = 4096;
/// Why a message was rejected. A longer reason is cut.
pub const REASON_CHARS_MAX: usize = 4096;
/// The groups of one queue whose consumers a sender remembers. Past it, all are assigned anew.
pub const GROUPS_MAX: usize = 65_536;
/// Messages that wait in one subscriber. Past it, publishers wait.
pub const SUBSCRIBER_MESSAGES_MAX: u32 = 32_768;
/// The queues, and the topics, that a broker announces. Further ones are left out, and its log says so.
pub const ANNOUNCED_NAMES_MAX: usize = 10_000;
/// How long an announcement outlives a broker that was killed.
pub const ANNOUNCEMENT_LEASE: Duration = Duration::from_secs(3);
