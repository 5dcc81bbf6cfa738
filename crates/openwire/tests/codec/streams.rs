//! The streams captured from the Java marshaller (see `java/Capture.java`), and helpers to read and write frames.

use trunkline_message::Reader;
use trunkline_openwire::{Command, Decoded, Decoder, Encoder, Frame, Settings, WireFormatInfo};

pub struct Stream {
    pub name: &'static str,
    pub offer: WireFormatInfo,
    pub settings: Settings,
    /// What follows the offer.
    pub bytes: &'static [u8],
}

pub fn java_streams() -> Vec<Stream> {
    let mut file = Reader::new(include_bytes!("../java/java.bin"));
    let mut streams = Vec::new();
    while let Ok(name_bytes) = file.u16("name") {
        let name = str::from_utf8(file.take(name_bytes.into(), "name").unwrap()).unwrap();
        let size_bytes = file.u32("stream").unwrap();
        let bytes = file.take(size_bytes as usize, "stream").unwrap();
        let Ok(Decoded::Frame { frame: Frame { command: Command::WireFormatInfo(offer), .. }, used_bytes }) =
            Decoder::default().decode(bytes)
        else {
            panic!("{name} does not start with an offer");
        };
        let ours = WireFormatInfo { size_prefix_disabled: true, ..WireFormatInfo::default() };
        streams.push(Stream { name, settings: ours.negotiate(&offer).unwrap(), offer, bytes: &bytes[used_bytes..] });
    }
    streams
}

pub fn java_frames(name: &str) -> Vec<Frame<'static>> {
    let stream = java_streams().into_iter().find(|stream| stream.name == name).unwrap();
    assert_eq!(stream.offer.provider_name.as_deref(), Some("ActiveMQ"));
    decode_all(stream.settings, stream.bytes)
}

pub fn decode_all(settings: Settings, mut bytes: &[u8]) -> Vec<Frame<'_>> {
    let mut decoder = Decoder::new(settings);
    let mut frames = Vec::new();
    while !bytes.is_empty() {
        match decoder.decode(bytes) {
            Ok(Decoded::Frame { frame, used_bytes }) => {
                frames.push(frame);
                bytes = &bytes[used_bytes..];
            }
            other => panic!("frame {} with {settings:?}: {other:?}", frames.len()),
        }
    }
    frames
}

pub fn encode_all(settings: Settings, frames: &[Frame<'_>]) -> Vec<u8> {
    let mut encoder = Encoder::new(settings);
    let mut out = Vec::new();
    frames.iter().for_each(|frame| encoder.encode(frame, &mut out).unwrap());
    out
}
