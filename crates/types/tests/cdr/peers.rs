//! Our bytes against those of Cyclone DDS and Fast CDR, and against XTypes 1.3 where no peer here has the type.

use std::fmt::Debug;

use trunkline_types::{Extensibility, LongDouble, decode};

use crate::kinds::*;
use crate::samples::Check;
use crate::*;

const VECTORS: &str = include_str!("../oracle/vectors.txt");

fn vectors() -> impl Iterator<Item = &'static str> {
    VECTORS.lines().filter(|line| !line.starts_with('#'))
}

/// A payload with its trailing padding present and declared, which not every peer does.
fn padded(payload: &[u8]) -> Vec<u8> {
    let mut padded = payload.to_vec();
    padded.resize(payload.len().next_multiple_of(4), 0);
    padded[3] += (padded.len() - payload.len()) as u8;
    padded
}

#[derive(Default)]
struct Compare {
    lines: usize,
    differences: Vec<String>,
}

impl Check for Compare {
    fn sample<T: DdsType + Debug + PartialEq + Clone>(&mut self, value: T, json: &str) {
        let codec = codec::<T>();
        let key = key_of(&codec, &payload(&value, Encoding::Xcdr2, ByteOrder::Little));
        for line in vectors() {
            let [peer, name, form, version, theirs] = line.split(' ').collect::<Vec<_>>()[..] else { panic!("{line}") };
            if name != codec.ty().name() {
                continue;
            }
            self.lines += 1;
            let (theirs, encoding) = (hex(theirs), if version == "1" { Encoding::Xcdr1 } else { Encoding::Xcdr2 });
            if form == "sample" {
                assert_eq!(decode(&theirs).as_ref(), Ok(&value), "{line}");
                assert_eq!(json_of(&codec, &theirs), json, "{line}");
                assert_eq!(key_of(&codec, &theirs), key, "{line}");
            } else if form.ends_with("key") {
                assert_eq!(appended(|out| codec.key_of_key_payload(&theirs, out)).as_ref(), Ok(&key), "{line}");
            }
            // Cyclone always takes the long form of an XCDR1 member header, and we the short one where it fits.
            let has_headers = T::EXTENSIBILITY == Extensibility::Mutable || name == "Optionals";
            // The Python binding does not flag key members as must-understand.
            if has_headers
                && (encoding == Encoding::Xcdr1 || (peer.ends_with("python") && codec.is_keyed()))
                && form != "hash"
            {
                continue;
            }
            let order = if theirs[1] & 1 == 1 { ByteOrder::Little } else { ByteOrder::Big };
            let (ours, theirs) = match form {
                "sample" => (payload(&value, encoding, order), padded(&theirs)),
                "key" => (written(|out| codec.key_payload(&key, encoding, out)), padded(&theirs)),
                "flat-key" => (written(|out| codec.flat_key_payload(&key, encoding, out)), theirs),
                "hash" => (codec.key_hash(&key, encoding).into(), theirs),
                "big-endian-body" => {
                    let ours = payload(&value, encoding, ByteOrder::Big);
                    (ours[4..ours.len() - usize::from(ours[3])].into(), theirs)
                }
                _ => panic!("{line}"),
            };
            if ours != theirs {
                let ours: String = ours.iter().map(|byte| format!("{byte:02x}")).collect();
                self.differences.push(format!("{line}\nours: {ours}"));
            }
        }
    }
}

#[test]
fn we_read_and_write_the_bytes_of_other_implementations() {
    let mut compare = Compare::default();
    samples::each(&mut compare);
    assert!(compare.differences.is_empty(), "{}", compare.differences.join("\n"));
    assert_eq!(compare.lines, vectors().count());
}

#[test]
fn bitsets_long_doubles_and_mutable_unions_follow_the_specification() {
    let value = Rare { packed: Packed(0x265), precise: 1.5.into(), switching: Switching::B("s".into()) };
    let precise = "3fff8000 00000000 00000000 00000000";
    let xcdr1 =
        format!("00000000 0265 000000000000 {precise} 4000 0002 0002 0000 0002 0006 00000002 7300 0000 7f02 0000");
    let xcdr2 = format!("00060002 0265 0000 {precise} 00000012 90000000 0002 0000 50000002 00000002 7300 0000");
    assert_eq!(payload(&value, Encoding::Xcdr1, ByteOrder::Big), hex(&xcdr1));
    assert_eq!(payload(&value, Encoding::Xcdr2, ByteOrder::Big), hex(&xcdr2));
}

#[test]
fn only_a_map_s_values_decide_on_its_dheader() {
    use std::collections::BTreeMap;
    types!(
        struct Two {
            counts: BTreeMap<String, i32>,
            names: BTreeMap<i32, String>,
        }
    );
    let value = Two { counts: [("a".into(), 1)].into(), names: [(2, "b".into())].into() };
    let expected = "00060002 00000001 00000002 61000000 00000001  0000000e 00000001 00000002 00000002 62000000";
    assert_eq!(payload(&value, Encoding::Xcdr2, ByteOrder::Big), hex(expected));
}

#[test]
fn every_length_code_and_member_order_is_read() {
    types!(
        #[dds(mutable)]
        struct Pair {
            number: i32,
            longs: Vec<i32>,
        }
    );
    let longs = "00000001 00000009";
    for members in [
        format!("20000000 00000005  60000001 {longs}"),
        format!("40000001 00000008 {longs}  40000000 00000004 00000005"),
        // Unknown members, with each code in turn.
        format!(
            "00000009 ff000000  1000000a ffff0000  2000000b ffffffff  3000000c ffffffff ffffffff  60000001 {longs} \
             4000000d 00000001 ff000000  5000000e 00000002 ffff0000  6000000f 00000001 ffffffff \
             70000010 00000001 ffffffff ffffffff  20000000 00000005"
        ),
    ] {
        let bytes = hex(&format!("000a0000 {:08x} {members}", hex(&members).len()));
        assert_eq!(decode(&bytes), Ok(Pair { number: 5, longs: vec![9] }));
        assert_eq!(json_of(&codec::<Pair>(), &bytes), r#"{"number":5,"longs":[9]}"#);
    }
    let list =
        format!("00020000 8000 0004 ffffffff  3f03 0004 ffffffff  0001 0008 {longs}  0000 0004 00000005  3f02 0000");
    assert_eq!(decode(&hex(&list)), Ok(Pair { number: 5, longs: vec![9] }));
}

#[test]
fn large_ids_and_long_members_take_extended_parameters() {
    types!(
        #[dds(mutable)]
        struct Large {
            octets: Vec<u8>,
            #[dds(id = 0x4000)]
            far: f64,
        }
    );
    let value = Large { octets: vec![7; 0x10000], far: 2.0 };
    let bytes = payload(&value, Encoding::Xcdr1, ByteOrder::Big);
    assert!(bytes.starts_with(&hex("00020000 7f01 0008 00000000 00010004 00010000 0707")));
    assert!(bytes.ends_with(&hex("0707 7f01 0008 00004000 00000008 4000000000000000 7f02 0000")));
    assert_eq!(decode(&bytes), Ok(value));
}

#[test]
fn a_long_double_holds_every_double() {
    for value in [0.0, -0.0, 0.1, -1e300, f64::MAX, f64::MIN_POSITIVE, 5e-324, 3e-310, f64::NEG_INFINITY] {
        assert_eq!(LongDouble::from(value).to_f64().to_bits(), value.to_bits(), "{value}");
    }
    assert!(LongDouble::from(f64::NAN).to_f64().is_nan());
}
