//! The nodes that offer a service, and the types in which they do.

use std::sync::Arc;
use std::task::Poll;

use trunkline_dds::types::{DynamicType, Kind, Member, Primitive, Type};
use trunkline_dds::{EndpointData, Entity, Participant, Role, VendorId};

use super::calls::Failure;
use super::names::{reply_topic, request_topic};
use crate::Host;
use crate::turn::Turn;

/// How a response names its request. ROS's middlewares do not agree.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Dialect {
    /// rmw_cyclonedds starts both with 8 bytes that name the client, and the call's number.
    Prefix,
    /// rmw_fastrtps gives the related sample identity of DDS-RPC beside the payload.
    Related,
}

#[derive(Debug, PartialEq)]
pub(super) struct Server {
    /// Its reader.
    pub requests: EndpointData,
    /// Its writer.
    pub responses: EndpointData,
    pub dialect: Dialect,
}

/// A request's or a response's type.
pub(super) struct Shape {
    /// As the interface file has it.
    pub own: DynamicType,
    /// With the prefix, if the dialect has one.
    pub on_wire: DynamicType,
}

impl Server {
    pub fn find_all(own: &Participant, service: &str) -> Vec<Self> {
        let others = |topic: String, role: Role| {
            own.endpoints(&topic).into_iter().filter(move |one| one.role == role && one.participant() != own.guid())
        };
        let writers: Vec<_> = others(reply_topic(service), Role::Writer).collect();
        let complete = |requests: EndpointData| {
            let responses = writers.iter().find(|writer| writer.participant() == requests.participant())?.clone();
            let participant =
                own.discovered_participants().into_iter().find(|one| one.guid == requests.participant())?;
            let dialect = if participant.vendor == VendorId::CYCLONE { Dialect::Prefix } else { Dialect::Related };
            Some(Self { requests, responses, dialect })
        };
        others(request_topic(service), Role::Reader).filter_map(complete).collect()
    }

    pub fn speaks_like(&self, other: &Self) -> bool {
        (self.dialect, &self.requests.type_name) == (other.dialect, &other.requests.type_name)
    }

    /// Those of the request and the response.
    pub fn types(&self, host: &Host, own: &Participant, turn: &Turn<'_>) -> Poll<Result<[Shape; 2], Failure>> {
        let shape = |endpoint: &EndpointData| {
            let offered = turn.poll(own.endpoint_type_async(endpoint.guid))?;
            // Minimal type objects give no names for the members.
            Some(match offered.ok().filter(|ty| !ty.name().starts_with("unnamed_")) {
                Some(ty) => Ok(self.shape_of_offered(ty)),
                None => self.shape_from_files(&endpoint.type_name, host),
            })
        };
        match (shape(&self.requests), shape(&self.responses)) {
            (Some(request), Some(response)) => Poll::Ready(request.and_then(|request| Ok([request, response?]))),
            _ => Poll::Pending,
        }
    }

    fn shape_from_files(&self, name: &str, host: &Host) -> Result<Shape, Failure> {
        let found = host.ros.interfaces.load(name).or_else(|advice| host.catalog.find(name).ok_or(advice));
        let unknown = |advice| format!("the type {name} is unknown, since its server does not offer it; {advice}");
        found.map(|ty| self.shape_of(ty)).map_err(|advice| Failure::new("unknown_type", unknown(advice)))
    }

    /// A type that describes the payload has the prefix in it.
    fn shape_of_offered(&self, ty: DynamicType) -> Shape {
        let is_wide = |one: &Member| matches!(one.ty, Type::Primitive(Primitive::UInt64 | Primitive::Int64));
        let is_prefix = |members: &[Member]| members.len() == 2 && members.iter().all(is_wide);
        let prefix_members = match members_of(&ty, &Type::Named(ty.root())) {
            _ if self.dialect == Dialect::Related => 0,
            all @ [_, _, _, ..] if is_prefix(&all[..2]) => 2,
            [header, _, ..] if is_prefix(members_of(&ty, &header.ty)) => 1,
            _ => 0,
        };
        if prefix_members == 0 {
            return self.shape_of(ty);
        }
        Shape { own: with_members(&ty, |members| drop(members.drain(..prefix_members))), on_wire: ty }
    }

    fn shape_of(&self, own: DynamicType) -> Shape {
        if self.dialect == Dialect::Related {
            return Shape { on_wire: own.clone(), own };
        }
        let on_wire = with_members(&own, |members| {
            // No field in ROS has capitals, so these names are free.
            let prefix = [("callerId", Primitive::UInt64), ("callNumber", Primitive::Int64)];
            members.splice(..0, prefix.map(|(name, primitive)| Member::new(name, 0, Type::Primitive(primitive))));
            members.iter_mut().zip(0..).for_each(|(member, id)| member.id = id);
        });
        Shape { own, on_wire }
    }
}

/// None, unless `part` of the type is a struct.
pub(super) fn members_of<'a>(ty: &'a DynamicType, part: &Type) -> &'a [Member] {
    let Type::Named(id) = ty.set().resolve(part) else { return &[] };
    if let Kind::Struct(structure) = &ty.set().get(*id).kind { &structure.members } else { &[] }
}

fn with_members(ty: &DynamicType, change: impl FnOnce(&mut Vec<Member>)) -> DynamicType {
    let mut set = ty.set().as_ref().clone();
    if let Kind::Struct(mut structure) = set.get(ty.root()).kind.clone() {
        change(&mut structure.members);
        set.define(ty.root(), Kind::Struct(structure));
    }
    DynamicType::new(Arc::new(set), ty.root())
}
