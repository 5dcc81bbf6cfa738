use std::collections::BTreeMap;
use std::time::Duration;

use trunkline_fedpro::Call::*;
use trunkline_fedpro::Callback::*;
use trunkline_fedpro::*;
use trunkline_fom::{AttributeId, InteractionClassId, ParameterId};

use crate::told;
use crate::world::*;

type Values = BTreeMap<&'static str, Vec<u8>>;

fn words(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_be_bytes()).collect()
}

fn text(text: &str) -> Vec<u8> {
    words(&[text.len() as u32]).into_iter().chain(text.bytes().flat_map(|byte| [0, byte])).collect()
}

fn classes(part: &str) -> impl Iterator<Item = (InteractionClassHandle, &'static str)> {
    let all = H.model.interaction_classes().iter().zip(1..);
    all.filter(move |(class, _)| class.name.contains(part))
        .map(|(class, number)| (InteractionClassHandle(number), &*class.name))
}

/// Federate 0 is the manager.
fn subscribe_to_reports(w: &mut World) {
    classes(".HLAreport.")
        .for_each(|(interaction, _)| drop(w.ok(0, SubscribeInteractionClass { interaction, passive: false })));
}

/// Sends those of the values that the class has a parameter for. The subject is federate "b".
fn command(w: &mut World, name: &str, values: &[(&str, Vec<u8>)]) {
    let (interaction, _) = classes(name).next().unwrap();
    let subject = [("HLAfederate", words(&[4, 2]))];
    let parameters = values.iter().chain(&subject).filter_map(|(name, value)| {
        let parameter = H.model.parameter(InteractionClassId(interaction.0 - 1), name)?;
        Some((ParameterHandle(parameter.0 + 1), value.clone().into()))
    });
    w.ok(0, PublishInteractionClass { interaction });
    w.ok(0, SendInteraction { interaction, parameters: parameters.collect(), tag: NO_TAG, time: None });
}

fn reports(w: &mut World) -> Vec<(&'static str, Values)> {
    let report = |callback| {
        let ReceiveInteraction { interaction, parameters, .. } = callback else { return None };
        let values = parameters.iter().map(|(it, value)| (&*H.model[ParameterId(it.0 - 1)].name, value.to_vec()));
        Some((H.model[InteractionClassId(interaction.0 - 1)].name.rsplit('.').next()?, values.collect()))
    };
    w.take(0).into_iter().filter_map(report).collect()
}

fn reflected(w: &mut World) -> Values {
    let values = w
        .take(0)
        .into_iter()
        .flat_map(|it| if let ReflectAttributeValues { values, .. } = it { values } else { Vec::new() });
    values.map(|(it, value)| (&*H.model[AttributeId(it.0 - 1)].name, value.to_vec())).collect()
}

#[test]
fn every_attribute_of_the_management_objects_has_a_value_and_follows_its_subject() {
    World::each(|w, [a, b, _]| {
        for (name, object) in
            [("HLAmanager.HLAfederation", "HLAfederation"), ("HLAmanager.HLAfederate", "HLAfederate2")]
        {
            let class = H.model.object_class(name).unwrap();
            let attributes: Vec<_> =
                H.model[class].attributes[1..].iter().map(|it| AttributeHandle(it.0 + 1)).collect();
            w.subscribe(a, ObjectClassHandle(class.0 + 1), &attributes);
            w.clear();
            let Reply::Object(object) = w.ok(a, GetObjectInstanceHandle { name: object.into() }) else { panic!() };
            w.ok(a, RequestInstanceAttributeValueUpdate { object, attributes: attributes.clone(), tag: NO_TAG });
            let values = reflected(w);
            assert_eq!(values.len(), attributes.len(), "{:?}", values.keys());
            assert_eq!(
                values.get("HLAfederateName").unwrap_or_else(|| &values["HLAfederationName"]),
                &text(if name.ends_with('n') { FEDERATION } else { "b" })
            );
            w.ok(a, QueryAttributeOwnership { object, attributes });
            told!(w, a, AttributeIsOwnedByRti { .. });
        }
        w.ok(b, EnableTimeConstrained);
        assert_eq!(reflected(w), Values::from([("HLAtimeConstrained", words(&[1]))]));
        command(w, "HLAsetTiming", &[("HLAreportPeriod", words(&[2]))]);
        w.tick(Duration::from_secs(2));
        assert_eq!(reflected(w)["HLAtimeGrantedTime"], words(&[2000]));
        w.detach(b);
        told!(w, a, RemoveObjectInstance { .. }, ReflectAttributeValues { values, .. } if values[0].1 == words(&[2, 4, 1, 4, 3]));
    });
}

#[test]
fn every_request_is_answered() {
    World::each(|w, [_, b, _]| {
        let object = w.share_vehicle(&[b]);
        w.ok(b, update(object, &[H.fuel], None));
        subscribe_to_reports(w);
        let values = [
            ("HLAobjectInstance", words(&[8, 0, object.0 as u32])),
            ("HLAsyncPointName", text("p")),
            ("HLAFOMmoduleIndicator", words(&[0])),
        ];
        for (_, name) in classes(".HLArequest.") {
            command(w, name, &values);
            let reports = reports(w);
            // The federate brought no modules of its own.
            assert_eq!(
                reports[0].0 == "HLAreportMOMexception",
                name.ends_with("federate.HLArequest.HLArequestFOMmoduleData"),
                "{name}"
            );
            match reports[0].0 {
                "HLAreportUpdatesSent" => assert_eq!(reports[0].1["HLAupdateCounts"], words(&[1, 4, H.vehicle.0, 1])),
                "HLAreportObjectClassPublication" => {
                    assert_eq!(reports[0].1["HLAattributeList"], words(&[3, 4, 1, 4, H.position.0, 4, H.fuel.0]));
                }
                "HLAreportObjectInstanceInformation" => {
                    assert_eq!(reports[0].1["HLAknownClass"], words(&[4, H.vehicle.0]))
                }
                _ => {}
            }
        }
    });
}

#[test]
fn a_manager_acts_for_a_federate() {
    World::each(|w, [_, b, c]| {
        let object = w.share_vehicle(&[c, b]);
        subscribe_to_reports(w);
        command(w, "HLAtimeAdvanceRequest", &[("HLAtimeStamp", words(&[8, 0, 7]))]);
        told!(w, b, TimeAdvanceGrant { time } if *time == at(7));
        command(w, "HLAdisableTimeRegulation", &[]);
        command(w, "HLAmodifyLookahead", &[]);
        let faults: Vec<_> = reports(w).into_iter().map(|(_, values)| values["HLAparameterError"][3]).collect();
        assert_eq!(faults, [0, 1]);
        let instance = ("HLAobjectInstance", words(&[8, 0, object.0 as u32]));
        command(
            w,
            "HLAmodifyAttributeState",
            &[instance, ("HLAattribute", words(&[4, H.fuel.0])), ("HLAattributeState", words(&[1]))],
        );
        w.fails(c, update(object, &[H.fuel], None), ExceptionKind::AttributeNotOwned);
        w.ok(b, update(object, &[H.fuel], None));
        command(w, "HLAresignFederationExecution", &[("HLAresignAction", words(&[0]))]);
        told!(w, b, FederateResigned { .. });
    });
}

#[test]
fn the_rti_knows_every_service_and_adjustment_of_the_management_model() {
    let w = &mut World::joined(1, create_default());
    subscribe_to_reports(w);
    for (_, name) in classes(".HLAservice.").chain(classes(".HLAadjust.")) {
        command(w, name, &[]);
        let unknown = Some(&text("the RTI does nothing for this class")).cloned();
        assert!(reports(w).iter().all(|(_, values)| values.get("HLAexception") != unknown.as_ref()), "{name}");
    }
}

#[test]
fn services_exceptions_and_losses_are_reported() {
    World::each(|w, [a, b, _]| {
        subscribe_to_reports(w);
        w.fails(a, SetServiceReportingSwitch { enabled: true }, ExceptionKind::ReportServiceInvocationsAreSubscribed);
        command(
            w,
            "federate.HLAadjust.HLAsetSwitches",
            &[("HLAserviceReporting", words(&[1])), ("HLAexceptionReporting", words(&[1]))],
        );
        w.ok(b, ReserveObjectInstanceName { name: "bus".into() });
        let services = reports(w);
        assert_eq!(services[0].1["HLAservice"], text("reserveObjectInstanceName"));
        assert_eq!(services[0].1["HLAsuppliedArguments"], [words(&[1, 53]), text("name"), text("\"bus\"")].concat());
        assert_eq!(services[1].1["HLAservice"], text("objectInstanceNameReservationSucceeded"));
        w.fails(b, DisableTimeRegulation, ExceptionKind::TimeRegulationIsNotEnabled);
        w.detach(b);
        let names: Vec<_> = reports(w).into_iter().map(|(name, _)| name).collect();
        assert_eq!(names, ["HLAreportServiceInvocation", "HLAreportException", "HLAreportFederateLost"]);
    });
}

#[test]
fn a_process_that_is_lost_with_a_manager_can_come_back() {
    let w = &mut World::joined(2, create_default());
    let manager = w.connect(1);
    w.ok(manager, join("manager", Vec::new()));
    let (interaction, _) = classes("HLAreportFederateLost").next().unwrap();
    w.ok(manager, SubscribeInteractionClass { interaction, passive: false });
    w.cut(0, 1);
    w.link(0, 1);
    w.ok(0, EnableTimeConstrained);
    let again = w.connect(1);
    w.ok(again, join("manager", Vec::new()));
}
