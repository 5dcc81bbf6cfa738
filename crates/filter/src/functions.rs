//! ActiveMQ's built-in functions.

use std::borrow::Cow;

use fancy_regex::{Captures, Regex, RegexBuilder};

use crate::operators::{BUILT_TEXT_BYTES_MAX, compare, to_text};
use crate::tree::{Coercion, Comparison, Expr};
use crate::{Cause, Fields, Operand};

/// Only look-around and back-references backtrack. Past this many steps the function's value is unknown.
const BACKTRACK_STEPS_MAX: usize = 100_000;
/// A pattern that compiles to more is refused.
const REGEX_BYTES_MAX: usize = 1 << 20;

#[derive(Debug)]
pub(crate) enum Call {
    Regex { pattern: Pattern, text: Expr },
    Replace { text: Expr, pattern: Pattern, replacement: Expr },
    Split { text: Expr, pattern: Pattern, limit: Option<Expr> },
    MakeList(Vec<Expr>),
    InList { list: Expr, wanted: Expr },
}

#[derive(Debug)]
pub(crate) enum Pattern {
    Fixed(Box<Regex>),
    /// Comes from the message, and so is compiled on each use.
    Computed(Expr),
}

impl Pattern {
    pub(crate) fn new(source: Expr) -> Result<Self, Cause> {
        match source {
            Expr::Constant(Operand::Text(text)) => Ok(Self::Fixed(Box::new(compile(&text)?))),
            other => Ok(Self::Computed(other)),
        }
    }

    fn regex(&self, fields: &dyn Fields) -> Option<Cow<'_, Regex>> {
        match self {
            Self::Fixed(regex) => Some(Cow::Borrowed(regex)),
            Self::Computed(source) => compile(&to_text(source.value(fields))?).ok().map(Cow::Owned),
        }
    }
}

fn compile(java: &str) -> Result<Regex, Cause> {
    RegexBuilder::new(&from_java(java))
        .backtrack_limit(BACKTRACK_STEPS_MAX)
        .delegate_size_limit(REGEX_BYTES_MAX)
        .build()
        .map_err(|error| Cause::BadRegex(error.to_string().escape_debug().take(200).collect()))
}

/// Rewrites what Java spells differently: `\Q..\E`, and the classes that it confines to ASCII.
fn from_java(pattern: &str) -> String {
    const POSIX: [&str; 13] = [
        "Lower", "Upper", "ASCII", "Alpha", "Digit", "Alnum", "Punct", "Graph", "Print", "Blank", "Cntrl", "XDigit",
        "Space",
    ];
    let (mut out, mut rest) = (String::new(), pattern);
    while let Some((before, after)) = rest.split_once('\\') {
        out.push_str(before);
        let mut chars = after.chars();
        let letter = chars.next();
        rest = chars.as_str();
        let braced = rest.strip_prefix('{').and_then(|inside| inside.split_once('}'));
        let class = match (letter.map(|letter| letter.to_ascii_lowercase()), braced) {
            (Some('d'), _) => "digit",
            (Some('w'), _) => "word",
            (Some('s'), _) => "space",
            (Some('p'), Some((name, tail))) if POSIX.contains(&name) => {
                rest = tail;
                name
            }
            _ if letter == Some('Q') => {
                let (quoted, tail) = rest.split_once("\\E").unwrap_or((rest, ""));
                out.push_str(&fancy_regex::escape(quoted));
                rest = tail;
                continue;
            }
            // Java reads these as themselves, not as the edges of a word.
            (Some(angle @ ('<' | '>')), _) => {
                out.push(angle);
                continue;
            }
            _ => {
                out.push('\\');
                out.extend(letter);
                continue;
            }
        };
        let negation = if letter.is_some_and(char::is_uppercase) { "^" } else { "" };
        out.extend(["[", negation, "[:", &class.to_ascii_lowercase(), ":]]"]);
    }
    out + rest
}

impl Call {
    pub(crate) fn is_predicate(&self) -> bool {
        matches!(self, Self::Regex { .. } | Self::InList { .. })
    }

    pub(crate) fn value<'a>(&'a self, fields: &'a dyn Fields) -> Operand<'a> {
        match self {
            // ActiveMQ makes it false, not unknown, when either argument is missing.
            Self::Regex { pattern, text } => match to_text(text.value(fields)).zip(pattern.regex(fields)) {
                Some((text, regex)) => regex.is_match(&text).ok().into(),
                None => false.into(),
            },
            Self::Replace { text, pattern, replacement } => {
                match (text.value(fields), pattern.regex(fields), replacement.value(fields)) {
                    (Operand::Text(text), Some(regex), Operand::Text(with)) => replace(&text, &regex, &with).into(),
                    _ => Operand::Null,
                }
            }
            Self::InList { list: Expr::Call(list), wanted } => list.contains(&wanted.value(fields), fields).into(),
            Self::InList { .. } => Operand::Null,
            Self::Split { .. } | Self::MakeList(_) => Operand::Opaque,
        }
    }

    /// Searches a list without building it.
    fn contains(&self, wanted: &Operand<'_>, fields: &dyn Fields) -> Option<bool> {
        let is_wanted = |item: Operand<'_>| compare(Comparison::Equal, Coercion::Strict, &item, wanted) == Some(true);
        match self {
            Self::MakeList(items) => Some(items.iter().any(|item| is_wanted(item.value(fields)))),
            Self::Split { text, pattern, limit } => {
                let limit = limit.as_ref().map_or(Operand::Long(0), |limit| limit.value(fields));
                let (Operand::Text(text), Operand::Long(limit)) = (text.value(fields), limit) else { return None };
                split_contains(&text, &*pattern.regex(fields)?, limit, |piece| is_wanted(piece.into()))
            }
            _ => None,
        }
    }
}

/// Follows Java's `String.split`: a positive limit caps the pieces, and 0 drops the empty ones at the end.
fn split_contains(text: &str, regex: &Regex, limit: i64, is_wanted: impl Fn(&str) -> bool) -> Option<bool> {
    let (mut start, mut count, mut found) = (0, 1, false);
    let mut settles = |piece: &str| {
        found |= is_wanted(piece);
        found && (limit != 0 || !piece.is_empty())
    };
    for separator in regex.find_iter(text) {
        let separator = separator.ok()?;
        if count == limit {
            break;
        }
        if separator.end() > 0 {
            if settles(&text[start..separator.start()]) {
                return Some(true);
            }
            (start, count) = (separator.end(), count + 1);
        }
    }
    Some(if count == 1 { is_wanted(text) } else { settles(&text[start..]) })
}

/// Follows Java's `String.replaceAll`.
fn replace(text: &str, regex: &Regex, replacement: &str) -> Option<String> {
    let (mut out, mut start) = (String::new(), 0);
    for captures in regex.captures_iter(text) {
        let captures = captures.ok()?;
        let whole = captures.get(0)?;
        out.push_str(text.get(start..whole.start())?);
        expand(&mut out, replacement, &captures)?;
        start = whole.end();
    }
    Some(out + &text[start..])
}

/// Appends a replacement, in which `$1` and `${name}` are groups and a backslash quotes the next character.
fn expand(out: &mut String, replacement: &str, captures: &Captures<'_>) -> Option<()> {
    let mut chars = replacement.chars().peekable();
    while let Some(char) = chars.next() {
        match char {
            '\\' => out.push(chars.next()?),
            '$' if chars.next_if_eq(&'{').is_some() => {
                let name: String = chars.by_ref().take_while(|&char| char != '}').collect();
                out.extend(captures.name(&name).map(|group| group.as_str()));
            }
            '$' => {
                let extend = |group: usize, digit: char| {
                    Some(group * 10 + digit.to_digit(10)? as usize).filter(|&group| group < captures.len())
                };
                let mut group = extend(0, chars.next()?)?;
                while let Some(longer) = chars.peek().and_then(|&digit| extend(group, digit)) {
                    group = longer;
                    chars.next();
                }
                out.extend(captures.get(group).map(|group| group.as_str()));
            }
            char => out.push(char),
        }
        if out.len() > BUILT_TEXT_BYTES_MAX {
            return None;
        }
    }
    Some(())
}
