//! Data types (IEEE 1516.2, 4.13), with the encodings that RPR adds.

use crate::parts::DataTypeId;

#[derive(Clone, Debug, PartialEq)]
pub struct DataType {
    pub name: String,
    pub kind: DataKind,
}

#[derive(Clone, Debug, PartialEq)]
pub enum DataKind {
    /// Used, but defined in no module, or only in part, or with an encoding that is given in prose. The services never
    /// look into values, so this is no error.
    Opaque,
    Basic(Basic),
    /// A simple or a reference type.
    Alias(DataTypeId),
    Enumerated {
        representation: DataTypeId,
        enumerators: Vec<Enumerator>,
    },
    Array {
        element: DataTypeId,
        encoding: ArrayEncoding,
    },
    Record(Vec<Field>),
    Variant(Variant),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Basic {
    pub number: Number,
    pub size_bytes: u8,
    pub is_big_endian: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    Signed,
    Unsigned,
    Float,
    /// An octet or a pair of them.
    Bits,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Enumerator {
    pub name: String,
    pub value: i64,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ArrayEncoding {
    /// The size of each dimension.
    Fixed(Vec<u32>),
    /// After a count.
    Variable,
    /// The elements run to the end of the value.
    Lengthless,
    NullTerminated,
    /// Zeros, up to a multiple of so many bytes.
    PaddingTo(u8),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub name: String,
    pub data_type: DataTypeId,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Variant {
    pub discriminant: Field,
    pub alternatives: Vec<Alternative>,
    pub encoding: VariantEncoding,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VariantEncoding {
    Plain,
    /// HLA 4's: a length follows the discriminant, and the alternative is aligned to 8 bytes.
    Extendable,
    /// RPR's: a length follows the discriminant.
    Extended,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Alternative {
    /// The discriminant's values that select it.
    pub values: Vec<i64>,
    /// `HLAother`.
    pub is_default: bool,
    /// `None` if it holds nothing.
    pub field: Option<Field>,
}
