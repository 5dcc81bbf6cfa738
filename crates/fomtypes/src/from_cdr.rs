//! From XCDR2 to the HLA encodings. The payload has been checked against exactly this type.

use trunkline_fom::{ArrayEncoding, Basic, VariantEncoding};
use trunkline_types::Decoder;

use crate::Misfit;
use crate::shape::{COUNT, Form, Scalar, Shape, Variant, element_count, is_delimited};

type Result<T> = std::result::Result<T, Misfit>;

pub fn convert(shape: &Shape, cdr: &mut Decoder<'_>) -> Result<Vec<u8>> {
    let mut writer = Writer(Vec::new());
    writer.value(shape, cdr, false)?;
    Ok(writer.0)
}

/// A short string can stand for a long fixed array, so the size of a payload is no bound.
const VALUE_BYTES_MAX: usize = 128 << 20;

struct Writer(Vec<u8>);

impl Writer {
    fn align(&mut self, boundary: usize) {
        self.0.resize(self.0.len().next_multiple_of(boundary), 0);
    }

    fn bits(&mut self, bits: u64, basic: Basic) {
        let size = usize::from(basic.size_bytes);
        self.align(size);
        match basic.is_big_endian {
            true => self.0.extend(&bits.to_be_bytes()[8 - size..]),
            false => self.0.extend(&bits.to_le_bytes()[..size]),
        }
    }

    fn scalar(&mut self, scalar: &Scalar, cdr: &mut Decoder<'_>) -> Result<u64> {
        let bits = cdr.bits(scalar.cdr_bytes())?;
        self.bits(bits, scalar.basic);
        Ok(bits)
    }

    fn value(&mut self, shape: &Shape, cdr: &mut Decoder<'_>, is_in_fixed_array: bool) -> Result<()> {
        self.align(shape.boundary);
        let section = shape.is_aggregate().then(|| cdr.begin_delimited()).transpose()?;
        match &shape.form {
            Form::Scalar(scalar) => _ = self.scalar(scalar, cdr)?,
            Form::Text { unit, encoding } => self.text(cdr.string()?, *unit, encoding)?,
            Form::Array { element, encoding } => {
                let size = if let ArrayEncoding::Fixed(sizes) = encoding { Some(element_count(sizes)) } else { None };
                let is_delimited = is_delimited(element, encoding) && !(size.is_some() && is_in_fixed_array);
                let section = is_delimited.then(|| cdr.begin_delimited()).transpose()?;
                let count = size.map_or_else(|| cdr.count(), Ok)?;
                if *encoding == ArrayEncoding::Variable {
                    self.bits(count as u64, COUNT);
                }
                (0..count).try_for_each(|_| self.value(element, cdr, size.is_some()))?;
                section.into_iter().for_each(|section| cdr.end_delimited(section));
            }
            Form::Padding(bytes) => self.align(*bytes),
            Form::Record(fields) => fields.iter().try_for_each(|field| self.value(field, cdr, false))?,
            Form::Variant(variant) => self.variant(variant, cdr)?,
        }
        section.into_iter().for_each(|section| cdr.end_delimited(section));
        self.check_room(0)
    }

    fn check_room(&self, bytes: usize) -> Result<()> {
        if self.0.len() + bytes > VALUE_BYTES_MAX {
            return Err(Misfit(format!("it would take over {} MB", VALUE_BYTES_MAX >> 20)));
        }
        Ok(())
    }

    fn text(&mut self, text: &[u8], unit: Basic, encoding: &ArrayEncoding) -> Result<()> {
        let mut units: Vec<u16> = match unit.size_bytes {
            1 => text.iter().copied().map(u16::from).collect(),
            _ => String::from_utf8_lossy(text).encode_utf16().collect(),
        };
        let mut unused_count = 0;
        match encoding {
            ArrayEncoding::Fixed(sizes) if units.len() > element_count(sizes) => {
                return Err(Misfit(format!("a string is longer than {} characters", element_count(sizes))));
            }
            ArrayEncoding::Fixed(sizes) => unused_count = element_count(sizes) - units.len(),
            ArrayEncoding::Variable => self.bits(units.len() as u64, COUNT),
            ArrayEncoding::NullTerminated => units.push(0),
            _ => {}
        }
        let unit_bytes = usize::from(unit.size_bytes);
        self.check_room((units.len() + unused_count) * unit_bytes)?;
        units.into_iter().for_each(|bits| self.bits(bits.into(), unit));
        self.0.append(&mut vec![0; unused_count * unit_bytes]);
        Ok(())
    }

    fn variant(&mut self, variant: &Variant, cdr: &mut Decoder<'_>) -> Result<()> {
        let case = variant.cases.get(&self.scalar(&variant.discriminant, cdr)?);
        let length_end = (variant.encoding != VariantEncoding::Plain).then(|| {
            self.bits(0, COUNT);
            self.0.len()
        });
        self.align(variant.boundary);
        let start = self.0.len();
        case.map_or(Ok(()), |case| self.value(case, cdr, false))?;
        if let Some(end) = length_end {
            let length = (self.0.len() - start) as u32;
            self.0[end - 4..end].copy_from_slice(&length.to_be_bytes());
        }
        Ok(())
    }
}
