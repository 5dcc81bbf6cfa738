//! A load generator on bare sockets, cheap enough that the broker is what gets measured.
//!
//! It prints `measuring` when the timed part begins, then one line of `name=value` figures.
//! A lost, repeated or reordered message ends it with an error.

mod backlog;
mod bridged;
mod client;
mod flow;
mod mqtt;
mod nats;
mod promises;
mod protocol;
mod round_trip;
mod stomp;

use std::time::{Duration, Instant};

use anyhow::Result;
use clap::{Args, Parser, Subcommand, ValueEnum};

use crate::protocol::Protocol;

#[derive(Parser)]
#[command(about)]
struct Arguments {
    protocol: ProtocolName,
    #[command(subcommand)]
    load: Load,
}

#[derive(Clone, Copy, ValueEnum)]
enum ProtocolName {
    Stomp,
    Mqtt,
    Nats,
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

fn announce_measuring() {
    println!("measuring");
}

fn run<P: Protocol>(load: &Load) -> Result<Figures> {
    match load {
        Load::Flow { timing, shape } => timing.measure(|name, duration| flow::run::<P>(name, shape, duration)),
        Load::Rtt(timing) => timing.measure(round_trip::run::<P>),
        Load::Fill { messages } => backlog::fill::<P>(*messages),
        Load::Drain { messages } => backlog::drain::<P>(*messages),
        Load::Bridged { timing, topic } => bridged::count(topic, timing),
        Load::Promise(promise) => promises::run(promise),
    }
}

fn main() -> Result<()> {
    let arguments = Arguments::parse();
    let Figures(figures) = match arguments.protocol {
        ProtocolName::Stomp => run::<stomp::Stomp>(&arguments.load)?,
        ProtocolName::Mqtt => run::<mqtt::Mqtt>(&arguments.load)?,
        ProtocolName::Nats => run::<nats::Nats>(&arguments.load)?,
    };
    let pairs: Vec<_> = figures.iter().map(|(name, value)| format!("{name}={value}")).collect();
    println!("{}", pairs.join(" "));
    Ok(())
}
