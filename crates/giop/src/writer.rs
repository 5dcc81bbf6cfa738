//! Writes CDR. Nothing here fails: what the syntax cannot express is noted, and asked for at the end.

use crate::{ByteOrder, CharSet, Encode, Fault, Result, Syntax, SystemException, Version};

const BYTE_ORDER_MARK: u16 = 0xfeff;

/// What some bytes depend on, beside their byte order. It tells where they can be copied as they are.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Needs {
    /// The largest alignment, less one.
    alignment_mask: u8,
    has_non_ascii: bool,
    has_wide_text: bool,
}

#[derive(Debug)]
pub struct Writer {
    bytes: Vec<u8>,
    /// Where alignment counts from.
    origin: usize,
    syntax: Syntax,
    needs: Needs,
    fault: Option<SystemException>,
}

impl Writer {
    pub fn new(syntax: Syntax) -> Self {
        Self::after(Vec::new(), syntax)
    }

    pub fn stored() -> Self {
        Self::after(Vec::with_capacity(64), Syntax::STORED)
    }

    /// Appends to `bytes`. Alignment counts from their end.
    pub fn after(bytes: Vec<u8>, syntax: Syntax) -> Self {
        Self { origin: bytes.len(), bytes, syntax, needs: Needs::default(), fault: None }
    }

    pub fn syntax(&self) -> Syntax {
        self.syntax
    }

    #[inline]
    pub fn write<T: Encode + ?Sized>(&mut self, value: &T) -> &mut Self {
        value.encode(self);
        self
    }

    /// The length of a sequence.
    pub fn count(&mut self, count: usize) -> &mut Self {
        let count = u32::try_from(count).unwrap_or_else(|_| {
            self.fail(Fault::ImpLimit.because("a length does not fit in 32 bits"));
            0
        });
        self.write(&count)
    }

    pub fn octets(&mut self, octets: &[u8]) -> &mut Self {
        self.count(octets.len()).raw(octets)
    }

    /// An identifier, a host or a repository id, to which no negotiated code set applies.
    pub fn name(&mut self, name: &str) -> &mut Self {
        self.count(name.len() + 1).raw(name.as_bytes()).raw(&[0])
    }

    /// Text from other protocols may hold NUL, which a CORBA string cannot. It becomes a space.
    pub(crate) fn str(&mut self, text: &str) {
        if text.as_bytes().contains(&0) {
            return self.str(&text.replace('\0', " "));
        }
        let is_ascii = text.is_ascii();
        self.needs.has_non_ascii |= !is_ascii;
        if is_ascii || self.syntax.chars == CharSet::Utf8 {
            self.name(text);
            return;
        }
        match text.chars().chain(['\0']).map(u8::try_from).collect::<Result<Vec<u8>, _>>() {
            Ok(bytes) => drop(self.octets(&bytes)),
            Err(_) => {
                self.fail(Fault::DataConversion.because("a string has a character that ISO 8859-1 lacks").with_minor(1))
            }
        }
    }

    pub(crate) fn wchar(&mut self, unit: u16) {
        match self.has_fixed_wide_text() {
            true => self.write(&unit),
            false => self.raw(&[2]).raw(&unit.to_be_bytes()),
        };
    }

    pub(crate) fn wstring(&mut self, units: &[u16]) {
        if self.has_fixed_wide_text() {
            self.count(units.len() + 1);
            units.iter().chain(&[0]).for_each(|unit| unit.encode(self));
            return;
        }
        let looks_marked = units.first().is_some_and(|unit| [*unit, unit.swap_bytes()].contains(&BYTE_ORDER_MARK));
        self.count(2 * (units.len() + usize::from(looks_marked)));
        self.bytes
            .extend(looks_marked.then_some(&BYTE_ORDER_MARK).into_iter().chain(units).flat_map(|u| u.to_be_bytes()));
    }

    fn has_fixed_wide_text(&mut self) -> bool {
        self.needs.has_wide_text = true;
        if self.syntax.version == Version::V1_0 {
            self.fail(Fault::Marshal.because("GIOP 1.0 has no wide characters").with_minor(6));
        }
        self.syntax.version != Version::V1_2
    }

    #[inline]
    pub(crate) fn raw(&mut self, bytes: &[u8]) -> &mut Self {
        self.bytes.extend_from_slice(bytes);
        self
    }

    #[inline]
    pub(crate) fn align(&mut self, alignment: usize) -> &mut Self {
        self.needs.alignment_mask |= alignment as u8 - 1;
        let padding = self.origin.wrapping_sub(self.bytes.len()) & (alignment - 1);
        self.raw(&[0; 8][..padding])
    }

    /// Takes a number's bytes, least significant first.
    #[inline]
    pub(crate) fn number<const N: usize>(&mut self, mut bytes: [u8; N]) {
        if self.syntax.order == ByteOrder::Big {
            bytes.reverse();
        }
        self.align(N.min(8)).raw(&bytes);
    }

    /// Takes numbers of `width` bytes each, which are in `order`.
    pub(crate) fn numbers(&mut self, bytes: &[u8], width: usize, order: ByteOrder) {
        let start = self.align(width.min(8)).position();
        self.raw(bytes);
        if order != self.syntax.order && width > 1 {
            self.bytes[start..].chunks_exact_mut(width).for_each(<[u8]>::reverse);
        }
    }

    /// Copies bytes of the stored syntax, if they mean the same here.
    #[inline]
    pub(crate) fn try_copy(&mut self, bytes: &[u8], needs: Needs) -> bool {
        let fits = self.syntax.order == Syntax::STORED.order
            && (self.bytes.len() - self.origin) & usize::from(needs.alignment_mask) == 0
            && (!needs.has_non_ascii || self.syntax.chars == Syntax::STORED.chars)
            && (!needs.has_wide_text || self.syntax.version == Syntax::STORED.version);
        if fits {
            self.raw(bytes);
            self.needs.alignment_mask |= needs.alignment_mask;
            self.needs.has_non_ascii |= needs.has_non_ascii;
            self.needs.has_wide_text |= needs.has_wide_text;
        }
        fits
    }

    pub(crate) fn encapsulation(&mut self, content: impl FnOnce(&mut Self)) {
        let start = self.write(&0u32).position();
        let (origin, needs) = (std::mem::replace(&mut self.origin, start), self.needs);
        content(self.write(&(self.syntax.order == ByteOrder::Little)));
        (self.origin, self.needs) = (origin, needs);
        self.fill_in_size(start);
    }

    /// Puts the number of bytes since `start` into the word before it.
    pub(crate) fn fill_in_size(&mut self, start: usize) {
        let size = u32::try_from(self.bytes.len() - start).unwrap_or_else(|_| {
            self.fail(Fault::ImpLimit.because("a message does not fit in 4 GB"));
            0
        });
        let word = if self.syntax.order == ByteOrder::Big { size.to_be_bytes() } else { size.to_le_bytes() };
        self.bytes[start - 4..start].copy_from_slice(&word);
    }

    /// Refers to what was written at `position`.
    pub(crate) fn indirection(&mut self, position: usize) {
        let here = self.write(&crate::reader::INDIRECTION).position();
        self.write(&(position.wrapping_sub(here) as i32));
    }

    pub(crate) fn position(&self) -> usize {
        self.bytes.len()
    }

    pub(crate) fn truncate(&mut self, position: usize) {
        self.bytes.truncate(position);
    }

    pub(crate) fn needs(&self) -> Needs {
        self.needs
    }

    #[cold]
    pub fn fail(&mut self, fault: SystemException) {
        self.fault.get_or_insert(fault);
    }

    /// For the stored syntax, which can express everything.
    pub fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }

    /// After a fault, the bytes are those that the writer began with.
    pub fn finish(mut self) -> (Vec<u8>, Result<()>) {
        if self.fault.is_some() {
            self.bytes.truncate(self.origin);
        }
        (self.bytes, self.fault.map_or(Ok(()), Err))
    }
}
