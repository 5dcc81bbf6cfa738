//! Data distribution management.

use crate::member::*;

fn lanes(member: &Member, lower: u32, upper: u32) -> Result<RegionHandle> {
    let region = member.create_region(&[member.get_dimension_handle("Lane")?])?;
    move_to(member, region, lower, upper).map(|()| region)
}

fn move_to(member: &Member, region: RegionHandle, lower: u32, upper: u32) -> Outcome {
    member.set_range_bounds(region, member.get_dimension_handle("Lane")?, RangeBounds { lower, upper })?;
    member.commit_region_modifications(&[region])
}

pub fn objects(federation: &Federation) -> Outcome {
    let (a, b) = federation.pair();
    let (near, far, view, speed) = (lanes(&a, 0, 10)?, lanes(&a, 50, 60)?, lanes(&b, 10, 20)?, &[a.speed][..]);
    raises!(move_to(&a, near, 5, 101), InvalidRangeBound);
    raises!(b.delete_region(near), RegionNotCreatedByThisFederate);
    b.set_attribute_scope_advisory_switch(true)?;
    b.subscribe_object_class_attributes_with_regions(b.vehicle, &[(speed, &[view])], true, None)?;
    a.publish_object_class_attributes(a.vehicle, speed)?;
    let car = a.register_object_instance_with_regions(a.vehicle, &[(speed, &[near])], None)?;
    let update = |tag: &str| a.update_attribute_values(car, &[(a.speed, Bytes::new())], tag.as_bytes());
    update("unseen")?;
    gets_no!(b, DiscoverObjectInstance { .. } | ReflectAttributeValues { .. });

    move_to(&b, view, 9, 20)?;
    gets!(b, DiscoverObjectInstance { object, .. } if object == car);
    b.request_attribute_value_update_with_regions(b.vehicle, &[(speed, &[view])], b"")?;
    gets!(a, ProvideAttributeValueUpdate { object, .. } if object == car);
    update("near")?;
    assert_eq!(gets!(b, ReflectAttributeValues { tag, .. } => tag), "near");

    a.associate_regions_for_updates(car, &[(speed, &[far])])?;
    a.unassociate_regions_for_updates(car, &[(speed, &[near])])?;
    gets!(b, AttributesOutOfScope { attributes, .. } if attributes == speed);
    move_to(&a, far, 15, 60)?;
    gets!(b, AttributesInScope { attributes, .. } if attributes == speed);
    raises!(b.delete_region(view), RegionInUseForUpdateOrSubscription);
    b.unsubscribe_object_class_attributes_with_regions(b.vehicle, &[(speed, &[view])])?;
    b.delete_region(view)?;
    update("unseen")?;
    gets_no!(b, ReflectAttributeValues { .. });
    Ok(())
}

pub fn interactions(federation: &Federation) -> Outcome {
    let (a, b) = federation.pair();
    let (lane, near, far, view) =
        (a.get_dimension_handle("Lane")?, lanes(&a, 0, 10)?, lanes(&a, 50, 60)?, lanes(&b, 5, 6)?);
    assert_eq!(a.get_dimension_handle_set(far)?, [lane]);
    assert_eq!(a.get_range_bounds(far, lane)?, RangeBounds { lower: 50, upper: 60 });
    b.set_convey_region_designator_sets_switch(true)?;
    b.subscribe_interaction_class_with_regions(b.honk, true, &[view])?;
    a.publish_interaction_class(a.honk)?;
    a.send_interaction_with_regions(a.honk, &[], &[far], b"")?;
    a.send_interaction_with_regions_at(a.honk, &[], &[near], b"", at(1))?;
    let regions = gets!(b, ReceiveInteraction { regions, .. } => regions);
    assert_eq!(regions, Some(vec![vec![(lane, RangeBounds { lower: 0, upper: 10 })]]));
    b.unsubscribe_interaction_class_with_regions(b.honk, &[view])?;
    a.send_interaction_with_regions(a.honk, &[], &[near], b"")?;
    gets_no!(b, ReceiveInteraction { .. });
    Ok(())
}
