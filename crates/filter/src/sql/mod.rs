//! The syntax of DDS filters and queries (DDS 1.4, annex B). Unlike a selector, it is checked against a type.

mod binding;
mod lexer;
mod parser;
mod patterns;
mod select;

use std::cmp::Ordering;

pub use self::select::{Located, Select, Selected};
use crate::operators::compare;
use crate::tree::{Coercion, Comparison, Expr};
use crate::{Document, Fields, Header, Operand};

/// An expression travels in a discovery parameter, which cannot be longer.
const LENGTH_BYTES_MAX: usize = 1 << 16;

/// What a field holds, which decides how the value that it is compared with is read.
#[derive(Clone, Debug, PartialEq)]
pub enum FieldKind {
    Boolean,
    /// Any number but a `Float`.
    Number,
    /// Of 32 bits. A constant is rounded to the same precision, so that `x = 0.1` can be true.
    Float,
    /// A record gives it as its code.
    Char,
    Text,
    /// The names and values. A record gives the value.
    Enumeration(Vec<(String, i32)>),
}

/// The type that an expression is about.
pub trait Schema {
    /// Finds a path such as `a.b[2].c`, or says why there is no such field. Called once for each different path. The
    /// fields that are found are numbered from 0, in the order of the calls.
    fn field(&mut self, path: &str) -> Result<FieldKind, String>;
}

/// One value of the type.
pub trait Record {
    /// The field with that number. Null if it is absent.
    fn field(&self, slot: usize) -> Operand<'_>;
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("invalid filter at character {position}: {cause}")]
pub struct SqlError {
    /// Counts characters from 1.
    pub position: usize,
    pub cause: String,
}

/// An error whose position is still an offset in bytes.
struct Fault {
    offset: usize,
    cause: String,
}

type Parsed<T> = Result<T, Fault>;

fn fail<T>(offset: usize, cause: impl Into<String>) -> Parsed<T> {
    Err(Fault { offset, cause: cause.into() })
}

#[derive(Debug)]
struct SortKey {
    slot: usize,
    is_descending: bool,
}

/// A compiled filter or query, with its parameters filled in.
#[derive(Debug)]
pub struct Query {
    condition: Expr,
    order: Vec<SortKey>,
}

impl Query {
    /// A blank expression matches every record.
    pub fn compile(expression: &str, parameters: &[String], schema: &mut dyn Schema) -> Result<Self, SqlError> {
        let parsed = match expression.len() {
            ..=LENGTH_BYTES_MAX => parser::parse(expression, parameters, schema),
            _ => fail(LENGTH_BYTES_MAX, format!("it has more than {LENGTH_BYTES_MAX} bytes")),
        };
        parsed.map_err(|Fault { offset, cause }| SqlError {
            position: expression.char_indices().take_while(|(at, _)| *at < offset).count() + 1,
            cause,
        })
    }

    pub fn matches(&self, record: &impl Record) -> bool {
        self.condition.truth(&Slots(record)) == Some(true)
    }

    /// Whether there is an `ORDER BY`.
    pub fn is_ordered(&self) -> bool {
        !self.order.is_empty()
    }

    /// A total order. Ascending, absent fields come first and NaN last.
    pub fn compare(&self, a: &impl Record, b: &impl Record) -> Ordering {
        let orders = self.order.iter().map(|key| {
            let order = order(&a.field(key.slot), &b.field(key.slot));
            if key.is_descending { order.reverse() } else { order }
        });
        orders.into_iter().find(|order| order.is_ne()).unwrap_or(Ordering::Equal)
    }
}

fn order(a: &Operand<'_>, b: &Operand<'_>) -> Ordering {
    let rank = |value: &Operand<'_>| match value {
        Operand::Null => 0,
        Operand::Double(number) if number.is_nan() => 2,
        Operand::Float(number) if number.is_nan() => 2,
        _ => 1,
    };
    let is_less = |a, b| compare(Comparison::Less, Coercion::Strict, a, b) == Some(true);
    rank(a).cmp(&rank(b)).then_with(|| is_less(b, a).cmp(&is_less(a, b)))
}

/// A record, as the engine sees it.
struct Slots<'a, R>(&'a R);

impl<R: Record> Fields for Slots<'_, R> {
    fn header(&self, _: Header) -> Operand<'_> {
        Operand::Null
    }

    fn property(&self, _: &str) -> Operand<'_> {
        Operand::Null
    }

    fn body(&self) -> Document<'_> {
        Document::None
    }

    fn slot(&self, slot: usize) -> Operand<'_> {
        self.0.field(slot)
    }
}
