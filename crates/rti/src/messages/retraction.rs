//! Takes back a message that was sent in timestamp order.

use trunkline_fedpro::*;

use crate::federation::{Federation, Operation, Sent};
use crate::limits::RETRACTABLE_MAX;
use crate::time::Time;
use crate::{Result, exception, require};

/// A retraction handle is the sender's handle above this many bits of its own count.
pub(crate) const SERIAL_BITS: u32 = 40;

impl Federation {
    pub fn next_retraction(&mut self, federate: FederateHandle) -> MessageRetractionHandle {
        let seat = self.seat(federate);
        seat.last_serial += 1;
        MessageRetractionHandle(u64::from(federate.0) << SERIAL_BITS | seat.last_serial)
    }

    /// Whether the federate may still retract a message with this timestamp.
    pub fn is_retractable(&self, federate: FederateHandle, time: Time) -> bool {
        let bound = self.state.members.get(&federate).and_then(|member| member.clock.send_bound(self.time_type()));
        bound.is_some_and(|bound| time > bound.time)
    }

    /// Called for each part of an update.
    pub fn remember_sent(
        &mut self,
        federate: FederateHandle,
        retraction: MessageRetractionHandle,
        time: Time,
        receivers: impl Iterator<Item = FederateHandle>,
    ) {
        let bound = self.state.members[&federate].clock.send_bound(self.time_type()).unwrap_or_default().time;
        let Some(sent) = self.seats.get_mut(&federate).map(|seat| &mut seat.sent).filter(|_| time > bound) else {
            return;
        };
        while sent.len() >= RETRACTABLE_MAX || sent.front().is_some_and(|oldest| oldest.time <= bound) {
            sent.pop_front();
        }
        match sent.back_mut().filter(|last| last.retraction == retraction) {
            Some(last) => {
                last.receivers.extend(receivers);
                last.receivers.sort_unstable();
                last.receivers.dedup();
            }
            None => sent.push_back(Sent { retraction, time, receivers: receivers.collect() }),
        }
    }

    pub fn prepare_retract(
        &mut self,
        federate: FederateHandle,
        retraction: MessageRetractionHandle,
    ) -> Result<Operation> {
        self.require_regulating(federate)?;
        let seat = self.seat(federate);
        let serial = retraction.0 ^ (u64::from(federate.0) << SERIAL_BITS);
        let own = (1..=seat.last_serial).contains(&serial);
        require!(own, InvalidMessageRetractionHandle, "the federate has sent no message with this handle");
        let sent = seat.sent.binary_search_by_key(&retraction, |sent| sent.retraction);
        let sent = sent.map(|at| seat.sent[at].clone());
        sent.map(Operation::Retract).map_err(|_| too_late())
    }

    pub fn retract(&mut self, federate: FederateHandle, sent: &Sent) -> Result<()> {
        let Sent { retraction, time, .. } = *sent;
        self.progress.require_idle()?;
        if !self.is_retractable(federate, time) {
            return Err(too_late());
        }
        if let Some(seat) = self.seats.get_mut(&federate)
            && let Ok(at) = seat.sent.binary_search_by_key(&retraction, |sent| sent.retraction)
        {
            seat.sent.remove(at);
        }
        for &receiver in &sent.receivers {
            if self.seats.get_mut(&receiver).is_some_and(|seat| !seat.queue.retract(time, retraction)) {
                self.out.tell(receiver, Callback::RequestRetraction { retraction });
            }
        }
        self.undelete(retraction);
        Ok(())
    }
}

fn too_late() -> Exception {
    exception!(
        MessageCanNoLongerBeRetracted,
        "it is retracted, or its time is not after the federate's time plus lookahead"
    )
}
