//! Keys that pragmas give: `keylist` (OpenSplice, Cyclone) and `DCPS_DATA_KEY` (OpenDDS). They are applied once the
//! file is read, since a pragma may come before its type.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use trunkline_types::{Kind, Member, Struct, Type, TypeId};

use super::Parser;
use super::cursor::unescaped;
use crate::error::Result;
use crate::lexer::spell;
use crate::limits::NESTING_MAX;
use crate::source::Position;

pub struct Keylist {
    scope: String,
    type_name: String,
    /// Each leads from the type to a key, through nested structs.
    paths: Vec<Vec<String>>,
    at: Position,
}

/// The members of a struct that are keys, each with the keys chosen inside it. None chosen means its type's own.
#[derive(Clone, Default, PartialEq)]
struct Selection(BTreeMap<String, Selection>);

/// The keys that each struct has been given so far.
type Claims = HashMap<TypeId, Selection>;

impl Parser<'_> {
    pub(super) fn read_pragmas(&mut self) -> Result<()> {
        let index = self.cursor.index;
        while let Some((_, words)) = self.cursor.pragmas.pop_front_if(|pragma| pragma.0 <= index) {
            let Some((kind, rest)) = words.split_first() else { continue };
            if self.loader.is_for_corba {
                self.corba_pragma(kind, rest);
            }
            if !matches!(&*kind.text.to_lowercase(), "keylist" | "dcps_data_type" | "dcps_data_key") {
                continue;
            }
            let text = spell(rest).replace(['"', ',', ';'], " ");
            let mut parts = text.split_whitespace();
            let type_name = parts.next().ok_or_else(|| self.error(kind.at, "this pragma needs a type's name"))?;
            let type_name = type_name.split("::").map(unescaped).collect::<Vec<_>>().join("::");
            if text.contains('[') {
                self.sources.warn(kind.at, "one element cannot be a key, so the whole array is");
            }
            let steps = |path: &str| {
                let path = path.split('[').next().unwrap_or_default();
                path.split('.').map(|step| unescaped(step).into()).collect()
            };
            let paths: Vec<Vec<String>> = parts.map(steps).collect();
            if paths.iter().any(|path| path.len() > NESTING_MAX) {
                return Err(self.error(kind.at, format!("a key nests deeper than the limit of {NESTING_MAX}")));
            }
            self.keylists.push(Keylist { scope: self.names.current.clone(), type_name, paths, at: kind.at });
        }
        Ok(())
    }

    pub(super) fn apply_keylists(&mut self) -> Result<()> {
        let (mut claims, mut topics) = (Claims::new(), BTreeMap::new());
        for Keylist { scope, type_name, paths, at } in std::mem::take(&mut self.keylists) {
            let found = self.names.find(&self.names.types, &scope, &type_name).map(|(_, ty)| ty);
            let Some((id, _)) = found.and_then(|ty| self.as_struct(ty)) else {
                if found.is_none() || !paths.is_empty() {
                    self.sources.warn(at, format!("this pragma is ignored: `{type_name}` is not a known struct"));
                }
                continue;
            };
            topics.entry(id).or_insert(at);
            for path in paths {
                path.into_iter().fold(claims.entry(id).or_default(), |inner, step| inner.0.entry(step).or_default());
            }
            claims.entry(id).or_default();
        }
        for (id, at) in topics {
            self.mark(id, &claims[&id].clone(), at, &mut claims)?;
            if let Some((_, topic)) = self.as_struct(&Type::Named(id)) {
                self.declared.set.define(id, Kind::Struct(topic.with_nested(false)));
            }
        }
        Ok(())
    }

    fn as_struct(&self, ty: &Type) -> Option<(TypeId, Struct)> {
        let Type::Named(id) = self.declared.set.resolve(ty) else { return None };
        if let Kind::Struct(found) = &self.declared.set.get(*id).kind { Some((*id, found.clone())) } else { None }
    }

    fn mark(&mut self, id: TypeId, keys: &Selection, at: Position, claims: &mut Claims) -> Result<()> {
        let Some((_, mut structure)) = self.as_struct(&Type::Named(id)) else { return Ok(()) };
        let owner = self.declared.set.get(id).name.clone();
        let mut inherited = keys.clone();
        for member in &mut structure.members {
            let Some(inner) = inherited.0.remove(&member.name) else { continue };
            if member.optional {
                return Err(self.error(at, format!("`{}` cannot be both a key and optional", member.name)));
            }
            member.key = true;
            if !inner.0.is_empty() {
                self.mark_inside(member, &inner, at, claims)?;
            }
        }
        match (inherited.0.keys().next(), structure.base) {
            (Some(_), Some(base)) => structure.base = Some(self.with_keys(base, &inherited, at, claims)?),
            (Some(missing), None) => return Err(self.error(at, format!("`{owner}` has no member `{missing}`"))),
            (None, _) => {}
        }
        self.declared.set.define(id, Kind::Struct(structure));
        Ok(())
    }

    fn mark_inside(&mut self, member: &mut Member, keys: &Selection, at: Position, claims: &mut Claims) -> Result<()> {
        let Some((id, _)) = self.as_struct(&member.ty) else {
            return Err(self.error(at, format!("`{}` is not a struct, so it has no members", member.name)));
        };
        let keyed = self.with_keys(id, keys, at, claims)?;
        if keyed != id {
            member.ty = Type::Named(keyed);
        }
        Ok(())
    }

    /// The struct `id` with exactly these keys. Keys belong to a type, so one that has other keys is copied.
    fn with_keys(&mut self, id: TypeId, keys: &Selection, at: Position, claims: &mut Claims) -> Result<TypeId> {
        let Some((_, mut structure)) = self.as_struct(&Type::Named(id)) else { return Ok(id) };
        let annotated: BTreeSet<&String> = structure.members.iter().filter(|m| m.key).map(|m| &m.name).collect();
        let target = match claims.get(&id) {
            Some(claimed) if claimed == keys => id,
            None if annotated.is_empty() || annotated.into_iter().eq(keys.0.keys()) => id,
            _ => {
                let original = self.declared.set.get(id).name.clone();
                let mut names = (1..).map(|number| format!("{original}_keyed{number}"));
                let name = names.find(|name| self.declared.set.find(name).is_none()).unwrap_or_default();
                self.sources.warn(at, format!("`{original}` has other keys elsewhere; here it is copied as `{name}`"));
                structure.members.iter_mut().for_each(|member| member.key = false);
                let copy = self.declared.set.declare(name);
                self.declared.set.define(copy, Kind::Struct(structure));
                copy
            }
        };
        claims.insert(target, keys.clone());
        self.nested(|parser| parser.mark(target, keys, at, claims))?;
        Ok(target)
    }
}
