//! A spell in which the disk takes no message. What comes due meanwhile has to wait, and removals still work.

use super::places::Place;
use super::requests::Request;
use super::world::World;
use super::{Checked, require};

impl World {
    pub fn run_out_of_disk(&mut self) -> Checked {
        self.node.store.fill_disk();
        self.node.advance(self.rng.u64(..600));
        self.trace(format_args!("the disk is full"));
        self.state.tick_on_full_disk(self.node.now_ms);
        self.record();
        for _ in 0..self.rng.u8(..4) {
            self.ask_on_full_disk()?;
        }
        if self.rng.u8(..3) == 0 {
            self.node.store.disk.set_capacity(u64::MAX / 2);
            return self.crash();
        }
        self.node.store.free_disk();
        self.advance(0);
        Ok(())
    }

    fn ask_on_full_disk(&mut self) -> Checked {
        let (mut work, mut peer, id) = (self.new_work(), self.node.connect(), self.next_id());
        let request = match (self.rng.u8(..6), self.rng.choice(self.state.job_ids())) {
            (0..2, Some(job)) => Request::RemoveJob(job),
            (2, _) => Request::RemoveAllJobs,
            (3, _) => Request::ClearRetained,
            (4, _) => Request::SendWithNote(id),
            _ => Request::Send { id, to: Place::Journalled, is_certified: false, is_transient: false },
        };
        let needs_room = matches!(request, Request::Send { .. } | Request::SendWithNote(_));
        let sent = peer.client.send(request.outgoing());
        work.requests.push(request);
        // With no memory left either, even a request to remove something is refused.
        let is_refused = |error: &trunkline_broker::BrokerError| {
            error.is_out_of_room() && (needs_room || matches!(error, trunkline_broker::BrokerError::MemoryFull))
        };
        if sent.as_ref().is_err_and(is_refused) {
            return Ok(());
        }
        require(!needs_room, format_args!("{work:?} got {sent:?} on a full disk"))?;
        self.judge(peer, work, sent)
    }
}
