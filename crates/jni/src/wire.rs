//! The encoding of `Request.java` and `Reply.java`. Numbers take eight bytes, the highest first.

use std::time::Duration;

use crate::failure::{Failure, Result};

/// The length of a text that is null.
const ABSENT: i64 = -1;

pub struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self(bytes)
    }

    pub fn code(&mut self) -> Result<u8> {
        self.0.split_off_first().copied().ok_or_else(Failure::mismatch)
    }

    pub fn flag(&mut self) -> Result<bool> {
        Ok(self.code()? != 0)
    }

    pub fn number(&mut self) -> Result<i64> {
        let (bytes, rest) = self.0.split_first_chunk().ok_or_else(Failure::mismatch)?;
        self.0 = rest;
        Ok(i64::from_be_bytes(*bytes))
    }

    /// A negative one counts as none, as it does in JMS.
    pub fn milliseconds(&mut self) -> Result<Duration> {
        Ok(Duration::from_millis(self.number()?.try_into().unwrap_or(0)))
    }

    pub fn bytes(&mut self) -> Result<&'a [u8]> {
        self.optional_bytes()?.ok_or_else(Failure::mismatch)
    }

    pub fn optional_text(&mut self) -> Result<Option<&'a str>> {
        self.optional_bytes()?.map(|bytes| str::from_utf8(bytes).map_err(|_| Failure::mismatch())).transpose()
    }

    /// Null counts as empty.
    pub fn text(&mut self) -> Result<&'a str> {
        Ok(self.optional_text()?.unwrap_or_default())
    }

    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        (0..self.number()?).map(|_| item(self)).collect()
    }

    fn optional_bytes(&mut self) -> Result<Option<&'a [u8]>> {
        match self.number()? {
            ABSENT => Ok(None),
            length => self.0.split_off(..length as usize).map(Some).ok_or_else(Failure::mismatch),
        }
    }
}

pub struct Writer(Vec<u8>);

impl Default for Writer {
    /// It has room for a small message.
    fn default() -> Self {
        Self(Vec::with_capacity(512))
    }
}

impl Writer {
    pub fn into_bytes(self) -> Vec<u8> {
        self.0
    }

    pub fn code(&mut self, code: u8) -> &mut Self {
        self.0.push(code);
        self
    }

    pub fn flag(&mut self, flag: bool) -> &mut Self {
        self.code(flag.into())
    }

    pub fn number(&mut self, number: impl Into<i64>) -> &mut Self {
        self.0.extend(number.into().to_be_bytes());
        self
    }

    pub fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.number(bytes.len() as i64).0.extend_from_slice(bytes);
        self
    }

    pub fn text(&mut self, text: &str) -> &mut Self {
        self.bytes(text.as_bytes())
    }

    pub fn optional_text(&mut self, text: Option<&str>) -> &mut Self {
        match text {
            Some(text) => self.text(text),
            None => self.number(ABSENT),
        }
    }

    pub fn list<T>(&mut self, items: &[T], item: impl for<'a> FnMut(&'a mut Self, &T) -> &'a mut Self) -> &mut Self {
        self.number(items.len() as i64);
        items.iter().fold(self, item)
    }
}
