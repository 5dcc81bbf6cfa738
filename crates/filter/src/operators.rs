//! Comparison and arithmetic on values, with Java's numeric promotion.

use std::borrow::Cow;
use std::cmp::Ordering;

use crate::Operand::{self, Bool, Double, Float, Huge, Long, Null, Opaque, Text};
use crate::tree::{Arithmetic, Coercion, Comparison};

/// A longer result of `+` or REPLACE is unknown, so that a short selector cannot multiply a text without bound.
pub(crate) const BUILT_TEXT_BYTES_MAX: usize = 1 << 20;

#[inline]
pub(crate) fn compare(test: Comparison, coercion: Coercion, left: &Operand<'_>, right: &Operand<'_>) -> Option<bool> {
    let order = match (left, right) {
        (Null, _) | (_, Null) => return None,
        (Text(left), Text(right)) if matches!(test, Comparison::Equal | Comparison::NotEqual) => {
            return Some((left == right) == (test == Comparison::Equal));
        }
        (Text(a), Text(b)) => match both_numbers(coercion, left, right) {
            Some((left, right)) => order_numbers(&left, &right),
            None => Some(a.encode_utf16().cmp(b.encode_utf16())),
        },
        _ if coercion == Coercion::Typed => order_typed(left, right)?,
        (Text(text), other) if coercion != Coercion::Strict => {
            return compare_converted(test, &convert(text, other), other);
        }
        (other, Text(text)) if coercion != Coercion::Strict => {
            return compare_converted(test, other, &convert(text, other));
        }
        (Bool(left), Bool(right)) => Some(left.cmp(right)),
        (Long(_) | Float(_) | Double(_), Long(_) | Float(_) | Double(_)) => order_numbers(left, right),
        (Huge(left), _) => order_huge(*left, right),
        (_, Huge(right)) => order_huge(*right, left).map(Ordering::reverse),
        // JMS makes every comparison of unlike types false, even `<>`.
        _ => return Some(test == Comparison::NotEqual && coercion != Coercion::Strict),
    };
    Some(match test {
        Comparison::Equal => order == Some(Ordering::Equal),
        Comparison::NotEqual => order != Some(Ordering::Equal),
        Comparison::Less => order.is_some_and(Ordering::is_lt),
        Comparison::LessOrEqual => order.is_some_and(Ordering::is_le),
        Comparison::Greater => order.is_some_and(Ordering::is_gt),
        Comparison::GreaterOrEqual => order.is_some_and(Ordering::is_ge),
    })
}

#[inline(never)]
fn compare_converted(test: Comparison, left: &Operand<'_>, right: &Operand<'_>) -> Option<bool> {
    compare(test, Coercion::Strings, left, right)
}

/// `None` unless both are numbers. A float is compared at its own precision, or it could never equal `0.1`.
#[inline(never)]
fn order_typed(left: &Operand<'_>, right: &Operand<'_>) -> Option<Option<Ordering>> {
    Some(match (whole(left).zip(whole(right)), real(left)?, real(right)?) {
        (Some((a, b)), ..) => Some(a.cmp(&b)),
        (_, a, b) if matches!((left, right), (Float(_), _) | (_, Float(_))) => (a as f32).partial_cmp(&(b as f32)),
        (_, a, b) => a.partial_cmp(&b),
    })
}

fn whole(value: &Operand<'_>) -> Option<i128> {
    match *value {
        Bool(truth) => Some(truth.into()),
        Long(number) => Some(number.into()),
        Huge(number) => Some(number.into()),
        _ => None,
    }
}

fn real(value: &Operand<'_>) -> Option<f64> {
    to_double(value).or_else(|| Some(whole(value)? as f64))
}

/// Whole numbers stay whole, also in a division. A result beyond 64 bits becomes a double.
#[inline(never)]
fn calculate_typed(op: Arithmetic, left: &Operand<'_>, right: &Operand<'_>) -> Option<Operand<'static>> {
    let approximate = on_doubles(op, real(left)?, real(right)?);
    let exact = whole(left).zip(whole(right)).map(|(a, b)| match op {
        Arithmetic::Add => a.checked_add(b),
        Arithmetic::Subtract => a.checked_sub(b),
        Arithmetic::Multiply => a.checked_mul(b),
        Arithmetic::Divide => a.checked_div(b),
        Arithmetic::Remainder => a.checked_rem(b),
    });
    match exact.flatten().map(|exact| (i64::try_from(exact), u64::try_from(exact))) {
        Some((Ok(number), _)) => Some(Long(number)),
        Some((_, Ok(number))) => Some(Huge(number)),
        _ if !approximate.is_finite() => None,
        _ if matches!((left, right), (Float(_), _) | (_, Float(_))) => Some(Float(approximate as f32)),
        _ => Some(Double(approximate)),
    }
}

/// Reads text as the type of `other`.
fn convert(text: &str, other: &Operand<'_>) -> Operand<'static> {
    match (other, parse_number(text)) {
        (Bool(_), _) => Bool(parse_bool(text)),
        (Float(_), Some(Double(number))) => Float(number as f32),
        (_, number) => number.unwrap_or(Opaque),
    }
}

pub(crate) fn parse_bool(text: &str) -> bool {
    text.eq_ignore_ascii_case("true")
}

/// Gives a `Long` or a finite `Double`.
pub(crate) fn parse_number(text: &str) -> Option<Operand<'static>> {
    let text = text.trim_ascii();
    text.parse().map(Long).ok().or_else(|| text.parse().ok().filter(|number: &f64| number.is_finite()).map(Double))
}

pub(crate) fn to_double(value: &Operand<'_>) -> Option<f64> {
    match *value {
        Long(number) => Some(number as f64),
        Float(number) => Some(number.into()),
        Double(number) => Some(number),
        _ => None,
    }
}

#[inline]
fn order_numbers(left: &Operand<'_>, right: &Operand<'_>) -> Option<Ordering> {
    match (left, right) {
        (Long(left), Long(right)) => Some(left.cmp(right)),
        (Long(left), Float(right)) => (*left as f32).partial_cmp(right),
        (Float(left), Long(right)) => left.partial_cmp(&(*right as f32)),
        _ => to_double(left)?.partial_cmp(&to_double(right)?),
    }
}

#[cold]
fn order_huge(huge: u64, other: &Operand<'_>) -> Option<Ordering> {
    match other {
        Huge(other) => Some(huge.cmp(other)),
        Long(_) => Some(Ordering::Greater),
        _ => (huge as f64).partial_cmp(&to_double(other)?),
    }
}

fn number(coercion: Coercion, value: &Operand<'_>) -> Option<Operand<'static>> {
    match value {
        Long(_) | Float(_) | Double(_) => Some(value.clone().into_owned()),
        Text(text) if coercion != Coercion::Strict => parse_number(text),
        _ => None,
    }
}

fn both_numbers(
    coercion: Coercion,
    left: &Operand<'_>,
    right: &Operand<'_>,
) -> Option<(Operand<'static>, Operand<'static>)> {
    if coercion == Coercion::Content { number(coercion, left).zip(number(coercion, right)) } else { None }
}

pub(crate) fn negate(coercion: Coercion, value: &Operand<'_>) -> Operand<'static> {
    match number(coercion, value) {
        Some(Long(number)) => Long(number.wrapping_neg()),
        Some(Float(number)) => Float(-number),
        Some(Double(number)) => Double(-number),
        _ => Null,
    }
}

/// Arithmetic on what is not a number is unknown, except that `+` appends anything to a text.
pub(crate) fn calculate<'a>(op: Arithmetic, coercion: Coercion, left: Operand<'a>, right: &Operand<'_>) -> Operand<'a> {
    if coercion == Coercion::Typed {
        return calculate_typed(op, &left, right).into();
    }
    let joins = op == Arithmetic::Add && matches!(left, Text(_)) && both_numbers(coercion, &left, right).is_none();
    match left {
        Text(text) if joins => match to_text(right.borrowed()) {
            Some(tail) if text.len() + tail.len() <= BUILT_TEXT_BYTES_MAX => (text.into_owned() + &tail).into(),
            _ => Null,
        },
        left => number(coercion, &left).zip(number(coercion, right)).and_then(|(a, b)| on_numbers(op, &a, &b)).into(),
    }
}

fn on_numbers(op: Arithmetic, left: &Operand<'_>, right: &Operand<'_>) -> Option<Operand<'static>> {
    if let (&Long(left), &Long(right)) = (left, right) {
        match op {
            Arithmetic::Add => return Some(Long(left.wrapping_add(right))),
            Arithmetic::Subtract => return Some(Long(left.wrapping_sub(right))),
            Arithmetic::Multiply => return Some(Long(left.wrapping_mul(right))),
            Arithmetic::Remainder if right != 0 => return Some(Long(left.wrapping_rem(right))),
            // As in ActiveMQ, 5/2 is 2.5.
            Arithmetic::Divide | Arithmetic::Remainder => {}
        }
    }
    Some(Double(on_doubles(op, to_double(left)?, to_double(right)?)))
}

pub(crate) fn on_doubles(op: Arithmetic, left: f64, right: f64) -> f64 {
    match op {
        Arithmetic::Add => left + right,
        Arithmetic::Subtract => left - right,
        Arithmetic::Multiply => left * right,
        Arithmetic::Divide => left / right,
        Arithmetic::Remainder => left % right,
    }
}

/// The value as Java's `toString` gives it.
pub(crate) fn to_text(value: Operand<'_>) -> Option<Cow<'_, str>> {
    Some(match value {
        Null | Opaque => return None,
        Text(text) => text,
        Bool(value) => if value { "true" } else { "false" }.into(),
        Long(number) => number.to_string().into(),
        Huge(number) => number.to_string().into(),
        Float(number) => java_notation(format!("{number:?}"), &format!("{number:e}")).into(),
        Double(number) => java_notation(format!("{number:?}"), &format!("{number:e}")).into(),
    })
}

fn java_notation(plain: String, scientific: &str) -> String {
    match scientific.split_once('e') {
        None => plain.replace("inf", "Infinity"),
        Some((_, exponent)) if matches!(exponent.parse(), Ok(-3..7)) => plain,
        Some((digits, exponent)) => format!("{digits}{}E{exponent}", if digits.contains('.') { "" } else { ".0" }),
    }
}
