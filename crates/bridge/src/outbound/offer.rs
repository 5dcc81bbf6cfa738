//! Works out the fewest writers that serve a topic's readers. One offers the most that any of its readers asks for;
//! only type, ownership and representation can make a second necessary.

use std::time::Duration;

use trunkline_dds::qos::{
    DataRepresentation, DestinationOrder, Durability, DurabilityService, GroupQos, History, Liveliness, Ownership,
    Presentation, Reliability, WriterQos,
};
use trunkline_dds::service::partitions_meet;
use trunkline_dds::types::{Codec, DynamicType, Encoding, Kind, Strictness, assignable};
use trunkline_dds::{INFINITE, Role};

use crate::fields::renamed;
use crate::link::Link;
use crate::peers::{Peer, Peers, group_data, partitions_for};
use crate::types::is_same;

const REPRESENTATIONS: [DataRepresentation; 2] = [DataRepresentation::Xcdr1, DataRepresentation::Xcdr2];

/// What every writer offers, whoever reads.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(crate) struct Floor {
    pub durability: Durability,
    pub depth: u32,
}

#[derive(Clone)]
pub(super) struct Offer {
    pub type_name: String,
    pub ty: DynamicType,
    /// With the route's names for the members.
    pub codec: Codec,
    pub durability: Durability,
    pub liveliness: Liveliness,
    ownership: Ownership,
    /// Those that all its readers accept, the best first.
    representations: Vec<DataRepresentation>,
    depth: u32,
    deadline: Duration,
    presentation: Presentation,
    partitions: Vec<String>,
    /// Those of its readers.
    audiences: Vec<Vec<String>>,
    /// It writes what another writer does, for readers that do not match that one.
    pub is_copy: bool,
}

/// Other bridges follow a writer, so they count only if there is no other reader.
pub(super) fn audience(peers: &Peers) -> Vec<&Peer> {
    let has_others = peers.of_role(Role::Reader).any(|reader| !reader.is_bridge);
    let mut readers: Vec<_> =
        peers.of_role(Role::Reader).rev().filter(|reader| reader.is_bridge != has_others).collect();
    readers.truncate(if has_others { usize::MAX } else { 1 });
    readers
}

pub(super) fn plan(link: &Link, peers: &Peers, floor: Floor) -> Vec<Offer> {
    let mut readers: Vec<_> =
        audience(peers).into_iter().filter_map(|reader| Some((reader, reader.known_type()?))).collect();
    // The type with the most members serves the others, and the newest of equal ones.
    readers.sort_by_key(|(_, ty)| std::cmp::Reverse(member_count(ty)));
    let mut groups: Vec<(Offer, Vec<&Peer>)> = Vec::new();
    for (reader, ty) in readers {
        let at = groups.iter().position(|(offer, _)| offer.can_serve(reader, ty, link)).unwrap_or(groups.len());
        if at == groups.len() {
            let made = Offer::new(link, &reader.data.type_name, ty, reader.data.qos.ownership, floor);
            groups.extend(made.map(|offer| (offer, Vec::new())));
        }
        if let Some((offer, served)) = groups.get_mut(at) {
            offer.serve(reader, link);
            served.push(reader);
        }
    }
    let route = &link.route;
    if let Some(ty) =
        route.ty.as_ref().filter(|_| groups.is_empty() && route.qos.durability > Some(Durability::Volatile))
    {
        groups.extend(Offer::new(link, ty.name(), ty, Ownership::Shared, floor).map(|offer| (offer, Vec::new())));
    }
    // The oldest reader's writer is the one that other bridges listen to, so that it seldom changes.
    groups.sort_by_key(|(_, served)| served.iter().map(|reader| reader.found_at).min());
    let finish = |(at, (offer, served)): (usize, (Offer, Vec<&Peer>))| Offer {
        is_copy: at > 0,
        partitions: partitions_for(link, served.into_iter()),
        ..offer
    };
    groups.into_iter().enumerate().map(finish).collect()
}

fn member_count(ty: &DynamicType) -> usize {
    match &ty.set().get(ty.root()).kind {
        Kind::Struct(structure) => ty.set().members(structure).len(),
        Kind::Union(union) => union.cases.len(),
        _ => 0,
    }
}

fn accepts(reader: &Peer, representation: DataRepresentation) -> bool {
    let listed = &reader.data.qos.data_representation;
    listed.contains(&representation) || listed.is_empty() && representation == DataRepresentation::Xcdr1
}

impl Offer {
    fn new(link: &Link, type_name: &str, ty: &DynamicType, ownership: Ownership, floor: Floor) -> Option<Self> {
        let (chosen, codec) = (&link.route.qos, renamed(ty, &link.route.renames));
        let codec = codec.inspect_err(|cause| link.warn(format_args!("cannot write the topic: {cause}"))).ok()?;
        let mut representations = chosen.representation.map_or(REPRESENTATIONS.to_vec(), |only| vec![only]);
        if codec.preferred_encoding() == Encoding::Xcdr2 {
            representations.reverse();
        }
        Some(Self {
            type_name: type_name.into(),
            ty: ty.clone(),
            codec,
            durability: chosen.durability.unwrap_or(floor.durability),
            liveliness: Liveliness::default(),
            ownership: chosen.ownership.unwrap_or(ownership),
            representations,
            depth: chosen.depth.unwrap_or(floor.depth.max(1)),
            deadline: chosen.deadline.unwrap_or(INFINITE),
            presentation: Presentation::default(),
            partitions: Vec::new(),
            audiences: Vec::new(),
            is_copy: false,
        })
    }

    /// What the route sets makes no second writer, even for a reader that then does not match.
    fn can_serve(&self, reader: &Peer, ty: &DynamicType, link: &Link) -> bool {
        let chosen = &link.route.qos;
        let written = self.representations.iter().find(|one| accepts(reader, **one));
        let strictness = Strictness { is_xcdr1: written == Some(&DataRepresentation::Xcdr1), ..Strictness::default() };
        (chosen.ownership.is_some() || self.ownership == reader.data.qos.ownership)
            && (chosen.representation.is_some() || written.is_some())
            && (self.type_name == reader.data.type_name || reader.data.has_type_information)
            && (is_same(ty, &self.ty) || assignable(ty, &self.ty, strictness).is_ok())
    }

    fn serve(&mut self, reader: &Peer, link: &Link) {
        let (asked, chosen) = (&reader.data.qos, &link.route.qos);
        if self.representations.iter().any(|one| accepts(reader, *one)) {
            self.representations.retain(|one| accepts(reader, *one));
        }
        self.durability = chosen.durability.unwrap_or(self.durability.max(asked.durability));
        self.deadline = chosen.deadline.unwrap_or(self.deadline.min(asked.deadline));
        self.liveliness.kind = self.liveliness.kind.max(asked.liveliness.kind);
        self.liveliness.lease = self.liveliness.lease.min(asked.liveliness.lease);
        self.presentation.access_scope = self.presentation.access_scope.max(asked.presentation.access_scope);
        self.presentation.coherent_access |= asked.presentation.coherent_access;
        self.presentation.ordered_access |= asked.presentation.ordered_access;
        self.audiences.push(asked.partitions.clone());
    }

    /// Whether a writer with this offer does for the readers of another.
    pub fn covers(&self, needed: &Self) -> bool {
        let (own, other) = (self.presentation, needed.presentation);
        (self.type_name == needed.type_name && is_same(&self.ty, &needed.ty))
            && (self.ownership, self.is_copy) == (needed.ownership, needed.is_copy)
            && needed.representations.contains(&self.representations[0])
            && (self.durability >= needed.durability && self.depth >= needed.depth && self.deadline <= needed.deadline)
            && (self.liveliness.kind >= needed.liveliness.kind && self.liveliness.lease <= needed.liveliness.lease)
            && own.access_scope >= other.access_scope
            && (own.coherent_access >= other.coherent_access && own.ordered_access >= other.ordered_access)
            && needed
                .audiences
                .iter()
                .all(|theirs| partitions_meet(&self.partitions, theirs) || !partitions_meet(&needed.partitions, theirs))
    }

    pub fn group_qos(&self, link: &Link) -> GroupQos {
        let qos = GroupQos::default().partitions(self.partitions.clone()).presentation(self.presentation);
        qos.group_data(group_data(link, self.is_copy))
    }

    pub fn writer_qos(&self, link: &Link) -> WriterQos {
        let chosen = &link.route.qos;
        WriterQos::default()
            .reliability(chosen.reliability.unwrap_or(Reliability::Reliable))
            .durability(self.durability)
            .history(History::KeepAll)
            .kept_for_later(Some(self.depth))
            .durability_service(DurabilityService { history: History::KeepLast(self.depth), ..Default::default() })
            .deadline(self.deadline)
            .liveliness(self.liveliness)
            .ownership(self.ownership)
            .ownership_strength(chosen.ownership_strength)
            .lifespan(chosen.lifespan.unwrap_or(INFINITE))
            .destination_order(DestinationOrder::BySourceTimestamp)
            .data_representation(self.representations[..1].to_vec())
            .autodispose_unregistered_instances(false)
    }
}
