//! How a structure's fields are described once, for both directions and both encodings.

use trunkline_message::DecodeError;

use crate::input::Input;
use crate::output::Output;

/// A value that travels with no type code: a number, a string, or the fields of a structure.
pub(crate) trait Plain<'a>: Sized {
    fn read(input: &mut Input<'a, '_>, field: &'static str) -> Result<Self, DecodeError>;
    fn write(&self, output: &mut Output<'_>);
}

/// A structure that travels behind its type code.
pub(crate) trait Object<'a>: Sized {
    fn code(&self) -> u8;
    /// Reads the fields, or fails if `code` is not one of this type's.
    fn read_as(code: u8, input: &mut Input<'a, '_>, field: &'static str) -> Result<Self, DecodeError>;
    fn write_fields(&self, output: &mut Output<'_>);
}

#[cold]
pub(crate) fn unknown_code(field: &'static str, code: u8) -> DecodeError {
    DecodeError::UnknownCode { field, code: code.into() }
}

/// Whether the type's fields follow a command id and a response-required flag.
pub(crate) fn is_command(code: u8) -> bool {
    matches!(code, 2..=34 | 65 | 90 | 92)
}

/// Whether Java's class is `MarshallAware`, which costs a flag when it is nested in the tight encoding.
pub(crate) fn is_marshal_aware(code: u8) -> bool {
    matches!(code, 1 | 23..=29)
}

/// Declares structures whose fields travel in the order given, as `name: Type = how` or `name: Type = how in VERSIONS`.
///
/// `how` names a method of both `Input` and `Output`. Outside its versions a field is left at its default.
/// `struct Name = CODE` also gives the type code.
macro_rules! structures {
    ($(
        $(#[$meta:meta])*
        struct $name:ident $(<$life:lifetime>)? $(= $code:literal)? {
            $($(#[$field_meta:meta])* $field:ident: $type:ty = $how:ident $(in $versions:expr)?,)*
        }
    )*) => {$(
        $(#[$meta])*
        #[derive(Debug, Clone, Default)]
        pub struct $name $(<$life>)? {
            $($(#[$field_meta])* pub $field: $type,)*
        }

        impl<'a> $crate::structure::Plain<'a> for $name $(<$life>)? {
            #[inline]
            fn read(
                _input: &mut $crate::input::Input<'a, '_>,
                _: &'static str,
            ) -> Result<Self, trunkline_message::DecodeError> {
                Ok(Self {$(
                    $field: if true $(&& ($versions).contains(&_input.version()))? {
                        _input.$how(concat!(stringify!($name), ".", stringify!($field)))?
                    } else {
                        Default::default()
                    },
                )*})
            }

            #[inline]
            fn write(&self, _output: &mut $crate::output::Output<'_>) {
                $(if true $(&& ($versions).contains(&_output.version()))? {
                    _output.$how(&self.$field);
                })*
            }
        }

        structures!(@code [$name $(<$life>)?] $($code)?);
    )*};
    (@code [$type:ty]) => {};
    (@code [$type:ty] $code:literal) => {
        impl<'a> $crate::structure::Object<'a> for $type {
            fn code(&self) -> u8 {
                $code
            }

            #[inline]
            fn read_as(
                code: u8,
                input: &mut $crate::input::Input<'a, '_>,
                field: &'static str,
            ) -> Result<Self, trunkline_message::DecodeError> {
                if code == $code { input.plain(field) } else { Err($crate::structure::unknown_code(field, code)) }
            }

            #[inline]
            fn write_fields(&self, output: &mut $crate::output::Output<'_>) {
                output.plain(self);
            }
        }
    };
}

/// Declares an enum of structures, told apart by their type codes.
macro_rules! choice {
    (
        $(#[$meta:meta])*
        enum $name:ident $(<$life:lifetime>)? { $($variant:ident($type:ty) = $codes:pat,)* }
    ) => {
        $(#[$meta])*
        #[derive(Debug, Clone, PartialEq)]
        pub enum $name $(<$life>)? {
            $($variant($type),)*
        }

        impl<'a> $crate::structure::Object<'a> for $name $(<$life>)? {
            #[inline]
            fn code(&self) -> u8 {
                match self {
                    $(Self::$variant(inner) => $crate::structure::Object::code(inner),)*
                }
            }

            #[inline]
            fn read_as(
                code: u8,
                input: &mut $crate::input::Input<'a, '_>,
                field: &'static str,
            ) -> Result<Self, trunkline_message::DecodeError> {
                match code {
                    $($codes => $crate::structure::Object::read_as(code, input, field).map(Self::$variant),)*
                    _ => Err($crate::structure::unknown_code(field, code)),
                }
            }

            #[inline]
            fn write_fields(&self, output: &mut $crate::output::Output<'_>) {
                match self {
                    $(Self::$variant(inner) => $crate::structure::Object::write_fields(inner, output),)*
                }
            }
        }

        choice!(@from [$name $(<$life>)?] $($variant($type))*);
    };
    (@from [$name:ty] $($variant:ident($type:ty))*) => {$(
        impl<'a> From<$type> for $name {
            #[inline]
            fn from(inner: $type) -> Self {
                Self::$variant(inner)
            }
        }
    )*};
}

/// Declares enums that travel as one byte.
macro_rules! byte_enums {
    ($($(#[$meta:meta])* enum $name:ident { $($(#[$variant_meta:meta])* $variant:ident = $code:literal,)* })*) => {$(
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
        pub enum $name {
            $($(#[$variant_meta])* $variant = $code,)*
        }

        impl $name {
            #[inline]
            pub(crate) fn from_code(code: u8, field: &'static str) -> Result<Self, trunkline_message::DecodeError> {
                match code {
                    $($code => Ok(Self::$variant),)*
                    _ => Err($crate::structure::unknown_code(field, code)),
                }
            }
        }

        impl $crate::structure::Plain<'_> for $name {
            #[inline]
            fn read(
                input: &mut $crate::input::Input<'_, '_>,
                field: &'static str,
            ) -> Result<Self, trunkline_message::DecodeError> {
                Self::from_code(input.reader.u8(field)?, field)
            }

            #[inline]
            fn write(&self, output: &mut $crate::output::Output<'_>) {
                output.raw(&[*self as u8]);
            }
        }
    )*};
}

impl<'a, T: Object<'a>> Object<'a> for Box<T> {
    fn code(&self) -> u8 {
        T::code(self)
    }

    fn read_as(code: u8, input: &mut Input<'a, '_>, field: &'static str) -> Result<Self, DecodeError> {
        T::read_as(code, input, field).map(Box::new)
    }

    fn write_fields(&self, output: &mut Output<'_>) {
        T::write_fields(self, output);
    }
}
