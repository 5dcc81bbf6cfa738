//! The half of a link that sends to ActiveMQ: it follows the peer's advisories, and forwards what they call for.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use tokio::sync::watch;
use trunkline_broker::{BrokerError, Client, ConsumerId, Delivery, Outcome, Receipt};
use trunkline_message::{Address, Serial};
use trunkline_openwire::{
    AckType, BrokerId, Command, ConsumerInfo, DataStructure, DestinationInfo, DestinationOperation, Frame, Identity,
    JavaException, MessageAck, WireMessage,
};

use super::holders::Holders;
use super::mirrors::Mirrors;
use super::offers::{Desk, Offers};
use super::pact::Pact;
use super::recent::Recent;
use super::replies::Replies;
use super::taps::{Return, Taps, may_cross};
use super::{ADVISORY_PREFIX, Shared};
use crate::Wanted;
use crate::openwire::{Channel, refusal};
use crate::pump::OUTPUT_BYTES_MAX;

const ADVISORY_PREFETCH: i32 = 1000;

/// A delivery with its tap, and the queue that it came from.
type Taken = (ConsumerId, Option<Address>, Delivery);

/// A message that the peer has yet to confirm, with each delivery of it.
struct Unconfirmed {
    is_temporary: bool,
    deliveries: Vec<(ConsumerId, Receipt)>,
}

pub(super) struct Forwarding<'a> {
    pact: Arc<Pact>,
    shared: &'a Shared,
    links: watch::Receiver<()>,
    pub holders: Holders,
    pub mirrors: Mirrors<'a>,
    taps: Taps,
    replies: Replies,
    waiting: VecDeque<Taken>,
    unacknowledged_advisories: i32,
    last_number: i64,
    unconfirmed: HashMap<i32, Unconfirmed>,
    /// The tap that brought each topic message, and the request that carried it.
    recent: Recent<(Serial, Address), (ConsumerId, i32)>,
}

impl<'a> Forwarding<'a> {
    pub fn new(pact: Arc<Pact>, shared: &'a Shared, client: &mut Client) -> Self {
        let mut forwarding = Self {
            holders: Holders::restore(&pact, client),
            mirrors: Mirrors::new(shared),
            shared,
            links: shared.changes(),
            taps: Taps::default(),
            replies: Replies::default(),
            waiting: VecDeque::new(),
            unacknowledged_advisories: 0,
            last_number: 0,
            unconfirmed: HashMap::new(),
            recent: Recent::default(),
            pact,
        };
        // At once, so that a restored subscription has a tap to go with if the peer no longer lists it.
        forwarding.reconcile(false, client);
        forwarding
    }

    /// The request for the peer's advisories. Consumers of temporary destinations come under queues and topics.
    pub fn listener(&self, channel: &Channel) -> Option<ConsumerInfo> {
        let terms = &self.pact.terms;
        let topics = &["Consumer.>", "TempQueue", "TempTopic"][..if terms.temporary { 3 } else { 1 }];
        let names: Vec<_> = topics.iter().map(|name| [ADVISORY_PREFIX, name].concat()).collect();
        (!terms.static_only).then(|| ConsumerInfo {
            consumer_id: channel.consumer(),
            destination: Some(Address::topic(names.join(","))),
            prefetch_size: ADVISORY_PREFETCH,
            dispatch_async: true,
            ..ConsumerInfo::default()
        })
    }

    /// Follows an advisory, and returns the acknowledgement that is due, if one is.
    pub fn heed(
        &mut self,
        advisory: &WireMessage<'_>,
        channel: &Channel,
        client: &mut Client,
    ) -> Result<Option<MessageAck>, BrokerError> {
        if let Some(DataStructure::Command(subject)) = &advisory.data_structure {
            self.follow(subject, client)?;
        }
        self.unacknowledged_advisories += 1;
        Ok((self.unacknowledged_advisories >= ADVISORY_PREFETCH / 2).then(|| MessageAck {
            destination: advisory.destination.clone(),
            consumer_id: channel.consumer(),
            ack_type: AckType::Standard,
            last_message_id: Some(advisory.message_id.clone()),
            message_count: std::mem::take(&mut self.unacknowledged_advisories),
            ..MessageAck::default()
        }))
    }

    fn follow(&mut self, subject: &Command<'_>, client: &mut Client) -> Result<(), BrokerError> {
        match subject {
            Command::ConsumerInfo(info) => {
                self.presume(info.destination.as_ref(), &info.broker_path, client);
                self.holders.add(info, &self.pact, client)?;
            }
            Command::RemoveInfo(removal) => {
                if let Some(Identity::Consumer(id)) = &removal.object_id {
                    self.holders.remove_consumer(id);
                }
            }
            Command::RemoveSubscriptionInfo(info) => {
                let name = info.subscription_name.as_deref().unwrap_or_default();
                self.holders.unsubscribe(info.client_id.as_deref(), name, client)?;
            }
            Command::DestinationInfo(DestinationInfo {
                destination: Some(address), operation, broker_path, ..
            }) => {
                let exists = *operation == DestinationOperation::Add;
                self.replies.note(address, exists);
                match exists {
                    true => self.mirror(Some(address), broker_path, false, client),
                    false => self.mirrors.remove(address),
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Makes sure of a temporary destination that is named before the peer has told of it.
    pub fn presume(&mut self, address: Option<&Address>, path: &Option<Vec<BrokerId>>, client: &mut Client) {
        self.mirror(address, path, true, client);
    }

    fn mirror(
        &mut self,
        address: Option<&Address>,
        path: &Option<Vec<BrokerId>>,
        is_presumed: bool,
        client: &mut Client,
    ) {
        let path = path.as_deref().unwrap_or_default();
        if let Some(address) =
            address.filter(|it| it.kind.is_temporary() && self.pact.admits(it) && self.pact.hears(path))
        {
            self.mirrors.add(address, [path, std::slice::from_ref(&self.pact.peer_id)].concat(), is_presumed, client);
        }
    }

    pub fn note_demand(&mut self, demand: &[Wanted]) {
        self.taps.note_demand(demand, &self.pact);
        self.holders.has_changed = true;
    }

    pub fn reconcile(&mut self, is_tick: bool, client: &mut Client) {
        self.holders.has_changed |= is_tick && self.links.borrow_and_update().has_changed();
        if std::mem::take(&mut self.holders.has_changed) || is_tick && self.taps.awaits_subscription {
            self.taps.reconcile(&self.holders, &self.pact, self.shared, client);
        }
        if is_tick {
            self.mirrors.sweep(client);
        }
    }

    pub fn take(&mut self, consumer: ConsumerId, queue: Option<Address>, deliveries: Vec<Delivery>) {
        if let Some(tap) = self.taps.by_consumer.get_mut(&consumer) {
            tap.unconfirmed_count += deliveries.len();
            self.waiting.extend(deliveries.into_iter().map(|delivery| (consumer, queue.clone(), delivery)));
        }
    }

    /// Sends on what it has taken, and returns whether that has all gone.
    pub fn flush(&mut self, mut offers: Option<&mut Offers>, desk: &mut Desk<'_>) -> Result<bool, String> {
        while let Some(next) = self.waiting.pop_front_if(|_| desk.out.len() < OUTPUT_BYTES_MAX) {
            if !self.forward(&next, offers.as_deref_mut(), desk)? {
                self.waiting.push_front(next);
                break;
            }
        }
        Ok(self.waiting.is_empty())
    }

    /// Sends a delivery on, unless it must not go or has gone already. Returns false if it has to wait.
    fn forward(
        &mut self,
        (consumer, queue, delivery): &Taken,
        offers: Option<&mut Offers>,
        desk: &mut Desk<'_>,
    ) -> Result<bool, String> {
        let Some(returns) = self.taps.by_consumer.get(consumer).map(|tap| tap.returns) else { return Ok(true) };
        let (destination, original) = delivery.destinations(queue.as_ref());
        let outcome = match WireMessage::forwarding(&delivery.message, destination) {
            Ok(mut wire) => {
                if let Some(reply_to) = wire.reply_to.as_ref().filter(|it| it.kind.is_temporary()) {
                    offers.map_or(Ok(()), |offers| offers.precede(reply_to, desk))?;
                    if self.hears_of_replies() && self.replies.must_wait(reply_to, desk.client.now_ms()) {
                        return Ok(false);
                    }
                }
                wire.original_destination = original.cloned().or(wire.original_destination);
                self.send(wire, destination, (*consumer, returns), delivery, desk)
            }
            Err(error) => Some(unsendable(&error)),
        };
        outcome.inspect(|outcome| self.settle(&[(*consumer, delivery.receipt)], outcome, desk.client));
        Ok(true)
    }

    fn hears_of_replies(&self) -> bool {
        self.pact.terms.temporary && !self.pact.terms.static_only && self.shared.brings_replies(&self.pact.peer_id)
    }

    /// Returns the outcome, unless that waits for the peer.
    fn send(
        &mut self,
        mut wire: WireMessage<'_>,
        destination: &Address,
        (consumer, returns): (ConsumerId, Return),
        delivery: &Delivery,
        Desk { channel, out, .. }: &mut Desk<'_>,
    ) -> Option<Outcome> {
        let held = (consumer, delivery.receipt);
        let mut path = wire.broker_path.take().unwrap_or_default();
        self.last_number += 1;
        let request = self.last_number as i32;
        if destination.kind.is_topic() {
            let key = (delivery.message.envelope.serial, destination.clone());
            let earlier = self.recent.get(&key).filter(|(tap, _)| *tap != consumer).map(|(_, request)| *request);
            if let Some(unconfirmed) = earlier.and_then(|request| self.unconfirmed.get_mut(&request)) {
                unconfirmed.deliveries.push(held);
                return None;
            } else if earlier.is_some() || !self.pact.admits(destination) || !may_cross(&path, returns, &self.pact) {
                return Some(Outcome::Accepted);
            }
            self.recent.insert(key, (consumer, request));
        }
        // A longer path stays, as it is what ends a ring of static routes.
        let is_afresh = returns == Return::Afresh
            && path.len() <= 1
            && !self.shared.is_sent_unasked(destination, &self.pact.peer_id);
        if path.contains(&self.pact.peer_id) || is_afresh && !path.is_empty() {
            // An ActiveMQ that has had the message before would take it for a repeat.
            wire.renumber(channel.producer(), self.last_number);
        }
        if is_afresh {
            path.clear();
        } else {
            path.push(self.pact.own_id.clone());
        }
        (wire.producer_id, wire.broker_path) = (Some(channel.producer()), Some(path).filter(|it| !it.is_empty()));
        if let Err(error) = channel.send(&Frame::request(request, wire), out) {
            return Some(unsendable(&error));
        }
        self.unconfirmed
            .insert(request, Unconfirmed { is_temporary: destination.kind.is_temporary(), deliveries: vec![held] });
        None
    }

    /// Returns whether the request was a message's.
    pub fn confirm(&mut self, request: i32, client: &mut Client) -> bool {
        let confirmed = self.unconfirmed.remove(&request);
        confirmed.map(|it| self.settle(&it.deliveries, &Outcome::Accepted, client)).is_some()
    }

    /// A reply whose destination has gone is dropped. Any other refusal ends the link, and the message is kept.
    pub fn refuse(&mut self, request: i32, cause: &Option<JavaException>, client: &mut Client) -> Result<(), String> {
        if !self.unconfirmed.get(&request).is_some_and(|it| it.is_temporary) {
            return Err(refusal(cause));
        }
        let deliveries = self.unconfirmed.remove(&request).map(|it| it.deliveries).unwrap_or_default();
        self.settle(&deliveries, &Outcome::Rejected(refusal(cause).into()), client);
        Ok(())
    }

    fn settle(&mut self, deliveries: &[(ConsumerId, Receipt)], outcome: &Outcome, client: &mut Client) {
        for &(consumer, receipt) in deliveries {
            let Some(tap) = self.taps.by_consumer.get_mut(&consumer) else { continue };
            client.settle(&[receipt], outcome);
            tap.unconfirmed_count -= 1;
            if !tap.is_retired {
                client.grant(consumer, 1);
            } else if tap.unconfirmed_count == 0 {
                self.taps.close(consumer, Vec::new(), client);
            }
        }
    }

    /// What is unconfirmed was seen by no application, so it counts towards no limit on deliveries.
    pub fn close(&mut self, client: &mut Client) {
        let mut unseen: HashMap<_, Vec<_>> = HashMap::new();
        let waiting = self.waiting.drain(..).map(|(consumer, _, delivery)| (consumer, delivery.receipt));
        for (consumer, receipt) in self.unconfirmed.drain().flat_map(|(_, it)| it.deliveries).chain(waiting) {
            unseen.entry(consumer).or_default().push(receipt);
        }
        unseen.into_iter().for_each(|(consumer, receipts)| self.taps.close(consumer, receipts, client));
    }
}

fn unsendable(error: &dyn std::fmt::Display) -> Outcome {
    let reason = format!("the message cannot be forwarded to ActiveMQ: {error}");
    tracing::warn!(reason, "a message is rejected");
    Outcome::Rejected(reason.into())
}
