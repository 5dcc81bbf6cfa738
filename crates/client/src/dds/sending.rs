//! Sends outside a transaction, and their confirmations.

use std::task::Waker;

use trunkline_message::Address;
use trunkline_peer::limits::HELD_BYTES_MAX;
use trunkline_peer::machine::Place;
use trunkline_peer::names;
use trunkline_store::Index;

use super::convert::{pack, pack_addressed};
use super::refusal;
use super::state::State;
use crate::message::now_ms;
use crate::transport::{Answer, Outgoing, Reply};
use crate::{Error, ErrorKind, Result};

/// A larger buffer is not kept for the next message.
const SCRATCH_BYTES_MAX: usize = 1 << 20;

/// A confirmation that waits for the sender's log, and for a broker if there is one.
pub(super) struct Handover {
    record: Index,
    place: Place,
    answer: Answer,
}

/// Refuses a name that is not one destination, or that DDS cannot carry.
pub(super) fn check_single(address: &Address) -> Result<()> {
    if !names::is_single(&address.name) {
        let cause =
            format!("over dds://, {address} cannot be used, as it is a list or a pattern; name each destination");
        return Err(Error::unsupported(cause));
    }
    names::check(address).map_err(refusal)
}

impl State {
    pub fn open_producer(&mut self, address: &Address) -> Reply {
        let address = address.clone();
        self.start(move |state| state.prepare_to_send(&address).map(|is_ready| is_ready.then_some(())).transpose())
    }

    /// Returns false while it looks for the owner of a temporary destination.
    pub fn prepare_to_send(&mut self, address: &Address) -> Result<bool> {
        check_single(address)?;
        if address.kind.is_temporary() && !self.find_owner(address)? {
            return Ok(false);
        }
        if address.kind.is_topic() {
            self.add_topic(address)?;
        }
        Ok(true)
    }

    /// `None` if it is to be offered again when `waker` is woken.
    #[inline]
    pub fn send(&mut self, outgoing: Outgoing<'_>, waker: &Waker) -> Result<Option<Reply>> {
        if self.closing.is_some() {
            return Err(Error::closed("connection"));
        }
        let is_direct = outgoing.destination.kind.is_topic() && outgoing.message.delay().is_none();
        let reply = if is_direct { self.write(outgoing, waker)? } else { self.hold(outgoing)? };
        if reply.is_none() && !self.waiters.iter().any(|known| known.will_wake(waker)) {
            self.waiters.push(waker.clone());
        }
        Ok(reply)
    }

    #[inline]
    fn write(&mut self, outgoing: Outgoing<'_>, waker: &Waker) -> Result<Option<Reply>> {
        let address = outgoing.destination;
        if (address.kind.is_temporary() || !self.topics.contains_key(address)) && !self.prepare_to_send(address)? {
            return Ok(None);
        }
        let Some(topic) = self.topics.get_mut(address).filter(|topic| topic.unwritten.is_empty()) else {
            return Ok(None);
        };
        topic.is_used = true;
        let packed = pack(outgoing, self.first_source, now_ms(), &mut self.scratch);
        let offered = packed.and_then(|()| topic.publisher.offer(&self.scratch, waker).map_err(refusal));
        if self.scratch.body.capacity() > SCRATCH_BYTES_MAX {
            self.scratch.body = Vec::new();
        }
        let is_persistent = outgoing.message.is_persistent();
        Ok(offered?.then(|| match topic.publisher.last().filter(|_| is_persistent) {
            Some((outlet, number)) => Reply::Ticket(outlet.clone(), number),
            None => Reply::DONE,
        }))
    }

    fn hold(&mut self, outgoing: Outgoing<'_>) -> Result<Option<Reply>> {
        let address = outgoing.destination;
        // It may pass the limit by one message.
        if !self.prepare_to_send(address)? || self.node.tally().held_bytes >= HELD_BYTES_MAX {
            return Ok(None);
        }
        let now = self.now();
        let envelope = pack_addressed(outgoing, self.first_source, now.wall_ms)?;
        let (batch, record) = self.node.prepare([envelope]).map_err(refusal)?;
        let place = batch.places().next().filter(|_| record > 0 || self.node.exchange().has_broker());
        self.node.release(batch, now);
        self.wake_driver();
        Ok(Some(place.map_or(Reply::DONE, |place| {
            let (answer, reply) = Reply::later();
            self.handovers.entry(address.clone()).or_default().push_back(Handover { record, place, answer });
            reply
        })))
    }

    /// Gives the confirmations that are due.
    pub fn confirm(&mut self) {
        let (node, committed) = (&self.node, self.node.committed());
        self.handovers.retain(|address, handovers| {
            let is_due = |first: &mut Handover| first.record <= committed && !node.awaits_broker(address, first.place);
            while let Some(first) = handovers.pop_front_if(is_due) {
                first.answer.give(Ok(()));
            }
            !handovers.is_empty()
        });
    }

    pub fn fail_handovers(&mut self, cause: &Error) {
        let cause = Error::new(ErrorKind::InDoubt, format!("the message was not confirmed: {cause}"));
        self.handovers.drain().flat_map(|(_, all)| all).for_each(|handover| handover.answer.give(Err(cause.clone())));
    }
}
