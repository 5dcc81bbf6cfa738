//! Declares a name to have a type, and defines on the way the sequences, maps and arrays that it needs.
//!
//! The library works out the same layout from the IDL (`crates/capi/src/values/layout.rs`).

use trunkline_types::{Kind, Member, Type};

use super::{Generator, literals};

fn sizes(dimensions: &[u32]) -> String {
    dimensions.iter().map(|size| format!("[{size}]")).collect()
}

fn joined(ty: &str, name: &str) -> String {
    format!("{ty}{}{name}", if ty.ends_with('*') { "" } else { " " })
}

impl Generator<'_> {
    pub fn declarator(&mut self, ty: &Type, name: &str) -> String {
        match ty {
            Type::Array { element, dimensions } => self.declarator(element, &format!("{name}{}", sizes(dimensions))),
            _ => joined(&self.type_name(ty), name),
        }
    }

    /// The type of a member, as what stands before and after its name.
    pub fn member_type(&mut self, member: &Member) -> (String, String) {
        let is_text = matches!(self.set.resolve(&member.ty), Type::String { .. } | Type::WString { .. });
        let declared = if (member.optional || member.external) && !is_text {
            self.pointer(&member.ty, "@")
        } else {
            self.declarator(&member.ty, "@")
        };
        let (before, after) = declared.split_once('@').unwrap_or_default();
        (before.into(), after.into())
    }

    /// C has no pointer to an array of a struct that is still being defined. That points to the first element.
    fn pointer(&mut self, ty: &Type, name: &str) -> String {
        let mut cell = ty;
        while let Type::Array { element, .. } = self.set.resolve(cell) {
            cell = element;
        }
        let is_unfinished = matches!(self.set.resolve(cell), Type::Named(id)
            if matches!(self.set.get(*id).kind, Kind::Struct(_) | Kind::Union(_)) && !self.finished.contains(id));
        joined(&self.type_name(if is_unfinished { cell } else { ty }), &format!("*{name}"))
    }

    fn type_name(&mut self, ty: &Type) -> String {
        match ty {
            Type::Primitive(primitive) => literals::primitive(*primitive).into(),
            Type::String { .. } => "const char *".into(),
            Type::WString { .. } => "const tl_wchar *".into(),
            Type::Named(id) => {
                if !matches!(self.set.get(*id).kind, Kind::Struct(_) | Kind::Union(_)) {
                    self.define(*id);
                }
                self.types[id].clone()
            }
            _ => self.anonymous(ty),
        }
    }

    /// A name for a type that is the same in every file. Bounds make no difference to C.
    fn word(&self, ty: &Type) -> String {
        match ty {
            Type::Primitive(primitive) => literals::primitive(*primitive).trim_start_matches("tl_").into(),
            Type::String { .. } => "string".into(),
            Type::WString { .. } => "wstring".into(),
            Type::Named(id) => self.types[id].clone(),
            Type::Sequence { element, .. } => format!("sequence_{}", self.word(element)),
            Type::Map { key, value, .. } => format!("map_{}_to_{}", self.word(key), self.word(value)),
            Type::Array { element, dimensions } => {
                let sizes: Vec<_> = dimensions.iter().map(u32::to_string).collect();
                format!("array_{}_{}", sizes.join("x"), self.word(element))
            }
        }
    }

    fn anonymous(&mut self, ty: &Type) -> String {
        let shape = unbounded(ty);
        if let Some(name) = self.anonymous.get(&shape) {
            return name.clone();
        }
        let name = self.globals.take_own(format!("tl_{}", self.word(ty)));
        self.anonymous.insert(shape, name.clone());
        let list =
            |buffer: String| format!("typedef struct {name} {{\n    uint32_t length;\n    {buffer};\n}} {name};");
        let text = match ty {
            Type::Sequence { element, .. } => list(self.pointer(element, "buffer")),
            Type::Map { key, value, .. } => {
                let entry = self.globals.take_own(format!("{name}_entry"));
                self.entries.push((entry.clone(), (**key).clone(), (**value).clone()));
                format!("typedef struct {entry} {entry};\n{}", list(format!("{entry} *buffer")))
            }
            _ => format!("typedef {};", self.declarator(ty, &name)),
        };
        self.emit(&name, &text);
        name
    }
}

fn unbounded(ty: &Type) -> Type {
    let inner = |ty: &Type| Box::new(unbounded(ty));
    match ty {
        Type::String { .. } => Type::String { bound: None },
        Type::WString { .. } => Type::WString { bound: None },
        Type::Primitive(trunkline_types::Primitive::Byte) => Type::Primitive(trunkline_types::Primitive::UInt8),
        Type::Sequence { element, .. } => Type::Sequence { element: inner(element), bound: None },
        Type::Map { key, value, .. } => Type::Map { key: inner(key), value: inner(value), bound: None },
        Type::Array { element, dimensions } => Type::Array { element: inner(element), dimensions: dimensions.clone() },
        Type::Primitive(_) | Type::Named(_) => ty.clone(),
    }
}
