//! Turns a client's frames (RFC 6455, section 5) into their payload, in place and as the bytes arrive.

pub(super) const CONTINUATION: u8 = 0;
pub(super) const TEXT: u8 = 1;
pub(super) const BINARY: u8 = 2;
pub(super) const CLOSE: u8 = 8;
pub(super) const PING: u8 = 9;
pub(super) const PONG: u8 = 10;
pub(super) const FINAL: u8 = 0x80;

pub(super) const NORMAL_CLOSURE: u16 = 1000;
const PROTOCOL_ERROR: u16 = 1002;
const UNWANTED_TEXT: Closure = Closure { code: 1003, reason: "this protocol takes only binary messages" };
const INVALID_TEXT: Closure = Closure { code: 1007, reason: "a text message is not UTF-8" };
const TOO_LARGE: Closure = Closure { code: 1009, reason: "a frame is larger than the limit on a message's size" };
const CONTROL_BYTES_MAX: u64 = 125;

/// What the closing frame is to say. Only a fault has a reason.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Closure {
    pub code: u16,
    pub reason: &'static str,
}

#[derive(Default)]
pub(super) struct Decoder {
    frame_bytes_max: u64,
    /// MQTT (section 6) and AMQP's WebSocket binding allow no text messages.
    pub is_binary_only: bool,
    /// The next frame's header, as far as it has arrived.
    header: Vec<u8>,
    frame: Option<Frame>,
    /// The opcode of the message that the next data frame has to continue.
    message: Option<u8>,
    /// The start of a character that was cut by the end of a read or a frame.
    split_character: Vec<u8>,
    control: Vec<u8>,
    /// The payload of the latest ping that has not been answered.
    pub ping: Option<Vec<u8>>,
    /// Nothing is decoded once this is set.
    pub closure: Option<Closure>,
}

#[derive(Clone, Copy)]
struct Frame {
    opcode: u8,
    is_final: bool,
    /// Rotated so that it starts at the next byte.
    mask: [u8; 4],
    remaining_bytes: usize,
}

impl Decoder {
    pub fn new(frame_bytes_max: usize) -> Self {
        Self { frame_bytes_max: frame_bytes_max as u64, ..Self::default() }
    }

    /// Moves the payload of data frames to the front of `bytes`, and returns its size.
    pub fn decode(&mut self, bytes: &mut [u8]) -> usize {
        let (mut read, mut kept) = (0, 0);
        while self.closure.is_none() {
            let step = match (self.frame, bytes.get(read)) {
                (Some(frame), _) if frame.remaining_bytes == 0 => self.end_frame(frame),
                (_, None) => break,
                (None, Some(&byte)) => {
                    read += 1;
                    self.extend_header(byte)
                }
                (Some(frame), Some(_)) => {
                    let piece = read..bytes.len().min(read + frame.remaining_bytes);
                    read = piece.end;
                    self.take_payload(frame, &mut bytes[piece.clone()]).map(|()| {
                        if frame.opcode < CLOSE {
                            bytes.copy_within(piece.clone(), kept);
                            kept += piece.len();
                        }
                    })
                }
            };
            self.closure = step.err();
        }
        kept
    }

    fn extend_header(&mut self, byte: u8) -> Result<(), Closure> {
        let broken = |reason| Err(Closure { code: PROTOCOL_ERROR, reason });
        self.header.push(byte);
        let (first, size_bytes, mask) = match self.header[..] {
            [_, second] if second < 0x80 => return broken("a frame is not masked"),
            [first, second @ ..=0xfd, a, b, c, d] => (first, u64::from(second & 0x7f), [a, b, c, d]),
            [first, 0xfe, high, low, a, b, c, d] => (first, u16::from_be_bytes([high, low]).into(), [a, b, c, d]),
            [first, 0xff, ref size @ .., a, b, c, d] if size.len() == 8 => {
                (first, size.iter().fold(0, |size, byte| size << 8 | u64::from(*byte)), [a, b, c, d])
            }
            _ => return Ok(()),
        };
        self.header.clear();
        // The reserved bits stay in the opcode, as no extension is ever agreed.
        let (opcode, is_final) = (first & !FINAL, first & FINAL != 0);
        match (opcode, self.message) {
            (TEXT, None) if self.is_binary_only => return Err(UNWANTED_TEXT),
            (TEXT | BINARY, None) => self.message = Some(opcode),
            (CONTINUATION, Some(_)) => {}
            (TEXT | BINARY | CONTINUATION, _) => return broken("a fragment is out of order"),
            (CLOSE | PING | PONG, _) if is_final && size_bytes <= CONTROL_BYTES_MAX => {}
            (CLOSE | PING | PONG, _) => return broken("a control frame is fragmented or too long"),
            _ => return broken("a frame has a reserved opcode or bit"),
        }
        if size_bytes > self.frame_bytes_max {
            return Err(TOO_LARGE);
        }
        self.frame = Some(Frame { opcode, is_final, mask, remaining_bytes: size_bytes as usize });
        Ok(())
    }

    fn take_payload(&mut self, mut frame: Frame, payload: &mut [u8]) -> Result<(), Closure> {
        let (words, rest) = payload.as_chunks_mut();
        for word in words {
            *word = (u32::from_ne_bytes(*word) ^ u32::from_ne_bytes(frame.mask)).to_ne_bytes();
        }
        rest.iter_mut().zip(frame.mask).for_each(|(byte, mask)| *byte ^= mask);
        frame.mask.rotate_left(rest.len());
        frame.remaining_bytes -= payload.len();
        self.frame = Some(frame);
        if frame.opcode >= CLOSE {
            self.control.extend_from_slice(payload);
        } else if self.message == Some(TEXT) {
            self.check_text(payload)?;
        }
        Ok(())
    }

    fn check_text(&mut self, mut text: &[u8]) -> Result<(), Closure> {
        let unfinished = |bytes: &[u8]| match str::from_utf8(bytes) {
            Ok(_) => Ok(Vec::new()),
            Err(error) if error.error_len().is_none() => Ok(bytes[error.valid_up_to()..].to_vec()),
            Err(_) => Err(INVALID_TEXT),
        };
        while !self.split_character.is_empty() {
            let Some(byte) = text.split_off_first() else { return Ok(()) };
            self.split_character.push(*byte);
            self.split_character = unfinished(&self.split_character)?;
        }
        self.split_character = unfinished(text)?;
        Ok(())
    }

    fn end_frame(&mut self, frame: Frame) -> Result<(), Closure> {
        self.frame = None;
        let control = std::mem::take(&mut self.control);
        match frame.opcode {
            CLOSE => return Err(answer_to_close(&control)),
            PING => self.ping = Some(control),
            PONG => {}
            _ if frame.is_final && !self.split_character.is_empty() => return Err(INVALID_TEXT),
            _ if frame.is_final => self.message = None,
            _ => {}
        }
        Ok(())
    }
}

/// For the fuzzer: the payload in some reads, and the code with which the connection would be closed.
pub fn websocket_payload(reads: &mut dyn Iterator<Item = &mut [u8]>) -> (Vec<u8>, Option<u16>) {
    let (mut decoder, mut payload) = (Decoder::new(1 << 20), Vec::new());
    for read in reads {
        let size_bytes = decoder.decode(read);
        payload.extend(&read[..size_bytes]);
    }
    (payload, decoder.closure.map(|closure| closure.code))
}

/// A client's code is sent back, if it is one that may be sent (section 7.4).
fn answer_to_close(payload: &[u8]) -> Closure {
    match payload.split_first_chunk().map(|(code, text)| (u16::from_be_bytes(*code), text)) {
        None if payload.is_empty() => Closure { code: NORMAL_CLOSURE, reason: "" },
        Some((_, text)) if str::from_utf8(text).is_err() => INVALID_TEXT,
        Some((code @ (1000..=1003 | 1007..=1014 | 3000..=4999), _)) => Closure { code, reason: "" },
        _ => Closure { code: PROTOCOL_ERROR, reason: "a closing frame has no valid code" },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn frame(first: u8, payload: &[u8]) -> Vec<u8> {
        let mask = [0x12, 0x34, 0x56, 0x78];
        let size = match payload.len() {
            size @ ..126 => vec![0x80 | size as u8],
            size @ ..65536 => [&[0xfe][..], &(size as u16).to_be_bytes()].concat(),
            size => [&[0xff][..], &(size as u64).to_be_bytes()].concat(),
        };
        let masked: Vec<_> = payload.iter().zip(mask.iter().cycle()).map(|(byte, mask)| byte ^ mask).collect();
        [&[first][..], &size, &mask, &masked].concat()
    }

    #[test]
    fn the_payload_is_the_same_however_the_input_is_cut() {
        let (text, large) = ("añ€😀".repeat(20).into_bytes(), vec![0xff; 70_000]);
        let input = [
            frame(TEXT, &text[..4]),
            frame(FINAL | PING, b"ping"),
            frame(CONTINUATION, b""),
            frame(FINAL | CONTINUATION, &text[4..]),
            frame(FINAL | BINARY, &large),
            frame(FINAL | CLOSE, b""),
            frame(FINAL | TEXT, b"too late"),
        ];
        for piece_bytes in [1, 2, 3, 5, 7, 64, usize::MAX] {
            let (mut decoder, mut payload) = (Decoder::new(large.len()), Vec::new());
            for piece in input.concat().chunks_mut(piece_bytes) {
                let kept = decoder.decode(piece);
                payload.extend_from_slice(&piece[..kept]);
            }
            assert!(payload == [&text[..], &large].concat(), "pieces of {piece_bytes}");
            assert_eq!(decoder.ping.as_deref(), Some(&b"ping"[..]));
            assert_eq!(decoder.closure.map(|closure| closure.code), Some(NORMAL_CLOSURE));
        }
    }
}
