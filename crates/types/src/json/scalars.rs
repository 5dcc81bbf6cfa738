//! JSON values as the bits of numbers, characters, enumerators, bitmasks and bitsets.

use std::ops::RangeInclusive;
use std::str::FromStr;

use super::lexer::{Lexer, Parsed};
use super::{excerpt, expected};
use crate::codec::plan::*;
use crate::{Bitfield, Flag, JsonError, Primitive};

impl Lexer<'_> {
    /// A value of at most 8 bytes.
    #[inline]
    pub fn bits(&mut self, node: &Node) -> Parsed<u64> {
        match &node.kind {
            NodeKind::Primitive(Primitive::Boolean) => self.boolean(),
            NodeKind::Primitive(Primitive::Float32) => self.float::<f32>().map(|value| value.to_bits().into()),
            NodeKind::Primitive(Primitive::Float64) => self.float::<f64>().map(f64::to_bits),
            NodeKind::Primitive(Primitive::Char8 | Primitive::Char16) => self.character(node),
            NodeKind::Enum(enumeration) => self.enumerator(enumeration),
            NodeKind::Bitmask { flags, bit_bound } => self.bitmask(flags, *bit_bound as u8, 8 * node.width()),
            NodeKind::Bitset(fields) => self.bitset(fields),
            kind => {
                let signed = matches!(kind, NodeKind::Primitive(primitive) if is_signed(*primitive));
                self.integer(integer_range(8 * node.width(), signed)).map(|value| node.truncate(value))
            }
        }
    }

    fn boolean(&mut self) -> Parsed<u64> {
        match () {
            () if self.take(b"true") => Ok(1),
            () if self.take(b"false") => Ok(0),
            () => Err(self.mismatch("true or false")),
        }
    }

    #[inline]
    fn integer(&mut self, range: RangeInclusive<i128>) -> Parsed<i128> {
        let text = self.number("an integer")?;
        match text.parse::<i64>().map(i128::from).ok().or_else(|| whole_number(text)) {
            Some(value) if range.contains(&value) => Ok(value),
            Some(_) => Err(JsonError::new(format_args!(
                "{} is out of range: the type holds {} to {}",
                excerpt(text),
                range.start(),
                range.end()
            ))),
            None => Err(JsonError::new(format_args!("expected an integer, found {}", excerpt(text)))),
        }
    }

    pub fn float<F: FromStr + Into<f64> + From<f32> + Copy>(&mut self) -> Parsed<F> {
        if !matches!(self.peek(), Some(b'0'..=b'9')) {
            // Python writes these without quotes.
            for (word, value) in [("NaN", f32::NAN), ("Infinity", f32::INFINITY), ("-Infinity", f32::NEG_INFINITY)] {
                let mut quoted = *self;
                if quoted.take(b"\"") && quoted.take(word.as_bytes()) && quoted.take(b"\"") {
                    *self = quoted;
                    return Ok(value.into());
                }
                if self.take(word.as_bytes()) {
                    return Ok(value.into());
                }
            }
        }
        let text = self.number("a number")?;
        (text.parse().ok().filter(|value: &F| (*value).into().is_finite())).ok_or_else(|| {
            JsonError::new(format_args!("{} is out of range for a {}-bit float", excerpt(text), 8 * size_of::<F>()))
        })
    }

    fn character(&mut self, node: &Node) -> Parsed<u64> {
        let text = self.string("a string of one character")?;
        match text.parse::<char>() {
            Ok(character) if u64::from(character) <= node.truncate(-1) => Ok(character.into()),
            Ok(character) => Err(JsonError::new(format_args!(
                "{character:?} is out of range for a character of {} bits",
                8 * node.width()
            ))),
            Err(_) => Err(JsonError::new(format_args!("expected one character, found \"{}\"", excerpt(&text)))),
        }
    }

    fn enumerator(&mut self, enumeration: &Enumeration) -> Parsed<u64> {
        let start = self.position;
        let found = if matches!(self.peek(), Some(b'-' | b'0'..=b'9')) {
            let value = whole_number(self.number("a number")?);
            enumeration.literals.iter().find(|literal| Some(literal.value.into()) == value)
        } else {
            enumeration.named(&self.string("an enumerator's name")?)
        };
        found.map(|literal| literal.bits).ok_or_else(|| {
            let (given, names) = (
                excerpt(self.since(start).trim_matches('"')),
                enumeration.literals.iter().map(|literal| &literal.name),
            );
            JsonError::new(format_args!("`{given}` is not an enumerator of {}; {}", enumeration.name, expected(names)))
        })
    }

    /// A position may lie past `bit_bound`, since a peer's value may, and has to survive a round trip.
    fn bitmask(&mut self, flags: &[Flag], bit_bound: u8, holder_bits: u8) -> Parsed<u64> {
        if matches!(self.peek(), Some(b'-' | b'0'..=b'9')) {
            return self.integer(integer_range(bit_bound, false)).map(|value| value as u64);
        }
        let (mut bits, mut more) = (0, self.open(*b"[]", "an array of flag names")?);
        while more {
            let position = if self.peek() == Some(b'"') {
                let name = self.string("a flag's name")?;
                flags.iter().find(|flag| flag.name == name).map(|flag| flag.position).ok_or_else(|| {
                    let names = expected(flags.iter().map(|flag| &flag.name));
                    JsonError::new(format_args!("`{}` is not a flag; {names}", excerpt(&name)))
                })?
            } else {
                self.integer(0..=i128::from(holder_bits) - 1)? as u16
            };
            bits |= 1 << position;
            more = self.more(*b"[]")?;
        }
        Ok(bits)
    }

    fn bitset(&mut self, fields: &[Bitfield]) -> Parsed<u64> {
        let (mut bits, mut seen, mut more) = (0, 0u64, self.open(*b"{}", "an object")?);
        while more {
            let name = self.name()?;
            let Some(field) = fields.iter().find(|field| field.name == name) else {
                return Err(unknown_field(&name, fields.iter().map(|field| &field.name)));
            };
            if seen >> field.position & 1 == 1 {
                return Err(given_twice(&name));
            }
            let value = match field.holder {
                Primitive::Boolean if field.bits == 1 && !matches!(self.peek(), Some(b'0' | b'1')) => self.boolean(),
                holder => self.integer(integer_range(field.bits, is_signed(holder))).map(|value| value as u64),
            };
            bits |= (value.map_err(|error| error.in_member(&name))? & low_bits(field.bits)) << field.position;
            seen |= 1 << field.position;
            more = self.more(*b"{}")?;
        }
        fields.iter().find(|field| seen >> field.position & 1 == 0).map_or(Ok(bits), |field| Err(missing(&field.name)))
    }
}

pub(super) fn unknown_field<'a>(name: &str, known: impl Iterator<Item = &'a String>) -> JsonError {
    JsonError::new(format_args!("unknown field; {}", expected(known))).in_member(&excerpt(name))
}

pub(super) fn given_twice(name: &str) -> JsonError {
    JsonError::new("given twice").in_member(&excerpt(name))
}

pub(super) fn missing(name: &str) -> JsonError {
    JsonError::new("missing").in_member(name)
}

/// The exact value of a JSON number such as `1.50e1`, saturated. `None` if it has a fraction.
fn whole_number(text: &str) -> Option<i128> {
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let exponent: i32 = exponent.parse().unwrap_or(if exponent.starts_with('-') { i32::MIN } else { i32::MAX });
    let whole = whole.trim_start_matches('-');
    let mut digits_left = whole.len() as i64 + i64::from(exponent);
    let mut value = 0i128;
    for digit in whole.bytes().chain(fraction.bytes()).map(|digit| digit - b'0') {
        match digits_left {
            1.. => value = value.saturating_mul(10).saturating_add(digit.into()),
            _ if digit != 0 => return None,
            _ => {}
        }
        digits_left -= 1;
    }
    value = value.saturating_mul(10i128.pow(digits_left.clamp(0, 30) as u32));
    Some(if text.starts_with('-') { -value } else { value })
}
