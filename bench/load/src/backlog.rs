//! Filling a queue that nobody reads, and draining it later.

use std::time::Instant;

use anyhow::Result;

use crate::client::{Client, MESSAGES_PER_ACKNOWLEDGEMENT, check_order};
use crate::protocol::{Destination, Guarantee, Protocol, Stamp};
use crate::{Figures, announce_measuring};

const QUEUE: &str = "bench.backlog";
/// The last message of each batch asks for a confirmation, which covers those before it.
const MESSAGES_PER_BATCH: u64 = 1000;
/// Enough that the broker has work while it syncs; past it, the producer waits.
const UNCONFIRMED_BATCHES_MAX: u32 = 16;

pub fn fill<P: Protocol>(messages: u64) -> Result<Figures> {
    let plain = P::envelope(Destination::queue(QUEUE), Guarantee::Persistent)?;
    let confirmed = P::envelope(Destination::queue(QUEUE), Guarantee::Confirmed)?;
    let mut client = Client::<P>::connect()?;
    announce_measuring();

    let start = Instant::now();
    let mut unconfirmed = 0;
    for count in 1..=messages {
        let ends_batch = count % MESSAGES_PER_BATCH == 0 || count == messages;
        client.push(if ends_batch { &confirmed } else { &plain }, Stamp { producer: 0, sequence: count - 1 });
        if ends_batch {
            client.flush()?;
            unconfirmed += 1;
        }
        while unconfirmed > if count == messages { 0 } else { UNCONFIRMED_BATCHES_MAX } {
            client.await_reply()?;
            unconfirmed -= 1;
        }
    }
    Ok(Figures::totals(messages, start))
}

/// Announces the first message, which tells the caller that a restarted broker serves again.
pub fn drain<P: Protocol>(messages: u64) -> Result<Figures> {
    let mut client = Client::<P>::subscriber(Destination::queue(QUEUE), true)?;
    let start = Instant::now();
    for count in 1..=messages {
        check_order(client.receive()?, count - 1)?;
        if count == 1 {
            announce_measuring();
        }
        if count % MESSAGES_PER_ACKNOWLEDGEMENT == 0 || count == messages {
            client.acknowledge(count == messages)?;
        }
    }
    Ok(Figures::totals(messages, start))
}
