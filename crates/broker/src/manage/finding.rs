//! A cause of messages not moving, as a code and in words.

use schemars::JsonSchema;
use serde::Serialize;

use super::connections::describe_connection;
use super::transactions::Underway;
use crate::WhenFull;
use crate::consumer::Consumer;
use crate::queue::QueueCell;
use crate::transaction::Transaction;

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
    pub(super) fn new(code: Reason, messages: u64, text: impl Into<String>) -> Self {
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
    pub(super) fn about(consumer: &Consumer, code: Reason, text: impl FnOnce(String) -> String) -> Self {
        let connection = describe_connection(&consumer.outbox);
        let name = connection.as_ref().map_or_else(|| consumer.label.to_string(), |found| found.in_words());
        Self {
            connection: connection.as_ref().map(|found| found.id),
            client_id: connection.and_then(|found| found.client_id),
            consumer: Some(consumer.label.to_string()),
            ..Self::new(code, 1, text(name))
        }
    }

    pub(super) fn held(consumer: &Consumer, count: u64, since_ms: u64, now_ms: u64) -> Self {
        let (what, time) = (messages(count), span(now_ms.saturating_sub(since_ms)));
        let text = |name| {
            format!("{name} has held {what} unacknowledged for {time}. Closing its connection returns what it holds.")
        };
        Self { messages: count, since_ms: Some(since_ms), ..Self::about(consumer, Reason::HeldUnacknowledged, text) }
    }

    pub(super) fn scheduled(count: u64, due_ms: u64, now_ms: u64) -> Self {
        let text = format!(
            "The scheduler has {}; the next is due in {}.",
            messages(count),
            span(due_ms.saturating_sub(now_ms))
        );
        Self { due_ms: Some(due_ms), ..Self::new(Reason::Scheduled, count, text) }
    }

    /// `verb` is what the transaction did to the messages.
    pub(super) fn in_transaction(underway: &Underway, transaction: &Transaction, verb: &str, count: u64) -> Self {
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

pub(super) fn stopped(is_paused: bool, lacks_consumer: bool, count: u64) -> Vec<Finding> {
    let paused = Finding::new(Reason::Paused, count, "Deliveries are paused. Resume them to let messages go.");
    let lonely =
        Finding::new(Reason::NoConsumer, count, "There is no consumer. Start one, or check the name that it uses.");
    is_paused.then_some(paused).into_iter().chain(lacks_consumer.then_some(lonely)).collect()
}

pub(super) fn without_room(consumer: &Consumer) -> Finding {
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

pub(super) fn full(cell: &QueueCell, blocked_count: u64) -> Finding {
    let effect = match cell.rules.bounds.map(|bounds| bounds.when_full).unwrap_or_default() {
        WhenFull::Block => format!("producers wait for room ({blocked_count} now)"),
        WhenFull::Reject => "sends are refused".to_owned(),
        WhenFull::DropOldest => "each new message drops the oldest".to_owned(),
        WhenFull::DeadLetter => "new messages are dead-lettered".to_owned(),
    };
    let text = format!("It is full, so {effect}. Consume messages, or raise max_messages or max_bytes in its policy.");
    Finding::new(Reason::BlockedByLimit, 0, text)
}

pub(super) fn messages(count: u64) -> String {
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
