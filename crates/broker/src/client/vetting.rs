//! What a guarded connection's message must pass: its destination, the others that it names, and its sender's name.

use std::sync::atomic::Ordering::Acquire;

use trunkline_access::Right;
use trunkline_message::{Address, FormatId, Message, USER_ID, Value};

use super::Client;
use super::guard::Permit;
use crate::errand::Service;
use crate::plan::{Directives, parse_address, report_address};
use crate::{BrokerError, pattern};

impl Client {
    /// Refuses a message, or counts it against its user's rate and takes a false name from it. One that
    /// `is_deferred` takes effect later.
    #[inline]
    pub(super) fn vet(&mut self, message: &mut Message, is_deferred: bool) -> Result<(), BrokerError> {
        let Some(guard) = &self.guard else { return Ok(()) };
        let (envelope, wait_ms) = (&message.envelope, guard.admission.count_message(self.turn.now_ms));
        if wait_ms > 0 {
            self.pause(wait_ms);
        }
        // A codec says what its message names. One from the common model is looked into.
        let is_native = message.format() == FormatId::NATIVE;
        if self.is_restricted() {
            let permit = self.permit(&envelope.destination)?;
            if permit.is_service || envelope.has_directives || envelope.has_reply_to || is_native {
                self.vet_headers(message, permit, is_deferred)?;
            }
        }
        if envelope.names_user || is_native {
            self.sign(message, is_native)?;
        }
        Ok(())
    }

    #[inline]
    pub(super) fn permit(&mut self, address: &Address) -> Result<Permit, BrokerError> {
        let generation = &self.broker.route_generation;
        let holds = |permit: &Permit| permit.generation.is_none_or(|known| known == generation.load(Acquire));
        if let Some(guard) = &mut self.guard {
            if let Some((_, permit)) =
                guard.last_sent.as_ref().filter(|(last, permit)| last == address && holds(permit))
            {
                return Ok(*permit);
            } else if let Some(permit) = guard.permits.get(address).copied().filter(holds) {
                guard.last_sent = Some((address.clone(), permit));
                return Ok(permit);
            }
        }
        self.check_write(address)
    }

    fn sign(&self, message: &mut Message, is_native: bool) -> Result<(), BrokerError> {
        let Some(user) = self.checked_user() else { return Ok(()) };
        let names_none = |headers: &trunkline_message::Headers| {
            headers.user_id.is_none() && headers.properties.get(USER_ID).is_none()
        };
        if !(is_native && names_none(message.headers()?)) {
            *message = message.amended(|_, amendments| amendments.properties.set(USER_ID, user));
        }
        Ok(())
    }

    fn vet_headers(&mut self, message: &Message, permit: Permit, is_deferred: bool) -> Result<(), BrokerError> {
        let headers = message.headers()?;
        if let Some(report_to) = report_address(&headers.properties)? {
            self.vet_answer(&report_to)?;
        }
        if permit.is_service {
            let members = pattern::members(&message.envelope.destination)?;
            // A composite may have to wait for room.
            let is_deferred =
                is_deferred || members.len() > 1 || Directives::read(message, self.turn.now_ms)?.due_ms.is_some();
            return members
                .iter()
                .filter_map(Service::at)
                .try_for_each(|service| self.vet_request(service, message, is_deferred));
        }
        headers.reply_to.as_ref().map_or(Ok(()), |reply_to| self.vet_reply_to(reply_to))
    }

    /// Without this, a sender could have a service answer into a destination that is none of the sender's business.
    fn vet_reply_to(&mut self, reply_to: &Address) -> Result<(), BrokerError> {
        let Some(guard) = &self.guard else { return Ok(()) };
        if guard.last_reply_to.as_ref() == Some(reply_to) || !guard.admission.principal().answers_for_reply_to() {
            return Ok(());
        }
        // One that is no valid destination leads nowhere.
        for member in pattern::members(reply_to).unwrap_or_default() {
            let is_readable = self.has(Right::Read, &member) && Service::at(&member).is_none();
            if !is_readable && !self.has(Right::Write, &member) {
                return Err(self.deny("ask for replies at", member));
            }
        }
        self.guard.iter_mut().for_each(|guard| guard.last_reply_to = Some(reply_to.clone()));
        Ok(())
    }

    /// The broker answers a request itself, so its sender needs the rights for all that it does.
    fn vet_request(&mut self, service: Service, message: &Message, is_deferred: bool) -> Result<(), BrokerError> {
        let headers = message.headers()?;
        let text = |name| headers.properties.get(name).and_then(Value::as_str).unwrap_or_default().trim();
        let mut target = headers.reply_to.clone();
        if service == Service::Replay {
            let source = parse_address(text("destination_name"));
            self.require(Right::Read, "read from", &source)?;
            target.get_or_insert(source);
        } else if service == Service::Scheduler {
            match text("AMQ_SCHEDULER_ACTION").to_ascii_uppercase().as_str() {
                "BROWSE" if !self.has_everywhere(Right::Read) => return Err(self.deny("browse", "all schedules")),
                "REMOVEALL" if !self.has_everywhere(Right::Admin) => return Err(self.deny("remove", "all schedules")),
                "REMOVE" => self.vet_cancellation(text("scheduledJobId"), is_deferred)?,
                _ => {}
            }
        }
        target.map_or(Ok(()), |target| self.vet_answer(&target))
    }

    /// Checks a destination to which the broker will send on the connection's behalf.
    fn vet_answer(&mut self, target: &Address) -> Result<(), BrokerError> {
        match self.permit(target)?.is_service {
            // What the broker copies there would be obeyed as requests that nobody has checked.
            true => Err(self.deny("ask for replies at", target)),
            false => Ok(()),
        }
    }

    fn vet_cancellation(&mut self, job_id: &str, is_deferred: bool) -> Result<(), BrokerError> {
        let jobs = self.broker.scheduler.lock(&self.broker.storage).jobs_named(job_id, &mut self.turn);
        // By the time that it takes effect, the id could be that of anybody's job.
        let mut is_allowed = !(jobs.is_empty() && is_deferred) || self.has_everywhere(Right::Write);
        for job in jobs {
            let members = pattern::members(&job.message(&mut self.turn)?.envelope.destination)?;
            is_allowed &= members.iter().all(|member| self.has(Right::Write, member));
        }
        if is_allowed { Ok(()) } else { Err(self.deny("remove the schedule", job_id)) }
    }
}
