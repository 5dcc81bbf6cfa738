//! Types as data. IDL files, type objects and `#[derive(DdsType)]` all produce this one form.
//!
//! Named types live in a [`TypeSet`] and refer to each other by [`TypeId`], so a type may contain itself.

use std::collections::HashMap;
use std::sync::Arc;

/// A type without parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Primitive {
    Boolean,
    /// IDL's `octet`, which XTypes tells from `uint8`.
    Byte,
    Int8,
    UInt8,
    Int16,
    UInt16,
    Int32,
    UInt32,
    Int64,
    UInt64,
    Float32,
    Float64,
    Float128,
    Char8,
    Char16,
}

/// The type of a member or an element. A `bound` of `None` is unbounded.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Primitive(Primitive),
    String { bound: Option<u32> },
    WString { bound: Option<u32> },
    Sequence { element: Box<Type>, bound: Option<u32> },
    Array { element: Box<Type>, dimensions: Vec<u32> },
    Map { key: Box<Type>, value: Box<Type>, bound: Option<u32> },
    Named(TypeId),
}

/// A definition's place in its [`TypeSet`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TypeId(u32);

/// How a type may change without breaking its peers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Extensibility {
    #[default]
    Final,
    Appendable,
    Mutable,
}

/// A named type.
#[derive(Clone, Debug, PartialEq)]
pub struct Definition {
    /// Scoped, with no leading `::`: `fleet::Position`.
    pub name: String,
    pub kind: Kind,
}

/// What a name stands for.
#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    /// Declared, and not defined yet.
    Forward,
    Alias(Type),
    Struct(Struct),
    Union(Union),
    Enum(Enum),
    Bitmask(Bitmask),
    Bitset(Bitset),
}

/// A structure.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Struct {
    pub extensibility: Extensibility,
    pub base: Option<TypeId>,
    /// Its own members, without those of `base`.
    pub members: Vec<Member>,
    /// `@nested`: not meant to be a topic's type.
    pub nested: bool,
    /// `@autoid(HASH)`. The members' ids are already worked out; type objects still carry the flag.
    pub hashed_ids: bool,
}

/// A member of a structure or a union.
#[derive(Clone, Debug, PartialEq)]
pub struct Member {
    pub name: String,
    pub id: u32,
    pub ty: Type,
    pub key: bool,
    pub optional: bool,
    pub must_understand: bool,
    pub external: bool,
    /// The argument of `@hashid`, which is empty if it had none.
    pub hash_id: Option<String>,
    /// `@default`: the value when a writer's type lacks the member.
    pub default: Option<Literal>,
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
}

/// What a reader does with a value that its own type cannot hold (XTypes 7.2.2.7).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TryConstruct {
    #[default]
    Discard,
    UseDefault,
    Trim,
}

/// A constant. Characters and enumerators are given by their number.
#[derive(Clone, Debug, PartialEq)]
pub enum Literal {
    Boolean(bool),
    Integer(i128),
    Float(f64),
    String(String),
}

/// A discriminated union.
#[derive(Clone, Debug, PartialEq)]
pub struct Union {
    pub extensibility: Extensibility,
    pub discriminator: Type,
    pub discriminator_is_key: bool,
    pub cases: Vec<Case>,
    pub nested: bool,
    pub hashed_ids: bool,
}

/// One branch of a union.
#[derive(Clone, Debug, PartialEq)]
pub struct Case {
    pub labels: Vec<i64>,
    pub is_default: bool,
    pub member: Member,
}

/// An enumeration.
#[derive(Clone, Debug, PartialEq)]
pub struct Enum {
    pub extensibility: Extensibility,
    pub bit_bound: u16,
    pub literals: Vec<Enumerator>,
}

/// One value of an enumeration.
#[derive(Clone, Debug, PartialEq)]
pub struct Enumerator {
    pub name: String,
    pub value: i32,
    /// `@default_literal`. Without one, the first is the default.
    pub is_default: bool,
}

/// A set of named flags.
#[derive(Clone, Debug, PartialEq)]
pub struct Bitmask {
    pub extensibility: Extensibility,
    pub bit_bound: u16,
    pub flags: Vec<Flag>,
}

/// One flag of a bitmask.
#[derive(Clone, Debug, PartialEq)]
pub struct Flag {
    pub name: String,
    pub position: u16,
}

/// Small integers packed into one. Inherited fields are included.
#[derive(Clone, Debug, PartialEq)]
pub struct Bitset {
    pub fields: Vec<Bitfield>,
}

/// One field of a bitset. Padding has an empty name.
#[derive(Clone, Debug, PartialEq)]
pub struct Bitfield {
    pub name: String,
    pub position: u16,
    pub bits: u8,
    pub holder: Primitive,
}

/// Named types that may refer to each other.
#[derive(Clone, Debug, Default)]
pub struct TypeSet {
    definitions: Vec<Definition>,
    by_name: HashMap<String, TypeId>,
    by_rust_type: HashMap<std::any::TypeId, TypeId>,
}

impl PartialEq for TypeSet {
    fn eq(&self, other: &Self) -> bool {
        self.definitions == other.definitions
    }
}

impl TypeSet {
    /// Adds a name that [`define`](Self::define) fills in later. A name that is taken still finds its first type.
    pub fn declare(&mut self, name: impl Into<String>) -> TypeId {
        let (id, name) = (TypeId(self.definitions.len() as u32), name.into());
        self.by_name.entry(name.clone()).or_insert(id);
        self.definitions.push(Definition { name, kind: Kind::Forward });
        id
    }

    /// Says what a declared name stands for.
    pub fn define(&mut self, id: TypeId, kind: Kind) {
        self.definitions[id.0 as usize].kind = kind;
    }

    /// The type called `name`, which `build` defines if it is new. `build` may ask for the same name again.
    pub fn named(&mut self, name: &str, build: impl FnOnce(&mut Self) -> Kind) -> Type {
        let id = self.find(name).unwrap_or_else(|| {
            let id = self.declare(name);
            let kind = build(self);
            self.define(id, kind);
            id
        });
        Type::Named(id)
    }

    /// As [`named`](Self::named), but keeps apart Rust types of different modules that share a name.
    #[doc(hidden)]
    pub fn derived<T: 'static>(&mut self, name: &str, build: impl FnOnce(&mut Self) -> Kind) -> Type {
        let rust_type = std::any::TypeId::of::<T>();
        Type::Named(self.by_rust_type.get(&rust_type).copied().unwrap_or_else(|| {
            let id = self.declare(name);
            self.by_rust_type.insert(rust_type, id);
            let kind = build(self);
            self.define(id, kind);
            id
        }))
    }

    /// Looks a scoped name up.
    pub fn find(&self, name: &str) -> Option<TypeId> {
        self.by_name.get(name.trim_start_matches("::")).copied()
    }

    /// The definition of an id from this set.
    pub fn get(&self, id: TypeId) -> &Definition {
        &self.definitions[id.0 as usize]
    }

    /// Every definition, in the order of declaration.
    pub fn iter(&self) -> impl Iterator<Item = (TypeId, &Definition)> {
        (0..).map(TypeId).zip(&self.definitions)
    }

    /// Follows aliases. Whoever builds a set from outside input refuses cycles of aliases and of bases.
    pub fn resolve<'a>(&'a self, mut ty: &'a Type) -> &'a Type {
        while let Type::Named(id) = ty
            && let Kind::Alias(target) = &self.get(*id).kind
        {
            ty = target;
        }
        ty
    }

    /// A structure's members as they are serialized: those of its bases first.
    pub fn members<'a>(&'a self, structure: &'a Struct) -> Vec<&'a Member> {
        let mut members = match structure.base.map(|base| &self.get(base).kind) {
            Some(Kind::Struct(base)) => self.members(base),
            _ => Vec::new(),
        };
        members.extend(&structure.members);
        members
    }
}

/// A topic's type, with all that it refers to. Cheap to clone.
#[derive(Clone, Debug)]
pub struct DynamicType {
    set: Arc<TypeSet>,
    root: TypeId,
}

impl DynamicType {
    /// The type `root` of `set`.
    pub fn new(set: Arc<TypeSet>, root: TypeId) -> Self {
        Self { set, root }
    }

    /// The scoped name.
    pub fn name(&self) -> &str {
        &self.set.get(self.root).name
    }

    /// The set that holds the type.
    pub fn set(&self) -> &Arc<TypeSet> {
        &self.set
    }

    /// The type's id in its set.
    pub fn root(&self) -> TypeId {
        self.root
    }
}
