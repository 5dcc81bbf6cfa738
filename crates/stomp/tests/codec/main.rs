//! The codec through its public API.

mod decoding;
mod destinations;
mod messages;
mod transformations;

use trunkline_stomp::{Command, Decoded, Decoder, Frame, FrameError, Limits, Version};

const VERSIONS: [Version; 3] = [Version::V1_0, Version::V1_1, Version::V1_2];

#[derive(Debug, Clone, PartialEq)]
struct Owned {
    command: Command,
    headers: Vec<(String, String)>,
    body: Vec<u8>,
}

impl Owned {
    fn of(frame: &Frame<'_>) -> Self {
        let headers = frame.headers().map(|(name, value)| (name.into(), value.into())).collect();
        Self { command: frame.command, headers, body: frame.body.to_vec() }
    }

    fn get(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(found, _)| found == name).map(|(_, value)| value.as_str())
    }
}

/// Feeds the pieces as a connection would, and shows each frame to `visit`.
fn feed<'a>(
    version: Version,
    limits: Limits,
    pieces: impl IntoIterator<Item = &'a [u8]>,
    mut visit: impl FnMut(&Frame<'_>),
) -> Result<(), FrameError> {
    let mut decoder = Decoder::new(limits);
    decoder.set_version(version);
    let mut buffer = Vec::new();
    for piece in pieces {
        buffer.extend_from_slice(piece);
        loop {
            match decoder.decode(&buffer)? {
                Decoded::Frame { frame, used_bytes } => {
                    visit(&frame);
                    buffer.drain(..used_bytes);
                }
                Decoded::NeedMore { used_bytes } => {
                    buffer.drain(..used_bytes);
                    break;
                }
            }
        }
    }
    Ok(())
}

fn only_frame(version: Version, bytes: &[u8]) -> Owned {
    let mut frames = Vec::new();
    feed(version, Limits::default(), [bytes], |frame| frames.push(Owned::of(frame))).unwrap();
    assert_eq!(frames.len(), 1, "{:?}", String::from_utf8_lossy(bytes));
    frames.remove(0)
}

fn awkward_text(rng: &mut fastrand::Rng) -> String {
    (0..rng.usize(..12)).map(|_| rng.choice(['a', 'n', 'c', 'r', '\\', ':', '\n', '\r', ' ', 'é']).unwrap()).collect()
}
