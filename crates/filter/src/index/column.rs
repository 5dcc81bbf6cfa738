//! The selectors that are guarded by one field, arranged by the values that they accept.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::Id;
use super::guard::Condition;
use super::intervals::Intervals;
use crate::Operand;
use crate::operators::{parse_bool, parse_number, to_double};

/// From here on a float stands for several whole numbers, each of which compares equal to it.
const FLOAT_EXACT_MAX: f32 = (1_u32 << f32::MANTISSA_DIGITS) as f32;

type Ids = BTreeSet<Id>;
type ByText = HashMap<Box<str>, Ids>;

#[derive(Default)]
pub(super) struct Column {
    texts: ByText,
    /// By the length of the prefix.
    prefixes: BTreeMap<usize, ByText>,
    /// Indexed by the boolean.
    bools: [Ids; 2],
    typed_bools: [Ids; 2],
    numbers: Intervals,
    present: Ids,
}

impl Column {
    pub(super) fn is_empty(&self) -> bool {
        let mut sets = self.bools.iter().chain(&self.typed_bools).chain([&self.present]);
        self.texts.is_empty() && self.prefixes.is_empty() && self.numbers.is_empty() && sets.all(Ids::is_empty)
    }

    /// About how many selectors a value that meets `condition` brings up already.
    pub(super) fn crowd(&self, condition: &Condition) -> usize {
        let ids = match condition {
            Condition::Text(text) => self.texts.get(text),
            Condition::Prefix(prefix) => self.prefixes.get(&prefix.len()).and_then(|texts| texts.get(prefix)),
            Condition::Bool(truth) => Some(&self.bools[usize::from(*truth)]),
            Condition::TypedBool(truth) => Some(&self.typed_bools[usize::from(*truth)]),
            Condition::Number(interval) => return self.numbers.crowd(*interval),
            Condition::Present => Some(&self.present),
        };
        ids.map_or(0, Ids::len)
    }

    pub(super) fn insert(&mut self, condition: &Condition, id: Id) {
        let ids = match condition {
            Condition::Text(text) => self.texts.entry(text.clone()).or_default(),
            Condition::Prefix(text) => self.prefixes.entry(text.len()).or_default().entry(text.clone()).or_default(),
            Condition::Bool(truth) => &mut self.bools[usize::from(*truth)],
            Condition::TypedBool(truth) => &mut self.typed_bools[usize::from(*truth)],
            Condition::Number(interval) => return self.numbers.insert(*interval, id),
            Condition::Present => &mut self.present,
        };
        ids.insert(id);
    }

    pub(super) fn remove(&mut self, condition: &Condition, id: Id) {
        let remove_from = |texts: &mut ByText, text: &str| {
            if texts.get_mut(text).is_some_and(|ids| ids.remove(&id) && ids.is_empty()) {
                texts.remove(text);
            }
            texts.is_empty()
        };
        match condition {
            Condition::Text(text) => _ = remove_from(&mut self.texts, text),
            Condition::Prefix(prefix) => {
                if self.prefixes.get_mut(&prefix.len()).is_some_and(|texts| remove_from(texts, prefix)) {
                    self.prefixes.remove(&prefix.len());
                }
            }
            Condition::Bool(truth) => _ = self.bools[usize::from(*truth)].remove(&id),
            Condition::TypedBool(truth) => _ = self.typed_bools[usize::from(*truth)].remove(&id),
            Condition::Number(interval) => self.numbers.remove(*interval, id),
            Condition::Present => _ = self.present.remove(&id),
        }
    }

    pub(super) fn find(&self, value: &Operand<'_>, out: &mut Vec<Id>) {
        let mut number = to_double(value);
        match value {
            Operand::Null => return,
            Operand::Bool(truth) => {
                let at = usize::from(*truth);
                out.extend(self.bools[at].iter().chain(&self.typed_bools[at]));
            }
            Operand::Text(text) => {
                let prefixes = self.prefixes.range(..=text.len());
                let prefixed = prefixes.filter_map(|(length, texts)| texts.get(text.get(..*length)?));
                out.extend(prefixed.chain(self.texts.get(&**text)).flatten());
                out.extend(&self.bools[usize::from(parse_bool(text))]);
                if !self.numbers.is_empty() {
                    number = parse_number(text).as_ref().and_then(to_double);
                }
            }
            Operand::Float(float) if float.abs() >= FLOAT_EXACT_MAX => out.extend(self.numbers.all()),
            _ => {}
        }
        if let Some(number) = number {
            self.numbers.find(number, out);
        }
        out.extend(&self.present);
    }
}
