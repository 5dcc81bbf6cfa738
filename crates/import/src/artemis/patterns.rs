//! Artemis's address patterns, whose three special characters can be chosen.

use crate::ImportError;
use crate::node::{Node, no_value};

pub struct Syntax {
    delimiter: String,
    any_words: String,
    single_word: String,
}

/// In Trunkline's syntax.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Pattern(pub String);

impl Syntax {
    pub fn of(core: &Node) -> Result<Self, ImportError> {
        let section = core.named("wildcard-addresses").pop().map(Node::open);
        let read = |name: &str, usual: &str| {
            let Some(node) = section.and_then(|section| section.named(name).pop()) else { return Ok(usual.to_owned()) };
            match node.unresolved() {
                // The rights depend on it.
                Some(placeholder) => return Err(node.unsafe_to_drop(node, no_value(placeholder))),
                None if node.text == usual || node.text.is_empty() => node.verdict.honour("it is the usual one"),
                None => node
                    .verdict
                    .approximate(format!("the file's patterns are read by it, but clients must write {usual}")),
            }
            Ok(if node.text.is_empty() { usual.to_owned() } else { node.text.clone() })
        };
        let switches = ["enabled", "routing-enabled"].iter().filter_map(|name| section?.setting(name));
        for switch in switches.chain(core.setting("wild-card-routing-enabled")) {
            match switch.flag() {
                Some(true) => switch.verdict.honour("wildcards are always on"),
                Some(false) => switch.verdict.reject("wildcards are always on"),
                None => {}
            }
        }
        Ok(Self {
            delimiter: read("delimiter", ".")?,
            any_words: read("any-words", "#")?,
            single_word: read("single-word", "*")?,
        })
    }

    pub fn pattern(&self, written: &str) -> Result<Pattern, String> {
        let words: Vec<_> = written.trim().split(&self.delimiter).collect();
        let is_wild = |word: &&str| *word == self.any_words || *word == self.single_word;
        if let Some(word) = words.iter().find(|word| !is_wild(word) && self.has_wildcard(word)) {
            return Err(format!("a wildcard can stand only for whole words, and {word:.200} has one within"));
        } else if !words.iter().any(is_wild) {
            return literal(written.trim()).map(|name| Pattern(name.into()));
        } else if self.delimiter != "." && words != [&self.any_words] {
            return Err(format!("names are split only at dots, and not at {}", self.delimiter));
        } else if words[..words.len() - 1].contains(&&*self.any_words) {
            return Err(format!("{} can stand only at the end of a pattern", self.any_words));
        }
        let translated = words.iter().map(|word| match *word {
            word if word == self.any_words => Ok(">"),
            word if word == self.single_word => Ok("*"),
            word => literal(word),
        });
        Ok(Pattern(translated.collect::<Result<Vec<_>, _>>()?.join(".")))
    }

    /// In a setting, Artemis takes these for wildcards anywhere: `secret*` matches `secrets`.
    fn has_wildcard(&self, word: &str) -> bool {
        word.contains(&self.any_words) || word.contains(&self.single_word)
    }

    /// A pattern that matches all that one does which cannot be translated.
    pub fn envelope(&self, written: &str) -> Pattern {
        let words = written.trim().split(&self.delimiter);
        let is_plain = |word: &&str| !self.has_wildcard(word) && literal(word).is_ok();
        let start = words.take_while(|word| self.delimiter == "." && is_plain(word));
        Pattern(start.chain([">"]).collect::<Vec<_>>().join("."))
    }
}

/// A name that would mean something else in Trunkline is refused.
pub fn literal(name: &str) -> Result<&str, String> {
    let is_special = |word: &str| word == "*" || word == ">" || word.contains(',') || word.contains("{user}");
    match name {
        "" => Err("it has no name".into()),
        _ if name.contains("::") => Err("one subscription of a topic cannot be named".into()),
        _ if name.split('.').any(is_special) => {
            Err(format!("in Trunkline, {name:.200} would name several destinations"))
        }
        _ => Ok(name),
    }
}

impl Pattern {
    pub fn of_both_kinds(&self) -> [String; 2] {
        ["queue", "topic"].map(|kind| format!("{kind}://{}", self.0))
    }

    pub fn is_literal(&self) -> bool {
        self.rank().0 == 0
    }

    /// Of two that match, Artemis prefers the lower: a name, then a pattern with `*`, then the longest with `#`.
    pub fn rank(&self) -> (u8, isize) {
        match self.0.split('.').filter(|word| *word == "*").count() {
            _ if self.0.split('.').next_back() == Some(">") => (2, -self.0.len().cast_signed()),
            0 => (0, 0),
            stars => (1, stars.cast_signed()),
        }
    }

    pub fn covers(&self, other: &Self) -> bool {
        let mut theirs = other.0.split('.');
        for own in self.0.split('.') {
            match theirs.next() {
                _ if own == ">" => return true,
                Some(word) if word != ">" && (own == "*" || own == word) => {}
                _ => return false,
            }
        }
        theirs.next().is_none()
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        let (mut own, mut theirs) = (self.0.split('.'), other.0.split('.'));
        loop {
            match (own.next(), theirs.next()) {
                (Some(">"), _) | (_, Some(">")) | (None, None) => return true,
                (Some(one), Some(other)) if one == other || one == "*" || other == "*" => {}
                _ => return false,
            }
        }
    }
}
