//! Scheduled messages. Each is an entry in the scheduler's queue that "expires" when it is due; firing it is one
//! change that delivers it, removes it, and stores its next occurrence.

use std::ops::RangeInclusive;
use std::str::FromStr;
use std::sync::Arc;

use croner::Cron;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use trunkline_message::{Address, Amendments, Message, Properties, Value};
use xxhash_rust::xxh3::xxh3_64;

use super::directives::RETAIN;
use super::{Planner, Submission};
use crate::arrival::{Arrival, IfDuplicate};
use crate::queue::{CERTIFIED, Entry, QueueCell, QueueId, REDELIVERY, REPLACED};
use crate::registry::Route;
use crate::withdrawal::Withdrawal;
use crate::{BrokerError, Receipt, voucher};

const DELAY: &str = "AMQ_SCHEDULED_DELAY";
const PERIOD: &str = "AMQ_SCHEDULED_PERIOD";
const REPEAT: &str = "AMQ_SCHEDULED_REPEAT";
const CRON: &str = "AMQ_SCHEDULED_CRON";
const JOB_ID: &str = "scheduledJobId";
/// The next five are read from amendments alone, so no sender can set them.
const HAS_FIRED: &str = "AMQ_SCHEDULED_FIRED";
const REDELIVER_TO: &str = "AMQ_REDELIVERY_QUEUE";
const REDELIVER_TO_NAME: &str = "AMQ_REDELIVERY_QUEUE_NAME";
const REDELIVER_IN_RUN: &str = "AMQ_REDELIVERY_RUN";
const ATTEMPT: &str = "AMQ_REDELIVERY_ATTEMPT";

/// Most repeats with no period between them, which all arrive at once.
const IMMEDIATE_REPEATS_MAX: i64 = 100_000;
const CRON_BYTES_MAX: usize = 1024;

/// A job's [`Entry::key`]: short, since it only narrows the search for a job to remove.
pub(crate) fn job_key(id: &str) -> u64 {
    (xxh3_64(id.as_bytes()) >> 36).max(1)
}

pub(super) struct Schedule {
    delay_ms: u64,
    period_ms: u64,
    /// -1 for no end.
    repeat: i64,
    cron: Option<Cron>,
}

impl Schedule {
    /// `None` if the properties ask for no schedule.
    pub fn read(properties: &Properties) -> Result<Option<Self>, BrokerError> {
        let get = |name: &str| properties.get(name).filter(|value| **value != Value::Null);
        let number = |name: &'static str, min: i64| {
            let reason = || format!("it must be a whole number of {min} or more");
            let checked = |value: &Value| value.to_i64().filter(|number| *number >= min);
            get(name).map_or(Ok(0), |value| {
                checked(value).ok_or_else(|| BrokerError::InvalidProperty { name, reason: reason() })
            })
        };
        let schedule = Self {
            delay_ms: number(DELAY, 0)?.cast_unsigned(),
            period_ms: number(PERIOD, 0)?.cast_unsigned(),
            repeat: number(REPEAT, -1)?,
            cron: get(CRON)
                .filter(|value| value.as_str().is_none_or(|text| !text.trim().is_empty()))
                .map(parse_cron)
                .transpose()?,
        };
        if schedule.period_ms == 0 && !(0..=IMMEDIATE_REPEATS_MAX).contains(&schedule.repeat) {
            let reason = format!("with no {PERIOD}, it must be from 0 to {IMMEDIATE_REPEATS_MAX}");
            return Err(BrokerError::InvalidProperty { name: REPEAT, reason });
        }
        Ok([DELAY, PERIOD, CRON].into_iter().any(|name| get(name).is_some()).then_some(schedule))
    }

    pub fn first_due_ms(&self, now_ms: u64) -> Result<u64, BrokerError> {
        let Some(cron) = &self.cron else { return Ok(now_ms.saturating_add(self.delay_ms)) };
        let now = Timestamp::from_second((now_ms / 1000).cast_signed())
            .unwrap_or_default()
            .to_zoned_datetime(TimeZone::system());
        let next = cron.find_next_occurrence(&now, false).map_err(|_| invalid_cron("it names no time to come"))?;
        Ok(next.timestamp().as_millisecond().cast_unsigned())
    }
}

fn invalid_cron(reason: impl std::fmt::Display) -> BrokerError {
    BrokerError::InvalidProperty { name: CRON, reason: reason.to_string() }
}

fn parse_cron(value: &Value) -> Result<Cron, BrokerError> {
    let text = value.as_str().filter(|text| text.len() <= CRON_BYTES_MAX && text.split_whitespace().count() == 5);
    Cron::from_str(text.ok_or_else(|| invalid_cron("it must be five fields: minute, hour, day, month and weekday"))?)
        .map_err(invalid_cron)
}

fn amendment<'a>(message: &'a Message, name: &str) -> Option<&'a Value> {
    message.amendments()?.properties.get(name).filter(|value| **value != Value::Null)
}

fn remove(amendments: &mut Amendments, names: &[&str]) {
    names.iter().for_each(|name| amendments.properties.set(name, Value::Null));
}

impl Planner<'_> {
    /// Stores a sender's message until `due_ms`.
    pub(super) fn schedule(&mut self, message: &Message, due_ms: u64, retain: bool, route: &Route) {
        let job = message.amended(|envelope, amendments| {
            if retain {
                envelope.has_directives = true;
                amendments.properties.set(RETAIN, Value::Bool(true));
            }
            // The sender is not there to ask when it fires.
            route.legs.iter().for_each(|leg| self.identify_sender(&leg.policy, &mut amendments.properties));
            if let Some(voucher) = self.sender.and_then(|sender| sender.voucher.as_deref()) {
                voucher::attach(amendments, voucher);
            }
        });
        self.store_job(job, due_ms, 0);
    }

    /// Removes the job with this id, also if this change has only just scheduled it.
    pub fn cancel_job(&mut self, id: &str) {
        let key = job_key(id);
        let is_named = |job: &Entry| job.key == key && job.message(self.turn).is_ok_and(|message| message.id() == id);
        self.change.unplace(QueueId::SCHEDULER, is_named);
        self.change.withdraw(&self.broker.scheduler, Withdrawal::Job(id.to_owned()));
    }

    /// Removes the senders' jobs that are due in a span. It leaves an errand in the turn.
    pub fn cancel_jobs(&mut self, due_ms: RangeInclusive<u64>) {
        self.change.unplace(QueueId::SCHEDULER, |job| job.marks & REDELIVERY == 0 && due_ms.contains(&job.expires_ms));
        self.change.withdraw(&self.broker.scheduler, Withdrawal::Jobs(due_ms));
    }

    /// Has the broker deliver a rejected message again later. Returns false once its attempts are used up.
    pub(super) fn redeliver(&mut self, message: &Message, entry: &Entry, queue: &QueueCell) -> bool {
        let attempt = amendment(message, ATTEMPT).and_then(Value::to_i64).unwrap_or(0) as u32 + 1;
        if attempt > queue.rules.policy.redelivery_attempts.unwrap_or(0) {
            return false;
        }
        let wait_ms = queue.rules.policy.redelivery_wait_ms(attempt);
        let job = message.amended(|_, amendments| {
            amendments.properties.set(REDELIVER_TO, Value::Long(queue.id.0.cast_signed()));
            if !queue.is_durable {
                // It ends with this run, and a later one may give its id to another queue.
                amendments.properties.set(REDELIVER_IN_RUN, self.broker.id());
            } else if let Some(address) =
                queue.definition.destination().filter(|_| queue.rules.policy.idle_timeout_ms.is_some())
            {
                // The queue may be removed as idle meanwhile.
                amendments.properties.set(REDELIVER_TO_NAME, &*address.name);
            }
            amendments.properties.set(ATTEMPT, Value::Int(attempt.cast_signed()));
            // With this property, the Java client does not reject the message again unseen.
            amendments.properties.set("redeliveryDelay", Value::Long(wait_ms.cast_signed()));
        });
        self.store_job(job, self.turn.now_ms.saturating_add(wait_ms), entry.deliveries);
        true
    }

    /// Does what a job that has come due calls for.
    pub(super) fn fire(&mut self, entry: &Entry, receipt: Receipt) -> Result<(), BrokerError> {
        self.change.remove(self.broker.scheduler.clone(), vec![receipt]);
        if !self.broker.scheduler.lock(&self.broker.storage).may_fire(receipt) {
            return Ok(());
        }
        self.change.firing = Some(receipt);
        let (job, now_ms) = (entry.message(self.turn)?, self.turn.now_ms);
        if let Some(queue) = amendment(&job, REDELIVER_TO).and_then(Value::to_i64) {
            return self.fire_redelivery(&job, entry, QueueId(queue.cast_unsigned()));
        } else if self.broker.has_lost_its_right(&job) {
            return self.refuse_job(&job);
        }
        let Some(schedule) = Schedule::read(&job.headers()?.properties)? else {
            let unvouched =
                voucher::of(&job).map(|_| Arc::new(job.amended(|_, amendments| voucher::detach(amendments))));
            return self.release(unvouched.as_ref().unwrap_or(&job), true);
        };
        let next = |change: &dyn Fn(&mut Amendments)| {
            job.amended(|_, amendments| {
                amendments.properties.set(HAS_FIRED, Value::Bool(true));
                change(amendments);
            })
        };
        if schedule.cron.is_some() {
            if let Ok(due_ms) = schedule.first_due_ms(now_ms) {
                self.store_job(next(&|_| {}), due_ms, 0);
            }
            // Each of a cron job's times starts a job of the other three properties.
            let start = next(&|amendments| {
                remove(amendments, &[CRON]);
                amendments.properties.set(DELAY, Value::Long(schedule.delay_ms.cast_signed()));
            });
            self.store_job(start, now_ms.saturating_add(schedule.delay_ms), 0);
            return Ok(());
        }
        if schedule.repeat != 0 {
            let remaining = Value::Long((schedule.repeat - 1).max(-1));
            // It keeps its rhythm, but does not catch up in a burst after the broker has been down.
            let on_time_ms = entry.expires_ms.saturating_add(schedule.period_ms);
            let due_ms = if on_time_ms > now_ms { on_time_ms } else { now_ms.saturating_add(schedule.period_ms) };
            self.store_job(next(&|amendments| amendments.properties.set(REPEAT, remaining.clone())), due_ms, 0);
        }
        let is_only = schedule.repeat == 0 && amendment(&job, HAS_FIRED).is_none();
        let delivery = job.amended(|envelope, amendments| {
            remove(amendments, &[DELAY, PERIOD, REPEAT, CRON, HAS_FIRED]);
            voucher::detach(amendments);
            amendments.properties.set(JOB_ID, job.id().into_owned());
            if !is_only {
                (amendments.renamed, envelope.serial) = (true, self.broker.next_serial());
            }
            if envelope.expires_ms != 0 {
                let sent_ms = if envelope.timestamp_ms == 0 { envelope.received_ms } else { envelope.timestamp_ms };
                envelope.expires_ms = now_ms.saturating_add(envelope.expires_ms.saturating_sub(sent_ms));
                envelope.timestamp_ms = now_ms;
            }
        });
        self.release(&Arc::new(delivery), is_only)
    }

    /// Ends a schedule whose sender has lost the right. Its message was confirmed, so it is kept as a dead letter.
    fn refuse_job(&mut self, job: &Message) -> Result<(), BrokerError> {
        let letter = job.amended(|_, amendments| {
            remove(amendments, &[DELAY, PERIOD, REPEAT, CRON, HAS_FIRED]);
            voucher::detach(amendments);
        });
        let reason = "it was scheduled by a user who may no longer write to its destination";
        tracing::warn!(id = &*job.id(), "a message is dead-lettered: {reason}");
        for member in crate::members(&job.envelope.destination)? {
            self.dead_letter(&letter, &member, &self.broker.policies.of(&member), reason)?;
        }
        Ok(())
    }

    fn release(&mut self, message: &Arc<Message>, is_first_hand: bool) -> Result<(), BrokerError> {
        let mut submission = Submission::new(message.clone());
        submission.arrival.is_refusable = false;
        submission.arrival.if_duplicate = if is_first_hand { IfDuplicate::Drop } else { IfDuplicate::Unchecked };
        match self.broker.route(&submission.destination, self.turn) {
            Ok(route) => self.submit(&submission, &route),
            Err(BrokerError::NoSuchDestination(_)) => Ok(()),
            Err(error) => Err(error),
        }
    }

    fn fire_redelivery(&mut self, job: &Message, entry: &Entry, queue: QueueId) -> Result<(), BrokerError> {
        if amendment(job, REDELIVER_IN_RUN).and_then(Value::as_str).is_some_and(|run| run != self.broker.id()) {
            return Ok(());
        }
        let mut queue = self.broker.registry.read().queue_by_id(queue);
        if let Some(name) = amendment(job, REDELIVER_TO_NAME).and_then(Value::as_str).filter(|_| queue.is_none()) {
            for leg in self.broker.route(&Address::queue(name), self.turn)?.legs {
                leg.for_each_plain(None, |successor| queue = Some(successor.clone()));
            }
        }
        // If its queue has been deleted, the message would have gone with it.
        let Some(queue) = queue else { return Ok(()) };
        let marks = [REDELIVER_TO, REDELIVER_TO_NAME, REDELIVER_IN_RUN];
        let mut arrival = Arrival::new(Arc::new(job.amended(|_, amendments| remove(amendments, &marks))));
        arrival.entry.deliveries = entry.deliveries;
        if !queue.rules.is_last_resort
            && super::directives::report_address(&job.headers()?.properties).is_ok_and(|to| to.is_some())
        {
            arrival.entry.marks = CERTIFIED;
        }
        let mut locked = queue.lock(&self.broker.storage);
        let key = locked.entry_for(&arrival, self.turn)?.key;
        let is_outdated = locked.latest(key).is_some();
        drop(locked);
        if is_outdated {
            let source = queue.definition.destination().unwrap_or(&job.envelope.destination);
            return self.report(job, source, &queue.rules.policy, "dropped", Some(REPLACED));
        }
        let number = self.change.add(arrival);
        self.change.place(number, &queue);
        Ok(())
    }

    fn store_job(&mut self, job: Message, due_ms: u64, deliveries: u16) {
        let (key, marks) = (job_key(&job.id()), if amendment(&job, REDELIVER_TO).is_some() { REDELIVERY } else { 0 });
        let mut arrival = Arrival::new(Arc::new(job));
        arrival.entry = Entry { expires_ms: due_ms.max(1), key, deliveries, marks, ..arrival.entry };
        let number = self.change.add(arrival);
        self.change.place(number, &self.broker.scheduler);
    }
}
