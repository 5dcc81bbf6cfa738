//! Federation management, and the management model.

use crate::member::*;

pub fn life_cycle(federation: &Federation) -> Outcome {
    let (a, name) = (federation.join("a"), &*federation.name);
    let b = Federate::connect(&federation.address)?;
    raises!(b.get_object_class_handle("Vehicle"), FederateNotExecutionMember);
    raises!(b.join_federation_execution(None, "late", "Nowhere", &[]), FederationExecutionDoesNotExist);
    raises!(b.join_federation_execution(Some("a"), "late", name, &[]), FederateNameAlreadyInUse);
    let broken = FomModule::File { name: "Broken.xml".into(), content: "<objectModel".into() };
    let refusal = b.create_federation_execution("Broken", &[broken], TimeKind::Float).unwrap_err();
    assert!(refusal.kind == ErrorReadingFom && refusal.details.contains("Broken.xml"), "{refusal}");
    raises!(b.join_federation_execution(None, "late", name, &[FomModule::Url("Weather.xml".into())]), CouldNotOpenFom);

    let joined = b.join_federation_execution(Some("b"), "late", name, &[module("Weather")])?;
    assert_eq!(joined.time_implementation, TimeKind::Integer.name());
    assert_eq!(a.get_object_class_handle("Cloud")?, b.get_object_class_handle("Cloud")?);
    a.list_federation_executions()?;
    gets!(a, ReportFederationExecutions { federations } if federations.iter().any(|it| it.name == name));
    a.list_federation_execution_members(name)?;
    let members = gets!(a, ReportFederationExecutionMembers { members, .. } => members);
    let members: Vec<_> = members.iter().map(|member| (&*member.name, &*member.federate_type)).collect();
    assert_eq!(members, [("a", "tester"), ("b", "late")]);

    raises!(b.disconnect(), FederateIsExecutionMember);
    b.resign_federation_execution(ResignAction::NoAction)?;
    raises!(b.destroy_federation_execution(name), FederatesCurrentlyJoined);
    a.declare()?;
    a.register_object_instance(a.vehicle, None)?;
    raises!(a.resign_federation_execution(ResignAction::NoAction), FederateOwnsAttributes);
    a.resign_federation_execution(ResignAction::DeleteObjects)?;
    b.destroy_federation_execution(name)?;
    a.list_federation_execution_members(name)?;
    gets!(a, ReportFederationExecutionDoesNotExist { federation } if federation == name);
    b.disconnect()?;
    raises!(b.list_federation_executions(), NotConnected);
    Ok(())
}

pub fn synchronization(federation: &Federation) -> Outcome {
    let (a, b) = federation.pair();
    raises!(a.synchronization_point_achieved("ready", true), SynchronizationPointLabelNotAnnounced);
    a.register_federation_synchronization_point("ready", b"go", &[])?;
    gets!(a, SynchronizationPointRegistrationSucceeded { label } if label == "ready");
    gets!(b, AnnounceSynchronizationPoint { label, tag } if label == "ready" && tag == "go");
    b.register_federation_synchronization_point("ready", b"", &[])?;
    gets!(b, SynchronizationPointRegistrationFailed { reason: SynchronizationPointFailureReason::LabelNotUnique, .. });
    a.synchronization_point_achieved("ready", true)?;
    gets_no!(a, FederationSynchronized { .. });
    b.synchronization_point_achieved("ready", false)?;
    gets!(a, FederationSynchronized { failed, .. } if failed == [b.handle]);

    a.register_federation_synchronization_point("alone", b"", &[a.handle])?;
    a.synchronization_point_achieved("alone", true)?;
    gets!(a, FederationSynchronized { label, .. } if label == "alone");
    gets_no!(b, AnnounceSynchronizationPoint { .. });
    Ok(())
}

pub fn management_model(federation: &Federation) -> Outcome {
    let (a, b) = federation.pair();
    let class = a.get_object_class_handle("HLAmanager.HLAfederate")?;
    let handle = a.get_attribute_handle(class, "HLAfederateHandle")?;
    a.subscribe_object_class_attributes(class, &[handle], None)?;
    a.request_class_attribute_value_update(class, &[handle], b"")?;
    let its_handle = (handle, b.handle.encode());
    let object = gets!(a, ReflectAttributeValues { object, values, .. } if values.contains(&its_handle) => object);
    a.query_attribute_ownership(object, &[handle])?;
    gets!(a, AttributeIsOwnedByRti { attributes, .. } if attributes == [handle]);

    let resign = a.get_interaction_class_handle("HLAmanager.HLAfederate.HLAservice.HLAresignFederationExecution")?;
    let [whom, how] = ["HLAfederate", "HLAresignAction"].map(|name| a.get_parameter_handle(resign, name).unwrap());
    a.publish_interaction_class(resign)?;
    a.send_interaction(resign, &[(whom, b.handle.encode()), (how, 2_i32.encode())], b"")?;
    gets!(b, FederateResigned { .. });
    gets!(a, RemoveObjectInstance { object: removed, .. } if removed == object);
    raises!(b.get_object_class_handle("Vehicle"), FederateNotExecutionMember);
    Ok(())
}
