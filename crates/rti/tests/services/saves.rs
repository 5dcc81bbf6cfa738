use trunkline_fedpro::Call::*;
use trunkline_fedpro::Callback::*;
use trunkline_fedpro::ExceptionKind::*;
use trunkline_fedpro::*;
use trunkline_rti::limits::SAVE_WAIT;

use crate::told;
use crate::world::*;

fn save() -> Call {
    RequestFederationSave { label: "one".into(), time: None }
}

fn restore() -> Call {
    RequestFederationRestore { label: "one".into() }
}

fn all_save(w: &mut World) {
    for federate in 0..3 {
        w.ok(federate, FederateSaveBegun);
        w.ok(federate, FederateSaveComplete);
    }
}

#[test]
fn a_save_is_complete_only_once_it_is_synced() {
    World::each(|w, [a, b, c]| {
        w.syncs = false;
        w.fails(a, FederateSaveBegun, SaveNotInitiated);
        w.ok(b, save());
        w.fails(c, FederateSaveComplete, FederateHasNotBegunSave);
        w.fails(c, EnableTimeConstrained, SaveInProgress);
        w.ok(c, GetFederateHandle { name: "a".into() });
        all_save(w);
        w.ok(a, QueryFederationSaveStatus);
        told!(w, a, InitiateFederateSave { .. },
            FederationSaveStatusResponse { statuses } if statuses[2].1 == SaveStatus::WaitingForFederationToSave);
        w.syncs = true;
        told!(w, a, FederationSaved);

        w.syncs = false;
        w.ok(b, save());
        all_save(w);
        let (node, ticket, ..) = w.unsynced[0];
        w.input(node, |node, now| node.stored(now, ticket, Err("the disk is full".into())));
        told!(w, a, InitiateFederateSave { .. }, FederationNotSaved { reason: SaveFailureReason::RtiUnableToSave });
    });
}

#[test]
fn a_save_fails_on_a_failure_an_abort_or_a_resignation() {
    World::each(|w, [a, b, c]| {
        w.fails(a, AbortFederationSave, SaveNotInProgress);
        for (call, expected) in [
            (FederateSaveNotComplete, SaveFailureReason::FederateReportedFailure),
            (AbortFederationSave, SaveFailureReason::Aborted),
            (ResignFederationExecution { action: ResignAction::NoAction }, SaveFailureReason::FederateResigned),
        ] {
            w.ok(a, save());
            w.ok(c, FederateSaveBegun);
            w.ok(c, call);
            told!(w, b, InitiateFederateSave { .. }, FederationNotSaved { reason } if *reason == expected);
        }
        assert!(w.disk.is_empty());
    });
}

#[test]
fn a_save_waits_a_while_for_constrained_federates_to_advance() {
    World::each(|w, [a, b, _]| {
        w.manage_time(b, None, true);
        w.ok(a, save());
        told!(w, b);
        w.ok(b, TimeAdvanceRequest { time: at(3) });
        all_save(w);
        told!(w, b, InitiateFederateSave { .. }, FederationSaved, TimeAdvanceGrant { .. });
        w.ok(a, save());
        w.tick(SAVE_WAIT);
        told!(w, b, InitiateFederateSave { .. });
    });
}

#[test]
fn a_restore_brings_back_objects_owners_and_queued_messages() {
    World::each(|w, [a, b, c]| {
        let object = w.share_vehicle(&[a, b]);
        w.manage_time(a, Some(1), false);
        w.manage_time(b, None, true);
        w.ok(a, update(object, &[H.fuel], Some(4)));
        w.ok(b, TimeAdvanceRequest { time: at(4) });
        w.ok(a, restore());
        told!(w, a, RequestFederationRestoreFailed { .. });
        w.ok(a, save());
        all_save(w);
        w.ok(a, DeleteObjectInstance { object, tag: NO_TAG, time: None });
        w.ok(a, TimeAdvanceRequest { time: at(9) });
        w.clear();

        w.fails(a, FederateRestoreComplete, RestoreNotRequested);
        w.ok(c, restore());
        w.ok(a, FederateRestoreNotComplete);
        w.ok(b, FederateRestoreComplete);
        told!(w, b, FederationRestoreBegun, InitiateFederateRestore { .. }, FederationNotRestored { .. });
        w.ok(c, restore());
        w.fails(a, QueryGalt, RestoreInProgress);
        [a, b, c].into_iter().for_each(|it| drop(w.ok(it, FederateRestoreComplete)));
        assert_eq!(w.take(b).last(), Some(&FederationRestored));
        assert_eq!(w.ok(a, IsAttributeOwnedByFederate { object, attribute: H.fuel }), Reply::Bool(true));
        w.ok(a, TimeAdvanceRequest { time: at(5) });
        told!(w, b, ReflectAttributeValues { .. }, TimeAdvanceGrant { time } if *time == at(4));
    });
}

#[test]
fn a_save_that_does_not_fit_is_refused_with_the_cause() {
    let w = &mut World::joined(1, create_default());
    w.ok(0, save());
    all_save(w);
    w.detach(2);
    w.clear();
    let good = w.disk["one"].clone();
    for (bytes, cause) in [
        (good.clone(), "to be \"c\""),
        (good[..good.len() - 9].into(), "damaged"),
        ([&[9], &good[1..]].concat(), "version is 9"),
    ] {
        w.disk.insert("one".into(), bytes);
        w.ok(0, restore());
        told!(w, 0, RequestFederationRestoreFailed { .. });
        assert!(w.log.last().unwrap().contains(cause), "{:?}", w.log);
    }
}
