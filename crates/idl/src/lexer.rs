//! Splits text into tokens. It never fails: what is no token is an error only if the preprocessor lets it through.

use std::sync::Arc;

use crate::source::Position;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Word,
    Number,
    Character,
    Text,
    Symbol,
    Unclosed,
    UnclosedComment,
    End,
}

#[derive(Clone, Debug)]
pub struct Token {
    pub class: Class,
    /// As written, with any quotes and escapes.
    pub text: Arc<str>,
    pub at: Position,
    pub starts_line: bool,
    pub after_space: bool,
    /// A macro's name met inside that macro, which is never expanded.
    pub frozen: bool,
    /// The comments after this token that may be annotations, such as `//@key`.
    pub notes: Option<Arc<Vec<Note>>>,
}

#[derive(Clone, Debug)]
pub struct Note {
    /// From the `@` on.
    pub text: String,
    pub at: Position,
    pub own_line: bool,
    /// Written `// @key` rather than `//@key`.
    pub spaced: bool,
}

impl Token {
    pub fn new(class: Class, text: &str, at: Position) -> Self {
        Self { class, text: text.into(), at, starts_line: false, after_space: true, frozen: false, notes: None }
    }

    pub fn is(&self, text: &str) -> bool {
        *self.text == *text
    }

    pub fn describe(&self) -> String {
        match self.class {
            Class::End => self.text.to_string(),
            _ => format!("`{}`", self.text.chars().take(60).collect::<String>()),
        }
    }
}

/// The tokens as they were written, with one space wherever there was any.
pub fn spell(tokens: &[Token]) -> String {
    let mut text = String::new();
    for token in tokens {
        if token.after_space && !text.is_empty() {
            text.push(' ');
        }
        text.push_str(&token.text);
    }
    text
}

/// Text with continued lines joined, and where each join is with the bytes removed up to it.
fn join_lines(text: &str) -> (String, Vec<(usize, usize)>) {
    let (mut joined, mut joins, mut removed) = (String::with_capacity(text.len()), Vec::new(), 0);
    for line in text.split_inclusive('\n') {
        let kept = line.trim_end().strip_suffix('\\').unwrap_or(line);
        joined.push_str(kept);
        if kept.len() < line.len() {
            removed += line.len() - kept.len();
            joins.push((joined.len(), removed));
        }
    }
    (joined, joins)
}

/// At most `count_max` tokens of `text`, which begins at `start`.
pub fn lex(text: &str, start: Position, count_max: usize) -> Vec<Token> {
    let (text, joins) = join_lines(text);
    let mut tokens: Vec<Token> = Vec::new();
    let (mut offset, mut starts_line, mut after_space) = (0, true, true);
    while let Some(first) = text[offset..].chars().next()
        && tokens.len() < count_max
    {
        let rest = &text[offset..];
        if first.is_whitespace() || matches!(first, '\u{feff}' | '\u{200b}') {
            (starts_line, after_space) = (starts_line || first == '\n', true);
            offset += first.len_utf8();
            continue;
        }
        let removed = joins[..joins.partition_point(|join| join.0 <= offset)].last().map_or(0, |join| join.1);
        let at = Position { offset: start.offset + (offset + removed) as u32, ..start };
        if let Some((body, length)) = comment(rest) {
            let note = body.trim_start_matches(['/', '<', '!', '*']).trim();
            if let Some(last) = tokens.last_mut().filter(|_| note.starts_with('@')) {
                let note = Note { text: note.into(), at, own_line: starts_line, spaced: !body.starts_with('@') };
                Arc::make_mut(last.notes.get_or_insert_default()).push(note);
            }
            (offset, after_space) = (offset + length, true);
            continue;
        }
        let (class, length) = scan(rest, first);
        tokens.push(Token { starts_line, after_space, ..Token::new(class, &rest[..length], at) });
        (offset, starts_line, after_space) = (offset + length, false, false);
    }
    tokens
}

/// The inside and the whole length of a comment at the start of `text`.
fn comment(text: &str) -> Option<(&str, usize)> {
    if let Some(rest) = text.strip_prefix("//") {
        let body = rest.split('\n').next()?;
        return Some((body, body.len() + 2));
    }
    let (body, _) = text.strip_prefix("/*")?.split_once("*/")?;
    Some((body, body.len() + 4))
}

fn scan(text: &str, first: char) -> (Class, usize) {
    const PAIRS: [&str; 11] = ["...", "::", "##", "<<", ">>", "&&", "||", "==", "!=", "<=", ">="];
    let bytes = text.as_bytes();
    match bytes {
        [b'/', b'*', ..] => (Class::UnclosedComment, text.len()),
        [b'"' | b'\'', ..] => quoted(bytes, 0),
        [b'L', b'"' | b'\'', ..] => quoted(bytes, 1),
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (Class::Number, number_length(bytes)),
        _ if first.is_alphabetic() || first == '_' => {
            (Class::Word, text.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(text.len()))
        }
        _ => (Class::Symbol, PAIRS.iter().find(|pair| text.starts_with(**pair)).map_or(first.len_utf8(), |p| p.len())),
    }
}

fn quoted(bytes: &[u8], open: usize) -> (Class, usize) {
    let mut index = open + 1;
    while let Some(&byte) = bytes.get(index).filter(|byte| **byte != b'\n') {
        if byte == bytes[open] {
            return (if byte == b'"' { Class::Text } else { Class::Character }, index + 1);
        }
        index += if byte == b'\\' && bytes.get(index + 1) != Some(&b'\n') { 2 } else { 1 };
    }
    (Class::Unclosed, index.min(bytes.len()))
}

fn number_length(bytes: &[u8]) -> usize {
    let hexadecimal = matches!(bytes, [b'0', b'x' | b'X', ..]);
    let continues = |index: usize| match bytes[index] {
        b'+' | b'-' => !hexadecimal && matches!(bytes[index - 1], b'e' | b'E'),
        byte => byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'_'),
    };
    (1..bytes.len()).find(|index| !continues(*index)).unwrap_or(bytes.len())
}
