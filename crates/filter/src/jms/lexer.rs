//! Cuts a selector into tokens.

use crate::error::{PATH_STEPS_MAX, excerpt};
use crate::{Cause, Operand};

const KEYWORDS: [&str; 13] =
    ["NOT", "AND", "OR", "BETWEEN", "LIKE", "ESCAPE", "IN", "IS", "TRUE", "FALSE", "NULL", "XPATH", "XQUERY"];
const SYMBOLS: [&str; 14] = ["<>", "<=", ">=", "<", ">", "=", "+", "-", "*", "/", "%", "(", ")", ","];
/// The spelling of a body field that is also a Java identifier, and so passes the stock client's parser.
const BODY_IDENTIFIER: &str = "$body$";

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Token {
    /// A keyword in upper case, or a symbol.
    Fixed(&'static str),
    Name(String),
    BodyPath(Vec<Box<str>>),
    Text(String),
    Number(Operand<'static>),
    /// 9223372036854775808, which is valid only after a minus.
    LongMinMagnitude,
    End,
}

pub(super) struct Lexer<'a> {
    text: &'a str,
    rest: &'a str,
    /// Outside a quoted filter, `color = "red"` is a common mistake and must be refused.
    allows_quoted_names: bool,
    /// The offset of the latest token, or of the fault.
    pub(super) start: usize,
}

/// Java's identifiers: letters, currency signs and `_`; later also digits and combining marks.
fn is_name_part(char: char) -> bool {
    char.is_alphanumeric() || matches!(char, '_' | '$' | '¢'..='¥' | '\u{20a0}'..='\u{20c0}' | '\u{300}'..='\u{36f}')
}

impl<'a> Lexer<'a> {
    pub(super) fn new(text: &'a str, allows_quoted_names: bool) -> Self {
        Self { text, rest: text, allows_quoted_names, start: 0 }
    }

    /// The source of the latest token.
    pub(super) fn lexeme(&self) -> &'a str {
        &self.text[self.start..self.text.len() - self.rest.len()]
    }

    pub(super) fn next(&mut self) -> Result<Token, Cause> {
        self.skip_blanks()?;
        let mut chars = self.rest.chars();
        let Some(first) = chars.next() else { return Ok(Token::End) };
        match first {
            '\'' => self.quoted('\'', "string").map(Token::Text),
            '"' if self.allows_quoted_names => self.quoted('"', "name").map(Token::Name),
            '0'..='9' => self.number(),
            '.' if chars.next().is_some_and(|char| char.is_ascii_digit()) => self.number(),
            _ if is_name_part(first) => self.word(),
            _ => SYMBOLS.into_iter().find(|symbol| self.eat(symbol)).map(Token::Fixed).ok_or_else(|| {
                self.unexpected(match first {
                    '"' => "a string in single quotes",
                    '!' => "an operator (inequality is written <>)",
                    _ => "a name, a literal or an operator",
                })
            }),
        }
    }

    /// As in ActiveMQ, `--` starts a comment only if a line end follows; otherwise it is two minus signs.
    fn skip_blanks(&mut self) -> Result<(), Cause> {
        loop {
            self.take_while(|char| char.is_whitespace() || char == '\u{feff}');
            self.start = self.text.len() - self.rest.len();
            if self.eat("/*") {
                self.rest = self.rest.split_once("*/").ok_or(Cause::Unclosed("comment"))?.1;
            } else if let Some(end) = self.rest.strip_prefix("--").and_then(line_end) {
                self.rest = end;
            } else {
                return Ok(());
            }
        }
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let (taken, rest) = self.rest.split_at(self.rest.find(|char| !wanted(char)).unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    fn unexpected(&mut self, expected: &'static str) -> Cause {
        self.start = self.text.len() - self.rest.len();
        let found = self.rest.chars().next().map_or("the end".to_owned(), |char| format!("{char:?}"));
        Cause::Unexpected { expected, found }
    }

    /// A doubled quote stands for one.
    fn quoted(&mut self, quote: char, what: &'static str) -> Result<String, Cause> {
        let mut text = String::new();
        loop {
            let (piece, rest) = self.rest[1..].split_once(quote).ok_or(Cause::Unclosed(what))?;
            text.push_str(piece);
            self.rest = rest;
            if !rest.starts_with(quote) {
                return Ok(text);
            }
            text.push(quote);
        }
    }

    fn word(&mut self) -> Result<Token, Cause> {
        let word = self.take_while(is_name_part);
        let path = if let Some(steps) = word.strip_prefix(BODY_IDENTIFIER) {
            steps.split('$').map(Box::from).collect()
        } else if word.eq_ignore_ascii_case("body") && self.rest.starts_with(['.', '[']) {
            self.dotted_path()?
        } else {
            let keyword = KEYWORDS.into_iter().find(|keyword| keyword.eq_ignore_ascii_case(word));
            return Ok(keyword.map_or_else(|| Token::Name(word.to_owned()), Token::Fixed));
        };
        if path.len() > PATH_STEPS_MAX {
            return Err(Cause::OverLimit { what: "steps in a path", max: PATH_STEPS_MAX });
        }
        Ok(Token::BodyPath(path))
    }

    fn dotted_path(&mut self) -> Result<Vec<Box<str>>, Cause> {
        let mut path = Vec::new();
        loop {
            if self.eat("[") {
                let index = self.take_while(|char| char.is_ascii_digit());
                if index.is_empty() || !self.eat("]") {
                    return Err(self.unexpected("an index such as [0]"));
                }
                path.push(index.into());
            } else if !self.eat(".") {
                return Ok(path);
            } else if self.rest.starts_with('"') {
                path.push(self.quoted('"', "name")?.into());
            } else {
                match self.take_while(|char| is_name_part(char) || char == '@') {
                    "" => return Err(self.unexpected("the name of a field")),
                    step => path.push(step.into()),
                }
            }
        }
    }

    /// Java's literals. As in Java, a hex or octal one may fill all 64 bits.
    fn number(&mut self) -> Result<Token, Cause> {
        let from_bits = |digits, radix| {
            u64::from_str_radix(digits, radix).ok().map(|bits| Token::Number(Operand::Long(bits.cast_signed())))
        };
        let token = if self.eat("0x") || self.eat("0X") {
            let digits = self.take_while(|char| char.is_ascii_hexdigit());
            self.suffix("lL");
            from_bits(digits, 16)
        } else {
            let is_whole = self.decimal_digits();
            let digits = self.lexeme();
            match self.suffix(if is_whole { "lLfFdD" } else { "fFdD" }) {
                Some('f') => digits.parse().ok().map(|number| Token::Number(Operand::Float(number))),
                suffix if suffix == Some('d') || !is_whole => {
                    digits.parse().ok().map(|number| Token::Number(Operand::Double(number)))
                }
                _ if digits.starts_with('0') => from_bits(digits, 8),
                _ if digits.parse() == Ok(i64::MIN.unsigned_abs()) => Some(Token::LongMinMagnitude),
                _ => digits.parse().ok().map(|number| Token::Number(Operand::Long(number))),
            }
        };
        token.ok_or_else(|| Cause::BadNumber(excerpt(self.lexeme())))
    }

    /// Reads digits, a fraction and an exponent. Returns whether there were only digits.
    fn decimal_digits(&mut self) -> bool {
        let is_digit = |char: char| char.is_ascii_digit();
        let whole = self.take_while(is_digit);
        if self.eat(".") {
            self.take_while(is_digit);
        }
        if let Some(exponent) = self.rest.strip_prefix(['e', 'E']) {
            self.rest = exponent.strip_prefix(['+', '-']).unwrap_or(exponent);
            self.take_while(is_digit);
        }
        whole.len() == self.lexeme().len()
    }

    fn suffix(&mut self, letters: &str) -> Option<char> {
        let letter = self.rest.chars().next().filter(|&char| letters.contains(char))?;
        self.rest = &self.rest[1..];
        Some(letter.to_ascii_lowercase())
    }
}

/// The search is bounded so that a selector full of `--` is still read in linear time.
fn line_end(comment: &str) -> Option<&str> {
    const COMMENT_BYTES_MAX: usize = 4096;
    let window = &comment.as_bytes()[..comment.len().min(COMMENT_BYTES_MAX)];
    memchr::memchr2(b'\n', b'\r', window).map(|end| &comment[end..])
}
