//! Logical times. Both standard kinds have eight bytes, and only the federation knows which kind it uses.

use serde::{Deserialize, Serialize};

use crate::field::Value;
use crate::protobuf::{DecodeError, Out, Raw, Result, put_wrapped, read_wrapped};

macro_rules! times {
    ($($(#[$doc:meta])* $name:ident, $error:path;)*) => {$(
        $(#[$doc])*
        ///
        /// Make and read it as an integer in a federation with `HLAinteger64Time`, and as a float in one with
        /// `HLAfloat64Time`. Values of one kind that are not negative compare as their numbers do.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(u64);

        impl $name {
            /// Zero, in both kinds of time.
            pub const ZERO: Self = Self(0);

            /// A value for `HLAinteger64Time`.
            pub const fn integer(value: i64) -> Self {
                Self(value as u64)
            }

            /// A value for `HLAfloat64Time`.
            pub const fn float(value: f64) -> Self {
                Self(value.to_bits())
            }

            /// The number, in a federation with `HLAinteger64Time`.
            pub const fn as_integer(self) -> i64 {
                self.0 as i64
            }

            /// The number, in a federation with `HLAfloat64Time`.
            pub const fn as_float(self) -> f64 {
                f64::from_bits(self.0)
            }

            /// The standard encoding.
            pub const fn to_bytes(self) -> [u8; 8] {
                self.0.to_be_bytes()
            }

            /// Reads the standard encoding.
            pub const fn from_bytes(bytes: [u8; 8]) -> Self {
                Self(u64::from_be_bytes(bytes))
            }
        }

        impl Value for $name {
            fn read(raw: Raw<'_>) -> Result<Self> {
                let bytes = read_wrapped(raw)?;
                bytes.try_into().map(Self::from_bytes).map_err(|_| $error(bytes.len()))
            }

            fn write(&self, number: u32, out: &mut Out<'_>) {
                put_wrapped(number, &self.to_bytes(), out);
            }

            fn absent() -> Result<Option<Self>> {
                Err($error(0))
            }
        }
    )*};
}

times! {
    /// A point on the federation's time axis.
    LogicalTime, DecodeError::Time;
    /// A distance on the federation's time axis.
    LogicalTimeInterval, DecodeError::Interval;
}
