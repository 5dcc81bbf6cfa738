//! Finding the members of a structure or union, whichever version of the type wrote them.
//!
//! The reader asks for its own members in its own order. In a mutable value that is a search which starts after the
//! last member found, so it takes one step when the writer's order is the same.

use super::decoder::ends_early;
use super::*;
use crate::limits::MEMBER_ID_MAX;
use crate::{DecodeError, Extensibility};

/// A structure or union that is being read.
#[derive(Debug)]
#[must_use]
#[doc(hidden)]
pub struct Scope<'a> {
    extensibility: Extensibility,
    section: Section<'a>,
    /// Where a mutable value's first member header is, and where the last member ends.
    members: (usize, usize),
    /// Peers number the members of a mutable union in different ways, but the order is fixed.
    by_position: bool,
}

impl Scope<'_> {
    #[inline]
    pub(crate) fn is_mutable(&self) -> bool {
        self.extensibility == Extensibility::Mutable
    }
}

struct Header {
    /// `None` for a parameter that is no member of any type.
    id: Option<u32>,
    must_understand: bool,
    length: usize,
}

impl<'a> Decoder<'a> {
    /// Begins a structure. `knows` tells the member ids of the reader's type.
    #[doc(hidden)]
    #[inline]
    pub fn begin_struct(
        &mut self,
        extensibility: Extensibility,
        knows: impl Fn(u32) -> bool,
    ) -> Result<Scope<'a>, DecodeError> {
        let mut scope = Scope { extensibility, section: Section(None), members: (0, 0), by_position: false };
        match extensibility {
            Extensibility::Final => self.descend()?,
            Extensibility::Appendable => scope.section = self.begin_delimited()?,
            Extensibility::Mutable => (scope.section, scope.members) = self.survey(&knows)?,
        }
        Ok(scope)
    }

    #[doc(hidden)]
    #[inline]
    pub fn begin_union(&mut self, extensibility: Extensibility) -> Result<Scope<'a>, DecodeError> {
        Ok(Scope { by_position: true, ..self.begin_struct(extensibility, |_| true)? })
    }

    /// Ends a structure or union, skipping members that the reader did not ask for.
    #[doc(hidden)]
    #[inline]
    pub fn end(&mut self, scope: Scope<'a>) {
        self.end_delimited(scope.section);
    }

    /// Checks every member header of a mutable value, and finds its end.
    fn survey(&mut self, knows: &dyn Fn(u32) -> bool) -> Result<(Section<'a>, (usize, usize)), DecodeError> {
        let mut section = self.begin_delimited()?;
        let (first, mut last_end) = (self.position, self.position);
        while let Some(header) = self.member_header()? {
            if header.must_understand && !header.id.is_some_and(knows) {
                let member = header.id.map_or("a vendor's parameter".into(), |id| format!("the member with id {id}"));
                self.unfit(format_args!("{member} must be understood, and the reader's type lacks it"))?;
            }
            self.position += header.length;
            last_end = self.position;
        }
        let length = self.position - first;
        self.position = first;
        if self.encoding() == Encoding::Xcdr1 {
            section = self.narrow(length)?;
        }
        Ok((section, (first, last_end)))
    }

    /// Moves to the value of a mutable type's next member, which is known to lie within the data.
    #[inline]
    fn member_header(&mut self) -> Result<Option<Header>, DecodeError> {
        if self.encoding() == Encoding::Xcdr1 {
            return self.parameter_header();
        }
        if self.aligned(4) >= self.data.len() {
            return Ok(None);
        }
        let word: u32 = self.number()?;
        let length = match word >> LENGTH_CODE_SHIFT & 7 {
            code @ 0..4 => 1 << code,
            4 => self.count()?,
            code => {
                let mut value = *self;
                value.count()?.saturating_mul([1, 4, 8][code as usize - 5]).saturating_add(4)
            }
        };
        self.checked(Some(word & MEMBER_ID_MAX), word & EMHEADER_MUST_UNDERSTAND != 0, length)
    }

    /// `None` at the end of a parameter list.
    fn parameter_header(&mut self) -> Result<Option<Header>, DecodeError> {
        self.position = self.aligned(4).min(self.data.len());
        let (pid, length): (u16, u16) = (self.number()?, self.number()?);
        let (id, flags, length) = match pid & PID_MASK {
            PID_LIST_END => return Ok(None),
            PID_IGNORE => (None, 0, length.into()),
            PID_EXTENDED => {
                let (word, value_length): (u32, usize) = (self.number()?, self.count()?);
                self.raw_numbers(length.saturating_sub(8).into(), 1)?;
                (Some(word & MEMBER_ID_MAX), (word >> 16) as u16, value_length)
            }
            id => (Some(id.into()), pid, length.into()),
        };
        self.checked(id.filter(|_| flags & PID_VENDOR == 0), flags & PID_MUST_UNDERSTAND != 0, length)
    }

    #[inline]
    fn checked(&self, id: Option<u32>, must_understand: bool, length: usize) -> Result<Option<Header>, DecodeError> {
        if length > self.remaining() {
            return Err(ends_early(length, self.remaining()));
        }
        Ok(Some(Header { id, must_understand, length }))
    }

    /// Moves to a member's value, after which the section is to be left. `None` if the writer sent none.
    /// Unless the type is mutable, every member has to be asked for, in order.
    #[inline]
    pub(crate) fn open_member(
        &mut self,
        scope: &Scope<'a>,
        tag: Tag,
        form: Form,
    ) -> Result<Option<Section<'a>>, DecodeError> {
        match scope.extensibility {
            Extensibility::Mutable => self.seek(scope, tag),
            Extensibility::Appendable if self.remaining() < 4 && self.is_past_last_member(tag, form) => Ok(None),
            _ if tag.optional => self.open_optional(),
            _ => Ok(Some(Section(None))),
        }
    }

    fn is_past_last_member(&mut self, tag: Tag, form: Form) -> bool {
        if self.encoding() == Encoding::Xcdr2 {
            return self.remaining() == 0;
        }
        // XCDR1 has no lengths, so only the outermost value can evolve. Its padding may be undeclared.
        let needed = match form {
            _ if tag.optional => 4,
            Form::Primitive(bytes) | Form::Holder(bytes) => usize::from(bytes),
            Form::Counted(_) | Form::Other => 1,
        };
        let lacks_word = matches!(form, Form::Counted(_)) && self.aligned(4) == self.data.len();
        let is_past = self.depth == 1 && (lacks_word || self.aligned(needed) + needed > self.data.len());
        if is_past {
            self.position = self.data.len();
        }
        is_past
    }

    fn open_optional(&mut self) -> Result<Option<Section<'a>>, DecodeError> {
        if self.encoding() == Encoding::Xcdr2 {
            return Ok((self.number::<u8>()? != 0).then_some(Section(None)));
        }
        match self.parameter_header()? {
            None => Err(DecodeError::new("a parameter list ends where an optional member should be")),
            Some(Header { length: 0, .. }) => Ok(None),
            Some(header) => self.enter(&header).map(Some),
        }
    }

    fn enter(&mut self, header: &Header) -> Result<Section<'a>, DecodeError> {
        let section = self.narrow(header.length)?;
        self.origin = self.position;
        Ok(section)
    }

    fn seek(&mut self, scope: &Scope<'a>, tag: Tag) -> Result<Option<Section<'a>>, DecodeError> {
        let (resume, (first, last_end)) = (self.position, scope.members);
        for (start, end) in [(resume, last_end), (first, if scope.by_position { first } else { resume })] {
            self.position = start;
            while self.position < end
                && let Some(header) = self.member_header()?
            {
                if header.id.is_some_and(|id| scope.by_position || id == tag.id) {
                    return self.enter(&header).map(Some);
                }
                self.position += header.length;
            }
        }
        self.position = resume;
        Ok(None)
    }
}
