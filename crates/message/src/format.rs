//! How the core reads a message without knowing its protocol.

use crate::native::Native;
use crate::{Body, DecodeError, Headers};

/// Names the encoding of a message's bytes. It is stored on disk, so a value is never reused.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct FormatId(pub u8);

impl FormatId {
    /// The common model's own encoding, for messages that the broker makes.
    pub const NATIVE: Self = Self(0);
    pub const OPENWIRE: Self = Self(1);
    pub const STOMP: Self = Self(2);
    pub const AMQP: Self = Self(3);
    pub const MQTT: Self = Self(4);
    pub const CORE: Self = Self(5);
    pub const CORBA: Self = Self(6);
}

/// Decodes one protocol's stored bytes into the common model. Each codec crate has one.
pub trait Format: Sync {
    fn id(&self) -> FormatId;
    fn headers(&self, bytes: &[u8]) -> Result<Headers, DecodeError>;
    fn body(&self, bytes: &[u8]) -> Result<Body, DecodeError>;
}

/// The formats that stored messages may have, besides the native one.
#[derive(Clone, Copy, Default)]
pub struct Formats(pub &'static [&'static dyn Format]);

impl Formats {
    pub(crate) fn find(self, id: FormatId) -> Result<&'static dyn Format, DecodeError> {
        if id == FormatId::NATIVE {
            return Ok(&Native);
        }
        let found = self.0.iter().find(|format| format.id() == id);
        found.copied().ok_or(DecodeError::UnknownCode { field: "message format", code: id.0.into() })
    }
}
