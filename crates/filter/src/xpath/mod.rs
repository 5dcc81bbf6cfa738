//! XPath 1.0 for `XPATH '..'`, without variables or the namespace axis.
//!
//! It is written here because a filter runs inside the broker: evaluation must be bounded in work and depth, and a
//! compiled expression must be shared between threads.

mod eval;
mod library;
mod nodes;
mod parser;

use crate::content::xml;
use crate::tree::{Arithmetic, Comparison};
use crate::{Cause, Document};
use library::Function;
use nodes::{Axis, Test};

#[derive(Debug)]
pub(crate) struct XPath(Term);

impl XPath {
    pub(crate) fn new(text: &str) -> Result<Self, Cause> {
        parser::parse(text).map(Self).map_err(Cause::BadXPath)
    }

    /// False for a body that is not XML, as in ActiveMQ. Unknown if the evaluation runs out of work.
    pub(crate) fn truth(&self, body: Document<'_>) -> Option<bool> {
        let Document::Text(text) = body else { return Some(false) };
        xml::parse(text).map_or(Some(false), |document| eval::truth(&self.0, &document))
    }
}

#[derive(Debug)]
enum Term {
    Text(String),
    Number(f64),
    Root,
    Current,
    Negate(Box<Term>),
    /// Operators of one precedence, applied from the left.
    Chain(Box<Term>, Vec<(Operator, Term)>),
    Call(Function, Vec<Term>),
    Filter(Box<Term>, Vec<Term>),
    Path(Box<Term>, Vec<Step>),
}

#[derive(Debug, Clone, Copy)]
enum Operator {
    Or,
    And,
    Compare(Comparison),
    Calculate(Arithmetic),
    Union,
}

#[derive(Debug)]
struct Step {
    axis: Axis,
    test: Test,
    predicates: Vec<Term>,
}
