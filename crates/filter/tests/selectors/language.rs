use trunkline_filter::Operand::{Bool, Double, Float, Long, Opaque};

use super::*;

fn sample() -> Sample {
    Sample::with([
        ("name", "James".into()),
        ("quote", "it's 100%_\n".into()),
        ("digits", "10.5".into()),
        ("yes", "TRUE".into()),
        ("rank", Long(123)),
        ("big", Long(9_007_199_254_740_993)),
        ("least", Long(i64::MIN)),
        ("single", Float(1.1)),
        ("price", Double(2.5)),
        ("flag", Bool(true)),
        ("blob", Opaque),
        ("größe€", Long(1)),
        ("JMSXUserID", "ann".into()),
        ("JMSPriority", Long(9)),
    ])
}

#[test]
fn logic_has_three_values() {
    let sample = sample();
    sample.check(TRUE, &["missing OR flag", "missing IS NULL", "blob is not null", "TRUE OR TRUE AND FALSE"]);
    sample.check(FALSE, &["missing AND NOT flag", "name", "NOT rank = 123", "200 BETWEEN missing AND 100"]);
    sample.check(UNKNOWN, &["missing", "NULL", "missing AND flag", "missing OR FALSE", "missing = missing"]);
    sample.check(UNKNOWN, &["rank <> missing", "missing + 1 > 0", "missing IN ('a')", "missing NOT LIKE 'a'"]);
}

#[test]
fn literals_are_javas() {
    sample().check(
        TRUE,
        &[
            "rank = 123L AND rank = 0x7b AND rank = 0X7BL AND rank = 0173 AND 0L = 0 AND -1 = 0xFFFFFFFFFFFFFFFF",
            "rank = 123. AND rank = 1.23E2 AND rank = 1230e-1 AND price = .25e+1 AND rank = 123d AND 09.5 = 9.5",
            "single = 1.1f AND single <> 1.1 AND single > 1",
            "least = -9223372036854775808 AND big = 9007199254740993 AND big <> 9007199254740992",
            "quote LIKE 'it''s%' AND '' = '' AND größe€ = 1 AND flag = tRuE",
            "rank /* a comment */ = -- another\n 123",
            "rank--1 = 124",
        ],
    );
}

#[test]
fn arithmetic_follows_activemq() {
    let sample = sample();
    sample.check(TRUE, &["5/2 = 2.5", "1 + 2 * 3 - 4 - 1 = 2", "rank % 10 = 3", "big % 2 = 1", "-price = +-2.5"]);
    sample.check(TRUE, &["1/0 > big", "least % -1 = 0", "-least = least", "2147483647 + 1 > 0"]);
    sample.check(TRUE, &["name + '-' + rank + flag + price = 'James-123true2.5'", "'' + 1e7 + 2.0 = '1.0E72.0'"]);
    sample.check(FALSE, &["1 % 0 = 1 % 0", "0/0 > 0"]);
    sample.check(UNKNOWN, &["name * 2 = 1", "1 + digits = 1", "name + missing = 'James'"]);
}

#[test]
fn unlike_types_compare_as_false() {
    let sample = sample();
    sample.check(FALSE, &["rank = '123'", "rank <> '123'", "digits > 1", "digits NOT BETWEEN 1 AND 2", "blob = blob"]);
    sample.check(FALSE, &["rank LIKE '1%'", "flag = 1", "Name IS NOT NULL"]);
    sample.check(UNKNOWN, &["rank IN ('123')"]);
}

#[test]
fn ranges_sets_and_headers() {
    let sample = sample();
    sample.check(TRUE, &["rank BETWEEN 123 AND 123.0 AND flag", "rank not between 1 and 122", "digits < name"]);
    sample.check(TRUE, &["name IN ('a', 'James')", "name NOT IN ('james')"]);
    sample.check(TRUE, &["JMSPriority = 4 AND JMSDeliveryMode = 'PERSISTENT' AND JMSXUserID = 'ann'"]);
}

#[test]
fn a_prefix_lets_text_stand_for_numbers_and_booleans() {
    for condition in ["digits > 10", "'123' = rank", "single = '1.1'", "yes = TRUE", "digits * 2 = 21", "name <> 1"] {
        assert_eq!(sample().truth(&format!("convert_string_expressions:{condition}")), TRUE, "{condition}");
        let overridden = format!("convert_string_expressions:no_convert_string_expressions:{condition}");
        assert_ne!(sample().truth(&overridden), TRUE, "{condition}");
    }
    assert!(compile("convert_string_expressions: ").matches(&sample()) && compile("").matches(&sample()));
}

#[test]
fn like_escapes() {
    let sample = sample();
    sample.check(TRUE, &[r"quote LIKE '%100\%\__' ESCAPE '\'", "quote LIKE '____ 100%%%_' ESCAPE '_' = FALSE"]);
    sample.check(TRUE, &["'a!b!' LIKE 'a!b!!' ESCAPE '!'", "'a.c' LIKE 'a.c'", "'😀' LIKE '_'"]);
    sample.check(FALSE, &["name LIKE 'J!%' ESCAPE '!'", "name LIKE 'J.mes'", "name LIKE 'Jam%mes'"]);
}

#[test]
fn like_agrees_with_a_search_by_backtracking() {
    fn naive(pattern: &[char], text: &[char]) -> bool {
        match pattern {
            [] => text.is_empty(),
            ['%', rest @ ..] => (0..=text.len()).any(|skip| naive(rest, &text[skip..])),
            [first, rest @ ..] => text.first().is_some_and(|c| *first == '_' || first == c) && naive(rest, &text[1..]),
        }
    }
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..10_000 {
        let [pattern, text] = [&['a', 'é', '%', '%', '_'][..], &['a', 'é']]
            .map(|chars| (0..rng.usize(..8)).map(|_| chars[rng.usize(..chars.len())]).collect::<Vec<_>>());
        let selector = format!("'{}' LIKE '{}'", String::from_iter(&text), String::from_iter(&pattern));
        assert_eq!(compile(&selector).matches(&Sample::default()), naive(&pattern, &text), "{selector}");
    }
}

#[test]
fn patterns_that_blow_up_a_backtracker_finish() {
    let sample = Sample::with([("a", ("a".repeat(20_000) + "c").into())]);
    let long = "a_".repeat(100);
    sample.check(FALSE, &[&format!("a LIKE '{}b%'", "%a".repeat(50)), &format!("a LIKE '%{long}b%'")]);
    sample.check(TRUE, &[&format!("a LIKE '%{long}c%'")]);
    sample.check(FALSE, &["REGEX('^(a+)+$', a)"]);
    sample.check(UNKNOWN, &[r"REGEX('^(a|aa)+\1b', a)", "REPLACE(a, 'a', a) = ''"]);
}

#[test]
fn built_in_functions_follow_java() {
    sample().check(
        TRUE,
        &[
            r"REGEX('am', name) AND REGEX('^\d{3}$', rank) AND REGEX('(?i)^j(?=a)', name) AND NOT REGEX('a', missing)",
            r"REGEX('\Q0.5\E', digits) AND REGEX('^[\p{Upper}\d]\D+$', name) AND NOT REGEX('\w', 'é')",
            r"REGEX(name, 'St James') AND REGEX('\<b\>', '<b>')",
            r"REPLACE(name, '(a)(?<x>m)', '${x}$1x\$') = 'Jmax$es'",
            "INLIST(MAKELIST('a', 123, missing), rank) AND NOT INLIST(MAKELIST('a'), name)",
            "INLIST(SPLIT('a,b,c', ','), 'c') AND INLIST(SPLIT('a,b,c', ',', 2), 'b,c') AND INLIST(SPLIT('', ','), '')",
            "INLIST(SPLIT(',a', ','), '') AND NOT INLIST(SPLIT('a,,', ','), '') AND INLIST(SPLIT('a,,', ',', -1), '')",
        ],
    );
}

#[test]
fn a_refusal_gives_the_position_and_the_cause() {
    for (selector, position, cause) in [
        ("é = ", 5, "expected a value, found the end"),
        ("a = 'x", 5, "the string that starts here is never closed"),
        ("a = \"x\"", 5, "single quotes"),
        ("a != 1", 3, "written <>"),
        ("a = 1 b", 7, "expected an operator or the end, found \"b\""),
        ("(a = 1", 7, "expected )"),
        ("a AND 3 + 5", 7, "a condition is needed"),
        ("a = NULL", 1, "IS NULL"),
        ("a > 'x'", 5, "only numbers"),
        ("a IN (1)", 7, "single quotes"),
        ("a LIKE 'x' ESCAPE 'ab'", 19, "exactly one character"),
        ("a = 9223372036854775808", 5, "out of range"),
        ("a = 09", 5, "not a valid number"),
        ("between = 1", 1, "expected a value"),
        ("NOPE(a)", 1, "no function \"NOPE\""),
        ("REGEX(a)", 1, "REGEX(pattern, text)"),
        ("REGEX('(', a)", 1, "regular expression is invalid"),
        ("XPATH '/a['", 7, "XPath expression is invalid"),
        ("XQUERY 'body.a >'", 8, "at its character 9"),
        ("LATEST(LATEST(a, b), c)", 8, "inside LATEST"),
        ("body.a[x] = 1", 8, "an index"),
    ] {
        let refusal = refusal(selector);
        assert!(refusal.contains(&format!("at character {position}:")) && refusal.contains(cause), "{refusal}");
    }
}

#[test]
fn long_chains_are_flat() {
    let terms: Vec<_> = (0..10_000).rev().map(|at| format!("(rank = {at})")).collect();
    sample().check(TRUE, &[&terms.join(" OR "), &format!("0{} = 10000", " + 1".repeat(10_000))]);
    sample().check(FALSE, &[&terms.join(" AND ")]);
}

#[test]
fn the_deepest_selectors_fit_the_stack_and_deeper_ones_are_refused() {
    let xpath = format!("XPATH '{}1{}'", "self::node()[1 and ".repeat(32), "]".repeat(32));
    let xml = Sample::text("<a>".repeat(128) + &"</a>".repeat(128));
    for (open, close) in
        [("TRUE = (", ")"), ("NOT ", ""), ("", " = TRUE"), ("FALSE OR TRUE AND 1 < 1 + 1 * (", ") OR TRUE")]
    {
        let nest = |depth| [&open.repeat(depth), &*xpath, &close.repeat(depth)].concat();
        assert!(compile(&nest(128)).matches(&xml), "{open}{close}");
        assert!(refusal(&nest(10_000)).contains("128 levels of nesting"));
    }
}

#[test]
fn sizes_have_limits() {
    let repeat = |count, term: fn(usize) -> String| (0..count).map(term).collect::<Vec<_>>().join(" OR ");
    assert!(refusal(&" ".repeat((1 << 20) + 1)).contains("1048576 bytes"));
    assert!(refusal(&repeat(33, |at| format!("LATEST(a = {at}, b)"))).contains("32 different LATEST"));
    assert!(refusal(&repeat(257, |_| "REGEX(a, b)".into())).contains("256 regular expressions"));
    assert!(refusal(&format!("body{} = 1", ".a".repeat(33))).contains("32 steps"));
    assert!(refusal(&format!("a LIKE '%{}%'", "_".repeat(1025))).contains("1024 characters"));
    assert!(refusal(&format!("XPATH '{}'", "(".repeat(40))).contains("32 levels"));
}

#[test]
fn damaged_selectors_are_refused_or_run() {
    const SEEDS: [&str; 4] = [
        "name LIKE 'J%' ESCAPE '!' AND -rank % 0x1F NOT BETWEEN 1.5e3 AND 07 /* é */ OR quote IN ('a''b')",
        r"INLIST(SPLIT(name, '\w', 2), REPLACE(quote, '(i)', '$1'))",
        "XQUERY 'LATEST(\"a b\" = 1, body.a[0].\"é\") < $body$a'",
        "XPATH '//a[@b = \"1\" and count(../c) > 1 div 2]/following::text()[substring(., 1, 2)]'",
    ];
    let sample = Sample { text: Some("<a b='1'><c>é</c></a>".into()), ..sample() };
    let (mut rng, mut accepted) = (fastrand::Rng::with_seed(2), 0);
    for _ in 0..4000 {
        let mut chars: Vec<_> = rng.choice(SEEDS).unwrap().chars().collect();
        for _ in 0..rng.usize(1..4) {
            let (from, to) = (rng.usize(..chars.len()), rng.usize(..chars.len()));
            if rng.bool() { chars[to] = chars[from] } else { _ = chars.remove(to) }
        }
        match Selector::parse(&String::from_iter(&chars)) {
            Ok(selector) => {
                selector.matches(&sample);
                accepted += 1;
            }
            Err(error) => assert!((1..=chars.len() + 1).contains(&error.position), "{error}"),
        }
    }
    assert!((200..3800).contains(&accepted), "{accepted} were accepted");
}

#[test]
fn a_selector_can_be_shared_between_threads() {
    let selector = &compile("rank = 123");
    assert!(std::thread::scope(|scope| scope.spawn(|| selector.matches(&sample())).join().unwrap()));
}
