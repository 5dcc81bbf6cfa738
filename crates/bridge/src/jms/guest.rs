//! One peer as a connection of the broker. It lasts for an epoch, and dropping it returns all that the peer held.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::task::Waker;
use std::time::SystemTime;

use trunkline_broker::{Barrier, BrokerError, Client, Event, SubscriptionName};
use trunkline_message::{Address, AddressKind};
use trunkline_peer::Error;
use trunkline_peer::frame::{Answer, Command, PeerId};
use trunkline_peer::limits::CONSUMERS_MAX;
use trunkline_peer::machine::Exchange;

use super::intake::Intakes;
use super::lending::Lendings;
use super::outlet::Outlet;
use super::{Domain, refusal};
use crate::host::wall_ms;
use crate::turn::Turn;

pub(super) struct Guest {
    domain: Domain,
    peer: PeerId,
    client: Result<Client, Error>,
    lendings: Lendings,
    intakes: Intakes,
    /// The peer's temporary destinations. Only their owner may subscribe, so a topic's outlet is here too.
    temporaries: BTreeMap<Address, Option<Outlet>>,
    /// The broker's, which the peer has been told of.
    claimed: HashSet<Address>,
    /// What the next answer reports.
    failure: Option<Error>,
    /// Each leaves once all before it is on disk.
    replies: VecDeque<(Barrier, Command)>,
}

fn parse(text: &str) -> Address {
    Address::parse(text, AddressKind::Queue)
}

impl Guest {
    pub fn new(domain: Domain, peer: PeerId, waker: &Waker) -> Self {
        let client = domain.connect(format!("peer {peer:016x} in domain {}", domain.participant.domain()), waker);
        let (lendings, intakes, temporaries, claimed, replies) = Default::default();
        Self { domain, peer, client, lendings, intakes, temporaries, claimed, failure: None, replies }
    }

    /// Why it is not served, if it is not.
    pub fn exclusion(&self) -> Option<&Error> {
        self.client.as_ref().err()
    }

    /// Returns false once the connection has lost its rights.
    pub fn begin_turn(&mut self) -> bool {
        let Ok(client) = &mut self.client else { return true };
        client.begin_turn(wall_ms(SystemTime::now()));
        !self.domain.has_dismissed(client)
    }

    pub fn handle(&mut self, command: Command, exchange: &mut Exchange, mirrors: &mut HashSet<Address>) {
        let (peer, client) = match &mut self.client {
            Ok(client) => (self.peer, client),
            Err(exclusion) => {
                let answer = |subject, refusal| Answer { subject, refusal };
                return match command {
                    Command::Want(want) => {
                        exchange.send(self.peer, Command::Refuse(answer(want.consumer, Some(exclusion.clone()))));
                    }
                    Command::Offer(text) => exchange.send(self.peer, Command::Considered(text)),
                    Command::Unsubscribe(_) => self.failure = Some(exclusion.clone()),
                    Command::Ask(ticket) => {
                        exchange.send(self.peer, Command::Answer(answer(ticket, self.failure.take())))
                    }
                    _ => {}
                };
            }
        };
        let mut outcome: Result<(), BrokerError> = Ok(());
        match command {
            Command::Want(want) => {
                if let Err(error) = self.lendings.open(&want, client) {
                    let answer = Answer { subject: want.consumer, refusal: Some(refusal(&error)) };
                    exchange.send(peer, Command::Refuse(answer));
                }
            }
            Command::Credit(credit) => self.lendings.grant(credit),
            Command::Settle(settle) => outcome = self.lendings.settle(&settle, client),
            Command::Leave(consumer) => self.lendings.close(consumer, client),
            Command::Lease(lease) => self.intakes.add(*lease),
            Command::Offer(text) => {
                let (address, broker) = (parse(&text), &self.domain.host.broker);
                if address.kind.is_temporary() {
                    if mirrors.contains(&address) || !broker.has_destination(&address) {
                        return;
                    }
                    exchange.send(peer, Command::Own(text.clone()));
                    self.claimed.insert(address.clone());
                }
                self.intakes.open(address, client, broker).into_iter().for_each(|command| exchange.send(peer, command));
                exchange.send(peer, Command::Considered(text));
            }
            Command::Own(text) => {
                let address = parse(&text);
                if address.kind.is_temporary()
                    && self.temporaries.len() < CONSUMERS_MAX
                    && mirrors.insert(address.clone())
                {
                    // A network of brokers may have brought it here already.
                    let is_topic = client.create_destination(&address).is_ok() && address.kind.is_topic();
                    let outlet = is_topic.then(|| Outlet::open(&self.domain, &address, Some(client)).ok());
                    self.temporaries.insert(address, outlet.flatten());
                }
            }
            Command::Disown(text) => {
                if let Some((address, outlet)) = self.temporaries.remove_entry(&parse(&text)) {
                    outlet.into_iter().for_each(|outlet| outlet.close(client));
                    mirrors.remove(&address);
                    // If that is refused, it goes with the connection.
                    drop(client.delete_destination(&address));
                }
            }
            Command::Unsubscribe(name) => {
                outcome = client.unsubscribe(&SubscriptionName { client_id: name.client_id, name: name.name });
            }
            Command::Ask(subject) => {
                let barrier = client.barrier().map_err(|error| refusal(&error));
                let refusal = self.failure.take().or(barrier.clone().err());
                self.replies.push_back((barrier.unwrap_or_default(), Command::Answer(Answer { subject, refusal })));
            }
            Command::Browsed(_) | Command::Answer(_) | Command::Refuse(_) | Command::Considered(_) => {}
        }
        self.failure = self.failure.take().or(outcome.err().as_ref().map(refusal));
    }

    /// In a review it also looks at what no event tells of.
    pub fn end_turn(&mut self, exchange: &mut Exchange, is_review: bool, turn: &Turn<'_>) {
        let (Ok(client), peer, broker) = (&mut self.client, self.peer, &self.domain.host.broker) else { return };
        let mut send = |command| exchange.send(peer, command);
        if is_review {
            for gone in self.claimed.extract_if(|address| !broker.has_destination(address)) {
                self.intakes.close(&gone).into_iter().chain([Command::Disown(gone.to_string())]).for_each(&mut send);
            }
            self.intakes.review(broker, &mut send);
        }
        self.lendings.top_up(client);
        client.flush();
        let mut has_events = false;
        while let Some(event) = client.next_event() {
            has_events = true;
            match event {
                Event::Deliveries { consumer, queue, deliveries } => {
                    match self.temporaries.values_mut().flatten().find(|outlet| outlet.is(consumer)) {
                        Some(outlet) => outlet.add(deliveries),
                        None => self.lendings.lend(consumer, queue.as_ref(), deliveries, client, &mut send),
                    }
                }
                Event::BrowseEnded { consumer } => self.lendings.end_browse(consumer, &mut send),
                Event::Unparked { ticket, result } => self.intakes.handle_unparked(ticket, result),
                Event::Evicted => {}
            }
        }
        self.temporaries.values_mut().flatten().for_each(|outlet| outlet.write(client, turn));
        let confirmations = self.intakes.store(client);
        if !confirmations.is_empty() {
            // A barrier that fails reports an earlier acknowledgement, and the next one holds.
            let barrier = client.barrier().or_else(|_| client.barrier());
            self.replies
                .extend(barrier.into_iter().flat_map(|at| confirmations.iter().map(move |one| (at, one.clone()))));
        }
        client.flush();
        while let Some((_, reply)) = self.replies.pop_front_if(|(barrier, _)| client.has_passed(*barrier)) {
            send(reply);
        }
        if has_events {
            // Its consumers may be owed credit.
            turn.waker.wake_by_ref();
        }
    }

    pub fn leave(self, mirrors: &mut HashSet<Address>) {
        self.temporaries.keys().for_each(|address| _ = mirrors.remove(address));
    }
}
