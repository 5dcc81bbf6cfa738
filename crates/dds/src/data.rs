//! The Rust types that a topic can carry.

use std::fmt;
use std::ops::Deref;

use trunkline_types::{ByteOrder, Codec, DdsType, DynamicData, Encoding};

use crate::{EndpointData, Error, ParticipantData, Result, SampleInfo, TopicData};

/// What a topic can carry: any [`DdsType`], [`Dynamic`], and the data of the built-in topics.
pub trait Data: Serialized + 'static {}

impl<T: Serialized + 'static> Data for T {}

/// Not exported, so that [`Data`] can change.
pub trait Serialized: Sized {
    fn serialize(&self, codec: &Codec, encoding: Encoding, out: &mut Vec<u8>) -> Result<()>;

    fn deserialize(codec: &Codec, payload: &[u8], info: Option<&SampleInfo>) -> Result<Self>;
}

impl<T: DdsType> Serialized for T {
    #[inline]
    fn serialize(&self, _: &Codec, encoding: Encoding, out: &mut Vec<u8>) -> Result<()> {
        Ok(trunkline_types::encode(self, encoding, ByteOrder::Little, out)?)
    }

    #[inline]
    fn deserialize(_: &Codec, payload: &[u8], _: Option<&SampleInfo>) -> Result<Self> {
        Ok(trunkline_types::decode(payload)?)
    }
}

/// A value of a type that is known only at run time. It displays as JSON.
#[derive(Clone, Debug, PartialEq)]
pub struct Dynamic(pub DynamicData);

impl Deref for Dynamic {
    type Target = DynamicData;

    fn deref(&self) -> &DynamicData {
        &self.0
    }
}

impl fmt::Display for Dynamic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.to_json())
    }
}

impl Serialized for Dynamic {
    fn serialize(&self, codec: &Codec, encoding: Encoding, out: &mut Vec<u8>) -> Result<()> {
        Ok(codec.transcode(self.payload(), encoding, out)?)
    }

    fn deserialize(codec: &Codec, payload: &[u8], _: Option<&SampleInfo>) -> Result<Self> {
        Ok(Self(DynamicData::from_payload(codec, payload)?))
    }
}

macro_rules! discovered_data {
    ($($name:ty),*) => {$(
        impl Serialized for $name {
            fn serialize(&self, _: &Codec, _: Encoding, _: &mut Vec<u8>) -> Result<()> {
                Err(only_samples())
            }

            fn deserialize(_: &Codec, _: &[u8], info: Option<&SampleInfo>) -> Result<Self> {
                let value = info.and_then(|info| info.extras.as_ref()?.discovered.as_ref()?.downcast_ref::<Self>());
                value.cloned().ok_or_else(only_samples)
            }
        }
    )*};
}

discovered_data!(ParticipantData, EndpointData, TopicData);

fn only_samples() -> Error {
    Error::PreconditionNotMet("a built-in topic has no key values: read its samples instead".into())
}
