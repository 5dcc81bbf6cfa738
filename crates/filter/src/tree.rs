//! The compiled form of an expression, which knows nothing of the syntax that it came from.

use std::collections::HashSet;

use crate::functions::Call;
use crate::like::Like;
use crate::xpath::XPath;
use crate::{Header, Operand};

#[derive(Debug)]
pub(crate) enum Expr {
    Constant(Operand<'static>),
    Field(Field),
    /// The expression's value in the latest message that matched the watch.
    Latest(usize, Box<Expr>),
    Not(Box<Expr>),
    All(Vec<Expr>),
    Any(Vec<Expr>),
    /// OR if `decisive`, else AND. Unlike `Any` and `All`, it ends as unknown at the first term that is no truth value.
    InTurn {
        decisive: bool,
        terms: Vec<Expr>,
    },
    /// Whether the first text is part of the second.
    Substring(Box<[Expr; 2]>),
    IsNull(Box<Expr>),
    Compare(Comparison, Coercion, Box<[Expr; 2]>),
    /// The value, then the bounds. When negated it is `value < low OR value > high`.
    Between {
        negated: bool,
        coercion: Coercion,
        operands: Box<[Expr; 3]>,
    },
    In(Box<Expr>, Box<TextSet>),
    Like(Box<Expr>, Box<Like>),
    Negate(Coercion, Box<Expr>),
    /// A chain of one precedence, applied from the left.
    Arithmetic(Coercion, Box<Expr>, Vec<(Arithmetic, Expr)>),
    Call(Box<Call>),
    XPath(Box<XPath>),
}

pub(crate) type TextSet = HashSet<Box<str>>;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Field {
    Header(Header),
    Property(Box<str>),
    Body(Box<[Box<str>]>),
    /// A field of a known type, numbered when the expression was compiled.
    Slot(usize),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

/// When text may stand for a number or a boolean.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Coercion {
    /// Never, as JMS demands.
    Strict,
    /// Where it meets one. STOMP needs this, since its headers have no types.
    Strings,
    /// Also where two texts that both hold numbers are added or ordered, since XML has no types either.
    Content,
    /// Never, and unlike types are unknown. Numbers behave as in C, with a boolean as 0 or 1. This is CORBA's way.
    Typed,
}

impl Expr {
    pub(crate) fn negated(self) -> Self {
        Self::Not(Box::new(self))
    }

    /// Whether the value comes straight from a body.
    pub(crate) fn is_content(&self) -> bool {
        match self {
            Self::Field(field) => matches!(field, Field::Body(_)),
            Self::Latest(_, inner) => inner.is_content(),
            _ => false,
        }
    }

    /// Whether the value is a truth value for every message.
    pub(crate) fn is_predicate(&self) -> bool {
        match self {
            Self::Constant(value) => matches!(value, Operand::Bool(_) | Operand::Null),
            Self::Field(_) | Self::Negate(..) | Self::Arithmetic(..) => false,
            Self::Latest(_, inner) => inner.is_predicate(),
            Self::Call(call) => call.is_predicate(),
            _ => true,
        }
    }

    /// Whether the value can be a truth value for some message.
    pub(crate) fn may_be_predicate(&self) -> bool {
        match self {
            Self::Field(_) => true,
            Self::Latest(_, inner) => inner.may_be_predicate(),
            other => other.is_predicate(),
        }
    }
}
