//! `any`: a TypeCode, and a value that stays serialized.
//!
//! A value is checked once, as it is copied into the stored syntax. From there it is copied byte for byte to a peer
//! for which the bytes mean the same, and value by value to the others.

mod copy;
mod from_json;
mod scalar;
mod to_json;
mod value_types;
mod view;
mod zero;

use std::fmt;
use std::sync::Arc;

pub use scalar::Scalar;
pub use view::View;

use self::copy::Copier;
use crate::limits::steps_for;
use crate::reader::too_much_work;
use crate::writer::Needs;
use crate::{Decode, Encode, Reader, Result, TypeCode, Writer};

/// Cheap to clone.
#[derive(Clone, PartialEq)]
pub struct Any(Arc<Stored>);

#[derive(PartialEq)]
struct Stored {
    bytes: Vec<u8>,
    type_code: TypeCode,
    needs: Needs,
}

impl Any {
    /// The caller vouches that the value has this type.
    pub fn new(type_code: TypeCode, value: &(impl Encode + ?Sized)) -> Self {
        let mut writer = Writer::stored();
        writer.write(value);
        Self::written(type_code, writer)
    }

    fn written(type_code: TypeCode, writer: Writer) -> Self {
        Self(Arc::new(Stored { type_code, needs: writer.needs(), bytes: writer.into_bytes() }))
    }

    /// Reads a value that comes without its TypeCode, such as an argument.
    pub fn read_as(type_code: TypeCode, r: &mut Reader<'_>) -> Result<Self> {
        let (mut writer, steps_before) = (Writer::stored(), r.steps_left());
        Copier::to(&mut writer).copy(&type_code, r)?;
        // It must be as readable alone as it was in a large message.
        if steps_before - r.steps_left() > steps_for(writer.position()) {
            return Err(too_much_work());
        }
        Ok(Self::written(type_code, writer))
    }

    /// Writes the value without its TypeCode.
    pub fn write_value(&self, w: &mut Writer) {
        if !w.try_copy(&self.0.bytes, self.0.needs)
            && let Err(fault) = Copier::to(w).copy(&self.0.type_code, &mut self.reader())
        {
            w.fail(fault);
        }
    }

    pub fn type_code(&self) -> &TypeCode {
        &self.0.type_code
    }

    fn reader(&self) -> Reader<'_> {
        Reader::stored(&self.0.bytes)
    }

    /// The value, for a caller that has checked its type.
    pub fn get<T: Decode>(&self) -> Result<T> {
        self.reader().read()
    }

    /// That of the value alone.
    pub fn size_bytes(&self) -> usize {
        self.0.bytes.len()
    }

    pub fn view(&self) -> View<'_> {
        View::new(self.0.type_code.clone(), self.reader())
    }

    /// Looks through aliases, boxes and nested anys.
    pub fn scalar(&self) -> Option<Scalar<'_>> {
        self.view().scalar()
    }
}

impl Default for Any {
    fn default() -> Self {
        Self::written(TypeCode::NULL, Writer::new(crate::Syntax::STORED))
    }
}

impl Decode for Any {
    fn decode(r: &mut Reader<'_>) -> Result<Self> {
        Self::read_as(r.read()?, r)
    }
}

impl Encode for Any {
    fn encode(&self, w: &mut Writer) {
        self.write_value(w.write(&self.0.type_code));
    }
}

impl fmt::Debug for Any {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} {}", self.0.type_code, self.to_json())
    }
}

macro_rules! conversions {
    ($($rust:ty => $idl:ident),*) => {$(
        impl From<$rust> for Any {
            fn from(value: $rust) -> Self {
                Self::new(TypeCode::$idl, &value)
            }
        }
    )*};
}

conversions!(
    bool => BOOLEAN, u8 => OCTET, i16 => SHORT, u16 => USHORT, i32 => LONG, u32 => ULONG, i64 => LONGLONG,
    u64 => ULONGLONG, f32 => FLOAT, f64 => DOUBLE, &str => STRING
);
