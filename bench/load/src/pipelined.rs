//! One producer of persistent messages that has each confirmed, but does not wait for it before it sends the next.

use std::time::{Duration, Instant};

use anyhow::Result;

use crate::Figures;
use crate::client::Client;
use crate::protocol::{Destination, Guarantee, Protocol, Stamp};

/// As in `bench/core/PipelinedLoad.java`.
const UNCONFIRMED_MAX: u64 = 1000;
const MESSAGES_PER_WRITE: u64 = 100;

pub fn run<P: Protocol>(name: &str, duration: Duration) -> Result<Figures> {
    let queue = Destination::queue(name);
    let envelope = P::envelope(queue, Guarantee::Confirmed)?;
    let mut client = Client::<P>::connect()?;
    P::declare(queue).map_or(Ok(()), |request| client.request(&request))?;

    let start = Instant::now();
    let (mut sent, mut confirmed) = (0, 0);
    while start.elapsed() < duration {
        (sent..sent + MESSAGES_PER_WRITE).for_each(|sequence| client.push(&envelope, Stamp { producer: 0, sequence }));
        client.flush()?;
        sent += MESSAGES_PER_WRITE;
        while sent - confirmed > UNCONFIRMED_MAX - MESSAGES_PER_WRITE {
            client.await_reply()?;
            confirmed += 1;
        }
    }
    (confirmed..sent).try_for_each(|_| client.await_reply())?;
    Ok(Figures::totals(sent, start))
}
