//! Latency: one message at a time, from a producer's connection to a consumer's.

use std::time::{Duration, Instant};

use anyhow::Result;

use crate::client::{Client, check_order};
use crate::protocol::{Destination, Guarantee, Protocol, Stamp};
use crate::{Figures, percentile_us};

pub fn run<P: Protocol>(name: &str, duration: Duration) -> Result<Figures> {
    let queue = Destination::queue(name);
    let envelope = P::envelope(queue, Guarantee::Transient)?;
    let mut consumer = Client::<P>::subscriber(queue, false)?;
    let mut producer = Client::<P>::connect()?;

    let mut samples = Vec::new();
    let start = Instant::now();
    for sequence in 0.. {
        let sent_at = Instant::now();
        producer.push(&envelope, Stamp { producer: 0, sequence });
        producer.flush()?;
        check_order(consumer.receive()?, sequence)?;
        samples.push(sent_at.elapsed());
        if sent_at - start >= duration {
            break;
        }
    }

    let totals = Figures::totals(samples.len() as u64, start);
    Ok(totals.and([("p50_us", percentile_us(&mut samples, 500)), ("p99_us", percentile_us(&mut samples, 990))]))
}
