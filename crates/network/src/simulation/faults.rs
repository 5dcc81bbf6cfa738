//! Crashes that lose unsynced writes, cut wires, and consumers that move. `SIM_SEED=N` replays a seed, and `SIM_SEEDS=N`
//! runs more of them.

use std::collections::BTreeMap;

use trunkline_broker::Subscribe;
use trunkline_message::Group;

use super::application::{Reader, durable, request};
use super::world::World;
use super::{complete, hub, line, ring};
use crate::frame::{Frame, Letter};

const SEEDS_DEFAULT: u64 = 24;
const STEPS: usize = 2500;

#[derive(Default)]
struct Outcome {
    crash_count: u64,
    /// Looks that found messages in doubt.
    doubt_count: u64,
    complaints: Vec<String>,
}

struct Run {
    world: World,
    /// Each site has a durable subscription, which takes every message or those of one parity.
    subscribers: Vec<Option<Reader>>,
    workers: Vec<Reader>,
    last_id: u64,
    /// How often each message has yet to be received from the queue (`None`), and by each site's subscription.
    owed: BTreeMap<(Option<usize>, u64), i32>,
}

fn parity_of(site: usize) -> Option<u64> {
    [None, Some(0), Some(1)][site % 3]
}

impl Run {
    fn subscribe(&mut self, site: usize) {
        let wanted = durable(request(["topic://news.>", "topic://news.today"][site % 2], 1000, parity_of(site)));
        self.subscribers[site].get_or_insert_with(|| self.world.attach(site, &wanted));
    }

    fn send(&mut self, site: usize) {
        let ids = self.last_id..self.last_id + self.world.rng.u64(1..4);
        self.last_id = ids.end;
        let is_topic = self.world.rng.bool();
        let group = Some(self.world.rng.u8(..8)).filter(|key| *key < 3).map(|key| Group::new(&[key], 0));
        let destination = if is_topic { "topic://news.today" } else { "work" };
        self.world.send_with(site, destination, ids.clone(), |envelope| envelope.group = group);
        for id in ids {
            let sites = (0..self.subscribers.len()).filter(|site| parity_of(*site).is_none_or(|it| it == id % 2));
            let takers = if is_topic { sites.map(Some).collect() } else { vec![None] };
            self.owed.extend(takers.into_iter().map(|taker| ((taker, id), 1)));
        }
    }

    /// Returns whether the site's clients have received anything.
    fn consume(&mut self, site: usize) -> bool {
        let workers = self.workers.iter_mut().filter(|worker| worker.site == site).map(|worker| (None, worker));
        let mut has_received = false;
        for (taker, reader) in workers.chain(self.subscribers[site].iter_mut().map(|reader| (Some(site), reader))) {
            for id in reader.consume(&self.world) {
                *self.owed.entry((taker, id)).or_default() -= 1;
                has_received = true;
            }
        }
        has_received
    }
}

/// With `forgets_epochs`, a restart loses what the receiving end has noted, which the checks have to notice.
fn run(seed: u64, forgets_epochs: bool) -> Outcome {
    let world = World::duplex(seed, &[line(2), line(3), ring(4), hub(4), complete(4), ring(5)][seed as usize % 6]);
    let (count, wire_count, mut outcome) = (world.sites.len(), world.wires.len(), Outcome::default());
    let subscribers = (0..count).map(|_| None).collect();
    let mut run = Run { world, subscribers, workers: Vec::new(), last_id: 0, owed: BTreeMap::new() };
    (0..count).for_each(|site| run.subscribe(site));
    run.world.rest();
    // What the others want has to be on disk before it can outlive a crash.
    (0..count).for_each(|site| run.world.checkpoint(site));
    for _ in 0..STEPS {
        let rng = &mut run.world.rng;
        let (site, wire, parity, credit) =
            (rng.usize(..count), rng.usize(..wire_count), parity_of(rng.usize(..3)), rng.u32(1..30));
        match rng.u32(..1000) {
            0..25 => run.send(site),
            25..65 => _ = run.consume(site),
            65..72 => {
                let wanted =
                    Subscribe { exclusive: credit % 7 == 0, ..request(["work", "*"][wire % 2], credit, parity) };
                run.workers.push(run.world.attach(site, &wanted));
            }
            72..82 => run.workers.retain(|worker| worker.site != site),
            82..90 => run.subscribe(site),
            90..93 => run.world.cut(wire),
            93..95 => run.world.checkpoint(site),
            95..99 => {
                run.world.crash(site, |client| {
                    let notes = client.notes(b"network/in/").into_iter().filter(|_| forgets_epochs);
                    client.put_notes(notes.map(|(key, _)| (key, None)).collect()).unwrap();
                });
                run.subscribers[site] = None;
                run.workers.retain(|worker| worker.site != site);
                outcome.crash_count += 1;
                outcome.doubt_count +=
                    u64::from((0..count).flat_map(|it| run.world.view(site, it)).any(|it| it.unsettled_messages > 0));
            }
            99..150 => run.world.connect(wire),
            _ => run.world.stir(),
        }
    }
    // Whatever consumers there are, no message may go round and round.
    run.world.heal();
    // One consumer, anywhere, has to get all that is left.
    run.workers = vec![run.world.attach(seed as usize % count, &request("work", 50, None))];
    (0..count).for_each(|site| run.subscribe(site));
    run.world.rest();
    while (0..count).filter(|site| run.consume(*site)).count() > 0 {
        run.world.rest();
    }
    for ((taker, id), owed) in run.owed.iter().filter(|(_, owed)| **owed != 0) {
        outcome.complaints.push(format!("{id} for {taker:?} is {}", if *owed > 0 { "lost" } else { "repeated" }));
    }
    let views = (0..count)
        .flat_map(|from| (0..count).map(move |of| (from, of)))
        .flat_map(|(from, of)| run.world.view(from, of));
    let left = views.filter(|it| it.waiting_messages + it.unsettled_messages > 0);
    outcome.complaints.extend(left.map(|it| format!("messages are left for {}", it.name)));
    outcome
}

#[test]
fn crashes_and_cuts_lose_and_repeat_nothing() {
    let number = |name| std::env::var(name).ok().map(|text| text.parse::<u64>().expect("a number"));
    let seeds = number("SIM_SEED").map_or(0..number("SIM_SEEDS").unwrap_or(SEEDS_DEFAULT), |seed| seed..seed + 1);
    let (mut crash_count, mut doubt_count) = (0, 0);
    for seed in seeds.clone() {
        println!("seed {seed}");
        let outcome = run(seed, false);
        assert!(outcome.complaints.is_empty(), "seed {seed}: {:?}", outcome.complaints);
        (crash_count, doubt_count) = (crash_count + outcome.crash_count, doubt_count + outcome.doubt_count);
    }
    println!("{crash_count} crashes, of which {doubt_count} left messages in doubt");
    assert!(seeds.count() < SEEDS_DEFAULT as usize || (crash_count > 100 && doubt_count > 20));
}

#[test]
fn the_checks_notice_a_receiver_that_forgets_its_epochs() {
    assert!((0..SEEDS_DEFAULT).any(|seed| run(seed, true).complaints.iter().any(|it| it.contains("repeated"))));
}

#[test]
fn messages_in_doubt_are_settled_by_another_path() {
    for round_count in 1..8 {
        let mut world = World::duplex(1, &ring(3));
        let mut reader = world.read(1, "work");
        world.send(0, "work", 0..10);
        (0..round_count).for_each(|_| _ = world.round(1));
        world.disconnect(0);
        assert_eq!(world.drain(&mut reader), Vec::from_iter(0..10), "after {round_count} rounds");
        assert_eq!(world.depths("work"), [0, 0, 0]);
    }
}

#[test]
fn a_broker_that_has_lost_its_data_gets_what_was_in_doubt() {
    let mut world = World::duplex(1, &line(2));
    let reader = world.read(1, "work");
    world.send(0, "work", 0..10);
    (0..2).for_each(|_| _ = world.round(1));
    world.disconnect(0);
    drop(reader);
    assert_eq!(world.view(0, 1)[0].unsettled_messages, 10);
    world.wipe(1);
    world.heal();
    let mut reader = world.read(1, "work");
    assert_eq!(world.drain(&mut reader), Vec::from_iter(0..10));
}

#[test]
fn a_deposed_node_says_nothing_of_its_successors_epochs() {
    let mut world = World::duplex(1, &line(2));
    let [from, to] = [0, 1].map(|site| world.sites[site].mesh.lock().introduction().id);
    for (epoch, answer_count) in [(1, 1), (u64::MAX, 0)] {
        let count_before = world.total(|link| link.control_frames_sent);
        world.sites[1].mesh.lock().post(Letter { from, to, hops_left: 1, epoch, verdict: None });
        world.rest();
        assert_eq!(world.total(|link| link.control_frames_sent) - count_before, answer_count);
    }
}

#[test]
fn a_link_that_breaks_the_protocol_ends_alone() {
    let mut world = World::duplex(1, &hub(3));
    let mut reader = world.read(2, "topic://news");
    let mut frames =
        vec![u32::MAX.to_be_bytes().to_vec(), vec![0, 0, 0, 1, 99], vec![0, 0, 0, 2, 7, 1], Vec::new(), Vec::new()];
    Frame::Ack(5).encode(&mut frames[3]);
    Frame::Epoch(5).encode(&mut frames[4]);
    for frame in frames {
        assert!(world.inject(0, &frame).is_some_and(|reason| reason.contains("broke the protocol")), "{frame:?}");
        world.disconnect(0);
        world.heal();
    }
    for _ in 0..2000 {
        let (size_bytes, code) = (world.rng.u8(1..40), world.rng.u8(1..18));
        let fields = (1..size_bytes).map(|_| world.rng.u8(..4)).collect::<Vec<_>>();
        let frame = [&[0, 0, 0, size_bytes, code], &fields[..]].concat();
        let _ = Frame::decode(&frame, Default::default(), 0);
    }
    world.send(1, "topic://news", 0..3);
    assert_eq!(world.drain(&mut reader), [0, 1, 2]);
}
