//! Which separate store takes a record's message: the one whose pattern best matches its destination.

use std::cmp::Reverse;

use trunkline_message::{Address, Message};

use crate::{pattern, record};

/// Patterns with the numbers of their stores, the most specific first.
pub struct Placement(Vec<(Address, usize)>);

impl Placement {
    pub fn new(mut patterns: Vec<(Address, usize)>) -> Self {
        patterns.sort_by_cached_key(|(pattern, _)| Reverse(pattern::specificity(&pattern.name)));
        Self(patterns)
    }

    /// `start` is a record as far as its message's prefix, or its chunk. Also gives where that begins: the operations before it
    /// decide what becomes of the message, and stay in the main journal.
    pub fn store_of(&self, start: &[u8]) -> Option<(usize, usize)> {
        let prefix = record::split(start).ok()?.1;
        let destination = Message::stored_destination(prefix).or_else(|| Some(record::split_chunk(start)?.0))?;
        let (_, store) = self.0.iter().find(|(pattern, _)| pattern::covers(pattern, &destination))?;
        Some((*store, start.len() - prefix.len()))
    }
}
