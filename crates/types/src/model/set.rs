//! The named types that belong together, and one of them as a topic's type.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Kind, Member, Struct, Type};

/// A definition's place in its [`TypeSet`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TypeId(u32);

/// A named type.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Definition {
    /// Scoped, with no leading `::`: `fleet::Position`.
    pub name: String,
    /// What the name stands for.
    pub kind: Kind,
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
