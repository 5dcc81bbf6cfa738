//! What a data type is in both encodings at once. The two converters walk this.

use std::collections::HashMap;
use std::sync::Arc;

use trunkline_fom::{ArrayEncoding, Basic, Number, VariantEncoding};
use trunkline_types::Type;

pub struct Shape {
    pub form: Form,
    /// `None` for padding and for what has no size, which DDS does not see.
    pub ty: Option<Type>,
    /// HLA's octet boundary.
    pub boundary: usize,
    /// Whether it runs to the end of the value, so that nothing can follow it.
    pub is_greedy: bool,
}

#[derive(Clone)]
pub enum Form {
    Scalar(Scalar),
    /// Characters, which are one string in DDS.
    Text {
        unit: Basic,
        encoding: ArrayEncoding,
    },
    Array {
        element: Arc<Shape>,
        encoding: ArrayEncoding,
    },
    /// Zeros up to a multiple of so many bytes.
    Padding(usize),
    Record(Vec<Arc<Shape>>),
    Variant(Arc<Variant>),
}

#[derive(Clone)]
pub struct Scalar {
    pub basic: Basic,
    pub view: View,
}

/// What DDS makes of a number.
#[derive(Clone)]
pub enum View {
    Number,
    Boolean,
    /// With its name, and its values in order.
    Enumeration(Arc<(String, Vec<i64>)>),
}

pub struct Variant {
    pub discriminant: Scalar,
    /// By the discriminant's bits.
    pub cases: HashMap<u64, Arc<Shape>>,
    pub encoding: VariantEncoding,
    /// If no alternative holds anything, DDS sees the discriminant alone.
    pub is_union: bool,
    /// What the alternative is aligned to.
    pub boundary: usize,
}

impl Scalar {
    pub fn cdr_bytes(&self) -> u8 {
        match self.view {
            View::Number => self.basic.size_bytes,
            View::Boolean => 1,
            View::Enumeration(_) => 4,
        }
    }

    /// The bits that stand for a value.
    pub fn bits(&self, value: i64) -> u64 {
        value as u64 & u64::MAX >> (64 - 8 * self.basic.size_bytes)
    }
}

impl Shape {
    /// Whether XCDR2 writes a collection of these without a length in bytes.
    pub fn is_primitive(&self) -> bool {
        matches!(self.ty, Some(Type::Primitive(_)))
    }

    /// Whether it is a structure or a union, which XCDR2 opens with its length.
    pub fn is_aggregate(&self) -> bool {
        matches!(&self.form, Form::Record(_)) || matches!(&self.form, Form::Variant(variant) if variant.is_union)
    }

    pub fn is_octet(&self) -> bool {
        matches!(self.form, Form::Scalar(Scalar { basic: Basic { size_bytes: 1, .. }, view: View::Number }))
    }
}

/// The count before a variable array, and the length in an extendable variant.
pub const COUNT: Basic = Basic { number: Number::Unsigned, size_bytes: 4, is_big_endian: true };

pub fn element_count(sizes: &[u32]) -> usize {
    sizes.iter().fold(1, |count, size| count.saturating_mul(*size as usize))
}

/// XCDR2 takes an array of arrays as one array, so only the outermost has a length in bytes, and only if the innermost
/// elements are no primitives.
pub fn is_delimited(element: &Shape, encoding: &ArrayEncoding) -> bool {
    match (encoding, &element.form) {
        (ArrayEncoding::Fixed(_), Form::Array { element, encoding: inner @ ArrayEncoding::Fixed(_) }) => {
            is_delimited(element, inner)
        }
        _ => !element.is_primitive(),
    }
}
