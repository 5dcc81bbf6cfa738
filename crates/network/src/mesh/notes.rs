//! What the mesh keeps in the log. Each value begins with a layout number.
//!
//! | key | value |
//! |---|---|
//! | `network/self` | the broker's id and its last run |
//! | `network/in/`, an epoch | the sender's id, and the last logged batch |
//! | `network/item/`, a broker's id, a number | the item: a name, a link, or another broker's subscription to a topic |

use std::sync::Arc;

use parking_lot::Mutex;
use trunkline_broker::{BrokerError, Client, Note};
use trunkline_message::{AddressKind, DecodeError, Reader};

use super::{Intake, Mesh};
use crate::NodeId;
use crate::advert::{Item, WantId};

const SELF_KEY: &[u8] = b"network/self";
const INTAKE_PREFIX: &[u8] = b"network/in/";
const ITEM_PREFIX: &[u8] = b"network/item/";
const LAYOUT: u8 = 1;
const FIELD: &str = "a note of the network";
/// Only some of a broker's items are stored, so whatever is heard of it replaces them.
const RESTORED_VERSION: u64 = 1;

fn with_numbers(start: &[u8], numbers: &[u64]) -> Vec<u8> {
    start.iter().copied().chain(numbers.iter().flat_map(|number| number.to_be_bytes())).collect()
}

fn read_value(value: &[u8]) -> Result<Reader<'_>, DecodeError> {
    let mut reader = Reader::new(value);
    match reader.u8(FIELD)? {
        LAYOUT => Ok(reader),
        code => Err(DecodeError::UnknownCode { field: FIELD, code: code.into() }),
    }
}

fn read_pair(mut reader: Reader<'_>) -> Result<(NodeId, u64), DecodeError> {
    Ok((NodeId(reader.u64(FIELD)?), reader.u64(FIELD)?))
}

pub(super) fn self_note(id: NodeId, run: u64) -> Note {
    (SELF_KEY.into(), Some(with_numbers(&[LAYOUT], &[id.0, run])))
}

pub(super) fn read_self(client: &mut Client) -> Result<Option<(NodeId, u64)>, DecodeError> {
    client.notes(SELF_KEY).first().map(|(_, value)| read_pair(read_value(value)?)).transpose()
}

pub(super) fn intake_key(epoch: u64) -> Vec<u8> {
    with_numbers(INTAKE_PREFIX, &[epoch])
}

pub(crate) fn intake_note(epoch: u64, peer: NodeId, sequence: u64) -> Note {
    (intake_key(epoch), Some(with_numbers(&[LAYOUT], &[peer.0, sequence])))
}

/// `None` if what is stored stays the same.
pub(super) fn item_note((node, id): WantId, is_own: bool, old: Option<&Item>, new: Option<&Item>) -> Option<Note> {
    let value = |item: &Item| {
        let mut value = vec![LAYOUT];
        match item {
            Item::Edge(edge) => edge.down().encode(&mut value),
            Item::Want(want) if want.destination.kind != AddressKind::Topic => return None,
            _ if is_own => return None,
            _ => item.encode(&mut value),
        }
        Some(value)
    };
    let (old, new) = (old.and_then(value), new.and_then(value));
    (old != new).then(|| (with_numbers(ITEM_PREFIX, &[node.0, id]), new))
}

impl Mesh {
    pub(super) fn restore(&mut self) -> Result<(), BrokerError> {
        for (key, value) in self.client.notes(ITEM_PREFIX) {
            let (node, id) = read_pair(Reader::new(&key[ITEM_PREFIX.len()..]))?;
            self.set_item(node, id, Some(Item::decode(&mut read_value(&value)?)?));
            if node == self.own {
                self.last_item = self.last_item.max(id);
            } else {
                self.nodes.entry(node).or_default().version = RESTORED_VERSION;
            }
        }
        for (key, value) in self.client.notes(INTAKE_PREFIX) {
            let (epoch, (peer, sequence)) =
                (Reader::new(&key[INTAKE_PREFIX.len()..]).u64(FIELD)?, read_pair(read_value(&value)?)?);
            self.doubts.intakes.insert(epoch, Arc::new(Mutex::new(Intake { peer, sequence, has_ended: true })));
        }
        self.broker.take_consignments().into_iter().try_for_each(|consignment| self.doubts.restore(consignment))?;
        for peer in self.doubts.peers() {
            self.nodes.entry(peer).or_default();
        }
        self.nodes.keys().filter(|id| **id != self.own).try_for_each(|id| self.client.set_trunk(id.0, true))?;
        (self.pending.notes, self.pending.is_graph_stale) = (Vec::new(), true);
        Ok(())
    }
}
