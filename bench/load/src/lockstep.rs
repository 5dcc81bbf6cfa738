//! A load whose batches do not depend on timing, for counting the broker's instructions.

use std::time::Instant;

use anyhow::Result;
use clap::Args;

use crate::client::{Client, check_order};
use crate::protocol::{Destination, Guarantee, Protocol, Stamp};
use crate::{Figures, announce_measuring};

#[derive(Args)]
pub struct Shape {
    batches: u64,
    /// Keep a batch under 64 KB, which loopback delivers in one piece
    messages_per_batch: u64,
    /// More than one subscribe to a topic
    consumers: u8,
    /// Persistent, confirmed and acknowledged
    #[arg(long)]
    durable: bool,
}

pub fn run<P: Protocol>(shape: &Shape) -> Result<Figures> {
    let name = format!("bench.{:07}", std::process::id());
    let destination = Destination { name: &name, is_topic: shape.consumers > 1 };
    let envelope = P::envelope(destination, if shape.durable { Guarantee::Confirmed } else { Guarantee::Transient })?;
    let consumers = (0..shape.consumers).map(|_| Client::<P>::subscriber(destination, shape.durable));
    let mut consumers = consumers.collect::<Result<Vec<_>>>()?;
    let mut producer = Client::<P>::connect()?;
    announce_measuring();

    let start = Instant::now();
    for batch in 0..shape.batches {
        let sequences = batch * shape.messages_per_batch..(batch + 1) * shape.messages_per_batch;
        sequences.clone().for_each(|sequence| producer.push(&envelope, Stamp { producer: 0, sequence }));
        producer.flush()?;
        if shape.durable {
            sequences.clone().try_for_each(|_| producer.await_reply())?;
        }
        for consumer in &mut consumers {
            sequences.clone().try_for_each(|sequence| check_order(consumer.receive()?, sequence))?;
            if shape.durable {
                consumer.acknowledge(true)?;
            }
        }
    }
    Ok(Figures::totals(shape.batches * shape.messages_per_batch * u64::from(shape.consumers), start))
}
