//! What the `[hla]` table of the configuration sets.

use std::path::PathBuf;
use std::time::Duration;

#[derive(Debug, Clone, PartialEq)]
pub struct Settings {
    /// Whether to listen on the standard port, if no listener is one for HLA.
    pub is_enabled: bool,
    /// How long a connection may be silent before it counts as dropped.
    pub heartbeat_timeout: Duration,
    /// How long a dropped session may be resumed. Then its federate is lost.
    pub resume_timeout: Duration,
    /// Where modules are found that a federate only names.
    pub fom_directories: Vec<PathBuf>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            is_enabled: false,
            // Three of FedProClient's heartbeats.
            heartbeat_timeout: Duration::from_secs(180),
            // A federate that has crashed holds time back for this long.
            resume_timeout: Duration::from_secs(15),
            fom_directories: Vec::new(),
        }
    }
}
