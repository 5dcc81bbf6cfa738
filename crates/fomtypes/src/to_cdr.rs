//! From the HLA encodings (IEEE 1516.2, 4.13.9) to XCDR2.

use trunkline_fom::{ArrayEncoding, Basic, VariantEncoding};
use trunkline_types::Encoder;

use crate::Misfit;
use crate::shape::{COUNT, Form, Scalar, Shape, Variant, View, element_count, is_delimited};

type Result<T> = std::result::Result<T, Misfit>;

pub fn convert(shape: &Shape, bytes: &[u8], cdr: &mut Encoder<'_>) -> Result<()> {
    let mut reader = Reader { bytes, at: 0 };
    reader.value(shape, cdr, false)?;
    // Encoders differ in whether they pad at the end. Any more shows that the sender meant another type.
    match bytes.len() > reader.at.next_multiple_of(shape.boundary) {
        true => Err(Misfit(format!("it has {} bytes, of which its type uses {}", bytes.len(), reader.at))),
        false => Ok(()),
    }
}

#[derive(Clone, Copy)]
struct Reader<'a> {
    bytes: &'a [u8],
    /// May be past the end, by padding that nothing follows.
    at: usize,
}

impl<'a> Reader<'a> {
    fn align(&mut self, boundary: usize) {
        self.at = self.at.next_multiple_of(boundary);
    }

    fn remaining(&self) -> usize {
        self.bytes.len().saturating_sub(self.at)
    }

    fn take(&mut self, count: usize) -> Result<&'a [u8]> {
        if count > self.remaining() {
            return Err(Misfit(format!("its {} bytes are too few for its type", self.bytes.len())));
        }
        self.at += count;
        Ok(self.bytes.get(self.at - count..self.at).unwrap_or_default())
    }

    fn bits(&mut self, basic: Basic) -> Result<u64> {
        self.align(basic.size_bytes.into());
        Ok(number(self.take(basic.size_bytes.into())?, basic))
    }

    fn scalar(&mut self, scalar: &Scalar, cdr: &mut Encoder<'_>) -> Result<u64> {
        let mut bits = self.bits(scalar.basic)?;
        match &scalar.view {
            View::Boolean => bits = u64::from(bits != 0),
            View::Enumeration(known) if known.1.binary_search(&(bits as i64)).is_err() => {
                return Err(Misfit(format!("{bits} is no value of {}", known.0)));
            }
            _ => {}
        }
        cdr.bits(bits, scalar.cdr_bytes());
        Ok(bits)
    }

    fn value(&mut self, shape: &Shape, cdr: &mut Encoder<'_>, is_in_fixed_array: bool) -> Result<()> {
        self.align(shape.boundary);
        let pending = shape.is_aggregate().then(|| cdr.begin_delimited()).transpose()?;
        match &shape.form {
            Form::Scalar(scalar) => _ = self.scalar(scalar, cdr)?,
            Form::Text { unit, encoding } => cdr.string(&self.text(*unit, encoding)?, None)?,
            Form::Array { element, encoding } => self.array(element, encoding, cdr, is_in_fixed_array)?,
            Form::Padding(bytes) => self.align(*bytes),
            Form::Record(fields) => fields.iter().try_for_each(|field| self.value(field, cdr, false))?,
            Form::Variant(variant) => self.variant(variant, cdr)?,
        }
        Ok(pending.map_or(Ok(()), |pending| cdr.end(pending))?)
    }

    fn text(&mut self, unit: Basic, encoding: &ArrayEncoding) -> Result<String> {
        let width = usize::from(unit.size_bytes);
        let count = match encoding {
            ArrayEncoding::Fixed(sizes) => element_count(sizes),
            ArrayEncoding::Variable => self.bits(COUNT)? as usize,
            ArrayEncoding::NullTerminated => {
                let mut rest = self.bytes.get(self.at..).unwrap_or_default().chunks_exact(width);
                rest.position(|bytes| number(bytes, unit) == 0).ok_or(Misfit("a string has no end".into()))? + 1
            }
            _ => self.remaining() / width,
        };
        let units = self.take(count.saturating_mul(width))?.chunks_exact(width).map(|bytes| number(bytes, unit) as u16);
        // A DDS string cannot hold a NUL.
        let units = units.take_while(|unit| *unit != 0);
        if width == 2 {
            return Ok(char::decode_utf16(units).map(|letter| letter.unwrap_or(char::REPLACEMENT_CHARACTER)).collect());
        }
        let latin1 = |error: std::string::FromUtf8Error| error.as_bytes().iter().copied().map(char::from).collect();
        Ok(String::from_utf8(units.map(|unit| unit as u8).collect()).unwrap_or_else(latin1))
    }

    fn array(
        &mut self,
        element: &Shape,
        encoding: &ArrayEncoding,
        cdr: &mut Encoder<'_>,
        is_inner: bool,
    ) -> Result<()> {
        let is_fixed = matches!(encoding, ArrayEncoding::Fixed(_));
        let is_delimited = is_delimited(element, encoding) && !(is_fixed && is_inner);
        let pending = is_delimited.then(|| cdr.begin_delimited()).transpose()?;
        let count = match encoding {
            ArrayEncoding::Fixed(sizes) => element_count(sizes),
            ArrayEncoding::Variable => self.bits(COUNT)? as usize,
            _ => self.count_to_the_end(element)?,
        };
        if !is_fixed {
            cdr.count(count, None)?;
        }
        // Each element takes at least a byte, so a false count soon runs out of them.
        match element.is_octet() {
            true => cdr.numbers(self.take(count)?),
            false => (0..count).try_for_each(|_| self.value(element, cdr, is_fixed))?,
        }
        Ok(pending.map_or(Ok(()), |pending| cdr.end(pending))?)
    }

    fn count_to_the_end(mut self, element: &Shape) -> Result<usize> {
        let (mut count, mut scratch) = (0, Vec::new());
        while self.at.next_multiple_of(element.boundary) < self.bytes.len() {
            scratch.clear();
            self.value(element, &mut crate::sample::encoder(&mut scratch), false)?;
            count += 1;
        }
        Ok(count)
    }

    fn variant(&mut self, variant: &Variant, cdr: &mut Encoder<'_>) -> Result<()> {
        let case = variant.cases.get(&self.scalar(&variant.discriminant, cdr)?);
        let length = (variant.encoding != VariantEncoding::Plain).then(|| self.bits(COUNT)).transpose()?;
        self.align(variant.boundary);
        let Some(length) = length else { return case.map_or(Ok(()), |case| self.value(case, cdr, false)) };
        let start = self.at;
        self.take(length as usize)?;
        let mut inner = Reader { bytes: &self.bytes[..self.at.min(self.bytes.len())], at: start };
        case.map_or(Ok(()), |case| inner.value(case, cdr, false))
    }
}

fn number(bytes: &[u8], basic: Basic) -> u64 {
    let append = |bits: u64, byte: &u8| bits << 8 | u64::from(*byte);
    if basic.is_big_endian { bytes.iter().fold(0, append) } else { bytes.iter().rev().fold(0, append) }
}
