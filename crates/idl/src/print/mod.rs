//! Writes a type as IDL that reads back as the same type.

mod spelling;

use std::collections::HashSet;

use trunkline_types::{
    DynamicType, Extensibility, Kind, Literal, Member, Primitive, Struct, TryConstruct, Type, TypeId, TypeSet, Union,
};

use crate::graph::{self, Reach};
use crate::member_id::Numbering;
use spelling::{absolute, identifier, primitive_name, quoted, spell};

pub use spelling::type_name;

/// The IDL of `ty` and of all that it refers to.
pub fn to_idl(ty: &DynamicType) -> String {
    all_to_idl(ty.set(), &[ty.root()])
}

/// The IDL of several types of one set, with what they share written once.
#[doc(hidden)]
pub fn all_to_idl(set: &TypeSet, roots: &[TypeId]) -> String {
    let mut printer = Printer {
        set,
        text: String::new(),
        open: Vec::new(),
        declared: HashSet::new(),
        defined: HashSet::new(),
        arrays: 0,
    };
    for id in graph::in_order(set, graph::in_order(set, roots.iter().copied(), Reach::All), Reach::Always) {
        printer.define(id);
    }
    printer.enter(&[]);
    printer.text
}

fn when(condition: bool, text: &str) -> &str {
    if condition { text } else { "" }
}

/// Always stated, since compilers differ on the default.
fn heading(extensibility: Extensibility, nested: bool, hashed_ids: bool) -> String {
    let extensibility = format!("{extensibility:?}").to_lowercase();
    format!("@{extensibility}{}{}\n", when(nested, " @nested"), when(hashed_ids, " @autoid(HASH)"))
}

fn body(lines: impl IntoIterator<Item = String>, separator: &str) -> String {
    let lines: Vec<String> = lines.into_iter().map(|line| format!("\n    {line}")).collect();
    format!("{{{}\n}};", lines.join(separator))
}

struct Printer<'a> {
    set: &'a TypeSet,
    text: String,
    open: Vec<&'a str>,
    declared: HashSet<TypeId>,
    defined: HashSet<TypeId>,
    /// How many arrays have needed a typedef.
    arrays: usize,
}

impl<'a> Printer<'a> {
    fn line(&mut self, line: &str) {
        self.text += &format!("{}{line}\n", "    ".repeat(self.open.len()));
    }

    fn enter(&mut self, modules: &[&'a str]) {
        while !modules.starts_with(&self.open) {
            self.open.pop();
            self.line("};");
        }
        for module in &modules[self.open.len()..] {
            self.line(&format!("module {} {{", identifier(module)));
            self.open.push(module);
        }
    }

    /// Writes what `text` makes of the type's short name, inside its modules.
    fn write(&mut self, id: TypeId, text: impl FnOnce(&mut Self, &str) -> String) {
        let mut modules: Vec<&str> = self.set.get(id).name.split("::").collect();
        let text = text(self, &identifier(modules.pop().unwrap_or_default()));
        self.enter(&modules);
        text.lines().for_each(|line| self.line(line));
    }

    fn define(&mut self, id: TypeId) {
        if !self.defined.insert(id) {
            return;
        }
        let kind = &self.set.get(id).kind;
        for used in graph::references(kind, Reach::All) {
            match &self.set.get(used).kind {
                Kind::Struct(_) | Kind::Union(_) if !self.declared.insert(used) => {}
                Kind::Struct(_) => self.write(used, |_, name| format!("struct {name};")),
                Kind::Union(_) => self.write(used, |_, name| format!("union {name};")),
                _ => self.define(used),
            }
        }
        self.declared.insert(id);
        self.write(id, |printer, name| printer.definition(name, kind));
    }

    fn definition(&mut self, name: &str, kind: &Kind) -> String {
        let enumerated = |extensibility: Extensibility, bit_bound: u16| {
            format!(
                "{}{}",
                when(bit_bound != 32, &format!("@bit_bound({bit_bound}) ")),
                heading(extensibility, false, false)
            )
        };
        match kind {
            Kind::Forward => format!("native {name};"),
            Kind::Alias(ty) => format!("typedef {};", self.declarator(ty, name)),
            Kind::Struct(structure) => self.structure(name, structure),
            Kind::Union(union) => self.union(name, union),
            Kind::Enum(enumeration) => {
                let literals = enumeration.literals.iter().zip(0..).map(|(literal, index)| {
                    let counts_up = literal.value == index
                        && enumeration.literals[..index as usize].last().is_none_or(|last| last.value == index - 1);
                    let (value, default) =
                        (format!("@value({}) ", literal.value), when(literal.is_default, "@default_literal "));
                    format!("{}{default}{}", when(!counts_up, &value), identifier(&literal.name))
                });
                format!(
                    "{}enum {name} {}",
                    enumerated(enumeration.extensibility, enumeration.bit_bound),
                    body(literals, ",")
                )
            }
            Kind::Bitmask(mask) => {
                let flags =
                    mask.flags.iter().map(|flag| format!("@position({}) {}", flag.position, identifier(&flag.name)));
                format!("{}bitmask {name} {}", enumerated(mask.extensibility, mask.bit_bound), body(flags, ","))
            }
            Kind::Bitset(bitset) => {
                let mut end = 0;
                let fields = bitset.fields.iter().map(|field| {
                    let follows =
                        std::mem::replace(&mut end, field.position.saturating_add(field.bits.into())) == field.position;
                    let (position, name) =
                        (format!("@position({}) ", field.position), format!(" {}", identifier(&field.name)));
                    let (position, name) = (when(!follows, &position), when(!field.name.is_empty(), &name));
                    format!("{position}bitfield<{}, {}>{name};", field.bits, primitive_name(field.holder))
                });
                format!("bitset {name} {}", body(fields, ""))
            }
        }
    }

    fn structure(&mut self, name: &str, structure: &Struct) -> String {
        let base = structure.base.map_or(String::new(), |base| format!(" : {}", absolute(&self.set.get(base).name)));
        let mut numbering = Numbering::of_struct(self.set, structure);
        let members = structure.members.iter().map(|member| self.member(member, &mut numbering));
        let heading = heading(structure.extensibility, structure.nested, structure.hashed_ids);
        format!("{heading}struct {name}{base} {}", body(members, ""))
    }

    fn union(&mut self, name: &str, union: &Union) -> String {
        let discriminator = self.reference(&union.discriminator);
        let mut numbering = Numbering::of_union(union.extensibility, union.hashed_ids);
        let cases = union.cases.iter().map(|case| {
            let label = |label: &i64| {
                format!("case {}: ", self.literal(&Literal::Integer((*label).into()), &union.discriminator))
            };
            let labels: String = case.labels.iter().map(label).collect();
            let member = self.member(&case.member, &mut numbering);
            format!("{labels}{}{member}", when(case.is_default, "default: "))
        });
        let (heading, key) =
            (heading(union.extensibility, union.nested, union.hashed_ids), when(union.discriminator_is_key, "@key "));
        format!("{heading}union {name} switch ({key}{discriminator}) {}", body(cases, ""))
    }

    fn member(&mut self, member: &Member, numbering: &mut Numbering) -> String {
        let id = match (numbering.id_to_state(member), member.hash_id.as_deref()) {
            (Some(id), _) => format!("@id({id}) "),
            (None, Some("")) => "@hashid ".into(),
            (None, Some(text)) => format!("@hashid({}) ", quoted(text, '"')),
            (None, None) => String::new(),
        };
        let default = member.default.as_ref().map(|value| format!("@default({}) ", self.literal(value, &member.ty)));
        [
            when(member.key, "@key "),
            &id,
            when(member.optional, "@optional "),
            when(member.must_understand, "@must_understand "),
            when(member.external, "@external "),
            when(member.try_construct == TryConstruct::UseDefault, "@try_construct(USE_DEFAULT) "),
            when(member.try_construct == TryConstruct::Trim, "@try_construct(TRIM) "),
            &default.unwrap_or_default(),
            &self.declarator(&member.ty, &identifier(&member.name)),
            ";",
        ]
        .concat()
    }

    fn literal(&self, value: &Literal, ty: &Type) -> String {
        let number = match value {
            Literal::Boolean(value) => i128::from(*value),
            Literal::Integer(number) => *number,
            Literal::Float(value) => return format!("{value:?}"),
            Literal::String(text) => return quoted(text, '"'),
        };
        let character = || Some(quoted(&char::from_u32(number.try_into().ok()?)?.to_string(), '\''));
        let named = match self.set.resolve(ty) {
            Type::Primitive(Primitive::Boolean) => Some(if number == 0 { "FALSE" } else { "TRUE" }.into()),
            Type::Primitive(Primitive::Char8) => character(),
            Type::Primitive(Primitive::Char16) => character().map(|literal| format!("L{literal}")),
            Type::Primitive(Primitive::UInt64) => Some((number as u64).to_string()),
            Type::Named(id) => self.enumerator(*id, number),
            _ => None,
        };
        named.unwrap_or_else(|| number.to_string())
    }

    fn enumerator(&self, id: TypeId, number: i128) -> Option<String> {
        let Kind::Enum(enumeration) = &self.set.get(id).kind else { return Some((number as u64).to_string()) };
        let literal = enumeration.literals.iter().find(|literal| i128::from(literal.value) == number)?;
        let scope = self.set.get(id).name.rsplit_once("::").map_or(String::new(), |(scope, _)| absolute(scope));
        Some(format!("{scope}::{}", identifier(&literal.name)))
    }

    fn declarator(&mut self, ty: &Type, name: &str) -> String {
        let Type::Array { element, dimensions } = ty else { return format!("{} {name}", self.reference(ty)) };
        let sizes: String = dimensions.iter().map(|size| format!("[{size}]")).collect();
        format!("{} {name}{sizes}", self.reference(element))
    }

    fn reference(&mut self, ty: &Type) -> String {
        spell(ty, &mut |ty| {
            if let Type::Named(id) = ty {
                return absolute(&self.set.get(*id).name);
            }
            self.arrays += 1;
            let name = format!("AnonymousArray{}", self.arrays);
            let typedef = format!("typedef {};", self.declarator(ty, &name));
            self.enter(&[]);
            self.line(&typedef);
            absolute(&name)
        })
    }
}
