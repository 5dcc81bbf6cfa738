//! The subscriptions that name one topic or pattern.

use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use rustc_hash::FxHashMap;
use trunkline_filter::{MessageFields, Selector, SelectorIndex};
use trunkline_message::Message;

use crate::queue::{QueueCell, QueueId};
use crate::watches::Watches;

#[derive(Clone)]
pub(super) struct Subscriber {
    pub queue: Arc<QueueCell>,
    pub selector: Option<Selector>,
    /// Present if the selector looks at earlier messages.
    pub watches: Option<Arc<Mutex<Watches>>>,
    pub not_from: Option<String>,
    /// It leaves out the topics that [`crate::Topic::is_reserved`] names.
    pub skips_reserved: bool,
    /// It names several topics, so one message may reach it through several bindings.
    pub may_overlap: bool,
}

impl Subscriber {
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
    /// Those that the index finds, so that their number does not matter.
    indexed: FxHashMap<QueueId, Subscriber>,
    index: Option<Box<SelectorIndex<QueueId>>>,
    /// Those that are shown every message, one at a time.
    attentive: FxHashMap<QueueId, Subscriber>,
}

impl Subscribers {
    fn all(&self) -> impl Iterator<Item = &Subscriber> {
        self.plain.values().chain(self.indexed.values()).chain(self.attentive.values())
    }
}

impl Binding {
    pub fn add(&self, subscriber: Subscriber) {
        let (subscribers, id) = (&mut *self.0.write(), subscriber.queue.id);
        let class = match &subscriber.selector {
            None => &mut subscribers.plain,
            Some(selector) if subscriber.watches.is_none() => {
                subscribers.index.get_or_insert_default().insert(id, selector);
                &mut subscribers.indexed
            }
            _ => &mut subscribers.attentive,
        };
        class.insert(id, subscriber);
    }

    /// Returns how many remain.
    pub fn remove(&self, queue: QueueId) -> usize {
        let subscribers = &mut *self.0.write();
        if let Some(index) = &mut subscribers.index {
            index.remove(&queue);
        }
        let classes = [&mut subscribers.plain, &mut subscribers.indexed, &mut subscribers.attentive];
        classes.into_iter().fold(0, |count, class| {
            class.remove(&queue);
            count + class.len()
        })
    }

    pub fn queues(&self) -> Vec<Arc<QueueCell>> {
        self.0.read().all().map(|subscriber| subscriber.queue.clone()).collect()
    }

    /// Visits the plain subscribers. Returns whether there are others too.
    pub fn for_each_plain(&self, sender: Option<&str>, visit: impl FnMut(&Subscriber)) -> bool {
        let subscribers = self.0.read();
        subscribers.plain.values().filter(|subscriber| subscriber.hears(sender)).for_each(visit);
        !(subscribers.indexed.is_empty() && subscribers.attentive.is_empty())
    }

    /// Adds the other subscribers that want the message, and tells `watched` which watches now hold it. They
    /// remember nothing of a trial.
    pub fn select(
        &self,
        message: &Arc<Message>,
        sender: Option<&str>,
        is_trial: bool,
        chosen: &mut Vec<Arc<QueueCell>>,
        watched: &mut impl FnMut(&QueueCell, usize),
    ) {
        let (subscribers, fields, mut candidates) = (self.0.read(), MessageFields::new(message, 0), Vec::new());
        subscribers.index.iter().for_each(|index| index.candidates(&fields, &mut candidates));
        let asked =
            candidates.iter().filter_map(|id| subscribers.indexed.get(id)).chain(subscribers.attentive.values());
        for subscriber in asked.filter(|subscriber| subscriber.hears(sender)) {
            let wants = match (&subscriber.selector, &subscriber.watches) {
                (None, _) => true,
                (Some(selector), None) => selector.matches(&fields),
                (Some(selector), Some(watches)) => {
                    let mut watches = watches.lock();
                    let wants = watches.matches(selector, message, 0);
                    if !is_trial {
                        watches.observe(selector, message, 0, |slot| watched(&subscriber.queue, slot));
                    }
                    wants
                }
            };
            chosen.extend(wants.then(|| subscriber.queue.clone()));
        }
    }
}
