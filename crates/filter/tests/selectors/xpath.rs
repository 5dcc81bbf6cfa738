use super::*;

const SHOP: &str = "<shop xmlns:p='urn:p' xml:lang='en-GB'><?sort asc?><book id='1'><title> A  tale </title>\
    <price>10</price></book><book id='2'><title>B</title><price>32.5</price></book><p:note p:by='me'>n</p:note>\
    <div xmlns='urn:d'/></shop>";

fn check(document: &str, expected: Option<bool>, paths: &[&str]) {
    for path in paths {
        Sample::text(document).check(expected, &[&format!("XPATH '{}'", path.replace('\'', "''"))]);
    }
}

#[test]
fn paths_and_axes() {
    let found = [
        "/",
        "shop/book[@id = 2]/title[text() = 'B']",
        "//book[last()]/price > 30 and //book[1]/price = 10",
        "count(//book/..) = 1 and count(//book | //book[1] | //title) = 4 and count(//@*) = 4",
        "(//price)[2] = 32.5 and not(//price[2])",
        "//book[2]/title/preceding::*[1] = 10 and name(//price/ancestor::*[2]) = 'shop'",
        "//book[1]/@id/following::*[1]/self::title and //book/following-sibling::book/preceding-sibling::book",
        "//p:note/@p:by = 'me' and //*[local-name() = 'div' and namespace-uri() = 'urn:d']",
        "/shop/processing-instruction('sort') = 'asc' and //title[lang('EN')]",
    ];
    check(SHOP, TRUE, &found);
    check(SHOP, FALSE, &["/book", "//note", "//div", "//book[@id = 3]", "//@id/self::*", "//title[lang('e')]"]);
    check("not XML", FALSE, &["true()"]);
}

#[test]
fn values_and_functions() {
    let holding = [
        "//price = 10 and //price != 10 and 11 > //price and //missing = false() and '1.0' = 1 and '1.0' != '1'",
        "sum(//price) = 42.5 and 7 mod 4 * 2 div 4 - -1 = 2.5 and round(-1.5) = -1 and floor(.5) < ceiling(.5)",
        "normalize-space(//title) = 'A tale' and string-length(//title) = 9",
        "substring('12345', 1.5, 2.6) = '234' and substring('12345', 0 div 0) = '' and substring('123', 2) = '23'",
        "concat(substring-before('a-b', '-'), substring-after('a-b', '-'), 1 div 0, 2.0) = 'abInfinity2'",
        "translate('--aaa--', 'abc-', 'ABC') = 'AAA' and starts-with(//book[2], 'B32') and contains(., 'tale')",
        "string(number('1e3')) = 'NaN' and boolean('false') and not(0)",
    ];
    check(SHOP, TRUE, &holding);
}

#[test]
fn a_search_that_would_take_exponential_time_is_unknown() {
    let document = format!("<a>{}</a>", "<b/>".repeat(200));
    check(&document, UNKNOWN, &["//*[//*[//*[//*[//*[//c]]]]]"]);
    check(&document, TRUE, &["count(//*[//b]) = 201"]);
}
