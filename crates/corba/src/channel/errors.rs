//! The services' own exceptions, and what the core's refusals become.

use trunkline_broker::BrokerError;
use trunkline_giop::{Fault, SystemException};

use crate::orb::Exception;

pub(super) const DISCONNECTED: &str = "IDL:omg.org/CosEventComm/Disconnected:1.0";
pub(super) const ALREADY_CONNECTED: &str = "IDL:omg.org/CosEventChannelAdmin/AlreadyConnected:1.0";
pub(super) const UNSUPPORTED_QOS: &str = "IDL:omg.org/CosNotification/UnsupportedQoS:1.0";
pub(super) const UNSUPPORTED_ADMIN: &str = "IDL:omg.org/CosNotification/UnsupportedAdmin:1.0";
pub(super) const INVALID_EVENT_TYPE: &str = "IDL:omg.org/CosNotifyComm/InvalidEventType:1.0";
pub(super) const FILTER_NOT_FOUND: &str = "IDL:omg.org/CosNotifyFilter/FilterNotFound:1.0";
pub(super) const ALREADY_ACTIVE: &str = "IDL:omg.org/CosNotifyChannelAdmin/ConnectionAlreadyActive:1.0";
pub(super) const ALREADY_INACTIVE: &str = "IDL:omg.org/CosNotifyChannelAdmin/ConnectionAlreadyInactive:1.0";
pub(super) const NOT_CONNECTED: &str = "IDL:omg.org/CosNotifyChannelAdmin/NotConnected:1.0";
pub(super) const ADMIN_NOT_FOUND: &str = "IDL:omg.org/CosNotifyChannelAdmin/AdminNotFound:1.0";
pub(super) const PROXY_NOT_FOUND: &str = "IDL:omg.org/CosNotifyChannelAdmin/ProxyNotFound:1.0";
pub(super) const CHANNEL_NOT_FOUND: &str = "IDL:omg.org/CosNotifyChannelAdmin/ChannelNotFound:1.0";
pub(super) const ADMIN_LIMIT_EXCEEDED: &str = "IDL:omg.org/CosNotifyChannelAdmin/AdminLimitExceeded:1.0";

pub(super) fn from_broker(error: BrokerError) -> SystemException {
    let fault = match &error {
        BrokerError::Denied { .. } => Fault::NoPermission,
        BrokerError::Full(_) | BrokerError::OverLimit { .. } | BrokerError::TooLarge { .. } => Fault::ImpLimit,
        error if error.is_out_of_room() => Fault::NoResources,
        BrokerError::Log(_) => Fault::PersistStore,
        _ => Fault::BadParam,
    };
    fault.because(error.to_string())
}

pub(super) fn gone() -> SystemException {
    Fault::ObjectNotExist.because("there is no such channel, admin, proxy or filter")
}

pub(super) fn no_such_operation() -> Exception {
    Fault::BadOperation.because("the object has no such operation").into()
}

pub(super) fn check_limit(what: &str, count: usize, max: usize) -> Result<(), SystemException> {
    if count > max { Err(Fault::ImpLimit.because(format!("{what} is above the limit of {max}"))) } else { Ok(()) }
}

/// What a failed call says of the client.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Failure {
    /// It says that it is disconnected.
    HasLeft,
    /// Its process answers, and has no such object.
    IsMissing,
    IsUnreachable,
    LacksOperation,
    /// It got the call, and could not deal with it.
    Refused,
}

impl Failure {
    pub fn of(exception: &Exception) -> Self {
        let Exception::System(SystemException { kind, .. }) = exception else {
            return if exception.is(DISCONNECTED) { Self::HasLeft } else { Self::Refused };
        };
        match kind {
            Fault::ObjectNotExist => Self::IsMissing,
            Fault::BadOperation | Fault::NoImplement => Self::LacksOperation,
            Fault::Transient
            | Fault::CommFailure
            | Fault::Timeout
            | Fault::NoResources
            | Fault::NoPermission
            | Fault::ObjAdapter => Self::IsUnreachable,
            _ => Self::Refused,
        }
    }
}
