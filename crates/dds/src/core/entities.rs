//! What every entity has: a parent, statuses, and whoever waits or listens for them.

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::Waker;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use trunkline_rtps::{EntityId, Guid};

use crate::status::{Status, StatusKind, StatusMask, Statuses};

/// Past so many, an entity's waiters are woken, which sheds those of futures that were dropped.
const WAITERS_MAX: usize = 1024;

pub type Listener = Arc<Mutex<dyn FnMut(Guid, Status) + Send>>;
pub type Wakeups = SmallVec<[Waker; 4]>;

#[derive(Default)]
struct Node {
    parent: Option<EntityId>,
    is_enabled: bool,
    changed: StatusMask,
    /// The statuses that have a listener's call waiting.
    queued: StatusMask,
    waiters: Vec<Waker>,
    listener: Option<(StatusMask, Listener)>,
    statuses: Statuses,
}

#[derive(Default)]
pub struct Entities {
    nodes: FxHashMap<EntityId, Node>,
    /// To be woken once the core is unlocked.
    pub wakeups: Wakeups,
    calls: VecDeque<(EntityId, StatusKind)>,
}

impl Entities {
    pub fn add(&mut self, id: EntityId, parent: Option<EntityId>) {
        self.nodes.insert(id, Node { parent, ..Node::default() });
    }

    pub fn remove(&mut self, id: EntityId) {
        self.wake(id);
        self.nodes.remove(&id);
    }

    pub fn parent(&self, id: EntityId) -> Option<EntityId> {
        self.nodes.get(&id)?.parent
    }

    /// In the order of their making.
    pub fn children(&self, parent: EntityId) -> Vec<EntityId> {
        let mut children: Vec<_> =
            self.nodes.iter().filter(|(_, node)| node.parent == Some(parent)).map(|(&id, _)| id).collect();
        children.sort_unstable();
        children
    }

    pub fn is_enabled(&self, id: EntityId) -> bool {
        self.nodes.get(&id).is_some_and(|node| node.is_enabled)
    }

    pub fn mark_enabled(&mut self, id: EntityId) {
        self.nodes.entry(id).and_modify(|node| node.is_enabled = true);
    }

    /// Wakes `waker` at the entity's next change of any kind.
    pub fn watch(&mut self, id: EntityId, waker: &Waker) {
        let Some(node) = self.nodes.get_mut(&id) else { return };
        if node.waiters.len() >= WAITERS_MAX {
            self.wakeups.extend(node.waiters.drain(..WAITERS_MAX / 2));
        }
        if !node.waiters.iter().any(|waiting| waiting.will_wake(waker)) {
            node.waiters.push(waker.clone());
        }
    }

    pub fn wake(&mut self, id: EntityId) {
        if let Some(node) = self.nodes.get_mut(&id) {
            self.wakeups.extend(node.waiters.drain(..));
        }
    }

    /// Changes a status, and tells whoever waits or listens.
    pub(crate) fn raise(&mut self, id: EntityId, kind: StatusKind, update: impl FnOnce(&mut Statuses)) {
        self.mark(id, kind, update);
        self.queue_call(id, kind);
    }

    fn mark(&mut self, id: EntityId, kind: StatusKind, update: impl FnOnce(&mut Statuses)) {
        if let Some(node) = self.nodes.get_mut(&id) {
            update(&mut node.statuses);
            node.changed = node.changed | kind;
            self.wakeups.extend(node.waiters.drain(..));
        }
    }

    /// A listener for the subscriber is called in place of the reader's (DCPS 1.4, 2.2.4.3.2).
    pub fn raise_data(&mut self, reader: EntityId, subscriber: EntityId) {
        self.mark(reader, StatusKind::DataAvailable, |_| {});
        self.mark(subscriber, StatusKind::DataOnReaders, |_| {});
        if !self.queue_call(subscriber, StatusKind::DataOnReaders) {
            self.queue_call(reader, StatusKind::DataAvailable);
        }
    }

    pub fn changes(&self, id: EntityId) -> StatusMask {
        self.nodes.get(&id).map_or(StatusMask::NONE, |node| node.changed)
    }

    pub fn peek_status(&self, id: EntityId, kind: StatusKind) -> Status {
        self.nodes[&id].statuses.get(kind)
    }

    pub fn take_status(&mut self, id: EntityId, kind: StatusKind) -> Status {
        let status = self.peek_status(id, kind);
        self.clear(id, kind);
        status
    }

    pub fn clear(&mut self, id: EntityId, kind: StatusKind) {
        if let Some(node) = self.nodes.get_mut(&id) {
            node.changed = node.changed.without(kind);
            node.statuses.reset_changes(kind);
        }
    }

    /// Returns the old listener, which may own entities and so must be dropped outside the lock.
    #[must_use]
    pub fn set_listener(&mut self, id: EntityId, listener: Option<(StatusMask, Listener)>) -> Option<Listener> {
        let is_set = listener.is_some();
        let old = std::mem::replace(&mut self.nodes.get_mut(&id)?.listener, listener);
        if is_set {
            self.call_for_changes(id);
        }
        old.map(|(_, listener)| listener)
    }

    /// So that nothing is missed between the making of an entity and the setting of its listener.
    pub fn call_for_changes(&mut self, id: EntityId) {
        for kind in self.changes(id).iter() {
            self.queue_call(id, kind);
        }
        self.children(id).into_iter().for_each(|child| self.call_for_changes(child));
    }

    /// Returns whether anyone listens.
    pub fn queue_call(&mut self, id: EntityId, kind: StatusKind) -> bool {
        let is_heard = self.listener_for(id, kind).is_some();
        if is_heard
            && let Some(node) = self.nodes.get_mut(&id)
            && !node.queued.contains(kind)
        {
            node.queued = node.queued | kind;
            self.calls.push_back((id, kind));
        }
        is_heard
    }

    fn listener_for(&self, id: EntityId, kind: StatusKind) -> Option<&Listener> {
        let node = self.nodes.get(&id)?;
        match &node.listener {
            Some((mask, listener)) if mask.contains(kind) => Some(listener),
            _ => self.listener_for(node.parent?, kind),
        }
    }

    pub fn has_calls(&self) -> bool {
        !self.calls.is_empty()
    }

    pub fn next_call(&mut self) -> Option<(Listener, EntityId, Status)> {
        loop {
            let (id, kind) = self.calls.pop_front()?;
            let Some(node) = self.nodes.get_mut(&id) else { continue };
            node.queued = node.queued.without(kind);
            if node.changed.contains(kind)
                && let Some(listener) = self.listener_for(id, kind).cloned()
            {
                return Some((listener, id, self.take_status(id, kind)));
            }
        }
    }
}
