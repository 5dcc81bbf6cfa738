//! Holds the reference against the parser: its keys, their types and their defaults.

use std::collections::BTreeSet;
use std::path::Path;

use super::{Kind, Section, Setting, home_of, sections};
use crate::Config;
use crate::config::document::Document;

const IDL: &str = concat!("'", env!("CARGO_MANIFEST_DIR"), "/../../examples/c/fleet.idl'");

/// The other keys without which the parser would refuse `key`.
fn company(header: &str, key: &str) -> Vec<(&'static str, &'static str)> {
    match (header, key) {
        ("[[policy]]", _) => vec![("match", "'topic://t'")],
        ("[[route]]", _) => vec![("from", "'a'"), ("to", "'b'")],
        ("[[virtual_topic]]", _) => vec![("match", "'t'")],
        ("[[separate_store]]", _) => vec![("name", "'s'"), ("match", "'q'")],
        ("[[security.user]]", _) => vec![("name", "'alice'")],
        ("[[security.rule]]", _) => vec![("match", "'q'")],
        ("[[security.jwt]]", _) => vec![("jwks", "'keys'")],
        ("[[network]]", _) => vec![("uri", "'static:(tcp://b:1)'")],
        ("[[bridge_queue]]", _) => vec![("queue", "'q'"), ("uri", "'tcp://b:1'")],
        ("[dds]", "groups") => vec![("user", "'alice'")],
        ("[[dds.route]]", "query" | "parameters") => vec![("query", "'SELECT * FROM A'"), ("destination", "'q'")],
        ("[[dds.route]]", "to_domain") => vec![("topic", "'A'"), ("to_domain", "7")],
        ("[[dds.route]]", "type") => vec![("topic", "'A'"), ("destination", "'q'"), ("idl", IDL)],
        ("[[dds.route]]", _) => vec![("topic", "'A'"), ("destination", "'q'")],
        ("[[corba.client]]", _) => vec![("from", "'10.0.0.1'"), ("user", "'alice'")],
        _ => Vec::new(),
    }
}

/// A text that suits the key.
fn text(header: &str, key: &str) -> &'static str {
    match (header, key) {
        ("", "store") => "'postgres://mq@db/mq'",
        ("", "listeners") | ("[dds]", "listen") | ("[[bridge_queue]]", "uri") => "'tcp://127.0.0.1:1'",
        ("[[network]]", "uri") => "'static:(tcp://c:1)'",
        ("[[corba.client]]", "from") => "'10.0.0.0/8'",
        ("[[dds.route]]", "idl") => IDL,
        (_, "allowed_origins") => "'https://example.com'",
        (_, "filter" | "selector") => "'a = 1'",
        (_, "prefix") => "'Worker.*.'",
        (_, "password_hash") => "'pbkdf2-sha1:1:00:00112233445566778899aabbccddeeff'",
        (_, "certificates") => "'CN=alice'",
        (_, "secret") => "'a key that has more than thirty-two bytes'",
        (_, "query") => "'SELECT * FROM B'",
        (_, "type") => "'fleet::Position'",
        _ => "'word'",
    }
}

fn parse(text: &str) -> Result<Config, String> {
    let document = Document::of_text(Path::new("test.toml"), text).with_homes(home_of);
    document.interpret(Config::from_table).map_err(|error| error.to_string())
}

fn load(section: &Section, key: &str, value: Option<&str>) -> Result<Config, String> {
    let others = company(section.header, key).into_iter().filter(|(name, _)| value.is_none() || *name != key);
    let lines = others.chain(value.map(|value| (key, value))).map(|(name, value)| format!("{name} = {value}\n"));
    parse(&format!("{}\n{}", section.header, lines.collect::<String>()))
}

/// What the parser says that it would have taken.
fn offered(refusal: Result<Config, String>) -> BTreeSet<String> {
    let refusal = refusal.expect_err("nonsense is taken");
    let (_, choices) = refusal.split_once("the choices here are `").expect(&refusal);
    choices.trim_end_matches('`').split("`, `").map(String::from).collect()
}

fn settings() -> impl Iterator<Item = (&'static Section, &'static Setting)> {
    sections().flat_map(|section| section.settings.iter().map(move |setting| (section, setting)))
}

#[test]
fn each_table_has_exactly_the_keys_that_the_parser_reads() {
    let path = |section: &Section| section.header.trim_matches(['[', ']']);
    for section in sections() {
        let inner = sections().map(path).filter(|other| !other.is_empty()).filter_map(|other| {
            let (parent, name) = other.rsplit_once('.').unwrap_or(("", other));
            (parent == path(section)).then_some(name)
        });
        let listed: BTreeSet<_> =
            section.settings.iter().map(|setting| setting.key).chain(inner).map(String::from).collect();
        assert_eq!(offered(load(section, "0", Some("0"))), listed, "in {:?}", section.header);
    }
}

#[test]
fn each_key_takes_values_of_its_type_and_no_others() {
    let mut faults = Vec::new();
    for (section @ Section { header, .. }, &Setting { key, kind, .. }) in settings() {
        let owned = |values: &[&str]| values.iter().map(|value| (*value).to_owned()).collect::<Vec<_>>();
        let (one, list) = (text(header, key), format!("[{}]", text(header, key)));
        let (good, bad) = match kind {
            Kind::Boolean => (owned(&["true", "false"]), owned(&["1", "'word'"])),
            Kind::Integer(min, max) => {
                let beyond = [i128::from(min) - 1, i128::from(max) + 1].map(|number| format!("'{number}'"));
                (vec![min.to_string(), max.to_string()], [&beyond[..], &owned(&["1.5"])].concat())
            }
            Kind::Number => (owned(&["1.5", "1000"]), owned(&["'2s'"])),
            Kind::Size => (owned(&["'2MB'", "3_000_000"]), owned(&["'2s'"])),
            Kind::Duration => (owned(&["'2s'", "'1 hour'"]), owned(&["'2MB'", "2"])),
            Kind::Choice(choices) => {
                let listed: BTreeSet<_> = owned(choices).into_iter().collect();
                assert_eq!(offered(load(section, key, Some("'0'"))), listed, "{header} {key}");
                (choices.iter().map(|choice| format!("'{choice}'")).collect(), owned(&["true"]))
            }
            Kind::Text => (owned(&[one]), owned(&[&list, "true"])),
            Kind::Texts => (owned(&[&list]), owned(&["[true]"])),
            Kind::Path => (owned(&[one]), owned(&[&list, "'~/file'"])),
            Kind::Paths => (owned(&[&list]), owned(&["[true]", "['~/file']"])),
            Kind::Destination => (owned(&["'q'", "'topic://u'"]), owned(&["['q']", "'ftp://q'"])),
            Kind::Destinations => (owned(&["['q']", "['q', 'topic://u']"]), owned(&["['ftp://q']"])),
            Kind::Map => (owned(&["{ a = 'b' }", "{ c = 'd' }"]), owned(&["'word'"])),
        };
        let mut outcomes = Vec::new();
        for value in good {
            match load(section, key, Some(&value)) {
                Ok(config) if outcomes.contains(&config) => faults.push(format!("{header} {key} = {value} is ignored")),
                Ok(config) => outcomes.push(config),
                Err(refusal) => faults.push(refusal),
            }
        }
        let taken = bad.iter().filter(|value| load(section, key, Some(value)).is_ok());
        faults.extend(taken.map(|value| format!("{header} {key} = {value} is taken")));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn writing_a_default_changes_nothing() {
    for (section @ Section { header, .. }, &Setting { key, default, .. }) in settings() {
        let literal = default.strip_prefix('`').and_then(|rest| rest.strip_suffix('`'));
        let Some(value) = literal.filter(|value| !value.contains('`')) else { continue };
        let written = load(section, key, Some(value)).unwrap();
        // A policy that states a default overrides a wider policy, so the parser keeps the two apart.
        if *header != "[[policy]]" {
            assert_eq!(written, load(section, key, None).unwrap(), "{header} {key}");
        }
    }
}

#[test]
fn a_key_is_required_if_the_reference_says_so() {
    for (Section { header, .. }, &Setting { key, default, .. }) in settings() {
        let mut others = company(header, "");
        others.retain(|(name, _)| *name != key);
        let lines: String = others.iter().map(|(name, value)| format!("{name} = {value}\n")).collect();
        // An issuer needs one of its four kinds of key.
        let is_required = default.starts_with("required") || key == "jwks";
        assert_eq!(parse(&format!("{header}\n{lines}")).is_err(), is_required, "{header} {key}");
    }
}

#[test]
fn a_key_in_the_wrong_table_is_sent_to_the_right_one() {
    for (text, hint) in [
        ("[limits]\nmemory_limit = '1GB'", "hint: move it to the top of the file, before any [table]"),
        ("Allow-Anonymous = true", "hint: move it under [security]"),
        ("certificate = 'a.pem'", "hint: move it under [tls], or under [cluster]"),
        ("listen = 'tcp://a:1'", "hint: did you mean `listeners`? Otherwise, move it under [dds]"),
    ] {
        let refusal = parse(text).unwrap_err();
        assert!(refusal.ends_with(hint), "{refusal}");
    }
}

#[test]
fn bind_takes_a_host_alone() {
    for host in ["0.0.0.0", "mq.example.com", "::", "[::1]", "fe80::1%lo"] {
        assert_eq!(parse(&format!("bind = '{host}'")).unwrap().bind.as_deref(), Some(host));
    }
    for address in ["0.0.0.0:61616", "[::1]:61616", "tcp://0.0.0.0", "a, b"] {
        assert!(parse(&format!("bind = '{address}'")).is_err_and(|it| it.contains("listeners")), "{address}");
    }
}
