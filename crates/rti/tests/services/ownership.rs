use trunkline_fedpro::Call::*;
use trunkline_fedpro::Callback::*;
use trunkline_fedpro::ExceptionKind::*;
use trunkline_fedpro::*;

use crate::told;
use crate::world::*;

/// A call about the fuel of `object`.
macro_rules! fuel {
    ($service:ident, $object:expr) => {
        $service { object: $object, attributes: vec![H.fuel] }
    };
    ($service:ident, $object:expr, $tag:literal) => {
        $service { object: $object, attributes: vec![H.fuel], tag: Bytes::from($tag) }
    };
}

#[test]
fn a_negotiated_divestiture_ends_with_the_owners_confirmation() {
    World::each(|w, [a, b, c]| {
        let object = w.share_vehicle(&[a, b, c]);
        w.fails(a, fuel!(ConfirmDivestiture, object, ""), AttributeDivestitureWasNotRequested);
        w.ok(a, fuel!(NegotiatedAttributeOwnershipDivestiture, object, "offer"));
        w.fails(a, fuel!(NegotiatedAttributeOwnershipDivestiture, object, ""), AttributeAlreadyBeingDivested);
        told!(w, b, RequestAttributeOwnershipAssumption { tag, .. } if tag == "offer");
        w.ok(c, fuel!(AttributeOwnershipAcquisition, object, ""));
        w.ok(c, fuel!(CancelAttributeOwnershipAcquisition, object));
        told!(
            w,
            c,
            RequestAttributeOwnershipAssumption { .. },
            ConfirmAttributeOwnershipAcquisitionCancellation { .. }
        );
        w.fails(a, fuel!(ConfirmDivestiture, object, ""), NoAcquisitionPending);
        w.ok(b, fuel!(AttributeOwnershipAcquisitionIfAvailable, object, ""));
        told!(w, a, RequestDivestitureConfirmation { .. }, RequestDivestitureConfirmation { .. });
        told!(w, b);
        w.ok(a, fuel!(ConfirmDivestiture, object, "yours"));
        told!(w, b, AttributeOwnershipAcquisitionNotification { tag, .. } if tag == "yours");
        w.fails(a, update(object, &[H.fuel], None), AttributeNotOwned);
        w.ok(b, update(object, &[H.fuel], None));
        told!(w, a, ReflectAttributeValues { .. });
    });
}

#[test]
fn acquirers_are_served_in_turn_or_turned_away() {
    World::each(|w, [a, b, c]| {
        let object = w.share_vehicle(&[a, b, c]);
        w.fails(a, fuel!(AttributeOwnershipAcquisition, object, ""), FederateOwnsAttributes);
        w.fails(
            b,
            AttributeOwnershipAcquisition { object, attributes: vec![H.noise], tag: NO_TAG },
            AttributeNotPublished,
        );
        w.fails(b, fuel!(CancelAttributeOwnershipAcquisition, object), AttributeAcquisitionWasNotRequested);
        w.ok(b, fuel!(AttributeOwnershipAcquisitionIfAvailable, object, ""));
        told!(w, b, AttributeOwnershipUnavailable { .. });
        assert_eq!(w.ok(a, fuel!(AttributeOwnershipDivestitureIfWanted, object, "")), Reply::Attributes(Vec::new()));

        [b, c].into_iter().for_each(|it| drop(w.ok(it, fuel!(AttributeOwnershipAcquisition, object, "please"))));
        told!(w, a, RequestAttributeOwnershipRelease { .. }, RequestAttributeOwnershipRelease { tag, .. } if tag == "please");
        w.fails(b, fuel!(AttributeOwnershipAcquisitionIfAvailable, object, ""), AttributeAlreadyBeingAcquired);
        w.fails(b, UnpublishObjectClass { class: H.vehicle }, OwnershipAcquisitionPending);
        assert_eq!(w.ok(a, fuel!(AttributeOwnershipDivestitureIfWanted, object, "")), Reply::Attributes(vec![H.fuel]));
        told!(w, b, AttributeOwnershipAcquisitionNotification { .. }, RequestAttributeOwnershipRelease { .. });
        w.fails(b, fuel!(CancelAttributeOwnershipAcquisition, object), AttributeAlreadyOwned);
        w.ok(b, fuel!(AttributeOwnershipReleaseDenied, object, "no"));
        told!(w, c, AttributeOwnershipUnavailable { tag, .. } if tag == "no");
    });
}

#[test]
fn what_is_unpublished_is_divested_and_offered_to_later_publishers() {
    World::each(|w, [a, b, _]| {
        let object = w.share_vehicle(&[a]);
        w.subscribe(b, H.vehicle, &[H.position]);
        w.ok(a, UnpublishObjectClassAttributes { class: H.vehicle, attributes: vec![H.fuel] });
        w.ok(b, QueryAttributeOwnership { object, attributes: vec![H.position, H.fuel] });
        told!(
            w,
            b,
            DiscoverObjectInstance { .. },
            AttributeIsNotOwned { .. },
            InformAttributeOwnership { owner: FederateHandle(1), .. }
        );
        w.publish(b, H.vehicle, &[H.fuel]);
        told!(w, b, RequestAttributeOwnershipAssumption { attributes, .. } if *attributes == [H.fuel]);
        w.ok(b, fuel!(AttributeOwnershipAcquisitionIfAvailable, object, ""));
        assert_eq!(w.ok(b, IsAttributeOwnedByFederate { object, attribute: H.fuel }), Reply::Bool(true));
    });
}
