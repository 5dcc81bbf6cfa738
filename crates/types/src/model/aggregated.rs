//! The types that have members: structures and unions.

use super::{Extensibility, Type, TypeId};

/// A structure.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Struct {
    /// How it may change.
    pub extensibility: Extensibility,
    /// The structure that it inherits from.
    pub base: Option<TypeId>,
    /// Its own members, without those of `base`.
    pub members: Vec<Member>,
    /// `@nested`: not meant to be a topic's type.
    pub nested: bool,
    /// `@autoid(HASH)`. The members' ids are already worked out; type objects still carry the flag.
    pub hashed_ids: bool,
}

impl Struct {
    /// A final structure without annotations.
    pub fn new(members: Vec<Member>) -> Self {
        Self { members, ..Self::default() }
    }

    setters! {
        with_extensibility => extensibility: Extensibility,
        with_base => base: Option<TypeId>,
        with_nested => nested: bool,
        with_hashed_ids => hashed_ids: bool,
    }
}

/// A member of a structure or a union.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Member {
    /// Its name in IDL and JSON.
    pub name: String,
    /// What a mutable type's payload calls it.
    pub id: u32,
    /// Its type.
    pub ty: Type,
    /// `@key`: it tells instances apart.
    pub key: bool,
    /// `@optional`: it may have no value.
    pub optional: bool,
    /// `@must_understand`: a reader that lacks it refuses the sample.
    pub must_understand: bool,
    /// `@external`: it is held behind a pointer.
    pub external: bool,
    /// The argument of `@hashid`, which is empty if it had none.
    pub hash_id: Option<String>,
    /// `@default`: the value when a writer's type lacks the member.
    pub default: Option<Literal>,
    /// `@try_construct`
    pub try_construct: TryConstruct,
}

impl Member {
    /// A member without annotations.
    pub fn new(name: impl Into<String>, id: u32, ty: Type) -> Self {
        Self {
            name: name.into(),
            id,
            ty,
            key: false,
            optional: false,
            must_understand: false,
            external: false,
            hash_id: None,
            default: None,
            try_construct: TryConstruct::Discard,
        }
    }

    setters! {
        with_id => id: u32,
        with_type => ty: Type,
        with_key => key: bool,
        with_optional => optional: bool,
        with_must_understand => must_understand: bool,
        with_external => external: bool,
        with_hash_id => hash_id: Option<String>,
        with_default => default: Option<Literal>,
        with_try_construct => try_construct: TryConstruct,
    }
}

/// What a reader does with a value that its own type cannot hold (XTypes 7.2.2.7).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TryConstruct {
    /// It refuses the sample.
    #[default]
    Discard,
    /// It takes the member's default.
    UseDefault,
    /// It cuts a string or a collection to its bound.
    Trim,
}

/// A constant.
#[derive(Clone, Debug, PartialEq)]
pub enum Literal {
    /// `TRUE` or `FALSE`.
    Boolean(bool),
    /// A whole number, or that of a character or an enumerator.
    Integer(i128),
    /// A floating-point number.
    Float(f64),
    /// A string or a wide string.
    String(String),
}

/// A discriminated union.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Union {
    /// How it may change.
    pub extensibility: Extensibility,
    /// The type of the value that selects a case.
    pub discriminator: Type,
    /// Whether that value tells instances apart.
    pub discriminator_is_key: bool,
    /// Its branches, as declared.
    pub cases: Vec<Case>,
    /// As [`Struct::nested`].
    pub nested: bool,
    /// As [`Struct::hashed_ids`].
    pub hashed_ids: bool,
}

impl Union {
    /// A final union without annotations.
    pub fn new(discriminator: Type, cases: Vec<Case>) -> Self {
        let extensibility = Extensibility::Final;
        Self { extensibility, discriminator, discriminator_is_key: false, cases, nested: false, hashed_ids: false }
    }

    setters! {
        with_extensibility => extensibility: Extensibility,
        with_key => discriminator_is_key: bool,
        with_nested => nested: bool,
        with_hashed_ids => hashed_ids: bool,
    }
}

/// One branch of a union.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Case {
    /// The values of the discriminator that select it.
    pub labels: Vec<i64>,
    /// Whether the values that no case lists select it too.
    pub is_default: bool,
    /// What it holds.
    pub member: Member,
}

impl Case {
    /// A branch for these labels alone.
    pub fn new(labels: Vec<i64>, member: Member) -> Self {
        Self { labels, is_default: false, member }
    }

    setters! { with_default => is_default: bool, }
}
