//! Wraps a session's output in frames.

use memchr::{memchr, memmem};

use super::decoder::{BINARY, CONTINUATION, FINAL, TEXT};

/// The most payload that is copied for one write, and so the size of a large message's fragments.
const FRAGMENT_BYTES_MAX: usize = 128 << 10;

#[derive(Default)]
pub(super) struct Encoder {
    /// Many STOMP clients take each message to be one frame, and expect text wherever that is possible.
    pub is_stomp: bool,
    /// What is left of a message whose first fragment has gone.
    remaining_bytes: usize,
}

impl Encoder {
    /// Frames the start of `bytes`, and returns how many it took. The next call starts with the rest.
    pub fn encode(&mut self, bytes: &[u8], out: &mut Vec<u8>) -> usize {
        let mut taken = 0;
        while taken < bytes.len().min(FRAGMENT_BYTES_MAX) {
            let mut rest = &bytes[taken..];
            let (mut opcode, mut padding_bytes) = (CONTINUATION, 0);
            if self.remaining_bytes == 0 {
                let message = if self.is_stomp { stomp_frame(rest) } else { rest };
                opcode = if self.is_stomp && str::from_utf8(message).is_ok() { TEXT } else { BINARY };
                self.remaining_bytes = message.len();
            }
            let fragment_bytes = self.remaining_bytes.min(rest.len()).min(FRAGMENT_BYTES_MAX);
            let fragment = rest.split_off(..fragment_bytes).unwrap_or_default();
            self.remaining_bytes -= fragment_bytes;
            if self.remaining_bytes == 0 {
                opcode |= FINAL;
                // The line feed that follows a frame on TCP would look like a heart-beat.
                padding_bytes = usize::from(self.is_stomp && fragment.ends_with(b"\0") && rest.starts_with(b"\n"));
            }
            write_frame(opcode, fragment, out);
            taken += fragment_bytes + padding_bytes;
        }
        taken
    }
}

pub(super) fn write_frame(first: u8, payload: &[u8], out: &mut Vec<u8>) {
    out.push(first);
    match payload.len() {
        size @ ..126 => out.push(size as u8),
        size @ ..65536 => out.extend([126].into_iter().chain((size as u16).to_be_bytes())),
        size => out.extend([127].into_iter().chain((size as u64).to_be_bytes())),
    }
    out.extend_from_slice(payload);
}

/// The heart-beat or frame at the start of a STOMP session's own output, which always holds whole frames.
fn stomp_frame(bytes: &[u8]) -> &[u8] {
    const CONTENT_LENGTH: &[u8] = b"\ncontent-length:";
    if bytes.starts_with(b"\n") {
        return &bytes[..1];
    }
    let frame = || {
        let (head, body) = bytes.split_at(memmem::find(bytes, b"\n\n")? + 2);
        let body_bytes = match memmem::find(head, CONTENT_LENGTH).map(|at| &head[at + CONTENT_LENGTH.len()..]) {
            Some(value) => str::from_utf8(&value[..memchr(b'\n', value)?]).ok()?.parse().ok()?,
            None => memchr(0, body)?,
        };
        bytes.get(..=head.len().checked_add(body_bytes)?)
    };
    frame().unwrap_or(bytes)
}
