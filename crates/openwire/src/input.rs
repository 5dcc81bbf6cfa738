//! Reads the fields of one frame, in the tight or the loose encoding.

use std::borrow::Cow;
use std::sync::Arc;

use trunkline_message::{DecodeError, Reader};

use crate::cache::{Cacheable, NO_SLOT, ReadCache};
use crate::structure::{Object, Plain, is_command, is_marshal_aware};
use crate::{Settings, Utf, utf};

/// How deep structures may nest. An advisory about a transacted message reaches five. Reading recurses, so a deeper
/// frame is refused.
const DEPTH_MAX: u32 = 16;

/// How many structures one frame may hold: three times the longest array. A structure is far larger in memory than on
/// the wire, so a frame with more is refused.
const STRUCTURES_MAX: u32 = 100_000;

/// The tight encoding gathers a frame's booleans at its front, lowest bit first.
#[derive(Default)]
struct Flags<'a> {
    bytes: &'a [u8],
    position: usize,
}

pub(crate) struct Input<'a, 'c> {
    pub reader: Reader<'a>,
    pub settings: &'c Settings,
    cache: &'c mut ReadCache,
    flags: Flags<'a>,
    depth: u32,
    structures: u32,
}

impl<'a, 'c> Input<'a, 'c> {
    #[inline]
    pub fn new(bytes: &'a [u8], settings: &'c Settings, cache: &'c mut ReadCache) -> Self {
        Self { reader: Reader::new(bytes), settings, cache, flags: Flags::default(), depth: 0, structures: 0 }
    }

    #[inline]
    pub fn version(&self) -> u8 {
        self.settings.version
    }

    /// Reads the block of booleans that opens a tight frame.
    #[inline]
    pub fn read_flags(&mut self) -> Result<(), DecodeError> {
        let field = "boolean stream";
        let size_bytes = match self.reader.u8(field)? {
            0xc0 => self.reader.u8(field)?.into(),
            0x80 => self.reader.u16(field)?.into(),
            size_bytes => size_bytes.into(),
        };
        self.flags = Flags { bytes: self.reader.take(size_bytes, field)?, position: 0 };
        Ok(())
    }

    #[inline(always)]
    pub fn flag(&mut self, field: &'static str) -> Result<bool, DecodeError> {
        if !self.settings.tight {
            return Ok(self.reader.u8(field)? != 0);
        }
        let position = self.flags.position;
        self.flags.position += 1;
        match self.flags.bytes.get(position / 8) {
            Some(byte) => Ok(byte >> (position % 8) & 1 == 1),
            None => Err(DecodeError::Invalid { field, reason: "the frame has too few booleans" }),
        }
    }

    #[inline(always)]
    pub fn plain<T: Plain<'a>>(&mut self, field: &'static str) -> Result<T, DecodeError> {
        T::read(self, field)
    }

    /// A field that the structure's own code fills in.
    #[inline]
    pub fn apart<T: Default>(&mut self, _: &'static str) -> Result<T, DecodeError> {
        Ok(T::default())
    }

    #[inline(always)]
    pub fn nested<T: Object<'a>>(&mut self, field: &'static str) -> Result<Option<T>, DecodeError> {
        if self.flag(field)? { self.object(field).map(Some) } else { Ok(None) }
    }

    #[inline]
    pub fn nested_required<T: Object<'a>>(&mut self, field: &'static str) -> Result<T, DecodeError> {
        if self.flag(field)? { self.object(field) } else { Err(missing(field)) }
    }

    #[inline(always)]
    pub fn cached<T: Cacheable>(&mut self, field: &'static str) -> Result<Option<T>, DecodeError> {
        if self.settings.cache_slots == 0 {
            return self.nested(field);
        }
        let is_new = self.flag(field)?;
        let slot = self.reader.u16(field)?;
        if !is_new {
            return self.cache.get(slot, field);
        }
        let value = self.nested::<T>(field)?;
        if slot != NO_SLOT {
            self.cache.set(slot, value.clone().map(Into::into), self.settings)?;
        }
        Ok(value)
    }

    #[inline]
    pub fn cached_required<T: Cacheable>(&mut self, field: &'static str) -> Result<T, DecodeError> {
        self.cached(field)?.ok_or_else(|| missing(field))
    }

    #[inline(always)]
    pub fn array<T: Object<'a>>(&mut self, field: &'static str) -> Result<Option<Vec<T>>, DecodeError> {
        if self.flag(field)? { self.elements(field).map(Some) } else { Ok(None) }
    }

    fn elements<T: Object<'a>>(&mut self, field: &'static str) -> Result<Vec<T>, DecodeError> {
        (0..self.reader.u16(field)?).filter_map(|_| self.nested(field).transpose()).collect()
    }

    fn object<T: Object<'a>>(&mut self, field: &'static str) -> Result<T, DecodeError> {
        self.depth += 1;
        self.structures += 1;
        for (field, size, max) in
            [("nesting", self.depth, DEPTH_MAX), ("number of structures", self.structures, STRUCTURES_MAX)]
        {
            if size > max {
                return Err(DecodeError::OverLimit { field, size: size.into(), max: max.into() });
            }
        }
        let code = self.reader.u8(field)?;
        let mut outer_flags = None;
        if self.settings.tight && is_marshal_aware(code) && self.flag(field)? {
            // The sender reused a whole frame: its size, its type code, and booleans of its own.
            self.reader.take(5, field)?;
            outer_flags = Some(std::mem::take(&mut self.flags));
            self.read_flags()?;
        }
        if is_command(code) {
            self.reader.i32(field)?;
            self.flag(field)?;
        }
        let object = T::read_as(code, self, field);
        if let Some(flags) = outer_flags {
            self.flags = flags;
        }
        self.depth -= 1;
        object
    }

    /// A string's bytes, unchecked.
    #[inline(always)]
    pub fn string(&mut self, field: &'static str) -> Result<Option<&'a [u8]>, DecodeError> {
        if !self.flag(field)? {
            return Ok(None);
        }
        if self.settings.tight {
            // Says that the string is ASCII, which reads the same either way.
            self.flag(field)?;
        }
        let size_bytes = self.reader.u16(field)?;
        self.reader.take(size_bytes.into(), field).map(Some)
    }

    #[inline]
    pub fn shared_text(&mut self, field: &'static str) -> Result<Option<Arc<str>>, DecodeError> {
        Ok(self.plain::<Option<Utf>>(field)?.map(|text| text.to_str().into()))
    }

    #[inline(always)]
    pub fn long(&mut self, field: &'static str) -> Result<i64, DecodeError> {
        if !self.settings.tight {
            return self.reader.i64(field);
        }
        match (self.flag(field)?, self.flag(field)?) {
            (false, false) => Ok(0),
            (false, true) => self.reader.u16(field).map(i64::from),
            (true, false) => self.reader.u32(field).map(i64::from),
            (true, true) => self.reader.i64(field),
        }
    }

    #[inline(always)]
    pub fn utf(&mut self, field: &'static str) -> Result<Option<Utf<'a>>, DecodeError> {
        match self.string(field)? {
            None => Ok(None),
            Some(bytes) if utf::is_well_formed(bytes) => Ok(Some(Utf::borrowed(bytes))),
            Some(bytes) => standard_utf8(bytes, field).map(Some),
        }
    }

    #[inline(always)]
    pub fn bytes(&mut self, field: &'static str) -> Result<Option<&'a [u8]>, DecodeError> {
        if !self.flag(field)? {
            return Ok(None);
        }
        let size_bytes = self.reader.u32(field)?;
        self.reader.take(size_bytes as usize, field).map(Some)
    }
}

/// Rewrites a string from a client that sent four-byte characters, so that Java can read it.
#[cold]
fn standard_utf8<'a>(bytes: &[u8], field: &'static str) -> Result<Utf<'a>, DecodeError> {
    match str::from_utf8(bytes).map(utf::encode) {
        Ok(encoded) if encoded.len() <= u16::MAX.into() => Ok(Utf(Cow::Owned(encoded.into_owned()))),
        _ => Err(DecodeError::Invalid { field, reason: "it is not modified UTF-8" }),
    }
}

#[cold]
pub(crate) fn missing(field: &'static str) -> DecodeError {
    DecodeError::Invalid { field, reason: "it is null" }
}
