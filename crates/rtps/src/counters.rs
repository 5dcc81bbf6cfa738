//! What a participant counts.

/// Totals since a participant began.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counters {
    /// Datagrams received, good or bad.
    pub datagrams_received: u64,
    /// Datagrams sent.
    pub datagrams_sent: u64,
    /// Datagrams that were dropped from their first invalid part on.
    pub malformed_datagrams: u64,
    /// Announcements that could not be read, or had a mandatory parameter that is unknown here.
    pub malformed_announcements: u64,
    /// Announcements dropped at a limit on discovery, and our own that were too large to send.
    pub refused_announcements: u64,
    /// Heartbeats sent.
    pub heartbeats_sent: u64,
    /// ACKNACKs sent.
    pub acknacks_sent: u64,
    /// Changes, or runs of fragments, that were sent again.
    pub retransmissions: u64,
    /// Changes or fragments that had come before, or came too late for a best-effort reader.
    pub duplicates: u64,
    /// Changes or fragments dropped at a limit on held changes. A reliable reader asks for them again.
    pub dropped_for_memory: u64,
    /// Fragments of samples above the size limit.
    pub oversized_fragments: u64,
    /// Held or partial changes that were given up.
    pub abandoned_changes: u64,
    /// Changes that a best-effort reader had no room for.
    pub rejected_changes: u64,
    /// Times that a writer stopped waiting for a reader.
    pub readers_set_aside: u64,
    /// Participants lost because their lease ran out.
    pub leases_expired: u64,
    /// Announcements of participants that the application did not admit.
    pub unadmitted_participants: u64,
}
