//! The rules for unions (XTypes 1.3, 7.2.4.4.7).

use std::collections::HashMap;

use super::{Check, Role, Verdict, in_member, refuse, same_extensibility, same_trait};
use crate::objects::name_hash;
use crate::{Case, Extensibility, Member, Union};

const DISCRIMINATOR: &str = "discriminator";

/// A label, or `None` for the default, with its case.
fn branches(union: &Union) -> impl Iterator<Item = (Option<i64>, &Case)> {
    union.cases.iter().flat_map(|case| {
        let labels = case.labels.iter().copied().map(Some).chain(case.is_default.then_some(None));
        labels.map(move |label| (label, case))
    })
}

fn members(union: &Union) -> Vec<&Member> {
    union.cases.iter().map(|case| &case.member).collect()
}

fn words(label: Option<i64>) -> String {
    label.map_or("the default case".into(), |label| format!("case {label}"))
}

impl Check<'_> {
    pub(super) fn unions(&mut self, reader: &Union, writer: &Union, role: Role, has_end: bool) -> Verdict {
        same_extensibility(reader.extensibility, writer.extensibility)?;
        let is_key = |union: &Union| role != Role::Data && union.discriminator_is_key;
        in_member(DISCRIMINATOR, same_trait("is a key", is_key(reader), is_key(writer)))?;
        let is_whole_key = role == Role::Key && !is_key(reader);
        let role_if = |is_key| if is_key { Role::Key } else { Role::Data };
        let discriminator_role = role_if(is_whole_key || is_key(reader));
        in_member(DISCRIMINATOR, self.types(&reader.discriminator, &writer.discriminator, discriminator_role))?;

        // Vendors number the members from 0 or from 1, and only a mutable union puts the ids in its samples.
        if reader.extensibility == Extensibility::Mutable {
            self.names_agree(&members(reader), &members(writer))?;
        }
        let (ours, theirs): (HashMap<_, _>, HashMap<_, _>) = (branches(reader).collect(), branches(writer).collect());
        self.spend(ours.len() + theirs.len())?;
        let rigidity = self.rigidity(reader.extensibility, has_end);
        let widening = self.strictness.prevent_type_widening.then_some("the reader prevents type widening");
        for (label, our) in branches(reader) {
            let verdict = match (theirs.get(&label), rigidity.or(widening), theirs.get(&None)) {
                (Some(their), ..) => self.same_branch(label, our, their, role_if(is_whole_key)),
                (None, Some(reason), _) => refuse(format!("is {}, which the writer lacks, and {reason}", words(label))),
                (None, None, Some(default)) => self.types(&our.member.ty, &default.member.ty, role_if(is_whole_key)),
                (None, None, None) => Ok(()),
            };
            in_member(&our.member.name, verdict)?;
        }
        for (label, their) in branches(writer).filter(|(label, _)| !ours.contains_key(label)) {
            let verdict = match (rigidity, ours.get(&None)) {
                (None, Some(default)) => self.types(&default.member.ty, &their.member.ty, role_if(is_whole_key)),
                (None, None) if !is_whole_key => Ok(()),
                (reason, _) => {
                    let reason = reason.unwrap_or("it is part of the key");
                    refuse(format!("is {}, which the reader lacks, and {reason}", words(label)))
                }
            };
            in_member(&their.member.name, verdict)?;
        }
        let are_alike = ours.len() == theirs.len() && ours.keys().all(|label| theirs.contains_key(label));
        if !are_alike && !ours.keys().any(|label| label.is_some() && theirs.contains_key(label)) {
            return refuse("has no case that both the reader and the writer know");
        }
        Ok(())
    }

    fn same_branch(&mut self, label: Option<i64>, reader: &Case, writer: &Case, role: Role) -> Verdict {
        let (ours, theirs) = (&reader.member, &writer.member);
        if !self.strictness.ignore_member_names && name_hash(&ours.name) != name_hash(&theirs.name) {
            return refuse(format!("is {}, which the writer calls `{}`", words(label), theirs.name));
        }
        self.types(&ours.ty, &theirs.ty, role)
    }
}
