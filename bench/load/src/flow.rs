//! Producers and consumers at full speed, each with a connection and a thread.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum, value_parser};

use crate::Figures;
use crate::client::{Client, MESSAGES_PER_ACKNOWLEDGEMENT, check_order, or_exit};
use crate::protocol::{Destination, Envelope, Guarantee, Protocol, Stamp, body_bytes};

/// A transient producer pauses this far ahead of the slowest consumer, so that a flow is measured and not a backlog.
const MESSAGES_IN_FLIGHT_MAX: u64 = 4000;
const MESSAGES_PER_WRITE: u64 = 200;
/// The same two for large bodies.
const BYTES_IN_FLIGHT_MAX: u64 = 8 << 20;
const BYTES_PER_WRITE: u64 = 256 << 10;
const PAUSE: Duration = Duration::from_micros(50);
/// The sequence number of a producer's farewell, which is not counted.
const FAREWELL: u64 = u64::MAX;

#[derive(Args)]
pub struct Shape {
    #[arg(value_parser = value_parser!(u8).range(1..))]
    producers: u8,
    #[arg(value_parser = value_parser!(u8).range(1..))]
    consumers: u8,
    mode: Mode,
    /// Adds a subscriber to the topic that never reads
    #[arg(long)]
    stalled: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Mode {
    /// Not persistent, sent in batches
    Transient,
    /// Persistent and acknowledged; a producer waits for each confirmation
    Durable,
}

/// A consumer's count of messages, on a cache line of its own.
#[derive(Default)]
#[repr(align(128))]
struct Progress(AtomicU64);

struct Flow<'a> {
    shape: &'a Shape,
    envelope: Envelope,
    progress: Vec<Progress>,
    end: Instant,
}

pub fn run<P: Protocol>(name: &str, shape: &Shape, duration: Duration) -> Result<Figures> {
    let destination = Destination { name, is_topic: shape.consumers > 1 };
    let durable = shape.mode == Mode::Durable;
    let envelope = P::envelope(destination, if durable { Guarantee::Confirmed } else { Guarantee::Transient })?;
    // The connections outlive the threads: closing one early could discard what it has sent.
    let consumers = (0..shape.consumers).map(|_| Client::<P>::subscriber(destination, durable));
    let mut consumers = consumers.collect::<Result<Vec<_>>>()?;
    let _stalled = shape.stalled.then(|| Client::<P>::subscriber(destination, false)).transpose()?;
    let mut producers = (0..shape.producers).map(|_| Client::<P>::connect()).collect::<Result<Vec<_>>>()?;

    let start = Instant::now();
    let progress = consumers.iter().map(|_| Progress::default()).collect();
    let flow = &Flow { shape, envelope, progress, end: start + duration };
    let sent = AtomicU64::new(0);
    thread::scope(|scope| {
        let sent = &sent;
        for (client, progress) in consumers.iter_mut().zip(&flow.progress) {
            scope.spawn(move || or_exit(flow.consume(client, progress)));
        }
        for (client, producer) in producers.iter_mut().zip(0..shape.producers) {
            scope.spawn(move || sent.fetch_add(or_exit(flow.produce(client, producer)), Relaxed));
        }
    });

    let sent = sent.into_inner();
    ensure!(flow.slowest() == sent, "{sent} messages were sent, but a consumer got {}", flow.slowest());
    Ok(Figures::totals(sent * u64::from(shape.consumers), start))
}

impl Flow<'_> {
    fn slowest(&self) -> u64 {
        self.progress.iter().map(|progress| progress.0.load(Relaxed)).min().unwrap_or(0)
    }

    /// Returns how many messages it sent.
    fn produce<P: Protocol>(&self, client: &mut Client<P>, producer: u8) -> Result<u64> {
        let durable = self.shape.mode == Mode::Durable;
        let bodies_in = |bytes: u64| bytes.div_ceil(body_bytes() as u64);
        let batch = if durable { 1 } else { MESSAGES_PER_WRITE.min(bodies_in(BYTES_PER_WRITE)) };
        let in_flight_max = MESSAGES_IN_FLIGHT_MAX.min(bodies_in(BYTES_IN_FLIGHT_MAX));
        let mut sent = 0;
        while Instant::now() < self.end {
            if !durable && sent * u64::from(self.shape.producers) > self.slowest() + in_flight_max {
                thread::sleep(PAUSE);
                continue;
            }
            for sequence in sent..sent + batch {
                client.push(&self.envelope, Stamp { producer, sequence });
            }
            sent += batch;
            client.flush()?;
            if durable {
                client.await_reply()?;
            }
        }
        client.push(&self.envelope, Stamp { producer, sequence: FAREWELL });
        client.flush()?;
        Ok(sent)
    }

    fn consume<P: Protocol>(&self, client: &mut Client<P>, progress: &Progress) -> Result<()> {
        let mut due = vec![0; self.shape.producers.into()];
        let (mut received, mut producers_left) = (0, self.shape.producers);
        let acknowledged_together = MESSAGES_PER_ACKNOWLEDGEMENT.min(BYTES_IN_FLIGHT_MAX.div_ceil(body_bytes() as u64));
        while producers_left > 0 {
            let stamp = client.receive()?;
            if stamp.sequence == FAREWELL {
                producers_left -= 1;
            } else {
                let due = due.get_mut(usize::from(stamp.producer)).context("a message came from no known producer")?;
                check_order(stamp, *due)?;
                *due += 1;
                received += 1;
                progress.0.store(received, Relaxed);
            }
            if self.shape.mode == Mode::Durable && (received % acknowledged_together == 0 || producers_left == 0) {
                client.acknowledge(false)?;
            }
        }
        Ok(())
    }
}
