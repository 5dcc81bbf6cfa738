//! The derive and the codec give the same bytes, values, defaults and keys.

use std::fmt::Debug;

use trunkline_types::{decode, decode_into};

use crate::kinds::blank;
use crate::samples::Check;
use crate::*;

#[test]
fn the_derive_and_the_codec_agree() {
    struct Agree;
    impl Check for Agree {
        fn sample<T: DdsType + Debug + PartialEq + Clone>(&mut self, value: T, json: &str) {
            let codec = codec::<T>();
            for (encoding, order) in ENCODINGS.into_iter().flat_map(|encoding| ORDERS.map(|order| (encoding, order))) {
                let bytes = payload(&value, encoding, order);
                assert_eq!(bytes.len() % 4, 0);
                assert_eq!(decode(&bytes).as_ref(), Ok(&value));
                assert_eq!(json_of(&codec, &bytes), json);
                for target in ENCODINGS {
                    let expected = payload(&value, target, ByteOrder::NATIVE);
                    assert_eq!(appended(|out| codec.transcode(&bytes, target, out)).unwrap(), expected, "{json}");
                    assert_eq!(appended(|out| codec.from_json(json, target, out)).unwrap(), expected, "{json}");
                }
                let mut reused = blank::<T>();
                for expected in [&value, &value, &blank()] {
                    decode_into(&payload(expected, encoding, order), &mut reused).unwrap();
                    assert_eq!(&reused, expected);
                }
            }
        }
    }
    samples::each(&mut Agree);
}

#[test]
fn every_form_of_a_key_leads_back_to_it() {
    struct Keys;
    impl Check for Keys {
        fn sample<T: DdsType + Debug + PartialEq + Clone>(&mut self, value: T, json: &str) {
            let codec = codec::<T>();
            let key = key_of(&codec, &payload(&value, Encoding::Xcdr1, ByteOrder::Little));
            assert_eq!(key.is_empty(), !codec.is_keyed());
            let key_json = String::from_utf8(written(|out| codec.key_to_json(&key, out))).unwrap();
            for json in [json, &key_json] {
                assert_eq!(appended(|out| codec.key_from_json(json, out)).unwrap(), key, "{json}");
            }
            for encoding in ENCODINGS {
                assert_eq!(key_of(&codec, &payload(&value, encoding, ByteOrder::Big)), key);
                for form in [Codec::key_payload, Codec::flat_key_payload] {
                    let sent = written(|out| form(&codec, &key, encoding, out));
                    assert_eq!(appended(|out| codec.key_of_key_payload(&sent, out)).unwrap(), key, "{json}");
                }
                let sample = written(|out| codec.sample_of_key(&key, encoding, out));
                assert_eq!(key_of(&codec, &sample), key);
                let blank = payload(&blank::<T>(), encoding, ByteOrder::NATIVE);
                assert_eq!(written(|out| codec.sample_of_key(&key_of(&codec, &blank), encoding, out)), blank);
                let mut from_hash = Vec::new();
                let is_plain = codec.key_of_hash(&codec.key_hash(&key, encoding), encoding, &mut from_hash);
                assert_eq!(from_hash, if is_plain { &key[..] } else { &[] });
            }
        }
    }
    samples::each(&mut Keys);
}
