//! Structs and unions in Rust.

use trunkline_types::{Kind, Literal, Member, Primitive, Struct, TryConstruct, Type, Union};

use super::names::Namespace;
use super::{Attribute, Generator, Subject, block};
use crate::graph::{self, Reach};
use crate::member_id::Numbering;

const TRAITS: &str = "Clone, Debug, PartialEq";

impl Generator<'_> {
    pub(super) fn structure(&self, subject: &Subject<'_>, structure: &Struct) -> String {
        let mut attribute = self.attribute(subject, Some(structure.extensibility));
        attribute.flag("nested", structure.nested);
        attribute.flag("autoid_hash", structure.hashed_ids);
        let (mut names, mut numbering) = (Namespace::default(), Numbering::of_struct(self.set, structure));
        let mut fields = Vec::new();
        for member in &structure.members {
            let (name, mut attribute) = (names.take(&member.name), Attribute::default());
            self.describe(member, &name, &mut numbering, &mut attribute);
            fields.push(format!("{}pub {name}: {},", attribute.line(), self.member_type(subject, member)));
        }
        if let Some(base) = structure.base {
            fields.insert(
                0,
                format!("#[dds(base)]\npub {}: {},", names.take("base"), self.layout.reference(base, subject.module)),
            );
        }
        format!("{}pub struct {} {}", self.derive(TRAITS, &attribute), subject.name, block(fields))
    }

    pub(super) fn union(&self, subject: &Subject<'_>, union: &Union) -> String {
        let discriminator = self.rust_type(&union.discriminator, subject.module);
        let mut attribute = self.attribute(subject, Some(union.extensibility));
        attribute.value("discriminator", &discriminator);
        if let Some(shape) = self.shape(&union.discriminator) {
            attribute.value("ty", shape);
        }
        attribute.flag("key", union.discriminator_is_key);
        attribute.flag("nested", union.nested);
        attribute.flag("autoid_hash", union.hashed_ids);
        let (mut names, mut numbering) =
            (Namespace::default(), Numbering::of_union(union.extensibility, union.hashed_ids));
        let mut variants = Vec::new();
        for case in &union.cases {
            let (name, mut attribute) = (names.take(&case.member.name), Attribute::default());
            case.labels.iter().for_each(|label| attribute.value("case", label));
            attribute.flag("default_case", case.is_default);
            self.describe(&case.member, &name, &mut numbering, &mut attribute);
            let label =
                if case.is_default || case.labels.len() > 1 { format!("{discriminator}, ") } else { String::new() };
            variants.push(format!("{}{name}({label}{}),", attribute.line(), self.member_type(subject, &case.member)));
        }
        if !self.is_exhaustive(union) {
            variants.push(format!("#[dds(no_case)]\n{}({discriminator}),", names.take("Other")));
        }
        format!("{}pub enum {} {}", self.derive(TRAITS, &attribute), subject.name, block(variants))
    }

    fn is_exhaustive(&self, union: &Union) -> bool {
        let label_count: usize = union.cases.iter().map(|case| case.labels.len()).sum();
        union.cases.iter().any(|case| case.is_default)
            || match self.set.resolve(&union.discriminator) {
                Type::Primitive(Primitive::Boolean) => label_count == 2,
                Type::Named(id) => {
                    matches!(&self.set.get(*id).kind, Kind::Enum(all) if all.literals.len() == label_count)
                }
                _ => false,
            }
    }

    pub(super) fn describe(
        &self,
        member: &Member,
        rust_name: &str,
        numbering: &mut Numbering,
        attribute: &mut Attribute,
    ) {
        attribute.rename(&member.name, rust_name);
        attribute.flag("key", member.key);
        if let Some(id) = numbering.id_to_state(member) {
            attribute.value("id", id);
        }
        match member.hash_id.as_deref() {
            Some("") => attribute.flag("hashid", true),
            Some(text) => attribute.value("hashid", text),
            None => {}
        }
        attribute.flag("must_understand", member.must_understand);
        if let Some(shape) = self.shape(&member.ty) {
            attribute.value("ty", shape);
        }
        match &member.default {
            Some(Literal::Boolean(value)) => attribute.value("default", value),
            Some(Literal::Integer(value)) => attribute.value("default", value),
            Some(Literal::Float(value)) => attribute.value("default", value),
            Some(Literal::String(value)) => attribute.value("default", value),
            None => {}
        }
        match member.try_construct {
            TryConstruct::UseDefault => attribute.value("try_construct", "use_default"),
            TryConstruct::Trim => attribute.value("try_construct", "trim"),
            TryConstruct::Discard => {}
        }
    }

    fn member_type(&self, subject: &Subject<'_>, member: &Member) -> String {
        let mut ty = self.rust_type(&member.ty, subject.module);
        if member.external || (member.optional && self.holds_in_place(&member.ty, subject)) {
            ty = format!("{}<{ty}>", self.standard("boxed", "Box"));
        }
        if member.optional { format!("{}<{ty}>", self.standard("option", "Option")) } else { ty }
    }

    fn holds_in_place(&self, ty: &Type, subject: &Subject<'_>) -> bool {
        let mut named = Vec::new();
        graph::named_in(ty, Reach::InPlace, &mut named);
        self.has_cycles_in_place && graph::in_order(self.set, named, Reach::InPlace).contains(&subject.id)
    }
}
