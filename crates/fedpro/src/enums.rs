//! The protocol's enumerations. Each counts from 0 in the order given.

use serde::{Deserialize, Serialize};

use crate::field::Value;
use crate::protobuf::{DecodeError, Out, Raw, Result, put_number};

macro_rules! enums {
    ($($(#[$doc:meta])* $name:ident { $first:ident $(, $variant:ident)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub enum $name {
            #[default]
            $first,
            $($variant,)*
        }

        impl $name {
            /// Every value, in the standard's order.
            pub const ALL: &[Self] = &[Self::$first, $(Self::$variant),*];
        }

        impl Value for $name {
            fn read(raw: Raw<'_>) -> Result<Self> {
                let value = raw.varint()?;
                let known = usize::try_from(value).ok().and_then(|index| Self::ALL.get(index));
                known.copied().ok_or(DecodeError::Enumeration { name: stringify!($name), value })
            }

            fn write(&self, number: u32, out: &mut Out<'_>) {
                put_number(number, *self as u64, out);
            }
        }
    )*};
}

enums! {
    /// What becomes of the objects and attributes of a federate that resigns.
    ResignAction {
        UnconditionallyDivestAttributes, DeleteObjects, CancelPendingOwnershipAcquisitions, DeleteObjectsThenDivest,
        CancelThenDeleteThenDivest, NoAction
    }
    /// The order in which messages are delivered.
    OrderType { Receive, Timestamp }
    /// The standard's groups of services.
    ServiceGroup { Federation, Declaration, Object, Ownership, Time, DataDistribution, Support }
    /// Why a synchronisation point was not registered.
    SynchronizationPointFailureReason { LabelNotUnique, SetMemberNotJoined }
    /// Why a federation was not saved.
    SaveFailureReason {
        RtiUnableToSave, FederateReportedFailure, FederateResigned, RtiDetectedFailure, SaveTimeCannotBeHonored, Aborted
    }
    /// Why a federation was not restored.
    RestoreFailureReason { RtiUnableToRestore, FederateReportedFailure, FederateResigned, RtiDetectedFailure, Aborted }
    /// How far a federate has come in a save.
    SaveStatus { NoSaveInProgress, InstructedToSave, Saving, WaitingForFederationToSave }
    /// How far a federate has come in a restore.
    RestoreStatus {
        NoRestoreInProgress, RequestPending, WaitingForRestoreToBegin, PreparedToRestore, Restoring,
        WaitingForFederationToRestore
    }
    /// What the RTI did with the additional settings of a connection.
    AdditionalSettingsResult { Ignored, FailedToParse, Applied }
}
