//! The rules for structures (XTypes 1.3, 7.2.4.4.8).

use std::collections::HashMap;

use super::{Check, Role, Verdict, differ, in_member, refuse, same_extensibility, same_trait};
use crate::objects::name_hash;
use crate::{Extensibility, Member, Struct};

/// One side's members, inherited ones included.
struct Side<'a> {
    members: Vec<&'a Member>,
    by_id: HashMap<u32, &'a Member>,
    role: Role,
    has_keys: bool,
}

impl<'a> Side<'a> {
    fn new(members: Vec<&'a Member>, role: Role) -> Self {
        let by_id = members.iter().map(|member| (member.id, *member)).collect();
        Self { has_keys: members.iter().any(|member| member.key), members, by_id, role }
    }

    /// All of a structure that is a key and marks no keys itself belongs to the key.
    fn is_key(&self, member: &Member) -> bool {
        match self.role {
            Role::Topic => member.key,
            Role::Key => member.key || !self.has_keys,
            Role::Data => false,
        }
    }

    fn alone<'s>(&'s self, other: &'s Self) -> impl Iterator<Item = &'a Member> + 's {
        self.members.iter().copied().filter(|member| !other.by_id.contains_key(&member.id))
    }
}

impl Check<'_> {
    pub(super) fn structures(&mut self, reader: &Struct, writer: &Struct, role: Role, has_end: bool) -> Verdict {
        same_extensibility(reader.extensibility, writer.extensibility)?;
        let ours = Side::new(self.reader.members(reader), role);
        let theirs = Side::new(self.writer.members(writer), role);
        self.spend(ours.members.len() + theirs.members.len())?;
        self.names_agree(&ours.members, &theirs.members)?;
        let is_positional = reader.extensibility != Extensibility::Mutable;
        for (our, their) in ours.members.iter().zip(&theirs.members) {
            if is_positional && our.id != their.id {
                let cause =
                    format!("has id {}, but in its place the writer has `{}` with id {}", our.id, their.name, their.id);
                return in_member(&our.name, refuse(cause));
            }
        }
        for our in &ours.members {
            let Some(their) = theirs.by_id.get(&our.id) else { continue };
            let is_key = ours.is_key(our);
            in_member(&our.name, same_trait("is a key", is_key, theirs.is_key(their)))?;
            if is_positional || !self.strictness.allow_coercion {
                in_member(&our.name, same_trait("is optional", our.optional, their.optional))?;
            }
            let role = if is_key { Role::Key } else { Role::Data };
            in_member(&our.name, self.values(&our.ty, &their.ty, role, !is_positional || our.optional))?;
        }
        for (side, other, lacking) in [(&ours, &theirs, "writer"), (&theirs, &ours, "reader")] {
            let may_not_widen = self.strictness.prevent_type_widening && lacking == "writer";
            for member in side.alone(other) {
                let reason = match self.rigidity(reader.extensibility, has_end) {
                    _ if side.is_key(member) => "it is a key",
                    Some(reason) => reason,
                    None if member.optional => continue,
                    None if member.must_understand => "it must be understood",
                    None if may_not_widen => "the reader prevents type widening",
                    None => continue,
                };
                return in_member(&member.name, refuse(format!("is missing for the {lacking}, and {reason}")));
            }
        }
        let are_empty = ours.members.is_empty() && theirs.members.is_empty();
        if !are_empty && ours.alone(&theirs).count() == ours.members.len() {
            return refuse("has no member that both the reader and the writer know");
        }
        Ok(())
    }

    /// Members with the same id have the same name, and the other way round.
    pub(super) fn names_agree(&self, ours: &[&Member], theirs: &[&Member]) -> Verdict {
        if self.strictness.ignore_member_names {
            return Ok(());
        }
        let by_name: HashMap<_, _> = theirs.iter().map(|member| (name_hash(&member.name), member.id)).collect();
        let by_id: HashMap<_, _> = theirs.iter().map(|member| (member.id, &member.name)).collect();
        ours.iter().try_for_each(|our| {
            let verdict = match (by_name.get(&name_hash(&our.name)), by_id.get(&our.id)) {
                (Some(id), _) if *id != our.id => differ("has id", our.id, format!("id {id}")),
                (None, Some(name)) => refuse(format!("has id {}, which the writer gives to `{name}`", our.id)),
                _ => Ok(()),
            };
            in_member(&our.name, verdict)
        })
    }
}
