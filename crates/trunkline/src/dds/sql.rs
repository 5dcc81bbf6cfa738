//! `trunkline dds sql`.

use std::collections::HashSet;
use std::time::SystemTime;

use trunkline_dds::service::{Join, Outcome};
use trunkline_dds::{Change, Dynamic, Error, LoanedSample};
use trunkline_types::Codec;

use super::domain::Domain;
use super::merge::Merger;
use super::subscribe::{self, Output, Printer};
use super::taps::Taps;
use super::text;
use super::types::Types;
use crate::failure::Failure;

/// Different warnings that are shown.
const WARNINGS_MAX: usize = 32;

#[derive(clap::Args)]
pub struct Args {
    /// Such as "SELECT id, x, name FROM Position NATURAL JOIN Vehicle WHERE x > %0"
    query: String,
    /// The value of %0, and if repeated, of %1 and so on
    #[arg(long = "parameter", alias = "param", value_name = "VALUE", allow_hyphen_values = true)]
    parameters: Vec<String>,
    #[command(flatten)]
    output: Output,
}

struct Arrival {
    topic: usize,
    codec: Codec,
    change: Change,
    payload: Vec<u8>,
    received: SystemTime,
}

pub fn run(domain: &Domain, types: &Types, args: &Args) -> Result<(), Failure> {
    let refusal = |error: Error| match &error {
        Error::Filter(fault) => {
            let position = fault.position();
            Failure::from(error).hint(excerpt(&args.query, position))
        }
        _ => error.into(),
    };
    let mut join = Join::new(&args.query, args.parameters.clone(), None).map_err(refusal)?;
    let topics = join.topics();
    let mut mergers: Vec<_> = topics.iter().map(|_| Merger::default()).collect();
    let mut warned = HashSet::new();
    let step = |all: &mut [Taps<'_>], printer: &mut Printer| {
        let mut arrivals = Vec::new();
        for (topic, (taps, merger)) in all.iter_mut().zip(&mut mergers).enumerate() {
            let keep = |codec: &Codec, sample: &LoanedSample<'_, Dynamic>| {
                let (change, received) = (sample.info().change, sample.info().reception_timestamp);
                Some(Arrival { topic, codec: codec.clone(), change, payload: sample.payload().to_vec(), received })
            };
            let start = arrivals.len();
            merger.drain(taps, keep, |arrival| arrivals.push(arrival))?;
            // So that sorting leaves each topic's own order alone.
            (start + 1..arrivals.len())
                .for_each(|at| arrivals[at].received = arrivals[at].received.max(arrivals[at - 1].received));
            taps.all.first().map_or(Ok(()), |tap| join.learn(topic, tap.codec.ty())).map_err(refusal)?;
        }
        arrivals.sort_by_key(|arrival| arrival.received);
        for Arrival { topic, codec, change, payload, .. } in arrivals {
            let print = &mut |one: Outcome<'_>| {
                subscribe::render(&args.output, one.codec, one.change, one.payload)
                    .iter()
                    .for_each(|line| printer.print(line));
            };
            if let Err(error) = join.apply((topic, codec.ty()), change, &payload, print)
                && warned.len() < WARNINGS_MAX
                && warned.insert(error.to_string())
            {
                text::notice(format_args!("warning: skipped a sample of {:?}: {error}", topics[topic]));
            }
        }
        Ok(mergers.iter().any(Merger::is_holding))
    };
    subscribe::follow(domain, types, &topics, &args.output, "result", step)
}

/// The query from where the fault is.
fn excerpt(query: &str, position: usize) -> String {
    let rest: String = query.chars().skip(position - 1).take(40).collect();
    if rest.is_empty() { "that is at the end of the query".into() } else { format!("that is at {rest:?}") }
}
