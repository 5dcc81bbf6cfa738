//! What topics keep for retroactive subscribers: one retained message each, in a queue that all topics share, and
//! the recent messages that a recovery policy asks for, in a queue for each topic.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::{Mutex, MutexGuard};
use trunkline_message::{Address, AddressKind, Message, Value};

use crate::arrival::Arrival;
use crate::change::Change;
use crate::pattern::NameTree;
use crate::queue::{Entry, QueueCell, RETAINED, Role, topic_key};
use crate::registry::Registry;
use crate::turn::Turn;
use crate::withdrawal::Withdrawal;
use crate::{Broker, BrokerError};

const ENTRIES_PER_PIECE: usize = 256;

/// The key of each topic's retained message, searchable by pattern.
pub(crate) type RetainedTopics = NameTree<u64>;

pub(crate) struct Kept {
    pub retained: Arc<QueueCell>,
    /// Held by whoever changes what is kept, and by a retroactive subscriber until it is bound.
    topics: Mutex<RetainedTopics>,
    /// Rises with each retroactive subscriber, which makes plans that are under way stale.
    epoch: AtomicU64,
}

impl Kept {
    pub fn restore(retained: Arc<QueueCell>, turn: &mut Turn) -> Self {
        let (mut topics, storage) = (RetainedTopics::default(), turn.storage.clone());
        let mut walk = retained.lock(&storage).start_walk();
        while let entries @ [_, ..] = &{ retained.lock(&storage).walk_piece(&mut walk, ENTRIES_PER_PIECE) }[..] {
            for entry in entries {
                match entry.message(turn) {
                    Ok(message) => *topics.slot(&message.envelope.destination.name) = Some(entry.key),
                    Err(error) => tracing::error!(%error, "a retained message cannot be read"),
                }
            }
        }
        Self { retained, topics: Mutex::new(topics), epoch: AtomicU64::new(0) }
    }

    /// Makes one record set or clear each topic's retained message and remove its earlier one, so that no crash can
    /// bring that back. Only the last word on each topic stays in `changes`.
    pub fn plan_retained(&self, changes: &mut Vec<(Address, Option<usize>)>, change: &mut Change) {
        if changes.len() > 1 {
            let mut seen = std::collections::HashSet::new();
            changes.reverse();
            changes.retain(|(topic, _)| seen.insert(topic.name.clone()));
            changes.reverse();
        }
        for (topic, arrival) in changes {
            change.withdraw(&self.retained, Withdrawal::Value(topic_key(&topic.name)));
            arrival.inspect(|arrival| change.place(*arrival, &self.retained));
        }
    }

    pub fn lock(&self) -> MutexGuard<'_, RetainedTopics> {
        self.topics.lock()
    }

    pub fn epoch(&self) -> u64 {
        self.epoch.load(Ordering::Acquire)
    }

    /// Called with the lock held, once a retroactive subscriber is bound.
    pub fn advance(&self) {
        self.epoch.fetch_add(1, Ordering::AcqRel);
    }
}

/// Follows a change that set or cleared retained messages.
pub(crate) fn list_retained(topics: &mut RetainedTopics, changes: &[(Address, Option<usize>)]) {
    for (topic, arrival) in changes {
        match arrival {
            Some(_) => *topics.slot(&topic.name) = Some(topic_key(&topic.name)),
            None => drop(topics.remove(&topic.name)),
        }
    }
}

impl Broker {
    /// Gives a new subscription what the topics that match `patterns` have kept, as far as it `wants` them.
    pub(crate) fn recover(
        &self,
        (registry, topics): (&Registry, &RetainedTopics),
        patterns: &[Address],
        subscription: &Arc<QueueCell>,
        wants: &dyn Fn(&Message) -> bool,
        turn: &mut Turn,
    ) -> Result<(), BrokerError> {
        let (mut keys, mut recent) = (Vec::new(), Vec::new());
        for pattern in patterns.iter().filter(|pattern| pattern.kind == AddressKind::Topic) {
            topics.names_matching(&pattern.name, &mut |key| keys.push(*key));
            recent.extend(registry.companions(Role::Recovery, pattern));
        }
        keys.sort_unstable();
        keys.dedup();
        recent.sort_unstable_by_key(|queue| queue.id);
        recent.dedup_by_key(|queue| queue.id);
        let mut retained: Vec<_> =
            keys.iter().filter_map(|key| self.kept.retained.lock(&self.storage).latest(*key)).collect();
        retained.sort_unstable_by_key(|entry| entry.position);
        let mut given = std::collections::HashSet::new();
        let mut give = |entries: &[Entry], is_retained: bool, turn: &mut Turn| {
            // Each is stored anew: a checkpoint could miss a record that passed from one queue to another.
            let (mut change, mut bodies) = (Change::default(), Vec::new());
            for entry in entries {
                let Ok((message, body)) = turn.load_held(entry) else { continue };
                if !wants(&message) || entry.has_expired(turn.now_ms) {
                    continue;
                }
                bodies.extend(body);
                let number = if is_retained {
                    given.insert(message.envelope.serial);
                    let marked = message
                        .amended(|_, amendments| amendments.properties.set("ActiveMQ.Retained", Value::Bool(true)));
                    let number = change.add(Arrival::new(Arc::new(marked)));
                    change.arrivals[number].entry.marks = RETAINED;
                    number
                } else if given.contains(&message.envelope.serial) {
                    continue;
                } else {
                    change.add(Arrival::new(message))
                };
                change.place(number, subscription);
            }
            change.apply(self, None, turn).map(drop)
        };
        retained.chunks(ENTRIES_PER_PIECE).try_for_each(|entries| give(entries, true, turn))?;
        for queue in recent {
            let mut walk = queue.lock(&self.storage).start_walk();
            while let entries @ [_, ..] = &{ queue.lock(&self.storage).walk_piece(&mut walk, ENTRIES_PER_PIECE) }[..] {
                give(entries, false, turn)?;
            }
        }
        Ok(())
    }
}
