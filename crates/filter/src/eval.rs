//! Evaluates a tree against a message, in SQL's three-valued logic.

use crate::operators::{calculate, compare, negate};
use crate::tree::{Comparison, Expr, Field};
use crate::{Fields, Header, Operand, content};

impl Field {
    #[inline]
    pub(crate) fn read<'a>(&self, fields: &'a dyn Fields) -> Operand<'a> {
        match self {
            Self::Property(name) => fields.property(name),
            Self::Header(header) => match fields.header(*header) {
                Operand::Null if *header == Header::UserId => fields.property("JMSXUserID"),
                value => value,
            },
            Self::Body(path) => content::field(fields.body(), path),
            Self::Slot(slot) => fields.slot(*slot),
        }
    }
}

impl Expr {
    /// `None` is "unknown".
    pub(crate) fn truth(&self, fields: &dyn Fields) -> Option<bool> {
        match self {
            Self::Not(inner) => inner.truth(fields).map(|truth| !truth),
            Self::All(terms) => settle(false, terms.iter().map(|term| term.truth(fields))),
            Self::Any(terms) => settle(true, terms.iter().map(|term| term.truth(fields))),
            Self::InTurn { decisive, terms } => {
                let truth =
                    |term: &Self| if let Operand::Bool(truth) = term.value(fields) { Some(truth) } else { None };
                terms.iter().map(truth).find(|truth| *truth != Some(!decisive)).unwrap_or(Some(!decisive))
            }
            Self::Substring(operands) => match operands.each_ref().map(|operand| operand.value(fields)) {
                [Operand::Text(part), Operand::Text(whole)] => Some(whole.contains(&*part)),
                _ => None,
            },
            Self::IsNull(inner) => Some(matches!(inner.value(fields), Operand::Null)),
            Self::Compare(comparison, coercion, operands) => {
                compare(*comparison, *coercion, &operands[0].value(fields), &operands[1].value(fields))
            }
            Self::Between { negated, coercion, operands } => {
                let [value, bounds @ ..] = &**operands;
                let value = value.value(fields);
                let tests = match negated {
                    false => [Comparison::GreaterOrEqual, Comparison::LessOrEqual],
                    true => [Comparison::Less, Comparison::Greater],
                };
                let test = |(test, bound): (_, &Self)| compare(test, *coercion, &value, &bound.value(fields));
                settle(*negated, tests.into_iter().zip(bounds).map(test))
            }
            Self::In(inner, set) => match inner.value(fields) {
                Operand::Text(text) => Some(set.contains(&*text)),
                _ => None,
            },
            Self::Like(inner, like) => match inner.value(fields) {
                Operand::Text(text) => Some(like.matches(&text)),
                Operand::Null => None,
                _ => Some(false),
            },
            Self::XPath(xpath) => xpath.truth(fields.body()),
            _ => match self.value(fields) {
                Operand::Null => None,
                value => Some(value == Operand::Bool(true)),
            },
        }
    }

    pub(crate) fn value<'a>(&'a self, fields: &'a dyn Fields) -> Operand<'a> {
        match self {
            Self::Constant(value) => value.borrowed(),
            Self::Field(field) => field.read(fields),
            Self::Latest(slot, inner) => fields.latest(*slot).map(|latest| inner.value(latest)).into(),
            Self::Negate(coercion, inner) => negate(*coercion, &inner.value(fields)),
            Self::Arithmetic(coercion, first, rest) => rest
                .iter()
                .fold(first.value(fields), |left, (op, right)| calculate(*op, *coercion, left, &right.value(fields))),
            Self::Call(call) => call.value(fields),
            _ => self.truth(fields).into(),
        }
    }
}

/// OR when `decisive` is true, AND when it is false. Stops at the first decisive term.
#[inline]
fn settle(decisive: bool, terms: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    let mut outcome = Some(!decisive);
    for term in terms {
        match term {
            Some(truth) if truth == decisive => return term,
            Some(_) => {}
            None => outcome = None,
        }
    }
    outcome
}
