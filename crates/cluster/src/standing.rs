//! When a leader gives way: no majority answers it, or the disks commit nothing. A short hiccup is neither.

use std::convert::Infallible;
use std::time::Duration;

use openraft::async_runtime::WatchReceiver;
use tokio::time::sleep;
use trunkline_store::Log;

use crate::Node;
use crate::leading::has_quorum;
use crate::limits::{BYTES_PER_SECOND_MIN, CALL_TIMEOUT, COMMIT_STALL_MAX, QUORUM_SILENCE_MAX, TICK};
use crate::types::Raft;

impl Node {
    /// Times are counted in ticks, so that a process which was paused does not blame the disks for it.
    pub(crate) async fn mind_standing(&self, raft: &Raft) -> Infallible {
        let (mut unheard, mut stalled, mut last_committed) = (Duration::ZERO, Duration::ZERO, 0);
        loop {
            sleep(TICK).await;
            let (leads, is_heard) = (raft.is_leader(), has_quorum(&raft.metrics().borrow_watched()));
            unheard = if leads && !is_heard { unheard + TICK } else { Duration::ZERO };
            // The few followers that it still reaches can vote only while it is quiet. openraft would go quiet itself,
            // but after half a second, which makes an election of every hiccup.
            raft.runtime_config().heartbeat((unheard.as_millis() / QUORUM_SILENCE_MAX.as_millis()).is_multiple_of(2));

            let (committed, logged) = {
                let outline = &self.store.state.lock().outline;
                (outline.committed(), outline.logged)
            };
            let is_stuck = is_heard && committed < logged && committed == last_committed;
            (stalled, last_committed) = (if is_stuck { stalled + TICK } else { Duration::ZERO }, committed);
            let waiting_bytes = self.tenure().map_or(0, |tenure| tenure.progress().buffered_bytes);
            if stalled >= COMMIT_STALL_MAX + Duration::from_secs(waiting_bytes / BYTES_PER_SECOND_MIN) {
                stalled = Duration::ZERO;
                if self.store.journal.progress().synced > committed {
                    self.store.end_reign("the disks of a majority of the nodes do not sync");
                } else {
                    self.store.end_reign("this node's disk does not sync");
                    // If no other node can take over, this is tried again.
                    let _ = self.transfer(raft, None, CALL_TIMEOUT).await;
                }
            }
        }
    }
}
