//! Save and restore.

use crate::member::*;
use crate::rti::Rti;

fn complete_save(members: [&Member; 2], wanted: &str) -> Outcome {
    for member in members {
        gets!(member, InitiateFederateSave { label, .. } if label == wanted);
        member.federate_save_begun()?;
        member.federate_save_complete()?;
    }
    members.iter().for_each(|member| gets!(member, FederationSaved));
    Ok(())
}

fn begin_restore(members: [&Member; 2], label: &str) -> Outcome {
    members[0].request_federation_restore(label)?;
    gets!(members[0], RequestFederationRestoreSucceeded { .. });
    for member in members {
        gets!(member, FederationRestoreBegun);
        gets!(member, InitiateFederateRestore { label: its_label, .. } if its_label == label);
    }
    Ok(())
}

fn complete_restore(members: [&Member; 2]) -> Outcome {
    members.iter().try_for_each(|member| member.federate_restore_complete())?;
    members.iter().for_each(|member| gets!(member, FederationRestored));
    Ok(())
}

pub fn save_and_restore(federation: &Federation) -> Outcome {
    let (a, b) = federation.pair();
    let car = a.share_vehicle(&b)?;
    a.request_federation_save("before", None)?;
    gets!(a, InitiateFederateSave { time: None, .. });
    raises!(a.delete_object_instance(car, b""), SaveInProgress);
    a.federate_save_begun()?;
    a.query_federation_save_status()?;
    let expected = [(a.handle, SaveStatus::Saving), (b.handle, SaveStatus::InstructedToSave)];
    assert_eq!(gets!(a, FederationSaveStatusResponse { statuses } => statuses), expected);
    b.federate_save_begun()?;
    for member in [&a, &b] {
        member.federate_save_complete()?;
    }
    gets!(a, FederationSaved);

    a.delete_object_instance(car, b"")?;
    begin_restore([&a, &b], "before")?;
    raises!(a.register_object_instance(a.vehicle, None), RestoreInProgress);
    a.query_federation_restore_status()?;
    let statuses = gets!(a, FederationRestoreStatusResponse { statuses } => statuses);
    assert_eq!(statuses.iter().map(|it| it.status).collect::<Vec<_>>(), [RestoreStatus::Restoring; 2]);
    complete_restore([&a, &b])?;
    a.update_attribute_values(car, &[(a.speed, "back".into())], b"")?;
    gets!(b, ReflectAttributeValues { object, .. } if object == car);
    Ok(())
}

pub fn failures(federation: &Federation) -> Outcome {
    let (a, b) = federation.pair();
    raises!(a.federate_save_begun(), SaveNotInitiated);
    raises!(a.abort_federation_restore(), RestoreNotInProgress);
    a.request_federation_save("failed", None)?;
    for member in [&a, &b] {
        member.federate_save_begun()?;
    }
    b.federate_save_complete()?;
    a.federate_save_not_complete()?;
    gets!(b, FederationNotSaved { reason: SaveFailureReason::FederateReportedFailure });
    a.request_federation_save("aborted", None)?;
    a.abort_federation_save()?;
    gets!(b, FederationNotSaved { reason: SaveFailureReason::Aborted });
    a.request_federation_restore("failed")?;
    gets!(a, RequestFederationRestoreFailed { label } if label == "failed");

    a.request_federation_save("whole", None)?;
    complete_save([&a, &b], "whole")?;
    begin_restore([&a, &b], "whole")?;
    b.federate_restore_complete()?;
    a.federate_restore_not_complete()?;
    gets!(b, FederationNotRestored { reason: RestoreFailureReason::FederateReportedFailure });
    begin_restore([&a, &b], "whole")?;
    a.abort_federation_restore()?;
    gets!(b, FederationNotRestored { reason: RestoreFailureReason::Aborted });
    Ok(())
}

/// Both send at each step, far enough ahead that messages are queued at any save. Gives all that they are told.
fn run(members: [&Member; 2], car: ObjectInstanceHandle, steps: std::ops::Range<i64>) -> Result<Vec<String>> {
    let mut told = Vec::new();
    for step in steps {
        members[0].update_attribute_values_at(car, &[(members[0].speed, step.encode())], b"", at(step + 3))?;
        members[1].honk_at(step + 2 + step % 3)?;
        members.iter().try_for_each(|member| member.time_advance_request(at(step + 1)))?;
        for member in members {
            while told.last().is_none_or(|last: &String| last != "granted") {
                told.push(member.take("a message or a grant", |callback| match callback {
                    ReflectAttributeValues { .. } | ReceiveInteraction { .. } => Some(format!("{callback:?}")),
                    TimeAdvanceGrant { .. } => Some("granted".into()),
                    _ => None,
                }));
            }
            told.push(format!("{:?}", member.query_logical_time()?));
        }
    }
    Ok(told)
}

#[test]
fn a_restore_after_sigkill_repeats_the_run() -> Outcome {
    let mut rti = Rti::start("");
    let (a, b) = rti.federation().pair();
    let car = a.share_vehicle(&b)?;
    a.keep_time().and_then(|()| b.keep_time())?;
    run([&a, &b], car, 0..5)?;
    // A constrained federate is told to save only while it advances.
    a.request_federation_save("midway", None)?;
    a.time_advance_request(at(5)).and_then(|()| b.time_advance_request(at(5)))?;
    complete_save([&a, &b], "midway")?;
    let go_on = |a: &Member, b: &Member| {
        assert_eq!((a.granted(), b.granted()), (5, 5));
        run([a, b], car, 5..12)
    };
    let first_run = go_on(&a, &b)?;
    assert_eq!(first_run.iter().filter(|told| told.starts_with("Reflect")).count(), 7);

    rti.kill_and_restart();
    let b = rti.federation().join("b");
    let a = rti.federation().join("a");
    begin_restore([&a, &b], "midway")?;
    complete_restore([&a, &b])?;
    assert_eq!(go_on(&a, &b)?, first_run);
    Ok(())
}

#[test]
fn a_confirmed_save_is_on_disk_until_an_operator_deletes_it() -> Outcome {
    let mut rti = Rti::start("");
    let (a, b) = rti.federation().pair();
    for label in ["one", "one more"] {
        a.request_federation_save(label, None)?;
        complete_save([&a, &b], label)?;
    }
    let labels = |rti: &Rti| -> Vec<_> {
        rti.api("GET", "/hla/saves").1["items"].as_array().unwrap().iter().map(|it| it["label"].clone()).collect()
    };
    rti.kill_and_restart();
    assert_eq!(labels(&rti), ["one", "one more"]);
    assert_eq!(rti.api("DELETE", "/hla/saves?federation=Traffic&label=one").0, 200);
    assert_eq!(rti.api("DELETE", "/hla/saves?federation=Traffic&label=one").0, 404);
    rti.kill_and_restart();
    assert_eq!(labels(&rti), ["one more"]);
    let (a, _b) = rti.federation().pair();
    a.request_federation_restore("one")?;
    gets!(a, RequestFederationRestoreFailed { .. });
    Ok(())
}
