//! System exceptions, which are also this codec's errors.

use std::borrow::Cow;
use std::fmt;

use crate::{Decode, Encode, Reader, Writer};

pub type Result<T, E = SystemException> = std::result::Result<T, E>;

/// The vendor id of the minor codes that the standard defines.
const OMG_MINOR: u32 = 0x4f4d_0000;

macro_rules! faults {
    ($($fault:ident $name:literal,)*) => {
        /// The kinds of system exception.
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum Fault { $($fault,)* }

        impl Fault {
            /// As IDL spells it.
            pub fn name(self) -> &'static str {
                match self { $(Self::$fault => $name,)* }
            }

            fn named(name: &str) -> Self {
                match name { $($name => Self::$fault,)* _ => Self::Unknown }
            }
        }
    };
}

faults! {
    Unknown "UNKNOWN", BadParam "BAD_PARAM", NoMemory "NO_MEMORY", ImpLimit "IMP_LIMIT", CommFailure "COMM_FAILURE",
    InvObjref "INV_OBJREF", NoPermission "NO_PERMISSION", Internal "INTERNAL", Marshal "MARSHAL",
    Initialize "INITIALIZE", NoImplement "NO_IMPLEMENT", BadTypecode "BAD_TYPECODE", BadOperation "BAD_OPERATION",
    NoResources "NO_RESOURCES", NoResponse "NO_RESPONSE", PersistStore "PERSIST_STORE", BadInvOrder "BAD_INV_ORDER",
    Transient "TRANSIENT", FreeMem "FREE_MEM", InvIdent "INV_IDENT", InvFlag "INV_FLAG", IntfRepos "INTF_REPOS",
    BadContext "BAD_CONTEXT", ObjAdapter "OBJ_ADAPTER", DataConversion "DATA_CONVERSION",
    ObjectNotExist "OBJECT_NOT_EXIST", TransactionRequired "TRANSACTION_REQUIRED",
    TransactionRolledback "TRANSACTION_ROLLEDBACK", InvalidTransaction "INVALID_TRANSACTION", InvPolicy "INV_POLICY",
    CodesetIncompatible "CODESET_INCOMPATIBLE", Rebind "REBIND", Timeout "TIMEOUT",
    TransactionUnavailable "TRANSACTION_UNAVAILABLE", TransactionMode "TRANSACTION_MODE", BadQos "BAD_QOS",
}

/// Whether the operation had run when it failed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Completion {
    Yes,
    No,
    Maybe,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SystemException {
    pub kind: Fault,
    pub minor: u32,
    pub completion: Completion,
    /// For people. It is no part of the exception on the wire.
    pub reason: Cow<'static, str>,
}

impl Fault {
    #[cold]
    pub fn because(self, reason: impl Into<Cow<'static, str>>) -> SystemException {
        SystemException { kind: self, minor: 0, completion: Completion::No, reason: reason.into() }
    }
}

impl SystemException {
    /// With one of the standard's minor codes.
    pub fn with_minor(self, minor: u32) -> Self {
        Self { minor: OMG_MINOR | minor, ..self }
    }

    pub fn completed(self, completion: Completion) -> Self {
        Self { completion, ..self }
    }
}

#[cold]
pub(crate) fn malformed<T>(reason: impl Into<Cow<'static, str>>) -> Result<T> {
    Err(Fault::Marshal.because(reason))
}

impl fmt::Display for SystemException {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &*self.reason {
            "" => write!(f, "{} (minor code {:#x})", self.kind.name(), self.minor),
            reason => write!(f, "{}: {reason}", self.kind.name()),
        }
    }
}

impl std::error::Error for SystemException {}

impl Encode for SystemException {
    fn encode(&self, w: &mut Writer) {
        w.write(&format!("IDL:omg.org/CORBA/{}:1.0", self.kind.name()));
        w.write(&self.minor).write(&(self.completion as u32));
    }
}

impl Decode for SystemException {
    fn decode(r: &mut Reader<'_>) -> Result<Self> {
        let id = r.name()?;
        let kind = Fault::named(id.trim_start_matches("IDL:omg.org/CORBA/").trim_end_matches(":1.0"));
        let minor = r.read()?;
        let completion = match r.read::<u32>()? {
            0 => Completion::Yes,
            1 => Completion::No,
            _ => Completion::Maybe,
        };
        Ok(Self { kind, minor, completion, reason: Cow::Borrowed("") })
    }
}
