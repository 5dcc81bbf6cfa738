//! Caches that commit, join and die while each topic's samples reach each reader at their own pace.
//!
//! A network here is what DDS promises: order within a topic, and for a late reader the last sample of each instance.

use super::*;
use crate::class::Value;
use crate::draft::Draft;
use crate::schema::Class;
use crate::{Error, Map, Object, ReadAccess, Ref, Set};
use trunkline_dds::DdsType;

/// Its balance and its twin's are always written together, and add up to nothing.
#[derive(Clone, Debug, Default, PartialEq, DdsType, Object)]
struct Debit {
    balance: i64,
    #[object(owns, inverse = "twin")]
    twin: Option<Ref<Credit>>,
}

#[derive(Clone, Debug, Default, PartialEq, DdsType, Object)]
struct Credit {
    balance: i64,
    twin: Option<Ref<Debit>>,
}

#[derive(Clone, Debug, Default, PartialEq, DdsType, Object)]
struct Person {
    #[object(inverse = "friends")]
    friends: Set<Ref<Person>>,
    #[object(inverse = "staff")]
    boss: Option<Ref<Person>>,
    staff: Vec<Ref<Person>>,
    watched: Map<u8, Ref<Debit>>,
}

const COMMITS: usize = 3;

#[derive(Clone)]
enum Packet {
    Sample(Vec<u8>),
    Commit(Commit),
    End,
}

struct Node {
    replica: Replica,
    /// For each topic, in order, with each sample's key.
    history: [Vec<(u64, Packet)>; 4],
    /// By publisher and topic. There is none until the two have matched.
    queues: BTreeMap<(u64, usize), VecDeque<Packet>>,
}

struct World {
    random: fastrand::Rng,
    schema: Arc<Schema>,
    nodes: BTreeMap<u64, Node>,
    count: u64,
    now: Instant,
    seed: u64,
}

impl World {
    fn new(seed: u64) -> Self {
        let classes = [Class::of::<Debit>(), Class::of::<Credit>(), Class::of::<Person>()].map(Result::unwrap).into();
        let schema = Arc::new(Schema { classes, ..Schema::default() });
        Self {
            random: fastrand::Rng::with_seed(seed),
            schema,
            nodes: BTreeMap::new(),
            count: 0,
            now: Instant::now(),
            seed,
        }
    }

    fn join(&mut self) -> u64 {
        self.count += 1;
        let (history, queues) = Default::default();
        self.nodes.insert(self.count, Node { replica: Replica::new(self.schema.clone(), self.count), history, queues });
        self.count
    }

    /// What was on its way is lost from some point on.
    fn kill(&mut self, id: u64) {
        self.nodes.remove(&id);
        for (&(_, topic), queue) in
            self.nodes.values_mut().flat_map(|node| node.queues.range_mut((id, 0)..=(id, COMMITS)))
        {
            queue.truncate(self.random.usize(0..=queue.len()));
            queue.extend((topic == COMMITS).then_some(Packet::End));
        }
    }

    fn send(&mut self, from: u64, publication: Option<Publication>) {
        let Some(Publication { samples, commit }) = publication else { return };
        let packets = samples
            .into_iter()
            .map(|(one, payload)| (one.value.class, one.header.oid, one.header.state, Packet::Sample(payload)));
        for (topic, key, state, packet) in packets.chain([(COMMITS, 0, State::Live, Packet::Commit(commit))]) {
            let history = &mut self.nodes.get_mut(&from).unwrap().history[topic];
            history.retain(|(kept, _)| *kept != key);
            history.extend((state != State::Released).then(|| (key, packet.clone())));
            let queues = self.nodes.values_mut().filter_map(|node| node.queues.get_mut(&(from, topic)));
            queues.for_each(|queue| queue.push_back(packet.clone()));
        }
    }

    /// Returns whether anything arrived.
    fn deliver(&mut self, to: u64, (from, topic): (u64, usize), count: usize) -> bool {
        let history =
            self.nodes.get(&from).filter(|_| from != to && !self.nodes[&to].queues.contains_key(&(from, topic)));
        let history = history.map(|node| node.history[topic].iter().map(|(_, packet)| packet.clone()).collect());
        let Node { replica, queues, .. } = self.nodes.get_mut(&to).unwrap();
        queues.extend(history.map(|history| ((from, topic), history)));
        let Some(queue) = queues.get_mut(&(from, topic)).filter(|queue| !queue.is_empty()) else { return false };
        for packet in queue.drain(..count.min(queue.len())) {
            match packet {
                Packet::Sample(payload) => replica.add_sample(Sample::decode(&self.schema, topic, &payload).unwrap()),
                Packet::Commit(commit) => assert!(replica.add_commit(commit, self.now)),
                Packet::End => replica.part_from(from, self.now),
            }
        }
        replica.settle(self.now);
        check(&replica.graph.latest, self.seed);
        let publication = replica.upkeep(self.now).unwrap();
        self.send(to, publication);
        true
    }

    fn come_to_rest(&mut self) {
        for _ in 0..100 {
            let mut has_moved = false;
            for to in self.nodes.keys().copied().collect::<Vec<_>>() {
                for from in 1..=self.count {
                    (0..=COMMITS).for_each(|topic| has_moved |= self.deliver(to, (from, topic), usize::MAX));
                }
            }
            if !has_moved {
                return;
            }
        }
        panic!("seed {}: the caches never stop committing", self.seed);
    }

    /// Deletions outlast whatever is under way. Their release is left under way.
    fn pass_time(&mut self) {
        self.come_to_rest();
        self.now += crate::limits::DELETION_KEPT;
        for id in self.nodes.keys().copied().collect::<Vec<_>>() {
            let publication = self.nodes.get_mut(&id).unwrap().replica.upkeep(self.now).unwrap();
            self.send(id, publication);
        }
    }

    fn change(&mut self, id: u64) {
        let (random, replica) = (&mut self.random, &mut self.nodes.get_mut(&id).unwrap().replica);
        let (read, amount) = (replica.graph.latest.clone(), random.i64(1..1_000_000));
        let mut draft = Draft::new(read.clone());
        let debit = random.choice(read.all::<Debit>().map(|(debit, _)| debit).collect::<Vec<_>>());
        let people: Vec<_> = read.all::<Person>().map(|(person, _)| person).collect();
        let (person, other) = (random.choice(&people).copied(), random.choice(&people).copied());
        let [new, twin] = [random.u64(..), random.u64(..)].map(Oid);
        match (random.u8(0..12), debit, person.zip(other)) {
            (0..=2, Some(debit), _) => {
                edit(&mut draft, debit).balance = -amount;
                edit(&mut draft, read[debit].twin.unwrap()).balance = amount;
            }
            (3, Some(debit), _) => _ = draft.deleted.insert(debit.oid()),
            (4, Some(debit), Some((person, _))) => _ = edit(&mut draft, person).watched.insert(random.u8(..3), debit),
            (5, _, Some((person, other))) => _ = edit(&mut draft, person).friends.insert(other),
            (6, _, Some((person, other))) => edit(&mut draft, person).boss = Some(other),
            (7, _, Some((person, other))) => edit(&mut draft, person).staff = vec![other],
            (8, _, Some((person, _))) => _ = draft.deleted.insert(person.oid()),
            (9, ..) => {
                _ = draft
                    .edited
                    .insert(new, Value { class: 2, object: Arc::new(Person { boss: person, ..Person::default() }) })
            }
            _ => {
                let debit = Debit { balance: -amount, twin: Some(Ref::from_oid(twin)) };
                draft.edited.insert(new, Value { class: 0, object: Arc::new(debit) });
                draft.edited.insert(twin, Value { class: 1, object: Arc::new(Credit { balance: amount, twin: None }) });
            }
        }
        let publication = replica.commit(draft, self.now).unwrap();
        // Each commit is sound as it is, for plain readers.
        for (sample, _) in
            publication.iter().flat_map(|one| &one.samples).filter(|(one, _)| one.header.state == State::Live)
        {
            assert!(replica.graph.latest.value(sample.oid()).unwrap().is_same(&sample.value), "seed {}", self.seed);
        }
        check(&replica.graph.latest, self.seed);
        self.send(id, publication);
    }
}

fn edit<T: Object>(draft: &mut Draft, object: Ref<T>) -> &mut T {
    let part = draft.edit(object.oid()).unwrap().make_mut().as_part_mut(std::any::TypeId::of::<T>());
    part.unwrap().downcast_mut().unwrap()
}

/// Indexing panics at a dangling reference.
fn check(read: &ReadAccess, seed: u64) {
    assert_eq!(read.count::<Debit>(), read.count::<Credit>(), "seed {seed}");
    for (debit, value) in read.all::<Debit>() {
        assert_eq!(
            value.twin.map(|twin| &read[twin]),
            Some(&Credit { balance: -value.balance, twin: Some(debit) }),
            "seed {seed}"
        );
    }
    for (person, value) in read.all::<Person>() {
        assert!(value.friends.iter().all(|&friend| read[friend].friends.contains(&person)), "seed {seed}");
        assert!(value.boss.is_none_or(|boss| read[boss].staff.contains(&person)), "seed {seed}");
        assert!(value.staff.iter().all(|&one| read[one].boss == Some(person)), "seed {seed}");
        assert!(value.watched.values().all(|&debit| read.get(debit).is_some()), "seed {seed}");
    }
}

fn contents(node: &Node) -> String {
    let read = &node.replica.graph.latest;
    format!("{:?} {:?}", read.all::<Debit>().collect::<Vec<_>>(), read.all::<Person>().collect::<Vec<_>>())
}

#[test]
fn no_cache_sees_half_a_commit_or_a_dangling_reference_and_all_agree_in_the_end() {
    let seeds = std::env::var("SIM_SEEDS").map_or(30, |count| count.parse().unwrap());
    let mut object_count = 0;
    for seed in 0..seeds {
        let mut world = World::new(seed);
        (0..3).for_each(|_| _ = world.join());
        for _ in 0..1200 {
            let id = *world.random.choice(world.nodes.keys()).unwrap();
            let link = (world.random.u64(1..=world.count), world.random.usize(0..=COMMITS));
            match world.random.u16(0..400) {
                0..=1 if world.nodes.len() < 5 => _ = world.join(),
                2 if world.nodes.len() > 2 => world.kill(id),
                3 => world.pass_time(),
                4..=40 => world.change(id),
                other => _ = world.deliver(id, link, usize::from(other % 8) + 1),
            }
        }
        world.pass_time();
        let late = world.join();
        world.come_to_rest();
        for node in world.nodes.values() {
            assert_eq!(contents(node), contents(&world.nodes[&late]), "seed {seed}");
            assert_eq!((node.replica.dead_copy_count(), node.replica.waiting_since()), (0, None), "seed {seed}");
        }
        object_count += world.nodes[&late].replica.graph.latest.len() as u64;
    }
    assert!(object_count > 10 * seeds);
}

#[test]
fn a_cache_that_was_cut_off_learns_of_the_deletions_that_it_missed() {
    let mut world = World::new(1);
    let (near, far) = (world.join(), world.join());
    (0..20).for_each(|_| world.change(far));
    world.come_to_rest();
    // Each takes the other for gone, and `near` adopts everything.
    for (id, other) in [(near, far), (far, near)] {
        let node = world.nodes.get_mut(&id).unwrap();
        node.queues.clear();
        node.replica.part_from(other, world.now);
    }
    for id in [near, far] {
        let publication = world.nodes.get_mut(&id).unwrap().replica.upkeep(world.now).unwrap();
        world.send(id, publication);
    }
    let replica = &mut world.nodes.get_mut(&far).unwrap().replica;
    let (mut draft, stale) = (Draft::new(replica.graph.latest.clone()), replica.graph.latest.clone());
    draft.deleted.extend(stale.all::<Debit>().map(|(debit, _)| debit.oid()));
    let publication = replica.commit(draft, world.now).unwrap();
    let mut draft = Draft::new(stale.clone());
    edit(&mut draft, stale.all::<Debit>().next().unwrap().0);
    assert!(matches!(replica.commit(draft, world.now), Err(Error::Conflict(_))));
    world.send(far, publication);

    world.nodes.values_mut().for_each(|node| node.replica.start_over());
    world.come_to_rest();
    assert!(world.nodes.values().all(|node| node.replica.graph.latest.count::<Debit>() == 0));
}
