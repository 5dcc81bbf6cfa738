use std::time::Duration;

use trunkline_fedpro::Call::*;
use trunkline_fedpro::Callback::*;
use trunkline_fedpro::ExceptionKind::*;
use trunkline_fedpro::*;
use trunkline_rti::{PlainError, PlainWrite, Tap};

use crate::told;
use crate::world::*;

#[test]
fn an_object_is_known_as_the_subscribed_class_with_the_subscribed_attributes() {
    World::each(|w, [a, b, c]| {
        w.fails(a, RegisterObjectInstance { class: H.car, name: None }, ObjectClassNotPublished);
        w.publish(a, H.car, &[H.position, H.noise, H.doors]);
        w.subscribe(b, H.vehicle, &[H.position, H.noise]);
        let object = w.register(a, H.car);
        told!(w, b, DiscoverObjectInstance { class, .. } if *class == H.vehicle);
        w.subscribe(c, H.car, &[H.fuel]);
        told!(w, c);
        w.subscribe(c, H.car, &[H.doors]);
        told!(w, c, DiscoverObjectInstance { class, .. } if *class == H.car);

        w.fails(a, update(object, &[H.fuel], None), AttributeNotOwned);
        w.fails(b, update(object, &[H.doors], None), AttributeNotDefined);
        w.ok(a, update(object, &[H.position, H.noise, H.doors], None));
        told!(w, b, ReflectAttributeValues { values, .. } if values.len() == 1 && values[0].0 == H.position,
            ReflectAttributeValues { transportation: TransportationTypeHandle(2), .. });
        told!(w, c, ReflectAttributeValues { values, .. } if values.len() == 1 && values[0].0 == H.doors);
        w.ok(
            c,
            RequestClassAttributeValueUpdate { class: H.vehicle, attributes: vec![H.position, H.fuel], tag: NO_TAG },
        );
        told!(w, a, ProvideAttributeValueUpdate { attributes, .. } if *attributes == [H.position]);

        w.fails(b, DeleteObjectInstance { object, tag: NO_TAG, time: None }, DeletePrivilegeNotHeld);
        w.ok(a, DeleteObjectInstance { object, tag: NO_TAG, time: None });
        told!(w, b, RemoveObjectInstance { .. });
        assert_eq!(w.nodes[&0].status()[0].objects, 0);
    });
}

#[test]
fn a_name_is_reserved_by_one_federate_and_borne_by_one_object() {
    World::each(|w, [a, b, _]| {
        w.share_vehicle(&[a, b]);
        let register = || RegisterObjectInstance { class: H.vehicle, name: Some("bus".into()) };
        w.fails(a, register(), ObjectInstanceNameNotReserved);
        w.fails(a, ReserveObjectInstanceName { name: "HLAbus".into() }, IllegalName);
        w.fails(a, ReserveMultipleObjectInstanceNames { names: Vec::new() }, NameSetWasEmpty);
        w.ok(a, ReserveObjectInstanceName { name: "bus".into() });
        told!(w, a, ObjectInstanceNameReservationSucceeded { .. });
        w.ok(b, ReserveMultipleObjectInstanceNames { names: vec!["tram".into(), "bus".into()] });
        told!(w, b, MultipleObjectInstanceNameReservationFailed { .. });
        w.fails(b, ReleaseObjectInstanceName { name: "tram".into() }, ObjectInstanceNameNotReserved);
        let object = w.ok(a, register());
        w.fails(a, register(), ObjectInstanceNameInUse);
        assert_eq!(w.ok(b, GetObjectInstanceHandle { name: "bus".into() }), object);
    });
}

#[test]
fn a_locally_deleted_object_is_discovered_again_before_its_next_update_or_soon() {
    World::each(|w, [a, b, _]| {
        let object = w.share_vehicle(&[b, a]);
        w.fails(b, LocalDeleteObjectInstance { object }, FederateOwnsAttributes);
        w.ok(a, LocalDeleteObjectInstance { object });
        w.fails(a, GetObjectInstanceName { object }, ObjectInstanceNotKnown);
        w.ok(b, update(object, &[H.fuel], None));
        told!(w, a, DiscoverObjectInstance { .. }, ReflectAttributeValues { .. });
        w.ok(a, LocalDeleteObjectInstance { object });
        w.tick(Duration::from_secs(1));
        told!(w, a, DiscoverObjectInstance { .. });
    });
}

#[test]
fn interactions_are_promoted_and_directed_ones_reach_owners_or_everybody_who_asks() {
    World::each(|w, [a, b, c]| {
        let object = w.share_vehicle(&[b, a, c]);
        let parameters = vec![(H.code, NO_TAG), (H.level, NO_TAG)];
        let alarm = SendInteraction { interaction: H.alarm, parameters, tag: NO_TAG, time: None };
        w.fails(a, alarm.clone(), InteractionClassNotPublished);
        w.ok(a, PublishInteractionClass { interaction: H.alarm });
        w.ok(c, SubscribeInteractionClass { interaction: H.alarm, passive: true });
        w.ok(a, alarm);
        told!(w, a);
        told!(w, b, ReceiveInteraction { interaction, parameters, .. } if *interaction == H.signal && parameters.len() == 1);
        told!(w, c, ReceiveInteraction { interaction, parameters, .. } if *interaction == H.alarm && parameters.len() == 2);

        let order =
            SendDirectedInteraction { interaction: H.order, object, parameters: Vec::new(), tag: NO_TAG, time: None };
        let subscribe = |universal| SubscribeObjectClassDirectedInteractions {
            class: H.vehicle,
            interactions: vec![H.order],
            universal,
        };
        w.fails(a, order.clone(), InteractionClassNotPublished);
        w.ok(a, PublishObjectClassDirectedInteractions { class: H.vehicle, interactions: vec![H.order] });
        [b, c].into_iter().for_each(|it| drop(w.ok(it, subscribe(false))));
        w.ok(a, order.clone());
        told!(w, b, ReceiveDirectedInteraction { .. });
        told!(w, c);
        w.ok(c, subscribe(true));
        w.ok(a, order);
        told!(w, c, ReceiveDirectedInteraction { .. });
    });
}

#[test]
fn advisories_follow_active_subscriptions_and_rates_thin_best_effort_updates() {
    World::each(|w, [a, b, _]| {
        let subscribe = |passive| SubscribeObjectClassAttributes {
            class: H.vehicle,
            attributes: vec![H.noise],
            rate: Some("Slow".into()),
            passive,
        };
        w.ok(a, SetObjectClassRelevanceAdvisorySwitch { enabled: true });
        w.ok(a, SetAttributeRelevanceAdvisorySwitch { enabled: true });
        w.ok(a, SetInteractionRelevanceAdvisorySwitch { enabled: true });
        w.ok(b, SetAttributeScopeAdvisorySwitch { enabled: true });
        w.publish(a, H.car, &[H.noise]);
        let object = w.register(a, H.car);
        w.ok(b, subscribe(true));
        told!(w, a);
        told!(w, b, DiscoverObjectInstance { .. }, AttributesInScope { .. });
        w.ok(b, subscribe(false));
        told!(w, a, TurnUpdatesOnForObjectInstance { rate: Some(rate), .. } if rate == "Slow", StartRegistrationForObjectClass { .. });

        for _ in 0..10 {
            w.ok(a, update(object, &[H.noise], None));
            w.tick(Duration::from_millis(250));
        }
        assert_eq!(w.take(b).len(), 3);
        w.ok(
            a,
            RequestAttributeTransportationTypeChange {
                object,
                attributes: vec![H.noise],
                transportation: TransportationTypeHandle(1),
            },
        );
        told!(w, a, ConfirmAttributeTransportationTypeChange { .. });
        (0..2).for_each(|_| drop(w.ok(a, update(object, &[H.noise], None))));
        assert_eq!(w.take(b).len(), 2);

        w.ok(b, UnsubscribeObjectClass { class: H.vehicle });
        told!(w, a, TurnUpdatesOffForObjectInstance { .. }, StopRegistrationForObjectClass { .. });
        told!(w, b, AttributesOutOfScope { .. });
        w.ok(b, SubscribeInteractionClass { interaction: H.signal, passive: false });
        w.ok(a, PublishInteractionClass { interaction: H.alarm });
        w.detach(b);
        told!(w, a, TurnInteractionsOn { .. }, TurnInteractionsOff { .. });
    });
}

#[test]
fn auto_provide_asks_the_owner_on_each_discovery() {
    let w = &mut World::joined(2, create(&model_with("autoProvide"), ""));
    w.share_vehicle(&[0]);
    w.subscribe(1, H.vehicle, &[H.fuel]);
    told!(w, 0, ProvideAttributeValueUpdate { attributes, .. } if *attributes == [H.fuel]);
}

#[test]
fn the_tap_has_each_update_once_even_if_nobody_subscribes() {
    World::each(|w, [_, b, _]| {
        let object = w.share_vehicle(&[b]);
        w.ok(b, update(object, &[H.fuel], None));
        let updated = w.taps.iter().filter_map(|(node, tap)| match tap {
            Tap::Updated { federate, parts, .. } => {
                Some((*node, &**federate, Vec::from_iter(parts.iter().flat_map(|part| part.values()))))
            }
            _ => None,
        });
        assert_eq!(Vec::from_iter(updated), [(w.sessions[b].node, "b", vec![(H.fuel.0, &b"value"[..])])]);
        assert_eq!(w.taps.iter().filter(|(_, tap)| matches!(tap, Tap::Registered { .. })).count(), w.nodes.len());
    });
}

#[test]
fn a_plain_writer_has_only_what_no_federate_wants() {
    World::each(|w, [_, b, _]| {
        w.share_vehicle(&[b]);
        let write = |w: &mut World, write: PlainWrite| {
            let nodes: Vec<_> = w.nodes.keys().copied().collect();
            nodes.into_iter().try_for_each(|it| {
                w.input(it, |node, now| node.write_plain(now, FEDERATION, "dds", write.clone())).unwrap()
            })
        };
        let values = vec![(H.position, vec![1]), (H.fuel, vec![2])];
        let sample =
            PlainWrite::Update { class: H.vehicle, name: "van".into(), values, tag: Vec::new(), region: Vec::new() };
        write(w, sample.clone()).unwrap();
        told!(w, b, DiscoverObjectInstance { .. }, ReflectAttributeValues { values, timestamp: None, .. } if values.len() == 2);
        let Reply::Object(object) = w.ok(b, GetObjectInstanceHandle { name: "van".into() }) else { panic!() };
        w.ok(b, AttributeOwnershipAcquisition { object, attributes: vec![H.fuel], tag: NO_TAG });
        assert_eq!(write(w, sample), Err(PlainError::NotOwner("Fuel of van".into())));
        told!(w, b, AttributeOwnershipAcquisitionNotification { .. }, ReflectAttributeValues { values, .. } if values.len() == 1);
        write(w, PlainWrite::Gone).unwrap();
        told!(w, b, RemoveObjectInstance { .. });
    });
}
