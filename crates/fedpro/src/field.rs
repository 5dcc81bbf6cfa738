//! How Rust values stand for protobuf fields.

use bytes::Bytes;

use crate::protobuf::{DecodeError, Out, Raw, Result, put_bytes, put_double, put_nested, put_number};

/// What one occurrence of a field holds.
pub(crate) trait Value: Default {
    fn read(raw: Raw<'_>) -> Result<Self>;
    fn write(&self, number: u32, out: &mut Out<'_>);

    /// Whether only an overload that has this field can carry it.
    fn is_given(&self) -> bool {
        false
    }

    /// The value of an optional field that its overload leaves out, as protobuf does with empty values.
    fn absent() -> Result<Option<Self>> {
        Ok(Some(Self::default()))
    }
}

/// A field of a Rust type. The last of a message may stand for several on the wire, told apart by `part`.
pub(crate) trait Field {
    fn merge(&mut self, part: usize, raw: Raw<'_>) -> Result<()>;
    fn put(&self, number: u32, out: &mut Out<'_>);
    fn is_set(&self) -> bool;

    fn finish(&mut self) -> Result<()> {
        Ok(())
    }
}

impl<T: Value> Field for T {
    fn merge(&mut self, part: usize, raw: Raw<'_>) -> Result<()> {
        if part == 0 {
            *self = T::read(raw)?;
        }
        Ok(())
    }

    fn put(&self, number: u32, out: &mut Out<'_>) {
        self.write(number, out);
    }

    fn is_set(&self) -> bool {
        self.is_given()
    }
}

impl<T: Value> Field for Option<T> {
    fn merge(&mut self, part: usize, raw: Raw<'_>) -> Result<()> {
        if part == 0 {
            *self = Some(T::read(raw)?);
        }
        Ok(())
    }

    fn put(&self, number: u32, out: &mut Out<'_>) {
        if let Some(value) = self {
            value.write(number, out);
        }
    }

    fn is_set(&self) -> bool {
        self.is_some()
    }

    fn finish(&mut self) -> Result<()> {
        if self.is_none() {
            *self = T::absent()?;
        }
        Ok(())
    }
}

/// What the protocol lists in a message of its own, whose field 1 repeats.
pub(crate) trait Listed: Value {
    /// Whether an optional list that is left out is told from an empty one.
    const OPTIONAL: bool = false;
}

impl<T: Listed> Value for Vec<T> {
    fn read(raw: Raw<'_>) -> Result<Self> {
        let (mut reader, mut items) = (raw.delimited()?, Vec::new());
        while let Some((number, raw)) = reader.field()? {
            if number == 1 {
                items.push(T::read(raw)?);
            }
        }
        Ok(items)
    }

    fn write(&self, number: u32, out: &mut Out<'_>) {
        put_nested(number, out, |out| self.iter().for_each(|item| item.write(1, out)));
    }

    fn is_given(&self) -> bool {
        !self.is_empty()
    }

    fn absent() -> Result<Option<Self>> {
        Ok((!T::OPTIONAL).then(Vec::new))
    }
}

/// Names repeat in the message itself.
impl Field for Vec<String> {
    fn merge(&mut self, part: usize, raw: Raw<'_>) -> Result<()> {
        if part == 0 {
            self.push(String::read(raw)?);
        }
        Ok(())
    }

    fn put(&self, number: u32, out: &mut Out<'_>) {
        self.iter().for_each(|name| name.write(number, out));
    }

    fn is_set(&self) -> bool {
        !self.is_empty()
    }
}

impl<A: Value, B: Value> Value for (A, B) {
    fn read(raw: Raw<'_>) -> Result<Self> {
        let mut pair = Self::default();
        raw.delimited()?.fill(&mut [&mut pair.0, &mut pair.1])?;
        Ok(pair)
    }

    fn write(&self, number: u32, out: &mut Out<'_>) {
        put_nested(number, out, |out| {
            self.0.write(1, out);
            self.1.write(2, out);
        });
    }
}

impl<A: Value, B: Value> Listed for (A, B) {}

impl Value for String {
    fn read(raw: Raw<'_>) -> Result<Self> {
        str::from_utf8(raw.delimited()?.rest).map(str::to_owned).map_err(|_| DecodeError::Text)
    }

    fn write(&self, number: u32, out: &mut Out<'_>) {
        put_bytes(number, self.as_bytes(), out);
    }
}

impl Value for Bytes {
    fn read(raw: Raw<'_>) -> Result<Self> {
        raw.delimited().map(|reader| reader.frame.slice_ref(reader.rest))
    }

    fn write(&self, number: u32, out: &mut Out<'_>) {
        if !self.is_empty() {
            put_bytes(number, self, out);
        }
    }
}

impl Value for bool {
    fn read(raw: Raw<'_>) -> Result<Self> {
        raw.varint().map(|value| value != 0)
    }

    fn write(&self, number: u32, out: &mut Out<'_>) {
        put_number(number, u64::from(*self), out);
    }

    fn is_given(&self) -> bool {
        *self
    }
}

impl Value for u32 {
    fn read(raw: Raw<'_>) -> Result<Self> {
        raw.varint().map(|value| value as u32)
    }

    fn write(&self, number: u32, out: &mut Out<'_>) {
        put_number(number, u64::from(*self), out);
    }
}

impl Value for f64 {
    fn read(raw: Raw<'_>) -> Result<Self> {
        if let Raw::Fixed(bits) = raw { Ok(f64::from_bits(bits)) } else { Err(DecodeError::WireType) }
    }

    fn write(&self, number: u32, out: &mut Out<'_>) {
        put_double(number, *self, out);
    }
}
