//! The C of each kind of named type, and of constants.

use trunkline_types::{Bitmask, Bitset, Enum, Kind, Member, Primitive, Type, TypeId};

use super::names::Namespace;
use super::{Generator, literals};
use crate::parse::Constant;
use crate::value::Value;

/// An enumerator can be an array's size and a case's label in C, but has only the range of an `int`.
fn integers(ty: &str, values: impl IntoIterator<Item = (String, i128)>) -> String {
    let (small, large): (Vec<_>, Vec<_>) = values.into_iter().partition(|(_, value)| i32::try_from(*value).is_ok());
    let listed: Vec<_> = small.iter().map(|(name, value)| format!("{name} = {}", literals::integer(*value))).collect();
    let list = match &listed[..] {
        [] => None,
        [only] => Some(format!("enum {{ {only} }};")),
        _ => Some(format!("enum {{\n    {}\n}};", listed.join(",\n    "))),
    };
    let others = large.iter().map(|(name, value)| format!("static const {ty} {name} = {};", literals::integer(*value)));
    list.into_iter().chain(others).collect::<Vec<_>>().join("\n")
}

impl Generator<'_> {
    pub fn define(&mut self, id: TypeId) {
        if !self.begun.insert(id) {
            return;
        }
        let (set, name) = (self.set, self.types[&id].clone());
        let text = match &set.get(id).kind {
            Kind::Forward => return,
            Kind::Alias(ty) => format!("typedef {};", self.declarator(ty, &name)),
            Kind::Struct(structure) => format!("struct {name} {{\n{}}};", self.members(&set.members(structure), 1)),
            Kind::Union(union) => {
                let members: Vec<_> = union.cases.iter().map(|case| &case.member).collect();
                let discriminator = self.declarator(&union.discriminator, "_d");
                format!(
                    "struct {name} {{\n    {discriminator};\n    union {{\n{}    }} _u;\n}};",
                    self.members(&members, 2)
                )
            }
            Kind::Enum(enumeration) => self.enumeration(id, &name, enumeration),
            Kind::Bitmask(mask) => self.bitmask(id, &name, mask),
            Kind::Bitset(bitset) => self.bitset(&name, bitset),
        };
        self.finished.insert(id);
        self.emit(&name, &text);
    }

    fn members(&mut self, members: &[&Member], depth: usize) -> String {
        let indent = "    ".repeat(depth);
        if members.is_empty() {
            return format!("{indent}char _unused;\n");
        }
        let types: Vec<_> = members.iter().map(|member| self.member_type(member)).collect();
        // In C++ a member may not hide a type that its struct uses.
        let used = types.iter().flat_map(|(before, _)| before.split([' ', '*'])).map(String::from);
        let mut names = Namespace(used.collect());
        let line = |(member, (before, after)): (&&Member, &(String, String))| {
            let note = if member.key {
                " /* key */"
            } else if member.optional {
                " /* optional */"
            } else {
                ""
            };
            format!("{indent}{before}{}{after};{note}\n", names.take_member(&member.name))
        };
        members.iter().zip(&types).map(line).collect()
    }

    /// An enumerator or a flag is named in the scope around its type.
    fn beside(&mut self, id: TypeId, name: &str) -> String {
        let scope = self.set.get(id).name.rsplit_once("::").map_or(String::new(), |(scope, _)| format!("{scope}::"));
        self.globals.take_global(&(scope + name))
    }

    fn enumeration(&mut self, id: TypeId, name: &str, enumeration: &Enum) -> String {
        let is_signed = enumeration.bit_bound > 16 || enumeration.literals.iter().any(|literal| literal.value < 0);
        let values: Vec<_> =
            enumeration.literals.iter().map(|one| (self.beside(id, &one.name), one.value.into())).collect();
        format!("typedef {} {name};\n{}", literals::holder(enumeration.bit_bound, is_signed), integers(name, values))
    }

    fn bitmask(&mut self, id: TypeId, name: &str, mask: &Bitmask) -> String {
        let flags: Vec<_> = mask.flags.iter().map(|flag| (self.beside(id, &flag.name), 1 << flag.position)).collect();
        format!("typedef {} {name};\n{}", literals::holder(mask.bit_bound, false), integers(name, flags))
    }

    fn bitset(&mut self, name: &str, bitset: &Bitset) -> String {
        let bits = bitset.fields.iter().map(|field| field.position + u16::from(field.bits)).max().unwrap_or(0);
        let mut text = format!("typedef {} {name};", literals::holder(bits, false));
        for field in bitset.fields.iter().filter(|field| !field.name.is_empty() && field.bits > 0) {
            let (shift, mask) = (field.position, format!("{:#x}ULL", u64::MAX >> (64 - field.bits)));
            let get = self.globals.take_global(&format!("{name}_{}", field.name));
            let with = self.globals.take_global(&format!("{name}_with_{}", field.name));
            text += &format!(
                "\nstatic inline uint64_t {get}({name} tl_set) {{ return ((uint64_t)tl_set >> {shift}) & {mask}; }}\n\
                 static inline {name} {with}({name} tl_set, uint64_t tl_bits) {{\n    \
                 return ({name})((tl_set & ~({mask} << {shift})) | ((tl_bits & {mask}) << {shift}));\n}}"
            );
        }
        text
    }

    pub fn constant(&mut self, constant: &Constant) {
        let (name, resolved) = (self.globals.take_global(&constant.name), self.set.resolve(&constant.ty));
        let primitive = if let Type::Primitive(primitive) = resolved { Some(*primitive) } else { None };
        let ty = primitive.map_or("double", literals::primitive);
        let text = match (&constant.value, resolved) {
            (Value::Text(text), Type::WString { .. }) => {
                format!("static const tl_wchar {name}[] = {};", literals::wide_string(text))
            }
            (Value::Text(text), _) => format!("static const char {name}[] = {};", literals::string(text.as_bytes())),
            (Value::Float(value), _) => format!("static const {ty} {name} = {};", literals::float(*value, primitive)),
            (Value::Boolean(value), _) => format!("static const bool {name} = {value};"),
            (Value::Character(letter), Type::Primitive(Primitive::Char8)) => {
                format!("enum {{ {name} = {} }};", literals::character(*letter as u8))
            }
            (other, _) => {
                let ty = primitive.map_or("uint64_t", literals::primitive);
                integers(ty, [(name.clone(), other.ordinal().unwrap_or_default())])
            }
        };
        self.emit(&name, &text);
    }
}
