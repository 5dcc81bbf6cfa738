//! The bytes of RTPS 2.5 (chapter 9). Both byte orders are read; little-endian is written.

mod announcement;
mod bundle;
mod cursor;
mod datagram;
mod form;
mod inline;
mod number_set;
mod parameters;
mod policies;
mod submessage;

pub(crate) use announcement::*;
pub(crate) use bundle::Bundles;
pub(crate) use cursor::Malformed;
pub(crate) use datagram::{Datagram, Outbox};
pub(crate) use form::Form;
pub(crate) use number_set::NumberSet;
pub(crate) use submessage::*;

const PROTOCOL_VERSION: [u8; 2] = [2, 5];

/// Submessage ids.
mod id {
    pub const PAD: u8 = 0x01;
    pub const ACKNACK: u8 = 0x06;
    pub const HEARTBEAT: u8 = 0x07;
    pub const GAP: u8 = 0x08;
    pub const INFO_TS: u8 = 0x09;
    pub const INFO_SRC: u8 = 0x0c;
    pub const INFO_REPLY_IP4: u8 = 0x0d;
    pub const INFO_DST: u8 = 0x0e;
    pub const INFO_REPLY: u8 = 0x0f;
    pub const NACK_FRAG: u8 = 0x12;
    pub const HEARTBEAT_FRAG: u8 = 0x13;
    pub const DATA: u8 = 0x15;
    pub const DATA_FRAG: u8 = 0x16;
    /// Ours, and sent only to Trunkline: the count of the heartbeat that the next ACKNACK answers.
    pub const ECHO: u8 = 0x80;
}

/// Submessage flags. Only the first means the same in all.
mod flag {
    pub const LITTLE_ENDIAN: u8 = 0x01;
    pub const FINAL: u8 = 0x02;
    pub const LIVELINESS: u8 = 0x04;
    pub const INVALIDATE: u8 = 0x02;
    pub const INLINE_QOS: u8 = 0x02;
    pub const DATA: u8 = 0x04;
    pub const KEY: u8 = 0x08;
    pub const FRAGMENT_KEY: u8 = 0x04;
}
