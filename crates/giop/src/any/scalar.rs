//! Values without parts.

use std::borrow::Cow;

use trunkline_types::LongDouble;

use crate::exception::malformed;
use crate::type_code::Node;
use crate::{Kind, Reader, Result};

const PLUS: u8 = 0xc;
const MINUS: u8 = 0xd;

/// A character is text; `fixed` and `long double` are rounded to a double.
#[derive(Debug, Clone, PartialEq)]
pub enum Scalar<'a> {
    Bool(bool),
    Signed(i64),
    Unsigned(u64),
    Float(f32),
    Double(f64),
    Text(Cow<'a, str>),
    Enumerator(u32, String),
}

pub(super) fn read<'a>(node: &Node, r: &mut Reader<'a>) -> Result<Option<Scalar<'a>>> {
    Ok(Some(match node.kind {
        Kind::Float => Scalar::Float(r.read()?),
        Kind::Double => Scalar::Double(r.read()?),
        Kind::LongDouble => Scalar::Double(LongDouble::from_bits(r.read()?).to_f64()),
        Kind::Fixed => Scalar::Double(fixed_text(node, r)?.parse().unwrap_or(f64::NAN)),
        Kind::String => Scalar::Text(r.str()?),
        Kind::WString => Scalar::Text(String::from_utf16_lossy(&r.wstring()?).into()),
        Kind::Enum | Kind::WChar => of_label(node, r.label(node.kind)?),
        kind if kind.width().is_some() => of_label(node, r.label(kind)?),
        _ => return Ok(None),
    }))
}

pub(super) fn of_label(node: &Node, label: i64) -> Scalar<'static> {
    match node.kind {
        Kind::Boolean => Scalar::Bool(label != 0),
        Kind::Char | Kind::WChar => Scalar::Text(String::from_utf16_lossy(&[label as u16]).into()),
        Kind::Short | Kind::Long | Kind::LongLong => Scalar::Signed(label),
        Kind::Enum => {
            let name = node.members.get(label as usize).map(|member| member.name.clone());
            Scalar::Enumerator(label as u32, name.unwrap_or_default())
        }
        _ => Scalar::Unsigned(label as u64),
    }
}

/// Two decimal digits to the byte, and then the sign.
pub(super) fn fixed_bytes<'a>(node: &Node, r: &mut Reader<'a>) -> Result<&'a [u8]> {
    let bytes = r.take(node.length as usize / 2 + 1, 1)?;
    let mut nibbles = nibbles(bytes);
    if matches!(nibbles.next_back(), Some(PLUS | MINUS)) && nibbles.all(|digit| digit < 10) {
        Ok(bytes)
    } else {
        malformed("a fixed-point number is not decimal")
    }
}

fn nibbles(bytes: &[u8]) -> impl DoubleEndedIterator<Item = u8> {
    bytes.iter().flat_map(|byte| [byte >> 4, byte & 0xf])
}

/// As a JSON number, with every digit.
pub(super) fn fixed_text(node: &Node, r: &mut Reader<'_>) -> Result<String> {
    let mut nibbles = nibbles(fixed_bytes(node, r)?);
    let sign = if nibbles.next_back() == Some(MINUS) { "-" } else { "" };
    let number = nibbles.fold(0u128, |number, digit| number * 10 + u128::from(digit));
    Ok(match usize::try_from(node.modifier) {
        Ok(0) => format!("{sign}{number}"),
        Ok(scale) => {
            let digits = format!("{number:0width$}", width = scale + 1);
            let (whole, fraction) = digits.split_at(digits.len() - scale);
            format!("{sign}{whole}.{fraction}")
        }
        Err(_) => format!("{sign}{number}e{}", node.modifier.unsigned_abs()),
    })
}

/// The bytes of a decimal number such as `-12.5`, if it fits.
pub(super) fn fixed_from(node: &Node, text: &str) -> Option<Vec<u8>> {
    let (sign, text) = text.strip_prefix('-').map_or((PLUS, text), |text| (MINUS, text));
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let (fraction, scale) = (fraction.trim_end_matches('0'), usize::try_from(node.modifier).ok()?);
    let digits = format!("{whole}{fraction:0<scale$}");
    let digits = digits.trim_start_matches('0');
    if text.is_empty() || fraction.len() > scale || digits.len() > node.length as usize {
        return None;
    }
    let padded = format!("{digits:0>width$}", width = node.length as usize | 1);
    let mut nibbles = padded.chars().map(|digit| Some(digit.to_digit(10)? as u8)).collect::<Option<Vec<u8>>>()?;
    nibbles.push(sign);
    Some(nibbles.chunks(2).map(|pair| pair[0] << 4 | pair[1]).collect())
}
