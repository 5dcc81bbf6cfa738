//! The members of a result, where each comes from, and the type that they make.

use std::collections::HashMap;
use std::sync::Arc;

use trunkline_filter::sql::{Located, Select, SqlError};
use trunkline_types::{Codec, DynamicType, Kind, Member, Struct, Type, TypeId, TypeSet};

use super::columns::{Columns, Place, members, sort_of, split};

/// How many parts an alias such as `at.x` may have.
const ALIAS_PARTS_MAX: usize = 32;
const TYPE_NAME: &str = "MultiTopicResult";

/// A member of the result, or of a structure in it.
pub(super) struct Output {
    pub name: String,
    pub position: usize,
    pub content: Content,
}

pub(super) enum Content {
    Field(Place),
    /// Made by aliases with dots.
    Members(Vec<Output>),
}

pub(super) fn outputs(select: &Select, columns: &Columns, wanted: Option<&Codec>) -> Result<Vec<Output>, SqlError> {
    let mut outputs = Vec::new();
    if select.selected.is_empty() {
        outputs = everything(select.selected_at, columns);
        outputs.retain(|one| wanted.is_none_or(|ty| members(ty.ty()).iter().any(|member| member.name == one.name)));
    }
    for selected in &select.selected {
        let place = columns.find(&selected.field.text).map_err(|cause| selected.field.error(cause))?;
        columns.part(&place).map_err(|cause| selected.field.error(cause))?;
        let name = selected.alias.clone().unwrap_or_else(|| {
            let keeps_path = wanted.is_some_and(|ty| ty.part(&place.path).is_ok()) && !place.path.contains('[');
            let text = if keeps_path { &place.path } else { place.path.rsplit('.').next().unwrap_or_default() };
            Located { text: text.replace('[', "_").replace(']', ""), position: selected.field.position }
        });
        add(&mut outputs, &name, place)?;
    }
    Ok(outputs)
}

/// A shared key is there once. Other members whose name is taken get their topic's before it.
fn everything(position: usize, columns: &Columns) -> Vec<Output> {
    let mut outputs = Vec::<Output>::new();
    for (topic, codec) in columns.codecs.iter().enumerate() {
        for member in members(codec.ty()) {
            let mut name = member.name.clone();
            if columns.having(&name)[0] != topic {
                if columns.is_shared(&name) {
                    continue;
                }
                name =
                    format!("{}_{name}", columns.topics[topic].text.replace(|one: char| !one.is_alphanumeric(), "_"));
                while !columns.having(&name).is_empty() || outputs.iter().any(|taken| taken.name == name) {
                    name.push('_');
                }
            }
            outputs.push(Output {
                name,
                position,
                content: Content::Field(Place { topic, path: member.name.clone() }),
            });
        }
    }
    outputs
}

fn add(mut outputs: &mut Vec<Output>, name: &Located, place: Place) -> Result<(), SqlError> {
    let parts: Vec<_> = name.text.split('.').collect();
    let is_name = |part: &&str| !part.is_empty() && part.chars().all(|one| one.is_alphanumeric() || one == '_');
    if !parts.iter().all(is_name) || parts.len() > ALIAS_PARTS_MAX {
        return Err(
            name.error(format!("a name has letters, digits and `_`, in up to {ALIAS_PARTS_MAX} parts between dots"))
        );
    }
    let taken = || name.error(format!("the result already has `{}`; give this field another name with AS", name.text));
    let output = |part: &str, content| Output { name: part.into(), position: name.position, content };
    for part in &parts[..parts.len() - 1] {
        let at = outputs.iter().position(|outer| outer.name == *part).unwrap_or_else(|| {
            outputs.push(output(part, Content::Members(Vec::new())));
            outputs.len() - 1
        });
        let Content::Members(inner) = &mut outputs[at].content else { return Err(taken()) };
        outputs = inner;
    }
    let last = parts[parts.len() - 1];
    if outputs.iter().any(|other| other.name == last) {
        return Err(taken());
    }
    outputs.push(output(last, Content::Field(place)));
    Ok(())
}

/// The field behind a path that starts with a name of the result.
pub(super) fn behind(outputs: &[Output], path: &str) -> Option<Place> {
    let (name, rest) = split(path);
    match &outputs.iter().find(|output| output.name == name)?.content {
        Content::Field(place) => Some(Place { topic: place.topic, path: format!("{}{rest}", place.path) }),
        Content::Members(inner) => behind(inner, rest.strip_prefix('.')?),
    }
}

/// Checks that the outputs fill a structure of the application's.
pub(super) fn check(outputs: &[Output], columns: &Columns, ty: &DynamicType, at: usize) -> Result<(), SqlError> {
    let (set, wanted) = (ty.set(), members(ty));
    for Output { name, position, content } in outputs {
        let refuse = |cause| Err(SqlError { position: *position, cause });
        let Some(member) = wanted.iter().find(|member| member.name == *name) else {
            return refuse(format!("{} has no member `{name}`; name one of its members with AS", ty.name()));
        };
        let expected = sort_of(set, &member.ty);
        let given = match (content, set.resolve(&member.ty)) {
            (Content::Members(inner), Type::Named(id)) if expected == "a structure" => {
                check(inner, columns, &DynamicType::new(set.clone(), *id), *position)?;
                expected
            }
            (Content::Members(_), _) => "a structure",
            (Content::Field(place), _) => {
                let part = columns.part(place).map_err(|cause| SqlError { position: *position, cause })?;
                sort_of(columns.codecs[place.topic].ty().set(), part.ty())
            }
        };
        if given != expected && (given, expected) != ("an integer", "a floating-point number") {
            return refuse(format!("`{name}` is {given} here, and {expected} in {}", ty.name()));
        }
    }
    let is_missing = |member: &&&Member| {
        (member.key || !member.optional && member.default.is_none())
            && outputs.iter().all(|one| one.name != member.name)
    };
    wanted.iter().find(is_missing).map_or(Ok(()), |member| {
        Err(SqlError { position: at, cause: format!("nothing is selected for `{}` of {}", member.name, ty.name()) })
    })
}

/// The type of the outputs. Those that are keys of their topics are its key.
pub(super) fn derive(outputs: &[Output], columns: &Columns) -> Result<Codec, String> {
    let mut copier = Copier { columns, set: TypeSet::default(), copies: HashMap::new() };
    let root = copier.structure(TYPE_NAME, outputs)?;
    Codec::new(DynamicType::new(Arc::new(copier.set), root)).map_err(|error| error.to_string())
}

/// Gathers types of several sets in one.
struct Copier<'a> {
    columns: &'a Columns,
    set: TypeSet,
    copies: HashMap<(usize, TypeId), TypeId>,
}

impl Copier<'_> {
    fn structure(&mut self, name: &str, outputs: &[Output]) -> Result<TypeId, String> {
        let mut structure = Struct::default();
        for (id, output) in (0..).zip(outputs) {
            let (ty, key, optional) = match &output.content {
                Content::Field(place) => {
                    let optional = self.columns.may_be_absent(place);
                    let ty = self.copy(place.topic, self.columns.part(place)?.ty());
                    (ty, self.columns.is_key(place) && !optional, optional)
                }
                Content::Members(inner) => {
                    let id = self.structure(&format!("{name}_{}", output.name), inner)?;
                    let Kind::Struct(inner) = &self.set.get(id).kind else { unreachable!("it was just defined") };
                    (Type::Named(id), inner.members.iter().any(|member| member.key), false)
                }
            };
            structure.members.push(Member::new(&output.name, id, ty).with_key(key).with_optional(optional));
        }
        let id = self.set.declare(name);
        self.set.define(id, Kind::Struct(structure));
        Ok(id)
    }

    /// The topic's codec has bounded the depth.
    fn copy(&mut self, topic: usize, ty: &Type) -> Type {
        let from = self.columns.codecs[topic].ty().set();
        let mut copy = from.resolve(ty).clone();
        match &mut copy {
            Type::Sequence { element, .. } | Type::Array { element, .. } => **element = self.copy(topic, element),
            Type::Map { key, value, .. } => (**key, **value) = (self.copy(topic, key), self.copy(topic, value)),
            Type::Named(id) => *id = self.copy_definition(topic, *id),
            _ => {}
        }
        copy
    }

    fn copy_definition(&mut self, topic: usize, original: TypeId) -> TypeId {
        if let Some(&copy) = self.copies.get(&(topic, original)) {
            return copy;
        }
        let mut definition = self.columns.codecs[topic].ty().set().get(original).clone();
        let copy = self.set.declare(definition.name);
        self.copies.insert((topic, original), copy);
        match &mut definition.kind {
            Kind::Struct(structure) => {
                structure.base = structure.base.map(|base| self.copy_definition(topic, base));
                structure.members.iter_mut().for_each(|member| member.ty = self.copy(topic, &member.ty));
            }
            Kind::Union(union) => {
                union.discriminator = self.copy(topic, &union.discriminator);
                union.cases.iter_mut().for_each(|case| case.member.ty = self.copy(topic, &case.member.ty));
            }
            _ => {}
        }
        self.set.define(copy, definition.kind);
        copy
    }
}
