//! Measures region matching with 1,000 and with 10,000 regions, and the update and time-advance paths, on one node
//! without sockets. Exits with 1 if matching among 10,000 costs over twice what it does among 1,000.

use std::process::ExitCode;
use std::time::Instant;

use trunkline_fedpro::Call::*;
use trunkline_fedpro::*;
use trunkline_rti::{ClientId, Effect, Node, NodeId};

const MODEL: &[u8] = include_bytes!("../tests/services/model.xml");
const FEDERATES: u64 = 4;
const ROUNDS: usize = 7;
const CALLS: usize = 20_000;
const REGION_SIZE: u32 = 1_000;

struct Federation {
    node: Node,
    now: Instant,
    random: fastrand::Rng,
    callbacks: usize,
    class: ObjectClassHandle,
    attribute: AttributeHandle,
    interaction: InteractionClassHandle,
    dimensions: Vec<DimensionHandle>,
}

macro_rules! returned {
    ($kind:ident, $reply:expr) => {
        match $reply {
            Reply::$kind(value) => value,
            other => panic!("{other:?}"),
        }
    };
}

impl Federation {
    fn new() -> Self {
        let (now, random) = (Instant::now(), fastrand::Rng::with_seed(1));
        let (callbacks, class, attribute, interaction, dimensions) = Default::default();
        let mut it =
            Self { node: Node::new(NodeId(1), now), now, random, callbacks, class, attribute, interaction, dimensions };
        for client in 0..FEDERATES {
            it.node.attach(ClientId(client), "here");
            it.call(client, Connect { configuration: None, credentials: None });
            if client == 0 {
                let modules = vec![FomModule::File { name: "model.xml".into(), content: MODEL.into() }];
                let time_implementation = Some("HLAinteger64Time".into());
                it.call(
                    0,
                    CreateFederationExecution { federation: "f".into(), modules, mim: None, time_implementation },
                );
            }
            it.call(
                client,
                JoinFederationExecution {
                    name: None,
                    federate_type: "t".into(),
                    federation: "f".into(),
                    modules: Vec::new(),
                },
            );
        }
        it.class = returned!(ObjectClass, it.call(0, GetObjectClassHandle { name: "Vehicle".into() }));
        it.attribute =
            returned!(Attribute, it.call(0, GetAttributeHandle { class: it.class, name: "Position".into() }));
        it.interaction = returned!(InteractionClass, it.call(0, GetInteractionClassHandle { name: "Signal".into() }));
        it.dimensions =
            ["X", "Y"].map(|name| returned!(Dimension, it.call(0, GetDimensionHandle { name: name.into() }))).into();
        it.call(0, PublishObjectClassAttributes { class: it.class, attributes: vec![it.attribute] });
        it.call(0, PublishInteractionClass { interaction: it.interaction });
        it
    }

    fn call(&mut self, client: u64, call: Call) -> Reply {
        self.node.call(self.now, ClientId(client), 0, call);
        let mut reply = Reply::Done;
        for effect in self.node.drain() {
            match effect {
                Effect::Reply { result, .. } => reply = result.expect("the call succeeds"),
                _ => self.callbacks += 1,
            }
        }
        reply
    }

    fn place(&mut self, client: u64, region: RegionHandle, side: u32) {
        for index in 0..self.dimensions.len() {
            let lower = self.random.u32(..side - REGION_SIZE);
            let bounds = RangeBounds { lower, upper: lower + REGION_SIZE };
            self.call(client, SetRangeBounds { region, dimension: self.dimensions[index], bounds });
        }
        self.call(client, CommitRegionModifications { regions: vec![region] });
    }

    fn region(&mut self, client: u64, side: u32) -> RegionHandle {
        let region = returned!(Region, self.call(client, CreateRegion { dimensions: self.dimensions.clone() }));
        self.place(client, region, side);
        region
    }

    /// Nanoseconds for each step in the quickest round, and callbacks for each.
    fn measure(&mut self, mut step: impl FnMut(&mut Self)) -> (f64, f64) {
        self.callbacks = 0;
        let round = |_| {
            let start = Instant::now();
            (0..CALLS).for_each(|_| step(self));
            start.elapsed()
        };
        let quickest = (0..ROUNDS).map(round).min().unwrap_or_default();
        (quickest.as_nanos() as f64 / CALLS as f64, self.callbacks as f64 / (CALLS * ROUNDS) as f64)
    }
}

/// Half of the regions are those of objects and half are subscribed to, in a square with sides of `side`.
fn matching(regions: u32, side: u32) -> [(f64, f64); 3] {
    let mut it = Federation::new();
    let (class, attribute, interaction) = (it.class, it.attribute, it.interaction);
    let (mut sent, mut watched) = (Vec::new(), Vec::new());
    for index in 0..u64::from(regions / 2) {
        let (region, client) = (it.region(0, side), 1 + index % (FEDERATES - 1));
        it.call(
            0,
            RegisterObjectInstanceWithRegions { class, pairs: vec![(vec![attribute], vec![region])], name: None },
        );
        sent.push(region);
        let region = it.region(client, side);
        let pairs = vec![(vec![attribute], vec![region])];
        it.call(client, SubscribeObjectClassAttributesWithRegions { class, pairs, active: true, rate: None });
        it.call(client, SubscribeInteractionClassWithRegions { interaction, active: true, regions: vec![region] });
        watched.push((client, region));
    }
    [
        it.measure(|it| {
            let regions = vec![sent[it.random.usize(..sent.len())]];
            it.call(
                0,
                SendInteractionWithRegions {
                    interaction,
                    parameters: Vec::new(),
                    regions,
                    tag: Bytes::new(),
                    time: None,
                },
            );
        }),
        it.measure(|it| {
            let region = sent[it.random.usize(..sent.len())];
            it.place(0, region, side);
        }),
        it.measure(|it| {
            let (client, region) = watched[it.random.usize(..watched.len())];
            it.place(client, region, side);
        }),
    ]
}

fn paths() {
    let mut it = Federation::new();
    let (class, attribute, value) = (it.class, it.attribute, Bytes::from(vec![0; 128]));
    let object = returned!(Object, it.call(0, RegisterObjectInstance { class, name: None }));
    for client in 1..FEDERATES {
        it.call(
            client,
            SubscribeObjectClassAttributes { class, attributes: vec![attribute], rate: None, passive: false },
        );
    }
    let (update, _) = it.measure(|it| {
        it.call(
            0,
            UpdateAttributeValues { object, values: vec![(attribute, value.clone())], tag: Bytes::new(), time: None },
        );
    });
    for client in 0..FEDERATES {
        it.call(client, EnableTimeRegulation { lookahead: LogicalTimeInterval::integer(1) });
        it.call(client, EnableTimeConstrained);
    }
    let mut time = 0;
    let (step, _) = it.measure(|it| {
        time += 1;
        (0..FEDERATES)
            .for_each(|client| drop(it.call(client, TimeAdvanceRequest { time: LogicalTime::integer(time) })));
    });
    println!(
        "update to 3 subscribers: {update:.0} ns; time advance of one of 4 federates: {:.0} ns",
        step / FEDERATES as f64
    );
}

fn main() -> ExitCode {
    let mut worst = 0.0_f64;
    // At one density, a region overlaps about one other. In one space, it overlaps ten times as many among 10,000.
    for (layout, sides) in [("same density", [45_000, 142_000]), ("same space", [300_000, 300_000])] {
        let (few, many) = (matching(1_000, sides[0]), matching(10_000, sides[1]));
        let names = ["send with a region", "move an update region", "move a subscribed region"];
        for ((name, few), many) in names.into_iter().zip(few).zip(many) {
            let ratio = many.0 / few.0;
            worst = worst.max(ratio);
            println!(
                "{layout}, {name}: {:.0} ns, {:.0} ns, ratio {ratio:.2} ({:.2} and {:.2} callbacks)",
                few.0, many.0, few.1, many.1
            );
        }
    }
    paths();
    ExitCode::from(u8::from(worst > 2.0))
}
