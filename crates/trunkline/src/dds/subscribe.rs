//! `trunkline dds sub`.

use std::collections::HashMap;
use std::io::{self, BufWriter, IsTerminal, StdoutLock, Write};
use std::time::{Duration, Instant};

use trunkline_dds::{Change, Dynamic, Guid, LoanedSample, Selection, SequenceNumber};
use trunkline_types::Codec;

use super::domain::Domain;
use super::merge::Merge;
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
    /// Stop after this many lines [default: go on until interrupted]
    #[arg(long, short = 'n')]
    count: Option<u64>,
    /// Also print {"@disposed": KEY} or {"@no_writers": KEY} when an instance ends
    #[arg(long)]
    lifecycle: bool,
}

pub fn run(domain: &Domain, types: &Types, args: &Args) -> Result<(), Failure> {
    let mut taps = Taps::new(domain, types, &args.topic);
    let news = [domain.participant.create_publications_reader()?, domain.participant.create_subscriptions_reader()?];
    news.iter().for_each(|reader| taps.arrivals.attach(&reader.read_condition(Selection::all())));
    taps.arrivals.attach(&domain.stop);
    let mut printer = Printer::new(args);
    let (timeout, mut has_heard_all) = (domain.options.timeout.unwrap_or(Duration::MAX), false);

    while printer.left > 0 && !domain.stop.is_triggered() {
        let is_discovery_ending = !has_heard_all && domain.has_heard_all();
        has_heard_all |= is_discovery_ending;
        if news[0].take()?.len() + news[1].take()?.len() > 0 || is_discovery_ending {
            taps.refresh()?;
            if has_heard_all && taps.all.is_empty() {
                taps.prepare()?;
            }
        }
        if is_discovery_ending && taps.writer_count() == 0 {
            text::notice(format_args!("waiting for a writer of {:?}; {}", args.topic, domain.advice(&args.topic)));
        }
        printer.drain(&mut taps)?;
        let Some(left) = timeout.checked_sub(printer.printed_at.elapsed()).filter(|_| printer.left > 0) else { break };
        let is_ticking = !has_heard_all || printer.merges.values().any(Merge::is_holding);
        _ = taps.arrivals.wait(if is_ticking { left.min(TICK) } else { left });
    }
    if printer.left == 0 || domain.stop.is_triggered() {
        return text::unless_closed(printer.outcome);
    }
    let hint = match taps.writer_count() {
        0 => format!("it has no writer; {}", domain.advice(&args.topic)),
        _ => "raise --timeout, or leave it out".to_owned(),
    };
    let printed = args.count.unwrap_or(u64::MAX) - printer.left;
    Err(Failure::new(format!("no sample of {:?} came for {timeout:?}, after {printed} were printed", args.topic))
        .hint(hint))
}

struct Printer {
    out: BufWriter<StdoutLock<'static>>,
    is_terminal: bool,
    shows_lifecycle: bool,
    /// How many lines are still wanted: none once the output has failed.
    left: u64,
    outcome: io::Result<()>,
    printed_at: Instant,
    merges: HashMap<Guid, Merge>,
}

impl Printer {
    fn new(args: &Args) -> Self {
        Self {
            out: BufWriter::with_capacity(1 << 16, io::stdout().lock()),
            is_terminal: io::stdout().is_terminal(),
            shows_lifecycle: args.lifecycle,
            left: args.count.unwrap_or(u64::MAX),
            outcome: Ok(()),
            printed_at: Instant::now(),
            merges: HashMap::new(),
        }
    }

    /// Prints all that the readers have.
    fn drain(&mut self, taps: &mut Taps<'_>) -> Result<(), Failure> {
        let (everything, left_before) = (Selection::all().in_arrival_order(), self.left);
        let readers: Vec<_> = taps.all.iter().map(|tap| tap.reader.clone()).collect();
        // The newest first, so that whatever preceded its samples is in the older ones' loans.
        let mut loans = readers.iter().rev().map(|one| one.take_loaned(&everything)).collect::<Result<Vec<_>, _>>()?;
        loans.reverse();
        let samples = || loans.iter().enumerate().flat_map(|(index, loan)| loan.iter().map(move |one| (index, one)));
        // A writer that was gone before the loans were taken has no more to come.
        let gone: Vec<_> = self.merges.keys().copied().filter(|&writer| !taps.has_writer(writer)).collect();
        if samples().any(|(_, sample)| !taps.suitable.contains_key(&sample.info().writer)) {
            taps.refresh()?;
        }

        let (now, mut line) = (Instant::now(), Vec::new());
        for (index, sample) in samples() {
            let info = sample.info();
            // A writer may come and go between two looks.
            let suitable = *taps.suitable.entry(info.writer).or_insert(index);
            let is_wanted = self.merges.entry(info.writer).or_default().wants(info.sequence, now);
            if suitable != index && is_wanted && self.render(&taps.all[index].codec, &sample, &mut line) {
                self.merges.entry(info.writer).or_default().hold(info.sequence, line.clone(), now);
            }
        }
        for (index, sample) in samples().filter(|(index, sample)| taps.suitable[&sample.info().writer] == *index) {
            let merge = self.merges.entry(sample.info().writer).or_default();
            let earlier = match sample.info().sequence {
                // The reader's own news that the writer is gone.
                SequenceNumber(0) => Some(merge.release(true, now)),
                sequence => merge.advance(sequence, now),
            };
            earlier.iter().flatten().for_each(|line| self.print(line));
            if earlier.is_some() && self.render(&taps.all[index].codec, &sample, &mut line) {
                self.print(&line);
            }
        }
        let mut released = Vec::new();
        for (writer, merge) in self.merges.iter_mut().filter(|(_, merge)| merge.is_holding()) {
            if gone.contains(writer) || taps.has_history(*writer) {
                released.extend(merge.release(gone.contains(writer), now));
            }
        }
        released.iter().for_each(|line| self.print(line));
        self.merges.retain(|writer, _| !gone.contains(writer));
        taps.forget_unless(|writer| self.merges.contains_key(&writer));

        if self.left != left_before {
            let flushed = self.out.flush();
            self.note(flushed);
            self.printed_at = Instant::now();
        }
        Ok(())
    }

    /// Whether the sample gives a line.
    fn render(&self, codec: &Codec, sample: &LoanedSample<'_, Dynamic>, line: &mut Vec<u8>) -> bool {
        line.clear();
        let rendered = match sample.info().change {
            Change::Written => codec.to_json(sample.payload(), line),
            _ if !self.shows_lifecycle => return false,
            end => {
                let mut key = Vec::new();
                codec.key_of_sample(sample.payload(), &mut key).map(|()| {
                    line.extend(
                        if end == Change::Disposed { r#"{"@disposed":"# } else { r#"{"@no_writers":"# }.bytes(),
                    );
                    codec.key_to_json(&key, line);
                    line.push(b'}');
                })
            }
        };
        rendered.inspect_err(|error| text::notice(format_args!("warning: skipped a sample: {error}"))).is_ok()
    }

    fn print(&mut self, line: &[u8]) {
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
