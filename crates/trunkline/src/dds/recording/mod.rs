//! `trunkline dds record` and `replay`. `docs/dds-recording.md` describes the file.

mod channel;
mod file;
pub mod record;
mod recorder;
pub mod replay;
mod ros;
mod ros_schema;

use std::time::{Duration, SystemTime};

fn nanoseconds(time: SystemTime) -> u64 {
    time.duration_since(SystemTime::UNIX_EPOCH).map_or(0, |since| since.as_nanos().try_into().unwrap_or(u64::MAX))
}

fn time(nanoseconds: u64) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_nanos(nanoseconds)
}

/// Whether a topic is among those that the user named, with the wildcards of a partition. None means all.
fn is_wanted(patterns: &[String], topic: &str) -> bool {
    patterns.is_empty()
        || patterns.iter().any(|pattern| pattern == topic || trunkline_dds::service::name_fits(pattern, topic))
}
