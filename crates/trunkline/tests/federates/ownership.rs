//! Ownership management.

use crate::member::*;

/// Whether each of the two owns the speed.
fn owners(members: [&Member; 2], car: ObjectInstanceHandle) -> [bool; 2] {
    members.map(|member| member.is_attribute_owned_by_federate(car, member.speed).unwrap())
}

pub fn divestiture(federation: &Federation) -> Outcome {
    let (a, b) = federation.pair();
    let (car, speed) = (a.share_vehicle(&b)?, &[a.speed]);
    raises!(a.confirm_divestiture(car, speed, b""), AttributeDivestitureWasNotRequested);
    a.negotiated_attribute_ownership_divestiture(car, speed, b"offer")?;
    gets!(b, RequestAttributeOwnershipAssumption { attributes, tag, .. } if attributes == speed && tag == "offer");
    a.cancel_negotiated_attribute_ownership_divestiture(car, speed)?;
    b.attribute_ownership_acquisition_if_available(car, speed, b"")?;
    gets!(b, AttributeOwnershipUnavailable { .. });

    a.negotiated_attribute_ownership_divestiture(car, speed, b"")?;
    b.attribute_ownership_acquisition(car, speed, b"")?;
    gets!(a, RequestDivestitureConfirmation { attributes, .. } if attributes == speed);
    assert_eq!(owners([&a, &b], car), [true, false]);
    a.confirm_divestiture(car, speed, b"yours")?;
    gets!(b, AttributeOwnershipAcquisitionNotification { tag, .. } if tag == "yours");
    assert_eq!(owners([&a, &b], car), [false, true]);
    a.query_attribute_ownership(car, speed)?;
    gets!(a, InformAttributeOwnership { owner, .. } if owner == b.handle);

    b.unconditional_attribute_ownership_divestiture(car, speed, b"")?;
    a.query_attribute_ownership(car, speed)?;
    gets!(a, AttributeIsNotOwned { attributes, .. } if attributes == speed);
    a.attribute_ownership_acquisition_if_available(car, speed, b"")?;
    gets!(a, AttributeOwnershipAcquisitionNotification { .. });
    assert_eq!(owners([&a, &b], car), [true, false]);
    Ok(())
}

pub fn acquisition(federation: &Federation) -> Outcome {
    let (a, b) = federation.pair();
    let (car, speed) = (a.share_vehicle(&b)?, &[a.speed]);
    raises!(a.attribute_ownership_acquisition(car, speed, b""), FederateOwnsAttributes);
    b.attribute_ownership_acquisition(car, speed, b"please")?;
    gets!(a, RequestAttributeOwnershipRelease { tag, .. } if tag == "please");
    a.attribute_ownership_release_denied(car, speed, b"no")?;
    gets!(b, AttributeOwnershipUnavailable { tag, .. } if tag == "no");

    b.attribute_ownership_acquisition(car, speed, b"")?;
    b.cancel_attribute_ownership_acquisition(car, speed)?;
    gets!(b, ConfirmAttributeOwnershipAcquisitionCancellation { attributes, .. } if attributes == speed);
    assert_eq!(a.attribute_ownership_divestiture_if_wanted(car, speed, b"")?, []);

    b.attribute_ownership_acquisition(car, speed, b"")?;
    assert_eq!(a.attribute_ownership_divestiture_if_wanted(car, &[a.speed, a.fuel], b"")?, speed);
    gets!(b, AttributeOwnershipAcquisitionNotification { .. });
    assert_eq!(owners([&a, &b], car), [false, true]);
    Ok(())
}
