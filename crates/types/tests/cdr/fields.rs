//! Single fields, as filters and the bridge read them.

use std::fmt::Debug;

use trunkline_types::{DynamicData, Scalar};

use crate::kinds::*;
use crate::samples::Check;
use crate::*;

#[test]
fn a_path_finds_its_field_in_each_encoding() {
    struct Paths(Vec<(&'static str, &'static str, Scalar<'static>)>);
    impl Check for Paths {
        fn sample<T: DdsType + Debug + PartialEq + Clone>(&mut self, value: T, _: &str) {
            let codec = codec::<T>();
            for (_, path, expected) in self.0.extract_if(.., |case| case.0 == codec.ty().name()) {
                for encoding in ENCODINGS {
                    let data = DynamicData::from_payload(&codec, &payload(&value, encoding, ByteOrder::Big)).unwrap();
                    assert_eq!(data.get(path).as_ref(), Ok(&expected), "{path}");
                }
            }
        }
    }
    let mut paths = Paths(vec![
        ("Numbers", "tiny", Scalar::Signed(-3)),
        ("Numbers", "huge", Scalar::Unsigned(u64::MAX)),
        ("Holders", "colors[0]", Scalar::Enumerator { name: "GREEN", value: 1 }),
        ("Collections", "nested[2][1]", Scalar::Signed(3)),
        ("Collections", "nested[1][0]", Scalar::Absent),
        ("Collections", "names[1][0]", Scalar::Text("c".into())),
        ("Collections", "corners[1].y", Scalar::Float(6.0)),
        ("Collections", "flags[0]", Scalar::Boolean(true)),
        ("Changing", "growing.b", Scalar::Text("g".into())),
        ("Changing", "absent", Scalar::Absent),
        ("Optionals", "d.y", Scalar::Float(3.0)),
        ("Optionals", "e", Scalar::Signed(4)),
        ("Unions", "choices[1].text", Scalar::Text("t".into())),
        ("Unions", "choices[1].number", Scalar::Absent),
        ("Unions", "lettered.discriminator", Scalar::Char('b')),
        ("Chain", "next.next.value", Scalar::Absent),
        ("Wide", "text", Scalar::Text("a😀".into())),
        ("Rare", "packed.b", Scalar::Unsigned(9)),
    ]);
    samples::each(&mut paths);
    assert_eq!(paths.0, []);
}

#[test]
fn a_wrong_path_says_why() {
    for (path, expected) in [
        ("corners[0].z", "field `corners[0].z`: there is no member `z`; the type has x, y"),
        ("corners[2].x", "the index 2 is not under the length of 2"),
        ("grid[0]", "expected an index"),
        ("text[0]", "too many indexes"),
        ("points", "it has parts"),
    ] {
        let error = codec::<Collections>().field(path).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn scalars_are_the_top_level_members_without_parts() {
    let (codec, value) = (codec::<Keys>(), Keys { between: 1.5, name: "n".into(), ..blank() });
    let (bytes, mut seen) = (payload(&value, Encoding::Xcdr1, ByteOrder::Little), Vec::new());
    codec.scalars(&bytes, &mut |name, value| seen.push((name, value))).unwrap();
    let (red, name) = (Scalar::Enumerator { name: "RED", value: 0 }, Scalar::Text("n".into()));
    assert_eq!(seen, [("color", red), ("between", Scalar::Float(1.5)), ("name", name), ("after", Scalar::Signed(0))]);
}
