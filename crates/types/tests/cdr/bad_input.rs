//! Damaged payloads and JSON, values that break their types, and types that break the rules.

use std::fmt::Debug;
use std::sync::Arc;

use trunkline_types::limits::NESTING_MAX;
use trunkline_types::{DynamicType, Kind, Member, Primitive, Struct, Type, TypeSet, decode, decode_into};

use crate::kinds::*;
use crate::samples::Check;
use crate::*;

const MUTATIONS: usize = 300;

struct Mutate(fastrand::Rng);

impl Mutate {
    fn damaged(&mut self, bytes: &[u8], likely: &[u8]) -> Vec<u8> {
        let mut bytes = bytes.to_vec();
        for _ in 0..self.0.usize(1..3) {
            let at = self.0.usize(..bytes.len());
            match self.0.u8(..8) {
                0 => bytes.truncate(at + 1),
                1 => bytes.insert(at, self.0.u8(..)),
                2 | 3 => bytes[at] ^= 1 << self.0.u8(..8),
                _ => bytes[at] = likely[self.0.usize(..likely.len())],
            }
        }
        bytes
    }
}

impl Check for Mutate {
    fn sample<T: DdsType + Debug + PartialEq + Clone>(&mut self, value: T, json: &str) {
        let (codec, mut reused, mut out) = (codec::<T>(), value.clone(), Vec::new());
        for round in 0..MUTATIONS {
            let encoding = ENCODINGS[round % 2];
            let bytes =
                self.damaged(&payload(&value, encoding, ORDERS[round / 2 % 2]), &[0, 1, 2, 4, 8, 0x3f, 0x7f, 0xff]);
            let (decoded, is_valid) = (decode::<T>(&bytes), codec.validate(&bytes).is_ok());
            // A Rust union without `no_case` cannot hold a discriminator that selects nothing.
            let has_no_case = decoded.as_ref().is_err_and(|error| error.cause().contains("is not a case of"));
            assert!(decoded.is_ok() == is_valid || has_no_case, "{bytes:02x?}: {decoded:?}");
            assert_eq!(decode_into(&bytes, &mut reused).is_ok(), decoded.is_ok(), "{bytes:02x?}");
            match appended(|out| codec.to_json(&bytes, out)) {
                Ok(json) => drop(serde_json::from_slice::<serde_json::Value>(&json).unwrap()),
                Err(error) => assert!(!is_valid, "{bytes:02x?}: {error}"),
            }
            let results = [
                codec.transcode(&bytes, encoding, &mut out),
                codec.key_of_sample(&bytes, &mut out),
                codec.scalars(&bytes, &mut |_, _| {}),
            ];
            assert!(!is_valid || results.iter().all(Result::is_ok), "{bytes:02x?}: {results:?}");
            codec.key_of_key_payload(&bytes, &mut out).ok();
            codec.key_of_hash(&codec.key_hash(&bytes, encoding), encoding, &mut out);
            codec.sample_of_key(&bytes, encoding, &mut out);

            let text = String::from_utf8_lossy(&self.damaged(json.as_bytes(), br#"{}[]",:\-0.eu "#)).into_owned();
            if let Ok(accepted) = appended(|out| codec.from_json(&text, encoding, out)) {
                assert_eq!(codec.validate(&accepted), Ok(()), "{text}");
                let strict = text.replace(['\0', '\x0b', '\x0c'], " ");
                assert!(serde_json::from_str::<serde_json::Value>(&strict).is_ok(), "{text:?}");
            }
            codec.key_from_json(&text, &mut out).ok();
            out.clear();
        }
    }
}

#[test]
fn damaged_input_is_judged_alike_and_never_panics() {
    samples::each(&mut Mutate(fastrand::Rng::with_seed(5)));
}

fn refusals<T: DdsType + Debug>(bytes: &[u8], expected: &str) {
    let codec = codec::<T>();
    let errors =
        [decode::<T>(bytes).err(), codec.validate(bytes).err(), appended(|out| codec.to_json(bytes, out)).err()];
    assert!(
        errors.iter().all(|error| error.as_ref().is_some_and(|error| error.to_string().contains(expected))),
        "{errors:?}"
    );
}

#[test]
fn a_length_is_checked_before_it_is_trusted() {
    types! {
        struct Doubles { all: Vec<f64> }
        struct Points { all: Vec<Point> }
        struct Empties { all: Vec<Empty> }
        #[dds(appendable)] struct Grown { cells: [u64; 1000] }
        struct Growns { all: Vec<Grown> }
    }
    let endless = hex("00010000 ffffffff 00000000");
    refusals::<Doubles>(&endless, "field `all`: the data ends early");
    refusals::<Points>(&endless, "field `all[0].y`: the data ends early");
    refusals::<TextKey>(&endless, "field `name`: the data ends early");
    refusals::<Empties>(&endless, "too many default values or empty elements");
    assert_eq!(decode(&hex("00010000 03000000")), Ok(Empties { all: vec![Empty {}; 3] }));
    let mut hollow = hex("00060000 00004004 00001000");
    hollow.resize(hollow.len() + 0x4000, 0);
    assert!(codec::<Growns>().validate(&hollow).unwrap_err().cause().contains("too many default values"));
    assert!(decode::<Growns>(&hollow).is_err_and(|error| error.cause().contains("too many default values")));
}

#[test]
fn nesting_is_taken_up_to_the_limit() {
    let (codec, limit) = (codec::<Chain>(), NESTING_MAX as usize);
    let bytes = |depth: usize| hex(&format!("00070000 {} 0100", "0101".repeat(depth - 1)));
    let json = |depth: usize| format!("{}null{}", r#"{"value":1,"next":"#.repeat(depth), "}".repeat(depth));
    let deepest: Chain = decode(&bytes(limit)).unwrap();
    assert_eq!(json_of(&codec, &payload(&deepest, Encoding::Xcdr1, ByteOrder::Big)), json(limit));
    assert!(appended(|out| codec.from_json(&json(limit), Encoding::Xcdr2, out)).is_ok());

    refusals::<Chain>(&bytes(10_000), "nested more than 200 levels deep");
    assert!(appended(|out| codec.from_json(&json(10_000), Encoding::Xcdr2, out)).is_err());
    let deeper = Chain { value: 1, next: Some(Box::new(deepest)) };
    assert!(appended(|out| encode(&deeper, Encoding::Xcdr2, ByteOrder::Big, out)).is_err());
}

#[test]
fn a_default_that_contains_itself_is_an_error() {
    types! {
        #[dds(discriminator = "u8")] enum Term { #[dds(case = 0)] Not(Box<Term>), #[dds(case = 1)] Atom(bool) }
        #[dds(appendable)] struct Formula { term: Term }
    }
    let value = Formula { term: Term::Not(Box::new(Term::Atom(true))) };
    assert_eq!(codec::<Formula>().validate(&payload(&value, Encoding::Xcdr2, ByteOrder::Big)), Ok(()));
    refusals::<Formula>(&hex("00090000 00000000"), "field `term`");
}

#[test]
fn a_rust_value_that_breaks_its_type_is_not_encoded() {
    fn error(value: impl DdsType) -> String {
        appended(|out| encode(&value, Encoding::Xcdr2, ByteOrder::Little, out)).unwrap_err().to_string()
    }
    let texts = vec![String::new(), "12345".into()];
    assert_eq!(error(Collections { texts, ..blank() }), "field `texts[1]`: too long: 5 bytes, and the bound is 4");
    assert_eq!(error(TextKey { name: "\0".into() }), "field `name`: a DDS string cannot hold a NUL character");
    assert_eq!(
        error(Numbers { letter: 'Ω', ..blank() }),
        "field `letter`: 'Ω' does not fit a char, which holds Latin-1"
    );
    assert_eq!(error(Choice::Other(1, 0)), "the discriminator 1 does not select the variant `Other`");
    assert!(type_of::<Color>().unwrap_err().to_string().contains("must be a struct or a union"));
}

#[test]
fn an_invalid_type_is_refused() {
    let octet = || Type::Primitive(Primitive::Byte);
    let array = |dimensions: &[u32]| Type::Array { element: Box::new(octet()), dimensions: dimensions.into() };
    let deep = (0..300).fold(octet(), |element, _| Type::Sequence { element: Box::new(element), bound: None });
    let one = |ty| Member::new("a", 0, ty);
    for (members, expected) in [
        (vec![one(array(&[0]))], "field `a`: an array has no elements"),
        (vec![one(array(&[u32::MAX; 3]))], "field `a`: a value would take more than"),
        (vec![one(deep)], "nested more than"),
        (vec![one(octet()), Member::new("b", 0, octet())], "`a` and `b` have the same name or id"),
        (vec![one(octet()).with_default(Some(trunkline_types::Literal::Integer(256)))], "does not fit"),
    ] {
        let mut set = TypeSet::default();
        let id = set.declare("Bad");
        set.define(id, Kind::Struct(Struct::new(members)));
        let error = Codec::new(DynamicType::new(Arc::new(set), id)).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_payload_stands_for_16_mb_of_empty_elements_and_64_bytes_for_each_of_its_own() {
    types! {
        struct Empties { all: Vec<Empty> }
    }
    // Each counts as 16 bytes, and the payload has four.
    let most: u32 = ((16 << 20) + 4 * 64) / 16;
    let is_valid = |count: u32| codec::<Empties>().validate(&[[0, 1, 0, 0], count.to_le_bytes()].concat()).is_ok();
    assert_eq!([most, most + 1].map(is_valid), [true, false]);
}
