//! All that a peer has sent and still owns. A message leaves only when a consumer accepts it, or it expires.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use trunkline_message::{Address, AddressKind, Value};
use trunkline_store::Log;

use super::Exchange;
use super::ledger::Ledger;
use super::queue::{Held, Place, Queue, TakerId};
use crate::frame::{Answer, Command, Outcome, PeerId, Settle, Want};
use crate::limits::CONSUMERS_MAX;
use crate::{Entry, Envelope, Fault, Result, selector};

const DEAD_LETTER_QUEUE: &str = "ActiveMQ.DLQ";
const FAILURE_CAUSE: &str = "dlqDeliveryFailureCause";

/// Messages that are logged, and that no consumer can get yet.
#[derive(Debug, Default)]
#[must_use]
pub struct Batch(Vec<Held>);

impl Batch {
    /// Each message's place in its queue.
    pub fn places(&self) -> impl Iterator<Item = Place> {
        self.0.iter().map(Held::place)
    }
}

#[derive(Default)]
pub(super) struct Outbox {
    pub ledger: Ledger,
    queues: BTreeMap<Address, Queue>,
    takers: BTreeMap<TakerId, Address>,
    /// The queues that may have something to lend.
    changed: BTreeSet<Address>,
    /// Those that brokers have been told of, with the brokers that have yet to answer.
    offered: BTreeMap<Address, BTreeSet<PeerId>>,
    delayed: BTreeMap<(u64, u64), Held>,
    expiries: BTreeMap<(u64, Place), Address>,
    /// Messages for topics that were delayed or in a transaction, which the shell publishes.
    pub publications: VecDeque<(Address, Held)>,
    last_number: u64,
    pub tally: Tally,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Tally {
    pub held_bytes: usize,
    /// The messages that would be lost with the process.
    pub unlogged: u64,
    /// Those that no consumer took in time.
    pub expired: u64,
    /// Those that it no longer holds, for whatever reason.
    pub finished: u64,
}

fn address_of(envelope: &Envelope) -> Address {
    Address::parse(envelope.destination.as_deref().unwrap_or_default(), AddressKind::Queue)
}

impl Outbox {
    pub fn recover(log: Arc<dyn Log>, wall_ms: u64) -> Result<Self> {
        let (ledger, held) = Ledger::recover(log)?;
        let mut outbox = Self { ledger, last_number: held.last().map_or(0, |last| last.number), ..Self::default() };
        outbox.tally.held_bytes = held.iter().map(|held| held.size_bytes).sum();
        outbox.release(Batch(held), wall_ms);
        Ok(outbox)
    }

    /// Each envelope names its destination.
    pub fn prepare(&mut self, envelopes: impl IntoIterator<Item = Envelope>) -> Result<Batch> {
        let (has_log, envelopes) = (self.ledger.has_log(), Vec::from_iter(envelopes));
        // Subscribers would drop a set of which a restart had left only the persistent part.
        let keeps_sets = envelopes.iter().any(|envelope| envelope.persistent && envelope.set_size > 0);
        let hold = |envelope: Envelope| {
            self.last_number += 1;
            let is_kept = envelope.persistent || keeps_sets && envelope.set_size > 0;
            let is_logged = has_log && is_kept && !address_of(&envelope).kind.is_temporary();
            Held::new(self.last_number, envelope, is_logged)
        };
        let batch: Vec<Held> = envelopes.into_iter().map(hold).collect();
        self.ledger.add(&batch)?;
        for held in &batch {
            self.tally.held_bytes += held.size_bytes;
            self.tally.unlogged += u64::from(!held.is_logged);
        }
        Ok(Batch(batch))
    }

    pub fn release(&mut self, batch: Batch, wall_ms: u64) {
        for held in batch.0 {
            if held.envelope.delivery_ms > wall_ms {
                self.delayed.insert((held.envelope.delivery_ms, held.number), held);
            } else {
                self.enqueue(held);
            }
        }
    }

    pub fn abandon(&mut self, batch: Batch) {
        batch.0.iter().for_each(|held| self.finish(held));
    }

    fn enqueue(&mut self, held: Held) {
        let address = address_of(&held.envelope);
        if address.kind.is_topic() {
            return self.publications.push_back((address, held));
        }
        if held.envelope.expires_ms != 0 {
            self.expiries.insert((held.envelope.expires_ms, held.place()), address.clone());
        }
        self.queue(address).insert(held);
    }

    fn queue(&mut self, address: Address) -> &mut Queue {
        self.changed.insert(address.clone());
        self.queues.entry(address).or_insert_with_key(|address| Queue::new(address.clone()))
    }

    pub fn finish(&mut self, held: &Held) {
        self.tally.held_bytes -= held.size_bytes;
        self.tally.unlogged -= u64::from(!held.is_logged);
        self.tally.finished += 1;
        self.expiries.remove(&(held.envelope.expires_ms, held.place()));
        self.ledger.note_gone(held.number);
    }

    /// Whether it holds anything that a consumer which it knows could take, or has taken.
    pub fn is_being_consumed(&self) -> bool {
        !self.publications.is_empty()
            || self.queues.values().any(Queue::is_being_consumed)
            || self.offered.values().any(|brokers| !brokers.is_empty())
    }

    pub fn awaits_broker(&self, address: &Address, place: Place) -> bool {
        let is_on_offer = self.offered.get(address).is_some_and(|brokers| !brokers.is_empty());
        self.queues.get(address).is_some_and(|queue| queue.awaits_store(place, is_on_offer))
    }

    pub fn handle_considered(&mut self, broker: PeerId, destination: &str) {
        let address = Address::parse(destination, AddressKind::Queue);
        if self.offered.get_mut(&address).is_some_and(|brokers| brokers.remove(&broker)) {
            self.changed.insert(address);
        }
    }

    pub fn handle_want(&mut self, peer: PeerId, want: Want, exchange: &mut Exchange) {
        let (id, address) = ((peer, want.consumer), Address::parse(&want.destination, AddressKind::Queue));
        if let Some(taker) = self.queue_of(id).and_then(|queue| queue.takers.get_mut(&id)) {
            return taker.want.priority = want.priority;
        }
        let is_over = self.takers.len() >= CONSUMERS_MAX && self.takers_of(peer).count() >= CONSUMERS_MAX;
        let selector = match selector::parse(want.selector.as_deref()) {
            _ if is_over => Err(Fault::Limit.because(format_args!("a peer has {CONSUMERS_MAX} consumers at most"))),
            selector => selector,
        };
        match selector {
            Ok(selector) => {
                self.takers.insert(id, address.clone());
                self.queue(address).add_taker(id, want, selector);
            }
            Err(error) => exchange.send(peer, Command::Refuse(Answer { subject: id.1, refusal: Some(error) })),
        }
    }

    fn takers_of(&self, peer: PeerId) -> impl Iterator<Item = TakerId> {
        self.takers.range((peer, 0)..=(peer, u64::MAX)).map(|(&id, _)| id)
    }

    fn queue_of(&mut self, id: TakerId) -> Option<&mut Queue> {
        let address = self.takers.get(&id)?;
        self.changed.insert(address.clone());
        self.queues.get_mut(address)
    }

    pub fn handle_credit(&mut self, id: TakerId, count: u32) {
        if let Some(taker) = self.queue_of(id).and_then(|queue| queue.takers.get_mut(&id)) {
            taker.window.grant(count);
        }
    }

    pub fn handle_settle(&mut self, peer: PeerId, settle: Settle) {
        for loan in settle.loans {
            let id = (peer, loan.consumer);
            // Rejected from the dead-letter queue, a message stays on loan, so that it does not go round for ever.
            let is_last_resort = |address: &Address| &*address.name == DEAD_LETTER_QUEUE;
            if settle.outcome == Outcome::Rejected && self.takers.get(&id).is_some_and(is_last_resort) {
                continue;
            }
            let Some(held) = self.queue_of(id).and_then(|queue| queue.takers.get_mut(&id)?.lent.remove(&loan.number))
            else {
                continue;
            };
            match settle.outcome {
                Outcome::Accepted | Outcome::Expired => self.finish(&held),
                Outcome::Returned => self.take_back(held, true),
                Outcome::Rejected => self.dead_letter(held, settle.reason.as_deref()),
            }
        }
    }

    fn take_back(&mut self, held: Held, may_be_seen: bool) {
        self.enqueue(Held { deliveries: held.deliveries.saturating_add(may_be_seen.into()), ..held });
    }

    /// One that cannot be moved stays where it was.
    fn dead_letter(&mut self, held: Held, reason: Option<&str>) {
        let destination = Some(Address::queue(DEAD_LETTER_QUEUE).to_string());
        let mut letter = Envelope { destination, expires_ms: 0, ..(*held.envelope).clone() };
        letter.properties.retain(|entry| entry.name != FAILURE_CAUSE);
        letter.properties.extend(reason.map(|reason| Entry::new(FAILURE_CAUSE, Value::String(reason.into()))));
        match self.prepare([letter]) {
            Ok(batch) => {
                self.finish(&held);
                self.release(batch, u64::MAX);
            }
            Err(_) => self.take_back(held, true),
        }
    }

    pub fn remove_taker(&mut self, id: TakerId, may_have_seen: bool) {
        let lent = self.queue_of(id).map(|queue| queue.remove_taker(id));
        self.takers.remove(&id);
        lent.into_iter().flatten().for_each(|held| self.take_back(held, may_have_seen));
    }

    pub fn handle_joined(&mut self, peer: PeerId, exchange: &mut Exchange) {
        if exchange.is_broker(peer) {
            for (address, brokers) in &mut self.offered {
                brokers.insert(peer);
                exchange.send(peer, Command::Offer(address.to_string()));
            }
        }
    }

    pub fn handle_left(&mut self, peer: PeerId) {
        self.takers_of(peer).collect::<Vec<_>>().into_iter().for_each(|id| self.remove_taker(id, true));
        for (address, brokers) in &mut self.offered {
            self.changed.extend(brokers.remove(&peer).then(|| address.clone()));
        }
    }

    /// Has the next dispatch look at a queue.
    pub fn touch(&mut self, address: &Address) {
        self.changed.insert(address.clone());
    }

    pub fn has_changed(&self) -> bool {
        !self.changed.is_empty()
    }

    pub fn handle_timeout(&mut self, wall_ms: u64) {
        while let Some(first) = self.delayed.first_entry().filter(|first| first.key().0 <= wall_ms) {
            let held = first.remove();
            self.enqueue(held);
        }
        // One that is on loan is left to its consumer, and is noted here again if it comes back.
        while let Some(first) = self.expiries.first_entry().filter(|first| first.key().0 <= wall_ms) {
            let ((_, place), address) = first.remove_entry();
            if let Some(held) = self.queue(address).waiting.remove(&place) {
                self.tally.expired += 1;
                self.finish(&held);
            }
        }
    }

    /// By the wall clock.
    pub fn next_timeout_ms(&self) -> Option<u64> {
        let due = self.delayed.keys().next().map(|key| key.0);
        due.into_iter().chain(self.expiries.keys().next().map(|key| key.0)).min()
    }

    /// Lends what it can, once the log says that it may have been lent. What waits for a queue that `is_gone`
    /// goes too.
    pub fn dispatch(&mut self, exchange: &mut Exchange, is_gone: impl Fn(&Address) -> bool) -> Result<()> {
        let mut commands = Vec::new();
        for address in std::mem::take(&mut self.changed) {
            if let Some(queue) = self.queues.get_mut(&address).filter(|_| is_gone(&address)) {
                std::mem::take(&mut queue.waiting).values().for_each(|held| self.finish(held));
            }
            let Some(queue) = self.queues.get_mut(&address) else { continue };
            if !queue.waiting.is_empty() && !address.kind.is_temporary() && !self.offered.contains_key(&address) {
                let brokers = BTreeSet::from_iter(exchange.brokers());
                commands.extend(brokers.iter().map(|&broker| (broker, Command::Offer(address.to_string()))));
                self.offered.insert(address.clone(), brokers);
            }
            let is_on_offer = self.offered.get(&address).is_some_and(|brokers| !brokers.is_empty());
            queue.dispatch(is_on_offer, &mut |peer, command, lent| {
                lent.into_iter().for_each(|held| self.ledger.note_lent(held.number));
                commands.push((peer, command));
            });
            if queue.is_unused() {
                self.queues.remove(&address);
                self.offered.remove(&address);
            }
        }
        self.ledger.flush()?;
        exchange.await_record(self.ledger.appended);
        commands.into_iter().for_each(|(peer, command)| exchange.send(peer, command));
        Ok(())
    }
}
