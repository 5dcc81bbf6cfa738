//! The other participants' writers and readers of a link's topic, and their types.

use std::time::Instant;

use trunkline_dds::service::partitions_meet;
use trunkline_dds::types::DynamicType;
use trunkline_dds::{EndpointData, Entity, Role};

use crate::link::Link;
use crate::turn::Turn;
use crate::{Target, TypeSource};

/// Starts the group data of a bridge's endpoints, by which bridges know each other.
pub(crate) const BRIDGE_MARK: &str = "trunkline-bridge;";
/// Marks a writer that repeats another of its bridge, for readers which that one cannot serve.
pub(crate) const COPY_MARK: &str = "copy;";

pub(crate) struct Peer {
    pub data: EndpointData,
    /// `None` while it is being fetched. The error says what to do.
    pub ty: Option<Result<DynamicType, String>>,
    pub found_at: Instant,
    pub is_bridge: bool,
    /// Whether the link has nothing to do with it.
    pub is_ignored: bool,
}

impl Peer {
    pub fn known_type(&self) -> Option<&DynamicType> {
        self.ty.as_ref()?.as_ref().ok()
    }
}

#[derive(Default)]
pub(crate) struct Peers {
    /// Oldest first.
    pub all: Vec<Peer>,
}

impl Peers {
    /// Returns whether they may have changed.
    pub fn follow(&mut self, link: &Link, turn: &Turn<'_>) -> bool {
        let is_due = turn.has_news || self.all.iter().any(|peer| peer.ty.is_none());
        if is_due {
            self.refresh(link, turn);
        }
        is_due
    }

    pub fn refresh(&mut self, link: &Link, turn: &Turn<'_>) {
        let (own, mut before) = (link.participant().guid(), std::mem::take(&mut self.all));
        for data in link.participant().endpoints(&link.topic).into_iter().filter(|data| data.participant() != own) {
            let old = before.iter().position(|old| old.data.guid == data.guid).map(|at| before.remove(at));
            let found_at = old.as_ref().map_or(turn.now, |old| old.found_at);
            let marks = str::from_utf8(&data.qos.group_data).ok().and_then(|text| text.strip_prefix(BRIDGE_MARK));
            let is_outside =
                link.route.partitions.as_ref().is_some_and(|own| !partitions_meet(own, &data.qos.partitions));
            let is_repeat =
                |marks: &str| marks.contains(COPY_MARK) || relay_mark(link).is_some_and(|mark| marks.contains(&mark));
            let (is_bridge, is_ignored) = (marks.is_some(), is_outside || marks.is_some_and(is_repeat));
            let ty = match old.and_then(|old| old.ty) {
                Some(Ok(ty)) => Some(Ok(ty)),
                _ if is_ignored => Some(Err(String::new())),
                _ => type_of(&data, link, turn),
            };
            self.all.push(Peer { data, ty, found_at, is_bridge, is_ignored });
        }
    }

    pub fn of_role(&self, role: Role) -> impl DoubleEndedIterator<Item = &Peer> + Clone {
        self.all.iter().filter(move |peer| peer.data.role == role && !peer.is_ignored)
    }
}

fn type_of(endpoint: &EndpointData, link: &Link, turn: &Turn<'_>) -> Option<Result<DynamicType, String>> {
    let offered = turn.poll(link.participant().endpoint_type_async(endpoint.guid))?;
    if let Some(ty) = &link.route.ty {
        return Some(Ok(ty.clone()));
    }
    let (name, own_source) = (&endpoint.type_name, link.route.type_source.as_deref());
    let from_files = || own_source.and_then(|source| source.find(name)).or_else(|| link.host.catalog.find(name));
    Some(match offered {
        // A peer that sends minimal type objects alone gives no names for the members.
        Ok(ty) if ty.name().starts_with("unnamed_") => Ok(from_files().unwrap_or(ty)),
        Ok(ty) => Ok(ty),
        Err(_) => from_files().ok_or_else(|| {
            let advice = own_source.unwrap_or(&link.host.catalog as &dyn TypeSource).advice(name);
            format!(
                "the type {name} of the DDS topic {} is unknown, since its peer does not offer it; {advice}",
                link.topic
            )
        }),
    })
}

/// Names the domain at the far end of a route between two, so that nothing is passed back to where it came from.
fn relay_mark(link: &Link) -> Option<String> {
    let Target::Domain(target) = link.route.target else { return None };
    Some(format!("via={};", if link.domain == target { link.route.domain? } else { target }))
}

pub(crate) fn group_data(link: &Link, is_copy: bool) -> Vec<u8> {
    [BRIDGE_MARK, if is_copy { COPY_MARK } else { "" }, &relay_mark(link).unwrap_or_default()].concat().into_bytes()
}

/// The route's partitions, or else a list that meets every name, and each of these peers' patterns.
pub(crate) fn partitions_for<'a>(link: &Link, peers: impl Iterator<Item = &'a Peer>) -> Vec<String> {
    if let Some(partitions) = &link.route.partitions {
        return partitions.clone();
    }
    let mut partitions = vec![String::new(), "*".to_owned()];
    for theirs in peers.map(|peer| &peer.data.qos.partitions) {
        if !partitions_meet(&partitions, theirs) {
            partitions.extend(theirs.first().map(|pattern| name_that_fits(pattern)));
        }
    }
    partitions
}

/// Two patterns never meet, so a pattern has to be met by a name.
fn name_that_fits(pattern: &str) -> String {
    let (mut name, mut rest) = (String::new(), pattern);
    while let Some(letter) = rest.chars().next() {
        let class_bytes = rest.char_indices().skip(2).find(|(_, closing)| letter == '[' && *closing == ']');
        let element;
        (element, rest) = rest.split_at(class_bytes.map_or(letter.len_utf8(), |(at, _)| at + 1));
        let fits = |one: &char| !"*?[".contains(*one) && partitions_meet(&[element.to_owned()], &[one.to_string()]);
        name.extend(('0'..='~').chain(element.chars()).find(fits).filter(|_| letter != '*'));
    }
    name
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_gets_a_name_that_meets_it() {
        for pattern in ["fleet*", "*.east", "zone?", "zone[b-d]x*", "[!0-9]é*"] {
            let name = name_that_fits(pattern);
            assert!(partitions_meet(&[pattern.to_owned()], std::slice::from_ref(&name)), "{pattern} and {name}");
        }
    }
}
