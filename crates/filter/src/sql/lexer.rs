//! Cuts an expression into tokens. Keywords are plain words here, since a member may be called `order` or `match`.

use super::{Parsed, fail};
use crate::Operand;
use crate::error::excerpt;

const SYMBOLS: [&str; 11] = ["<>", "!=", "<=", ">=", "==", "<", ">", "=", "(", ")", ","];

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Kind {
    /// A keyword, a field's whole path, or an enumerator.
    Word,
    Symbol,
    Number,
    Text(String),
    Parameter(usize),
    End,
}

#[derive(Clone, Debug)]
pub(super) struct Token<'a> {
    pub(super) kind: Kind,
    pub(super) source: &'a str,
    pub(super) offset: usize,
}

impl Token<'_> {
    pub(super) fn is(&self, word: &str) -> bool {
        matches!(self.kind, Kind::Word | Kind::Symbol) && self.source.eq_ignore_ascii_case(word)
    }
}

/// The last token is `End`.
pub(super) fn tokens(text: &str) -> Parsed<Vec<Token<'_>>> {
    let (mut tokens, mut rest) = (Vec::new(), text);
    loop {
        rest = rest.trim_start_matches(|char: char| char.is_whitespace() || char == '\u{feff}');
        let offset = text.len() - rest.len();
        let (kind, length) = next(rest).or_else(|cause| fail(offset, cause))?;
        tokens.push(Token { kind, source: &rest[..length], offset });
        if length == 0 {
            return Ok(tokens);
        }
        rest = &rest[length..];
    }
}

fn next(text: &str) -> Result<(Kind, usize), String> {
    let span = |from: usize, wanted: fn(char) -> bool| {
        text[from..].find(|char| !wanted(char)).map_or(text.len(), |end| from + end)
    };
    let Some(first) = text.chars().next() else { return Ok((Kind::End, 0)) };
    match first {
        '\'' | '`' => {
            quoted(text).map(|(value, length)| (Kind::Text(value), length)).ok_or("this string is never closed".into())
        }
        '%' => match span(1, |char| char.is_ascii_digit()) {
            length @ 2..=3 if let Ok(index) = text[1..length].parse() => Ok((Kind::Parameter(index), length)),
            _ => Err("a parameter is written %0 to %99".into()),
        },
        '0'..='9' | '+' | '-' | '.' => {
            let is_part = |char: char| char.is_ascii_alphanumeric() || char == '.';
            let mut length = span(1, is_part);
            if text[..length].ends_with(['e', 'E']) && text[length..].starts_with(['+', '-']) {
                length = span(length + 1, is_part);
            }
            match number(&text[..length]) {
                Some(_) => Ok((Kind::Number, length)),
                None => Err(format!("{:?} is not a valid number, or is out of range", excerpt(&text[..length]))),
            }
        }
        _ if first.is_alphabetic() || matches!(first, '_' | ':') => {
            Ok((Kind::Word, span(0, |char| char.is_alphanumeric() || matches!(char, '_' | '.' | '[' | ']' | ':'))))
        }
        '"' => Err("a string goes in single quotes".into()),
        _ => match SYMBOLS.into_iter().find(|symbol| text.starts_with(symbol)) {
            Some(symbol) => Ok((Kind::Symbol, symbol.len())),
            None => Err(format!("expected a field, a value or an operator, found {first:?}")),
        },
    }
}

/// The string at the start of `text`, and its length there. DDS lets a backquote open one. Two quotes stand for one.
pub(super) fn quoted(text: &str) -> Option<(String, usize)> {
    let (mut value, mut rest) = (String::new(), &text[1..]);
    loop {
        let (piece, after) = rest.split_once('\'')?;
        value.push_str(piece);
        let Some(more) = after.strip_prefix('\'') else { return Some((value, text.len() - after.len())) };
        value.push('\'');
        rest = more;
    }
}

/// A parameter without its quotes. Fast DDS and Connext want them around a string, and OpenDDS wants none.
pub(super) fn unquoted(parameter: &str) -> String {
    let inner = parameter.trim().strip_prefix(['\'', '`']).and_then(|rest| rest.strip_suffix('\''));
    inner.map_or_else(|| parameter.to_owned(), |inner| inner.replace("''", "'"))
}

/// Whole numbers are exact from `i64::MIN` to `u64::MAX`.
pub(super) fn number(text: &str) -> Option<Operand<'static>> {
    let magnitude = text.strip_prefix(['+', '-']).unwrap_or(text);
    let whole = magnitude.trim_end_matches(['l', 'L']);
    let (digits, radix) = whole.strip_prefix("0x").or(whole.strip_prefix("0X")).map_or((whole, 10), |hex| (hex, 16));
    if !digits.chars().all(|digit| digit.is_digit(radix)) {
        return text
            .trim_end_matches(['f', 'F'])
            .parse()
            .ok()
            .filter(|value: &f64| value.is_finite())
            .map(Operand::Double);
    }
    let value = u64::from_str_radix(digits, radix).ok()?;
    if text.starts_with('-') {
        0_i64.checked_sub_unsigned(value).map(Operand::Long)
    } else {
        Some(Operand::unsigned(value))
    }
}
