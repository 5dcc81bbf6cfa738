//! Rust values as CDR.

use std::sync::Arc;

use crate::exception::malformed;
use crate::limits::LIST_LENGTH_MAX;
use crate::{Reader, Result, Writer};

pub trait Decode: Sized {
    fn decode(r: &mut Reader<'_>) -> Result<Self>;

    #[doc(hidden)]
    fn decode_list(r: &mut Reader<'_>) -> Result<Vec<Self>> {
        match r.count()? {
            count if count > LIST_LENGTH_MAX => malformed(format!("a list has over {LIST_LENGTH_MAX} elements")),
            count => (0..count).map(|_| r.read()).collect(),
        }
    }
}

pub trait Encode {
    fn encode(&self, w: &mut Writer);

    #[doc(hidden)]
    fn encode_list(list: &[Self], w: &mut Writer)
    where
        Self: Sized,
    {
        w.count(list.len());
        list.iter().for_each(|element| element.encode(w));
    }
}

pub fn to_stored(value: &(impl Encode + ?Sized)) -> Vec<u8> {
    let mut writer = Writer::stored();
    writer.write(value);
    writer.into_bytes()
}

pub fn from_stored<T: Decode>(bytes: &[u8]) -> Result<T> {
    Reader::stored(bytes).read()
}

/// Implements [`Encode`] and [`Decode`] for a struct, with its fields in the order given.
#[macro_export]
macro_rules! cdr_struct {
    ($name:ident { $($field:ident),* $(,)? }) => {
        impl $crate::Encode for $name {
            fn encode(&self, w: &mut $crate::Writer) {
                $(w.write(&self.$field);)*
            }
        }

        impl $crate::Decode for $name {
            fn decode(r: &mut $crate::Reader<'_>) -> $crate::Result<Self> {
                Ok(Self { $($field: r.read()?),* })
            }
        }
    };
}

macro_rules! numbers {
    ($($number:ty),*) => {$(
        impl Decode for $number {
            #[inline]
            fn decode(r: &mut Reader<'_>) -> Result<Self> {
                r.number().map(Self::from_le_bytes)
            }
        }

        impl Encode for $number {
            #[inline]
            fn encode(&self, w: &mut Writer) {
                w.number(self.to_le_bytes());
            }
        }
    )*};
}

numbers!(i16, u16, i32, u32, i64, u64, u128, f32, f64);

macro_rules! tuples {
    ($(($($part:ident $index:tt),*))*) => {$(
        impl<$($part: Decode),*> Decode for ($($part,)*) {
            fn decode(r: &mut Reader<'_>) -> Result<Self> {
                Ok(($(r.read::<$part>()?,)*))
            }
        }

        impl<$($part: Encode),*> Encode for ($($part,)*) {
            fn encode(&self, w: &mut Writer) {
                $(self.$index.encode(w);)*
            }
        }
    )*};
}

tuples!((A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3));

impl Decode for () {
    fn decode(_: &mut Reader<'_>) -> Result<Self> {
        Ok(())
    }
}

impl Encode for () {
    fn encode(&self, _: &mut Writer) {}
}

impl Decode for u8 {
    #[inline]
    fn decode(r: &mut Reader<'_>) -> Result<Self> {
        Ok(r.take(1, 1)?[0])
    }

    fn decode_list(r: &mut Reader<'_>) -> Result<Vec<Self>> {
        r.octets().map(Vec::from)
    }
}

impl Encode for u8 {
    #[inline]
    fn encode(&self, w: &mut Writer) {
        w.raw(&[*self]);
    }

    fn encode_list(list: &[Self], w: &mut Writer) {
        w.octets(list);
    }
}

impl Decode for bool {
    fn decode(r: &mut Reader<'_>) -> Result<Self> {
        Ok(r.read::<u8>()? != 0)
    }
}

impl Encode for bool {
    fn encode(&self, w: &mut Writer) {
        u8::from(*self).encode(w);
    }
}

impl Decode for String {
    fn decode(r: &mut Reader<'_>) -> Result<Self> {
        r.str().map(Into::into)
    }
}

impl Encode for str {
    fn encode(&self, w: &mut Writer) {
        w.str(self);
    }
}

impl Encode for String {
    fn encode(&self, w: &mut Writer) {
        w.str(self);
    }
}

impl<T: Decode> Decode for Vec<T> {
    fn decode(r: &mut Reader<'_>) -> Result<Self> {
        T::decode_list(r)
    }
}

impl<T: Encode> Encode for [T] {
    fn encode(&self, w: &mut Writer) {
        T::encode_list(self, w);
    }
}

impl<T: Encode> Encode for Vec<T> {
    fn encode(&self, w: &mut Writer) {
        T::encode_list(self, w);
    }
}

impl<T: Encode + ?Sized> Encode for &T {
    fn encode(&self, w: &mut Writer) {
        (**self).encode(w);
    }
}

impl<T: Encode + ?Sized> Encode for Arc<T> {
    fn encode(&self, w: &mut Writer) {
        (**self).encode(w);
    }
}

impl<T: Encode + ?Sized> Encode for Box<T> {
    fn encode(&self, w: &mut Writer) {
        (**self).encode(w);
    }
}
