//! What the names in a query stand for, and on which fields its topics are joined.

use trunkline_filter::sql::{Located, SqlError};
use trunkline_types::{Codec, DynamicType, FieldPath, Kind, Member, Primitive, Type, TypeSet};

/// A field of one topic, as a path such as `pose.x`.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Place {
    pub topic: usize,
    pub path: String,
}

/// A member that is part of the key in one topic at least, and that several have.
pub(super) struct Shared {
    pub name: String,
    pub topics: Vec<usize>,
}

pub(super) struct Columns {
    pub topics: Vec<Located>,
    pub codecs: Vec<Codec>,
    pub shared: Vec<Shared>,
}

/// A structure's members, inherited ones first. A union has none that can be joined on.
pub(super) fn members(ty: &DynamicType) -> Vec<&Member> {
    match &ty.set().get(ty.root()).kind {
        Kind::Struct(structure) => ty.set().members(structure),
        _ => Vec::new(),
    }
}

/// The first name of a path, and the rest.
pub(super) fn split(path: &str) -> (&str, &str) {
    path.split_at(path.find(['.', '[']).unwrap_or(path.len()))
}

/// Values of two types can be equal only if the types have the same words here.
pub(super) fn sort_of(set: &TypeSet, ty: &Type) -> &'static str {
    match set.resolve(ty) {
        Type::Primitive(Primitive::Boolean) => "a boolean",
        Type::Primitive(Primitive::Char8 | Primitive::Char16) => "a character",
        Type::Primitive(Primitive::Float32 | Primitive::Float64 | Primitive::Float128) => "a floating-point number",
        Type::Primitive(_) => "an integer",
        Type::String { .. } | Type::WString { .. } => "a string",
        Type::Sequence { .. } | Type::Array { .. } => "a sequence or array",
        Type::Map { .. } => "a map",
        Type::Named(id) => match set.get(*id).kind {
            Kind::Enum(_) => "an enumeration",
            Kind::Union(_) => "a union",
            Kind::Bitmask(_) => "a bitmask",
            Kind::Bitset(_) => "a bitset",
            _ => "a structure",
        },
    }
}

impl Columns {
    pub fn new(topics: Vec<Located>, codecs: Vec<Codec>) -> Result<Self, SqlError> {
        let mut columns = Self { topics, codecs, shared: Vec::new() };
        for (topic, codec) in columns.topics.iter().zip(&columns.codecs) {
            if !matches!(codec.ty().set().get(codec.ty().root()).kind, Kind::Struct(_)) {
                return Err(
                    topic.error(format!("the type of {:?} is a union, and a query needs structures", topic.text))
                );
            }
        }
        for key in columns.codecs.iter().flat_map(|codec| members(codec.ty())).filter(|member| member.key) {
            let topics = columns.having(&key.name);
            if topics.len() > 1 && !columns.is_shared(&key.name) {
                columns.shared.push(Shared { name: key.name.clone(), topics });
            }
        }
        columns.shared.iter().try_for_each(|shared| columns.check_comparable(shared))?;
        columns.check_connected().map(|()| columns)
    }

    pub fn member(&self, topic: usize, name: &str) -> Option<&Member> {
        members(self.codecs[topic].ty()).into_iter().find(|member| member.name == name)
    }

    pub fn having(&self, name: &str) -> Vec<usize> {
        (0..self.codecs.len()).filter(|&topic| self.member(topic, name).is_some()).collect()
    }

    pub fn is_shared(&self, name: &str) -> bool {
        self.shared.iter().any(|shared| shared.name == name)
    }

    fn check_comparable(&self, shared: &Shared) -> Result<(), SqlError> {
        let sort = |topic: usize| {
            self.member(topic, &shared.name).map_or("", |member| sort_of(self.codecs[topic].ty().set(), &member.ty))
        };
        let first = shared.topics[0];
        let Some(&other) = shared.topics.iter().find(|&&other| sort(other) != sort(first)) else { return Ok(()) };
        let [here, there] = [other, first].map(|topic| format!("{} in {:?}", sort(topic), self.topics[topic].text));
        Err(self.topics[other]
            .error(format!("the topics cannot be joined on `{}`: it is {there}, and {here}", shared.name)))
    }

    /// A topic without a key has one instance, which goes with everything.
    fn check_connected(&self) -> Result<(), SqlError> {
        let mut keyed = (0..self.codecs.len()).filter(|&topic| self.codecs[topic].is_keyed());
        let mut reached = Vec::from_iter(keyed.next());
        for _ in &self.codecs {
            for shared in &self.shared {
                if shared.topics.iter().any(|topic| reached.contains(topic)) {
                    reached.extend(&shared.topics);
                    reached.sort_unstable();
                    reached.dedup();
                }
            }
        }
        let Some(apart) = keyed.find(|topic| !reached.contains(topic)) else { return Ok(()) };
        let keys = |topic: usize| {
            let keys = members(self.codecs[topic].ty()).into_iter().filter(|member| member.key);
            keys.map(|member| format!("`{}`", member.name)).collect::<Vec<_>>().join(", ")
        };
        let (topic, other) = (&self.topics[apart], &self.topics[reached[0]].text);
        Err(topic.error(format!(
            "{:?} shares no key field with {other:?}: its key is {}, and that one's is {}",
            topic.text,
            keys(apart),
            keys(reached[0])
        )))
    }

    /// The field that `path` or `Topic.path` means.
    pub fn find(&self, path: &str) -> Result<Place, String> {
        let name = split(path).0;
        match self.having(name)[..] {
            [topic] => Ok(Place { topic, path: path.into() }),
            [topic, ..] if self.is_shared(name) => Ok(Place { topic, path: path.into() }),
            [first, second, ..] => {
                let [first, second] = [first, second].map(|topic| &self.topics[topic].text);
                Err(format!(
                    "`{name}` is in several topics, and is no key; write `{first}.{name}` or `{second}.{name}`"
                ))
            }
            [] => self.qualified(path).ok_or_else(|| self.unknown(name)),
        }
    }

    fn qualified(&self, path: &str) -> Option<Place> {
        self.topics.iter().enumerate().find_map(|(topic, name)| {
            Some(Place { topic, path: path.strip_prefix(&name.text)?.strip_prefix('.')?.into() })
        })
    }

    fn unknown(&self, name: &str) -> String {
        const LISTED_MAX: usize = 24;
        let mut names: Vec<&str> = Vec::new();
        for member in self.codecs.iter().flat_map(|codec| members(codec.ty())) {
            if names.len() < LISTED_MAX && !names.contains(&member.name.as_str()) {
                names.push(&member.name);
            }
        }
        let more = if names.len() == LISTED_MAX { " and more" } else { "" };
        format!("no topic of the query has a field `{name}`; they have {}{more}", names.join(", "))
    }

    pub fn part(&self, place: &Place) -> Result<FieldPath, String> {
        self.codecs[place.topic].part(&place.path).map_err(|error| error.to_string())
    }

    /// Whether the field is a key member of its topic, or of one that it is joined to.
    pub fn is_key(&self, place: &Place) -> bool {
        let name = split(&place.path).0;
        self.is_shared(name) || self.member(place.topic, name).is_some_and(|member| member.key)
    }

    /// Whether a sample may lack the field.
    pub fn may_be_absent(&self, place: &Place) -> bool {
        let (name, rest) = split(&place.path);
        let (set, mut member) = (self.codecs[place.topic].ty().set(), self.member(place.topic, name));
        let mut names = rest.split('.').skip(1);
        while let Some(outer) = member.filter(|member| !member.optional || self.is_shared(name) && rest.is_empty()) {
            let Some(name) = names.next() else { return rest.contains('[') };
            member = match set.resolve(&outer.ty) {
                Type::Named(id) if let Kind::Struct(inner) = &set.get(*id).kind => {
                    set.members(inner).into_iter().find(|member| member.name == name)
                }
                _ => None,
            };
        }
        true
    }
}
