//! Writes `docs/settings.md`.

use std::fmt::Write;

use super::{Kind, Section, sections};

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/settings.md");
const INTRODUCTION: &str = "<!-- UPDATE_DOCS=1 cargo test -p trunkline-server reference writes this page. -->\n\
    # Settings\n\nEvery key of the TOML file. [Configuration](configuration.md) says how the file, flags and variables \
    combine, and how [values](configuration.md#values) are written. [Operations](operations.md#changing-the-configuration) \
    says which changes need a restart. A table in double brackets may be repeated.\n\n";

fn title(section: &Section) -> String {
    if section.header.is_empty() { "Top of the file".into() } else { format!("`{}`", section.header) }
}

fn describe(kind: Kind) -> String {
    match kind {
        Kind::Integer(min, max) if max >= i64::from(i32::MAX) && min >= 0 => format!("integer from {min}"),
        Kind::Integer(_, max) if max >= i64::from(i32::MAX) => "integer".into(),
        Kind::Integer(min, max) => format!("{min} to {max}"),
        Kind::Choice(choices) => format!("`{}`", choices.join("`, `")),
        Kind::Boolean => "boolean".into(),
        Kind::Number => "number".into(),
        Kind::Size => "size".into(),
        Kind::Duration => "duration".into(),
        Kind::Text => "text".into(),
        Kind::Texts => "list of texts".into(),
        Kind::Path => "path".into(),
        Kind::Paths => "list of paths".into(),
        Kind::Destination => "destination".into(),
        Kind::Destinations => "list of destinations".into(),
        Kind::Map => "table".into(),
    }
}

fn render() -> String {
    let anchor = |title: &str| title.to_lowercase().replace(['`', '[', ']', '.'], "").replace(' ', "-");
    let contents: Vec<_> = sections().map(title).map(|title| format!("[{title}](#{})", anchor(&title))).collect();
    let mut page = format!("{INTRODUCTION}{}\n", contents.join(", "));
    for section in sections() {
        let has_flags = section.settings.iter().any(|setting| setting.flag.is_some());
        let (column, rule) = if has_flags { (" flag |", "---|") } else { ("", "") };
        write!(page, "\n## {}\n\n{}\n\n", title(section), section.about).unwrap();
        writeln!(page, "| key | type | default | meaning |{column}\n|---|---|---|---|{rule}").unwrap();
        for setting in section.settings {
            let (kind, flag) = (describe(setting.kind), setting.flag.map(|flag| format!(" `{flag}` |")));
            let flag = flag.unwrap_or_else(|| if has_flags { " |" } else { "" }.into());
            writeln!(page, "| `{}` | {kind} | {} | {} |{flag}", setting.key, setting.default, setting.meaning).unwrap();
        }
    }
    page
}

#[test]
fn the_page_of_settings_is_current() {
    let page = render();
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(PAGE, &page).unwrap();
    }
    let is_current = std::fs::read_to_string(PAGE).is_ok_and(|stored| stored == page);
    assert!(is_current, "docs/settings.md is out of date; run this test with UPDATE_DOCS=1");
}
