//! Filling a queue that nobody reads, and draining it later.

use std::ops::Range;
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
    pipeline(&mut client, 0..messages, |client, sequence, ends_batch| {
        client.push(if ends_batch { &confirmed } else { &plain }, Stamp { producer: 0, sequence });
    })?;
    Ok(Figures::totals(messages, start))
}

/// `push` adds one message, which must ask for a confirmation if it ends a batch. Returns once all are confirmed.
pub fn pipeline<P: Protocol>(
    client: &mut Client<P>,
    sequences: Range<u64>,
    push: impl Fn(&mut Client<P>, u64, bool),
) -> Result<()> {
    let mut unconfirmed = 0;
    for sequence in sequences.clone() {
        let is_last = sequence + 1 == sequences.end;
        let ends_batch = (sequence + 1) % MESSAGES_PER_BATCH == 0 || is_last;
        push(client, sequence, ends_batch);
        if ends_batch {
            client.flush()?;
            unconfirmed += 1;
        }
        while unconfirmed > if is_last { 0 } else { UNCONFIRMED_BATCHES_MAX } {
            client.await_reply()?;
            unconfirmed -= 1;
        }
    }
    Ok(())
}

/// Announces the first message, which tells the caller that a restarted broker serves again.
pub fn drain<P: Protocol>(messages: u64) -> Result<Figures> {
    let mut client = Client::<P>::subscriber(Destination::queue(QUEUE), true)?;
    let start = Instant::now();
    consume(&mut client, messages, |stamp, place| {
        if place == 0 {
            announce_measuring();
        }
        check_order(stamp, place)
    })?;
    Ok(Figures::totals(messages, start))
}

/// Receives and acknowledges. `check` gets each message with its place in the order of arrival.
pub fn consume<P: Protocol>(
    client: &mut Client<P>,
    messages: u64,
    mut check: impl FnMut(Stamp, u64) -> Result<()>,
) -> Result<()> {
    for count in 1..=messages {
        check(client.receive()?, count - 1)?;
        if count % MESSAGES_PER_ACKNOWLEDGEMENT == 0 || count == messages {
            client.acknowledge(count == messages)?;
        }
    }
    Ok(())
}
