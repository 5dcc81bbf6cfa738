//! Object management.

use super::*;

services! {
    /// Asks for a name for an object. A callback says whether it was free.
    fn reserve_object_instance_name(name: &str) = ReserveObjectInstanceName { name };
    /// Gives a reserved name back.
    fn release_object_instance_name(name: &str) = ReleaseObjectInstanceName { name };
    /// Asks for several names. Callbacks say which were free.
    fn reserve_multiple_object_instance_names(names: &[&str]) = ReserveMultipleObjectInstanceNames { names };
    /// Gives several reserved names back.
    fn release_multiple_object_instance_names(names: &[&str]) = ReleaseMultipleObjectInstanceNames { names };
    /// Makes an object, with a reserved name or one that the RTI chooses.
    fn register_object_instance(class: ObjectClassHandle, name: Option<&str>) -> ObjectInstanceHandle as Object
        = RegisterObjectInstance { class, name };
    /// Sends values of attributes that this federate owns, in receive order.
    fn update_attribute_values(object: ObjectInstanceHandle, values: &[(AttributeHandle, Bytes)], tag: &[u8])
        = UpdateAttributeValues { object, values, tag, time: None } streamed;
    /// Sends values with a time. It gives a handle if the message goes in timestamp order.
    fn update_attribute_values_at(
        object: ObjectInstanceHandle, values: &[(AttributeHandle, Bytes)], tag: &[u8], time: LogicalTime
    ) -> Option<MessageRetractionHandle> as Retraction
        = UpdateAttributeValues { object, values, tag, time: Some(time) };
    /// Sends an interaction in receive order.
    fn send_interaction(interaction: InteractionClassHandle, parameters: &[(ParameterHandle, Bytes)], tag: &[u8])
        = SendInteraction { interaction, parameters, tag, time: None } streamed;
    /// Sends an interaction with a time. It gives a handle if the message goes in timestamp order.
    fn send_interaction_at(
        interaction: InteractionClassHandle, parameters: &[(ParameterHandle, Bytes)], tag: &[u8], time: LogicalTime
    ) -> Option<MessageRetractionHandle> as Retraction
        = SendInteraction { interaction, parameters, tag, time: Some(time) };
    /// Directs an interaction at an object, in receive order.
    fn send_directed_interaction(
        interaction: InteractionClassHandle, object: ObjectInstanceHandle, parameters: &[(ParameterHandle, Bytes)],
        tag: &[u8]
    ) = SendDirectedInteraction { interaction, object, parameters, tag, time: None } streamed;
    /// Directs an interaction with a time. It gives a handle if the message goes in timestamp order.
    fn send_directed_interaction_at(
        interaction: InteractionClassHandle, object: ObjectInstanceHandle, parameters: &[(ParameterHandle, Bytes)],
        tag: &[u8], time: LogicalTime
    ) -> Option<MessageRetractionHandle> as Retraction
        = SendDirectedInteraction { interaction, object, parameters, tag, time: Some(time) };
    /// Deletes an object, which takes the ownership of `HLAprivilegeToDeleteObject`.
    fn delete_object_instance(object: ObjectInstanceHandle, tag: &[u8])
        = DeleteObjectInstance { object, tag, time: None };
    /// Deletes an object at a time. It gives a handle if the message goes in timestamp order.
    fn delete_object_instance_at(
        object: ObjectInstanceHandle, tag: &[u8], time: LogicalTime
    ) -> Option<MessageRetractionHandle> as Retraction = DeleteObjectInstance { object, tag, time: Some(time) };
    /// Forgets an object, which may then be discovered again.
    fn local_delete_object_instance(object: ObjectInstanceHandle) = LocalDeleteObjectInstance { object };
    /// Asks the owners of an object's attributes for their values.
    fn request_instance_attribute_value_update(object: ObjectInstanceHandle, attributes: &[AttributeHandle], tag: &[u8])
        = RequestInstanceAttributeValueUpdate { object, attributes, tag };
    /// Asks for the values of these attributes in all objects of a class.
    fn request_class_attribute_value_update(class: ObjectClassHandle, attributes: &[AttributeHandle], tag: &[u8])
        = RequestClassAttributeValueUpdate { class, attributes, tag };
    /// Changes how attributes of an object travel. A callback confirms it.
    fn request_attribute_transportation_type_change(
        object: ObjectInstanceHandle, attributes: &[AttributeHandle], transportation: TransportationTypeHandle
    ) = RequestAttributeTransportationTypeChange { object, attributes, transportation };
    /// Changes how attributes travel that this federate comes to own later.
    fn change_default_attribute_transportation_type(
        class: ObjectClassHandle, attributes: &[AttributeHandle], transportation: TransportationTypeHandle
    ) = ChangeDefaultAttributeTransportationType { class, attributes, transportation };
    /// Asks for [`Callback::ReportAttributeTransportationType`].
    fn query_attribute_transportation_type(object: ObjectInstanceHandle, attribute: AttributeHandle)
        = QueryAttributeTransportationType { object, attribute };
    /// Changes how an interaction travels from this federate. A callback confirms it.
    fn request_interaction_transportation_type_change(
        interaction: InteractionClassHandle, transportation: TransportationTypeHandle
    ) = RequestInteractionTransportationTypeChange { interaction, transportation };
    /// Asks for [`Callback::ReportInteractionTransportationType`].
    fn query_interaction_transportation_type(federate: FederateHandle, interaction: InteractionClassHandle)
        = QueryInteractionTransportationType { federate, interaction };
}
