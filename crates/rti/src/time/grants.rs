//! Decides which requests to grant, and which messages are safe to deliver.

use trunkline_fedpro::*;

use super::{Bound, Galts, Request, Service, Time, logical};
use crate::federation::{Federation, Operation};

/// What a round did for one federate.
#[derive(PartialEq)]
enum Turn {
    /// It keeps a requested save from beginning.
    Running,
    /// It does not.
    AtRest,
    /// Its bound has moved, which may free others.
    Moved,
}

impl Federation {
    pub fn galts(&self) -> Galts<FederateHandle> {
        Galts::new(self.state.members.iter().map(|(&handle, member)| (handle, &member.clock)), self.time_type())
    }

    /// Grants all that can be granted, and begins a requested save once every constrained federate is ready for it.
    pub fn advance(&mut self) {
        let (mut moved, mut at_rest) = (true, false);
        while moved && self.progress.is_idle() {
            (moved, at_rest) = (false, true);
            let galts = self.galts();
            let mut next = FederateHandle(0);
            while let Some((&federate, member)) = self.state.members.range(next..).next() {
                next = FederateHandle(federate.0 + 1);
                let turn = match member.clock.request {
                    Some(request) => self.take_turn(federate, request, galts.of(federate)),
                    None if member.clock.constrained => Turn::Running,
                    None => Turn::AtRest,
                };
                moved |= turn == Turn::Moved;
                at_rest &= turn == Turn::AtRest;
            }
        }
        if at_rest {
            self.begin_save();
        }
    }

    fn take_turn(&mut self, federate: FederateHandle, request: Request, galt: Option<Bound>) -> Turn {
        let (time_type, save) = (self.time_type(), self.progress.requested_save_time());
        let clock = self.clock(federate);
        let (constrained, flush) = (clock.constrained, request.service == Service::Flush);
        let galt = galt.filter(|_| constrained || request.service == Service::EnableConstrained);
        let mut target = clock.target(request);
        if flush && constrained {
            target.time = galt.map_or(target.time, |galt| galt.time.min(target.time)).max(clock.horizon.time);
        }
        let stops = request.service.stops_at_message();
        match save.filter(|_| constrained) {
            Some(None) => Turn::AtRest,
            // A federate saves after the messages of the save's time, and before a grant that leaves that time.
            Some(Some(time)) if target > Bound::at(time) && !(stops && clock.queued.first() == Some(&time)) => {
                let (through, promise) = (Bound { time, exclusive: true }, clock.promise);
                if flush {
                    clock.commit_to(target, time_type);
                }
                let moved = clock.promise != promise;
                if !stops {
                    self.deliver_before(federate, galt.map_or(through, |galt| galt.min(through)));
                }
                match galt {
                    _ if moved => Turn::Moved,
                    Some(galt) if galt < through => Turn::Running,
                    _ => Turn::AtRest,
                }
            }
            _ => {
                match galt.filter(|&galt| galt < target && !flush) {
                    Some(galt) if !stops => self.deliver_before(federate, galt),
                    Some(_) => {}
                    None => self.grant(federate, request, target),
                }
                match self.clock(federate).constrained {
                    _ if flush => Turn::Moved,
                    true => Turn::Running,
                    false => Turn::AtRest,
                }
            }
        }
    }

    /// Delivers what `limit` no longer admits, which nothing can now precede.
    pub(super) fn deliver_before(&mut self, federate: FederateHandle, limit: Bound) {
        let clock = self.clock(federate);
        if let Some(time) = clock.release(|time| limit.admits(time)) {
            clock.horizon = clock.horizon.max(Bound { time, exclusive: true });
            self.release_ordered(federate, OrderType::Timestamp, |time| !limit.admits(time));
        }
    }

    fn grant(&mut self, federate: FederateHandle, request: Request, target: Bound) {
        self.account_time(federate);
        let (time_type, flush) = (self.time_type(), request.service == Service::Flush);
        let due = |time: Time| flush || time <= target.time;
        let member = self.state.member(federate);
        let (clock, evolved) = (&mut member.clock, member.attachment.evolved);
        clock.request = None;
        clock.time = target.time;
        clock.commit_to(target, time_type);
        let is_for_message = clock.queued.first() == Some(&target.time);
        clock.release(|time| !due(time));
        if request.service == Service::EnableConstrained {
            (clock.constrained, clock.horizon) = (true, target);
        }
        let first = self.release_ordered(federate, OrderType::Timestamp, due);
        let earliest = first.map_or(request.time, |first| first.min(request.time));
        // The message that set the target was retracted, or is no longer subscribed to.
        if is_for_message
            && target.time < earliest
            && (flush || request.service.stops_at_message())
            && self.seats.contains_key(&federate)
        {
            return self.submit(Some(federate), Operation::Readvance(Request { time: earliest, ..request }));
        }
        let time = logical(target.time);
        let callback = match request.service {
            Service::EnableConstrained => Callback::TimeConstrainedEnabled { time },
            Service::Flush if !evolved => Callback::FlushQueueGrant { time, optimistic: logical(earliest) },
            _ => Callback::TimeAdvanceGrant { time },
        };
        self.announce(federate, callback);
    }

    /// Takes the timestamps that an operation reports. Whether a federate that waits for a message got one.
    pub fn note_timestamps(&mut self, timestamps: &[(FederateHandle, Time)]) -> bool {
        let mut wakes = false;
        for (federate, time) in timestamps {
            if let Some(clock) = self.state.members.get_mut(federate).map(|member| &mut member.clock)
                && clock.constrained
                && clock.horizon.admits(*time)
            {
                clock.queued.insert(*time);
                wakes |= clock.request.is_some_and(|request| request.service.stops_at_message());
            }
        }
        wakes
    }

    /// A sender reports its timestamps when it next moves, and no grant can reach them before that. The exception
    /// is the grant of `nextMessageRequestAvailable` at the GALT itself, so the receiver reports for that.
    pub fn report_head(&mut self, federate: FederateHandle) {
        let (clock, seat) = (&self.state.members[&federate].clock, self.seats.get_mut(&federate));
        if let Some(request) = clock.request.filter(|request| request.service == Service::NextMessageAvailable)
            && let Some(seat) = seat
            && let Some(head) = seat.queue.head().filter(|&head| head < clock.target(request).time)
            && seat.reported_head.replace(head) != Some(head)
        {
            self.unreported.insert((federate, head));
            self.submit(None, Operation::Report);
        }
    }

    /// Drops the messages of lost federates whose timestamps were never reported, since grants would skip them.
    pub fn drop_unreported(&mut self, lost: &[FederateHandle]) {
        for (federate, seat) in self.seats.iter_mut().filter(|_| !lost.is_empty()) {
            let reported = &self.state.members[federate].clock.queued;
            seat.queue.discard_ordered(|time, message| lost.contains(&message.producer) && !reported.contains(&time));
        }
    }
}
