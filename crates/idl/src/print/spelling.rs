//! How IDL writes names, types and text.

use trunkline_types::{Primitive, Type, TypeSet};

use crate::parse::RESERVED;

const OTHER_KEYWORDS: &str = "abstract alias any attribute bitfield bitmask bitset component connector consumes \
    context custom default emits eventtype exception factory false finder fixed getraises getter home import in inout \
    int16 int32 int64 int8 interface local manages map mirrorport module multiple native object oneway out port \
    porttype primarykey private provides public publishes raises readonly sequence setraises setter string supports \
    true truncatable typeid typename typeprefix uint16 uint32 uint64 uint8 uses valuebase valuetype void wstring";

/// A type's name for a message.
pub fn type_name(set: &TypeSet, ty: &Type) -> String {
    spell(ty, &mut |ty| if let Type::Named(id) = ty { set.get(*id).name.clone() } else { "array".into() })
}

/// `name_of` names what IDL cannot write out in place: a named type or an array.
pub fn spell(ty: &Type, name_of: &mut dyn FnMut(&Type) -> String) -> String {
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

pub fn primitive_name(primitive: Primitive) -> &'static str {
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
pub fn identifier(name: &str) -> String {
    let name: String = name.chars().map(|c| if c.is_alphanumeric() { c } else { '_' }).collect();
    let is_keyword = RESERVED.into_iter().chain(OTHER_KEYWORDS.split(' ')).any(|word| word.eq_ignore_ascii_case(&name));
    if is_keyword || !name.starts_with(char::is_alphabetic) { format!("_{name}") } else { name }
}

pub fn absolute(name: &str) -> String {
    name.split("::").map(|part| format!("::{}", identifier(part))).collect()
}

pub fn quoted(text: &str, quote: char) -> String {
    let escape = |c: char| match c {
        '\\' | '"' | '\'' => format!("\\{c}"),
        _ if c.is_control() => format!("\\x{:02x}", u32::from(c)),
        _ => c.into(),
    };
    format!("{quote}{}{quote}", text.chars().map(escape).collect::<String>())
}
