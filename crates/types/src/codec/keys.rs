//! Keys in each of their forms.
//!
//! The canonical key is the key members as declared, in big-endian XCDR2, with every structure as if final. For most
//! types that is also what the key hash is made from.

use std::cell::Cell;

use super::Codec;
use super::defaults::Defaults;
use super::plan::{Node, NodeKind};
use super::sink::Cdr;
use super::sizes::{KEY_HASH_BYTES, key_fits_hash};
use super::walk::{Layout, Members, Read, Walk};
use crate::json::{self, JsonSink};
use crate::limits::DEFAULT_VALUE_BYTES_MAX;
use crate::{ByteOrder, DecodeError, Decoder, Encoder, Encoding, JsonError};

pub(super) struct Facts {
    is_keyed: bool,
    /// Whether no structure's key members are declared out of the order of their ids.
    is_in_id_order: bool,
    fits_xcdr1_hash: bool,
    fits_xcdr2_hash: bool,
}

impl Facts {
    pub fn of(nodes: &[Node]) -> Self {
        Self {
            is_keyed: match &nodes[0].kind {
                NodeKind::Struct(record) => record.has_marked_key,
                NodeKind::Union(choice) => choice.discriminator_is_key,
                _ => false,
            },
            is_in_id_order: (nodes.iter())
                .all(|node| !matches!(&node.kind, NodeKind::Struct(record) if record.keys != record.keys_by_id)),
            fits_xcdr1_hash: key_fits_hash(nodes, Encoding::Xcdr1),
            fits_xcdr2_hash: key_fits_hash(nodes, Encoding::Xcdr2),
        }
    }

    fn fits_hash(&self, encoding: Encoding) -> bool {
        if encoding == Encoding::Xcdr1 { self.fits_xcdr1_hash } else { self.fits_xcdr2_hash }
    }
}

fn key_decoder(key: &[u8]) -> Decoder<'_> {
    Decoder::new(key, Encoding::Xcdr2, ByteOrder::Big)
}

#[inline]
fn write_key<E>(out: &mut Vec<u8>, write: impl FnOnce(&mut Encoder<'_>) -> Result<(), E>) -> Result<(), E> {
    let start = out.len();
    write(&mut Encoder::new(out, Encoding::Xcdr2, ByteOrder::Big)).inspect_err(|_| out.truncate(start))
}

/// Methods that take a key write nothing for bytes that are no key of this type.
impl Codec {
    /// Whether the type has key members.
    pub fn is_keyed(&self) -> bool {
        self.0.keys.is_keyed
    }

    /// Writes a sample's key. It reads no further than the last key member, so it does not validate.
    #[inline]
    #[doc(hidden)]
    pub fn key_of_sample(&self, payload: &[u8], out: &mut Vec<u8>) -> Result<(), DecodeError> {
        if self.is_keyed() { self.key_of(Layout::SAMPLE, self.decoder(payload)?, out) } else { Ok(()) }
    }

    /// Writes the key that came with a dispose or an unregister, in the form of [`key_payload`](Self::key_payload) or
    /// of [`flat_key_payload`](Self::flat_key_payload).
    #[doc(hidden)]
    pub fn key_of_key_payload(&self, payload: &[u8], out: &mut Vec<u8>) -> Result<(), DecodeError> {
        if !self.is_keyed() {
            return Ok(());
        }
        let (from, _) = Decoder::of_any_payload(payload)?;
        (self.key_of(Layout::KEY_PAYLOAD, from, out))
            .or_else(|error| self.key_of(Layout::KEY_HASH, from, out).map_err(|_| error))
    }

    /// Writes the key that a key hash holds. False if the hash is an MD5, or holds no valid key.
    #[doc(hidden)]
    pub fn key_of_hash(&self, hash: &[u8; 16], encoding: Encoding, out: &mut Vec<u8>) -> bool {
        let from = Decoder::new(hash, encoding, ByteOrder::Big);
        !self.is_keyed() || (self.0.keys.fits_hash(encoding) && self.key_of(Layout::KEY_HASH, from, out).is_ok())
    }

    /// The key hash of RTPS 9.6.4.8. The encoding matters where a member has 64 bits.
    #[doc(hidden)]
    pub fn key_hash(&self, key: &[u8], encoding: Encoding) -> [u8; 16] {
        let digest = |bytes: &[u8]| {
            let mut hash = [0; KEY_HASH_BYTES];
            match hash.get_mut(..bytes.len()) {
                Some(start) if self.0.keys.fits_hash(encoding) => start.copy_from_slice(bytes),
                _ => hash = md5::compute(bytes).0,
            }
            hash
        };
        if !self.is_keyed() {
            return [0; KEY_HASH_BYTES];
        }
        if encoding == Encoding::Xcdr2 && self.0.keys.is_in_id_order {
            return digest(key);
        }
        thread_local!(static SCRATCH: Cell<Vec<u8>> = const { Cell::new(Vec::new()) });
        let mut bytes = SCRATCH.try_with(Cell::take).unwrap_or_default();
        bytes.clear();
        let written = self.expand_key(key, Layout::KEY_HASH, &mut Encoder::new(&mut bytes, encoding, ByteOrder::Big));
        let hash = digest(if written.is_ok() { &bytes } else { key });
        SCRATCH.try_with(|scratch| scratch.set(bytes)).ok();
        hash
    }

    /// Writes the payload of a dispose or an unregister: the key members as declared, with their structures' headers.
    #[doc(hidden)]
    pub fn key_payload(&self, key: &[u8], encoding: Encoding, out: &mut Vec<u8>) {
        self.payload_of_key(key, Layout::KEY_PAYLOAD, encoding, out);
    }

    /// As [`key_payload`](Self::key_payload), for Cyclone DDS 0.10: the key members by id, with no headers.
    #[doc(hidden)]
    pub fn flat_key_payload(&self, key: &[u8], encoding: Encoding, out: &mut Vec<u8>) {
        self.payload_of_key(key, Layout::KEY_HASH, encoding, out);
    }

    /// Writes a whole payload with the key's members, and defaults elsewhere.
    #[doc(hidden)]
    pub fn sample_of_key(&self, key: &[u8], encoding: Encoding, out: &mut Vec<u8>) {
        if self.is_keyed() {
            return self.payload_of_key(key, Layout::SAMPLE, encoding, out);
        }
        let nodes = &self.0.nodes;
        let write = |to: &mut Encoder<'_>| Defaults::new(nodes, &mut Cdr { to, flat: false }, false).value(&nodes[0]);
        self.payload(encoding, out, write).ok();
    }

    /// Writes a JSON object with only the key members.
    #[doc(hidden)]
    pub fn key_to_json(&self, key: &[u8], out: &mut Vec<u8>) {
        if !self.is_keyed() {
            return out.extend_from_slice(b"{}");
        }
        let walk = Walk { holds: Layout::KEY, gives: Members::Keys, ..self.walk() };
        JsonSink::write(out, |sink| walk.root(&mut key_decoder(key), sink)).ok();
    }

    /// Writes the key that a JSON object gives. The type's other members may be there, and are not checked.
    #[doc(hidden)]
    pub fn key_from_json(&self, json: &str, out: &mut Vec<u8>) -> Result<(), JsonError> {
        if self.is_keyed() { write_key(out, |to| json::read(&self.0.nodes, json, true, to)) } else { Ok(()) }
    }

    #[inline]
    fn key_of(&self, holds: Layout, mut from: Decoder<'_>, out: &mut Vec<u8>) -> Read {
        let walk = Walk { holds, gives: Members::Keys, ..self.walk() };
        write_key(out, |to| walk.root(&mut from, &mut Cdr { to, flat: true }))
    }

    fn expand_key(&self, key: &[u8], layout: Layout, to: &mut Encoder<'_>) -> Read {
        let walk = Walk { holds: Layout::KEY, gives: layout.members, ..self.walk() };
        let mut from = key_decoder(key);
        from.allow_implied(self.0.nodes[0].default_bytes.min(DEFAULT_VALUE_BYTES_MAX));
        walk.root(&mut from, &mut Cdr { to, flat: layout.flat })
    }

    fn payload_of_key(&self, key: &[u8], layout: Layout, encoding: Encoding, out: &mut Vec<u8>) {
        self.payload(encoding, out, |to| if self.is_keyed() { self.expand_key(key, layout, to) } else { Ok(()) }).ok();
    }
}
