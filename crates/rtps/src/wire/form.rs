//! The form and the size that a change takes for one implementation.

use super::datagram::{Datagram, PROLOGUE_BYTES};
use super::inline;
use crate::path::{Dialect, Path};
use crate::{Buffer, ChangeHeader, Content, SharedPayload};

pub(super) const INFO_TS_BYTES: usize = 12;
const DATA_BYTES: usize = 24;
pub(super) const DATA_FRAG_BYTES: usize = 36;
/// The same as Cyclone's: one fits an Ethernet frame, and many share a submessage where datagrams are larger.
const FRAGMENT_BYTES: usize = 1344;

/// The parts of a change that one implementation is sent.
#[derive(Clone, Copy)]
pub(crate) struct Form<'a> {
    pub(super) header: &'a ChangeHeader,
    pub(super) content: Content,
    pub(super) payload: &'a [u8],
    /// It goes beside the datagram, in place of `payload`.
    pub(super) lent: Option<&'a SharedPayload>,
    pub(super) with_hash: bool,
    pub(super) inline_bytes: usize,
}

impl<'a> Form<'a> {
    #[inline]
    pub fn new(header: &'a ChangeHeader, payload: &'a [u8], dialect: Dialect) -> Self {
        let hashed = header.key_hash.is_some();
        let (content, with_hash) = match (header.content, dialect) {
            // Fast DDS 2.9 would take a short key payload for the hash.
            (Content::Key, Dialect::FastDds) if hashed => (Content::Nothing, true),
            (Content::Data, Dialect::Trunkline) => (Content::Data, false),
            (Content::Data | Content::Key, Dialect::Cyclone | Dialect::EarlyCyclone) => (header.content, false),
            (content, _) => (content, hashed),
        };
        let payload = match (content, &header.inline) {
            (Content::Nothing, _) => &[],
            (Content::Key, Some(rare)) if dialect == Dialect::EarlyCyclone => {
                rare.flat_key.as_deref().unwrap_or(payload)
            }
            _ => payload,
        };
        Self { header, content, payload, lent: None, with_hash, inline_bytes: inline::length(header, with_hash) }
    }

    #[inline]
    pub fn on_path(header: &'a ChangeHeader, payload: &'a Buffer, path: &Path) -> Self {
        match payload {
            Buffer::Shared(lent) if path.lends => Self { lent: Some(lent), ..Self::new(header, &[], path.dialect) },
            _ => Self::new(header, payload, path.dialect),
        }
    }

    /// The room that it takes as a DATA.
    #[inline]
    pub fn bytes(&self) -> usize {
        INFO_TS_BYTES + DATA_BYTES + self.inline_bytes + self.payload.len().next_multiple_of(4)
    }

    #[inline]
    pub fn fits(&self, path: &Path) -> bool {
        self.bytes() <= Datagram::capacity(path)
    }

    pub(super) fn fragment_overhead(&self) -> usize {
        INFO_TS_BYTES + DATA_FRAG_BYTES + self.inline_bytes
    }

    pub(super) fn fragment_bytes(&self, path: &Path) -> usize {
        FRAGMENT_BYTES.min(path.narrowest_bytes - PROLOGUE_BYTES - self.fragment_overhead())
    }

    pub fn fragment_count(&self, path: &Path) -> u32 {
        self.payload.len().div_ceil(self.fragment_bytes(path)) as u32
    }
}
