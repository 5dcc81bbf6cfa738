//! The subscriptions that name one topic or pattern.

use std::sync::Arc;

use parking_lot::RwLock;
use rustc_hash::FxHashMap;
use trunkline_filter::{Fields, Selector, SelectorError};

use crate::queue::{Interest, QueueCell, QueueId};

pub(super) type SharedSelector = Option<Arc<Selector>>;

pub(super) struct Subscriber {
    pub queue: Arc<QueueCell>,
    pub selector: SharedSelector,
    pub not_from: Option<String>,
    /// It names several topics, so one message may reach it through several bindings.
    pub may_overlap: bool,
}

impl Subscriber {
    pub fn compile(interest: &Interest) -> Result<SharedSelector, SelectorError> {
        interest.selector.as_deref().map(|text| Selector::parse(text).map(Arc::new)).transpose()
    }

    fn hears(&self, sender: Option<&str>) -> bool {
        self.not_from.is_none() || self.not_from.as_deref() != sender
    }
}

#[derive(Default)]
pub(super) struct Binding(RwLock<Subscribers>);

#[derive(Default)]
struct Subscribers {
    /// Those that take every message, and so a whole batch at once.
    plain: FxHashMap<QueueId, Subscriber>,
    selective: FxHashMap<QueueId, Subscriber>,
}

impl Binding {
    pub fn add(&self, subscriber: Subscriber) {
        let mut subscribers = self.0.write();
        let is_plain = subscriber.selector.is_none() && !subscriber.may_overlap;
        let class = if is_plain { &mut subscribers.plain } else { &mut subscribers.selective };
        class.insert(subscriber.queue.id, subscriber);
    }

    /// Returns how many remain.
    pub fn remove(&self, queue: QueueId) -> usize {
        let mut subscribers = self.0.write();
        subscribers.plain.remove(&queue);
        subscribers.selective.remove(&queue);
        subscribers.plain.len() + subscribers.selective.len()
    }

    pub fn queues(&self) -> Vec<Arc<QueueCell>> {
        let subscribers = self.0.read();
        subscribers
            .plain
            .values()
            .chain(subscribers.selective.values())
            .map(|subscriber| subscriber.queue.clone())
            .collect()
    }

    /// Visits the plain subscribers. Returns whether there are selective ones too.
    pub fn for_each_plain(&self, sender: Option<&str>, mut visit: impl FnMut(&Arc<QueueCell>)) -> bool {
        let subscribers = self.0.read();
        subscribers
            .plain
            .values()
            .filter(|subscriber| subscriber.hears(sender))
            .for_each(|subscriber| visit(&subscriber.queue));
        !subscribers.selective.is_empty()
    }

    /// Adds the selective subscribers that want the message.
    pub fn select(&self, message: &dyn Fields, sender: Option<&str>, chosen: &mut Vec<Arc<QueueCell>>) {
        let subscribers = self.0.read();
        let wants = |subscriber: &&Subscriber| {
            subscriber.hears(sender) && subscriber.selector.as_ref().is_none_or(|selector| selector.matches(message))
        };
        chosen.extend(subscribers.selective.values().filter(wants).map(|subscriber| subscriber.queue.clone()));
    }
}
