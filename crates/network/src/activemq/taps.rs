//! The consumers here that stand for the peer's.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use trunkline_broker::{
    BrokerError, Client, ConsumerId, Receipt, Sieve, Subscribe, Subscription, SubscriptionName, WantKind, covers,
    is_wildcard,
};
use trunkline_message::{Address, Message};
use trunkline_openwire::{BrokerId, WireMessage};

use super::Shared;
use super::holders::Holders;
use super::pact::Pact;
use crate::Wanted;

/// What becomes of a queue's message that has come through the peer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Return {
    /// It stays, for a consumer here takes everything. Topics and static forwarding never return one either.
    Never,
    /// It may go back, and the peer will not send it again.
    Once,
    /// Nothing here wants it. It goes as if it were the peer's own, so that it can follow its consumer back here.
    Afresh,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
struct Shape {
    destination: Address,
    selector: Option<String>,
    is_durable: bool,
    returns: Return,
}

pub(super) struct Tap {
    pub returns: Return,
    /// Its deliveries that the peer has yet to confirm.
    pub unconfirmed_count: usize,
    /// It is no longer wanted, and closes once those are confirmed, so that they are not delivered twice.
    pub is_retired: bool,
}

#[derive(Default)]
pub(super) struct Taps {
    /// `None` for one that the broker has refused.
    by_shape: HashMap<Shape, Option<ConsumerId>>,
    pub by_consumer: HashMap<ConsumerId, Tap>,
    /// The queues and patterns that are consumed on this side, each with whether some consumer has no selector.
    consumed: HashMap<Address, bool>,
    consumed_patterns: Vec<Address>,
    /// A durable subscription is held by another link, which is probably about to end.
    pub awaits_subscription: bool,
}

/// Whether a message with this path may go to the peer.
pub(super) fn may_cross(path: &[BrokerId], returns: Return, pact: &Pact) -> bool {
    if path.contains(&pact.peer_id) { returns != Return::Never } else { path.len() < pact.message_ttl }
}

impl Taps {
    pub fn note_demand(&mut self, demand: &[Wanted], pact: &Pact) {
        self.consumed.clear();
        for want in demand.iter().map(|wanted| &wanted.want) {
            let is_peers = want.via.iter().any(|id| **id == *pact.peer_id.value);
            if !is_peers && want.kind != WantKind::Temporary && !want.destination.kind.is_topic() {
                *self.consumed.entry(want.destination.clone()).or_default() |= want.selector.is_none();
            }
        }
        self.consumed_patterns = self.consumed.keys().filter(|queue| is_wildcard(&queue.name)).cloned().collect();
    }

    fn returns(&self, queue: &Address, pact: &Pact) -> Return {
        if queue.kind.is_topic() || pact.terms.is_static(queue) {
            return Return::Never;
        }
        let mut overlapping: Vec<_> = self.consumed_patterns.iter().filter(|it| covers(it, queue)).collect();
        match is_wildcard(&queue.name) {
            true => overlapping.extend(self.consumed.keys().filter(|it| covers(queue, it))),
            false => overlapping.push(queue),
        }
        match overlapping.into_iter().filter_map(|queue| self.consumed.get(queue)).max() {
            Some(true) => Return::Never,
            Some(false) => Return::Once,
            None => Return::Afresh,
        }
    }

    /// Opens and closes taps until they are what the peer's consumers call for.
    pub fn reconcile(&mut self, holders: &Holders, pact: &Arc<Pact>, shared: &Shared, client: &mut Client) {
        let wanted = self.shapes(holders, pact, shared);
        self.awaits_subscription = false;
        // Before the old ones close, so that no topic's message falls between the two.
        for (shape, path) in &wanted {
            if !self.by_shape.contains_key(shape) {
                self.open(shape, path, pact, client);
            }
        }
        for (shape, consumer) in self.by_shape.extract_if(|shape, _| !wanted.contains_key(shape)).collect::<Vec<_>>() {
            let Some((consumer, tap)) = consumer.and_then(|id| Some((id, self.by_consumer.get_mut(&id)?))) else {
                continue;
            };
            tap.is_retired = true;
            client.revoke(consumer);
            if tap.unconfirmed_count == 0 || shape.destination.kind.is_topic() {
                self.close(consumer, Vec::new(), client);
            }
            if shape.is_durable {
                // It fails only if an operator has removed it already.
                let _ = client.unsubscribe(&subscription_name(&shape.destination, pact));
            }
        }
    }

    pub fn close(&mut self, consumer: ConsumerId, unseen: Vec<Receipt>, client: &mut Client) {
        self.by_consumer.remove(&consumer);
        client.close_consumer(consumer, unseen);
    }

    /// Each with the shortest path of the consumers that it stands for.
    fn shapes<'a>(&self, holders: &'a Holders, pact: &Pact, shared: &Shared) -> HashMap<Shape, &'a [BrokerId]> {
        let durables: HashSet<_> = holders.iter().filter(|it| it.is_durable).flat_map(|it| &it.destinations).collect();
        let plain = |destination: &Address, selector| Shape {
            destination: destination.clone(),
            selector,
            is_durable: false,
            returns: self.returns(destination, pact),
        };
        let statics = pact.terms.statics.iter().filter(|it| pact.admits(it) && !durables.contains(it));
        let mut shapes: HashMap<_, &[BrokerId]> = statics.map(|it| (plain(it, None), &[][..])).collect();
        for holder in holders.iter() {
            // Where the peer would pass a message to a broker that has a link of its own, that link serves.
            let next = holder.path.last().filter(|next| !holder.is_durable && **next != pact.peer_id);
            let is_detour = |destination| next.is_some_and(|next| shared.forwards_directly(destination, next));
            for destination in holder.destinations.iter().filter(|destination| !is_detour(destination)) {
                let mut shape = plain(destination, holder.selector.clone());
                // A second subscription would let new messages overtake the backlog of the durable one.
                if holder.is_durable || durables.contains(destination) && !self.by_shape.contains_key(&shape) {
                    (shape.selector, shape.is_durable) = (None, true);
                }
                let path = shapes.entry(shape).or_insert(&holder.path);
                *path = if holder.path.len() < path.len() { &holder.path } else { *path };
            }
        }
        shapes
    }

    fn open(&mut self, shape: &Shape, path: &[BrokerId], pact: &Arc<Pact>, client: &mut Client) {
        let Shape { destination, selector, is_durable, returns } = shape.clone();
        let (terms, is_topic, sifted) = (&pact.terms, destination.kind.is_topic(), pact.clone());
        let sift = move |message: &Message, queue: &Address| {
            sifted.admits(queue) && may_cross(&WireMessage::broker_path_of(message), returns, &sifted)
        };
        let request = Subscribe {
            selector,
            subscription: is_durable.then(|| Subscription {
                name: subscription_name(&destination, pact),
                durable: true,
                shared: false,
            }),
            no_local: is_topic,
            priority: if terms.decrease_priority { terms.priority_base.saturating_sub(path.len() as i32) } else { 0 },
            sieve: (!is_topic).then(|| Sieve::new(sift)),
            via: path.iter().chain([&pact.peer_id]).map(BrokerId::to_string).collect(),
            ..Subscribe::new(destination, pact.prefetch)
        };
        let consumer = match client.subscribe(&request) {
            Ok(consumer) => Some(consumer),
            Err(BrokerError::SubscriptionInUse(_)) => {
                self.awaits_subscription = true;
                return;
            }
            Err(error) => {
                let (peer, destination) = (&pact.peer_name, request.destination.to_string());
                tracing::warn!(
                    peer,
                    destination,
                    error = error.to_string(),
                    "cannot forward to a consumer on ActiveMQ"
                );
                None
            }
        };
        self.by_consumer.extend(consumer.map(|id| (id, Tap { returns, unconfirmed_count: 0, is_retired: false })));
        self.by_shape.insert(shape.clone(), consumer);
    }
}

fn subscription_name(topic: &Address, pact: &Pact) -> SubscriptionName {
    SubscriptionName { client_id: Some(format!("NC_{}", pact.peer_name)), name: format!("NC-DS_{}", topic.name) }
}
