//! The loops that send and receive.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use hdrhistogram::Histogram;
use trunkline_client::{Consumer, Message, Producer};

use super::Args;
use super::audit::{Audit, Stamp, UNTIMED};
use super::goal::Goal;
use crate::failure::Failure;

/// A consumer's prefetch keeps the connection busy, yet holds no more than this much of large messages.
const PREFETCH_MAX: u32 = 4096;
const PREFETCH_BYTES_MAX: u32 = 64 << 20;

/// A longer latency is recorded as this: an hour.
const LATENCY_US_MAX: u64 = 3_600_000_000;

/// A long run times only every so many messages, but at least this many. The stride is no multiple of a batch.
const TIMED_MIN: u64 = 10_000;
const TIMING_STRIDE_MAX: u64 = 31;

pub fn prefetch(size_bytes: u32) -> u32 {
    (PREFETCH_BYTES_MAX / size_bytes.max(1)).clamp(2, PREFETCH_MAX)
}

/// What one worker did, or several together.
pub struct Outcome {
    /// Messages confirmed, or distinct messages received.
    pub messages: u64,
    /// Messages received that this run did not send.
    pub foreign: u64,
    /// From the start of the run to the last message.
    pub elapsed: Duration,
    pub latencies_us: Histogram<u64>,
    pub audit: Audit,
}

impl Default for Outcome {
    fn default() -> Self {
        let latencies_us = Histogram::new_with_max(LATENCY_US_MAX, 2).expect("the bounds are constant and valid");
        Self { messages: 0, foreign: 0, elapsed: Duration::ZERO, latencies_us, audit: Audit::default() }
    }
}

impl Outcome {
    pub fn merge(&mut self, other: Self, shared_queue: bool) {
        self.messages = (self.messages + other.messages).saturating_sub(self.audit.merge(other.audit, shared_queue));
        self.foreign += other.foreign;
        self.elapsed = self.elapsed.max(other.elapsed);
        self.latencies_us += other.latencies_us;
    }

    fn count(&mut self, start: Instant, sent_us: u64) {
        self.messages += 1;
        if sent_us != UNTIMED {
            self.latencies_us.saturating_record((start.elapsed().as_micros() as u64).saturating_sub(sent_us));
        }
    }
}

/// What a run's workers share.
pub struct Run {
    pub args: Arc<Args>,
    pub id: u32,
    pub goals: Vec<Goal>,
    pub start: Instant,
}

impl Run {
    /// Waits until each producer may send the message of this number, and returns the first that it may not.
    async fn leave_to_send(&self, sequence: u64) -> u64 {
        let (Some(in_flight), producers) = (self.args.in_flight, u64::from(self.args.producers)) else {
            return u64::MAX;
        };
        let (share, mut slowest) = ((u64::from(in_flight) / producers).max(1), u64::MAX);
        for goal in &self.goals {
            slowest = slowest.min(goal.received((sequence + 1).saturating_sub(share) * producers).await);
        }
        (slowest / producers).saturating_add(share)
    }
}

/// A consumer comes back with its outcome, still open.
pub type Finished = Result<(Outcome, Option<Consumer>), Failure>;

pub async fn produce(producer: Producer, run: Arc<Run>, index: u32) -> Finished {
    let (args, start) = (&run.args, run.start);
    let producers = u64::from(args.producers);
    let count = args.count / producers + u64::from(u64::from(index) < args.count % producers);
    let stride = (args.count / TIMED_MIN).clamp(1, TIMING_STRIDE_MAX);
    let progress = AtomicU64::new(0);
    let sending = async {
        let (mut outcome, mut pending, mut next_timed, mut barred) = (Outcome::default(), VecDeque::new(), 0, 0);
        let mut message = Message::new(vec![b'.'; args.size as usize]).with_persistence(args.persistent);
        for sequence in 0..count {
            if sequence >= barred {
                barred = run.leave_to_send(sequence).await;
            }
            let mut sent_us = UNTIMED;
            if sequence == next_timed {
                (sent_us, next_timed) = (start.elapsed().as_micros() as u64, sequence + stride);
            }
            Stamp { run_id: run.id, producer: index, sequence, sent_us }.put_on(&mut message);
            pending.push_back((producer.send_pipelined(&message).await?, sent_us));
            // What is left unlooked at during a wait would count the wait as its latency.
            let window = if sequence + 1 == count || sequence + 1 == barred { 1 } else { args.window as usize };
            while pending.len() >= window
                && let Some((confirmation, sent_us)) = pending.pop_front()
            {
                confirmation.await?;
                outcome.count(start, sent_us);
            }
            progress.store(sequence + 1, Ordering::Relaxed);
        }
        outcome.elapsed = start.elapsed();
        Ok((outcome, None))
    };
    tokio::select! {
        finished = sending => finished,
        () = stall(&progress, args.timeout) => {
            let cause = format!("the broker took no message for {:?}", args.timeout);
            Err(Failure::new(cause).hint("the destination may be full: drain it, or raise --timeout"))
        }
    }
}

/// Ends once `progress` has stayed the same for a whole `period`.
async fn stall(progress: &AtomicU64, period: Duration) {
    let mut before = None;
    while before.replace(progress.load(Ordering::Relaxed)) != before {
        tokio::time::sleep(period).await;
    }
}

pub async fn consume(mut consumer: Consumer, run: Arc<Run>, index: usize) -> Finished {
    let (args, goal) = (&run.args, &run.goals[index % run.goals.len()]);
    let (draining, batch) = (args.producers == 0, prefetch(args.size).div_ceil(8));
    let mut outcome = Outcome::default();
    while let Some(first) = goal.wait(&mut consumer, args.timeout).await? {
        let (mut next, mut last) = (Some(first), None);
        for left in (0..batch).rev() {
            let Some(delivery) = next else { break };
            let stamp = Stamp::of(&delivery);
            if !draining && stamp.is_none_or(|stamp| stamp.run_id != run.id) {
                outcome.foreign += 1;
            } else if stamp.is_none_or(|stamp| outcome.audit.note(stamp)) {
                if !goal.claim() {
                    break;
                }
                outcome.count(run.start, stamp.filter(|_| !draining).map_or(UNTIMED, |stamp| stamp.sent_us));
            }
            last = Some(delivery);
            next = if left == 0 || goal.is_reached() { None } else { consumer.try_receive()? };
        }
        if let Some(last) = last {
            outcome.elapsed = run.start.elapsed();
            last.acknowledge()?;
        }
        goal.announce();
    }
    Ok((outcome, Some(consumer)))
}
