//! A value as one line of JSON. Every value is followed by a comma, which the end of its container takes back.

use crate::codec::plan::*;
use crate::codec::scalar;
use crate::codec::sink::{Sink, Taken};
use crate::{Extensibility, LongDouble, Primitive, Scalar};

pub(crate) struct JsonSink<'a>(&'a mut Vec<u8>);

impl JsonSink<'_> {
    /// Appends the one value that `write` gives. If that fails, `out` is left as it was.
    pub fn write<E>(out: &mut Vec<u8>, write: impl FnOnce(&mut JsonSink<'_>) -> Result<(), E>) -> Result<(), E> {
        let start = out.len();
        write(&mut JsonSink(out)).inspect_err(|_| out.truncate(start))?;
        out.pop();
        Ok(())
    }

    #[inline]
    fn token(&mut self, text: &str) {
        self.0.extend_from_slice(text.as_bytes());
        self.0.push(b',');
    }

    #[inline]
    fn string(&mut self, bytes: &[u8]) {
        write_string(bytes, self.0);
        self.0.push(b',');
    }

    #[inline]
    fn close(&mut self, bracket: u8) {
        self.0.pop_if(|last| *last == b',');
        self.0.extend_from_slice(&[bracket, b',']);
    }

    #[inline]
    fn primitive(&mut self, primitive: Primitive, bits: u64) {
        match f32::from_bits(bits as u32) {
            // The shortest digits that give the same float, rather than those of the same double.
            single if primitive == Primitive::Float32 && single.is_finite() => {
                self.token(zmij::Buffer::new().format_finite(single));
            }
            _ => self.scalar(scalar(primitive, bits)),
        }
    }

    #[inline]
    pub fn scalar(&mut self, value: Scalar<'_>) {
        match value {
            Scalar::Signed(value) => self.token(itoa::Buffer::new().format(value)),
            Scalar::Unsigned(value) => self.token(itoa::Buffer::new().format(value)),
            Scalar::Float(value) if value.is_finite() => self.token(zmij::Buffer::new().format_finite(value)),
            Scalar::Float(value) if value.is_nan() => self.string(b"NaN"),
            Scalar::Float(value) => self.string(if value > 0.0 { b"Infinity" } else { b"-Infinity" }),
            Scalar::Boolean(value) => self.token(if value { "true" } else { "false" }),
            Scalar::Char(value) => self.string(value.encode_utf8(&mut [0; 4]).as_bytes()),
            Scalar::Text(ref text) => self.string(text.as_bytes()),
            Scalar::Enumerator { name, .. } => self.string(name.as_bytes()),
            Scalar::Absent => self.token("null"),
        }
    }

    fn holder(&mut self, node: &Node, bits: u64) {
        match &node.kind {
            NodeKind::Enum(enumeration) => match enumeration.find(bits) {
                Some(literal) => self.string(literal.name.as_bytes()),
                None => self.scalar(Scalar::Unsigned(bits)),
            },
            NodeKind::Bitmask { flags, .. } => {
                self.0.push(b'[');
                for position in (0..64).filter(|position| bits >> position & 1 == 1) {
                    match flags.iter().find(|flag| flag.position == position) {
                        Some(flag) => self.string(flag.name.as_bytes()),
                        None => self.scalar(Scalar::Unsigned(position.into())),
                    }
                }
                self.close(b']');
            }
            NodeKind::Bitset(fields) => {
                self.0.push(b'{');
                for field in fields {
                    write_string(field.name.as_bytes(), self.0);
                    self.0.push(b':');
                    self.scalar(field.extract(bits));
                }
                self.close(b'}');
            }
            _ => self.scalar(Scalar::Unsigned(bits)),
        }
    }

    /// Octets are the bulk of large samples, so their digits come from a table.
    fn octets(&mut self, octets: &[u8]) {
        const DIGITS: [([u8; 4], u8); 256] = {
            let (mut table, mut value) = ([([b','; 4], 0); 256], 0);
            while value < 256 {
                let length = 1 + (value >= 10) as usize + (value >= 100) as usize;
                let (mut place, mut rest) = (length, value);
                while place > 0 {
                    place -= 1;
                    table[value].0[place] = b'0' + (rest % 10) as u8;
                    rest /= 10;
                }
                table[value].1 = length as u8 + 1;
                value += 1;
            }
            table
        };
        let (table, mut end) = (&DIGITS, self.0.len());
        self.0.resize(end + 4 * octets.len(), 0);
        let out = self.0.as_mut_slice();
        for &octet in octets {
            let (digits, length) = table[usize::from(octet)];
            out[end..end + 4].copy_from_slice(&digits);
            end += usize::from(length);
        }
        self.0.truncate(end);
    }
}

/// Whether a map with this key is an object, rather than an array of pairs.
pub(super) fn is_name(key: &Node) -> bool {
    matches!(key.kind, NodeKind::Primitive(_) | NodeKind::Text { .. } | NodeKind::Enum(_))
}

impl Sink for JsonSink<'_> {
    /// The closing bracket.
    type Open = u8;

    #[inline]
    fn bits(&mut self, node: &Node, bits: u64) {
        match node.kind {
            NodeKind::Primitive(primitive) => self.primitive(primitive, bits),
            _ => self.holder(node, bits),
        }
    }

    fn long_double(&mut self, bits: u128) {
        self.scalar(Scalar::Float(LongDouble::from_bits(bits).to_f64()));
    }

    #[inline]
    fn text(&mut self, bytes: &[u8]) -> Taken {
        self.string(bytes);
        Ok(())
    }

    fn wide_text(&mut self, text: impl Iterator<Item = char> + Clone) -> Taken {
        self.0.push(b'"');
        text.for_each(|character| escape(character.encode_utf8(&mut [0; 4]).as_bytes(), self.0));
        self.token("\"");
        Ok(())
    }

    fn numbers(&mut self, primitive: Primitive, bytes: &[u8], swapped: bool) {
        if matches!(primitive, Primitive::Byte | Primitive::UInt8) {
            return self.octets(bytes);
        }
        let is_big_endian = swapped != cfg!(target_endian = "big");
        let push = |bits: u64, byte: &u8| bits << 8 | u64::from(*byte);
        for number in bytes.chunks_exact(width(primitive).into()) {
            let bits = if is_big_endian { number.iter().fold(0, push) } else { number.iter().rfold(0, push) };
            self.primitive(primitive, bits);
        }
    }

    #[inline]
    fn begin(&mut self, nodes: &[Node], node: &Node, _: Option<usize>) -> Taken<u8> {
        let [open, close] = match node.kind {
            NodeKind::Struct(_) | NodeKind::Union(_) => *b"{}",
            NodeKind::Map { key, .. } if is_name(&nodes[key]) => *b"{}",
            _ => *b"[]",
        };
        self.0.push(open);
        Ok(close)
    }

    #[inline]
    fn end(&mut self, bracket: u8) -> Taken {
        self.close(bracket);
        Ok(())
    }

    #[inline]
    fn begin_member(&mut self, _: Extensibility, slot: &Slot) -> u8 {
        self.0.extend_from_slice(&slot.json_name);
        0
    }

    fn absent_member(&mut self, _: Extensibility, slot: &Slot) {
        self.0.extend_from_slice(&slot.json_name);
        self.token("null");
    }

    fn begin_row(&mut self) {
        self.0.push(b'[');
    }

    fn end_row(&mut self) {
        self.close(b']');
    }

    fn begin_entry(&mut self, key: &Node) -> usize {
        if !is_name(key) {
            self.begin_row();
        }
        self.0.len()
    }

    fn end_key(&mut self, key: &Node, start: usize) {
        if is_name(key) {
            self.0.pop();
            if self.0[start] != b'"' {
                self.0.insert(start, b'"');
                self.0.push(b'"');
            }
            self.0.push(b':');
        }
    }

    fn end_entry(&mut self, key: &Node) {
        if !is_name(key) {
            self.end_row();
        }
    }
}

/// Appends a JSON string. Bytes that are not UTF-8 become U+FFFD.
#[inline]
pub(crate) fn write_string(bytes: &[u8], out: &mut Vec<u8>) {
    out.push(b'"');
    // No early exit, so that the test is vectorised.
    if bytes.iter().fold(true, |plain, &byte| plain & byte.is_ascii() & !needs_escape(byte)) {
        out.extend_from_slice(bytes);
    } else {
        for chunk in bytes.utf8_chunks() {
            escape(chunk.valid().as_bytes(), out);
            if !chunk.invalid().is_empty() {
                out.extend_from_slice("\u{fffd}".as_bytes());
            }
        }
    }
    out.push(b'"');
}

#[inline]
pub(super) fn needs_escape(byte: u8) -> bool {
    (byte < b' ') | (byte == b'"') | (byte == b'\\')
}

fn escape(mut text: &[u8], out: &mut Vec<u8>) {
    while let Some(at) = text.iter().position(|&byte| needs_escape(byte)) {
        out.extend_from_slice(&text[..at]);
        let hex = |digit: u8| b"0123456789abcdef"[usize::from(digit)];
        match text[at] {
            b'\n' => out.extend_from_slice(b"\\n"),
            b'\r' => out.extend_from_slice(b"\\r"),
            b'\t' => out.extend_from_slice(b"\\t"),
            byte @ (b'"' | b'\\') => out.extend_from_slice(&[b'\\', byte]),
            byte => out.extend_from_slice(&[b'\\', b'u', b'0', b'0', hex(byte >> 4), hex(byte & 15)]),
        }
        text = &text[at + 1..];
    }
    out.extend_from_slice(text);
}
