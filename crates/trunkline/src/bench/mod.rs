//! `trunkline bench`: pipelined producers and consumers, each on a connection of its own.

mod audit;
mod goal;
mod report;
mod workers;

use std::io::Write;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::task::JoinSet;
use trunkline_client::{Destination, Mode, Source};

use self::goal::Goal;
use self::report::Report;
use self::workers::{Outcome, Run};
use crate::failure::Failure;
use crate::options::{self, Broker};

/// Each worker takes a socket, so more would meet the usual limit on open files.
const WORKERS_MAX: i64 = 10_000;

/// Above the largest frame of any usual broker, and safe to allocate.
const SIZE_BYTES_MAX: i64 = 1 << 30;

/// An embedded broker confirms at once, so nothing else would keep its producers from building a backlog.
const EMBEDDED_IN_FLIGHT: u32 = 2048;

#[derive(clap::Args)]
pub struct Args {
    /// How many messages to send, over all producers
    #[arg(long, short = 'n', default_value_t = 100_000, value_parser = clap::value_parser!(u64).range(1..=1 << 48))]
    count: u64,
    /// The size of each body, in bytes
    #[arg(long, default_value_t = 128, value_parser = clap::value_parser!(u32).range(..=SIZE_BYTES_MAX))]
    size: u32,
    /// How many connections send; 0 only drains what an earlier run left
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u32).range(..=WORKERS_MAX))]
    producers: u32,
    /// How many connections receive; 0 only fills the queue
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u32).range(..=WORKERS_MAX))]
    consumers: u32,
    /// Have the broker sync each message to disk before it confirms
    #[arg(long)]
    persistent: bool,
    /// Where to send; whatever else is there is consumed too
    #[arg(long, default_value = "queue://trunkline.bench", value_parser = options::destination)]
    destination: Destination,
    /// How many unconfirmed messages each producer may have; 1 confirms each before the next
    #[arg(long, default_value_t = 4096, value_parser = clap::value_parser!(u32).range(1..))]
    window: u32,
    /// How many messages may be sent and not yet received; 1 measures latency [default: no limit, or with vm:// 2048]
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(u32).range(1..))]
    in_flight: Option<u32>,
    /// How many threads send and receive [default: half of the cores]
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// Give up when the broker neither confirms nor delivers for this long
    #[arg(long, default_value = "30s", value_name = "DURATION", value_parser = options::duration)]
    timeout: Duration,
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    broker: Broker,
}

pub fn run(mut args: Args) -> Result<(), Failure> {
    if args.producers == 0 && args.consumers == 0 {
        return Err(Failure::new("there are no producers and no consumers").hint("set at least one of them above 0"));
    }
    if args.in_flight.is_some() && (args.producers == 0 || args.consumers == 0) {
        return Err(Failure::new("--in-flight needs both producers and consumers"));
    }
    args.in_flight = args.in_flight.or(args.broker.is_embedded().then_some(EMBEDDED_IN_FLIGHT));
    // A broker is often on the same machine, so leave it half of the cores. With an embedded one, a message that
    // crosses cores costs more than a second thread gains.
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let threads = (cores / 2).clamp(1, (args.producers + args.consumers) as usize);
    let threads = args.threads.map_or(threads, usize::from);
    let args = Arc::new(args);
    let report = options::runtime(threads)?.block_on(measure(&args))?;
    let text = if args.json { report.to_json() } else { report.to_string() };
    writeln!(std::io::stdout(), "{text}").map_err(Failure::output)?;
    report.verdict()
}

async fn measure(args: &Arc<Args>) -> Result<Report, Failure> {
    let (mut connections, mut producers, mut consumers) = (Vec::new(), Vec::new(), Vec::new());
    // A run that drains must leave what it has no use for.
    let mode = if args.producers == 0 { Mode::Client } else { Mode::DupsOk };
    for index in 0..args.consumers + args.producers {
        let connection = args.broker.builder().connect().await?;
        let session = connection.session(mode);
        if index < args.consumers {
            consumers
                .push(session.consumer(Source::new(&args.destination).prefetch(workers::prefetch(args.size))).await?);
        } else {
            producers.push(session.producer(&args.destination).await?);
        }
        connections.push(connection);
    }

    // A queue's consumers share the messages. A topic's each get them all.
    let goal_count = if args.destination.is_topic() { args.consumers } else { args.consumers.min(1) };
    let goals = Vec::from_iter((0..goal_count).map(|_| Goal::new(args.count)));
    let run = Arc::new(Run { args: args.clone(), id: fastrand::u32(..), goals, start: Instant::now() });
    let (mut sending, mut receiving, mut tasks) = (Outcome::default(), Vec::new(), JoinSet::new());
    for (index, consumer) in consumers.into_iter().enumerate() {
        tasks.spawn(workers::consume(consumer, run.clone(), index));
    }
    for (index, producer) in (0..).zip(producers) {
        tasks.spawn(workers::produce(producer, run.clone(), index));
    }
    // Consumers stay open to the end, or the broker would pass their prefetched messages to the others, out of order.
    let mut finished = Vec::new();
    while let Some(joined) = tasks.join_next().await {
        match joined.map_err(|error| Failure::new(format!("a worker failed: {error}")))?? {
            (outcome, None) => sending.merge(outcome, false),
            (outcome, Some(consumer)) => {
                receiving.push(outcome);
                finished.push(consumer);
            }
        }
    }
    for connection in connections.iter().rev() {
        let undelivered = |_| Failure::new(format!("no consumer took the last messages within {:?}", args.timeout));
        tokio::time::timeout(args.timeout, connection.drain()).await.map_err(undelivered)??;
        connection.close().await?;
    }
    let receiving = receiving.into_iter().fold(Outcome::default(), |mut all, outcome| {
        all.merge(outcome, !args.destination.is_topic());
        all
    });
    Ok(Report::new(args, &sending, &receiving))
}
