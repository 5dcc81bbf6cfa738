//! What clients do. Each deed has a connection of its own, which closes unless the deed is parked.

use trunkline_broker::{BrokerError, Event, Outcome, Outgoing, Receipt, Sent, Subscribe};

use super::places::{PLACES, Place};
use super::requests::{Request, Schedule, Work};
use super::survey::label;
use super::world::World;
use super::{Checked, require};
use crate::harness::{Peer, address, deliveries, send_in_pieces, xid};

impl World {
    pub fn send(&mut self) -> Checked {
        let (mut work, mut peer) = (self.new_work(), self.node.connect());
        let request = self.compose();
        let sent = self.hand_in(&mut peer, request.outgoing());
        work.requests.push(request);
        self.judge(peer, work, sent)
    }

    /// In pieces, the larger bodies become chunks.
    fn hand_in(&mut self, peer: &mut Peer, outgoing: Outgoing) -> Result<Sent, BrokerError> {
        if self.rng.u8(..4) > 0 { send_in_pieces(&mut peer.client, outgoing) } else { peer.client.send(outgoing) }
    }

    /// Consumes from one queue, and accepts, rejects or returns what it got.
    pub fn consume(&mut self) -> Checked {
        let (work, mut peer, place) = (self.new_work(), self.node.connect(), self.place_to_consume());
        let may_reject = place.takes_sends() && (place == Place::Redelivers || self.rng.bool());
        // Each rejection takes effect on its own.
        let receipts = self.take(&mut peer, place, if may_reject { 1 } else { 3 }, &work)?;
        if place == Place::AtMostOnce {
            // That a delivery has come confirms its removal, whatever the consumer does next.
            self.state.commit(&work);
            let deed = self.record();
            receipts.iter().for_each(|_| self.history.confirm(deed));
            return Ok(());
        }
        match self.rng.u8(..8) {
            0 => self.state.release(work.number),
            1..6 if may_reject => {
                peer.client.settle(&receipts, &Outcome::Rejected("poison".into()));
                self.state.reject(work.number);
            }
            _ => {
                peer.client.settle(&receipts, &Outcome::Accepted);
                self.state.commit(&work);
            }
        }
        self.conclude(peer)
    }

    /// Sends and consumes in a transaction, and commits it or leaves it prepared.
    pub fn transact(&mut self) -> Checked {
        let (mut work, mut peer, is_branch) = (self.new_work(), self.node.connect(), self.rng.u8(..3) > 0);
        let id = if is_branch { peer.client.begin_branch(&xid(work.number))?.0 } else { peer.client.begin()? };
        let place = self.place_to_consume();
        // In these, what becomes of a claim that is returned much later is not the model's to say.
        if !matches!(place, Place::AtMostOnce | Place::LastValue | Place::Expires) {
            let receipts = self.take(&mut peer, place, 3, &work)?;
            peer.client.claim(id, &receipts)?;
        }
        for _ in 0..self.rng.u8(1..7) {
            let request = self.compose();
            self.hand_in(&mut peer, Outgoing { transaction: Some(id), ..request.outgoing() })?;
            work.requests.push(request);
        }
        if !is_branch || self.rng.u8(..4) == 0 {
            let sent =
                if is_branch { peer.client.commit_branch(&xid(work.number), true) } else { peer.client.commit(id) };
            return self.judge(peer, work, sent);
        }
        let prepared = peer.client.prepare_branch(&xid(work.number)).map(|vote| vote.expect("it has sent something"));
        self.judge(peer, Work { is_two_phase: true, ..work }, prepared)
    }

    /// Commits or rolls back a prepared branch.
    pub fn resolve(&mut self) -> Checked {
        let chosen = self.rng.choice(self.state.prepared.keys().copied());
        let Some(work) = chosen.and_then(|number| self.state.prepared.remove(&number)) else { return Ok(()) };
        let (mut peer, commits) = (self.node.connect(), self.rng.u8(..3) > 0);
        self.trace(format_args!("resolve {}, committing: {commits}", work.number));
        if commits {
            peer.client.commit_branch(&xid(work.number), false)?;
            self.state.commit(&work);
        } else {
            peer.client.roll_back_branch(&xid(work.number))?;
            self.state.release(work.number);
        }
        self.conclude(peer)
    }

    /// Gives a turn to each parked connection that has been woken. The others must still have reason to wait.
    pub fn attend_to_parked(&mut self) -> Checked {
        let mut at = 0;
        while let Some((peer, work)) = self.parked.get_mut(at) {
            peer.client.begin_turn(self.node.now_ms);
            let events = if peer.take_wake() { peer.events() } else { Vec::new() };
            let unparked = |event| if let Event::Unparked { result, .. } = event { Some(result) } else { None };
            if let Some(result) = events.into_iter().find_map(unparked) {
                let (peer, work) = self.parked.remove(at);
                self.judge(peer, work, result.map(|()| Sent::Done))?;
                at = 0;
            } else {
                require(self.state.must_wait(work), format_args!("{work:?} stays parked though there is room"))?;
                at += 1;
            }
        }
        Ok(())
    }

    /// Holds the answer to a send, a commit or a prepare against the limits.
    pub fn judge(&mut self, mut peer: Peer, work: Work, sent: Result<Sent, BrokerError>) -> Checked {
        self.trace(format_args!("{work:?}: {sent:?}"));
        let (waits, is_refused) = (self.state.must_wait(&work), self.state.must_be_refused(&work));
        let is_right =
            sent.as_ref().map_or(is_refused, |sent| if *sent == Sent::Done { !waits && !is_refused } else { waits });
        require(is_right, format_args!("{work:?} got {sent:?}"))?;
        match sent {
            Ok(Sent::Done) if work.is_two_phase => drop(self.state.prepared.insert(work.number, work)),
            Ok(Sent::Done) => self.state.commit(&work),
            Ok(Sent::Parked(_)) => {
                peer.client.flush();
                self.parked.push((peer, work));
                return Ok(());
            }
            Err(_) => self.state.release(work.number),
        }
        self.conclude(peer)
    }

    /// Receives a few messages, without waiting for the log unless the broker makes it.
    fn take(&mut self, peer: &mut Peer, place: Place, count_max: u32, work: &Work) -> Checked<Vec<Receipt>> {
        let credit = self.rng.u32(1..=count_max);
        let expected = self.state.waiting_count(place).min(credit as usize);
        let consumer = peer.client.subscribe(&Subscribe::new(address(&place.name()), credit))?;
        let mut received = deliveries(peer.events());
        if received.len() < expected {
            received.extend(peer.receive(&self.node));
        }
        peer.client.revoke(consumer);
        self.trace(format_args!("{} takes {expected} from {place:?}", work.number));
        require(received.len() == expected, format_args!("{place:?} gave {received:?} and not {expected}"))?;
        for delivery in &received {
            let label = label(delivery)?;
            require(self.state.claim(place, &label, work.number), format_args!("{label:?} is not free in {place:?}"))?;
        }
        Ok(received.iter().map(|delivery| delivery.receipt).collect())
    }

    fn place_to_consume(&mut self) -> Place {
        let is_stocked = |place: &Place| place.is_consumed() && self.state.waiting_count(*place) > 0;
        let stocked: Vec<_> = PLACES.into_iter().filter(is_stocked).collect();
        self.rng.choice(stocked).unwrap_or(Place::Timed)
    }

    pub fn compose(&mut self) -> Request {
        let (id, rng) = (self.next_id(), &mut self.rng);
        match (rng.u8(..60), rng.choice(self.state.job_ids())) {
            (0, _) => return Request::RemoveAllJobs,
            (1..4, Some(job)) => return Request::RemoveJob(job),
            (4..8, _) => return Request::SendWithNote(id),
            _ => {}
        }
        match rng.choice(&self.targets).copied().expect("there are targets") {
            Place::Timed => {
                let (delay_ms, period_ms, repeats) = (rng.u64(1..800), rng.u64(1..400), rng.u32(..4));
                Request::Schedule(id, Schedule { delay_ms, period_ms, repeats, is_cron: rng.u8(..4) == 0 })
            }
            Place::Retained if rng.u8(..3) == 0 => Request::ClearRetained,
            to => {
                // There, the model takes a delivery as proof that its removal is on disk.
                let is_ordinary = to != Place::AtMostOnce;
                let is_certified = to.is_consumed() && is_ordinary && rng.bool();
                Request::Send { id, to, is_certified, is_transient: is_ordinary && rng.u8(..4) == 0 }
            }
        }
    }
}
