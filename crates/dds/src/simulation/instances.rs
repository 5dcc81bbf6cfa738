//! Instances, their states and ranks, and reading by them.

use super::*;
use crate::api::Sealed;
use crate::status::StatusKind;

fn keeping_instances() -> WriterQos {
    all_written().autodispose_unregistered_instances(false)
}

#[test]
fn generations_and_ranks_follow_an_instance_through_its_lives() {
    let mut sim = Sim::new(1);
    let (writer, reader) = sim.pair(keeping_instances(), all_read());
    writer.write(&reading(7, 1)).unwrap();
    writer.dispose(&reading(7, 0)).unwrap();
    writer.write(&reading(7, 2)).unwrap();
    writer.unregister(&reading(7, 0)).unwrap();
    writer.write(&reading(7, 3)).unwrap();
    sim.run(ms(10));
    let samples = reader.read_where(&Selection::all().max_samples(4)).unwrap();
    let seen = samples.iter().map(Sample::info).map(|info| {
        let counts = (info.disposed_generation_count, info.no_writers_generation_count);
        (info.change, counts, info.sample_rank, info.generation_rank, info.absolute_generation_rank)
    });
    assert_eq!(
        seen.collect::<Vec<_>>(),
        [
            (Change::Written, (0, 0), 3, 1, 2),
            (Change::Disposed, (0, 0), 2, 1, 2),
            (Change::Written, (1, 0), 1, 0, 1),
            (Change::NoWriters, (1, 0), 0, 0, 1),
        ]
    );
    assert!(samples.iter().all(|one| one.key().sensor == 7 && one.info().instance_state == InstanceState::Alive));
}

#[test]
fn samples_are_selected_by_state_and_instance() {
    let mut sim = Sim::new(2);
    let (writer, reader) = sim.pair(keeping_instances(), all_read());
    (1..=3).for_each(|sensor| writer.write(&reading(sensor, sensor.into())).unwrap());
    sim.run(ms(10));
    let second = reader.lookup(&reading(2, 0)).unwrap().unwrap();
    assert_eq!(reader.key_value(second).unwrap(), reading(2, 0));
    assert_eq!(values(reader.read_where(&Selection::all().instance(second))), [2]);
    writer.write(&reading(2, 20)).unwrap();
    writer.dispose(&reading(3, 0)).unwrap();
    sim.run(ms(10));

    assert_eq!(values(reader.read_where(&Selection::all().sample_state(SampleState::Read))), [2]);
    assert_eq!(values(reader.read_where(&Selection::unread().view_state(ViewState::NotNew))), [20]);
    assert_eq!(values(reader.read_where(&Selection::all().instance_states(&[InstanceState::Disposed]))), [3]);
    assert_eq!(values(reader.read_where(&Selection::unread())), [1]);
    assert_eq!(values(reader.take_where(&Selection::all().next_instance(None))), [1]);
    assert_eq!(values(reader.take_where(&Selection::all().next_instance(Some(second)))), [3]);
    assert_eq!(values(reader.take()), [2, 20]);

    writer.write(&reading(3, 30)).unwrap();
    sim.run(ms(10));
    assert_eq!(reader.try_recv().unwrap().unwrap().info().view_state, ViewState::New);
}

#[test]
fn an_instance_has_no_writers_once_the_last_has_left_and_is_then_forgotten() {
    let mut sim = Sim::new(3);
    let (first, reader) = sim.pair(keeping_instances(), all_read());
    let second = sim.writer(keeping_instances());
    sim.run_until("a match", || second.matched_readers().len() == 1);
    let registered = first.register(&reading(1, 0)).unwrap();
    assert_eq!(first.lookup(&reading(1, 9)).unwrap(), Some(registered));
    assert_eq!(first.key_value(registered).unwrap(), reading(1, 0));
    first.write(&reading(1, 1)).unwrap();
    second.write(&reading(1, 2)).unwrap();
    first.unregister(&reading(1, 0)).unwrap();
    assert_eq!(first.lookup(&reading(1, 0)).unwrap(), None);
    sim.run(ms(10));
    assert!(reader.take().unwrap().iter().all(|sample| sample.info().instance_state == InstanceState::Alive));

    sim.cut_off(&second, true);
    sim.run_until("the lease", || reader.matched_writers().len() == 1);
    assert_eq!(reader.try_recv().unwrap().unwrap().info().change, Change::NoWriters);
    assert_eq!(reader.lookup(&reading(1, 0)).unwrap(), None);
}

#[test]
fn the_strongest_living_writer_owns_an_instance() {
    let mut sim = Sim::new(4);
    let exclusive = |strength| keeping_instances().ownership(Ownership::Exclusive).ownership_strength(strength);
    let (weak, reader) = sim.pair(exclusive(1), all_read().ownership(Ownership::Exclusive));
    let strong = sim.writer(exclusive(2));
    sim.run_until("a match", || strong.matched_readers().len() == 1);
    let mut write = |writer: &DataWriter<Reading>, sensor, value| {
        sim.run(ms(50));
        writer.write(&reading(sensor, value)).unwrap();
        sim.run(ms(50));
        take_in_order(&reader) == [value]
    };
    assert!(write(&weak, 1, 1) && write(&strong, 1, 2) && !write(&weak, 1, 3) && write(&weak, 2, 4));
    weak.dispose(&reading(1, 0)).unwrap();
    assert!(write(&strong, 1, 5));
    strong.unregister(&reading(1, 0)).unwrap();
    assert!(write(&weak, 1, 6) && write(&strong, 1, 7));
    weak.set_qos(exclusive(3)).unwrap();
    assert!(write(&weak, 1, 8) && !write(&strong, 1, 9));
}

#[test]
fn by_source_timestamp_an_older_sample_is_dropped() {
    for (order, expected) in
        [(DestinationOrder::BySourceTimestamp, vec![2, 3]), (DestinationOrder::ByReceptionTimestamp, vec![2, 1, 3])]
    {
        let mut sim = Sim::new(5);
        let (writer, reader) = sim.pair(all_written().destination_order(order), all_read().destination_order(order));
        let start = sim.wall();
        [2, 1, 3]
            .into_iter()
            .for_each(|value| writer.write_at(&reading(1, value), start + ms(value as u64 * 1000)).unwrap());
        sim.run(ms(10));
        let written = reader.read().unwrap()[0].info().source_timestamp;
        assert_eq!(written, start + ms(2000));
        assert_eq!(take_in_order(&reader), expected);
    }
}

#[test]
fn a_wait_set_returns_the_conditions_that_hold() {
    let mut sim = Sim::new(6);
    let (writer, reader) = sim.pair(all_written(), all_read());
    let (guard, unread) = (GuardCondition::new(), reader.read_condition(Selection::unread()));
    let query = reader.query_condition(Selection::all(), "value > %0 ORDER BY value", &["10"]).unwrap();
    let status = reader.status_condition(StatusKind::DataAvailable);
    let (set, all) = (WaitSet::new(), [&*guard, &*unread, &**query, &*status]);
    all.iter().for_each(|condition| set.attach(condition));
    let holding = || all.map(|condition| set.wait(Duration::ZERO).is_ok_and(|found| found.contains(condition)));
    assert_eq!(holding(), [false; 4]);

    [5, 3, 4].into_iter().for_each(|value| writer.write(&reading(value as u32, value)).unwrap());
    sim.run(ms(10));
    assert_eq!(holding(), [false, true, false, true]);
    query.set_parameters(&["3"]).unwrap();
    guard.set(true);
    assert_eq!(values(reader.read_where(&query.selection())), [4, 5]);
    assert_eq!(holding(), [true, true, true, false]);
    assert!(set.detach(&guard));
    assert_eq!(values(reader.take_where(&unread.selection())), [3]);
    assert_eq!(holding(), [false, false, true, false]);
}

#[test]
fn a_reply_names_its_request() {
    let mut sim = Sim::new(7);
    let (writer, reader) = sim.pair(all_written(), all_read());
    let request = writer.write_with(&reading(1, 1), WriteOptions::default()).unwrap();
    writer.write_with(&reading(1, 2), WriteOptions::default().related(request)).unwrap();
    sim.run(ms(10));
    let samples = reader.take().unwrap();
    assert_eq!(SampleIdentity { writer: samples[0].info().writer, sequence: samples[0].info().sequence }, request);
    assert_eq!(samples.iter().map(|sample| sample.info().related()).collect::<Vec<_>>(), [None, Some(request)]);
}

#[test]
fn instances_that_come_and_go_leave_no_buffers_behind() {
    let mut sim = Sim::new(1);
    let (writer, reader) = sim.pair(keeping_instances(), all_read());
    for sensor in 0..100 {
        writer.write(&reading(sensor, 0)).unwrap();
        writer.dispose(&reading(sensor, 0)).unwrap();
        sim.run(ms(10));
        assert_eq!(reader.take().unwrap().len(), 2);
    }
    assert!(reader.handle().with(|core, id| core.inbox.readers[&id].cache.spare_count()) <= 2);
}
