//! Where objects and types are kept, within a bound on memory.

use std::collections::{HashMap, HashSet};

use super::identifier::TypeHash;
use super::limits::{CACHE_BYTES_MAX, TYPE_BYTES_MAX, TYPE_OBJECTS_MAX};

/// Charged for each entry, so that the bound on bytes bounds their number too.
pub(super) const ENTRY_BYTES: usize = 256;

/// A serialized object, and the objects that it refers to.
pub(super) struct Stored {
    pub(super) bytes: Vec<u8>,
    pub(super) references: Vec<TypeHash>,
}

/// Some objects and all that they refer to, each before the ones that it is the first to name.
#[derive(Default)]
pub(super) struct Closure<'a> {
    pub(super) objects: Vec<(TypeHash, &'a [u8])>,
    pub(super) missing: Vec<TypeHash>,
    pub(super) size_bytes: usize,
}

impl<'a> Closure<'a> {
    pub(super) fn of(roots: &[TypeHash], find: impl Fn(&TypeHash) -> Option<&'a Stored>) -> Result<Self, String> {
        let (mut closure, mut seen) = (Self::default(), HashSet::new());
        let mut pending: Vec<_> = roots.iter().rev().copied().collect();
        while let Some(hash) = pending.pop() {
            if !seen.insert(hash) {
                continue;
            }
            match find(&hash) {
                Some(stored) => {
                    closure.objects.push((hash, &stored.bytes));
                    closure.size_bytes += stored.bytes.len();
                    pending.extend(stored.references.iter().rev());
                }
                None => closure.missing.push(hash),
            }
            if seen.len() > TYPE_OBJECTS_MAX || closure.size_bytes > TYPE_BYTES_MAX {
                return Err(format!("it has more than {TYPE_OBJECTS_MAX} named types or {TYPE_BYTES_MAX} bytes"));
            }
        }
        Ok(closure)
    }
}

/// When full, forgets the entries that have gone longest without use.
pub(super) struct Cache<T> {
    entries: HashMap<TypeHash, Entry<T>>,
    size_bytes: usize,
    clock: u64,
}

struct Entry<T> {
    value: T,
    size_bytes: usize,
    used: u64,
}

impl<T> Default for Cache<T> {
    fn default() -> Self {
        Self { entries: HashMap::new(), size_bytes: 0, clock: 0 }
    }
}

impl<T> Cache<T> {
    pub(super) fn get(&self, hash: &TypeHash) -> Option<&T> {
        self.entries.get(hash).map(|entry| &entry.value)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&TypeHash, &T)> {
        self.entries.iter().map(|(hash, entry)| (hash, &entry.value))
    }

    /// Like `get`, and counts as a use.
    pub(super) fn touch(&mut self, hash: &TypeHash) -> Option<&T> {
        let entry = self.entries.get_mut(hash)?;
        self.clock += 1;
        entry.used = self.clock;
        Some(&entry.value)
    }

    /// Keeps the old value if there is one. Returns whether there was none.
    pub(super) fn insert(&mut self, hash: TypeHash, value: T, size_bytes: usize) -> bool {
        if self.touch(&hash).is_some() {
            return false;
        }
        let size_bytes = size_bytes + ENTRY_BYTES;
        if self.size_bytes + size_bytes > CACHE_BYTES_MAX {
            // Half at once, so that sorting is rare.
            self.shrink_to((CACHE_BYTES_MAX / 2).min(CACHE_BYTES_MAX.saturating_sub(size_bytes)));
        }
        self.clock += 1;
        self.size_bytes += size_bytes;
        self.entries.insert(hash, Entry { value, size_bytes, used: self.clock });
        true
    }

    fn shrink_to(&mut self, size_bytes: usize) {
        let mut by_use: Vec<_> = self.entries.iter().map(|(hash, entry)| (entry.used, *hash)).collect();
        by_use.sort_unstable_by_key(|(used, _)| *used);
        for (_, hash) in by_use {
            if self.size_bytes <= size_bytes {
                break;
            }
            self.size_bytes -= self.entries.remove(&hash).map_or(0, |entry| entry.size_bytes);
        }
    }
}
