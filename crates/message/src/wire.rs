//! The checked reader under every codec, and its counterpart for writing.
//!
//! Every length is compared with the bytes that remain before anything is allocated for it.

/// Why bytes could not be decoded. Each variant names the field that was being read.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    #[error("{field} needs {needed_bytes} bytes, but only {remaining_bytes} remain")]
    Truncated { field: &'static str, needed_bytes: usize, remaining_bytes: usize },
    #[error("{field} is invalid: {reason}")]
    Invalid { field: &'static str, reason: &'static str },
    #[error("{field} has the unknown code {code}")]
    UnknownCode { field: &'static str, code: u64 },
    #[error("{field} is {size}, above the limit of {max}")]
    OverLimit { field: &'static str, size: u64, max: u64 },
}

/// A cursor over borrowed bytes. Fixed-width numbers are big-endian.
#[derive(Debug, Clone, Copy)]
pub struct Reader<'a> {
    rest: &'a [u8],
}

macro_rules! fixed_width {
    ($($name:ident),*) => {$(
        #[inline]
        pub fn $name(&mut self, field: &'static str) -> Result<$name, DecodeError> {
            self.array(field).map($name::from_be_bytes)
        }
    )*};
}

impl<'a> Reader<'a> {
    #[inline]
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { rest: bytes }
    }

    /// The bytes not yet read.
    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.rest.is_empty()
    }

    #[inline]
    pub fn take(&mut self, size_bytes: usize, field: &'static str) -> Result<&'a [u8], DecodeError> {
        let (taken, rest) = self.rest.split_at_checked(size_bytes).ok_or_else(|| self.truncated(size_bytes, field))?;
        self.rest = rest;
        Ok(taken)
    }

    #[inline]
    pub fn array<const N: usize>(&mut self, field: &'static str) -> Result<[u8; N], DecodeError> {
        let (taken, rest) = self.rest.split_first_chunk().ok_or_else(|| self.truncated(N, field))?;
        self.rest = rest;
        Ok(*taken)
    }

    fixed_width!(u8, i8, u16, i16, u32, i32, u64, i64, f32, f64);

    /// An unsigned LEB128 number.
    #[inline]
    pub fn varint(&mut self, field: &'static str) -> Result<u64, DecodeError> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let byte = self.u8(field)?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Err(DecodeError::Invalid { field, reason: "the number is longer than 64 bits" })
    }

    /// A varint that must fit a narrower type.
    #[inline]
    pub fn varint_as<T: TryFrom<u64>>(&mut self, field: &'static str) -> Result<T, DecodeError> {
        T::try_from(self.varint(field)?).map_err(|_| DecodeError::Invalid { field, reason: "the number is too large" })
    }

    /// A zigzag varint.
    #[inline]
    pub fn signed_varint(&mut self, field: &'static str) -> Result<i64, DecodeError> {
        self.varint(field).map(|raw| (raw >> 1).cast_signed() ^ -(raw & 1).cast_signed())
    }

    /// Bytes behind a varint length.
    #[inline]
    pub fn sized(&mut self, field: &'static str) -> Result<&'a [u8], DecodeError> {
        let size_bytes = self.varint_as(field)?;
        self.take(size_bytes, field)
    }

    /// UTF-8 behind a varint length.
    #[inline]
    pub fn text(&mut self, field: &'static str) -> Result<&'a str, DecodeError> {
        str::from_utf8(self.sized(field)?).map_err(|_| DecodeError::Invalid { field, reason: "it is not UTF-8" })
    }

    /// A value behind a presence byte.
    pub fn optional<T>(
        &mut self,
        field: &'static str,
        read: impl FnOnce(&mut Self) -> Result<T, DecodeError>,
    ) -> Result<Option<T>, DecodeError> {
        if self.u8(field)? == 0 { Ok(None) } else { read(self).map(Some) }
    }

    pub fn optional_text(&mut self, field: &'static str) -> Result<Option<String>, DecodeError> {
        self.optional(field, |reader| reader.text(field).map(str::to_owned))
    }

    /// Items behind a varint count. The list grows as items are read, so the count allocates nothing.
    pub fn list<T>(
        &mut self,
        field: &'static str,
        mut read: impl FnMut(&mut Self) -> Result<T, DecodeError>,
    ) -> Result<Vec<T>, DecodeError> {
        (0..self.varint(field)?).map(|_| read(self)).collect()
    }

    #[cold]
    fn truncated(&self, needed_bytes: usize, field: &'static str) -> DecodeError {
        DecodeError::Truncated { field, needed_bytes, remaining_bytes: self.rest.len() }
    }
}

/// Writes what the variable-width methods of [`Reader`] read.
pub trait Writer {
    fn put_varint(&mut self, value: u64);
    fn put_signed_varint(&mut self, value: i64);
    fn put_sized(&mut self, bytes: &[u8]);
    fn put_text(&mut self, text: &str);
    fn put_optional<T>(&mut self, value: Option<T>, write: impl FnOnce(&mut Self, T));
    fn put_list<I: IntoIterator<IntoIter: ExactSizeIterator>>(
        &mut self,
        items: I,
        write: impl FnMut(&mut Self, I::Item),
    );
}

impl Writer for Vec<u8> {
    #[inline]
    fn put_varint(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.push(value as u8);
    }

    #[inline]
    fn put_signed_varint(&mut self, value: i64) {
        self.put_varint(((value << 1) ^ (value >> 63)).cast_unsigned());
    }

    #[inline]
    fn put_sized(&mut self, bytes: &[u8]) {
        self.put_varint(bytes.len() as u64);
        self.extend_from_slice(bytes);
    }

    #[inline]
    fn put_text(&mut self, text: &str) {
        self.put_sized(text.as_bytes());
    }

    fn put_optional<T>(&mut self, value: Option<T>, write: impl FnOnce(&mut Self, T)) {
        self.push(u8::from(value.is_some()));
        if let Some(value) = value {
            write(self, value);
        }
    }

    fn put_list<I: IntoIterator<IntoIter: ExactSizeIterator>>(
        &mut self,
        items: I,
        mut write: impl FnMut(&mut Self, I::Item),
    ) {
        let items = items.into_iter();
        self.put_varint(items.len() as u64);
        items.for_each(|item| write(self, item));
    }
}
