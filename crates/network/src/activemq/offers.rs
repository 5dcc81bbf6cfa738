//! Tells ActiveMQ what is wanted on this side, in the advisories that its bridge listens for.
//!
//! The durable subscriptions that it keeps for this broker are in notes, each keyed by its topic, so that one whose
//! demand ends while the link is down is still removed.

use std::collections::HashMap;

use trunkline_broker::{Client, WantKind};
use trunkline_message::Address;
use trunkline_openwire::{
    BrokerId, Command, ConsumerId, ConsumerInfo, DataStructure, DestinationInfo, DestinationOperation, MessageDispatch,
    MessageId, ProducerId, RemoveInfo, RemoveSubscriptionInfo, WireMessage,
};

use super::mirrors::PRESUMED_MS;
use super::pact::Pact;
use super::selectors::is_portable;
use super::{ADVISORY_PREFIX, PATH_MAX, Shared};
use crate::Wanted;
use crate::openwire::Channel;

const CLIENT_ID: &str = "Trunkline";

/// A temporary destination is offered together with a consumer of it. Topics have no selector, so that a message
/// crosses once for all their subscribers.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
struct Offer {
    destination: Address,
    selector: Option<String>,
    is_durable: bool,
}

impl Offer {
    fn plain(destination: &Address, is_durable: bool) -> Self {
        Self { destination: destination.clone(), selector: None, is_durable }
    }
}

pub(super) struct Offers {
    /// The peer's consumer of advisories.
    listener: ConsumerId,
    /// Each with the number of the consumer that stands for it.
    made: HashMap<Offer, i64>,
    /// Offers that stand until a time, since the demand for them may not be known yet.
    presumed: HashMap<Offer, u64>,
    last_number: i64,
    pub is_stale: bool,
}

/// All that an offer is written with.
pub(super) struct Desk<'a> {
    pub pact: &'a Pact,
    pub shared: &'a Shared,
    pub client: &'a mut Client,
    pub channel: &'a mut Channel,
    pub out: &'a mut Vec<u8>,
}

impl Offers {
    pub fn new(listener: ConsumerId, pact: &Pact, client: &mut Client) -> Self {
        let (prefix, until_ms) = (pact.note_prefix("offered"), client.now_ms() + PRESUMED_MS);
        let topics = client
            .notes(&prefix)
            .into_iter()
            .map(|(key, _)| Address::topic(String::from_utf8_lossy(&key[prefix.len()..])))
            .filter(|topic| pact.admits(topic));
        let presumed = topics.map(|topic| (Offer::plain(&topic, true), until_ms)).collect();
        Self { listener, made: HashMap::new(), presumed, last_number: 0, is_stale: true }
    }

    pub fn expire(&mut self, now_ms: u64) {
        self.is_stale |= self.presumed.extract_if(|_, until_ms| *until_ms <= now_ms).count() > 0;
    }

    /// Offers the destination for a reply ahead of its request, unless the peer knows of it.
    pub fn precede(&mut self, reply_to: &Address, desk: &mut Desk<'_>) -> Result<(), String> {
        let offer = Offer::plain(reply_to, false);
        if self.made.contains_key(&offer)
            || !desk.pact.admits(reply_to)
            || desk.shared.mirrored.lock().contains_key(reply_to)
        {
            return Ok(());
        }
        self.presumed.insert(offer.clone(), desk.client.now_ms() + PRESUMED_MS);
        self.make(offer, Vec::new(), desk)
    }

    pub fn reconcile(&mut self, demand: &[Wanted], desk: &mut Desk<'_>) -> Result<(), String> {
        self.is_stale = false;
        let mut wanted = offers_for(demand, desk);
        self.presumed.retain(|offer, _| !wanted.contains_key(offer));
        wanted.extend(self.presumed.keys().map(|offer| (offer.clone(), Vec::new())));
        let is_wanted = |topic: &Address, is_durable| wanted.contains_key(&Offer::plain(topic, is_durable));
        let stays = |offer: &Offer| match (offer.destination.kind.is_topic(), offer.is_durable) {
            // Its other subscribers are served by it too, and would lose its backlog.
            (true, true) => is_wanted(&offer.destination, true) || is_wanted(&offer.destination, false),
            // A conduit would merge the durable offer into this one, and keep nothing while the link is down.
            (true, false) if desk.pact.is_conduit && is_wanted(&offer.destination, true) => false,
            _ => wanted.contains_key(offer),
        };
        let ended: Vec<_> = self.made.extract_if(|offer, _| !stays(offer)).collect();
        // A queue's consumers go last, so that a conduit for those that replace them is never closed.
        let (topics, queues): (Vec<_>, Vec<_>) =
            ended.into_iter().partition(|(offer, _)| offer.destination.kind.is_topic());
        topics.into_iter().try_for_each(|(offer, number)| self.withdraw(&offer, number, desk))?;
        let mut new: Vec<_> = wanted.into_iter().filter(|(offer, _)| !self.made.contains_key(offer)).collect();
        new.sort_by_key(|(offer, _)| !offer.is_durable);
        for (offer, path) in new {
            if !self.made.contains_key(&Offer::plain(&offer.destination, true)) {
                self.make(offer, path, desk)?;
            }
        }
        queues.into_iter().try_for_each(|(offer, number)| self.withdraw(&offer, number, desk))
    }

    fn make(&mut self, offer: Offer, path: Vec<BrokerId>, desk: &mut Desk<'_>) -> Result<(), String> {
        let broker_path = Some(path).filter(|path| !path.is_empty());
        if offer.destination.kind.is_temporary() {
            let info = temporary(&offer, DestinationOperation::Add, desk);
            self.advise(DestinationInfo { broker_path: broker_path.clone(), ..info }, desk)?;
        } else if offer.is_durable {
            note(&offer, Some(Vec::new()), desk)?;
        }
        let number = self.last_number + 1;
        let info = ConsumerInfo {
            consumer_id: consumer_id(number, desk),
            destination: Some(offer.destination.clone()),
            selector: offer.selector.clone(),
            client_id: Some(CLIENT_ID.into()),
            subscription_name: offer.is_durable.then(|| subscription_name(&offer, desk)),
            broker_path,
            ..ConsumerInfo::default()
        };
        self.made.insert(offer, number);
        self.advise(info, desk)
    }

    fn withdraw(&mut self, offer: &Offer, number: i64, desk: &mut Desk<'_>) -> Result<(), String> {
        if offer.is_durable {
            note(offer, None, desk)?;
            let (client_id, subscription_name) = (Some(CLIENT_ID.into()), Some(subscription_name(offer, desk)));
            let connection_id = Some(desk.channel.connection.clone());
            return self.advise(RemoveSubscriptionInfo { connection_id, subscription_name, client_id }, desk);
        }
        let object_id = Some(consumer_id(number, desk).into());
        self.advise(RemoveInfo { object_id, last_delivered_sequence_id: 0 }, desk)?;
        if offer.destination.kind.is_temporary() {
            self.advise(temporary(offer, DestinationOperation::Remove, desk), desk)?;
        }
        Ok(())
    }

    /// ActiveMQ's bridge takes any dispatch for an advisory, and looks only at its subject.
    fn advise(&mut self, subject: impl Into<Command<'static>>, desk: &mut Desk<'_>) -> Result<(), String> {
        self.last_number += 1;
        let destination = Some(Address::topic([ADVISORY_PREFIX, "Consumer"].concat()));
        let message = WireMessage {
            message_id: MessageId::new(ProducerId { session: 2, ..desk.channel.producer() }, self.last_number),
            destination: destination.clone(),
            data_structure: Some(DataStructure::command(subject)),
            ..WireMessage::default()
        };
        let consumer_id = self.listener.clone();
        desk.channel
            .tell(MessageDispatch { consumer_id, destination, message: Some(message), redelivery_counter: 0 }, desk.out)
    }
}

/// Each with the shortest path of those that want it. A link between Trunklines counts as a broker in that.
fn offers_for(demand: &[Wanted], desk: &Desk<'_>) -> HashMap<Offer, Vec<BrokerId>> {
    let (mut offers, mirrored) = (HashMap::<_, Vec<_>>::new(), desk.shared.mirrored.lock());
    for Wanted { id, want, hops } in demand {
        let destination = &want.destination;
        let mut path = match want.kind {
            WantKind::Temporary => mirrored.get(destination).cloned().unwrap_or_default(),
            _ if destination.kind.is_temporary() => continue,
            _ => want.via.iter().map(|id| BrokerId { value: id.as_str().into() }).collect(),
        };
        path.extend(std::iter::repeat_n(BrokerId { value: id.0.to_string().into() }, PATH_MAX.min(*hops as usize)));
        let is_for_peer = path.len() < desk.pact.consumer_ttl && !path.contains(&desk.pact.peer_id);
        if !is_for_peer || !desk.pact.admits(destination) || !may_be_told(destination, desk.client) {
            continue;
        }
        let selector = want.selector.clone().filter(|text| !destination.kind.is_topic() && is_portable(text));
        let offer = Offer { selector, ..Offer::plain(destination, want.kind == WantKind::Durable) };
        if offers.get(&offer).is_none_or(|known| path.len() < known.len()) {
            offers.insert(offer, path);
        }
    }
    offers
}

/// The peer's user needs the right to the advisory that it would have had from another ActiveMQ.
fn may_be_told(destination: &Address, client: &Client) -> bool {
    let kind = if destination.kind.is_topic() { "Topic" } else { "Queue" };
    client.may_read(&Address::topic(format!("{ADVISORY_PREFIX}Consumer.{kind}.{}", destination.name)))
}

fn consumer_id(number: i64, desk: &Desk<'_>) -> ConsumerId {
    ConsumerId { session: 2, value: number, ..desk.channel.consumer() }
}

fn subscription_name(offer: &Offer, desk: &Desk<'_>) -> String {
    format!("{CLIENT_ID}_{}_{}", desk.pact.own_name, offer.destination.name)
}

fn temporary(offer: &Offer, operation: DestinationOperation, desk: &Desk<'_>) -> DestinationInfo {
    let (connection_id, destination) = (Some(desk.channel.connection.clone()), Some(offer.destination.clone()));
    DestinationInfo { connection_id, destination, operation, ..DestinationInfo::default() }
}

fn note(offer: &Offer, value: Option<Vec<u8>>, desk: &mut Desk<'_>) -> Result<(), String> {
    let key = [&desk.pact.note_prefix("offered"), offer.destination.name.as_bytes()].concat();
    desk.client.put_note(key, value).map_err(|error| error.to_string())
}
