use trunkline_filter::Operand::{Double, Long};

use super::*;

#[test]
fn json_fields() {
    let json = r#"{"order": {"id": 9007199254740993, "paid": true, "note": null, "unit price": 0.1,
        "items": [{"sku": "a\n"}, {"sku": "b", "count": 2}]}, "k": 1, "\u006b": 2}"#;
    let sample = Sample::text(format!("\u{feff} {json}\r\n"));
    sample.check(TRUE, &["$body$order$id = 9007199254740993", "$body$order$paid", "$body$order$items$1$sku IN ('b')"]);
    sample.check(TRUE, &["body.order.items[0].sku = 'a\n'", r#"BODY.order."unit price" = 0.1"#, "body.k = 2"]);
    sample.check(TRUE, &["XQUERY 'body.order.items[1].sku = ''b'''", "body.order.items IS NOT NULL"]);
    sample.check(UNKNOWN, &["body.order.note = 1", "body.order.items[2].sku = 'a'", "body.order.id.x = 1", "body = 1"]);
    Sample::text("[1, [2]]").check(TRUE, &["body[1][0] = 2", "body[99999999999] IS NULL"]);
}

#[test]
fn xml_fields() {
    let sample = Sample::text(
        "\n<?xml version='1.0'?><o:order xmlns:o='urn:o' id='7' note='a>b'><!-- <x> --><id>007</id>\
         <item><price> 9.5 </price></item><gap/><item><price>1<![CDATA[0]]></price></item><to>A&amp;B</to></o:order>",
    );
    sample.check(TRUE, &["$body$order$id = '007'", "body.order.@id = 7", "body.order.id = 7", "body.order.to = 'A&B'"]);
    sample.check(TRUE, &["$body$order$note LIKE 'a>%'", "body.order.item.price < body.order.item[1].price"]);
    sample.check(TRUE, &["body.order.item[0].price + body.order.item[1].price = 19.5", "body.order.gap = ''"]);
    sample.check(UNKNOWN, &["body.order.item[2].price > 0", "body.id = 7", "body.order.@id.x = 7"]);
}

#[test]
fn map_fields() {
    let sample = Sample::with([("quote/price", Double(2.5)), ("a-b", Long(1))]);
    sample.check(TRUE, &["$body$quote$price = 2.5", r#"XQUERY '"a-b" = body."a-b"'"#, "body.other IS NULL"]);
}

#[test]
fn a_malformed_or_hostile_body_has_no_fields() {
    let nest = |open: &str, close: &str, depth| format!("<a><b>1</b>{}{}</a>", open.repeat(depth), close.repeat(depth));
    let attributes: String = (0..10_000).map(|at| format!(" x{at}=''")).collect();
    for body in [
        r#"{"a": {"b": 1}"#.to_owned(),
        r#"{"a": {"b": 1}} x"#.to_owned(),
        "[".repeat(100_000),
        "<a><b>1</b>".to_owned(),
        "<!DOCTYPE a [<!ENTITY one '1'>]><a><b>&one;</b></a>".to_owned(),
        nest("<c>", "</c>", 128),
        nest("<c x='/>'><!-- </c> -->", "</c>", 100_000),
        format!("<a{attributes}><b>1</b></a>"),
    ] {
        let sample = Sample::text(body);
        sample.check(UNKNOWN, &["body.a.b = 1"]);
        sample.check(FALSE, &["XPATH '/a/b = 1'"]);
    }
    Sample::text(nest("<c>", "</c>", 127)).check(TRUE, &["body.a.b = 1"]);
}

#[test]
fn a_pattern_reads_the_latest_message_of_each_watch() {
    let selector = compile("symbol = 'SUN' AND XQUERY 'LATEST(symbol = ''MS'', price) < 50'");
    let mut latest = vec![None];
    let quotes = [("SUN", 1), ("MS", 60), ("SUN", 2), ("MS", 40), ("IBM", 70), ("SUN", 3), ("MS", 50), ("SUN", 4)];
    let delivered = quotes.into_iter().filter(|&(symbol, price)| {
        let quote = Sample::with([("symbol", symbol.into()), ("price", Long(price))]);
        let matches = selector.matches(&Sample { latest: latest.clone(), ..quote.clone() });
        if selector.watches()[0].matches(&quote) {
            latest[0] = Some(quote);
        }
        matches
    });
    assert_eq!(delivered.collect::<Vec<_>>(), [("SUN", 3)]);
}

#[test]
fn equal_conditions_share_a_watch() {
    let selector = compile("convert_string_expressions:LATEST(a = 1, x) < LATEST(b, x) AND LATEST(a = 1 , y > 2)");
    let texts: Vec<_> = selector.watches().iter().map(Selector::text).collect();
    assert_eq!(texts, ["convert_string_expressions:a = 1", "convert_string_expressions:b"]);
}
