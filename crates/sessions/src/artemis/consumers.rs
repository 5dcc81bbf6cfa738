//! A connection's consumers: opening and closing them, their acknowledgements, and whose turn it is.

use std::collections::VecDeque;
use std::time::Instant;

use rustc_hash::{FxHashMap, FxHashSet};
use trunkline_artemis::{ErrorCode, Filter, Packet, Qualified, pattern};
use trunkline_broker::{Barrier, BrokerError, Client, ConsumerId, Delivery, Outcome, Sieve, Subscribe};
use trunkline_filter::{MessageFields, Selector};
use trunkline_message::Address;

use super::catalogue::{Catalogue, Found, name_of};
use super::consumer::Consumer;
use super::{Answer, Artemis, Channel, Refusal};
use crate::CloseReason;
use crate::context::{Context, RECHECK_DELAY};
use crate::session::OUTPUT_BYTES_MAX;

pub(super) struct Consumers {
    by_id: FxHashMap<ConsumerId, Consumer>,
    /// Those that [need attention](Consumer::needs_attention).
    restless: FxHashSet<ConsumerId>,
    /// Those that may be sent a chunk of a large message, in the order of their turns.
    flowing: VecDeque<ConsumerId>,
    /// When to look at them again.
    pub deadline: Option<Instant>,
    last_message_id: i64,
}

impl Consumers {
    pub fn new(now_ms: u64) -> Self {
        // Above any id that the client remembers from before a failover.
        let last_message_id = (now_ms * 4096).cast_signed();
        let (by_id, restless, flowing) = Default::default();
        Self { by_id, restless, flowing, deadline: None, last_message_id }
    }

    /// Changes what one of a session's consumers may be sent.
    pub fn change(&mut self, channel: &Channel, number: i64, client: &mut Client, change: impl FnOnce(&mut Consumer)) {
        if let Some(consumer) = channel.consumers.get(&number).and_then(|id| self.by_id.get_mut(id)) {
            change(consumer);
            consumer.balance(client);
            consumer.line_up(&mut self.flowing);
            self.restless.extend(consumer.needs_attention().then_some(consumer.id));
        }
    }

    pub fn run(&mut self, channel: &mut Channel, is_started: bool, client: &mut Client) {
        channel.is_started = is_started;
        for number in channel.consumers.keys() {
            self.change(channel, *number, client, |consumer| consumer.is_started = is_started);
        }
    }

    pub fn take_back(&mut self, channel: &Channel, is_first_seen: bool, client: &mut Client) {
        for (number, id) in &channel.consumers {
            self.by_id.entry(*id).and_modify(|consumer| consumer.take_back(is_first_seen, client));
            self.change(channel, *number, client, |_| {});
        }
    }

    pub fn deliver(
        &mut self,
        id: ConsumerId,
        queue: Option<Address>,
        deliveries: Vec<Delivery>,
        context: &mut Context,
        out: &mut Vec<u8>,
    ) {
        // On a connection whose events never run out, large messages would have no other turn.
        self.send_chunks(context, out);
        let Some(consumer) = self.by_id.get_mut(&id) else { return };
        consumer.take(queue, deliveries);
        consumer.transmit(&mut self.last_message_id, &mut context.client, out);
        consumer.line_up(&mut self.flowing);
        self.restless.extend(consumer.needs_attention().then_some(id));
    }

    pub fn end_browse(&mut self, id: ConsumerId) {
        self.by_id.entry(id).and_modify(|consumer| consumer.has_browsed_all = true);
    }

    /// Called when every event has been delivered.
    pub fn attend(&mut self, context: &mut Context, out: &mut Vec<u8>) {
        self.restless.retain(|id| {
            let Some(consumer) = self.by_id.get_mut(id) else { return false };
            consumer.transmit(&mut self.last_message_id, &mut context.client, out);
            consumer.finish_forced(context.now, &mut context.client, out);
            consumer.line_up(&mut self.flowing);
            consumer.needs_attention()
        });
        self.send_chunks(context, out);
        self.deadline = (!self.restless.is_empty()).then(|| context.now + RECHECK_DELAY);
    }

    /// What it writes brings the connection back for more.
    fn send_chunks(&mut self, context: &mut Context, out: &mut Vec<u8>) {
        let mut scratch = Vec::new();
        while out.len() < OUTPUT_BYTES_MAX
            && let Some(id) = self.flowing.pop_front()
        {
            let Some(consumer) = self.by_id.get_mut(&id) else { continue };
            if let Err(error) = consumer.send_chunk(&mut scratch, &mut context.client, out) {
                self.flowing.clear();
                return context
                    .close(CloseReason::Refused(format!("the rest of a large message cannot be read: {error}")));
            }
            consumer.balance(&mut context.client);
            consumer.line_up(&mut self.flowing);
            self.restless.extend(consumer.needs_attention().then_some(id));
        }
    }

    pub fn acknowledge(
        &mut self,
        channel: &mut Channel,
        number: i64,
        message: i64,
        is_cumulative: bool,
        client: &mut Client,
    ) -> Result<(), Refusal> {
        let consumer = channel.consumers.get(&number).and_then(|id| self.by_id.get_mut(id));
        if consumer.as_ref().is_some_and(|consumer| !consumer.is_acknowledged()) {
            return Ok(());
        }
        let transaction = channel.transaction_for_acknowledgement(client)?;
        let Some(receipts) = consumer.and_then(|consumer| consumer.settle(message, is_cumulative)) else {
            // It has gone back to its queue, so work that was done for it must not be committed too.
            let text = format!("consumer {number} does not hold the message {message} that it acknowledges");
            transaction.filter(|_| !channel.sends_alone()).into_iter().for_each(|id| client.doom(id, &text));
            return Err(Refusal::new(ErrorCode::ILLEGAL_STATE, text));
        };
        match transaction {
            Some(id) => client.claim_for_good(id, &receipts).inspect_err(|_| client.retry(&receipts))?,
            None => client.settle(&receipts, &Outcome::Accepted),
        }
        Ok(())
    }

    pub fn expire(&mut self, channel: &Channel, number: i64, message: i64, client: &mut Client) {
        let consumer = channel.consumers.get(&number).and_then(|id| self.by_id.get_mut(id));
        if let Some(receipts) = consumer.and_then(|consumer| consumer.settle(message, false)) {
            client.settle(&receipts, &Outcome::Expired);
        }
    }

    pub fn close(&mut self, channel: &mut Channel, number: i64, catalogue: &mut Catalogue, client: &mut Client) {
        let Some(consumer) = channel.consumers.remove(&number).and_then(|id| self.by_id.remove(&id)) else { return };
        let queue = consumer.temporary_queue.as_ref();
        // A JMS client deletes the queue next, or else closes the session, which leaves it to nobody.
        if let Some(transient) = queue.and_then(|queue| catalogue.transient.get_mut(queue))
            && transient.keeper.is_none()
            && !catalogue.is_for_jms
        {
            transient.keeper = client.subscribe(&transient.request).ok();
        }
        consumer.close(client);
    }

    pub fn close_all(&mut self, channel: &mut Channel, catalogue: &mut Catalogue, client: &mut Client) {
        let numbers: Vec<_> = channel.consumers.keys().copied().collect();
        numbers.into_iter().for_each(|number| self.close(channel, number, catalogue, client));
    }
}

impl Artemis {
    pub(super) fn open_consumer(
        &mut self,
        id: i64,
        packet: &Packet<'_>,
        context: &mut Context,
    ) -> Result<Answer, Refusal> {
        let result = self.subscribe(id, packet, &mut context.client);
        // It was being restored after a failover, and its application would otherwise wait on it for ever.
        if let (Err(refusal), Packet::CreateConsumer { consumer, is_awaited: false, .. }) = (&result, packet) {
            if self.dialect.can_lose_consumer() {
                self.reply(Barrier::default(), id, &Packet::DisconnectConsumer { consumer: *consumer }, context);
            } else {
                context.close(CloseReason::Refused(refusal.text.clone()));
            }
        }
        result
    }

    fn subscribe(&mut self, id: i64, packet: &Packet<'_>, client: &mut Client) -> Result<Answer, Refusal> {
        let (dialect, Self { catalogue, consumers, peer, channels, .. }) = (self.dialect, self);
        let (Packet::CreateConsumer { consumer: number, queue: name, filter, is_browser, priority, .. }, Some(channel)) =
            (packet, channels.get_mut(&id))
        else {
            return Err(Refusal::unsupported(packet, dialect));
        };
        if channel.consumers.contains_key(number) {
            return Err(Refusal::new(ErrorCode::ILLEGAL_STATE, format_args!("consumer {number} is open already")));
        }
        peer.introduce(client);
        let (queue, filter) = (Qualified::new(name).queue, filter.as_deref());
        // A JMS browser creates no queue if there is a topic of its name.
        let implied = || (channel.asked == *name).then(|| Found::Queue(Address::queue(queue)));
        let found = catalogue.find(name, &channel.asked, dialect, client).or_else(implied);
        let found = found.ok_or_else(|| Refusal::no_such_queue(name))?;
        let mut request = match &found {
            Found::Queue(address) => {
                let (wide, narrowing) = pattern(&address.name);
                let selector = Filter::read(filter, narrowing.as_deref(), dialect).selector;
                Subscribe { selector, ..Subscribe::new(Address::new(address.kind, wide), 0) }
            }
            Found::TemporaryTopic(_) => return Err(Refusal::no_such_queue(name)),
            Found::Subscription(request) => {
                let own = catalogue.describe(name, &found, &channel.asked, dialect, client).filter;
                let sieve = filter.filter(|filter| Some(*filter) != own.as_deref()).map(sieve).transpose()?;
                if request.no_local && !catalogue.transient.contains_key(queue) {
                    // Under another client id, it would be another subscription, which replaces this one.
                    let owner = name_of(request).client_id.as_deref();
                    owner.inspect(|owner| peer.share_id(owner, client));
                    if client.client_id() != owner {
                        return Err(BrokerError::SubscriptionInUse(queue.to_owned()).into());
                    }
                }
                // The JMS client sees to it that a subscription has one consumer. The resource adapter gives it many.
                Subscribe { sieve, joins: true, ..request.clone() }
            }
        };
        (request.browser, request.priority, request.streams) = (*is_browser, *priority, true);
        request.label = Some(format!("{}:{id}:{number}", client.connection_id()));
        let transient = catalogue.transient.get_mut(queue).filter(|_| !is_browser);
        let is_temporary = transient.as_ref().map(|transient| transient.is_temporary);
        let is_like_keeper = request.sieve.is_none() && *priority == 0;
        let core_id = match transient.filter(|_| is_like_keeper).and_then(|transient| transient.keeper.take()) {
            Some(keeper) => keeper,
            None => client.subscribe(&request)?,
        };
        let info = catalogue.describe(name, &found, &channel.asked, dialect, client);
        let mut consumer = Consumer::new(core_id, *number, request.destination, *is_browser, channel, dialect);
        match is_temporary {
            Some(true) => consumer.temporary_queue = Some(queue.to_owned()),
            Some(false) => catalogue.drop_transient(queue, client),
            None => {}
        }
        channel.consumers.insert(*number, core_id);
        consumers.by_id.insert(core_id, consumer);
        Ok(Answer::with(Packet::Queue { info }))
    }
}

/// A subscription's selector decides what it holds. This decides what one of its consumers takes.
fn sieve(filter: &str) -> Result<Sieve, BrokerError> {
    let selector = Selector::parse(&trunkline_artemis::selector(filter))?;
    Ok(Sieve::new(move |message, _| selector.matches(&MessageFields::new(message, 0))))
}
