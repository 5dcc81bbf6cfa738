//! Declares names and looks them up (IDL 4.2, 7.5).

use std::collections::HashMap;

use trunkline_types::{Kind, Type, TypeId};

use super::Parser;
use super::cursor::Name;
use crate::error::{IdlError, Result};
use crate::limits::NAME_BYTES_MAX;
use crate::source::Position;
use crate::value::Value;

/// Every key is a whole scoped name.
#[derive(Default)]
pub struct Names {
    pub current: String,
    pub types: HashMap<String, Type>,
    pub constants: HashMap<String, Value>,
    /// The scopes whose names are also seen from a scope: all that an interface inherits.
    pub bases: HashMap<String, Vec<String>>,
}

pub fn join(scope: &str, name: &str) -> String {
    if scope.is_empty() { name.into() } else { format!("{scope}::{name}") }
}

/// `scope` and those around it, innermost first.
pub fn outwards(scope: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(scope), |scope| {
        (!scope.is_empty()).then(|| scope.rsplit_once("::").map_or("", |(outer, _)| outer))
    })
}

impl Names {
    /// The entry of `table` that `name` means when it is written in the scope `from`.
    pub fn find<'a, T>(&self, table: &'a HashMap<String, T>, from: &str, name: &str) -> Option<(&'a String, &'a T)> {
        let (from, name) = name.strip_prefix("::").map_or((from, name), |name| ("", name));
        let inherited = |scope: &str, name: &str| {
            self.bases.get(scope)?.iter().find_map(|base| table.get_key_value(&join(base, name)))
        };
        outwards(from).find_map(|scope| {
            let whole = join(scope, name);
            table.get_key_value(&whole).or_else(|| inherited(scope, name)).or_else(|| {
                let (container, last) = whole.rsplit_once("::")?;
                inherited(container, last)
            })
        })
    }

    pub fn find_type(&self, name: &str) -> Option<&Type> {
        self.find(&self.types, &self.current, name).map(|(_, ty)| ty)
    }
}

impl Parser<'_> {
    pub(super) fn scoped(&self, name: &Name) -> Result<String> {
        let scoped = join(&self.names.current, &name.text);
        if scoped.len() > NAME_BYTES_MAX {
            return Err(self.error(name.at, format!("this scoped name is over the limit of {NAME_BYTES_MAX} bytes")));
        }
        Ok(scoped)
    }

    pub(super) fn inside<T>(&mut self, name: &Name, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let inner = self.scoped(name)?;
        let outer = std::mem::replace(&mut self.names.current, inner);
        let parsed = self.nested(parse);
        self.declared.corba.leave(&std::mem::replace(&mut self.names.current, outer));
        parsed
    }

    /// The type called `name` in the current scope, which is new unless it was declared before.
    pub(super) fn declare(&mut self, name: &Name) -> Result<TypeId> {
        let scoped = self.scoped(name)?;
        let id = self.placeholder(&scoped);
        self.declared.corba.note_declaration(&scoped, name.at.file);
        self.names.types.insert(scoped, Type::Named(id));
        Ok(id)
    }

    pub(super) fn placeholder(&mut self, scoped: &str) -> TypeId {
        self.declared.set.find(scoped).unwrap_or_else(|| self.declared.set.declare(scoped))
    }

    /// Files without guards, such as ROS 2's, are read twice and repeat each other, so an equal definition may recur.
    pub(super) fn define(&mut self, id: TypeId, kind: Kind, at: Position) -> Result<()> {
        let Some(&earlier) = self.defined_at.get(&id) else {
            self.defined_at.insert(id, at);
            self.declared.set.define(id, kind);
            return Ok(());
        };
        let definition = self.declared.set.get(id);
        let may_recur = earlier == at || earlier.file != at.file || matches!(kind, Kind::Alias(_));
        if may_recur && definition.kind == kind {
            return Ok(());
        }
        let earlier = self.error(earlier, "");
        let (file, line) = (earlier.file().unwrap_or_default(), earlier.line().unwrap_or_default());
        Err(self.error(at, format!("`{}` is already defined, in {file} on line {line}", definition.name)))
    }

    /// Says that `name` is not in `table`, and which entry was probably meant.
    pub(super) fn unknown<T>(&self, what: &str, name: &Name, table: &HashMap<String, T>) -> IdlError {
        let last = |name: &str| name.rsplit("::").next().unwrap_or_default().to_lowercase();
        let wanted = last(&name.text);
        let hint = match table.keys().filter(|known| last(known) == wanted).min() {
            Some(similar) => format!("did you mean `{similar}`?"),
            None => "it must be declared or included before its use".into(),
        };
        self.error(name.at, format!("unknown {what} `{}`; {hint}", name.text))
    }
}
