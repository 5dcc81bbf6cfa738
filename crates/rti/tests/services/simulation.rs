//! Random federates on random nodes, with frames delivered in a random order. A failure prints its seed.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use trunkline_fedpro::Call::*;
use trunkline_fedpro::*;

use crate::world::*;

const END: i64 = 40;
const SAVE_TIME: i64 = 17;

type Attribute = (ObjectInstanceHandle, AttributeHandle);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Advance {
    To,
    Available,
    Next,
    NextAvailable,
    Flush,
}

/// All that a federate would put in its own save.
#[derive(Clone)]
struct Federate {
    random: fastrand::Rng,
    index: usize,
    lookahead: i64,
    time: i64,
    /// No message may come, nor with a lookahead of 0 be sent, with the timestamp `time`.
    closed: bool,
    request: Option<(Advance, i64)>,
    /// The timestamps received since the last grant.
    received: Vec<i64>,
    script: VecDeque<Call>,
    calling: Option<Call>,
    objects: Vec<ObjectInstanceHandle>,
    owned: BTreeSet<Attribute>,
    retractable: Vec<MessageRetractionHandle>,
    /// Its messages and grants since the save.
    trace: Vec<Callback>,
    done: bool,
}

struct Simulation {
    world: World,
    /// By session.
    federates: Vec<Federate>,
    /// Whether federates do only what does not depend on the network, so that a run can be repeated.
    repeatable: bool,
    saved: BTreeMap<usize, Federate>,
    owners: BTreeMap<Attribute, usize>,
    /// For each federate, the signals that were sent and that it has not had, by their unique tags.
    due: Vec<BTreeMap<Bytes, (i64, usize)>>,
    tags: BTreeMap<MessageRetractionHandle, Bytes>,
    lost: BTreeSet<usize>,
    /// How often each kind of callback came, to show that the checks had something to check.
    seen: BTreeMap<&'static str, usize>,
}

impl Federate {
    fn plan(&mut self, repeatable: bool) {
        let least = self.time + self.lookahead + i64::from(self.closed && self.lookahead == 0);
        let random = &mut self.random;
        for _ in 0..random.usize(..3) {
            let (time, tag) =
                (Some(at(least + random.i64(0..3) * random.i64(0..8))), random.u64(..).to_be_bytes().to_vec().into());
            let (object, attribute) =
                (random.choice(&self.objects).copied().unwrap(), [H.position, H.fuel][random.usize(..2)]);
            let (owned, attributes) = (self.owned.contains(&(object, attribute)), vec![attribute]);
            self.script.push_back(match random.usize(..if repeatable { 6 } else { 12 }) {
                0..3 => SendInteraction { interaction: H.signal, parameters: Vec::new(), tag, time },
                // The latest message when its turn comes.
                3 => Retract { retraction: MessageRetractionHandle(0) },
                4..6 => UpdateAttributeValues { object, values: vec![(attribute, Bytes::new())], tag, time },
                6 | 7 if owned => UnconditionalAttributeOwnershipDivestiture { object, attributes, tag },
                8 | 9 if owned => NegotiatedAttributeOwnershipDivestiture { object, attributes, tag },
                _ if owned => CancelNegotiatedAttributeOwnershipDivestiture { object, attributes },
                6..9 => AttributeOwnershipAcquisition { object, attributes, tag },
                9 | 10 => AttributeOwnershipAcquisitionIfAvailable { object, attributes, tag },
                _ => CancelAttributeOwnershipAcquisition { object, attributes },
            });
        }
        let time = at((self.time + 1 + random.i64(0..8)).min(END));
        self.script.push_back(match random.usize(..if repeatable { 2 } else { 5 }) {
            0 => TimeAdvanceRequest { time },
            1 => NextMessageRequest { time },
            2 => TimeAdvanceRequestAvailable { time },
            3 => NextMessageRequestAvailable { time },
            _ => FlushQueueRequest { time },
        });
    }
}

/// The attributes that a call gives up if it succeeds in full.
fn divested(call: &Call) -> Vec<Attribute> {
    match call {
        UnconditionalAttributeOwnershipDivestiture { object, attributes, .. }
        | ConfirmDivestiture { object, attributes, .. }
        | AttributeOwnershipDivestitureIfWanted { object, attributes, .. } => {
            attributes.iter().map(|&it| (*object, it)).collect()
        }
        _ => Vec::new(),
    }
}

impl Simulation {
    fn joined(seed: u64, count: usize, repeatable: bool) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let nodes = 1 + seed as usize % 4;
        let mut world = World::new(nodes, seed);
        (0..count).for_each(|_| _ = world.connect(random.usize(..nodes)));
        world.ok(0, create_default());
        let mut order: Vec<_> = (0..count).collect();
        random.shuffle(&mut order);
        order.into_iter().for_each(|index| drop(world.ok(index, join(&format!("f{index}"), Vec::new()))));
        let (federates, saved, owners, tags, lost, seen) = Default::default();
        Self { world, federates, repeatable, saved, owners, due: vec![BTreeMap::new(); count], tags, lost, seen }
    }

    fn new(seed: u64, repeatable: bool) -> Self {
        let count = 2 + (seed / 4) as usize % 4;
        let mut simulation = Self::joined(seed, count, repeatable);
        let (world, all) = (&mut simulation.world, Vec::from_iter(0..count));
        let mut objects = vec![world.share_vehicle(&all)];
        objects.extend((1..count).map(|index| world.register(index, H.vehicle)));
        for index in all {
            let lookahead = world.random.i64(0..3);
            world.manage_time(index, Some(lookahead), true);
            let owned = BTreeSet::from([H.position, H.fuel].map(|attribute| (objects[index], attribute)));
            simulation.owners.extend(owned.iter().map(|&attribute| (attribute, index)));
            let (received, script, retractable, trace) = Default::default();
            let (random, objects) = (world.random.fork(), objects.clone());
            let (time, closed, request, calling, done) = (0, false, None, None, false);
            simulation.federates.push(Federate {
                random,
                index,
                lookahead,
                time,
                closed,
                request,
                received,
                script,
                calling,
                objects,
                owned,
                retractable,
                trace,
                done,
            });
        }
        simulation
    }

    /// Runs until all are done, calling `disturb` before each step.
    fn run(&mut self, mut disturb: impl FnMut(&mut Self)) {
        loop {
            disturb(self);
            let ready: Vec<_> = (0..self.federates.len()).filter(|&index| self.can_act(index)).collect();
            // A link that is slow for a while lets much overtake what is on it.
            if self.world.random.usize(..20) == 0 {
                let slow = self.world.random.choice(self.world.links.keys().copied());
                self.world.stalled = slow.into_iter().collect();
            }
            if (ready.is_empty() || self.world.random.bool()) && self.world.step() {
                continue;
            }
            match self.world.random.choice(ready) {
                Some(index) => self.act(index),
                None if std::mem::take(&mut self.world.stalled).is_empty() => break,
                None => {}
            }
        }
        let stuck: Vec<_> =
            self.federates.iter().filter(|it| !it.done && !self.lost.contains(&it.index)).map(|it| it.index).collect();
        assert!(
            stuck.is_empty(),
            "{stuck:?} make no progress in {:#?}",
            self.world.nodes.values().next().unwrap().status()
        );
    }

    fn can_act(&self, index: usize) -> bool {
        let (federate, session) = (&self.federates[index], &self.world.sessions[index]);
        let has_work = !federate.script.is_empty() || (federate.request.is_none() && !federate.done);
        !session.closed && (!session.events.is_empty() || (federate.calling.is_none() && has_work))
    }

    fn act(&mut self, index: usize) {
        match self.world.sessions[index].events.pop_front() {
            Some(Event::Reply(outcome)) => self.replied(index, outcome),
            Some(Event::Callback(callback)) => self.called_back(index, callback),
            None => {
                let federate = &mut self.federates[index];
                if federate.script.is_empty() && federate.time == END && federate.closed {
                    federate.done = true;
                    return;
                } else if federate.script.is_empty() {
                    federate.plan(self.repeatable);
                }
                let mut call = federate.script.pop_front().unwrap();
                if let Retract { retraction } = &mut call {
                    let Some(latest) = federate.retractable.pop() else { return };
                    *retraction = latest;
                }
                if let SendInteraction { tag, time: Some(time), .. } = &call {
                    let others = self.due.iter_mut().enumerate().filter(|(other, _)| *other != index);
                    others.for_each(|(_, due)| _ = due.insert(tag.clone(), (time.as_integer(), index)));
                }
                federate.calling = Some(call.clone());
                self.world.send(index, call);
            }
        }
    }

    fn replied(&mut self, index: usize, outcome: Outcome) {
        let federate = &mut self.federates[index];
        let call = federate.calling.take().unwrap();
        let mut given_up = if outcome.is_ok() { divested(&call) } else { Vec::new() };
        match (&call, &outcome) {
            (_, Ok(Reply::Attributes(wanted))) => given_up.retain(|(_, attribute)| wanted.contains(attribute)),
            (UpdateAttributeValues { object, values, .. }, _) => {
                assert_eq!(outcome.is_ok(), federate.owned.contains(&(*object, values[0].0)), "{outcome:?}");
            }
            (SendInteraction { tag, .. }, Ok(Reply::Retraction(Some(retraction)))) => {
                federate.retractable.push(*retraction);
                self.tags.insert(*retraction, tag.clone());
            }
            (Retract { retraction }, Ok(_)) => {
                self.due.iter_mut().for_each(|due| _ = self.tags.get(retraction).map(|tag| due.remove(tag)))
            }
            (TimeAdvanceRequest { time }, Ok(_)) => federate.request = Some((Advance::To, time.as_integer())),
            (TimeAdvanceRequestAvailable { time }, Ok(_)) => {
                federate.request = Some((Advance::Available, time.as_integer()))
            }
            (NextMessageRequest { time }, Ok(_)) => federate.request = Some((Advance::Next, time.as_integer())),
            (NextMessageRequestAvailable { time }, Ok(_)) => {
                federate.request = Some((Advance::NextAvailable, time.as_integer()))
            }
            (FlushQueueRequest { time }, Ok(_)) => federate.request = Some((Advance::Flush, time.as_integer())),
            (Retract { .. }, Err(error)) => assert_eq!(error.kind, ExceptionKind::MessageCanNoLongerBeRetracted),
            // Ownership calls race with those of other federates. No other call may fail.
            (_, Err(error)) => {
                assert_eq!(call.encode(&mut Vec::new()).group(), ServiceGroup::Ownership, "{call:?}: {error}")
            }
            _ => {}
        }
        for attribute in given_up {
            assert!(federate.owned.remove(&attribute), "{index} gave up what it did not own");
            self.owners.retain(|other, owner| (*other, *owner) != (attribute, index));
        }
        let kept = federate.owned.iter().find(|attribute| self.owners.get(attribute) != Some(&index));
        assert!(kept.is_none(), "{index} still owns {kept:?}, and so does another");
    }

    fn called_back(&mut self, index: usize, callback: Callback) {
        *self.seen.entry(callback.name()).or_default() += 1;
        let federate = &mut self.federates[index];
        federate.trace.push(callback.clone());
        match callback {
            Callback::ReceiveInteraction { tag, timestamp: Some(stamp), .. }
            | Callback::ReflectAttributeValues { tag, timestamp: Some(stamp), .. } => {
                let time = stamp.time.as_integer();
                assert_eq!(stamp.received_order, OrderType::Timestamp);
                assert!(federate.request.is_some(), "{index} got a message while it was not advancing");
                assert!(time >= federate.time + i64::from(federate.closed), "{index} got {time} at {}", federate.time);
                assert!(federate.received.last().is_none_or(|&last| last <= time), "{index} got {time} out of order");
                federate.received.push(time);
                self.due[index].remove(&tag);
            }
            Callback::TimeAdvanceGrant { time } | Callback::FlushQueueGrant { time, .. } => {
                self.granted(index, time.as_integer())
            }
            Callback::AttributeOwnershipAcquisitionNotification { object, attributes, .. } => {
                for attribute in attributes.into_iter().map(|attribute| (object, attribute)) {
                    self.federates[index].owned.insert(attribute);
                    // The last owner may not have seen the reply to its divestiture yet.
                    if let Some(last) = self.owners.insert(attribute, index).filter(|last| !self.lost.contains(last)) {
                        let divesting =
                            self.federates[last].calling.iter().any(|call| divested(call).contains(&attribute));
                        assert!(divesting, "{index} and {last} both own {attribute:?}");
                    }
                }
            }
            Callback::RequestAttributeOwnershipRelease { object, attributes, tag } => {
                federate.script.push_front(match federate.random.usize(..3) {
                    0 => AttributeOwnershipReleaseDenied { object, attributes, tag },
                    _ => AttributeOwnershipDivestitureIfWanted { object, attributes, tag },
                });
            }
            Callback::RequestDivestitureConfirmation { object, attributes, tag } => {
                federate.script.push_front(ConfirmDivestiture { object, attributes, tag });
            }
            Callback::RequestAttributeOwnershipAssumption { object, attributes, tag } => {
                federate.script.push_front(AttributeOwnershipAcquisitionIfAvailable { object, attributes, tag });
            }
            Callback::InitiateFederateSave { .. } => {
                assert!(federate.request.is_some() && federate.time <= SAVE_TIME);
                federate.trace.clear();
                self.saved.insert(index, federate.clone());
                federate.script.extend([FederateSaveBegun, FederateSaveComplete]);
            }
            Callback::RemoveObjectInstance { object, .. } => federate.owned.retain(|owned| owned.0 != object),
            Callback::FederationSaved => drop(federate.trace.pop()),
            _ => {}
        }
    }

    fn granted(&mut self, index: usize, time: i64) {
        let federate = &mut self.federates[index];
        let (advance, asked) = federate.request.take().expect("a grant answers a request");
        let received = std::mem::take(&mut federate.received);
        match advance {
            Advance::To | Advance::Available => assert!(time == asked && received.iter().all(|&it| it <= time)),
            Advance::Next | Advance::NextAvailable => {
                assert_eq!(time, received.first().copied().unwrap_or(asked));
                assert!(time <= asked && received.iter().all(|&it| it == time));
            }
            Advance::Flush => {
                assert!(federate.time <= time && time <= received.first().map_or(asked, |&it| it.min(asked)))
            }
        }
        federate.closed = matches!(advance, Advance::To | Advance::Next) || (federate.closed && time == federate.time);
        federate.time = time;
        let limit = time + i64::from(federate.closed);
        let retracting = |sender: usize, tag| matches!(&self.federates[sender].calling, Some(Retract { retraction }) if self.tags.get(retraction) == Some(tag));
        let mut due = self.due[index]
            .iter()
            .filter(|(tag, (_, sender))| !self.lost.contains(sender) && !retracting(*sender, *tag));
        let overtaken = due.find(|(_, (sent, _))| *sent < limit);
        assert!(overtaken.is_none(), "the grant of {time} to {index} overtook {overtaken:?}");
    }

    fn note_losses(&mut self) {
        self.lost.extend((0..self.federates.len()).filter(|&index| self.world.sessions[index].closed));
    }
}

/// `TRUNKLINE_SIMULATION_SEEDS` asks for more than the usual number.
pub fn for_seeds(usual: u64, mut run: impl FnMut(u64)) {
    struct Seed(u64);
    impl Drop for Seed {
        fn drop(&mut self) {
            if std::thread::panicking() {
                eprintln!("the seed was {}", self.0);
            }
        }
    }
    let count = std::env::var("TRUNKLINE_SIMULATION_SEEDS").map_or(usual, |count| count.parse().unwrap());
    (0..count).map(Seed).for_each(|seed| run(seed.0));
}

#[test]
fn random_federates_keep_timestamp_order_make_progress_and_never_share_ownership() {
    let mut seen = BTreeMap::new();
    for_seeds(32, |seed| {
        let mut simulation = Simulation::new(seed, false);
        simulation.run(|_| {});
        simulation.seen.into_iter().for_each(|(name, count)| *seen.entry(name).or_insert(0) += count);
    });
    for name in [
        "ReceiveInteraction",
        "ReflectAttributeValues",
        "FlushQueueGrant",
        "RequestRetraction",
        "AttributeOwnershipAcquisitionNotification",
        "RequestDivestitureConfirmation",
    ] {
        assert!(seen.get(name).is_some_and(|&count| count >= 5), "too few of {name} in {seen:?}");
    }
}

#[test]
fn the_others_go_on_when_a_federate_a_process_or_a_link_is_lost() {
    for_seeds(32, |seed| {
        let mut simulation = Simulation::new(seed, false);
        let mut steps = simulation.world.random.usize(1..400);
        simulation.run(|simulation| {
            let world = &mut simulation.world;
            steps = steps.wrapping_sub(1);
            let others: Vec<_> = world.nodes.keys().copied().filter(|&node| node != world.sessions[0].node).collect();
            match (steps, world.random.usize(..3), &others[..]) {
                (0, 0, &[node, ..]) => world.kill(node),
                (0, 1, &[a, b, ..]) => world.cut(a, b),
                (0, ..) => world.detach(1),
                _ => world.tick(Duration::from_millis(100)),
            }
            // The federates that a cut will lose are as good as lost from now.
            if steps == 0 {
                world.stalled.clear();
                world.settle();
            }
            simulation.note_losses();
        });
        assert!(simulation.federates[0].done);
    });
}

#[test]
fn a_run_is_the_same_after_a_save_a_kill_and_a_restore_on_other_nodes() {
    for_seeds(16, |seed| {
        let mut first = Simulation::new(seed, true);
        first.world.ok(0, RequestFederationSave { label: "halfway".into(), time: Some(at(SAVE_TIME)) });
        first.run(|_| {});
        assert_eq!(first.saved.len(), first.federates.len());

        // Only the disk is left. The federates come back on other nodes, in another order.
        let mut second = Simulation::joined(seed + 1001, first.federates.len(), true);
        second.world.disk = first.world.disk;
        second.world.ok(0, RequestFederationRestore { label: "halfway".into() });
        for (index, federate) in first.saved {
            assert!(matches!(second.world.take(index).last(), Some(Callback::InitiateFederateRestore { .. })));
            second.owners.extend(federate.owned.iter().map(|&attribute| (attribute, index)));
            second.federates.push(federate);
        }
        (0..second.federates.len()).for_each(|index| drop(second.world.ok(index, FederateRestoreComplete)));
        second.tags = first.tags;
        second.run(|_| {});
        for (then, now) in first.federates.iter().zip(&second.federates) {
            assert_eq!(now.trace[0], Callback::FederationRestored);
            assert!(then.trace.len() > 3);
            assert_eq!(then.trace, now.trace[1..]);
        }
    });
}
