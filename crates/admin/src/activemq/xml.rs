//! The three XML pages of ActiveMQ's console, which Telegraf and others poll.

use axum::http::header;
use axum::response::{IntoResponse, Response};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use trunkline_access::Role;
use trunkline_broker::manage::{Counts, DestinationReport, Source, SubscriptionReport};
use trunkline_message::AddressKind;

use crate::{ApiError, Call};

pub(super) async fn queues(call: Call) -> Result<Response, ApiError> {
    let row = |report: &DestinationReport| {
        const KEPT: &percent_encoding::AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');
        let feed = format!("queueBrowse/{}?view=rss&amp;feedType=", utf8_percent_encode(&report.name, KEPT));
        let (name, stats) = (escape(&report.name), stats(report));
        format!(
            "<queue name=\"{name}\">\n{stats}  <feed><atom>{feed}atom_1.0</atom><rss>{feed}rss_2.0</rss></feed>\n</queue>\n"
        )
    };
    call.look(move |call| Ok(page("queues", destinations(call, AddressKind::Queue).iter().map(row)))).await
}

pub(super) async fn topics(call: Call) -> Result<Response, ApiError> {
    let row =
        |report: &DestinationReport| format!("<topic name=\"{}\">\n{}</topic>\n", escape(&report.name), stats(report));
    call.look(move |call| Ok(page("topics", destinations(call, AddressKind::Topic).iter().map(row)))).await
}

pub(super) async fn subscribers(call: Call) -> Result<Response, ApiError> {
    call.require_role(Role::Viewer)?;
    call.look(|call| {
        let mut reports = call.broker().subscriptions(None);
        reports.retain(|report| report.durable);
        reports.sort_unstable_by_key(|report| (!report.active, report.id));
        Ok(page("subscribers", reports.iter().map(|report| subscriber(call, report))))
    })
    .await
}

fn destinations(call: &Call, kind: AddressKind) -> Vec<DestinationReport> {
    let mut reports = call.broker().destinations(kind, ">");
    reports.retain(|report| call.sees(&report.address));
    reports.sort_unstable_by(|left, right| left.name.cmp(&right.name));
    reports
}

fn stats(report: &DestinationReport) -> String {
    let Counts { depth, consumers, enqueued, dequeued, .. } = report.counts;
    let consumers = consumers + report.offline_subscriptions;
    format!(
        "  <stats size=\"{depth}\" consumerCount=\"{consumers}\" enqueueCount=\"{enqueued}\" dequeueCount=\"{dequeued}\"/>\n"
    )
}

fn subscriber(call: &Call, report: &SubscriptionReport) -> String {
    let consumers = call.broker().consumers_of(&Source::Subscription(report.id)).unwrap_or_default();
    let connection = consumers.into_iter().find_map(|consumer| consumer.connection);
    let attributes = [
        ("clientId", report.client_id.as_deref()),
        ("subscriptionName", report.name.as_deref()),
        ("connectionId", Some(connection.as_ref().map_or("NOTSET", |connection| &connection.connection_id))),
        ("destinationName", Some(&report.topic)),
        ("selector", report.selector.as_deref()),
        ("active", Some(if report.active { "yes" } else { "no" })),
    ];
    let attributes =
        attributes.map(|(name, text)| format!("{name}=\"{}\"", escape(text.unwrap_or_default()))).join(" ");
    let Counts { depth, in_flight, dispatched, enqueued, dequeued, .. } = report.counts;
    format!(
        "<subscriber {attributes}>\n  <stats pendingQueueSize=\"{}\" dispatchedQueueSize=\"{in_flight}\" \
         dispatchedCounter=\"{dispatched}\" enqueueCounter=\"{enqueued}\" dequeueCounter=\"{dequeued}\"/>\n</subscriber>\n",
        depth - in_flight
    )
}

fn page(root: &str, rows: impl Iterator<Item = String>) -> Response {
    let text = format!("<{root}>\n{}</{root}>\n", rows.collect::<String>());
    ([(header::CONTENT_TYPE, "text/xml;charset=utf-8")], text).into_response()
}

/// For an attribute. What XML cannot hold at all is replaced, so that one odd name does not spoil the page.
fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for letter in text.chars() {
        match letter {
            '<' | '>' | '&' | '"' | '\'' | '\t' | '\n' | '\r' => escaped += &format!("&#{};", u32::from(letter)),
            '\0'..='\x1f' | '\u{fffe}' | '\u{ffff}' => escaped.push(char::REPLACEMENT_CHARACTER),
            _ => escaped.push(letter),
        }
    }
    escaped
}
