//! Consumers. A topic's is a DDS reader, unless a broker keeps its subscription; the others borrow from senders.

use std::sync::Arc;
use std::task::Waker;

use trunkline_message::Address;
use trunkline_peer::frame::{self, Command, PeerId, Role, SubscriptionName, Want};
use trunkline_peer::limits::BROKER_WAIT;
use trunkline_peer::machine::Notice;
use trunkline_peer::topics::Subscriber;
use trunkline_peer::{Patience, check_selector, names};

use super::convert::Unpacker;
use super::refusal;
use super::sending::check_single;
use super::state::{Inquiry, State, Step};
use super::temporaries::missing;
use crate::transport::{Arrival, ConsumerRequest, Inbox, Key, Outcome, Reply, Tag};
use crate::{Error, ErrorKind, Result};

pub(super) struct Consumer {
    pub inbox: Arc<Inbox>,
    unpacker: Unpacker,
    subscriber: Option<Subscriber>,
    /// That of a subscriber's last message.
    last_tag: Tag,
    /// What the inbox is about to get.
    arrivals: Vec<Arrival>,
}

impl Consumer {
    pub fn address(&self) -> &Address {
        &self.unpacker.address
    }
}

fn needs_broker(what: &str) -> Error {
    let advice = "start one with `trunkline serve --dds-domain DOMAIN`";
    Error::unsupported(format!("over dds://, {what} is kept by a Trunkline in the domain, and none is there; {advice}"))
}

/// A question that only a broker's answer, or the end of its lease, settles. `begin` is given the first broker once
/// there is one, which on a busy machine may be after the peer has joined, and says whom to ask.
fn ask_broker(what: &'static str, begin: impl Fn(&mut State, PeerId) -> Vec<PeerId> + Send + 'static) -> Step {
    let mut asked = None;
    Box::new(move |state| {
        if asked.is_none() {
            let Some(&broker) = state.node.exchange().brokers().first() else {
                return (state.started_at.elapsed() >= BROKER_WAIT).then(|| Err(needs_broker(what)));
            };
            let peers = begin(state, broker);
            asked = Some(state.node.ask(peers));
        }
        let answer = state.node.answer(asked?)?;
        state.node.forget(asked?);
        Some(answer.map_err(refusal))
    })
}

impl State {
    pub fn open_consumer(&mut self, key: Key, request: ConsumerRequest, inbox: Arc<Inbox>) -> Result<Reply> {
        let address = request.destination.clone();
        if address.kind.is_temporary() && self.node.owner(&address).is_none() {
            return Err(missing(&address));
        }
        let is_direct = address.kind.is_topic() && request.subscription.is_none() && names::is_single(&address.name);
        let (subscriber, reply) = if is_direct {
            check_single(&address)?;
            let subscriber =
                Subscriber::new(&self.participant, &address, request.selector.as_deref(), request.no_local);
            (Some(subscriber.map_err(refusal)?), self.await_publishers(key))
        } else {
            (None, self.borrow(key, request)?)
        };
        let unpacker = Unpacker::new(address);
        self.consumers.insert(key, Consumer { inbox, unpacker, subscriber, last_tag: 0, arrivals: Vec::new() });
        Ok(reply)
    }

    /// Answers once every participant knows the reader, and every broker has a writer for it.
    fn await_publishers(&mut self, key: Key) -> Reply {
        let (patience, mut unaware) = (
            Patience::from_now(),
            Vec::from_iter(self.participant.discovered_participants().iter().map(|one| one.guid)),
        );
        let mut brokers = self.node.exchange().brokers();
        self.start(move |state| {
            let Some(Consumer { subscriber: Some(subscriber), .. }) = state.consumers.get(&key) else {
                return Some(Err(Error::closed("consumer")));
            };
            let (participant, writers) = (&state.participant, subscriber.reader().matched_writers());
            unaware.retain(|&other| !participant.is_known_to(other));
            brokers.retain(|&broker| writers.iter().all(|&writer| names::peer_of(writer) != broker));
            let is_awaited = |other| unaware.contains(&other) || brokers.contains(&names::peer_of(other));
            let waits = patience.lasts_for(participant, is_awaited);
            state.is_polling |= waits;
            (!waits).then_some(Ok(()))
        })
    }

    fn borrow(&mut self, key: Key, request: ConsumerRequest) -> Result<Reply> {
        let ConsumerRequest { destination, selector, prefetch, no_local, is_browser, subscription } = request;
        let is_kept = destination.kind.is_topic();
        if is_kept {
            names::check_text(&destination.name).and(check_selector(selector.as_deref())).map_err(refusal)?;
            if no_local || destination.kind.is_temporary() || destination.name.contains("queue://") {
                let cause = "over dds://, a durable, shared or wildcard subscription cannot leave out local sends, \
                    and takes neither queues nor temporary topics";
                return Err(Error::unsupported(cause));
            }
        } else {
            check_single(&destination)?;
        }
        let want = Want {
            consumer: key,
            destination: destination.to_string(),
            selector,
            role: if is_browser { Role::Browser } else { Role::Consumer },
            subscription: subscription.as_ref().map(|named| self.subscription_name(&named.name)).transpose()?,
            durable: subscription.as_ref().is_some_and(|named| named.is_durable),
            shared: subscription.is_some_and(|named| named.is_shared),
            ..Want::default()
        };
        self.node.open_consumer(want, prefetch).map_err(refusal)?;
        let mut step: Step = if is_kept {
            ask_broker("a durable, shared or wildcard subscription", move |state, _| state.node.senders_of(key))
        } else {
            let inquiry = Inquiry::new(self.node.ask(self.node.senders_of(key)));
            Box::new(move |state| inquiry.poll(state))
        };
        Ok(self.start(move |state| {
            let answered = step(state)?;
            Some(state.node.refusal_of(key).map(refusal).map_or(answered, Err))
        }))
    }

    fn subscription_name(&mut self, name: &str) -> Result<SubscriptionName> {
        names::check_text(name).map_err(refusal)?;
        Ok(SubscriptionName { client_id: self.node.exchange().client_id.clone(), name: name.into() })
    }

    pub fn unsubscribe(&mut self, name: &str) -> Result<Reply> {
        let name = self.subscription_name(name)?;
        Ok(self.start(ask_broker("a durable subscription", move |state, broker| {
            state.node.exchange().send(broker, Command::Unsubscribe(name.clone()));
            vec![broker]
        })))
    }

    pub fn close_consumer(&mut self, key: Key, last_seen: Tag) -> Reply {
        if self.consumers.remove(&key).is_none_or(|consumer| consumer.subscriber.is_some()) {
            return Reply::DONE;
        }
        let (lenders, inquiry) = (self.node.lenders_to(key), Inquiry::new(self.node.close_consumer(key, last_seen)));
        self.start(move |state| {
            let is_in_doubt = state.node.awaited(inquiry.ticket).iter().any(|silent| lenders.contains(silent));
            let doubt = || Error::new(ErrorKind::InDoubt, "a sender did not confirm the acknowledgements");
            Some(inquiry.poll(state)?.and(if is_in_doubt { Err(doubt()) } else { Ok(()) }))
        })
    }

    /// Takes from a subscriber's reader until it has something, or `waker` is registered.
    #[inline]
    pub fn refill(&mut self, key: Key, waker: Option<&Waker>) {
        let Some(Consumer { inbox, unpacker, subscriber: Some(subscriber), last_tag, arrivals }) =
            self.consumers.get_mut(&key)
        else {
            return;
        };
        let mut may_have_more = true;
        while may_have_more && arrivals.is_empty() {
            may_have_more = subscriber.take(
                waker,
                |_| true,
                |envelope| {
                    *last_tag += 1;
                    arrivals.push(Arrival { tag: *last_tag, redeliveries: 0, content: Ok(unpacker.unpack(envelope)) });
                },
            );
        }
        if !arrivals.is_empty() {
            inbox.push(arrivals.drain(..));
        }
    }

    /// Passes on what senders have lent, each consumer's as one batch.
    pub fn deliver(&mut self) {
        let mut served = Vec::new();
        while let Some(notice) = self.node.poll_notice() {
            let (Notice::Arrival { consumer: key, .. } | Notice::Browsed(key) | Notice::Refused(key, _)) = notice;
            let Some(consumer) = self.consumers.get_mut(&key) else { continue };
            match notice {
                Notice::Arrival { tag, redeliveries, envelope, .. } => {
                    served.extend(consumer.arrivals.is_empty().then_some(key));
                    let content = Ok(consumer.unpacker.unpack(*envelope));
                    consumer.arrivals.push(Arrival { tag, redeliveries, content });
                }
                Notice::Browsed(_) => {
                    consumer.inbox.push(consumer.arrivals.drain(..));
                    consumer.inbox.finish();
                }
                Notice::Refused(_, cause) => consumer.inbox.end(refusal(cause)),
            }
        }
        for key in served {
            self.consumers.entry(key).and_modify(|consumer| consumer.inbox.push(consumer.arrivals.drain(..)));
        }
    }

    pub fn settle(&mut self, key: Key, tags: &[Tag], outcome: Outcome<'_>) {
        if self.consumers.get(&key).is_none_or(|consumer| consumer.subscriber.is_some()) {
            return;
        }
        match outcome {
            Outcome::Received => self.node.settle(key, tags, None),
            Outcome::Accepted => self.node.settle(key, tags, Some(frame::Outcome::Accepted)),
            Outcome::Expired => self.node.settle(key, tags, Some(frame::Outcome::Expired)),
            Outcome::Rejected(reason) => self.node.reject(key, tags, reason),
        }
        self.wake_driver();
    }

    pub fn take_lost(&mut self, key: Key) -> Vec<Tag> {
        let void = self.node.void_tags(key);
        self.settle(key, &void, Outcome::Expired);
        void
    }
}
