//! Queues and topics.

use schemars::JsonSchema;
use serde::Serialize;
use trunkline_access::{Right, Role};
use trunkline_broker::manage::{ConsumerReport, Counts, DestinationReport, Source, SubscriptionReport};
use trunkline_broker::{is_wildcard, members};
use trunkline_message::{Address, AddressKind};

use super::paging::{Field, Flag, Key, ListQuery, PARTS_MAX, Page, Row};
use crate::{ApiError, Call, Code, Nothing};

#[derive(Serialize, JsonSchema)]
pub(super) struct Destination {
    #[serde(flatten)]
    report: DestinationReport,
    /// When the broker received the message that is first in a queue.
    head_received_ms: Option<u64>,
    /// A queue's first thousand consumers and browsers. They are shown to viewers and operators.
    consumer_list: Vec<ConsumerReport>,
    /// A topic's first thousand subscriptions, likewise.
    subscription_list: Vec<SubscriptionReport>,
    /// Which of `read`, `write` and `admin` the caller has here.
    rights: Vec<&'static str>,
}

impl Row for DestinationReport {
    const FIELDS: &[Field<Self>] =
        &[("name", |it| Key::Text(&it.name)), ("subscriptions", |it| Key::Number(it.subscriptions))];
    const FLAGS: &[Flag<Self>] = &[
        ("empty", |it| it.counts.depth == 0),
        ("consumed", |it| it.counts.consumers > 0),
        ("paused", |it| it.paused),
        ("full", |it| it.full),
        ("dead_letter_queue", |it| it.dead_letter_queue),
        ("temporary", |it| it.temporary),
    ];

    fn counts(&self) -> Option<&Counts> {
        Some(&self.counts)
    }
}

fn temporary(kind: AddressKind) -> AddressKind {
    if kind.is_topic() { AddressKind::TempTopic } else { AddressKind::TempQueue }
}

impl Call {
    /// The queue or topic in the path. A temporary one is found by its name too.
    pub(super) fn address(&self) -> Address {
        let queue = self.parameter("queue").map(Address::queue);
        let lasting = queue.unwrap_or_else(|| Address::topic(self.parameter("topic").unwrap_or_default()));
        let passing = Address::new(temporary(lasting.kind), lasting.name.clone());
        let is_temporary = !self.broker().has_destination(&lasting) && self.broker().has_destination(&passing);
        if is_temporary { passing } else { lasting }
    }

    /// The queue, the subscription or the schedules that the path names, if the caller has `right` there. Other
    /// people's subscriptions, and temporary queues, are for operators.
    pub(super) fn source(&self, right: Right) -> Result<Source, ApiError> {
        if self.parameter("queue").is_some() {
            let address = self.address();
            self.note("target", address.to_string());
            if address.kind.is_temporary() {
                self.require_role(Role::Operator)
            } else {
                self.require(right, &address)
            }?;
            Ok(Source::Queue(address))
        } else if self.parameter("subscription").is_some() {
            let id = self.number("subscription")?;
            self.note("target", format!("subscription {id}"));
            self.require_role(Role::Operator).map(|()| Source::Subscription(id))
        } else {
            Ok(Source::Schedules)
        }
    }
}

/// Refuses what is not the name of one destination.
pub(super) fn check_single(address: &Address) -> Result<(), ApiError> {
    if members(address)? == [address.clone()] && !is_wildcard(&address.name) {
        return Ok(());
    }
    let error = ApiError::invalid(format!("{:?} is a pattern or a list", address.name));
    Err(error.hint("a name has no comma, and no * or > between dots"))
}

pub(super) fn list(call: &Call, kind: AddressKind, query: ListQuery) -> Result<Page<DestinationReport>, ApiError> {
    let mut reports = call.broker().destinations(kind, ">");
    if query.mentions("temporary") {
        reports.extend(call.broker().destinations(temporary(kind), ">"));
    }
    reports.retain(|report| call.sees(&report.address));
    query.page(reports, true)
}

pub(super) fn show(call: &Call, _: Nothing) -> Result<Destination, ApiError> {
    let (broker, address) = (call.broker(), call.address());
    if !call.sees(&address) {
        call.require(Right::Read, &address)?;
    }
    let (report, source) = (broker.destination(&address)?, Source::Queue(address.clone()));
    let (mut consumer_list, mut subscription_list) = (Vec::new(), Vec::new());
    match call.require_role(Role::Viewer) {
        Ok(()) if address.kind.is_topic() => subscription_list = broker.subscriptions(Some(&address)),
        Ok(()) => consumer_list = broker.consumers_of(&source)?,
        Err(_) => {}
    }
    consumer_list.truncate(PARTS_MAX);
    subscription_list.truncate(PARTS_MAX);
    let is_closed = address.kind.is_temporary() && call.require_role(Role::Operator).is_err();
    let has = |right: &Right| call.may(*right, &address) && (*right == Right::Write || !is_closed);
    let rights = [Right::Read, Right::Write, Right::Admin].into_iter().filter(has).map(Right::name).collect();
    let head_received_ms = broker.head_received_ms(&source);
    Ok(Destination { report, head_received_ms, consumer_list, subscription_list, rights })
}

pub(super) async fn create(call: Call, _: Nothing) -> Result<Destination, ApiError> {
    let address = call.address();
    call.note("target", address.to_string());
    call.require(Right::Admin, &address)?;
    check_single(&address)?;
    let created = address.clone();
    call.operate(move |operator| operator.create(&created)).await?;
    if !call.broker().has_destination(&address) {
        return Err(
            ApiError::new(Code::Conflict, format!("{address} is one of the broker's own")).hint("choose another name")
        );
    }
    call.look(|call| show(call, Nothing {})).await
}

pub(super) async fn delete(call: Call, _: Nothing) -> Result<Nothing, ApiError> {
    let address = call.address();
    call.note("target", address.to_string());
    call.require(Right::Admin, &address)?;
    let found = address.clone();
    let report = call.look(move |call| Ok(call.broker().destination(&found)?)).await?;
    call.note("messages", report.counts.depth);
    if report.offline_subscriptions > 0 && address.kind.is_topic() {
        // They may be other people's.
        call.require_role(Role::Operator)?;
    }
    call.operate(move |operator| operator.delete(&address)).await.map(|()| Nothing {})
}

pub(super) async fn pause(call: Call, _: Nothing) -> Result<Nothing, ApiError> {
    set_paused(call, true).await
}

pub(super) async fn resume(call: Call, _: Nothing) -> Result<Nothing, ApiError> {
    set_paused(call, false).await
}

async fn set_paused(call: Call, is_paused: bool) -> Result<Nothing, ApiError> {
    let source = call.source(Right::Admin)?;
    call.operate(move |operator| operator.set_paused(&source, is_paused)).await.map(|()| Nothing {})
}
