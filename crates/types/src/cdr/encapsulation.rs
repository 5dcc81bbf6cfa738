//! The four bytes that open a payload (XTypes 7.6.3.1.2): its encoding, byte order and trailing padding.

use super::{ByteOrder, Decoder, Encoder, Encoding};
use crate::{DecodeError, Extensibility};

const HEADER_BYTES: usize = 4;

impl Encoder<'_> {
    /// Appends a payload whose body `write` encodes. If that fails, `out` is left as it was.
    #[inline]
    pub fn payload<E>(
        out: &mut Vec<u8>,
        encoding: Encoding,
        order: ByteOrder,
        extensibility: Extensibility,
        write: impl FnOnce(&mut Encoder<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        let identifier = match (encoding, extensibility) {
            (Encoding::Xcdr1, Extensibility::Final | Extensibility::Appendable) => 0,
            (Encoding::Xcdr1, Extensibility::Mutable) => 2,
            (Encoding::Xcdr2, Extensibility::Final) => 6,
            (Encoding::Xcdr2, Extensibility::Appendable) => 8,
            (Encoding::Xcdr2, Extensibility::Mutable) => 10,
        };
        let start = out.len();
        out.extend_from_slice(&[0, identifier + u8::from(order == ByteOrder::Little), 0, 0]);
        write(&mut Encoder::new(out, encoding, order)).inspect_err(|_| out.truncate(start))?;
        let padding = start.wrapping_sub(out.len()) & 3;
        out[start + 3] = padding as u8;
        out.resize(out.len() + padding, 0);
        Ok(())
    }
}

impl<'a> Decoder<'a> {
    /// A decoder for the body of a payload whose type has this extensibility.
    #[inline]
    pub fn of_payload(payload: &'a [u8], extensibility: Extensibility) -> Result<Self, DecodeError> {
        let (decoder, sent) = Self::of_any_payload(payload)?;
        if sent != extensibility {
            decoder.check_framing(sent, extensibility)?;
        }
        Ok(decoder)
    }

    /// A decoder for the body, and the extensibility that the header claims.
    #[inline]
    pub(crate) fn of_any_payload(payload: &'a [u8]) -> Result<(Self, Extensibility), DecodeError> {
        let Some((&[high, low, _, options], body)) = payload.split_first_chunk::<HEADER_BYTES>() else {
            return Err(DecodeError::new("the payload is shorter than its 4-byte header"));
        };
        // RTPS 2.5 and all peers number XCDR2 from 6; the table in XTypes 1.3 numbers it from 0x10.
        let (encoding, sent) = match (high, low & !1) {
            (0, 0) => (Encoding::Xcdr1, Extensibility::Final),
            (0, 2) => (Encoding::Xcdr1, Extensibility::Mutable),
            (0, 6 | 0x10) => (Encoding::Xcdr2, Extensibility::Final),
            (0, 8 | 0x14) => (Encoding::Xcdr2, Extensibility::Appendable),
            (0, 10 | 0x12) => (Encoding::Xcdr2, Extensibility::Mutable),
            _ => return Err(DecodeError::new(format_args!("the encapsulation 0x{high:02x}{low:02x} is not CDR"))),
        };
        let order = if low & 1 == 1 { ByteOrder::Little } else { ByteOrder::Big };
        // OpenDDS declares the padding that would fill the last word, and does not send it.
        let padding = if body.len().is_multiple_of(4) { usize::from(options & 3) } else { 0 };
        let body = &body[..body.len().saturating_sub(padding)];
        Ok((Self::new(body, encoding, order), sent))
    }

    /// Reading with the wrong framing would give wrong values rather than an error.
    fn check_framing(&self, sent: Extensibility, expected: Extensibility) -> Result<(), DecodeError> {
        let is_delimited = || {
            let mut body = *self;
            body.number::<u32>().is_ok_and(|length| body.remaining().wrapping_sub(length as usize) < 4)
        };
        if (sent, expected) == (Extensibility::Final, Extensibility::Appendable)
            && (self.encoding() == Encoding::Xcdr1 || is_delimited())
        {
            return Ok(());
        }
        let cause = format!("the writer's type is {sent:?} and the reader's is {expected:?}").to_lowercase();
        Err(DecodeError::new(cause + "; give both the same annotation"))
    }
}
