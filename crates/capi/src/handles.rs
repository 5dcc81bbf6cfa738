//! The table of all that C holds. A call keeps its object alive, so a handle may be deleted at any moment.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, RwLock};
use rustc_hash::{FxHashMap, FxHashSet};
use trunkline_dds::service::block_on;
use trunkline_dds::{Condition, Entity, Error, Guid, Participant};

use crate::arguments::{Out, duration};
use crate::borrowing::Slots;
use crate::failure::{Code, Failure, Outcome, bad, call};
use crate::listeners::Gate;
use crate::objects::{Begun, Object, with_entity};

pub type Handle = u64;

pub const NONE: Handle = 0;
/// Far from the small numbers, and so from instances, that a slip might pass for a handle.
const FIRST: Handle = 1 << 48;
/// How soon a wait notices that its object is deleted.
const DELETION_NOTICE: Duration = Duration::from_millis(100);

pub struct Entry {
    pub begun: Mutex<Begun>,
    pub object: Object,
    pub handle: Handle,
    pub parent: Handle,
    /// The topic that it keeps from being deleted.
    pub topic: Handle,
    pub gate: Mutex<Option<Gate>>,
    pub slots: Slots,
    is_deleted: AtomicBool,
}

#[derive(Default)]
struct Table {
    made: u64,
    slots: FxHashMap<Handle, Slot>,
    by_guid: FxHashMap<Guid, Handle>,
    wait_sets: FxHashSet<Handle>,
}

struct Slot {
    entry: Arc<Entry>,
    children: BTreeSet<Handle>,
    users: usize,
}

static TABLE: LazyLock<RwLock<Table>> = LazyLock::new(RwLock::default);
/// Held from when an entity is made until it has a handle, since its parent's listener may hear of it in between.
static MAKING: Mutex<()> = Mutex::new(());

impl Table {
    fn slot(&self, handle: Handle) -> Outcome<&Slot> {
        self.slots.get(&handle).ok_or_else(|| match handle {
            NONE => bad("the handle is TL_NONE"),
            _ if (FIRST..FIRST + self.made).contains(&handle) => deleted(handle),
            _ => bad(format_args!("{handle:#x} is not a handle")),
        })
    }

    /// Children first, and the younger first, so that nothing outlives what it was made from.
    fn remove(&mut self, handle: Handle, removed: &mut Vec<Arc<Entry>>) {
        let Some(Slot { entry, children, .. }) = self.slots.remove(&handle) else { return };
        children.into_iter().rev().for_each(|child| self.remove(child, removed));
        self.slots.entry(entry.parent).and_modify(|parent| _ = parent.children.remove(&handle));
        self.slots.entry(entry.topic).and_modify(|topic| topic.users -= 1);
        for guid in entry.guid().into_iter().chain(entry.subscriber_guid()) {
            if self.by_guid.get(&guid) == Some(&handle) {
                self.by_guid.remove(&guid);
            }
        }
        self.wait_sets.remove(&handle);
        entry.is_deleted.store(true, Ordering::SeqCst);
        removed.push(entry);
    }
}

fn deleted(handle: Handle) -> Failure {
    Code::AlreadyDeleted.because(format_args!("the handle {handle:#x} has been deleted"))
}

#[inline]
pub fn get(handle: Handle) -> Outcome<Arc<Entry>> {
    TABLE.read().slot(handle).map(|slot| slot.entry.clone())
}

pub fn of_guid(guid: Guid) -> Option<Handle> {
    let find = || TABLE.read().by_guid.get(&guid).copied();
    find().or_else(|| {
        drop(MAKING.lock());
        find()
    })
}

pub fn insert(object: Object, parent: Handle, topic: Handle) -> Outcome<Handle> {
    let (begun, gate, slots, is_deleted) = Default::default();
    // Declared before the lock is taken, so that if it is refused it is dropped outside.
    let mut entry = Entry { begun, object, handle: NONE, parent, topic, gate, slots, is_deleted };
    let mut table = TABLE.write();
    [parent, topic].into_iter().filter(|&one| one != NONE).try_for_each(|one| table.slot(one).map(drop))?;
    let handle = FIRST + table.made;
    (entry.handle, table.made) = (handle, table.made + 1);
    table.slots.entry(parent).and_modify(|parent| _ = parent.children.insert(handle));
    table.slots.entry(topic).and_modify(|topic| topic.users += 1);
    table.by_guid.extend(entry.guid().map(|guid| (guid, handle)));
    // A subscriber that was made for one reader has no handle, so the reader stands for it.
    _ = entry.subscriber_guid().map(|guid| *table.by_guid.entry(guid).or_insert(handle));
    table.wait_sets.extend(matches!(entry.object, Object::WaitSet(_)).then_some(handle));
    table.slots.insert(handle, Slot { entry: Arc::new(entry), children: BTreeSet::new(), users: 0 });
    Ok(handle)
}

/// The body of a function that makes something from nothing.
pub fn create_root(out: Out<'_, Handle>, make: impl FnOnce() -> Outcome<Object>) -> Code {
    call(|| out.fill(NONE, || insert(make()?, NONE, NONE)))
}

/// The body of one that makes something from `parent`, and from a topic unless that is `NONE`.
pub fn create(
    parent: Handle,
    topic: Handle,
    out: Out<'_, Handle>,
    make: impl FnOnce(&Entry) -> Outcome<Object>,
) -> Code {
    let insert = || {
        let entry = get(parent)?;
        let _making = MAKING.lock();
        insert(make(&entry)?, parent, topic)
    };
    call(|| out.fill(NONE, insert))
}

pub fn delete(handle: Handle) -> Outcome {
    let (mut removed, mut table) = (Vec::new(), TABLE.write());
    if let users @ 1.. = table.slot(handle)?.users {
        return Err(Code::PreconditionNotMet.because(format_args!("{users} endpoints or filtered topics still use it")));
    }
    table.remove(handle, &mut removed);
    let conditions: Vec<&Condition> = removed.iter().filter_map(|entry| entry.object.condition()).collect();
    let wait_sets = table.wait_sets.iter().take(if conditions.is_empty() { 0 } else { usize::MAX });
    let wait_sets: Vec<_> = wait_sets.map(|one| table.slots[one].entry.clone()).collect();
    drop(table);
    for entry in wait_sets {
        if let Object::WaitSet(wait_set) = &entry.object {
            conditions.iter().for_each(|condition| _ = wait_set.detach(condition));
        }
    }
    let gates: Vec<_> = removed.iter().filter_map(|entry| entry.gate.lock().take()).collect();
    gates.into_iter().for_each(Gate::close);
    Ok(())
}

impl Entry {
    pub fn is_not(&self, wanted: &str) -> Failure {
        let (handle, found) = (self.handle, self.object.description());
        Code::IllegalOperation.because(format_args!("the handle {handle:#x} is {found}, and not {wanted}"))
    }

    /// Like `with_entity`, but with no error to word, since every loan comes by here.
    fn guid(&self) -> Option<Guid> {
        if matches!(self.object, Object::Loan(_) | Object::Borrowed(_)) {
            None
        } else {
            with_entity!(self, entity => entity.guid()).ok()
        }
    }

    fn subscriber_guid(&self) -> Option<Guid> {
        if let Object::Reader(_, _, subscriber) = &self.object { Some(subscriber.guid()) } else { None }
    }

    pub fn participant(&self) -> Outcome<&Participant> {
        if let Object::Participant(participant) = &self.object {
            Ok(participant)
        } else {
            Err(self.is_not("a participant"))
        }
    }

    pub fn check_alive(&self) -> Outcome {
        if self.is_deleted.load(Ordering::SeqCst) { Err(deleted(self.handle)) } else { Ok(()) }
    }

    /// Waits in slices, so that it ends if the object is deleted.
    pub fn wait<T>(&self, timeout: i64, future: impl Future<Output = T>) -> Outcome<T> {
        let (timeout, started, mut future) = (duration(timeout)?, Instant::now(), std::pin::pin!(future));
        loop {
            let left = timeout.saturating_sub(started.elapsed());
            match block_on(left.min(DELETION_NOTICE), future.as_mut()) {
                Err(Error::Timeout) if left > DELETION_NOTICE => self.check_alive()?,
                outcome => return Ok(outcome?),
            }
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn tl_delete(handle: Handle) -> Code {
    call(|| delete(handle))
}

#[unsafe(no_mangle)]
extern "C" fn tl_get_parent(handle: Handle, parent: Out<'_, Handle>) -> Code {
    call(|| parent.fill(NONE, || Ok(get(handle)?.parent)))
}
