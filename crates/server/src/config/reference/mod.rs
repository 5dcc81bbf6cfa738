//! What each setting of the TOML file means. Tests hold this against the parser, and make `docs/settings.md` of it.
#![cfg_attr(not(test), allow(dead_code, reason = "the program needs only the names; the rest is for the page"))]

mod broker;
#[cfg(test)]
mod checks;
#[cfg(test)]
mod page;
mod services;

use super::document::is_same_name;

struct Section {
    /// As it is written in the file, such as `[[dds.route]]`. It is empty for the top of the file.
    header: &'static str,
    about: &'static str,
    settings: &'static [Setting],
}

struct Setting {
    key: &'static str,
    kind: Kind,
    /// A TOML value between backquotes, or else prose.
    default: &'static str,
    meaning: &'static str,
    /// The flag of `serve` that overrides it.
    flag: Option<&'static str>,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Boolean,
    Integer(i64, i64),
    Number,
    Size,
    Duration,
    Choice(&'static [&'static str]),
    Text,
    Texts,
    Path,
    Paths,
    Destination,
    Destinations,
    /// A table whose keys are the user's own.
    Map,
}

const fn key(key: &'static str, kind: Kind, default: &'static str, meaning: &'static str) -> Setting {
    Setting { key, kind, default, meaning, flag: None }
}

impl Setting {
    const fn flag(self, flag: &'static str) -> Self {
        Self { flag: Some(flag), ..self }
    }
}

fn sections() -> impl Iterator<Item = &'static Section> {
    broker::SECTIONS.iter().chain(services::SECTIONS)
}

/// Where a key that stands in the wrong table would be understood.
pub(super) fn home_of(written: &str) -> Option<String> {
    let homes = sections().filter(|section| section.settings.iter().any(|it| is_same_name(written, it.key)));
    let places: Vec<_> = homes
        .map(|section| match section.header {
            "" => "to the top of the file, before any [table]".to_owned(),
            header => format!("under {header}"),
        })
        .collect();
    (!places.is_empty()).then(|| places.join(", or "))
}
