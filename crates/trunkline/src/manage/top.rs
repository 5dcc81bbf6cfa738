//! `trunkline top`: the deepest and busiest destinations, with their rates.

use std::collections::HashMap;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use console::{Key, Term, truncate_str};
use serde_json::{Value, json};

use super::table::Cell::{Flags, Number, Text};
use super::table::{self, Column, items, number, text};
use super::{Api, Common, status};
use crate::failure::Failure;
use crate::options;
use crate::terminal::{self, escaped};

/// A rate needs two readings. These are this far apart, unless the interval is shorter.
const FIRST_INTERVAL: Duration = Duration::from_millis(500);
const INTERVAL_MIN: Duration = Duration::from_millis(100);
const RATES: [(&str, &str); 2] = [("enqueued", "enqueued_per_second"), ("dequeued", "dequeued_per_second")];

const COLUMNS: &[Column] = &[
    ("depth", Number("depth")),
    ("in/s", Number("enqueued_per_second")),
    ("out/s", Number("dequeued_per_second")),
    ("in-flight", Number("in_flight")),
    ("consumers", Number("consumers")),
    ("state", Flags(&["paused", "full"])),
    ("destination", Text("destination")),
];

#[derive(clap::Args)]
#[group(id = "top")]
pub struct Args {
    /// The time between two looks
    #[arg(long, value_name = "DURATION", default_value = "2s", value_parser = options::duration)]
    interval: Duration,
    /// Show this many destinations [default: what fits on a terminal, and otherwise all]
    #[arg(long, short = 'n', value_name = "COUNT")]
    limit: Option<usize>,
    /// Print once, also on a terminal
    #[arg(long)]
    once: bool,
    #[command(flatten)]
    common: Common,
}

struct Reading {
    at: Instant,
    status: Value,
    destinations: Vec<Value>,
}

impl Reading {
    fn take(api: &Api) -> Result<Self, Failure> {
        let mut reading = Self { at: Instant::now(), status: api.get("/status")?, destinations: Vec::new() };
        for kind in ["queue", "topic"] {
            for mut it in api.list(&format!("/{kind}s"), &[], None)? {
                it["destination"] = format!("{kind}://{}", text(&it["name"])).into();
                reading.destinations.push(it);
            }
        }
        Ok(reading)
    }

    /// The status and the destinations, with their rates since `before`.
    fn since(&self, before: &Self, limit: Option<usize>) -> Value {
        let seconds = (self.at - before.at).as_secs_f64();
        let with_rates = |now: &Value, earlier: &Value| {
            let mut it = now.clone();
            for (count, rate) in RATES {
                let grown = number(&now[count]).saturating_sub(number(&earlier[count]));
                it[rate] = ((grown as f64 / seconds).round() as u64).into();
            }
            it
        };
        let earlier: HashMap<_, _> = before.destinations.iter().map(|it| (it["destination"].as_str(), it)).collect();
        let rated = |it: &Value| with_rates(it, earlier.get(&it["destination"].as_str()).unwrap_or(&&Value::Null));
        let mut rows: Vec<_> = self.destinations.iter().map(rated).collect();
        let weight = |it: &Value| number(&it["depth"]) + RATES.iter().map(|(_, rate)| number(&it[rate])).sum::<u64>();
        rows.sort_by_cached_key(|it| std::cmp::Reverse(weight(it)));
        rows.truncate(limit.unwrap_or(usize::MAX));
        let mut status = self.status.clone();
        status["totals"] = with_rates(&self.status["totals"], &before.status["totals"]);
        json!({"status": status, "destinations": rows})
    }
}

fn lines(view: &Value) -> Vec<String> {
    let (broker, total) = (&view["status"], |field: &str| number(&view["status"]["totals"][field]));
    let [depth, came, left, connections, dead] =
        ["depth", "enqueued_per_second", "dequeued_per_second", "connections", "dead_letters"].map(total);
    let head = [
        status::broker(broker),
        format!("Memory: {}   Disk: {}", status::memory(broker), status::disk(broker)),
        format!("Messages: {depth}   In: {came}/s   Out: {left}/s   Connections: {connections}   Dead letters: {dead}"),
        String::new(),
    ];
    head.iter().map(|line| escaped(line) + "\n").chain(table::lines(COLUMNS, items(&view["destinations"]))).collect()
}

pub(super) fn run(args: &Args) -> Result<(), Failure> {
    let (session, screen, interval) = (args.common.session(false)?, Term::stdout(), args.interval.max(INTERVAL_MIN));
    let mut before = Reading::take(&session.api)?;
    std::thread::sleep(interval.min(FIRST_INTERVAL));
    if args.once || session.json || !screen.is_term() {
        let view = Reading::take(&session.api)?.since(&before, args.limit);
        return session.print(&view, || lines(&view).concat());
    }
    // The first sender stays, so that without a keyboard it runs until a signal ends it.
    let (quit, quits) = mpsc::channel();
    let (keyboard, sender) = (screen.clone(), quit.clone());
    std::thread::spawn(move || {
        let mut keys = std::iter::from_fn(|| keyboard.read_key_raw().ok());
        keys.any(|key| matches!(key, Key::Char('q' | 'Q') | Key::Escape | Key::CtrlC)).then(|| sender.send(()))
    });
    loop {
        let (height, width) = screen.size();
        let height = usize::from(height).saturating_sub(1);
        // A broker that restarts is waited for.
        let shown = match Reading::take(&session.api) {
            Ok(now) => {
                let view = now.since(&before, Some(args.limit.unwrap_or(height)));
                before = now;
                lines(&view)
            }
            Err(failure) => failure.to_string().lines().map(escaped).collect(),
        };
        let fitted =
            shown.iter().take(height).map(|line| truncate_str(line.trim_end(), usize::from(width).max(2) - 1, ""));
        let frame: String = fitted.map(|line| format!("{line}\x1b[K\r\n")).collect();
        terminal::write(format!("\x1b[H{frame}\x1b[J"))?;
        if quits.recv_timeout(interval) != Err(RecvTimeoutError::Timeout) {
            return Ok(());
        }
    }
}
