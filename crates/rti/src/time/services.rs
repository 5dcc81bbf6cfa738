//! The calls that change a federate's clock.

use trunkline_fedpro::*;

use super::{Bound, Clock, Request, Service, Time, logical};
use crate::federation::Federation;
use crate::{Result, Tap, exception, require};

impl Federation {
    pub fn read_time(&self, time: LogicalTime) -> Result<Time> {
        let time_type = self.time_type();
        let read = time_type.decode(&time.to_bytes());
        read.ok_or_else(|| exception!(InvalidLogicalTime, "as {}, the time is negative or no number", time_type.name()))
    }

    fn read_lookahead(&self, lookahead: LogicalTimeInterval) -> Result<Time> {
        let read = self.time_type().decode(&lookahead.to_bytes());
        read.ok_or_else(|| exception!(InvalidLookahead, "the lookahead is negative or no number"))
    }

    pub(super) fn clock(&mut self, federate: FederateHandle) -> &mut Clock {
        &mut self.state.member(federate).clock
    }

    pub fn require_regulating(&self, federate: FederateHandle) -> Result<()> {
        let regulates = self.state.members[&federate].clock.lookahead.is_some();
        require!(regulates, TimeRegulationIsNotEnabled, "the federate does not regulate time");
        Ok(())
    }

    fn require_granted(&mut self, federate: FederateHandle) -> Result<()> {
        require!(!self.clock(federate).advancing(), InTimeAdvancingState, "the federate is waiting for a grant");
        Ok(())
    }

    fn require_no_request(&mut self, federate: FederateHandle) -> Result<()> {
        self.require_granted(federate)?;
        let pending = self.clock(federate).request.is_some();
        require!(!pending, RequestForTimeConstrainedPending, "the federate is waiting to become constrained");
        Ok(())
    }

    /// Never waits. No regulator is behind a constrained federate, so the federate can safely be moved up to them.
    pub fn enable_regulation(&mut self, federate: FederateHandle, lookahead: LogicalTimeInterval) -> Result<()> {
        let (time_type, lookahead) = (self.time_type(), self.read_lookahead(lookahead)?);
        let regulates = self.clock(federate).lookahead.is_some();
        require!(!regulates, TimeRegulationAlreadyEnabled, "the federate regulates time");
        self.require_granted(federate)?;
        let others = self.state.federates().filter(|&(other, member)| other != federate && member.clock.constrained);
        let floor = others.map(|(_, member)| member.clock.horizon).max().unwrap_or_default();
        let clock = self.clock(federate);
        // It must be free to send at its time plus its lookahead, and a grant may have closed the floor's own time.
        let fits = |time| floor.admits(time_type.add(time, lookahead));
        if !fits(clock.time) {
            clock.time = if fits(floor.time) { floor.time } else { time_type.after(floor.time) };
        }
        let now = Bound::at(clock.time);
        clock.lookahead = Some(lookahead);
        clock.promise = floor;
        clock.commit_to(now, time_type);
        if let Some(becoming_constrained) = &mut clock.request {
            becoming_constrained.time = now.time;
        }
        self.deliver_before(federate, now);
        self.announce(federate, Callback::TimeRegulationEnabled { time: logical(now.time) });
        self.advance();
        Ok(())
    }

    pub fn disable_regulation(&mut self, federate: FederateHandle) -> Result<()> {
        self.require_regulating(federate)?;
        self.clock(federate).lookahead = None;
        if let Some(seat) = self.seats.get_mut(&federate) {
            seat.sent.clear();
        }
        self.advance();
        self.purge_deleted();
        Ok(())
    }

    pub fn enable_constrained(&mut self, federate: FederateHandle) -> Result<()> {
        require!(!self.clock(federate).constrained, TimeConstrainedAlreadyEnabled, "the federate is constrained");
        self.require_no_request(federate)?;
        let clock = self.clock(federate);
        clock.request = Some(Request { service: Service::EnableConstrained, time: clock.time });
        self.advance();
        Ok(())
    }

    pub fn disable_constrained(&mut self, federate: FederateHandle) -> Result<()> {
        let clock = self.clock(federate);
        require!(clock.constrained, TimeConstrainedIsNotEnabled, "the federate is not constrained");
        clock.constrained = false;
        clock.queued.clear();
        self.release_held(federate);
        self.release_ordered(federate, OrderType::Receive, |_| true);
        self.advance();
        Ok(())
    }

    pub fn request_advance(&mut self, federate: FederateHandle, service: Service, time: LogicalTime) -> Result<()> {
        let (time_type, time) = (self.time_type(), self.read_time(time)?);
        self.require_no_request(federate)?;
        let now = self.clock(federate).time;
        let (asked, reached) = (time_type.value(time), time_type.value(now));
        require!(time >= now, LogicalTimeAlreadyPassed, "the federate asks for {asked}, and is at {reached}");
        self.readvance(federate, Request { service, time });
        self.purge_deleted();
        Ok(())
    }

    pub fn readvance(&mut self, federate: FederateHandle, request: Request) {
        self.account_time(federate);
        self.clock(federate).request.get_or_insert(request);
        self.release_held(federate);
        self.advance();
        if let Some(seat) = self.seats.get_mut(&federate) {
            seat.reported_head = None;
            self.report_head(federate);
        }
    }

    pub fn set_asynchronous(&mut self, federate: FederateHandle, enabled: bool) -> Result<()> {
        let was = std::mem::replace(&mut self.clock(federate).asynchronous, enabled);
        require!(!(was && enabled), AsynchronousDeliveryAlreadyEnabled, "asynchronous delivery is on");
        require!(was || enabled, AsynchronousDeliveryAlreadyDisabled, "asynchronous delivery is off");
        self.release_held(federate);
        Ok(())
    }

    pub fn modify_lookahead(&mut self, federate: FederateHandle, lookahead: LogicalTimeInterval) -> Result<()> {
        let (time_type, lookahead) = (self.time_type(), self.read_lookahead(lookahead)?);
        self.require_regulating(federate)?;
        self.require_granted(federate)?;
        let clock = self.clock(federate);
        clock.lookahead = Some(lookahead);
        clock.commit_to(Bound::at(clock.time), time_type);
        self.advance();
        Ok(())
    }

    /// The least incoming timestamp of a federate of this node.
    pub fn lits(&self, federate: FederateHandle) -> Option<Time> {
        let galt = self.galts().of(federate).map(|galt| galt.time);
        galt.into_iter().chain(self.seats[&federate].queue.head()).min()
    }

    /// Tells a federate of its new time.
    pub(super) fn announce(&mut self, federate: FederateHandle, callback: Callback) {
        if let Some(seat) = self.seats.get_mut(&federate) {
            seat.granted = self.state.members[&federate].clock.time;
            self.out.tell(federate, callback);
        }
        self.tap_time(federate, true);
    }

    pub fn tap_time(&mut self, federate: FederateHandle, joined: bool) {
        if self.out.tapped
            && let Some(member) = self.state.members.get(&federate).filter(|member| !member.is_plain())
        {
            let time = joined.then(|| self.state.time_type.value(member.clock.time));
            self.out.tap(|| Tap::Time { federate: member.name.as_str().into(), time });
        }
    }
}
