//! Writing CDR onto the end of a buffer.

use super::*;
use crate::limits::NESTING_MAX;
use crate::{EncodeError, Extensibility};

/// Appends CDR to a buffer. Alignment counts from where the buffer ended when the encoder was made.
#[derive(Debug)]
pub struct Encoder<'a> {
    out: &'a mut Vec<u8>,
    origin: usize,
    encoding: Encoding,
    swap: bool,
    depth: u32,
}

/// A value that has been begun, and whose length or end marker is still to be written.
#[derive(Debug)]
#[must_use]
pub struct Pending(Closing);

#[derive(Debug)]
enum Closing {
    Nothing,
    /// A length word stands just before `start`.
    Length {
        start: usize,
    },
    ListEnd,
    Parameter {
        start: usize,
        outer_origin: usize,
        tag: Tag,
    },
}

impl<'a> Encoder<'a> {
    /// An encoder that writes no encapsulation header.
    #[inline]
    pub fn new(out: &'a mut Vec<u8>, encoding: Encoding, order: ByteOrder) -> Self {
        Self { origin: out.len(), out, encoding, swap: order != ByteOrder::NATIVE, depth: 0 }
    }

    /// The encoding in use.
    #[inline]
    pub fn encoding(&self) -> Encoding {
        self.encoding
    }

    #[inline]
    fn align(&mut self, bytes: usize) {
        let padding = self.origin.wrapping_sub(self.out.len()) & (bytes - 1) & self.encoding.alignment_mask();
        if padding != 0 {
            self.out.resize(self.out.len() + padding, 0);
        }
    }

    /// Writes a number, aligned.
    #[inline]
    pub fn number<N: Number>(&mut self, value: N) {
        self.align(size_of::<N>());
        let value = if self.swap { value.swapped() } else { value };
        self.out.extend_from_slice(bytemuck::bytes_of(&value));
    }

    /// Writes numbers in a row, without a count.
    #[inline]
    pub fn numbers<N: Number>(&mut self, values: &[N]) {
        self.raw_numbers(bytemuck::cast_slice(values), size_of::<N>(), false);
    }

    /// Copies numbers of `width` bytes each, which are in the foreign byte order if `swapped`.
    #[inline]
    pub(crate) fn raw_numbers(&mut self, bytes: &[u8], width: usize, swapped: bool) {
        if bytes.is_empty() {
            return;
        }
        self.align(width);
        let start = self.out.len();
        self.out.extend_from_slice(bytes);
        if width > 1 && swapped != self.swap {
            self.out[start..].chunks_exact_mut(width).for_each(<[u8]>::reverse);
        }
    }

    /// Writes the low `bytes` of `bits` as one number.
    #[doc(hidden)]
    #[inline]
    pub fn bits(&mut self, bits: u64, bytes: u8) {
        match bytes {
            1 => self.number(bits as u8),
            2 => self.number(bits as u16),
            4 => self.number(bits as u32),
            _ => self.number(bits),
        }
    }

    /// Writes the length of a sequence or map.
    #[inline]
    pub fn count(&mut self, count: usize, bound: Option<u32>) -> Result<(), EncodeError> {
        check_bound(count, bound, "elements")?;
        self.number(word(count)?);
        Ok(())
    }

    /// Leaves room for a count that is not known yet.
    #[inline]
    pub(crate) fn reserve_count(&mut self) -> usize {
        self.number(0u32);
        self.out.len()
    }

    pub(crate) fn set_count(&mut self, place: usize, count: usize, bound: Option<u32>) -> Result<(), EncodeError> {
        check_bound(count, bound, "elements")?;
        self.patch(place, word(count)?);
        Ok(())
    }

    /// Writes a string, whose bound counts bytes.
    #[inline]
    pub fn string(&mut self, text: &str, bound: Option<u32>) -> Result<(), EncodeError> {
        check_bound(text.len(), bound, "bytes")?;
        check_no_nul(text)?;
        self.raw_string(text.as_bytes())
    }

    #[inline]
    pub(crate) fn raw_string(&mut self, bytes: &[u8]) -> Result<(), EncodeError> {
        self.number(word(bytes.len() + 1)?);
        self.out.extend_from_slice(bytes);
        self.out.push(0);
        Ok(())
    }

    /// Writes a wide string, whose bound counts UTF-16 code units.
    pub fn wide_string(&mut self, text: &str, bound: Option<u32>) -> Result<(), EncodeError> {
        let units = text.encode_utf16().count();
        check_bound(units, bound, "UTF-16 units")?;
        check_no_nul(text)?;
        self.number(word(units * 2)?);
        text.encode_utf16().for_each(|unit| self.number(unit));
        Ok(())
    }

    /// Writes a `char` (Latin-1) or a `wchar` (one UTF-16 code unit).
    #[inline]
    pub(crate) fn character(&mut self, value: char, wide: bool) -> Result<(), EncodeError> {
        let (bytes, name) = if wide { (2, "wchar, which holds 16 bits") } else { (1, "char, which holds Latin-1") };
        if u32::from(value) >> (8 * bytes) != 0 {
            return Err(EncodeError::new(format_args!("{value:?} does not fit a {name}")));
        }
        self.bits(value.into(), bytes);
        Ok(())
    }

    /// Begins a structure or union. [`end`](Self::end) follows its members.
    #[inline]
    pub fn begin(&mut self, extensibility: Extensibility) -> Result<Pending, EncodeError> {
        self.depth += 1;
        if self.depth > NESTING_MAX {
            return Err(EncodeError::new(too_deep()));
        }
        Ok(Pending(match (extensibility, self.encoding) {
            (Extensibility::Final, _) | (Extensibility::Appendable, Encoding::Xcdr1) => Closing::Nothing,
            (Extensibility::Mutable, Encoding::Xcdr1) => Closing::ListEnd,
            (_, Encoding::Xcdr2) => self.reserve_length(),
        }))
    }

    /// Begins a collection of anything but primitives, which XCDR2 opens with its length in bytes.
    #[inline]
    pub fn begin_delimited(&mut self) -> Result<Pending, EncodeError> {
        self.begin(Extensibility::Appendable)
    }

    /// Ends what was begun last.
    #[inline]
    pub fn end(&mut self, pending: Pending) -> Result<(), EncodeError> {
        self.depth -= 1;
        self.end_member(pending)
    }

    #[inline]
    fn reserve_length(&mut self) -> Closing {
        Closing::Length { start: self.reserve_count() }
    }

    /// Writes what precedes a member that is present.
    #[inline]
    pub(crate) fn begin_member(&mut self, container: Extensibility, tag: Tag, form: Form) -> Pending {
        Pending(match (container == Extensibility::Mutable, tag.optional, self.encoding) {
            (false, false, _) => Closing::Nothing,
            (_, _, Encoding::Xcdr1) => self.begin_parameter(tag),
            (false, true, Encoding::Xcdr2) => {
                self.number(1u8);
                Closing::Nothing
            }
            (true, _, Encoding::Xcdr2) => {
                let code = match form {
                    Form::Primitive(bytes @ ..=8) | Form::Holder(bytes) => bytes.ilog2(),
                    Form::Counted(1) => 5,
                    Form::Counted(4) => 6,
                    Form::Counted(8) => 7,
                    _ => 4,
                };
                let flag = if tag.must_understand { EMHEADER_MUST_UNDERSTAND } else { 0 };
                self.number(flag | code << LENGTH_CODE_SHIFT | tag.id);
                if code == 4 { self.reserve_length() } else { Closing::Nothing }
            }
        })
    }

    /// Stands in for an optional member that has no value.
    #[inline]
    pub(crate) fn absent_member(&mut self, container: Extensibility, tag: Tag) {
        match (container, self.encoding) {
            (Extensibility::Mutable, _) => {}
            (_, Encoding::Xcdr1) => self.parameter_header(tag, tag.id >= PID_RESERVED.into(), 0),
            (_, Encoding::Xcdr2) => self.number(0u8),
        }
    }

    #[inline]
    pub(crate) fn end_member(&mut self, pending: Pending) -> Result<(), EncodeError> {
        match pending.0 {
            Closing::Nothing => {}
            Closing::Length { start } => self.patch(start, word(self.out.len() - start)?),
            Closing::ListEnd => {
                self.align(4);
                self.numbers(&[PID_LIST_END | PID_MUST_UNDERSTAND, 0]);
            }
            Closing::Parameter { start, outer_origin, tag } => self.end_parameter(start, outer_origin, tag)?,
        }
        Ok(())
    }

    /// Overwrites the number that ends at `end`.
    #[inline]
    fn patch<N: Number>(&mut self, end: usize, value: N) {
        let value = if self.swap { value.swapped() } else { value };
        self.out[end - size_of::<N>()..end].copy_from_slice(bytemuck::bytes_of(&value));
    }

    fn parameter_header(&mut self, tag: Tag, extended: bool, length: u32) {
        let flag = if tag.must_understand { PID_MUST_UNDERSTAND } else { 0 };
        self.align(4);
        if extended {
            self.numbers(&[PID_EXTENDED | PID_MUST_UNDERSTAND, 8]);
            self.numbers(&[u32::from(flag) << 16 | tag.id, length]);
        } else {
            self.numbers(&[flag | tag.id as u16, length as u16]);
        }
    }

    fn begin_parameter(&mut self, tag: Tag) -> Closing {
        self.parameter_header(tag, tag.id >= PID_RESERVED.into(), 0);
        let start = self.out.len();
        Closing::Parameter { start, outer_origin: std::mem::replace(&mut self.origin, start), tag }
    }

    fn end_parameter(&mut self, start: usize, outer_origin: usize, tag: Tag) -> Result<(), EncodeError> {
        // A length of 0 means absent, so an empty structure that is present gets padding.
        if tag.optional && self.out.len() == start {
            self.number(0u32);
        }
        let length = word(self.out.len() - start)?;
        self.origin = outer_origin;
        if tag.id >= PID_RESERVED.into() {
            self.patch(start, length);
        } else if let Ok(length) = u16::try_from(length) {
            self.patch(start, length);
        } else {
            // The value outgrew its short header. It is aligned to its own start, so it may move.
            let mut header = Vec::new();
            Encoder { out: &mut header, origin: 0, ..*self }.parameter_header(tag, true, length);
            self.out.splice(start - 4..start, header);
        }
        Ok(())
    }
}

#[inline]
fn word(length: usize) -> Result<u32, EncodeError> {
    u32::try_from(length).map_err(|_| EncodeError::new("too long: CDR holds lengths under 4 GB"))
}

#[inline]
fn check_bound(length: usize, bound: Option<u32>, unit: &str) -> Result<(), EncodeError> {
    excess(length, bound, unit).map_or(Ok(()), |cause| Err(EncodeError::new(cause)))
}

#[inline]
fn check_no_nul(text: &str) -> Result<(), EncodeError> {
    match memchr::memchr(0, text.as_bytes()) {
        None => Ok(()),
        Some(_) => Err(EncodeError::new("a DDS string cannot hold a NUL character")),
    }
}
