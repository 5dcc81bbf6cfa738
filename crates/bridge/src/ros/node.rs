//! Makes the broker a node of ROS's graph, for as long as somebody reads `ros_discovery_info`.

use std::sync::Arc;
use std::time::Instant;

use trunkline_dds::qos::{DataRepresentation, Durability, TopicQos, WriterQos};
use trunkline_dds::types::{DynamicType, Kind, Member, Primitive, Struct, Type, TypeSet};
use trunkline_dds::{DataWriter, Dynamic, EndpointData, Entity, Guid, Participant, Role, WriteOptions};

use super::names::{NodeName, is_of_service};
use super::server::members_of;
use crate::limits::TICK;
use crate::turn::{Machine, Next, Turn};

pub(super) const TOPIC: &str = "ros_discovery_info";
const TYPE_NAME: &str = "rmw_dds_common::msg::dds_::ParticipantEntitiesInfo_";
/// The size of a `Gid` up to Humble, and from Iron on. Iron also began to put `typehash=` in endpoints' user data.
const OLD_GID_BYTES: u32 = 24;
const NEW_GID_BYTES: u32 = 16;

pub(super) struct Node {
    participant: Participant,
    name: NodeName,
    is_audience_current: bool,
    listing: Option<Listing>,
}

struct Listing {
    writer: DataWriter<Dynamic>,
    gid_bytes: u32,
    /// What it last wrote.
    json: String,
}

impl Machine for Node {
    fn take_turn(&mut self, turn: &mut Turn<'_>) -> Next {
        if turn.has_news || !self.is_audience_current {
            self.is_audience_current = self.follow_audience(turn).is_some();
        }
        if let Some(listing) = &mut self.listing {
            let json = describe(&self.participant, &self.name, listing.gid_bytes);
            if json != listing.json {
                let written = listing.writer.write_json(&json, WriteOptions::default());
                written.map(drop).unwrap_or_else(warn);
                listing.json = json;
            }
            turn.wake_at(Instant::now() + TICK);
        }
        Next::Wait
    }
}

impl Node {
    pub fn new(participant: Participant, name: NodeName) -> Self {
        Self { participant, name, is_audience_current: false, listing: None }
    }

    /// `None` while a reader's type is being fetched.
    fn follow_audience(&mut self, turn: &Turn<'_>) -> Option<()> {
        let mut wanted = Vec::new();
        for reader in self.audience() {
            let offered = turn.poll(self.participant.endpoint_type_async(reader.guid))?.ok();
            let offered = offered.and_then(|ty| Some((gid_bytes_of(&ty)?, Some(ty))));
            let is_new = has_key(&reader.qos.user_data, "typehash");
            wanted.push(offered.unwrap_or((if is_new { NEW_GID_BYTES } else { OLD_GID_BYTES }, None)));
        }
        // In a mixed domain the old form is safe: a new node reads it as an empty list. An old one would read wild lengths.
        let Some((gid_bytes, offered)) = wanted.into_iter().max_by_key(|(bytes, ty)| (*bytes, ty.is_some())) else {
            self.listing = None;
            return Some(());
        };
        if self.listing.as_ref().is_none_or(|listing| listing.gid_bytes != gid_bytes) {
            self.listing = None;
            let writer = self.create_writer(&offered.unwrap_or_else(|| entities_type(gid_bytes))).map_err(warn);
            self.listing = writer.ok().map(|writer| Listing { writer, gid_bytes, json: String::new() });
        }
        Some(())
    }

    /// The readers of ROS's own nodes, or else those of any tool but another Trunkline.
    fn audience(&self) -> Vec<EndpointData> {
        let mut readers = self.participant.endpoints(TOPIC);
        let vendor = |guid: Guid| [guid.prefix.0[0], guid.prefix.0[1]];
        let own_vendor = vendor(self.participant.guid());
        readers.retain(|one| one.role == Role::Reader && one.type_name == TYPE_NAME && vendor(one.guid) != own_vendor);
        let participants = if readers.is_empty() { Vec::new() } else { self.participant.discovered_participants() };
        let is_of_node = |reader: &EndpointData| {
            participants.iter().any(|one| one.guid == reader.participant() && has_key(&one.user_data, "enclave"))
        };
        if readers.iter().any(is_of_node) {
            readers.retain(is_of_node);
        }
        readers
    }

    fn create_writer(&self, ty: &DynamicType) -> trunkline_dds::Result<DataWriter<Dynamic>> {
        let topic = self.participant.create_dynamic_topic_with(TOPIC, TYPE_NAME, ty, TopicQos::default())?;
        let qos = WriterQos::default()
            .durability(Durability::TransientLocal)
            .data_representation(vec![DataRepresentation::Xcdr1])
            .autodispose_unregistered_instances(false);
        self.participant.create_writer_with(&topic, qos)
    }
}

fn warn(error: trunkline_dds::Error) {
    tracing::warn!("ROS: cannot list the broker as a node: {error}");
}

/// User data is a list of `key=value;`.
fn has_key(user_data: &[u8], key: &str) -> bool {
    user_data.split(|byte| *byte == b';').any(|pair| pair.split(|byte| *byte == b'=').next() == Some(key.as_bytes()))
}

fn describe(participant: &Participant, node: &NodeName, gid_bytes: u32) -> String {
    let gid = |guid: Guid| {
        let mut bytes = [&guid.prefix.0[..], &guid.entity.0].concat();
        bytes.resize(gid_bytes as usize, 0);
        format!(r#"{{"data":{bytes:?}}}"#)
    };
    let mut endpoints = participant.own_endpoints();
    endpoints.retain(|one| one.topic_name.starts_with("rt/") || is_of_service(&one.topic_name));
    let [readers, writers] = [Role::Reader, Role::Writer].map(|role| {
        endpoints.iter().filter(|one| one.role == role).map(|one| gid(one.guid)).collect::<Vec<_>>().join(",")
    });
    let (NodeName { namespace, name }, own) = (node, gid(participant.guid()));
    let names = format!(r#""node_namespace":"{namespace}","node_name":"{name}""#);
    let lists = format!(r#""reader_gid_seq":[{readers}],"writer_gid_seq":[{writers}]"#);
    format!(r#"{{"gid":{own},"node_entities_info_seq":[{{{names},{lists}}}]}}"#)
}

fn entities_type(gid_bytes: u32) -> DynamicType {
    let mut set = TypeSet::default();
    let mut define = |name: &str, members: Vec<(&str, Type)>| {
        let members = members.into_iter().zip(0..).map(|((name, ty), id)| Member::new(name, id, ty)).collect();
        let id = set.declare(format!("rmw_dds_common::msg::dds_::{name}_"));
        set.define(id, Kind::Struct(Struct::new(members)));
        id
    };
    let list_of = |id| Type::Sequence { element: Box::new(Type::Named(id)), bound: None };
    let bytes = Type::Array { element: Box::new(Type::Primitive(Primitive::UInt8)), dimensions: vec![gid_bytes] };
    let (gid, text) = (define("Gid", vec![("data", bytes)]), Type::String { bound: Some(256) });
    let names = [("node_namespace", text.clone()), ("node_name", text)];
    let lists = [("reader_gid_seq", list_of(gid)), ("writer_gid_seq", list_of(gid))];
    let node = define("NodeEntitiesInfo", [names, lists].concat());
    let root =
        define("ParticipantEntitiesInfo", vec![("gid", Type::Named(gid)), ("node_entities_info_seq", list_of(node))]);
    DynamicType::new(Arc::new(set), root)
}

/// `None` unless the type starts with a `gid`, as ROS's does.
fn gid_bytes_of(ty: &DynamicType) -> Option<u32> {
    let gid = members_of(ty, &Type::Named(ty.root())).first().filter(|member| member.name == "gid")?;
    let data = members_of(ty, &gid.ty).first().filter(|member| member.name == "data")?;
    match ty.set().resolve(&data.ty) {
        Type::Array { dimensions, .. } => {
            [OLD_GID_BYTES, NEW_GID_BYTES].into_iter().find(|size| dimensions[..] == [*size])
        }
        _ => None,
    }
}
