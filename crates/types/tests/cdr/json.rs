//! JSON as people write it, and what is said when it does not fit.

use std::collections::BTreeMap;

use trunkline_types::DynamicData;

use crate::kinds::*;
use crate::*;

/// The JSON that comes back, or the error.
fn back<T: DdsType>(json: &str) -> String {
    DynamicData::from_json(&codec::<T>(), json).map_or_else(|error| error.to_string(), |data| data.to_json())
}

types! {
    struct Anything {
        int: Option<i16>, huge: Option<u64>, single: Option<f32>, flag: Option<bool>, letter: Option<char>,
        #[dds(ty = "string<4>")] text: Option<String>, color: Option<Color>, mask: Option<Mask8>,
        packed: Option<Packed>, #[dds(ty = "sequence<_, 2>")] points: Option<Vec<Point>>, grid: Option<[[u8; 2]; 1]>,
        choice: Option<Choice>, paint: Option<Paint>, map: Option<BTreeMap<u8, bool>>,
        pairs: Option<BTreeMap<[u8; 1], bool>>,
    }
}

#[test]
fn each_spelling_of_a_value_is_taken() {
    for (field, given, expected) in [
        ("int", "1.0", "1"),
        ("int", "-1.50E+1", "-15"),
        ("int", "0e99999999999", "0"),
        ("huge", "1844674407370955161.5e1", "18446744073709551615"),
        ("single", "3", "3.0"),
        ("single", "16777217.000000001", "16777218.0"),
        ("single", r#""NaN""#, r#""NaN""#),
        ("single", "-Infinity", r#""-Infinity""#),
        ("letter", r#""\u00e9""#, r#""é""#),
        ("letter", r#""\u0000""#, r#""\u0000""#),
        ("text", r#""\ud83d\ude00""#, r#""😀""#),
        ("text", r#""a\/\b\\""#, r#""a/\u0008\\""#),
        ("color", "2", r#""BLUE""#),
        ("mask", "9", r#"["A","B"]"#),
        ("mask", r#"[1, "A"]"#, r#"["A",1]"#),
        ("points", r#"[ { "y" : 2 , "\u0078" : 1 } ]"#, r#"[{"x":1,"y":2.0}]"#),
        ("choice", r#"{"text":"t"}"#, r#"{"discriminator":2,"text":"t"}"#),
        ("choice", r#"{"other":1}"#, r#"{"discriminator":0,"other":1}"#),
        ("paint", r#"{"list":[],"_d":"GREEN"}"#, r#"{"discriminator":"GREEN","list":[]}"#),
        ("map", "[[1,true]]", r#"{"1":true}"#),
        ("pairs", "[[[1],true]]", "[[[1],true]]"),
    ] {
        let json = back::<Anything>(&format!(r#"{{"{field}":{given}}}"#));
        assert!(json.contains(&format!(r#""{field}":{expected}"#)), "{given}: {json}");
    }
    assert_eq!(back::<Point>("\u{feff} {\"x\":1,\r\n\t\"y\":2}\r\n\0"), r#"{"x":1,"y":2.0}"#);
}

#[test]
fn a_value_that_does_not_fit_is_named_with_its_cause() {
    for (members, expected) in [
        (r#""speed":1"#, "`speed`: unknown field; the type has int, huge, single"),
        (r#""int":1,"int":1"#, "`int`: given twice"),
        (r#""int":"1""#, "`int`: expected an integer, found a string"),
        (r#""int":1.5"#, "`int`: expected an integer, found 1.5"),
        (r#""int":32768"#, "`int`: 32768 is out of range: the type holds -32768 to 32767"),
        (r#""huge":-1"#, "`huge`: -1 is out of range"),
        (r#""huge":18446744073709551616"#, "`huge`: 18446744073709551616 is out of range"),
        (r#""huge":1e400"#, "`huge`: 1e400 is out of range"),
        (r#""single":1e39"#, "`single`: 1e39 is out of range for a 32-bit float"),
        (r#""flag":1"#, "`flag`: expected true or false, found a number"),
        (r#""letter":"ab""#, "`letter`: expected one character"),
        (r#""letter":"Ω""#, "`letter`: 'Ω' is out of range"),
        (r#""text":"12345""#, "`text`: too long: 5 bytes, and the bound is 4"),
        (r#""text":"a\u0000""#, "`text`: a DDS string cannot hold a NUL"),
        (r#""text":"\ud83d""#, "`text`: invalid JSON at line 1, column 10: expected both halves"),
        (r#""color":"PINK""#, "`color`: `PINK` is not an enumerator of Color; the type has RED, GREEN, BLUE"),
        (r#""mask":["C"]"#, "`mask`: `C` is not a flag; the type has A, B"),
        (r#""packed":{"a":8}"#, "`packed.a`: 8 is out of range"),
        (r#""points":[{"x":1,"y":2},{"x":1}]"#, "`points[1].y`: missing"),
        (r#""points":[{"x":null,"y":2}]"#, "`points[0].x`: expected an integer, found null"),
        (r#""points":[{"x":1,"y":2},{"x":1,"y":2},{"x":1,"y":2}]"#, "`points`: too long: 3 elements"),
        (r#""grid":[[1]]"#, "`grid[0]`: expected an array of 2 elements, found 1"),
        (r#""grid":[[1 2]]"#, "`grid[0]`: invalid JSON at line 1, column 13: expected ',' or ']', found '2'"),
        (r#""choice":{}"#, "`choice.discriminator`: missing"),
        (r#""choice":{"discriminator":1}"#, "`choice.number`: missing"),
        (r#""choice":{"discriminator":1,"text":""}"#, "`choice.text`: the discriminator selects `number`"),
        (r#""choice":{"number":1,"text":""}"#, "`choice.text`: a union holds one member"),
        (r#""map":{"1":true,"1":false}"#, "`map.1`: given twice"),
        (r#""map":{"one":true}"#, "`map.one`: not a key of this map"),
        (r#""int":1,"#, "expected a field's name in double quotes, found '}'"),
        (r#""int":01"#, "expected ',' or '}', found '1'"),
        (r#""int":1} {"#, "expected the end, found '{'"),
    ] {
        let error = back::<Anything>(&format!("{{{members}}}"));
        assert!(error.contains(expected), "{members}: {error}");
    }
    assert_eq!(back::<Point>("[]"), "expected an object, found an array");
    assert_eq!(back::<Point>(""), "invalid JSON at line 1, column 1: expected an object, found the end");
}

#[test]
fn a_member_with_a_default_may_be_left_out() {
    types!(
        struct Settings {
            #[dds(default = 5)]
            retries: u8,
            name: String,
        }
    );
    assert_eq!(back::<Settings>(r#"{"name":"n"}"#), r#"{"retries":5,"name":"n"}"#);
}

#[test]
fn a_key_needs_and_shows_only_its_members() {
    let codec = codec::<Keys>();
    let json = r#"{"partly":{"id":1},"whole":{"x":2,"y":3.0},"color":"RED","octets":[4,5,6],"name":"n"}"#;
    let key = appended(|out| codec.key_from_json(json, out)).unwrap();
    assert_eq!(written(|out| codec.key_to_json(&key, out)), json.as_bytes());
    let error = appended(|out| codec.key_from_json(r#"{"after":1}"#, out)).unwrap_err();
    assert_eq!(error.to_string(), "field `partly`: missing");
}

#[test]
fn text_that_is_not_utf8_is_repaired_but_keeps_its_own_key() {
    let (codec, [one, other]) =
        (codec::<TextKey>(), ["e9", "e8"].map(|byte| hex(&format!("00010000 03000000 61{byte}00"))));
    assert_eq!(json_of(&codec, &one), "{\"name\":\"a\u{fffd}\"}");
    assert_eq!(trunkline_types::decode(&one), Ok(TextKey { name: "a\u{fffd}".into() }));
    assert_ne!(key_of(&codec, &one), key_of(&codec, &other));
}
