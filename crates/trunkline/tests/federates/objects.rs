//! Declaration management and object management.

use crate::member::*;

pub fn declarations(federation: &Federation) -> Outcome {
    let (a, b) = federation.pair();
    let (vehicle, speed, fuel, honk) = (a.vehicle, a.speed, a.fuel, a.honk);
    a.set_object_class_relevance_advisory_switch(true)?;
    a.set_interaction_relevance_advisory_switch(true)?;
    a.set_attribute_relevance_advisory_switch(true)?;
    raises!(a.register_object_instance(vehicle, None), ObjectClassNotPublished);
    raises!(a.publish_object_class_attributes(vehicle, &[AttributeHandle(9999)]), AttributeNotDefined);
    a.publish_object_class_attributes(vehicle, &[speed, fuel])?;
    a.publish_interaction_class(honk)?;
    b.subscribe_object_class_attributes_passively(vehicle, &[speed], None)?;
    b.subscribe_interaction_class_passively(honk)?;
    gets_no!(a, StartRegistrationForObjectClass { .. } | TurnInteractionsOn { .. });

    b.subscribe_object_class_attributes(vehicle, &[speed], Some("Slow"))?;
    b.subscribe_interaction_class(honk)?;
    gets!(a, StartRegistrationForObjectClass { class } if class == vehicle);
    gets!(a, TurnInteractionsOn { interaction } if interaction == honk);
    let car = a.register_object_instance(vehicle, None)?;
    gets!(a, TurnUpdatesOnForObjectInstance { attributes, rate: Some(rate), .. } if attributes == [speed] && rate == "Slow");
    assert_eq!(b.get_update_rate_value_for_attribute(car, speed)?, 2.0);

    b.subscribe_object_class_attributes(vehicle, &[fuel], None)?;
    b.unsubscribe_object_class_attributes(vehicle, &[speed])?;
    gets!(a, TurnUpdatesOffForObjectInstance { attributes, .. } if attributes == [speed]);
    b.unsubscribe_object_class(vehicle)?;
    gets!(a, StopRegistrationForObjectClass { .. });
    b.unsubscribe_interaction_class(honk)?;
    gets!(a, TurnInteractionsOff { .. });

    a.unpublish_object_class_attributes(vehicle, &[fuel])?;
    raises!(a.update_attribute_values(car, &[(fuel, Bytes::new())], b""), AttributeNotOwned);
    a.unpublish_object_class(vehicle)?;
    raises!(a.register_object_instance(vehicle, None), ObjectClassNotPublished);
    a.unpublish_interaction_class(honk)?;
    raises!(a.send_interaction(honk, &[], b""), InteractionClassNotPublished);
    Ok(())
}

pub fn names(federation: &Federation) -> Outcome {
    let (a, b) = federation.pair();
    a.declare()?;
    raises!(a.register_object_instance(a.vehicle, Some("taxi")), ObjectInstanceNameNotReserved);
    raises!(a.reserve_object_instance_name("HLAtaxi"), IllegalName);
    a.reserve_object_instance_name("taxi")?;
    gets!(a, ObjectInstanceNameReservationSucceeded { name } if name == "taxi");
    b.reserve_object_instance_name("taxi")?;
    gets!(b, ObjectInstanceNameReservationFailed { .. });
    b.reserve_multiple_object_instance_names(&["taxi"])?;
    gets!(b, MultipleObjectInstanceNameReservationFailed { names } if names == ["taxi"]);
    a.release_object_instance_name("taxi")?;
    b.reserve_multiple_object_instance_names(&["taxi", "tram 🚋"])?;
    gets!(b, MultipleObjectInstanceNameReservationSucceeded { names } if names.len() == 2);
    b.release_multiple_object_instance_names(&["taxi"])?;
    b.declare()?;
    raises!(b.register_object_instance(b.vehicle, Some("taxi")), ObjectInstanceNameNotReserved);
    let tram = b.register_object_instance(b.vehicle, Some("tram 🚋"))?;
    gets!(a, DiscoverObjectInstance { name, producer, .. } if name == "tram 🚋" && producer == b.handle);
    assert_eq!((a.get_object_instance_handle("tram 🚋")?, a.get_object_instance_name(tram)?), (tram, "tram 🚋".into()));
    Ok(())
}

pub fn updates(federation: &Federation) -> Outcome {
    let (a, b) = federation.pair();
    let (bus, speed, fuel) = (a.get_object_class_handle("Vehicle.Bus")?, a.speed, a.fuel);
    a.publish_object_class_attributes(bus, &[speed, fuel])?;
    b.subscribe_object_class_attributes(b.vehicle, &[speed], None)?;
    let ours = a.register_object_instance(bus, None)?;
    gets!(b, DiscoverObjectInstance { object, class, .. } if object == ours && class == b.vehicle);
    assert_eq!((a.get_known_object_class_handle(ours)?, b.get_known_object_class_handle(ours)?), (bus, b.vehicle));

    let large = Bytes::from(vec![7; 3 << 20]);
    a.update_attribute_values(ours, &[(speed, large.clone()), (fuel, "full".into())], b"tag")?;
    let reflected = gets!(b, ReflectAttributeValues { values, tag, timestamp: None, .. } => (values, tag));
    assert!(reflected == (vec![(speed, large)], "tag".into()));
    b.request_instance_attribute_value_update(ours, &[speed], b"one")?;
    gets!(a, ProvideAttributeValueUpdate { attributes, tag, .. } if attributes == [speed] && tag == "one");
    b.request_class_attribute_value_update(b.vehicle, &[speed], b"all")?;
    gets!(a, ProvideAttributeValueUpdate { object, tag, .. } if object == ours && tag == "all");

    raises!(a.local_delete_object_instance(ours), FederateOwnsAttributes);
    b.local_delete_object_instance(ours)?;
    a.update_attribute_values(ours, &[(speed, Bytes::new())], b"")?;
    gets!(b, DiscoverObjectInstance { object, .. } if object == ours);
    raises!(b.delete_object_instance(ours, b""), DeletePrivilegeNotHeld);
    a.delete_object_instance(ours, b"gone")?;
    gets!(b, RemoveObjectInstance { object, tag, .. } if object == ours && tag == "gone");
    raises!(b.get_object_instance_name(ours), ObjectInstanceNotKnown);
    Ok(())
}

pub fn interactions(federation: &Federation) -> Outcome {
    let ((a, b), c) = (federation.pair(), federation.join("c"));
    let (vehicle, honk, loud) = (a.vehicle, a.honk, [(a.volume, Bytes::from("loud"))]);
    c.declare()?;
    let car = b.share_vehicle(&a)?;
    a.send_interaction(honk, &loud, b"")?;
    gets!(b, ReceiveInteraction { parameters, producer, .. } if parameters == loud && producer == a.handle);
    gets_no!(a, ReceiveInteraction { .. });

    a.publish_object_class_directed_interactions(vehicle, &[honk])?;
    b.subscribe_object_class_directed_interactions(vehicle, &[honk])?;
    c.subscribe_object_class_directed_interactions(vehicle, &[honk])?;
    a.send_directed_interaction(honk, car, &loud, b"")?;
    gets!(b, ReceiveDirectedInteraction { object, parameters, .. } if object == car && parameters == loud);
    gets_no!(c, ReceiveDirectedInteraction { .. });
    c.subscribe_object_class_directed_interactions_universally(vehicle, &[honk])?;
    b.unsubscribe_object_class_directed_interactions(vehicle, None)?;
    a.send_directed_interaction_at(honk, car, &loud, b"", at(4))?;
    gets!(c, ReceiveDirectedInteraction { timestamp: Some(stamp), .. } if stamp.time == at(4));
    gets_no!(b, ReceiveDirectedInteraction { .. });
    a.unpublish_object_class_directed_interactions(vehicle, Some(&[honk]))?;
    raises!(a.send_directed_interaction(honk, car, &loud, b""), InteractionClassNotPublished);
    Ok(())
}

pub fn transportation(federation: &Federation) -> Outcome {
    let (a, b) = federation.pair();
    let (car, best_effort) = (a.share_vehicle(&b)?, a.get_transportation_type_handle("HLAbestEffort")?);
    assert_eq!(b.get_transportation_type_name(best_effort)?, "HLAbestEffort");
    a.request_attribute_transportation_type_change(car, &[a.speed], best_effort)?;
    gets!(a, ConfirmAttributeTransportationTypeChange { transportation, .. } if transportation == best_effort);
    a.update_attribute_values(car, &[(a.speed, Bytes::new())], b"")?;
    gets!(b, ReflectAttributeValues { transportation, .. } if transportation == best_effort);

    a.change_default_attribute_transportation_type(a.vehicle, &[a.fuel], best_effort)?;
    a.query_attribute_transportation_type(a.register_object_instance(a.vehicle, None)?, a.fuel)?;
    gets!(a, ReportAttributeTransportationType { transportation, .. } if transportation == best_effort);

    a.request_interaction_transportation_type_change(a.honk, best_effort)?;
    gets!(a, ConfirmInteractionTransportationTypeChange { interaction, .. } if interaction == a.honk);
    b.query_interaction_transportation_type(a.handle, a.honk)?;
    gets!(b, ReportInteractionTransportationType { transportation, .. } if transportation == best_effort);
    Ok(())
}
