//! Works out what must hold of single fields for an expression to be true.

use super::intervals::Interval;
use crate::Operand;
use crate::operators::{parse_bool, parse_number, to_double};
use crate::tree::{Coercion, Comparison, Expr, Field};

#[derive(Debug)]
pub(super) enum Condition {
    Text(Box<str>),
    Prefix(Box<str>),
    /// The field is this boolean, or text that reads as it.
    Bool(bool),
    /// The field is this boolean and not text. Every text but "true" converts to false, so `Bool` would crowd them.
    TypedBool(bool),
    /// The field is a number within the interval, or text that reads as one.
    Number(Interval),
    Present,
}

impl Condition {
    /// A guess at how often it holds, against 1 for an equality.
    fn breadth(&self) -> usize {
        match self {
            Self::TypedBool(_) => 0,
            Self::Text(_) => 1,
            Self::Number(interval) if interval.is_point() => 1,
            Self::Prefix(_) => 4,
            Self::Number(interval) if interval.is_bounded() => 8,
            Self::Number(_) | Self::Bool(_) => 64,
            Self::Present => 256,
        }
    }
}

type Guard = Vec<(Field, Condition)>;
/// How many selectors are already filed under a condition.
type Crowd<'a> = &'a dyn Fn(&Field, &Condition) -> usize;

/// Conditions of which at least one holds whenever `expr` is true.
pub(super) fn guard(expr: &Expr, crowd: Crowd<'_>) -> Option<Guard> {
    let on = |field: &Field, conditions: Vec<Condition>| conditions.into_iter().map(|at| (field.clone(), at)).collect();
    if let Some((field, interval)) = interval(expr) {
        return Some(on(field, vec![Condition::Number(interval)]));
    }
    match expr {
        Expr::Any(terms) => terms.iter().try_fold(Vec::new(), |mut all, term| {
            all.extend(guard(term, crowd)?);
            Some(all)
        }),
        Expr::All(terms) => best_of(terms, crowd),
        Expr::Field(field) => Some(on(field, vec![Condition::TypedBool(true)])),
        Expr::In(inner, set) => Some(on(field(inner)?, set.iter().cloned().map(Condition::Text).collect())),
        Expr::Like(inner, like) => Some(on(field(inner)?, vec![Condition::Prefix(like.prefix().into())])),
        Expr::Not(inner) => match &**inner {
            Expr::IsNull(inner) => Some(on(field(inner)?, vec![Condition::Present])),
            _ => None,
        },
        Expr::Compare(Comparison::Equal, coercion, operands) => match &**operands {
            [Expr::Field(field), Expr::Constant(value)] | [Expr::Constant(value), Expr::Field(field)] => {
                Some(on(field, equal_to(value, *coercion)?))
            }
            _ => None,
        },
        _ => None,
    }
}

/// Any term of an AND can guard it. Choosing the least crowded keeps `kind = 'quote' AND symbol = ..` spread out.
fn best_of(terms: &[Expr], crowd: Crowd<'_>) -> Option<Guard> {
    let (mut ranges, mut guards) = (Vec::<(&Field, Interval)>::new(), Vec::new());
    for term in terms {
        let Some((field, range)) = interval(term) else {
            guards.extend(guard(term, crowd));
            continue;
        };
        // The two bounds of a range are seldom far apart, and a short search keeps a long AND linear.
        match ranges.iter_mut().rev().take(8).find(|(known, _)| *known == field) {
            Some((_, known)) => *known = known.intersect(range),
            None => ranges.push((field, range)),
        }
    }
    guards.extend(ranges.into_iter().map(|(field, range)| vec![(field.clone(), Condition::Number(range))]));
    let cost = |(field, condition): &(Field, Condition)| match condition {
        // Alone, as in `urgent AND ..`, it is as broad as any boolean.
        Condition::TypedBool(true) => Condition::Bool(true).breadth() * (1 + crowd(field, condition)),
        _ => condition.breadth() * (1 + crowd(field, condition)),
    };
    guards.into_iter().min_by_key(|guard| guard.iter().map(cost).sum::<usize>())
}

fn field(expr: &Expr) -> Option<&Field> {
    if let Expr::Field(field) = expr { Some(field) } else { None }
}

fn equal_to(value: &Operand<'_>, coercion: Coercion) -> Option<Vec<Condition>> {
    let text = match value {
        Operand::Bool(truth) => return Some(vec![Condition::Bool(*truth)]),
        Operand::Text(text) => &**text,
        _ => return None,
    };
    let mut conditions = vec![Condition::Text(text.into())];
    if coercion != Coercion::Strict {
        conditions.push(Condition::TypedBool(parse_bool(text)));
        if let Some(number) = parse_number(text).as_ref().and_then(to_double) {
            // Beside a float, the text is read as a float.
            conditions.extend([number, (number as f32).into()].map(|at| Condition::Number(Interval::new(at, at))));
        }
    }
    Some(conditions)
}

/// The closed interval in which a comparison with constants confines a field.
fn interval(expr: &Expr) -> Option<(&Field, Interval)> {
    // A float constant would round the field before comparing, so it gives no bound.
    let bound = |expr: &Expr| match expr {
        Expr::Constant(value @ (Operand::Long(_) | Operand::Double(_))) => to_double(value),
        _ => None,
    };
    match expr {
        Expr::Between { negated: false, operands, .. } => {
            let [value, low, high] = &**operands;
            Some((field(value)?, Interval::new(bound(low)?, bound(high)?)))
        }
        Expr::Compare(test, _, operands) => {
            let (field, bound, is_on_left) = match &**operands {
                [Expr::Field(field), other] => (field, bound(other)?, true),
                [other, Expr::Field(field)] => (field, bound(other)?, false),
                _ => return None,
            };
            let (low, high) = match (test, matches!(test, Comparison::Less | Comparison::LessOrEqual) == is_on_left) {
                (Comparison::NotEqual, _) => return None,
                (Comparison::Equal, _) => (bound, bound),
                (_, true) => (f64::NEG_INFINITY, bound),
                (_, false) => (bound, f64::INFINITY),
            };
            Some((field, Interval::new(low, high)))
        }
        _ => None,
    }
}
