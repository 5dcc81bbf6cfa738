//! The classes of one cache.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::sync::Arc;

use trunkline_dds::types::{DecodeError, Decoder, DynamicType};

use crate::class::AnyObject;
use crate::derived::{Arity, Description, RelationDescription};
use crate::{Error, Object, Result, wire};

type Decode = fn(&mut Decoder<'_>) -> std::result::Result<Arc<dyn AnyObject>, DecodeError>;

pub(crate) struct Class {
    pub description: Description,
    pub topic: String,
    pub sample_type: DynamicType,
    /// For each relation, the place of its inverse among the target's relations.
    pub inverses: Vec<Option<usize>>,
    pub decode: Decode,
    /// What the sample of a deleted object holds.
    pub blank: Arc<dyn AnyObject>,
}

impl Class {
    pub fn of<T: Object>() -> Result<Self> {
        let description = T::describe_class();
        let refuse = |cause: String| Error::Class(format!("the class {}: {cause}", description.name));
        let inverses = description.relations.iter().map(inverse_of).collect::<std::result::Result<_, _>>();
        let (name, sample_type) = wire::sample_type::<T>();
        Ok(Self {
            topic: description.topic.map_or_else(|| name.replace("::", "_"), String::from),
            sample_type,
            inverses: inverses.map_err(refuse)?,
            decode: |from| Ok(Arc::new(T::decode(from)?)),
            blank: Arc::new(T::default_value(0).ok_or_else(|| refuse("its type has no default value".into()))?),
            description,
        })
    }

    pub fn is_a(&self, class: TypeId) -> bool {
        self.description.lineage.contains(&class)
    }

    pub fn relations(&self) -> &[RelationDescription] {
        &self.description.relations
    }
}

/// Either end of an association may name the other.
fn inverse_of(relation: &RelationDescription) -> std::result::Result<Option<usize>, String> {
    let (name, target) = (relation.name, (relation.describe_target)());
    let is_meant = |(_, other): &(usize, &RelationDescription)| {
        relation.inverse == Some(other.name) || other.inverse == Some(name) && other.target == relation.declared_by
    };
    match target.relations.iter().enumerate().filter(is_meant).collect::<Vec<_>>()[..] {
        [] if let Some(inverse) = relation.inverse => {
            Err(format!("the inverse of `{name}` is `{inverse}`, but {} has no such relation", target.name))
        }
        [] => Ok(None),
        [(_, other)] if (other.target, other.declared_by) != (relation.declared_by, relation.target) => Err(format!(
            "`{name}` and its inverse `{}` must each refer to the class that declares the other",
            other.name
        )),
        [(_, other)] if relation.arity == Arity::Keyed || other.arity == Arity::Keyed => {
            Err(format!("`{name}` and `{}` cannot be each other's inverse, since a map needs a key", other.name))
        }
        [(place, other)]
            if other.inverse.is_none_or(|inverse| inverse == name)
                && relation.inverse.is_none_or(|inverse| inverse == other.name) =>
        {
            Ok(Some(place))
        }
        _ => Err(format!("`{name}` and the relations of {} disagree on which is its inverse", target.name)),
    }
}

#[derive(Default)]
pub(crate) struct Schema {
    pub classes: Vec<Class>,
    /// By class and trait: a `fn(&dyn Any) -> Option<&dyn Trait>`, in a box.
    pub casts: HashMap<(TypeId, TypeId), Box<dyn Any + Send + Sync>>,
}

/// Turns the part of an object that is one class into a trait object.
pub(crate) type Cast<D> = Box<dyn Fn(&dyn Any) -> Option<&D> + Send + Sync>;

impl Schema {
    pub fn place_of<T: Object>(&self) -> Option<usize> {
        self.classes.iter().position(|class| class.description.lineage[0] == TypeId::of::<T>())
    }

    pub fn check(&self, is_writing: bool) -> Result<()> {
        for (at, class) in self.classes.iter().enumerate() {
            let name = class.description.name;
            if class.topic == wire::COMMITS_TOPIC || self.classes[..at].iter().any(|other| other.topic == class.topic) {
                let advice = "give it another with #[object(topic = \"...\")]";
                return Err(Error::Class(format!(
                    "the topic {:?} of the class {name} is taken; {advice}",
                    class.topic
                )));
            }
            // Such a relation would look empty, and be published so with any other change.
            let is_unknown = |one: &&RelationDescription| !self.classes.iter().any(|class| class.is_a(one.target));
            if let Some(relation) = class.relations().iter().find(is_unknown).filter(|_| is_writing) {
                let target = (relation.describe_target)().name;
                let cause =
                    format!("`{}` of the class {name} refers to {target}, which is not registered", relation.name);
                return Err(Error::Class(format!("{cause}; add it, or make the cache read-only")));
            }
        }
        Ok(())
    }
}

pub(crate) fn not_registered<T: Object>() -> Error {
    let name = T::describe_class().name;
    Error::Class(format!("the class {name} is not registered; add `.class::<{name}>()` to the cache's builder"))
}
