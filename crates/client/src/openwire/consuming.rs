//! Consumers: opening and closing them, their dispatches and their acknowledgements.

use std::ops::Range;
use std::sync::Arc;

use trunkline_message::Address;
use trunkline_openwire::{AckType, ConsumerInfo, JavaException, MessageAck, MessagePull, Sharing, TransactionId};

use super::ledger::{Ledger, Placed};
use super::requests::{NOTHING_DELIVERED, Requests, Work};
use super::state::State;
use crate::transport::{Answer, Arrival, ConsumerRequest, Inbox, Key, Outcome, Received, Reply, Tag};
use crate::{Error, ErrorKind, Result};

/// A larger prefetch counts as this in the audit's size.
const AUDITED_WINDOW_MAX: usize = 65_536;

pub(super) struct Consuming {
    info: ConsumerInfo,
    inbox: Arc<Inbox>,
    opening: Option<Answer>,
    pub ledger: Ledger,
    /// Accepted, and not yet written: one frame then serves all that gathered meanwhile.
    accepted: Vec<Tag>,
    /// Dispatched, and not yet in the inbox.
    arrived: Vec<Arrival>,
    is_pulling: bool,
}

/// A dispatch, decoded by the socket's task.
pub(super) struct Dispatch {
    pub copy: Placed,
    pub redeliveries: u32,
    pub content: Result<Arc<Received>>,
}

impl Consuming {
    /// Whether what it holds ends with its socket, and never comes again.
    pub fn is_transient(&self) -> bool {
        let is_topic = self.info.destination.as_ref().is_some_and(|it| it.kind.is_topic() && !it.name.contains(','));
        is_topic && self.info.subscription_name.is_none()
    }

    pub fn reads(&self, address: &Address) -> bool {
        self.info.destination.as_ref() == Some(address)
    }

    pub fn end(self, cause: Error) {
        self.opening.into_iter().for_each(|answer| answer.give(Err(cause.clone())));
        self.inbox.end(cause);
    }

    pub fn ack(&self, run: Range<usize>, ack_type: AckType, transaction_id: Option<TransactionId>) -> MessageAck {
        let ((first, destination), (last, _)) =
            (&self.ledger.held[run.start].copy, &self.ledger.held[run.end - 1].copy);
        // To some of ActiveMQ's subscriptions, a range covers all that came before it.
        let is_apart = ack_type == AckType::Standard && run.start > 0 && run.len() == 1;
        MessageAck {
            destination: Some(destination.clone()),
            transaction_id,
            consumer_id: self.info.consumer_id.clone(),
            ack_type: if is_apart { AckType::Individual } else { ack_type },
            first_message_id: Some(first.clone()),
            last_message_id: Some(last.clone()),
            message_count: i32::try_from(run.len()).unwrap_or(i32::MAX),
            poison_cause: None,
        }
    }

    fn window(&self) -> usize {
        (self.info.prefetch_size as usize).min(AUDITED_WINDOW_MAX)
    }

    fn write_pull(&self, requests: &mut Requests) {
        if self.is_pulling {
            let (consumer_id, destination) = (self.info.consumer_id.clone(), self.info.destination.clone());
            // The request for the consumer, which is larger, fitted a frame.
            drop(requests.write(MessagePull { consumer_id, destination, ..MessagePull::default() }, false));
        }
    }

    fn write_open(&self, key: Key, is_trunkline: bool, requests: &mut Requests) -> Result<()> {
        if self.info.broker_path.is_some() && !is_trunkline {
            return Err(Error::unsupported("this broker has no shared subscriptions over OpenWire; Trunkline has"));
        }
        requests.write(self.info.clone(), true).map(|()| requests.expect(Work::OpenConsumer(key), None))
    }
}

impl State {
    pub fn open_consumer(&mut self, key: Key, request: ConsumerRequest, inbox: Arc<Inbox>) -> Result<Reply> {
        let ConsumerRequest { destination, selector, prefetch, no_local, is_browser, subscription } = request;
        let shared = subscription.as_ref().filter(|named| named.is_shared);
        let sharing = shared.map(|named| Sharing { is_durable: named.is_durable, is_global: self.client_id.is_none() });
        let info = ConsumerInfo {
            consumer_id: self.ids.consumer(key),
            browser: is_browser,
            destination: Some(destination),
            prefetch_size: prefetch.cast_signed(),
            dispatch_async: true,
            selector,
            client_id: self.client_id.clone(),
            subscription_name: subscription.map(|named| named.name),
            no_local,
            broker_path: sharing.and_then(Sharing::path),
            ..ConsumerInfo::default()
        };
        let ((answer, reply), (ledger, accepted, arrived)) = (Reply::later(), Default::default());
        let consumer = Consuming { info, inbox, opening: Some(answer), ledger, accepted, arrived, is_pulling: false };
        consumer.write_open(key, self.is_trunkline, &mut self.requests)?;
        self.audit.windows += consumer.window();
        self.consumers.insert(key, consumer);
        Ok(reply)
    }

    pub fn consumer_opened(&mut self, key: Key, result: Result<()>) {
        match result {
            Ok(()) => {
                let opening = self.consumers.get_mut(&key).and_then(|consumer| consumer.opening.take());
                opening.into_iter().for_each(|answer| answer.give(Ok(())));
            }
            Err(cause) => self.end_consumer(key, cause),
        }
    }

    pub fn end_consumer(&mut self, key: Key, cause: Error) {
        if let Some(consumer) = self.consumers.remove(&key) {
            self.audit.windows -= consumer.window();
            consumer.end(cause);
        }
    }

    /// Says how far the application got, so that the broker flags no more than that as redelivered.
    pub fn close_consumer(&mut self, key: Key, last_seen: Tag) -> Result<Reply> {
        self.write_acknowledgements();
        let Some(consumer) = self.consumers.get(&key) else { return Ok(Reply::DONE) };
        let seen = consumer.ledger.held.iter().rfind(|held| held.tag <= last_seen);
        let last_delivered = seen.map_or(NOTHING_DELIVERED, |held| held.copy.0.broker_sequence);
        self.end_consumer(key, Error::closed("consumer"));
        match self.is_connected() {
            true => self.requests.remove(self.ids.consumer(key), last_delivered, Work::Once),
            false => Ok(Reply::DONE),
        }
    }

    /// The broker wants a consumer closed, as ActiveMQ does a slow one.
    pub fn dismiss_consumer(&mut self, key: Key) {
        if let Some(consumer) = self.consumers.get(&key) {
            consumer.inbox.end(Error::new(ErrorKind::Refused, "the broker closed the consumer"));
        }
        drop(self.close_consumer(key, Tag::MAX));
    }

    pub fn pull(&mut self, key: Key) {
        self.write_acknowledgements();
        if let Some(consumer) = self.consumers.get_mut(&key) {
            consumer.is_pulling = true;
            consumer.write_pull(&mut self.requests);
        }
    }

    /// With no consumer, it has closed, and the broker takes the message back.
    pub fn dispatch(&mut self, key: Key, Dispatch { copy, redeliveries, content }: Dispatch) {
        let Some(consumer) = self.consumers.get_mut(&key) else { return };
        let is_repeat = !consumer.info.browser && self.audit.is_repeat(key, &copy);
        let (tag, is_known) = consumer.ledger.hold(copy);
        if !is_repeat && !is_known {
            consumer.is_pulling = false;
            return consumer.arrived.push(Arrival { tag, redeliveries, content });
        }
        let is_pulling = consumer.is_pulling;
        drop(self.settle(key, &[tag], if is_known { Outcome::Received } else { Outcome::Accepted }));
        if is_pulling {
            self.pull(key);
        }
    }

    /// Hands a consumer what has been dispatched to it. `is_last` ends a browse.
    pub fn deliver(&mut self, key: Key, is_last: bool) {
        let Some(consumer) = self.consumers.get_mut(&key) else { return };
        if !consumer.arrived.is_empty() {
            consumer.inbox.push(consumer.arrived.drain(..));
        }
        if is_last && consumer.info.browser {
            consumer.inbox.finish();
        }
    }

    pub fn settle(&mut self, key: Key, tags: &[Tag], outcome: Outcome<'_>) -> Result<()> {
        let consumer = self.consumers.get_mut(&key).ok_or_else(|| Error::closed("consumer"))?;
        if outcome == Outcome::Accepted {
            if consumer.accepted.is_empty() {
                self.acknowledging.push(key);
            }
            consumer.accepted.extend_from_slice(tags);
        } else {
            self.write_acknowledgements();
            self.write_settlements(key, tags, outcome);
        }
        Ok(())
    }

    pub fn write_acknowledgements(&mut self) {
        if !self.acknowledging.is_empty() {
            self.audit.trim();
        }
        while let Some(key) = self.acknowledging.pop() {
            let accepted = self.consumers.get_mut(&key).map(|consumer| std::mem::take(&mut consumer.accepted));
            self.write_settlements(key, &accepted.unwrap_or_default(), Outcome::Accepted);
        }
    }

    fn write_settlements(&mut self, key: Key, mut tags: &[Tag], outcome: Outcome<'_>) {
        let Some(consumer) = self.consumers.get_mut(&key) else { return };
        let (ack_type, poison_cause) = match outcome {
            Outcome::Received => (AckType::Delivered, None),
            Outcome::Accepted => (AckType::Standard, None),
            Outcome::Expired => (AckType::Expired, None),
            Outcome::Rejected(reason) => (AckType::Poison, Some(JavaException::new("java.lang.Throwable", reason))),
        };
        while let [first, rest @ ..] = tags {
            let Some(mut run) = consumer.ledger.run(tags) else {
                if outcome != Outcome::Received
                    && let Some(copy) = consumer.ledger.forget(*first)
                    && outcome == Outcome::Accepted
                {
                    self.audit.expect(key, copy);
                }
                tags = rest;
                continue;
            };
            if outcome != Outcome::Received && (outcome != Outcome::Accepted || run.start > 0) {
                run.end = run.start + 1;
            }
            let ack = MessageAck { poison_cause: poison_cause.clone(), ..consumer.ack(run.clone(), ack_type, None) };
            // Its dispatch, which was larger, fitted a frame.
            drop(self.requests.write(ack, false));
            tags = &tags[run.len()..];
            if outcome != Outcome::Received {
                let is_audited = outcome == Outcome::Accepted && !consumer.info.browser && !consumer.is_transient();
                consumer.ledger.held.drain(run).filter(|_| is_audited).for_each(|held| self.audit.note(key, held.copy));
            }
        }
    }

    pub fn take_lost(&mut self, key: Key) -> Vec<Tag> {
        self.write_acknowledgements();
        self.consumers.get_mut(&key).map(|consumer| consumer.ledger.take_lost()).unwrap_or_default()
    }

    pub fn interrupt_consumers(&mut self, cause: &Error) {
        self.audit.interrupt();
        let mut browsers = Vec::new();
        for (key, consumer) in &mut self.consumers {
            if consumer.info.browser {
                // It would start again from the front.
                browsers.push(*key);
            } else if consumer.is_transient() {
                consumer.ledger.held.clear();
            } else {
                consumer.ledger.interrupt(consumer.inbox.withdraw());
            }
        }
        browsers.into_iter().for_each(|key| self.end_consumer(key, cause.clone()));
    }

    pub fn restore_consumers(&mut self) {
        let mut refused = Vec::new();
        for (key, consumer) in &self.consumers {
            match consumer.write_open(*key, self.is_trunkline, &mut self.requests) {
                Ok(()) => consumer.write_pull(&mut self.requests),
                Err(cause) => refused.push((*key, cause)),
            }
        }
        refused.into_iter().for_each(|(key, cause)| self.end_consumer(key, cause));
    }
}
