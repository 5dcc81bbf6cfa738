//! Reading single scalars out of a payload, skipping what lies before them.

use std::borrow::Cow;

use super::Codec;
use super::path::{DISCRIMINATOR, FieldPath};
use super::plan::*;
use super::walk::{Read, Walk, read_bits};
use crate::cdr::{Decoder, Scope};
use crate::{Bitfield, DecodeError, LongDouble, Primitive};

/// The value of one field. A bitmask or a whole bitset is `Unsigned`.
#[derive(Clone, Debug, PartialEq)]
pub enum Scalar<'a> {
    /// An optional member without a value, a union's member that is not selected, or an index past a sequence's end.
    Absent,
    /// A `boolean`.
    Boolean(bool),
    /// A signed integer.
    Signed(i64),
    /// An unsigned integer or an `octet`.
    Unsigned(u64),
    /// A `float` is widened exactly; a `long double` is rounded.
    Float(f64),
    /// A `char` or a `wchar`.
    Char(char),
    /// A string or a wide string.
    Text(Cow<'a, str>),
    /// A value of an enumeration.
    Enumerator {
        /// Its name.
        name: &'a str,
        /// Its number.
        value: i32,
    },
}

/// The value of a primitive of at most 8 bytes.
#[inline]
pub(crate) fn scalar(primitive: Primitive, bits: u64) -> Scalar<'static> {
    match primitive {
        Primitive::Boolean => Scalar::Boolean(bits != 0),
        Primitive::Float32 => Scalar::Float(f32::from_bits(bits as u32).into()),
        Primitive::Float64 | Primitive::Float128 => Scalar::Float(f64::from_bits(bits)),
        Primitive::Char8 | Primitive::Char16 => {
            Scalar::Char(char::from_u32(bits as u32).unwrap_or(char::REPLACEMENT_CHARACTER))
        }
        _ if is_signed(primitive) => Scalar::Signed(sign_extend(bits, 8 * width(primitive))),
        _ => Scalar::Unsigned(bits),
    }
}

impl Bitfield {
    /// The field's value in the bits of its bitset.
    pub(crate) fn extract(&self, bitset: u64) -> Scalar<'static> {
        let bits = bitset >> self.position & low_bits(self.bits);
        match self.holder {
            Primitive::Boolean if self.bits == 1 => Scalar::Boolean(bits != 0),
            holder if is_signed(holder) => Scalar::Signed(sign_extend(bits, self.bits)),
            _ => Scalar::Unsigned(bits),
        }
    }
}

impl Codec {
    /// Reads one field, and no further. The path must come from this codec.
    pub fn read_field<'a>(&'a self, payload: &'a [u8], path: &FieldPath) -> Result<Scalar<'a>, DecodeError> {
        self.walk().find(&self.0.nodes[0], false, &path.steps, &mut self.decoder(payload)?)
    }

    /// Visits the scalars among the type's own members, in order. An optional one without a value is `Absent`.
    pub fn scalars<'a>(
        &'a self,
        payload: &'a [u8],
        visit: &mut dyn FnMut(&'a str, Scalar<'a>),
    ) -> Result<(), DecodeError> {
        let (walk, from) = (self.walk(), &mut self.decoder(payload)?);
        let (scope, slots) = match &walk.nodes[0].kind {
            NodeKind::Struct(record) => {
                (from.begin_struct(record.extensibility, |id| record.knows(id))?, &record.slots[..])
            }
            NodeKind::Union(choice) => {
                let scope = from.begin_union(choice.extensibility)?;
                let bits = walk.discriminator(choice, &scope, from)?;
                visit(&choice.discriminator.name, from_bits(&walk.nodes[choice.discriminator.node], bits, &[]));
                (scope, choice.select(bits).map_or(&[][..], |case| &choice.cases[case..=case]))
            }
            _ => return Ok(()),
        };
        let is_scalar = |slot: &Slot| walk.nodes[slot.node].is_scalar();
        for slot in &slots[..slots.iter().rposition(is_scalar).map_or(0, |last| last + 1)] {
            if is_scalar(slot) {
                visit(&slot.name, walk.find_in_member(slot, &[], &scope, from)?);
            } else {
                walk.skip_member(slot, &scope, from)?;
            }
        }
        Ok(())
    }
}

fn foreign_path() -> DecodeError {
    DecodeError::new("the field's path was made for another type")
}

impl<'a> Walk<'a> {
    fn find(self, node: &'a Node, trim: bool, steps: &[usize], from: &mut Decoder<'a>) -> Read<Scalar<'a>> {
        if node.is_scalar() {
            return read_scalar(node, trim, steps, from);
        }
        let (&step, rest) = steps.split_first().ok_or_else(foreign_path)?;
        match &node.kind {
            NodeKind::Struct(record) => {
                let slot = record.slots.get(step).ok_or_else(foreign_path)?;
                let scope = from.begin_struct(record.extensibility, |id| record.knows(id))?;
                record.slots[..step].iter().try_for_each(|earlier| self.skip_member(earlier, &scope, from))?;
                self.find_in_member(slot, rest, &scope, from)
            }
            NodeKind::Union(choice) => {
                let scope = from.begin_union(choice.extensibility)?;
                match self.discriminator(choice, &scope, from)? {
                    bits if step == DISCRIMINATOR => Ok(from_bits(&self.nodes[choice.discriminator.node], bits, rest)),
                    bits if choice.select(bits) == Some(step) => {
                        self.find_in_member(&choice.cases[step], rest, &scope, from)
                    }
                    _ => Ok(Scalar::Absent),
                }
            }
            NodeKind::Sequence { element, .. } | NodeKind::Array { element, .. } => {
                // Nothing is read after the field, so the section is never left.
                let _section = if node.is_delimited(self.nodes) { Some(from.begin_delimited()?) } else { None };
                if matches!(node.kind, NodeKind::Sequence { .. }) && step >= from.count()? {
                    return Ok(Scalar::Absent);
                }
                self.skip_elements(&self.nodes[*element], step, from)?;
                self.find(&self.nodes[*element], false, rest, from)
            }
            _ => Err(foreign_path()),
        }
    }

    fn find_in_member(
        self,
        slot: &'a Slot,
        steps: &[usize],
        scope: &Scope<'a>,
        from: &mut Decoder<'a>,
    ) -> Read<Scalar<'a>> {
        let mut find = || match self.open(slot, scope, from)? {
            Some(section) => {
                self.find(&self.nodes[slot.node], slot.trims(), steps, from).inspect(|_| from.leave(section))
            }
            None => self.find_in_default(slot, steps).ok_or_else(foreign_path),
        };
        find().map_err(|error| error.in_member(&slot.name))
    }

    fn find_in_default(self, mut slot: &'a Slot, mut steps: &[usize]) -> Option<Scalar<'a>> {
        let mut node = &self.nodes[slot.node];
        while !slot.tag.optional && !node.is_scalar() {
            let step = *steps.split_off_first()?;
            slot = match &node.kind {
                NodeKind::Struct(record) => record.slots.get(step)?,
                NodeKind::Union(choice) if step == DISCRIMINATOR => {
                    return Some(from_bits(&self.nodes[choice.discriminator.node], choice.default_bits, steps));
                }
                NodeKind::Union(choice) if choice.select(choice.default_bits) == Some(step) => &choice.cases[step],
                NodeKind::Array { element, .. } => {
                    node = &self.nodes[*element];
                    continue;
                }
                _ => return Some(Scalar::Absent),
            };
            node = &self.nodes[slot.node];
        }
        Some(match (&slot.default, &node.kind) {
            _ if slot.tag.optional => Scalar::Absent,
            (Some(Constant::Bits(bits)), _) => from_bits(node, *bits, steps),
            (Some(Constant::LongDouble(bits)), _) => Scalar::Float(LongDouble::from_bits(*bits).to_f64()),
            (Some(Constant::Text(text)), _) => Scalar::Text(text.into()),
            (None, NodeKind::Text { .. }) => Scalar::Text("".into()),
            (None, _) => from_bits(node, node.default_bits(), steps),
        })
    }
}

#[inline]
fn read_scalar<'a>(node: &'a Node, trim: bool, steps: &[usize], from: &mut Decoder<'a>) -> Read<Scalar<'a>> {
    Ok(match node.kind {
        NodeKind::Text { bound, wide: false } => {
            Scalar::Text(String::from_utf8_lossy(from.bounded_string(bound, trim)?))
        }
        NodeKind::Text { bound, wide: true } => Scalar::Text(from.wide_string(bound, trim)?.collect()),
        NodeKind::Primitive(Primitive::Float128) => Scalar::Float(LongDouble::from_bits(from.number()?).to_f64()),
        _ => from_bits(node, read_bits(node, from)?, steps),
    })
}

#[inline]
fn from_bits<'a>(node: &'a Node, bits: u64, steps: &[usize]) -> Scalar<'a> {
    match &node.kind {
        NodeKind::Primitive(primitive) => scalar(*primitive, bits),
        NodeKind::Enum(enumeration) => enumeration
            .find(bits)
            .map_or(Scalar::Absent, |literal| Scalar::Enumerator { name: &literal.name, value: literal.value }),
        NodeKind::Bitset(fields) if let Some(field) = steps.first().and_then(|&step| fields.get(step)) => {
            field.extract(bits)
        }
        _ => Scalar::Unsigned(bits),
    }
}
