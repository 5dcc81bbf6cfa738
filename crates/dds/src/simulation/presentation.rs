//! Coherent and ordered access.

use super::*;

struct Groups {
    publisher: Publisher,
    subscriber: Subscriber,
    writers: Vec<DataWriter<Reading>>,
    readers: Vec<DataReader<Reading>>,
}

/// A publisher and a subscriber with three topics between them.
fn groups(sim: &mut Sim, presentation: Presentation, reliability: Reliability) -> Groups {
    let (from, to, qos) = (sim.join(), sim.join(), GroupQos::default().presentation(presentation));
    let (publisher, subscriber) =
        (from.create_publisher_with(qos.clone()).unwrap(), to.create_subscriber_with(qos).unwrap());
    let names = ["a", "b", "c"];
    let writer = |name| publisher.create_writer_with(&from.create_topic(name).unwrap(), all_written()).unwrap();
    let reader = |name| {
        subscriber.create_reader_with(&to.create_topic(name).unwrap(), all_read().reliability(reliability)).unwrap()
    };
    let (writers, readers) = (names.map(writer).to_vec(), names.map(reader).to_vec());
    sim.run_until("the matches", || writers.iter().all(|writer| writer.matched_readers().len() == 1));
    Groups { publisher, subscriber, writers, readers }
}

fn coherent(access_scope: AccessScope) -> Presentation {
    Presentation { access_scope, coherent_access: true, ordered_access: false }
}

#[test]
fn a_set_is_shown_when_it_ends() {
    for scope in [AccessScope::Instance, AccessScope::Topic, AccessScope::Group] {
        let mut sim = Sim::new(1);
        let Groups { publisher, writers, readers, .. } = groups(&mut sim, coherent(scope), Reliability::Reliable);
        writers[0].write(&reading(1, 0)).unwrap();
        let set = publisher.begin_coherent_changes().unwrap();
        (1..4).for_each(|value| writers[0].write(&reading(1, value)).unwrap());
        sim.run(ms(500));
        assert_eq!(take_in_order(&readers[0]), [0]);
        set.end();
        sim.run(ms(1));
        assert_eq!(take_in_order(&readers[0]), [1, 2, 3]);
    }
}

#[test]
fn a_group_shows_a_set_whole_or_not_at_all() {
    for (seed, reliability) in (0..20).zip([Reliability::Reliable, Reliability::BestEffort].into_iter().cycle()) {
        let mut sim = Sim::new(seed);
        let Groups { publisher, writers, readers, .. } = groups(&mut sim, coherent(AccessScope::Group), reliability);
        sim.loss = if reliability == Reliability::Reliable { 0.2 } else { 0.0 };
        let mut whole_sets = Vec::new();
        let mut look = || {
            let mut seen: Vec<i64> = readers.iter().flat_map(take_in_order).collect();
            seen.sort_unstable();
            for set in seen.chunk_by(|a, b| a == b) {
                assert_eq!(set.len(), 4, "seed {seed}: a part of set {}", set[0]);
                whole_sets.push(set[0]);
            }
            whole_sets.last() == Some(&39)
        };
        for number in 0..40 {
            let set = publisher.begin_coherent_changes().unwrap();
            for _ in 0..4 {
                let is_lost = reliability == Reliability::BestEffort && number < 39 && sim.random.u8(..10) == 0;
                sim.cut_off(&readers[0], is_lost);
                writers[sim.random.usize(..3)].write(&reading(1, number)).unwrap();
                sim.run(ms(1));
                look();
            }
            set.end();
            sim.run(ms(1));
        }
        sim.run_until("the last set", look);
        assert!(whole_sets.is_sorted() && whole_sets.len() > 10, "seed {seed}");
        assert_eq!(whole_sets.len() == 40, reliability == Reliability::Reliable, "seed {seed}");
    }
}

#[test]
fn a_reader_that_joins_in_the_middle_of_a_set_gets_none_of_it() {
    let mut sim = Sim::new(2);
    let Groups { publisher, writers, .. } = groups(&mut sim, coherent(AccessScope::Topic), Reliability::Reliable);
    let set = publisher.begin_coherent_changes().unwrap();
    writers[0].write(&reading(1, 1)).unwrap();
    let late = sim.join();
    let subscriber = late.create_subscriber_with(publisher.qos()).unwrap();
    let reader = subscriber.create_reader_with(&late.create_topic("a").unwrap(), all_read()).unwrap();
    sim.run_until("a match", || writers[0].matched_readers().contains(&reader.guid()));
    writers[0].write(&reading(1, 2)).unwrap();
    set.end();
    writers[0].write(&reading(1, 3)).unwrap();
    sim.run(ms(10));
    assert_eq!((take_in_order(&reader), reader.sample_lost_status().total), (vec![3], 1));
}

#[test]
fn an_ordered_group_shows_changes_in_the_order_of_writing() {
    for seed in 0..10 {
        let mut sim = Sim::new(seed);
        let ordered = Presentation { access_scope: AccessScope::Group, coherent_access: false, ordered_access: true };
        let Groups { subscriber, writers, mut readers, .. } = groups(&mut sim, ordered, Reliability::Reliable);
        // The subscriber must not wait for the changes of a topic that it does not read.
        readers.pop();
        sim.loss = 0.2;
        let (mut expected, mut seen) = (Vec::new(), Vec::new());
        for value in 0..100 {
            let writer = sim.random.usize(..3);
            writers[writer].write(&reading(value as u32 % 4, value)).unwrap();
            expected.extend((writer < 2).then_some(value));
            sim.run(Duration::from_micros(200));
        }
        let start = sim.instant();
        sim.run_until("every change", || {
            let _access = subscriber.begin_access();
            for guid in subscriber.readers_with(&Selection::all()) {
                seen.extend(values(readers.iter().find(|reader| reader.guid() == guid).unwrap().take()));
            }
            seen.len() >= expected.len()
        });
        assert_eq!(seen, expected, "seed {seed}");
        assert!(sim.instant() - start < Duration::from_secs(5), "seed {seed}");
    }
}

#[test]
fn ordered_access_by_topic_interleaves_instances() {
    for (access_scope, expected) in [(AccessScope::Topic, [0, 1, 2, 3]), (AccessScope::Instance, [0, 2, 1, 3])] {
        let mut sim = Sim::new(3);
        let ordered = Presentation { access_scope, coherent_access: false, ordered_access: true };
        let Groups { publisher, writers, readers, .. } = groups(&mut sim, ordered, Reliability::Reliable);
        (0..4).for_each(|value| writers[0].write(&reading(value as u32 % 2, value)).unwrap());
        sim.run(ms(10));
        assert_eq!(values(readers[0].take()), expected);
        assert!(matches!(publisher.begin_coherent_changes(), Err(Error::PreconditionNotMet(_))));
    }
}
