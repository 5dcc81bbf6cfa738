//! Value types in Rust: classes of `trunkline-objects`.

use std::collections::{BTreeMap, HashMap};

use trunkline_types::{Member, Primitive, Type, TypeId};

use super::names::Namespace;
use super::{Attribute, Generator, Subject, block};
use crate::graph::{self, Reach};
use crate::member_id::Numbering;
use crate::parse::{Operation, Role, ValueType};

const LIBRARY: &str = "::trunkline_objects";

/// What decides which classes can be generated.
pub(super) struct Classes<'a> {
    all: &'a BTreeMap<TypeId, ValueType>,
    /// The data types that are left out.
    unusable: &'a HashMap<TypeId, TypeId>,
    /// The classes that are, and why.
    pub left_out: BTreeMap<TypeId, String>,
}

impl Generator<'_> {
    pub(super) fn judge<'a>(
        &self,
        all: &'a BTreeMap<TypeId, ValueType>,
        unusable: &'a HashMap<TypeId, TypeId>,
    ) -> Classes<'a> {
        let mut classes = Classes { all, unusable, left_out: BTreeMap::new() };
        loop {
            let usable = all.values().filter(|class| !classes.left_out.contains_key(&class.id));
            let faults: Vec<_> = usable.filter_map(|class| Some((class.id, self.fault(class, &classes)?))).collect();
            if faults.is_empty() {
                return classes;
            }
            classes.left_out.extend(faults);
        }
    }

    fn fault(&self, class: &ValueType, classes: &Classes<'_>) -> Option<String> {
        if class.base.is_some_and(|base| classes.left_out.contains_key(&base)) {
            return Some("its base is".into());
        }
        let member_fault =
            |(member, role): (&Member, &Role)| match self.class_type(&member.ty, role.is_set, &[], classes) {
                None => Some(format!("`{}` is neither data that DDS can carry nor a relation to a class", member.name)),
                Some((_, false)) if role.is_composition || role.inverse.is_some() => {
                    Some(format!("`{}` has `@composition` or `@inverse`, but refers to no value type", member.name))
                }
                Some(_) => None,
            };
        class.fault.clone().or_else(|| class.state.members.iter().zip(&class.roles).find_map(member_fault))
    }

    /// The Rust type of a member or parameter, and whether it is a relation.
    fn class_type(&self, ty: &Type, is_set: bool, from: &[String], classes: &Classes<'_>) -> Option<(String, bool)> {
        let element = |ty: &Type| match self.set.resolve(ty) {
            Type::Named(id) if classes.all.contains_key(id) => (!classes.left_out.contains_key(id))
                .then(|| (format!("{LIBRARY}::Ref<{}>", self.layout.reference(*id, from)), true)),
            _ => {
                let mut named = Vec::new();
                graph::named_in(ty, Reach::All, &mut named);
                let is_usable = self.has_ordered_keys(ty) && !named.iter().any(|id| classes.unusable.contains_key(id));
                is_usable.then(|| (self.rust_type(ty, from), false))
            }
        };
        match self.set.resolve(ty) {
            Type::Sequence { element: inner, .. } => match element(inner)? {
                (item, is_relation) if is_set => {
                    (is_relation || self.is_ordered(inner)).then(|| (format!("{LIBRARY}::Set<{item}>"), is_relation))
                }
                (item, is_relation) => Some((format!("{}<{item}>", self.standard("vec", "Vec")), is_relation)),
            },
            Type::Map { key, value, .. } if self.is_ordered(key) => {
                let ((key, _), (value, is_relation)) = (element(key)?, element(value)?);
                Some((format!("{LIBRARY}::Map<{key}, {value}>"), is_relation))
            }
            _ => match element(ty)? {
                (target, true) => Some((format!("{}<{target}>", self.standard("option", "Option")), true)),
                data => Some(data),
            },
        }
    }

    /// The struct, its default, and a trait called `methods` for its operations.
    pub(super) fn class(
        &self,
        subject: &Subject<'_>,
        class: &ValueType,
        methods: &str,
        classes: &Classes<'_>,
    ) -> Vec<String> {
        let mut attribute = self.attribute(subject, Some(class.state.extensibility));
        attribute.flag("autoid_hash", class.state.hashed_ids);
        let (mut names, mut numbering) = (Namespace::default(), Numbering::of_struct(self.set, &class.state));
        let members = class.state.members.iter().zip(&class.roles);
        let mut fields: Vec<_> = members
            .filter_map(|(member, role)| self.class_field(subject, (member, role), &mut names, &mut numbering, classes))
            .collect();
        if let Some(base) = class.base {
            let base = self.layout.reference(base, subject.module);
            fields.insert(0, format!("#[dds(base)]\npub {}: {base},", names.take("base")));
        }
        let derive = self.derive(&format!("Clone, Debug, PartialEq, {LIBRARY}::Object"), &attribute);
        let topic = class.topic.as_ref().map(|topic| format!("#[object(topic = {topic:?})]\n")).unwrap_or_default();
        let mut items =
            vec![format!("{derive}{topic}pub struct {} {}", subject.name, block(fields)), self.default_of(subject)];
        if !class.operations.is_empty() {
            let mut names = Namespace::default();
            let operations = class.operations.iter().map(|operation| match operation {
                Ok(operation) => self.method(subject, operation, &mut names, classes).unwrap_or_else(|| {
                    format!("// `{}` is left out: it has a type that is undefined or no DDS type.", operation.name)
                }),
                Err(cause) => format!("// An operation is left out: {}.", cause.escape_debug()),
            });
            items.push(format!("pub trait {methods} {}", block(operations)));
        }
        items
    }

    fn class_field(
        &self,
        subject: &Subject<'_>,
        (member, role): (&Member, &Role),
        names: &mut Namespace,
        numbering: &mut Numbering,
        classes: &Classes<'_>,
    ) -> Option<String> {
        let (mut ty, is_relation) = self.class_type(&member.ty, role.is_set, subject.module, classes)?;
        let (name, mut attribute, mut described) = (names.take(&member.name), Attribute::default(), member.clone());
        described.key &= !is_relation;
        if ty.starts_with(LIBRARY) {
            // Sets and maps have no bounds.
            described.ty = Type::Primitive(Primitive::Boolean);
        }
        self.describe(&described, &name, numbering, &mut attribute);
        if member.optional && !is_relation {
            ty = format!("{}<{ty}>", self.standard("option", "Option"));
        }
        let mut relation = Attribute::default();
        relation.flag("owns", role.is_composition);
        // The inverse goes by its name in Rust.
        role.inverse
            .iter()
            .for_each(|inverse| relation.value("inverse", Namespace::default().take(inverse).trim_start_matches("r#")));
        Some(format!("{}{}pub {name}: {ty},", attribute.line(), relation.line().replacen("dds", "object", 1)))
    }

    /// One that gives nothing back can only be meant to change the object.
    fn method(
        &self,
        subject: &Subject<'_>,
        operation: &Operation,
        names: &mut Namespace,
        classes: &Classes<'_>,
    ) -> Option<String> {
        let spell = |ty: &Type| Some(self.class_type(ty, false, subject.module, classes)?.0);
        let gives = operation.result.is_some() || operation.parameters.iter().any(|parameter| parameter.is_output);
        let (mut list, mut parameter_names) =
            (String::from(if gives { "&self" } else { "&mut self" }), Namespace::default());
        for parameter in &operation.parameters {
            let borrow = if parameter.is_output { "&mut " } else { "" };
            list += &format!(", {}: {borrow}{}", parameter_names.take(&parameter.name), spell(&parameter.ty)?);
        }
        let result = operation.result.as_ref().map_or(Some(String::new()), |ty| Some(format!(" -> {}", spell(ty)?)))?;
        Some(format!("fn {}({list}){result};", names.take(&operation.name)))
    }
}
