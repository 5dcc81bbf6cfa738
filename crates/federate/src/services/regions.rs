//! Data distribution management. `pairs` are sets of attributes, each with its regions.

use super::*;

services! {
    /// Makes a region. It can be used once it has bounds in each dimension, and is committed.
    fn create_region(dimensions: &[DimensionHandle]) -> RegionHandle as Region = CreateRegion { dimensions };
    /// Puts the bounds that were set in force.
    fn commit_region_modifications(regions: &[RegionHandle]) = CommitRegionModifications { regions };
    /// Deletes a region that is not in use.
    fn delete_region(region: RegionHandle) = DeleteRegion { region };
    /// Makes an object whose attributes are updated in these regions.
    fn register_object_instance_with_regions(
        class: ObjectClassHandle, pairs: &[(&[AttributeHandle], &[RegionHandle])], name: Option<&str>
    ) -> ObjectInstanceHandle as Object = RegisterObjectInstanceWithRegions { class, pairs, name };
    /// Adds regions in which attributes of an object are updated.
    fn associate_regions_for_updates(object: ObjectInstanceHandle, pairs: &[(&[AttributeHandle], &[RegionHandle])])
        = AssociateRegionsForUpdates { object, pairs };
    /// Removes regions in which attributes of an object are updated.
    fn unassociate_regions_for_updates(object: ObjectInstanceHandle, pairs: &[(&[AttributeHandle], &[RegionHandle])])
        = UnassociateRegionsForUpdates { object, pairs };
    /// Subscribes to the updates whose regions overlap these.
    fn subscribe_object_class_attributes_with_regions(
        class: ObjectClassHandle, pairs: &[(&[AttributeHandle], &[RegionHandle])], active: bool, rate: Option<&str>
    ) = SubscribeObjectClassAttributesWithRegions { class, pairs, active, rate };
    /// Removes regions from a subscription to attributes.
    fn unsubscribe_object_class_attributes_with_regions(
        class: ObjectClassHandle, pairs: &[(&[AttributeHandle], &[RegionHandle])]
    ) = UnsubscribeObjectClassAttributesWithRegions { class, pairs };
    /// Subscribes to the interactions whose regions overlap these.
    fn subscribe_interaction_class_with_regions(
        interaction: InteractionClassHandle, active: bool, regions: &[RegionHandle]
    ) = SubscribeInteractionClassWithRegions { interaction, active, regions };
    /// Removes regions from a subscription to an interaction.
    fn unsubscribe_interaction_class_with_regions(interaction: InteractionClassHandle, regions: &[RegionHandle])
        = UnsubscribeInteractionClassWithRegions { interaction, regions };
    /// Sends an interaction into regions, in receive order.
    fn send_interaction_with_regions(
        interaction: InteractionClassHandle, parameters: &[(ParameterHandle, Bytes)], regions: &[RegionHandle],
        tag: &[u8]
    ) = SendInteractionWithRegions { interaction, parameters, regions, tag, time: None } streamed;
    /// Sends an interaction into regions with a time. It gives a handle if the message goes in timestamp order.
    fn send_interaction_with_regions_at(
        interaction: InteractionClassHandle, parameters: &[(ParameterHandle, Bytes)], regions: &[RegionHandle],
        tag: &[u8], time: LogicalTime
    ) -> Option<MessageRetractionHandle> as Retraction
        = SendInteractionWithRegions { interaction, parameters, regions, tag, time: Some(time) };
    /// Asks for the values of attributes whose regions overlap these.
    fn request_attribute_value_update_with_regions(
        class: ObjectClassHandle, pairs: &[(&[AttributeHandle], &[RegionHandle])], tag: &[u8]
    ) = RequestAttributeValueUpdateWithRegions { class, pairs, tag };
}
