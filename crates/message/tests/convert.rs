//! The mappings of `docs/conversions.md`.

use trunkline_message::BodyForm::{Json, Map, Xml};
use trunkline_message::{Body, BodyForm, ConvertError, Properties, Value, convert_body};

fn text(text: &str) -> Body {
    Body::Text(Some(text.to_owned()))
}

fn map<const N: usize>(entries: [(&str, Value); N]) -> Body {
    Body::Map(Properties(entries.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()))
}

fn refusal(body: &Body, to: BodyForm) -> String {
    convert_body(body, to).unwrap_err().to_string()
}

#[test]
fn json_becomes_a_map_with_exact_integers_in_key_order() {
    let json = r#"{"z":0,"a":9007199254740993,"u":18446744073709551615,"f":0.1,"l":[null,true],"z":1}"#;
    let expected = map([
        ("z", Value::Int(1)),
        ("a", Value::Long(9_007_199_254_740_993)),
        ("u", "18446744073709551615".into()),
        ("f", Value::Double(0.1)),
        ("l", Value::List(vec![Value::Null, Value::Bool(true)])),
    ]);
    assert_eq!(convert_body(&text(json), Map), Ok(expected));
}

#[test]
fn every_type_of_a_map_becomes_json() {
    let body = map([
        ("byte", Value::Byte(-1)),
        ("long", Value::Long(i64::MIN)),
        ("float", Value::Float(1.1)),
        ("far", Value::Double(f64::NEG_INFINITY)),
        ("char", Value::Char(34)),
        ("bytes", Value::Bytes(vec![0, 255])),
    ]);
    let json = r#"{"byte":-1,"long":-9223372036854775808,"float":1.1,"far":"-Infinity","char":"\"","bytes":"AP8="}"#;
    assert_eq!(convert_body(&body, Json), Ok(text(json)));
}

#[test]
fn xml_gives_attributes_repeats_and_text() {
    let xml = "\u{feff}\r\n <?xml version='1.0'?><o:order xmlns:o='urn:o' id='7'>\r\n<item>a &amp; &#98;</item>\
               <!-- c --><price unit='EUR'> 5 </price><item><![CDATA[<\r\n]]></item><none/></o:order>\n";
    let json = r##"{"@id":"7","item":["a & b","<\n"],"price":{"@unit":"EUR","#text":"5"},"none":""}"##;
    assert_eq!(convert_body(&Body::Bytes(xml.into()), Json), Ok(text(json)));
}

#[test]
fn json_becomes_xml() {
    let json = r##"{"unit price":{"#text":5,"@in":"a\"\n"},"n":[1,[2,3]],"none":[],"s":"<&"}"##;
    let xml = "<message><unit_x0020_price in=\"a&quot;&#xa;\">5</unit_x0020_price><n>1</n>\
               <n><item>2</item><item>3</item></n><s>&lt;&amp;</s></message>";
    assert_eq!(convert_body(&text(json), Xml), Ok(text(xml)));
    assert_eq!(convert_body(&text("[1]"), Xml), Ok(text("<message><item>1</item></message>")));
}

#[test]
fn any_key_and_null_survive_xml() {
    let keys =
        ["", "_x_", "1st", "a:b", "_x0041_", "_x0041?", "pos_x", "größe", "😀", "\0", "@", "@xmlns", "@a b", "<"];
    for key in keys {
        let body = map([(key, " a\r\n\t".into()), ("nothing", Value::Null)]);
        assert_eq!(convert_body(&convert_body(&body, Xml).unwrap(), Map), Ok(body));
    }
}

#[test]
fn a_body_in_the_form_asked_for_keeps_its_spelling() {
    assert_eq!(convert_body(&Body::Bytes("\u{feff} { \"a\": 1.10 }".into()), Json), Ok(text("{ \"a\": 1.10 }")));
    assert_eq!(convert_body(&text("<a x='1'/>"), Xml), Ok(text("<a x='1'/>")));
}

#[test]
fn errors_name_the_cause_and_the_place() {
    for (source, cause) in [
        ("{\n\"a\": }", "expected value at line 2 column 6"),
        ("{} x", "trailing characters"),
        ("[1]", "JSON array"),
        ("hello", "starts with none of"),
        (" ", "empty"),
        ("<a>\n <b></a>", "at line 2 column 5"),
        ("<a><b>", "<b> is not closed"),
        ("<a/><b/>", "second root"),
        ("<a/>b", "outside the root"),
        ("<a b='1' b='2'/>", "b is repeated"),
        ("<1/>", "not a name"),
        ("<a>&#1;</a>", "U+0001"),
        ("<a>&e;</a>", "unknown reference &e; at line 1 column 4"),
        ("<!DOCTYPE a [<!ENTITY e 'x'>]><a>&e;</a>", "DOCTYPE"),
    ] {
        let error = refusal(&text(source), Map);
        assert!(error.contains(cause), "{source}: {error}");
    }
    assert_eq!(refusal(&text(r#"{"a":{"b":"\u0000"}}"#), Xml), "XML cannot hold the character U+0000 in body.a.b");
    assert_eq!(convert_body(&Body::Bytes(vec![b'{', 255]), Map), Err(ConvertError::NotUtf8(1)));
    assert!(refusal(&Body::Object(vec![]), Json).contains("Java object"));
}

#[test]
fn depth_and_size_are_bounded() {
    assert!(refusal(&text(&"[".repeat(100_000)), Xml).contains("more than 64 levels"));
    assert!(refusal(&text(&"<a>".repeat(100_000)), Json).contains("more than 32 levels"));
    assert!(refusal(&text(&format!("[{}0]", "0,".repeat(1_000_000))), Xml).contains("more than 1000000 values"));
    let repeated_name = map([(&"k".repeat(100_000), Value::List(vec![Value::Int(0); 1000]))]);
    assert_eq!(convert_body(&repeated_name, Xml), Err(ConvertError::TooLarge));
}
