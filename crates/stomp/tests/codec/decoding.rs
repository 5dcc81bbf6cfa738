use trunkline_message::{Address, Serial};
use trunkline_stomp::Version::{V1_0, V1_1, V1_2};
use trunkline_stomp::{Delivery, FrameWriter, write_error, write_message, write_receipt};

use super::*;

const SMALL: Limits = Limits { command_bytes_max: 16, header_bytes_max: 24, headers_max: 3, body_bytes_max: 8 };

#[test]
fn header_values_follow_the_version() {
    for (version, frame, expected) in [
        (V1_0, "SEND\nk: a\\nb \n\n\0", "a\\nb"),
        (V1_1, "SEND\nk: a\\n\\c\\\\\\r \n\n\0", " a\n:\\\\r "),
        (V1_2, "SEND\nk:a\\r\\t:\\\n\n\0", "a\r\\t:\\"),
        (V1_2, "CONNECT\nk:a\\nb\n\n\0", "a\\nb"),
        (V1_2, "STOMP\nk:a\\cb\n\n\0", "a\\cb"),
        (V1_2, "\r\n\n\0SEND \r\nk:v\r\n\r\n\0\n", "v"),
        (V1_1, "SEND\r\nk:v\r\n\r\n\0", "v"),
        (V1_1, "SEND\nk:v\r\n\n\0", "v\r"),
        (V1_2, "SEND\nk:first\nk:second\n\n\0", "first"),
        (V1_2, "SUB\nk\n\n\0", ""),
    ] {
        let mut found = None;
        feed(version, SMALL, [frame.as_bytes()], |frame| found = frame.header("k").map(String::from)).unwrap();
        assert_eq!(found.as_deref(), Some(expected), "{version:?} {frame:?}");
    }
}

#[test]
fn noted_headers_keep_their_first_value() {
    let bytes = b"SEND\ndestination:a\\cb\ndestination:x\nreceipt:r\ntransaction:t\nreply-to:\ncontent-length:3\n\
        content-length:1\n\na\0b\0";
    let Ok(Decoded::Frame { frame, used_bytes }) = Decoder::default().decode(bytes) else { panic!("no frame") };
    assert_eq!((used_bytes, frame.body), (bytes.len(), &b"a\0b"[..]));
    assert_eq!(frame.raw_destination(), Some(&b"a\\cb"[..]));
    let noted = [frame.receipt(), frame.transaction(), frame.reply_to()];
    assert_eq!(noted.map(Option::unwrap), ["r", "t", ""]);
}

#[test]
fn bad_frames_are_refused_before_they_are_complete() {
    for (input, expected) in [
        ("send\n", FrameError::UnknownCommand("send".into())),
        ("SENDSENDSENDSENDS", FrameError::CommandTooLong { max: 16 }),
        ("SEND\nk:aaaaaaaaaaaaaaaaaaaaaaa", FrameError::HeaderTooLong { max: 24 }),
        ("SEND\na:\nb:\nc:\nd:\n", FrameError::TooManyHeaders { max: 3 }),
        ("SEND\ncontent-length:9\n\n", FrameError::BodyTooLong { max: 8 }),
        ("SEND\n\n123456789", FrameError::BodyTooLong { max: 8 }),
        ("SEND\ncontent-length:-1\n\n", FrameError::BadContentLength("-1".into())),
        ("SEND\ncontent-length:\n\n", FrameError::BadContentLength("".into())),
        ("SEND\ncontent-length:1\n\nab", FrameError::MissingNul),
        ("DISCONNECT\n\0", FrameError::NulInHeaders),
    ] {
        assert_eq!(feed(V1_2, SMALL, [input.as_bytes()], |_| panic!("a frame")), Err(expected), "{input:?}");
    }
}

#[test]
fn frames_at_the_limits_pass() {
    let input = b"SEND\nk:aaaaaaaaaaaaaaaaaaaaaa\nb:\ncontent-length:8\n\n12345678\0SEND\n\n12345678\0";
    let mut count = 0;
    feed(V1_2, SMALL, [&input[..]], |_| count += 1).unwrap();
    assert_eq!(count, 2);
}

#[test]
fn heart_beats_are_used_up_and_a_declared_size_is_reported() {
    let mut decoder = Decoder::default();
    assert!(matches!(decoder.decode(b"\n\r\nSEND\ncontent-length:5\n\nab"), Ok(Decoded::NeedMore { used_bytes: 3 })));
    assert_eq!(decoder.expected_bytes(), Some(b"SEND\ncontent-length:5\n\nabcde\0".len()));
}

#[test]
fn what_has_been_scanned_is_not_scanned_again() {
    let mut decoder = Decoder::default();
    assert!(matches!(decoder.decode(b"SEND\n\nabc"), Ok(Decoded::NeedMore { .. })));
    // A second scan would stop at the NUL that has been slipped into the part already seen.
    assert!(matches!(decoder.decode(b"SEND\n\na\0cd\0"), Ok(Decoded::Frame { used_bytes: 11, .. })));
}

fn random_stream(rng: &mut fastrand::Rng) -> (Vec<u8>, Vec<Owned>) {
    const NAMES: [&str; 7] = ["priority", "reply-to", "JMSXGroupID", "JMSXGroupSeq", "amq-msg-type", "type", "receipt"];
    let (mut bytes, mut frames) = (Vec::new(), Vec::new());
    for _ in 0..rng.usize(1..4) {
        bytes.extend(rng.choice(["", "\n", "\r\n\n"]).unwrap().bytes());
        let mut headers = Vec::new();
        for _ in 0..rng.usize(..5) {
            let name = if rng.bool() { awkward_text(rng) } else { rng.choice(NAMES).unwrap().to_owned() };
            headers.push((name, awkward_text(rng).repeat(rng.usize(..8))));
        }
        let writer = FrameWriter::new(&mut bytes, V1_2, Command::Send);
        let writer = headers.iter().fold(writer, |writer, (name, value)| writer.header(name, value));
        let mut body = awkward_text(rng);
        if rng.bool() {
            body.push('\0');
            headers.push(("content-length".into(), body.len().to_string()));
        }
        writer.text(&body);
        frames.push(Owned { command: Command::Send, headers, body: body.into() });
    }
    (bytes, frames)
}

fn decode_in_pieces(version: Version, bytes: &[u8], piece_bytes: usize) -> (Vec<Owned>, Result<(), FrameError>) {
    let mut frames = Vec::new();
    let outcome = feed(version, Limits::default(), bytes.chunks(piece_bytes), |frame| frames.push(Owned::of(frame)));
    (frames, outcome)
}

#[test]
fn any_split_gives_the_frames_that_were_written() {
    for seed in 0..300 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (bytes, frames) = random_stream(&mut rng);
        for piece_bytes in [1, rng.usize(2..40), bytes.len()] {
            assert_eq!(decode_in_pieces(V1_2, &bytes, piece_bytes), (frames.clone(), Ok(())), "seed {seed}");
        }
    }
}

#[test]
fn damaged_input_decodes_alike_in_any_split_and_is_delivered_as_one_frame() {
    let mut delivered = 0;
    for seed in 0..3000 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let (mut bytes, _) = random_stream(&mut rng);
        for _ in 0..rng.usize(1..4) {
            let at = rng.usize(..bytes.len());
            bytes[at] = *rng.choice(b"\0\n\r:\\9-\xff ").unwrap();
        }
        let [from, to] = [(); 2].map(|()| rng.choice(VERSIONS).unwrap());
        let whole = decode_in_pieces(from, &bytes, bytes.len());
        assert_eq!(decode_in_pieces(from, &bytes, rng.usize(1..9)), whole, "seed {seed}");
        let outcome = feed(from, Limits::default(), [&bytes[..]], |frame| {
            let Ok(message) = frame.to_message(Address::queue("q"), None, Serial::default(), 1) else { return };
            assert!(message.headers().is_ok() && message.body().is_ok(), "seed {seed}");
            let mut out = Vec::new();
            write_message(&mut out, &message, &Delivery::new(to, b"/queue/q", None)).unwrap();
            assert_eq!(only_frame(to, &out).body, frame.body, "seed {seed}");
            delivered += 1;
        });
        assert_eq!(outcome, whole.1);
    }
    assert!(delivered > 1000, "only {delivered} frames survived");
}

#[test]
fn text_cannot_inject_a_header_or_a_frame() {
    let hostile = "x\r\nforged:1\n\n\0RECEIPT\n\n\0";
    for version in VERSIONS {
        let (mut error, mut receipt, mut connected) = (Vec::new(), Vec::new(), Vec::new());
        write_error(&mut error, version, hostile, Some(hostile));
        write_receipt(&mut receipt, version, hostile);
        FrameWriter::new(&mut connected, version, Command::Connected).header(hostile, hostile).end();
        let counts = [&error, &receipt, &connected].map(|bytes| only_frame(version, bytes).headers.len());
        assert_eq!(counts, [4, 1, 1], "{version:?}");
        assert_eq!(only_frame(version, &error).body, hostile.as_bytes());
    }
}

#[test]
fn the_highest_common_version_is_agreed() {
    let offers = [None, Some("1.0, 1.1"), Some("1.2,1.0,2.0"), Some("9.9")];
    assert_eq!(offers.map(Version::negotiate), [Some(V1_0), Some(V1_1), Some(V1_2), None]);
}
