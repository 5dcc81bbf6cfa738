//! The codec against bytes worked out by hand from protobuf's rules, and against damaged input.

use bytes::BytesMut;
use trunkline_fedpro::frame::{Frame, FrameError, Header, Kind};
use trunkline_fedpro::*;

fn update(value: Vec<u8>, time: Option<LogicalTime>) -> Call {
    let values = vec![(AttributeHandle(2), value.into())];
    Call::UpdateAttributeValues { object: ObjectInstanceHandle(1), values, tag: Bytes::new(), time }
}

fn encoded(call: &Call) -> Bytes {
    let mut out = Vec::new();
    call.encode(&mut out);
    out.into()
}

#[test]
fn the_tables_cover_every_number_once() {
    let numbers = |services: &[Service]| {
        let mut numbers: Vec<_> = services.iter().flat_map(|service| service.forms).map(|form| form.0).collect();
        numbers.sort_unstable();
        numbers
    };
    assert_eq!(numbers(Call::SERVICES), (1..=5).chain(8..=178).collect::<Vec<_>>());
    assert_eq!(numbers(Callback::SERVICES), (1..=62).collect::<Vec<_>>());
}

#[test]
fn an_update_has_the_bytes_that_protobuf_gives_it() {
    let expected = b"\xf2\x03\x1b\x0a\x0a\x0a\x08\0\0\0\0\0\0\0\x01\x12\x0d\x0a\x0b\x0a\x06\x0a\x04\0\0\0\x02\x12\x01x";
    assert_eq!(encoded(&update(b"x".to_vec(), None)), expected[..]);
}

#[test]
fn optional_fields_choose_the_overload() {
    for size in [0, 100, 127, 128, 20_000, 3_000_000] {
        for (time, form) in [(None, 62), (Some(LogicalTime::ZERO), 63)] {
            let call = update(vec![7; size], time);
            assert_eq!(Call::decode(&encoded(&call)), Ok((Form(form), call)));
        }
    }
    for (rate, passive, form) in [(None, false, 43), (Some(""), false, 44), (None, true, 45), (Some("Low"), true, 46)] {
        let (class, rate) = (ObjectClassHandle(1), rate.map(str::to_owned));
        let call = Call::SubscribeObjectClassAttributes { class, attributes: vec![], rate, passive };
        assert_eq!(Call::decode(&encoded(&call)), Ok((Form(form), call)));
    }
}

#[test]
fn a_reflection_keeps_its_timestamp_and_regions() {
    let stamp = Timestamp {
        time: LogicalTime::float(1.5),
        sent_order: OrderType::Timestamp,
        received_order: OrderType::Receive,
        retraction: Some(MessageRetractionHandle(9)),
    };
    let region = vec![(DimensionHandle(1), RangeBounds { lower: 0, upper: 5 })];
    for (regions, timestamp) in [(None, None), (Some(vec![]), Some(stamp)), (Some(vec![region]), None)] {
        let callback = Callback::ReflectAttributeValues {
            object: ObjectInstanceHandle(1),
            values: vec![(AttributeHandle(1), Bytes::new())],
            tag: "tag".into(),
            transportation: TransportationTypeHandle(1),
            producer: FederateHandle(3),
            regions,
            timestamp,
        };
        let mut out = Vec::new();
        callback.encode(&mut out);
        assert_eq!(Callback::decode(&out.into()), Ok(callback));
    }
}

#[test]
fn a_federate_of_2010_gets_counted_handles_and_its_own_exceptions() {
    let sent = |form, outcome| {
        let mut out = Vec::new();
        encode_outcome_for(Api::Evolved, Form(form), &outcome, &mut out);
        Bytes::from(out)
    };
    let federate = sent(124, Ok(Reply::Federate(FederateHandle(7))));
    assert!(federate.ends_with(b"\x08\0\0\0\x04\0\0\0\x07"));
    assert_eq!(decode_outcome(&federate), Ok(Ok(Reply::Federate(FederateHandle(7)))));
    assert!(sent(141, Ok(Reply::Transportation(TransportationTypeHandle(1)))).ends_with(b"\x0a\x04\0\0\0\x01"));
    assert!(sent(8, Err(ExceptionKind::InconsistentFom.because(""))).windows(15).any(|it| it == b"InconsistentFDD"));
}

#[test]
fn a_message_with_a_time_has_a_result_even_without_a_retraction() {
    for (form, ending) in [(62, &b"\x03\0"[..]), (121, b"\x07\0")]
        .into_iter()
        .chain([63, 65, 67, 69, 122].map(|form| (form, &b"\x02\x0a\0"[..])))
    {
        let mut out = Vec::new();
        encode_outcome(Form(form), &Ok(Reply::Retraction(None)), &mut out);
        assert!(out.ends_with(ending), "{form}: {out:?}");
        assert_eq!(decode_outcome(&out.into()), Ok(Ok(Reply::Retraction(None))));
    }
}

#[test]
fn outcomes_come_back_as_they_were_sent() {
    for (form, outcome) in [
        (5, Ok(Reply::Done)),
        (63, Ok(Reply::Retraction(Some(MessageRetractionHandle(4))))),
        (100, Ok(Reply::TimeQuery(None))),
        (133, Ok(Reply::Rate(2.5))),
        (8, Err(ExceptionKind::InconsistentFom.because("two classes differ"))),
    ] {
        let mut out = Vec::new();
        encode_outcome(Form(form), &outcome, &mut out);
        assert_eq!(decode_outcome(&out.into()), Ok(outcome));
    }
    assert_eq!(ExceptionKind::InconsistentFom.name(), "InconsistentFOM");
}

#[test]
fn whatever_damaged_input_decodes_to_survives_another_trip() {
    let mut random = fastrand::Rng::with_seed(1);
    let whole = encoded(&update(vec![1; 9], Some(LogicalTime::integer(3))));
    let mut decoded = 0;
    for _ in 0..50_000 {
        let mut bytes = whole.to_vec();
        for _ in 0..random.usize(1..4) {
            bytes[random.usize(..whole.len())] = random.u8(..);
        }
        let bytes = Bytes::from(bytes);
        let _ = (Callback::decode(&bytes), decode_outcome(&bytes));
        if let Ok((_, call)) = Call::decode(&bytes) {
            assert_eq!(Call::decode(&encoded(&call)).map(|(_, call)| call), Ok(call));
            decoded += 1;
        }
    }
    assert!(decoded > 1000);
}

#[test]
fn a_frame_is_taken_when_whole_and_refused_by_its_header() {
    let header = Header { sequence: 1, session: 2, last_received: 3, kind: Kind::HeartbeatResponse };
    let mut out = Vec::new();
    header.write_words(&[9], &mut out);
    assert_eq!(out, b"\0\0\0\x1c\0\0\0\x01\0\0\0\0\0\0\0\x02\0\0\0\x03\0\0\0\x04\0\0\0\x09");
    assert_eq!(Frame::take(&mut BytesMut::from(&out[..27]), 28), Ok(None));
    let mut frame = Frame::take(&mut BytesMut::from(&out[..]), 28).unwrap().unwrap();
    assert_eq!((frame.header, frame.word()), (header, Ok(9)));
    assert_eq!(Frame::take(&mut BytesMut::from(&out[..4]), 27), Err(FrameError::TooLarge { size_bytes: 28, max: 27 }));
}
