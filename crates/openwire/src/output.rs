//! Writes the fields of one frame, in the tight or the loose encoding.

use std::sync::Arc;

use crate::cache::{Cacheable, NO_SLOT, WriteCache};
use crate::structure::{Object, Plain, is_command, is_marshal_aware};
use crate::{EncodeError, Settings, utf};

/// Java reads the length of an array, of an ASCII string and of the booleans as a signed short.
const SHORT_MAX: usize = i16::MAX as usize;

/// The booleans of a tight frame, lowest bit first.
#[derive(Default)]
pub(crate) struct Flags {
    full_words: Vec<u64>,
    word: u64,
    word_bits: u32,
}

impl Flags {
    #[inline(always)]
    fn push(&mut self, value: bool) {
        if self.word_bits == u64::BITS {
            self.spill();
        }
        self.word |= u64::from(value) << self.word_bits;
        self.word_bits += 1;
    }

    #[cold]
    fn spill(&mut self) {
        self.full_words.push(self.word);
        (self.word, self.word_bits) = (0, 0);
    }

    /// Appends the booleans behind their length, and forgets them.
    #[inline]
    pub fn drain_into(&mut self, out: &mut Vec<u8>) -> Result<(), EncodeError> {
        let size_bytes = self.full_words.len() * 8 + self.word_bits.div_ceil(8) as usize;
        match size_bytes {
            0..64 => out.push(size_bytes as u8),
            64..256 => out.extend_from_slice(&[0xc0, size_bytes as u8]),
            _ => out.extend_from_slice(&[0x80, (size_bytes >> 8) as u8, size_bytes as u8]),
        }
        let end = out.len() + size_bytes;
        self.full_words.drain(..).for_each(|word| out.extend_from_slice(&word.to_le_bytes()));
        out.extend_from_slice(&self.word.to_le_bytes());
        out.truncate(end);
        (self.word, self.word_bits) = (0, 0);
        EncodeError::check("a frame's booleans", size_bytes, SHORT_MAX)
    }
}

pub(crate) struct Output<'c> {
    pub out: &'c mut Vec<u8>,
    pub settings: &'c Settings,
    pub cache: &'c mut WriteCache,
    pub flags: &'c mut Flags,
    /// Set by a field that does not fit. Writing goes on, and the frame is discarded at its end.
    pub error: Option<EncodeError>,
}

impl Output<'_> {
    #[inline]
    pub fn version(&self) -> u8 {
        self.settings.version
    }

    #[inline(always)]
    pub fn raw(&mut self, bytes: &[u8]) {
        self.out.extend_from_slice(bytes);
    }

    #[inline(always)]
    pub fn flag(&mut self, value: bool) {
        if self.settings.tight { self.flags.push(value) } else { self.out.push(value.into()) }
    }

    #[inline(always)]
    pub fn plain<'a>(&mut self, value: &impl Plain<'a>) {
        value.write(self);
    }

    /// A field that the structure's own code writes.
    #[inline]
    pub fn apart<T>(&mut self, _: &T) {}

    #[inline(always)]
    pub fn nested<'a>(&mut self, value: &Option<impl Object<'a>>) {
        match value {
            Some(value) => self.nested_required(value),
            None => self.flag(false),
        }
    }

    #[inline]
    pub fn nested_required<'a>(&mut self, value: &impl Object<'a>) {
        let code = value.code();
        self.flag(true);
        self.raw(&[code]);
        if self.settings.tight && is_marshal_aware(code) {
            self.flag(false);
        }
        if is_command(code) {
            self.raw(&[0; 4]);
            self.flag(false);
        }
        value.write_fields(self);
    }

    #[inline(always)]
    pub fn cached(&mut self, value: &Option<impl Cacheable>) {
        if let Some(value) = value {
            return self.cached_required(value);
        }
        if self.settings.cache_slots > 0 {
            self.flag(true);
            self.raw(&NO_SLOT.to_be_bytes());
        }
        self.flag(false);
    }

    pub fn cached_required(&mut self, value: &impl Cacheable) {
        if self.settings.cache_slots == 0 {
            return self.nested_required(value);
        }
        let found = self.cache.find(value);
        let slot = found.unwrap_or_else(|| self.cache.claim(self.settings.cache_slots));
        self.flag(found.is_none());
        self.raw(&slot.to_be_bytes());
        if found.is_none() {
            // The reader fills the slot after it has read what the value nests, and so must we.
            self.nested_required(value);
            self.cache.fill(slot, value);
        }
    }

    #[inline(always)]
    pub fn array<'a>(&mut self, values: &Option<Vec<impl Object<'a>>>) {
        self.flag(values.is_some());
        if let Some(values) = values {
            self.short_length("an array", values.len(), SHORT_MAX);
            values.iter().for_each(|value| self.nested_required(value));
        }
    }

    /// A string that is already modified UTF-8.
    #[inline(always)]
    pub fn string(&mut self, bytes: Option<&[u8]>) {
        self.flag(bytes.is_some());
        if let Some(bytes) = bytes {
            if self.settings.tight {
                self.flag(bytes.len() <= SHORT_MAX && bytes.is_ascii());
            }
            self.short_length("a string", bytes.len(), u16::MAX.into());
            self.raw(bytes);
        }
    }

    #[inline]
    pub fn text(&mut self, text: Option<&str>) {
        self.string(text.map(utf::encode).as_deref());
    }

    #[inline]
    pub fn shared_text(&mut self, text: &Option<Arc<str>>) {
        self.text(text.as_deref());
    }

    #[inline(always)]
    pub fn long(&mut self, value: i64) {
        if !self.settings.tight {
            return self.raw(&value.to_be_bytes());
        }
        let value = value.cast_unsigned();
        self.flags.push(value > 0xffff);
        self.flags.push(matches!(value, 1..=0xffff | 0x1_0000_0000..));
        match value {
            0 => {}
            1..=0xffff => self.raw(&(value as u16).to_be_bytes()),
            0x1_0000..=0xffff_ffff => self.raw(&(value as u32).to_be_bytes()),
            _ => self.raw(&value.to_be_bytes()),
        }
    }

    /// The limit on a frame's size keeps the length within an int.
    #[inline(always)]
    pub fn bytes(&mut self, bytes: Option<&[u8]>) {
        self.flag(bytes.is_some());
        if let Some(bytes) = bytes {
            // Room for the fields that follow, so that they never double a buffer that holds a large body.
            self.out.reserve(bytes.len() + 256);
            self.raw(&(bytes.len() as u32).to_be_bytes());
            self.raw(bytes);
        }
    }

    #[inline]
    fn short_length(&mut self, what: &'static str, length: usize, max: usize) {
        if let Err(error) = EncodeError::check(what, length, max) {
            self.error = Some(error);
        }
        self.raw(&(length as u16).to_be_bytes());
    }
}
