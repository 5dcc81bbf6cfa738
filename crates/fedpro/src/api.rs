//! The API that a federate uses above the protocol, which changes two things that the RTI sends.

use crate::{Call, ExceptionKind};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Api {
    #[default]
    Hla4,
    /// IEEE 1516-2010. There a handle's own encoding is an `HLAhandle`, with a count before the bytes, and
    /// FedProClient takes it as it comes. So a handle from the management model equals one from a service only if we
    /// send the count too.
    Evolved,
}

impl Api {
    /// What a `Connect` says. FedProClient puts it among the additional settings.
    pub fn of(call: &Call) -> Option<Self> {
        let Call::Connect { configuration, .. } = call else { return None };
        let settings = configuration.as_ref().map_or("", |configuration| &configuration.additional_settings);
        Some(if settings.contains("API.version=IEEE 1516-2010") { Self::Evolved } else { Self::Hla4 })
    }

    /// FedProClient renames some exceptions for 1516-2010 itself. These are the others.
    pub(crate) fn name_of(self, kind: ExceptionKind) -> &'static str {
        match (self, kind) {
            (Self::Hla4, _) => kind.name(),
            (_, ExceptionKind::InconsistentFom) => "InconsistentFDD",
            (_, ExceptionKind::InvalidTransportationTypeHandle) => "InvalidTransportationType",
            (_, ExceptionKind::InvalidFom) => ExceptionKind::ErrorReadingFom.name(),
            (_, ExceptionKind::InvalidMim) => ExceptionKind::ErrorReadingMim.name(),
            // Only the client for Java would rename the second.
            (_, ExceptionKind::InvalidCredentials | ExceptionKind::Unauthorized) => {
                ExceptionKind::ConnectionFailed.name()
            }
            (_, ExceptionKind::InvalidObjectInstanceHandle) => ExceptionKind::ObjectInstanceNotKnown.name(),
            _ => kind.name(),
        }
    }
}
