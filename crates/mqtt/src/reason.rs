//! Reason codes (section 2.4), and the error that carries one.

use std::borrow::Cow;

use trunkline_message::DecodeError;

use crate::packet::kind;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Reason(pub u8);

impl Reason {
    pub const SUCCESS: Self = Self(0x00);
    pub const DISCONNECT_WITH_WILL: Self = Self(0x04);
    pub const NO_SUBSCRIPTION_EXISTED: Self = Self(0x11);
    pub const UNSPECIFIED_ERROR: Self = Self(0x80);
    pub const MALFORMED_PACKET: Self = Self(0x81);
    pub const PROTOCOL_ERROR: Self = Self(0x82);
    pub const IMPLEMENTATION_SPECIFIC_ERROR: Self = Self(0x83);
    pub const UNSUPPORTED_PROTOCOL_VERSION: Self = Self(0x84);
    pub const CLIENT_IDENTIFIER_NOT_VALID: Self = Self(0x85);
    pub const BAD_USER_NAME_OR_PASSWORD: Self = Self(0x86);
    pub const NOT_AUTHORIZED: Self = Self(0x87);
    pub const SERVER_UNAVAILABLE: Self = Self(0x88);
    pub const SERVER_SHUTTING_DOWN: Self = Self(0x8b);
    pub const BAD_AUTHENTICATION_METHOD: Self = Self(0x8c);
    pub const KEEP_ALIVE_TIMEOUT: Self = Self(0x8d);
    pub const SESSION_TAKEN_OVER: Self = Self(0x8e);
    pub const TOPIC_FILTER_INVALID: Self = Self(0x8f);
    pub const TOPIC_NAME_INVALID: Self = Self(0x90);
    pub const PACKET_IDENTIFIER_NOT_FOUND: Self = Self(0x92);
    pub const RECEIVE_MAXIMUM_EXCEEDED: Self = Self(0x93);
    pub const TOPIC_ALIAS_INVALID: Self = Self(0x94);
    pub const PACKET_TOO_LARGE: Self = Self(0x95);
    pub const QUOTA_EXCEEDED: Self = Self(0x97);
    pub const ADMINISTRATIVE_ACTION: Self = Self(0x98);

    pub fn is_failure(self) -> bool {
        self.0 >= Self::UNSPECIFIED_ERROR.0
    }

    /// Whether an acknowledgement of a message, a DISCONNECT or an AUTH may carry it.
    pub(crate) fn belongs_in(self, packet_kind: u8) -> bool {
        match packet_kind {
            kind::PUBACK | kind::PUBREC => matches!(self.0, 0 | 0x10 | 0x80 | 0x83 | 0x87 | 0x90 | 0x91 | 0x97 | 0x99),
            kind::PUBREL | kind::PUBCOMP => matches!(self.0, 0 | 0x92),
            kind::DISCONNECT => matches!(self.0, 0 | 0x04 | 0x80..=0x83 | 0x87 | 0x89 | 0x8b..=0x90 | 0x93..=0xa2),
            _ => matches!(self.0, 0 | 0x18 | 0x19),
        }
    }

    /// The nearest code that a DISCONNECT may carry, or before that a CONNACK. Each has codes that the other lacks.
    pub fn as_farewell(self, is_connected: bool) -> Self {
        match (self, is_connected) {
            (_, true) if self.belongs_in(kind::DISCONNECT) => self,
            (Self::UNSUPPORTED_PROTOCOL_VERSION | Self::CLIENT_IDENTIFIER_NOT_VALID, true) => Self::PROTOCOL_ERROR,
            (Self::BAD_USER_NAME_OR_PASSWORD, true) => Self::NOT_AUTHORIZED,
            (Self(0x80..=0x8a | 0x8c | 0x90 | 0x95 | 0x97 | 0x99..=0x9d | 0x9f), false) => self,
            (Self::SERVER_SHUTTING_DOWN, false) => Self::SERVER_UNAVAILABLE,
            _ => Self::UNSPECIFIED_ERROR,
        }
    }

    /// The return code that says the same in a CONNACK before version 5. Without one, the server just closes.
    pub fn as_return_code(self) -> Option<Self> {
        Some(Self(match self {
            Self::SUCCESS => 0,
            Self::UNSUPPORTED_PROTOCOL_VERSION => 1,
            Self::CLIENT_IDENTIFIER_NOT_VALID => 2,
            Self::SERVER_UNAVAILABLE | Self::QUOTA_EXCEEDED | Self::UNSPECIFIED_ERROR => 3,
            Self::BAD_USER_NAME_OR_PASSWORD => 4,
            Self::NOT_AUTHORIZED => 5,
            _ => return None,
        }))
    }
}

/// Why a packet or a request is refused, and the code that says so.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{text}")]
pub struct Violation {
    pub reason: Reason,
    pub text: Cow<'static, str>,
}

impl Violation {
    #[cold]
    pub fn new(reason: Reason, text: impl Into<Cow<'static, str>>) -> Self {
        Self { reason, text: text.into() }
    }

    pub fn malformed(text: impl Into<Cow<'static, str>>) -> Self {
        Self::new(Reason::MALFORMED_PACKET, text)
    }

    pub fn protocol(text: impl Into<Cow<'static, str>>) -> Self {
        Self::new(Reason::PROTOCOL_ERROR, text)
    }
}

impl From<DecodeError> for Violation {
    #[cold]
    fn from(error: DecodeError) -> Self {
        Self::malformed(error.to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_failure_becomes_one_that_its_packet_may_carry() {
        for reason in (0x80..=0xff).map(Reason) {
            let (last, first) = (reason.as_farewell(true), reason.as_farewell(false));
            assert!(last.is_failure() && last.belongs_in(kind::DISCONNECT), "{reason:?}");
            assert!(first.is_failure() && !matches!(first.0, 0x8b | 0x8d..=0x8f | 0x91..=0x94 | 0x98), "{reason:?}");
        }
    }
}
