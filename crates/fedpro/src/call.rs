//! Every service that a federate calls. [`Reply`] says which of them return something.

use crate::protobuf::Reader;
use crate::table::services;
use crate::*;

services! {
    /// A federate's request to the RTI.
    Call;

    // Federation management
    Connect { configuration: Option<RtiConfiguration>, credentials: Option<Credentials> }
        = 1() | 2(credentials) | 3(configuration) | 4(configuration credentials);
    Disconnect = 5();
    CreateFederationExecution {
        federation: String, modules: Vec<FomModule>, mim: Option<FomModule>, time_implementation: Option<String>
    }
        = 8(federation modules)
        | 9(federation modules time_implementation)
        | 10(federation modules mim)
        | 11(federation modules mim time_implementation);
    DestroyFederationExecution { federation: String } = 12(federation);
    ListFederationExecutions = 13();
    ListFederationExecutionMembers { federation: String } = 14(federation);
    JoinFederationExecution { name: Option<String>, federate_type: String, federation: String, modules: Vec<FomModule> }
        = 15(federate_type federation)
        | 16(federate_type federation modules)
        | 17(name federate_type federation)
        | 18(name federate_type federation modules);
    ResignFederationExecution { action: ResignAction } = 19(action);
    /// No `federates` means all.
    RegisterFederationSynchronizationPoint { label: String, tag: Bytes, federates: Vec<FederateHandle> }
        = 20(label tag) | 21(label tag federates);
    SynchronizationPointAchieved { label: String, successful: bool } = 22(label successful);
    RequestFederationSave { label: String, time: Option<LogicalTime> } = 23(label) | 24(label time);
    FederateSaveBegun = 25();
    FederateSaveComplete = 26();
    FederateSaveNotComplete = 27();
    AbortFederationSave = 28();
    QueryFederationSaveStatus = 29();
    RequestFederationRestore { label: String } = 30(label);
    FederateRestoreComplete = 31();
    FederateRestoreNotComplete = 32();
    AbortFederationRestore = 33();
    QueryFederationRestoreStatus = 34();

    // Declaration management
    PublishObjectClassAttributes { class: ObjectClassHandle, attributes: Vec<AttributeHandle> } = 35(class attributes);
    UnpublishObjectClass { class: ObjectClassHandle } = 36(class);
    UnpublishObjectClassAttributes { class: ObjectClassHandle, attributes: Vec<AttributeHandle> }
        = 37(class attributes);
    PublishInteractionClass { interaction: InteractionClassHandle } = 38(interaction);
    UnpublishInteractionClass { interaction: InteractionClassHandle } = 39(interaction);
    PublishObjectClassDirectedInteractions { class: ObjectClassHandle, interactions: Vec<InteractionClassHandle> }
        = 40(class interactions);
    UnpublishObjectClassDirectedInteractions {
        class: ObjectClassHandle, interactions: Option<Vec<InteractionClassHandle>>
    }
        = 41(class) | 42(class interactions);
    SubscribeObjectClassAttributes {
        class: ObjectClassHandle, attributes: Vec<AttributeHandle>, rate: Option<String>, passive: bool
    }
        = 43(class attributes)
        | 44(class attributes rate)
        | 45(class attributes) + passive
        | 46(class attributes rate) + passive;
    UnsubscribeObjectClass { class: ObjectClassHandle } = 47(class);
    UnsubscribeObjectClassAttributes { class: ObjectClassHandle, attributes: Vec<AttributeHandle> }
        = 48(class attributes);
    SubscribeInteractionClass { interaction: InteractionClassHandle, passive: bool }
        = 49(interaction) | 50(interaction) + passive;
    UnsubscribeInteractionClass { interaction: InteractionClassHandle } = 51(interaction);
    SubscribeObjectClassDirectedInteractions {
        class: ObjectClassHandle, interactions: Vec<InteractionClassHandle>, universal: bool
    }
        = 52(class interactions) | 53(class interactions) + universal;
    UnsubscribeObjectClassDirectedInteractions {
        class: ObjectClassHandle, interactions: Option<Vec<InteractionClassHandle>>
    }
        = 54(class) | 55(class interactions);

    // Object management
    ReserveObjectInstanceName { name: String } = 56(name);
    ReleaseObjectInstanceName { name: String } = 57(name);
    ReserveMultipleObjectInstanceNames { names: Vec<String> } = 58(names);
    ReleaseMultipleObjectInstanceNames { names: Vec<String> } = 59(names);
    RegisterObjectInstance { class: ObjectClassHandle, name: Option<String> } = 60(class) | 61(class name);
    UpdateAttributeValues {
        object: ObjectInstanceHandle, values: AttributeValues, tag: Bytes, time: Option<LogicalTime>
    }
        = 62(object values tag) | 63(object values tag time);
    SendInteraction {
        interaction: InteractionClassHandle, parameters: ParameterValues, tag: Bytes, time: Option<LogicalTime>
    }
        = 64(interaction parameters tag) | 65(interaction parameters tag time);
    SendDirectedInteraction {
        interaction: InteractionClassHandle, object: ObjectInstanceHandle, parameters: ParameterValues, tag: Bytes,
        time: Option<LogicalTime>
    }
        = 66(interaction object parameters tag) | 67(interaction object parameters tag time);
    DeleteObjectInstance { object: ObjectInstanceHandle, tag: Bytes, time: Option<LogicalTime> }
        = 68(object tag) | 69(object tag time);
    LocalDeleteObjectInstance { object: ObjectInstanceHandle } = 70(object);
    RequestInstanceAttributeValueUpdate { object: ObjectInstanceHandle, attributes: Vec<AttributeHandle>, tag: Bytes }
        = 71(object attributes tag);
    RequestClassAttributeValueUpdate { class: ObjectClassHandle, attributes: Vec<AttributeHandle>, tag: Bytes }
        = 72(class attributes tag);
    RequestAttributeTransportationTypeChange {
        object: ObjectInstanceHandle, attributes: Vec<AttributeHandle>, transportation: TransportationTypeHandle
    }
        = 73(object attributes transportation);
    ChangeDefaultAttributeTransportationType {
        class: ObjectClassHandle, attributes: Vec<AttributeHandle>, transportation: TransportationTypeHandle
    }
        = 74(class attributes transportation);
    QueryAttributeTransportationType { object: ObjectInstanceHandle, attribute: AttributeHandle }
        = 75(object attribute);
    RequestInteractionTransportationTypeChange {
        interaction: InteractionClassHandle, transportation: TransportationTypeHandle
    }
        = 76(interaction transportation);
    QueryInteractionTransportationType { federate: FederateHandle, interaction: InteractionClassHandle }
        = 77(federate interaction);

    // Ownership management
    UnconditionalAttributeOwnershipDivestiture {
        object: ObjectInstanceHandle, attributes: Vec<AttributeHandle>, tag: Bytes
    }
        = 78(object attributes tag);
    NegotiatedAttributeOwnershipDivestiture {
        object: ObjectInstanceHandle, attributes: Vec<AttributeHandle>, tag: Bytes
    }
        = 79(object attributes tag);
    ConfirmDivestiture { object: ObjectInstanceHandle, attributes: Vec<AttributeHandle>, tag: Bytes }
        = 80(object attributes tag);
    AttributeOwnershipAcquisition { object: ObjectInstanceHandle, attributes: Vec<AttributeHandle>, tag: Bytes }
        = 81(object attributes tag);
    AttributeOwnershipAcquisitionIfAvailable {
        object: ObjectInstanceHandle, attributes: Vec<AttributeHandle>, tag: Bytes
    }
        = 82(object attributes tag);
    AttributeOwnershipReleaseDenied { object: ObjectInstanceHandle, attributes: Vec<AttributeHandle>, tag: Bytes }
        = 83(object attributes tag);
    AttributeOwnershipDivestitureIfWanted { object: ObjectInstanceHandle, attributes: Vec<AttributeHandle>, tag: Bytes }
        = 84(object attributes tag);
    CancelNegotiatedAttributeOwnershipDivestiture { object: ObjectInstanceHandle, attributes: Vec<AttributeHandle> }
        = 85(object attributes);
    CancelAttributeOwnershipAcquisition { object: ObjectInstanceHandle, attributes: Vec<AttributeHandle> }
        = 86(object attributes);
    QueryAttributeOwnership { object: ObjectInstanceHandle, attributes: Vec<AttributeHandle> } = 87(object attributes);
    IsAttributeOwnedByFederate { object: ObjectInstanceHandle, attribute: AttributeHandle } = 88(object attribute);

    // Time management
    EnableTimeRegulation { lookahead: LogicalTimeInterval } = 89(lookahead);
    DisableTimeRegulation = 90();
    EnableTimeConstrained = 91();
    DisableTimeConstrained = 92();
    TimeAdvanceRequest { time: LogicalTime } = 93(time);
    TimeAdvanceRequestAvailable { time: LogicalTime } = 94(time);
    NextMessageRequest { time: LogicalTime } = 95(time);
    NextMessageRequestAvailable { time: LogicalTime } = 96(time);
    FlushQueueRequest { time: LogicalTime } = 97(time);
    EnableAsynchronousDelivery = 98();
    DisableAsynchronousDelivery = 99();
    QueryGalt = 100();
    QueryLogicalTime = 101();
    QueryLits = 102();
    ModifyLookahead { lookahead: LogicalTimeInterval } = 103(lookahead);
    QueryLookahead = 104();
    Retract { retraction: MessageRetractionHandle } = 105(retraction);
    ChangeAttributeOrderType { object: ObjectInstanceHandle, attributes: Vec<AttributeHandle>, order: OrderType }
        = 106(object attributes order);
    ChangeDefaultAttributeOrderType { class: ObjectClassHandle, attributes: Vec<AttributeHandle>, order: OrderType }
        = 107(class attributes order);
    ChangeInteractionOrderType { interaction: InteractionClassHandle, order: OrderType } = 108(interaction order);

    // Data distribution management
    CreateRegion { dimensions: Vec<DimensionHandle> } = 109(dimensions);
    CommitRegionModifications { regions: Vec<RegionHandle> } = 110(regions);
    DeleteRegion { region: RegionHandle } = 111(region);
    RegisterObjectInstanceWithRegions { class: ObjectClassHandle, pairs: AttributeRegions, name: Option<String> }
        = 112(class pairs) | 113(class pairs name);
    AssociateRegionsForUpdates { object: ObjectInstanceHandle, pairs: AttributeRegions } = 114(object pairs);
    UnassociateRegionsForUpdates { object: ObjectInstanceHandle, pairs: AttributeRegions } = 115(object pairs);
    SubscribeObjectClassAttributesWithRegions {
        class: ObjectClassHandle, pairs: AttributeRegions, active: bool, rate: Option<String>
    }
        = 116(class pairs active) | 117(class pairs active rate);
    UnsubscribeObjectClassAttributesWithRegions { class: ObjectClassHandle, pairs: AttributeRegions }
        = 118(class pairs);
    SubscribeInteractionClassWithRegions {
        interaction: InteractionClassHandle, active: bool, regions: Vec<RegionHandle>
    }
        = 119(interaction active regions);
    UnsubscribeInteractionClassWithRegions { interaction: InteractionClassHandle, regions: Vec<RegionHandle> }
        = 120(interaction regions);
    SendInteractionWithRegions {
        interaction: InteractionClassHandle, parameters: ParameterValues, regions: Vec<RegionHandle>, tag: Bytes,
        time: Option<LogicalTime>
    }
        = 121(interaction parameters regions tag) | 122(interaction parameters regions tag time);
    RequestAttributeValueUpdateWithRegions { class: ObjectClassHandle, pairs: AttributeRegions, tag: Bytes }
        = 123(class pairs tag);

    // Support services
    GetFederateHandle { name: String } = 124(name);
    GetFederateName { federate: FederateHandle } = 125(federate);
    GetObjectClassHandle { name: String } = 126(name);
    GetObjectClassName { class: ObjectClassHandle } = 127(class);
    GetKnownObjectClassHandle { object: ObjectInstanceHandle } = 128(object);
    GetObjectInstanceHandle { name: String } = 129(name);
    GetObjectInstanceName { object: ObjectInstanceHandle } = 130(object);
    GetAttributeHandle { class: ObjectClassHandle, name: String } = 131(class name);
    GetAttributeName { class: ObjectClassHandle, attribute: AttributeHandle } = 132(class attribute);
    GetUpdateRateValue { rate: String } = 133(rate);
    GetUpdateRateValueForAttribute { object: ObjectInstanceHandle, attribute: AttributeHandle } = 134(object attribute);
    GetInteractionClassHandle { name: String } = 135(name);
    GetInteractionClassName { interaction: InteractionClassHandle } = 136(interaction);
    GetParameterHandle { interaction: InteractionClassHandle, name: String } = 137(interaction name);
    GetParameterName { interaction: InteractionClassHandle, parameter: ParameterHandle } = 138(interaction parameter);
    GetOrderType { name: String } = 139(name);
    GetOrderName { order: OrderType } = 140(order);
    GetTransportationTypeHandle { name: String } = 141(name);
    GetTransportationTypeName { transportation: TransportationTypeHandle } = 142(transportation);
    GetAvailableDimensionsForObjectClass { class: ObjectClassHandle } = 143(class);
    GetAvailableDimensionsForInteractionClass { interaction: InteractionClassHandle } = 144(interaction);
    GetDimensionHandle { name: String } = 145(name);
    GetDimensionName { dimension: DimensionHandle } = 146(dimension);
    GetDimensionUpperBound { dimension: DimensionHandle } = 147(dimension);
    GetDimensionHandleSet { region: RegionHandle } = 148(region);
    GetRangeBounds { region: RegionHandle, dimension: DimensionHandle } = 149(region dimension);
    SetRangeBounds { region: RegionHandle, dimension: DimensionHandle, bounds: RangeBounds }
        = 150(region dimension bounds);
    NormalizeServiceGroup { group: ServiceGroup } = 151(group);
    NormalizeFederateHandle { federate: FederateHandle } = 152(federate);
    NormalizeObjectClassHandle { class: ObjectClassHandle } = 153(class);
    NormalizeInteractionClassHandle { interaction: InteractionClassHandle } = 154(interaction);
    NormalizeObjectInstanceHandle { object: ObjectInstanceHandle } = 155(object);
    GetObjectClassRelevanceAdvisorySwitch = 156();
    SetObjectClassRelevanceAdvisorySwitch { enabled: bool } = 157(enabled);
    GetAttributeRelevanceAdvisorySwitch = 158();
    SetAttributeRelevanceAdvisorySwitch { enabled: bool } = 159(enabled);
    GetAttributeScopeAdvisorySwitch = 160();
    SetAttributeScopeAdvisorySwitch { enabled: bool } = 161(enabled);
    GetInteractionRelevanceAdvisorySwitch = 162();
    SetInteractionRelevanceAdvisorySwitch { enabled: bool } = 163(enabled);
    GetConveyRegionDesignatorSetsSwitch = 164();
    SetConveyRegionDesignatorSetsSwitch { enabled: bool } = 165(enabled);
    GetAutomaticResignDirective = 166();
    SetAutomaticResignDirective { action: ResignAction } = 167(action);
    GetServiceReportingSwitch = 168();
    SetServiceReportingSwitch { enabled: bool } = 169(enabled);
    GetExceptionReportingSwitch = 170();
    SetExceptionReportingSwitch { enabled: bool } = 171(enabled);
    GetSendServiceReportsToFileSwitch = 172();
    SetSendServiceReportsToFileSwitch { enabled: bool } = 173(enabled);
    GetAutoProvideSwitch = 174();
    GetDelaySubscriptionEvaluationSwitch = 175();
    GetAdvisoriesUseKnownClassSwitch = 176();
    GetAllowRelaxedDdmSwitch = 177();
    GetNonRegulatedGrantSwitch = 178();
}

/// The overloads of `CreateFederationExecution` with a single module, which we read and never write.
const CREATE_WITH_ONE_MODULE: u32 = 6;
const CREATE_WITH_ONE_MODULE_AND_TIME: u32 = 7;

impl Call {
    /// Reads the body of a call frame. The reply needs the form.
    pub fn decode(message: &Bytes) -> Result<(Form, Self), DecodeError> {
        let (number, body) = Reader::new(message).choice()?;
        if !matches!(number, CREATE_WITH_ONE_MODULE | CREATE_WITH_ONE_MODULE_AND_TIME) {
            return Ok((Form(number), Self::read(number, body)?));
        }
        let (mut federation, mut module, mut time) = (String::new(), FomModule::default(), String::new());
        body.fill(&mut [&mut federation, &mut module, &mut time])?;
        let (modules, time_implementation) = (vec![module], (number != CREATE_WITH_ONE_MODULE).then_some(time));
        Ok((Form(number), Self::CreateFederationExecution { federation, modules, mim: None, time_implementation }))
    }
}
