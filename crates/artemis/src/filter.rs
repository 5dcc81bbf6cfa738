//! Core's filters are JMS's selectors with other names for the headers. The JMS client translates one way, and this
//! module translates back.
//!
//! A client deletes a durable subscription whose filter is not, letter for letter, the one that it asks for. So a
//! filter that would not come back the same from its selector is kept in a comment at the selector's end.

use crate::Dialect;

/// What follows `AMQ` or `HQ`, and its name in a selector.
const HEADERS: [(&str, &str); 6] = [
    ("Durable", "JMSDeliveryMode"),
    ("Priority", "JMSPriority"),
    ("Timestamp", "JMSTimestamp"),
    ("UserID", "JMSMessageID"),
    ("Expiration", "JMSExpiration"),
    ("GroupID", "JMSXGroupID"),
];
const MODES: [(&str, &str); 2] = [("'DURABLE'", "'PERSISTENT'"), ("'NON_DURABLE'", "'NON_PERSISTENT'")];
/// Stands for `AMQAddress`, which has no scheme.
const ADDRESS: &str = "REPLACE(JMSDestination, '^[a-z-]+://', '')";
const COMMENT_START: &str = " /*core:";

/// A filter in the broker's terms.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Filter {
    pub selector: Option<String>,
    /// The client id or connection id whose messages it leaves out, as JMS's `noLocal` does.
    pub not_from: Option<String>,
}

impl Filter {
    /// `names` is the regular expression of a [`pattern`](crate::pattern).
    pub fn read(filter: Option<&str>, names: Option<&str>, dialect: Dialect) -> Self {
        let (own, not_from) = split_no_local(filter.unwrap_or_default(), dialect);
        let translated = Some(selector(own)).filter(|text| !text.is_empty());
        let narrowing = names.map(|names| format!("REGEX('{}', '.' + {ADDRESS})", names.replace('\'', "''")));
        let selector = match (narrowing, translated) {
            (Some(narrowing), Some(translated)) => Some(format!("{narrowing} AND ({translated})")),
            (narrowing, translated) => narrowing.or(translated),
        };
        let mut read = Self { selector, not_from: not_from.map(Into::into) };
        if read.spell(dialect).as_deref() != filter.filter(|text| !text.is_empty()) {
            let kept = own.replace('%', "%25").replace('*', "%2A");
            read.selector = Some(format!("{}{COMMENT_START}{kept}*/", read.selector.as_deref().unwrap_or("TRUE")));
        }
        read
    }

    /// The filter that a client would have given for it.
    pub fn spell(&self, dialect: Dialect) -> Option<String> {
        let own = self.selector.as_deref().map(|selector| {
            match selector.strip_suffix("*/").and_then(|rest| rest.rsplit_once(COMMENT_START)) {
                Some((_, kept)) => kept.replace("%2A", "*").replace("%25", "%"),
                None => replace_words(selector, |word| core_word(word, dialect)),
            }
        });
        let no_local = self.not_from.as_ref().map(|id| format!("{}{id}'", no_local_start(dialect)));
        let parts: Vec<_> = own.filter(|text| !text.is_empty()).into_iter().chain(no_local).collect();
        (!parts.is_empty()).then(|| parts.join(" AND "))
    }
}

fn no_local_start(dialect: Dialect) -> &'static str {
    if dialect.is_hornetq { "__HQ_CID<>'" } else { "__AMQ_CID<>'" }
}

fn split_no_local(filter: &str, dialect: Dialect) -> (&str, Option<&str>) {
    let parts = filter.strip_suffix('\'').and_then(|rest| rest.rsplit_once(no_local_start(dialect)));
    match parts.and_then(|(own, id)| Some((if own.is_empty() { own } else { own.strip_suffix(" AND ")? }, id))) {
        Some((own, id)) => (own, Some(id)),
        None => (filter, None),
    }
}

/// The selector for a filter of Artemis or HornetQ.
pub fn selector(filter: &str) -> String {
    let has_mode = filter.contains("QDurable");
    let selector_word = |word: &str| {
        let find = |table: &[(&str, &str)], key| table.iter().find(|(core, _)| *core == key).map(|it| it.1.to_owned());
        match word {
            "AMQAddress" => Some(ADDRESS.to_owned()),
            "_AMQ_GROUP_ID" | "_HQ_GROUP_ID" => Some("JMSXGroupID".to_owned()),
            _ if word.starts_with('\'') => find(&MODES, word).filter(|_| has_mode),
            _ if word.starts_with("_HQ_") => Some(word.replacen("_HQ_", "_AMQ_", 1)),
            _ => find(&HEADERS, word.strip_prefix("AMQ").or_else(|| word.strip_prefix("HQ"))?),
        }
    };
    replace_words(filter.trim(), selector_word)
}

fn core_word(word: &str, dialect: Dialect) -> Option<String> {
    if let Some((core, _)) = MODES.iter().find(|(_, jms)| *jms == word) {
        return Some((*core).to_owned());
    }
    let (core, _) = HEADERS.iter().find(|(_, jms)| *jms == word)?;
    match (dialect.is_hornetq, *core) {
        (true, "GroupID") => None,
        (true, _) => Some(format!("HQ{core}")),
        (false, _) => Some(format!("AMQ{core}")),
    }
}

/// Offers each identifier and each string literal for replacement.
fn replace_words(mut text: &str, replace: impl Fn(&str) -> Option<String>) -> String {
    let is_in_word = |letter: char| letter.is_alphanumeric() || matches!(letter, '_' | '$');
    let mut out = String::with_capacity(text.len());
    while let Some(first) = text.chars().next() {
        let end = match first {
            '\'' => text[1..].find('\'').map(|at| at + 2),
            first if is_in_word(first) => text.find(|letter| !is_in_word(letter)),
            first => Some(first.len_utf8()),
        };
        let (word, rest) = text.split_at(end.unwrap_or(text.len()));
        out.push_str(replace(word).as_deref().unwrap_or(word));
        text = rest;
    }
    out
}
