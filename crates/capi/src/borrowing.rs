//! Samples that C fills in where their readers will see them.

use std::sync::OnceLock;

use parking_lot::Mutex;
use trunkline_dds::service::{RawSlot, RawSlots};
use trunkline_dds::types::Encoding;

use crate::arguments::Out;
use crate::failure::{Code, call};
use crate::handles::{self, Handle, NONE, get};
use crate::objects::Object;
use crate::values::{Value, Values};
use crate::writing::{options, write};

/// A writer's shared memory for each encoding, if its type can lie there.
pub type Slots = [OnceLock<Option<RawSlots>>; 2];

pub enum Borrowed {
    Shared(RawSlot),
    Heap(Values),
}

// SAFETY: it owns its memory, which holds no pointers.
unsafe impl Send for Borrowed {}

#[unsafe(no_mangle)]
extern "C" fn tl_borrow_sample(writer: Handle, value: Out<'_, *mut u8>, out: Out<'_, Handle>) -> Code {
    let borrow = || {
        let (entry, mut handle) = (get(writer)?, NONE);
        let (own, layout) = entry.writer()?;
        value.fill(std::ptr::null_mut(), || {
            layout.require_fixed_size()?;
            let shared = layout.frame(own.encoding()).and_then(|frame| {
                let open = || RawSlots::new(frame.head.len(), frame.payload_bytes, layout.align());
                let slots = entry.slots[usize::from(own.encoding() == Encoding::Xcdr2)].get_or_init(open);
                let mut slot = slots.as_ref()?.take()?;
                let (head, rest) = slot.bytes_mut().split_at_mut(frame.head.len());
                head.copy_from_slice(&frame.head);
                Some((rest.as_mut_ptr(), Borrowed::Shared(slot)))
            });
            let on_heap = || Values::new(layout, 1).map(|values| (values.first(), Borrowed::Heap(values)));
            let (place, borrowed) = shared.map_or_else(on_heap, Ok)?;
            handle = handles::insert(Object::Borrowed(Mutex::new(Some(borrowed))), writer, NONE)?;
            Ok(place)
        })?;
        Ok(handle)
    };
    call(|| out.fill(NONE, borrow))
}

#[unsafe(no_mangle)]
extern "C" fn tl_write_borrowed(sample: Handle, timestamp: i64) -> Code {
    call(|| {
        let (entry, (_, options)) = (get(sample)?, options(0, timestamp)?);
        let Object::Borrowed(borrowed) = &entry.object else { return Err(entry.is_not("a borrowed sample")) };
        // Of two threads, only one gets past this.
        handles::delete(sample)?;
        let borrowed = borrowed.lock().take();
        match borrowed {
            Some(Borrowed::Shared(slot)) => Ok(slot.write(get(entry.parent)?.writer()?.0, options)?),
            Some(Borrowed::Heap(values)) => write(entry.parent, 0, Value(values.first()), timestamp),
            None => entry.check_alive(),
        }
    })
}
