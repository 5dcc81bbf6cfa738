//! DDS filters and queries.

use std::cmp::Ordering;

use trunkline_filter::Operand;
use trunkline_filter::sql::{FieldKind, Query, Record, Schema, SqlError};

use crate::{FALSE, TRUE, UNKNOWN};

/// A type with one value. It keeps the values of the fields that were asked for.
#[derive(Default)]
struct Shape(Vec<Operand<'static>>);

impl Schema for Shape {
    fn field(&mut self, path: &str) -> Result<FieldKind, String> {
        let fill = FieldKind::Enumeration(vec![("SOLID".into(), 0), ("HATCHED".into(), 5)]);
        let (kind, value) = match path {
            "color" => (FieldKind::Text, "BLUE".into()),
            "note" => (FieldKind::Text, "it's 5%*".into()),
            "label" => (FieldKind::Text, Operand::Null),
            "size" | "order" | "corners[1].x" => (FieldKind::Number, Operand::Long(20)),
            "least" => (FieldKind::Number, Operand::Long(i64::MIN)),
            "serial" => (FieldKind::Number, Operand::unsigned(u64::MAX - 1)),
            "ratio" => (FieldKind::Float, Operand::Double(0.1_f32.into())),
            "grade" => (FieldKind::Char, Operand::Long(b'7'.into())),
            "shown" => (FieldKind::Boolean, true.into()),
            "fill" => (fill, Operand::Long(5)),
            "edge" => (fill, Operand::Null),
            _ => return Err(format!("there is no member `{path}`")),
        };
        self.0.push(value);
        Ok(kind)
    }
}

impl Record for Shape {
    fn field(&self, slot: usize) -> Operand<'_> {
        self.0[slot].borrowed()
    }
}

fn run(expression: &str, parameters: &[&str]) -> Result<bool, SqlError> {
    let (mut shape, parameters) =
        (Shape::default(), parameters.iter().map(|text| text.to_string()).collect::<Vec<_>>());
    Query::compile(expression, &parameters, &mut shape).map(|query| query.matches(&shape))
}

fn truth(expression: &str, parameters: &[&str]) -> Option<bool> {
    let outcomes = [expression.into(), format!("NOT ({expression})")].map(|text: String| run(&text, parameters));
    match outcomes {
        [Ok(false), Ok(false)] => UNKNOWN,
        [Ok(plain), Ok(negated)] if plain != negated => Some(plain),
        _ => panic!("{expression}: {outcomes:?}"),
    }
}

#[test]
fn tests_have_their_truth() {
    let true_ones = "size <= 20; 19 < size; size<>-20; size != 21; size == 0x14; size = +2.0e+1; size = 020; size = 20L
        order = corners[1].x; size between 20 and 21; size NOT BETWEEN 1 AND 19; size IN (1, 20); size not in (1)
        size = 1 AND size = 2 OR shown; NOT size = 1 AND NOT NOT shown = true; shown <> FALSE; shown = 1; 1 = 1; TRUE
        serial = 18446744073709551614; serial < 0xFFFFFFFFFFFFFFFF; serial > 9223372036854775807; least < serial
        serial > 1.5; least = -9223372036854775808; ratio = 0.1; ratio = .1f; ratio < 1; grade = '7'; grade = 55
        grade BETWEEN '0' AND '9'; fill = HATCHED; 'HATCHED' = fill; HATCHED = fill; fill = 5; fill > shapes::SOLID
        color = `BLUE'; color < 'RED'; note = 'it''s 5%*'; color LIKE 'B_U%'; color like 'B?U*'; color NOT LIKE 'b%'
        note LIKE '%5!%!*' ESCAPE '!'; fill LIKE 'HAT%'; label IS NULL; label = NULL; color IS NOT NULL; size <> null
        color MATCH 'BLUE'; color MATCH 'B.*E'; color MATCH 'RED|BLUE'; color MATCH 'RED,*UE'; color MATCH '[A-C]L?E'
        color MATCH '*E'; color MATCH '[!R]L*'; fill MATCH 'H*'";
    let false_ones = "size < 20; size = 1 AND (size = 2 OR shown); serial = 18446744073709551615; serial = -2
        grade = 7; fill = SOLID; color = 'blue'; color LIKE 'B'; color LIKE 'B\\%'; color LIKE '%!*' ESCAPE '!'
        color MATCH 'BLU'; color MATCH 'L.'; color MATCH 'RED,GREEN'; color MATCH '[('; fill LIKE 'X%'; 'a' = 'b'";
    let unknown_ones = "label = 'x'; label <> 'x'; label LIKE '%'; label MATCH 'x'; label MATCH '.*'; edge LIKE 'X%'";
    for (expressions, expected) in [(true_ones, TRUE), (false_ones, FALSE), (unknown_ones, UNKNOWN)] {
        for expression in expressions.split([';', '\n']) {
            assert_eq!(truth(expression, &[]), expected, "{expression}");
        }
    }
    assert_eq!(run("\u{feff} \r\n", &[]), Ok(true));
}

#[test]
fn parameters_are_read_as_the_field_needs() {
    let cases: [(&str, &[&str]); 9] = [
        ("color = %0", &["BLUE", "'BLUE'", " `BLUE' "]),
        ("color MATCH %0", &["BLUE", "'BLUE'", "'B*'"]),
        ("color <> %0", &["", "20", "'", "x' OR color = 'BLUE"]),
        ("note = %0", &["it's 5%*", "'it''s 5%*'"]),
        ("%0 = size", &["20", " 0x14 ", "'20'", "2e1"]),
        ("fill = %0", &["HATCHED", "'HATCHED'", "5"]),
        ("grade = %0", &["7", "'7'", "55"]),
        ("shown = %0", &["TRUE", "true", "1"]),
        ("%0 = 1", &["1"]),
    ];
    for (expression, values) in cases {
        values.iter().for_each(|value| assert_eq!(truth(expression, &[value]), TRUE, "{expression} with {value}"));
    }
    let numbers: Vec<_> = (0..100).map(|number| number.to_string()).collect();
    assert_eq!(truth("size BETWEEN %19 AND %99", &numbers.iter().map(String::as_str).collect::<Vec<_>>()), TRUE);
}

#[test]
fn errors_give_the_position_and_the_cause() {
    let cases = [
        ("shown AND sise = 1", 11, "there is no member `sise`"),
        ("color = BLUE", 9, "there is no member `BLUE`; a string goes in single quotes"),
        ("color = \"BLUE\"", 9, "a string goes in single quotes"),
        ("color = 'é' AND size = 'x'", 24, "`size` is a number, and cannot be compared with `'x'`"),
        ("color = size", 9, "`color` is a string, and cannot be compared with `size`"),
        ("size = %0", 8, "`size` is a number, and cannot be compared with %0, which is \"big\""),
        ("fill = DOTTED", 8, "`fill` is one of SOLID, HATCHED, and cannot be compared with `DOTTED`"),
        ("size = %1", 8, "%1 has no value: the number of parameters is 1"),
        ("size = %100", 8, "a parameter is written %0 to %99"),
        ("size = 18446744073709551616", 8, "\"18446744073709551616\" is not a valid number, or is out of range"),
        ("size LIKE 'a'", 1, "`size` is a number, and a pattern needs a string"),
        ("color = 'BLUE", 9, "this string is never closed"),
        ("(shown", 7, "expected ), found the end"),
        ("size", 5, "expected a comparison, BETWEEN, IN, IS, LIKE or MATCH, found the end"),
        ("shown shown", 7, "expected AND, OR, ORDER BY or the end, found `shown`"),
        ("ORDER BY size,", 15, "expected a field, found the end"),
    ];
    for (expression, position, cause) in cases {
        assert_eq!(run(expression, &["big"]), Err(SqlError { position, cause: cause.into() }), "{expression}");
    }
}

#[test]
fn limits_refuse_only_the_excessive() {
    let chain = |term: &str, count| vec![term; count].join(" OR ");
    let nested = |depth| format!("{}shown{}", "(".repeat(depth), ")".repeat(depth));
    assert_eq!((run(&chain("size = 20", 5000), &[]), run(&nested(128), &[])), (Ok(true), Ok(true)));
    let cases = [
        (chain("size = 20", 6000), "65536 bytes"),
        (nested(129), "128 levels"),
        ("NOT ".repeat(10_000), "128 levels"),
        (chain("color MATCH 'x'", 17), "16 uses"),
        (chain("color = %0", 20), "bytes of parameters"),
    ];
    for (expression, cause) in cases {
        assert!(run(&expression, &[&"x".repeat(60_000)]).unwrap_err().cause.contains(cause), "{cause}");
    }
}

#[test]
fn order_by_is_a_total_order() {
    let query = Query::compile("order by ratio asc, serial DESC", &[], &mut Shape::default()).unwrap();
    let ascending = [(None, 0), (Some(-1.0), u64::MAX), (Some(-1.0), 1 << 63), (Some(-1.0), 3), (Some(f64::NAN), 9)];
    let records = ascending
        .map(|(ratio, serial)| Shape(vec![ratio.map_or(Operand::Null, Operand::Double), Operand::unsigned(serial)]));
    for (a, b) in (0..records.len()).flat_map(|a| (0..records.len()).map(move |b| (a, b))) {
        assert_eq!(query.compare(&records[a], &records[b]), Ord::cmp(&a, &b));
    }
    let unordered = Query::compile("order = 1", &[], &mut Shape::default()).unwrap();
    assert_eq!((query.is_ordered(), query.matches(&records[0]), unordered.is_ordered()), (true, true, false));
    assert_eq!(unordered.compare(&records[0], &records[1]), Ordering::Equal);
}

#[test]
fn random_expressions_cause_no_panic() {
    let pieces: Vec<_> =
        "size color fill ( ) , = < NOT AND OR BETWEEN IN IS NULL LIKE MATCH ESCAPE ORDER BY %0 % 1 1e - \
        0x 'é' '[' ']' '[]é' '\\' ' ` é shown"
            .split(' ')
            .collect();
    let (mut random, mut compiled) = (fastrand::Rng::with_seed(3), 0);
    for _ in 0..20_000 {
        let words: Vec<_> = (0..random.usize(..6)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        let start = ["", "color MATCH ", "size = "][random.usize(..3)];
        compiled += usize::from(run(&(start.to_owned() + &words.join(["", " "][random.usize(..2)])), &["1"]).is_ok());
    }
    assert!(compiled > 1000, "{compiled}");
}
