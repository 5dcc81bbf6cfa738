//! The Extended Trader Constraint Language of CORBA's Notification Service (1.1, 2.4). `docs/corba-filters.md`
//! describes it.
//!
//! Each path in a constraint becomes a numbered query, which the engine reads as a slot.

mod lexer;
mod parser;

use crate::operators::compare;
use crate::tree::{Coercion, Comparison, Expr};
use crate::{Document, Fields, Header, Operand, SelectorError};

/// From a value to one of its parts.
#[derive(Debug, Clone, PartialEq)]
pub enum Step {
    /// `.name`
    Member(Box<str>),
    /// `.3`
    Position(usize),
    /// `[3]`
    Element(usize),
    /// `(name)`, in a list of names and values.
    Named(Box<str>),
    /// `.(label)`, in a union.
    Case(Label),
    Length,
    Discriminator,
    TypeId,
    RepositoryId,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Label {
    Default,
    Number(i64),
    /// An enumerator or a character.
    Text(Box<str>),
}

pub trait Event {
    type Part<'e>: Part<'e>
    where
        Self: 'e;

    /// What `$` may stand for. A path takes the first in which it is found.
    fn roots(&self) -> impl Iterator<Item = Self::Part<'_>>;

    /// `$name`
    fn variable(&self, name: &str) -> Option<Self::Part<'_>>;
}

/// Some value in an event.
pub trait Part<'e>: Sized {
    fn step(&self, step: &Step) -> Option<Self>;

    /// An enumerator is its name, and what has parts is opaque.
    fn value(&self) -> Operand<'e>;

    /// If it is of an enum: the number of the named enumerator, or else its own.
    fn ordinal(&self, enumerator: Option<&str>) -> Option<u32>;

    /// If it is a union: whether it holds its default member.
    fn holds_default(&self) -> Option<bool>;

    /// If it is a sequence or an array: whether an element passes the test.
    fn any_element(&self, test: &mut dyn FnMut(Self) -> bool) -> Option<bool>;
}

#[derive(Debug, Clone)]
struct Path {
    variable: Option<Box<str>>,
    steps: Vec<Step>,
}

#[derive(Debug)]
struct Query {
    path: Path,
    ask: Ask,
}

#[derive(Debug)]
enum Ask {
    Value,
    /// As `Value`, but an enumerator is its number.
    Ordered,
    /// A name without `$`: a variable if there is one, and else an enumerator.
    Word,
    /// The number of this enumerator in the enum at the path. If that is no enum, what the slot gives.
    Enumerator(Box<str>, Box<Expr>),
    Exists,
    HoldsDefault,
    Contains(Box<Expr>),
}

#[derive(Debug)]
pub struct Constraint {
    tree: Expr,
    queries: Vec<Query>,
}

impl Constraint {
    /// An empty one is always met.
    pub fn parse(text: &str) -> Result<Self, SelectorError> {
        parser::parse(text)
    }

    /// A part that is missing, or a value of the wrong type, makes the whole constraint fail when it is reached.
    pub fn is_met_by(&self, event: &impl Event) -> bool {
        self.tree.truth(&Answers { queries: &self.queries, event }) == Some(true)
    }
}

struct Answers<'a, E> {
    queries: &'a [Query],
    event: &'a E,
}

impl<E: Event> Answers<'_, E> {
    fn find(&self, Path { variable, steps }: &Path) -> Option<E::Part<'_>> {
        let follow = |start| steps.iter().try_fold(start, |part: E::Part<'_>, step| part.step(step));
        match variable {
            Some(name) => follow(self.event.variable(name)?),
            None => self.event.roots().find_map(follow),
        }
    }
}

fn ordered<'e>(part: &impl Part<'e>) -> Operand<'e> {
    part.ordinal(None).map_or_else(|| part.value(), |ordinal| Operand::Long(ordinal.into()))
}

impl<E: Event> Fields for Answers<'_, E> {
    fn slot(&self, slot: usize) -> Operand<'_> {
        let Query { path, ask } = &self.queries[slot];
        match (ask, self.find(path)) {
            (Ask::Exists, found) => found.is_some().into(),
            (Ask::Word, None) => path.variable.as_deref().into(),
            (_, None) => Operand::Null,
            (Ask::Value | Ask::Word, Some(part)) => part.value(),
            (Ask::Ordered, Some(part)) => ordered(&part),
            (Ask::Enumerator(name, otherwise), Some(part)) => match part.ordinal(Some(name)) {
                Some(ordinal) => Operand::Long(ordinal.into()),
                None => otherwise.value(self),
            },
            (Ask::HoldsDefault, Some(part)) => part.holds_default().into(),
            (Ask::Contains(wanted), Some(part)) => match wanted.value(self) {
                Operand::Null => Operand::Null,
                wanted => {
                    let is_text = matches!(wanted, Operand::Text(_));
                    let mut is_it = |element: E::Part<'_>| {
                        let value = if is_text { element.value() } else { ordered(&element) };
                        compare(Comparison::Equal, Coercion::Typed, &wanted, &value) == Some(true)
                    };
                    part.any_element(&mut is_it).into()
                }
            },
        }
    }

    fn header(&self, _: Header) -> Operand<'_> {
        Operand::Null
    }

    fn property(&self, _: &str) -> Operand<'_> {
        Operand::Null
    }

    fn body(&self) -> Document<'_> {
        Document::None
    }
}
