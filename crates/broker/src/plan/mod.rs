//! Decides what a send, a commit or a timer does, as one [`Change`]. All that depends on selectors, policies or the
//! clock is decided here, so that the log holds only outcomes.

mod directives;
mod forward;
mod gates;
mod retire;
mod schedule;

use std::sync::Arc;

use trunkline_message::{Address, Message, Value};

pub(crate) use self::directives::{Directives, parse_address, report_address};
pub(crate) use self::retire::{Cause, DeadLetter};
pub(crate) use self::schedule::job_key;
use crate::arrival::{Arrival, IfDuplicate};
use crate::bodies::BodyHold;
use crate::change::{Applied, Change};
use crate::errand::{Errand, Request, Service};
use crate::notes::Note;
use crate::outbox::Outbox;
use crate::policy::{Policy, WhenFull};
use crate::queue::{CERTIFIED, QueueId};
use crate::registry::{Leg, Route};
use crate::turn::Turn;
use crate::{Broker, BrokerError, Origin, TransactionId, watches};

/// Who sends, as far as no-local subscriptions and the `JMSX` properties care.
#[derive(Debug, Clone, Default)]
pub(crate) struct Sender {
    pub client_id: String,
    pub user: Option<String>,
    /// For what it schedules. An operator has none, so that what a drain has moved outlives the drain's user.
    pub voucher: Option<String>,
}

/// A message as its sender handed it over. It may wait in a transaction, or for room, before it is planned.
#[derive(Clone)]
pub(crate) struct Submission {
    pub arrival: Arrival,
    pub destination: Address,
    pub has_directives: bool,
    pub retain: bool,
    pub deliver_at_ms: u64,
    pub origin: Option<Origin>,
    pub note: Option<Note>,
    /// For a message from another broker: the one queue that it goes to, past routes and directives.
    pub berth: Option<QueueId>,
    /// Keeps a chunked body until queues do.
    pub _body: Option<BodyHold>,
}

impl Submission {
    pub fn new(message: Arc<Message>) -> Self {
        Self {
            destination: message.envelope.destination.clone(),
            has_directives: message.envelope.has_directives,
            arrival: Arrival { is_refusable: true, if_duplicate: IfDuplicate::Drop, ..Arrival::new(message) },
            retain: false,
            deliver_at_ms: 0,
            origin: None,
            note: None,
            berth: None,
            _body: None,
        }
    }
}

pub(crate) struct Planner<'a> {
    pub broker: &'a Broker,
    pub turn: &'a mut Turn,
    pub change: Change,
    pub sender: Option<&'a Sender>,
    pub transaction: Option<TransactionId>,
    /// Replayed messages are not journalled again.
    pub is_replay: bool,
    /// To run once the change is applied.
    errands: Vec<Errand>,
    /// Topics with the arrival that they retain, or with none to clear that. Empty unless `touches_kept`.
    retained: Vec<(Address, Option<usize>)>,
    /// Whether it changes what a retroactive subscriber is given.
    touches_kept: bool,
    /// The destinations that routes have taken the current message through, and how many copies they have made.
    trail: Vec<Address>,
    copy_count: usize,
    waiter: Option<&'a Arc<Outbox>>,
    /// Whether a gate makes the sender wait.
    is_held: bool,
}

impl Broker {
    /// Plans a change and applies it, planning again if the plan went stale meanwhile. With a `waiter`, a full
    /// queue may block it.
    pub(crate) fn carry_out(
        &self,
        sender: Option<&Sender>,
        waiter: Option<&Arc<Outbox>>,
        turn: &mut Turn,
        mut plan: impl FnMut(&mut Planner<'_>) -> Result<(), BrokerError>,
    ) -> Result<Applied, BrokerError> {
        loop {
            let epoch = self.kept.epoch();
            let mut planner = Planner {
                broker: self,
                turn,
                change: Change::default(),
                sender,
                transaction: None,
                is_replay: false,
                errands: Vec::new(),
                retained: Vec::new(),
                touches_kept: false,
                trail: Vec::new(),
                copy_count: 0,
                waiter,
                is_held: false,
            };
            plan(&mut planner)?;
            if planner.is_held {
                return Ok(Applied::Blocked);
            }
            let Planner { mut change, errands, mut retained, touches_kept, .. } = planner;
            let is_trial = change.trial.is_some();
            if !retained.is_empty() {
                self.kept.plan_retained(&mut retained, &mut change);
            }
            // A retroactive subscriber must get each message exactly one way: from what is kept, or as it is sent.
            let kept = touches_kept.then(|| self.kept.lock());
            if touches_kept && self.kept.epoch() != epoch {
                continue;
            }
            match change.apply(self, waiter, turn)? {
                Applied::Stale => {
                    // The deletion is over, and has outdated the route, once it lets go of the registry.
                    drop(kept);
                    drop(self.registry.read());
                }
                Applied::Blocked => return Ok(Applied::Blocked),
                Applied::Done if is_trial => return Ok(Applied::Done),
                Applied::Done => {
                    kept.into_iter().for_each(|mut topics| crate::kept::list_retained(&mut topics, &retained));
                    turn.errands.extend(errands);
                    return Ok(Applied::Done);
                }
            }
        }
    }
}

impl Planner<'_> {
    pub fn submit(&mut self, submission: &Submission, route: &Route) -> Result<(), BrokerError> {
        let (mut arrival, mut retain) = (submission.arrival.clone(), submission.retain);
        if let Some(id) = submission.berth {
            let queue = self.broker.registry.read().queue_by_id(id);
            let queue = queue.ok_or_else(|| BrokerError::NoSuchDestination(submission.destination.clone()))?;
            let number = self.change.add(arrival);
            self.change.place(number, &queue);
            return Ok(());
        }
        self.change.origins.extend(submission.origin.clone());
        self.change.notes.extend(submission.note.clone());
        if submission.has_directives || submission.deliver_at_ms > self.turn.now_ms {
            let message = arrival.entry.message(self.turn)?;
            let directives = Directives::read(&message, self.turn.now_ms)?;
            retain |= directives.retain;
            if let Some(due_ms) =
                directives.due_ms.or(Some(submission.deliver_at_ms).filter(|due_ms| *due_ms > self.turn.now_ms))
            {
                if arrival.is_refusable {
                    route.check_size(&message)?;
                    route.check_gates(&message)?;
                }
                self.schedule(&message, due_ms, retain, route);
                return Ok(());
            }
            arrival.entry.marks |= if directives.report_to.is_some() { CERTIFIED } else { 0 };
        }
        self.copy_count = 0;
        let number = self.change.add(arrival);
        self.follow(number, route, retain)
    }

    /// Sends a message of the broker's own. A temporary destination that has gone is no error: nobody waits there.
    pub fn send(&mut self, message: Message) -> Result<(), BrokerError> {
        match self.broker.route(&message.envelope.destination, self.turn) {
            Ok(route) => {
                let number = self.change.add(Arrival::new(Arc::new(message)));
                self.follow(number, &route, false)
            }
            Err(BrokerError::NoSuchDestination(_)) => Ok(()),
            Err(error) => Err(error),
        }
    }

    pub fn follow(&mut self, number: usize, route: &Route, retain: bool) -> Result<(), BrokerError> {
        route.legs.iter().try_for_each(|leg| {
            // A queue shows its own name to consumers. A subscription may serve many topics, so it needs a copy.
            let needs_copy = leg.address.kind.is_topic()
                && (route.legs.len() > 1 || !self.trail.is_empty() || leg.address != route.address);
            if leg.is_plain && leg.gates.is_empty() && !needs_copy && !retain {
                self.place(number, leg)
            } else {
                self.pass_through(number, leg, needs_copy, retain)
            }
        })
    }

    /// Takes a message through everything that a destination's policy and routes do.
    fn pass_through(
        &mut self,
        mut number: usize,
        leg: &Leg,
        needs_copy: bool,
        retain: bool,
    ) -> Result<(), BrokerError> {
        let mut message = self.change.arrivals[number].entry.message(self.turn)?;
        if leg.service == Some(Service::Statistics) {
            return self.answer_statistics(&leg.address, &message);
        } else if let Some(service) = leg.service {
            match self.broker.read_request(service, &message) {
                Ok(Some(Request::Walk(errand))) => {
                    self.change.notes.extend(errand.note());
                    self.errands.push(errand);
                }
                Ok(Some(Request::RemoveJob(id))) => self.cancel_job(&id),
                Ok(Some(Request::RemoveJobs(due_ms))) => self.cancel_jobs(due_ms),
                Ok(None) => {}
                Err(error) if self.change.arrivals[number].is_refusable => return Err(error),
                // There is no sender to tell, and the change that brought it must go on.
                Err(error) => tracing::warn!(%error, "a management request is ignored"),
            }
            return Ok(());
        }
        if let Err(error) = leg.check_size(&message) {
            let is_refused =
                self.change.arrivals[number].is_refusable && leg.policy.when_full != Some(WhenFull::DeadLetter);
            return if is_refused { Err(error) } else { self.divert(number, &message, leg, &error.to_string()) };
        }
        if needs_copy || leg.policy.overrides() {
            message = Arc::new(self.adapt(&message, leg, needs_copy));
            number = self.change.add(self.change.arrivals[number].with(message.clone()));
        }
        if let Some(journal) = leg.journal.as_ref().filter(|_| !self.is_replay) {
            self.change.place(number, journal);
        }
        if !self.forward(number, &message, leg)? {
            return Ok(());
        }
        // An empty message that clears a retained one is not meant to leave.
        if !(leg.gates.is_empty() || retain && message.body().is_ok_and(|body| body.size_bytes() == Some(0))) {
            self.pass_gates(number, &message, leg)?;
        }
        if let Some(recovery) = &leg.recovery {
            self.touches_kept = true;
            self.change.place(number, recovery);
        }
        if retain && leg.address.kind.is_topic() && !leg.address.kind.is_temporary() {
            let is_set = message.body().ok().and_then(|body| body.size_bytes()) != Some(0);
            self.touches_kept = true;
            self.retained.push((leg.address.clone(), is_set.then_some(number)));
        }
        self.place(number, leg)?;
        self.feed_groups(number, leg)
    }

    /// Puts a message in a destination's queues and in the subscriptions that want it.
    fn place(&mut self, number: usize, leg: &Leg) -> Result<(), BrokerError> {
        let (sender, change) = (self.sender.map(|sender| sender.client_id.as_str()), &mut self.change);
        let placed_before = change.placements().len();
        if leg.for_each_plain(sender, |cell| change.place(number, cell)) {
            let message = change.arrivals[number].entry.message(self.turn)?;
            let chosen = leg.select(&message, sender, change.trial.is_some(), |cell, slot| {
                change.notes.extend(
                    (cell.is_durable && message.envelope.persistent).then(|| watches::note(cell.id, slot, &message)),
                );
            });
            chosen.iter().for_each(|cell| change.place(number, cell));
        }
        if let Some(meter) = &leg.meter {
            let passed_on =
                change.placements()[placed_before..].iter().filter(|(_, cell)| Leg::passes_on_to(cell)).count();
            let size_bytes = change.arrivals[number].entry.size_bytes.into();
            change.published.push((meter.clone(), size_bytes, (passed_on + leg.groups.len()) as u64));
        }
        Ok(())
    }

    /// The message with the destination's name and its policy's overrides.
    fn adapt(&self, message: &Message, leg: &Leg, readdress: bool) -> Message {
        let (policy, now_ms): (&Policy, _) = (&leg.policy, self.turn.now_ms);
        message.amended(|envelope, amendments| {
            if readdress {
                let sent_to = std::mem::replace(&mut envelope.destination, leg.address.clone());
                amendments.original_destination.get_or_insert(sent_to);
            }
            envelope.persistent = policy.persistent.unwrap_or(envelope.persistent);
            envelope.priority = policy.priority.unwrap_or(envelope.priority);
            if let Some(time_to_live_ms) = policy.time_to_live_ms {
                envelope.expires_ms = if time_to_live_ms == 0 { 0 } else { now_ms.saturating_add(time_to_live_ms) };
            }
            if let Some(latest_ms) = policy.time_to_live_max_ms.map(|max_ms| now_ms.saturating_add(max_ms)) {
                envelope.expires_ms =
                    if envelope.expires_ms == 0 { latest_ms } else { envelope.expires_ms.min(latest_ms) };
            }
            self.identify_sender(policy, &mut amendments.properties);
        })
    }

    /// Sets the `JMSX` properties that a policy asks for. A sender's own values for them do not pass.
    fn identify_sender(&self, policy: &Policy, properties: &mut trunkline_message::Properties) {
        let (Some(jmsx), Some(sender)) = (policy.jmsx, self.sender) else { return };
        let facts = [
            (jmsx.user_id, "JMSXUserID", sender.user.clone()),
            (jmsx.app_id, "JMSXAppID", Some(sender.client_id.clone())),
            (jmsx.producer_transaction_id, "JMSXProducerTXID", self.transaction.map(|id| id.to_string())),
        ];
        for (_, name, value) in facts.into_iter().filter(|(is_wanted, ..)| *is_wanted) {
            properties.set(name, value.map_or(Value::Null, Value::String));
        }
    }
}
