//! A participant with just enough above it: endpoints match by topic name, and deliveries are recorded.

use std::io::IoSlice;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Instant;

use trunkline_rtps::qos::{Durability, Reliability};
use trunkline_rtps::*;

pub const GROUP: SocketAddr = SocketAddr::new(std::net::IpAddr::V4(ports::MULTICAST_GROUP), 7400);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    BestEffort,
    Reliable,
    Durable,
}

#[derive(Debug)]
pub struct Sample {
    pub reader: EntityId,
    pub sequence: i64,
    pub lost: u64,
    pub header: ChangeHeader,
    pub payload: Vec<u8>,
}

#[derive(Default)]
pub struct Application {
    pub samples: Vec<Sample>,
    /// Deliveries are refused once there are so many samples.
    pub capacity: Option<usize>,
}

impl Readers for Application {
    fn deliver(&mut self, delivery: Delivery<'_>) -> Receipt {
        if self.capacity.is_some_and(|capacity| self.samples.len() >= capacity) {
            return Receipt::Full;
        }
        let Delivery { reader, sequence, lost, header, payload, .. } = delivery;
        self.samples.push(Sample {
            reader,
            sequence: sequence.0,
            lost,
            header: header.clone(),
            payload: payload.bytes().to_vec(),
        });
        Receipt::Accepted
    }
}

#[derive(Default)]
pub struct Outgoing(pub Vec<(SocketAddr, Vec<u8>)>);

impl Network for Outgoing {
    fn send(&mut self, to: SocketAddr, parts: &[IoSlice<'_>], _: i32) {
        self.0.push((to, parts.iter().map(|part| &**part).collect::<Vec<_>>().concat()));
    }
}

pub struct Node {
    pub participant: Participant,
    pub config: Config,
    pub address: SocketAddr,
    pub now: Instant,
    pub application: Application,
    pub outgoing: Outgoing,
    pub events: Vec<Event>,
    pub local: Vec<EndpointDescription>,
    pub remote: Vec<EndpointDescription>,
    /// While this is set, matches wait, as they do for a type lookup.
    pub defers_links: bool,
}

pub fn config(number: u8, address: SocketAddr) -> Config {
    let mut config = Config { discovery_targets: vec![GROUP], ..Config::default() };
    config.description.prefix = GuidPrefix([number; 12]);
    config.description.discovery_locators.unicast = vec![address];
    config.description.data_locators.unicast = vec![address];
    config
}

/// Bytes that depend on the sequence number and on their place.
pub fn payload(sequence: i64, bytes: usize) -> Vec<u8> {
    let pattern: Vec<u8> = (0..251.min(bytes)).map(|place| (sequence as u8).wrapping_add(place as u8)).collect();
    let mut payload = pattern.repeat(bytes / 251 + 1);
    payload.truncate(bytes);
    payload
}

struct FirstByteIsEven;

impl PayloadFilter for FirstByteIsEven {
    fn passes(&self, payload: &[u8]) -> bool {
        payload[0].is_multiple_of(2)
    }
}

impl Node {
    pub fn new(config: Config, now: Instant) -> Self {
        Self {
            participant: Participant::new(config.clone(), now),
            address: config.description.data_locators.unicast[0],
            config,
            now,
            application: Application::default(),
            outgoing: Outgoing::default(),
            events: Vec::new(),
            local: Vec::new(),
            remote: Vec::new(),
            defers_links: false,
        }
    }

    pub fn prefix(&self) -> GuidPrefix {
        self.config.description.prefix
    }

    pub fn call<T>(&mut self, act: impl FnOnce(&mut Participant, &mut Io<'_>) -> T) -> T {
        let mut io = Io { now: self.now, network: &mut self.outgoing, readers: &mut self.application };
        let result = act(&mut self.participant, &mut io);
        while let Some(event) = self.participant.poll_event() {
            match &event {
                Event::EndpointFound(found) => {
                    self.remote.retain(|remote| remote.guid != found.guid);
                    self.remote.push((**found).clone());
                    self.link_all();
                }
                &Event::EndpointLost(guid) => {
                    self.remote.retain(|remote| remote.guid != guid);
                    let mut io = Io { now: self.now, network: &mut self.outgoing, readers: &mut self.application };
                    self.local.iter().for_each(|local| self.participant.unlink(&mut io, local.guid.entity, guid));
                }
                Event::Acknowledged(_) => continue,
                _ => {}
            }
            self.events.push(event);
        }
        result
    }

    pub fn link_all(&mut self) {
        let mut io = Io { now: self.now, network: &mut self.outgoing, readers: &mut self.application };
        for local in self.local.iter().filter(|_| !self.defers_links) {
            let matches =
                |other: &&EndpointDescription| other.role != local.role && other.topic_name == local.topic_name;
            for other in self.remote.iter().chain(&self.local).filter(matches) {
                let filter = other.content_filter.as_ref().map(|_| Arc::new(FirstByteIsEven) as _);
                self.participant.link(&mut io, local.guid.entity, other, filter);
            }
        }
    }

    pub fn add(&mut self, role: Role, kind: Kind) -> Guid {
        self.add_with(role, kind, |_| {})
    }

    pub fn add_with(&mut self, role: Role, kind: Kind, adjust: impl FnOnce(&mut EndpointDescription)) -> Guid {
        let entity =
            if role == Role::Writer { EntityKind::Writer { keyed: true } } else { EntityKind::Reader { keyed: true } };
        let guid = Guid { prefix: self.prefix(), entity: self.participant.new_entity_id(entity) };
        let mut endpoint =
            EndpointDescription { guid, role, topic_name: "t".into(), type_name: "T".into(), ..Default::default() };
        endpoint.qos.reliability =
            if kind == Kind::BestEffort { Reliability::BestEffort } else { Reliability::Reliable };
        endpoint.qos.durability = if kind == Kind::Durable { Durability::TransientLocal } else { Durability::Volatile };
        adjust(&mut endpoint);
        self.local.push(endpoint.clone());
        self.call(|participant, io| participant.add_endpoint(io, endpoint));
        self.link_all();
        guid
    }

    pub fn queue(&mut self, writer: Guid, bytes: usize) -> i64 {
        let mut payload = payload(self.participant.next_sequence(writer.entity).0, bytes);
        self.call(|participant, io| participant.write(io, writer.entity, ChangeHeader::default(), &mut payload)).0
    }

    pub fn flush(&mut self, writer: Guid) {
        self.call(|participant, io| participant.flush(io, writer.entity));
    }

    pub fn write(&mut self, writer: Guid, bytes: usize) -> i64 {
        let sequence = self.queue(writer, bytes);
        self.flush(writer);
        sequence
    }

    pub fn forget(&mut self, writer: Guid, sequence: i64) {
        self.participant.forget(writer.entity, SequenceNumber(sequence));
    }

    /// The sequence numbers that a reader got. Checks each payload.
    pub fn received(&self, reader: Guid) -> Vec<i64> {
        let samples = self.application.samples.iter().filter(|sample| sample.reader == reader.entity);
        let intact = |sample: &&Sample| assert!(sample.payload == payload(sample.sequence, sample.payload.len()));
        samples.inspect(intact).map(|sample| sample.sequence).collect()
    }

    pub fn count(&self) -> usize {
        self.application.samples.len()
    }

    pub fn lost(&self) -> u64 {
        self.application.samples.iter().map(|sample| sample.lost).sum()
    }
}

pub fn through(last: i64) -> Vec<i64> {
    (1..=last).collect()
}
