//! Contexts and their bindings. Each is a note in the broker's log, which `docs/records.md` describes.

use std::collections::BTreeMap;

use trunkline_broker::{Client, Note};
use trunkline_giop::{Encode, Fault, Ior, SystemException, from_stored, to_stored};

use super::name::Component;

const PREFIX: &[u8] = b"corba/naming/";
const LAYOUT: u8 = 1;
/// Contexts and bindings stay in memory. This is room for about 100,000.
const DIRECTORY_BYTES_MAX: usize = 64 << 20;
const ENTRY_OVERHEAD_BYTES: usize = 256;
pub(super) const ROOT: u64 = 0;

#[derive(Clone)]
pub(super) struct Binding {
    pub is_context: bool,
    pub object: Ior,
}

pub(super) type Context = BTreeMap<Component, Binding>;

pub(super) struct Directory {
    pub client: Client,
    contexts: BTreeMap<u64, Context>,
    last_context: u64,
    size_bytes: usize,
}

fn key(letter: u8, rest: &impl Encode) -> Vec<u8> {
    [PREFIX, &[letter], &to_stored(rest)].concat()
}

fn context_note(context: u64) -> Note {
    (key(b'c', &context), Some(vec![LAYOUT]))
}

fn binding_note(context: u64, name: &Component, binding: &Binding) -> Note {
    (key(b'b', &(context, name)), Some(to_stored(&(LAYOUT, binding.is_context, &binding.object))))
}

fn weight_bytes((key, value): &Note) -> usize {
    ENTRY_OVERHEAD_BYTES + key.len() + value.as_ref().map_or(0, Vec::len)
}

impl Directory {
    pub fn load(mut client: Client) -> Self {
        let notes = client.notes(PREFIX);
        let contexts = BTreeMap::from([(ROOT, Context::new())]);
        let mut directory = Self { client, contexts, last_context: ROOT, size_bytes: 0 };
        for (key, value) in notes {
            if let Err(fault) = directory.restore(&key[PREFIX.len()..], &value) {
                tracing::error!(reason = &*fault.reason, "an entry of the naming service is left out");
            }
            directory.size_bytes += weight_bytes(&(key, Some(value)));
        }
        directory
    }

    fn restore(&mut self, key: &[u8], value: &[u8]) -> Result<(), SystemException> {
        match (key, value) {
            ([b'b', key @ ..], [LAYOUT, ..]) => {
                let ((context, name), (_, is_context, object)) = (from_stored(key)?, from_stored::<(u8, _, _)>(value)?);
                self.contexts.entry(context).or_default().insert(name, Binding { is_context, object });
            }
            ([b'c', key @ ..], [LAYOUT]) => drop(self.contexts.entry(from_stored(key)?).or_default()),
            (b"n", [LAYOUT, ..]) => (_, self.last_context) = from_stored::<(u8, _)>(value)?,
            _ => return Err(Fault::PersistStore.because("a newer program has written it")),
        }
        Ok(())
    }

    pub fn context(&self, context: u64) -> Result<&Context, SystemException> {
        self.contexts.get(&context).ok_or_else(|| Fault::ObjectNotExist.because("the naming context was destroyed"))
    }

    /// Stores `new` in place of `old`, with one record.
    fn store(&mut self, old: Option<Note>, new: Option<Note>, also: Option<Note>) -> Result<(), SystemException> {
        let size_bytes = self.size_bytes + new.as_ref().map_or(0, weight_bytes) - old.as_ref().map_or(0, weight_bytes);
        if size_bytes > DIRECTORY_BYTES_MAX.max(self.size_bytes) {
            return Err(Fault::ImpLimit.because(format!("the naming service holds {} MB", DIRECTORY_BYTES_MAX >> 20)));
        }
        let notes = new.or(old.map(|(key, _)| (key, None))).into_iter().chain(also).collect();
        self.client.put_notes(notes).map_err(|error| Fault::PersistStore.because(error.to_string()))?;
        self.size_bytes = size_bytes;
        Ok(())
    }

    /// Numbers are never used again, so a reference to a destroyed context stays dead.
    pub fn create(&mut self) -> Result<u64, SystemException> {
        let context = self.last_context + 1;
        self.store(None, Some(context_note(context)), Some((key(b'n', &()), Some(to_stored(&(LAYOUT, context))))))?;
        self.contexts.insert(context, Context::new());
        self.last_context = context;
        Ok(context)
    }

    pub fn destroy(&mut self, context: u64) -> Result<(), SystemException> {
        self.store(Some(context_note(context)), None, None)?;
        self.contexts.remove(&context);
        Ok(())
    }

    /// `None` unbinds.
    pub fn set(&mut self, context: u64, name: &Component, binding: Option<Binding>) -> Result<(), SystemException> {
        let note = |binding| binding_note(context, name, binding);
        let old = self.context(context)?.get(name).cloned();
        self.store(old.as_ref().map(note), binding.as_ref().map(note), None)?;
        let bindings = self.contexts.entry(context).or_default();
        match binding {
            Some(binding) => bindings.insert(name.clone(), binding),
            None => bindings.remove(name),
        };
        Ok(())
    }
}
