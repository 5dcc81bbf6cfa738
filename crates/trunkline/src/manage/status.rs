//! `trunkline status` and `reload`: the broker as a whole.

use std::time::Duration;

use serde_json::Value;

use super::Session;
use super::table::Cell::{Made, Number, Text};
use super::table::{self, Column, items, number, text};
use crate::failure::Failure;
use crate::terminal::{self, escaped, size};

const STATUS: &[Column] = &[
    ("broker", Made(broker)),
    ("data", Text("data_directory")),
    ("listeners", Text("listeners")),
    ("memory", Made(memory)),
    ("disk", Made(disk)),
    ("connections", Number("totals/connections")),
    ("consumers", Number("totals/consumers")),
    ("queues", Number("totals/queues")),
    ("topics", Number("totals/topics")),
    ("durable subscriptions", Number("totals/durable_subscriptions")),
    ("messages", Number("totals/depth")),
    ("in flight", Number("totals/in_flight")),
    ("scheduled", Number("totals/scheduled")),
    ("dead letters", Number("totals/dead_letters")),
    ("prepared branches", Number("totals/prepared_branches")),
    ("enqueued", Number("totals/enqueued")),
    ("dequeued", Number("totals/dequeued")),
];

pub fn broker(status: &Value) -> String {
    let seconds = number(&status["now_ms"]).saturating_sub(number(&status["started_ms"])) / 1000;
    let uptime = humantime::format_duration(Duration::from_secs(seconds));
    format!("{}, Trunkline {}, up {uptime}", text(&status["name"]), text(&status["version"]))
}

pub fn memory(status: &Value) -> String {
    format!("{} of {}", size(number(&status["memory_used_bytes"])), size(number(&status["memory_limit_bytes"])))
}

pub fn disk(status: &Value) -> String {
    let [used, free] = ["used_bytes", "free_bytes"].map(|field| size(number(&status["disk"][field])));
    let warning = if status["disk_full"] == true { "; FULL, so persistent messages are refused" } else { "" };
    format!("{used} used, {free} free{warning}")
}

pub(super) fn show(session: &Session) -> Result<(), Failure> {
    let status = session.api.get("/status")?;
    session.print(&status, || table::details(STATUS, &status))
}

pub(super) fn reload(session: &Session) -> Result<(), Failure> {
    let outcome = session.api.post("/reload", &Value::Null)?;
    for setting in items(&outcome["needs_restart"]) {
        terminal::note(format_args!("warning: {} has changed, and needs a restart", text(setting)));
    }
    let changed = Some(text(&outcome["changed"])).filter(|changed| !changed.is_empty());
    session.print(&outcome, || format!("Reloaded. Changed: {}\n", escaped(changed.as_deref().unwrap_or("nothing"))))
}
