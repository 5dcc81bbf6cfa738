//! Steps through tokens.

use std::collections::VecDeque;
use std::sync::Arc;

use super::Parser;
use crate::error::{IdlError, Result};
use crate::lexer::{Class, Token};
use crate::source::Position;

/// The keywords that cannot be names. Compilers differ on the others (`map`, `port`, `in`), so files use them.
pub const RESERVED: [&str; 16] = [
    "boolean", "case", "char", "const", "double", "enum", "float", "long", "octet", "short", "struct", "switch",
    "typedef", "union", "unsigned", "wchar",
];

pub struct Cursor {
    /// The last is of class [`Class::End`].
    pub tokens: Arc<[Token]>,
    pub index: usize,
    pub pragmas: VecDeque<(usize, Vec<Token>)>,
}

impl Cursor {
    pub fn new(tokens: Arc<[Token]>, pragmas: Vec<(usize, Vec<Token>)>) -> Self {
        Self { tokens, index: 0, pragmas: pragmas.into() }
    }
}

/// An identifier or a scoped name, without the underscores that escape it.
#[derive(Clone)]
pub struct Name {
    pub text: String,
    pub at: Position,
}

pub fn unescaped(word: &str) -> &str {
    word.strip_prefix('_').filter(|rest| rest.starts_with(|c: char| c.is_alphabetic() || c == '_')).unwrap_or(word)
}

impl Parser<'_> {
    pub(super) fn peek(&self) -> &Token {
        self.ahead(0)
    }

    pub(super) fn ahead(&self, count: usize) -> &Token {
        &self.cursor.tokens[(self.cursor.index + count).min(self.cursor.tokens.len() - 1)]
    }

    pub(super) fn advance(&mut self) -> Token {
        let token = self.peek().clone();
        self.cursor.index += usize::from(token.class != Class::End);
        token
    }

    pub(super) fn eat(&mut self, text: &str) -> bool {
        let found = self.peek().is(text);
        self.cursor.index += usize::from(found);
        found
    }

    pub(super) fn expected(&self, what: &str) -> IdlError {
        self.error(self.peek().at, format!("expected {what}, found {}", self.peek().describe()))
    }

    pub(super) fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) {
            return Ok(());
        }
        // What is missing at the end of a line is reported there, and not on the next.
        match self.cursor.tokens[..self.cursor.index].last() {
            Some(last) if text == ";" && (self.peek().starts_line || self.peek().class == Class::End) => {
                let cause = format!("expected `;` after {}, found {}", last.describe(), self.peek().describe());
                Err(self.error(last.at, cause))
            }
            _ => Err(self.expected(&format!("`{text}`"))),
        }
    }

    pub(super) fn expect_end(&self, otherwise: &str) -> Result<()> {
        if self.peek().class == Class::End { Ok(()) } else { Err(self.expected(otherwise)) }
    }

    pub(super) fn identifier(&mut self, what: &str) -> Result<Name> {
        let token = self.peek();
        if token.class != Class::Word {
            return Err(self.expected(what));
        }
        if RESERVED.contains(&&*token.text) {
            let cause = format!("expected {what}, found the keyword `{0}`; as a name it is written `_{0}`", token.text);
            return Err(self.error(token.at, cause));
        }
        let token = self.advance();
        Ok(Name { text: unescaped(&token.text).into(), at: token.at })
    }

    pub(super) fn scoped_name(&mut self, what: &str) -> Result<Name> {
        let mut name = Name { at: self.peek().at, text: if self.eat("::") { "::".into() } else { String::new() } };
        loop {
            name.text += &self.identifier(what)?.text;
            if !self.eat("::") {
                return Ok(name);
            }
            name.text += "::";
        }
    }

    /// Passes an opening bracket and returns what stands before its partner.
    pub(super) fn bracketed(&mut self, open: &str, close: &str) -> Result<Vec<Token>> {
        let at = self.peek().at;
        self.expect(open)?;
        let (start, mut depth) = (self.cursor.index, 1usize);
        while depth > 0 {
            let token = self.advance();
            if token.class == Class::End {
                return Err(self.error(at, format!("this `{open}` has no `{close}`")));
            }
            depth = depth + usize::from(token.is(open)) - usize::from(token.is(close));
        }
        Ok(self.cursor.tokens[start..self.cursor.index - 1].to_vec())
    }

    /// Parses all of `tokens`, which were put aside earlier, and then carries on where it was.
    pub(super) fn reparse<T>(
        &mut self,
        tokens: &[Token],
        at: Position,
        parse: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let end = Token::new(Class::End, "nothing more", tokens.last().map_or(at, |last| last.at));
        let inner = Cursor::new(tokens.iter().cloned().chain([end]).collect(), Vec::new());
        let outer = std::mem::replace(&mut self.cursor, inner);
        let parsed = parse(self).and_then(|parsed| self.expect_end("nothing more").map(|()| parsed));
        self.cursor = outer;
        parsed
    }
}
