//! The standard encodings of attribute and parameter values (IEEE 1516.2).
//!
//! | in the model | in Rust |
//! |---|---|
//! | `HLAinteger16BE` to `HLAinteger64BE`, and the unsigned ones | `i16` to `i64`, `u16` to `u64` |
//! | `HLAfloat32BE`, `HLAfloat64BE` | `f32`, `f64` |
//! | the same ending in `LE` | [`LittleEndian`] of those |
//! | `HLAoctet`, `HLAbyte`, `HLAASCIIchar` | `u8` |
//! | `HLAoctetPairBE`, `HLAunicodeChar` | `u16` |
//! | `HLAboolean` | `bool` |
//! | `HLAunicodeString`, `HLAASCIIstring`, `HLAopaqueData` | `String`, [`Ascii`], [`Bytes`] |
//! | `HLAfederateHandle` and the other handles, `HLAlogicalTime`, `HLAlogicalTimeInterval` | the types of those names |
//! | `HLAvariableArray`, `HLAfixedArray` | `Vec<T>`, `[T; N]` |
//! | `HLAfixedRecord` | a tuple, or a struct with [`fixed_record!`](crate::fixed_record) |
//! | an enumerated type | an enum with [`enumerated!`](crate::enumerated) |
//! | `HLAvariantRecord`, `HLAextendableVariantRecord` | an enum with [`variant_record!`](crate::variant_record) |
//!
//! ```
//! use trunkline_federate::encoding::Encoding;
//!
//! #[derive(Debug, PartialEq)]
//! struct Reading { sensor: u8, value: f32 }
//! trunkline_federate::fixed_record!(Reading { sensor: u8, value: f32 });
//!
//! let bytes = Reading { sensor: 7, value: 2.0 }.encode();
//! assert_eq!(bytes[..], [7, 0, 0, 0, 0x40, 0, 0, 0]);
//! assert_eq!(Reading::decode(&bytes)?, Reading { sensor: 7, value: 2.0 });
//! # Ok::<(), trunkline_federate::Exception>(())
//! ```

mod declared;
mod standard;
#[cfg(test)]
mod tests;

pub use self::standard::{Ascii, LittleEndian};
use crate::{Bytes, Exception, ExceptionKind, Result};

/// How deeply arrays may hold arrays. Only a type that holds itself comes near it.
const DEPTH_MAX: usize = 64;
/// The octet boundary of an extendable variant record, and of its alternatives.
const EXTENDABLE_BOUNDARY: usize = 8;

/// A type that has an HLA encoding.
pub trait Encoding: Sized {
    /// Its octet boundary: it starts at a multiple of this.
    const BOUNDARY: usize;

    /// Writes it. The encoder is at its boundary.
    fn write(&self, encoder: &mut Encoder);

    /// Reads it. The decoder is at its boundary.
    fn read(decoder: &mut Decoder<'_>) -> Result<Self>;

    /// Encodes it as the value of an attribute or a parameter.
    fn encode(&self) -> Bytes {
        let mut encoder = Encoder(Vec::new());
        encoder.put(self);
        encoder.0.into()
    }

    /// Decodes the value of an attribute or a parameter, or fails with `CouldNotDecode`. As in the standard's APIs,
    /// bytes after the value are ignored.
    fn decode(bytes: &[u8]) -> Result<Self> {
        Decoder { bytes, at: 0, depth: 0 }.get()
    }
}

/// Collects the bytes of a value.
#[derive(Debug)]
pub struct Encoder(Vec<u8>);

impl Encoder {
    /// Pads to the value's boundary, and writes it.
    pub fn put<T: Encoding>(&mut self, value: &T) {
        self.align(T::BOUNDARY);
        value.write(self);
    }

    /// Writes bytes as they are.
    pub fn put_bytes(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    /// Pads to a multiple of `boundary`.
    pub fn align(&mut self, boundary: usize) {
        self.0.resize(self.0.len().next_multiple_of(boundary.max(1)), 0);
    }

    #[doc(hidden)]
    pub fn put_alternative(&mut self, is_extendable: bool, boundary: usize, write: impl FnOnce(&mut Self)) {
        if !is_extendable {
            self.align(boundary);
            return write(self);
        }
        let mut alternative = Self(Vec::new());
        write(&mut alternative);
        self.put(&(alternative.0.len() as u32));
        self.align(EXTENDABLE_BOUNDARY);
        self.put_bytes(&alternative.0);
    }
}

/// Reads the bytes of a value.
#[derive(Debug)]
pub struct Decoder<'a> {
    bytes: &'a [u8],
    at: usize,
    depth: usize,
}

impl<'a> Decoder<'a> {
    /// Skips to the value's boundary, and reads it.
    pub fn get<T: Encoding>(&mut self) -> Result<T> {
        self.align(T::BOUNDARY);
        T::read(self)
    }

    /// Reads bytes as they are.
    pub fn get_bytes(&mut self, count: usize) -> Result<&'a [u8]> {
        let (at, length) = (self.at, self.bytes.len());
        let bytes = self.bytes[at..].get(..count);
        let bytes =
            bytes.ok_or_else(|| undecodable(format!("{count} bytes are needed at {at}, in a value of {length}")))?;
        self.at += count;
        Ok(bytes)
    }

    /// Skips to a multiple of `boundary`, or to the end.
    pub fn align(&mut self, boundary: usize) {
        self.at = self.at.next_multiple_of(boundary.max(1)).min(self.bytes.len());
    }

    /// How many bytes are left.
    pub fn remaining(&self) -> usize {
        self.bytes.len() - self.at
    }

    fn get_elements<T: Encoding>(&mut self, count: usize) -> Result<Vec<T>> {
        if self.depth == DEPTH_MAX {
            return Err(undecodable(format!("arrays are nested more than {DEPTH_MAX} deep")));
        }
        self.depth += 1;
        let elements = (0..count).map(|_| self.get()).collect();
        self.depth -= 1;
        elements
    }

    #[doc(hidden)]
    pub fn get_alternative<T>(
        &mut self,
        is_extendable: bool,
        boundary: usize,
        read: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        if !is_extendable {
            self.align(boundary);
            return read(self);
        }
        let length = self.get::<u32>()? as usize;
        self.align(EXTENDABLE_BOUNDARY);
        read(&mut Self { bytes: self.get_bytes(length)?, at: 0, depth: self.depth })
    }
}

#[doc(hidden)]
pub fn undecodable(cause: String) -> Exception {
    ExceptionKind::CouldNotDecode.because(cause)
}

#[doc(hidden)]
pub const fn widest(boundaries: &[usize]) -> usize {
    match boundaries {
        [] => 1,
        [first, rest @ ..] => {
            let rest = widest(rest);
            if *first > rest { *first } else { rest }
        }
    }
}
