//! Clients' connections.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;
use trunkline_access::Role;
use trunkline_broker::manage::{ConnectionReport, ConsumerReport, ProducerReport};

use super::paging::{Field, Flag, Key, ListQuery, PARTS_MAX, Page, Row, text};
use crate::{ApiError, Call, Code, Nothing};

/// A connection closes as soon as its task runs. The answer waits for that, looking this often and this long.
const CLOSE_POLL_PERIOD: Duration = Duration::from_millis(5);
const CLOSE_POLLS_MAX: usize = 1000;

#[derive(Serialize, JsonSchema)]
pub(super) struct Connection {
    #[serde(flatten)]
    report: ConnectionReport,
    /// The first thousand of each.
    consumer_list: Vec<ConsumerReport>,
    producer_list: Vec<ProducerReport>,
}

impl Row for ConnectionReport {
    const FIELDS: &[Field<Self>] = &[
        ("id", |it| Key::Number(it.id)),
        ("protocol", |it| Key::Text(it.protocol)),
        ("address", |it| Key::Text(&it.address)),
        ("connection_id", |it| Key::Text(&it.connection_id)),
        ("client_id", |it| text(&it.client_id)),
        ("user", |it| text(&it.user)),
        ("connected_ms", |it| Key::Number(it.connected_ms)),
        ("consumers", |it| Key::Number(it.consumers)),
        ("producers", |it| Key::Number(it.producers)),
        ("sent", |it| Key::Number(it.sent)),
        ("delivered", |it| Key::Number(it.delivered)),
    ];
    const FLAGS: &[Flag<Self>] = &[("consuming", |it| it.consumers > 0), ("sending", |it| it.sent > 0)];
}

pub(super) fn list(call: &Call, query: ListQuery) -> Result<Page<ConnectionReport>, ApiError> {
    call.require_role(Role::Viewer)?;
    query.page(call.broker().connections(), false)
}

fn find(call: &Call) -> Result<ConnectionReport, ApiError> {
    let id = call.number("connection")?;
    let missing = || ApiError::new(Code::NotFound, format!("there is no connection {id}")).hint("it may have closed");
    call.broker().connection(id).ok_or_else(missing)
}

pub(super) fn show(call: &Call, _: Nothing) -> Result<Connection, ApiError> {
    call.require_role(Role::Viewer)?;
    let (broker, report) = (call.broker(), find(call)?);
    Ok(Connection {
        consumer_list: broker.consumers_of_connection(Some(report.id)).into_iter().take(PARTS_MAX).collect(),
        producer_list: broker.producers_of_connection(report.id).into_iter().take(PARTS_MAX).collect(),
        report,
    })
}

pub(super) async fn close(call: Call, _: Nothing) -> Result<Nothing, ApiError> {
    call.require_role(Role::Operator)?;
    let report = find(&call)?;
    call.note("target", report.address);
    call.note("client_id", report.client_id);
    for _ in 0..CLOSE_POLLS_MAX {
        if !call.broker().dismiss(report.id) {
            break;
        }
        tokio::time::sleep(CLOSE_POLL_PERIOD).await;
    }
    Ok(Nothing {})
}
