use trunkline_fedpro::Call::*;
use trunkline_fedpro::Callback::*;
use trunkline_fedpro::ExceptionKind::*;
use trunkline_fedpro::*;

use crate::told;
use crate::world::*;

const LORRY: &str = "<objectModel xmlns='http://standards.ieee.org/IEEE1516-2025'><objects><objectClass>\
    <name>HLAobjectRoot</name><objectClass><name>Vehicle</name><objectClass><name>Lorry</name></objectClass>\
    </objectClass></objectClass></objects></objectModel>";

fn resign(action: ResignAction) -> Call {
    ResignFederationExecution { action }
}

#[test]
fn a_federation_is_created_joined_left_and_destroyed() {
    World::each(|w, [a, b, c]| {
        let destroy = || DestroyFederationExecution { federation: FEDERATION.into() };
        let late = w.attach(w.nodes.len() - 1);
        w.fails(late, create_default(), NotConnected);
        w.ok(late, Connect { configuration: None, credentials: None });
        w.fails(late, Connect { configuration: None, credentials: None }, AlreadyConnected);
        w.fails(late, QueryGalt, FederateNotExecutionMember);
        w.fails(late, create_default(), FederationExecutionAlreadyExists);
        w.fails(late, join("a", Vec::new()), FederateNameAlreadyInUse);
        w.fails(late, join("d", vec![module("bad.xml", "<")]), ErrorReadingFom);
        w.fails(late, join("d", vec![FomModule::Url("file:model.xml".into())]), CouldNotOpenFom);
        w.fails(a, GetObjectClassHandle { name: "Vehicle.Lorry".into() }, NameNotFound);
        w.ok(late, join("d", vec![module("lorry.xml", LORRY)]));
        w.ok(a, GetObjectClassHandle { name: "Vehicle.Lorry".into() });
        w.fails(late, join("e", Vec::new()), FederateAlreadyExecutionMember);
        w.fails(late, Disconnect, FederateIsExecutionMember);
        w.ok(late, ListFederationExecutionMembers { federation: FEDERATION.into() });
        told!(w, late, ReportFederationExecutionMembers { members, .. } if members.len() == 4);

        w.fails(late, destroy(), FederatesCurrentlyJoined);
        [a, b, c, late].into_iter().for_each(|it| drop(w.ok(it, resign(ResignAction::NoAction))));
        w.ok(late, destroy());
        w.fails(a, destroy(), FederationExecutionDoesNotExist);
        w.fails(b, create(LORRY, "sundial"), CouldNotCreateLogicalTimeFactory);
        w.ok(c, create_default());
        w.ok(a, ListFederationExecutions);
        told!(w, a, ReportFederationExecutions { federations } if federations.len() == 1);
    });
}

#[test]
fn resigning_needs_an_action_for_what_the_federate_holds() {
    World::each(|w, [a, b, c]| {
        let object = w.share_vehicle(&[a, b, c]);
        w.ok(b, AttributeOwnershipAcquisition { object, attributes: vec![H.fuel], tag: NO_TAG });
        w.ok(c, AttributeOwnershipAcquisition { object, attributes: vec![H.position], tag: NO_TAG });
        w.fails(c, resign(ResignAction::DeleteObjectsThenDivest), OwnershipAcquisitionPending);
        w.ok(c, resign(ResignAction::CancelPendingOwnershipAcquisitions));
        w.fails(a, resign(ResignAction::NoAction), FederateOwnsAttributes);
        w.ok(a, resign(ResignAction::UnconditionallyDivestAttributes));
        told!(w, b, AttributeOwnershipAcquisitionNotification { attributes, .. } if *attributes == [H.fuel],
            RequestAttributeOwnershipAssumption { attributes, .. } if attributes.contains(&H.position));
        w.fails(b, resign(ResignAction::DeleteObjects), FederateOwnsAttributes);
        w.fails(b, GetFederateName { federate: FederateHandle(1) }, FederateHandleNotKnown);
    });
}

#[test]
fn a_lost_federate_resigns_by_its_directive_and_frees_time() {
    World::each(|w, [a, b, c]| {
        w.share_vehicle(&[c, a, b]);
        w.register(b, H.vehicle);
        w.ok(b, SetAutomaticResignDirective { action: ResignAction::NoAction });
        w.manage_time(c, Some(1), false);
        w.manage_time(a, None, true);
        w.ok(a, TimeAdvanceRequest { time: at(5) });
        w.detach(c);
        told!(w, a, RemoveObjectInstance { .. }, TimeAdvanceGrant { .. });
        w.detach(b);
        told!(w, a, RequestAttributeOwnershipAssumption { .. });
    });
}

#[test]
fn a_point_waits_for_its_set_with_latecomers_and_without_leavers() {
    World::each(|w, [a, b, c]| {
        let register = |label: &str, federates| RegisterFederationSynchronizationPoint {
            label: label.into(),
            tag: NO_TAG,
            federates,
        };
        let achieve = |label: &str, successful| SynchronizationPointAchieved { label: label.into(), successful };
        w.ok(a, register("pair", vec![FederateHandle(2)]));
        told!(w, a, SynchronizationPointRegistrationSucceeded { .. });
        w.fails(c, achieve("pair", true), SynchronizationPointLabelNotAnnounced);
        w.ok(c, register("pair", Vec::new()));
        told!(
            w,
            c,
            SynchronizationPointRegistrationFailed { reason: SynchronizationPointFailureReason::LabelNotUnique, .. }
        );
        w.fails(c, register("odd", vec![FederateHandle(9)]), InvalidFederateHandle);

        w.ok(b, register("all", Vec::new()));
        let late = w.connect(0);
        w.ok(late, join("d", Vec::new()));
        told!(w, late, AnnounceSynchronizationPoint { label, .. } if label == "all");
        [a, b, late].into_iter().for_each(|it| drop(w.ok(it, achieve("all", it != b))));
        told!(w, late);
        w.ok(c, resign(ResignAction::NoAction));
        told!(w, late, FederationSynchronized { failed, .. } if *failed == [FederateHandle(2)]);
    });
}

#[test]
fn names_and_handles_translate_and_wrong_ones_have_their_exceptions() {
    let w = &mut World::joined(1, create_default());
    let name = |text: &str| Reply::Name(text.into());
    assert_eq!(w.ok(0, GetObjectClassName { class: H.car }), name("HLAobjectRoot.Vehicle.Car"));
    assert_eq!(w.ok(0, GetAttributeHandle { class: H.car, name: "Fuel".into() }), Reply::Attribute(H.fuel));
    assert_eq!(w.ok(0, GetParameterName { interaction: H.alarm, parameter: H.code }), name("Code"));
    assert_eq!(
        w.ok(0, GetAvailableDimensionsForObjectClass { class: H.car }),
        Reply::Dimensions(H.dimensions[..2].into())
    );
    assert_eq!(w.ok(0, GetUpdateRateValue { rate: "Slow".into() }), Reply::Rate(1.0));
    for (call, kind) in [
        (GetObjectClassName { class: ObjectClassHandle(0) }, InvalidObjectClassHandle),
        (GetAttributeName { class: H.vehicle, attribute: H.doors }, AttributeNotDefined),
        (GetAttributeName { class: H.vehicle, attribute: AttributeHandle(0) }, InvalidAttributeHandle),
        (GetInteractionClassName { interaction: InteractionClassHandle(999) }, InvalidInteractionClassHandle),
        (GetParameterName { interaction: H.signal, parameter: H.level }, InteractionParameterNotDefined),
        (GetParameterName { interaction: H.signal, parameter: ParameterHandle(0) }, InvalidParameterHandle),
        (GetOrderType { name: "Any".into() }, InvalidOrderName),
        (GetTransportationTypeHandle { name: "Pigeon".into() }, InvalidTransportationName),
        (GetDimensionName { dimension: DimensionHandle(99) }, InvalidDimensionHandle),
        (GetUpdateRateValue { rate: "Fast".into() }, InvalidUpdateRateDesignator),
        (NormalizeObjectInstanceHandle { object: ObjectInstanceHandle(99) }, InvalidObjectInstanceHandle),
    ] {
        w.fails(0, call, kind);
    }
}

/// An empty message is each service with default arguments.
#[test]
fn every_call_of_the_protocol_reaches_a_service() {
    let (w, mut reached) = (&mut World::joined(2, create_default()), 0);
    for form in Call::SERVICES.iter().flat_map(|service| service.forms).filter(|form| form.0 > 19) {
        let key = form.0 << 3 | 2;
        let Ok((_, call)) = Call::decode(&Bytes::from(vec![key as u8 | 0x80, (key >> 7) as u8, 0])) else { continue };
        w.send(1, call);
        if let Err(exception) = w.reply(1) {
            assert!(!matches!(exception.kind, RtiInternalError | SaveInProgress), "{exception}");
        }
        w.send(1, AbortFederationSave);
        w.take(1);
        reached += 1;
    }
    assert!(reached > 140, "{reached}");
}
