//! Seeded traffic survives every version and option, however it is cut into reads.

use fastrand::Rng;
use trunkline_message::Address;
use trunkline_openwire::*;

use crate::streams::*;

pub fn all_settings() -> impl Iterator<Item = Settings> {
    VERSIONS.flat_map(|version| {
        (0..32_usize).map(move |bits| Settings {
            version,
            tight: bits & 1 != 0,
            size_prefix: bits & 2 != 0,
            stack_traces: bits & 4 != 0,
            cache_slots: [0, 1, 3, 1024][bits >> 3],
            frame_bytes_max: 1 << 20,
            ..Settings::default()
        })
    })
}

fn text(rng: &mut Rng) -> String {
    (0..rng.usize(1..6)).map(|_| ['a', 'é', '\0', '€', '😀'][rng.usize(..5)]).chain(['z']).collect()
}

fn long(rng: &mut Rng) -> i64 {
    ((1_i64 << rng.u32(..63)) - rng.i64(0..2)) * if rng.u8(..4) == 0 { -1 } else { 1 }
}

/// Few distinct ids, so that the cache hits, misses and evicts, also inside a transaction id.
fn random_frame(rng: &mut Rng) -> Frame<'static> {
    let connection = ConnectionId::new(format!("ID:{}", rng.u8(..3)));
    let transaction = LocalTransactionId { value: rng.i64(0..2), connection: connection.clone() };
    let producer = ProducerId { connection: connection.clone(), value: long(rng), session: 1 };
    let command: Command = if rng.u8(..16) == 0 {
        // Enough booleans for each of the three forms of their length.
        let ids = (0..[20, 100, 400][rng.usize(..3)]).map(|_| DataStructure::Identity(producer.clone().into()));
        DataArrayResponse { correlation_id: rng.i32(..), data: Some(ids.collect()) }.into()
    } else {
        MessageAck {
            destination: rng.bool().then(|| Address::topic(text(rng))),
            transaction_id: rng.bool().then(|| transaction.into()),
            consumer_id: ConsumerId { connection, session: 1, value: rng.i64(0..2) },
            last_message_id: Some(MessageId { broker_sequence: long(rng), ..MessageId::new(producer, long(rng)) }),
            message_count: rng.i32(..),
            ..MessageAck::default()
        }
        .into()
    };
    Frame { command_id: rng.i32(..), response_required: rng.bool(), command }
}

#[test]
fn frames_survive_every_setting_and_any_split() {
    let commands: Vec<_> = VERSIONS.map(|version| java_frames(&format!("commands {version} tight"))).collect();
    for (seed, settings) in all_settings().enumerate() {
        let mut rng = Rng::with_seed(seed as u64);
        let mut frames = commands[usize::from(settings.version - VERSIONS.start())].clone();
        frames.extend((0..40).map(|_| random_frame(&mut rng)));
        rng.shuffle(&mut frames);
        let bytes = encode_all(settings, &frames);

        let (mut decoder, mut start, mut end) = (Decoder::new(settings), 0, 0);
        for expected in &frames {
            loop {
                match decoder.decode(&bytes[start..end]).unwrap() {
                    Decoded::NeedMore { total_bytes } => {
                        assert!(start + total_bytes > end && start + total_bytes <= bytes.len(), "seed {seed}");
                        end = (start + total_bytes + rng.usize(..=end - start)).min(bytes.len());
                    }
                    Decoded::Frame { frame, used_bytes } => {
                        assert_eq!(format!("{frame:?}"), format!("{expected:?}"), "seed {seed}");
                        start += used_bytes;
                        break;
                    }
                }
            }
        }
        assert_eq!(start, bytes.len(), "seed {seed}");
    }
}

#[test]
fn a_frame_that_does_not_fit_leaves_the_encoder_usable() {
    for settings in all_settings() {
        let consumer = |selector_bytes| {
            let selector = Some("x".repeat(selector_bytes));
            Frame::oneway(ConsumerInfo { destination: Some(Address::queue("q")), selector, ..ConsumerInfo::default() })
        };
        let (mut encoder, mut out) = (Encoder::new(settings), Vec::new());
        let refused = encoder.encode(&consumer(65_536), &mut out);
        assert_eq!(refused, Err(EncodeError::TooLarge { what: "a string", size: 65_536, max: 65_535 }));
        encoder.encode(&consumer(65_535), &mut out).unwrap();
        assert!(decode_all(settings, &out) == [consumer(65_535)]);
    }
}
