//! Conditions and wait sets.

use parking_lot::Mutex;
use trunkline_dds::{Condition, Entity, GuardCondition, WaitSet};

use crate::arguments::{Array, Out, Room, Text};
use crate::failure::{Code, Outcome, call};
use crate::handles::{Entry, Handle, NONE, create, create_root, get};
use crate::objects::{Object, with_entity, with_reader};
use crate::reading::in_states;
use crate::statuses::mask_of;

/// A wait set, and the handles of its conditions.
#[derive(Default)]
pub struct Waiter {
    set: WaitSet,
    attached: Mutex<Vec<(Condition, Handle)>>,
}

impl Waiter {
    pub fn detach(&self, condition: &Condition) -> bool {
        let mut attached = self.attached.lock();
        attached.retain(|(other, _)| other != condition);
        self.set.detach(condition)
    }
}

impl Entry {
    fn condition(&self) -> Outcome<&Condition> {
        self.object.condition().ok_or_else(|| self.is_not("a condition"))
    }

    fn waiter(&self) -> Outcome<&Waiter> {
        if let Object::WaitSet(waiter) = &self.object { Ok(waiter) } else { Err(self.is_not("a wait set")) }
    }
}

#[unsafe(no_mangle)]
extern "C" fn tl_create_guard_condition(out: Out<'_, Handle>) -> Code {
    create_root(out, || Ok(Object::Guard(GuardCondition::new())))
}

#[unsafe(no_mangle)]
extern "C" fn tl_set_guard(condition: Handle, is_set: bool) -> Code {
    call(|| {
        let entry = get(condition)?;
        let Object::Guard(guard) = &entry.object else { return Err(entry.is_not("a guard condition")) };
        guard.set(is_set);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn tl_create_status_condition(entity: Handle, statuses: u32, out: Out<'_, Handle>) -> Code {
    create(
        entity,
        NONE,
        out,
        |entry| with_entity!(entry, one => Object::Status(one.status_condition(mask_of(statuses)?))),
    )
}

#[unsafe(no_mangle)]
extern "C" fn tl_set_enabled_statuses(condition: Handle, statuses: u32) -> Code {
    call(|| {
        let entry = get(condition)?;
        let Object::Status(condition) = &entry.object else { return Err(entry.is_not("a status condition")) };
        condition.set_enabled_statuses(mask_of(statuses)?);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn tl_create_read_condition(reader: Handle, states: u32, out: Out<'_, Handle>) -> Code {
    create(reader, NONE, out, |entry| with_reader!(entry, one => Object::Read(one.read_condition(in_states(states)?))))
}

#[unsafe(no_mangle)]
extern "C" fn tl_create_query_condition(
    reader: Handle,
    states: u32,
    query: Text,
    parameters: Array<Text>,
    count: usize,
    out: Out<'_, Handle>,
) -> Code {
    create(reader, NONE, out, |entry| {
        let Object::Reader(reader, ..) = &entry.object else { return Err(entry.is_not("a reader")) };
        let parameters = parameters.texts(count, "the parameters")?;
        Ok(Object::Query(reader.query_condition(in_states(states)?, query.get("the query")?, &parameters)?))
    })
}

#[unsafe(no_mangle)]
extern "C" fn tl_is_triggered(condition: Handle, out: Out<'_, bool>) -> Code {
    call(|| out.fill(false, || Ok(get(condition)?.condition()?.is_triggered())))
}

#[unsafe(no_mangle)]
extern "C" fn tl_create_wait_set(out: Out<'_, Handle>) -> Code {
    create_root(out, || Ok(Object::WaitSet(Waiter::default())))
}

#[unsafe(no_mangle)]
extern "C" fn tl_attach(wait_set: Handle, condition: Handle) -> Code {
    call(|| {
        let (wait_set, entry) = (get(wait_set)?, get(condition)?);
        let (waiter, added) = (wait_set.waiter()?, entry.condition()?);
        let mut attached = waiter.attached.lock();
        // Under the lock, so that a deletion either is seen here or finds it attached.
        entry.check_alive()?;
        if attached.iter().all(|(_, handle)| *handle != condition) {
            attached.push((added.clone(), condition));
            waiter.set.attach(added);
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn tl_detach(wait_set: Handle, condition: Handle) -> Code {
    call(|| match get(wait_set)?.waiter()?.detach(get(condition)?.condition()?) {
        true => Ok(()),
        false => Err(Code::PreconditionNotMet.because("the condition is not attached to the wait set")),
    })
}

#[unsafe(no_mangle)]
extern "C" fn tl_wait(
    wait_set: Handle,
    timeout: i64,
    room: Room<Handle>,
    capacity: usize,
    count: Out<'_, usize>,
) -> Code {
    let wait = || {
        let entry = get(wait_set)?;
        let waiter = entry.waiter()?;
        room.check(capacity)?;
        let triggered = entry.wait(timeout, waiter.set.wait_async())?;
        let attached = waiter.attached.lock();
        let handles = attached.iter().filter(|(condition, _)| triggered.contains(condition)).map(|(_, handle)| *handle);
        room.copy(capacity, &handles.collect::<Vec<_>>())
    };
    call(|| if count.0.is_some() { count.fill(0, wait) } else { wait().map(drop) })
}
