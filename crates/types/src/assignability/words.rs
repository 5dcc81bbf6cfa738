//! Names a type in an explanation.

use crate::{Kind, Primitive, Type, TypeSet};

pub(super) fn describe(set: &TypeSet, ty: &Type) -> String {
    match ty {
        Type::Primitive(Primitive::Byte) => "octet".into(),
        Type::Primitive(Primitive::Char8) => "char".into(),
        Type::Primitive(Primitive::Char16) => "wchar".into(),
        Type::Primitive(Primitive::Float32) => "float".into(),
        Type::Primitive(Primitive::Float64) => "double".into(),
        Type::Primitive(Primitive::Float128) => "long double".into(),
        Type::Primitive(other) => format!("{other:?}").to_lowercase(),
        Type::String { .. } => "string".into(),
        Type::WString { .. } => "wstring".into(),
        Type::Sequence { element, .. } => format!("sequence<{}>", describe(set, element)),
        Type::Array { element, dimensions } => {
            dimensions.iter().fold(describe(set, element), |words, length| format!("{words}[{length}]"))
        }
        Type::Map { key, value, .. } => format!("map<{}, {}>", describe(set, key), describe(set, value)),
        Type::Named(id) => {
            let definition = set.get(*id);
            let keyword = match definition.kind {
                Kind::Forward => "the undefined ",
                Kind::Alias(_) => "",
                Kind::Struct(_) => "struct ",
                Kind::Union(_) => "union ",
                Kind::Enum(_) => "enum ",
                Kind::Bitmask(_) => "bitmask ",
                Kind::Bitset(_) => "bitset ",
            };
            format!("{keyword}{}", definition.name)
        }
    }
}
