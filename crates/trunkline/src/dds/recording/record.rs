//! `trunkline dds record`.

use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use mcap::McapError;
use trunkline_dds::{Selection, WaitSet};

use super::recorder::{Arrived, Recorder};
use super::{is_wanted, nanoseconds};
use crate::dds::domain::Domain;
use crate::dds::merge::Merger;
use crate::dds::taps::Taps;
use crate::dds::text;
use crate::dds::types::Types;
use crate::failure::Failure;
use crate::options;

/// How often it looks at the clock while nothing arrives.
const TICK: Duration = Duration::from_millis(50);

#[derive(clap::Args)]
pub struct Args {
    /// The MCAP file to make
    file: PathBuf,
    /// The topics' names, in which * and ? are wildcards [default: all]
    topics: Vec<String>,
    /// Stop after this many samples with values
    #[arg(long, short = 'n')]
    count: Option<u64>,
    /// Stop after this long; a bare number is seconds
    #[arg(long, value_name = "DURATION", value_parser = options::duration)]
    duration: Option<Duration>,
    /// Replace the file if it exists
    #[arg(long)]
    force: bool,
}

pub fn run(domain: &Domain, types: &Types, args: &Args) -> Result<(), Failure> {
    let unwritable = |error: McapError| Failure::new(format!("cannot write {}: {}", args.file.display(), cause(error)));
    let file = (if args.force { File::create(&args.file) } else { File::create_new(&args.file) }).map_err(|error| {
        let exists = error.kind() == ErrorKind::AlreadyExists;
        if exists { unwritable(error.into()).hint("--force replaces it") } else { unwritable(error.into()) }
    })?;
    let is_bag = !args.topics.is_empty() && args.topics.iter().all(|name| name.starts_with("rt/"));
    let mut recorder = Recorder::new(domain, &file, args.count, is_bag).map_err(unwritable)?;
    let listened = listen(domain, types, args, &mut recorder);
    recorder.write_until(u64::MAX);
    let samples = recorder.samples();
    recorder.finish().map_err(unwritable)?;
    text::notice(format_args!("recorded {samples} samples in {}", args.file.display()));
    listened
}

fn cause(error: McapError) -> String {
    if let McapError::Io(inner) = error { inner.to_string() } else { error.to_string() }
}

fn listen(domain: &Domain, types: &Types, args: &Args, recorder: &mut Recorder<'_>) -> Result<(), Failure> {
    let news = [domain.participant.create_publications_reader()?, domain.participant.create_subscriptions_reader()?];
    let arrivals = Arc::new(WaitSet::new());
    news.iter().for_each(|reader| arrivals.attach(&reader.read_condition(Selection::all())));
    arrivals.attach(&domain.stop);
    let (mut topics, mut warned) = (BTreeMap::<String, (Taps<'_>, Merger<Arrived>)>::new(), HashSet::new());
    let (started, mut has_heard_all) = (Instant::now(), false);
    loop {
        let is_last = domain.stop.is_triggered() || args.duration.is_some_and(|limit| started.elapsed() >= limit);
        let is_discovery_ending = !has_heard_all && domain.has_heard_all();
        has_heard_all |= is_discovery_ending;
        let (writers, readers) = (news[0].take()?, news[1].take()?);
        for writer in writers.iter().filter_map(|sample| sample.data()) {
            recorder.note_writer(writer);
        }
        if !is_last && (writers.len() + readers.len() > 0 || is_discovery_ending) {
            let named = args.topics.iter().filter(|name| !name.contains(['*', '?', '['])).cloned();
            for name in domain.participant.topic_names().into_iter().chain(named) {
                if is_wanted(&args.topics, &name) {
                    topics.entry(name).or_insert_with_key(|name| {
                        let mut taps = Taps::new(domain, types, name);
                        taps.arrivals = arrivals.clone();
                        (taps, Merger::default())
                    });
                }
            }
            for (name, (taps, _)) in &mut topics {
                // One topic that cannot be read must not end the recording of the others.
                let refreshed = taps.refresh();
                let is_idle = has_heard_all && taps.all.is_empty() && taps.writer_count() == 0;
                let failure = refreshed.and_then(|()| if is_idle { taps.prepare() } else { Ok(()) }).err();
                let untyped = taps.untyped().filter(|_| has_heard_all && taps.all.is_empty());
                if let Some(failure) = failure.iter().chain(untyped).next().filter(|_| warned.insert(name.clone())) {
                    text::notice(format_args!(
                        "warning: {name:?} is left out: {}",
                        failure.explanation().replace('\n', "; ")
                    ));
                }
            }
        }
        if is_discovery_ending {
            let count = topics.values().filter(|(taps, _)| !taps.all.is_empty()).count();
            text::notice(format_args!("recording to {}; topics so far: {count}", args.file.display()));
        }
        let now = nanoseconds(SystemTime::now());
        for (taps, merger) in topics.values_mut() {
            let mut arrived = Vec::new();
            merger.drain(taps, |codec, sample| Some(Arrived::new(codec, sample)), |one| arrived.push(one))?;
            arrived.into_iter().for_each(|one| recorder.add(taps, one));
        }
        recorder.write_until(now);
        if !writers.is_empty() {
            recorder.keep_writers(|writer| {
                domain.participant.endpoint(writer).is_some()
                    || topics.values().any(|(taps, _)| taps.suitable.contains_key(&writer))
            });
        }
        if is_last || recorder.is_over() {
            return Ok(());
        }
        _ = arrivals.wait(TICK);
    }
}
