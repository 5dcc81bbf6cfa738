//! The one message model that every protocol shares. Internal to Trunkline: no API stability is promised.
//!
//! A [`Message`] keeps the bytes it arrived in. Its [`Format`] decodes them into the common model ([`Headers`] and
//! [`Body`]) only when a selector or a consumer of another protocol asks.

mod address;
mod chunks;
mod content;
pub mod convert;
mod draft;
mod format;
mod message;
mod native;
mod plain;
mod stored;
mod value;
pub mod wire;

pub use address::{Address, AddressKind};
pub use chunks::{Chunks, WHOLE_BYTES_MAX};
pub use content::{Body, Headers, Notice, Subject};
pub use convert::{BodyForm, ConvertError, convert_body};
pub use draft::{Draft, Drafted, Piece};
pub use format::{Format, FormatId, Formats};
pub use message::{Amendments, DEFAULT_PRIORITY, Envelope, Group, Message, Serial, USER_ID};
pub use plain::Plain;
pub use value::{NESTING_MAX, Properties, Value};
pub use wire::{DecodeError, Reader, Writer};
