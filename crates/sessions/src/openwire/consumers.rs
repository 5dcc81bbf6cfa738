//! Consumers: opening and closing them, dispatch, and pulls.

use std::collections::HashMap;
use std::hash::BuildHasher;
use std::time::{Duration, Instant};

use rustc_hash::{FxBuildHasher, FxHashMap};
use trunkline_broker::{Client, ConsumerId, Delivery, Subscribe, Subscription, SubscriptionName, TransactionId};
use trunkline_message::{Address, Envelope, Serial};
use trunkline_openwire::{
    self as wire, ConsumerControl, ConsumerInfo, Frame, Identity, MessageDispatch, MessageId, MessagePull, MovedTo,
    Sharing,
};

use super::{Exception, OpenWire, notices};
use crate::context::{Context, RECHECK_DELAY};
use crate::ledger::Ledger;

/// What a client reports on closing when it cannot say which messages its application has had.
const LAST_DELIVERED_UNKNOWN: i64 = -2;

pub(super) struct Consumer {
    id: wire::ConsumerId,
    destination: Address,
    is_browser: bool,
    /// Whether it is a topic's subscriber and not durable, so that what it holds ends with it.
    pub is_transient: bool,
    pub ledger: Ledger<MessageId>,
    /// The last delivery that an acknowledgement has shown to have reached the application.
    pub seen_sequence: u64,
    /// The last transaction in which it acknowledged what it was not sent.
    pub last_doomed: Option<TransactionId>,
    pull_deadline: Option<Instant>,
}

pub(super) struct Consumers {
    pub by_core_id: FxHashMap<ConsumerId, Consumer>,
    core_ids: HashMap<wire::ConsumerId, ConsumerId>,
    /// The consumer named last, which spares most acknowledgements a hash of its id.
    recent: Option<(wire::ConsumerId, ConsumerId)>,
    /// Numbers dispatches, as `brokerSequenceId`. Numbering them rather than sends keeps "the last one delivered"
    /// meaningful under priorities and redelivery.
    last_sequence: u64,
    /// The clients for .NET and C++ take `brokerSequenceId` for a part of a message's id. Under another number, NMS
    /// would reject as a duplicate what it is sent again after a failover.
    pub numbers_messages: bool,
}

/// The same on every delivery and every node, rising with the time of arrival, and all but unique.
fn message_number(envelope: &Envelope) -> i64 {
    const LOW_BITS: u32 = 20;
    let Serial { source, sequence } = envelope.serial;
    let within_ms = FxBuildHasher.hash_one(source).wrapping_add(sequence) % (1 << LOW_BITS);
    ((envelope.received_ms << LOW_BITS) | within_ms).cast_signed() & i64::MAX
}

pub(super) fn subscription_name(name: String, client: &Client) -> SubscriptionName {
    SubscriptionName { client_id: client.client_id().map(Into::into), name }
}

pub(super) fn moved_subscription(place: MovedTo<'_>) -> Option<SubscriptionName> {
    let MovedTo::Subscription { client_id, name } = place else { return None };
    Some(SubscriptionName {
        client_id: (client_id != Sharing::NO_CLIENT_ID).then(|| client_id.into()),
        name: name.into(),
    })
}

impl Consumers {
    pub fn new(now_ms: u64) -> Self {
        // Above any number that the client remembers from before a failover.
        let last_sequence = now_ms * 4096;
        Self {
            by_core_id: FxHashMap::default(),
            core_ids: HashMap::new(),
            recent: None,
            last_sequence,
            numbers_messages: false,
        }
    }

    pub fn get_mut(&mut self, id: &wire::ConsumerId) -> Option<&mut Consumer> {
        if self.recent.as_ref().is_none_or(|(recent, _)| recent != id) {
            self.recent = Some((id.clone(), *self.core_ids.get(id)?));
        }
        self.by_core_id.get_mut(&self.recent.as_ref()?.1)
    }

    pub fn open(&mut self, info: &ConsumerInfo, client: &mut Client) -> Result<(), Exception> {
        if self.core_ids.contains_key(&info.consumer_id) {
            // A failover both restores a consumer and resends the request for it.
            return Ok(());
        }
        let destination = info.destination.clone().ok_or_else(Exception::no_destination)?;
        if let Some(name) = MovedTo::read(&info.broker_path).and_then(moved_subscription) {
            return Ok(client.adopt_subscription(name, &destination, info.selector.as_deref(), info.no_local)?);
        }
        let subscription = info.subscription_name.clone().map(|name| match Sharing::read(&info.broker_path) {
            Some(Sharing { is_global: true, is_durable }) => {
                Subscription::shared(SubscriptionName { client_id: None, name }, is_durable)
            }
            Some(sharing) => Subscription::shared(subscription_name(name, client), sharing.is_durable),
            None => Subscription { name: subscription_name(name, client), durable: true, shared: false },
        });
        subscription.iter().try_for_each(|wanted| client.check_sharing(wanted))?;
        let request = Subscribe {
            selector: info.selector.clone(),
            subscription,
            no_local: info.no_local,
            retroactive: info.retroactive,
            label: Some(info.consumer_id.to_string()),
            browser: info.browser,
            exclusive: info.exclusive,
            priority: info.priority.into(),
            ..Subscribe::new(destination.clone(), info.prefetch_size.max(0).cast_unsigned())
        };
        let core_id = client.subscribe(&request)?;
        let ledger = Ledger::new(core_id, request.credit);
        let id = info.consumer_id.clone();
        self.recent = None;
        self.core_ids.insert(id.clone(), core_id);
        let is_transient =
            destination.kind.is_topic() && request.subscription.is_none() && !destination.name.contains(',');
        self.by_core_id.insert(
            core_id,
            Consumer {
                id,
                destination,
                is_browser: info.browser,
                is_transient,
                ledger,
                seen_sequence: 0,
                last_doomed: None,
                pull_deadline: None,
            },
        );
        Ok(())
    }

    pub fn ids(&self) -> impl Iterator<Item = &wire::ConsumerId> {
        self.core_ids.keys()
    }

    pub fn control(&mut self, control: &ConsumerControl, client: &mut Client) {
        if let Some(consumer) = self.get_mut(&control.consumer_id) {
            consumer.ledger.set_prefetch(control.prefetch.max(0).cast_unsigned(), client);
        }
    }

    pub fn close_on(&mut self, destination: &Address, client: &mut Client) {
        let own = self.by_core_id.values().filter(|consumer| consumer.destination == *destination);
        let own: Vec<_> = own.map(|consumer| Identity::Consumer(consumer.id.clone())).collect();
        own.iter().for_each(|id| self.close(id, LAST_DELIVERED_UNKNOWN, client));
    }

    /// Closes the consumers that `subject` covers. `last_delivered` is the highest among them.
    pub fn close(&mut self, subject: &Identity, last_delivered: i64, client: &mut Client) {
        let closing: Vec<_> = match subject {
            Identity::Consumer(id) => self.core_ids.remove(id).into_iter().collect(),
            Identity::Session(session) => {
                self.core_ids.extract_if(|id, _| id.session == session.value).map(|(_, id)| id).collect()
            }
            Identity::Connection(_) => self.core_ids.drain().map(|(_, id)| id).collect(),
            _ => return,
        };
        let closing: Vec<_> = closing.iter().filter_map(|id| self.by_core_id.remove(id)).collect();
        let last_sequence = if self.numbers_messages {
            let held = closing.iter().flat_map(|consumer| &consumer.ledger.deliveries);
            let named = held.filter(|delivery| delivery.key.broker_sequence == last_delivered);
            named.map(|delivery| delivery.sequence).max().unwrap_or(0)
        } else {
            u64::try_from(last_delivered).unwrap_or(0)
        };
        // Once the last delivery is settled, it says nothing of what other consumers have merely prefetched.
        // Counting those at each clean stop of an application would in the end make them poison.
        let is_unsettled = |consumer: &Consumer| {
            consumer.ledger.deliveries.binary_search_by_key(&last_sequence, |delivery| delivery.sequence).is_ok()
        };
        let is_telling = matches!(subject, Identity::Consumer(_)) || closing.iter().any(is_unsettled);
        for consumer in closing {
            let deliveries = &consumer.ledger.deliveries;
            let seen_sequence = match last_delivered {
                LAST_DELIVERED_UNKNOWN => u64::MAX,
                _ if is_telling => consumer.seen_sequence.max(last_sequence),
                _ => consumer.seen_sequence,
            };
            let unseen = deliveries.iter().filter(|delivery| delivery.sequence > seen_sequence);
            client.close_consumer(consumer.ledger.consumer, unseen.map(|delivery| delivery.receipt).collect());
        }
    }
}

impl OpenWire {
    pub(super) fn dispatch(
        &mut self,
        id: ConsumerId,
        queue: Option<&Address>,
        deliveries: Vec<Delivery>,
        client: &mut Client,
        out: &mut Vec<u8>,
    ) {
        let Some(consumer) = self.consumers.by_core_id.get_mut(&id) else { return };
        for delivery in deliveries {
            self.consumers.last_sequence += 1;
            let (destination, original_destination) = delivery.destinations(queue);
            let mut borrowed = Vec::new();
            let subject = notices::data_structure(&delivery.message, &mut borrowed);
            let facts = wire::Delivery {
                original_destination,
                redelivery_counter: delivery.redeliveries,
                broker_sequence: match self.consumers.numbers_messages {
                    true => message_number(&delivery.message.envelope),
                    false => self.consumers.last_sequence.cast_signed(),
                },
                group_first_for_consumer: delivery.first_in_group,
                broker_in_ms: delivery.message.envelope.received_ms,
                broker_out_ms: client.now_ms(),
                data_structure: subject.as_ref(),
                ..wire::Delivery::new(&consumer.id, destination)
            };
            match self.encoder.dispatch(&delivery.message, &facts, out) {
                Ok(message_id) => {
                    consumer.ledger.push(self.consumers.last_sequence, message_id, delivery.receipt);
                    if let Some(deadline) = consumer.pull_deadline.take() {
                        self.pulls.remove(&(deadline, id));
                    }
                }
                Err(error) => {
                    client.settle(&[delivery.receipt], &crate::undeliverable(crate::Wire::OpenWire, &error));
                    consumer.ledger.vacate(1, client);
                    if consumer.ledger.prefetch() == 0 {
                        consumer.ledger.pull(client);
                    }
                }
            }
        }
    }

    /// The empty dispatch that ends a browse or a timed pull.
    pub(super) fn dispatch_nothing(&mut self, id: ConsumerId, out: &mut Vec<u8>) {
        let Some(consumer) = self.consumers.by_core_id.get(&id) else { return };
        let (consumer_id, destination) = (consumer.id.clone(), Some(consumer.destination.clone()));
        let nothing = MessageDispatch { consumer_id, destination, message: None, redelivery_counter: 0 };
        // It cannot fail: the request for the consumer, which is larger, fitted a frame.
        let _ = self.encoder.encode(&Frame::oneway(nothing), out);
    }

    pub(super) fn pull(&mut self, pull: &MessagePull, context: &mut Context) {
        let Some(consumer) =
            self.consumers.get_mut(&pull.consumer_id).filter(|consumer| consumer.ledger.prefetch() == 0)
        else {
            return;
        };
        consumer.ledger.pull(&mut context.client);
        let id = consumer.ledger.consumer;
        // A browser waits for its next message or for its end, which look alike to it.
        let timeout = (pull.timeout_ms != 0 && !consumer.is_browser)
            .then(|| Duration::from_millis(pull.timeout_ms.max(0).cast_unsigned()));
        let deadline = timeout.and_then(|timeout| context.now.checked_add(timeout));
        if let Some(earlier) = std::mem::replace(&mut consumer.pull_deadline, deadline) {
            self.pulls.remove(&(earlier, id));
        }
        self.pulls.extend(deadline.map(|deadline| (deadline, id)));
    }

    pub(super) fn end_due_pulls(&mut self, context: &mut Context, out: &mut Vec<u8>) {
        while let Some(&(_, id)) = self.pulls.first().filter(|(deadline, _)| *deadline <= context.now) {
            self.pulls.pop_first();
            let Some(consumer) = self.consumers.by_core_id.get_mut(&id) else { continue };
            if consumer.ledger.prefetch() > 0 {
                // It was restored after a failover, and has since been given its window back.
                consumer.pull_deadline = None;
            } else if consumer.ledger.cancel_pull(&mut context.client) || !consumer.ledger.awaits_delivery() {
                consumer.pull_deadline = None;
                self.dispatch_nothing(id, out);
            } else {
                // A queue has the credit, and gives it back if it finds nothing that suits. The client has no timer.
                self.pulls.insert((*consumer.pull_deadline.insert(context.now + RECHECK_DELAY), id));
            }
        }
    }
}
