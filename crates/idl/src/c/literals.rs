//! Numbers and texts as C and C++ both read them.

use trunkline_types::{LongDouble, Primitive};

/// C promises no longer literal than 4095 bytes.
const PIECE_BYTES: usize = 1000;

pub fn primitive(primitive: Primitive) -> &'static str {
    match primitive {
        Primitive::Boolean => "bool",
        Primitive::Byte | Primitive::UInt8 => "uint8_t",
        Primitive::Int8 => "int8_t",
        Primitive::Int16 => "int16_t",
        Primitive::UInt16 => "uint16_t",
        Primitive::Int32 => "int32_t",
        Primitive::UInt32 => "uint32_t",
        Primitive::Int64 => "int64_t",
        Primitive::UInt64 => "uint64_t",
        Primitive::Float32 => "float",
        Primitive::Float64 => "double",
        Primitive::Float128 => "tl_long_double",
        Primitive::Char8 => "char",
        Primitive::Char16 => "tl_wchar",
    }
}

/// The smallest integer type with so many bits.
pub fn holder(bits: u16, is_signed: bool) -> String {
    format!("{}int{}_t", if is_signed { "" } else { "u" }, bits.next_power_of_two().max(8))
}

pub fn integer(value: i128) -> String {
    match value {
        // The minus is an operator, and what follows it would not fit.
        _ if value == i32::MIN.into() => "(-2147483647 - 1)".into(),
        _ if value == i64::MIN.into() => "(-9223372036854775807LL - 1)".into(),
        _ if i32::try_from(value).is_ok() => value.to_string(),
        ..0 => format!("{value}LL"),
        _ => format!("{value}{}LL", if value > i64::MAX.into() { "U" } else { "" }),
    }
}

pub fn float(value: f64, primitive: Option<Primitive>) -> String {
    match primitive {
        Some(Primitive::Float32) => format!("{:?}f", value as f32),
        Some(Primitive::Float128) => {
            let bits = LongDouble::from_f64(value).to_bits();
            format!("{{{:#x}ULL, {:#x}ULL}}", bits as u64, bits >> 64)
        }
        _ => format!("{value:?}"),
    }
}

fn escaped(byte: u8) -> String {
    match byte {
        b'\n' => "\\n".into(),
        // Two question marks may begin a trigraph.
        b'"' | b'\'' | b'\\' | b'?' => format!("\\{}", char::from(byte)),
        b' '..=b'~' => char::from(byte).into(),
        _ => format!("\\{byte:03o}"),
    }
}

pub fn character(code: u8) -> String {
    format!("'{}'", escaped(code))
}

pub fn string(bytes: &[u8]) -> String {
    format!("\"{}\"", bytes.iter().map(|&byte| escaped(byte)).collect::<String>())
}

pub fn wide_string(text: &str) -> String {
    format!("{{{}0}}", text.encode_utf16().map(|unit| format!("{unit}, ")).collect::<String>())
}

/// A literal for each line, or part of a long one.
pub fn pieces(text: &str) -> impl Iterator<Item = String> {
    text.split_inclusive('\n').flat_map(|line| line.as_bytes().chunks(PIECE_BYTES)).map(string)
}
