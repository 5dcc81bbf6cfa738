//! JMX object names and patterns.

use std::collections::BTreeMap;
use std::fmt;

#[derive(Debug, Clone, PartialEq)]
pub(super) struct ObjectName {
    pub domain: String,
    /// In the canonical order.
    pub keys: BTreeMap<String, String>,
    /// It has `*` among its keys, so a bean may have more.
    is_open: bool,
}

impl ObjectName {
    pub fn new(domain: &str, keys: &[(&str, &str)]) -> Self {
        let keys = keys.iter().map(|(key, value)| ((*key).to_owned(), (*value).to_owned())).collect();
        Self { domain: domain.to_owned(), keys, is_open: false }
    }

    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let (domain, list) = text.split_once(':').ok_or("Key properties cannot be empty")?;
        let (mut name, mut is_quoted) = (Self::new(domain, &[]), false);
        let ends_part = |letter| {
            is_quoted ^= letter == '"';
            letter == ',' && !is_quoted
        };
        for part in list.split(ends_part) {
            match part.split_once('=') {
                None if part == "*" => name.is_open = true,
                Some((key, value)) if !key.is_empty() => {
                    if name.keys.insert(key.to_owned(), value.to_owned()).is_some() {
                        return Err("A key is defined twice");
                    }
                }
                _ => return Err("Unterminated key property part"),
            }
        }
        Ok(name)
    }

    /// A bean's name with its keys in the order in which ActiveMQ registers them.
    pub fn as_registered(&self) -> String {
        let order = ["type", "brokerName", "service", "destinationType", "destinationName"];
        let keys = order.into_iter().filter_map(|key| Some(format!("{key}={}", self.keys.get(key)?)));
        format!("{}:{}", self.domain, keys.collect::<Vec<_>>().join(","))
    }

    pub fn is_pattern(&self) -> bool {
        self.is_open || self.keys.values().chain([&self.domain]).any(|text| text.contains(['*', '?']))
    }

    /// Whether a bean with this key and value could match.
    pub fn admits(&self, key: &str, value: &str) -> bool {
        self.keys.get(key).map_or(self.is_open, |pattern| glob(pattern, value))
    }

    pub fn matches(&self, name: &Self) -> bool {
        glob(&self.domain, &name.domain)
            && self.keys.keys().all(|key| name.keys.contains_key(key))
            && name.keys.iter().all(|(key, value)| self.admits(key, value))
    }
}

impl fmt::Display for ObjectName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let keys = self.keys.iter().map(|(key, value)| format!("{key}={value}"));
        write!(f, "{}:{}", self.domain, keys.chain(self.is_open.then(|| "*".to_owned())).collect::<Vec<_>>().join(","))
    }
}

/// A destination's name as ActiveMQ puts it in a bean's.
pub(super) fn encode(text: &str) -> String {
    text.replace([':', ',', '\'', '"'], "_").replace('?', "&qe;").replace('=', "&amp;").replace('*', "&ast;")
}

/// `*` is any text and `?` one character.
fn glob(pattern: &str, text: &str) -> bool {
    if !pattern.contains(['*', '?']) {
        return pattern == text;
    }
    let (pattern, text): (Vec<_>, Vec<_>) = (pattern.chars().collect(), text.chars().collect());
    let (mut wanted, mut at, mut last_star) = (0, 0, None);
    while at < text.len() {
        match (pattern.get(wanted), last_star) {
            (Some('*'), _) => (wanted, last_star) = (wanted + 1, Some((wanted + 1, at))),
            (Some(letter), _) if *letter == '?' || *letter == text[at] => (wanted, at) = (wanted + 1, at + 1),
            (_, Some((after, from))) => (wanted, at, last_star) = (after, from + 1, Some((after, from + 1))),
            (_, None) => return false,
        }
    }
    pattern[wanted..].iter().all(|letter| *letter == '*')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_follow_jmx() {
        let bean = ObjectName::parse("a.b:type=T,name=orders.eu").unwrap();
        for (pattern, is_match) in [
            ("a.b:name=orders.eu,type=T", true),
            ("*:*", true),
            ("a.?:type=T,*", true),
            ("a.b:type=T,name=*s*u", true),
            ("a.b:type=T", false),
            ("a.b:type=T,name=*s", false),
            ("a.b:other=*,*", false),
        ] {
            assert_eq!(ObjectName::parse(pattern).unwrap().matches(&bean), is_match, "{pattern}");
        }
        assert!(["a", "a:", "a:b", "a:b=1,b=2"].iter().all(|text| ObjectName::parse(text).is_err()));
    }
}
