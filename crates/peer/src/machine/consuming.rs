//! A peer's consumers, and the acknowledgements of a transaction.

use std::collections::BTreeSet;

use trunkline_message::{Address, AddressKind};

use super::inbox::{Inbox, Tag};
use super::{Node, Ticket};
use crate::frame::{Answer, Lease, Outcome, PeerId, Want};
use crate::limits::{CONSUMERS_MAX, REASON_CHARS_MAX};
use crate::{Envelope, Error, Fault, Result, selector};

/// What the application is to hear.
#[derive(Debug)]
pub enum Notice {
    Arrival {
        consumer: u64,
        tag: Tag,
        redeliveries: u32,
        envelope: Box<Envelope>,
    },
    /// The browser has been shown everything.
    Browsed(u64),
    /// The broker does not keep the consumer's subscription.
    Refused(u64, Error),
}

/// A transaction's acknowledgements, which their sender has yet to confirm.
#[must_use]
pub struct Claim {
    ticket: Ticket,
    deliveries: Vec<(u64, Vec<Tag>)>,
}

impl Node {
    /// A consumer of a topic is a subscription that a broker keeps.
    pub fn open_consumer(&mut self, want: Want, prefetch: u32) -> Result<()> {
        let needs_broker = Address::parse(&want.destination, AddressKind::Queue).kind.is_topic();
        let text = want.selector.as_deref();
        if needs_broker { selector::check_selector(text) } else { selector::parse(text).map(drop) }?;
        if self.inboxes.len() >= CONSUMERS_MAX {
            return Err(Fault::Limit.because(format_args!("a connection has {CONSUMERS_MAX} consumers at most")));
        }
        self.inboxes.insert(want.consumer, Inbox::new(want, needs_broker, prefetch, &mut self.exchange));
        Ok(())
    }

    pub fn senders_of(&self, consumer: u64) -> Vec<PeerId> {
        self.inboxes.get(&consumer).map(Inbox::senders).unwrap_or_default()
    }

    pub fn poll_notice(&mut self) -> Option<Notice> {
        self.notices.pop_front()
    }

    pub(super) fn handle_lease(&mut self, peer: PeerId, lease: Lease) {
        let consumer = lease.loan.consumer;
        let inbox = self.inboxes.get_mut(&consumer);
        if let Some(tag) = inbox.and_then(|inbox| inbox.handle_lease(peer, &lease, &mut self.exchange)) {
            let (redeliveries, envelope) = (lease.redeliveries, Box::new(lease.envelope));
            self.notices.push_back(Notice::Arrival { consumer, tag, redeliveries, envelope });
        }
    }

    pub(super) fn handle_browsed(&mut self, peer: PeerId, consumer: u64) {
        if self.inboxes.get_mut(&consumer).is_some_and(|inbox| inbox.handle_browsed(peer)) {
            self.notices.push_back(Notice::Browsed(consumer));
        }
    }

    /// A queue's consumer has other senders, and goes on.
    pub(super) fn handle_refusal(&mut self, peer: PeerId, Answer { subject, refusal }: Answer) {
        self.handle_browsed(peer, subject);
        match self.inboxes.get_mut(&subject).zip(refusal) {
            Some((inbox, refusal)) if inbox.needs_broker => {
                inbox.refusal = Some(refusal.clone());
                self.notices.push_back(Notice::Refused(subject, refusal));
            }
            Some((_, refusal)) => tracing::warn!("a peer lends a consumer nothing: {}", refusal.cause.escape_debug()),
            None => {}
        }
    }

    pub fn refusal_of(&self, consumer: u64) -> Option<Error> {
        self.inboxes.get(&consumer)?.refusal.clone()
    }

    /// Asks each sender for one message, for a consumer with no prefetch.
    pub fn pull(&mut self, consumer: u64) {
        self.inboxes.entry(consumer).and_modify(|inbox| inbox.pull(&mut self.exchange));
    }

    /// Without an outcome, the application has only taken them. One whose lease has ended is delivered again anyway.
    pub fn settle(&mut self, consumer: u64, tags: &[Tag], outcome: Option<Outcome>) {
        self.inboxes.entry(consumer).and_modify(|inbox| inbox.settle(tags, outcome, &mut self.exchange));
    }

    /// Makes dead letters of them.
    pub fn reject(&mut self, consumer: u64, tags: &[Tag], reason: &str) {
        let Some(inbox) = self.inboxes.get_mut(&consumer) else { return };
        let reason: String = reason.chars().filter(|&letter| letter != '\0').take(REASON_CHARS_MAX).collect();
        inbox.tell(tags, Some(Outcome::Rejected), Some(&reason), &mut self.exchange);
        inbox.forget(tags, &mut self.exchange);
    }

    /// The senders that have lent a consumer anything.
    pub fn lenders_to(&self, consumer: u64) -> Vec<PeerId> {
        self.inboxes.get(&consumer).iter().flat_map(|inbox| &inbox.lenders).copied().collect()
    }

    /// The unsettled deliveries whose leases have ended.
    pub fn void_tags(&self, consumer: u64) -> Vec<Tag> {
        self.inboxes.get(&consumer).map(|inbox| inbox.void_tags(&self.exchange)).unwrap_or_default()
    }

    /// The answer says that its settlements are safe, and that nothing more is lent to it.
    pub fn close_consumer(&mut self, consumer: u64, last_seen: Tag) -> Ticket {
        let senders = self.senders_of(consumer);
        self.inboxes.remove(&consumer).into_iter().for_each(|inbox| inbox.close(last_seen, &mut self.exchange));
        self.ask(senders)
    }

    /// The one sender of these deliveries, if they have any. Nobody could acknowledge those of two as one.
    pub fn check_claim(&self, deliveries: &[(u64, Vec<Tag>)]) -> Result<Option<PeerId>> {
        let mut lenders = BTreeSet::new();
        for (consumer, tags) in deliveries {
            lenders.extend(self.inboxes.get(consumer).iter().flat_map(|inbox| inbox.lenders_of(tags, &self.exchange)));
        }
        match lenders.len() {
            _ if lenders.contains(&None) => Err(Fault::RolledBack.because("the lease of one of its messages has ended")),
            0 | 1 => Ok(lenders.pop_first().flatten()),
            count => Err(Fault::Unsupported.because(format_args!(
                "it received messages from {count} senders, which cannot acknowledge them as one; commit after each message"
            ))),
        }
    }

    /// Acknowledges deliveries by one command. `lender` is what [`Self::check_claim`] has just returned.
    pub fn claim(&mut self, lender: Option<PeerId>, deliveries: Vec<(u64, Vec<Tag>)>) -> Claim {
        for (consumer, tags) in &deliveries {
            let accept = |inbox: &mut Inbox| inbox.tell(tags, Some(Outcome::Accepted), None, &mut self.exchange);
            self.inboxes.entry(*consumer).and_modify(accept);
        }
        Claim { ticket: self.ask(lender), deliveries }
    }

    /// `None` until the sender has answered or left. After a failure the deliveries' leases are void.
    pub fn poll_claim(&mut self, claim: &Claim) -> Option<Result<()>> {
        let outcome = self.answer(claim.ticket)?;
        self.forget(claim.ticket);
        for (consumer, tags) in &claim.deliveries {
            let Some(inbox) = self.inboxes.get_mut(consumer) else { continue };
            inbox.void(tags);
            inbox.forget(if outcome.is_ok() { tags } else { &[] }, &mut self.exchange);
        }
        Some(outcome)
    }
}
