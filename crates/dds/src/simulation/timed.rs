//! Each policy that time drives, just before it is due and just after.

use super::*;

#[test]
fn a_deadline_is_missed_for_each_silent_instance_and_period() {
    let mut sim = Sim::new(1);
    let (writer, reader) = sim.pair(all_written().deadline(ms(100)), all_read().deadline(ms(200)));
    let missed =
        || (writer.offered_deadline_missed_status().count.total, reader.requested_deadline_missed_status().count.total);
    writer.write(&reading(1, 0)).unwrap();
    for _ in 0..2 {
        writer.write(&reading(2, 0)).unwrap();
        sim.run(ms(99));
    }
    assert_eq!(missed(), (1, 0));
    writer.dispose(&reading(2, 0)).unwrap();
    sim.run(ms(3));
    assert_eq!(missed(), (2, 1));
    assert_eq!(reader.requested_deadline_missed_status().last_instance, reader.lookup(&reading(1, 0)).unwrap());
    sim.run(ms(1000));
    assert_eq!(missed(), (12, 6));
}

#[test]
fn an_owner_that_misses_its_deadline_gives_way() {
    let mut sim = Sim::new(2);
    let exclusive =
        |strength| all_written().ownership(Ownership::Exclusive).ownership_strength(strength).deadline(ms(100));
    let (strong, reader) = sim.pair(exclusive(2), all_read().ownership(Ownership::Exclusive).deadline(ms(100)));
    let weak = sim.writer(exclusive(1));
    sim.run_until("a match", || weak.matched_readers().len() == 1);
    strong.write(&reading(1, 0)).unwrap();
    for value in 1..=4 {
        sim.run(ms(30));
        weak.write(&reading(1, value)).unwrap();
    }
    sim.run(ms(1));
    assert_eq!(take_in_order(&reader), [0, 4]);
}

#[test]
fn an_automatic_writer_is_alive_while_its_participant_is_heard() {
    let mut sim = Sim::new(3);
    let liveliness = Liveliness { kind: LivelinessKind::Automatic, lease: ms(400) };
    let (writer, reader) = sim.pair(all_written().liveliness(liveliness), all_read().liveliness(liveliness));
    sim.run(ms(5000));
    let status = reader.liveliness_changed_status();
    assert_eq!((status.alive, status.alive_change, status.not_alive), (1, 1, 0));
    sim.cut_off(&writer, true);
    sim.run(ms(401));
    assert_eq!(reader.liveliness_changed_status().not_alive, 1);
    sim.cut_off(&writer, false);
    sim.run(ms(400));
    assert_eq!(reader.liveliness_changed_status().alive, 1);
    assert_eq!(writer.liveliness_lost_status().total, 0);
}

#[test]
fn a_manual_writer_is_alive_while_the_application_says_so() {
    for kind in [LivelinessKind::ManualByParticipant, LivelinessKind::ManualByTopic] {
        let mut sim = Sim::new(4);
        let liveliness = Liveliness { kind, lease: ms(1000) };
        let (participant, reader) = (sim.join(), sim.reader(all_read().liveliness(liveliness)));
        let writer =
            participant.create_writer_with(&topic(&participant), all_written().liveliness(liveliness)).unwrap();
        sim.run_until("a match", || writer.matched_readers().len() == 1);
        let state = || (writer.liveliness_lost_status().total, reader.liveliness_changed_status().alive);
        let assert = || {
            if kind == LivelinessKind::ManualByTopic {
                writer.assert_liveliness()
            } else {
                participant.assert_liveliness()
            }
        };
        writer.write(&reading(1, 1)).unwrap();
        for _ in 0..5 {
            sim.run(ms(900));
            assert();
        }
        sim.run(ms(999));
        assert_eq!(state(), (0, 1));
        sim.run(ms(3));
        assert_eq!(state(), (1, 0));
        assert_eq!(reader.take().unwrap()[0].info().instance_state, InstanceState::NoWriters);

        participant.assert_liveliness();
        sim.run(ms(10));
        assert_eq!(state(), (1, u64::from(kind == LivelinessKind::ManualByParticipant)));
        assert();
        sim.run(ms(200));
        assert_eq!(state(), (1, 1));
        sim.run(ms(1000));
        assert_eq!(state(), (2, 0));
    }
}

#[test]
fn a_sample_past_its_lifespan_is_gone_from_reader_and_writer() {
    let mut sim = Sim::new(5);
    let durable = all_read().durability(Durability::TransientLocal);
    let (writer, reader) =
        sim.pair(all_written().durability(Durability::TransientLocal).lifespan(ms(1000)), durable.clone());
    writer.write(&reading(1, 1)).unwrap();
    sim.run(ms(500));
    writer.write(&reading(1, 2)).unwrap();
    writer.write_at(&reading(1, 3), sim.wall() - ms(1001)).unwrap();
    sim.run(ms(499));
    assert_eq!(values(reader.read()), [1, 2]);
    sim.run(ms(2));
    assert_eq!(values(reader.read()), [2]);
    let late = sim.reader(durable);
    sim.run(ms(200));
    assert_eq!(values(late.read()), [2]);
    sim.run(ms(300));
    assert_eq!((values(reader.read()), values(late.read())), (vec![], vec![]));
}

#[test]
fn the_time_based_filter_thins_each_instance_and_a_reliable_reader_ends_with_the_last() {
    for (reliability, expected) in [(Reliability::Reliable, vec![0, 3, 6, 9]), (Reliability::BestEffort, vec![0, 4, 8])]
    {
        let mut sim = Sim::new(6);
        let (writer, reader) = sim.pair(all_written(), all_read().reliability(reliability).time_based_filter(ms(99)));
        for value in 0..10 {
            (1..=2).for_each(|sensor| writer.write(&reading(sensor, value)).unwrap());
            sim.run(ms(30));
        }
        sim.run(ms(1000));
        assert_eq!(values(reader.take()), expected.repeat(2));
    }
}

#[test]
fn a_latency_budget_holds_samples_for_less_than_itself() {
    let mut sim = Sim::new(7);
    let (writer, reader) = sim.pair(all_written().latency_budget(ms(20)), all_read().latency_budget(ms(20)));
    sim.run(ms(1000));
    for value in 0..3 {
        writer.write(&reading(1, value)).unwrap();
        sim.run(ms(1));
    }
    assert!(take_in_order(&reader).is_empty());
    sim.run(ms(10));
    assert_eq!(take_in_order(&reader), [0, 1, 2]);
}

#[test]
fn instances_that_are_not_alive_are_purged_after_their_delays() {
    let mut sim = Sim::new(8);
    let purging = all_read().autopurge_disposed_delay(ms(100)).autopurge_no_writers_delay(ms(200));
    let (writer, reader) = sim.pair(all_written().autodispose_unregistered_instances(false), purging);
    (1..=3).for_each(|sensor| writer.write(&reading(sensor, sensor.into())).unwrap());
    writer.dispose(&reading(1, 0)).unwrap();
    writer.unregister(&reading(2, 0)).unwrap();
    for (pause, expected) in [(99, vec![1, 2, 3]), (3, vec![2, 3]), (97, vec![2, 3]), (3, vec![3])] {
        sim.run(ms(pause));
        assert_eq!(values(reader.read()), expected);
    }
}

#[test]
fn a_durable_writer_lets_go_of_expired_samples_that_follow_a_disposal() {
    let mut sim = Sim::new(20);
    let writer = sim.writer(all_written().durability(Durability::TransientLocal).lifespan(ms(100)));
    writer.dispose(&reading(1, 0)).unwrap();
    (0..100).for_each(|value| writer.write(&Reading { sensor: 2, value, extra: vec![0; 1000] }).unwrap());
    sim.run(ms(200));
    let bytes_before = sim.byte_count;
    let reader = sim.reader(all_read().durability(Durability::TransientLocal));
    sim.run(ms(500));
    let changes: Vec<_> = reader.take().unwrap().iter().map(|sample| sample.info().change).collect();
    assert_eq!(changes, [Change::Disposed]);
    assert!(sim.byte_count - bytes_before < 50_000);
}
