//! A multi-topic's expression (DDS 1.4, annex B), up to its `WHERE`. The condition needs the topics' types.

use super::lexer::quoted;
use super::{LENGTH_BYTES_MAX, Parsed, SqlError, fail};
use crate::error::{NESTING_MAX, excerpt};

/// A join recurses once for each topic, and keeps an index for each way in which a topic is reached.
const TOPICS_MAX: usize = 16;
const SELECTED_MAX: usize = 1024;

/// Words that cannot be a topic or an alias unless they are quoted or follow `AS`.
const KEYWORDS: [&str; 7] = ["SELECT", "FROM", "WHERE", "NATURAL", "INNER", "JOIN", "AS"];

/// A piece of the expression.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Located {
    pub text: String,
    /// Counts characters from 1.
    pub position: usize,
}

impl Located {
    pub fn error(&self, cause: impl Into<String>) -> SqlError {
        SqlError { position: self.position, cause: cause.into() }
    }

    /// An error in this piece, as one in the whole expression.
    pub fn within(&self, error: SqlError) -> SqlError {
        SqlError { position: self.position + error.position - 1, ..error }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Selected {
    pub field: Located,
    pub alias: Option<Located>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Select {
    /// Empty for `*`.
    pub selected: Vec<Selected>,
    /// Where the first of those, or the `*`, is.
    pub selected_at: usize,
    /// A natural join is associative, so parentheses leave no trace.
    pub topics: Vec<Located>,
    /// Blank if there is none.
    pub condition: Located,
}

impl Select {
    pub fn parse(text: &str) -> Result<Self, SqlError> {
        let mut scanner = Scanner { text, offset: 0 };
        let parsed = match text.len() {
            ..=LENGTH_BYTES_MAX => scanner.select(),
            _ => fail(LENGTH_BYTES_MAX, format!("it has more than {LENGTH_BYTES_MAX} bytes")),
        };
        parsed.map_err(|fault| SqlError { position: scanner.position(fault.offset), cause: fault.cause })
    }
}

struct Scanner<'a> {
    text: &'a str,
    offset: usize,
}

fn is_in_word(letter: char) -> bool {
    letter.is_alphanumeric() || "_-/.:[]".contains(letter)
}

fn is_blank(letter: char) -> bool {
    letter.is_whitespace() || letter == '\u{feff}'
}

impl<'a> Scanner<'a> {
    fn select(&mut self) -> Parsed<Select> {
        self.expect("SELECT")?;
        self.peek();
        let selected_at = self.position(self.offset);
        let mut selected = Vec::new();
        if !self.eat("*") {
            while selected.is_empty() || self.eat(",") {
                if selected.len() == SELECTED_MAX {
                    return fail(self.offset, format!("it selects more than {SELECTED_MAX} fields"));
                }
                selected.push(self.selected()?);
            }
        }
        if !self.eat("FROM") {
            return self.unexpected(if selected.is_empty() { "FROM" } else { "a comma or FROM" });
        }
        let mut topics = Vec::new();
        self.joins(&mut topics, 0)?;
        let has_condition = self.eat("WHERE");
        self.peek();
        let rest = self.text[self.offset..].trim_end_matches(is_blank);
        let rest = rest.strip_suffix(';').unwrap_or(rest);
        match (has_condition, rest.is_empty()) {
            (true, true) => self.unexpected("a condition"),
            (false, false) => self.unexpected("NATURAL JOIN, WHERE or the end"),
            _ => Ok(Select { selected, selected_at, topics, condition: self.here(rest) }),
        }
    }

    fn selected(&mut self) -> Parsed<Selected> {
        let field = self.field("a field or *")?;
        let has_alias = self.eat("AS") || self.is_at_name();
        Ok(Selected { field, alias: has_alias.then(|| self.field("a name for the field")).transpose()? })
    }

    /// A member may be called `from`, which it is if the real one is still to come.
    fn field(&mut self, expected: &str) -> Parsed<Located> {
        let word = self.peek();
        let mut ahead = Scanner { offset: self.offset + word.len(), ..*self };
        let is_keyword = word.eq_ignore_ascii_case("FROM") && ![",", "AS", "FROM"].iter().any(|next| ahead.eat(next));
        if is_keyword || !word.starts_with(|letter: char| letter.is_alphabetic() || letter == '_') {
            return self.unexpected(expected);
        }
        Ok(self.take(word, word.len()))
    }

    fn joins(&mut self, topics: &mut Vec<Located>, depth: usize) -> Parsed<()> {
        if depth > NESTING_MAX {
            return fail(self.offset, format!("it has more than {NESTING_MAX} levels of nesting"));
        }
        loop {
            if self.eat("(") {
                self.joins(topics, depth + 1)?;
                self.expect(")")?;
            } else {
                let (offset, topic) = (self.offset, self.topic()?);
                if topics.iter().any(|earlier| earlier.text == topic.text) {
                    return fail(offset, format!("the topic {:?} is named twice", excerpt(&topic.text)));
                } else if topics.len() == TOPICS_MAX {
                    return fail(offset, format!("it joins more than {TOPICS_MAX} topics"));
                }
                topics.push(topic);
            }
            if self.eat("INNER") {
                self.expect("NATURAL")?;
            } else if self.eat("NATURAL") {
                self.eat("INNER");
            } else {
                return Ok(());
            }
            self.expect("JOIN")?;
        }
    }

    fn topic(&mut self) -> Parsed<Located> {
        let (word, rest) = (self.peek(), &self.text[self.offset..]);
        let name = match word {
            "'" | "`" => quoted(rest),
            "\"" => rest[1..].split_once('"').map(|(name, _)| (name.to_owned(), name.len() + 2)),
            _ if self.is_at_name() => Some((word.to_owned(), word.len())),
            _ => return self.unexpected("a topic"),
        };
        match name {
            None => fail(self.offset, "this name is never closed"),
            Some((name, _)) if name.is_empty() => fail(self.offset, "a topic's name cannot be empty"),
            Some((name, length)) => Ok(self.take(&name, length)),
        }
    }

    fn is_at_name(&mut self) -> bool {
        let word = self.peek();
        word.starts_with(is_in_word) && !KEYWORDS.iter().any(|keyword| word.eq_ignore_ascii_case(keyword))
    }

    /// The next word or sign, which is empty at the end.
    fn peek(&mut self) -> &'a str {
        let rest = self.text[self.offset..].trim_start_matches(is_blank);
        self.offset = self.text.len() - rest.len();
        let word_bytes = rest.find(|letter| !is_in_word(letter)).unwrap_or(rest.len());
        &rest[..word_bytes.max(rest.chars().next().map_or(0, char::len_utf8))]
    }

    fn eat(&mut self, word: &str) -> bool {
        let is_next = self.peek().eq_ignore_ascii_case(word);
        self.offset += if is_next { word.len() } else { 0 };
        is_next
    }

    fn expect(&mut self, word: &str) -> Parsed<()> {
        if self.eat(word) { Ok(()) } else { self.unexpected(word) }
    }

    fn take(&mut self, text: &str, length: usize) -> Located {
        let located = self.here(text);
        self.offset += length;
        located
    }

    fn here(&self, text: &str) -> Located {
        Located { text: text.into(), position: self.position(self.offset) }
    }

    fn position(&self, offset: usize) -> usize {
        self.text[..self.text.floor_char_boundary(offset)].chars().count() + 1
    }

    fn unexpected<T>(&mut self, expected: &str) -> Parsed<T> {
        let found = match self.peek() {
            "" => "the end".to_owned(),
            word => format!("`{}`", excerpt(word).replace(char::is_control, " ")),
        };
        fail(self.offset, format!("expected {expected}, found {found}"))
    }
}
