//! What only CORBA needs of a file: the operations of interfaces, and repository ids (CORBA 3.3, part 1, 14.7).

use std::collections::{BTreeMap, HashMap};

use trunkline_types::{Type, TypeId};

use super::Parser;
use super::cursor::{Name, unescaped};
use super::scope::outwards;
use super::value_type::Operation;
use crate::error::Result;
use crate::lexer::{Token, spell};

#[derive(Debug, Default)]
pub struct Corba {
    /// By scoped name.
    pub interfaces: BTreeMap<String, Interface>,
    /// What each boxed value type holds.
    pub boxes: HashMap<TypeId, Type>,
    /// The ids that a `#pragma` or `typeid` has decided, by scoped name.
    ids: HashMap<String, String>,
    /// By `typeprefix`, for a scope and all in it.
    type_prefixes: HashMap<String, String>,
    /// The `#pragma prefix`es in force, each with its file and its scope.
    prefixes: Vec<(u32, String, String)>,
}

#[derive(Debug, Default)]
pub struct Interface {
    /// The scoped names of all that it inherits, however indirectly.
    pub bases: Vec<String>,
    pub operations: Vec<Operation>,
}

fn spell_id(prefix: &str, name: &str) -> String {
    format!("IDL:{prefix}{}{}:1.0", if prefix.is_empty() { "" } else { "/" }, name.replace("::", "/"))
}

impl Corba {
    pub fn repository_id(&self, scoped_name: &str) -> String {
        let prefix =
            || outwards(scoped_name).find_map(|scope| self.type_prefixes.get(scope)).map_or("", String::as_str);
        self.ids.get(scoped_name).cloned().unwrap_or_else(|| spell_id(prefix(), scoped_name))
    }

    /// A prefix ends with its scope.
    pub(super) fn leave(&mut self, scope: &str) {
        self.prefixes.retain(|(_, within, _)| within != scope);
    }

    /// A prefix replaces the names of the scopes around it, and does not reach into included files.
    pub(super) fn note_declaration(&mut self, scoped_name: &str, file: u32) {
        if let Some((_, scope, prefix)) = self.prefixes.iter().rfind(|(of, ..)| *of == file) {
            let name = scoped_name.strip_prefix(scope.as_str()).unwrap_or(scoped_name).trim_start_matches("::");
            self.ids.entry(scoped_name.into()).or_insert_with(|| spell_id(prefix, name));
        }
    }
}

impl Parser<'_> {
    pub(super) fn corba_pragma(&mut self, kind: &Token, rest: &[Token]) {
        let text = spell(rest);
        let quoted = text.split('"').nth(1).unwrap_or_default();
        let (name, last) = text.trim().split_once([' ', '"']).unwrap_or_default();
        let name = self.meant(&name.split("::").map(unescaped).collect::<Vec<_>>().join("::"));
        let corba = &mut self.declared.corba;
        match &*kind.text {
            "prefix" => corba.prefixes.push((kind.at.file, self.names.current.clone(), quoted.into())),
            "ID" => drop(corba.ids.insert(name, quoted.into())),
            "version" => {
                let id = corba.repository_id(&name);
                corba.ids.insert(name, format!("{}:{}", id.rsplit_once(':').unwrap_or_default().0, last.trim()));
            }
            _ => {}
        }
    }

    /// `typeid` or `typeprefix`.
    pub(super) fn note_identity(&mut self, keyword: &str, name: &Name, value: String) {
        let (name, corba) = (self.meant(&name.text), &mut self.declared.corba);
        if keyword == "typeid" { &mut corba.ids } else { &mut corba.type_prefixes }.insert(name, value);
    }

    /// The scoped name of a type or a module.
    fn meant(&self, name: &str) -> String {
        let current = &self.names.current;
        let known = self.names.find(&self.names.types, current, name).map(|(scoped, _)| scoped.as_str());
        let around = || outwards(current).find(|scope| scope.rsplit("::").next() == Some(name));
        match (known.or_else(around), name.strip_prefix("::")) {
            (Some(scoped), _) | (_, Some(scoped)) => scoped.into(),
            _ => super::scope::join(current, name),
        }
    }

    /// Whether an interface's operation comes next, and is wanted.
    pub(super) fn is_at_wanted_operation(&self) -> bool {
        self.declared.corba.interfaces.contains_key(&self.names.current)
            && !matches!(&*self.peek().text, "attribute" | "readonly" | "exception" | "typeid" | "typeprefix")
            && self.is_at_operation()
    }

    pub(super) fn interface_operation(&mut self) -> Result<()> {
        let operation = self.operation()?;
        self.declared.corba.interfaces.entry(self.names.current.clone()).or_default().operations.push(operation);
        Ok(())
    }
}
