//! The last half hour of rates, depths and latencies, so that a chart is full as soon as it is opened.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Serialize;
use trunkline_broker::manage::Totals;
use trunkline_store::Histogram;

use crate::{Admin, now_ms};

const PERIOD: Duration = Duration::from_secs(2);
const SAMPLES_MAX: usize = 900;
/// A sample visits every queue, so each this many destinations add a period between samples.
const DESTINATIONS_PER_PERIOD: u64 = 20_000;
/// With more destinations than this, a sample is taken away from the threads that move messages.
const FEW_DESTINATIONS_MAX: u64 = 500;

/// Rates and percentiles are those of the time since the sample before.
#[derive(Clone, Serialize, JsonSchema)]
pub(crate) struct Sample {
    pub time_ms: u64,
    enqueued_per_second: f64,
    dequeued_per_second: f64,
    depth: u64,
    in_flight: u64,
    consumers: u64,
    connections: u64,
    memory_bytes: u64,
    /// From a message's arrival to its delivery. Each percentile is a bucket's upper bound; none if nothing was timed.
    delivery_p50_ms: Option<f64>,
    delivery_p99_ms: Option<f64>,
    sync_p50_ms: Option<f64>,
    sync_p99_ms: Option<f64>,
}

#[derive(Default)]
pub(crate) struct History(Mutex<VecDeque<Sample>>);

impl History {
    pub fn since(&self, time_ms: u64) -> Vec<Sample> {
        self.0.lock().iter().filter(|sample| sample.time_ms > time_ms).cloned().collect()
    }
}

struct Reading {
    at: Instant,
    totals: Totals,
    deliveries: Vec<u64>,
    syncs: Vec<u64>,
}

impl Admin {
    /// Takes the samples, and closes the HTTP consumers that have been abandoned. It never ends.
    pub async fn keep_house(self: Arc<Self>) {
        let mut last =
            Reading { at: Instant::now(), totals: Totals::default(), deliveries: Vec::new(), syncs: Vec::new() };
        loop {
            let Totals { queues, topics, durable_subscriptions, connections, .. } = last.totals;
            let (admin, size) = (self.clone(), queues + topics + durable_subscriptions + connections);
            tokio::time::sleep(PERIOD * (1 + size / DESTINATIONS_PER_PERIOD) as u32).await;
            let reading = match size {
                ..=FEW_DESTINATIONS_MAX => Ok(self.read()),
                _ => tokio::task::spawn_blocking(move || admin.read()).await,
            };
            let Ok(reading) = reading else { return };
            let mut samples = self.history.0.lock();
            if samples.len() == SAMPLES_MAX {
                samples.pop_front();
            }
            samples.push_back(self.sample(&last, &reading));
            drop(samples);
            last = reading;
            self.receivers.close_abandoned();
        }
    }

    fn read(&self) -> Reading {
        let (broker, syncs) = (self.broker(), self.sync_times().counts());
        Reading { at: Instant::now(), totals: broker.totals(), deliveries: broker.delivery_times().counts(), syncs }
    }

    fn sample(&self, last: &Reading, now: &Reading) -> Sample {
        let (before, counts) = (last.totals.counts, now.totals.counts);
        let rate =
            |before: u64, now_count: u64| now_count.saturating_sub(before) as f64 / (now.at - last.at).as_secs_f64();
        Sample {
            time_ms: now_ms(),
            enqueued_per_second: rate(before.enqueued, counts.enqueued),
            dequeued_per_second: rate(before.dequeued, counts.dequeued),
            depth: counts.depth,
            in_flight: counts.in_flight,
            consumers: counts.consumers,
            connections: now.totals.connections,
            memory_bytes: self.broker().memory_used_bytes() as u64,
            delivery_p50_ms: percentile_ms(&last.deliveries, &now.deliveries, 50).map(whole_ms),
            delivery_p99_ms: percentile_ms(&last.deliveries, &now.deliveries, 99).map(whole_ms),
            sync_p50_ms: percentile_ms(&last.syncs, &now.syncs, 50),
            sync_p99_ms: percentile_ms(&last.syncs, &now.syncs, 99),
        }
    }
}

/// Deliveries are timed in whole milliseconds, so a finer bound would claim too much.
fn whole_ms(bound_ms: f64) -> f64 {
    bound_ms.max(1.0)
}

fn percentile_ms(before: &[u64], now: &[u64], percent: u64) -> Option<f64> {
    let new: Vec<_> = now.iter().enumerate().map(|(at, count)| count - before.get(at).unwrap_or(&0)).collect();
    let (rank, mut seen) = ((new.iter().sum::<u64>() * percent).div_ceil(100).max(1), 0);
    let at = new.iter().position(|count| {
        seen += count;
        seen >= rank
    })?;
    Some(Histogram::BOUNDS_US[at.min(Histogram::BOUNDS_US.len() - 1)] as f64 / 1000.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_are_of_what_is_new() {
        let histogram = Histogram::default();
        (0..1000).for_each(|_| histogram.record(50));
        let before = histogram.counts();
        assert_eq!(percentile_ms(&before, &before, 50), None);
        (0..98).for_each(|_| histogram.record(1000));
        (0..2).for_each(|_| histogram.record(1001));
        let percentiles = [50, 98, 99].map(|percent| percentile_ms(&before, &histogram.counts(), percent));
        assert_eq!(percentiles, [Some(1.0), Some(1.0), Some(2.5)]);
    }
}
