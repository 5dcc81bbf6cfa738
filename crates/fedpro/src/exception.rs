//! The standard's exceptions, which travel by name.

use serde::{Deserialize, Serialize};

use crate::DecodeError;

/// Why a service failed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error, Serialize, Deserialize)]
#[error("{}: {details}", kind.name())]
#[non_exhaustive]
pub struct Exception {
    /// Which of the standard's exceptions this is.
    pub kind: ExceptionKind,
    /// The cause, for people.
    pub details: String,
}

impl ExceptionKind {
    /// An exception of this kind.
    pub fn because(self, details: impl Into<String>) -> Exception {
        Exception { kind: self, details: details.into() }
    }

    /// The kind that the standard calls `name`.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|kind| kind.name() == name)
    }
}

#[doc(hidden)]
impl From<DecodeError> for Exception {
    fn from(error: DecodeError) -> Self {
        let kind = match error {
            DecodeError::Time(_) => ExceptionKind::InvalidLogicalTime,
            DecodeError::Interval(_) => ExceptionKind::InvalidLookahead,
            DecodeError::Enumeration { name: "ResignAction", .. } => ExceptionKind::InvalidResignAction,
            DecodeError::Enumeration { name: "OrderType", .. } => ExceptionKind::InvalidOrderType,
            DecodeError::Enumeration { name: "ServiceGroup", .. } => ExceptionKind::InvalidServiceGroup,
            _ => ExceptionKind::RtiInternalError,
        };
        kind.because(error.to_string())
    }
}

macro_rules! kinds {
    ($($kind:ident $(= $spelling:literal)?,)*) => {
        /// The exceptions of IEEE 1516.1-2025.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum ExceptionKind {
            $($kind,)*
        }

        impl ExceptionKind {
            const ALL: &[Self] = &[$(Self::$kind),*];

            /// The name as the standard spells it.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$kind => [$($spelling,)? stringify!($kind)][0],)*
                }
            }
        }
    };
}

kinds! {
    AlreadyConnected, AsynchronousDeliveryAlreadyDisabled, AsynchronousDeliveryAlreadyEnabled,
    AttributeAcquisitionWasNotRequested, AttributeAlreadyBeingAcquired, AttributeAlreadyBeingChanged,
    AttributeAlreadyBeingDivested, AttributeAlreadyOwned, AttributeDivestitureWasNotRequested, AttributeNotDefined,
    AttributeNotOwned, AttributeNotPublished, CallNotAllowedFromWithinCallback, ConnectionFailed,
    CouldNotCreateLogicalTimeFactory, CouldNotDecode, CouldNotEncode, CouldNotOpenFom = "CouldNotOpenFOM",
    CouldNotOpenMim = "CouldNotOpenMIM", DeletePrivilegeNotHeld,
    DesignatorIsHlaStandardMim = "DesignatorIsHLAstandardMIM", ErrorReadingFom = "ErrorReadingFOM",
    ErrorReadingMim = "ErrorReadingMIM", FederateAlreadyExecutionMember, FederateHandleNotKnown,
    FederateHasNotBegunSave, FederateInternalError, FederateIsExecutionMember, FederateNameAlreadyInUse,
    FederateNotExecutionMember, FederateOwnsAttributes,
    FederateServiceInvocationsAreBeingReportedViaMom = "FederateServiceInvocationsAreBeingReportedViaMOM",
    FederateUnableToUseTime, FederatesCurrentlyJoined, FederationExecutionAlreadyExists,
    FederationExecutionDoesNotExist, IllegalName, IllegalTimeArithmetic, InTimeAdvancingState,
    InconsistentFom = "InconsistentFOM", InteractionClassAlreadyBeingChanged, InteractionClassNotDefined,
    InteractionClassNotPublished, InteractionParameterNotDefined, InvalidAttributeHandle, InvalidCredentials,
    InvalidDimensionHandle, InvalidFom = "InvalidFOM", InvalidFederateHandle, InvalidInteractionClassHandle,
    InvalidLogicalTime, InvalidLogicalTimeInterval, InvalidLookahead, InvalidMim = "InvalidMIM",
    InvalidMessageRetractionHandle, InvalidObjectClassHandle, InvalidObjectInstanceHandle, InvalidOrderName,
    InvalidOrderType, InvalidParameterHandle, InvalidRangeBound, InvalidRegion, InvalidRegionContext,
    InvalidResignAction, InvalidServiceGroup, InvalidTransportationName, InvalidTransportationTypeHandle,
    InvalidUpdateRateDesignator, LogicalTimeAlreadyPassed, MessageCanNoLongerBeRetracted, NameNotFound, NameSetWasEmpty,
    NoAcquisitionPending, NotConnected, ObjectClassNotDefined, ObjectClassNotPublished, ObjectInstanceNameInUse,
    ObjectInstanceNameNotReserved, ObjectInstanceNotKnown, OwnershipAcquisitionPending,
    RtiInternalError = "RTIinternalError", RegionDoesNotContainSpecifiedDimension, RegionInUseForUpdateOrSubscription,
    RegionNotCreatedByThisFederate, ReportServiceInvocationsAreSubscribed, RequestForTimeConstrainedPending,
    RequestForTimeRegulationPending, RestoreInProgress, RestoreNotInProgress, RestoreNotRequested, SaveInProgress,
    SaveNotInProgress, SaveNotInitiated, SynchronizationPointLabelNotAnnounced, TimeConstrainedAlreadyEnabled,
    TimeConstrainedIsNotEnabled, TimeRegulationAlreadyEnabled, TimeRegulationIsNotEnabled, Unauthorized,
    UnsupportedCallbackModel,
}
