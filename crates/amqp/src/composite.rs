//! Composite types (1.4): described lists whose fields have names, and the macros that declare them.

use trunkline_message::DecodeError;

use crate::value::invalid;
use crate::{Encoded, Put, Value};

/// A described list that the standard defines.
pub trait Composite<'a>: Sized {
    const CODE: u64;

    /// Reads the fields of a value whose descriptor is [`Self::CODE`]. Fields of later versions are ignored.
    fn decode(list: Encoded<'a>) -> Result<Self, DecodeError>;

    /// Writes the descriptor and the fields, leaving out absent ones at the end.
    fn encode(&self, out: &mut Vec<u8>);
}

pub(crate) trait Field<'a>: Sized {
    /// `None` if the value has another type.
    fn read(value: Encoded<'a>) -> Result<Option<Self>, DecodeError>;

    fn write(&self, out: &mut Vec<u8>);

    /// What null means; `None` for a mandatory field.
    fn absent() -> Option<Self> {
        None
    }

    fn is_absent(&self) -> bool {
        false
    }
}

#[inline]
pub(crate) fn read_field<'a, T: Field<'a>>(
    item: Option<Result<Encoded<'a>, DecodeError>>,
    name: &'static str,
) -> Result<T, DecodeError> {
    match item.transpose()? {
        Some(value) if !value.is_null() => T::read(value)?.ok_or(invalid(name, "it has the wrong type or range")),
        _ => T::absent().ok_or(invalid(name, "it is mandatory")),
    }
}

macro_rules! composite {
    ($(#[$meta:meta])* $code:ident $name:ident $(<$life:lifetime>)? { $($(#[$doc:meta])* $field:ident: $type:ty),* $(,)? }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, Default, PartialEq)]
        pub struct $name $(<$life>)? { $($(#[$doc])* pub $field: $type),* }

        // A type with no fields uses neither its items nor its output.
        #[allow(unused_mut, unused_variables)]
        impl<'a> $crate::Composite<'a> for $name $(<$life>)? {
            const CODE: u64 = $crate::descriptor::$code;

            #[inline]
            fn decode(list: $crate::Encoded<'a>) -> Result<Self, trunkline_message::DecodeError> {
                if !list.is_list() {
                    return Err($crate::value::invalid(stringify!($name), "it is not a list"));
                }
                let mut items = list.items()?;
                Ok(Self {
                    $($field: $crate::composite::read_field(
                        items.next(),
                        concat!(stringify!($name), ".", stringify!($field)),
                    )?),*
                })
            }

            #[inline]
            fn encode(&self, out: &mut Vec<u8>) {
                $crate::Put::put_descriptor(out, Self::CODE);
                $crate::Put::put_list(out, |out| {
                    let mut fields = $crate::composite::FieldWriter::default();
                    $(fields.write(&self.$field, out);)*
                    fields.count
                });
            }
        }

        impl<'a> $crate::composite::Field<'a> for $name $(<$life>)? {
            #[inline]
            fn read(value: $crate::Encoded<'a>) -> Result<Option<Self>, trunkline_message::DecodeError> {
                use $crate::Composite;
                (value.descriptor() == Some(Self::CODE)).then(|| Self::decode(value)).transpose()
            }

            #[inline]
            fn write(&self, out: &mut Vec<u8>) {
                $crate::Composite::encode(self, out);
            }
        }
    };
}

/// A field that holds one of several composites.
macro_rules! choice {
    ($(#[$meta:meta])* $name:ident { $($variant:ident($type:ty)),* $(,)? }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, PartialEq)]
        pub enum $name<'a> { $($variant($type)),* }

        impl<'a> $crate::composite::Field<'a> for $name<'a> {
            #[inline]
            fn read(value: $crate::Encoded<'a>) -> Result<Option<Self>, trunkline_message::DecodeError> {
                $(if let Some(found) = <$type>::read(value)? {
                    return Ok(Some(Self::$variant(found)));
                })*
                Ok(None)
            }

            #[inline]
            fn write(&self, out: &mut Vec<u8>) {
                match self { $(Self::$variant(inner) => inner.write(out)),* }
            }
        }
    };
}

pub(crate) use {choice, composite};

/// Writes nulls only once a later field needs them.
#[derive(Default)]
pub(crate) struct FieldWriter {
    pub count: usize,
    nulls_owed: usize,
}

impl FieldWriter {
    #[inline]
    pub fn write<'a>(&mut self, field: &impl Field<'a>, out: &mut Vec<u8>) {
        if field.is_absent() {
            self.nulls_owed += 1;
            return;
        }
        (0..self.nulls_owed).for_each(|_| out.put_null());
        field.write(out);
        self.count += std::mem::take(&mut self.nulls_owed) + 1;
    }
}

impl<'a, T: Field<'a>> Field<'a> for Option<T> {
    #[inline]
    fn read(value: Encoded<'a>) -> Result<Option<Self>, DecodeError> {
        Ok(T::read(value)?.map(Some))
    }

    #[inline]
    fn write(&self, out: &mut Vec<u8>) {
        match self {
            Some(value) => value.write(out),
            None => out.put_null(),
        }
    }

    fn absent() -> Option<Self> {
        Some(None)
    }

    fn is_absent(&self) -> bool {
        self.is_none()
    }
}

/// False unless given.
impl Field<'_> for bool {
    #[inline]
    fn read(value: Encoded<'_>) -> Result<Option<Self>, DecodeError> {
        Ok(value.boolean())
    }

    #[inline]
    fn write(&self, out: &mut Vec<u8>) {
        out.put_bool(*self);
    }

    fn absent() -> Option<Self> {
        Some(false)
    }

    fn is_absent(&self) -> bool {
        !self
    }
}

macro_rules! simple_fields {
    ($($type:ty: |$value:ident| $read:expr, |$own:ident, $out:ident| $write:expr;)*) => {$(
        impl<'a> Field<'a> for $type {
            #[inline]
            fn read($value: Encoded<'a>) -> Result<Option<Self>, DecodeError> {
                Ok($read)
            }

            #[inline]
            fn write(&self, $out: &mut Vec<u8>) {
                let $own = *self;
                $write
            }
        }
    )*};
}

#[inline]
fn narrowed<T: TryFrom<u64>>(value: Encoded<'_>) -> Option<T> {
    value.unsigned()?.try_into().ok()
}

simple_fields! {
    u8: |value| narrowed(value), |number, out| out.put_fixed(0x50, &[number]);
    u16: |value| narrowed(value), |number, out| out.put_fixed(0x60, &number.to_be_bytes());
    u32: |value| narrowed(value), |number, out| out.put_uint(number);
    u64: |value| value.unsigned(), |number, out| out.put_ulong(number);
    Timestamp: |value| value.integer().map(Timestamp), |time, out| out.put_fixed(0x83, &time.0.to_be_bytes());
    &'a str: |value| value.text(), |text, out| out.put_string(text);
    Symbol<'a>: |value| value.text().map(Symbol), |symbol, out| out.put_symbol(symbol.0);
    &'a [u8]: |value| value.binary(), |bytes, out| out.put_binary(bytes);
    Encoded<'a>: |value| Some(value), |value, out| value.write(out);
}

/// Milliseconds since 1970.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Timestamp(pub i64);

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Symbol<'a>(pub &'a str);

/// A field of any number of symbols: null, one symbol, or an array.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Symbols<'a> {
    Received(Encoded<'a>),
    Listed(&'a [&'a str]),
}

impl Default for Symbols<'_> {
    fn default() -> Self {
        Self::Listed(&[])
    }
}

impl<'a> Symbols<'a> {
    pub fn iter(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let (listed, single, array) = match *self {
            Self::Listed(names) => (names, None, None),
            Self::Received(value) => (&[][..], value.text(), value.items().ok().filter(|_| value.code >= 0xc0)),
        };
        let members = array.into_iter().flatten().map_while(|item| item.ok()?.text());
        listed.iter().copied().chain(single).chain(members)
    }

    pub fn contains(&self, name: &str) -> bool {
        self.iter().any(|member| member == name)
    }
}

impl<'a> Field<'a> for Symbols<'a> {
    fn read(value: Encoded<'a>) -> Result<Option<Self>, DecodeError> {
        // A list is not legal here, but some clients send one.
        let fits = matches!(value.value()?, Value::Symbol(_) | Value::String(_) | Value::Array(_) | Value::List(_));
        Ok(fits.then_some(Self::Received(value)))
    }

    fn write(&self, out: &mut Vec<u8>) {
        match self {
            Self::Received(value) => value.write(out),
            Self::Listed(names) => out.put_symbols(names),
        }
    }

    fn absent() -> Option<Self> {
        Some(Self::default())
    }

    fn is_absent(&self) -> bool {
        matches!(self, Self::Listed([]))
    }
}
