//! TypeCodes (9.3.5.1). The types that one mentions form a graph, in which they refer to each other by number, so a
//! type may contain itself.

mod build;
mod read;
mod write;

use std::fmt;
use std::sync::{Arc, OnceLock};

pub use build::TypeCodeBuilder;

/// `TCKind`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[rustfmt::skip]
pub enum Kind {
    Null, Void, Short, Long, UShort, ULong, Float, Double, Boolean, Char, Octet, Any, TypeCode, Principal, Objref,
    Struct, Union, Enum, String, Sequence, Array, Alias, Except, LongLong, ULongLong, LongDouble, WChar, WString,
    Fixed, Value, ValueBox, Native, AbstractInterface, LocalInterface, Component, Home, Event,
}

#[rustfmt::skip]
const KINDS: [Kind; 37] = {
    use Kind::*;
    [
        Null, Void, Short, Long, UShort, ULong, Float, Double, Boolean, Char, Octet, Any, TypeCode, Principal, Objref,
        Struct, Union, Enum, String, Sequence, Array, Alias, Except, LongLong, ULongLong, LongDouble, WChar, WString,
        Fixed, Value, ValueBox, Native, AbstractInterface, LocalInterface, Component, Home, Event,
    ]
};

impl Kind {
    /// The size of a value that is the same in every syntax, but for its byte order.
    pub(crate) fn width(self) -> Option<usize> {
        match self {
            Self::Boolean | Self::Char | Self::Octet => Some(1),
            Self::Short | Self::UShort => Some(2),
            Self::Long | Self::ULong | Self::Float => Some(4),
            Self::LongLong | Self::ULongLong | Self::Double => Some(8),
            Self::LongDouble => Some(16),
            _ => None,
        }
    }

    /// Whether its parameters are in an encapsulation.
    fn is_complex(self) -> bool {
        self.is_named() || matches!(self, Self::Sequence | Self::Array)
    }

    fn is_named(self) -> bool {
        use Kind::*;
        matches!(self, Objref | Struct | Union | Enum | Alias | Except) || self as u32 >= Value as u32
    }
}

/// A type's place in its graph. Those without parameters have the number of their kind, and are in every graph.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct TypeNumber(u32);

impl TypeNumber {
    /// A kind that needs no parameters. Strings are unbounded.
    pub const fn of(kind: Kind) -> Self {
        Self(kind as u32)
    }

    fn index(self) -> Option<usize> {
        (self.0 as usize).checked_sub(KINDS.len())
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Node {
    pub kind: Kind,
    pub id: String,
    pub name: String,
    /// A string's or sequence's bound, an array's length, or a fixed-point number's digits.
    pub length: u32,
    /// A fixed-point number's scale, or a value type's modifier.
    pub modifier: i16,
    /// What is aliased, boxed or collected; a union's discriminator; a value type's base.
    pub content: TypeNumber,
    pub members: Vec<Member>,
    /// A union's labels in ascending order, each with its member.
    labels: Vec<(i64, usize)>,
    pub default_member: Option<usize>,
}

#[derive(Debug, Clone)]
pub(crate) struct Member {
    pub name: String,
    pub ty: TypeNumber,
    /// A label in a union, and the visibility in a value type.
    pub label: i64,
}

impl Node {
    const fn bare(kind: Kind) -> Self {
        Self {
            kind,
            id: String::new(),
            name: String::new(),
            length: 0,
            modifier: 0,
            content: TypeNumber::of(Kind::Null),
            members: Vec::new(),
            labels: Vec::new(),
            default_member: None,
        }
    }

    fn sort_labels(&mut self) {
        let labelled = self.members.iter().enumerate().filter(|(index, _)| Some(*index) != self.default_member);
        self.labels = labelled.map(|(index, member)| (member.label, index)).collect();
        self.labels.sort_unstable();
    }

    /// The member of a union that has this very label.
    pub fn labelled(&self, label: i64) -> Option<&Member> {
        let found = self.labels.binary_search_by_key(&label, |(label, _)| *label).ok()?;
        Some(&self.members[self.labels[found].1])
    }

    /// The member of a union that a discriminator selects.
    pub fn selected(&self, label: i64) -> Option<&Member> {
        self.labelled(label).or_else(|| Some(&self.members[self.default_member?]))
    }
}

macro_rules! bare_nodes {
    ($($index:literal)*) => { [$(Node::bare(KINDS[$index])),*] };
}

static BARE_NODES: [Node; KINDS.len()] =
    bare_nodes!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32 33 34 35 36);

/// The nodes of a graph.
#[derive(Clone, Copy)]
pub(crate) struct Types<'a>(&'a [Node]);

impl<'a> Types<'a> {
    #[inline]
    pub fn get(self, number: TypeNumber) -> &'a Node {
        number.index().map_or_else(|| &BARE_NODES[number.0 as usize], |index| &self.0[index])
    }

    /// No graph has a cycle of aliases, or a long chain of them.
    #[inline]
    pub fn resolve(self, mut number: TypeNumber) -> TypeNumber {
        while self.get(number).kind == Kind::Alias {
            number = self.get(number).content;
        }
        number
    }

    #[inline]
    pub fn resolved(self, number: TypeNumber) -> &'a Node {
        self.get(self.resolve(number))
    }
}

struct Graph {
    nodes: Vec<Node>,
    /// The type that the graph was made for, and its encodings in both byte orders.
    root: TypeNumber,
    encoded: [OnceLock<crate::Result<Vec<u8>>>; 2],
}

/// Cheap to clone. Two are equal if their encodings are.
#[derive(Clone)]
pub struct TypeCode {
    graph: Option<Arc<Graph>>,
    number: TypeNumber,
}

macro_rules! constants {
    ($($name:ident $kind:ident),*) => { $(pub const $name: Self = Self::bare(Kind::$kind);)* };
}

impl TypeCode {
    constants!(
        NULL Null, VOID Void, BOOLEAN Boolean, OCTET Octet, CHAR Char, SHORT Short, USHORT UShort, LONG Long,
        ULONG ULong, LONGLONG LongLong, ULONGLONG ULongLong, FLOAT Float, DOUBLE Double, STRING String,
        WSTRING WString, ANY Any
    );

    const fn bare(kind: Kind) -> Self {
        Self { graph: None, number: TypeNumber::of(kind) }
    }

    fn from_nodes(nodes: Vec<Node>, root: TypeNumber) -> Self {
        let graph = root.index().map(|_| Arc::new(Graph { nodes, root, encoded: Default::default() }));
        Self { graph, number: root }
    }

    #[inline]
    pub(crate) fn types(&self) -> Types<'_> {
        Types(self.graph.as_ref().map_or(&[], |graph| &graph.nodes))
    }

    pub(crate) fn number(&self) -> TypeNumber {
        self.number
    }

    pub(crate) fn node(&self) -> &Node {
        self.types().get(self.number)
    }

    /// Another type of the same graph.
    pub(crate) fn part(&self, number: TypeNumber) -> Self {
        Self { graph: number.index().and_then(|_| self.graph.clone()), number }
    }

    pub fn kind(&self) -> Kind {
        self.node().kind
    }

    /// The repository id, if its kind has one.
    pub fn id(&self) -> Option<&str> {
        self.kind().is_named().then(|| &*self.node().id)
    }

    pub fn name(&self) -> Option<&str> {
        self.kind().is_named().then(|| &*self.node().name)
    }

    /// The number of one of an enum's enumerators.
    pub fn ordinal(&self, enumerator: &str) -> Option<u32> {
        let node = Some(self.types().resolved(self.number)).filter(|node| node.kind == Kind::Enum)?;
        node.members.iter().position(|member| member.name == enumerator).map(|index| index as u32)
    }

    pub fn unaliased(&self) -> Self {
        self.part(self.types().resolve(self.number))
    }

    /// Whether values of one type are values of the other, as `TypeCode::equivalent` decides it: aliases and names do
    /// not count, and where both have a repository id, it alone does.
    pub fn is_equivalent(&self, other: &Self) -> bool {
        let (ours, theirs) = (self.types(), other.types());
        let (mut pending, mut seen) = (vec![(self.number, other.number)], std::collections::HashSet::new());
        while let Some((left, right)) = pending.pop() {
            let pair = (ours.resolve(left), theirs.resolve(right));
            let (a, b) = (ours.get(pair.0), theirs.get(pair.1));
            let has_ids = !a.id.is_empty() && !b.id.is_empty();
            let shape = |node: &Node| (node.length, node.modifier, node.members.len(), node.default_member);
            let differs = if has_ids { a.id != b.id } else { shape(a) != shape(b) || a.labels != b.labels };
            if a.kind != b.kind || differs || seen.len() + pending.len() > crate::limits::FREE_STEPS {
                return false;
            } else if !has_ids && seen.insert(pair) {
                pending.push((a.content, b.content));
                pending.extend(a.members.iter().zip(&b.members).map(|(a, b)| (a.ty, b.ty)));
            }
        }
        true
    }
}

impl PartialEq for TypeCode {
    fn eq(&self, other: &Self) -> bool {
        crate::to_stored(self) == crate::to_stored(other)
    }
}

impl fmt::Debug for TypeCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.kind())?;
        self.id().map_or(Ok(()), |id| write!(f, "({id})"))
    }
}
