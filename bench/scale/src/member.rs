//! Says `ready`, joins at a line of input, says `matched`, and stays until the input ends.

use std::io;
use std::time::Duration;

use anyhow::Result;
use trunkline_dds::qos::{Reliability, TopicQos};
use trunkline_dds::{Participant, Topic};

use crate::{DOMAIN, Reading};

/// Its writers, and its readers. There are as many topics as members, so each endpoint also has this many matches.
const EACH: usize = 10;
const PATIENCE: Duration = Duration::from_secs(120);

pub fn run(index: usize, count: usize) -> Result<()> {
    println!("ready");
    io::stdin().read_line(&mut String::new())?;

    let participant = Participant::new(DOMAIN)?;
    let topic = |number: usize| -> trunkline_dds::Result<Topic<Reading>> {
        let qos = TopicQos::default().reliability(Some(Reliability::Reliable));
        participant.create_topic_with(&format!("readings{}", number % count), qos)
    };
    let mut endpoints = Vec::new();
    for number in index..index + EACH {
        endpoints
            .push((participant.create_writer(&topic(number)?)?, participant.create_reader(&topic(number + EACH)?)?));
    }
    for (writer, reader) in &endpoints {
        writer.wait_for_readers(EACH, PATIENCE)?;
        reader.wait_for_writers(EACH, PATIENCE)?;
    }
    println!("matched");
    io::copy(&mut io::stdin(), &mut io::sink())?;
    Ok(())
}
