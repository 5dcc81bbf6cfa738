//! The policies on a shelf, and its way through the notes. `tests/python/dds/test_durability.py` has real peers.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use trunkline_dds::idl::{Loader, to_idl};
use trunkline_dds::qos::*;
use trunkline_dds::{Guid, SampleIdentity, SequenceNumber};

use super::limits::DISPOSAL_KEPT;
use super::notes::{Changes, Stored};
use super::roster::Roster;
use super::shelf::{Kept, Shelf};
use super::source::{Place, Presence, Source};
use super::stock::{Section, shrink};

struct Bench {
    shelf: Shelf,
    changes: Changes,
    count: u64,
}

fn at(seconds: u64) -> SystemTime {
    UNIX_EPOCH + Duration::from_secs(seconds)
}

impl Bench {
    fn new(adjust: impl FnOnce(&mut EndpointQos)) -> Self {
        let mut qos = EndpointQos::default();
        (qos.durability, qos.data_representation) = (Durability::Persistent, vec![DataRepresentation::Xcdr2]);
        adjust(&mut qos);
        let idl = "module m { @appendable struct T { @key long id; @optional string text; }; };";
        let ty = Loader::new().parse("t.idl", idl).unwrap().find("m::T").unwrap();
        let (guid, presence) = (Guid::default(), Presence::Alive { heard_at: Instant::now() });
        let source =
            Source { number: 99, guid, qos, ty, serves_itself: true, presence, last_sequence: 0, kept_count: 0 };
        let mut bench = Self { shelf: Shelf::new(at(0)), changes: Changes::new(7), count: 0 };
        bench.changes.put_source(&Place::default(), at(0), &source);
        bench.shelf.sources.insert(guid, source);
        bench
    }

    /// A letter writes its instance, and a capital disposes of it. The nth is written at n seconds.
    fn play(mut self, script: &str) -> Self {
        for letter in script.bytes() {
            self.count += 1;
            let (number, time) = (self.count, at(self.count));
            let origin = SampleIdentity { writer: Guid::default(), sequence: SequenceNumber(number as i64) };
            let (key, payload) =
                ([letter.to_ascii_lowercase()].into(), letter.is_ascii_lowercase().then(|| [letter].into()));
            let kept = Arc::new(Kept { number, origin, source_timestamp: time, written_at: time, key, payload });
            if self.shelf.keep(kept.clone(), None, &mut self.changes) {
                self.changes.put_sample(99, &kept);
            }
        }
        self
    }

    fn sweep(&mut self, now: SystemTime) -> String {
        self.shelf.sweep(now, |_| false, &mut self.changes);
        self.contents()
    }

    fn notes(&self) -> Vec<(Vec<u8>, Vec<u8>)> {
        let last: BTreeMap<_, _> = self.changes.notes.iter().cloned().collect();
        last.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
    }

    /// Also checks that the notes hold the same.
    fn contents(&self) -> String {
        let name = |kept: &Kept| {
            let letter = char::from(kept.key[0]);
            format!("{}{} ", if kept.is_disposal() { letter.to_ascii_uppercase() } else { letter }, kept.number)
        };
        let contents: String = self.shelf.samples.values().map(|kept| name(kept)).collect();
        let stored = Stored::read(self.changes.prefix(), self.notes()).unwrap();
        assert_eq!(stored.samples.iter().map(|(_, kept)| name(kept)).collect::<String>(), contents);
        contents.trim_end().into()
    }
}

fn limited(resource_limits: ResourceLimits) -> Bench {
    Bench::new(|qos| {
        (qos.durability_service.history, qos.durability_service.resource_limits) = (History::KeepAll, resource_limits)
    })
}

#[test]
fn the_depth_counts_values_and_not_disposals() {
    assert_eq!(Bench::new(|_| {}).play("abaBBcCc").contents(), "b2 a3 B5 c8");
    assert_eq!(
        Bench::new(|qos| qos.durability_service.history = History::KeepLast(2)).play("aaAab").contents(),
        "a2 A3 a4 b5"
    );
}

#[test]
fn at_a_limit_on_samples_the_oldest_goes() {
    assert_eq!(
        limited(ResourceLimits { max_samples: Some(3), ..Default::default() }).play("abab").contents(),
        "b2 a3 b4"
    );
    let each = ResourceLimits { max_samples_per_instance: Some(2), ..Default::default() };
    assert_eq!(limited(each).play("baaa").contents(), "b1 a3 a4");
}

#[test]
fn only_a_disposed_instance_gives_way_to_a_new_one() {
    let bench = limited(ResourceLimits { max_instances: Some(2), ..Default::default() }).play("abc");
    assert_eq!(bench.contents(), "a1 b2");
    assert_eq!(bench.play("Ac").contents(), "b2 c5");
}

#[test]
fn values_end_with_their_lifespan() {
    let mut bench = Bench::new(|qos| qos.lifespan = Duration::from_secs(10)).play("abc");
    assert_eq!(bench.sweep(at(12)), "c3");
}

#[test]
fn a_disposed_instance_goes_after_the_cleanup_delay_unless_it_is_written_again() {
    let mut bench = Bench::new(|qos| qos.durability_service.cleanup_delay = Duration::from_secs(5)).play("abAB");
    assert_eq!(bench.sweep(at(10)), "a1 b2 A3 B4");
    let mut bench = bench.play("b");
    assert_eq!(bench.sweep(at(14)), "a1 A3 b5");
    assert_eq!(bench.sweep(at(15)), "b5");
}

#[test]
fn without_a_cleanup_delay_the_disposal_alone_stays_for_a_while() {
    let mut bench = Bench::new(|_| {}).play("abA");
    assert_eq!(bench.sweep(at(10)), "b2 A3");
    assert_eq!(bench.sweep(at(10) + DISPOSAL_KEPT), "b2");
}

#[test]
fn a_writer_is_stored_with_its_type_and_policies() {
    let bench = Bench::new(|qos| {
        (qos.reliability, qos.ownership) = (Reliability::Reliable, Ownership::Exclusive);
        (qos.deadline, qos.lifespan) = (Duration::from_millis(3), Duration::from_secs(4));
        qos.liveliness = Liveliness { kind: LivelinessKind::ManualByTopic, lease: Duration::from_secs(5) };
        qos.presentation =
            Presentation { access_scope: AccessScope::Topic, coherent_access: false, ordered_access: true };
        qos.durability_service.resource_limits.max_instances = Some(6);
    });
    let stored = Stored::read(bench.changes.prefix(), bench.notes()).unwrap();
    let (read, written) = (&stored.sources[&99].2, &bench.shelf.sources[&Guid::default()]);
    assert_eq!((&read.qos, to_idl(&read.ty)), (&written.qos, to_idl(&written.ty)));
}

#[test]
fn notes_of_a_later_format_or_cut_short_are_refused() {
    let bench = Bench::new(|_| {});
    let (key, mut value) = bench.notes().remove(0);
    let error = |value: &[u8]| Stored::read(bench.changes.prefix(), vec![(key.clone(), value.to_vec())]).err();
    assert!((0..value.len()).all(|length| error(&value[..length]).is_some()));
    value[0] = 2;
    assert!(error(&value).unwrap().contains("format 2"));
}

#[test]
fn past_256_mb_the_oldest_sample_of_the_largest_topic_goes() {
    for (excess, expected) in [(0, [vec![1], vec![1, 2]]), (1, [vec![1], vec![2]])] {
        // Two writers, and three samples with keys of one byte.
        let room = (256 << 20) - 2 * 4096 - 3 * 257;
        let (mut sections, mut changes) = (BTreeMap::new(), Changes::new(7));
        for (topic, sizes) in [("a", &[100 << 20][..]), ("b", &[100 << 20, room - (200 << 20) + excess])] {
            let mut section = Section::new(at(0));
            section.shelf = limited(ResourceLimits::default()).shelf;
            for (number, &size) in (1..).zip(sizes) {
                let origin = SampleIdentity { writer: Guid::default(), sequence: SequenceNumber(number as i64) };
                let (key, payload) = ([0].into(), Some(vec![0; size].into()));
                let kept = Kept { number, origin, source_timestamp: at(1), written_at: at(1), key, payload };
                assert!(section.shelf.keep(Arc::new(kept), None, &mut changes));
            }
            sections.insert(Place { topic: topic.into(), ..Place::default() }, section);
        }
        shrink(&mut sections, &mut changes);
        let numbers = sections.values().map(|section| Vec::from_iter(section.shelf.samples.keys().copied()));
        assert_eq!((Vec::from_iter(numbers), changes.notes.len()), (expected.to_vec(), excess));
    }
}

#[test]
fn readers_that_went_are_remembered_up_to_65_536_and_for_an_hour() {
    let reader = |number: u32| Guid { entity: trunkline_dds::EntityId(number.to_be_bytes()), ..Guid::default() };
    for (count, seconds) in [(65_537, 3600), (1, 3601)] {
        let (now, mut changes, mut expected) = (Instant::now(), Changes::new(7), Changes::new(7));
        let mut roster = Roster::restore(&Vec::from_iter((0..count).map(reader)), now);
        roster.sweep(now + Duration::from_secs(seconds), &mut changes);
        expected.delete_reader(reader(0));
        assert!(changes.notes == expected.notes, "{} of {count} are forgotten", changes.notes.len());
    }
}
