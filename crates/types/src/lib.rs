//! The DDS type system (XTypes 1.3): types as data, and their values in CDR and JSON.
//!
//! The crate is internal to Trunkline. What is documented here is promised as `trunkline_dds::types`.

#![warn(missing_docs)]

mod assignability;
pub mod cdr;
mod codec;
mod dynamic_data;
mod error;
mod json;
pub mod limits;
mod long_double;
mod model;
mod native;
#[doc(hidden)]
pub mod objects;

#[doc(hidden)]
pub use assignability::{Strictness, Unassignable, assignable};
pub use cdr::{ByteOrder, Decoder, Encoder, Encoding};
pub use codec::{Codec, FieldPath, Scalar};
pub use dynamic_data::DynamicData;
pub use error::{DecodeError, EncodeError, JsonError, TypeError};
pub use long_double::LongDouble;
pub use model::*;
#[doc(hidden)]
pub use native::derived;
pub use native::{DdsType, decode, decode_into, encode, type_of};
pub use trunkline_derive::DdsType;

/// For the C API, which moves values between payloads and C's structs.
#[doc(hidden)]
pub mod compiled {
    pub use crate::codec::defaults::Defaults;
    pub use crate::codec::plan::{Choice, Node, NodeKind, Record, Slot, width};
    pub use crate::codec::sink::{Cdr, Sink, Taken};
}
