//! Moves scheduled messages.
//!
//! ActiveMQ removes a job outside any transaction, and may fire it at any moment before. So a job is first recorded
//! in the ledger, where it cannot fire, and then removed. Whatever it has fired since turns up as the backlogs are
//! moved. Only after that is the rest of it scheduled in Trunkline, by the commit that strikes its record.

use std::collections::{HashMap, HashSet};

use trunkline_message::{Address, Properties, Value};
use trunkline_openwire::{Command, Frame, MessageId, Settings, TransactionOperation, WireMessage};

use super::backlog::identity;
use super::ledger::{Change, Ledger, Record};
use super::link::{Fault, Link, now_ms};
use super::scheduler::{JOB_ID, Job, Scheduler, marshal, properties_of};
use super::socket::{FRAME_BYTES_MAX, decode, encode};
use super::summary::Summary;

const DELAY: &str = "AMQ_SCHEDULED_DELAY";
const PERIOD: &str = "AMQ_SCHEDULED_PERIOD";
const REPEAT: &str = "AMQ_SCHEDULED_REPEAT";
const CRON: &str = "AMQ_SCHEDULED_CRON";
const JOBS_PER_COMMIT: usize = 500;
/// How often a job's time is searched for, if it keeps firing meanwhile.
const SEARCHES_MAX: usize = 3;
/// ActiveMQ rounds the start of a job up to half a second, which adds this on average.
const ROUNDING_MS: i64 = 250;

/// How a recorded job's message is encoded.
fn stored() -> Settings {
    Settings { version: 12, frame_bytes_max: FRAME_BYTES_MAX, ..Settings::default() }
}

fn number(properties: &Properties, name: &str) -> i64 {
    properties.get(name).and_then(Value::to_i64).unwrap_or(0)
}

fn has_cron(properties: &Properties) -> bool {
    properties.get(CRON).and_then(Value::as_str).is_some_and(|cron| !cron.trim().is_empty())
}

/// The recorded jobs, with the times from which a firing is one that their records still count on.
pub struct Firings(HashMap<String, i64>);

impl Firings {
    pub fn of(ledger: &Ledger) -> Self {
        let jobs = ledger.entries.iter().filter_map(|entry| match &entry.record {
            Record::Job { id, due_ms, .. } => {
                let repeats = unpack(entry.attachment()).is_ok_and(|job| number(&properties_of(&job), REPEAT) != 0);
                Some((id.clone(), if repeats { *due_ms } else { 0 }))
            }
            _ => None,
        });
        Self(jobs.collect())
    }

    pub fn record(&self, message: &WireMessage<'_>) -> Option<Record> {
        let properties = (!self.0.is_empty()).then(|| properties_of(message))?;
        let job = properties.get(JOB_ID)?.as_str()?;
        (message.broker_in_ms >= *self.0.get(job)?)
            .then(|| Record::Fired { job: job.into(), message: identity(&message.message_id) })
    }
}

fn unpack(attachment: &[u8]) -> Result<WireMessage<'_>, Fault> {
    match decode(attachment, stored()) {
        Ok(Command::Message(message)) => Ok(message),
        _ => Err(Fault::Broken("a recorded job cannot be read".into())),
    }
}

/// The job's message as its sender wrote it, with the repeats that are left, and when it is due.
fn pack(job: &Job, scheduler: &mut Scheduler<'_>, must: bool) -> Result<Option<(Vec<u8>, i64)>, Fault> {
    let message = job.dispatch.message();
    let mut properties = properties_of(&message);
    properties.remove(JOB_ID);
    // Each time of a cron job with repeats starts a plain job. That has the same message, and a shorter id.
    let is_offspring = has_cron(&properties) && job.id.matches(':').count() <= 2;
    if is_offspring {
        properties.remove(CRON);
    }
    let [delay_ms, period_ms, repeat] = [DELAY, PERIOD, REPEAT].map(|name| number(&properties, name));
    let first_ms = message.timestamp_ms.saturating_add(if delay_ms > 0 { delay_ms } else { period_ms });
    let mut due_ms = 0;
    if !has_cron(&properties) {
        let found = scheduler.due_ms(&job.id, first_ms, repeat != 0)?;
        let Some(found) = found.or(must.then(now_ms)) else { return Ok(None) };
        due_ms = found;
        // ActiveMQ does not show how often a job has fired.
        if repeat > 0 && period_ms > 0 && message.timestamp_ms > 0 && !is_offspring {
            let fired = (due_ms.saturating_sub(first_ms) - ROUNDING_MS).saturating_add(period_ms / 2) / period_ms;
            properties.set(REPEAT, Value::Long(repeat - fired.clamp(0, repeat)));
        }
    }
    let properties = marshal(&properties)?;
    let original = WireMessage {
        // Trunkline names a job by its message's id, so applications can still cancel it by the id that they know.
        message_id: MessageId { text_view: Some(job.id.as_str().into()), ..message.message_id.clone() },
        destination: message.original_destination.clone(),
        original_destination: None,
        // The browse has overwritten these two.
        persistent: true,
        message_type: None,
        properties: Some(&properties),
        ..message
    };
    let bytes = encode(&Frame::oneway(original), stored()).map_err(|error| Fault::Broken(error.to_string()))?;
    Ok(Some((bytes, due_ms)))
}

/// Records and removes the jobs for wanted destinations. Returns the ids of those that the old broker still has.
pub fn withdraw(
    source: &mut Link,
    ledger: &mut Ledger,
    is_wanted: impl Fn(&Address) -> bool,
    summary: &mut Summary,
) -> Result<HashSet<String>, Fault> {
    let (mut scheduler, mut passed) = (Scheduler::open(source)?, HashSet::new());
    for search in 1..=SEARCHES_MAX {
        let mut jobs = scheduler.jobs()?;
        jobs.retain(|job| !passed.contains(&job.id));
        let recorded = Firings::of(ledger).0;
        for chunk in jobs.chunks(JOBS_PER_COMMIT) {
            let (mut packed, mut leaving) = (Vec::new(), Vec::new());
            for job in chunk {
                let label = format!("schedule {}", job.id);
                summary.show(&label);
                let destination = job.dispatch.message().original_destination;
                if destination.as_ref().is_some_and(|address| !is_wanted(address)) {
                    passed.insert(job.id.clone());
                } else if recorded.contains_key(&job.id) {
                    leaving.push(&job.id);
                } else if let Some((bytes, due_ms)) = pack(job, &mut scheduler, search == SEARCHES_MAX)? {
                    // A job that Trunkline would refuse has to stay where it is.
                    let trial = WireMessage { message_id: ledger.link.new_message_id(), ..unpack(&bytes)? };
                    let tried =
                        ledger.link.transact(TransactionOperation::Rollback, |link, id| link.send(trial, Some(id)));
                    if summary.attempt(&label, tried)?.is_some() {
                        let destination = destination.map(|address| address.to_string()).unwrap_or_default();
                        packed.push((Record::Job { id: job.id.clone(), destination, due_ms }, bytes));
                        leaving.push(&job.id);
                    } else {
                        passed.insert(job.id.clone());
                    }
                }
            }
            let (records, attachments): (Vec<_>, Vec<_>) = packed.into_iter().unzip();
            let records = records.into_iter().zip(attachments.iter().map(Vec::as_slice)).collect();
            ledger.commit(Change { records, ..Change::default() })?;
            leaving.into_iter().try_for_each(|id| scheduler.remove(id))?;
        }
    }
    let remaining: HashSet<_> = scheduler.jobs()?.into_iter().map(|job| job.id).collect();
    for id in remaining.difference(&passed) {
        summary.leave(&format!("schedule {id}"), "it is new, or was not removed; stop the producers");
    }
    Ok(remaining)
}

/// Schedules the recorded jobs. `obstacle` says why one of an id and a destination has to wait for a later run.
pub fn resume(
    ledger: &mut Ledger,
    obstacle: impl Fn(&str, &str, i64) -> Option<&'static str>,
    summary: &mut Summary,
) -> Result<(), Fault> {
    let (mut fired, mut jobs) = (HashMap::<_, Vec<_>>::new(), Vec::new());
    for entry in &ledger.entries {
        match &entry.record {
            Record::Fired { job, message } => {
                fired.entry(job.clone()).or_default().push((message.clone(), entry.key()))
            }
            Record::Job { id, .. } if entry.source != ledger.source => {
                let cause = format!("it is on its way from {0}; run `trunkline drain tcp://{0}`", entry.source);
                summary.leave(&format!("schedule {id}"), &cause);
            }
            Record::Job { id, destination, due_ms } => match obstacle(id, destination, *due_ms) {
                Some(cause) => summary.leave(&format!("schedule {id}"), cause),
                None => jobs.push((id.clone(), *due_ms, entry.attachment().to_vec(), entry.key())),
            },
            Record::Moved { .. } => {}
        }
    }
    for chunk in jobs.chunks(JOBS_PER_COMMIT) {
        let (mut change, mut live) = (Change::default(), Vec::new());
        for (id, due_ms, attachment, key) in chunk {
            // A topic's subscriptions each had a copy.
            let (firings, keys): (HashSet<_>, Vec<_>) = fired.remove(id).unwrap_or_default().into_iter().unzip();
            change.struck.extend(keys.into_iter().chain([key.clone()]));
            let message = unpack(attachment)?;
            if let Some(properties) = rest_of(properties_of(&message), *due_ms, firings.len() as i64, now_ms()) {
                live.push((message, marshal(&properties)?));
            }
        }
        for (message, properties) in &live {
            let message_id =
                MessageId { text_view: message.message_id.text_view.clone(), ..ledger.link.new_message_id() };
            change.messages.push(WireMessage { message_id, properties: Some(properties), ..message.clone() });
        }
        if summary.attempt("schedules", ledger.commit(change))?.is_some() {
            summary.schedules += live.len();
        }
    }
    Ok(())
}

/// The schedule that is left of a job after some firings, if any is.
fn rest_of(mut properties: Properties, due_ms: i64, firings: i64, now_ms: i64) -> Option<Properties> {
    if has_cron(&properties) {
        return Some(properties);
    }
    let (period_ms, repeat) = (number(&properties, PERIOD), number(&properties, REPEAT));
    if (0..firings).contains(&repeat) {
        return None;
    } else if repeat > 0 {
        properties.set(REPEAT, Value::Long(repeat - firings));
    }
    let next_ms = due_ms.saturating_add(firings.saturating_mul(period_ms));
    properties.set(DELAY, Value::Long(next_ms.saturating_sub(now_ms).max(0)));
    Some(properties)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_the_old_broker_fired_is_not_fired_again() {
        let rest = |repeat, firings| {
            let job = Properties(vec![(PERIOD.into(), "1000".into()), (REPEAT.into(), Value::Int(repeat))]);
            rest_of(job, 5000, firings, 5500).map(|rest| (number(&rest, DELAY), number(&rest, REPEAT)))
        };
        assert_eq!([rest(0, 0), rest(0, 1)], [Some((0, 0)), None]);
        assert_eq!([rest(2, 1), rest(2, 2), rest(2, 3)], [Some((500, 1)), Some((1500, 0)), None]);
        assert_eq!(rest(-1, 3), Some((2500, -1)));
    }
}
