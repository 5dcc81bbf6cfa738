use trunkline_fedpro::Call::*;
use trunkline_fedpro::Callback::*;
use trunkline_fedpro::ExceptionKind::*;
use trunkline_fedpro::*;

use crate::told;
use crate::world::*;

fn retraction(reply: Reply) -> Call {
    let Reply::Retraction(Some(retraction)) = reply else { panic!("{reply:?}") };
    Retract { retraction }
}

#[test]
fn a_grant_waits_for_the_regulator_and_follows_its_messages_in_order() {
    World::each(|w, [a, b, c]| {
        w.share_vehicle(&[a, b, c]);
        w.manage_time(a, Some(2), false);
        w.manage_time(b, None, true);
        w.fails(a, signal(Some(1)), InvalidLogicalTime);
        [Some(7), Some(3), None].into_iter().for_each(|time| drop(w.ok(a, signal(time))));
        told!(w, b);
        assert_eq!(w.take(c).len(), 3, "a federate that is not constrained gets all at once");
        assert_eq!(w.ok(b, QueryGalt), Reply::TimeQuery(Some(at(2))));
        assert_eq!(w.ok(a, QueryGalt), Reply::TimeQuery(None));

        w.ok(b, TimeAdvanceRequest { time: at(7) });
        told!(w, b, ReceiveInteraction { timestamp: None, .. });
        w.fails(b, TimeAdvanceRequest { time: at(8) }, InTimeAdvancingState);
        assert_eq!(w.nodes[&0].status()[0].federates[a].holds_back, ["b"]);
        w.ok(a, TimeAdvanceRequest { time: at(5) });
        told!(w, b, ReceiveInteraction { timestamp: Some(it), .. } if it.time == at(3));
        assert_eq!(w.ok(b, QueryLits), Reply::TimeQuery(Some(at(7))));
        w.ok(a, TimeAdvanceRequest { time: at(6) });
        told!(w, b, ReceiveInteraction { .. }, TimeAdvanceGrant { time } if *time == at(7));
        w.fails(b, NextMessageRequest { time: at(6) }, LogicalTimeAlreadyPassed);
    });
}

#[test]
fn available_requests_are_granted_at_the_galt_itself() {
    World::each(|w, [a, b, _]| {
        w.share_vehicle(&[a, b]);
        w.manage_time(a, Some(5), false);
        w.manage_time(b, None, true);
        w.ok(b, NextMessageRequestAvailable { time: at(9) });
        w.ok(a, signal(Some(5)));
        told!(w, b, ReceiveInteraction { .. }, TimeAdvanceGrant { time } if *time == at(5));
        w.ok(a, signal(Some(5)));
        w.ok(b, TimeAdvanceRequestAvailable { time: at(5) });
        told!(w, b, ReceiveInteraction { .. }, TimeAdvanceGrant { .. });
        w.ok(b, TimeAdvanceRequest { time: at(5) });
        told!(w, b);
    });
}

#[test]
fn federates_with_no_lookahead_that_all_wait_for_a_message_are_granted() {
    World::each(|w, all| {
        w.share_vehicle(&all);
        all.into_iter().for_each(|it| w.manage_time(it, Some(0), true));
        w.ok(all[0], signal(Some(500)));
        all.into_iter().for_each(|it| drop(w.ok(it, NextMessageRequest { time: at(i64::MAX) })));
        told!(w, all[0]);
        told!(w, all[1], ReceiveInteraction { .. }, TimeAdvanceGrant { time } if *time == at(500));
        w.fails(all[1], signal(Some(500)), InvalidLogicalTime);
        all[1..].iter().for_each(|&it| drop(w.ok(it, NextMessageRequest { time: at(i64::MAX) })));
        told!(w, all[0], TimeAdvanceGrant { time } if *time == at(i64::MAX));
    });
}

#[test]
fn a_retracted_message_is_dropped_if_queued_and_recalled_if_delivered() {
    World::each(|w, [a, b, c]| {
        w.share_vehicle(&[a, b, c]);
        w.manage_time(a, Some(1), false);
        w.manage_time(b, None, true);
        let (retract, late) = (retraction(w.ok(a, signal(Some(5)))), retraction(w.ok(a, signal(Some(20)))));
        w.ok(b, NextMessageRequest { time: at(9) });
        w.fails(c, retract.clone(), TimeRegulationIsNotEnabled);
        w.ok(a, retract.clone());
        told!(w, c, ReceiveInteraction { .. }, ReceiveInteraction { .. }, RequestRetraction { .. });
        w.fails(a, retract, MessageCanNoLongerBeRetracted);
        w.fails(a, Retract { retraction: MessageRetractionHandle(3) }, InvalidMessageRetractionHandle);
        w.ok(a, TimeAdvanceRequest { time: at(6) });
        assert_eq!(w.ok(b, QueryLogicalTime), Reply::Time(at(0)));
        w.ok(a, TimeAdvanceRequest { time: at(19) });
        told!(w, b, TimeAdvanceGrant { time } if *time == at(9));
        w.fails(a, late, MessageCanNoLongerBeRetracted);
    });
}

#[test]
fn a_deletion_takes_effect_at_its_time_and_can_be_retracted() {
    World::each(|w, [a, b, c]| {
        let object = w.share_vehicle(&[a, b, c]);
        w.manage_time(a, Some(1), false);
        w.manage_time(b, None, true);
        let retract = retraction(w.ok(a, DeleteObjectInstance { object, tag: NO_TAG, time: Some(at(5)) }));
        w.fails(a, update(object, &[H.fuel], None), ObjectInstanceNotKnown);
        w.ok(a, retract);
        told!(w, c, RemoveObjectInstance { .. }, RequestRetraction { .. }, DiscoverObjectInstance { .. });
        w.ok(a, update(object, &[H.fuel], Some(4)));
        w.ok(a, update(object, &[H.fuel], Some(7)));
        w.ok(a, DeleteObjectInstance { object, tag: NO_TAG, time: Some(at(6)) });
        w.ok(a, TimeAdvanceRequest { time: at(10) });
        w.ok(b, GetObjectInstanceName { object });
        w.ok(b, TimeAdvanceRequest { time: at(10) });
        told!(w, b, ReflectAttributeValues { .. }, RemoveObjectInstance { .. }, TimeAdvanceGrant { .. });
        w.fails(b, GetObjectInstanceName { object }, ObjectInstanceNotKnown);
    });
}

#[test]
fn a_flush_delivers_everything_and_answers_each_edition_in_its_own_way() {
    World::each(|w, [a, b, _]| {
        let old = w.attach(0);
        let additional_settings = "API.version=IEEE 1516-2010\n".into();
        w.ok(
            old,
            Connect {
                configuration: Some(RtiConfiguration { additional_settings, ..Default::default() }),
                credentials: None,
            },
        );
        w.ok(old, join("old", Vec::new()));
        w.share_vehicle(&[a, b, old]);
        w.manage_time(a, Some(2), false);
        [b, old].into_iter().for_each(|it| w.manage_time(it, None, true));
        w.ok(a, signal(Some(8)));
        [b, old].into_iter().for_each(|it| drop(w.ok(it, FlushQueueRequest { time: at(9) })));
        told!(w, b, ReceiveInteraction { .. }, FlushQueueGrant { time, optimistic } if [*time, *optimistic] == [at(2), at(8)]);
        told!(w, old, ReceiveInteraction { .. }, TimeAdvanceGrant { time } if *time == at(2));
    });
}

#[test]
fn late_regulators_start_at_the_constrained_and_lookahead_shrinks_gradually() {
    World::each(|w, [a, b, c]| {
        let lookahead = LogicalTimeInterval::integer;
        w.manage_time(b, None, true);
        w.ok(b, TimeAdvanceRequest { time: at(50) });
        w.fails(a, EnableTimeRegulation { lookahead: lookahead(-1) }, InvalidLookahead);
        w.ok(a, EnableTimeRegulation { lookahead: lookahead(10) });
        told!(w, a, TimeRegulationEnabled { time } if *time == at(50));
        w.ok(a, ModifyLookahead { lookahead: lookahead(1) });
        w.ok(a, TimeAdvanceRequest { time: at(54) });
        assert_eq!(w.ok(a, QueryLookahead), Reply::Interval(lookahead(6)));

        w.ok(c, TimeAdvanceRequest { time: at(70) });
        w.ok(c, EnableTimeConstrained);
        w.fails(c, TimeAdvanceRequest { time: at(71) }, RequestForTimeConstrainedPending);
        w.ok(a, DisableTimeRegulation);
        told!(w, c, TimeAdvanceGrant { .. }, TimeConstrainedEnabled { time } if *time == at(70));
    });
}

#[test]
fn asynchronous_delivery_and_leaving_constraint_release_what_waits() {
    World::each(|w, [a, b, _]| {
        w.share_vehicle(&[a, b]);
        w.manage_time(a, Some(1), false);
        w.manage_time(b, None, true);
        [None, Some(4)].into_iter().for_each(|time| drop(w.ok(a, signal(time))));
        w.fails(b, DisableAsynchronousDelivery, AsynchronousDeliveryAlreadyDisabled);
        w.ok(b, EnableAsynchronousDelivery);
        told!(w, b, ReceiveInteraction { timestamp: None, .. });
        w.ok(b, DisableTimeConstrained);
        told!(w, b, ReceiveInteraction { timestamp: Some(it), .. } if it.received_order == OrderType::Receive);
    });
}

#[test]
fn float_time_adds_as_floats() {
    let w = &mut World::joined(2, create(&model_with("autoProvide"), ""));
    w.ok(0, EnableTimeRegulation { lookahead: LogicalTimeInterval::float(0.25) });
    w.ok(0, TimeAdvanceRequest { time: LogicalTime::float(1.5) });
    assert_eq!(w.ok(1, QueryGalt), Reply::TimeQuery(Some(LogicalTime::float(1.75))));
    w.fails(0, TimeAdvanceRequest { time: LogicalTime::float(f64::NAN) }, InvalidLogicalTime);
}

#[test]
fn delayed_evaluation_delivers_what_was_sent_before_the_subscription() {
    let w = &mut World::joined(2, create(&model_with("delaySubscriptionEvaluation"), "HLAinteger64Time"));
    w.share_vehicle(&[0]);
    w.manage_time(0, Some(9), false);
    w.manage_time(1, None, true);
    w.ok(0, signal(Some(9)));
    w.ok(1, SubscribeInteractionClass { interaction: H.signal, passive: false });
    w.ok(1, TimeAdvanceRequestAvailable { time: at(9) });
    told!(w, 1, ReceiveInteraction { .. }, TimeAdvanceGrant { .. });
}

#[test]
fn a_federate_whose_queue_overflows_is_closed_and_the_sender_goes_on() {
    let w = &mut World::joined(1, create_default());
    w.share_vehicle(&[0, 1]);
    w.manage_time(1, None, true);
    let tag = Bytes::from(vec![0; 1 << 20]);
    for _ in 0..trunkline_rti::limits::QUEUE_BYTES_MAX >> 20 {
        assert!(!w.sessions[1].closed);
        w.ok(0, SendInteraction { interaction: H.signal, parameters: Vec::new(), tag: tag.clone(), time: None });
    }
    told!(w, 1, ConnectionLost { reason } if reason.contains("512 MB"));
    assert_eq!(w.nodes[&0].status()[0].federates.len(), 2);
}

#[test]
fn a_late_regulator_may_send_at_its_time_plus_its_lookahead() {
    for (reached, lookahead, start) in [(1, 1, 1), (1, 2, 0), (10, 0, 11), (0, 0, 1)] {
        World::each(|w, [a, b, _]| {
            w.share_vehicle(&[a, b]);
            w.manage_time(b, None, true);
            w.ok(b, TimeAdvanceRequest { time: at(reached) });
            told!(w, b, TimeAdvanceGrant { .. });
            w.ok(a, EnableTimeRegulation { lookahead: LogicalTimeInterval::integer(lookahead) });
            told!(w, a, TimeRegulationEnabled { time } if *time == at(start));
            w.ok(a, signal(Some(start + lookahead)));
            w.ok(a, TimeAdvanceRequest { time: at(20) });
            w.ok(b, TimeAdvanceRequest { time: at(20) });
            told!(w, b, ReceiveInteraction { timestamp: Some(it), .. } if it.received_order == OrderType::Timestamp, TimeAdvanceGrant { .. });
        });
    }
}

#[test]
fn a_flush_does_not_stop_at_a_retracted_message() {
    World::each(|w, [a, b, _]| {
        w.share_vehicle(&[a, b]);
        w.manage_time(a, Some(1), false);
        w.manage_time(b, None, true);
        let retract = retraction(w.ok(a, signal(Some(5))));
        w.ok(a, signal(Some(8)));
        w.ok(a, retract);
        w.ok(a, TimeAdvanceRequest { time: at(10) });
        w.ok(b, FlushQueueRequest { time: at(9) });
        told!(w, b, ReceiveInteraction { .. }, FlushQueueGrant { time, optimistic } if [*time, *optimistic] == [at(8); 2]);

        let retract = retraction(w.ok(a, signal(Some(15))));
        w.ok(a, retract);
        w.ok(a, TimeAdvanceRequest { time: at(17) });
        w.ok(b, FlushQueueRequest { time: at(20) });
        told!(w, b, FlushQueueGrant { time, optimistic } if [*time, *optimistic] == [at(18), at(20)]);
    });
}

#[test]
#[ignore = "it takes several seconds"]
fn the_last_1_048_576_messages_can_be_retracted() {
    let w = &mut World::joined(1, create_default());
    w.ok(0, PublishInteractionClass { interaction: H.signal });
    w.manage_time(0, Some(1), false);
    let [first, second] = [(); 2].map(|()| retraction(w.ok(0, signal(Some(5)))));
    for _ in 1..1_048_576 {
        w.ok(0, signal(Some(5)));
        w.taps.clear();
    }
    w.fails(0, first, MessageCanNoLongerBeRetracted);
    w.ok(0, second);
}
