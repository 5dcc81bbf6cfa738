//! Types as data. IDL files, type objects and `#[derive(DdsType)]` all produce this one form.
//!
//! Named types live in a [`TypeSet`] and refer to each other by [`TypeId`], so a type may contain itself.

/// A `with_` method for each field that a constructor leaves at its default.
macro_rules! setters {
    ($($method:ident => $field:ident: $ty:ty,)*) => {$(
        #[doc = concat!("Sets [`", stringify!($field), "`](Self::", stringify!($field), ").")]
        #[must_use]
        pub fn $method(self, $field: $ty) -> Self {
            Self { $field, ..self }
        }
    )*};
}

mod aggregated;
mod enumerated;
mod set;

pub use aggregated::{Case, Literal, Member, Struct, TryConstruct, Union};
pub use enumerated::{Bitfield, Bitmask, Bitset, Enum, Enumerator, Flag};
pub use set::{Definition, DynamicType, TypeId, TypeSet};

/// A type without parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Primitive {
    /// `boolean`
    Boolean,
    /// `octet`, which XTypes tells from `uint8`.
    Byte,
    /// `int8`
    Int8,
    /// `uint8`
    UInt8,
    /// `short`
    Int16,
    /// `unsigned short`
    UInt16,
    /// `long`
    Int32,
    /// `unsigned long`
    UInt32,
    /// `long long`
    Int64,
    /// `unsigned long long`
    UInt64,
    /// `float`
    Float32,
    /// `double`
    Float64,
    /// `long double`
    Float128,
    /// `char`, in Latin-1.
    Char8,
    /// `wchar`, a UTF-16 unit.
    Char16,
}

/// The type of a member or an element. A `bound` of `None` is unbounded.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// A number, a character or a truth value.
    Primitive(Primitive),
    /// Text in UTF-8.
    String {
        /// The most bytes.
        bound: Option<u32>,
    },
    /// Text in UTF-16.
    WString {
        /// The most units.
        bound: Option<u32>,
    },
    /// Any number of elements.
    Sequence {
        /// Their type.
        element: Box<Type>,
        /// The most elements.
        bound: Option<u32>,
    },
    /// A fixed number of elements.
    Array {
        /// Their type.
        element: Box<Type>,
        /// Its lengths, the outermost first.
        dimensions: Vec<u32>,
    },
    /// Values by their keys.
    Map {
        /// The keys' type.
        key: Box<Type>,
        /// The values' type.
        value: Box<Type>,
        /// The most entries.
        bound: Option<u32>,
    },
    /// A type that its [`TypeSet`] defines.
    Named(TypeId),
}

/// How a type may change without breaking its peers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Extensibility {
    /// Not at all.
    #[default]
    Final,
    /// Members may come and go at its end.
    Appendable,
    /// Members may come and go anywhere, and move.
    Mutable,
}

/// What a name stands for.
#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    /// Declared, and not defined yet.
    Forward,
    /// `typedef`
    Alias(Type),
    /// `struct`
    Struct(Struct),
    /// `union`
    Union(Union),
    /// `enum`
    Enum(Enum),
    /// `bitmask`
    Bitmask(Bitmask),
    /// `bitset`
    Bitset(Bitset),
}
