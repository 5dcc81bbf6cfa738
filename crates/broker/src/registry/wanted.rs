//! Tells a network of each consumer, subscription and temporary destination as it comes and goes.

use std::sync::Arc;
use std::task::Waker;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use trunkline_message::{Address, AddressKind};

use super::Registry;
use crate::consumer::Consumer;
use crate::queue::{Definition, QueueCell};
use crate::{Appetite, Broker, Want, WantChange, WantKind, pattern, stays_local};

pub(super) struct Feed {
    changes: Mutex<Vec<WantChange>>,
    waker: Waker,
}

impl Registry {
    pub(super) fn feed_consumer(&self, consumer: &Arc<Consumer>) {
        let request = &consumer.request;
        if self.feed.is_none() || request.browser || request.is_remote {
            return;
        }
        let members = pattern::members(&request.destination).unwrap_or_default();
        for destination in members.into_iter().filter(|member| !member.kind.is_topic()) {
            let selector = consumer.selector.as_ref().map(|selector| selector.text().to_owned());
            let kind = if request.exclusive { WantKind::Exclusive } else { WantKind::Consumer };
            let rank = request.exclusive.then_some(consumer.rank);
            let want = Want { destination, selector, kind, rank, via: request.via.clone() };
            self.feed_arrival(consumer.id.0, want, Some(Appetite::of(consumer)));
        }
    }

    pub(super) fn feed_subscription(&self, cell: &QueueCell, topic: &Address, via: &[String]) {
        if self.feed.is_some()
            && !cell.definition.is_outlet()
            && let Definition::Subscription(interest) = &cell.definition
        {
            let kind = if interest.durable { WantKind::Durable } else { WantKind::Consumer };
            let want = Want {
                destination: topic.clone(),
                selector: interest.selector.clone(),
                kind,
                rank: None,
                via: via.into(),
            };
            self.feed_arrival(cell.id.0, want, None);
        }
    }

    pub(super) fn feed_temporary(&self, address: &Address) {
        if address.kind.is_temporary() && !self.is_mirror(address) {
            let want = Want {
                destination: address.clone(),
                selector: None,
                kind: WantKind::Temporary,
                rank: None,
                via: Vec::new(),
            };
            self.feed_arrival(0, want, None);
        }
    }

    pub(super) fn feed_departure(&self, holder: u64, address: &Address) {
        self.feed(WantChange { holder: (holder, address.clone()), want: None, appetite: None });
    }

    fn feed_arrival(&self, holder: u64, want: Want, appetite: Option<Appetite>) {
        self.feed(WantChange { holder: (holder, want.destination.clone()), want: Some(want), appetite });
    }

    fn feed(&self, change: WantChange) {
        if let Some(feed) = self.feed.as_ref().filter(|_| !stays_local(&change.holder.1)) {
            feed.changes.lock().push(change);
            feed.waker.wake_by_ref();
        }
    }
}

impl Broker {
    /// From now on [`Self::take_want_changes`] tells of all that is wanted, and `waker` is woken when it has news.
    pub fn watch_wants(&self, waker: Waker) {
        let mut registry = self.registry.write();
        registry.feed = Some(Feed { changes: Mutex::default(), waker });
        for kind in [AddressKind::TempQueue, AddressKind::TempTopic] {
            registry.for_each_destination(kind, |address, _| registry.feed_temporary(address));
        }
        let mut consumers = FxHashMap::default();
        registry.watchers.for_each(&mut |watching| consumers.extend(watching.clone()));
        for cell in registry.by_id.values() {
            let attached = cell.lock(&self.storage).consumers();
            if matches!(cell.definition, Definition::Subscription(_)) {
                let via = attached.first().map_or(&[][..], |consumer| &consumer.request.via);
                registry.topics_of(cell).iter().for_each(|topic| registry.feed_subscription(cell, topic, via));
            } else {
                consumers.extend(attached.into_iter().map(|consumer| (consumer.id, consumer)));
            }
        }
        consumers.values().for_each(|consumer| registry.feed_consumer(consumer));
    }

    pub fn take_want_changes(&self) -> Vec<WantChange> {
        self.registry.read().feed.as_ref().map(|feed| std::mem::take(&mut *feed.changes.lock())).unwrap_or_default()
    }
}
