//! The `[http]` table.

use super::document::{Mistake, Table};
use crate::Origin;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct HttpConfig {
    /// Public names under which the API may be asked for, in lower case. One may start with `*`.
    pub allowed_hosts: Vec<String>,
    /// Other sites whose pages may change things through the API.
    pub allowed_origins: Vec<Origin>,
}

impl HttpConfig {
    /// Reads a host name, also from a URL or with a port.
    pub fn parse_host(written: &str) -> Result<String, String> {
        let text = written.trim().to_lowercase();
        let name = text.split_once("://").map_or(&*text, |(_, rest)| rest).split([':', '/']).next().unwrap_or_default();
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-_.".contains(letter);
        if name == "*" || (!name.is_empty() && name.strip_prefix("*.").unwrap_or(name).chars().all(is_plain)) {
            return Ok(name.trim_end_matches('.').to_owned());
        }
        Err(format!("{written:?} is not a host name; write one such as \"mq.example.com\" or \"*.example.com\""))
    }
}

pub(super) fn read(root: &mut Table<'_>, config: &mut HttpConfig) -> Result<(), Mistake> {
    root.section("http", |table| {
        table.set("allowed_hosts", &mut config.allowed_hosts, |value| {
            value.each(|it| it.quantity(HttpConfig::parse_host))
        })?;
        table.set("allowed_origins", &mut config.allowed_origins, |value| value.each(|it| it.quantity(str::parse)))
    })
}
