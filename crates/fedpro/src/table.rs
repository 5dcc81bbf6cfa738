//! Turns a table of services into an enum and its codec.

use crate::ServiceGroup;

/// The number of one overload of a service on the wire. A reply repeats that of its call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Form(pub u32);

impl Form {
    /// The group of the call with this number.
    pub fn group(self) -> ServiceGroup {
        match self.0 {
            ..=34 => ServiceGroup::Federation,
            35..=55 => ServiceGroup::Declaration,
            56..=77 => ServiceGroup::Object,
            78..=88 => ServiceGroup::Ownership,
            89..=108 => ServiceGroup::Time,
            109..=123 => ServiceGroup::DataDistribution,
            124.. => ServiceGroup::Support,
        }
    }
}

/// A row of a table.
#[derive(Clone, Copy, Debug)]
pub struct Service {
    pub name: &'static str,
    pub forms: &'static [Form],
}

/// A row is a variant, then its overloads. An overload is its number, the fields that it carries, in the order of
/// their protobuf numbers, and after `+` a flag that it stands for. Encoding takes the first that loses nothing.
macro_rules! services {
    (
        $(#[$meta:meta])* $enum:ident;
        $(
            $(#[$doc:meta])* $name:ident $({ $($field:ident: $type:ty),* })?
            = $($number:literal ($($carried:ident)*) $(+ $flag:ident)?)|+;
        )*
    ) => {
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq)]
        pub enum $enum {
            $($(#[$doc])* $name $({ $($field: $type),* })?,)*
        }

        impl $enum {
            #[doc(hidden)]
            pub const SERVICES: &[$crate::Service] =
                &[$($crate::Service { name: stringify!($name), forms: &[$($crate::Form($number)),+] }),*];

            /// The name of the variant.
            pub fn name(&self) -> &'static str {
                match self {
                    $(Self::$name { .. } => stringify!($name),)*
                }
            }

            /// Appends the protobuf message.
            #[doc(hidden)]
            pub fn encode(&self, out: &mut Vec<u8>) -> $crate::Form {
                self.encode_for($crate::Api::Hla4, out)
            }

            #[doc(hidden)]
            pub fn encode_for(&self, api: $crate::Api, bytes: &mut Vec<u8>) -> $crate::Form {
                use $crate::field::Field;
                let out = &mut $crate::protobuf::Out { bytes, api };
                match self {
                    $(Self::$name $({ $($field),* })? => {
                        let set = 0 $($(+ u8::from($field.is_set()))*)?;
                        $(if set == 0 $(+ u8::from($carried.is_set()))* $(+ u8::from(*$flag))? {
                            $crate::protobuf::put_message($number, &[$($carried),*], out);
                            return $crate::Form($number);
                        })+
                        unreachable!("the last overload of {} carries every field", stringify!($name))
                    })*
                }
            }

            #[allow(clippy::manual_range_patterns)]
            fn read(number: u32, body: $crate::protobuf::Reader<'_>) -> Result<Self, $crate::DecodeError> {
                match number {
                    // A closure for each, or an unoptimised build would keep the fields of all on the stack.
                    $($($number)|+ => (|| {
                        $($(let mut $field = <$type>::default();)*)?
                        $(if number == $number {
                            body.fill(&mut [$(&mut $carried),*])?;
                            $($flag = true;)?
                        })+
                        Ok(Self::$name $({ $($field),* })?)
                    })(),)*
                    _ => Err($crate::DecodeError::UnknownService(number)),
                }
            }
        }
    };
}

pub(crate) use services;
