//! Rust values as DDS samples.

mod collections;
#[doc(hidden)]
pub mod derived;
mod maps;
mod scalars;

use std::sync::Arc;

use crate::cdr::{Decoder, Encoder, Form};
use crate::{ByteOrder, DecodeError, DynamicType, EncodeError, Encoding, Extensibility, Kind, Literal, Type};
use crate::{TypeError, TypeSet};
use derived::Shape;

/// A Rust type that stands for a DDS type. Derive it.
///
/// It is implemented for the integers, `f32`, `f64`, [`LongDouble`](crate::LongDouble), `bool`, `char`, `String`,
/// `Vec`, arrays, `Box`, `BTreeMap` and `HashMap`. A field of type `Option` is an optional member.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no DDS type",
    note = "add `#[derive(DdsType)]` to it, or use a fixed-size integer, a float, `bool`, `char`, `String`, `Vec`, an array, `Box` or a map",
    note = "`Option` works only as the type of a struct's field"
)]
pub trait DdsType: Sized {
    /// How the type may evolve, if it is a structure or union.
    const EXTENSIBILITY: Extensibility = Extensibility::Final;

    /// Adds the type and all that it refers to to `set`.
    fn describe(set: &mut TypeSet) -> Type;

    /// Writes the value.
    fn encode(&self, to: &mut Encoder<'_>) -> Result<(), EncodeError>;

    /// Reads a value.
    fn decode(from: &mut Decoder<'_>) -> Result<Self, DecodeError>;

    /// Reads a value into `self`, reusing its memory. After an error, `self` holds a mix of old and new.
    #[inline]
    fn decode_into(&mut self, from: &mut Decoder<'_>) -> Result<(), DecodeError> {
        *self = Self::decode(from)?;
        Ok(())
    }

    /// The value of a member that the writer's type lacks. A type can contain itself by default, so this gives `None`
    /// once `depth`, which each `Box` raises, passes the limit on nesting.
    fn default_value(depth: u32) -> Option<Self> {
        let _ = depth;
        None
    }

    /// The value that `@default` names.
    #[doc(hidden)]
    fn from_literal(_: &Literal) -> Option<Self> {
        None
    }

    #[doc(hidden)]
    #[inline]
    fn form(_: &Shape) -> Form {
        Form::Other
    }

    // The same operations for types whose IDL form `#[dds(ty = "...")]` can change.

    #[doc(hidden)]
    fn describe_as(set: &mut TypeSet, _: &Shape) -> Type {
        Self::describe(set)
    }

    #[doc(hidden)]
    #[inline]
    fn encode_as(&self, to: &mut Encoder<'_>, _: &Shape) -> Result<(), EncodeError> {
        self.encode(to)
    }

    #[doc(hidden)]
    #[inline]
    fn decode_as(from: &mut Decoder<'_>, _: &Shape) -> Result<Self, DecodeError> {
        Self::decode(from)
    }

    #[doc(hidden)]
    #[inline]
    fn decode_into_as(&mut self, from: &mut Decoder<'_>, _: &Shape) -> Result<(), DecodeError> {
        self.decode_into(from)
    }

    // The same for cells: values in a row with no header. Numbers copy them in bulk, and an array's cells are those of
    // its innermost elements.

    #[doc(hidden)]
    #[inline]
    fn cell_form(shape: &Shape) -> Form {
        Self::form(shape)
    }

    #[doc(hidden)]
    #[inline]
    fn encode_cells(cells: &[Self], to: &mut Encoder<'_>, shape: &Shape) -> Result<(), EncodeError> {
        collections::encode_each(cells, to, shape)
    }

    #[doc(hidden)]
    #[inline]
    fn decode_cell(from: &mut Decoder<'_>, shape: &Shape) -> Result<Self, DecodeError> {
        Self::decode_as(from, shape)
    }

    #[doc(hidden)]
    #[inline]
    fn decode_cells<const N: usize>(from: &mut Decoder<'_>, shape: &Shape) -> Result<[Self; N], DecodeError> {
        collections::try_array(|index| Self::decode_cell(from, shape).map_err(|error| error.in_element(index)))
    }

    #[doc(hidden)]
    #[inline]
    fn decode_cells_into(cells: &mut [Self], from: &mut Decoder<'_>, shape: &Shape) -> Result<(), DecodeError> {
        (cells.iter_mut().enumerate())
            .try_for_each(|(index, cell)| cell.decode_into_as(from, shape).map_err(|error| error.in_element(index)))
    }

    /// Makes `items` the `count` elements of a sequence.
    #[doc(hidden)]
    #[inline]
    fn decode_items(
        items: &mut Vec<Self>,
        count: usize,
        from: &mut Decoder<'_>,
        shape: &Shape,
    ) -> Result<(), DecodeError> {
        collections::decode_each(items, count, from, shape)
    }
}

/// The DDS type of `T`, which must be a structure or a union to be a topic's.
pub fn type_of<T: DdsType>() -> Result<DynamicType, TypeError> {
    let mut set = TypeSet::default();
    match T::describe(&mut set) {
        Type::Named(id) if matches!(set.get(id).kind, Kind::Struct(_) | Kind::Union(_)) => {
            Ok(DynamicType::new(Arc::new(set), id))
        }
        _ => Err(TypeError::new(format_args!(
            "a topic's type must be a struct or a union, which `{}` is not; wrap it in a struct",
            std::any::type_name::<T>()
        ))),
    }
}

/// Appends `value` to `out` as a payload: a 4-byte header, then CDR padded to a multiple of 4 bytes.
#[inline]
pub fn encode<T: DdsType>(
    value: &T,
    encoding: Encoding,
    order: ByteOrder,
    out: &mut Vec<u8>,
) -> Result<(), EncodeError> {
    Encoder::payload(out, encoding, order, T::EXTENSIBILITY, |to| value.encode(to))
}

/// Reads a payload in any encoding and byte order, written with any compatible version of the type.
#[inline]
pub fn decode<T: DdsType>(payload: &[u8]) -> Result<T, DecodeError> {
    T::decode(&mut Decoder::of_payload(payload, T::EXTENSIBILITY)?)
}

/// As [`decode`], but reuses the strings and vectors of `value`. After an error it holds a mix of old and new.
#[inline]
pub fn decode_into<T: DdsType>(payload: &[u8], value: &mut T) -> Result<(), DecodeError> {
    value.decode_into(&mut Decoder::of_payload(payload, T::EXTENSIBILITY)?)
}

/// The plain operations of a type that implements those with a shape.
macro_rules! plain_by_shape {
    () => {
        fn describe(set: &mut TypeSet) -> Type {
            Self::describe_as(set, &Shape::PLAIN)
        }

        #[inline]
        fn encode(&self, to: &mut Encoder<'_>) -> Result<(), EncodeError> {
            self.encode_as(to, &Shape::PLAIN)
        }

        #[inline]
        fn decode(from: &mut Decoder<'_>) -> Result<Self, DecodeError> {
            Self::decode_as(from, &Shape::PLAIN)
        }

        #[inline]
        fn decode_into(&mut self, from: &mut Decoder<'_>) -> Result<(), DecodeError> {
            self.decode_into_as(from, &Shape::PLAIN)
        }
    };
}

/// `decode_as` for a type that starts empty at no cost.
macro_rules! decode_into_empty {
    () => {
        #[inline]
        fn decode_as(from: &mut Decoder<'_>, shape: &Shape) -> Result<Self, DecodeError> {
            let mut value = Self::default();
            value.decode_into_as(from, shape)?;
            Ok(value)
        }

        fn default_value(_: u32) -> Option<Self> {
            Some(Self::default())
        }
    };
}

use {decode_into_empty, plain_by_shape};
