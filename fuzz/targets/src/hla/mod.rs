//! The Federate Protocol: its messages, its sessions, and the services behind them on two nodes.

mod seeds;

use std::collections::VecDeque;
use std::net::{Ipv4Addr, SocketAddr};
use std::time::{Duration, Instant};

use bytes::BytesMut;
use trunkline_fedpro::frame::{Frame, HEADER_BYTES, Header, Kind, VERSION};
use trunkline_fedpro::*;
use trunkline_hla::{Host, Saves, Settings, Visitor};
use trunkline_rti::{ClientId, Effect, Node, NodeId};

use crate::exchange::{BUFFER_BYTES, block_on, exchange};
use crate::node::{OPEN_ACCESS, START_MS};
use crate::{Target, input};

pub const TARGET: Target = Target {
    name: "hla",
    run: |input| input::one_of(&[services, message, |it| block_on(session(it))], input),
    seeds: seeds::all,
    words: &["rti/src/management"],
    memory_mb_max: 256,
};

const MODEL: &str = include_str!("../../../../crates/rti/tests/services/model.xml");
const FEDERATES: u8 = 3;
// The bits of a step's first byte, after two for the federate.
const WAIT: u8 = 4;
/// The frames between the nodes wait for a later step.
const LAG: u8 = 8;
const DETACH: u8 = 16;

fn create() -> Call {
    let modules = vec![FomModule::File { name: "m.xml".into(), content: MODEL.into() }];
    let time_implementation = Some("HLAinteger64Time".into());
    Call::CreateFederationExecution { federation: "f".into(), modules, mim: None, time_implementation }
}

fn join() -> Call {
    Call::JoinFederationExecution { name: None, federate_type: "t".into(), federation: "f".into(), modules: Vec::new() }
}

const CONNECT: Call = Call::Connect { configuration: None, credentials: None };

/// Three federates that have joined. The last is on the second node, if there is one.
struct World {
    nodes: Vec<Node>,
    now: Instant,
    in_flight: VecDeque<(usize, std::sync::Arc<[u8]>)>,
    saved: Option<Vec<u8>>,
    last_outcome: Option<Outcome>,
}

impl World {
    fn new(node_count: usize) -> Self {
        let now = Instant::now();
        let nodes = (0..node_count).map(|id| Node::new(NodeId(id as u128), now)).collect();
        let mut world = Self { nodes, now, in_flight: VecDeque::new(), saved: None, last_outcome: None };
        if let [first, second] = &mut world.nodes[..] {
            first.peer_up(now, NodeId(1));
            second.peer_up(now, NodeId(0));
        }
        for federate in 0..FEDERATES {
            world.node_of(federate).attach(ClientId(federate.into()), "host");
            let calls = [Some(CONNECT), (federate == 0).then(create), Some(join())];
            calls.into_iter().flatten().for_each(|call| world.step(federate, call));
        }
        world
    }

    fn node_of(&mut self, federate: u8) -> &mut Node {
        let index = usize::from(federate / 2) % self.nodes.len();
        &mut self.nodes[index]
    }

    fn step(&mut self, control: u8, call: Call) {
        if control & WAIT != 0 {
            self.now += Duration::from_secs(2);
            self.nodes.iter_mut().for_each(|node| node.tick(self.now));
        }
        let (federate, now) = ((control & 3) % FEDERATES, self.now);
        let (client, node) = (ClientId(federate.into()), self.node_of(federate));
        if control & DETACH != 0 {
            node.detach(now, client, "it has gone");
            node.attach(client, "host");
        }
        node.call(now, client, 0, call);
        loop {
            while (0..self.nodes.len()).any(|index| self.take_effects(index)) {}
            let Some((from, bytes)) = self.in_flight.pop_front_if(|_| control & LAG == 0) else { break };
            self.nodes[1 - from].receive(now, NodeId(from as u128), &bytes).expect("a node's frame is readable");
        }
    }

    /// Returns whether there were any.
    fn take_effects(&mut self, index: usize) -> bool {
        let node = &mut self.nodes[index];
        let effects: Vec<_> = node.drain().collect();
        let has_any = !effects.is_empty();
        for effect in effects {
            match effect {
                Effect::Reply { result, .. } => self.last_outcome = Some(result),
                Effect::Callback { callback, .. } => {
                    let mut bytes = Vec::new();
                    callback.encode(&mut bytes);
                    Callback::decode(&bytes.into()).expect("a callback is readable");
                }
                Effect::Send { bytes, .. } => self.in_flight.push_back((index, bytes)),
                Effect::Store { ticket, state, .. } => {
                    self.saved = Some(state);
                    node.stored(self.now, ticket, Ok(()));
                }
                Effect::Load { ticket, .. } => node.loaded(self.now, ticket, self.saved.clone()),
                _ => {}
            }
        }
        has_any
    }
}

fn services(input: &[u8]) -> bool {
    let Some((node_count, input)) = input.split_first() else { return false };
    let mut world = World::new(1 + usize::from(node_count & 1));
    for (control, bytes) in input::steps(input) {
        if let Ok((_, call)) = Call::decode(&Bytes::copy_from_slice(bytes)) {
            world.step(control, call);
        }
    }
    world.nodes.iter().all(|node| !node.status().is_empty())
}

/// As either end reads it.
fn message(input: &[u8]) -> bool {
    let bytes = Bytes::copy_from_slice(input);
    let _ = (decode_outcome(&bytes), Callback::decode(&bytes), Frame::take(&mut BytesMut::from(input), 1 << 20));
    let Ok((_, call)) = Call::decode(&bytes) else { return false };
    let mut written = Vec::new();
    call.encode(&mut written);
    assert_eq!(Call::decode(&written.into()).expect("a call of ours is readable").1, call);
    true
}

/// A step is a frame of the kind in its first byte. With the top bit it comes on a new connection.
async fn session(input: &[u8]) -> bool {
    let node = crate::node::Node::new(START_MS);
    let (host, task) =
        Host::start(&Settings::default(), Some(NodeId(1)), Saves::open(&node.broker), OPEN_ACCESS.clone());
    tokio::spawn(task);
    let connect = || {
        let ((near, far), host) = (tokio::io::duplex(BUFFER_BYTES), host.clone());
        let (address, deadline) =
            (SocketAddr::from((Ipv4Addr::LOCALHOST, 1)), Instant::now() + Duration::from_secs(3600));
        let visitor =
            Visitor { address, certificate: None, deadline, frame_bytes_max: BUFFER_BYTES, note_read: |_, _| {} };
        tokio::spawn(async move { host.serve(far, visitor).await });
        near
    };
    let (mut stream, mut out) = (connect(), Vec::new());
    let header = Header { sequence: 0, session: 0, last_received: 0, kind: Kind::NewSession };
    header.write_words(&[VERSION], &mut out);
    let answer = exchange(&mut stream, &out, || {}).await;
    let opened = Frame::take(&mut BytesMut::from(&answer[..]), BUFFER_BYTES).expect("a frame").expect("an answer");
    for (sequence, (control, bytes)) in (1..).zip(input::steps(input)) {
        if control >= 0x80 {
            stream = connect();
        }
        out.clear();
        Header { sequence, session: opened.header.session, ..header }.write(&mut out, |out| out.extend(bytes));
        out[HEADER_BYTES - 1] = control & 0x7f;
        exchange(&mut stream, &out, || node.log.commit()).await;
    }
    !host.status().is_empty()
}
