//! Matching, types, the built-in topics, enabling and listeners.

use super::*;
use crate::status::{Status, StatusKind, StatusMask};

#[test]
fn each_policy_that_asks_for_more_than_is_offered_is_named() {
    let (offered, requested) = (WriterQos::default, ReaderQos::default);
    let manual = Liveliness { kind: LivelinessKind::ManualByTopic, lease: INFINITE };
    for (policy, offered, requested) in [
        (Policy::Reliability, offered().reliability(Reliability::BestEffort), all_read()),
        (
            Policy::Durability,
            offered().durability(Durability::Transient),
            requested().durability(Durability::Persistent),
        ),
        (Policy::Deadline, offered().deadline(ms(2)), requested().deadline(ms(1))),
        (Policy::LatencyBudget, offered().latency_budget(ms(1)), requested()),
        (Policy::Ownership, offered().ownership(Ownership::Exclusive), requested()),
        (Policy::Liveliness, offered(), requested().liveliness(manual)),
        (
            Policy::Liveliness,
            offered().liveliness(manual),
            requested().liveliness(Liveliness { lease: ms(9), ..manual }),
        ),
        (Policy::DestinationOrder, offered(), requested().destination_order(DestinationOrder::BySourceTimestamp)),
        (Policy::DataRepresentation, offered(), requested().data_representation(vec![DataRepresentation::Xcdr2])),
    ] {
        let mut sim = Sim::new(1);
        let (writer, reader, observer) = (sim.writer(offered), sim.reader(requested), sim.join());
        sim.run(ms(500));
        assert_eq!(writer.offered_incompatible_qos_status().policies, [(policy, 1)]);
        assert_eq!(reader.requested_incompatible_qos_status().last_policy, Some(policy));
        assert!(writer.matched_readers().is_empty() && reader.matched_writers().is_empty());
        let reasons = observer.mismatches(writer.guid(), reader.guid(), Duration::ZERO).unwrap();
        assert!(
            matches!(&reasons[..], [reason] if reason.to_string().starts_with(&format!("{policy}: the writer offers")))
        );
    }
}

#[test]
fn a_change_of_partition_or_deadline_matches_anew() {
    let mut sim = Sim::new(2);
    let (writer, reader) = sim.pair(all_written(), all_read());
    let mut matches = || {
        sim.run(ms(100));
        (writer.publication_matched_status().current, reader.subscription_matched_status().current)
    };
    writer.publisher().set_qos(GroupQos::default().partition("north")).unwrap();
    assert_eq!((matches(), writer.offered_incompatible_qos_status().count.total), ((0, 0), 0));
    writer.publisher().set_qos(GroupQos::default().partition("north").partition("*")).unwrap();
    assert_eq!(matches(), (1, 1));
    reader.set_qos(all_read().deadline(ms(5))).unwrap();
    assert_eq!(matches(), (0, 0));
    writer.set_qos(all_written().deadline(ms(5))).unwrap();
    assert_eq!(matches(), (1, 1));
    writer.write(&reading(1, 1)).unwrap();
    sim.run(ms(1));
    assert_eq!(take_in_order(&reader), [1]);
    assert!(matches!(writer.set_qos(WriterQos::default()), Err(Error::ImmutablePolicy(Policy::History))));
    assert!(matches!(reader.set_qos(reader.qos().time_based_filter(ms(6))), Err(Error::InconsistentPolicy(_))));
}

#[derive(DdsType, Debug, PartialEq)]
#[dds(appendable)]
struct Old {
    speed: i32,
}

#[derive(DdsType, Debug, PartialEq)]
#[dds(appendable)]
struct New {
    speed: i32,
    heading: i32,
}

#[derive(DdsType)]
#[dds(appendable, name = "Old")]
struct Other {
    speed: String,
}

#[test]
fn types_are_fetched_and_match_if_they_are_assignable() {
    for seed in 0..10 {
        let mut sim = Sim::new(seed);
        sim.loss = 0.2;
        let [from, newer, other, tool] = [(); 4].map(|()| sim.join());
        let writer = from.create_writer(&from.create_topic::<Old>("t").unwrap()).unwrap();
        let reader = newer.create_reader_with(&newer.create_topic::<New>("t").unwrap(), all_read()).unwrap();
        let other_topic = other.create_topic::<Other>("t").unwrap();
        let misfit = other.create_reader(&other_topic).unwrap();
        sim.run_until("the misfit", || other_topic.inconsistent_topic_status().total == 1);
        sim.run_until("a match", || writer.matched_readers() == [reader.guid()]);
        writer.write(&Old { speed: 3 }).unwrap();
        sim.run_until("the sample", || reader.read().unwrap().len() == 1);
        assert_eq!(reader.try_recv().unwrap().unwrap().into_data(), Some(New { speed: 3, heading: 0 }));

        let why = || tool.mismatches(writer.guid(), misfit.guid(), Duration::ZERO);
        sim.run_until("the reason", || why().is_ok());
        assert!(matches!(&why().unwrap()[..], [Mismatch::Type(cause)] if cause.contains("speed")));
        let ty = tool.endpoint_type(writer.guid(), Duration::ZERO).unwrap();
        let dynamic = tool.create_writer(&tool.create_dynamic_topic("t", &ty).unwrap()).unwrap();
        sim.run_until("a match", || dynamic.matched_readers() == [reader.guid()]);
        assert!(
            dynamic.write_json(r#"{"speed": "x"}"#, WriteOptions::default()).unwrap_err().to_string().contains("speed")
        );
        dynamic.write_json(r#"{"speed": 4}"#, WriteOptions::default()).unwrap();
        sim.run_until("the sample", || reader.try_recv().unwrap().is_some_and(|sample| sample.key().speed == 4));
    }
}

#[test]
fn an_inner_type_that_has_grown_matches_a_writer_of_xcdr2_only() {
    #[derive(DdsType)]
    struct Sent {
        motion: New,
        fuel: i32,
    }
    #[derive(DdsType)]
    struct Taken {
        motion: Old,
        fuel: i32,
    }
    let mut sim = Sim::new(1);
    let [from, to] = [(); 2].map(|()| sim.join());
    let (sent, taken) = (from.create_topic::<Sent>("t").unwrap(), to.create_topic::<Taken>("t").unwrap());
    let [_first, second] = [DataRepresentation::Xcdr1, DataRepresentation::Xcdr2]
        .map(|one| from.create_writer_with(&sent, WriterQos::default().data_representation(vec![one])).unwrap());
    let reader = to.create_reader(&taken).unwrap();
    sim.run_until("the misfit", || taken.inconsistent_topic_status().total == 1);
    sim.run_until("a match", || reader.matched_writers() == [second.guid()]);
}

#[test]
fn the_built_in_topics_follow_what_comes_changes_and_goes() {
    let mut sim = Sim::new(3);
    let observer = sim.join();
    let (participants, topics) =
        (observer.create_participants_reader().unwrap(), observer.create_topics_reader().unwrap());
    let other =
        sim.join_as(Participant::builder(0).name("other").qos(ParticipantQos::default().user_data(b"p".into())));
    let topic = other.create_topic_with::<Reading>("t", TopicQos::default().topic_data(b"t".into())).unwrap();
    let publisher = other.create_publisher_with(GroupQos::default().group_data(b"g".into())).unwrap();
    let writer = publisher.create_writer_with(&topic, WriterQos::default().user_data(b"w".into())).unwrap();
    let reader = other.create_reader(&topic).unwrap();
    sim.run(ms(100));
    let (writers, readers) =
        (observer.create_publications_reader().unwrap(), observer.create_subscriptions_reader().unwrap());
    let found = participants.try_recv().unwrap().unwrap().into_data().unwrap();
    assert_eq!((found.guid, found.name.as_deref(), &found.user_data[..]), (other.guid(), Some("other"), &b"p"[..]));
    assert_eq!(topics.try_recv().unwrap().unwrap().key().type_name, "Reading");
    assert_eq!(readers.try_recv().unwrap().unwrap().key().guid, reader.guid());
    let qos = writers.try_recv().unwrap().unwrap().into_data().unwrap().qos;
    assert_eq!([qos.user_data, qos.topic_data, qos.group_data].concat(), b"wtg");

    other.set_qos(ParticipantQos::default().user_data(b"P".into())).unwrap();
    topic.set_qos(TopicQos::default().topic_data(b"T".into())).unwrap();
    sim.run(ms(100));
    assert_eq!(participants.try_recv().unwrap().unwrap().key().user_data, b"P");
    assert_eq!(writers.try_recv().unwrap().unwrap().key().qos.topic_data, b"T");

    drop((writer, reader, publisher, topic, other));
    sim.run(ms(100));
    assert_eq!(participants.take().unwrap().pop().unwrap().info().change, Change::Disposed);
    assert_eq!(writers.take().unwrap().pop().unwrap().info().change, Change::Disposed);
    assert_eq!(topics.take().unwrap().pop().unwrap().info().change, Change::Disposed);
}

#[test]
fn what_is_ignored_does_not_match() {
    type Ignore = fn(&Participant, Guid) -> Result<()>;
    let by_topic: Ignore = |participant, _| {
        participant.ignore_topic("readings");
        Ok(())
    };
    for ignore in [Participant::ignore_participant, Participant::ignore_publication, by_topic] {
        let mut sim = Sim::new(4);
        let (writer, participant) = (sim.writer(all_written()), sim.join());
        let reader = participant.create_reader(&topic(&participant)).unwrap();
        sim.run_until("a match", || reader.matched_writers().len() == 1);
        ignore(&participant, writer.guid()).unwrap();
        writer.set_qos(all_written().user_data(vec![1])).unwrap();
        writer.write(&reading(1, 1)).unwrap();
        sim.run(ms(20_000));
        assert_eq!((reader.matched_writers(), take_in_order(&reader)), (vec![], vec![]));
    }
}

#[test]
fn a_participant_hears_its_own_writers_unless_a_reader_declines() {
    let mut sim = Sim::new(5);
    let participant = sim.join();
    let topic = topic(&participant);
    let writer = participant.create_writer_with(&topic, all_written().durability(Durability::TransientLocal)).unwrap();
    writer.write(&reading(1, 1)).unwrap();
    let qos = all_read().durability(Durability::TransientLocal);
    let readers = [qos.clone(), qos.ignore_local(true)].map(|qos| participant.create_reader_with(&topic, qos).unwrap());
    writer.write(&reading(1, 2)).unwrap();
    assert_eq!(readers.each_ref().map(take_in_order), [vec![1, 2], vec![]]);
    assert_eq!(writer.matched_readers(), [readers[0].guid()]);
}

#[test]
fn an_entity_stays_out_of_the_domain_until_it_is_enabled() {
    let mut sim = Sim::new(6);
    let (reader, participant) = (sim.reader(all_read()), sim.join_as(Participant::builder(0).disabled()));
    let topic = topic(&participant);
    let publisher = participant.create_publisher_with(GroupQos::default().autoenable_created_entities(false)).unwrap();
    publisher.set_default_writer_qos(WriterQos::default().reliability(Reliability::BestEffort)).unwrap();
    let writer = publisher.create_writer(&topic).unwrap();
    assert_eq!(writer.qos().reliability, Reliability::BestEffort);
    assert!(matches!(writer.enable(), Err(Error::PreconditionNotMet(_))));
    participant.enable().unwrap();
    sim.run(ms(500));
    assert!(publisher.is_enabled() && reader.requested_incompatible_qos_status().count.total == 0);
    assert!(matches!(writer.write(&reading(1, 1)), Err(Error::NotEnabled)));
    writer.set_qos(all_written()).unwrap();
    writer.enable().unwrap();
    sim.run_until("a match", || reader.matched_writers() == [writer.guid()]);
}

#[test]
fn the_nearest_listener_takes_each_status() {
    let mut sim = Sim::new(7);
    let (writer, participant) = (sim.writer(all_written()), sim.join());
    let subscriber = participant.create_subscriber().unwrap();
    let reader = subscriber.create_reader(&topic(&participant)).unwrap();
    let calls = Arc::new(Mutex::new(Vec::new()));
    let note = |who: &'static str| {
        let calls = calls.clone();
        move |_, status: Status| calls.lock().push((who, status.kind()))
    };
    sim.run(ms(100));
    reader.set_listener(StatusKind::DataAvailable | StatusKind::LivelinessChanged, note("reader")).unwrap();
    participant.set_listener(StatusMask::ALL.without(StatusKind::DataOnReaders), note("participant")).unwrap();
    writer.write(&reading(1, 1)).unwrap();
    sim.run(ms(10));
    subscriber.set_listener(StatusKind::DataOnReaders, note("subscriber")).unwrap();
    writer.write(&reading(1, 2)).unwrap();
    sim.run(ms(10));
    assert_eq!(
        calls.lock()[..3],
        [
            ("reader", StatusKind::LivelinessChanged),
            ("participant", StatusKind::SubscriptionMatched),
            ("reader", StatusKind::DataAvailable),
        ]
    );
    assert!(
        calls.lock().len() > 3
            && calls.lock()[3..].iter().all(|call| *call == ("subscriber", StatusKind::DataOnReaders))
    );
    assert_eq!(reader.subscription_matched_status().current_change, 0);
    assert!(matches!(writer.statuses(StatusMask::ALL).recv(Duration::ZERO), Ok(Status::PublicationMatched(_))));
}
