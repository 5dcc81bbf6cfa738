//! What a run has moved and left, and the bar that shows how far it is.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::time::Instant;

use indicatif::ProgressBar;
use serde_json::json;

use super::link::Fault;
use crate::terminal::{self, escaped};

const LABEL_CHARS_MAX: usize = 24;

pub struct Summary {
    pub queues: BTreeMap<String, usize>,
    pub subscriptions: BTreeMap<String, usize>,
    pub schedules: usize,
    /// What was not moved or could not be looked for, and why.
    pub left: BTreeMap<String, String>,
    /// The bar counts queues and subscriptions, since ActiveMQ tells no client how deep they are.
    pub places: usize,
    moved: usize,
    start: Instant,
    bar: ProgressBar,
}

impl Summary {
    pub fn new() -> Self {
        let (queues, subscriptions, left, start) = (BTreeMap::new(), BTreeMap::new(), BTreeMap::new(), Instant::now());
        let bar = terminal::progress("Moving", "{pos}/{len} backlogs, {prefix}");
        Self { queues, subscriptions, schedules: 0, left, places: 0, moved: 0, start, bar }
    }

    pub fn leave(&mut self, what: &str, cause: &str) {
        self.left.insert(what.to_owned(), cause.to_owned());
    }

    /// Notes a refusal, after which the run goes on.
    pub fn attempt<T>(&mut self, what: &str, result: Result<T, Fault>) -> Result<Option<T>, Fault> {
        if let Err(refusal @ Fault::Refused { .. }) = &result {
            self.leave(what, &refusal.to_string());
            return Ok(None);
        }
        result.map(Some)
    }

    pub fn advance(&mut self, label: &str, messages: usize) {
        self.moved += messages;
        self.show(label);
    }

    pub fn show(&mut self, label: &str) {
        let done = self.queues.len() + self.subscriptions.len();
        self.bar.set_length(self.places.max(done) as u64);
        self.bar.set_position(done as u64);
        self.bar.set_prefix(format!("{} messages, {:.LABEL_CHARS_MAX$}", self.moved, escaped(label)));
    }

    pub fn print(&self, is_json: bool, is_whole: bool) -> io::Result<()> {
        self.bar.finish_and_clear();
        let mut out = io::stdout().lock();
        if is_json {
            let list = |counts: &BTreeMap<String, usize>| -> Vec<_> {
                counts.iter().map(|(name, moved)| json!({"name": name, "moved": moved})).collect()
            };
            let left: Vec<_> = self.left.iter().map(|(what, cause)| json!({"what": what, "cause": cause})).collect();
            let summary = json!({
                "complete": is_whole && left.is_empty(),
                "messages": self.moved,
                "schedules": self.schedules,
                "queues": list(&self.queues),
                "subscriptions": list(&self.subscriptions),
                "left": left,
            });
            return writeln!(out, "{}", terminal::json(&summary));
        }
        for (name, moved) in self.queues.iter().filter(|(_, moved)| **moved > 0) {
            writeln!(out, "{moved:>10}  queue {}", escaped(name))?;
        }
        for (name, moved) in &self.subscriptions {
            writeln!(out, "{moved:>10}  subscription {}", escaped(name))?;
        }
        for (what, cause) in &self.left {
            writeln!(out, "{:>10}  {}: {}", "left", escaped(what), escaped(cause))?;
        }
        let Self { moved, schedules, .. } = self;
        let (queues, subscriptions) = (self.queues.len(), self.subscriptions.len());
        let seconds = self.start.elapsed().as_secs_f64();
        writeln!(
            out,
            "Moved {moved} messages of {queues} queues and {subscriptions} durable subscriptions, \
             and {schedules} schedules, in {seconds:.1} s."
        )
    }
}
