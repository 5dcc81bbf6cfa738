//! The part of XCDR2 that type discovery needs.
//!
//! An object's hash covers its little-endian form with zeros for padding, and peers send neither for certain. So the
//! reader rewrites its own copy of the input into that form as it goes.

use crate::limits::MEMBER_ID_MAX;

const LENGTH_IN_NEXT_WORD: u32 = 4;

/// What is wrong with bytes from a peer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Malformed(pub(super) &'static str);

pub(super) type Parsed<T> = Result<T, Malformed>;

const TRUNCATED: Malformed = Malformed("a length runs past the end");

pub(super) struct Reader {
    bytes: Vec<u8>,
    at: usize,
    end: usize,
    is_big_endian: bool,
}

impl Reader {
    pub(super) fn new(bytes: &[u8], is_big_endian: bool) -> Self {
        Self { bytes: bytes.to_vec(), at: 0, end: bytes.len(), is_big_endian }
    }

    fn take(&mut self, length: usize) -> Parsed<&mut [u8]> {
        if length > self.end - self.at {
            return Err(TRUNCATED);
        }
        self.at += length;
        Ok(&mut self.bytes[self.at - length..self.at])
    }

    fn align(&mut self, size: usize) -> Parsed<()> {
        self.take(self.at.next_multiple_of(size.min(4)) - self.at).map(|padding| padding.fill(0))
    }

    pub(super) fn octets<const N: usize>(&mut self) -> Parsed<[u8; N]> {
        self.take(N).map(|bytes| std::array::from_fn(|index| bytes[index]))
    }

    /// The little-endian bytes of a number.
    pub(super) fn number<const N: usize>(&mut self) -> Parsed<[u8; N]> {
        self.align(N)?;
        let mut number = self.octets::<N>()?;
        if self.is_big_endian {
            number.reverse();
            self.bytes[self.at - N..self.at].copy_from_slice(&number);
        }
        Ok(number)
    }

    pub(super) fn u8(&mut self) -> Parsed<u8> {
        self.number().map(u8::from_le_bytes)
    }

    pub(super) fn u16(&mut self) -> Parsed<u16> {
        self.number().map(u16::from_le_bytes)
    }

    pub(super) fn u32(&mut self) -> Parsed<u32> {
        self.number().map(u32::from_le_bytes)
    }

    pub(super) fn i32(&mut self) -> Parsed<i32> {
        self.number().map(i32::from_le_bytes)
    }

    pub(super) fn string(&mut self) -> Parsed<String> {
        let length = self.u32()?;
        let bytes: &[u8] = self.take(length as usize)?;
        Ok(String::from_utf8_lossy(bytes.strip_suffix(&[0]).unwrap_or(bytes)).into_owned())
    }

    pub(super) fn optional<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<Option<T>> {
        if self.u8()? == 0 { Ok(None) } else { read(self).map(Some) }
    }

    fn within<T>(&mut self, length: u64, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let length = usize::try_from(length).ok().filter(|length| *length <= self.end - self.at).ok_or(TRUNCATED)?;
        let outer_end = std::mem::replace(&mut self.end, self.at + length);
        let value = read(self);
        self.at = std::mem::replace(&mut self.end, outer_end);
        value
    }

    /// Reads what follows a DHEADER, and moves past all of it even if `read` fails or leaves some.
    pub(super) fn delimited<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let length = self.u32()?;
        self.within(length.into(), read)
    }

    /// A sequence of primitives. Every element takes some input, so the input bounds the work.
    pub(super) fn counted<T>(&mut self, mut read: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        (0..self.u32()?).map(|_| read(self)).collect()
    }

    pub(super) fn sequence<T>(&mut self, read: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        self.delimited(|from| from.counted(read))
    }

    /// Gives each member of a mutable structure, with its id, to `read`.
    pub(super) fn members(&mut self, mut read: impl FnMut(u32, &mut Self) -> Parsed<()>) -> Parsed<()> {
        self.delimited(|from| {
            while from.at.next_multiple_of(4) < from.end {
                let header = from.u32()?;
                let length = match header >> 28 & 7 {
                    code @ ..LENGTH_IN_NEXT_WORD => 1 << code,
                    LENGTH_IN_NEXT_WORD => from.u32()?.into(),
                    code => {
                        let word = from.octets()?;
                        from.at -= word.len();
                        let count =
                            if from.is_big_endian { u32::from_be_bytes(word) } else { u32::from_le_bytes(word) };
                        4 + u64::from(count) * [1, 4, 8][code as usize - 5]
                    }
                };
                from.within(length, |from| read(header & MEMBER_ID_MAX, from))?;
            }
            Ok(())
        })
    }

    /// Runs `read` at the next DHEADER, and gives the canonical form of the bytes that it passed too.
    pub(super) fn recorded<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> Parsed<(T, &[u8])> {
        self.align(4)?;
        let start = self.at;
        let value = read(self);
        Ok((value, &self.bytes[start..self.at]))
    }
}

/// Writes little-endian. Alignment counts from the start, which an encapsulation header of 4 bytes does not disturb.
#[derive(Default)]
pub(super) struct Writer(pub(super) Vec<u8>);

impl Writer {
    pub(super) fn align(&mut self, size: usize) {
        self.0.resize(self.0.len().next_multiple_of(size), 0);
    }

    pub(super) fn octets(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    pub(super) fn u8(&mut self, value: u8) {
        self.0.push(value);
    }

    pub(super) fn u16(&mut self, value: u16) {
        self.align(2);
        self.octets(&value.to_le_bytes());
    }

    pub(super) fn u32(&mut self, value: u32) {
        self.align(4);
        self.octets(&value.to_le_bytes());
    }

    pub(super) fn string(&mut self, text: &str) {
        self.u32(text.len() as u32 + 1);
        self.octets(text.as_bytes());
        self.u8(0);
    }

    /// Says that so many optional members are missing.
    pub(super) fn absent(&mut self, count: usize) {
        self.0.resize(self.0.len() + count, 0);
    }

    pub(super) fn delimited(&mut self, write: impl FnOnce(&mut Self)) {
        self.u32(0);
        let start = self.0.len();
        write(self);
        let length = (self.0.len() - start) as u32;
        self.0[start - 4..start].copy_from_slice(&length.to_le_bytes());
    }

    pub(super) fn counted<T>(&mut self, items: &[T], mut write: impl FnMut(&mut Self, &T)) {
        self.u32(items.len() as u32);
        items.iter().for_each(|item| write(self, item));
    }

    pub(super) fn sequence<T>(&mut self, items: &[T], write: impl FnMut(&mut Self, &T)) {
        self.delimited(|to| to.counted(items, write));
    }

    /// One member of a mutable structure.
    pub(super) fn member(&mut self, id: u32, write: impl FnOnce(&mut Self)) {
        self.u32(LENGTH_IN_NEXT_WORD << 28 | id & MEMBER_ID_MAX);
        self.delimited(write);
    }
}
