//! Reading CDR from a slice, with every length checked against the bytes that are there.

use std::fmt::Display;

use super::*;
use crate::DecodeError;
use crate::limits::{EMPTY_VALUE_BYTES, IMPLIED_BYTES_MAX, IMPLIED_BYTES_PER_BYTE, NESTING_MAX};

/// A place in some CDR. A copy reads on independently.
#[derive(Clone, Copy, Debug)]
pub struct Decoder<'a> {
    /// Ends where the innermost delimited value does.
    pub(super) data: &'a [u8],
    pub(super) position: usize,
    pub(super) origin: usize,
    pub(super) depth: u32,
    implied_bytes_left: usize,
    encoding: Encoding,
    swap: bool,
    on_unfit: OnUnfit,
}

/// What happens at a well-formed value that the reader's type cannot hold (XTypes 7.2.2.7).
#[derive(Clone, Copy, Debug, PartialEq)]
enum OnUnfit {
    Fail,
    /// An enclosing member will take its default, but its end has to be found first.
    Note,
    Noted,
}

/// The surroundings of a value that is being read.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Section<'a>(pub(super) Option<(&'a [u8], usize)>);

impl<'a> Decoder<'a> {
    /// A decoder for bytes with no encapsulation header. Alignment counts from their start.
    #[inline]
    pub fn new(data: &'a [u8], encoding: Encoding, order: ByteOrder) -> Self {
        Self {
            data,
            position: 0,
            origin: 0,
            depth: 0,
            implied_bytes_left: data.len().saturating_mul(IMPLIED_BYTES_PER_BYTE).saturating_add(IMPLIED_BYTES_MAX),
            encoding,
            swap: order != ByteOrder::NATIVE,
            on_unfit: OnUnfit::Fail,
        }
    }

    /// The encoding in use.
    #[inline]
    pub fn encoding(&self) -> Encoding {
        self.encoding
    }

    /// The bytes left in the innermost delimited value.
    #[inline]
    pub fn remaining(&self) -> usize {
        self.data.len() - self.position
    }

    /// Whether numbers are in the foreign byte order.
    #[inline]
    pub(crate) fn is_swapped(&self) -> bool {
        self.swap
    }

    #[inline]
    pub(crate) fn position(&self) -> usize {
        self.position
    }

    /// Goes back to an earlier position in the same section.
    pub(crate) fn rewind(&mut self, position: usize) {
        self.position = position;
    }

    #[inline]
    pub(super) fn aligned(&self, bytes: usize) -> usize {
        self.position + (self.origin.wrapping_sub(self.position) & (bytes - 1) & self.encoding.alignment_mask())
    }

    /// The bytes of `count` numbers of `width` bytes each.
    #[inline]
    pub(crate) fn raw_numbers(&mut self, count: usize, width: usize) -> Result<&'a [u8], DecodeError> {
        let start = if count == 0 { self.position } else { self.aligned(width) };
        let length = count.saturating_mul(width);
        match self.data.get(start..).and_then(|rest| rest.get(..length)) {
            Some(bytes) => {
                self.position = start + length;
                Ok(bytes)
            }
            None => Err(ends_early(length, self.data.len().saturating_sub(start))),
        }
    }

    /// Reads a number, aligned.
    #[inline]
    pub fn number<N: Number>(&mut self) -> Result<N, DecodeError> {
        let value: N = bytemuck::pod_read_unaligned(self.raw_numbers(1, size_of::<N>())?);
        Ok(if self.swap { value.swapped() } else { value })
    }

    /// Fills `values` from numbers in a row.
    #[inline]
    pub fn numbers<N: Number>(&mut self, values: &mut [N]) -> Result<(), DecodeError> {
        let bytes = self.raw_numbers(values.len(), size_of::<N>())?;
        bytemuck::cast_slice_mut(values).copy_from_slice(bytes);
        if self.swap {
            values.iter_mut().for_each(|value| *value = value.swapped());
        }
        Ok(())
    }

    /// Reads an unsigned number of 1, 2, 4 or 8 bytes.
    #[doc(hidden)]
    #[inline]
    pub fn bits(&mut self, bytes: u8) -> Result<u64, DecodeError> {
        match bytes {
            1 => self.number::<u8>().map(u64::from),
            2 => self.number::<u16>().map(u64::from),
            4 => self.number::<u32>().map(u64::from),
            _ => self.number(),
        }
    }

    /// Reads a length word. It comes from the network: allocate nothing for it unchecked.
    #[inline]
    pub fn count(&mut self) -> Result<usize, DecodeError> {
        self.number::<u32>().map(|count| count as usize)
    }

    /// Reads a string's bytes, up to its first NUL as a C program would. They need not be UTF-8.
    #[inline]
    pub fn string(&mut self) -> Result<&'a [u8], DecodeError> {
        let length = self.count()?;
        let bytes = self.raw_numbers(length, 1)?;
        match memchr::memchr(0, bytes) {
            Some(end) => Ok(&bytes[..end]),
            // Some peers send a null string with no terminator.
            None if length == 0 => Ok(bytes),
            None => Err(DecodeError::new("a string lacks its terminating NUL")),
        }
    }

    #[inline]
    pub(crate) fn bounded_string(&mut self, bound: Option<u32>, trim: bool) -> Result<&'a [u8], DecodeError> {
        let bytes = self.string()?;
        let mut kept = self.fit(bytes.len(), bound, trim, "bytes")?;
        while kept > 0 && bytes.get(kept).is_some_and(|byte| byte & 0xc0 == 0x80) {
            kept -= 1;
        }
        Ok(&bytes[..kept])
    }

    /// Reads a wide string. A surrogate without its partner becomes U+FFFD.
    pub(crate) fn wide_string(
        &mut self,
        bound: Option<u32>,
        trim: bool,
    ) -> Result<impl Iterator<Item = char> + Clone + use<'a>, DecodeError> {
        let (length, swap) = (self.count()?, self.swap);
        let (pairs, []) = self.raw_numbers(length, 1)?.as_chunks::<2>() else {
            return Err(DecodeError::new("a wide string has an odd number of bytes"));
        };
        let unit = move |pair: &[u8; 2]| u16::from_ne_bytes(if swap { [pair[1], pair[0]] } else { *pair });
        let units = pairs.iter().position(|pair| *pair == [0, 0]).unwrap_or(pairs.len());
        let mut kept = self.fit(units, bound, trim, "UTF-16 units")?;
        if kept > 0 && kept < units && unit(&pairs[kept]) & 0xfc00 == 0xdc00 {
            kept -= 1;
        }
        Ok(char::decode_utf16(pairs[..kept].iter().map(unit)).map(|read| read.unwrap_or(char::REPLACEMENT_CHARACTER)))
    }

    /// How much of `length` a type with `bound` keeps.
    #[inline]
    pub(crate) fn fit(
        &mut self,
        length: usize,
        bound: Option<u32>,
        trim: bool,
        unit: &str,
    ) -> Result<usize, DecodeError> {
        if !trim && let Some(cause) = excess(length, bound, unit) {
            self.unfit(cause)?;
        }
        Ok(bound.map_or(length, |bound| length.min(bound as usize)))
    }

    /// Reports a value that the reader's type cannot hold. If this returns `Ok`, read on with any stand-in.
    #[doc(hidden)]
    #[cold]
    pub fn unfit(&mut self, cause: impl Display) -> Result<(), DecodeError> {
        if self.on_unfit == OnUnfit::Fail {
            return Err(DecodeError::new(cause));
        }
        self.on_unfit = OnUnfit::Noted;
        Ok(())
    }

    /// Reads a member that falls back on its default. `None` if some part of it was [`unfit`](Self::unfit).
    pub(crate) fn attempt<T>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Result<T, DecodeError>,
    ) -> Result<Option<T>, DecodeError> {
        let outer = std::mem::replace(&mut self.on_unfit, OnUnfit::Note);
        let value = read(self)?;
        Ok((std::mem::replace(&mut self.on_unfit, outer) == OnUnfit::Note).then_some(value))
    }

    /// Raises the limit on values that take no bytes of the payload.
    pub(crate) fn allow_implied(&mut self, bytes: usize) {
        self.implied_bytes_left = self.implied_bytes_left.saturating_add(bytes);
    }

    /// Accounts for a value that takes no bytes of the payload.
    pub(crate) fn imply(&mut self, bytes: usize) -> Result<(), DecodeError> {
        let left = self.implied_bytes_left.checked_sub(bytes.max(EMPTY_VALUE_BYTES));
        self.implied_bytes_left =
            left.ok_or_else(|| DecodeError::new("the payload implies too many default values or empty elements"))?;
        Ok(())
    }

    #[inline]
    pub(super) fn descend(&mut self) -> Result<(), DecodeError> {
        self.depth += 1;
        if self.depth > NESTING_MAX { Err(DecodeError::new(too_deep())) } else { Ok(()) }
    }

    /// Confines reading to the next `length` bytes.
    #[inline]
    pub(super) fn narrow(&mut self, length: usize) -> Result<Section<'a>, DecodeError> {
        if length > self.remaining() {
            return Err(ends_early(length, self.remaining()));
        }
        let outer = self.data;
        self.data = &outer[..self.position + length];
        Ok(Section(Some((outer, self.origin))))
    }

    /// Skips what is left of a section.
    #[inline]
    pub(crate) fn leave(&mut self, section: Section<'a>) {
        if let Some(outer) = section.0 {
            self.position = self.data.len();
            (self.data, self.origin) = outer;
        }
    }

    /// Begins an appendable value, or a collection of anything but primitives: XCDR2 opens them with their length.
    #[inline]
    pub fn begin_delimited(&mut self) -> Result<Section<'a>, DecodeError> {
        self.descend()?;
        match self.encoding {
            Encoding::Xcdr1 => Ok(Section(None)),
            Encoding::Xcdr2 => self.count().and_then(|length| self.narrow(length)),
        }
    }

    /// Ends a delimited value, skipping what is left of it.
    #[inline]
    pub fn end_delimited(&mut self, section: Section<'a>) {
        self.depth -= 1;
        self.leave(section);
    }
}

#[cold]
pub(super) fn ends_early(needed: usize, left: usize) -> DecodeError {
    DecodeError::new(format_args!("the data ends early: {needed} bytes are needed and {left} are left"))
}
