//! `trunkline dds pub` and `dispose`.

use std::cmp::Reverse;
use std::io;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use trunkline_dds::{Action, EndpointData, Role, WriteOptions};
use trunkline_types::{Codec, Encoding};

use super::domain::{Domain, interrupted};
use super::outlet::{self, Outlet};
use super::types::{Named, Types};
use crate::failure::Failure;

/// How far standard input is read ahead.
const LINES_AHEAD: usize = 64;
/// How soon it notices an interruption while standard input is silent.
const INPUT_TICK: Duration = Duration::from_millis(100);

#[derive(clap::Args)]
pub struct Args {
    /// The topic's name
    topic: String,
    /// The value, or - for one value on each line of standard input
    json: String,
    /// The writer's strength under exclusive ownership [default: above that of the topic's other writers]
    #[arg(long, allow_negative_numbers = true)]
    strength: Option<i32>,
}

pub fn run(domain: &Domain, types: &Types, args: &Args, action: Action) -> Result<(), Failure> {
    let body = Some(args.json.as_str()).filter(|&json| json != "-");
    let check =
        |named: &Named| body.map_or(Ok(()), |json| check(&Codec::new(named.ty.clone()).map_err(dds)?, json, action));
    let mut readers = find_readers(domain, types, &args.topic, check)?;
    // Cyclone DDS shows a writer's samples to every reader of a process, so the most crowded get the first writer.
    let prefixes: Vec<_> = readers.iter().map(|reader| reader.guid.prefix).collect();
    readers.sort_by_cached_key(|reader| Reverse(prefixes.iter().filter(|it| **it == reader.guid.prefix).count()));
    // Of several versions of a type, the body tells which is meant.
    readers.sort_by_cached_key(|reader| types.of_endpoint(domain, reader).and_then(|named| check(&named)).is_err());
    let outlets = outlet::open(domain, types, readers, args.strength)?;
    if let Some(json) = body {
        outlets.iter().try_for_each(|outlet| self::check(outlet.writer.topic().codec(), json, action))?;
    }
    outlet::wait_for_readers(domain, &outlets)?;
    let written = match body {
        Some(json) => write(&outlets, json, action),
        None => write_lines(domain, &outlets, action),
    };
    outlet::wait_for_delivery(domain, &outlets).and(written)
}

fn dds(error: impl Into<trunkline_dds::Error>) -> Failure {
    error.into().into()
}

fn check(codec: &Codec, json: &str, action: Action) -> Result<(), Failure> {
    let checked = match action {
        Action::Write => codec.from_json(json, Encoding::Xcdr2, &mut Vec::new()),
        _ => codec.key_from_json(json, &mut Vec::new()),
    };
    checked.map_err(|error| {
        let failure = dds(error).context(format_args!("the value does not fit {:?}", codec.ty().name()));
        failure.hint("`trunkline dds type TOPIC` prints the type")
    })
}

fn find_readers(
    domain: &Domain,
    types: &Types,
    topic: &str,
    check: impl Fn(&Named) -> Result<(), Failure>,
) -> Result<Vec<EndpointData>, Failure> {
    let readers = || domain.endpoints_in_role(topic, Role::Reader).into_iter().filter(|reader| types.admits(reader));
    domain.settle()?;
    if readers().next().is_none() {
        let named = types.of_topic(domain, topic);
        named.iter().try_for_each(check)?;
        // Some readers, those of `sub` among them, are made only once a writer has told the type.
        let _herald = named.map(|named| outlet::new_writer(domain, topic, &named, &[], None)).transpose()?;
        if domain.wait_until(domain.patience(), || readers().next().is_some())? {
            domain.settle()?;
        }
    }
    let readers: Vec<_> = readers().collect();
    if readers.is_empty() {
        let cause = format!("no reader of {topic:?} appeared within {:?}, so nothing was written", domain.patience());
        return Err(Failure::new(cause).hint(domain.advice(topic)));
    }
    Ok(readers)
}

fn write(outlets: &[Outlet], json: &str, action: Action) -> Result<(), Failure> {
    for outlet in outlets {
        outlet.writer.write_json(json, WriteOptions::default().action(action)).map_err(|error| match error {
            trunkline_dds::Error::Timeout => Failure::new("a reader has stopped taking samples"),
            other => other.into(),
        })?;
    }
    Ok(())
}

fn write_lines(domain: &Domain, outlets: &[Outlet], action: Action) -> Result<(), Failure> {
    let (sender, lines) = mpsc::sync_channel(LINES_AHEAD);
    std::thread::spawn(move || io::stdin().lines().try_for_each(|line| sender.send(line)));
    let mut number = 0_u64;
    while !domain.stop.is_triggered() {
        let line = match lines.recv_timeout(INPUT_TICK) {
            Ok(line) => line.map_err(|error| Failure::new(error.to_string())),
            Err(RecvTimeoutError::Timeout) => continue,
            Err(RecvTimeoutError::Disconnected) => return Ok(()),
        };
        number += 1;
        let is_blank = |line: &str| line.trim_start_matches('\u{feff}').trim().is_empty();
        line.and_then(|line| if is_blank(&line) { Ok(()) } else { write(outlets, &line, action) })
            .map_err(|failure| failure.context(format_args!("line {number} of standard input")))?;
    }
    Err(interrupted())
}
