//! The loops that send and receive.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use hdrhistogram::Histogram;
use tokio::sync::SetOnce;
use tokio::time::timeout;
use trunkline_client::{Consumer, Delivery, Producer};

use super::Args;
use super::audit::{Audit, Stamp};
use crate::failure::Failure;

/// A consumer's prefetch keeps the connection busy, yet holds no more than this much of large messages.
const PREFETCH_MAX: u32 = 4096;
const PREFETCH_BYTES_MAX: u32 = 64 << 20;

/// A longer latency is recorded as this: an hour.
const LATENCY_US_MAX: u64 = 3_600_000_000;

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

    fn count(&mut self, start: Instant, sent_us: Option<u64>) {
        self.messages += 1;
        self.elapsed = start.elapsed();
        if let Some(sent_us) = sent_us {
            self.latencies_us.saturating_record((self.elapsed.as_micros() as u64).saturating_sub(sent_us));
        }
    }
}

/// A consumer comes back with its outcome, still open.
pub type Finished = Result<(Outcome, Option<Consumer>), Failure>;

pub async fn produce(producer: Producer, args: Arc<Args>, run_id: u32, index: u32, start: Instant) -> Finished {
    let producers = u64::from(args.producers);
    let count = args.count / producers + u64::from(u64::from(index) < args.count % producers);
    let progress = AtomicU64::new(0);
    let sending = async {
        let (mut outcome, mut pending) = (Outcome::default(), VecDeque::new());
        for sequence in 0..count {
            let sent_us = start.elapsed().as_micros() as u64;
            let message = Stamp { run_id, producer: index, sequence, sent_us }.message(args.size as usize);
            pending.push_back((producer.send_pipelined(&message.with_persistence(args.persistent)).await?, sent_us));
            let window = if sequence + 1 == count { 1 } else { args.window as usize };
            while pending.len() >= window
                && let Some((confirmation, sent_us)) = pending.pop_front()
            {
                confirmation.await?;
                outcome.count(start, Some(sent_us));
                progress.fetch_add(1, Ordering::Relaxed);
            }
            progress.fetch_add(1, Ordering::Relaxed);
        }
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

/// How many messages one consumer, or several together, have yet to receive.
pub struct Goal {
    remaining: AtomicU64,
    reached: SetOnce<()>,
}

impl Goal {
    pub fn new(count: u64) -> Self {
        Self { remaining: AtomicU64::new(count), reached: SetOnce::new() }
    }

    /// Counts a message, unless other consumers have already reached the goal.
    fn claim(&self) -> bool {
        let before = self.remaining.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(1));
        if before == Ok(1) {
            self.reached.set(()).ok();
        }
        before.is_ok()
    }

    /// Waits for a message, until the goal is reached or no consumer has come closer to it for `patience`.
    async fn wait(&self, consumer: &mut Consumer, patience: Duration) -> Result<Option<Delivery>, Failure> {
        loop {
            let before = self.remaining.load(Ordering::Relaxed);
            tokio::select! {
                biased;
                _ = self.reached.wait() => return Ok(None),
                next = timeout(patience, consumer.receive()) => match next {
                    Ok(delivery) => return Ok(Some(delivery?)),
                    Err(_) if self.remaining.load(Ordering::Relaxed) == before => return Ok(None),
                    Err(_) => {}
                },
            }
        }
    }
}

pub async fn consume(
    mut consumer: Consumer,
    args: Arc<Args>,
    run_id: u32,
    goal: Arc<Goal>,
    start: Instant,
) -> Finished {
    let (draining, batch) = (args.producers == 0, prefetch(args.size).div_ceil(4));
    let mut outcome = Outcome::default();
    while let Some(first) = goal.wait(&mut consumer, args.timeout).await? {
        let (mut next, mut last) = (Some(first), None);
        for left in (0..batch).rev() {
            let Some(delivery) = next else { break };
            let stamp = Stamp::of(delivery.message());
            if !draining && stamp.is_none_or(|stamp| stamp.run_id != run_id) {
                outcome.foreign += 1;
            } else if stamp.is_none_or(|stamp| outcome.audit.note(stamp)) {
                if !goal.claim() {
                    break;
                }
                outcome.count(start, stamp.filter(|_| !draining).map(|stamp| stamp.sent_us));
            }
            last = Some(delivery);
            next = if left == 0 || goal.reached.initialized() { None } else { consumer.try_receive()? };
        }
        if let Some(last) = last {
            consumer.acknowledge(&last).await?;
        }
    }
    Ok((outcome, Some(consumer)))
}
