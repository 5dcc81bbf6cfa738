//! The five messaging protocols, each as two connections to a whole broker.

pub mod convert;
mod output;
mod seeds;

use std::net::{Ipv4Addr, SocketAddr};
use std::task::Waker;
use std::time::{Duration, Instant};

use trunkline_sessions::{CloseReason, Entrance, Limits, Now, Session, Wire};

use crate::list_log::Contents;
use crate::node::{Node, OPEN_ACCESS, START_MS};
use crate::{Target, input};

// The bits of a step's first byte.
const SECOND: u8 = 1;
/// The bytes are sent as they are, with no size put in.
const RAW: u8 = 2;
const IN_TWO_READS: u8 = 4;
const RECONNECT: u8 = 8;
const WAIT: u8 = 0x30;
const CHECKPOINT: u8 = 0x40;
const RESTART: u8 = 0x80;

const WAITS_MS: [u64; 4] = [0, 1_000, 8_000, 86_400_000];
const RESTARTS_MAX: usize = 3;

macro_rules! target {
    ($name:literal, $wire:ident, $seeds:ident, $($words:literal),*) => {
        Target {
            name: $name,
            run: |input| run(Wire::$wire, input),
            seeds: seeds::$seeds::all,
            words: &["broker/src", $($words),*],
            memory_mb_max: if matches!(Wire::$wire, Wire::OpenWire) { 1024 } else { 64 },
        }
    };
}

pub const OPENWIRE: Target = target!("openwire", OpenWire, openwire, "openwire/src", "sessions/src/openwire");
pub const STOMP: Target = target!("stomp", Stomp, stomp, "stomp/src", "sessions/src/stomp");
pub const AMQP: Target = target!("amqp", Amqp, amqp, "amqp/src", "sessions/src/amqp");
pub const MQTT: Target = target!("mqtt", Mqtt, mqtt, "mqtt/src", "sessions/src/mqtt");
pub const CORE: Target = target!("core", Core, core, "artemis/src", "sessions/src/artemis");

fn framed(wire: Wire, bytes: &[u8]) -> Vec<u8> {
    match (wire, bytes) {
        (Wire::OpenWire | Wire::Core, _) => input::with_size(bytes),
        (Wire::Amqp, _) => [&(bytes.len() as u32 + 4).to_be_bytes(), bytes].concat(),
        (Wire::Mqtt, [first, rest @ ..]) => {
            let mut packet = vec![*first];
            trunkline_message::Writer::put_sized(&mut packet, rest);
            packet
        }
        (Wire::Stomp | Wire::Mqtt, _) => bytes.to_vec(),
    }
}

struct Connection {
    wire: Wire,
    session: Session,
    sent: Vec<u8>,
    heard: Vec<u8>,
}

impl Connection {
    fn open(wire: Wire, node: &Node, now: Now) -> Self {
        let address = SocketAddr::from((Ipv4Addr::LOCALHOST, 1));
        let mut entrance = Entrance {
            access: OPEN_ACCESS.clone(),
            address,
            certificate: None,
            signpost: None,
            habits: Default::default(),
            relay: None,
        };
        let client = node.broker.connect(entrance.waker_for(wire, Waker::noop().clone()), now.wall_ms);
        let limits = Limits::default().with_message_size(1 << 20);
        let session = Session::new(wire, client, entrance, limits, now.instant);
        Self { wire, session, sent: Vec::new(), heard: Vec::new() }
    }

    /// One turn, as the server takes it.
    fn turn(&mut self, bytes: &[u8], now: Now) {
        self.session.begin_turn(now);
        if self.session.wants_input() && !bytes.is_empty() {
            self.sent.extend(bytes);
            self.session.receive(bytes);
            self.session.digest();
        }
        let mut out = Vec::new();
        self.session.produce(&mut out);
        if !out.is_empty() {
            self.heard.append(&mut out);
            self.session.written();
        }
        self.session.deadline();
    }

    fn hang_up(mut self) {
        self.session.close(CloseReason::HungUp);
        output::check(self.wire, &self.sent, &self.heard);
    }
}

fn play(wire: Wire, input: &[u8]) -> Node {
    let (mut node, start, mut restarts) = (Node::new(START_MS), Instant::now(), 0);
    let mut connections: [Option<Connection>; 2] = [None, None];
    for (control, bytes) in input::steps(input) {
        let side = usize::from(control & SECOND);
        if control & CHECKPOINT != 0 {
            node.checkpoint().expect("a checkpoint can be written");
        }
        if control & RESTART != 0 && restarts < RESTARTS_MAX {
            (node, connections, restarts) = (node.restarted(), [None, None], restarts + 1);
        }
        if control & WAIT != 0 {
            node.advance(WAITS_MS[usize::from((control & WAIT) >> 4)]);
        }
        if control & RECONNECT != 0 {
            connections[side].take().into_iter().for_each(Connection::hang_up);
        }
        let now = Now { instant: start + Duration::from_millis(node.now_ms - START_MS), wall_ms: node.now_ms };
        let connection = connections[side].get_or_insert_with(|| Connection::open(wire, &node, now));
        let bytes = if control & RAW == 0 { framed(wire, bytes) } else { bytes.to_vec() };
        let (early, late) = bytes.split_at(if control & IN_TWO_READS == 0 { 0 } else { bytes.len() / 2 });
        [early, late].into_iter().filter(|read| !read.is_empty()).for_each(|read| connection.turn(read, now));
        node.log.commit();
        for place in &mut connections {
            place.iter_mut().for_each(|connection| connection.turn(&[], now));
            place.take_if(|it| it.session.finished(false).is_some()).into_iter().for_each(Connection::hang_up);
        }
    }
    connections.into_iter().flatten().for_each(Connection::hang_up);
    node
}

fn run(wire: Wire, input: &[u8]) -> bool {
    let mut node = play(wire, input);
    node.advance(1_000);
    let count = node.witness(convert::to_every_protocol);
    if !node.log.contents().records.is_empty() {
        node.restarted();
    }
    count > 0
}

/// What the seeds of all five leave in the log.
pub fn logs() -> Vec<Contents> {
    let wires = [Wire::OpenWire, Wire::Stomp, Wire::Amqp, Wire::Mqtt, Wire::Core];
    let mut logs = Vec::new();
    for (wire, target) in wires.into_iter().zip([OPENWIRE, STOMP, AMQP, MQTT, CORE]) {
        for node in (target.seeds)().iter().map(|seed| play(wire, seed)) {
            logs.push(node.log.contents());
            node.checkpoint().expect("a checkpoint can be written");
            logs.push(node.log.contents());
        }
    }
    logs
}
