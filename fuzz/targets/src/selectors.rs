//! JMS selectors with XPath, DDS SQL and ETCL, and the JSON and XML bodies that they look into.

use trunkline_filter::sql::{FieldKind, Query, Record, Schema, Select};
use trunkline_filter::{MessageFields, Operand, Selector, SelectorIndex, etcl};
use trunkline_message::{Address, Body, BodyForm, Envelope, Headers, Message, Properties, Serial, Value, convert_body};

use crate::input::{self, join, step};
use crate::{Target, words};

pub const TARGET: Target = Target {
    name: "selectors",
    run: |input| input::one_of(&[jms, sql, constraint, body], input),
    seeds,
    words: &["filter/src"],
    memory_mb_max: 128,
};

const XML: &str = "<?xml version='1.0'?><a x='1' xmlns:n='u'><b>2</b><!--c--><b><![CDATA[é]]>&#65;&amp;</b><n:c/></a>";
const JSON: &str = r#"{"a":{"b":[1,2.5e3,"é\u00e9",null,true]},"size":7}"#;

fn texts(input: &[u8]) -> Option<(&str, &str)> {
    let (first, second) = input::pair(input);
    str::from_utf8(first).ok().zip(str::from_utf8(second).ok())
}

/// The index must offer each selector that matches.
fn jms(input: &[u8]) -> bool {
    let Some((text, body)) = texts(input) else { return false };
    trunkline_artemis::selector(text);
    let Ok(selector) = Selector::parse(text) else { return false };
    let values = [
        ("size", Value::Int(10)),
        ("serial", Value::Long(i64::MIN)),
        ("weight", Value::Double(2.5)),
        ("ratio", Value::Float(0.1)),
        ("colour", "red".into()),
        ("note", body.into()),
        ("urgent", Value::Bool(true)),
    ];
    let properties = Properties(values.map(|(name, value)| (name.to_owned(), value)).into());
    let envelope = Envelope::new(Address::queue("q"), Serial { source: 1, sequence: 1 }, 1);
    let message =
        Message::native(envelope, &Headers { properties, ..Headers::default() }, &Body::Text(Some(body.into())));
    let (fields, mut index, mut candidates) = (MessageFields::new(&message, 1), SelectorIndex::default(), Vec::new());
    index.insert(0, &selector);
    index.candidates(&fields, &mut candidates);
    assert!(!selector.matches(&fields) || !candidates.is_empty(), "the index misses {text}");
    assert!(index.remove(&0));
    true
}

/// A field's first letter gives its kind.
#[derive(Default)]
struct Lettered(Vec<Operand<'static>>);

impl Schema for Lettered {
    fn field(&mut self, path: &str) -> Result<FieldKind, String> {
        let (kind, value) = match path.bytes().next() {
            Some(b'b') => (FieldKind::Boolean, Operand::Bool(true)),
            Some(b'n') => (FieldKind::Number, Operand::Long(i64::MIN)),
            Some(b'u') => (FieldKind::Number, Operand::Huge(u64::MAX)),
            Some(b'f') => (FieldKind::Float, Operand::Float(f32::NAN)),
            Some(b'c') => (FieldKind::Char, "c".into()),
            Some(b't') => (FieldKind::Text, "téxt".into()),
            Some(b'e') => (FieldKind::Enumeration(vec![("RED".into(), 0)]), Operand::Long(0)),
            _ => return Err("no such field".into()),
        };
        self.0.push(value);
        Ok(kind)
    }
}

impl Record for Lettered {
    fn field(&self, slot: usize) -> Operand<'_> {
        self.0[slot].borrowed()
    }
}

fn sql(input: &[u8]) -> bool {
    let Some((text, parameters)) = texts(input) else { return false };
    let (parameters, mut record): (Vec<_>, _) =
        (parameters.split(',').map(String::from).collect(), Lettered::default());
    let Ok(query) = Query::compile(text, &parameters, &mut record) else { return Select::parse(text).is_ok() };
    query.matches(&record);
    assert!(query.compare(&record, &record).is_eq());
    true
}

/// The `corba` target evaluates them.
fn constraint(input: &[u8]) -> bool {
    str::from_utf8(input).is_ok_and(|text| etcl::Constraint::parse(text).is_ok())
}

fn body(input: &[u8]) -> bool {
    let Ok(map) = convert_body(&Body::Bytes(input.into()), BodyForm::Map) else { return false };
    for written in [BodyForm::Json, BodyForm::Xml].into_iter().filter_map(|form| convert_body(&map, form).ok()) {
        let _ = convert_body(&written, BodyForm::Map);
    }
    true
}

fn seeds() -> Vec<Vec<u8>> {
    let tables = words::texts("tests/java/src/resources", "csv").concat();
    let rows = tables.lines().filter_map(|line| Some(line.rsplit_once('|')?.0.trim()));
    let xpaths =
        ["//b[position() = last()]/../@x > sum(/a/b[1]) div 2", "substring(concat(name(/*), .), 1, 2) != /a | //n:c"];
    let queries = [
        "n BETWEEN %0 AND 5 AND NOT (t LIKE 't%_' OR e = RED) ORDER BY t, f",
        "u.x[1] >= 0x10 AND c <> 'c' AND b = TRUE AND f < 1.5e3 AND t MATCH %1",
        "SELECT n AS m, t FROM A NATURAL JOIN (B INNER NATURAL JOIN C) WHERE n > 1",
    ];
    let constraints = [
        "$type_name == 'a' and not ($.a.b[1] + 2 * -3 > $x(y)) or 'b' ~ $.s",
        "exist $.u.(1).0 and default $.u._d and 1 in $.list and $.list._length >= 1.5e1 / $curtime.time",
    ];
    let mut seeds: Vec<_> =
        rows.map(|text| step(0, join([text, if text.contains("XPATH") { XML } else { JSON }]))).collect();
    seeds.extend(xpaths.map(|path| step(0, join([&format!("XPATH '{path}'"), XML]))));
    seeds.extend(queries.map(|text| step(1, join([text, "1,'t*'"]))));
    seeds.extend(constraints.map(|text| step(2, text)));
    seeds.extend([step(3, XML), step(3, JSON)]);
    seeds
}
