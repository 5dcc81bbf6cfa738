//! Writes a type as IDL that reads back as the same type.

use std::collections::HashSet;

use trunkline_types::{
    DynamicType, Extensibility, Kind, Literal, Member, Primitive, Struct, TryConstruct, Type, TypeId, TypeSet, Union,
};

use crate::graph::{self, Reach};
use crate::member_id::Numbering;
use crate::parse::RESERVED;

const OTHER_KEYWORDS: &str = "abstract alias any attribute bitfield bitmask bitset component connector consumes \
    context custom default emits eventtype exception factory false finder fixed getraises getter home import in inout \
    int16 int32 int64 int8 interface local manages map mirrorport module multiple native object oneway out port \
    porttype primarykey private provides public publishes raises readonly sequence setraises setter string supports \
    true truncatable typeid typename typeprefix uint16 uint32 uint64 uint8 uses valuebase valuetype void wstring";

/// The IDL of `ty` and of all that it refers to.
pub fn to_idl(ty: &DynamicType) -> String {
    let set = ty.set();
    let mut printer = Printer {
        set,
        text: String::new(),
        open: Vec::new(),
        declared: HashSet::new(),
        defined: HashSet::new(),
        arrays: 0,
    };
    for id in graph::in_order(set, graph::in_order(set, [ty.root()], Reach::All), Reach::Always) {
        printer.define(id);
    }
    printer.enter(&[]);
    printer.text
}

/// A type's name for a message.
pub fn type_name(set: &TypeSet, ty: &Type) -> String {
    spell(ty, &mut |ty| if let Type::Named(id) = ty { set.get(*id).name.clone() } else { "array".into() })
}

/// `name_of` names what IDL cannot write out in place: a named type or an array.
fn spell(ty: &Type, name_of: &mut dyn FnMut(&Type) -> String) -> String {
    let bounded = |bound: &Option<u32>| bound.map_or(String::new(), |bound| format!(", {bound}"));
    let text = match ty {
        Type::Primitive(primitive) => primitive_name(*primitive).into(),
        Type::String { bound } => bound.map_or("string".into(), |bound| format!("string<{bound}>")),
        Type::WString { bound } => bound.map_or("wstring".into(), |bound| format!("wstring<{bound}>")),
        Type::Sequence { element, bound } => format!("sequence<{}{}>", spell(element, name_of), bounded(bound)),
        Type::Map { key, value, bound } => {
            format!("map<{}, {}{}>", spell(key, name_of), spell(value, name_of), bounded(bound))
        }
        Type::Array { .. } | Type::Named(_) => name_of(ty),
    };
    text.replace(">>", "> >")
}

fn primitive_name(primitive: Primitive) -> &'static str {
    match primitive {
        Primitive::Boolean => "boolean",
        Primitive::Byte => "octet",
        Primitive::Int8 => "int8",
        Primitive::UInt8 => "uint8",
        Primitive::Int16 => "short",
        Primitive::UInt16 => "unsigned short",
        Primitive::Int32 => "long",
        Primitive::UInt32 => "unsigned long",
        Primitive::Int64 => "long long",
        Primitive::UInt64 => "unsigned long long",
        Primitive::Float32 => "float",
        Primitive::Float64 => "double",
        Primitive::Float128 => "long double",
        Primitive::Char8 => "char",
        Primitive::Char16 => "wchar",
    }
}

/// A name from the network may hold anything, so what no identifier can hold becomes an underscore.
fn identifier(name: &str) -> String {
    let name: String = name.chars().map(|c| if c.is_alphanumeric() { c } else { '_' }).collect();
    let is_keyword = RESERVED.into_iter().chain(OTHER_KEYWORDS.split(' ')).any(|word| word.eq_ignore_ascii_case(&name));
    if is_keyword || !name.starts_with(char::is_alphabetic) { format!("_{name}") } else { name }
}

fn absolute(name: &str) -> String {
    name.split("::").map(|part| format!("::{}", identifier(part))).collect()
}

fn quoted(text: &str, quote: char) -> String {
    let escape = |c: char| match c {
        '\\' | '"' | '\'' => format!("\\{c}"),
        _ if c.is_control() => format!("\\x{:02x}", u32::from(c)),
        _ => c.into(),
    };
    format!("{quote}{}{quote}", text.chars().map(escape).collect::<String>())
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
