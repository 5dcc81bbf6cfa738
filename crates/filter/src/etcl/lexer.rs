//! The words, literals and paths of a constraint. A path is read apart from the rest, since `.3` is no number there.

use super::{Label, Path, Step};
use crate::error::{PATH_STEPS_MAX, excerpt};
use crate::{Cause, Operand, SelectorError};

type Result<T> = std::result::Result<T, SelectorError>;

pub(super) struct Lexer<'a> {
    text: &'a str,
    /// What has yet to be read. It starts with no space.
    rest: &'a str,
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, rest: text.trim_start_matches('\u{feff}').trim_start() }
    }

    pub fn error(&self, cause: Cause) -> SelectorError {
        SelectorError::at(self.text, self.text.len() - self.rest.len(), cause)
    }

    pub fn unexpected(&self, expected: &'static str) -> SelectorError {
        let found = if self.is_at_end() { "the end".into() } else { format!("{:?}", excerpt(self.rest)) };
        self.error(Cause::Unexpected { expected, found })
    }

    pub fn is_at_end(&self) -> bool {
        self.rest.is_empty()
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest.trim_start();
        taken
    }

    fn run_length(&self, from: usize, belongs: impl Fn(char) -> bool) -> usize {
        self.rest[from..].find(|character| !belongs(character)).map_or(self.rest.len(), |length| from + length)
    }

    pub fn eat(&mut self, symbol: &str) -> bool {
        self.rest.starts_with(symbol) && !self.take(symbol.len()).is_empty()
    }

    pub fn expect(&mut self, symbol: &'static str) -> Result<()> {
        if self.eat(symbol) { Ok(()) } else { Err(self.unexpected(symbol)) }
    }

    /// Keywords may be in any case, as other servers take `AND` and `true`.
    pub fn eat_keyword(&mut self, keyword: &str) -> bool {
        let length = self.run_length(0, is_in_word);
        self.rest[..length].eq_ignore_ascii_case(keyword) && !self.take(length).is_empty()
    }

    fn is_at_name(&self) -> bool {
        self.rest.trim_start_matches('\\').starts_with(|first: char| first.is_alphabetic() || first == '_')
    }

    /// A backslash in front keeps it from being a keyword.
    fn name(&mut self) -> Option<&'a str> {
        let start = usize::from(self.rest.starts_with('\\'));
        self.is_at_name().then(|| &self.take(self.run_length(start, is_in_word))[start..]).filter(|it| !it.is_empty())
    }

    /// A name where a value is expected.
    pub fn word(&mut self) -> Option<&'a str> {
        let word = &self.rest[..self.run_length(0, is_in_word)];
        let is_operator = ["and", "or", "not", "in"].iter().any(|operator| word.eq_ignore_ascii_case(operator));
        if is_operator { None } else { self.name() }
    }

    pub fn string(&mut self) -> Result<Option<String>> {
        let Some(inner) = self.rest.strip_prefix('\'') else { return Ok(None) };
        let (mut text, mut characters) = (String::new(), inner.char_indices().peekable());
        while let Some((at, character)) = characters.next() {
            match character {
                '\'' => {
                    self.take(at + 2);
                    return Ok(Some(text));
                }
                '\\' => text.push(characters.next_if(|(_, next)| matches!(next, '\'' | '\\')).map_or('\\', |it| it.1)),
                _ => text.push(character),
            }
        }
        Err(self.error(Cause::Unclosed("string")))
    }

    pub fn number(&mut self) -> Result<Option<Operand<'static>>> {
        if !self.rest.strip_prefix('.').unwrap_or(self.rest).starts_with(|first: char| first.is_ascii_digit()) {
            return Ok(None);
        }
        let belongs = |character| is_in_word(character) || character == '.';
        let mut length = self.run_length(0, belongs);
        if self.rest[..length].ends_with(['e', 'E']) && self.rest[length..].starts_with(['+', '-']) {
            length = self.run_length(length + 1, belongs);
        }
        let written = &self.rest[..length];
        let real = || written.parse().ok().filter(|number: &f64| number.is_finite()).map(Operand::Double);
        let number = written.parse().ok().map(Operand::unsigned).or_else(real);
        let number = number.ok_or_else(|| self.error(Cause::BadNumber(excerpt(written))))?;
        self.take(length);
        Ok(Some(number))
    }

    fn digits<T: std::str::FromStr>(&mut self, expected: &'static str) -> Result<T> {
        let length = self.run_length(0, |character| character.is_ascii_digit());
        let number = self.rest[..length].parse().map_err(|_| self.unexpected(expected))?;
        self.take(length);
        Ok(number)
    }

    /// From its `$` on.
    pub fn path(&mut self) -> Result<Option<Path>> {
        let Some(rest) = self.rest.strip_prefix('$') else { return Ok(None) };
        // In `$ and`, the word is no variable.
        self.rest = rest;
        let (variable, mut steps) = (self.name().map(Into::into), Vec::new());
        self.take(0);
        while let Some(step) = self.step()? {
            if steps.len() == PATH_STEPS_MAX {
                return Err(self.error(Cause::OverLimit { what: "steps in a path", max: PATH_STEPS_MAX }));
            }
            steps.push(step);
        }
        Ok(Some(Path { variable, steps }))
    }

    fn step(&mut self) -> Result<Option<Step>> {
        let (step, closing) = if self.eat("[") {
            (Step::Element(self.digits("an index")?), "]")
        } else if self.eat("(") {
            (Step::Named(self.name_or_string()?.ok_or_else(|| self.unexpected("a name"))?), ")")
        } else if !self.eat(".") {
            return Ok(None);
        } else if self.eat("(") {
            (Step::Case(self.label()?), ")")
        } else {
            let is_escaped = self.rest.starts_with('\\');
            return Ok(Some(match self.name() {
                Some("_length") if !is_escaped => Step::Length,
                Some("_d") if !is_escaped => Step::Discriminator,
                Some("_type_id") if !is_escaped => Step::TypeId,
                Some("_repos_id") if !is_escaped => Step::RepositoryId,
                Some(name) => Step::Member(name.into()),
                None => Step::Position(self.digits("a member's name or position")?),
            }));
        };
        self.expect(closing).map(|()| Some(step))
    }

    fn name_or_string(&mut self) -> Result<Option<Box<str>>> {
        Ok(self.string()?.map(Into::into).or_else(|| self.name().map(Into::into)))
    }

    fn label(&mut self) -> Result<Label> {
        if self.rest.starts_with(')') {
            return Ok(Label::Default);
        } else if let Some(truth) = ["false", "true"].iter().position(|word| self.eat_keyword(word)) {
            return Ok(Label::Number(truth as i64));
        } else if let Some(text) = self.name_or_string()? {
            return Ok(Label::Text(text));
        }
        let is_negative = !self.eat("+") && self.eat("-");
        let number = self.digits::<u64>("a label")? as i64;
        Ok(Label::Number(if is_negative { number.wrapping_neg() } else { number }))
    }
}
