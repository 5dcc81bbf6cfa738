//! The compound values in calls and callbacks.

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::field::{Field, Listed, Value};
use crate::protobuf::{DecodeError, Out, Raw, Result, put_bytes, put_message, put_nested};
use crate::*;

/// Attributes and their encoded values.
pub type AttributeValues = Vec<(AttributeHandle, Bytes)>;
/// Parameters and their encoded values.
pub type ParameterValues = Vec<(ParameterHandle, Bytes)>;
/// Sets of attributes, each with the regions that go with it.
pub type AttributeRegions = Vec<(Vec<AttributeHandle>, Vec<RegionHandle>)>;
/// The extent of a region with which a message was sent.
pub type ConveyedRegion = Vec<(DimensionHandle, RangeBounds)>;

impl Listed for ConveyedRegion {
    const OPTIONAL: bool = true;
}

macro_rules! records {
    ($($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $field:ident: $type:ty),* })*) => {$(
        $(#[$meta])*
        #[derive(Clone, Default, PartialEq, Eq)]
        pub struct $name {
            $($(#[$doc])* pub $field: $type,)*
        }

        impl Value for $name {
            fn read(raw: Raw<'_>) -> Result<Self> {
                let mut record = Self::default();
                raw.delimited()?.fill(&mut [$(&mut record.$field),*])?;
                Ok(record)
            }

            fn write(&self, number: u32, out: &mut Out<'_>) {
                put_message(number, &[$(&self.$field),*], out);
            }
        }

        impl Listed for $name {}
    )*};
}

records! {
    /// A range on a dimension, which holds `lower` and stops short of `upper`.
    #[derive(Copy, Debug, Hash, Serialize, Deserialize)]
    RangeBounds {
        /// The first value in it.
        lower: u32,
        /// The first value past it.
        upper: u32
    }
    /// What a federate says about the RTI that it wants.
    #[derive(Debug)]
    RtiConfiguration { name: String, address: String, additional_settings: String }
    /// What the RTI made of an [`RtiConfiguration`].
    #[derive(Debug)]
    ConfigurationResult {
        configuration_used: bool, address_used: bool, additional_settings: AdditionalSettingsResult, message: String
    }
    /// A federate's proof of who it is, such as `HLAplainTextPassword`.
    Credentials { kind: String, data: Bytes }
    /// A federation execution, and the name of its kind of time.
    #[derive(Debug)]
    FederationInformation {
        /// The name that it was created with.
        name: String,
        /// `HLAfloat64Time` or `HLAinteger64Time`.
        time_implementation: String
    }
    /// A joined federate.
    #[derive(Debug)]
    MemberInformation {
        /// Its name, which is unique in the federation.
        name: String,
        /// The type that it joined as.
        federate_type: String
    }
    /// How far a federate has come in a restore, and its handles before and after.
    #[derive(Copy, Debug)]
    FederateRestoreStatus {
        /// The handle that it has.
        before: FederateHandle,
        /// The handle that it will have.
        after: FederateHandle,
        /// How far it has come.
        status: RestoreStatus
    }
    /// A federate's handle, and the name of the federation's kind of time.
    #[derive(Debug)]
    Joined {
        /// What the federation calls it.
        federate: FederateHandle,
        /// `HLAfloat64Time` or `HLAinteger64Time`.
        time_implementation: String
    }
}

impl std::fmt::Debug for Credentials {
    /// Leaves out the secret.
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Credentials").field("kind", &self.kind).finish_non_exhaustive()
    }
}

/// A module of an object model, as a federate hands it over.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FomModule {
    /// The text of a file.
    File {
        /// What errors call it.
        name: String,
        /// Its XML.
        content: Bytes,
    },
    /// A ZIP archive that holds the file.
    Compressed(Bytes),
    /// Where the RTI may find it.
    Url(String),
}

impl Default for FomModule {
    fn default() -> Self {
        Self::File { name: String::new(), content: Bytes::new() }
    }
}

impl Value for FomModule {
    fn read(raw: Raw<'_>) -> Result<Self> {
        match raw.delimited()?.field()? {
            Some((1, raw)) => Value::read(raw).map(|(name, content)| Self::File { name, content }),
            Some((2, raw)) => Value::read(raw).map(Self::Compressed),
            Some((3, raw)) => Value::read(raw).map(Self::Url),
            _ => Ok(Self::default()),
        }
    }

    fn write(&self, number: u32, out: &mut Out<'_>) {
        put_nested(number, out, |out| match self {
            Self::File { name, content } => put_message(1, &[name, content], out),
            Self::Compressed(archive) => put_bytes(2, archive, out),
            Self::Url(url) => url.write(3, out),
        });
    }
}

impl Listed for FomModule {}

/// The time of a received message, and what goes with it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Timestamp {
    /// The time that the sender gave.
    pub time: LogicalTime,
    /// The order in which it was sent.
    pub sent_order: OrderType,
    /// The order in which it is delivered.
    pub received_order: OrderType,
    /// Given if the message was sent in timestamp order.
    pub retraction: Option<MessageRetractionHandle>,
}

/// The last four fields of a callback.
impl Field for Option<Timestamp> {
    fn merge(&mut self, part: usize, raw: Raw<'_>) -> Result<()> {
        let stamp = self.get_or_insert_default();
        match part {
            0 => stamp.time.merge(0, raw),
            1 => stamp.sent_order.merge(0, raw),
            2 => stamp.received_order.merge(0, raw),
            3 => stamp.retraction.merge(0, raw),
            _ => Ok(()),
        }
    }

    fn put(&self, number: u32, out: &mut Out<'_>) {
        if let Some(stamp) = self {
            stamp.time.put(number, out);
            stamp.sent_order.put(number + 1, out);
            stamp.received_order.put(number + 2, out);
            stamp.retraction.put(number + 3, out);
        }
    }

    fn is_set(&self) -> bool {
        self.is_some()
    }

    fn finish(&mut self) -> Result<()> {
        self.map(drop).ok_or(DecodeError::Time(0))
    }
}
