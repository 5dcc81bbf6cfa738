//! Anycast queues that take an address's messages under another name, or through a filter.
//!
//! Each is a note. Its key is `core/binding/`, the address and the queue's name. Its value is a layout number, the
//! queue's id and the selector. A note about an earlier queue of that name is void.

use trunkline_broker::{BrokerError, Client, QueueFacts};
use trunkline_message::{Address, Reader, Writer};

const NOTE_PREFIX: &[u8] = b"core/binding/";
const LAYOUT: u8 = 1;

pub(super) struct Binding {
    pub queue: Address,
    pub selector: Option<String>,
}

fn key_prefix(address: &str) -> Vec<u8> {
    let mut key = NOTE_PREFIX.to_vec();
    key.put_text(address);
    key
}

pub(super) fn bind(
    address: &str,
    binding: &Binding,
    facts: QueueFacts,
    client: &mut Client,
) -> Result<(), BrokerError> {
    let mut note = vec![LAYOUT];
    note.put_varint(facts.id);
    note.put_optional(binding.selector.as_deref(), Writer::put_text);
    client.put_note([&key_prefix(address), binding.queue.name.as_bytes()].concat(), Some(note))?;
    client.advance_generation();
    Ok(())
}

/// The anycast queues on an address, with the one of its own name if that exists.
pub(super) fn queues_on(address: &str, client: &mut Client) -> Vec<Binding> {
    let (prefix, mut bindings) = (key_prefix(address), Vec::new());
    for (key, note) in client.notes(&prefix) {
        let queue = Address::queue(String::from_utf8_lossy(&key[prefix.len()..]));
        let Some((id, selector)) = read(&note) else { continue };
        if client.queue_facts(&queue).is_some_and(|facts| facts.id == id) {
            bindings.push(Binding { queue, selector });
        } else {
            // If this fails, the note stays void.
            let _ = client.put_note(key, None);
        }
    }
    let own = Address::queue(address);
    if client.has_destination(&own) && bindings.iter().all(|binding| binding.queue != own) {
        bindings.push(Binding { queue: own, selector: None });
    }
    bindings
}

/// The address that a queue is bound to, if it has a binding.
pub(super) fn address_of(queue: QueueFacts, client: &mut Client) -> Option<String> {
    let mut notes = client.notes(NOTE_PREFIX).into_iter();
    let (key, _) = notes.find(|(_, note)| read(note).is_some_and(|(id, _)| id == queue.id))?;
    Reader::new(&key[NOTE_PREFIX.len()..]).text("binding").ok().map(str::to_owned)
}

fn read(note: &[u8]) -> Option<(u64, Option<String>)> {
    let (mut note, field) = (Reader::new(note.strip_prefix(&[LAYOUT])?), "binding");
    Some((note.varint(field).ok()?, note.optional_text(field).ok()?))
}
