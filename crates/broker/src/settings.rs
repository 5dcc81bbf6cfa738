//! What the server tells the core at start.

use trunkline_message::Formats;

#[derive(Clone)]
pub struct Settings {
    /// How much memory queued messages may take before they are paged out.
    pub memory_limit_bytes: usize,
    /// The least amount of log between checkpoints under load. A restart replays about this much.
    pub checkpoint_bytes: u64,
    /// The wire formats that stored messages may have.
    pub formats: Formats,
}

impl Default for Settings {
    fn default() -> Self {
        Self { memory_limit_bytes: 512 << 20, checkpoint_bytes: 64 << 20, formats: Formats::default() }
    }
}
