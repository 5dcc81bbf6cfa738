//! A peer's queues, with no socket, thread or clock: frames and the time go in, and frames come out.

mod channel;
mod consuming;
mod exchange;
mod inbox;
mod ledger;
mod outbox;
mod queue;
mod temporaries;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use trunkline_message::Address;
use trunkline_store::{Index, Log};

pub use self::consuming::{Claim, Notice};
pub use self::exchange::{Event, Exchange};
use self::inbox::Inbox;
pub use self::inbox::Tag;
pub use self::ledger::Snapshot;
use self::outbox::Outbox;
pub use self::outbox::{Batch, Tally};
pub use self::queue::{Held, Place, Window};
use crate::frame::{Answer, Command, Frame, PeerId};
use crate::{Envelope, Error, Fault, Result};

/// Leases run on a clock that never jumps. Delays and expiry are times of day.
#[derive(Debug, Clone, Copy)]
pub struct Now {
    pub steady_ms: u64,
    pub wall_ms: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Ticket(u64);

struct Question {
    awaited: BTreeSet<PeerId>,
    refusal: Option<Error>,
}

pub struct Node {
    exchange: Exchange,
    outbox: Outbox,
    inboxes: BTreeMap<u64, Inbox>,
    notices: VecDeque<Notice>,
    questions: BTreeMap<u64, Question>,
    /// The questions of others, which are answered once the log has what they follow.
    unanswered: Vec<(PeerId, u64)>,
    /// The temporary destinations that it knows of.
    owners: BTreeMap<Address, PeerId>,
    last_number: u64,
}

impl Node {
    /// It goes on with what the log holds.
    pub fn new(id: PeerId, lease: Duration, log: Option<Arc<dyn Log>>, now: Now) -> Result<Self> {
        let outbox = log.map(|log| Outbox::recover(log, now.wall_ms)).transpose()?.unwrap_or_default();
        let (inboxes, notices, questions, unanswered, owners) = Default::default();
        let exchange = Exchange::new(id, None, lease);
        Ok(Self { exchange, outbox, inboxes, notices, questions, unanswered, owners, last_number: 0 })
    }

    pub fn id(&self) -> PeerId {
        self.exchange.id()
    }

    pub fn exchange(&mut self) -> &mut Exchange {
        &mut self.exchange
    }

    pub fn tally(&self) -> Tally {
        self.outbox.tally
    }

    /// How many messages have expired unconsumed since the last call.
    pub fn take_expired(&mut self) -> u64 {
        std::mem::take(&mut self.outbox.tally.expired)
    }

    /// Whether [`Self::advance`] has something to do at once.
    pub fn has_work(&self) -> bool {
        self.outbox.has_changed() || self.exchange.has_event()
    }

    pub fn is_being_consumed(&self) -> bool {
        self.outbox.is_being_consumed()
    }

    pub fn handle_frame(&mut self, frame: Frame, now: Now) {
        self.exchange.handle_frame(frame, now.steady_ms);
        self.handle_events();
    }

    /// Does all that is due, and returns how soon to call it again. An error is the log's.
    pub fn advance(&mut self, now: Now) -> Result<Duration> {
        self.exchange.handle_timeout(now.steady_ms);
        self.handle_events();
        loop {
            self.outbox.handle_timeout(now.wall_ms);
            let is_gone = |address: &Address| address.kind.is_temporary() && !self.owners.contains_key(address);
            self.outbox.dispatch(&mut self.exchange, is_gone)?;
            for (peer, subject) in self.unanswered.drain(..) {
                self.exchange.send(peer, Command::Answer(Answer { subject, refusal: None }));
            }
            self.exchange.handle_commit(self.outbox.ledger.committed());
            if !self.handle_events() {
                break;
            }
        }
        let by_wall = self.outbox.next_timeout_ms().map_or(u64::MAX, |due| due.saturating_sub(now.wall_ms));
        Ok(Duration::from_millis(self.exchange.next_timeout_ms().saturating_sub(now.steady_ms).min(by_wall)))
    }

    /// Returns whether there were any.
    fn handle_events(&mut self) -> bool {
        let mut has_any = false;
        while let Some(event) = self.exchange.poll_event() {
            has_any = true;
            match event {
                Event::Joined(peer) => self.handle_joined(peer),
                Event::Left(peer) => self.handle_left(peer),
                Event::Command(peer, command) => self.handle_command(peer, command),
            }
        }
        has_any
    }

    fn handle_joined(&mut self, peer: PeerId) {
        for address in self.owned_by(self.exchange.id()) {
            self.exchange.send(peer, Command::Own(address.to_string()));
        }
        self.inboxes.values_mut().for_each(|inbox| inbox.handle_joined(peer, &mut self.exchange));
        self.outbox.handle_joined(peer, &mut self.exchange);
    }

    fn handle_left(&mut self, peer: PeerId) {
        self.outbox.handle_left(peer);
        self.unanswered.retain(|(asker, _)| *asker != peer);
        for (&consumer, inbox) in &mut self.inboxes {
            inbox.handle_left(peer, &mut self.exchange);
            self.notices.extend(inbox.handle_browsed(peer).then_some(Notice::Browsed(consumer)));
        }
        self.owned_by(peer).iter().for_each(|address| self.forget_temporary(address));
        for question in self.questions.values_mut() {
            if question.awaited.remove(&peer) {
                question.refusal.get_or_insert(Fault::Unanswered.because("the other peer went before it answered"));
            }
        }
    }

    fn handle_command(&mut self, peer: PeerId, command: Command) {
        match command {
            Command::Want(want) => self.outbox.handle_want(peer, want, &mut self.exchange),
            Command::Credit(credit) => self.outbox.handle_credit((peer, credit.consumer), credit.count),
            Command::Settle(settle) => self.outbox.handle_settle(peer, settle),
            Command::Leave(consumer) => self.outbox.remove_taker((peer, consumer), false),
            Command::Lease(lease) => self.handle_lease(peer, *lease),
            Command::Browsed(consumer) => self.handle_browsed(peer, consumer),
            Command::Refuse(answer) => self.handle_refusal(peer, answer),
            Command::Own(destination) => self.handle_own(peer, &destination),
            Command::Disown(destination) => self.handle_disown(peer, &destination),
            Command::Considered(destination) => self.outbox.handle_considered(peer, &destination),
            Command::Ask(ticket) => self.unanswered.push((peer, ticket)),
            Command::Answer(Answer { subject, refusal }) => {
                if let Some(question) = self.questions.get_mut(&subject)
                    && question.awaited.remove(&peer)
                {
                    question.refusal = refusal.or(question.refusal.take());
                }
            }
            // These are for brokers.
            Command::Offer(_) | Command::Unsubscribe(_) => {}
        }
    }

    /// Logs messages as one record, and returns the record that a confirmation waits for.
    pub fn prepare(&mut self, envelopes: impl IntoIterator<Item = Envelope>) -> Result<(Batch, Index)> {
        let before = self.outbox.ledger.appended;
        let (batch, appended) = (self.outbox.prepare(envelopes)?, self.outbox.ledger.appended);
        self.exchange.await_record(appended);
        Ok((batch, if appended > before { appended } else { 0 }))
    }

    /// Lets consumers have them, all at once.
    pub fn release(&mut self, batch: Batch, now: Now) {
        self.outbox.release(batch, now.wall_ms);
    }

    /// The last record that is on disk.
    pub fn committed(&self) -> Index {
        self.outbox.ledger.committed()
    }

    /// Whether a broker is to have a message that was released before the last [`Self::advance`], and has yet to
    /// sync it.
    pub fn awaits_broker(&self, address: &Address, place: Place) -> bool {
        self.outbox.awaits_broker(address, place)
    }

    pub fn abandon(&mut self, batch: Batch) {
        self.outbox.abandon(batch);
    }

    /// The next message for a topic that has come due. It is held until it is [finished](Self::finish_publication).
    pub fn take_publication(&mut self) -> Option<(Address, Held)> {
        self.outbox.publications.pop_front()
    }

    pub fn finish_publication(&mut self, held: &Held) {
        self.outbox.finish(held);
    }

    pub fn snapshot(&self) -> Option<Snapshot> {
        self.outbox.ledger.snapshot()
    }

    /// Asks peers to say when they have done all that they were told.
    pub fn ask(&mut self, peers: impl IntoIterator<Item = PeerId>) -> Ticket {
        self.last_number += 1;
        let awaited: BTreeSet<_> = peers.into_iter().filter(|&peer| self.exchange.epoch(peer).is_some()).collect();
        awaited.iter().for_each(|&peer| self.exchange.send(peer, Command::Ask(self.last_number)));
        self.questions.insert(self.last_number, Question { awaited, refusal: None });
        Ticket(self.last_number)
    }

    /// `None` while some have yet to answer.
    pub fn answer(&self, ticket: Ticket) -> Option<Result<()>> {
        let question = self.questions.get(&ticket.0).filter(|question| question.awaited.is_empty())?;
        Some(question.refusal.clone().map_or(Ok(()), Err))
    }

    /// Those that have yet to answer.
    pub fn awaited(&self, ticket: Ticket) -> Vec<PeerId> {
        self.questions.get(&ticket.0).iter().flat_map(|question| &question.awaited).copied().collect()
    }

    pub fn forget(&mut self, ticket: Ticket) {
        self.questions.remove(&ticket.0);
    }

    pub fn poll_frame(&mut self) -> Option<Arc<Frame>> {
        self.exchange.poll_frame()
    }
}
