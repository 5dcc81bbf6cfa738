//! Handles. The protocol leaves their bytes to the RTI: ours are big-endian numbers, and 0 names nothing.

use serde::{Deserialize, Serialize};

use crate::Api;
use crate::field::{Listed, Value};
use crate::protobuf::{Out, Raw, Result, put_wrapped, read_wrapped};

macro_rules! handles {
    ($($(#[$doc:meta])* $name:ident($number:ty) $(counted: $is_counted:literal)?;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(pub $number);

        impl $name {
            /// The handle as federates pass it to one another.
            pub fn to_bytes(self) -> [u8; size_of::<$number>()] {
                self.0.to_be_bytes()
            }

            /// Also takes them after their count, as in an `HLAhandle`. Anything else gives the handle 0, which every
            /// service refuses.
            pub fn from_bytes(bytes: &[u8]) -> Self {
                let count = (size_of::<$number>() as u32).to_be_bytes();
                let counted = bytes.strip_prefix(&count).filter(|rest| rest.len() == size_of::<$number>());
                Self(counted.unwrap_or(bytes).try_into().map_or(0, <$number>::from_be_bytes))
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.0.fmt(formatter)
            }
        }

        impl Value for $name {
            fn read(raw: Raw<'_>) -> Result<Self> {
                read_wrapped(raw).map(Self::from_bytes)
            }

            fn write(&self, number: u32, out: &mut Out<'_>) {
                let mut counted = [0; 4 + size_of::<$number>()];
                counted[3] = size_of::<$number>() as u8;
                counted[4..].copy_from_slice(&self.to_bytes());
                let is_counted = out.api == Api::Evolved $(&& $is_counted)?;
                put_wrapped(number, &counted[if is_counted { 0 } else { 4 }..], out);
            }
        }

        impl Listed for $name {}
    )*};
}

handles! {
    /// Names a joined federate.
    FederateHandle(u32);
    /// Names an object class.
    ObjectClassHandle(u32);
    /// Names an attribute of an object class and of its subclasses.
    AttributeHandle(u32);
    /// Names an interaction class.
    InteractionClassHandle(u32);
    /// Names a parameter of an interaction class and of its subclasses.
    ParameterHandle(u32);
    /// Names a dimension.
    DimensionHandle(u32);
    /// Names a transportation type.
    // FedProClient has the bare numbers of the two standard ones built in.
    TransportationTypeHandle(u32) counted: false;
    /// Names an object instance.
    ObjectInstanceHandle(u64);
    /// Names a region.
    RegionHandle(u64);
    /// Names a message that was sent in timestamp order.
    MessageRetractionHandle(u64);
}
