//! One consumer: what senders have lent it, and the credit that it gives each of them.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::Exchange;
use crate::Error;
use crate::frame::{Command, Credit, Lease, Loan, Outcome, PeerId, Role, Settle, Want};

/// Names a delivery. A consumer's tags count from 1 in the order of arrival.
pub type Tag = u64;

struct Borrowed {
    sender: PeerId,
    /// The lease is void once this has ended.
    epoch: u64,
    number: u64,
    /// Whether it still counts against its sender's credit.
    is_buffered: bool,
}

pub(super) struct Inbox {
    want: Want,
    /// A topic's subscription has one sender: the broker that keeps it.
    pub needs_broker: bool,
    pub refusal: Option<Error>,
    prefetch: u32,
    /// For each sender: the credit that it has, and its messages that the application has yet to take.
    granted: BTreeMap<PeerId, u32>,
    /// The senders that have lent it anything.
    pub lenders: BTreeSet<PeerId>,
    unsettled: BTreeMap<Tag, Borrowed>,
    last_tag: Tag,
    /// Whether it has no prefetch, and has asked for a message.
    is_pulling: bool,
    /// The senders that have more to show a browser.
    unbrowsed: BTreeSet<PeerId>,
    /// A message on its way to a broker is in two places.
    browsed: HashSet<String>,
}

impl Inbox {
    pub fn new(want: Want, needs_broker: bool, prefetch: u32, exchange: &mut Exchange) -> Self {
        let (granted, lenders, unsettled, unbrowsed, browsed) = Default::default();
        let (last_tag, is_pulling) = (0, false);
        let mut inbox = Self {
            want,
            needs_broker,
            refusal: None,
            prefetch,
            granted,
            lenders,
            unsettled,
            last_tag,
            is_pulling,
            unbrowsed,
            browsed,
        };
        let senders = if needs_broker { exchange.brokers().into_iter().take(1).collect() } else { exchange.peers() };
        senders.into_iter().for_each(|sender| inbox.add_sender(sender, exchange));
        inbox
    }

    pub fn senders(&self) -> Vec<PeerId> {
        self.granted.keys().copied().collect()
    }

    fn is_browser(&self) -> bool {
        self.want.role == Role::Browser
    }

    fn add_sender(&mut self, sender: PeerId, exchange: &mut Exchange) {
        exchange.send(sender, Command::Want(self.want.clone()));
        self.granted.insert(sender, 0);
        self.unbrowsed.extend(self.is_browser().then_some(sender));
        self.grant(exchange);
    }

    pub fn handle_joined(&mut self, peer: PeerId, exchange: &mut Exchange) {
        let suits = !self.needs_broker || self.granted.is_empty() && exchange.is_broker(peer);
        if suits && !self.is_browser() && !self.granted.contains_key(&peer) {
            self.add_sender(peer, exchange);
        }
    }

    /// What the peer had lent is still delivered, since it may have died with the only other copy.
    pub fn handle_left(&mut self, peer: PeerId, exchange: &mut Exchange) {
        self.lenders.remove(&peer);
        if self.granted.remove(&peer).is_some() && self.needs_broker {
            let successor = exchange.brokers().into_iter().find(|&broker| broker != peer);
            successor.into_iter().for_each(|broker| self.add_sender(broker, exchange));
        }
    }

    /// Returns whether that was the last sender which had more to show.
    pub fn handle_browsed(&mut self, peer: PeerId) -> bool {
        self.unbrowsed.remove(&peer) && self.unbrowsed.is_empty()
    }

    /// `None` if it is not to be shown.
    pub fn handle_lease(&mut self, sender: PeerId, lease: &Lease, exchange: &mut Exchange) -> Option<Tag> {
        let epoch = exchange.epoch(sender).filter(|_| self.granted.contains_key(&sender))?;
        (self.last_tag, self.is_pulling) = (self.last_tag + 1, false);
        self.lenders.insert(sender);
        self.unsettled.insert(self.last_tag, Borrowed { sender, epoch, number: lease.loan.number, is_buffered: true });
        if self.is_browser() && !self.browsed.insert(lease.envelope.id()) {
            self.settle(&[self.last_tag], None, exchange);
            return None;
        }
        Some(self.last_tag)
    }

    pub fn pull(&mut self, exchange: &mut Exchange) {
        self.is_pulling = true;
        self.grant(exchange);
    }

    fn grant(&mut self, exchange: &mut Exchange) {
        let window = self.prefetch.max(self.is_pulling.into());
        for (&sender, granted) in self.granted.iter_mut().filter(|(_, granted)| **granted < window) {
            let count = window - std::mem::replace(granted, window);
            exchange.send(sender, Command::Credit(Credit { consumer: self.want.consumer, count }));
        }
    }

    /// Tells the senders. Without an outcome, the messages have only been taken.
    pub fn tell(&mut self, tags: &[Tag], outcome: Option<Outcome>, reason: Option<&str>, exchange: &mut Exchange) {
        let (consumer, is_browser) = (self.want.consumer, self.is_browser());
        for tag in tags {
            let Some(borrowed) = self.unsettled.get_mut(tag) else { continue };
            let Borrowed { sender, epoch, number, .. } = *borrowed;
            if exchange.epoch(sender) == Some(epoch) {
                if std::mem::take(&mut borrowed.is_buffered) {
                    self.granted.entry(sender).and_modify(|granted| *granted = granted.saturating_sub(1));
                }
                if let Some(outcome) = outcome.filter(|_| !is_browser) {
                    let (loans, reason) = (vec![Loan { consumer, number }], reason.map(Into::into));
                    exchange.send(sender, Command::Settle(Settle { outcome, loans, reason }));
                }
            }
        }
    }

    pub fn forget(&mut self, tags: &[Tag], exchange: &mut Exchange) {
        tags.iter().for_each(|tag| _ = self.unsettled.remove(tag));
        self.grant(exchange);
    }

    pub fn settle(&mut self, tags: &[Tag], outcome: Option<Outcome>, exchange: &mut Exchange) {
        self.tell(tags, outcome, None, exchange);
        self.forget(if outcome.is_some() || self.is_browser() { tags } else { &[] }, exchange);
    }

    /// Each one's sender, or `None` if its lease is void.
    pub fn lenders_of(&self, tags: &[Tag], exchange: &Exchange) -> impl Iterator<Item = Option<PeerId>> {
        let borrowed = tags.iter().filter_map(|tag| self.unsettled.get(tag));
        borrowed.map(|one| (exchange.epoch(one.sender) == Some(one.epoch)).then_some(one.sender))
    }

    pub fn void(&mut self, tags: &[Tag]) {
        tags.iter().for_each(|&tag| _ = self.unsettled.entry(tag).and_modify(|borrowed| borrowed.epoch = u64::MAX));
    }

    pub fn void_tags(&self, exchange: &Exchange) -> Vec<Tag> {
        let void = self.unsettled.iter().filter(|(_, one)| exchange.epoch(one.sender) != Some(one.epoch));
        void.map(|(&tag, _)| tag).collect()
    }

    /// What came after `last_seen` goes back as never delivered.
    pub fn close(mut self, last_seen: Tag, exchange: &mut Exchange) {
        let seen: Vec<Tag> = self.unsettled.range(..=last_seen).map(|(&tag, _)| tag).collect();
        self.tell(&seen, Some(Outcome::Returned), None, exchange);
        self.granted.keys().for_each(|&sender| exchange.send(sender, Command::Leave(self.want.consumer)));
    }
}
