//! Datagrams for a participant that has readers and writers, discovery included.

use std::io::IoSlice;
use std::net::{Ipv4Addr, SocketAddr};
use std::time::{Duration, Instant};

use trunkline_rtps::qos::{Durability, Reliability};
use trunkline_rtps::*;

use crate::{Target, input};

pub const TARGET: Target = Target { name: "rtps", run, seeds, words: &[], memory_mb_max: 1024 };

// The bits of a step's first byte.
const WRITE: u8 = 1;
const IN_FRAGMENTS: u8 = 2;
const FORGET: u8 = 4;
const READER_IS_FULL: u8 = 8;
const WAIT: u8 = 0x30;
const WAITS_MS: [u64; 4] = [0, 20, 1_000, 40_000];

/// What would have been sent stays here.
#[derive(Default)]
struct Sent(Vec<Vec<u8>>);

impl Network for Sent {
    fn send(&mut self, _: SocketAddr, parts: &[IoSlice<'_>], _: i32) {
        self.0.push(parts.iter().flat_map(|part| part.iter().copied()).collect());
    }
}

#[derive(Default)]
struct Application {
    is_full: bool,
    sample_count: usize,
}

impl Readers for Application {
    fn deliver(&mut self, _: Delivery<'_>) -> Receipt {
        self.sample_count += usize::from(!self.is_full);
        if self.is_full { Receipt::Full } else { Receipt::Accepted }
    }
}

struct Peer {
    participant: Participant,
    endpoints: Vec<EndpointDescription>,
    now: Instant,
    sent: Sent,
    application: Application,
}

fn address(number: u8) -> SocketAddr {
    (Ipv4Addr::LOCALHOST, 7400 + u16::from(number)).into()
}

impl Peer {
    fn new(number: u8) -> Self {
        let mut config = Config { discovery_targets: vec![address(3 - number)], ..Config::default() };
        (config.datagram_bytes_max, config.loopback_datagram_bytes_max) = (1200, 1200);
        let (prefix, now, description) = (GuidPrefix([number; 12]), Instant::now(), &mut config.description);
        (description.prefix, description.name) = (prefix, Some("n".into()));
        description.properties = vec![("k".into(), "v".into())];
        description.discovery_locators.unicast = vec![address(number)];
        description.data_locators.unicast = vec![address(number)];
        let (mut participant, (mut sent, mut application)) = (Participant::new(config, now), Default::default());
        let mut endpoints = Vec::new();
        for (role, is_reliable) in [(Role::Writer, true), (Role::Reader, true), (Role::Reader, false)] {
            let kind = if role == Role::Writer {
                EntityKind::Writer { keyed: true }
            } else {
                EntityKind::Reader { keyed: true }
            };
            let guid = Guid { prefix, entity: participant.new_entity_id(kind) };
            let mut endpoint =
                EndpointDescription { guid, role, topic_name: "t".into(), type_name: "T".into(), ..Default::default() };
            if is_reliable {
                (endpoint.qos.reliability, endpoint.qos.durability) =
                    (Reliability::Reliable, Durability::TransientLocal);
            } else {
                endpoint.qos.reliability = Reliability::BestEffort;
                endpoint.content_filter = Some(ContentFilterProperty {
                    filtered_topic_name: "f".into(),
                    class_name: "DDSSQL".into(),
                    expression: "x > %0".into(),
                    parameters: vec!["1".into()],
                });
            }
            participant.add_endpoint(&mut Io { now, network: &mut sent, readers: &mut application }, endpoint.clone());
            endpoints.push(endpoint);
        }
        Self { participant, endpoints, now, sent, application }
    }

    fn step(&mut self, control: u8, from: SocketAddr, datagram: &[u8]) {
        self.now += Duration::from_millis(WAITS_MS[usize::from((control & WAIT) >> 4)]);
        self.application.is_full = control & READER_IS_FULL != 0;
        let (participant, writer) = (&mut self.participant, self.endpoints[0].guid.entity);
        let io = &mut Io { now: self.now, network: &mut self.sent, readers: &mut self.application };
        if control & WRITE != 0 {
            let inline =
                InlineQos { coherent_set: Some(SequenceNumber(1)), flat_key: Some(vec![1; 4]), ..Default::default() };
            let header = ChangeHeader { key_hash: Some([1; 16]), inline: Some(Box::new(inline)), ..Default::default() };
            let mut payload = vec![0; if control & IN_FRAGMENTS == 0 { 8 } else { 1300 }];
            let sequence = participant.write(io, writer, header, &mut payload);
            participant.flush(io, writer);
            if control & FORGET != 0 {
                participant.forget(writer, sequence);
            }
        }
        participant.resume_reader(io, self.endpoints[1].guid.entity);
        participant.handle_datagram(io, from, datagram);
        holds_farewell(datagram, self.endpoints[0].guid.prefix);
        if participant.poll_timeout().is_some_and(|due| due <= io.now) {
            participant.handle_timeout(io);
        }
        while let Some(event) = participant.poll_event() {
            for local in &self.endpoints {
                match &event {
                    Event::EndpointFound(remote) if remote.role != local.role => {
                        participant.link(io, local.guid.entity, remote, None);
                    }
                    Event::EndpointLost(remote) => participant.unlink(io, local.guid.entity, *remote),
                    _ => {}
                }
            }
        }
    }
}

fn run(input: &[u8]) -> bool {
    let mut peer = Peer::new(1);
    input::steps(input).for_each(|(control, datagram)| peer.step(control, address(2), datagram));
    peer.step(WRITE | WAIT, address(2), &[]);
    peer.application.sample_count > 0
}

/// What a second participant says, of which every `lost`th datagram is lost.
fn conversation(lost: usize, writes: &[u8]) -> Vec<u8> {
    let (mut ours, mut theirs, mut steps, mut count) = (Peer::new(1), Peer::new(2), Vec::new(), 0);
    for control in [0, 0, 0].iter().chain(writes).chain(&[0, 0]).map(|write| write | 0x10) {
        theirs.step(control, address(1), &[]);
        ours.step(control, address(2), &[]);
        steps.push(vec![control]);
        for datagram in std::mem::take(&mut ours.sent.0) {
            theirs.step(0, address(1), &datagram);
        }
        for datagram in std::mem::take(&mut theirs.sent.0) {
            count += 1;
            if count % lost != 0 {
                ours.step(0, address(2), &datagram);
                steps.push(input::step(0, datagram));
            }
        }
    }
    let io = &mut Io { now: theirs.now, network: &mut theirs.sent, readers: &mut theirs.application };
    theirs.participant.assert_participant(io, qos::LivelinessKind::ManualByParticipant);
    theirs.participant.send_type_request(io, GuidPrefix([1; 12]), vec![0; 8]);
    theirs.participant.remove_endpoint(io, theirs.endpoints[1].guid.entity);
    theirs.participant.close(io);
    input::join(steps.into_iter().chain(theirs.sent.0.iter().map(|datagram| input::step(0, datagram))))
}

fn seeds() -> Vec<Vec<u8>> {
    let writes: [&[u8]; 3] = [&[WRITE], &[WRITE, WRITE | FORGET, WRITE], &[WRITE | IN_FRAGMENTS, WRITE]];
    [usize::MAX, 9, 11].into_iter().flat_map(|lost| writes.map(|writes| conversation(lost, writes))).collect()
}
