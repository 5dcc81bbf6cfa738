//! Whole samples: values, and the facts that HLA gives with them.

use std::borrow::Cow;

use trunkline_fom::DimensionId;
use trunkline_types::{ByteOrder, Codec, Decoder, Encoder, Encoding, Extensibility};

use crate::schema::{Subject, TopicType};
use crate::shape::Shape;
use crate::{Misfit, from_cdr, to_cdr};

/// A range of one dimension. `upper` is excluded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    pub dimension: DimensionId,
    pub lower: u32,
    pub upper: u32,
}

/// A sample, with its values in the HLA encodings.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sample<'a> {
    /// Of an attribute.
    pub instance: Cow<'a, str>,
    /// By the number of the attribute's or parameter's id. Those that the topic lacks are passed over.
    pub values: Vec<(u32, Cow<'a, [u8]>)>,
    pub class: Option<Cow<'a, str>>,
    pub federate: Option<Cow<'a, str>>,
    /// Of a directed interaction.
    pub target: Option<Cow<'a, str>>,
    pub time: Option<f64>,
    pub tag: Option<Cow<'a, [u8]>>,
    /// A dimension that is not here has its whole range.
    pub region: Vec<Extent>,
}

pub(crate) fn encoder(out: &mut Vec<u8>) -> Encoder<'_> {
    Encoder::new(out, Encoding::Xcdr2, ByteOrder::Little)
}

impl TopicType {
    fn is_attribute(&self) -> bool {
        matches!(self.subject, Subject::Attribute(_))
    }

    /// Appends a payload. An attribute that does not fit fails it. Such a parameter is left out, and told to `misfit`.
    pub fn encode(
        &self,
        sample: &Sample<'_>,
        out: &mut Vec<u8>,
        mut misfit: impl FnMut(u32, Misfit),
    ) -> Result<(), Misfit> {
        let (is_attribute, mut scratch) = (self.is_attribute(), Vec::new());
        Encoder::payload(out, Encoding::Xcdr2, ByteOrder::Little, Extensibility::Appendable, |cdr| {
            let whole = cdr.begin(Extensibility::Appendable)?;
            for (id, shape) in &self.values {
                let bytes = sample.values.iter().find(|(given, _)| given == id).map(|(_, bytes)| &**bytes);
                if is_attribute {
                    cdr.string(&sample.instance, None)?;
                    write_value(shape.as_deref(), bytes.unwrap_or_default(), cdr)?;
                } else {
                    scratch.clear();
                    let mut fits = |bytes: &&[u8]| {
                        let trial = write_value(shape.as_deref(), bytes, &mut encoder(&mut scratch));
                        trial.map_err(|cause| misfit(*id, cause)).is_ok()
                    };
                    write_optional(cdr, bytes.filter(&mut fits), |cdr, bytes| {
                        write_value(shape.as_deref(), bytes, cdr)
                    })?;
                }
            }
            for text in [&sample.class, &sample.federate].into_iter().chain((!is_attribute).then_some(&sample.target)) {
                write_optional(cdr, text.as_deref(), |cdr, text| Ok(cdr.string(text, None)?))?;
            }
            cdr.number(u8::from(sample.time.is_some()));
            sample.time.inspect(|time| cdr.number(*time));
            write_optional(cdr, sample.tag.as_deref(), |cdr, tag| write_value(None, tag, cdr))?;
            if !self.dimensions.is_empty() {
                cdr.number(1u8);
            }
            for (dimension, bound) in &self.dimensions {
                let extent = sample.region.iter().find(|extent| extent.dimension == *dimension);
                cdr.numbers(&extent.map_or([0, *bound], |extent| [extent.lower, extent.upper]));
            }
            Ok(cdr.end(whole)?)
        })
    }

    /// Reads a payload in any encoding. `codec` is that of the topic's type.
    pub fn decode(&self, codec: &Codec, payload: &[u8]) -> Result<Sample<'static>, Misfit> {
        let (mut exact, mut sample) = (Vec::new(), Sample::default());
        codec.transcode(payload, Encoding::Xcdr2, &mut exact)?;
        let cdr = &mut Decoder::of_payload(&exact, Extensibility::Appendable)?;
        let _whole = cdr.begin_delimited()?;
        if self.is_attribute() {
            sample.instance = read_text(cdr)?;
        }
        for (id, shape) in &self.values {
            if self.is_attribute() || cdr.bits(1)? != 0 {
                sample.values.push((*id, read_value(shape.as_deref(), cdr)?));
            }
        }
        sample.class = read_optional(cdr, read_text)?;
        sample.federate = read_optional(cdr, read_text)?;
        if !self.is_attribute() {
            sample.target = read_optional(cdr, read_text)?;
        }
        sample.time = read_optional(cdr, |cdr| Ok(cdr.number()?))?;
        sample.tag = read_optional(cdr, |cdr| read_value(None, cdr))?;
        if !self.dimensions.is_empty() && cdr.bits(1)? != 0 {
            for (dimension, _) in &self.dimensions {
                sample.region.push(Extent { dimension: *dimension, lower: cdr.number()?, upper: cdr.number()? });
            }
        }
        Ok(sample)
    }
}

fn write_optional<T>(
    cdr: &mut Encoder<'_>,
    value: Option<T>,
    write: impl FnOnce(&mut Encoder<'_>, T) -> Result<(), Misfit>,
) -> Result<(), Misfit> {
    cdr.number(u8::from(value.is_some()));
    value.map_or(Ok(()), |value| write(cdr, value))
}

fn read_optional<T>(
    cdr: &mut Decoder<'_>,
    read: impl FnOnce(&mut Decoder<'_>) -> Result<T, Misfit>,
) -> Result<Option<T>, Misfit> {
    (cdr.bits(1)? != 0).then(|| read(cdr)).transpose()
}

fn write_value(shape: Option<&Shape>, bytes: &[u8], cdr: &mut Encoder<'_>) -> Result<(), Misfit> {
    let Some(shape) = shape else {
        cdr.count(bytes.len(), None)?;
        cdr.numbers(bytes);
        return Ok(());
    };
    to_cdr::convert(shape, bytes, cdr)
}

fn read_value(shape: Option<&Shape>, cdr: &mut Decoder<'_>) -> Result<Cow<'static, [u8]>, Misfit> {
    let Some(shape) = shape else {
        let mut bytes = vec![0; cdr.count()?.min(cdr.remaining())];
        cdr.numbers(&mut bytes)?;
        return Ok(bytes.into());
    };
    Ok(from_cdr::convert(shape, cdr)?.into())
}

fn read_text(cdr: &mut Decoder<'_>) -> Result<Cow<'static, str>, Misfit> {
    Ok(String::from_utf8_lossy(cdr.string()?).into_owned().into())
}
