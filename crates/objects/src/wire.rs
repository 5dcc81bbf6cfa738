//! The samples of the mapping. `docs/dds-objects.md` gives them in IDL.

use std::sync::Arc;

use trunkline_dds::limits::SAMPLE_BYTES_MAX;
use trunkline_dds::types::{
    ByteOrder, DdsType, DecodeError, Decoder, DynamicType, Encoder, Encoding, Extensibility, Kind, Member, Type,
    TypeSet,
};

use crate::class::Value;
use crate::schema::Schema;
use crate::{Object, Oid, Result};

pub(crate) const COMMITS_TOPIC: &str = "dlrl_Commits";
pub(crate) const FORMAT: u16 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, DdsType)]
#[dds(name = "dlrl::State")]
pub(crate) enum State {
    #[dds(name = "LIVE")]
    Live,
    /// Deleted, and kept in its publisher's history to outweigh the copies of others.
    #[dds(name = "DELETED")]
    Deleted,
    /// Deleted, and leaving that history.
    #[dds(name = "RELEASED")]
    Released,
}

/// What precedes the value in each sample of a class's topic.
#[derive(Clone, Copy, Debug, DdsType)]
pub(crate) struct Header {
    #[dds(key)]
    pub oid: u64,
    pub publisher: u64,
    pub commit: u64,
    pub version: u64,
    pub author: u64,
    pub state: State,
}

/// Of two values of an object, that with the greater one counts: a logical time, and who wrote at it.
pub(crate) type Stamp = (u64, u64);

impl Header {
    pub fn stamp(&self) -> Stamp {
        (self.version, self.author)
    }

    /// Its share of its topic's digest. The mixing is SplitMix64's.
    pub fn share(&self) -> u64 {
        let mix = |bits: u64| {
            let bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
            let bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
            bits ^ bits >> 31
        };
        if self.state == State::Released { 0 } else { mix(mix(self.oid).wrapping_add(self.commit)) }
    }
}

/// Ends a commit, and describes all that its publisher then holds.
#[derive(Clone, Debug, Default, DdsType)]
#[dds(name = "dlrl::Commit", appendable)]
pub(crate) struct Commit {
    #[dds(key)]
    pub publisher: u64,
    pub format: u16,
    pub number: u64,
    pub topics: Vec<TopicDigest>,
    pub after: Vec<Dependency>,
}

#[derive(Clone, Debug, DdsType)]
#[dds(name = "dlrl::TopicDigest")]
pub(crate) struct TopicDigest {
    pub name: String,
    pub digest: u64,
}

#[derive(Clone, Debug, DdsType)]
#[dds(name = "dlrl::Dependency")]
pub(crate) struct Dependency {
    pub publisher: u64,
    pub number: u64,
}

/// A sample of a class's topic, decoded.
#[derive(Clone)]
pub(crate) struct Sample {
    pub header: Header,
    pub value: Value,
}

impl Sample {
    pub fn oid(&self) -> Oid {
        Oid(self.header.oid)
    }

    pub fn encode(&self) -> Result<Vec<u8>> {
        let mut payload = Vec::new();
        let write = |to: &mut Encoder<'_>| self.header.encode(to).and_then(|()| self.value.object.write(to));
        Encoder::payload(&mut payload, Encoding::Xcdr2, ByteOrder::NATIVE, Extensibility::Final, write)
            .map_err(trunkline_dds::Error::from)?;
        if payload.len() > SAMPLE_BYTES_MAX {
            let cause = format!("the object has {} bytes, above the limit of {SAMPLE_BYTES_MAX}", payload.len());
            return Err(trunkline_dds::Error::OutOfResources(cause).into());
        }
        Ok(payload)
    }

    pub fn decode(schema: &Schema, class: usize, payload: &[u8]) -> std::result::Result<Self, DecodeError> {
        let from = &mut Decoder::of_payload(payload, Extensibility::Final)?;
        Ok(Self {
            header: Header::decode(from)?,
            value: Value { class, object: (schema.classes[class].decode)(from)? },
        })
    }
}

/// The class's name in DDS, and the type of its topic.
pub(crate) fn sample_type<T: Object>() -> (String, DynamicType) {
    let (mut set, mut scratch) = (TypeSet::default(), TypeSet::default());
    let (Type::Named(class), Type::Named(header)) = (T::describe(&mut set), Header::describe(&mut scratch)) else {
        unreachable!("both derive DdsType");
    };
    let Kind::Struct(mut sample) = scratch.get(header).kind.clone() else { unreachable!("the header is a structure") };
    sample.members.last_mut().expect("the state is last").ty = State::describe(&mut set);
    sample.members.push(Member::new("value", sample.members.len() as u32, Type::Named(class)));
    let name = set.get(class).name.clone();
    let root = set.declare(format!("{name}Sample"));
    set.define(root, Kind::Struct(sample));
    (name, DynamicType::new(Arc::new(set), root))
}
