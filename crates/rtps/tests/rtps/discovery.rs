//! Participants and endpoints come, change and go.

use trunkline_rtps::qos::*;
use trunkline_rtps::*;

use crate::node::{Kind, Node};
use crate::world::{World, ms};

fn found(node: &Node) -> Vec<&ParticipantDescription> {
    node.events
        .iter()
        .filter_map(|event| if let Event::ParticipantFound(found) = event { Some(found) } else { None })
        .collect()
}

#[test]
fn a_newcomer_is_matched_within_a_few_round_trips() {
    let mut world = World::new(1, 2);
    let writer = world[0].add(Role::Writer, Kind::Reliable);
    world.cut_off = vec![1];
    world.run(ms(5_000));
    world[1] = Node::new(world[1].config.clone(), world.now);
    world.cut_off.clear();
    let start = world.now;
    world.join(1, writer, Kind::Reliable);
    assert!(world.now - start < ms(1), "{:?}", world.now - start);
}

#[test]
fn one_unicast_peer_is_enough_over_ipv6_and_leases_hold_under_loss() {
    let address = |node: usize| format!("[fd00::{}]:7410", node + 1).parse().unwrap();
    let mut world = World::with(1, 2, false, |node, config| {
        config.discovery_targets = if node == 0 { vec![address(1)] } else { Vec::new() };
        config.description.discovery_locators.unicast = vec![address(node)];
        config.description.data_locators.unicast = vec![address(node)];
    });
    world.loss = 0.2;
    world.pair(Kind::Reliable);
    world.run(ms(600_000));
    assert!(world.nodes.iter().all(|node| found(node).len() == 1 && node.remote.len() == 1));
}

#[test]
fn other_domains_tags_and_ignored_participants_stay_apart() {
    let mut world = World::with(1, 4, false, |node, config| match node {
        1 => config.domain = 1,
        2 => config.domain_tag = "lab".into(),
        _ => {}
    });
    world.run(ms(100));
    let ignored = world[3].prefix();
    world[0].call(|participant, io| participant.ignore_participant(io, ignored));
    world.run(ms(5_000));
    assert_eq!((found(&world[0]).len(), &world[0].events[1..]), (1, &[Event::ParticipantLost(ignored)][..]));
    assert!(world[1].events.is_empty() && world[2].events.is_empty());
}

#[test]
fn a_participant_is_lost_at_its_goodbye_or_when_its_lease_ends() {
    for polite in [true, false] {
        let mut world = World::new(1, 2);
        let (writer, _) = world.pair(Kind::Reliable);
        if polite {
            world[0].call(|participant, io| participant.close(io));
        } else {
            world.cut_off = vec![0];
        }
        let took = world.until(ms(10_001), |world| world[1].remote.is_empty());
        assert!(if polite { took < ms(1) } else { took > ms(9_990) }, "{took:?}");
        assert!(world[1].events.ends_with(&[Event::EndpointLost(writer), Event::ParticipantLost(writer.prefix)]));
        assert_eq!(world[1].participant.counters().leases_expired, u64::from(!polite));
    }
}

#[test]
fn a_restarted_peer_is_found_again_under_a_new_name_or_its_old_one() {
    for same_name in [false, true] {
        let mut world = World::new(1, 2);
        let (writer, reader) = world.pair(Kind::Reliable);
        (0..20).for_each(|_| {
            world[0].add_with(Role::Reader, Kind::Reliable, |other| other.topic_name = "other".into());
            world.run(ms(1));
        });
        world.stream(writer, 2, 8);
        world.run(ms(3_000));
        let mut config = world[0].config.clone();
        config.description.prefix.0[0] += u8::from(!same_name);
        world[0] = Node::new(config, world.now);
        let writer = world[0].add(Role::Writer, Kind::Reliable);
        world.confirm(writer, reader);
        world[0].write(writer, 8);
        world.until(ms(1_000), |world| world[1].count() == 3);
        assert_eq!(world[1].received(reader), [1, 2, 1]);
        world.until(ms(11_000), |world| world[1].remote.len() == 1);
    }
}

#[test]
fn a_participants_description_arrives_and_changes() {
    let mut world = World::with(1, 2, false, |_, config| {
        config.description.name = Some("née".into());
        config.description.properties = vec![("a".into(), "bc".into())];
    });
    world.run(ms(1));
    world[0].call(|participant, io| participant.set_user_data(io, vec![7; 3]));
    world.run(ms(5_000));
    let before = ParticipantDescription { builtin_endpoints: 0xfc3f, ..world[0].config.description.clone() };
    assert_eq!(found(&world[1]), [&before, &ParticipantDescription { user_data: vec![7; 3], ..before.clone() }]);
}

pub fn with_every_policy(endpoint: &mut EndpointDescription) {
    endpoint.group = Some(Guid { entity: EntityId([0, 0, 9, 9]), ..endpoint.guid });
    endpoint.type_information = Some(vec![1, 2, 3, 4]);
    endpoint.locators.multicast = vec!["239.1.2.3:9".parse().unwrap()];
    let texts = || vec!["a*".to_owned(), String::new(), "long name".to_owned()];
    let (filtered_topic_name, class_name, expression) = ("f".into(), "DDSSQL".into(), "x > %0".into());
    endpoint.content_filter =
        Some(ContentFilterProperty { filtered_topic_name, class_name, expression, parameters: texts() });
    let resource_limits =
        ResourceLimits { max_samples: Some(5), max_instances: None, max_samples_per_instance: Some(2) };
    let qos = &mut endpoint.qos;
    qos.durability = Durability::Persistent;
    qos.durability_service = DurabilityService { cleanup_delay: ms(1), history: History::KeepLast(4), resource_limits };
    (qos.history, qos.resource_limits) = (History::KeepAll, resource_limits);
    (qos.max_blocking_time, qos.deadline, qos.latency_budget) = (INFINITE, ms(1_001), ms(3));
    (qos.lifespan, qos.time_based_filter) = (std::time::Duration::new(4, 999_999_999), ms(5));
    qos.liveliness = Liveliness { kind: LivelinessKind::ManualByTopic, lease: ms(6) };
    (qos.ownership, qos.ownership_strength, qos.transport_priority) = (Ownership::Exclusive, -7, 8);
    qos.destination_order = DestinationOrder::BySourceTimestamp;
    qos.presentation = Presentation { access_scope: AccessScope::Group, coherent_access: false, ordered_access: true };
    qos.partitions = texts();
    qos.data_representation = vec![DataRepresentation::Xcdr2, DataRepresentation::Other(1), DataRepresentation::Xcdr1];
    (qos.type_consistency.allow_coercion, qos.type_consistency.force_type_validation) = (false, true);
    (qos.user_data, qos.topic_data, qos.group_data) = (vec![1], vec![2; 2], vec![3; 3_000]);
}

#[test]
fn every_policy_arrives_and_a_late_joiner_sees_only_the_present() {
    let mut world = World::new(1, 2);
    world.cut_off = vec![1];
    world[0].add_with(Role::Reader, Kind::Reliable, with_every_policy);
    let gone = world[0].add(Role::Reader, Kind::BestEffort);
    world[0].call(|participant, io| participant.remove_endpoint(io, gone.entity));
    let mut changed = world[0].local[0].clone();
    changed.qos.deadline = ms(77);
    world[0].call(|participant, io| participant.update_endpoint(io, changed.clone()));
    world.run(ms(10));
    world.cut_off.clear();
    world.run(ms(100));
    assert_eq!(world[1].events[1..], [Event::EndpointFound(changed.into())]);
}

#[test]
fn a_policy_too_long_for_a_parameter_is_refused() {
    let mut world = World::new(1, 2);
    world[0].add_with(Role::Reader, Kind::Reliable, |endpoint| endpoint.qos.user_data = vec![0; 65_529]);
    world[0].add_with(Role::Reader, Kind::Reliable, |endpoint| endpoint.qos.user_data = vec![0; 65_528]);
    world.run(ms(100));
    assert!(!world[0].local[0].can_be_announced());
    assert_eq!(
        (&world[1].remote[..], world[0].participant.counters().refused_announcements),
        (&world[0].local[1..], 1)
    );
}

#[test]
fn ports_follow_the_specification() {
    assert_eq!([ports::discovery_multicast(1), ports::data_multicast(1)], [Some(7650), Some(7651)]);
    assert_eq!([ports::discovery_unicast(0, 2), ports::data_unicast(0, 2)], [Some(7414), Some(7415)]);
    assert_eq!([ports::discovery_multicast(233), ports::data_unicast(u32::MAX, u32::MAX)], [None, None]);
}
