//! Federates that call anything at any time, while processes come and go.

use std::collections::BTreeSet;
use std::time::Duration;

use trunkline_fedpro::Call::*;
use trunkline_fedpro::*;
use trunkline_rti::{FederationStatus, PlainWrite, Range};

use crate::simulation::for_seeds;
use crate::world::*;

fn some<T: Copy>(random: &mut fastrand::Rng, all: &[T]) -> Vec<T> {
    (0..random.usize(1..3)).map(|_| all[random.usize(..all.len())]).collect()
}

fn any_call(random: &mut fastrand::Rng, own: FederateHandle, now: i64) -> Call {
    let wrong = random.usize(..25) == 0;
    let class =
        if wrong { ObjectClassHandle(random.u32(..9)) } else { [H.vehicle, H.vehicle, H.car][random.usize(..3)] };
    let interaction =
        if wrong { InteractionClassHandle(random.u32(..120)) } else { [H.signal, H.alarm, H.order][random.usize(..3)] };
    let attributes = some(random, &[H.position, H.fuel, H.noise, AttributeHandle(if wrong { 999 } else { 1 })]);
    let object = ObjectInstanceHandle(random.u64(4..11));
    let region = RegionHandle(u64::from(if wrong { 1 } else { own.0 }) << 32 | random.u64(1..4));
    let (regions, interactions) = (vec![region], vec![H.order]);
    let pairs = vec![(attributes.clone(), regions.clone())];
    let (dimension, lower) = (H.dimensions[0], random.u32(..6));
    let (time, lookahead) = (at(now + random.i64(-1..8)), LogicalTimeInterval::integer(random.i64(0..3)));
    let (stamp, tag, flag) = (random.bool().then_some(time), NO_TAG, random.bool());
    let (name, order) = (format!("n{}", random.u8(..3)), OrderType::ALL[random.usize(..2)]);
    let (action, transportation) = (ResignAction::ALL[random.usize(..6)], TransportationTypeHandle(random.u32(..3)));
    let (rate, parameters) = (flag.then(|| "Slow".into()), Vec::new());
    let values = attributes.iter().map(|&attribute| (attribute, NO_TAG)).collect();
    match random.usize(..100) {
        0 if wrong || flag => ResignFederationExecution { action },
        0 => DestroyFederationExecution { federation: FEDERATION.into() },
        1 => RegisterFederationSynchronizationPoint { label: name, tag, federates: Vec::new() },
        2 => SynchronizationPointAchieved { label: name, successful: flag },
        3 if flag => RequestFederationSave { label: name, time: stamp },
        3 => RequestFederationRestore { label: name },
        4 => [AbortFederationSave, AbortFederationRestore, QueryFederationSaveStatus, QueryFederationRestoreStatus]
            [random.usize(..4)]
        .clone(),
        5..9 => PublishObjectClassAttributes { class, attributes },
        9 => UnpublishObjectClassAttributes { class, attributes },
        10 | 11 => PublishInteractionClass { interaction },
        12 if flag => UnpublishInteractionClass { interaction },
        12 => UnpublishObjectClass { class },
        13 => PublishObjectClassDirectedInteractions { class, interactions },
        14 => SubscribeObjectClassDirectedInteractions { class, interactions, universal: flag },
        15..19 => SubscribeObjectClassAttributes { class, attributes, rate, passive: wrong },
        19 => UnsubscribeObjectClassAttributes { class, attributes },
        20 | 21 => SubscribeInteractionClass { interaction, passive: flag },
        22 if flag => UnsubscribeInteractionClass { interaction },
        22 => UnsubscribeObjectClass { class },
        23 if flag => ReserveObjectInstanceName { name },
        23 => ReleaseMultipleObjectInstanceNames { names: vec![name] },
        24 => RegisterObjectInstance { class, name: flag.then_some(name) },
        25..31 => UpdateAttributeValues { object, values, tag, time: stamp },
        31..34 => SendInteraction { interaction, parameters, tag, time: stamp },
        34 => SendDirectedInteraction { interaction: H.order, object, parameters, tag, time: stamp },
        35 | 36 => DeleteObjectInstance { object, tag, time: stamp },
        37 => LocalDeleteObjectInstance { object },
        38 if flag => RequestInstanceAttributeValueUpdate { object, attributes, tag },
        38 => RequestClassAttributeValueUpdate { class, attributes, tag },
        39 => RequestAttributeTransportationTypeChange { object, attributes, transportation },
        40 => ChangeDefaultAttributeTransportationType { class, attributes, transportation },
        41 => RequestInteractionTransportationTypeChange { interaction, transportation },
        42 => UnconditionalAttributeOwnershipDivestiture { object, attributes, tag },
        43 => NegotiatedAttributeOwnershipDivestiture { object, attributes, tag },
        44 => ConfirmDivestiture { object, attributes, tag },
        45 | 46 => AttributeOwnershipAcquisition { object, attributes, tag },
        47 => AttributeOwnershipAcquisitionIfAvailable { object, attributes, tag },
        48 => AttributeOwnershipReleaseDenied { object, attributes, tag },
        49 => AttributeOwnershipDivestitureIfWanted { object, attributes, tag },
        50 => CancelNegotiatedAttributeOwnershipDivestiture { object, attributes },
        51 => CancelAttributeOwnershipAcquisition { object, attributes },
        52 => QueryAttributeOwnership { object, attributes },
        53 | 54 => EnableTimeRegulation { lookahead },
        55 | 56 => EnableTimeConstrained,
        57 => [DisableTimeRegulation, DisableTimeConstrained][usize::from(flag)].clone(),
        58 | 59 => TimeAdvanceRequest { time },
        60 => TimeAdvanceRequestAvailable { time },
        61 | 62 => NextMessageRequest { time },
        63 => NextMessageRequestAvailable { time },
        64 => FlushQueueRequest { time },
        65 => [EnableAsynchronousDelivery, DisableAsynchronousDelivery, QueryLits, QueryLookahead][random.usize(..4)]
            .clone(),
        66 => ModifyLookahead { lookahead },
        67..70 => Retract { retraction: MessageRetractionHandle(u64::from(own.0) << 40 | random.u64(..6)) },
        70 => ChangeAttributeOrderType { object, attributes, order },
        71 => ChangeInteractionOrderType { interaction, order },
        72 | 73 => CreateRegion { dimensions: vec![dimension] },
        74..79 => SetRangeBounds { region, dimension, bounds: RangeBounds { lower, upper: lower + 2 } },
        79..83 => CommitRegionModifications { regions },
        83 => DeleteRegion { region },
        84 => RegisterObjectInstanceWithRegions { class, pairs, name: None },
        85 | 86 => AssociateRegionsForUpdates { object, pairs },
        87 => UnassociateRegionsForUpdates { object, pairs },
        88 | 89 => SubscribeObjectClassAttributesWithRegions { class, pairs, active: !wrong, rate },
        90 => UnsubscribeObjectClassAttributesWithRegions { class, pairs },
        91 if flag => SubscribeInteractionClassWithRegions { interaction, active: true, regions },
        91 => UnsubscribeInteractionClassWithRegions { interaction, regions },
        92 => SendInteractionWithRegions { interaction, parameters, regions, tag, time: stamp },
        93 => RequestAttributeValueUpdateWithRegions { class, pairs, tag },
        94 => SetAttributeRelevanceAdvisorySwitch { enabled: flag },
        95 => SetAttributeScopeAdvisorySwitch { enabled: flag },
        96 if wrong => SetServiceReportingSwitch { enabled: flag },
        96 => SetObjectClassRelevanceAdvisorySwitch { enabled: flag },
        97 => SetAutomaticResignDirective { action },
        _ => any_management_call(random),
    }
}

fn any_management_call(random: &mut fastrand::Rng) -> Call {
    let classes = H.model.interaction_classes();
    let index = random.usize(..classes.len());
    let interaction = InteractionClassHandle(index as u32 + 1);
    let value = |random: &mut fastrand::Rng, name: &str| match name {
        "HLAobjectInstance" | "HLAtimeStamp" | "HLAlookahead" => random.u64(..12).to_be_bytes().to_vec(),
        "HLAattributeList" => [1, 4, H.position.0].map(u32::to_be_bytes).concat(),
        "HLAattribute" => H.position.to_bytes().to_vec(),
        _ => random.u32(..4).to_be_bytes().to_vec(),
    };
    let parameters = classes[index]
        .parameters
        .iter()
        .map(|&it| (ParameterHandle(it.0 + 1), value(random, &H.model[it].name).into()));
    SendInteraction { interaction, parameters: parameters.collect(), tag: NO_TAG, time: None }
}

fn any_plain_write(random: &mut fastrand::Rng) -> PlainWrite {
    let (name, lower) = (format!("n{}", random.u8(..5)), random.u32(..6));
    let region =
        random.bool().then_some(Range { dimension: H.dimensions[0], lower, upper: lower + 1 }).into_iter().collect();
    let values = some(random, &[H.position, H.fuel]).into_iter().map(|attribute| (attribute, Vec::new())).collect();
    match random.usize(..8) {
        0 => PlainWrite::Gone,
        1 => PlainWrite::Delete { name },
        2 => PlainWrite::Interaction { class: H.signal, values: Vec::new(), tag: Vec::new(), region, target: None },
        _ => PlainWrite::Update { class: H.vehicle, name, values, tag: Vec::new(), region },
    }
}

/// Without what differs from node to node.
fn shared_part(mut all: Vec<FederationStatus>) -> String {
    for status in &mut all {
        status.coordinated_here = false;
        status.federates.iter_mut().for_each(|federate| federate.local = false);
    }
    format!("{all:#?}")
}

fn prepare(world: &mut World, client: usize) {
    world.send(client, join(&format!("f{client}"), Vec::new()));
    for index in 1..=H.model.interaction_classes().len() as u32 {
        let (interaction, name) =
            (InteractionClassHandle(index), &H.model.interaction_classes()[index as usize - 1].name);
        if name.contains("HLAreport.") && client == 0 {
            world.send(client, SubscribeInteractionClass { interaction, passive: false });
        } else if client == 0 {
            world.send(client, PublishInteractionClass { interaction });
        }
    }
    let managed = H.model.object_class("HLAmanager.HLAfederate").filter(|_| client == 1);
    let (class, attributes) = managed.map_or((H.vehicle, vec![H.position, H.fuel]), |class| {
        (
            ObjectClassHandle(class.0 + 1),
            H.model[class].attributes.iter().map(|it| AttributeHandle(it.0 + 1)).take(12).collect(),
        )
    });
    world.send(client, SubscribeObjectClassAttributes { class, attributes, rate: None, passive: false });
    world
        .send(client, PublishObjectClassAttributes { class: H.vehicle, attributes: vec![H.position, H.fuel, H.noise] });
}

#[test]
fn every_call_is_answered_and_the_replicas_agree_whatever_federates_do() {
    let mut raised = BTreeSet::new();
    for_seeds(9, |seed| {
        let nodes = 1 + seed as usize % 3;
        let mut world = World::new(nodes, seed);
        let mut random = world.random.fork();
        let mut federates: Vec<_> = (0..4).map(|index| (world.connect(index % nodes), FederateHandle(0), 0)).collect();
        world.ok(
            0,
            if seed % 4 == 0 {
                create(&model_with("delaySubscriptionEvaluation"), "HLAinteger64Time")
            } else {
                create_default()
            },
        );
        (0..4).for_each(|client| prepare(&mut world, client));
        for step in 0..2500 {
            let (client, handle, time) = &mut federates[random.usize(..4)];
            if world.sessions[*client].closed {
                *client = world.attach(random.choice(world.nodes.keys().copied()).unwrap());
                world.send(*client, Connect { configuration: None, credentials: None });
            }
            while let Some(event) = world.sessions[*client].events.pop_front() {
                match event {
                    Event::Reply(Ok(Reply::Joined(joined))) => (*handle, *time) = (joined.federate, 0),
                    Event::Reply(Err(exception)) => {
                        raised.insert(exception.kind.name());
                        assert_ne!(exception.kind, ExceptionKind::RtiInternalError, "{exception}");
                        if exception.kind == ExceptionKind::FederateNotExecutionMember && handle.0 != 0 {
                            handle.0 = 0;
                        }
                    }
                    Event::Callback(
                        Callback::TimeAdvanceGrant { time: granted }
                        | Callback::TimeRegulationEnabled { time: granted },
                    ) => {
                        *time = granted.as_integer();
                    }
                    Event::Callback(Callback::InitiateFederateSave { .. }) => {
                        world.send(*client, FederateSaveBegun);
                        world.send(
                            *client,
                            if random.usize(..20) == 0 { FederateSaveNotComplete } else { FederateSaveComplete },
                        );
                    }
                    Event::Callback(Callback::InitiateFederateRestore { federate, .. }) => {
                        *handle = federate;
                        world.send(
                            *client,
                            if random.usize(..20) == 0 { FederateRestoreNotComplete } else { FederateRestoreComplete },
                        );
                    }
                    _ => {}
                }
            }
            let (a, b) = (random.usize(..nodes), random.usize(..nodes));
            match random.usize(..1000) {
                0 => world.detach(*client),
                1 if a != b => {
                    world.cut(a, b);
                    world.link(a, b);
                }
                2..20 => world.tick(Duration::from_millis(400)),
                20..50 => {
                    drop(world.input(0, |node, now| {
                        node.write_plain(now, FEDERATION, "writer", any_plain_write(&mut random))
                    }))
                }
                50..200 if handle.0 == 0 => world.send(*client, join(&format!("f{step}"), Vec::new())),
                _ => world.send(*client, any_call(&mut random, *handle, *time)),
            }
            (0..random.usize(..8)).for_each(|_| _ = world.step());
        }
        world.settle();
        for session in world.sessions.iter().filter(|session| !session.closed) {
            assert_eq!(session.tokens.0, session.tokens.1, "calls and replies");
        }
        let statuses: BTreeSet<_> = world.nodes.values().map(|node| shared_part(node.status())).collect();
        assert_eq!(statuses.len(), 1, "{}", Vec::from_iter(statuses.clone()).join("\n"));
    });
    assert!(raised.len() >= 40, "only {raised:?}");
}
