//! A scripted peer of another vendor. It writes big-endian, with a codec of its own.

use std::net::SocketAddr;
use std::time::Instant;

use trunkline_rtps::*;

use crate::node::{Kind, Node, config};

pub const ACKNACK: u8 = 0x06;
pub const HEARTBEAT: u8 = 0x07;
pub const GAP: u8 = 0x08;
pub const DATA: u8 = 0x15;
pub const DATA_FRAG: u8 = 0x16;
pub const PREFIX: GuidPrefix = GuidPrefix([0xee; 12]);
pub const WRITER: EntityId = EntityId([0, 0, 1, 2]);
pub const READER: EntityId = EntityId([0, 0, 2, 7]);
pub const PUBLICATIONS: EntityId = EntityId([0, 0, 3, 0xc2]);
pub const SUBSCRIPTIONS: EntityId = EntityId([0, 0, 4, 0xc2]);
pub const PARTICIPANTS: EntityId = EntityId([0, 1, 0, 0xc2]);

pub fn words(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_be_bytes()).collect()
}

pub fn submessage(kind: u8, flags: u8, parts: &[&[u8]]) -> Vec<u8> {
    let body = parts.concat();
    [&[kind, flags][..], &(body.len() as u16).to_be_bytes(), &body].concat()
}

pub fn parameter(id: u16, value: &[u8]) -> Vec<u8> {
    let padded = value.len().next_multiple_of(4);
    [&id.to_be_bytes()[..], &(padded as u16).to_be_bytes(), value, &[0; 3][..padded - value.len()]].concat()
}

pub fn list(parameters: &[Vec<u8>]) -> Vec<u8> {
    [parameters.concat(), parameter(1, &[])].concat()
}

pub fn guid(entity: EntityId) -> Vec<u8> {
    [&PREFIX.0[..], &entity.0].concat()
}

pub fn data(writer: EntityId, sequence: i64, flags: u8, rest: &[u8]) -> Vec<u8> {
    submessage(DATA, flags, &[&words(&[16, 0]), &writer.0, &sequence.to_be_bytes(), rest])
}

pub fn fragment(writer: EntityId, sequence: i64, [first, count, each, sample]: [u32; 4], bytes: &[u8]) -> Vec<u8> {
    submessage(
        DATA_FRAG,
        0,
        &[&words(&[28, 0]), &writer.0, &sequence.to_be_bytes(), &words(&[first, count << 16 | each, sample]), bytes],
    )
}

pub fn heartbeat(first: i64, last: i64, count: u32) -> Vec<u8> {
    submessage(HEARTBEAT, 0, &[&[0; 4], &WRITER.0, &first.to_be_bytes(), &last.to_be_bytes(), &words(&[count])])
}

pub fn gap(start: i64, base: i64, bitmap: &[u32]) -> Vec<u8> {
    submessage(GAP, 0, &[&[0; 4], &WRITER.0, &start.to_be_bytes(), &base.to_be_bytes(), &words(bitmap)])
}

pub fn acknack([reader, writer]: [EntityId; 2], flags: u8, base: i64, bitmap_and_count: &[u32]) -> Vec<u8> {
    submessage(ACKNACK, flags, &[&reader.0, &writer.0, &base.to_be_bytes(), &words(bitmap_and_count)])
}

pub fn participant_payload(more: &[Vec<u8>]) -> Vec<u8> {
    let shared_memory = words(&[16, 7, 1, 2, 3, 4]);
    let udp = |port| words(&[1, port, 0, 0, 0, 0xc000_0209]);
    let usual = [
        parameter(0x50, &guid(EntityId::PARTICIPANT)),
        parameter(0x58, &words(&[0x3f])),
        parameter(0x31, &shared_memory),
        parameter(0x31, &udp(7411)),
        parameter(0x32, &udp(7410)),
    ];
    [&[0, 2, 0, 0][..], &list(&[&usual, more].concat())].concat()
}

/// A little-endian submessage that the node sent.
pub struct Sent {
    pub kind: u8,
    pub flags: u8,
    pub body: Vec<u8>,
}

impl Sent {
    pub fn word(&self, offset: usize) -> u32 {
        u32::from_le_bytes(self.body[offset..offset + 4].try_into().unwrap())
    }

    /// A heartbeat's first and last.
    pub fn span(&self) -> [u32; 2] {
        assert_eq!(self.kind, HEARTBEAT);
        [self.word(12), self.word(20)]
    }
}

pub struct Foreign {
    pub node: Node,
    vendor: VendorId,
    announced: [i64; 2],
}

impl Foreign {
    pub fn unknown(vendor: VendorId) -> Self {
        Self {
            node: Node::new(config(1, "192.0.2.1:7410".parse().unwrap()), Instant::now()),
            vendor,
            announced: [0; 2],
        }
    }

    pub fn new(vendor: VendorId) -> Self {
        let mut foreign = Self::unknown(vendor);
        foreign.say(&[data(PARTICIPANTS, 1, 4, &participant_payload(&[]))]);
        foreign
    }

    pub fn say(&mut self, submessages: &[Vec<u8>]) {
        let datagram = [&b"RTPS\x02\x01"[..], &self.vendor.0, &PREFIX.0, &submessages.concat()].concat();
        let from: SocketAddr = "192.0.2.9:50000".parse().unwrap();
        self.node.call(|participant, io| participant.handle_datagram(io, from, &datagram));
    }

    pub fn announce_with(&mut self, entity: EntityId, policies: &[Vec<u8>]) {
        let is_reader = usize::from(entity.0[3] == READER.0[3]);
        let names = [parameter(0x5a, &guid(entity)), parameter(5, b"\0\0\0\x02t\0"), parameter(7, b"\0\0\0\x02T\0")];
        let payload = [&[0, 2, 0, 0][..], &list(&[&names, policies].concat())].concat();
        self.announced[is_reader] += 1;
        self.say(&[data([PUBLICATIONS, SUBSCRIPTIONS][is_reader], self.announced[is_reader], 4, &payload)]);
    }

    pub fn announce(&mut self, entity: EntityId, kind: Kind) {
        let reliability = parameter(0x1a, &words(&[if kind == Kind::BestEffort { 1 } else { 2 }, 0, 0]));
        self.announce_with(entity, &[reliability, parameter(0x1d, &words(&[u32::from(kind == Kind::Durable)]))]);
    }

    /// Takes what was sent to the peer's data port, but for the INFO submessages.
    pub fn heard(&mut self) -> Vec<Sent> {
        let mut heard = Vec::new();
        for (_, datagram) in self.node.outgoing.0.drain(..).filter(|(to, _)| to.to_string() == "192.0.2.9:7411") {
            let mut rest = &datagram[20..];
            while let [kind, flags, low, high, after @ ..] = rest {
                let (body, next) = after.split_at(u16::from_le_bytes([*low, *high]).into());
                if ![0x09, 0x0e].contains(kind) {
                    heard.push(Sent { kind: *kind, flags: *flags, body: body.to_vec() });
                }
                rest = next;
            }
        }
        heard
    }
}
