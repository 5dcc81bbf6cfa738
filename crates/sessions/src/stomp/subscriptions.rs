//! SUBSCRIBE and UNSUBSCRIBE, the MESSAGE frames between them, and their acknowledgement.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::str::FromStr;

use rustc_hash::FxHashMap;
use trunkline_broker::{Client, ConsumerId, Delivery, Outcome, Receipt, Subscribe, SubscriptionName};
use trunkline_message::Address;
use trunkline_stomp::{Command, Frame, Run, Version, escaped, spell_destination, write_browse_end, write_next_message};

use super::{Refusal, Stomp};
use crate::context::Context;
use crate::ledger::{Ledger, Unsettled};

/// ActiveMQ's default prefetch sizes.
const QUEUE_PREFETCH: u32 = 1000;
const BROWSER_PREFETCH: u32 = 500;
const DURABLE_PREFETCH: u32 = 100;
const TOPIC_PREFETCH: u32 = 32_767;

/// An `ack` header holds the subscription's number in its low bits, and the delivery's above them.
const SUBSCRIPTION_BITS: u32 = 18;

/// The message id, by which 1.0 and 1.1 acknowledge.
pub(super) type AckKey = Option<Box<str>>;

#[derive(Clone, Copy, PartialEq, Eq)]
enum AckMode {
    Auto,
    Cumulative,
    Individual,
}

impl AckMode {
    fn of(frame: &Frame<'_>) -> Self {
        match frame.header("ack").as_deref().map(str::trim) {
            Some("client") => Self::Cumulative,
            Some("client-individual") => Self::Individual,
            _ => Self::Auto,
        }
    }
}

struct Subscription {
    id: Option<String>,
    escaped_id: Option<Vec<u8>>,
    number: u64,
    destination: Address,
    mode: AckMode,
    transformation: Option<Box<str>>,
    ledger: Ledger<AckKey>,
    /// The destination of the last message, and its escaped spelling.
    shown: (Address, Vec<u8>),
}

#[derive(Default)]
pub(super) struct Subscriptions {
    by_consumer: FxHashMap<ConsumerId, Subscription>,
    /// ActiveMQ lets subscriptions share an id, and programs rely on that.
    by_id: HashMap<String, Vec<ConsumerId>>,
    /// Indexed by a subscription's number. Numbers are used again, which keeps them within their bits.
    by_number: Vec<Option<ConsumerId>>,
    free_numbers: Vec<u64>,
    last_sequence: u64,
    /// Deliveries under `ack:auto` that are in the output. They are settled once it has been written.
    sent: Vec<Receipt>,
    sent_counts: Vec<(ConsumerId, u32)>,
}

pub(super) fn nack_outcome() -> Outcome {
    Outcome::Rejected("java.lang.Throwable: a STOMP consumer sent NACK".into())
}

impl Subscriptions {
    pub fn is_open(&self, consumer: ConsumerId) -> bool {
        self.by_consumer.contains_key(&consumer)
    }

    pub fn restore(&mut self, consumer: ConsumerId, delivery: Unsettled<AckKey>) {
        if let Some(subscription) = self.by_consumer.get_mut(&consumer) {
            subscription.ledger.restore(delivery);
        }
    }

    pub fn settle_sent(&mut self, client: &mut Client) {
        client.settle(&std::mem::take(&mut self.sent), &Outcome::Accepted);
        for (consumer, count) in self.sent_counts.drain(..) {
            if let Some(subscription) = self.by_consumer.get_mut(&consumer) {
                subscription.ledger.vacate(count, client);
            }
        }
    }

    fn close(&mut self, consumer: ConsumerId, client: &mut Client) {
        self.settle_sent(client);
        client.close_consumer(consumer, Vec::new());
        if let Some(closed) = self.by_consumer.remove(&consumer) {
            if let Some(Entry::Occupied(mut namesakes)) = closed.id.map(|id| self.by_id.entry(id)) {
                namesakes.get_mut().retain(|other| *other != consumer);
                if namesakes.get().is_empty() {
                    namesakes.remove();
                }
            }
            self.by_number[closed.number as usize] = None;
            self.free_numbers.push(closed.number);
        }
    }

    /// The subscription and the place in its ledger that an ACK or NACK names.
    fn find(&self, frame: &Frame<'_>, version: Version) -> Result<(ConsumerId, usize), Refusal> {
        let command = frame.command.as_str();
        let name = if version == Version::V1_2 { "id" } else { "message-id" };
        let key =
            frame.header(name).ok_or_else(|| Refusal::new(format!("{command} received without the header {name}")))?;
        let by_message_id = |consumer: &ConsumerId| {
            let deliveries = &self.by_consumer.get(consumer)?.ledger.deliveries;
            Some((*consumer, deliveries.iter().position(|delivery| delivery.key.as_deref() == Some(&key))?))
        };
        let found = match (version, frame.header("subscription")) {
            (Version::V1_2, _) => key.trim().parse().ok().and_then(|ack| self.find_by_ack(ack)),
            (_, Some(id)) => self.by_id.get(&*id).and_then(|all| all.iter().find_map(by_message_id)),
            (_, None) => self.by_consumer.keys().find_map(by_message_id),
        };
        found.ok_or_else(|| Refusal::new(format!("Unexpected {command} received for {name} [{key}]")))
    }

    fn find_by_ack(&self, ack: u64) -> Option<(ConsumerId, usize)> {
        let consumer = (*self.by_number.get((ack & ((1 << SUBSCRIPTION_BITS) - 1)) as usize)?)?;
        let deliveries = &self.by_consumer.get(&consumer)?.ledger.deliveries;
        Some((
            consumer,
            deliveries.binary_search_by_key(&(ack >> SUBSCRIPTION_BITS), |delivery| delivery.sequence).ok()?,
        ))
    }
}

impl Stomp {
    pub(super) fn subscribe(&mut self, frame: &Frame<'_>, context: &mut Context) -> Result<(), Refusal> {
        let id = frame.header("id").map(String::from);
        if id.is_none() && self.version != Version::V1_0 {
            return Err(Refusal::new("SUBSCRIBE received without a subscription id!"));
        }
        let text = frame.destination().ok_or_else(|| Refusal::new("SUBSCRIBE received without a destination"))?;
        let request = self.read_request(frame, &text, &mut context.client)?;
        let consumer = context.client.subscribe(&request)?;
        let subscriptions = &mut self.subscriptions;
        let number = subscriptions.free_numbers.pop().unwrap_or_else(|| {
            subscriptions.by_number.push(None);
            subscriptions.by_number.len() as u64 - 1
        });
        subscriptions.by_number[number as usize] = Some(consumer);
        if let Some(id) = &id {
            subscriptions.by_id.entry(id.clone()).or_default().push(consumer);
        }
        let spelling = escaped(self.version, &spell_destination(&request.destination, &self.destinations));
        let subscription = Subscription {
            escaped_id: id.as_deref().map(|id| escaped(self.version, id)),
            id,
            number,
            mode: AckMode::of(frame),
            transformation: frame.header("transformation").map(Into::into),
            ledger: Ledger::new(consumer, request.credit),
            shown: (request.destination.clone(), spelling),
            destination: request.destination,
        };
        subscriptions.by_consumer.insert(consumer, subscription);
        Ok(())
    }

    pub(super) fn unsubscribe(&mut self, frame: &Frame<'_>, context: &mut Context) -> Result<(), Refusal> {
        let client = &mut context.client;
        if let Some(name) = durable_name(frame) {
            // Under 1.0, ActiveMQ takes the subscription's name for the client id too.
            let own = SubscriptionName { client_id: client.client_id().map(Into::into), name: name.clone() };
            return match client.unsubscribe(&own) {
                Err(trunkline_broker::BrokerError::NoSuchSubscription(_)) if self.version == Version::V1_0 => {
                    Ok(client.unsubscribe(&SubscriptionName { client_id: Some(name.clone()), name })?)
                }
                result => Ok(result?),
            };
        }
        let consumer = match (frame.header("id"), frame.destination()) {
            (Some(id), _) => self.subscriptions.by_id.get(&*id).and_then(|all| all.last()).copied(),
            (None, Some(text)) if self.version == Version::V1_0 => {
                let destination = self.destinations.parse(&text, client)?;
                let all = self.subscriptions.by_consumer.iter();
                all.filter(|(_, subscription)| subscription.destination == destination)
                    .map(|(consumer, _)| *consumer)
                    .min()
            }
            _ => return Err(Refusal::new("UNSUBSCRIBE received without a subscription id!")),
        };
        self.subscriptions.close(consumer.ok_or_else(|| Refusal::new("No subscription matched."))?, client);
        Ok(())
    }

    pub(super) fn acknowledge(&mut self, frame: &Frame<'_>, context: &mut Context) -> Result<(), Refusal> {
        let is_nack = frame.command == Command::Nack;
        if is_nack && self.version == Version::V1_0 {
            return Err(Refusal::new("NACK received but connection is in v1.0 mode."));
        }
        self.transaction_of(frame)?;
        let (consumer, at) = match self.subscriptions.find(frame, self.version) {
            Ok(found) => found,
            // CMS acknowledges a message when it hands it over, and again before it commits.
            Err(_) if !is_nack && self.transaction_of(frame)?.is_some_and(|open| open.has_acknowledged(frame)) => {
                return Ok(());
            }
            Err(refusal) => return Err(refusal),
        };
        let Some(subscription) = self.subscriptions.by_consumer.get_mut(&consumer) else { return Ok(()) };
        // As in ActiveMQ, a NACK is for one message in every mode.
        let first = if subscription.mode == AckMode::Cumulative && !is_nack { 0 } else { at };
        let mut transaction = frame.transaction().and_then(|name| self.transactions.get_mut(&*name));
        let outcome = if is_nack { nack_outcome() } else { Outcome::Accepted };
        let mut claimed = Vec::new();
        subscription.ledger.take(first..at + 1, &mut context.client, |delivery, client| match &mut transaction {
            None => client.settle(&[delivery.receipt], &outcome),
            Some(transaction) if is_nack => transaction.rejected.push((consumer, delivery)),
            Some(transaction) => {
                claimed.push(delivery.receipt);
                transaction.acknowledged.push((consumer, delivery));
            }
        });
        Ok(transaction.map_or(Ok(()), |transaction| context.client.claim(transaction.id, &claimed))?)
    }

    pub(super) fn write_deliveries(
        &mut self,
        consumer: ConsumerId,
        queue: Option<&Address>,
        deliveries: Vec<Delivery>,
        client: &mut Client,
        out: &mut Vec<u8>,
    ) {
        let Self { subscriptions, destinations, version, .. } = self;
        let Some(subscription) = subscriptions.by_consumer.get_mut(&consumer) else { return };
        let is_auto = subscription.mode == AckMode::Auto;
        if is_auto {
            subscriptions.sent.reserve(deliveries.len());
            subscriptions.sent_counts.push((consumer, deliveries.len() as u32));
        }
        let mut run = Run::default();
        for delivery in &deliveries {
            let (destination, original_destination) = delivery.destinations(queue);
            if *destination != subscription.shown.0 {
                run = Run::default();
                subscription.shown =
                    (destination.clone(), escaped(*version, &spell_destination(destination, destinations)));
            }
            subscriptions.last_sequence += 1;
            let sequence = subscriptions.last_sequence;
            let has_ack_id = !is_auto && *version == Version::V1_2;
            let facts = trunkline_stomp::Delivery {
                ack: has_ack_id.then_some(sequence << SUBSCRIPTION_BITS | subscription.number),
                original_destination,
                redelivered: delivery.redeliveries > 0,
                first_for_consumer: delivery.first_in_group,
                transformation: subscription.transformation.as_deref(),
                temporaries: destinations,
                ..trunkline_stomp::Delivery::new(*version, &subscription.shown.1, subscription.escaped_id.as_deref())
            };
            match write_next_message(out, &delivery.message, &facts, &mut run) {
                Ok(()) if is_auto => subscriptions.sent.push(delivery.receipt),
                Ok(()) => subscription.ledger.push(
                    sequence,
                    (!has_ack_id).then(|| delivery.message.id().into()),
                    delivery.receipt,
                ),
                Err(error) => {
                    client.settle(&[delivery.receipt], &crate::undeliverable(crate::Wire::Stomp, &error));
                    subscription.ledger.vacate(u32::from(!is_auto), client);
                }
            }
        }
    }

    pub(super) fn write_browse_end(&self, consumer: ConsumerId, out: &mut Vec<u8>) {
        if let Some(subscription) = self.subscriptions.by_consumer.get(&consumer) {
            let spelling = escaped(self.version, &spell_destination(&subscription.destination, &self.destinations));
            write_browse_end(
                out,
                &trunkline_stomp::Delivery::new(self.version, &spelling, subscription.escaped_id.as_deref()),
            );
        }
    }

    fn read_request(
        &mut self,
        frame: &Frame<'_>,
        destination: &str,
        client: &mut Client,
    ) -> Result<Subscribe, Refusal> {
        let destination = self.destinations.parse(destination, client)?;
        let is_set = |name: &str| frame.header(name).is_some_and(|value| value.trim().eq_ignore_ascii_case("true"));
        let (is_topic, browser, durable) = (destination.kind.is_topic(), is_set("browser"), durable_name(frame));
        if browser && self.version == Version::V1_0 {
            return Err(Refusal::new("Queue Browser feature only valid for Stomp v1.1+ clients!"));
        } else if durable.is_some() && !is_topic {
            return Err(Refusal::new("Invalid Subscription: cannot durably subscribe to a Queue destination!"));
        }
        let default_prefetch = match (is_topic, browser, &durable) {
            (false, true, _) => BROWSER_PREFETCH,
            (false, false, _) => QUEUE_PREFETCH,
            (true, _, Some(_)) => DURABLE_PREFETCH,
            (true, _, None) => TOPIC_PREFETCH,
        };
        // STOMP cannot pull, so a prefetch of 0 would never deliver.
        let credit = number(frame, "activemq.prefetchSize")?.unwrap_or(default_prefetch).max(1);
        let selector = frame.header("selector").filter(|text| !text.trim().is_empty());
        Ok(Subscribe {
            // Every STOMP header is text, so selectors compare text with numbers.
            selector: selector.map(|text| format!("convert_string_expressions:{text}")),
            subscription: durable.map(|name| trunkline_broker::Subscription {
                name: SubscriptionName { client_id: client.client_id().map(Into::into), name },
                durable: true,
                shared: false,
            }),
            no_local: is_set("activemq.noLocal"),
            retroactive: is_set("activemq.retroactive"),
            settles_on_send: AckMode::of(frame) == AckMode::Auto,
            browser,
            exclusive: is_set("activemq.exclusive"),
            priority: number(frame, "activemq.priority")?.unwrap_or(0),
            ..Subscribe::new(destination, credit)
        })
    }
}

/// The misspelling is one that ActiveMQ has always accepted.
fn durable_name(frame: &Frame<'_>) -> Option<String> {
    frame.header("activemq.subscriptionName").or_else(|| frame.header("activemq.subcriptionName")).map(Into::into)
}

fn number<T: FromStr>(frame: &Frame<'_>, name: &str) -> Result<Option<T>, Refusal> {
    let parse = |text: &str| {
        text.trim().parse().map_err(|_| Refusal::new(format!("The header {name} must be a whole number, not {text:?}")))
    };
    frame.header(name).as_deref().map(parse).transpose()
}
