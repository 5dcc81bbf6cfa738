//! Finds out why messages are not moving.

use std::sync::Arc;

use trunkline_message::{Address, Message};

use super::finding::{Finding, Reason, full, messages, stopped, without_room};
use super::transactions::Underway;
use super::{Filter, Found, Search, Source};
use crate::queue::{Entry, Holder, Position, QueueCell, Takers};
use crate::transaction::Transaction;
use crate::{Broker, BrokerError, pattern};

/// Waiting messages that are examined for a queue's answer; fewer where there are many consumers to ask.
const SAMPLE_MAX: usize = 200;
const SELECTOR_TRIALS_MAX: usize = 20_000;
/// Findings of one kind that are given.
const FINDINGS_PER_REASON_MAX: usize = 20;
/// Scheduled messages, and messages of each open transaction, that are looked through.
const LOOKS_MAX: usize = 10_000;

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
