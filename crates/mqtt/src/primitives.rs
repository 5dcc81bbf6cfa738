//! MQTT's data types (section 1.5).

use trunkline_message::{DecodeError, Reader};

/// The largest variable byte integer, which has four bytes.
pub(crate) const VARIABLE_MAX: usize = (1 << 28) - 1;
/// The largest packet that can be encoded, with its fixed header.
pub const PACKET_BYTES_MAX: usize = 5 + VARIABLE_MAX;
/// The longest string or binary value.
pub(crate) const FIELD_BYTES_MAX: usize = u16::MAX as usize;

#[inline]
pub(crate) fn variable(reader: &mut Reader<'_>, field: &'static str) -> Result<u32, DecodeError> {
    let mut value = 0;
    for shift in [0, 7, 14, 21] {
        let byte = reader.u8(field)?;
        value |= u32::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Ok(value);
        }
    }
    Err(DecodeError::Invalid { field, reason: "it is longer than four bytes" })
}

/// Version 5 allows only the shortest encoding (section 1.5.5).
#[inline]
pub(crate) fn shortest_variable(reader: &mut Reader<'_>, field: &'static str) -> Result<u32, DecodeError> {
    let before = reader.rest().len();
    let value = variable(reader, field)?;
    if before - reader.rest().len() == variable_bytes(value as usize) { Ok(value) } else { Err(padded(field)) }
}

#[cold]
pub(crate) fn padded(field: &'static str) -> DecodeError {
    DecodeError::Invalid { field, reason: "it has more bytes than its value needs" }
}

#[inline]
pub(crate) fn variable_bytes(value: usize) -> usize {
    (value | 1).ilog2() as usize / 7 + 1
}

#[inline]
pub(crate) fn binary<'a>(reader: &mut Reader<'a>, field: &'static str) -> Result<&'a [u8], DecodeError> {
    let size_bytes = reader.u16(field)?;
    reader.take(size_bytes.into(), field)
}

/// Like Mosquitto, it refuses what a subscriber may hang up at.
#[inline]
pub(crate) fn string<'a>(reader: &mut Reader<'a>, field: &'static str) -> Result<&'a str, DecodeError> {
    let text = utf8(reader, field)?;
    if has_disallowed(text) {
        return Err(DecodeError::Invalid { field, reason: "it holds a control character or a non-character" });
    }
    Ok(text)
}

/// Text that is passed on to nobody, such as a client's id or a reason. It may hold all but the null character.
pub(crate) fn private_string<'a>(reader: &mut Reader<'a>, field: &'static str) -> Result<&'a str, DecodeError> {
    let text = utf8(reader, field)?;
    if text.contains('\0') {
        return Err(DecodeError::Invalid { field, reason: "it holds a null character" });
    }
    Ok(text)
}

#[inline]
fn utf8<'a>(reader: &mut Reader<'a>, field: &'static str) -> Result<&'a str, DecodeError> {
    str::from_utf8(binary(reader, field)?).map_err(|_| DecodeError::Invalid { field, reason: "it is not UTF-8" })
}

/// A receiver may take a control character or a non-character for a malformed packet (section 1.5.4), and Paho for
/// Java does.
pub(crate) fn is_disallowed(letter: char) -> bool {
    letter.is_control() || matches!(letter, '\u{fdd0}'..='\u{fdef}') || u32::from(letter) & 0xfffe == 0xfffe
}

#[inline]
pub(crate) fn has_disallowed(text: &str) -> bool {
    !text.bytes().all(|byte| matches!(byte, b' '..=b'~')) && text.contains(is_disallowed)
}

pub(crate) fn is_string(text: &str) -> bool {
    text.len() <= FIELD_BYTES_MAX && !has_disallowed(text)
}

/// Writes a string or a binary value, which the caller has found to fit.
#[inline]
pub(crate) fn put_field(out: &mut Vec<u8>, field: impl AsRef<[u8]>) {
    let bytes = field.as_ref();
    let size_bytes = u16::try_from(bytes.len()).expect("a field is checked before it is written");
    out.extend_from_slice(&size_bytes.to_be_bytes());
    out.extend_from_slice(bytes);
}
