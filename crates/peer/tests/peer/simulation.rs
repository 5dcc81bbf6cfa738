//! Random sends, acknowledgements and transactions among peers that lose packets, are cut off and die.
//! `SIM_SEED=N` replays a seed, and `SIM_SEEDS=N` runs more.

use std::collections::{BTreeMap, BTreeSet};

use trunkline_peer::frame::{Outcome, Want};
use trunkline_peer::machine::{Batch, Claim, Tag};
use trunkline_store::Log;

use crate::world::{STEP_MS, World, envelope};

const HAS_LOG: [bool; 4] = [true, true, false, false];
/// Every process consumes the first. The second has one consumer at a time, so order can be judged there.
const QUEUES: [&str; 2] = ["shared", "ordered"];
const STORM_STEPS: u64 = 600;
const CALM_STEPS_MAX: u64 = 2000;

/// A sender's run, and the serial.
type Id = (u64, u64);

struct Consumer {
    at: usize,
    number: u64,
    queue: usize,
    last_seen: Tag,
    unsettled: Vec<(Tag, Id)>,
    /// The last first delivery from each sender.
    newest: BTreeMap<u64, u64>,
    committing: Option<Commit>,
}

struct Commit {
    claim: Claim,
    batch: Batch,
    received: Vec<Id>,
    sent: (Id, u64),
}

#[derive(Default)]
struct Audit {
    /// With their sender's place, and the record that their confirmation waits for.
    unconfirmed: Vec<(Id, usize, u64)>,
    /// Confirmed by a sender that lives or has a log.
    owed: BTreeMap<Id, usize>,
    acknowledged: BTreeSet<Id>,
    committed: BTreeSet<Id>,
    abandoned: BTreeSet<Id>,
    unflagged: BTreeSet<Id>,
    seen: BTreeSet<Id>,
    redelivered: u64,
    rolled_back: u64,
}

struct Run {
    world: World,
    consumers: Vec<Consumer>,
    audit: Audit,
}

impl Run {
    fn new(seed: u64) -> Self {
        let mut run = Self { world: World::new(seed, &HAS_LOG), consumers: Vec::new(), audit: Audit::default() };
        let places = (0..HAS_LOG.len()).map(|at| (at, 0)).chain([(3, 1)]);
        run.consumers = places.map(|(at, queue)| run.open(at, queue)).collect();
        run
    }

    fn open(&mut self, at: usize, queue: usize) -> Consumer {
        let prefetch = [1, 3, 50][self.world.random.usize(..3)];
        let number = self.world.open(at, QUEUES[queue], prefetch, Want::default());
        Consumer { at, number, queue, last_seen: 0, unsettled: Vec::new(), newest: BTreeMap::new(), committing: None }
    }

    fn send(&mut self) {
        let (at, queue) = (self.world.random.usize(..HAS_LOG.len()), QUEUES[self.world.random.usize(..2)]);
        let id = (self.world.processes[at].id, self.world.next_number());
        let index = self.world.send(at, envelope(queue, id.0, id.1));
        self.audit.unconfirmed.push((id, at, index));
    }

    fn confirm(&mut self) {
        let committed =
            |at: usize| self.world.processes[at].storage.as_ref().map_or(0, |(_, log)| log.progress().committed);
        let confirmed = self.audit.unconfirmed.extract_if(.., |(_, at, index)| committed(*at) >= *index);
        self.audit.owed.extend(confirmed.map(|(id, at, _)| (id, at)));
    }

    fn kill(&mut self, at: usize) {
        self.audit.unconfirmed.retain(|(_, sender, _)| *sender != at);
        self.audit.owed.retain(|_, sender| *sender != at || HAS_LOG[at]);
        self.world.kill(at);
        for place in 0..self.consumers.len() {
            if self.consumers[place].at == at {
                // Its application cannot tell whether that took effect.
                self.audit
                    .acknowledged
                    .extend(self.consumers[place].committing.iter().flat_map(|commit| &commit.received));
                self.consumers[place] = self.open(at, self.consumers[place].queue);
            }
        }
    }

    fn reopen(&mut self, place: usize) {
        let Consumer { at, number, queue, last_seen, committing: None, .. } = self.consumers[place] else { return };
        self.world.processes[at].node.close_consumer(number, last_seen);
        self.consumers[place] = self.open(at, queue);
    }

    fn consume(&mut self, place: usize, may_transact: bool) {
        let (serial, now) = (self.world.next_number(), self.world.now());
        let (consumer, audit, random) = (&mut self.consumers[place], &mut self.audit, &mut self.world.random);
        let process = &mut self.world.processes[consumer.at];
        if let Some(commit) = consumer.committing.take() {
            match process.node.poll_claim(&commit.claim) {
                None => consumer.committing = Some(commit),
                Some(Ok(())) => {
                    assert!(commit.received.iter().all(|id| audit.committed.insert(*id)), "committed twice");
                    audit.acknowledged.extend(commit.received);
                    audit.unconfirmed.push((commit.sent.0, consumer.at, commit.sent.1));
                    process.node.release(commit.batch, now);
                }
                Some(Err(_)) => {
                    audit.acknowledged.extend(commit.received);
                    // A power cut before the log has noted this brings it back, which repeats and loses nothing.
                    audit.abandoned.extend((!HAS_LOG[consumer.at]).then_some(commit.sent.0));
                    process.node.abandon(commit.batch);
                }
            }
            return;
        }
        for _ in 0..random.u8(..6) {
            let Some(arrived) = process.inboxes.entry(consumer.number).or_default().pop_front() else { break };
            let id = (arrived.envelope.source, arrived.envelope.serial);
            audit.redelivered += u64::from(!audit.seen.insert(id));
            if arrived.redeliveries == 0 {
                assert!(audit.unflagged.insert(id), "{id:?} came twice unflagged");
                let newest = consumer.newest.insert(id.0, id.1);
                assert!(consumer.queue == 0 || newest < Some(id.1), "{id:?} came after {newest:?}");
            }
            process.node.settle(consumer.number, &[arrived.tag], None);
            consumer.last_seen = arrived.tag;
            consumer.unsettled.push((arrived.tag, id));
        }
        if consumer.unsettled.is_empty() || random.bool() {
            return;
        }
        let (tags, received): (Vec<_>, Vec<_>) = consumer.unsettled.drain(..).unzip();
        let deliveries = vec![(consumer.number, tags)];
        match (may_transact && random.bool()).then(|| process.node.check_claim(&deliveries)) {
            Some(Ok(lender)) => {
                let (batch, index) = process.node.prepare([envelope(QUEUES[0], process.id, serial)]).unwrap();
                let claim = process.node.claim(lender, deliveries);
                consumer.committing = Some(Commit { claim, batch, received, sent: ((process.id, serial), index) });
            }
            refused => {
                audit.rolled_back += u64::from(refused.is_some());
                process.node.settle(consumer.number, &deliveries[0].1, Some(Outcome::Accepted));
                audit.acknowledged.extend(received);
            }
        }
    }

    fn step(&mut self, may_transact: bool) {
        (0..self.consumers.len()).for_each(|place| self.consume(place, may_transact));
        self.world.step();
        self.confirm();
    }

    fn do_harm(&mut self) {
        let (random, count) = (&mut self.world.random, HAS_LOG.len());
        let (one, other, place) = (random.usize(..count), random.usize(..count), random.usize(..self.consumers.len()));
        match random.u16(..400) {
            0..3 => self.kill(one),
            3..5 => _ = self.world.cuts.insert((one, other)),
            5..7 => self.world.cuts.extend([(one, other), (other, one)]),
            7 => self.world.cuts.clear(),
            8..16 => self.reopen(place),
            _ => {}
        }
    }

    fn play(mut self, is_harmful: bool) -> Audit {
        self.world.loss = self.world.random.u8(5..20);
        for _ in 0..STORM_STEPS {
            (0..self.world.random.u8(..3)).for_each(|_| self.send());
            if is_harmful {
                self.do_harm();
            }
            self.step(true);
        }
        self.world.cuts.clear();
        let is_empty = |run: &Self| run.world.processes.iter().all(|process| process.node.tally().held_bytes == 0);
        let steps = (0..CALM_STEPS_MAX).find(|_| {
            self.step(false);
            is_empty(&self)
        });
        assert!(steps.is_some(), "senders still hold messages after {} ms of calm", CALM_STEPS_MAX * STEP_MS);
        let Audit { owed, acknowledged, abandoned, seen, .. } = &self.audit;
        assert_eq!(owed.keys().find(|id| !acknowledged.contains(id)), None, "a confirmed message was lost");
        assert_eq!(abandoned.intersection(seen).next(), None, "a send of a failed commit was delivered");
        self.audit
    }
}

fn seeds(count: u64) -> impl Iterator<Item = u64> {
    let number = |name| std::env::var(name).ok().map(|text| text.parse::<u64>().unwrap());
    let seeds = number("SIM_SEED").map_or(0..number("SIM_SEEDS").unwrap_or(count), |seed| seed..seed + 1);
    seeds.inspect(|seed| println!("SIM_SEED={seed}"))
}

#[test]
fn lost_packets_alone_neither_lose_nor_repeat_a_message() {
    for audit in seeds(5).map(|seed| Run::new(seed).play(false)) {
        assert!(audit.owed.len() > 500 && !audit.committed.is_empty());
        assert_eq!((audit.redelivered, audit.unflagged.len()), (0, audit.owed.len()));
    }
}

#[test]
fn dying_and_parted_peers_lose_nothing_confirmed_and_flag_every_repeat() {
    let audits: Vec<_> = seeds(25).map(|seed| Run::new(seed).play(true)).collect();
    assert!(audits.iter().any(|audit| audit.redelivered > 0 && audit.rolled_back > 0 && !audit.committed.is_empty()));
}
