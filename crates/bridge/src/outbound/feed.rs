//! An outlet's consumer. A topic's message is done with once it is written, and a queue's once readers have it.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use trunkline_broker::{
    BrokerError, Client, ConsumerId, Event, Gate, Outcome, Receipt, Subscribe, Subscription, SubscriptionName,
};
use trunkline_dds::{Guid, SequenceNumber};
use trunkline_message::{Address, AddressKind, Message, Serial};

use super::Writers;
use crate::Direction;
use crate::fields::SOURCE_TOPIC;
use crate::limits::{OUTLET_CREDIT, TICK};
use crate::link::{Link, client_id};
use crate::turn::Turn;

pub(super) enum Fate {
    Written,
    Expired,
    Unfit(String),
}

/// A queue's messages that were written in one turn.
struct Unconfirmed {
    receipts: Vec<Receipt>,
    position: Vec<SequenceNumber>,
    generation: u64,
    /// The readers that had answered by then. One of them has to outlast the wait.
    witnesses: Vec<Guid>,
}

pub(super) struct Feed {
    link: Arc<Link>,
    address: Address,
    consumer: Option<ConsumerId>,
    is_gate_open: bool,
    /// Those that came by the gate have no receipt.
    waiting: VecDeque<(Arc<Message>, Option<Receipt>)>,
    strays: HashSet<Serial>,
    written: Vec<Receipt>,
    witnesses: Vec<Guid>,
    unconfirmed: VecDeque<Unconfirmed>,
}

impl Feed {
    pub fn new(link: Arc<Link>, address: Address) -> Self {
        let (waiting, strays, written, witnesses, unconfirmed) = Default::default();
        Self { link, address, consumer: None, is_gate_open: false, waiting, strays, written, witnesses, unconfirmed }
    }

    pub fn is_queue(&self) -> bool {
        self.address.kind == AddressKind::Queue
    }

    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty() && self.unconfirmed.is_empty()
    }

    /// Its consumer is gone, and the broker has taken back what that held.
    pub fn forget(&mut self) {
        *self = Self::new(self.link.clone(), self.address.clone());
    }

    /// Subscribes. A queue is consumed from only while it has a reader, so that its messages wait for one.
    pub fn attach(
        &mut self,
        client: &mut Client,
        gate: &Gate,
        writers: &mut Writers,
        turn: &mut Turn<'_>,
    ) -> Result<(), BrokerError> {
        if self.is_queue() {
            self.witnesses = writers.witnesses(turn);
            if self.witnesses.is_empty() {
                self.confirm(client, writers, turn);
                self.give_back(client, writers);
            }
        }
        if self.consumer.is_none() && !(self.is_queue() && self.witnesses.is_empty()) {
            let consumer = client.subscribe(&self.request(client)).inspect_err(|_| turn.wake_at(turn.now + TICK))?;
            (self.consumer, self.is_gate_open) = (Some(consumer), false);
        }
        if !std::mem::replace(&mut self.is_gate_open, true) {
            gate.open(&self.link.host.broker);
        }
        for message in gate.take_strays() {
            if !self.is_queue() {
                self.strays.insert(message.envelope.serial);
                self.waiting.push_back((message, None));
            }
        }
        Ok(())
    }

    fn request(&self, client: &Client) -> Subscribe {
        let (route, mut request) = (&self.link.route, Subscribe::new(self.address.clone(), OUTLET_CREDIT));
        request.selector.clone_from(&route.selector);
        if !self.is_queue() {
            let name = SubscriptionName::of_outlet(format!("DDS {}", client.connection_id()));
            (request.subscription, request.no_local) =
                (Some(Subscription { name, durable: false, shared: false }), true);
        } else if route.direction == Direction::Both {
            let own = client_id(self.link.domain, &self.link.topic).replace('\'', "''");
            let not_own = format!("({SOURCE_TOPIC} IS NULL OR {SOURCE_TOPIC} <> '{own}')");
            request.selector =
                Some(request.selector.map_or(not_own.clone(), |selector| format!("({selector}) AND {not_own}")));
        }
        request
    }

    fn give_back(&mut self, client: &mut Client, writers: &mut Writers) {
        if let Some(consumer) = self.consumer.take() {
            client.close_consumer(consumer, self.waiting.drain(..).filter_map(|(_, receipt)| receipt).collect());
            self.unconfirmed.clear();
            writers.abandon_sample();
        }
    }

    pub fn put_first(&mut self, messages: impl DoubleEndedIterator<Item = Arc<Message>>) {
        messages.rev().for_each(|message| self.waiting.push_front((message, None)));
    }

    /// Deliveries are fetched only when none waits, so that the rest stay where the broker can page them out.
    pub fn first(&mut self, client: &mut Client) -> Option<Arc<Message>> {
        while self.waiting.is_empty() {
            let Event::Deliveries { deliveries, .. } = client.next_event()? else { continue };
            for delivery in deliveries {
                if !self.strays.is_empty() && self.strays.remove(&delivery.message.envelope.serial) {
                    self.settle(&[delivery.receipt], &Outcome::Accepted, client);
                } else {
                    self.waiting.push_back((delivery.message, Some(delivery.receipt)));
                }
            }
        }
        self.waiting.front().map(|(message, _)| message.clone())
    }

    pub fn finish_first(&mut self, fate: Fate, client: &mut Client) {
        let Some((_, Some(receipt))) = self.waiting.pop_front() else { return };
        match fate {
            _ if !self.is_queue() => self.settle(&[receipt], &Outcome::Accepted, client),
            Fate::Written => self.written.push(receipt),
            Fate::Expired => self.settle(&[receipt], &Outcome::Expired, client),
            Fate::Unfit(cause) => self.settle(&[receipt], &Outcome::Rejected(cause.into()), client),
        }
    }

    /// Acknowledges what readers now have. If all that were to have it are gone, the queue gets it back.
    pub fn confirm(&mut self, client: &mut Client, writers: &mut Writers, turn: &mut Turn<'_>) {
        if !self.written.is_empty() {
            let (receipts, witnesses) = (std::mem::take(&mut self.written), self.witnesses.clone());
            self.unconfirmed.push_back(Unconfirmed {
                receipts,
                position: writers.position(),
                generation: writers.generation,
                witnesses,
            });
        }
        while let Some(first) = self.unconfirmed.front() {
            // A reader that goes stops being waited for, so who is left is asked after that.
            let is_delivered = first.generation != writers.generation || writers.have_delivered(&first.position, turn);
            let is_present = |reader: &Guid| self.link.participant().endpoint(*reader).is_some();
            if !first.witnesses.iter().any(is_present) {
                self.give_back(client, writers);
                return turn.waker.wake_by_ref();
            }
            match self.unconfirmed.pop_front_if(|_| is_delivered) {
                Some(done) => self.settle(&done.receipts, &Outcome::Accepted, client),
                None => return turn.wake_at(turn.now + TICK),
            }
        }
    }

    fn settle(&self, receipts: &[Receipt], outcome: &Outcome, client: &mut Client) {
        client.settle(receipts, outcome);
        self.consumer.inspect(|consumer| client.grant(*consumer, receipts.len() as u32));
    }
}
