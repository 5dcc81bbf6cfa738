//! Samples of a type that is known only at run time.

use std::fmt;

use crate::{Codec, DecodeError, JsonError, Scalar, TypeError};

/// A value of a type known at run time, kept as a valid payload.
///
/// Two are equal if their types have the same name and their JSON is the same, whatever their encodings.
#[derive(Clone)]
pub struct DynamicData {
    codec: Codec,
    payload: Vec<u8>,
}

impl DynamicData {
    /// The value that a JSON text gives, in the type's preferred encoding.
    pub fn from_json(codec: &Codec, json: &str) -> Result<Self, JsonError> {
        let mut payload = Vec::new();
        codec.from_json(json, codec.preferred_encoding(), &mut payload)?;
        Ok(Self { codec: codec.clone(), payload })
    }

    /// Validates and copies a payload.
    pub fn from_payload(codec: &Codec, payload: &[u8]) -> Result<Self, DecodeError> {
        codec.validate(payload)?;
        Ok(Self { codec: codec.clone(), payload: payload.to_vec() })
    }

    /// The value as one line of JSON.
    pub fn to_json(&self) -> String {
        let mut json = Vec::new();
        // Valid bytes fail only if the defaults that they imply are nested past the limit.
        let written = self.codec.to_json(&self.payload, &mut json);
        written.ok().and_then(|()| String::from_utf8(json).ok()).unwrap_or_else(|| "null".into())
    }

    /// The value in CDR, with its encapsulation header.
    pub fn payload(&self) -> &[u8] {
        &self.payload
    }

    /// The value's type.
    pub fn codec(&self) -> &Codec {
        &self.codec
    }

    /// One field, by a path such as `route.stops[2].name`. To read it from many samples, see [`Codec::field`].
    pub fn get(&self, path: &str) -> Result<Scalar<'_>, TypeError> {
        Ok(self.codec.read_field(&self.payload, &self.codec.field(path)?)?)
    }
}

impl PartialEq for DynamicData {
    fn eq(&self, other: &Self) -> bool {
        self.codec.ty().name() == other.codec.ty().name() && self.to_json() == other.to_json()
    }
}

impl fmt::Debug for DynamicData {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.codec.ty().name(), self.to_json())
    }
}
