//! Reliability, durability, history, resource limits and filters.

use super::*;
use crate::status::Rejection;

#[test]
fn reliable_delivery_is_complete_and_in_order_through_every_fault() {
    for seed in 0..24 {
        let mut sim = Sim::new(seed);
        sim.loss = 0.2;
        let writer = sim.writer(all_written());
        let cramped = all_read().resource_limits(ResourceLimits { max_samples: Some(7), ..Default::default() });
        let readers = [sim.reader(all_read()), sim.reader(cramped)];
        sim.run_until("both readers", || writer.matched_readers().len() == 2);
        let mut received = [Vec::new(), Vec::new()];
        let mut take = || {
            for (reader, received) in readers.iter().zip(&mut received) {
                for sample in reader.take_where(&Selection::all().in_arrival_order()).unwrap() {
                    let Reading { value, extra, .. } = sample.into_data().unwrap();
                    assert!(extra.iter().all(|&byte| byte == value as u8), "seed {seed}");
                    received.push(value);
                }
            }
            received.iter().all(|received| received.len() >= 300)
        };
        for value in 0..300 {
            let bytes = if sim.random.u8(..50) == 0 { 20_000 } else { sim.random.usize(..200) };
            let sample = Reading { sensor: sim.random.u32(..5), value, extra: vec![value as u8; bytes] };
            sim.run_until("room", || {
                !take() && writer.write_with(&sample, WriteOptions::default().without_waiting()).is_ok()
            });
            if value % 100 == 50 {
                sim.cut_off(&readers[seed as usize % 2], true);
                sim.run(ms(700));
                sim.cut_off(&readers[seed as usize % 2], false);
            }
            let pause = Duration::from_micros(sim.random.u64(..300));
            sim.run(pause);
        }
        sim.run_until("every sample", take);
        assert_eq!(received, [(); 2].map(|()| (0..300).collect::<Vec<_>>()), "seed {seed}");
        assert_eq!(readers[0].sample_lost_status().total, 0, "seed {seed}");
    }
}

#[test]
fn the_first_sample_after_a_match_is_never_lost() {
    for seed in 0..60 {
        let mut sim = Sim::new(seed);
        sim.loss = 0.3;
        let (writer, reader) = (sim.writer(WriterQos::default()), sim.reader(all_read()));
        sim.run_until("a match", || writer.publication_matched_status().current == 1);
        writer.write(&reading(1, 42)).unwrap();
        sim.run_until("the sample", || values(reader.read()) == [42]);
    }
}

#[test]
fn a_best_effort_reader_gets_some_in_order_and_counts_the_rest() {
    let mut sim = Sim::new(1);
    let (writer, reader) = sim.pair(all_written(), ReaderQos::default().history(History::KeepAll));
    for value in 0..=200 {
        sim.loss = if value % 200 == 0 { 0.0 } else { 0.3 };
        writer.write(&reading(1, value)).unwrap();
        sim.run(ms(5));
    }
    let received = take_in_order(&reader);
    assert!(received.is_sorted_by(|a, b| a < b) && received.len() < 180);
    assert_eq!(received.len() as u64 + reader.sample_lost_status().total, 201);
}

#[test]
fn a_late_reader_gets_the_history_of_a_durable_writer_only_if_it_asks() {
    for durability in [Durability::TransientLocal, Durability::Transient, Durability::Persistent] {
        let mut sim = Sim::new(2);
        sim.loss = 0.2;
        let writer = sim.writer(WriterQos::default().durability(durability).history(History::KeepLast(2)));
        (0..9).for_each(|value| writer.write(&reading(value as u32 % 3, value)).unwrap());
        writer.unregister(&reading(2, 0)).unwrap();
        sim.run(ms(100));
        let (durable, volatile) = (sim.reader(all_read().durability(durability)), sim.reader(all_read()));
        sim.run_until("the writer", || durable.matched_writers().len() == 1);
        sim.run_until("the history", || durable.wait_for_historical_data(Duration::ZERO).is_ok());
        assert_eq!(take_in_order(&durable), [3, 4, 6, 7]);
        sim.run_until("both readers", || writer.matched_readers().len() == 2);
        writer.write(&reading(0, 9)).unwrap();
        sim.run(ms(2000));
        assert_eq!(take_in_order(&volatile), [9]);
    }
}

#[test]
fn a_reader_keeps_the_last_samples_of_each_instance() {
    let mut sim = Sim::new(3);
    let (writer, reader) = sim.pair(all_written(), all_read().history(History::KeepLast(2)));
    (0..10).for_each(|value| writer.write(&reading(value as u32 % 2, value)).unwrap());
    sim.run(ms(10));
    assert_eq!(values(reader.take()), [6, 8, 7, 9]);
}

#[test]
fn each_resource_limit_of_a_reader_rejects_until_there_is_room() {
    let none = ResourceLimits::default();
    for (limits, reason) in [
        (ResourceLimits { max_samples: Some(3), ..none }, Rejection::Samples),
        (ResourceLimits { max_samples_per_instance: Some(3), ..none }, Rejection::SamplesPerInstance),
        (ResourceLimits { max_instances: Some(1), ..none }, Rejection::Instances),
    ] {
        let mut sim = Sim::new(4);
        let (writer, reader) = sim.pair(all_written(), all_read().resource_limits(limits));
        (0..3).for_each(|value| writer.write(&reading(1, value)).unwrap());
        if reason == Rejection::Instances {
            writer.unregister(&reading(1, 0)).unwrap();
        }
        writer.write(&reading(if reason == Rejection::SamplesPerInstance { 1 } else { 2 }, 3)).unwrap();
        sim.run(ms(500));
        let status = reader.sample_rejected_status();
        assert_eq!((status.count.total, status.last_reason), (1, Some(reason)));
        assert!(writer.wait_for_acknowledgments(Duration::ZERO).is_err());
        assert_eq!(take_in_order(&reader), [0, 1, 2]);
        sim.run_until("the acknowledgement", || writer.wait_for_acknowledgments(Duration::ZERO).is_ok());
        assert_eq!(take_in_order(&reader), [3]);
    }
}

#[test]
fn a_writer_at_its_limits_waits_for_acknowledgements_or_refuses() {
    let mut sim = Sim::new(5);
    let limits = ResourceLimits { max_samples: Some(2), max_instances: Some(1), ..Default::default() };
    let (writer, reader) =
        sim.pair(all_written().resource_limits(limits).max_blocking_time(Duration::ZERO), all_read());
    (0..2).for_each(|value| writer.write(&reading(1, value)).unwrap());
    assert!(matches!(writer.write(&reading(1, 2)), Err(Error::Timeout)));
    assert!(matches!(writer.write(&reading(2, 2)), Err(Error::OutOfResources(_))));
    sim.run(ms(10));
    writer.write(&reading(1, 2)).unwrap();
    sim.run(ms(10));
    assert_eq!(take_in_order(&reader), [0, 1, 2]);
}

#[test]
fn a_dead_reader_does_not_stall_the_others() {
    let mut sim = Sim::new(6);
    let limits = ResourceLimits { max_samples: Some(10), ..Default::default() };
    let (writer, alive) = sim.pair(all_written().resource_limits(limits), all_read());
    let dead = sim.reader(all_read());
    sim.run_until("both readers", || writer.matched_readers().len() == 2);
    sim.cut_off(&dead, true);
    let start = sim.instant();
    for value in 0..100 {
        sim.run_until("room", || {
            writer.write_with(&reading(1, value), WriteOptions::default().without_waiting()).is_ok()
        });
    }
    sim.run(ms(10));
    assert_eq!(take_in_order(&alive), (0..100).collect::<Vec<_>>());
    assert!(sim.instant() - start < Duration::from_secs(5));
}

#[test]
fn a_filter_runs_at_the_writer_and_its_parameters_can_change() {
    let mut sim = Sim::new(7);
    let (writer, participant) = (sim.writer(all_written()), sim.join());
    let filtered = topic(&participant).filtered("high", "value >= %0", &["98"]).unwrap();
    let reader = participant.create_reader_with(&filtered, all_read()).unwrap();
    sim.run_until("a match", || writer.matched_readers().len() == 1);
    let bytes_before = sim.byte_count;
    (0..100).for_each(|value| writer.write(&Reading { sensor: 1, value, extra: vec![0; 1000] }).unwrap());
    sim.run(ms(50));
    assert_eq!(take_in_order(&reader), [98, 99]);
    assert!(sim.byte_count - bytes_before < 20_000);

    assert!(filtered.set_parameters(&["many"]).is_err());
    filtered.set_parameters(&["2"]).unwrap();
    sim.run(ms(50));
    (0..4).for_each(|value| writer.write(&reading(1, value)).unwrap());
    sim.run(ms(50));
    assert_eq!(take_in_order(&reader), [2, 3]);
    assert_eq!(reader.sample_lost_status().total, 0);
}

#[test]
fn a_suspended_publisher_sends_when_it_resumes() {
    let mut sim = Sim::new(8);
    let (writer, reader) = sim.pair(all_written(), all_read());
    let suspension = writer.publisher().suspend_publications();
    writer.write(&reading(1, 1)).unwrap();
    sim.run(ms(1000));
    assert!(take_in_order(&reader).is_empty());
    suspension.resume();
    sim.run_until("the acknowledgement", || writer.publisher().wait_for_acknowledgments(Duration::ZERO).is_ok());
    assert_eq!(take_in_order(&reader), [1]);
}

#[test]
fn a_dropped_writer_repairs_what_it_wrote_before_it_goes() {
    let mut sim = Sim::new(9);
    let (participant, reader) = (sim.join(), sim.reader(all_read()));
    let writer = participant.create_writer(&topic(&participant)).unwrap();
    sim.run_until("a match", || writer.matched_readers().len() == 1);
    sim.cut_off(&reader, true);
    writer.write(&reading(1, 5)).unwrap();
    drop(writer);
    sim.run(ms(300));
    sim.cut_off(&reader, false);
    sim.run_until("the end", || reader.matched_writers().is_empty());
    let changes: Vec<_> = reader.take().unwrap().iter().map(|sample| sample.info().change).collect();
    assert_eq!(changes, [Change::Written, Change::Disposed]);
}

#[test]
fn a_lone_sample_leaves_at_once_and_a_burst_shares_datagrams() {
    let mut sim = Sim::new(10);
    let (writer, reader) = sim.pair(all_written(), all_read());
    sim.run(ms(1000));
    writer.write(&reading(1, 0)).unwrap();
    sim.run(Duration::from_micros(100));
    assert_eq!(take_in_order(&reader), [0]);
    let datagrams_before = sim.datagram_count;
    (0..100).for_each(|value| writer.write(&reading(1, value)).unwrap());
    sim.run(ms(1));
    assert_eq!(take_in_order(&reader).len(), 100);
    assert!(sim.datagram_count - datagrams_before < 25);
}

#[test]
fn a_silent_reader_has_not_acknowledged_until_it_answers() {
    use std::sync::atomic::{AtomicBool, Ordering};
    use std::task::{Context, Wake, Waker};

    struct Flag(AtomicBool);
    impl Wake for Flag {
        fn wake(self: Arc<Self>) {
            self.0.store(true, Ordering::Relaxed);
        }
    }

    let mut sim = Sim::new(11);
    let (writer, reader) = sim.pair(all_written(), all_read());
    sim.cut_off(&reader, true);
    writer.write(&reading(1, 1)).unwrap();
    sim.run(ms(6000));
    assert_eq!(writer.readers_behind(), [reader.guid()]);
    assert!(writer.publisher().wait_for_acknowledgments(Duration::ZERO).is_err());
    let (flag, mut wait) = (Arc::new(Flag(false.into())), Box::pin(writer.wait_for_acknowledgments_async()));
    let mut is_over = || wait.as_mut().poll(&mut Context::from_waker(&Waker::from(flag.clone()))).is_ready();
    assert!(!is_over());
    sim.cut_off(&reader, false);
    sim.run_until("the acknowledgement", || flag.0.swap(false, Ordering::Relaxed) && is_over());
    assert_eq!(take_in_order(&reader), [1]);
    assert!(writer.readers_behind().is_empty());
}
