//! A topic that the connection publishes to, with the messages that it holds for it.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use trunkline_message::Address;
use trunkline_peer::limits::TOPICS_MAX;
use trunkline_peer::machine::{Held, Node};
use trunkline_peer::topics::{Outlet, Publisher};

use super::refusal;
use super::state::State;
use crate::transport::Tickets;
use crate::{Error, ErrorKind, Result};

pub(super) struct Topic {
    pub publisher: Publisher,
    /// Those that were delayed or in a transaction. No other message overtakes them.
    pub unwritten: VecDeque<Held>,
    /// The part of a transaction that has been written. Its messages are finished together.
    unfinished: Vec<Held>,
    /// Each run is held until subscribers have the message of this number.
    undelivered: VecDeque<(Arc<Outlet>, u64, Vec<Held>)>,
    pub is_used: bool,
}

impl Tickets for Outlet {
    fn poll_ticket(&self, number: u64, context: &mut Context<'_>) -> Poll<Result<()>> {
        if self.has_delivered(number, context.waker()) { Poll::Ready(Ok(())) } else { Poll::Pending }
    }
}

impl Topic {
    /// Whether it holds no message.
    pub fn is_empty(&self) -> bool {
        self.unwritten.is_empty() && self.unfinished.is_empty() && self.undelivered.is_empty()
    }

    /// Whether subscribers have yet to get the held message of this number.
    pub fn holds(&self, number: u64) -> bool {
        let written = self.undelivered.iter().flat_map(|(_, _, run)| run);
        written.chain(&self.unfinished).chain(&self.unwritten).any(|held| held.number == number)
    }

    pub fn is_delivered(&self, waker: &Waker) -> bool {
        self.is_empty() && self.publisher.is_delivered(waker)
    }

    fn write(&mut self, node: &mut Node, waker: &Waker) -> Result<()> {
        while let Some(first) = self.unwritten.front() {
            if !self.publisher.offer(&first.envelope, waker).map_err(refusal)? {
                break;
            }
            let ends_run = first.envelope.set_index + 1 >= first.envelope.set_size;
            self.unfinished.extend(self.unwritten.pop_front());
            if let Some((outlet, number)) = self.publisher.last().filter(|_| ends_run) {
                self.undelivered.push_back((outlet.clone(), number, std::mem::take(&mut self.unfinished)));
            }
        }
        while let Some((_, _, run)) =
            self.undelivered.pop_front_if(|(outlet, number, _)| outlet.has_delivered(*number, waker))
        {
            run.iter().for_each(|held| node.finish_publication(held));
        }
        Ok(())
    }
}

impl State {
    /// Makes sure that it has a topic.
    pub fn add_topic(&mut self, address: &Address) -> Result<()> {
        if self.topics.len() >= TOPICS_MAX && !self.topics.contains_key(address) {
            let cause = format!("a connection publishes to {TOPICS_MAX} topics at most within a minute");
            return Err(Error::new(ErrorKind::ResourceLimit, cause));
        }
        self.topic(address).map(drop)
    }

    fn topic(&mut self, address: &Address) -> Result<&mut Topic> {
        let topic = match self.topics.entry(address.clone()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => {
                let publisher = Publisher::new(&self.participant, address).map_err(refusal)?;
                let (unwritten, unfinished, undelivered) = Default::default();
                place.insert(Topic { publisher, unwritten, unfinished, undelivered, is_used: true })
            }
        };
        topic.is_used = true;
        Ok(topic)
    }

    /// Writes what has come due. What the log has kept waits until the subscribers are known.
    pub fn publish(&mut self) -> Result<()> {
        while let Some((address, held)) = self.has_joined.then(|| self.node.take_publication()).flatten() {
            self.topic(&address)?.unwritten.push_back(held);
        }
        let mut busy = self.topics.values_mut().filter(|topic| !topic.is_empty());
        busy.try_for_each(|topic| topic.write(&mut self.node, &self.driver))
    }

    /// Forgets what has been unused since the last call.
    pub fn sweep(&mut self) {
        self.topics.retain(|_, topic| std::mem::take(&mut topic.is_used) || !topic.is_delivered(&self.driver));
        let over = Vec::from_iter(
            self.searches.iter().filter(|(_, search)| search.is_over(self)).map(|(address, _)| address.clone()),
        );
        over.iter().for_each(|address| self.end_search(address));
    }
}
