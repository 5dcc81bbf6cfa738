//! The names by which messages know a type's members, and the properties that the bridge adds.

use std::sync::Arc;

use trunkline_dds::types::{Codec, DynamicType, Kind};

pub(crate) const INSTANCE_STATE: &str = "dds_instance_state";
pub(crate) const SOURCE_TIMESTAMP: &str = "dds_source_timestamp";
/// Marks what a route has put in a queue that it also consumes from.
pub(crate) const SOURCE_TOPIC: &str = "dds_source_topic";

/// A codec for the same payloads, in whose JSON some of the type's own members have other names.
pub fn renamed(ty: &DynamicType, renames: &[(String, String)]) -> Result<Codec, String> {
    if renames.is_empty() {
        return Codec::new(ty.clone()).map_err(|error| error.to_string());
    }
    let (mut set, mut next, mut unused) = (ty.set().as_ref().clone(), Some(ty.root()), renames.to_vec());
    let mut names = Vec::new();
    while let Some(id) = next
        && let Kind::Struct(mut structure) = set.get(id).kind.clone()
    {
        for member in &mut structure.members {
            if let Some(at) = unused.iter().position(|(old, _)| *old == member.name) {
                member.name = unused.swap_remove(at).1;
            }
            if names.contains(&member.name) {
                return Err(format!("two members of {} would be named `{}`", ty.name(), member.name));
            }
            names.push(member.name.clone());
        }
        next = structure.base;
        set.define(id, Kind::Struct(structure));
    }
    if let Some((old, _)) = unused.first() {
        return Err(format!("the type {} has no member `{old}` to rename", ty.name()));
    }
    Codec::new(DynamicType::new(Arc::new(set), ty.root())).map_err(|error| error.to_string())
}
