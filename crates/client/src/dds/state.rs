//! All that a connection's callers and its driver share.

use std::collections::VecDeque;
use std::task::Waker;
use std::time::Instant;

use rustc_hash::FxHashMap;
use trunkline_dds::Participant;
use trunkline_message::Address;
use trunkline_peer::machine::{Node, Now, Ticket};
use trunkline_peer::{Envelope, Fault, Patience};

use super::closing::Closing;
use super::consuming::Consumer;
use super::refusal;
use super::sending::Handover;
use super::topic::Topic;
use crate::Result;
use crate::message::now_ms;
use crate::transport::{Answer, Key, Reply};

/// What takes time. The driver calls it in each turn, until it has an outcome.
pub(super) type Step = Box<dyn FnMut(&mut State) -> Option<Result<()>> + Send>;

pub(super) struct State {
    pub node: Node,
    pub first_source: u64,
    pub driver: Waker,
    pub started_at: Instant,
    pub consumers: FxHashMap<Key, Consumer>,
    pub topics: FxHashMap<Address, Topic>,
    /// Each destination's confirmations that are not yet due, in their order.
    pub handovers: FxHashMap<Address, VecDeque<Handover>>,
    /// The temporary destinations whose owners are being looked for.
    pub searches: FxHashMap<Address, Inquiry>,
    pub steps: Vec<(Step, Answer)>,
    /// The senders that wait. Each turn wakes them.
    pub waiters: Vec<Waker>,
    /// A step waits for something that wakes nobody.
    pub is_polling: bool,
    /// Whether it has met the others.
    pub has_joined: bool,
    pub closing: Option<Closing>,
    /// What a topic's message is packed into.
    pub scratch: Envelope,
    pub participant: Participant,
}

/// A question to other peers, which is given up if they are silent.
#[derive(Clone, Copy)]
pub(super) struct Inquiry {
    pub ticket: Ticket,
    patience: Patience,
}

impl Inquiry {
    pub fn new(ticket: Ticket) -> Self {
        Self { ticket, patience: Patience::from_now() }
    }

    /// Whether there is nobody left to wait for.
    pub fn is_over(self, state: &State) -> bool {
        let awaited = state.node.awaited(self.ticket);
        !awaited.contains(&state.node.id()) && !self.patience.lasts_for_peers(&state.participant, &awaited)
    }

    /// Only a refusal is a failure. A peer that is silent, or has gone, is passed over.
    pub fn poll(self, state: &mut State) -> Option<Result<()>> {
        self.is_over(state).then(|| {
            let answer = state.node.answer(self.ticket);
            state.node.forget(self.ticket);
            answer
                .and_then(Result::err)
                .filter(|error| error.fault != Fault::Unanswered)
                .map(refusal)
                .map_or(Ok(()), Err)
        })
    }
}

pub(super) fn now_since(started_at: Instant) -> Now {
    Now { steady_ms: started_at.elapsed().as_millis() as u64, wall_ms: now_ms() }
}

impl State {
    pub fn new(node: Node, participant: Participant, driver: Waker, started_at: Instant) -> Self {
        let (consumers, topics, handovers, searches, steps, waiters, closing, scratch) = Default::default();
        Self {
            // Room is left for the keys, and no source is 0.
            first_source: node.id() >> 1,
            node,
            driver,
            started_at,
            consumers,
            topics,
            handovers,
            searches,
            steps,
            waiters,
            is_polling: false,
            has_joined: false,
            closing,
            scratch,
            participant,
        }
    }

    pub fn now(&self) -> Now {
        now_since(self.started_at)
    }

    pub fn wake_driver(&self) {
        self.driver.wake_by_ref();
    }

    pub fn start(&mut self, step: impl FnMut(&mut Self) -> Option<Result<()>> + Send + 'static) -> Reply {
        let (answer, reply) = Reply::later();
        self.steps.push((Box::new(step), answer));
        reply
    }

    pub fn ask_all(&mut self) -> Inquiry {
        let peers = self.node.exchange().peers();
        Inquiry::new(self.node.ask(peers))
    }

    pub fn take_steps(&mut self) {
        for (mut step, answer) in std::mem::take(&mut self.steps) {
            match step(self) {
                Some(outcome) => answer.give(outcome),
                None => self.steps.push((step, answer)),
            }
        }
    }
}
