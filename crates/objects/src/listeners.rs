//! Telling the application what has changed.

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use crate::{Object, Oid, ReadAccess, Ref, Selection};

/// What has become of one object of a home or a selection.
#[derive(Debug, PartialEq)]
pub enum Event<'a, T> {
    /// It was created, or has entered the selection.
    Added(Ref<T>, &'a T),
    /// It was published again, or a link of it has appeared or gone.
    #[non_exhaustive]
    Modified {
        /// Which.
        object: Ref<T>,
        /// What it was.
        before: &'a T,
        /// What it is.
        after: &'a T,
    },
    /// It was deleted, or has left the selection. This is what it was.
    Removed(Ref<T>, &'a T),
}

/// One step of a cache: one commit or several, each of them whole.
#[derive(Debug)]
pub struct Update {
    before: ReadAccess,
    after: ReadAccess,
    changed: BTreeSet<Oid>,
}

impl Update {
    /// The objects before it.
    pub fn before(&self) -> &ReadAccess {
        &self.before
    }

    /// The objects after it.
    pub fn after(&self) -> &ReadAccess {
        &self.after
    }

    /// What has become of the objects of a class and of its subclasses.
    pub fn events<T: Object>(&self) -> impl Iterator<Item = Event<'_, T>> {
        self.events_within(None)
    }

    /// What has become of the members of a selection.
    pub fn selection_events<T: Object>(
        &self,
        selection: &Selection<T>,
    ) -> impl Iterator<Item = Event<'_, T>> + use<'_, T> {
        self.events_within(Some(selection.id()))
    }

    pub(crate) fn events_within<T: Object>(&self, selection: Option<u64>) -> impl Iterator<Item = Event<'_, T>> {
        self.changed.iter().filter_map(move |&oid| {
            let is_member = |read: &ReadAccess| {
                selection.is_none_or(|id| read.selections.get(&id).is_some_and(|members| members.contains(&oid)))
            };
            let [before, after] = [&self.before, &self.after].map(|read| read.value(oid).filter(|_| is_member(read)));
            let object = Ref::from_oid(oid);
            match (before, after) {
                (Some(before), Some(after)) if before.is_same(after) => None,
                (Some(before), Some(after)) => {
                    Some(Event::Modified { object, before: before.get()?, after: after.get()? })
                }
                (Some(before), None) => Some(Event::Removed(object, before.get()?)),
                (None, after) => Some(Event::Added(object, after?.get()?)),
            }
        })
    }
}

type Call = Arc<Mutex<dyn FnMut(&Update) + Send>>;

#[derive(Default)]
pub(crate) struct Listeners(Mutex<Registry>);

#[derive(Default)]
struct Registry {
    calls: BTreeMap<u64, Call>,
    count: u64,
    /// Updates merge while they wait, so a slow listener costs no more memory than the objects do.
    pending: Option<Update>,
    is_calling: bool,
}

impl Listeners {
    pub fn add(self: &Arc<Self>, listener: impl FnMut(&Update) + Send + 'static) -> Listener {
        let mut registry = self.0.lock();
        let id = registry.count;
        registry.count += 1;
        registry.calls.insert(id, Arc::new(Mutex::new(listener)));
        Listener { listeners: Arc::downgrade(self), id }
    }

    pub fn note(&self, before: ReadAccess, after: ReadAccess, changed: BTreeSet<Oid>) {
        let registry = &mut *self.0.lock();
        match &mut registry.pending {
            Some(pending) => {
                pending.changed.extend(changed);
                pending.after = after;
            }
            None if changed.is_empty() || registry.calls.is_empty() => {}
            None => registry.pending = Some(Update { before, after, changed }),
        }
    }

    /// If another call is under way, on any thread, that one takes over what is pending.
    pub fn call(&self) {
        let mut registry = self.0.lock();
        if std::mem::replace(&mut registry.is_calling, true) {
            return;
        }
        while let Some(update) = registry.pending.take() {
            for id in registry.calls.keys().copied().collect::<Vec<_>>() {
                let Some(call) = registry.calls.get(&id).cloned() else { continue };
                let update = &update;
                parking_lot::MutexGuard::unlocked(&mut registry, move || {
                    if catch_unwind(AssertUnwindSafe(|| call.lock()(update))).is_err() {
                        tracing::error!("a cache's listener panicked");
                    }
                });
            }
        }
        registry.is_calling = false;
    }
}

/// Keeps a listener attached. A call that has begun when this is dropped goes on.
#[must_use = "the listener is removed when this is dropped; `detach` keeps it"]
#[derive(Debug)]
pub struct Listener {
    listeners: Weak<Listeners>,
    id: u64,
}

impl Listener {
    /// Leaves the listener attached for as long as the cache lives. One that owns the cache keeps it alive.
    pub fn detach(mut self) {
        self.listeners = Weak::new();
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        if let Some(listeners) = self.listeners.upgrade() {
            // What it owns is dropped outside the lock.
            let call = listeners.0.lock().calls.remove(&self.id);
            drop(call);
        }
    }
}
