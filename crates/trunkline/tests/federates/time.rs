//! Time management.

use crate::member::*;
use crate::rti::Rti;

#[track_caller]
fn heard(member: &Member) -> Timestamp {
    gets!(member, ReceiveInteraction { timestamp: Some(stamp), .. } => stamp)
}

pub fn advances(federation: &Federation) -> Outcome {
    let (a, b) = federation.pair();
    assert_eq!(b.query_galt()?, None);
    for member in [&a, &b] {
        member.declare().and_then(|()| member.keep_time())?;
    }
    raises!(a.honk_at(0), InvalidLogicalTime);
    [7, 3, 5, 30].iter().try_for_each(|time| a.honk_at(*time).map(drop))?;
    b.time_advance_request(at(3))?;
    raises!(b.time_advance_request(at(4)), InTimeAdvancingState);
    gets_no!(b, TimeAdvanceGrant { .. });
    a.time_advance_request_available(at(10))?;
    assert_eq!((heard(&b).time, b.granted(), b.query_logical_time()?), (at(3), 3, at(3)));
    assert_eq!((b.query_galt()?, b.query_lits()?), (Some(at(11)), Some(at(5))));
    raises!(b.time_advance_request(at(2)), LogicalTimeAlreadyPassed);

    b.next_message_request(at(9))?;
    assert_eq!((heard(&b).time, b.granted()), (at(5), 5));
    b.next_message_request_available(at(9))?;
    assert_eq!((heard(&b).time, b.granted()), (at(7), 7));
    b.flush_queue_request(at(9))?;
    assert_eq!((heard(&b).time, gets!(b, FlushQueueGrant { time, .. } => time)), (at(30), at(9)));
    assert_eq!(a.granted(), 10);

    a.modify_lookahead(LogicalTimeInterval::integer(50))?;
    assert_eq!((a.query_lookahead()?.as_integer(), b.query_galt()?), (50, Some(at(60))));
    b.time_advance_request(at(100))?;
    a.disable_time_regulation()?;
    assert_eq!(b.granted(), 100);
    b.disable_time_constrained()?;
    raises!(b.disable_time_constrained(), TimeConstrainedIsNotEnabled);
    Ok(())
}

pub fn retraction_and_orders(federation: &Federation) -> Outcome {
    let (a, b) = federation.pair();
    let car = a.share_vehicle(&b)?;
    a.keep_time().and_then(|()| b.keep_time())?;
    let (queued, delivered) = (a.honk_at(8)?.unwrap(), a.honk_at(9)?.unwrap());
    a.retract(queued)?;
    b.flush_queue_request(at(0))?;
    assert_eq!(heard(&b).retraction, Some(delivered));
    gets!(b, FlushQueueGrant { .. });
    a.retract(delivered)?;
    gets!(b, RequestRetraction { retraction } if retraction == delivered);

    a.change_interaction_order_type(a.honk, OrderType::Receive)?;
    assert_eq!(a.honk_at(20)?, None);
    gets_no!(b, ReceiveInteraction { .. });
    b.enable_asynchronous_delivery()?;
    assert_eq!(heard(&b).received_order, OrderType::Receive);
    b.disable_asynchronous_delivery()?;
    raises!(b.disable_asynchronous_delivery(), AsynchronousDeliveryAlreadyDisabled);

    let fuel = [(a.fuel, Bytes::new())];
    a.change_attribute_order_type(car, &[a.fuel], OrderType::Timestamp)?;
    assert!(a.update_attribute_values_at(car, &fuel, b"", at(2))?.is_some());
    a.change_default_attribute_order_type(a.vehicle, &[a.fuel], OrderType::Timestamp)?;
    assert!(a.update_attribute_values_at(a.register_object_instance(a.vehicle, None)?, &fuel, b"", at(2))?.is_some());
    a.delete_object_instance_at(car, b"", at(3))?;
    a.time_advance_request(at(5)).and_then(|()| b.time_advance_request(at(5)))?;
    gets!(b, ReflectAttributeValues { timestamp: Some(stamp), .. } if stamp.received_order == OrderType::Timestamp);
    gets!(b, RemoveObjectInstance { timestamp: Some(stamp), .. } if stamp.time == at(3));
    Ok(())
}

#[test]
fn time_may_be_a_float() -> Outcome {
    let rti = Rti::start("");
    Federate::connect(&rti.address)?.create_federation_execution("Traffic", &[module("Traffic")], TimeKind::Float)?;
    let a = rti.federation().join("a");
    raises!(a.enable_time_regulation(LogicalTimeInterval::float(-0.5)), InvalidLookahead);
    raises!(a.time_advance_request(LogicalTime::float(f64::NAN)), InvalidLogicalTime);
    a.time_advance_request(LogicalTime::float(2.5))?;
    gets!(a, TimeAdvanceGrant { time } if time.as_float() == 2.5);
    Ok(())
}
