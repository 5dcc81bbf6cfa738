//! `trunkline bench`: pipelined producers and consumers, each on a connection of its own.

mod audit;
mod report;
mod workers;

use std::io::Write;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::task::JoinSet;
use trunkline_client::Destination;

use self::report::Report;
use self::workers::{Goal, Outcome};
use crate::failure::Failure;
use crate::options::{self, Broker};

/// Each worker takes a socket, so more would meet the usual limit on open files.
const WORKERS_MAX: i64 = 10_000;

/// Above the largest frame of any usual broker, and safe to allocate.
const SIZE_BYTES_MAX: i64 = 1 << 30;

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
    #[arg(long, default_value = "queue://trunkline.bench")]
    destination: Destination,
    /// How many unconfirmed messages each producer may have; 1 confirms each before the next
    #[arg(long, default_value_t = 4096, value_parser = clap::value_parser!(u32).range(1..))]
    window: u32,
    /// Give up when the broker neither confirms nor delivers for this long
    #[arg(long, default_value = "30s", value_name = "DURATION", value_parser = options::duration)]
    timeout: Duration,
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    broker: Broker,
}

pub fn run(args: Args) -> Result<(), Failure> {
    if args.producers == 0 && args.consumers == 0 {
        return Err(Failure::new("there are no producers and no consumers").hint("set at least one of them above 0"));
    }
    // The broker is often on the same machine, so leave it half of the cores.
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let threads = (cores / 2).clamp(1, (args.producers + args.consumers) as usize);
    let args = Arc::new(args);
    let report = options::runtime(threads)?.block_on(measure(&args))?;
    let text = if args.json { report.to_json() } else { report.to_string() };
    writeln!(std::io::stdout(), "{text}").map_err(Failure::output)?;
    report.verdict()
}

async fn measure(args: &Arc<Args>) -> Result<Report, Failure> {
    let (mut connections, mut producers, mut consumers) = (Vec::new(), Vec::new(), Vec::new());
    for index in 0..args.producers + args.consumers {
        let (connection, session) = args.broker.connect().await?;
        if index < args.producers {
            producers.push(session.producer(&args.destination).await?);
        } else {
            let prefetch = workers::prefetch(args.size);
            consumers.push(session.consumer(&args.destination).prefetch(prefetch).open().await?);
        }
        connections.push(connection);
    }

    let (run_id, start) = (fastrand::u32(..), Instant::now());
    let (mut sending, mut receiving) = (Outcome::default(), Vec::new());
    let mut tasks = JoinSet::new();
    // A queue's consumers share the messages. A topic's each get them all.
    let shared_goal = Arc::new(Goal::new(args.count));
    for consumer in consumers {
        let goal = if args.destination.is_topic() { Arc::new(Goal::new(args.count)) } else { shared_goal.clone() };
        tasks.spawn(workers::consume(consumer, args.clone(), run_id, goal, start));
    }
    for (index, producer) in (0..).zip(producers) {
        tasks.spawn(workers::produce(producer, args.clone(), run_id, index, start));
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
    for connection in connections {
        connection.close().await?;
    }
    let receiving = receiving.into_iter().fold(Outcome::default(), |mut all, outcome| {
        all.merge(outcome, !args.destination.is_topic());
        all
    });
    Ok(Report::new(args, &sending, &receiving))
}
