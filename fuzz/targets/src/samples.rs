//! DDS samples of every kind of type, in CDR and in JSON.

use std::sync::LazyLock;

use trunkline_idl::Loader;
use trunkline_types::{Codec, Encoding};

use crate::{Target, input, words};

pub const TARGET: Target = Target { name: "samples", run, seeds, words: &["types/src/json"], memory_mb_max: 600 };

const ENCODINGS: [Encoding; 2] = [Encoding::Xcdr1, Encoding::Xcdr2];

/// Of the types that the tests declare.
pub static CODECS: LazyLock<Vec<Codec>> = LazyLock::new(|| {
    let texts = ["crates/types/tests", "crates/idl/tests"].into_iter().flat_map(|folder| words::texts(folder, "idl"));
    let files = texts.filter_map(|text| Loader::new().without_includes().parse("seed.idl", &text).ok());
    let types = files.flat_map(|file| file.type_names().iter().filter_map(|name| file.find(name)).collect::<Vec<_>>());
    types.filter_map(|ty| Codec::new(ty).ok()).collect()
});

fn json_of(codec: &Codec, payload: &[u8]) -> Option<String> {
    let mut json = Vec::new();
    codec.to_json(payload, &mut json).ok()?;
    Some(String::from_utf8(json).expect("JSON is UTF-8"))
}

fn use_key(codec: &Codec, key: &[u8]) {
    codec.key_to_json(key, &mut Vec::new());
    for encoding in ENCODINGS {
        codec.key_hash(key, encoding);
        codec.flat_key_payload(key, encoding, &mut Vec::new());
        let (mut payload, mut again) = (Vec::new(), Vec::new());
        codec.key_payload(key, encoding, &mut payload);
        codec.key_of_key_payload(&payload, &mut again).expect("a key's payload is readable");
        assert!(again == key, "a key changes in its payload");
    }
}

/// All that is done with a payload. One that is valid must keep its value in each form.
pub fn exercise(codec: &Codec, payload: &[u8]) -> bool {
    let _ = codec.scalars(payload, &mut |_, _| {});
    for read in [Codec::key_of_sample, Codec::key_of_key_payload] {
        let mut key = Vec::new();
        if codec.is_keyed() && read(codec, payload, &mut key).is_ok() {
            use_key(codec, &key);
        }
    }
    let (true, Some(json)) = (codec.validate(payload).is_ok(), json_of(codec, payload)) else { return false };
    for encoding in ENCODINGS {
        let mut other = Vec::new();
        if codec.transcode(payload, encoding, &mut other).is_ok() {
            assert_eq!(json_of(codec, &other).as_ref(), Some(&json), "{} in {encoding:?}", codec.ty().name());
        }
    }
    let Ok(value) = serde_json::from_str::<serde_json::Value>(&json) else { return true };
    for name in value.as_object().into_iter().flat_map(|object| object.keys()).take(32) {
        let _ = codec.field(name).map(|path| codec.read_field(payload, &path));
        let _ = codec.part(&format!("{name}[1]")).map(|path| codec.part_to_json(payload, &path));
    }
    true
}

fn exercise_json(codec: &Codec, json: &str) -> bool {
    let mut key = Vec::new();
    if codec.is_keyed() && codec.key_from_json(json, &mut key).is_ok() {
        use_key(codec, &key);
    }
    ENCODINGS.into_iter().all(|encoding| {
        let (mut payload, mut again) = (Vec::new(), Vec::new());
        if codec.from_json(json, encoding, &mut payload).is_err() {
            return false;
        }
        let written = json_of(codec, &payload).expect("a payload of ours is readable");
        codec.from_json(&written, encoding, &mut again).expect("JSON of ours is readable");
        assert_eq!(json_of(codec, &again), Some(written));
        true
    })
}

/// The first byte chooses the type. A payload starts with a zero, and JSON does not.
fn run(input: &[u8]) -> bool {
    let Some((choice, bytes)) = input.split_first() else { return false };
    let codec = &CODECS[usize::from(*choice) % CODECS.len()];
    match bytes.first() {
        Some(0) => exercise(codec, bytes),
        _ => str::from_utf8(bytes).is_ok_and(|json| exercise_json(codec, json)),
    }
}

/// What other implementations wrote for this type, and its default.
pub fn payloads(codec: &Codec) -> Vec<Vec<u8>> {
    static VECTORS: LazyLock<String> = LazyLock::new(|| words::texts("crates/types/tests/oracle", "txt").concat());
    let vector = |line: &str| match line.split(' ').collect::<Vec<_>>()[..] {
        [_, name, "sample", _, hex] if name == codec.ty().name() => Some(input::unhex(hex)),
        _ => None,
    };
    let default = |encoding| {
        let mut payload = Vec::new();
        if codec.is_keyed() {
            let zeros = |id| [&[0, id][..], &[0; 400]].concat();
            [7, 9, 11].into_iter().find(|id| codec.transcode(&zeros(*id), encoding, &mut payload).is_ok())?;
        } else {
            codec.sample_of_key(&[], encoding, &mut payload);
        }
        Some(payload)
    };
    VECTORS.lines().filter_map(vector).chain(ENCODINGS.into_iter().filter_map(default)).collect()
}

fn seeds() -> Vec<Vec<u8>> {
    let mut seeds = Vec::new();
    for (choice, codec) in (0..=u8::MAX).zip(&*CODECS) {
        let payloads = payloads(codec);
        let json = payloads.first().and_then(|payload| json_of(codec, payload));
        seeds.push(input::step(choice, json.as_deref().unwrap_or("{}")));
        seeds.extend(payloads.iter().map(|payload| input::step(choice, payload)));
    }
    seeds
}
