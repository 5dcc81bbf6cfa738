//! Reads CDR, with every length checked against the bytes that are there.
//!
//! Unlike DDS's CDR, GIOP's can be interrupted: alignment starts afresh in each fragment of GIOP 1.1, and the state of
//! a value type may come in chunks. Both are met on the slow path, at `limit`.

use std::borrow::Cow;

use crate::exception::malformed;
use crate::limits::{NAME_BYTES_MAX, STEPS_PER_BYTE_MAX, steps_for};
use crate::message::HEADER_BYTES;
use crate::syntax::{from_latin_1, order_of};
use crate::{ByteOrder, CharSet, Decode, Fault, Result, Syntax, Version};

/// Words from here up are the tags of values; those below are the sizes of chunks.
pub(crate) const VALUE_TAG_MIN: u32 = 0x7fff_ff00;
/// Stands for a TypeCode, a value or a repository id that came earlier. An offset follows.
pub(crate) const INDIRECTION: u32 = u32::MAX;

/// A place in some CDR. A clone reads on independently.
#[derive(Debug, Clone)]
pub struct Reader<'a> {
    data: &'a [u8],
    position: usize,
    /// Nothing interrupts the data before this.
    limit: usize,
    /// Where alignment counts from.
    origin: usize,
    /// Where the fragments of GIOP 1.1 that are still ahead begin.
    seams: &'a [usize],
    chunk_end: Option<usize>,
    steps_left: usize,
    syntax: Syntax,
}

impl<'a> Reader<'a> {
    pub fn new(data: &'a [u8], syntax: Syntax) -> Self {
        let (limit, steps_left) = (data.len(), steps_for(data.len()));
        Self { data, position: 0, limit, origin: 0, seams: &[], chunk_end: None, steps_left, syntax }
    }

    pub fn stored(data: &'a [u8]) -> Self {
        Self::new(data, Syntax::STORED)
    }

    /// For the content of an encapsulation, whose first byte gives its byte order.
    pub(crate) fn encapsulated(data: &'a [u8]) -> Result<Self> {
        let mut reader = Self::stored(data);
        reader.syntax.order = order_of(reader.read()?);
        Ok(reader)
    }

    /// For what follows the header of a message.
    pub(crate) fn body(data: &'a [u8], seams: &'a [usize], syntax: Syntax) -> Self {
        let mut reader = Self { position: HEADER_BYTES, seams, ..Self::new(data, syntax) };
        reader.find_limit();
        reader
    }

    pub fn syntax(&self) -> Syntax {
        self.syntax
    }

    pub fn set_chars(&mut self, chars: CharSet) {
        self.syntax.chars = chars;
    }

    pub fn remaining(&self) -> usize {
        self.data.len() - self.position
    }

    pub fn position(&self) -> usize {
        self.position
    }

    /// Goes on from a place that a reader of the same bytes has reached.
    pub fn advance_to(&mut self, position: usize) {
        self.position = position.clamp(self.position, self.data.len());
    }

    #[inline]
    pub fn read<T: Decode>(&mut self) -> Result<T> {
        T::decode(self)
    }

    /// The length of a sequence whose elements take at least a byte.
    pub fn count(&mut self) -> Result<usize> {
        let count = self.read::<u32>()? as usize;
        if count > self.remaining() {
            return malformed(format!("a length of {count} is more than the {} bytes left", self.remaining()));
        }
        Ok(count)
    }

    pub fn octets(&mut self) -> Result<&'a [u8]> {
        let count = self.count()?;
        self.take(count, 1)
    }

    /// A string's bytes. Some old ORBs write an empty one with no terminator.
    pub(crate) fn terminated(&mut self) -> Result<&'a [u8]> {
        match self.octets()? {
            [] => Ok(&[]),
            [text @ .., 0] if !text.contains(&0) => Ok(text),
            _ => malformed("a string does not end at its terminator"),
        }
    }

    pub fn str(&mut self) -> Result<Cow<'a, str>> {
        let bytes = self.terminated()?;
        match (self.syntax.chars, str::from_utf8(bytes)) {
            (CharSet::Utf8, Ok(text)) => Ok(text.into()),
            (CharSet::Utf8, Err(_)) => Err(Fault::DataConversion.because("a string is not UTF-8, as was negotiated")),
            (CharSet::Latin1, Ok(text)) if text.is_ascii() => Ok(text.into()),
            (CharSet::Latin1, _) => Ok(from_latin_1(bytes).into()),
        }
    }

    /// An identifier, a host or a repository id, to which no negotiated code set applies.
    pub fn name(&mut self) -> Result<Cow<'a, str>> {
        match self.terminated()? {
            bytes if bytes.len() > NAME_BYTES_MAX => malformed(format!("a name is over {NAME_BYTES_MAX} bytes")),
            bytes => Ok(str::from_utf8(bytes).map_or_else(|_| from_latin_1(bytes).into(), Cow::Borrowed)),
        }
    }

    pub(crate) fn wchar(&mut self) -> Result<u16> {
        if self.has_fixed_wide_text()? {
            return self.read();
        }
        let size = self.read::<u8>()?;
        let bytes = self.take(size.into(), 1)?;
        match (bytes, &*utf_16(bytes)?) {
            (_, &[unit]) => Ok(unit),
            (&[high, low], _) => Ok(u16::from_be_bytes([high, low])),
            _ => Err(Fault::DataConversion.because("a wchar is not one unit of UTF-16")),
        }
    }

    pub(crate) fn wstring(&mut self) -> Result<Vec<u16>> {
        if !self.has_fixed_wide_text()? {
            return utf_16(self.octets()?);
        }
        let mut units = (0..self.count()?).map(|_| self.read()).collect::<Result<Vec<u16>>>()?;
        match units.pop() {
            None | Some(0) => Ok(units),
            Some(_) => malformed("a wstring has no terminator"),
        }
    }

    fn has_fixed_wide_text(&self) -> Result<bool> {
        match self.syntax.version {
            Version::V1_0 => Err(Fault::Marshal.because("GIOP 1.0 has no wide characters").with_minor(5)),
            version => Ok(version == Version::V1_1),
        }
    }

    /// A number's bytes, least significant first.
    #[inline]
    pub(crate) fn number<const N: usize>(&mut self) -> Result<[u8; N]> {
        let mut bytes: [u8; N] = self.take(N, N.min(8))?.try_into().expect("it took that many");
        if self.syntax.order == ByteOrder::Big {
            bytes.reverse();
        }
        Ok(bytes)
    }

    #[inline]
    fn aligned(&self, alignment: usize) -> usize {
        self.position + (self.origin.wrapping_sub(self.position) & (alignment - 1))
    }

    /// A body that is empty needs no padding.
    pub(crate) fn align_body(&mut self) {
        self.position = self.aligned(8).min(self.data.len());
    }

    /// Whether so many bytes follow with no interruption.
    pub(crate) fn has_run(&self, size_bytes: usize, alignment: usize) -> bool {
        self.aligned(alignment).saturating_add(size_bytes) <= self.limit
    }

    #[inline]
    pub(crate) fn take(&mut self, size_bytes: usize, alignment: usize) -> Result<&'a [u8]> {
        let start = self.aligned(alignment);
        let end = start.saturating_add(size_bytes);
        if end > self.limit {
            return self.take_past_limit(size_bytes, alignment);
        }
        self.position = end;
        Ok(&self.data[start..end])
    }

    #[cold]
    fn take_past_limit(&mut self, size_bytes: usize, alignment: usize) -> Result<&'a [u8]> {
        if size_bytes == 0 {
            return Ok(&[]);
        }
        while self.chunk_end.is_some_and(|end| self.aligned(alignment) >= end) {
            let size = self.word_after_chunk()?;
            self.begin_chunk(size)?;
        }
        while let [seam, later @ ..] = self.seams
            && self.aligned(alignment) >= *seam
        {
            (self.position, self.origin, self.seams) = (self.position.max(*seam), seam - HEADER_BYTES, later);
        }
        self.find_limit();
        let start = self.aligned(alignment);
        let end = start.saturating_add(size_bytes);
        if end > self.chunk_end.unwrap_or(self.data.len()) {
            return malformed("the data ends in the middle of a value");
        }
        self.position = end;
        Ok(&self.data[start..end])
    }

    fn find_limit(&mut self) {
        let end = self.chunk_end.unwrap_or(self.data.len());
        self.limit = self.seams.first().map_or(end, |seam| end.min(*seam));
    }

    /// Whether the next word lies between two chunks.
    pub(crate) fn is_between_chunks(&self) -> bool {
        self.chunk_end.is_some_and(|end| self.aligned(4) >= end)
    }

    /// Skips what is left of the chunk, if there is one. What follows is read as it is.
    pub(crate) fn word_after_chunk(&mut self) -> Result<u32> {
        self.position = self.chunk_end.unwrap_or(self.position);
        self.set_chunked(false);
        self.read()
    }

    pub(crate) fn begin_chunk(&mut self, size_bytes: u32) -> Result<()> {
        if size_bytes >= VALUE_TAG_MIN || size_bytes as usize > self.remaining() {
            return malformed("a value type lacks some of its state");
        }
        self.chunk_end = Some(self.position + size_bytes as usize);
        self.find_limit();
        Ok(())
    }

    /// Says whether the next data is preceded by the size of a chunk.
    pub(crate) fn set_chunked(&mut self, is_chunked: bool) {
        self.chunk_end = is_chunked.then_some(self.position);
        self.find_limit();
    }

    /// Reads the offset of an indirection, and gives the position that it leads to. In an encapsulation, that may be
    /// before the start.
    pub(crate) fn indirection(&mut self) -> Result<isize> {
        match self.read::<i32>()? {
            offset @ ..-4 => Ok(self.position as isize - 4 + offset as isize),
            _ => malformed("an indirection does not lead backwards"),
        }
    }

    /// A reader at the target of an indirection.
    pub(crate) fn at(&self, position: isize) -> Result<Self> {
        let Ok(position) = usize::try_from(position) else { return malformed("an indirection leads out of the data") };
        Ok(Self { position, limit: self.data.len(), seams: &[], chunk_end: None, ..self.clone() })
    }

    /// Reads an encapsulation, and gives a reader of it that counts positions as this one does.
    pub(crate) fn nested(&mut self) -> Result<Self> {
        let size_bytes = self.octets()?.len();
        let (start, end) = (self.position - size_bytes, self.position);
        let mut inner = Self { data: &self.data[..end], limit: end, origin: start, ..self.at(start as isize)? };
        inner.syntax.order = order_of(inner.read()?);
        Ok(inner)
    }

    pub(crate) fn steps_left(&self) -> usize {
        self.steps_left
    }

    #[inline]
    pub(crate) fn spend(&mut self, steps: usize) -> Result<()> {
        self.steps_left = self.steps_left.checked_sub(steps).ok_or_else(too_much_work)?;
        Ok(())
    }
}

#[cold]
pub(crate) fn too_much_work() -> crate::SystemException {
    Fault::Marshal.because(format!("it stands for more than {STEPS_PER_BYTE_MAX} values for each of its bytes"))
}

/// Big-endian unless a byte order mark says otherwise, whatever the order of the message (9.3.1.6).
fn utf_16(bytes: &[u8]) -> Result<Vec<u16>> {
    match bytes.as_chunks() {
        ([[0xff, 0xfe], units @ ..], []) => Ok(units.iter().copied().map(u16::from_le_bytes).collect()),
        ([[0xfe, 0xff], units @ ..] | units, []) => Ok(units.iter().copied().map(u16::from_be_bytes).collect()),
        _ => malformed("wide text has an odd number of bytes"),
    }
}
