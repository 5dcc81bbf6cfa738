//! Malformed input gets a typed error, and never a panic.

use fastrand::Rng;
use trunkline_message::{Address, DecodeError, NESTING_MAX, Properties, Serial, Value};
use trunkline_openwire::*;

use crate::streams::*;

fn mutated(bytes: &[u8], rng: &mut Rng) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for _ in 0..rng.usize(1..4) {
        let at = rng.usize(..bytes.len());
        bytes[at] = [0, 0x7f, 0x80, 0xff, rng.u8(..), bytes[at] ^ 1 << rng.u8(..8)][rng.usize(..6)];
    }
    bytes
}

#[test]
fn whatever_is_accepted_from_a_mutated_stream_can_be_delivered() {
    let (mut refused, mut delivered) = (0, 0);
    for (seed, stream) in java_streams().iter().enumerate() {
        let mut rng = Rng::with_seed(seed as u64);
        for _ in 0..250 {
            let bytes = mutated(stream.bytes, &mut rng);
            let (mut decoder, mut rest) = (Decoder::new(stream.settings), &bytes[..]);
            while let Ok(Decoded::Frame { frame, used_bytes }) = decoder.decode(rest).inspect_err(|_| refused += 1) {
                rest = &rest[used_bytes..];
                let Command::Message(wire) = frame.command else { continue };
                let Ok(message) = wire.to_message(Serial::default(), 0) else { continue };
                assert_eq!(message.headers().unwrap().message_id, Some(wire.message_id.to_string()), "seed {seed}");
                assert_eq!(message.body().is_ok(), wire.body().is_ok(), "seed {seed}");
                let consumer = ConsumerId::default();
                let delivery = Delivery::new(&consumer, &message.envelope.destination);
                let id = Encoder::new(stream.settings).dispatch(&message, &delivery, &mut Vec::new());
                assert_eq!(id, Ok(wire.message_id), "seed {seed}");
                delivered += 1;
            }
        }
    }
    assert!(refused > 1000 && delivered > 1000, "{refused} refused, {delivered} delivered");
}

fn with_properties(properties: &[u8]) -> Result<trunkline_message::Message, DecodeError> {
    let destination = Some(Address::queue("q"));
    WireMessage { destination, properties: Some(properties), ..WireMessage::default() }.to_message(Serial::default(), 0)
}

#[test]
fn the_scan_refuses_exactly_the_properties_that_cannot_be_decoded() {
    let mut bytes = Vec::new();
    encode_properties(&crate::messages::every_value(), &mut bytes).unwrap();
    let mut rng = Rng::with_seed(1);
    for _ in 0..5000 {
        let bytes = mutated(&bytes, &mut rng);
        assert_eq!(with_properties(&bytes).err(), decode_properties(&bytes).err());
    }
}

#[test]
fn mutated_stored_bytes_are_read_or_refused() {
    let mut rng = Rng::with_seed(2);
    let mut refused = 0;
    for frame in java_frames("named 12 tight cache") {
        let Command::Message(wire) = frame.command else { continue };
        let message = wire.to_message(Serial::default(), 0).unwrap();
        refused += (0..500).filter(|_| FORMAT.headers(&mutated(message.bytes(), &mut rng)).is_err()).count();
    }
    assert!(refused > 500, "{refused}");
}

#[test]
fn an_oversized_frame_is_refused_from_its_prefix() {
    let mut decoder = Decoder::new(Settings { frame_bytes_max: 100, ..Settings::default() });
    assert_eq!(decoder.decode(&[0, 0, 0, 100]), Ok(Decoded::NeedMore { total_bytes: 104 }));
    assert_eq!(
        decoder.decode(&[0, 0, 0, 101]),
        Err(DecodeError::OverLimit { field: "frame size", size: 101, max: 100 })
    );
    assert!(matches!(Decoder::default().decode(b"GET "), Err(DecodeError::OverLimit { .. })));
}

#[test]
fn with_no_prefix_an_oversized_body_is_refused_from_its_length() {
    let settings = Settings { size_prefix: false, ..Settings::default() };
    let bytes = encode_all(settings, &[Frame::oneway(WireMessage { content: Some(&[0; 5000]), ..Default::default() })]);
    let decoded = Decoder::new(Settings { frame_bytes_max: 1000, ..settings }).decode(&bytes[..200]);
    assert!(matches!(decoded, Err(DecodeError::OverLimit { field: "frame size", .. })), "{decoded:?}");
}

#[test]
fn nesting_and_counts_are_bounded() {
    let nest = |inner| DataResponse { correlation_id: 0, data: Some(DataStructure::Command(Box::new(inner))) }.into();
    let deep = (0..20).fold(Command::from(ShutdownInfo {}), |inner, _| nest(inner));
    let array = |item, count| Command::from(DataArrayResponse { correlation_id: 0, data: Some(vec![item; count]) });
    let wide = array(DataStructure::command(array(DataStructure::command(ShutdownInfo {}), 400)), 400);
    let settings = Settings { frame_bytes_max: 1 << 24, ..Settings::default() };
    for (command, limit) in [(deep, "nesting"), (wide, "number of structures")] {
        let error = Decoder::new(settings).decode(&encode_all(settings, &[Frame::oneway(command)])).err();
        assert!(matches!(error, Some(DecodeError::OverLimit { field, .. }) if field == limit), "{error:?}");
    }

    let value = (0..=NESTING_MAX).fold(Value::Null, |inner, _| Value::List(vec![inner]));
    let mut bytes = Vec::new();
    encode_properties(&Properties(vec![("deep".into(), value)]), &mut bytes).unwrap();
    assert!(matches!(with_properties(&bytes), Err(DecodeError::OverLimit { field: "nesting", .. })));
}

#[test]
fn a_header_that_java_could_not_read_is_refused() {
    let message = WireMessage { correlation_id: Some("é".into()), ..WireMessage::default() };
    let mut bytes = encode_all(Settings::default(), &[Frame::oneway(message)]);
    let at = bytes.iter().position(|byte| *byte == 0xc3).unwrap();
    bytes[at] = 0xff;
    let error = Decoder::default().decode(&bytes).unwrap_err();
    assert_eq!(error.to_string(), "WireMessage.correlation_id is invalid: it is not modified UTF-8");
}

#[test]
fn a_name_that_java_would_take_for_empty_is_written_so_that_it_can_read_it() {
    let info =
        |name| Frame::oneway(DestinationInfo { destination: Some(Address::topic(name)), ..DestinationInfo::default() });
    for (name, spelt) in [(" ", "%20"), ("\0\t", "%00%09"), (" a", " a")] {
        for tight in [false, true] {
            let settings = Settings { version: 12, tight, ..Settings::default() };
            let written = encode_all(settings, &[info(name)]);
            assert_eq!(written, encode_all(settings, &[info(spelt)]));
            assert_eq!(decode_all(settings, &written).len(), 1);
        }
    }
}
