//! `LIKE` and `MATCH`. A writer filters for readers of any vendor, so a pattern means whatever any of them takes it to.

use super::FieldKind;
use super::binding::read;
use crate::functions::{Call, Pattern};
use crate::like::Like;
use crate::tree::{Coercion, Comparison, Expr};
use crate::{Cause, Operand};

/// Fast DDS also takes `*` for `%` and `?` for `_`.
pub(super) fn like(slot: usize, kind: &FieldKind, pattern: &str, escape: Option<char>) -> Result<Expr, Cause> {
    let (mut standard, mut chars) = (String::new(), pattern.chars().peekable());
    while let Some(char) = chars.next() {
        match (chars.next_if(|next| Some(char) == escape && ("%_*?".contains(*next) || *next == char)), char) {
            (Some(escaped @ ('%' | '_' | '\\')), _) | (None, escaped @ '\\') => standard.extend(['\\', escaped]),
            (Some(escaped), _) => standard.push(escaped),
            (None, '*') => standard.push('%'),
            (None, '?') => standard.push('_'),
            (None, char) => standard.push(char),
        }
    }
    let like = Like::new(&standard, Some('\\'))?;
    Ok(by_name(slot, kind, |name| like.matches(name))
        .unwrap_or_else(|| Expr::Like(Box::new(read(slot)), Box::new(like))))
}

/// For Fast DDS the pattern is a regular expression, and for Connext a list of shell patterns between commas.
pub(super) fn matches(slot: usize, kind: &FieldKind, pattern: &str) -> Result<Expr, Cause> {
    let equals = |text: &str| Expr::In(Box::new(read(slot)), Box::new([text.into()].into()));
    if *kind == FieldKind::Text && pattern.chars().all(|char| char.is_alphanumeric() || matches!(char, '_' | ' ')) {
        return Ok(equals(pattern));
    }
    let compile = |source: String| Pattern::new(Expr::Constant(source.into()));
    let globs = pattern.split(',').map(glob_as_regex).collect::<Vec<_>>().join("|");
    let whole = (compile(pattern.to_owned()).and_then(|_| compile(format!("^(?:{pattern})$|^(?s:{globs})$"))))
        .or_else(|_| compile(format!("^(?s:{globs})$")))?;
    if let Pattern::Fixed(regex) = &whole
        && let Some(test) = by_name(slot, kind, |name| regex.is_match(name).unwrap_or(false))
    {
        return Ok(test);
    }
    // REGEX is false for a missing text, where every other test is unknown.
    let unknown_if_absent = Expr::All(vec![Expr::IsNull(Box::new(read(slot))), Expr::Constant(Operand::Null)]);
    Ok(Expr::Any(vec![Expr::Call(Box::new(Call::Regex { pattern: whole, text: read(slot) })), unknown_if_absent]))
}

fn glob_as_regex(glob: &str) -> String {
    let literal = |char: char| format!("\\x{{{:x}}}", u32::from(char));
    let (mut regex, mut chars) = (String::new(), glob.chars());
    let last_bracket = glob.rfind(']').map_or(usize::MAX, |at| glob.len() - at);
    while let Some(char) = chars.next() {
        match char {
            '*' => regex.push_str(".*"),
            '?' => regex.push('.'),
            '\\' => regex.push_str(&literal(chars.next().unwrap_or(char))),
            '[' if chars.as_str().len() >= last_bracket => {
                let (class, rest) = chars.as_str().split_once(']').unwrap_or_default();
                let (negation, class) = class.strip_prefix(['!', '^']).map_or(("", class), |class| ("^", class));
                let members = class.chars().map(|char| if char == '-' { "-".into() } else { literal(char) });
                regex.push_str(&format!("[{negation}{}]", members.collect::<String>()));
                chars = rest.chars();
            }
            _ => regex.push_str(&literal(char)),
        }
    }
    regex
}

/// On an enumeration, a pattern chooses among the names once and for all.
fn by_name(slot: usize, kind: &FieldKind, is_chosen: impl Fn(&str) -> bool) -> Option<Expr> {
    let FieldKind::Enumeration(literals) = kind else { return None };
    let equals =
        |value| Expr::Compare(Comparison::Equal, Coercion::Strict, Box::new([read(slot), Expr::Constant(value)]));
    let chosen = literals.iter().filter(|literal| is_chosen(&literal.0)).map(|literal| Operand::Long(literal.1.into()));
    // No enumerator has this value, which keeps the test unknown for an absent field when none is chosen.
    Some(Expr::Any(chosen.chain([Operand::Long(i64::MIN)]).map(equals).collect()))
}
