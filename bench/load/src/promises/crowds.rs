//! Messages spread over many queues, groups or selectors. Each message has one receiver.

use std::ops::Range;
use std::time::Instant;

use anyhow::Result;
use clap::ValueEnum;

use super::{Checklist, Client, scattered, send, subscribe};
use crate::{Figures, announce_measuring};

const QUEUE: &str = "destination:/queue/bench.crowd";
const TOPIC: &str = "destination:/topic/bench.crowd";
const GROUP_OWNERS: u64 = 10;
/// Each round is received before the next is sent, so that a flow is measured and not a backlog.
const MESSAGES_PER_ROUND: u64 = 1000;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Kind {
    Queues,
    Groups,
    /// Of one topic, each with a selector
    Subscriptions,
    /// Of one queue, each with a selector
    Consumers,
}

impl Kind {
    /// The headers with which a member subscribes, and those of a message for it.
    fn headers(self, member: u64) -> (String, String) {
        let selective =
            |destination| (format!("{destination}\nselector:n = {member}\n"), format!("{destination}\nn:{member}\n"));
        match self {
            Self::Queues => (format!("{QUEUE}.{member}\n"), format!("{QUEUE}.{member}\n")),
            Self::Groups => (format!("{QUEUE}\n"), format!("{QUEUE}\nJMSXGroupID:{member}\n")),
            Self::Subscriptions => selective(TOPIC),
            Self::Consumers => selective(QUEUE),
        }
    }
}

pub fn run(kind: Kind, members: u64, messages: u64) -> Result<Figures> {
    let (mut producer, mut consumer) = (Client::connect()?, Client::connect()?);
    for member in 0..if kind == Kind::Groups { GROUP_OWNERS } else { members } {
        subscribe(&mut consumer, member, &kind.headers(member).0)?;
    }
    let mut pass = |sequences: Range<u64>| -> Result<()> {
        for first in sequences.clone().step_by(MESSAGES_PER_ROUND as usize) {
            let mut round = first..sequences.end.min(first + MESSAGES_PER_ROUND);
            send(&mut producer, round.clone(), |sequence| kind.headers(scattered(sequence, members)).1)?;
            let mut checklist = Checklist::new(round.clone());
            round.try_for_each(|_| checklist.tick(consumer.receive()?))?;
        }
        Ok(())
    };
    pass(0..members)?;
    announce_measuring();
    let start = Instant::now();
    pass(members..members + messages)?;
    Ok(Figures::totals(messages, start))
}
