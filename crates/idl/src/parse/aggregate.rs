//! Structs and unions.

use std::collections::HashSet;

use trunkline_types::{Case, Extensibility, Kind, Literal, Member, Primitive, Struct, Type, TypeId, TypeSet, Union};

use super::Parser;
use super::annotation::Annotations;
use super::cursor::Name;
use crate::error::Result;
use crate::lexer::Class;
use crate::limits::NESTING_MAX;
use crate::member_id::{ID_MAX, Numbering, hashed_id};
use crate::preprocess::MAIN_FILE;
use crate::value::Value;

/// The names and ids that a type's members have taken.
pub(super) struct Taken {
    names: HashSet<String>,
    ids: HashSet<u32>,
    numbering: Numbering,
}

impl Taken {
    /// Those of a structure's bases.
    pub(super) fn of_struct(set: &TypeSet, structure: &Struct) -> Self {
        let (names, ids) = set.members(structure).into_iter().map(|member| (member.name.clone(), member.id)).unzip();
        Self { names, ids, numbering: Numbering::of_struct(set, structure) }
    }

    pub(super) fn inherit_names<'a>(&mut self, members: impl Iterator<Item = &'a Member>) {
        self.names.extend(members.map(|member| member.name.clone()));
    }
}

impl Parser<'_> {
    fn note_ownership(&mut self, id: TypeId, name: &Name) {
        let is_own = |file: u32| self.templates.instantiated_in.unwrap_or(file) == MAIN_FILE;
        if is_own(name.at.file) && !self.defined_at.get(&id).is_some_and(|earlier| is_own(earlier.file)) {
            self.declared.own.push(id);
        }
    }

    pub(super) fn structure(&mut self, id: TypeId, name: &Name, annotations: &Annotations) -> Result<Kind> {
        self.note_ownership(id, name);
        let base = self.eat(":").then(|| self.base()).transpose()?;
        let usual = base.map_or(self.defaults.extensibility, |(_, extensibility)| extensibility);
        let mut structure = Struct::default()
            .with_extensibility(self.extensibility(annotations)?.unwrap_or(usual))
            .with_base(base.map(|(id, _)| id))
            .with_nested(self.is_nested(annotations)?)
            .with_hashed_ids(self.hashed_ids(annotations)?);
        let mut taken = Taken::of_struct(&self.declared.set, &structure);
        self.expect("{")?;
        self.inside(name, |parser| {
            while !parser.peek().is("}") && parser.peek().class != Class::End {
                if !parser.eat(";") {
                    structure.members.extend(parser.members(Annotations::default(), &mut taken)?);
                }
            }
            parser.expect("}")
        })?;
        Ok(Kind::Struct(structure))
    }

    fn base(&mut self) -> Result<(TypeId, Extensibility)> {
        let (at, ty) = (self.peek().at, self.type_spec()?);
        let set = &self.declared.set;
        let as_struct = |id: TypeId| if let Kind::Struct(base) = &set.get(id).kind { Some(base) } else { None };
        let found = if let Type::Named(id) = set.resolve(&ty) { Some(*id).zip(as_struct(*id)) } else { None };
        let (id, base) = found.ok_or_else(|| self.error(at, "a base must be a struct that is already defined"))?;
        if std::iter::successors(Some(base), |base| as_struct(base.base?)).count() >= NESTING_MAX {
            return Err(self.error(at, format!("bases nest deeper than the limit of {NESTING_MAX}")));
        }
        Ok((id, base.extensibility))
    }

    /// One declaration, with its `;`.
    pub(super) fn members(&mut self, mut annotations: Annotations, taken: &mut Taken) -> Result<Vec<Member>> {
        annotations.extend(self.annotations()?);
        let defines_type = self.starts_constructed_type();
        let element = self.member_type(&annotations)?;
        if defines_type && self.eat(";") {
            return Ok(Vec::new());
        }
        annotations.extend(self.annotations()?);
        let (start, mut declarators) = (self.cursor.index, Vec::new());
        while declarators.is_empty() || self.eat(",") {
            // Connext's older spelling of `@external`.
            let is_pointer = self.eat("*");
            declarators.push((self.declarator(&element)?, is_pointer));
        }
        self.expect(";")?;
        annotations.inherit(Some(&self.notes(start..self.cursor.index)));
        annotations.inherit(self.annotations_of_alias(&element).map(Annotations::for_members).as_ref());
        let mut members = Vec::new();
        for ((name, ty), is_pointer) in declarators {
            let member = self.member(&name, ty, &annotations, taken)?;
            if self.flag(&annotations, "nonserialized")? != Some(true) {
                let is_external = member.external || is_pointer;
                members.push(member.with_external(is_external));
            }
        }
        Ok(members)
    }

    fn member(&mut self, name: &Name, ty: Type, annotations: &Annotations, taken: &mut Taken) -> Result<Member> {
        let hash_id = match annotations.get("hashid") {
            Some(hash) if !hash.value.is_empty() => match self.argument(hash, &Type::String { bound: None })? {
                Value::Text(text) => Some(text.to_string()),
                _ => None,
            },
            hash => hash.map(|_| String::new()),
        };
        let id = match (self.number(annotations, "id", 0..=ID_MAX.into())?, hash_id.as_deref()) {
            (Some(_), Some(_)) => return Err(self.error(name.at, "a member cannot have both `@id` and `@hashid`")),
            (Some(id), None) => id as u32,
            (None, None) => taken.numbering.implicit(&name.text),
            (None, Some("")) => hashed_id(&name.text),
            (None, Some(text)) => hashed_id(text),
        };
        let member = Member::new(&name.text, id, ty.clone())
            .with_key(self.flag(annotations, "key")? == Some(true))
            .with_optional(self.flag(annotations, "optional")? == Some(true))
            .with_must_understand(self.flag(annotations, "mustunderstand")? == Some(true))
            .with_external(self.flag(annotations, "external")?.or(self.flag(annotations, "shared")?) == Some(true))
            .with_try_construct(self.try_construct(annotations)?)
            .with_default(self.default_value(annotations, &ty))
            .with_hash_id(hash_id);
        taken.numbering.pass(id);
        let fault = if !taken.names.insert(name.text.clone()) {
            "is declared twice".into()
        } else if !taken.ids.insert(id) {
            format!("has the id {id}, as an earlier one does")
        } else if id > ID_MAX {
            format!("would get an id above {ID_MAX}")
        } else if member.key && member.optional {
            "cannot be both a key and optional".into()
        } else {
            return Ok(member);
        };
        Err(self.error(name.at, format!("the member `{}` {fault}", name.text)))
    }

    fn default_value(&mut self, annotations: &Annotations, ty: &Type) -> Option<Literal> {
        let annotation = annotations.get("default")?;
        // ROS 2 gives arrays a default in a string, in Python's syntax.
        if matches!(self.declared.set.resolve(ty), Type::Array { .. } | Type::Sequence { .. }) {
            return None;
        }
        match self.argument(annotation, ty) {
            Ok(Value::Boolean(value)) => Some(Literal::Boolean(value)),
            Ok(Value::Float(value)) => Some(Literal::Float(value)),
            Ok(Value::Text(text)) => Some(Literal::String(text.to_string())),
            Ok(value) => value.ordinal().map(Literal::Integer),
            Err(error) => {
                self.sources.warn(annotation.at, format!("this `@default` is ignored: {}", error.cause()));
                None
            }
        }
    }

    pub(super) fn union(&mut self, id: TypeId, name: &Name, annotations: &Annotations) -> Result<Kind> {
        self.note_ownership(id, name);
        let extensibility = self.extensibility(annotations)?.unwrap_or(self.defaults.extensibility);
        let (nested, hashed_ids) = (self.is_nested(annotations)?, self.hashed_ids(annotations)?);
        let numbering = Numbering::of_union(extensibility, hashed_ids);
        let mut taken = Taken { names: HashSet::new(), ids: HashSet::new(), numbering };
        self.inside(name, |parser| {
            let (discriminator, discriminator_is_key) = parser.discriminator()?;
            let (mut cases, mut used) = (Vec::new(), HashSet::new());
            while cases.is_empty() || !parser.eat("}") {
                if !parser.eat(";") {
                    cases.push(parser.case(&discriminator, &mut used, &mut taken)?);
                }
            }
            Ok(Kind::Union(
                Union::new(discriminator, cases)
                    .with_extensibility(extensibility)
                    .with_key(discriminator_is_key)
                    .with_nested(nested)
                    .with_hashed_ids(hashed_ids),
            ))
        })
    }

    /// From `switch` to `{`.
    fn discriminator(&mut self) -> Result<(Type, bool)> {
        self.expect("switch")?;
        self.expect("(")?;
        let mut annotations = self.annotations()?;
        let (at, ty) = (self.peek().at, self.member_type(&annotations)?);
        let is_discrete = match self.declared.set.resolve(&ty) {
            Type::Primitive(primitive) => {
                !matches!(primitive, Primitive::Float32 | Primitive::Float64 | Primitive::Float128)
            }
            Type::Named(id) => matches!(self.declared.set.get(*id).kind, Kind::Enum(_) | Kind::Bitmask(_)),
            _ => false,
        };
        if !is_discrete {
            return Err(self.error(at, "a discriminator must be an integer, a character, a boolean or an enum"));
        }
        self.expect(")")?;
        annotations.extend(self.notes(self.cursor.index - 2..self.cursor.index + 1));
        self.expect("{")?;
        Ok((ty, self.flag(&annotations, "key")? == Some(true)))
    }

    /// `used` holds the labels so far, with `None` for `default`.
    fn case(&mut self, discriminator: &Type, used: &mut HashSet<Option<i64>>, taken: &mut Taken) -> Result<Case> {
        let annotations = self.annotations()?;
        let mut labels = Vec::new();
        while self.peek().is("case") || self.peek().is("default") {
            let keyword = self.advance();
            let value = if keyword.is("case") { self.value_of_type(discriminator)?.ordinal() } else { None };
            let label = value.map(|number| number as i64);
            if !used.insert(label) {
                return Err(self.error(keyword.at, "the union already has this label"));
            }
            labels.push(label);
            self.expect(":")?;
        }
        if labels.is_empty() {
            return Err(self.expected("`case` or `default`"));
        }
        let at = self.peek().at;
        let Ok([member]) = <[Member; 1]>::try_from(self.members(annotations, taken)?) else {
            return Err(self.error(at, "a case must have exactly one member"));
        };
        let member = member.with_key(false).with_optional(false);
        Ok(Case::new(labels.iter().flatten().copied().collect(), member).with_default(labels.contains(&None)))
    }
}
