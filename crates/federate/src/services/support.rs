//! Support services.

use super::*;

services! {
    /// The handle of a joined federate.
    fn get_federate_handle(name: &str) -> FederateHandle as Federate = GetFederateHandle { name };
    /// The name of a federate.
    fn get_federate_name(federate: FederateHandle) -> String as Name = GetFederateName { federate };
    /// The handle of an object class, by its dotted name, with or without `HLAobjectRoot`.
    fn get_object_class_handle(name: &str) -> ObjectClassHandle as ObjectClass = GetObjectClassHandle { name };
    /// The full name of an object class.
    fn get_object_class_name(class: ObjectClassHandle) -> String as Name = GetObjectClassName { class };
    /// The class as which this federate knows an object.
    fn get_known_object_class_handle(object: ObjectInstanceHandle) -> ObjectClassHandle as ObjectClass
        = GetKnownObjectClassHandle { object };
    /// The handle of an object that this federate knows.
    fn get_object_instance_handle(name: &str) -> ObjectInstanceHandle as Object = GetObjectInstanceHandle { name };
    /// The name of an object that this federate knows.
    fn get_object_instance_name(object: ObjectInstanceHandle) -> String as Name = GetObjectInstanceName { object };
    /// The handle of an attribute, which may be inherited.
    fn get_attribute_handle(class: ObjectClassHandle, name: &str) -> AttributeHandle as Attribute
        = GetAttributeHandle { class, name };
    /// The name of an attribute.
    fn get_attribute_name(class: ObjectClassHandle, attribute: AttributeHandle) -> String as Name
        = GetAttributeName { class, attribute };
    /// The updates a second that a rate of the model stands for.
    fn get_update_rate_value(rate: &str) -> f64 as Rate = GetUpdateRateValue { rate };
    /// The highest rate at which an attribute is subscribed to, in updates a second.
    fn get_update_rate_value_for_attribute(object: ObjectInstanceHandle, attribute: AttributeHandle) -> f64 as Rate
        = GetUpdateRateValueForAttribute { object, attribute };
    /// The handle of an interaction class, by its dotted name, with or without `HLAinteractionRoot`.
    fn get_interaction_class_handle(name: &str) -> InteractionClassHandle as InteractionClass
        = GetInteractionClassHandle { name };
    /// The full name of an interaction class.
    fn get_interaction_class_name(interaction: InteractionClassHandle) -> String as Name
        = GetInteractionClassName { interaction };
    /// The handle of a parameter, which may be inherited.
    fn get_parameter_handle(interaction: InteractionClassHandle, name: &str) -> ParameterHandle as Parameter
        = GetParameterHandle { interaction, name };
    /// The name of a parameter.
    fn get_parameter_name(interaction: InteractionClassHandle, parameter: ParameterHandle) -> String as Name
        = GetParameterName { interaction, parameter };
    /// The order that is called `Receive` or `TimeStamp`.
    fn get_order_type(name: &str) -> OrderType as Order = GetOrderType { name };
    /// The name of an order.
    fn get_order_name(order: OrderType) -> String as Name = GetOrderName { order };
    /// The handle of a transportation type, such as `HLAreliable`.
    fn get_transportation_type_handle(name: &str) -> TransportationTypeHandle as Transportation
        = GetTransportationTypeHandle { name };
    /// The name of a transportation type.
    fn get_transportation_type_name(transportation: TransportationTypeHandle) -> String as Name
        = GetTransportationTypeName { transportation };
    /// The dimensions that regions for an object class may have.
    fn get_available_dimensions_for_object_class(class: ObjectClassHandle) -> Vec<DimensionHandle> as Dimensions
        = GetAvailableDimensionsForObjectClass { class };
    /// The dimensions that regions for an interaction may have.
    fn get_available_dimensions_for_interaction_class(
        interaction: InteractionClassHandle
    ) -> Vec<DimensionHandle> as Dimensions = GetAvailableDimensionsForInteractionClass { interaction };
    /// The handle of a dimension.
    fn get_dimension_handle(name: &str) -> DimensionHandle as Dimension = GetDimensionHandle { name };
    /// The name of a dimension.
    fn get_dimension_name(dimension: DimensionHandle) -> String as Name = GetDimensionName { dimension };
    /// Where a dimension ends.
    fn get_dimension_upper_bound(dimension: DimensionHandle) -> u32 as Number = GetDimensionUpperBound { dimension };
    /// The dimensions of a region.
    fn get_dimension_handle_set(region: RegionHandle) -> Vec<DimensionHandle> as Dimensions
        = GetDimensionHandleSet { region };
    /// The bounds of a region in one dimension.
    fn get_range_bounds(region: RegionHandle, dimension: DimensionHandle) -> RangeBounds as Range
        = GetRangeBounds { region, dimension };
    /// Sets the bounds of a region in one dimension, for the next commit.
    fn set_range_bounds(region: RegionHandle, dimension: DimensionHandle, bounds: RangeBounds)
        = SetRangeBounds { region, dimension, bounds };
    /// The coordinate of a group of services in the dimension `HLAserviceGroup`.
    fn normalize_service_group(group: ServiceGroup) -> u32 as Number = NormalizeServiceGroup { group };
    /// The coordinate of a federate in the dimension `HLAfederate`.
    fn normalize_federate_handle(federate: FederateHandle) -> u32 as Number = NormalizeFederateHandle { federate };
    /// A coordinate that stands for an object class.
    fn normalize_object_class_handle(class: ObjectClassHandle) -> u32 as Number = NormalizeObjectClassHandle { class };
    /// A coordinate that stands for an interaction class.
    fn normalize_interaction_class_handle(interaction: InteractionClassHandle) -> u32 as Number
        = NormalizeInteractionClassHandle { interaction };
    /// A coordinate that stands for an object.
    fn normalize_object_instance_handle(object: ObjectInstanceHandle) -> u32 as Number
        = NormalizeObjectInstanceHandle { object };
    /// What the RTI does for this federate if it is lost.
    fn get_automatic_resign_directive() -> ResignAction as ResignAction = GetAutomaticResignDirective;
    /// Sets what the RTI does for this federate if it is lost.
    fn set_automatic_resign_directive(action: ResignAction) = SetAutomaticResignDirective { action };
    /// Whether this federate is told when to start and stop registering objects.
    fn get_object_class_relevance_advisory_switch() -> bool as Bool = GetObjectClassRelevanceAdvisorySwitch;
    /// Sets whether this federate is told when to start and stop registering objects.
    fn set_object_class_relevance_advisory_switch(enabled: bool) = SetObjectClassRelevanceAdvisorySwitch { enabled };
    /// Whether this federate is told when to turn updates on and off.
    fn get_attribute_relevance_advisory_switch() -> bool as Bool = GetAttributeRelevanceAdvisorySwitch;
    /// Sets whether this federate is told when to turn updates on and off.
    fn set_attribute_relevance_advisory_switch(enabled: bool) = SetAttributeRelevanceAdvisorySwitch { enabled };
    /// Whether this federate is told when attributes enter and leave its scope.
    fn get_attribute_scope_advisory_switch() -> bool as Bool = GetAttributeScopeAdvisorySwitch;
    /// Sets whether this federate is told when attributes enter and leave its scope.
    fn set_attribute_scope_advisory_switch(enabled: bool) = SetAttributeScopeAdvisorySwitch { enabled };
    /// Whether this federate is told when to turn interactions on and off.
    fn get_interaction_relevance_advisory_switch() -> bool as Bool = GetInteractionRelevanceAdvisorySwitch;
    /// Sets whether this federate is told when to turn interactions on and off.
    fn set_interaction_relevance_advisory_switch(enabled: bool) = SetInteractionRelevanceAdvisorySwitch { enabled };
    /// Whether messages come with the regions in which they were sent.
    fn get_convey_region_designator_sets_switch() -> bool as Bool = GetConveyRegionDesignatorSetsSwitch;
    /// Sets whether messages come with the regions in which they were sent.
    fn set_convey_region_designator_sets_switch(enabled: bool) = SetConveyRegionDesignatorSetsSwitch { enabled };
    /// Whether the management model reports this federate's services.
    fn get_service_reporting_switch() -> bool as Bool = GetServiceReportingSwitch;
    /// Sets whether the management model reports this federate's services.
    fn set_service_reporting_switch(enabled: bool) = SetServiceReportingSwitch { enabled };
    /// Whether the management model reports this federate's exceptions.
    fn get_exception_reporting_switch() -> bool as Bool = GetExceptionReportingSwitch;
    /// Sets whether the management model reports this federate's exceptions.
    fn set_exception_reporting_switch(enabled: bool) = SetExceptionReportingSwitch { enabled };
    /// Whether those service reports go to the RTI's log instead.
    fn get_send_service_reports_to_file_switch() -> bool as Bool = GetSendServiceReportsToFileSwitch;
    /// Sets whether those service reports go to the RTI's log instead.
    fn set_send_service_reports_to_file_switch(enabled: bool) = SetSendServiceReportsToFileSwitch { enabled };
    /// Whether owners are asked for values whenever an object is discovered.
    fn get_auto_provide_switch() -> bool as Bool = GetAutoProvideSwitch;
    /// Whether subscriptions are applied on delivery rather than on sending.
    fn get_delay_subscription_evaluation_switch() -> bool as Bool = GetDelaySubscriptionEvaluationSwitch;
    /// Whether advisories go by the class as which an object is known.
    fn get_advisories_use_known_class_switch() -> bool as Bool = GetAdvisoriesUseKnownClassSwitch;
    /// Whether the model lets the RTI deliver more than regions ask for.
    fn get_allow_relaxed_ddm_switch() -> bool as Bool = GetAllowRelaxedDdmSwitch;
    /// Whether a constrained federate may advance while nobody regulates.
    fn get_non_regulated_grant_switch() -> bool as Bool = GetNonRegulatedGrantSwitch;
}
