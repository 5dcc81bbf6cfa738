//! LIKE patterns, matched in one pass over the text and without backtracking.
//!
//! `%` cuts a pattern into pieces. The first and last are anchored, and each other piece takes its leftmost match.

use std::collections::HashMap;

use crate::Cause;

/// A piece between two `%` that holds a `_` is searched with one bit of state for each character, kept on the stack.
const FLOATING_CHARS_MAX: usize = 1024;
const WORD_BITS: usize = u64::BITS as usize;

/// `None` stands for `_`.
type Chars = Vec<Option<char>>;

#[derive(Debug)]
pub(crate) struct Like {
    first: Chars,
    middle: Vec<Floating>,
    /// Absent when the pattern has no `%`.
    last: Option<Chars>,
}

#[derive(Debug)]
enum Floating {
    Literal(String),
    /// For the Shift-And search: the positions in the piece that each character can fill.
    Masks {
        length: usize,
        named: HashMap<char, Vec<u64>>,
        others: Vec<u64>,
    },
}

impl Like {
    /// As in ActiveMQ, an escape character before anything but `%`, `_` or itself has its usual meaning.
    pub(crate) fn new(pattern: &str, escape: Option<char>) -> Result<Self, Cause> {
        let (mut pieces, mut piece) = (Vec::new(), Chars::new());
        let mut chars = pattern.chars().peekable();
        while let Some(char) = chars.next() {
            match (chars.next_if(|&next| Some(char) == escape && (matches!(next, '%' | '_') || next == char)), char) {
                (Some(escaped), _) => piece.push(Some(escaped)),
                (None, '%') => pieces.push(std::mem::take(&mut piece)),
                (None, '_') => piece.push(None),
                (None, char) => piece.push(Some(char)),
            }
        }
        let mut pieces = pieces.into_iter();
        let Some(first) = pieces.next() else { return Ok(Self { first: piece, middle: Vec::new(), last: None }) };
        let middle = pieces.filter(|piece| !piece.is_empty()).map(|piece| Floating::new(&piece));
        Ok(Self { first, middle: middle.collect::<Result<_, _>>()?, last: Some(piece) })
    }

    /// What every matching text starts with.
    pub(crate) fn prefix(&self) -> String {
        self.first.iter().map_while(|char| *char).collect()
    }

    pub(crate) fn matches(&self, text: &str) -> bool {
        let fits =
            |wanted: &Option<char>, found: Option<char>| found.is_some() && (wanted.is_none() || *wanted == found);
        let mut rest = text.chars();
        if !self.first.iter().all(|wanted| fits(wanted, rest.next())) {
            return false;
        }
        let Some(last) = &self.last else { return rest.next().is_none() };
        last.iter().rev().all(|wanted| fits(wanted, rest.next_back()))
            && self.middle.iter().try_fold(rest.as_str(), |rest, piece| piece.after_match(rest)).is_some()
    }
}

impl Floating {
    fn new(piece: &[Option<char>]) -> Result<Self, Cause> {
        if let Some(literal) = piece.iter().copied().collect() {
            return Ok(Self::Literal(literal));
        }
        if piece.len() > FLOATING_CHARS_MAX {
            return Err(Cause::OverLimit { what: "characters around a _ between two %", max: FLOATING_CHARS_MAX });
        }
        let mut others = vec![0; piece.len().div_ceil(WORD_BITS)];
        for at in (0..piece.len()).filter(|&at| piece[at].is_none()) {
            others[at / WORD_BITS] |= 1 << (at % WORD_BITS);
        }
        let mut named = HashMap::new();
        for (at, char) in piece.iter().enumerate().filter_map(|(at, char)| Some((at, (*char)?))) {
            named.entry(char).or_insert_with(|| others.clone())[at / WORD_BITS] |= 1 << (at % WORD_BITS);
        }
        Ok(Self::Masks { length: piece.len(), named, others })
    }

    /// The text that follows the leftmost match.
    fn after_match<'a>(&self, text: &'a str) -> Option<&'a str> {
        match self {
            Self::Literal(literal) => text.split_once(literal.as_str()).map(|(_, rest)| rest),
            Self::Masks { length, named, others } => {
                let mut state = [0_u64; FLOATING_CHARS_MAX / WORD_BITS];
                let mut chars = text.chars();
                while state[(length - 1) / WORD_BITS] >> ((length - 1) % WORD_BITS) & 1 == 0 {
                    let mut carry = 1;
                    for (word, mask) in state.iter_mut().zip(named.get(&chars.next()?).unwrap_or(others)) {
                        (*word, carry) = ((*word << 1 | carry) & mask, *word >> (WORD_BITS - 1));
                    }
                }
                Some(chars.as_str())
            }
        }
    }
}
