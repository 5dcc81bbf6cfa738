//! A load generator on bare sockets, cheap enough that the broker is what gets measured.
//!
//! It prints `measuring` when the timed part begins, then one line of `name=value` figures.
//! A lost, repeated or reordered message ends it with an error.

mod backlog;
mod bridged;
mod client;
mod floor;
mod flow;
mod jetstream;
mod lockstep;
mod mqtt;
mod nats;
mod paced;
mod pipelined;
mod promises;
mod protocol;
mod round_trip;
mod stomp;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::{Args, Parser, Subcommand, ValueEnum};

use crate::protocol::{BODY_BYTES, DEFAULT_BODY_BYTES, Protocol, STAMP_BYTES};

#[derive(Parser)]
#[command(about)]
struct Arguments {
    protocol: ProtocolName,
    #[arg(long, global = true, default_value_t = DEFAULT_BODY_BYTES)]
    body_bytes: usize,
    #[command(subcommand)]
    load: Load,
}

#[derive(Clone, Copy, ValueEnum)]
enum ProtocolName {
    Stomp,
    Mqtt,
    Nats,
    Jetstream,
}

#[derive(Subcommand)]
enum Load {
    /// Producers and consumers at full speed: on a queue with one consumer, on a topic with more
    Flow {
        #[command(flatten)]
        timing: Timing,
        #[command(flatten)]
        shape: flow::Shape,
    },
    /// One message at a time, from a producer to a consumer
    Rtt(Timing),
    /// One producer of persistent messages, each confirmed, with many on their way
    Pipelined(Timing),
    /// Finds the peak rate of confirmed sends, then times them at half of it
    Paced {
        #[command(flatten)]
        timing: Timing,
        peak_seconds: f64,
    },
    /// Times a bare round trip and a bare sync of a file in the directory; no broker takes part
    Floor { seconds: f64, directory: PathBuf },
    /// Sends batches, each once the last has been received, so that every run gives the broker the same work
    Lockstep(lockstep::Shape),
    /// Queues persistent messages, with pipelined sends
    Fill { messages: u64 },
    /// Consumes what `fill` queued
    Drain { messages: u64 },
    /// Counts the DDS samples that come to a topic, over STOMP
    Bridged {
        #[command(flatten)]
        timing: Timing,
        topic: String,
    },
    /// Checks one of Trunkline's promises, over STOMP
    #[command(subcommand)]
    Promise(promises::Promise),
}

#[derive(Args)]
struct Timing {
    warm_up_seconds: f64,
    seconds: f64,
}

impl Timing {
    /// Runs a load twice, each time on a new destination, and keeps the second's figures.
    fn measure(&self, load: impl Fn(&str, Duration) -> Result<Figures>) -> Result<Figures> {
        let name = format!("bench.{}", std::process::id());
        load(&format!("{name}.warm"), Duration::try_from_secs_f64(self.warm_up_seconds)?)?;
        announce_measuring();
        load(&name, Duration::try_from_secs_f64(self.seconds)?)
    }
}

struct Figures(Vec<(&'static str, f64)>);

impl Figures {
    fn totals(messages: u64, start: Instant) -> Self {
        Self(vec![("messages", messages as f64), ("seconds", start.elapsed().as_secs_f64())])
    }

    fn and(mut self, more: impl IntoIterator<Item = (&'static str, f64)>) -> Self {
        self.0.extend(more);
        self
    }
}

/// Sorts them, and returns the one that so many thousandths lie below.
fn percentile_us(samples: &mut [Duration], thousandths: usize) -> f64 {
    samples.sort_unstable();
    samples[(samples.len() * thousandths / 1000).min(samples.len() - 1)].as_secs_f64() * 1e6
}

fn announce_measuring() {
    println!("measuring");
}

fn run<P: Protocol>(load: &Load) -> Result<Figures> {
    match load {
        Load::Flow { timing, shape } => timing.measure(|name, duration| flow::run::<P>(name, shape, duration)),
        Load::Rtt(timing) => timing.measure(round_trip::run::<P>),
        Load::Pipelined(timing) => timing.measure(pipelined::run::<P>),
        Load::Paced { timing, peak_seconds } => paced::run::<P>(timing, Duration::try_from_secs_f64(*peak_seconds)?),
        Load::Floor { seconds, directory } => floor::run(Duration::try_from_secs_f64(*seconds)?, directory),
        Load::Lockstep(shape) => lockstep::run::<P>(shape),
        Load::Fill { messages } => backlog::fill::<P>(*messages),
        Load::Drain { messages } => backlog::drain::<P>(*messages),
        Load::Bridged { timing, topic } => bridged::count(topic, timing),
        Load::Promise(promise) => promises::run(promise),
    }
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    ensure!(arguments.body_bytes >= STAMP_BYTES, "a body needs {STAMP_BYTES} bytes to say which it is");
    BODY_BYTES.get_or_init(|| arguments.body_bytes);
    let Figures(figures) = match arguments.protocol {
        ProtocolName::Stomp => run::<stomp::Stomp>(&arguments.load)?,
        ProtocolName::Mqtt => run::<mqtt::Mqtt>(&arguments.load)?,
        ProtocolName::Nats => run::<nats::Nats>(&arguments.load)?,
        ProtocolName::Jetstream => run::<jetstream::JetStream>(&arguments.load)?,
    };
    let pairs: Vec<_> = figures.iter().map(|(name, value)| format!("{name}={value}")).collect();
    println!("{}", pairs.join(" "));
    Ok(())
}
