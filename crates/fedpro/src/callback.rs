//! Every service that the RTI calls.

use crate::protobuf::Reader;
use crate::table::services;
use crate::*;

services! {
    /// What the RTI tells a federate. The names are those of the standard's federate ambassador.
    #[non_exhaustive]
    Callback;

    // Federation management
    /// The connection is gone for good.
    ConnectionLost { reason: String } = 1(reason);
    /// The federations that exist.
    ReportFederationExecutions { federations: Vec<FederationInformation> } = 2(federations);
    /// The federates of a federation.
    ReportFederationExecutionMembers { federation: String, members: Vec<MemberInformation> } = 3(federation members);
    /// Members were asked of a federation that does not exist.
    ReportFederationExecutionDoesNotExist { federation: String } = 4(federation);
    /// The RTI has resigned this federate.
    FederateResigned { reason: String } = 5(reason);
    /// The point is registered.
    SynchronizationPointRegistrationSucceeded { label: String } = 6(label);
    /// The point is not registered.
    SynchronizationPointRegistrationFailed { label: String, reason: SynchronizationPointFailureReason }
        = 7(label reason);
    /// This federate is to achieve the point.
    AnnounceSynchronizationPoint { label: String, tag: Bytes } = 8(label tag);
    /// All have achieved the point, those in `failed` without success.
    FederationSynchronized { label: String, failed: Vec<FederateHandle> } = 9(label failed);
    /// This federate is to save its state.
    InitiateFederateSave { label: String, time: Option<LogicalTime> } = 10(label) | 11(label time);
    /// The save is complete, and on disk.
    FederationSaved = 12();
    /// The save has failed.
    FederationNotSaved { reason: SaveFailureReason } = 13(reason);
    /// How far each federate has come in the save.
    FederationSaveStatusResponse { statuses: Vec<(FederateHandle, SaveStatus)> } = 14(statuses);
    /// The restore will begin.
    RequestFederationRestoreSucceeded { label: String } = 15(label);
    /// There is no such save, or it does not fit the joined federates.
    RequestFederationRestoreFailed { label: String } = 16(label);
    /// A restore has begun.
    FederationRestoreBegun = 17();
    /// This federate is to restore the state of `name`, and will have the handle `federate`.
    InitiateFederateRestore { label: String, name: String, federate: FederateHandle } = 18(label name federate);
    /// The restore is complete.
    FederationRestored = 19();
    /// The restore has failed.
    FederationNotRestored { reason: RestoreFailureReason } = 20(reason);
    /// How far each federate has come in the restore.
    FederationRestoreStatusResponse { statuses: Vec<FederateRestoreStatus> } = 21(statuses);

    // Declaration management
    /// Somebody subscribes to this published class.
    StartRegistrationForObjectClass { class: ObjectClassHandle } = 22(class);
    /// Nobody subscribes to this published class any more.
    StopRegistrationForObjectClass { class: ObjectClassHandle } = 23(class);
    /// Somebody subscribes to this published interaction.
    TurnInteractionsOn { interaction: InteractionClassHandle } = 24(interaction);
    /// Nobody subscribes to this published interaction any more.
    TurnInteractionsOff { interaction: InteractionClassHandle } = 25(interaction);

    // Object management
    /// The name is reserved.
    ObjectInstanceNameReservationSucceeded { name: String } = 26(name);
    /// The name is taken.
    ObjectInstanceNameReservationFailed { name: String } = 27(name);
    /// The names are reserved.
    MultipleObjectInstanceNameReservationSucceeded { names: Vec<String> } = 28(names);
    /// The names are not reserved.
    MultipleObjectInstanceNameReservationFailed { names: Vec<String> } = 29(names);
    /// An object has become known, as an instance of `class`.
    DiscoverObjectInstance {
        object: ObjectInstanceHandle, class: ObjectClassHandle, name: String, producer: FederateHandle
    }
        = 30(object class name producer);
    /// New values of an object's attributes.
    ReflectAttributeValues {
        object: ObjectInstanceHandle, values: AttributeValues, tag: Bytes, transportation: TransportationTypeHandle,
        producer: FederateHandle, regions: Option<Vec<ConveyedRegion>>, timestamp: Option<Timestamp>
    }
        = 31(object values tag transportation producer regions)
        | 32(object values tag transportation producer regions timestamp);
    /// An interaction.
    ReceiveInteraction {
        interaction: InteractionClassHandle, parameters: ParameterValues, tag: Bytes,
        transportation: TransportationTypeHandle, producer: FederateHandle, regions: Option<Vec<ConveyedRegion>>,
        timestamp: Option<Timestamp>
    }
        = 33(interaction parameters tag transportation producer regions)
        | 34(interaction parameters tag transportation producer regions timestamp);
    /// An interaction that is directed at an object.
    ReceiveDirectedInteraction {
        interaction: InteractionClassHandle, object: ObjectInstanceHandle, parameters: ParameterValues, tag: Bytes,
        transportation: TransportationTypeHandle, producer: FederateHandle, timestamp: Option<Timestamp>
    }
        = 35(interaction object parameters tag transportation producer)
        | 36(interaction object parameters tag transportation producer timestamp);
    /// An object was deleted.
    RemoveObjectInstance {
        object: ObjectInstanceHandle, tag: Bytes, producer: FederateHandle, timestamp: Option<Timestamp>
    }
        = 37(object tag producer) | 38(object tag producer timestamp);
    /// Updates of these attributes will arrive.
    AttributesInScope { object: ObjectInstanceHandle, attributes: Vec<AttributeHandle> } = 39(object attributes);
    /// Updates of these attributes will no longer arrive.
    AttributesOutOfScope { object: ObjectInstanceHandle, attributes: Vec<AttributeHandle> } = 40(object attributes);
    /// Somebody asks for the values of these attributes.
    ProvideAttributeValueUpdate { object: ObjectInstanceHandle, attributes: Vec<AttributeHandle>, tag: Bytes }
        = 41(object attributes tag);
    /// Somebody wants updates of these attributes.
    TurnUpdatesOnForObjectInstance {
        object: ObjectInstanceHandle, attributes: Vec<AttributeHandle>, rate: Option<String>
    }
        = 42(object attributes) | 43(object attributes rate);
    /// Nobody wants updates of these attributes any more.
    TurnUpdatesOffForObjectInstance { object: ObjectInstanceHandle, attributes: Vec<AttributeHandle> }
        = 44(object attributes);
    /// The attributes now travel this way.
    ConfirmAttributeTransportationTypeChange {
        object: ObjectInstanceHandle, attributes: Vec<AttributeHandle>, transportation: TransportationTypeHandle
    }
        = 45(object attributes transportation);
    /// How the attribute travels.
    ReportAttributeTransportationType {
        object: ObjectInstanceHandle, attribute: AttributeHandle, transportation: TransportationTypeHandle
    }
        = 46(object attribute transportation);
    /// The interaction now travels this way.
    ConfirmInteractionTransportationTypeChange {
        interaction: InteractionClassHandle, transportation: TransportationTypeHandle
    }
        = 47(interaction transportation);
    /// How the interaction travels from `federate`.
    ReportInteractionTransportationType {
        federate: FederateHandle, interaction: InteractionClassHandle, transportation: TransportationTypeHandle
    }
        = 48(federate interaction transportation);

    // Ownership management
    /// These attributes are on offer.
    RequestAttributeOwnershipAssumption { object: ObjectInstanceHandle, attributes: Vec<AttributeHandle>, tag: Bytes }
        = 49(object attributes tag);
    /// A new owner was found, and this federate is to confirm.
    RequestDivestitureConfirmation { object: ObjectInstanceHandle, attributes: Vec<AttributeHandle>, tag: Bytes }
        = 50(object attributes tag);
    /// This federate now owns the attributes.
    AttributeOwnershipAcquisitionNotification {
        object: ObjectInstanceHandle, attributes: Vec<AttributeHandle>, tag: Bytes
    }
        = 51(object attributes tag);
    /// The attributes are not to be had.
    AttributeOwnershipUnavailable { object: ObjectInstanceHandle, attributes: Vec<AttributeHandle>, tag: Bytes }
        = 52(object attributes tag);
    /// Another federate wants these attributes.
    RequestAttributeOwnershipRelease { object: ObjectInstanceHandle, attributes: Vec<AttributeHandle>, tag: Bytes }
        = 53(object attributes tag);
    /// The acquisition is cancelled.
    ConfirmAttributeOwnershipAcquisitionCancellation { object: ObjectInstanceHandle, attributes: Vec<AttributeHandle> }
        = 54(object attributes);
    /// Who owns the attributes.
    InformAttributeOwnership { object: ObjectInstanceHandle, attributes: Vec<AttributeHandle>, owner: FederateHandle }
        = 55(object attributes owner);
    /// Nobody owns the attributes.
    AttributeIsNotOwned { object: ObjectInstanceHandle, attributes: Vec<AttributeHandle> } = 56(object attributes);
    /// The RTI owns the attributes.
    AttributeIsOwnedByRti { object: ObjectInstanceHandle, attributes: Vec<AttributeHandle> } = 57(object attributes);

    // Time management
    /// This federate now regulates time, from `time`.
    TimeRegulationEnabled { time: LogicalTime } = 58(time);
    /// This federate is now constrained, from `time`.
    TimeConstrainedEnabled { time: LogicalTime } = 59(time);
    /// The queue is flushed, and the federate's time is `time`.
    FlushQueueGrant { time: LogicalTime, optimistic: LogicalTime } = 60(time optimistic);
    /// The federate's time is now `time`.
    TimeAdvanceGrant { time: LogicalTime } = 61(time);
    /// A message that was delivered has been retracted.
    RequestRetraction { retraction: MessageRetractionHandle } = 62(retraction);
}

impl Callback {
    /// Reads the body of a callback frame.
    #[doc(hidden)]
    pub fn decode(message: &Bytes) -> Result<Self, DecodeError> {
        let (number, body) = Reader::new(message).choice()?;
        Self::read(number, body)
    }
}
