//! Takes a peer's messages into the broker's queues. The peer owns each until it is synced here.

use std::collections::{BTreeMap, VecDeque};

use trunkline_broker::{Broker, BrokerError, Client, Origin, Outgoing, Sent, Ticket};
use trunkline_message::Address;
use trunkline_peer::frame::{Command, Credit, Lease, Outcome, Role, Settle, Want};
use trunkline_peer::limits::CONSUMERS_MAX;

use super::{is_passing, refusal};

/// Messages of one queue that a peer may have on their way here.
const CREDIT: u32 = 2048;

#[derive(Default)]
pub(super) struct Intakes {
    by_number: BTreeMap<u64, Intake>,
    last_number: u64,
    settled: Vec<Settle>,
}

struct Intake {
    address: Address,
    has_consumers: bool,
    waiting: VecDeque<Lease>,
    /// That of the first that waits, while the broker looks for room.
    parked: Option<Ticket>,
    /// The broker has refused the first for now, and is asked again at the next review.
    is_resting: bool,
}

impl Intake {
    /// Of several brokers, a sender prefers one that has a consumer.
    fn want(&self, consumer: u64) -> Command {
        let (destination, priority) = (self.address.to_string(), self.has_consumers.into());
        Command::Want(Want { consumer, destination, role: Role::Store, priority, ..Want::default() })
    }

    fn finish_first(&mut self, result: Result<(), BrokerError>) -> Option<Settle> {
        let (outcome, reason) = match result {
            Ok(()) => (Outcome::Accepted, None),
            Err(error) if is_passing(&error) => {
                self.is_resting = true;
                return None;
            }
            Err(BrokerError::NoSuchDestination(_)) if self.address.kind.is_temporary() => (Outcome::Expired, None),
            Err(error) => {
                tracing::warn!(
                    "DDS: a peer's message goes to its dead-letter queue: {}",
                    error.to_string().escape_debug()
                );
                (Outcome::Rejected, Some(refusal(&error).cause))
            }
        };
        Some(Settle { outcome, loans: vec![self.waiting.pop_front()?.loan], reason })
    }
}

fn has_consumers(broker: &Broker, address: &Address) -> bool {
    broker.destination(address).is_ok_and(|report| report.counts.consumers > 0)
}

impl Intakes {
    /// Returns what to tell the peer. Without the right to send there, the peer keeps its messages.
    pub fn open(&mut self, address: Address, client: &mut Client, broker: &Broker) -> Vec<Command> {
        let is_known = self.by_number.values().any(|intake| intake.address == address);
        if is_known || address.kind.is_topic() || self.by_number.len() >= CONSUMERS_MAX {
            return Vec::new();
        }
        if let Err(error) = client.prepare_to_send(&address) {
            tracing::warn!("DDS: a peer's messages are not taken: {}", error.to_string().escape_debug());
            return Vec::new();
        }
        self.last_number += 1;
        let (consumer, has_consumers) = (self.last_number, has_consumers(broker, &address));
        let intake = Intake { address, has_consumers, waiting: VecDeque::new(), parked: None, is_resting: false };
        let commands = vec![intake.want(consumer), Command::Credit(Credit { consumer, count: CREDIT })];
        self.by_number.insert(consumer, intake);
        commands
    }

    pub fn close(&mut self, address: &Address) -> Option<Command> {
        let (consumer, _) = self.by_number.extract_if(.., |_, intake| intake.address == *address).next()?;
        Some(Command::Leave(consumer))
    }

    pub fn add(&mut self, lease: Lease) {
        let within_credit = |intake: &&mut Intake| intake.waiting.len() < CREDIT as usize;
        if let Some(intake) = self.by_number.get_mut(&lease.loan.consumer).filter(within_credit) {
            intake.waiting.push_back(lease);
        }
    }

    pub fn review(&mut self, broker: &Broker, send: &mut impl FnMut(Command)) {
        for (&consumer, intake) in &mut self.by_number {
            intake.is_resting = false;
            if has_consumers(broker, &intake.address) != intake.has_consumers {
                intake.has_consumers = !intake.has_consumers;
                send(intake.want(consumer));
            }
        }
    }

    pub fn handle_unparked(&mut self, ticket: Ticket, result: Result<(), BrokerError>) {
        if let Some(intake) = self.by_number.values_mut().find(|intake| intake.parked == Some(ticket)) {
            intake.parked = None;
            self.settled.extend(intake.finish_first(result));
        }
    }

    /// Sends what waits, and returns what to tell the peer once that is on disk.
    pub fn store(&mut self, client: &mut Client) -> Vec<Command> {
        for intake in self.by_number.values_mut() {
            while let Some(first) = intake.waiting.front().filter(|_| intake.parked.is_none() && !intake.is_resting) {
                intake.is_resting = client.paused_until_ms().is_some();
                if intake.is_resting {
                    break;
                }
                // A peer that missed the confirmation lends the message again, and the broker knows it by this.
                let (envelope, address) = (first.envelope.clone(), intake.address.clone());
                let producer = client.producer(format!("dds/{:x}/{address}", envelope.source).as_bytes());
                let origin = (envelope.source != 0).then_some(Origin { producer, sequence: envelope.serial });
                let message = envelope.into_message(address, client.next_serial(), client.now_ms());
                match client.send(Outgoing { origin, is_awaited: true, ..message.into() }) {
                    Ok(Sent::Parked(ticket)) => intake.parked = Some(ticket),
                    sent => self.settled.extend(intake.finish_first(sent.map(drop))),
                }
            }
        }
        let mut counts = BTreeMap::<u64, u32>::new();
        self.settled
            .iter()
            .flat_map(|settle| &settle.loans)
            .for_each(|loan| *counts.entry(loan.consumer).or_default() += 1);
        let credits = counts.into_iter().map(|(consumer, count)| Command::Credit(Credit { consumer, count }));
        // The exchange joins settlements that are alike.
        self.settled.drain(..).map(Command::Settle).chain(credits).collect()
    }
}
