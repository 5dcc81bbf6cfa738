//! Why messages are not moving: each cause as a code and in words.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;
use trunkline_message::{Address, Message};

use super::connections::describe_connection;
use super::transactions::Underway;
use super::{Filter, Found, Search, Source};
use crate::consumer::Consumer;
use crate::queue::{Entry, Holder, Position, QueueCell, Takers};
use crate::transaction::Transaction;
use crate::{Broker, BrokerError, WhenFull, pattern};

/// Waiting messages that are examined for a queue's answer; fewer where there are many consumers to ask.
const SAMPLE_MAX: usize = 200;
const SELECTOR_TRIALS_MAX: usize = 20_000;
/// Findings of one kind that are given.
const FINDINGS_PER_REASON_MAX: usize = 20;
/// Scheduled messages, and messages of each open transaction, that are looked through.
const LOOKS_MAX: usize = 10_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    Paused,
    NoConsumer,
    NoMatchingSelector,
    ExclusiveConsumer,
    GroupOwned,
    PrefetchFull,
    SlowConnection,
    HeldUnacknowledged,
    PreparedBranch,
    OpenTransaction,
    Scheduled,
    BlockedByLimit,
    SetAside,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
pub struct Finding {
    pub code: Reason,
    /// The cause, and what to do about it.
    pub text: String,
    /// How many messages it was found for. Only the first 200 that wait are examined.
    pub messages: u64,
    /// The connection at fault, which can be closed.
    pub connection: Option<u64>,
    pub client_id: Option<String>,
    pub consumer: Option<String>,
    pub transaction: Option<String>,
    /// Since when the messages have been held.
    pub since_ms: Option<u64>,
    /// When the first of them is sent.
    pub due_ms: Option<u64>,
}

impl Finding {
    fn new(code: Reason, messages: u64, text: impl Into<String>) -> Self {
        let (connection, client_id, consumer, transaction) = (None, None, None, None);
        Self {
            code,
            text: text.into(),
            messages,
            connection,
            client_id,
            consumer,
            transaction,
            since_ms: None,
            due_ms: None,
        }
    }

    /// `text` is given the consumer in words.
    fn about(consumer: &Consumer, code: Reason, text: impl FnOnce(String) -> String) -> Self {
        let connection = describe_connection(&consumer.outbox);
        let name = connection.as_ref().map_or_else(|| consumer.label.to_string(), |found| found.in_words());
        Self {
            connection: connection.as_ref().map(|found| found.id),
            client_id: connection.and_then(|found| found.client_id),
            consumer: Some(consumer.label.to_string()),
            ..Self::new(code, 1, text(name))
        }
    }

    fn held(consumer: &Consumer, count: u64, since_ms: u64, now_ms: u64) -> Self {
        let (what, time) = (messages(count), span(now_ms.saturating_sub(since_ms)));
        let text = |name| {
            format!("{name} has held {what} unacknowledged for {time}. Closing its connection returns what it holds.")
        };
        Self { messages: count, since_ms: Some(since_ms), ..Self::about(consumer, Reason::HeldUnacknowledged, text) }
    }

    fn scheduled(count: u64, due_ms: u64, now_ms: u64) -> Self {
        let text = format!(
            "The scheduler has {}; the next is due in {}.",
            messages(count),
            span(due_ms.saturating_sub(now_ms))
        );
        Self { due_ms: Some(due_ms), ..Self::new(Reason::Scheduled, count, text) }
    }

    /// `verb` is what the transaction did to the messages.
    fn in_transaction(underway: &Underway, transaction: &Transaction, verb: &str, count: u64) -> Self {
        let report = underway.describe(transaction);
        let who = report.connection.as_ref().map_or_else(|| report.client_id.clone(), |found| found.in_words());
        let (code, place) = if report.prepared {
            (Reason::PreparedBranch, "a prepared XA branch, which waits for a commit or a rollback")
        } else {
            (Reason::OpenTransaction, "a transaction that is still open")
        };
        Self {
            connection: report.connection.map(|found| found.id),
            client_id: Some(report.client_id),
            transaction: Some(report.id),
            since_ms: report.started_ms,
            ..Self::new(code, count, format!("{who} has {verb} {} in {place}.", messages(count)))
        }
    }
}

impl Broker {
    /// What keeps messages in a queue or a subscription, or out of it. Nothing, if they flow.
    pub fn why(&self, source: &Source, now_ms: u64) -> Result<Vec<Finding>, BrokerError> {
        let cell = self.cell_of(source)?;
        let mut queue = cell.lock(&self.storage);
        let (counts, consumers, loads) = (queue.counts(), queue.consumers(), queue.loads());
        let (is_paused, set_aside) = (queue.is_paused, queue.set_aside_count());
        let sample = queue.first_waiting((SELECTOR_TRIALS_MAX / consumers.len().max(1)).clamp(1, SAMPLE_MAX));
        let mut findings: Vec<_> = queue.is_full().then(|| full(&cell, queue.blocked_count())).into_iter().collect();
        drop(queue);
        let waiting = counts.depth - counts.in_flight - set_aside;
        findings.extend(stopped(is_paused, counts.consumers == 0 && waiting > 0, waiting));
        let mut scratch = Vec::new();
        for entry in sample.iter().filter(|_| counts.consumers > 0 && !is_paused) {
            let Some(message) = self.read_if_present(entry, &mut scratch)? else { continue };
            for finding in self.why_waiting(&cell, entry, &message) {
                match findings.iter_mut().find(|known| known.code == finding.code && known.consumer == finding.consumer)
                {
                    Some(known) => known.messages += 1,
                    None => findings.push(finding),
                }
            }
        }
        for (consumer, load) in consumers.iter().filter_map(|consumer| Some((consumer, loads.get(&consumer.id)?))) {
            findings.push(Finding::held(consumer, load.count, load.since_ms.unwrap_or(now_ms), now_ms));
        }
        let feeds = self.feeds(&cell);
        for underway in self.underway() {
            let transaction = underway.transaction.lock();
            let claimed = transaction.claims.get(&cell.id).map_or(0, |(_, receipts)| receipts.len());
            let runs = transaction.sends.chunk_by(|left, right| left.destination == right.destination);
            let sent = runs.filter(|run| feeds(&run[0].destination)).map(<[_]>::len).sum();
            for (verb, count) in [("consumed", claimed), ("sent", sent)].into_iter().filter(|(_, count)| *count > 0) {
                findings.push(Finding::in_transaction(&underway, &transaction, verb, count as u64));
            }
        }
        let jobs = Search { filter: Filter::default().sent_to(feeds), count: LOOKS_MAX, ..Search::default() };
        let jobs = self.browse(&Source::Schedules, &jobs)?.found;
        let first_due_ms = jobs.iter().filter_map(|job| job.due_ms).min();
        findings.extend(first_due_ms.map(|due_ms| Finding::scheduled(jobs.len() as u64, due_ms, now_ms)));
        if self.is_disk_full() {
            let text =
                "The disk is full, so persistent messages are refused. Consume or purge messages, or free space.";
            findings.push(Finding::new(Reason::BlockedByLimit, 0, text));
        }
        if set_aside > 0 {
            let text = format!("The broker cannot read or dead-letter {}; its log says why.", messages(set_aside));
            findings.push(Finding::new(Reason::SetAside, set_aside, text));
        }
        findings.sort_by_key(|finding| (finding.code, finding.since_ms));
        let kinds = findings.chunk_by(|left, right| left.code == right.code);
        Ok(kinds.flat_map(|kind| kind.iter().take(FINDINGS_PER_REASON_MAX).cloned()).collect())
    }

    /// What keeps one message, which a search of `source` has found, from being consumed.
    pub fn why_message(&self, source: &Source, found: &Found, now_ms: u64) -> Result<Vec<Finding>, BrokerError> {
        if let Some(due_ms) = found.due_ms {
            return Ok(vec![Finding::scheduled(1, due_ms, now_ms)]);
        }
        let (cell, position) = (self.cell_of(source)?, Position(found.cursor));
        let queue = cell.lock(&self.storage);
        let (hold, consumers) = (queue.holds().get(&position.0).copied(), queue.consumers());
        let stopped = stopped(queue.is_paused, queue.counts().consumers == 0, 1);
        drop(queue);
        Ok(match hold.map(|hold| (hold.holder, hold.since_ms)) {
            Some((Holder::Consumer(id), since_ms)) => {
                let holder = consumers.iter().filter(|consumer| consumer.id == id);
                holder.map(|consumer| Finding::held(consumer, 1, since_ms, now_ms)).collect()
            }
            Some(_) => self.in_transactions("consumed", |transaction| {
                let claims = transaction.claims.get(&cell.id);
                claims.is_some_and(|(_, receipts)| receipts.iter().any(|receipt| receipt.position == position))
            }),
            None if !stopped.is_empty() => stopped,
            None => {
                let entry = Entry { position, deliveries: found.deliveries, ..Entry::new(found.message.clone()) };
                self.why_waiting(&cell, &entry, &found.message)
            }
        })
    }

    /// Why a message that was sent to `source` is not there yet. Nothing, if no trace of it is found.
    pub fn why_absent(&self, source: &Source, id: &str, now_ms: u64) -> Result<Vec<Finding>, BrokerError> {
        let filter = Filter::new(None, Some(vec![id.to_owned()]))?.sent_to(self.feeds(&*self.cell_of(source)?));
        let mut findings = self.in_transactions("sent", |transaction| {
            let mut sends = transaction.sends.iter().take(LOOKS_MAX);
            sends.any(|send| {
                send.arrival.entry.load(&self.storage, &mut Vec::new()).is_ok_and(|sent| filter.matches(&sent, 0))
            })
        });
        let jobs = self.browse(&Source::Schedules, &Search { filter, count: 1, ..Search::default() })?.found;
        findings.extend(jobs.iter().filter_map(|job| Some(Finding::scheduled(1, job.due_ms?, now_ms))));
        Ok(findings)
    }

    fn in_transactions(&self, verb: &str, has_it: impl Fn(&Transaction) -> bool) -> Vec<Finding> {
        let find = |underway: &Underway| {
            let transaction = underway.transaction.lock();
            has_it(&transaction).then(|| Finding::in_transaction(underway, &transaction, verb, 1))
        };
        self.underway().iter().filter_map(find).collect()
    }

    /// Tells whether what is sent to an address is meant for `cell`.
    fn feeds(&self, cell: &QueueCell) -> impl Fn(&Address) -> bool + Send + Sync + use<> {
        let own = self.registry.read().topics_of(cell);
        move |address| {
            let members = pattern::members(address).unwrap_or_default();
            members.iter().any(|member| own.iter().any(|pattern| pattern::covers(pattern, member)))
        }
    }

    fn why_waiting(&self, cell: &Arc<QueueCell>, entry: &Entry, message: &Message) -> Vec<Finding> {
        let Takers { mut willing, exclusive, group_owner } = cell.lock(&self.storage).takers_of(entry, message);
        if willing.is_empty() {
            let text =
                "No consumer's selector matches, or those that match have declined. Move or delete what nobody wants.";
            return vec![Finding::new(Reason::NoMatchingSelector, 1, text)];
        }
        let group = message.headers().ok().and_then(|headers| headers.group_id.clone()).unwrap_or_default();
        let owners = [
            (exclusive, Reason::ExclusiveConsumer, "is the exclusive consumer".to_owned()),
            (group_owner, Reason::GroupOwned, format!("owns the group {group:?}")),
        ];
        let mut findings = Vec::new();
        for (owner, code, role) in owners {
            let Some(owner) = owner else { continue };
            willing.retain(|consumer| consumer.id == owner.id);
            let but = if willing.is_empty() { ", though its selector does not take this" } else { "" };
            findings.push(Finding::about(&owner, code, |name| format!("{name} {role}, so nobody else receives{but}.")));
        }
        if willing.iter().any(|consumer| consumer.credit() > 0 && consumer.outbox.has_room(0)) {
            return Vec::new();
        }
        findings.extend(willing.iter().take(FINDINGS_PER_REASON_MAX).map(|consumer| without_room(consumer)));
        findings
    }
}

fn stopped(is_paused: bool, lacks_consumer: bool, count: u64) -> Vec<Finding> {
    let paused = Finding::new(Reason::Paused, count, "Deliveries are paused. Resume them to let messages go.");
    let lonely =
        Finding::new(Reason::NoConsumer, count, "There is no consumer. Start one, or check the name that it uses.");
    is_paused.then_some(paused).into_iter().chain(lacks_consumer.then_some(lonely)).collect()
}

fn without_room(consumer: &Consumer) -> Finding {
    let (code, problem) = match consumer.credit() {
        0 if consumer.pulls => (Reason::PrefetchFull, "has no credit left, and has not asked for more".to_owned()),
        0 => {
            let prefetch = consumer.request.credit;
            (Reason::PrefetchFull, format!("has a full prefetch of {prefetch}, and gets more once it acknowledges"))
        }
        _ => (Reason::SlowConnection, "is not reading what it has been sent".to_owned()),
    };
    Finding::about(consumer, code, |name| format!("{name} {problem}."))
}

fn full(cell: &QueueCell, blocked_count: u64) -> Finding {
    let effect = match cell.rules.bounds.map(|bounds| bounds.when_full).unwrap_or_default() {
        WhenFull::Block => format!("producers wait for room ({blocked_count} now)"),
        WhenFull::Reject => "sends are refused".to_owned(),
        WhenFull::DropOldest => "each new message drops the oldest".to_owned(),
        WhenFull::DeadLetter => "new messages are dead-lettered".to_owned(),
    };
    let text = format!("It is full, so {effect}. Consume messages, or raise max_messages or max_bytes in its policy.");
    Finding::new(Reason::BlockedByLimit, 0, text)
}

fn messages(count: u64) -> String {
    format!("{count} message{}", if count == 1 { "" } else { "s" })
}

fn span(duration_ms: u64) -> String {
    match duration_ms / 1000 {
        0 => format!("{duration_ms} ms"),
        seconds @ ..120 => format!("{seconds} s"),
        seconds @ ..7200 => format!("{} min", seconds / 60),
        seconds => format!("{} h", seconds / 3600),
    }
}
