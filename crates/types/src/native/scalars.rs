//! Numbers, booleans, characters and strings.

use super::derived::Discriminator;
use super::*;
use crate::{LongDouble, Primitive};

macro_rules! number {
    ($number:ty, $primitive:ident $(| $unsigned:ident)?, $literal:pat => $value:expr) => {
        impl DdsType for $number {
            fn describe(_: &mut TypeSet) -> Type {
                Type::Primitive(Primitive::$primitive)
            }

            $(fn describe_as(_: &mut TypeSet, shape: &Shape) -> Type {
                Type::Primitive(if shape.uint8 { Primitive::$unsigned } else { Primitive::$primitive })
            })?

            #[inline]
            fn encode(&self, to: &mut Encoder<'_>) -> Result<(), EncodeError> {
                to.number(*self);
                Ok(())
            }

            #[inline]
            fn decode(from: &mut Decoder<'_>) -> Result<Self, DecodeError> {
                from.number()
            }

            fn default_value(_: u32) -> Option<Self> {
                Some(Self::default())
            }

            fn from_literal(literal: &Literal) -> Option<Self> {
                let $literal = literal;
                $value
            }

            #[inline]
            fn form(_: &Shape) -> Form {
                Form::Primitive(size_of::<Self>() as u8)
            }

            #[inline]
            fn encode_cells(cells: &[Self], to: &mut Encoder<'_>, _: &Shape) -> Result<(), EncodeError> {
                to.numbers(cells);
                Ok(())
            }

            #[inline]
            fn decode_cells<const N: usize>(from: &mut Decoder<'_>, _: &Shape) -> Result<[Self; N], DecodeError> {
                let mut cells = [Self::default(); N];
                from.numbers(&mut cells)?;
                Ok(cells)
            }

            #[inline]
            fn decode_cells_into(cells: &mut [Self], from: &mut Decoder<'_>, _: &Shape) -> Result<(), DecodeError> {
                from.numbers(cells)
            }

            #[inline]
            fn decode_items(
                items: &mut Vec<Self>,
                count: usize,
                from: &mut Decoder<'_>,
                _: &Shape,
            ) -> Result<(), DecodeError> {
                let bytes = from.raw_numbers(count, size_of::<Self>())?;
                let raw = bytes.as_chunks::<{ size_of::<$number>() }>().0.iter();
                items.clear();
                match (from.is_swapped(), bytemuck::try_cast_slice(bytes)) {
                    (false, Ok(aligned)) => items.extend_from_slice(aligned),
                    (false, Err(_)) => items.extend(raw.map(|raw| Self::from_ne_bytes(*raw))),
                    (true, _) => items.extend(raw.map(|raw| Self::from_le_bytes(Self::from_ne_bytes(*raw).to_be_bytes()))),
                }
                Ok(())
            }
        }
    };
}

macro_rules! integers {
    ($($integer:ty: $primitive:ident $(| $unsigned:ident)?),*) => {$(
        number!($integer, $primitive $(| $unsigned)?, literal => literal.integer()?.try_into().ok());

        impl Discriminator for $integer {
            #[inline]
            fn label(&self) -> i64 {
                *self as i64
            }

            #[inline]
            fn from_label(label: i64) -> Option<Self> {
                Some(label as Self).filter(|value| value.label() == label)
            }
        }
    )*};
}

integers!(u8: Byte | UInt8, i8: Int8, u16: UInt16, i16: Int16, u32: UInt32, i32: Int32, u64: UInt64, i64: Int64);
number!(f32, Float32, literal => literal.float().map(|value| value as f32));
number!(f64, Float64, literal => literal.float());

impl Literal {
    pub(crate) fn integer(&self) -> Option<i128> {
        match self {
            Self::Boolean(value) => Some((*value).into()),
            Self::Integer(value) => Some(*value),
            Self::Float(_) | Self::String(_) => None,
        }
    }

    pub(crate) fn float(&self) -> Option<f64> {
        match self {
            Self::Float(value) => Some(*value),
            Self::Integer(value) => Some(*value as f64),
            Self::Boolean(_) | Self::String(_) => None,
        }
    }
}

/// A primitive that is a number on the wire and something else in Rust.
macro_rules! converted {
    ($rust:ty, $primitive:ident, $wire:ty, $to_wire:expr, $from_wire:expr, $from_literal:expr) => {
        impl DdsType for $rust {
            fn describe(_: &mut TypeSet) -> Type {
                Type::Primitive(Primitive::$primitive)
            }

            #[inline]
            fn encode(&self, to: &mut Encoder<'_>) -> Result<(), EncodeError> {
                to.number::<$wire>($to_wire(*self));
                Ok(())
            }

            #[inline]
            fn decode(from: &mut Decoder<'_>) -> Result<Self, DecodeError> {
                from.number::<$wire>().map($from_wire)
            }

            fn default_value(_: u32) -> Option<Self> {
                Some(Self::default())
            }

            fn from_literal(literal: &Literal) -> Option<Self> {
                Some(literal).and_then($from_literal)
            }

            #[inline]
            fn form(_: &Shape) -> Form {
                Form::Primitive(size_of::<$wire>() as u8)
            }
        }
    };
}

converted!(bool, Boolean, u8, u8::from, |byte| byte != 0, |literal| literal.integer().map(|value| value != 0));
converted!(LongDouble, Float128, u128, Self::to_bits, Self::from_bits, |literal| literal.float().map(Self::from));

impl Discriminator for bool {
    #[inline]
    fn label(&self) -> i64 {
        (*self).into()
    }

    #[inline]
    fn from_label(label: i64) -> Option<Self> {
        (0..2).contains(&label).then_some(label == 1)
    }
}

impl DdsType for char {
    plain_by_shape!();
    decode_into_empty!();

    fn describe_as(_: &mut TypeSet, shape: &Shape) -> Type {
        Type::Primitive(if shape.wide { Primitive::Char16 } else { Primitive::Char8 })
    }

    #[inline]
    fn encode_as(&self, to: &mut Encoder<'_>, shape: &Shape) -> Result<(), EncodeError> {
        to.character(*self, shape.wide)
    }

    #[inline]
    fn decode_into_as(&mut self, from: &mut Decoder<'_>, shape: &Shape) -> Result<(), DecodeError> {
        *self = Self::from_u32(from.bits(1 + u8::from(shape.wide))? as u32).unwrap_or(Self::REPLACEMENT_CHARACTER);
        Ok(())
    }

    fn from_literal(literal: &Literal) -> Option<Self> {
        Self::from_label(literal.integer()?.try_into().ok()?)
    }

    #[inline]
    fn form(shape: &Shape) -> Form {
        Form::Primitive(1 + u8::from(shape.wide))
    }
}

impl Discriminator for char {
    #[inline]
    fn label(&self) -> i64 {
        u32::from(*self).into()
    }

    #[inline]
    fn from_label(label: i64) -> Option<Self> {
        Self::from_u32(label.try_into().ok()?)
    }
}

impl DdsType for String {
    plain_by_shape!();
    decode_into_empty!();

    fn describe_as(_: &mut TypeSet, shape: &Shape) -> Type {
        if shape.wide { Type::WString { bound: shape.bound } } else { Type::String { bound: shape.bound } }
    }

    #[inline]
    fn encode_as(&self, to: &mut Encoder<'_>, shape: &Shape) -> Result<(), EncodeError> {
        if shape.wide { to.wide_string(self, shape.bound) } else { to.string(self, shape.bound) }
    }

    #[inline]
    fn decode_into_as(&mut self, from: &mut Decoder<'_>, shape: &Shape) -> Result<(), DecodeError> {
        self.clear();
        if shape.wide {
            self.extend(from.wide_string(shape.bound, shape.trim)?);
            return Ok(());
        }
        let bytes = from.bounded_string(shape.bound, shape.trim)?;
        match str::from_utf8(bytes) {
            Ok(text) => self.push_str(text),
            // C programs send Latin-1 too. A damaged character is better than a lost sample.
            Err(_) => self.push_str(&Self::from_utf8_lossy(bytes)),
        }
        Ok(())
    }

    fn from_literal(literal: &Literal) -> Option<Self> {
        if let Literal::String(text) = literal { Some(text.clone()) } else { None }
    }

    #[inline]
    fn form(_: &Shape) -> Form {
        Form::Counted(1)
    }
}
