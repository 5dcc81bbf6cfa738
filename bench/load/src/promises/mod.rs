//! Loads that check what Trunkline promises about large backlogs, slow clients and many destinations.

mod backlogs;
mod crowds;
mod idle;

use std::ops::Range;

use anyhow::{Result, ensure};
use clap::Subcommand;

use crate::Figures;
use crate::backlog::pipeline;
use crate::protocol::{Envelope, Stamp, body_bytes};
use crate::stomp::Stomp;

type Client = crate::client::Client<Stomp>;

#[derive(Subcommand)]
pub enum Promise {
    /// Builds a backlog, then consumes it
    Spill { kind: backlogs::Kind, messages: u64 },
    /// Passes persistent messages through a queue
    Pass { megabytes: u64 },
    /// Asks for the one message behind so many others
    Needle { messages: u64 },
    /// Sends, receives and acknowledges on a connection that has so many sends waiting for room
    Blocked { waiting: u64, messages: u64 },
    /// Spreads messages over so many queues, groups or selectors
    Crowd { kind: crowds::Kind, members: u64, messages: u64 },
    /// Opens connections, and announces the measurement once they are idle
    Idle { kind: idle::Kind, connections: u64 },
}

pub fn run(promise: &Promise) -> Result<Figures> {
    match *promise {
        Promise::Spill { kind, messages } => backlogs::spill(kind, messages),
        Promise::Pass { megabytes } => backlogs::pass(megabytes),
        Promise::Needle { messages } => backlogs::needle(messages),
        Promise::Blocked { waiting, messages } => backlogs::blocked(waiting, messages),
        Promise::Crowd { kind, members, messages } => crowds::run(kind, members, messages),
        Promise::Idle { kind, connections } => idle::run(kind, connections),
    }
}

/// `headers` are lines that each end with a line feed, the destination among them.
fn push(client: &mut Client, headers: &str, sequence: u64, confirmed: bool) {
    let receipt = if confirmed { "receipt:1\n" } else { "" };
    let head = format!("SEND\n{headers}content-length:{}\n{receipt}\n", body_bytes());
    client.push(&Envelope { head: head.into(), tail: b"\0" }, Stamp { producer: 0, sequence });
}

/// Returns once the broker has confirmed them all.
fn send(client: &mut Client, sequences: Range<u64>, headers: impl Fn(u64) -> String) -> Result<()> {
    pipeline(client, sequences, |client, sequence, confirmed| push(client, &headers(sequence), sequence, confirmed))
}

fn subscribe(client: &mut Client, id: u64, headers: &str) -> Result<()> {
    client.request(format!("SUBSCRIBE\nid:{id}\n{headers}receipt:1\n\n\0").as_bytes())
}

/// Checks that each message of a range comes once, in any order.
struct Checklist {
    first: u64,
    seen: Vec<bool>,
}

impl Checklist {
    fn new(sequences: Range<u64>) -> Self {
        Self { first: sequences.start, seen: sequences.map(|_| false).collect() }
    }

    fn tick(&mut self, Stamp { sequence, .. }: Stamp) -> Result<()> {
        let seen = sequence.checked_sub(self.first).and_then(|at| self.seen.get_mut(at as usize));
        ensure!(seen.is_some_and(|seen| !std::mem::replace(seen, true)), "message {sequence} came when it was not due");
        Ok(())
    }
}

/// Visits every number below `count` once in each `count` steps, in an order that no cache can follow.
fn scattered(step: u64, count: u64) -> u64 {
    const PRIME: u64 = 1_000_000_007;
    step % count * PRIME % count
}
