//! The tokens of JSON (RFC 8259), pulled by a reader that knows what should come next.

use std::borrow::Cow;

use super::writer::needs_escape;
use crate::JsonError;

pub(super) type Parsed<T = ()> = Result<T, JsonError>;

#[derive(Clone, Copy)]
pub(super) struct Lexer<'a> {
    text: &'a str,
    pub position: usize,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, position: 0 }
    }

    pub fn at(self, position: usize) -> Self {
        Self { position, ..self }
    }

    pub fn since(&self, start: usize) -> &'a str {
        self.text[start..self.position].trim()
    }

    #[inline]
    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.position..]
    }

    /// The first byte of the next token.
    #[inline]
    pub fn peek(&mut self) -> Option<u8> {
        self.position += self.rest().iter().take_while(|byte| byte.is_ascii_whitespace()).count();
        self.rest().first().copied()
    }

    /// Takes `token` if it comes next.
    #[inline]
    pub fn take(&mut self, token: &[u8]) -> bool {
        let found = self.peek().is_some() && self.rest().starts_with(token);
        self.position += if found { token.len() } else { 0 };
        found
    }

    #[cold]
    pub fn malformed(&self, expected: &str) -> JsonError {
        let before = &self.text[..self.text.floor_char_boundary(self.position)];
        let (line, column) = (before.split('\n').count(), before.chars().rev().take_while(|&c| c != '\n').count() + 1);
        let found = self.text[before.len()..].chars().next().map_or("the end".into(), |found| format!("{found:?}"));
        JsonError::new(format_args!("invalid JSON at line {line}, column {column}: expected {expected}, found {found}"))
    }

    /// The error for a next value that is not `expected`.
    #[cold]
    pub fn mismatch(&mut self, expected: &str) -> JsonError {
        let found = match self.peek() {
            Some(b'{') => "an object",
            Some(b'[') => "an array",
            Some(b'"') => "a string",
            Some(b'-' | b'0'..=b'9') => "a number",
            _ if self.take(b"null") => "null",
            _ if self.take(b"true") || self.take(b"false") => "a boolean",
            _ => return self.malformed(expected),
        };
        JsonError::new(format_args!("expected {expected}, found {found}"))
    }

    /// Enters an object or an array. False if it is empty, and so already left.
    #[inline]
    pub fn open(&mut self, [open, close]: [u8; 2], expected: &str) -> Parsed<bool> {
        if self.take(&[open]) { Ok(!self.take(&[close])) } else { Err(self.mismatch(expected)) }
    }

    /// After a member or an element: whether another follows.
    #[inline]
    pub fn more(&mut self, [_, close]: [u8; 2]) -> Parsed<bool> {
        match self.peek() {
            Some(byte) if byte == b',' || byte == close => {
                self.position += 1;
                Ok(byte == b',')
            }
            _ => Err(self.malformed(&format!("',' or '{}'", char::from(close)))),
        }
    }

    /// A member's name, and its colon.
    pub fn name(&mut self) -> Parsed<Cow<'a, str>> {
        if self.peek() != Some(b'"') {
            return Err(self.malformed("a field's name in double quotes"));
        }
        let name = self.string("a name")?;
        if self.take(b":") { Ok(name) } else { Err(self.malformed("':'")) }
    }

    pub fn string(&mut self, expected: &str) -> Parsed<Cow<'a, str>> {
        if !self.take(b"\"") {
            return Err(self.mismatch(expected));
        }
        let mut unescaped = String::new();
        loop {
            let start = self.position;
            self.position += self.rest().iter().take_while(|&&byte| !needs_escape(byte)).count();
            let plain = &self.text[start..self.position];
            match self.rest().first() {
                Some(b'"') => {
                    self.position += 1;
                    return Ok(if unescaped.is_empty() { plain.into() } else { (unescaped + plain).into() });
                }
                Some(b'\\') => {
                    unescaped.push_str(plain);
                    unescaped.push(self.escape()?);
                }
                _ => return Err(self.malformed("the string's closing quote")),
            }
        }
    }

    fn escape(&mut self) -> Parsed<char> {
        const LETTERS: &[u8] = b"\"\\/bfnrt";
        const MEANINGS: &[u8] = b"\"\\/\x08\x0c\n\r\t";
        if let Some(place) = LETTERS.iter().position(|letter| self.rest().get(1) == Some(letter)) {
            self.position += 2;
            return Ok(MEANINGS[place].into());
        }
        let unit = |at: usize| {
            let digits = self.rest().get(at..at + 6)?.strip_prefix(b"\\u")?;
            digits.iter().try_fold(0, |unit, &digit| Some(unit << 4 | char::from(digit).to_digit(16)? as u16))
        };
        match char::decode_utf16([0, 6].into_iter().map_while(unit)).next() {
            Some(Ok(character)) => {
                self.position += 6 * character.len_utf16();
                Ok(character)
            }
            Some(Err(_)) => Err(self.malformed("both halves of a surrogate pair")),
            None => Err(self.malformed("an escape such as \\n or \\u00e9")),
        }
    }

    /// A number's text.
    #[inline]
    pub fn number(&mut self, expected: &str) -> Parsed<&'a str> {
        if !matches!(self.peek(), Some(b'-' | b'0'..=b'9')) {
            return Err(self.mismatch(expected));
        }
        let start = self.position;
        self.take_one_of(b"-");
        if !self.take_one_of(b"0") {
            self.digits()?;
        }
        if self.take_one_of(b".") {
            self.digits()?;
        }
        if self.take_one_of(b"eE") {
            self.take_one_of(b"+-");
            self.digits()?;
        }
        Ok(&self.text[start..self.position])
    }

    #[inline]
    fn take_one_of<const N: usize>(&mut self, bytes: &[u8; N]) -> bool {
        let found = self.rest().first().is_some_and(|next| bytes.contains(next));
        self.position += usize::from(found);
        found
    }

    #[inline]
    fn digits(&mut self) -> Parsed {
        let count = self.rest().iter().take_while(|byte| byte.is_ascii_digit()).count();
        self.position += count;
        if count == 0 { Err(self.malformed("a digit")) } else { Ok(()) }
    }

    /// Passes over a value by its brackets. Whoever comes back for it checks the rest of its syntax.
    pub fn skip(&mut self) -> Parsed {
        let mut depth = 0usize;
        loop {
            match self.peek() {
                Some(b'"') => drop(self.string("a string")?),
                Some(b'{' | b'[') => (depth, self.position) = (depth + 1, self.position + 1),
                Some(b'}' | b']') if depth > 0 => (depth, self.position) = (depth - 1, self.position + 1),
                Some(b',' | b':') if depth > 0 => self.position += 1,
                Some(b'0'..=b'9' | b'-') if !self.rest().starts_with(b"-I") => drop(self.number("a number")?),
                _ if ["true", "false", "null", "NaN", "Infinity", "-Infinity"]
                    .iter()
                    .any(|word| self.take(word.as_bytes())) => {}
                _ => return Err(self.malformed("a value")),
            }
            if depth == 0 {
                return Ok(());
            }
        }
    }
}
