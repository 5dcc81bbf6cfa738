//! A run's results, for people and as JSON.

use std::fmt;

use serde::Serialize;

use super::Args;
use super::workers::Outcome;
use crate::failure::Failure;

#[derive(Serialize)]
pub struct Report {
    destination: String,
    count: u64,
    size_bytes: u32,
    producers: u32,
    consumers: u32,
    persistent: bool,
    /// Its latency runs from sending to confirmation.
    sent: Option<Flow>,
    /// Its latency runs from sending to receipt, and is unknown when draining.
    received: Option<Flow>,
    lost: u64,
    repeated: u64,
    out_of_order: u64,
    foreign: u64,
}

#[derive(Serialize)]
struct Flow {
    messages: u64,
    seconds: f64,
    per_second: u64,
    latency_us: Option<Latency>,
}

#[derive(Serialize)]
struct Latency {
    p50: u64,
    p99: u64,
    max: u64,
}

impl Flow {
    fn new(outcome: &Outcome) -> Self {
        let (seconds, latencies) = (outcome.elapsed.as_secs_f64(), &outcome.latencies_us);
        let latency_us = (!latencies.is_empty()).then(|| Latency {
            p50: latencies.value_at_quantile(0.5),
            p99: latencies.value_at_quantile(0.99),
            max: latencies.max(),
        });
        Self { messages: outcome.messages, seconds, per_second: (outcome.messages as f64 / seconds) as u64, latency_us }
    }
}

impl Report {
    pub fn new(args: &Args, sending: &Outcome, receiving: &Outcome) -> Self {
        let copies = if args.destination.is_topic() { args.consumers } else { args.consumers.min(1) };
        Self {
            destination: args.destination.to_string(),
            count: args.count,
            size_bytes: args.size,
            producers: args.producers,
            consumers: args.consumers,
            persistent: args.persistent,
            sent: (args.producers > 0).then(|| Flow::new(sending)),
            received: (args.consumers > 0).then(|| Flow::new(receiving)),
            lost: (args.count * u64::from(copies)).saturating_sub(receiving.messages),
            repeated: receiving.audit.repeated,
            out_of_order: receiving.audit.out_of_order,
            foreign: receiving.foreign,
        }
    }

    pub fn to_json(&self) -> String {
        serde_json::json!(self).to_string()
    }

    pub fn verdict(&self) -> Result<(), Failure> {
        if self.lost + self.repeated + self.out_of_order == 0 {
            return Ok(());
        }
        Err(Failure::new(format!("the check failed: {}", self.faults())).hint(if self.producers == 0 {
            "--count must not be more than the queue holds"
        } else {
            "make sure that nothing else consumes from the destination"
        }))
    }

    fn faults(&self) -> String {
        format!("{} lost, {} repeated, {} out of order", self.lost, self.repeated, self.out_of_order)
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, producers: {}, consumers: {}", self.destination, self.producers, self.consumers)?;
        if self.producers > 0 {
            write!(f, ", {} bytes, {}persistent", self.size_bytes, if self.persistent { "" } else { "non-" })?;
        }
        for (name, flow) in [("sent", &self.sent), ("received", &self.received)] {
            let Some(Flow { messages, seconds, per_second, latency_us }) = flow else { continue };
            write!(f, "\n{name:<9}{messages} messages in {seconds:.3} s: {per_second} msg/s")?;
            if let Some(Latency { p50, p99, max }) = latency_us {
                let [p50, p99, max] = [p50, p99, max].map(|us| *us as f64 / 1000.0);
                write!(f, ", latency p50 {p50:.3} ms, p99 {p99:.3} ms, max {max:.3} ms")?;
            }
        }
        if self.received.is_some() {
            write!(f, "\nchecked  {}", self.faults())?;
        }
        if self.foreign > 0 {
            write!(f, "\nalso consumed {} messages that this run did not send", self.foreign)?;
        }
        Ok(())
    }
}
