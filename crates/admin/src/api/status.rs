//! The broker as a whole.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use trunkline_access::Role;
use trunkline_broker::manage::{DiskUsage, Totals};

use crate::history::Sample;
use crate::{ApiError, Call, Nothing, now_ms};

#[derive(Serialize, JsonSchema)]
pub(super) struct Status {
    name: String,
    /// It changes with each start.
    id: String,
    version: &'static str,
    /// The broker's clock, against which its other times are to be read.
    now_ms: u64,
    started_ms: u64,
    data_directory: String,
    /// Their URIs.
    listeners: Vec<String>,
    memory_used_bytes: u64,
    memory_limit_bytes: u64,
    disk: DiskUsage,
    /// Persistent messages are being refused.
    disk_full: bool,
    totals: Totals,
}

pub(super) fn status(call: &Call, _: Nothing) -> Result<Status, ApiError> {
    call.require_role(Role::Viewer)?;
    let broker = call.broker();
    Ok(Status {
        name: broker.name().to_owned(),
        id: broker.run_id(),
        version: env!("CARGO_PKG_VERSION"),
        now_ms: now_ms(),
        started_ms: call.admin.started_ms,
        data_directory: broker.host().map(|host| host.data_directory.clone()).unwrap_or_default(),
        listeners: broker.host().iter().flat_map(|host| &host.connectors).map(|(_, uri)| uri.clone()).collect(),
        memory_used_bytes: broker.memory_used_bytes() as u64,
        memory_limit_bytes: broker.memory_limit_bytes() as u64,
        disk: broker.disk_usage(),
        disk_full: broker.is_disk_full(),
        totals: broker.totals(),
    })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct HistoryQuery {
    /// Only the samples after this time.
    since_ms: Option<u64>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct History {
    /// Oldest first.
    samples: Vec<Sample>,
}

pub(super) fn history(call: &Call, query: HistoryQuery) -> Result<History, ApiError> {
    call.require_role(Role::Viewer)?;
    Ok(History { samples: call.admin.history.since(query.since_ms.unwrap_or(0)) })
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Caller {
    /// None while the broker has no users.
    user: Option<String>,
    groups: Vec<String>,
    /// `operator`, `viewer` or `client`.
    role: String,
}

pub(super) fn me(call: &Call, _: Nothing) -> Result<Caller, ApiError> {
    let principal = &call.principal;
    Ok(Caller {
        user: (!principal.is_unchecked()).then(|| principal.name().to_owned()),
        groups: principal.groups().to_vec(),
        role: format!("{:?}", principal.role()).to_lowercase(),
    })
}
