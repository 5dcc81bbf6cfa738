//! The identity of an object.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;

use trunkline_dds::types::cdr::Form;
use trunkline_dds::types::derived::Shape;
use trunkline_dds::types::{DdsType, DecodeError, Decoder, EncodeError, Encoder, Type, TypeSet};

use crate::{IsA, Object};

/// An object's identity throughout the domain: the key of its instance. It is never used again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Oid(pub u64);

impl fmt::Display for Oid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Refers to an object of the class `T` or of a subclass. An access turns it into the object: `read[track]`.
pub struct Ref<T>(Oid, PhantomData<fn() -> T>);

impl<T> Ref<T> {
    /// Refers to whatever has this identity, which may be nothing.
    pub fn from_oid(oid: Oid) -> Self {
        Self(oid, PhantomData)
    }

    /// The object's identity.
    pub fn oid(self) -> Oid {
        self.0
    }

    /// The same object, as one of a base class. [`ReadAccess::downcast`](crate::ReadAccess::downcast) is the way back.
    pub fn upcast<Base: Object>(self) -> Ref<Base>
    where
        T: IsA<Base>,
    {
        Ref::from_oid(self.0)
    }
}

impl<T> Clone for Ref<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Ref<T> {}

impl<T> PartialEq for Ref<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> Eq for Ref<T> {}

impl<T> PartialOrd for Ref<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T> Ord for Ref<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.cmp(&other.0)
    }
}

impl<T> Hash for Ref<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

impl<T> fmt::Debug for Ref<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Ref({})", self.0)
    }
}

/// On the wire it is a `uint64`.
impl<T> DdsType for Ref<T> {
    fn describe(set: &mut TypeSet) -> Type {
        u64::describe(set)
    }

    fn encode(&self, to: &mut Encoder<'_>) -> Result<(), EncodeError> {
        self.0.0.encode(to)
    }

    fn decode(from: &mut Decoder<'_>) -> Result<Self, DecodeError> {
        u64::decode(from).map(|number| Self::from_oid(Oid(number)))
    }

    fn default_value(_: u32) -> Option<Self> {
        Some(Self::from_oid(Oid(0)))
    }

    fn form(shape: &Shape) -> Form {
        u64::form(shape)
    }
}
