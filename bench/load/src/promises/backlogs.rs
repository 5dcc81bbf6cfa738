//! Messages that wait: on disk, behind others, or for room.

use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use clap::ValueEnum;

use super::{Checklist, Client, push, scattered, send, subscribe};
use crate::backlog::consume;
use crate::client::check_order;
use crate::{Figures, announce_measuring};

const QUEUE: &str = "destination:/queue/bench.promise\n";
const TOPIC: &str = "destination:/topic/bench.promise\n";
/// `harness/full.toml` lets it hold one message.
const FULL_QUEUE: &str = "destination:/queue/bench.full\n";
const PERSISTENT: &str = "persistent:true\n";
const PRIORITIES: u64 = 10;
/// Scheduled messages wait for as long as sending them all takes at this rate, and a margin.
const SCHEDULED_PER_SECOND: u64 = 100_000;
const SCHEDULE_MARGIN_MS: u64 = 3000;
/// Their delays differ by up to this, so that they do not come due in order of arrival.
const SCHEDULE_SPREAD_MS: u64 = 2000;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Kind {
    Transient,
    Scheduled,
    Priority,
    /// For a durable subscriber that is offline
    Durable,
}

fn consumer(kind: Kind) -> Result<Client> {
    let mut client = Client::connect_with(b"CONNECT\naccept-version:1.2\nhost:localhost\nclient-id:bench\n\n\0")?;
    let source = if kind == Kind::Durable { &format!("{TOPIC}activemq.subscriptionName:bench\n") } else { QUEUE };
    subscribe(&mut client, 1, &format!("{source}ack:client\nactivemq.prefetchSize:1000\n"))?;
    Ok(client)
}

pub fn spill(kind: Kind, messages: u64) -> Result<Figures> {
    if kind == Kind::Durable {
        consumer(kind)?.request(b"DISCONNECT\nreceipt:1\n\n\0")?;
    }
    let delay_ms = SCHEDULE_MARGIN_MS + messages * 1000 / SCHEDULED_PER_SECOND;
    announce_measuring();
    let start = Instant::now();
    send(&mut Client::connect()?, 0..messages, |sequence| match kind {
        Kind::Transient => QUEUE.to_owned(),
        Kind::Scheduled => {
            format!("{QUEUE}{PERSISTENT}AMQ_SCHEDULED_DELAY:{}\n", delay_ms + scattered(sequence, SCHEDULE_SPREAD_MS))
        }
        Kind::Priority => format!("{QUEUE}{PERSISTENT}priority:{}\n", sequence % PRIORITIES),
        Kind::Durable => format!("{TOPIC}{PERSISTENT}"),
    })?;
    let fill_seconds = start.elapsed().as_secs_f64();
    let mut figures = vec![("fill_per_s", messages as f64 / fill_seconds)];
    if kind == Kind::Scheduled {
        let delay = Duration::from_millis(delay_ms);
        figures.push(("held_percent", (100.0 * delay.as_secs_f64() / fill_seconds).min(100.0)));
        thread::sleep(delay.saturating_sub(start.elapsed()));
    }

    let lanes = if kind == Kind::Priority { PRIORITIES } else { 1 };
    let mut order = (0..lanes).rev().flat_map(|lane| (lane..messages).step_by(lanes as usize));
    let mut checklist = Checklist::new(0..messages);
    let drain_start = Instant::now();
    consume(&mut consumer(kind)?, messages, |stamp, _| {
        order.next().filter(|_| kind != Kind::Scheduled).map_or(Ok(()), |due| check_order(stamp, due))?;
        checklist.tick(stamp)
    })?;
    figures.push(("drain_per_s", messages as f64 / drain_start.elapsed().as_secs_f64()));
    Ok(Figures::totals(messages, start).and(figures))
}

pub fn pass(megabytes: u64) -> Result<Figures> {
    const PADDING_BYTES: u64 = 4000;
    const MESSAGES_PER_ROUND: u64 = 2000;
    let headers = format!("{QUEUE}{PERSISTENT}padding:{}\n", ".".repeat(PADDING_BYTES as usize));
    let rounds = (megabytes * 1_000_000).div_ceil(PADDING_BYTES * MESSAGES_PER_ROUND);
    let (mut producer, mut consumer) = (Client::connect()?, consumer(Kind::Transient)?);
    announce_measuring();
    let start = Instant::now();
    for _ in 0..rounds {
        send(&mut producer, 0..MESSAGES_PER_ROUND, |_| headers.clone())?;
        consume(&mut consumer, MESSAGES_PER_ROUND, check_order)?;
    }
    Ok(Figures::totals(rounds * MESSAGES_PER_ROUND, start))
}

/// The other consumer takes one message at a time, so that it barely shortens the search.
pub fn needle(messages: u64) -> Result<Figures> {
    send(&mut Client::connect()?, 0..messages + 1, |sequence| format!("{QUEUE}{PERSISTENT}n:{sequence}\n"))?;
    let (mut seeker, mut other) = (Client::connect()?, Client::connect()?);
    subscribe(&mut other, 1, &format!("{QUEUE}selector:n < {messages}\nack:client\nactivemq.prefetchSize:1\n"))?;
    check_order(other.receive()?, 0)?;
    announce_measuring();

    let start = Instant::now();
    let search = thread::spawn(move || -> Result<Duration> {
        subscribe(&mut seeker, 1, &format!("{QUEUE}selector:n = {messages}\n"))?;
        check_order(seeker.receive()?, messages)?;
        Ok(start.elapsed())
    });
    let (mut taken, mut pause_max) = (0, Duration::ZERO);
    while taken == 0 || !search.is_finished() && taken + 1 < messages {
        let asked = Instant::now();
        other.acknowledge(false)?;
        taken += 1;
        check_order(other.receive()?, taken)?;
        pause_max = pause_max.max(asked.elapsed());
    }
    let found_after = search.join().map_err(|_| anyhow!("the search panicked"))??;
    let figures = [("match_s", found_after.as_secs_f64()), ("pause_ms", pause_max.as_secs_f64() * 1000.0)];
    Ok(Figures::totals(taken, start).and(figures))
}

/// The waiting sends ask for receipts, so one that does not wait fails the run with a reply that was not due.
pub fn blocked(waiting: u64, messages: u64) -> Result<Figures> {
    let mut client = consumer(Kind::Transient)?;
    if waiting > 0 {
        send(&mut client, 0..1, |_| FULL_QUEUE.to_owned())?;
        (0..waiting).for_each(|sequence| push(&mut client, FULL_QUEUE, sequence, true));
    }
    announce_measuring();
    let start = Instant::now();
    for sequence in 0..messages {
        push(&mut client, QUEUE, sequence, false);
        client.flush()?;
        check_order(client.receive()?, sequence)?;
        client.acknowledge(true)?;
    }
    client.request(b"UNSUBSCRIBE\nid:1\nreceipt:1\n\n\0")?;
    Ok(Figures::totals(messages, start))
}
