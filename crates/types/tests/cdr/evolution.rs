//! A reader whose version of the type is not the writer's.

use std::fmt::Debug;

use trunkline_types::{decode, decode_into};

use crate::kinds::*;
use crate::*;

/// What a reader of type `R` makes of `bytes`, once the derive and the codec agree on it.
fn read<R: DdsType + Debug + PartialEq>(bytes: &[u8]) -> Result<R, String> {
    let (codec, value) = (codec::<R>(), decode::<R>(bytes));
    assert_eq!(codec.validate(bytes).err().as_ref(), value.as_ref().err());
    let value = value.map_err(|error| error.to_string())?;
    let expected = payload(&value, Encoding::Xcdr2, ByteOrder::NATIVE);
    assert_eq!(appended(|out| codec.transcode(bytes, Encoding::Xcdr2, out)).unwrap(), expected);
    let mut reused = blank::<R>();
    decode_into(bytes, &mut reused).unwrap();
    assert_eq!(reused, value);
    let scalars = |bytes| {
        let mut seen = Vec::new();
        codec.scalars(bytes, &mut |name, value| seen.push(format!("{name} {value:?}"))).unwrap();
        seen
    };
    assert_eq!(scalars(bytes), scalars(&expected));
    Ok(value)
}

fn sent<R: DdsType + Debug + PartialEq>(value: &impl DdsType) -> Result<R, String> {
    let [first, second] = ENCODINGS.map(|encoding| read(&payload(value, encoding, ByteOrder::Big)));
    assert_eq!(first, second);
    first
}

types! {
    #[dds(appendable)] struct Old { a: u8 }
    #[dds(appendable)]
    struct New {
        a: u8, #[dds(default = -7)] b: i32, #[dds(default = "none")] c: String, d: Option<i16>, e: Short,
        #[dds(default = "BLUE")] f: Color, #[dds(default = Color::Green)] g: Color, #[dds(default = -0.5)] h: f32,
        i: Choice, j: [[Paint; 1]; 2],
    }
}

fn new_from(a: u8) -> New {
    let j = [[Paint::Point(blank())], [Paint::Point(blank())]];
    let (f, g, i) = (Color::Blue, Color::Green, Choice::Other(0, 0));
    New { a, b: -7, c: "none".into(), d: None, e: Short::S1, f, g, h: -0.5, i, j }
}

#[test]
fn appended_members_take_defaults_or_are_skipped() {
    assert_eq!(sent(&Old { a: 1 }), Ok(new_from(1)));
    assert_eq!(sent(&new_from(2)), Ok(Old { a: 2 }));
    for without_declared_padding in ["00010000 03", "00010000 03000000", "00090000 01000000 03"] {
        assert_eq!(read(&hex(without_declared_padding)), Ok(new_from(3)));
    }
}

#[test]
fn padding_that_is_declared_but_not_sent_takes_nothing_from_the_value() {
    types! { #[dds(appendable)] struct Note { #[dds(key)] text: String } }
    for encoding in ENCODINGS {
        for text in ["", "a", "ab", "abc"] {
            let note = Note { text: text.into() };
            let padded = payload(&note, encoding, ByteOrder::Little);
            let bare = &padded[..padded.len() - usize::from(padded[3])];
            assert_eq!(read(bare), Ok(note));
            let key = appended(|out| codec::<Note>().key_of_key_payload(bare, out));
            assert_eq!(key, Ok(key_of(&codec::<Note>(), &padded)));
        }
    }
}

#[test]
fn nested_appendable_types_evolve_in_xcdr2() {
    types! {
        struct Olds { all: Vec<Old>, #[dds(key)] last: i16 }
        struct News { all: Vec<New>, #[dds(key)] last: i16 }
    }
    let (old, new) = (Olds { all: vec![Old { a: 1 }; 2], last: 9 }, News { all: vec![new_from(1); 2], last: 9 });
    let bytes = payload(&old, Encoding::Xcdr2, ByteOrder::Little);
    assert_eq!(read(&bytes), Ok(new.clone()));
    assert_eq!(key_of(&codec::<News>(), &bytes), [0, 9]);
    assert_eq!(read(&payload(&new, Encoding::Xcdr2, ByteOrder::Little)), Ok(old));
}

#[test]
fn mutable_members_are_found_by_id() {
    types! {
        #[dds(mutable)] struct Writer { #[dds(id = 3)] c: f64, #[dds(id = 9)] unknown: Vec<String>, #[dds(id = 1)] a: u8 }
        #[dds(mutable)] struct Reader { #[dds(id = 1)] a: u8, #[dds(default = 4)] b: i64, c: Option<f64> }
        #[dds(mutable)] struct Insisting { #[dds(id = 9, must_understand)] unknown: u8 }
    }
    assert_eq!(sent(&Writer { c: 1.5, unknown: vec!["x".into()], a: 2 }), Ok(Reader { a: 2, b: 4, c: Some(1.5) }));
    let refusal = "the member with id 9 must be understood, and the reader's type lacks it";
    assert_eq!(sent::<Reader>(&Insisting { unknown: 1 }), Err(refusal.into()));
}

#[test]
fn try_construct_decides_on_values_that_do_not_fit() {
    types! {
        struct Loose { text: String, list: Vec<String>, color: i32, last: u8 }
        struct Strict { #[dds(ty = "string<2>")] text: String }
        struct Lenient {
            #[dds(ty = "string<2>", try_construct = "trim")] text: String,
            #[dds(ty = "sequence<_, 1>", try_construct = "trim")] list: Vec<String>,
            #[dds(try_construct = "use_default", default = "BLUE")] color: Color,
            last: u8,
        }
        struct Inner { text: String, #[dds(ty = "sequence<string<1>>")] list: Vec<String>, color: i32 }
        struct Replacing { #[dds(try_construct = "use_default")] inner: Inner, last: u8 }
    }
    let loose = Loose { text: "aéb".into(), list: vec!["one".into(), "two".into()], color: 7, last: 5 };
    assert_eq!(sent::<Strict>(&loose), Err("field `text`: too long: 4 bytes, and the bound is 2".into()));
    assert_eq!(sent(&loose), Ok(Lenient { text: "a".into(), list: vec!["one".into()], color: Color::Blue, last: 5 }));
    assert_eq!(sent(&loose), Ok(Replacing { inner: blank(), last: 5 }));
}

#[test]
fn another_extensibility_is_refused_rather_than_misread() {
    types!(
        struct Fixed {
            a: u8,
        }
    );
    let error = read::<Fixed>(&payload(&Old { a: 1 }, Encoding::Xcdr2, ByteOrder::Little)).unwrap_err();
    assert_eq!(error, "the writer's type is appendable and the reader's is final; give both the same annotation");
}

#[test]
fn rust_types_that_share_a_name_stay_apart() {
    mod other {
        types!(
            pub struct Point {
                pub name: String,
            }
        );
    }
    types!(
        struct Both {
            one: Point,
            other: other::Point,
        }
    );
    let bytes = payload(&blank::<Both>(), Encoding::Xcdr1, ByteOrder::Little);
    assert_eq!(json_of(&codec::<Both>(), &bytes), r#"{"one":{"x":0,"y":0.0},"other":{"name":""}}"#);
}

#[test]
fn an_optional_value_of_no_bytes_stays_present() {
    types! {
        struct Empty {}
        #[dds(final)] struct Closed { one: Option<Empty>, two: Option<[Empty; 2]>, none: Option<Empty>, after: u8 }
        #[dds(mutable)] struct Open { one: Option<Empty>, none: Option<Empty>, after: u8 }
    }
    let closed = Closed { one: Some(Empty {}), two: Some([Empty {}, Empty {}]), none: None, after: 7 };
    assert_eq!(sent(&closed), Ok(closed));
    let open = Open { one: Some(Empty {}), none: None, after: 7 };
    assert_eq!(sent(&open), Ok(open));
}
