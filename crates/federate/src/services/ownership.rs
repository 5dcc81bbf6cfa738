//! Ownership management.

use super::*;

services! {
    /// Gives attributes up at once, whether or not anybody takes them.
    fn unconditional_attribute_ownership_divestiture(
        object: ObjectInstanceHandle, attributes: &[AttributeHandle], tag: &[u8]
    ) = UnconditionalAttributeOwnershipDivestiture { object, attributes, tag };
    /// Offers attributes, and keeps them until a taker is found and this federate confirms.
    fn negotiated_attribute_ownership_divestiture(
        object: ObjectInstanceHandle, attributes: &[AttributeHandle], tag: &[u8]
    ) = NegotiatedAttributeOwnershipDivestiture { object, attributes, tag };
    /// Completes a negotiated divestiture.
    fn confirm_divestiture(object: ObjectInstanceHandle, attributes: &[AttributeHandle], tag: &[u8])
        = ConfirmDivestiture { object, attributes, tag };
    /// Asks for attributes, and has their owners asked to release them.
    fn attribute_ownership_acquisition(object: ObjectInstanceHandle, attributes: &[AttributeHandle], tag: &[u8])
        = AttributeOwnershipAcquisition { object, attributes, tag };
    /// Asks for attributes that are unowned or on offer.
    fn attribute_ownership_acquisition_if_available(
        object: ObjectInstanceHandle, attributes: &[AttributeHandle], tag: &[u8]
    ) = AttributeOwnershipAcquisitionIfAvailable { object, attributes, tag };
    /// Refuses to release attributes that another federate has asked for.
    fn attribute_ownership_release_denied(object: ObjectInstanceHandle, attributes: &[AttributeHandle], tag: &[u8])
        = AttributeOwnershipReleaseDenied { object, attributes, tag };
    /// Gives up those of the attributes that somebody is asking for, and returns them.
    fn attribute_ownership_divestiture_if_wanted(
        object: ObjectInstanceHandle, attributes: &[AttributeHandle], tag: &[u8]
    ) -> Vec<AttributeHandle> as Attributes = AttributeOwnershipDivestitureIfWanted { object, attributes, tag };
    /// Withdraws an offer.
    fn cancel_negotiated_attribute_ownership_divestiture(object: ObjectInstanceHandle, attributes: &[AttributeHandle])
        = CancelNegotiatedAttributeOwnershipDivestiture { object, attributes };
    /// Withdraws a request for attributes.
    fn cancel_attribute_ownership_acquisition(object: ObjectInstanceHandle, attributes: &[AttributeHandle])
        = CancelAttributeOwnershipAcquisition { object, attributes };
    /// Asks for callbacks that say who owns the attributes.
    fn query_attribute_ownership(object: ObjectInstanceHandle, attributes: &[AttributeHandle])
        = QueryAttributeOwnership { object, attributes };
    /// Whether this federate owns an attribute.
    fn is_attribute_owned_by_federate(object: ObjectInstanceHandle, attribute: AttributeHandle) -> bool as Bool
        = IsAttributeOwnedByFederate { object, attribute };
}
