//! Searching, sorting and paging of lists.

use std::cmp::Ordering;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use trunkline_broker::manage::Counts;

use crate::ApiError;

const ITEMS_DEFAULT: usize = 100;
const ITEMS_MAX: usize = 10_000;
/// Consumers, producers or subscriptions that are shown within one thing.
pub(super) const PARTS_MAX: usize = 1000;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ListQuery {
    /// Keeps what has this text in its name, id, user or address, in any letter case.
    search: Option<String>,
    /// Keeps what has all these flags, with commas between them. `-` before one asks for its opposite.
    only: Option<String>,
    /// A field to sort by. `-` before it turns the order round.
    sort: Option<String>,
    offset: Option<usize>,
    /// 100 by default, and at most 10,000.
    limit: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "{T}Page")]
pub(super) struct Page<T> {
    pub items: Vec<T>,
    /// How many there are on all pages.
    total: usize,
    /// Where the next page starts; none on the last.
    next_offset: Option<usize>,
}

/// A value to sort by.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Key<'a> {
    Number(u64),
    Text(&'a str),
}

pub(super) type Field<T> = (&'static str, for<'a> fn(&'a T) -> Key<'a>);
pub(super) type Flag<T> = (&'static str, fn(&T) -> bool);

pub(super) trait Row: Sized + 'static {
    /// The first is the default, and breaks ties. A search looks in those that are text.
    const FIELDS: &[Field<Self>];
    const FLAGS: &[Flag<Self>];

    fn counts(&self) -> Option<&Counts> {
        None
    }
}

pub(super) fn text(text: &Option<String>) -> Key<'_> {
    Key::Text(text.as_deref().unwrap_or_default())
}

const COUNT_FIELDS: [Field<Counts>; 11] = [
    ("depth", |counts| Key::Number(counts.depth)),
    ("bytes", |counts| Key::Number(counts.bytes)),
    ("in_flight", |counts| Key::Number(counts.in_flight)),
    ("consumers", |counts| Key::Number(counts.consumers)),
    ("producers", |counts| Key::Number(counts.producers)),
    ("enqueued", |counts| Key::Number(counts.enqueued)),
    ("dispatched", |counts| Key::Number(counts.dispatched)),
    ("dequeued", |counts| Key::Number(counts.dequeued)),
    ("expired", |counts| Key::Number(counts.expired)),
    ("rejected", |counts| Key::Number(counts.rejected)),
    ("dropped", |counts| Key::Number(counts.dropped)),
];

/// A word without its `-`, and whether it had one.
fn signed(word: &str) -> (&str, bool) {
    word.trim().strip_prefix('-').map_or((word.trim(), false), |word| (word, true))
}

fn unknown(what: &str, word: &str, known: Vec<&str>) -> ApiError {
    ApiError::invalid(format!("{word:?} is not a {what} of this list"))
        .hint(format!("the choices are: {}", known.join(", ")))
}

impl ListQuery {
    pub fn mentions(&self, flag: &str) -> bool {
        self.only.iter().flat_map(|words| words.split(',')).any(|word| signed(word).0 == flag)
    }

    pub fn page<T: Row>(&self, mut items: Vec<T>, has_counts: bool) -> Result<Page<T>, ApiError> {
        let (offset, limit) = (self.offset.unwrap_or(0), self.limit.unwrap_or(ITEMS_DEFAULT));
        if !(1..=ITEMS_MAX).contains(&limit) {
            return Err(ApiError::invalid(format!("limit must be from 1 to {ITEMS_MAX}")).hint("go on with offset"));
        }
        for (word, is_negated) in self.only.iter().flat_map(|words| words.split_terminator(',')).map(signed) {
            let flag = T::FLAGS.iter().find(|(name, _)| *name == word);
            let (_, has) = flag.ok_or_else(|| unknown("flag", word, T::FLAGS.iter().map(|flag| flag.0).collect()))?;
            items.retain(|item| has(item) != is_negated);
        }
        if let Some(wanted) = self.search.as_deref().map(str::to_lowercase) {
            let has_it = |key: Key<'_>| matches!(key, Key::Text(text) if text.to_lowercase().contains(&wanted));
            items.retain(|item| T::FIELDS.iter().any(|(_, key)| has_it(key(item))));
        }
        self.sort(&mut items, if has_counts { &COUNT_FIELDS } else { &[] })?;
        let total = items.len();
        let next_offset = offset.checked_add(limit).filter(|next| *next < total);
        Ok(Page { items: items.into_iter().skip(offset).take(limit).collect(), total, next_offset })
    }

    fn sort<T: Row>(&self, items: &mut [T], count_fields: &[Field<Counts>]) -> Result<(), ApiError> {
        let (first_name, first) = T::FIELDS[0];
        let (word, is_falling) = signed(self.sort.as_deref().filter(|word| !word.is_empty()).unwrap_or(first_name));
        let own = T::FIELDS.iter().find(|(name, _)| *name == word).map(|(_, key)| key);
        let counted = count_fields.iter().find(|(name, _)| *name == word).map(|(_, key)| key);
        if own.is_none() && counted.is_none() {
            let names = T::FIELDS.iter().map(|field| field.0).chain(count_fields.iter().map(|field| field.0));
            return Err(unknown("field", word, names.collect()));
        }
        items.sort_unstable_by(|left, right| {
            let order = match (own, counted) {
                (Some(key), _) => key(left).cmp(&key(right)),
                (_, Some(key)) => left.counts().map(key).cmp(&right.counts().map(key)),
                _ => Ordering::Equal,
            };
            if is_falling { order.reverse() } else { order }.then_with(|| first(left).cmp(&first(right)))
        });
        Ok(())
    }
}
