//! A small durable table of keys and values, for state that is not a queue: prepared transactions, a protocol's
//! sessions. A note changes as part of a [`crate::change::Change`], and so atomically with messages.

use std::collections::BTreeMap;

use parking_lot::{Mutex, MutexGuard};
use trunkline_message::{DecodeError, Reader, Writer};

/// A key with its new value; `None` deletes it. Keys start with their owner's prefix, such as `xa/`.
pub type Note = (Vec<u8>, Option<Vec<u8>>);

pub(crate) fn encode(out: &mut Vec<u8>, (key, value): &Note) {
    out.put_sized(key);
    out.put_optional(value.as_deref(), Writer::put_sized);
}

pub(crate) fn decode(reader: &mut Reader<'_>) -> Result<Note, DecodeError> {
    let field = "note";
    Ok((reader.sized(field)?.to_vec(), reader.optional(field, |reader| reader.sized(field).map(<[u8]>::to_vec))?))
}

#[derive(Default)]
pub(crate) struct Notes(Mutex<Table>);

#[derive(Default)]
pub(crate) struct Table(BTreeMap<Vec<u8>, Vec<u8>>);

impl Notes {
    /// Held while a note's record is appended, so that the table follows the log's order.
    pub fn lock(&self) -> MutexGuard<'_, Table> {
        self.0.lock()
    }
}

impl Table {
    pub fn put(&mut self, (key, value): Note) {
        match value {
            Some(value) => self.0.insert(key, value),
            None => self.0.remove(&key),
        };
    }

    pub fn get(&self, key: &[u8]) -> Option<&[u8]> {
        self.0.get(key).map(Vec::as_slice)
    }

    pub fn starting_with(&self, prefix: &[u8]) -> Vec<(Vec<u8>, Vec<u8>)> {
        let from_prefix = self.0.range(prefix.to_vec()..).take_while(|(key, _)| key.starts_with(prefix));
        from_prefix.map(|(key, value)| (key.clone(), value.clone())).collect()
    }
}
