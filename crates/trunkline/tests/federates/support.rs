//! The support services.

use crate::member::*;

pub fn names_and_handles(federation: &Federation) -> Outcome {
    let (a, b) = federation.pair();
    assert_eq!((a.get_federate_handle("b")?, a.get_federate_name(b.handle)?), (b.handle, "b".into()));
    assert_eq!(a.get_object_class_name(a.vehicle)?, "HLAobjectRoot.Vehicle");
    assert_eq!(a.get_attribute_name(a.vehicle, a.fuel)?, "Fuel");
    assert_eq!(a.get_interaction_class_name(a.honk)?, "HLAinteractionRoot.Honk");
    assert_eq!(a.get_parameter_name(a.honk, a.volume)?, "Volume");
    assert_eq!(a.get_update_rate_value("Slow")?, 2.0);
    assert_eq!(a.get_order_type("TimeStamp")?, OrderType::Timestamp);
    assert_eq!(a.get_order_name(OrderType::Receive)?, "Receive");
    raises!(a.get_object_class_handle("Ship"), NameNotFound);
    raises!(a.get_object_class_name(ObjectClassHandle(0)), InvalidObjectClassHandle);

    let lane = a.get_dimension_handle("Lane")?;
    assert_eq!((a.get_dimension_name(lane)?, a.get_dimension_upper_bound(lane)?), ("Lane".into(), 100));
    assert_eq!(a.get_available_dimensions_for_object_class(a.vehicle)?, [lane]);
    assert_eq!(a.get_available_dimensions_for_interaction_class(a.honk)?, [lane]);

    let car = a.share_vehicle(&b)?;
    assert_ne!(a.normalize_service_group(ServiceGroup::Time)?, a.normalize_service_group(ServiceGroup::Object)?);
    assert_ne!(a.normalize_federate_handle(a.handle)?, a.normalize_federate_handle(b.handle)?);
    assert_eq!(a.normalize_object_class_handle(a.vehicle)?, b.normalize_object_class_handle(b.vehicle)?);
    assert_eq!(a.normalize_interaction_class_handle(a.honk)?, b.normalize_interaction_class_handle(b.honk)?);
    assert_eq!(a.normalize_object_instance_handle(car)?, b.normalize_object_instance_handle(car)?);
    Ok(())
}

type Switch = (fn(&Federate) -> Result<bool>, fn(&Federate, bool) -> Outcome);

pub fn switches(federation: &Federation) -> Outcome {
    let a = federation.join("a");
    let switches: [Switch; _] = [
        (Federate::get_object_class_relevance_advisory_switch, Federate::set_object_class_relevance_advisory_switch),
        (Federate::get_attribute_relevance_advisory_switch, Federate::set_attribute_relevance_advisory_switch),
        (Federate::get_attribute_scope_advisory_switch, Federate::set_attribute_scope_advisory_switch),
        (Federate::get_interaction_relevance_advisory_switch, Federate::set_interaction_relevance_advisory_switch),
        (Federate::get_convey_region_designator_sets_switch, Federate::set_convey_region_designator_sets_switch),
        (Federate::get_service_reporting_switch, Federate::set_service_reporting_switch),
        (Federate::get_exception_reporting_switch, Federate::set_exception_reporting_switch),
        (Federate::get_send_service_reports_to_file_switch, Federate::set_send_service_reports_to_file_switch),
    ];
    for (get, set) in switches {
        for is_on in [true, false] {
            set(&a, is_on)?;
            assert_eq!(get(&a)?, is_on);
        }
    }
    a.set_automatic_resign_directive(ResignAction::DeleteObjects)?;
    assert_eq!(a.get_automatic_resign_directive()?, ResignAction::DeleteObjects);

    // The others are the model's.
    let content = r#"<objectModel xmlns="http://standards.ieee.org/IEEE1516-2025"><switches>
        <autoProvide isEnabled="true"/><delaySubscriptionEvaluation isEnabled="false"/>
        <advisoriesUseKnownClass isEnabled="true"/><allowRelaxedDDM isEnabled="false"/>
        <nonRegulatedGrant isEnabled="true"/></switches></objectModel>"#;
    let b = Federate::connect(&federation.address)?;
    let modules = [FomModule::File { name: "Switches.xml".into(), content: content.into() }];
    b.create_federation_execution("Switched", &modules, TimeKind::Float)?;
    b.join_federation_execution(None, "tester", "Switched", &[])?;
    assert!(b.get_auto_provide_switch()? && b.get_advisories_use_known_class_switch()?);
    assert!(b.get_non_regulated_grant_switch()?);
    assert!(!b.get_delay_subscription_evaluation_switch()? && !b.get_allow_relaxed_ddm_switch()?);
    Ok(())
}
