//! How Rust writes an IDL type, and what the derive must be told besides.

use trunkline_types::{Kind, Primitive, Type};

use super::Generator;

impl Generator<'_> {
    /// A name of the prelude, from `module` of the standard library.
    pub(super) fn standard(&self, module: &str, name: &str) -> String {
        if self.shadowed.contains(&name) { format!("::std::{module}::{name}") } else { name.into() }
    }

    pub(super) fn rust_type(&self, ty: &Type, from: &[String]) -> String {
        match ty {
            Type::Primitive(primitive) => self.primitive(*primitive),
            Type::String { .. } | Type::WString { .. } => self.standard("string", "String"),
            Type::Sequence { element, .. } => {
                format!("{}<{}>", self.standard("vec", "Vec"), self.rust_type(element, from))
            }
            Type::Array { element, dimensions } => {
                dimensions.iter().rfold(self.rust_type(element, from), |inner, size| format!("[{inner}; {size}]"))
            }
            Type::Map { key, value, .. } => {
                format!("::std::collections::BTreeMap<{}, {}>", self.rust_type(key, from), self.rust_type(value, from))
            }
            Type::Named(id) => self.layout.reference(*id, from),
        }
    }

    fn primitive(&self, primitive: Primitive) -> String {
        String::from(match primitive {
            Primitive::Boolean => "bool",
            Primitive::Byte | Primitive::UInt8 => "u8",
            Primitive::Int8 => "i8",
            Primitive::Int16 => "i16",
            Primitive::UInt16 => "u16",
            Primitive::Int32 => "i32",
            Primitive::UInt32 => "u32",
            Primitive::Int64 => "i64",
            Primitive::UInt64 => "u64",
            Primitive::Float32 => "f32",
            Primitive::Float64 => "f64",
            Primitive::Float128 => return format!("{}::LongDouble", self.library()),
            Primitive::Char8 | Primitive::Char16 => "char",
        })
    }

    /// The value of `#[dds(ty = "...")]`, or `None` if the Rust type says it all.
    pub(super) fn shape(&self, ty: &Type) -> Option<String> {
        let generic = |keyword: &str, parts: &[&Type], bound: Option<u32>| {
            let shapes: Vec<Option<String>> = parts.iter().map(|part| self.shape(part)).collect();
            let is_needed = bound.is_some() || shapes.iter().any(Option::is_some);
            let shapes = shapes.into_iter().map(|shape| shape.unwrap_or_else(|| "_".into()));
            let arguments: Vec<String> = shapes.chain(bound.map(|bound| bound.to_string())).collect();
            is_needed.then(|| format!("{keyword}<{}>", arguments.join(", ")))
        };
        match self.set.resolve(ty) {
            Type::Primitive(Primitive::UInt8) => Some("uint8".into()),
            Type::Primitive(Primitive::Char16) => Some("wchar".into()),
            Type::Primitive(_) | Type::Named(_) => None,
            Type::String { bound } => generic("string", &[], *bound),
            Type::WString { bound } => generic("wstring", &[], *bound).or_else(|| Some("wstring".into())),
            Type::Sequence { element, bound } => generic("sequence", &[element], *bound),
            Type::Map { key, value, bound } => generic("map", &[key, value], *bound),
            Type::Array { element, .. } if matches!(self.set.resolve(element), Type::Array { .. }) => {
                self.shape(element)
            }
            Type::Array { element, .. } => generic("array", &[element], None),
        }
    }

    /// Whether every map written out in `ty` can be a `BTreeMap`.
    pub(super) fn has_ordered_keys(&self, ty: &Type) -> bool {
        match ty {
            Type::Sequence { element, .. } | Type::Array { element, .. } => self.has_ordered_keys(element),
            Type::Map { key, value, .. } => self.is_ordered(key) && self.has_ordered_keys(value),
            _ => true,
        }
    }

    pub(super) fn is_ordered(&self, ty: &Type) -> bool {
        match self.set.resolve(ty) {
            Type::Primitive(Primitive::Float32 | Primitive::Float64 | Primitive::Float128) | Type::Map { .. } => false,
            Type::Primitive(_) | Type::String { .. } | Type::WString { .. } => true,
            Type::Sequence { element, .. } | Type::Array { element, .. } => self.is_ordered(element),
            Type::Named(id) => matches!(self.set.get(*id).kind, Kind::Enum(_) | Kind::Bitmask(_) | Kind::Bitset(_)),
        }
    }
}
