//! Declaration management.

use super::*;

services! {
    /// Adds to the attributes that this federate may own and update.
    fn publish_object_class_attributes(class: ObjectClassHandle, attributes: &[AttributeHandle])
        = PublishObjectClassAttributes { class, attributes };
    /// Stops publishing a class, and gives up the attributes owned in it.
    fn unpublish_object_class(class: ObjectClassHandle) = UnpublishObjectClass { class };
    /// Stops publishing some attributes, and gives them up.
    fn unpublish_object_class_attributes(class: ObjectClassHandle, attributes: &[AttributeHandle])
        = UnpublishObjectClassAttributes { class, attributes };
    /// Lets this federate send an interaction.
    fn publish_interaction_class(interaction: InteractionClassHandle) = PublishInteractionClass { interaction };
    /// Stops publishing an interaction.
    fn unpublish_interaction_class(interaction: InteractionClassHandle) = UnpublishInteractionClass { interaction };
    /// Lets this federate direct these interactions at objects of a class.
    fn publish_object_class_directed_interactions(class: ObjectClassHandle, interactions: &[InteractionClassHandle])
        = PublishObjectClassDirectedInteractions { class, interactions };
    /// Stops publishing these directed interactions, or all of the class.
    fn unpublish_object_class_directed_interactions(
        class: ObjectClassHandle, interactions: Option<&[InteractionClassHandle]>
    ) = UnpublishObjectClassDirectedInteractions { class, interactions };
    /// Discovers the objects of a class, and reflects these attributes. `rate` names an update rate of the model.
    fn subscribe_object_class_attributes(class: ObjectClassHandle, attributes: &[AttributeHandle], rate: Option<&str>)
        = SubscribeObjectClassAttributes { class, attributes, rate, passive: false };
    /// Subscribes without causing advisories to the publishers.
    fn subscribe_object_class_attributes_passively(
        class: ObjectClassHandle, attributes: &[AttributeHandle], rate: Option<&str>
    ) = SubscribeObjectClassAttributes { class, attributes, rate, passive: true };
    /// Stops subscribing to a class.
    fn unsubscribe_object_class(class: ObjectClassHandle) = UnsubscribeObjectClass { class };
    /// Stops subscribing to some attributes.
    fn unsubscribe_object_class_attributes(class: ObjectClassHandle, attributes: &[AttributeHandle])
        = UnsubscribeObjectClassAttributes { class, attributes };
    /// Receives an interaction and its subclasses.
    fn subscribe_interaction_class(interaction: InteractionClassHandle)
        = SubscribeInteractionClass { interaction, passive: false };
    /// Subscribes without causing advisories to the publishers.
    fn subscribe_interaction_class_passively(interaction: InteractionClassHandle)
        = SubscribeInteractionClass { interaction, passive: true };
    /// Stops subscribing to an interaction.
    fn unsubscribe_interaction_class(interaction: InteractionClassHandle) = UnsubscribeInteractionClass { interaction };
    /// Receives these interactions when they are directed at an object in which this federate owns an attribute.
    fn subscribe_object_class_directed_interactions(class: ObjectClassHandle, interactions: &[InteractionClassHandle])
        = SubscribeObjectClassDirectedInteractions { class, interactions, universal: false };
    /// Receives these interactions when they are directed at any object that this federate knows.
    fn subscribe_object_class_directed_interactions_universally(
        class: ObjectClassHandle, interactions: &[InteractionClassHandle]
    ) = SubscribeObjectClassDirectedInteractions { class, interactions, universal: true };
    /// Stops subscribing to these directed interactions, or all of the class.
    fn unsubscribe_object_class_directed_interactions(
        class: ObjectClassHandle, interactions: Option<&[InteractionClassHandle]>
    ) = UnsubscribeObjectClassDirectedInteractions { class, interactions };
}
