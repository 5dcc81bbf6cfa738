//! The encodings of numbers, texts, handles, arrays and tuples.

use super::{Decoder, Encoder, Encoding, undecodable, widest};
use crate::*;

/// A number with its lowest byte first, such as `HLAinteger32LE`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LittleEndian<T>(pub T);

/// An `HLAASCIIstring`. Bytes above 127 stand for Latin-1, and a character beyond that is written as `?`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Ascii(pub String);

/// A type that is encoded as another. `write` and `read` convert.
macro_rules! encoded_as {
    ($type:ty, $stand_in:ty, |$this:ident| $write:expr, |$value:ident| $read:expr) => {
        impl Encoding for $type {
            const BOUNDARY: usize = <$stand_in>::BOUNDARY;

            fn write(&self, encoder: &mut Encoder) {
                let $this = self;
                <$stand_in>::write(&$write, encoder);
            }

            fn read(decoder: &mut Decoder<'_>) -> Result<Self> {
                <$stand_in>::read(decoder).and_then(|$value| $read)
            }
        }
    };
}

macro_rules! numbers {
    ($($number:ty)*) => {$(
        impl Encoding for $number {
            const BOUNDARY: usize = size_of::<Self>();

            fn write(&self, encoder: &mut Encoder) {
                encoder.put_bytes(&self.to_be_bytes());
            }

            fn read(decoder: &mut Decoder<'_>) -> Result<Self> {
                let bytes = decoder.get_bytes(size_of::<Self>())?;
                Ok(Self::from_be_bytes(std::array::from_fn(|at| bytes[at])))
            }
        }

        encoded_as!(
            LittleEndian<$number>, $number,
            |this| <$number>::from_be_bytes(this.0.to_le_bytes()),
            |value| Ok(Self(<$number>::from_le_bytes(value.to_be_bytes())))
        );
    )*};
}

numbers!(u8 i8 u16 i16 u32 i32 u64 i64 f32 f64);

encoded_as!(bool, i32, |this| i32::from(*this), |value| match value {
    0 | 1 => Ok(value == 1),
    _ => Err(undecodable(format!("{value} is no HLAboolean"))),
});
encoded_as!(String, Vec<u16>, |this| this.encode_utf16().collect(), |units| {
    String::from_utf16(&units).map_err(|_| undecodable("an HLAunicodeString is not UTF-16".into()))
});
encoded_as!(Ascii, Bytes, |this| this.0.chars().map(|it| u8::try_from(it).unwrap_or(b'?')).collect(), |bytes| {
    Ok(Self(bytes.into_iter().map(char::from).collect()))
});

macro_rules! opaque {
    (handles: $($handle:ty)*; times: $($time:ty)*) => {
        $(encoded_as!($handle, Bytes, |this| this.to_bytes().to_vec().into(), |bytes| Ok(Self::from_bytes(&bytes)));)*
        $(encoded_as!($time, Bytes, |this| this.to_bytes().to_vec().into(), |bytes| {
            let wrong = |_| undecodable(format!("a logical time has 8 bytes, not {}", bytes.len()));
            bytes[..].try_into().map(Self::from_bytes).map_err(wrong)
        });)*
    };
}

opaque! {
    handles: FederateHandle ObjectClassHandle AttributeHandle InteractionClassHandle ParameterHandle DimensionHandle
        TransportationTypeHandle ObjectInstanceHandle RegionHandle MessageRetractionHandle;
    times: LogicalTime LogicalTimeInterval
}

impl Encoding for Bytes {
    const BOUNDARY: usize = 4;

    fn write(&self, encoder: &mut Encoder) {
        encoder.put(&(self.len() as u32));
        encoder.put_bytes(self);
    }

    fn read(decoder: &mut Decoder<'_>) -> Result<Self> {
        let count = decoder.get::<u32>()?;
        decoder.get_bytes(count as usize).map(Self::copy_from_slice)
    }
}

impl<T: Encoding> Encoding for Vec<T> {
    const BOUNDARY: usize = widest(&[4, T::BOUNDARY]);

    fn write(&self, encoder: &mut Encoder) {
        encoder.put(&(self.len() as u32));
        self.iter().for_each(|element| encoder.put(element));
    }

    fn read(decoder: &mut Decoder<'_>) -> Result<Self> {
        match (decoder.get::<u32>()? as usize, decoder.remaining()) {
            (count, left) if count > left => Err(undecodable(format!("{count} elements cannot fit in {left} bytes"))),
            (count, _) => decoder.get_elements(count),
        }
    }
}

impl<T: Encoding, const N: usize> Encoding for [T; N] {
    const BOUNDARY: usize = T::BOUNDARY;

    fn write(&self, encoder: &mut Encoder) {
        self.iter().for_each(|element| encoder.put(element));
    }

    fn read(decoder: &mut Decoder<'_>) -> Result<Self> {
        Ok(decoder.get_elements(N)?.try_into().unwrap_or_else(|_| unreachable!("there are {N} elements")))
    }
}

macro_rules! tuples {
    ($(($($type:ident $at:tt)*))*) => {$(
        impl<$($type: Encoding),*> Encoding for ($($type,)*) {
            const BOUNDARY: usize = widest(&[$($type::BOUNDARY),*]);

            fn write(&self, encoder: &mut Encoder) {
                $(encoder.put(&self.$at);)*
            }

            fn read(decoder: &mut Decoder<'_>) -> Result<Self> {
                Ok(($(decoder.get::<$type>()?,)*))
            }
        }
    )*};
}

tuples!((A 0) (A 0 B 1) (A 0 B 1 C 2) (A 0 B 1 C 2 D 3) (A 0 B 1 C 2 D 3 E 4) (A 0 B 1 C 2 D 3 E 4 F 5));
