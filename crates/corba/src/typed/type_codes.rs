//! The TypeCode of a type that IDL declares.

use std::collections::HashMap;

use trunkline_giop::limits::TYPE_NESTING_MAX;
use trunkline_giop::{Kind, TypeCode, TypeCodeBuilder, TypeNumber};
use trunkline_idl::{IdlFile, corba};
use trunkline_types::{Kind as Declared, Primitive, Type, TypeId};

const PUBLIC: i64 = 1;

pub(super) fn type_code(file: &IdlFile, ty: &Type) -> Result<TypeCode, String> {
    let mut translator = Translator { file, builder: TypeCodeBuilder::default(), known: HashMap::new(), depth: 0 };
    let root = translator.translate(ty)?;
    Ok(translator.builder.finish(root))
}

struct Translator<'a> {
    file: &'a IdlFile,
    builder: TypeCodeBuilder,
    known: HashMap<TypeId, TypeNumber>,
    depth: usize,
}

fn primitive(primitive: Primitive) -> Kind {
    match primitive {
        Primitive::Boolean => Kind::Boolean,
        Primitive::Byte | Primitive::Int8 | Primitive::UInt8 => Kind::Octet,
        Primitive::Int16 => Kind::Short,
        Primitive::UInt16 => Kind::UShort,
        Primitive::Int32 => Kind::Long,
        Primitive::UInt32 => Kind::ULong,
        Primitive::Int64 => Kind::LongLong,
        Primitive::UInt64 => Kind::ULongLong,
        Primitive::Float32 => Kind::Float,
        Primitive::Float64 => Kind::Double,
        Primitive::Float128 => Kind::LongDouble,
        Primitive::Char8 => Kind::Char,
        Primitive::Char16 => Kind::WChar,
    }
}

impl Translator<'_> {
    fn translate(&mut self, ty: &Type) -> Result<TypeNumber, String> {
        if self.depth == TYPE_NESTING_MAX {
            return Err(format!("a type is nested more than {TYPE_NESTING_MAX} levels deep"));
        }
        self.depth += 1;
        let none = TypeNumber::of(Kind::Null);
        let number = match ty {
            Type::Primitive(kind) => TypeNumber::of(primitive(*kind)),
            Type::String { bound } => self.builder.collection(Kind::String, none, bound.unwrap_or(0)),
            Type::WString { bound } => self.builder.collection(Kind::WString, none, bound.unwrap_or(0)),
            Type::Sequence { element, bound } => {
                let element = self.translate(element)?;
                self.builder.collection(Kind::Sequence, element, bound.unwrap_or(0))
            }
            Type::Array { element, dimensions } => {
                let element = self.translate(element)?;
                dimensions.iter().rfold(element, |inner, length| self.builder.collection(Kind::Array, inner, *length))
            }
            Type::Map { .. } => return Err("CORBA has no maps".into()),
            Type::Named(id) => self.known.get(id).copied().map_or_else(|| self.named(*id), Ok)?,
        };
        self.depth -= 1;
        Ok(number)
    }

    fn declare(&mut self, id: TypeId, kind: Kind) -> TypeNumber {
        let (set, _, corba) = corba::parts(self.file);
        let scoped = &set.get(id).name;
        let number = self.builder.declare(kind, &corba.repository_id(scoped), scoped.rsplit("::").next().unwrap_or(""));
        self.known.insert(id, number);
        number
    }

    fn around(&mut self, id: TypeId, kind: Kind, content: &Type) -> Result<TypeNumber, String> {
        let (number, content) = (self.declare(id, kind), self.translate(content)?);
        self.builder.set_content(number, content);
        Ok(number)
    }

    fn named(&mut self, id: TypeId) -> Result<TypeNumber, String> {
        let set = corba::parts(self.file).0;
        Ok(match &set.get(id).kind {
            Declared::Alias(target) => self.around(id, Kind::Alias, target)?,
            Declared::Struct(structure) => {
                let number = self.declare(id, Kind::Struct);
                for member in set.members(structure) {
                    let ty = self.translate(&member.ty)?;
                    self.builder.add_member(number, &member.name, ty);
                }
                number
            }
            Declared::Union(union) => {
                let number = self.around(id, Kind::Union, &union.discriminator)?;
                for case in &union.cases {
                    let ty = self.translate(&case.member.ty)?;
                    for label in case.labels.iter().copied().map(Some).chain(case.is_default.then_some(None)) {
                        self.builder.add_case(number, label, &case.member.name, ty);
                    }
                }
                number
            }
            Declared::Enum(enumeration) => {
                let (number, none) = (self.declare(id, Kind::Enum), TypeNumber::of(Kind::Null));
                enumeration.literals.iter().for_each(|literal| self.builder.add_member(number, &literal.name, none));
                number
            }
            Declared::Forward => self.of_corba(id)?,
            Declared::Bitmask(_) | Declared::Bitset(_) => return Err("CORBA has no bitmasks or bitsets".into()),
        })
    }

    /// What DDS has no type for.
    fn of_corba(&mut self, id: TypeId) -> Result<TypeNumber, String> {
        let (set, classes, corba) = corba::parts(self.file);
        let name = &*set.get(id).name;
        if let Some(content) = corba.boxes.get(&id) {
            return self.around(id, Kind::ValueBox, content);
        } else if let Some(class) = classes.get(&id) {
            class.fault.as_ref().map_or(Ok(()), |fault| Err(format!("{name}: {fault}")))?;
            let number = match class.base {
                Some(base) => self.around(id, Kind::Value, &Type::Named(base))?,
                None => self.declare(id, Kind::Value),
            };
            for member in &class.state.members {
                let ty = self.translate(&member.ty)?;
                self.builder.add_case(number, Some(PUBLIC), &member.name, ty);
            }
            return Ok(number);
        }
        let fixed = || {
            let (digits, scale) = name.strip_prefix("fixed<")?.strip_suffix('>')?.split_once(',')?;
            digits.parse().ok().zip(scale.parse().ok())
        };
        match (name.trim_start_matches("CORBA::"), fixed()) {
            (_, Some((digits, scale))) => Ok(self.builder.fixed(digits, scale)),
            ("any", _) => Ok(TypeNumber::of(Kind::Any)),
            ("TypeCode", _) => Ok(TypeNumber::of(Kind::TypeCode)),
            ("Object", _) => Ok(self.builder.declare(Kind::Objref, "IDL:omg.org/CORBA/Object:1.0", "Object")),
            _ if corba.interfaces.contains_key(name) => Ok(self.declare(id, Kind::Objref)),
            _ => Err(format!("the layout of its type {name} is unknown")),
        }
    }
}
