//! What the code from `#[derive(DdsType)]` calls. Not for use by hand, and not promised.

use super::*;
use crate::cdr::{Scope, Tag};
use crate::{Member, TryConstruct};

/// Where the IDL type says more than the Rust type.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub bound: Option<u32>,
    pub wide: bool,
    pub uint8: bool,
    /// Cut the value to its bound instead of refusing it.
    pub trim: bool,
    pub element: Option<&'static Shape>,
    pub key: Option<&'static Shape>,
}

impl Shape {
    pub const PLAIN: Self = Self { bound: None, wide: false, uint8: false, trim: false, element: None, key: None };

    #[inline]
    pub(super) fn element(&self) -> &Self {
        self.element.unwrap_or(&Self::PLAIN)
    }

    #[inline]
    pub(super) fn key(&self) -> &Self {
        self.key.unwrap_or(&Self::PLAIN)
    }
}

/// A type that can select a union's member.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a union's discriminator",
    note = "use an integer, `bool`, `char`, or an enum or bitmask that derives `DdsType`"
)]
pub trait Discriminator: DdsType {
    fn label(&self) -> i64;

    fn from_label(label: i64) -> Option<Self>;

    /// The first value that is none of `labels`.
    fn other_than(labels: &[i64]) -> Option<Self> {
        (0..).find(|label| !labels.contains(label)).and_then(Self::from_label)
    }
}

/// A structure's members without its own header, which is how a derived structure includes them.
#[diagnostic::on_unimplemented(message = "`{Self}` cannot be a base: it is not a struct that derives `DdsType`")]
pub trait Members: DdsType {
    /// The id of a further member that is given none.
    const NEXT_ID: u32;

    fn knows(id: u32) -> bool;

    fn encode_members(&self, to: &mut Encoder<'_>, container: Extensibility) -> Result<(), EncodeError>;

    fn decode_members<'a>(from: &mut Decoder<'a>, scope: &Scope<'a>) -> Result<Self, DecodeError>;

    fn decode_members_into<'a>(&mut self, from: &mut Decoder<'a>, scope: &Scope<'a>) -> Result<(), DecodeError>;
}

/// The id of a base structure.
pub fn describe_base<T: Members>(set: &mut TypeSet) -> Option<crate::TypeId> {
    if let Type::Named(id) = T::describe(set) { Some(id) } else { None }
}

/// The value of a discriminator for a label in an attribute.
#[inline]
pub fn labelled<D: Discriminator>(label: i64) -> Result<D, EncodeError> {
    D::from_label(label).ok_or_else(|| EncodeError::new(format_args!("the discriminator has no value {label}")))
}

#[cold]
pub fn wrong_discriminator(label: i64, variant: &str) -> EncodeError {
    EncodeError::new(format_args!("the discriminator {label} does not select the variant `{variant}`"))
}

/// A stand-in for an enumerator or discriminator that the reader's type lacks, if the sample survives it.
#[cold]
pub fn unknown<T: DdsType>(from: &mut Decoder<'_>, what: &str, value: i64) -> Result<T, DecodeError> {
    from.unfit(format_args!("{value} is not {what}"))?;
    T::default_value(0).ok_or_else(no_default)
}

fn no_default() -> DecodeError {
    DecodeError::new("the writer sent no usable value, and the reader's type has no default for it")
}

/// A member of a derived structure or union.
#[derive(Debug)]
pub struct Field {
    pub name: &'static str,
    pub tag: Tag,
    pub shape: Shape,
    pub key: bool,
    pub external: bool,
    /// Said by an attribute, unlike the flag in `tag`, which keys have too.
    pub must_understand: bool,
    pub hash_id: Option<&'static str>,
    pub default: Option<fn() -> Literal>,
    pub try_construct: TryConstruct,
}

impl Field {
    pub const DISCRIMINATOR: Self = Self {
        name: "discriminator",
        tag: Tag::DISCRIMINATOR,
        shape: Shape::PLAIN,
        key: false,
        external: false,
        must_understand: false,
        hash_id: None,
        default: None,
        try_construct: TryConstruct::Discard,
    };

    pub fn describe<T: DdsType>(&self, set: &mut TypeSet) -> Member {
        let ty = T::describe_as(set, &self.shape);
        let mut default = self.default.map(|literal| literal());
        if let (Type::Named(id), Some(Literal::String(name))) = (&ty, &default)
            && let Kind::Enum(enumeration) = &set.get(*id).kind
            && let Some(enumerator) = enumeration.literals.iter().find(|literal| literal.name == *name)
        {
            default = Some(Literal::Integer(enumerator.value.into()));
        }
        Member {
            key: self.key,
            optional: self.tag.optional,
            must_understand: self.must_understand,
            external: self.external,
            hash_id: self.hash_id.map(String::from),
            default,
            try_construct: self.try_construct,
            ..Member::new(self.name, self.tag.id, ty)
        }
    }

    pub fn default_value<T: DdsType>(&self, depth: u32) -> Option<T> {
        self.default.map_or_else(|| T::default_value(depth), |literal| T::from_literal(&literal()))
    }

    #[cold]
    fn stand_in<T: DdsType>(&self, from: &mut Decoder<'_>) -> Result<T, DecodeError> {
        from.imply(size_of::<T>())?;
        self.default_value(0).ok_or_else(no_default)
    }

    /// Apart, so that only a member that is missing needs room on the stack. It may be an array of megabytes.
    #[cold]
    #[inline(never)]
    fn stand_in_for<T: DdsType>(&self, value: &mut T, from: &mut Decoder<'_>) -> Result<(), DecodeError> {
        *value = self.stand_in(from).map_err(|error| error.in_member(self.name))?;
        Ok(())
    }

    // `self` is a constant, so inlining leaves only the branches that this member takes. Without optimisation it
    // would only make stack frames large.

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn encode<T: DdsType>(
        &self,
        value: &T,
        to: &mut Encoder<'_>,
        container: Extensibility,
    ) -> Result<(), EncodeError> {
        let pending = to.begin_member(container, self.tag, T::form(&self.shape));
        value
            .encode_as(to, &self.shape)
            .and_then(|()| to.end_member(pending))
            .map_err(|error| error.in_member(self.name))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn encode_optional<T: DdsType>(
        &self,
        value: &Option<T>,
        to: &mut Encoder<'_>,
        container: Extensibility,
    ) -> Result<(), EncodeError> {
        match value {
            Some(value) => self.encode(value, to, container)?,
            None => to.absent_member(container, self.tag),
        }
        Ok(())
    }

    /// `None` if the writer sent no value, or one to be replaced by the default.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn read<'a, T: DdsType, R>(
        &self,
        from: &mut Decoder<'a>,
        scope: &Scope<'a>,
        read: impl FnOnce(&mut Decoder<'a>) -> Result<R, DecodeError>,
    ) -> Result<Option<R>, DecodeError> {
        let Some(section) = from.open_member(scope, self.tag, T::form(&self.shape))? else { return Ok(None) };
        let value = match self.try_construct {
            TryConstruct::UseDefault => from.attempt(read)?,
            TryConstruct::Discard | TryConstruct::Trim => Some(read(from)?),
        };
        from.leave(section);
        Ok(value)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn decode<'a, T: DdsType>(&self, from: &mut Decoder<'a>, scope: &Scope<'a>) -> Result<T, DecodeError> {
        match self.decode_optional(from, scope)? {
            Some(value) => Ok(value),
            None => self.stand_in(from).map_err(|error| error.in_member(self.name)),
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn decode_optional<'a, T: DdsType>(
        &self,
        from: &mut Decoder<'a>,
        scope: &Scope<'a>,
    ) -> Result<Option<T>, DecodeError> {
        self.read::<T, T>(from, scope, |from| T::decode_as(from, &self.shape))
            .map_err(|error| error.in_member(self.name))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn refill<'a, T: DdsType>(
        &self,
        value: &mut T,
        from: &mut Decoder<'a>,
        scope: &Scope<'a>,
    ) -> Result<bool, DecodeError> {
        let read = self.read::<T, ()>(from, scope, |from| value.decode_into_as(from, &self.shape));
        read.map(|read| read.is_some()).map_err(|error| error.in_member(self.name))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn decode_into<'a, T: DdsType>(
        &self,
        value: &mut T,
        from: &mut Decoder<'a>,
        scope: &Scope<'a>,
    ) -> Result<(), DecodeError> {
        if !self.refill(value, from, scope)? {
            self.stand_in_for(value, from)?;
        }
        Ok(())
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn decode_optional_into<'a, T: DdsType>(
        &self,
        value: &mut Option<T>,
        from: &mut Decoder<'a>,
        scope: &Scope<'a>,
    ) -> Result<(), DecodeError> {
        match value {
            None => *value = self.decode_optional(from, scope)?,
            Some(old) => {
                if !self.refill(old, from, scope)? {
                    *value = None;
                }
            }
        }
        Ok(())
    }
}
