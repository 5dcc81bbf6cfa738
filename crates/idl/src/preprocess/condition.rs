//! The conditions of `#if` and its relatives.

use super::Preprocessor;
use crate::error::Result;
use crate::lexer::{Class, Token};
use crate::limits::NESTING_MAX;
use crate::value::{self, arithmetic, precedence};

impl Preprocessor<'_> {
    pub(super) fn holds(&mut self, directive: &Token, words: &[Token]) -> Result<bool> {
        if directive.text.ends_with("def") {
            let Some(name) = words.first().filter(|name| name.class == Class::Word) else {
                return Err(self.sources.error(directive.at, format!("`#{}` needs a macro's name", directive.text)));
            };
            return Ok(self.macros.contains_key(&name.text) != directive.text.ends_with("ndef"));
        }
        let expanded = self.expand(&self.answer_defined(words), 0)?;
        let tokens = self.answer_defined(&expanded);
        let mut condition = Condition { rest: &tokens };
        let outcome = condition.choice(true, 0).and_then(|value| match condition.rest {
            [] => Ok(value != 0),
            [extra, ..] => Err(format!("unexpected {}", extra.describe())),
        });
        outcome.map_err(|cause| self.sources.error(directive.at, format!("in this condition: {cause}")))
    }

    /// Replaces `defined X` and `defined(X)` with 1 or 0.
    fn answer_defined(&self, mut words: &[Token]) -> Vec<Token> {
        let mut output = Vec::new();
        while let Some((first, rest)) = words.split_first() {
            let (name, rest) = match rest {
                [open, name, close, rest @ ..] if first.is("defined") && open.is("(") && close.is(")") => {
                    (Some(name), rest)
                }
                [name, rest @ ..] if first.is("defined") && name.class == Class::Word => (Some(name), rest),
                _ => (None, rest),
            };
            let answer = name.map(|name| if self.macros.contains_key(&name.text) { "1" } else { "0" });
            output.push(answer.map_or_else(|| first.clone(), |answer| Token::new(Class::Number, answer, first.at)));
            words = rest;
        }
        output
    }
}

type Outcome = std::result::Result<i128, String>;

/// Its methods take `counts`, which is false in an operand that `&&`, `||` or `?:` leaves out.
struct Condition<'a> {
    rest: &'a [Token],
}

impl Condition<'_> {
    fn eat(&mut self, symbol: &str) -> bool {
        self.rest.first().is_some_and(|token| token.is(symbol)) && self.rest.split_off_first().is_some()
    }

    fn choice(&mut self, counts: bool, depth: usize) -> Outcome {
        let condition = self.binary(0, counts, depth)?;
        if !self.eat("?") {
            return Ok(condition);
        }
        let chosen = self.choice(counts && condition != 0, depth + 1)?;
        if !self.eat(":") {
            return Err("`?` has no `:`".into());
        }
        let other = self.choice(counts && condition == 0, depth + 1)?;
        Ok(if condition != 0 { chosen } else { other })
    }

    fn binary(&mut self, above: u8, counts: bool, depth: usize) -> Outcome {
        let mut left = self.unary(counts, depth)?;
        while let Some((operator, rest)) = self.rest.split_first()
            && let Some(level) = precedence(&operator.text).filter(|level| *level > above)
        {
            self.rest = rest;
            let decided = (operator.is("&&") && left == 0) || (operator.is("||") && left != 0);
            let right = self.binary(level, counts && !decided, depth + 1)?;
            left = if counts { arithmetic(left, &operator.text, right)? } else { 0 };
        }
        Ok(left)
    }

    fn unary(&mut self, counts: bool, depth: usize) -> Outcome {
        if depth > NESTING_MAX {
            return Err(format!("it nests deeper than the limit of {NESTING_MAX}"));
        }
        let token = self.rest.split_off_first().ok_or("a value is missing")?;
        match (token.class, &*token.text) {
            (_, "!") => Ok((self.unary(counts, depth + 1)? == 0).into()),
            (_, "~") => Ok(!self.unary(counts, depth + 1)?),
            (_, "-") => arithmetic(0, "-", self.unary(counts, depth + 1)?),
            (_, "+") => self.unary(counts, depth + 1),
            (_, "(") => {
                let value = self.choice(counts, depth + 1)?;
                if self.eat(")") { Ok(value) } else { Err("`(` has no `)`".into()) }
            }
            (Class::Number, text) => value::number(text)?.ordinal().ok_or_else(|| format!("{text} is not an integer")),
            (Class::Character, text) => Ok(u32::from(value::character(text)?).into()),
            (Class::Word, word) => Ok((word == "true").into()),
            _ => Err(format!("unexpected {}", token.describe())),
        }
    }
}
