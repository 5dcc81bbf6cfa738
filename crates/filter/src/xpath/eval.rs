//! Evaluates XPath within a budget of work. `None` means that the budget ran out or that a node-set was needed.

use std::borrow::Cow;

use roxmltree::Document;

use super::nodes::Item;
use super::{Operator, Step, Term};
use crate::Operand;
use crate::operators::{compare, on_doubles};
use crate::tree::{Coercion, Comparison};

/// A unit of work is a term evaluated, a node visited or a byte of text read. An ordinary expression needs a few for
/// each byte of the document; nested searches, which can take exponential time, run out.
const WORK_BASE: usize = 1 << 20;
const WORK_PER_BYTE: usize = 16;

#[derive(Clone)]
pub(super) enum Value<'a> {
    /// In document order, without repeats.
    Nodes(Vec<Item<'a>>),
    Bool(bool),
    Number(f64),
    Text(Cow<'a, str>),
}

impl<'a> Value<'a> {
    pub(super) fn truth(&self) -> bool {
        match self {
            Self::Nodes(items) => !items.is_empty(),
            Self::Bool(truth) => *truth,
            Self::Number(number) => *number != 0.0 && !number.is_nan(),
            Self::Text(text) => !text.is_empty(),
        }
    }

    pub(super) fn into_nodes(self) -> Option<Vec<Item<'a>>> {
        if let Self::Nodes(items) = self { Some(items) } else { None }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Focus<'a> {
    pub(super) item: Item<'a>,
    pub(super) position: usize,
    pub(super) size: usize,
}

pub(super) fn truth(term: &Term, document: &Document<'_>) -> Option<bool> {
    let mut run = Run { work_left: WORK_BASE + document.input_text().len() * WORK_PER_BYTE };
    Some(run.value(term, Focus { item: document.root().into(), position: 1, size: 1 })?.truth())
}

pub(super) struct Run {
    work_left: usize,
}

impl Run {
    pub(super) fn spend(&mut self, work: usize) -> Option<()> {
        self.work_left.checked_sub(work).map(|left| self.work_left = left)
    }

    pub(super) fn value<'a>(&mut self, term: &'a Term, focus: Focus<'a>) -> Option<Value<'a>> {
        self.spend(1)?;
        Some(match term {
            Term::Text(text) => Value::Text(text.into()),
            Term::Number(number) => Value::Number(*number),
            Term::Root => Value::Nodes(vec![focus.item.node.document().root().into()]),
            Term::Current => Value::Nodes(vec![focus.item]),
            Term::Negate(inner) => Value::Number(-self.value(inner, focus).and_then(|value| self.number(&value))?),
            Term::Chain(first, rest) => {
                let first = self.value(first, focus)?;
                rest.iter().try_fold(first, |left, (operator, right)| self.apply(*operator, left, right, focus))?
            }
            Term::Call(function, arguments) => self.call(*function, arguments, focus)?,
            Term::Filter(inner, predicates) => {
                let items = self.value(inner, focus)?.into_nodes()?;
                Value::Nodes(self.filter(items, predicates)?)
            }
            Term::Path(start, steps) => {
                let start = self.value(start, focus)?.into_nodes()?;
                Value::Nodes(steps.iter().try_fold(start, |items, step| self.step(&items, step))?)
            }
        })
    }

    fn apply<'a>(
        &mut self,
        operator: Operator,
        left: Value<'a>,
        right: &'a Term,
        focus: Focus<'a>,
    ) -> Option<Value<'a>> {
        if let (Operator::Or, true) | (Operator::And, false) = (operator, left.truth()) {
            return Some(Value::Bool(left.truth()));
        }
        let right = self.value(right, focus)?;
        Some(match operator {
            Operator::Or | Operator::And => Value::Bool(right.truth()),
            Operator::Compare(test) => Value::Bool(self.compare(test, &left, &right)?),
            Operator::Calculate(op) => Value::Number(on_doubles(op, self.number(&left)?, self.number(&right)?)),
            Operator::Union => {
                let mut items = [left.into_nodes()?, right.into_nodes()?].concat();
                self.spend(items.len())?;
                normalise(&mut items);
                Value::Nodes(items)
            }
        })
    }

    fn step<'a>(&mut self, from: &[Item<'a>], step: &'a Step) -> Option<Vec<Item<'a>>> {
        self.spend(1 + from.len())?;
        let (mut found, mut reached, mut distinct) = (Vec::new(), Vec::new(), from.len());
        for item in from {
            step.axis.walk(*item, &mut reached);
            self.spend(reached.len())?;
            reached.retain(|item| step.test.passes(*item, step.axis));
            reached = self.filter(reached, &step.predicates)?;
            found.append(&mut reached);
            // Axes overlap, and repeats must not pile up in memory.
            if found.len() > 2 * distinct {
                normalise(&mut found);
                distinct = distinct.max(found.len());
            }
        }
        normalise(&mut found);
        Some(found)
    }

    fn filter<'a>(&mut self, mut items: Vec<Item<'a>>, predicates: &'a [Term]) -> Option<Vec<Item<'a>>> {
        for predicate in predicates {
            self.spend(1)?;
            let (size, mut kept) = (items.len(), Vec::new());
            for (item, position) in items.into_iter().zip(1..) {
                let passes = match self.value(predicate, Focus { item, position, size })? {
                    Value::Number(number) => number == position as f64,
                    other => other.truth(),
                };
                kept.extend(passes.then_some(item));
            }
            items = kept;
        }
        Some(items)
    }

    /// XPath 1.0, section 3.4: a node-set passes if any of its nodes does.
    fn compare<'a>(&mut self, test: Comparison, left: &Value<'a>, right: &Value<'a>) -> Option<bool> {
        use Value::{Bool, Nodes, Text};
        let is_equality = matches!(test, Comparison::Equal | Comparison::NotEqual);
        let (left, right) = match (left, right) {
            (Bool(_), other) | (other, Bool(_)) if is_equality || matches!(other, Nodes(_)) => {
                (Operand::Bool(left.truth()), Operand::Bool(right.truth()))
            }
            (Nodes(items), _) => return self.any(items, |run, text| run.compare(test, text, right)),
            (_, Nodes(items)) => return self.any(items, |run, text| run.compare(test, left, text)),
            (Text(_), Text(_)) if is_equality => (Operand::Text(self.text(left)?), Operand::Text(self.text(right)?)),
            _ => (Operand::Double(self.number(left)?), Operand::Double(self.number(right)?)),
        };
        compare(test, Coercion::Strict, &left, &right)
    }

    fn any<'a>(&mut self, items: &[Item<'a>], passes: impl Fn(&mut Self, &Value<'a>) -> Option<bool>) -> Option<bool> {
        for item in items {
            let text = Value::Text(self.text_of(*item)?);
            if passes(self, &text)? {
                return Some(true);
            }
        }
        Some(false)
    }

    pub(super) fn text_of<'a>(&mut self, item: Item<'a>) -> Option<Cow<'a, str>> {
        item.texts().try_fold(Cow::Borrowed(""), |text, piece| self.spend(1 + piece.len()).map(|()| text + piece))
    }

    pub(super) fn text<'a>(&mut self, value: &Value<'a>) -> Option<Cow<'a, str>> {
        Some(match value {
            Value::Nodes(items) => return items.first().map_or(Some("".into()), |item| self.text_of(*item)),
            Value::Bool(truth) => truth.to_string().into(),
            // Adding zero drops the sign of a negative zero.
            Value::Number(number) => (number + 0.0).to_string().replace("inf", "Infinity").into(),
            Value::Text(text) => self.spend(text.len()).map(|()| text.clone())?,
        })
    }

    pub(super) fn number(&mut self, value: &Value<'_>) -> Option<f64> {
        Some(match value {
            Value::Number(number) => *number,
            Value::Bool(truth) => u8::from(*truth).into(),
            other => {
                let text = self.text(other)?;
                let is_plain = |text: &&str| text.bytes().all(|byte| byte.is_ascii_digit() || b"-.".contains(&byte));
                Some(text.trim_ascii()).filter(is_plain).and_then(|text| text.parse().ok()).unwrap_or(f64::NAN)
            }
        })
    }
}

fn normalise(items: &mut Vec<Item<'_>>) {
    items.sort_by_key(Item::document_order);
    items.dedup_by_key(|item| item.document_order());
}
