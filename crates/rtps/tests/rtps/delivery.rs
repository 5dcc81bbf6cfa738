//! What arrives, and when, on a sound network.

use trunkline_rtps::qos::LivelinessKind;
use trunkline_rtps::*;

use crate::node::{Kind, payload, through};
use crate::world::{World, ms};

#[test]
fn the_first_sample_after_a_match_arrives_whoever_matched_first() {
    for kind in [Kind::BestEffort, Kind::Reliable] {
        for bytes in [8, 20_000] {
            let mut world = World::new(1, 2);
            world[1].defers_links = true;
            let (writer, reader) = (world[0].add(Role::Writer, kind), world[1].add(Role::Reader, kind));
            world.until(ms(100), |world| !world[0].remote.is_empty());
            world[0].write(writer, bytes);
            world.run(ms(300));
            world[1].defers_links = false;
            world[1].link_all();
            world.run(ms(1));
            assert_eq!(world[1].received(reader), [1], "{kind:?}");
        }
    }
}

#[test]
fn every_part_of_a_header_arrives_in_datagrams_of_the_set_size() {
    let mut world = World::with(1, 2, false, |_, config| config.datagram_bytes_max = 600);
    let (writer, _) = world.pair(Kind::Reliable);
    let inline = InlineQos {
        coherent_set: Some(SequenceNumber(1)),
        group_coherent_set: Some(SequenceNumber(5 << 32)),
        group_sequence: Some(SequenceNumber(6)),
        writer_group: Some([1, 2, 3, 4]),
        original: Some(SampleIdentity { writer, sequence: SequenceNumber(7) }),
        related: Some(SampleIdentity { writer, sequence: SequenceNumber(8) }),
        flat_key: None,
    };
    let full = ChangeHeader {
        content: Content::Key,
        status: StatusInfo { disposed: true, unregistered: false },
        key_hash: Some([9; 16]),
        source_timestamp: Some(Timestamp(1_700_000_000_999_999_999)),
        inline: Some(Box::new(inline)),
    };
    let end_of_set = ChangeHeader { content: Content::Nothing, inline: full.inline.clone(), ..ChangeHeader::default() };
    let changes = [(full.clone(), 8), (ChangeHeader::default(), 8), (full, 5_001), (end_of_set, 0)];
    world.capture = Some(Vec::new());
    for (header, bytes) in changes.clone() {
        world[0].call(|participant, io| participant.write(io, writer.entity, header, &mut payload(0, bytes)));
    }
    world[0].flush(writer);
    world.run(ms(1));
    let received: Vec<_> =
        world[1].application.samples.iter().map(|it| (it.header.clone(), it.payload.len())).collect();
    assert_eq!(received, changes);
    assert!(world.capture.unwrap().iter().all(|(_, datagram)| datagram.len() <= 600));
}

#[test]
fn sizes_around_each_boundary_arrive_intact() {
    for one_host in [false, true] {
        let mut world = World::with(1, 2, one_host, |_, _| {});
        let (writer, reader) = world.pair(Kind::Reliable);
        let sizes: Vec<_> =
            [1_344, 1_380, 2_048, 2_688, 64_512, 65_428].iter().flat_map(|edge| [edge - 4, *edge, edge + 4]).collect();
        sizes.iter().for_each(|&bytes| _ = world[0].queue(writer, bytes));
        world[0].flush(writer);
        world.run(ms(10));
        assert_eq!(world[1].received(reader), through(18));
        assert!(world[1].application.samples.iter().map(|sample| sample.payload.len()).eq(sizes));
    }
}

#[test]
fn a_hundred_megabytes_arrive_despite_loss() {
    let mut world = World::with(1, 2, true, |_, config| config.receive_buffer_bytes = 4 << 20);
    let (writer, reader) = world.pair(Kind::Reliable);
    world.loss = 0.02;
    world[0].write(writer, 100 << 20);
    world.until(ms(5_000), |world| world[1].count() == 1);
    assert_eq!((world[1].received(reader), world[1].application.samples[0].payload.len()), (vec![1], 100 << 20));
}

#[test]
fn a_filter_at_the_writer_keeps_samples_off_the_wire_and_they_are_not_lost() {
    for (node, kind, loss) in [(0, Kind::Reliable, 0.0), (1, Kind::BestEffort, 0.0), (1, Kind::Reliable, 0.2)] {
        let mut world = World::new(3, 2);
        let writer = world[0].add(Role::Writer, Kind::Reliable);
        let filtered =
            world[node].add_with(Role::Reader, kind, |it| it.content_filter = Some(ContentFilterProperty::default()));
        world.confirm(writer, filtered);
        let plain = world.join(node, writer, kind);
        world.loss = loss;
        world.stream(writer, 101, 200);
        world.until(ms(1_000), |world| world[0].participant.acknowledged(writer.entity).0 == 101);
        world.run(ms(1));
        assert_eq!(world[node].received(filtered), (2..=100).step_by(2).collect::<Vec<_>>());
        assert_eq!((world[node].received(plain), world[node].lost()), (through(101), 0));
    }
}

#[test]
fn a_suspended_writer_shows_nothing_until_it_resumes() {
    let mut world = World::new(1, 2);
    let (writer, reader) = world.pair(Kind::Reliable);
    world[0].call(|participant, io| participant.set_suspended(io, writer.entity, true));
    world.stream(writer, 3, 5_000);
    world[0].call(|participant, io| participant.request_acknowledgement(io, writer.entity));
    world.run(ms(20_000));
    assert_eq!((world[1].count(), world[0].participant.acknowledged(writer.entity).0), (0, 0));
    world[0].call(|participant, io| participant.set_suspended(io, writer.entity, false));
    world.run(ms(1));
    assert_eq!(world[1].received(reader), through(3));
}

#[test]
fn a_change_forgotten_before_its_flush_still_goes_out() {
    let mut world = World::new(1, 2);
    let (writer, reader) = world.pair(Kind::Reliable);
    for _ in 0..100 {
        let sequence = world[0].queue(writer, 64);
        world[0].forget(writer, sequence - 1);
    }
    world[0].call(|participant, io| participant.remove_endpoint(io, writer.entity));
    world.run(ms(1));
    assert_eq!(world[1].received(reader), through(100));
    assert_eq!(world[1].events.last(), Some(&Event::EndpointLost(writer)));
}

#[test]
fn a_reader_of_the_same_participant_gets_the_history_without_the_network() {
    let mut world = World::new(1, 1);
    let writer = world[0].add(Role::Writer, Kind::Durable);
    world.stream(writer, 3, 8);
    world[0].application.capacity = Some(2);
    let reader = world[0].add(Role::Reader, Kind::Durable);
    assert!(!world[0].participant.has_history(reader.entity));
    world[0].application.capacity = None;
    world[0].call(|participant, io| participant.resume_reader(io, reader.entity));
    assert!(world[0].participant.has_history(reader.entity));
    assert_eq!((world[0].received(reader), world.datagrams_sent()), (through(3), 0));
}

#[test]
fn liveliness_and_type_lookup_reach_those_they_are_for() {
    let mut world = World::new(1, 3);
    let (writer, _) = world.pair(Kind::BestEffort);
    world.run(ms(10));
    let (first, second) = (world[0].prefix(), world[1].prefix());
    world.nodes.iter_mut().for_each(|node| node.events.clear());
    world[0].call(|participant, io| {
        participant.assert_participant(io, LivelinessKind::ManualByParticipant);
        participant.assert_writer(io, writer.entity);
        participant.send_type_request(io, second, vec![1; 8]);
    });
    world[1].call(|participant, io| participant.send_type_reply(io, first, vec![2; 50_000]));
    world.run(ms(10));
    let alive = Event::ParticipantAlive { prefix: first, kind: LivelinessKind::ManualByParticipant };
    assert_eq!(world[0].events, [Event::TypeReply { from: second, payload: vec![2; 50_000] }]);
    assert_eq!(
        world[1].events,
        [alive.clone(), Event::WriterAlive(writer), Event::TypeRequest { from: first, payload: vec![1; 8] }]
    );
    assert_eq!(world[2].events, [alive]);
}
