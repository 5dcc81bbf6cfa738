//! Work on the payloads of a type that is known only at run time.

mod compile;
#[allow(missing_docs, reason = "only the hidden module `compiled` exports it")]
pub(crate) mod defaults;
mod fields;
mod keys;
mod parts;
mod path;
#[allow(missing_docs, reason = "only the hidden module `compiled` exports it")]
pub(crate) mod plan;
#[allow(missing_docs, reason = "only the hidden module `compiled` exports it")]
pub(crate) mod sink;
mod sizes;
mod walk;
mod walk_collections;

use std::fmt;
use std::sync::Arc;

pub use fields::Scalar;
pub(crate) use fields::scalar;
pub use path::FieldPath;
use plan::{Node, NodeKind};
use sink::{Cdr, Null};
use walk::Walk;

use crate::json::{self, JsonSink};
use crate::{ByteOrder, DecodeError, Decoder, DynamicType, Encoder, Encoding, Extensibility, JsonError, TypeError};

/// A type compiled for work on payloads. Cheap to clone.
///
/// A payload begins with its 4-byte encapsulation header. A key is canonical bytes: equal for equal key values,
/// whatever the encoding they came in, and empty for a type without a key. Methods with an `out` append to it, and
/// leave it as it was if they fail.
#[derive(Clone)]
pub struct Codec(Arc<Compiled>);

struct Compiled {
    ty: DynamicType,
    /// The type's own node is the first.
    nodes: Vec<Node>,
    preferred_encoding: Encoding,
    keys: keys::Facts,
}

impl Codec {
    /// Checks and compiles a structure or union.
    pub fn new(ty: DynamicType) -> Result<Self, TypeError> {
        let nodes = compile::compile(&ty)?;
        let evolves = nodes.iter().any(|node| {
            node.extensibility() != Extensibility::Final
                || matches!(&node.kind, NodeKind::Struct(record) if record.slots.iter().any(|slot| slot.tag.optional))
        });
        let preferred_encoding = if evolves { Encoding::Xcdr2 } else { Encoding::Xcdr1 };
        Ok(Self(Arc::new(Compiled { ty, keys: keys::Facts::of(&nodes), nodes, preferred_encoding })))
    }

    /// The type.
    pub fn ty(&self) -> &DynamicType {
        &self.0.ty
    }

    /// XCDR2 if any part is optional, appendable or mutable, as Cyclone DDS chooses; otherwise XCDR1.
    pub fn preferred_encoding(&self) -> Encoding {
        self.0.preferred_encoding
    }

    /// Checks that a payload holds a value of the type.
    pub fn validate(&self, payload: &[u8]) -> Result<(), DecodeError> {
        self.walk().root(&mut self.decoder(payload)?, &mut Null)
    }

    /// Writes a payload's value as one line of JSON.
    pub fn to_json(&self, payload: &[u8], out: &mut Vec<u8>) -> Result<(), DecodeError> {
        JsonSink::write(out, |sink| self.walk().root(&mut self.decoder(payload)?, sink))
    }

    /// Writes the value that a JSON text gives as a payload.
    pub fn from_json(&self, json: &str, encoding: Encoding, out: &mut Vec<u8>) -> Result<(), JsonError> {
        self.payload(encoding, out, |to| json::read(&self.0.nodes, json, false, to))
    }

    /// Writes a payload again, in `encoding` and as exactly this version of the type.
    pub fn transcode(&self, payload: &[u8], encoding: Encoding, out: &mut Vec<u8>) -> Result<(), DecodeError> {
        let mut from = self.decoder(payload)?;
        self.payload(encoding, out, |to| self.walk().root(&mut from, &mut Cdr { to, flat: false }))
    }

    /// The type's parts. Its own is the first.
    #[doc(hidden)]
    pub fn nodes(&self) -> &[Node] {
        &self.0.nodes
    }

    /// Gives a payload's value to a sink.
    #[doc(hidden)]
    pub fn pour(&self, payload: &[u8], sink: &mut impl sink::Sink) -> Result<(), DecodeError> {
        self.walk().root(&mut self.decoder(payload)?, sink)
    }

    fn walk(&self) -> Walk<'_> {
        Walk::whole(&self.0.nodes)
    }

    #[inline]
    fn decoder<'a>(&self, payload: &'a [u8]) -> Result<Decoder<'a>, DecodeError> {
        Decoder::of_payload(payload, self.0.nodes[0].extensibility())
    }

    fn payload<E>(
        &self,
        encoding: Encoding,
        out: &mut Vec<u8>,
        write: impl FnOnce(&mut Encoder<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        Encoder::payload(out, encoding, ByteOrder::NATIVE, self.0.nodes[0].extensibility(), write)
    }
}

impl fmt::Debug for Codec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Codec").field(&self.ty().name()).finish()
    }
}
