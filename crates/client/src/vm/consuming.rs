//! One consumer of the core: its unsettled deliveries, and its window.

use std::collections::VecDeque;
use std::sync::Arc;

use trunkline_broker::{self as broker, Client, ConsumerId, Receipt, Subscribe, Subscription, SubscriptionName};
use trunkline_message::Address;

use super::convert::{Unpacker, refusal};
use crate::Result;
use crate::transport::{Arrival, ConsumerRequest, Inbox, NamedSubscription, Outcome, Tag};

struct Held {
    tag: Tag,
    receipt: Receipt,
    is_in_window: bool,
}

pub(super) struct Consuming {
    pub id: ConsumerId,
    pub inbox: Arc<Inbox>,
    pulls: bool,
    /// In the order of their tags.
    held: VecDeque<Held>,
    last_tag: Tag,
    unpacker: Unpacker,
    arrivals: Vec<Arrival>,
    receipts: Vec<Receipt>,
}

impl Consuming {
    pub fn open(
        request: ConsumerRequest,
        client_id: Option<String>,
        inbox: Arc<Inbox>,
        client: &mut Client,
    ) -> Result<Self> {
        let ConsumerRequest { destination, selector, prefetch, no_local, is_browser, subscription } = request;
        let subscription = subscription.map(|NamedSubscription { name, is_durable, is_shared }| {
            let name = SubscriptionName { client_id, name };
            match is_shared {
                true => Subscription::shared(name, is_durable),
                false => Subscription { name, durable: true, shared: false },
            }
        });
        subscription.iter().try_for_each(|wanted| client.check_sharing(wanted)).map_err(refusal)?;
        let request = Subscribe {
            selector,
            subscription,
            no_local,
            browser: is_browser,
            ..Subscribe::new(destination, prefetch)
        };
        let (id, (held, arrivals, receipts)) = (client.subscribe(&request).map_err(refusal)?, Default::default());
        Ok(Self { id, inbox, pulls: prefetch == 0, held, last_tag: 0, unpacker: Unpacker::new(), arrivals, receipts })
    }

    pub fn deliver(&mut self, queue: Option<&Address>, deliveries: Vec<broker::Delivery>) {
        for delivery in deliveries {
            self.last_tag += 1;
            self.held.push_back(Held { tag: self.last_tag, receipt: delivery.receipt, is_in_window: !self.pulls });
            let content = self.unpacker.unpack(&delivery.message, delivery.destinations(queue).0);
            self.arrivals.push(Arrival { tag: self.last_tag, redeliveries: delivery.redeliveries, content });
        }
        self.inbox.push(self.arrivals.drain(..));
    }

    pub fn settle(&mut self, tags: &[Tag], outcome: Outcome<'_>, client: &mut Client) {
        self.vacate(tags, outcome != Outcome::Received, client);
        match outcome {
            Outcome::Received => {}
            Outcome::Accepted => client.settle(&self.receipts, &broker::Outcome::Accepted),
            Outcome::Expired => client.settle(&self.receipts, &broker::Outcome::Expired),
            Outcome::Rejected(reason) => client.settle(&self.receipts, &broker::Outcome::Rejected(reason.into())),
        }
    }

    /// Frees the places of deliveries in the window. With `forget`, only their receipts are left, until the next call.
    pub fn vacate(&mut self, tags: &[Tag], forget: bool, client: &mut Client) {
        self.receipts.clear();
        let mut freed = 0;
        for at in tags {
            let Some(at) = self.position(*at) else { continue };
            freed += u32::from(std::mem::take(&mut self.held[at].is_in_window));
            if forget {
                let held = if at == 0 { self.held.pop_front() } else { self.held.remove(at) };
                self.receipts.extend(held.map(|held| held.receipt));
            }
        }
        client.grant(self.id, freed);
    }

    pub fn receipts(&self, tags: &[Tag]) -> Vec<Receipt> {
        tags.iter().filter_map(|tag| Some(self.held[self.position(*tag)?].receipt)).collect()
    }

    pub fn close(self, last_seen: Tag, client: &mut Client) {
        let unseen = self.held.iter().filter(|held| held.tag > last_seen);
        client.close_consumer(self.id, unseen.map(|held| held.receipt).collect());
    }

    #[inline]
    fn position(&self, tag: Tag) -> Option<usize> {
        if self.held.front()?.tag == tag { Some(0) } else { self.held.binary_search_by_key(&tag, |held| held.tag).ok() }
    }
}
