//! Calls C's listeners, and makes sure that one which is removed has returned.

use std::cell::Cell;
use std::ffi::c_void;
use std::sync::Arc;

use parking_lot::ReentrantMutex;
use trunkline_dds::Entity;

use crate::failure::{Code, call};
use crate::handles::{self, Handle};
use crate::objects::with_entity;
use crate::statuses::{CStatus, mask_of};

/// Whether a listener may still be called. It is held during a call, and the listener itself may close it.
#[derive(Clone)]
pub struct Gate(Arc<ReentrantMutex<Cell<bool>>>);

impl Gate {
    pub fn close(self) {
        self.0.lock().set(false);
    }
}

#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Context(*mut c_void);

// SAFETY: it is only handed back to C, which is told that listeners run on other threads.
unsafe impl Send for Context {}
// SAFETY: as above.
unsafe impl Sync for Context {}

type Listener = extern "C" fn(Handle, &CStatus, Context);

#[unsafe(no_mangle)]
extern "C" fn tl_set_listener(entity: Handle, statuses: u32, listener: Option<Listener>, context: Context) -> Code {
    call(|| {
        let (entry, mask) = (handles::get(entity)?, mask_of(statuses)?);
        let mut current = entry.gate.lock();
        entry.check_alive()?;
        let gate = Gate(Arc::new(ReentrantMutex::new(Cell::new(true))));
        if let Some(listener) = listener {
            let gate = gate.clone();
            let forward = move |guid, status| {
                let Some(source) = handles::of_guid(guid) else { return };
                let is_open = gate.0.lock();
                if is_open.get() {
                    listener(source, &CStatus::from(status), context);
                }
            };
            with_entity!(entry, entity => entity.set_listener(mask, forward)?)?;
        } else {
            with_entity!(entry, entity => entity.clear_listener())?;
        }
        let old = current.replace(gate);
        drop(current);
        old.into_iter().for_each(Gate::close);
        Ok(())
    })
}
