//! Writes vehicle positions of 128 bytes, numbered from 0, as fast as its reader takes them and until it is ended.

use std::time::Duration;

use anyhow::{Context, Result};
use trunkline_dds::qos::{History, WriterQos};
use trunkline_dds::{DdsType, Participant};

const PATIENCE: Duration = Duration::from_secs(10);
/// With the other members, and the string's length and NUL, this makes 128 bytes.
const LABEL_BYTES: usize = 91;

#[derive(DdsType)]
struct Position {
    seq: u32,
    #[dds(key)]
    vehicle: u32,
    latitude: f64,
    longitude: f64,
    speed: f64,
    label: String,
}

fn main() -> Result<()> {
    // The bridge that it is compared with gets UDP.
    let participant = Participant::builder(0).shared_memory(false).build()?;
    let qos = WriterQos::default().history(History::KeepAll).max_blocking_time(PATIENCE);
    let writer = participant.create_writer_with(&participant.create_topic("positions")?, qos)?;
    writer.wait_for_readers(1, PATIENCE).context("no bridge reads the topic")?;
    let label = "x".repeat(LABEL_BYTES);
    let mut position = Position { seq: 0, vehicle: 7, latitude: 52.370216, longitude: 4.895168, speed: 12.5, label };
    loop {
        writer.write(&position)?;
        position.seq += 1;
    }
}
