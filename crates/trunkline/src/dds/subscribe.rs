//! `trunkline dds sub`, and the following of topics that `sql` shares with it.

use std::io::{self, BufWriter, IsTerminal, StdoutLock, Write};
use std::sync::Arc;
use std::time::{Duration, Instant};

use trunkline_dds::{Change, Selection, WaitSet};
use trunkline_types::Codec;

use super::domain::Domain;
use super::merge::Merger;
use super::taps::Taps;
use super::text;
use super::types::Types;
use crate::failure::Failure;

/// How often it looks at the clock while it waits for discovery to end, or holds samples.
const TICK: Duration = Duration::from_millis(50);

#[derive(clap::Args)]
pub struct Args {
    /// The topic's name
    topic: String,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Args)]
pub struct Output {
    /// Stop after this many lines [default: go on until interrupted]
    #[arg(long, short = 'n')]
    count: Option<u64>,
    /// Also print {"@disposed": KEY} or {"@no_writers": KEY} when an instance ends
    #[arg(long)]
    lifecycle: bool,
}

pub fn run(domain: &Domain, types: &Types, args: &Args) -> Result<(), Failure> {
    let (mut merger, what) = (Merger::default(), format!("sample of {:?}", args.topic));
    follow(domain, types, std::slice::from_ref(&args.topic), &args.output, &what, |taps, printer| {
        merger.drain(
            &mut taps[0],
            |codec, sample| render(&args.output, codec, sample.info().change, sample.payload()),
            |line| printer.print(&line),
        )?;
        Ok(merger.is_holding())
    })
}

/// Reads the topics until enough is printed. `step` prints what has come, and says whether it holds anything back.
pub fn follow(
    domain: &Domain,
    types: &Types,
    topics: &[String],
    output: &Output,
    what: &str,
    mut step: impl FnMut(&mut [Taps<'_>], &mut Printer) -> Result<bool, Failure>,
) -> Result<(), Failure> {
    let arrivals = Arc::new(WaitSet::new());
    let mut all: Vec<_> = topics.iter().map(|topic| Taps::new(domain, types, topic)).collect();
    all.iter_mut().for_each(|taps| taps.arrivals = arrivals.clone());
    let news = [domain.participant.create_publications_reader()?, domain.participant.create_subscriptions_reader()?];
    news.iter().for_each(|reader| arrivals.attach(&reader.read_condition(Selection::all())));
    arrivals.attach(&domain.stop);
    let mut printer = Printer::new(output);
    let (timeout, mut has_heard_all) = (domain.options.timeout.unwrap_or(Duration::MAX), false);

    while printer.left > 0 && !domain.stop.is_triggered() {
        let is_discovery_ending = !has_heard_all && domain.has_heard_all();
        has_heard_all |= is_discovery_ending;
        let has_news = news[0].take()?.len() + news[1].take()?.len() > 0 || is_discovery_ending;
        for (taps, topic) in all.iter_mut().zip(topics).filter(|_| has_news) {
            taps.refresh()?;
            if has_heard_all && taps.all.is_empty() {
                taps.prepare()?;
            }
            if is_discovery_ending && taps.writer_count() == 0 {
                text::notice(format_args!("waiting for a writer of {topic:?}; {}", domain.advice(topic)));
            }
        }
        let left_before = printer.left;
        let is_holding = step(&mut all, &mut printer)?;
        if printer.left != left_before {
            printer.flush();
        }
        let Some(left) = timeout.checked_sub(printer.printed_at.elapsed()).filter(|_| printer.left > 0) else { break };
        _ = arrivals.wait(if !has_heard_all || is_holding { left.min(TICK) } else { left });
    }
    if printer.left == 0 || domain.stop.is_triggered() {
        return text::unless_closed(printer.outcome);
    }
    let hint = match all.iter().zip(topics).find(|(taps, _)| taps.writer_count() == 0) {
        Some((_, topic)) if topics.len() > 1 => format!("{topic:?} has no writer; {}", domain.advice(topic)),
        Some((_, topic)) => format!("it has no writer; {}", domain.advice(topic)),
        None => "raise --timeout, or leave it out".to_owned(),
    };
    let printed = output.count.unwrap_or(u64::MAX) - printer.left;
    Err(Failure::new(format!("no {what} came for {timeout:?}, after {printed} were printed")).hint(hint))
}

/// The line for a sample, if it gives one.
pub fn render(output: &Output, codec: &Codec, change: Change, payload: &[u8]) -> Option<Vec<u8>> {
    let mut line = Vec::with_capacity(payload.len() * 2);
    let rendered = match change {
        Change::Written => codec.to_json(payload, &mut line),
        _ if !output.lifecycle => return None,
        end => {
            let mut key = Vec::new();
            codec.key_of_sample(payload, &mut key).map(|()| {
                line.extend(if end == Change::Disposed { r#"{"@disposed":"# } else { r#"{"@no_writers":"# }.bytes());
                codec.key_to_json(&key, &mut line);
                line.push(b'}');
            })
        }
    };
    rendered.inspect_err(|error| text::notice(format_args!("warning: skipped a sample: {error}"))).ok().map(|()| line)
}

pub struct Printer {
    out: BufWriter<StdoutLock<'static>>,
    is_terminal: bool,
    /// How many lines are still wanted: none once the output has failed.
    left: u64,
    outcome: io::Result<()>,
    printed_at: Instant,
}

impl Printer {
    fn new(output: &Output) -> Self {
        Self {
            out: BufWriter::with_capacity(1 << 16, io::stdout().lock()),
            is_terminal: io::stdout().is_terminal(),
            left: output.count.unwrap_or(u64::MAX),
            outcome: Ok(()),
            printed_at: Instant::now(),
        }
    }

    fn flush(&mut self) {
        let flushed = self.out.flush();
        self.note(flushed);
        self.printed_at = Instant::now();
    }

    pub fn print(&mut self, line: &[u8]) {
        if self.left == 0 {
            return;
        }
        self.left -= 1;
        let escaped = self.is_terminal.then(|| text::escaped(&String::from_utf8_lossy(line)));
        let line = escaped.as_ref().map_or(line, String::as_bytes);
        let written = self.out.write_all(line).and_then(|()| self.out.write_all(b"\n"));
        self.note(written);
    }

    fn note(&mut self, outcome: io::Result<()>) {
        if outcome.is_err() {
            (self.left, self.outcome) = (0, outcome);
        }
    }
}
