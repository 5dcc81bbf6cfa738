//! Starts a purge, a move or the like, follows it to its end, and says what it did.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::signal::unix::{SignalKind, signal};

use super::Session;
use super::api::failure;
use super::destinations::Thing;
use super::table::{items, number, text};
use crate::failure::Failure;
use crate::terminal::{self, counted};

const POLL_MS: u64 = 200;

/// A job's route, and the words for it while it runs and once it is done.
#[derive(Clone, Copy)]
pub struct Kind(&'static str, &'static str, &'static str);

pub const PURGE: Kind = Kind("purge", "Purging", "Purged");
pub const DELETE: Kind = Kind("delete", "Deleting", "Deleted");
pub const MOVE: Kind = Kind("move", "Moving", "Moved");
pub const COPY: Kind = Kind("copy", "Copying", "Copied");
pub const REDRIVE: Kind = Kind("redrive", "Sending back", "Sent back");

#[derive(clap::Args)]
pub struct Choice {
    /// Only the message with this id; may be repeated
    #[arg(long = "id", value_name = "ID")]
    ids: Vec<String>,
    /// Only those that this JMS selector matches
    #[arg(long, short, value_parser = selector)]
    selector: Option<String>,
    /// Stop after this many
    #[arg(long, short = 'n', alias = "count", value_name = "COUNT")]
    limit: Option<u64>,
}

/// An empty one matches everything, and is likelier to be a variable that a script has not set.
fn selector(text: &str) -> Result<String, String> {
    if text.trim().is_empty() {
        Err("it is empty; leave it out to choose all messages".into())
    } else {
        Ok(text.into())
    }
}

impl Choice {
    pub fn is_everything(&self) -> bool {
        self.ids.is_empty() && self.selector.is_none() && self.limit.is_none()
    }

    pub fn body(&self) -> Value {
        json!({"ids": (!self.ids.is_empty()).then_some(&self.ids), "selector": self.selector, "limit": self.limit})
    }
}

/// An interrupt cancels the job, which would otherwise go on in the broker.
pub(super) fn run(session: &Session, source: &Thing, kind: Kind, mut body: Value) -> Result<(), Failure> {
    let (api, Kind(route, doing, done)) = (&session.api, kind);
    body["wait_ms"] = POLL_MS.into();
    let mut interrupts = api.runtime.block_on(async { signal(SignalKind::interrupt()) }).ok();
    let mut job = api.post(&format!("{}/{route}", source.path), &body)?;
    let (path, bar) = (format!("/jobs/{}", number(&job["id"])), terminal::progress(doing, "{human_pos}/{human_len}"));
    while job["state"] == "running" {
        bar.set_length(number(&job["total"]));
        bar.set_position(number(&job["scanned"]));
        let is_interrupted = interrupts.as_mut().is_some_and(|interrupts| {
            api.runtime.block_on(async { tokio::time::timeout(Duration::ZERO, interrupts.recv()).await.is_ok() })
        });
        let answer = if is_interrupted { session.delete(&path) } else { api.get(&format!("{path}?wait_ms={POLL_MS}")) };
        job = answer.map_err(|failure| failure.context(format_args!("after {} messages", job["affected"])))?;
    }
    drop(bar);

    let (affected, to) =
        (number(&job["affected"]), job["to"].as_str().map(|to| format!(" to {to}")).unwrap_or_default());
    session.done(&job, format_args!("{done} {} from {}{to}", counted(affected, "message"), source.title))?;
    let reasons = [
        ("skipped_in_flight", "a consumer or a transaction holds them"),
        ("skipped_no_origin", "their origin is unknown, gone, or not yours to write to"),
    ];
    for (field, reason) in reasons.into_iter().filter(|(field, _)| number(&job[field]) > 0) {
        terminal::note(format_args!("warning: {} left, as {reason}", job[field]));
    }
    let named: std::collections::HashSet<_> = items(&body["ids"]).iter().map(text).collect();
    let is_narrowed = !(body["selector"].is_null() && body["limit"].is_null());
    match job["state"].as_str() {
        Some("done") if affected < named.len() as u64 && !is_narrowed => Err(Failure::new(format!(
            "{} of the ids named no message that could be taken",
            named.len() as u64 - affected
        ))
        .hint("`browse` shows the ids, and the state of each message")),
        Some("done") => Ok(()),
        Some("cancelled") => Err(Failure::new("the job was cancelled").hint("what it has done stays done")),
        _ => Err(failure(&text(&job["failure"]["error"]), job["failure"]["hint"].as_str())),
    }
}
