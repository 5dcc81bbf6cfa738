//! Where a payload's bytes are.

use std::any::Any;
use std::fmt::Debug;
use std::ops::Deref;
use std::sync::Arc;

/// Bytes that do not change while anybody holds them.
pub trait SharedBytes: Any + Debug + Send + Sync {
    fn bytes(&self) -> &[u8];

    /// Whether they are still where their writer put them.
    fn is_original(&self) -> bool {
        true
    }
}

/// A payload that is handed on by reference.
pub type SharedPayload = Arc<dyn SharedBytes>;

/// A payload that is kept.
#[derive(Debug)]
pub enum Buffer {
    Own(Vec<u8>),
    Shared(SharedPayload),
}

impl Buffer {
    /// The memory that can be used again.
    #[inline]
    pub fn into_spare(self) -> Vec<u8> {
        match self {
            Self::Own(bytes) => bytes,
            Self::Shared(_) => Vec::new(),
        }
    }

    #[inline]
    pub fn shared(&self) -> Option<&SharedPayload> {
        match self {
            Self::Own(_) => None,
            Self::Shared(shared) => Some(shared),
        }
    }
}

impl Default for Buffer {
    fn default() -> Self {
        Self::Own(Vec::new())
    }
}

impl Deref for Buffer {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match self {
            Self::Own(bytes) => bytes,
            Self::Shared(shared) => shared.bytes(),
        }
    }
}
