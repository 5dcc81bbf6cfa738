//! One reliable writer and one reader, in two participants. Every instance is written once before the clock starts.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use trunkline_dds::qos::{History, Reliability, ResourceLimits, TopicQos, WriterQos};
use trunkline_dds::{Participant, Selection};

use crate::{DOMAIN, Reading};

const PATIENCE: Duration = Duration::from_secs(30);
/// A prime above any count, so that steps of it visit every instance, in an order that no cache foresees.
const STRIDE: u64 = 2_654_435_761;

pub fn run(count: u64, duration: Duration) -> Result<()> {
    let limits = ResourceLimits { max_samples: Some(10_000), ..Default::default() };
    let qos = TopicQos::default().reliability(Some(Reliability::Reliable)).history(History::KeepAll);
    let (sender, receiver) = (Participant::new(DOMAIN)?, Participant::new(DOMAIN)?);
    let reader = receiver.create_reader(&receiver.create_topic_with::<Reading>("readings", qos.clone())?)?;
    let received = Arc::new(AtomicU64::new(0));
    let counter = received.clone();
    reader.on_data(move |reader| {
        let taken = reader.take_loaned(&Selection::all()).map_or(0, |samples| samples.iter().count());
        counter.fetch_add(taken as u64, Ordering::Relaxed);
    })?;
    let topic = sender.create_topic_with::<Reading>("readings", qos.resource_limits(limits))?;
    let writer =
        sender.create_writer_with(&topic, WriterQos::default().with_topic(&topic.qos()).max_blocking_time(PATIENCE))?;
    writer.wait_for_readers(1, PATIENCE)?;

    for sensor in 0..count {
        writer.write(&Reading { sensor: sensor as u32, value: 0.0 })?;
    }
    writer.wait_for_acknowledgments(PATIENCE)?;

    let (start, mut written, mut sensor) = (Instant::now(), 0, 0);
    while start.elapsed() < duration {
        for _ in 0..1000 {
            sensor = (sensor + STRIDE) % count;
            writer.write(&Reading { sensor: sensor as u32, value: written as f64 })?;
            written += 1;
        }
    }
    writer.wait_for_acknowledgments(PATIENCE)?;
    while received.load(Ordering::Relaxed) < count + written && start.elapsed() < duration + PATIENCE {
        std::thread::yield_now();
    }
    let (elapsed, received) = (start.elapsed(), received.load(Ordering::Relaxed));
    ensure!(received == count + written, "{received} of {} samples arrived", count + written);
    println!("{:.1}", elapsed.as_nanos() as f64 / written as f64);
    // Unregistering each instance is no part of the measurement.
    std::process::exit(0)
}
