//! The Rust name of each IDL name. It is the same wherever Rust allows that.

use std::collections::{HashMap, HashSet};

use trunkline_types::{Kind, TypeId, TypeSet};

const KEYWORDS: &str = "abstract as async await become box break const continue do dyn else enum extern false final \
    fn for gen if impl in let loop macro match mod move mut override priv pub ref return static struct trait true try \
    type typeof unsafe unsized use virtual where while yield";
/// Not even `r#` makes names of these.
const PATH_KEYWORDS: &str = "self Self super crate _";
const PRIMITIVES: &str = "bool char str f32 f64 i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize";

fn listed(list: &str, name: &str) -> bool {
    list.split(' ').any(|word| word == name)
}

/// Rust has lints against most letters beyond ASCII.
pub fn ascii(name: &str) -> String {
    name.chars().map(|c| if c.is_ascii() { c.into() } else { format!("u{:x}", u32::from(c)) }).collect()
}

/// The names taken in one module, struct or enum.
#[derive(Default)]
pub struct Namespace(HashSet<String>);

impl Namespace {
    /// `wanted`, with underscores after it until it is free.
    pub fn take(&mut self, wanted: &str) -> String {
        let mut name = ascii(wanted);
        // The derive's own names begin so.
        if name.starts_with("__") {
            name.insert(0, 'x');
        }
        while listed(PATH_KEYWORDS, &name) || !self.0.insert(name.clone()) {
            name.push('_');
        }
        if listed(KEYWORDS, &name) { format!("r#{name}") } else { name }
    }
}

/// Where each module, type and constant goes. A path is a list of Rust names from the root.
#[derive(Default)]
pub struct Layout {
    namespaces: HashMap<String, Namespace>,
    modules: HashMap<String, Vec<String>>,
    types: HashMap<TypeId, Vec<String>>,
}

fn split(scoped: &str) -> (&str, &str) {
    scoped.rsplit_once("::").unwrap_or(("", scoped))
}

impl Layout {
    /// Types choose before modules do, so a struct keeps its name when others are defined inside it.
    pub fn new(set: &TypeSet, is_class: impl Fn(TypeId) -> bool) -> Self {
        let mut layout = Self::default();
        let mut named = Vec::new();
        for (id, definition) in set.iter() {
            let (scope, name) = split(&definition.name);
            let wanted = match definition.kind {
                Kind::Forward if !is_class(id) => continue,
                // A tuple struct is a pattern too, and would capture a variable of its name in derived code.
                Kind::Bitmask(_) | Kind::Bitset(_) => {
                    let mut name = ascii(name);
                    name[..1].make_ascii_uppercase();
                    name
                }
                // The derive would take it for Rust's.
                Kind::Alias(_) if name == "String" => "String_".into(),
                _ => name.into(),
            };
            named.push((id, scope, layout.take(scope, &wanted)));
        }
        for (id, scope, name) in named {
            let path = [layout.module(scope), vec![name]].concat();
            layout.types.insert(id, path);
        }
        layout
    }

    fn take(&mut self, scope: &str, wanted: &str) -> String {
        let suffix = if listed(PRIMITIVES, wanted) { "_" } else { "" };
        self.namespaces.entry(scope.into()).or_default().take(&format!("{wanted}{suffix}"))
    }

    fn module(&mut self, scope: &str) -> Vec<String> {
        if !scope.is_empty() && !self.modules.contains_key(scope) {
            let (outer, name) = split(scope);
            let path = [self.module(outer), vec![self.take(outer, name)]].concat();
            self.modules.insert(scope.into(), path);
        }
        self.modules.get(scope).cloned().unwrap_or_default()
    }

    /// Constants are in capitals, since one in lower case would capture a variable too.
    pub fn place_constant(&mut self, scoped: &str) -> Vec<String> {
        let (scope, name) = split(scoped);
        [self.module(scope), vec![self.take(scope, &ascii(name).to_uppercase())]].concat()
    }

    /// The name of the trait for a class's operations.
    pub fn place_methods(&mut self, class: &str) -> String {
        let (scope, name) = split(class);
        self.take(scope, &format!("{name}Methods"))
    }

    pub fn path(&self, id: TypeId) -> &[String] {
        &self.types[&id]
    }

    /// How code in the module `from` names a type.
    pub fn reference(&self, id: TypeId, from: &[String]) -> String {
        let path = self.path(id);
        let shared = from.iter().zip(&path[..path.len() - 1]).take_while(|(a, b)| a == b).count();
        "super::".repeat(from.len() - shared) + &path[shared..].join("::")
    }

    pub fn has_name(&self, name: &str) -> bool {
        self.namespaces.values().any(|namespace| namespace.0.contains(name))
    }
}
