//! Reads a TypeCode, and refuses one that no value could have.

use std::cell::RefCell;
use std::collections::{HashMap, VecDeque};

use super::{KINDS, Kind, Member, Node, TypeCode, TypeCodeBuilder, TypeNumber, Types};
use crate::exception::malformed;
use crate::limits::{TYPE_CODE_BYTES_MAX, TYPE_NESTING_MAX};
use crate::reader::INDIRECTION;
use crate::{Decode, Reader, Result};

const FIXED_DIGITS_MAX: u16 = 31;
const RECENT_MAX: usize = 16;
const RECENT_BYTES_MAX: usize = 16 << 10;
/// Where the outermost kind lies, seen from its encapsulation.
const ROOT_POSITION: isize = -8;

thread_local! {
    /// A supplier sends the same few types again and again.
    static RECENT: RefCell<VecDeque<(Box<[u8]>, TypeCode)>> = const { RefCell::new(VecDeque::new()) };
}

impl Decode for TypeCode {
    fn decode(r: &mut Reader<'_>) -> Result<Self> {
        match r.read()? {
            // The standard keeps indirections within one TypeCode, but a whole earlier one is as easily found.
            INDIRECTION => {
                let target = r.indirection()?;
                let mut earlier = r.at(target)?;
                let type_code = outermost(earlier.read()?, &mut earlier)?;
                r.spend(earlier.position() - target as usize)?;
                Ok(type_code)
            }
            word => outermost(word, r),
        }
    }
}

fn kind_of(word: u32) -> Result<Kind> {
    KINDS.get(word as usize).copied().map_or_else(|| malformed(format!("{word} is no kind of TypeCode")), Ok)
}

fn outermost(word: u32, r: &mut Reader<'_>) -> Result<TypeCode> {
    let kind = kind_of(word)?;
    if !kind.is_complex() {
        let mut builder = TypeCodeBuilder::default();
        let root = simple(kind, r, &mut builder)?;
        return Ok(builder.finish(root));
    }
    let bytes = r.octets()?;
    if bytes.len() > TYPE_CODE_BYTES_MAX {
        return malformed(format!("a TypeCode is over {TYPE_CODE_BYTES_MAX} bytes"));
    }
    // One in a shared instance is read again for each reference to that.
    r.spend(bytes.len() / 8)?;
    RECENT.with_borrow_mut(|recent| {
        if let Some((_, known)) = recent.iter().find(|(encoded, known)| **encoded == *bytes && known.kind() == kind) {
            return Ok(known.clone());
        }
        let mut parser = Parser::default();
        let root = parser.complex(kind, ROOT_POSITION, &mut Reader::encapsulated(bytes)?)?;
        parser.check_aliases()?;
        let type_code = parser.builder.finish(root);
        if bytes.len() <= RECENT_BYTES_MAX {
            recent.truncate(RECENT_MAX - 1);
            recent.push_front((bytes.into(), type_code.clone()));
        }
        Ok(type_code)
    })
}

fn simple(kind: Kind, r: &mut Reader<'_>, builder: &mut TypeCodeBuilder) -> Result<TypeNumber> {
    match kind {
        Kind::String | Kind::WString => Ok(builder.collection(kind, TypeNumber::of(Kind::Null), r.read()?)),
        Kind::Fixed => match r.read()? {
            (digits @ ..=FIXED_DIGITS_MAX, scale) if i16::unsigned_abs(scale) <= 2 * FIXED_DIGITS_MAX => {
                Ok(builder.fixed(digits, scale))
            }
            (digits, scale) => malformed(format!("there is no fixed<{digits},{scale}>")),
        },
        _ => Ok(TypeNumber::of(kind)),
    }
}

#[derive(Default)]
struct Parser {
    builder: TypeCodeBuilder,
    by_position: HashMap<isize, TypeNumber>,
    /// The types that are being read, outermost first.
    open: Vec<TypeNumber>,
}

impl Parser {
    fn types(&self) -> Types<'_> {
        Types(&self.builder.nodes)
    }

    fn nested(&mut self, r: &mut Reader<'_>) -> Result<TypeNumber> {
        let word = r.read()?;
        let position = r.position() as isize - 4;
        if word == INDIRECTION {
            return self.earlier(r.indirection()?);
        }
        let kind = kind_of(word)?;
        if kind.is_complex() {
            return self.complex(kind, position, &mut r.nested()?);
        }
        let number = simple(kind, r, &mut self.builder)?;
        self.by_position.insert(position, number);
        Ok(number)
    }

    fn earlier(&self, position: isize) -> Result<TypeNumber> {
        let Some(&number) = self.by_position.get(&position) else {
            return malformed("an indirection leads to no TypeCode");
        };
        let Some(start) = self.open.iter().position(|open| *open == number) else { return Ok(number) };
        let has = |kinds: &[Kind]| self.open[start..].iter().any(|open| kinds.contains(&self.types().get(*open).kind));
        let can_end = has(&[Kind::Value, Kind::Event])
            || has(&[Kind::Struct, Kind::Union, Kind::Except]) && has(&[Kind::Sequence, Kind::ValueBox]);
        if can_end { Ok(number) } else { malformed("a TypeCode contains itself without end") }
    }

    fn complex(&mut self, kind: Kind, position: isize, r: &mut Reader<'_>) -> Result<TypeNumber> {
        if self.open.len() >= TYPE_NESTING_MAX {
            return malformed(format!("a TypeCode is nested more than {TYPE_NESTING_MAX} levels deep"));
        }
        let number = self.builder.add(Node::bare(kind));
        self.by_position.insert(position, number);
        self.open.push(number);
        let mut node = Node::bare(kind);
        if kind.is_named() {
            (node.id, node.name) = (r.name()?.into(), r.name()?.into());
        }
        match kind {
            Kind::Sequence | Kind::Array => (node.content, node.length) = (self.nested(r)?, r.read()?),
            Kind::Alias | Kind::ValueBox => node.content = self.nested(r)?,
            Kind::Struct | Kind::Except | Kind::Enum => self.members(&mut node, r)?,
            Kind::Union => {
                node.content = self.nested(r)?;
                self.check_alias(node.content)?;
                node.default_member = usize::try_from(r.read::<i32>()?).ok();
                self.members(&mut node, r)?;
                if node.default_member.is_some_and(|index| index >= node.members.len()) {
                    return malformed("a union's default is none of its members");
                }
            }
            Kind::Value | Kind::Event => {
                (node.modifier, node.content) = (r.read()?, self.nested(r)?);
                self.members(&mut node, r)?;
            }
            _ => {}
        }
        self.open.pop();
        *self.builder.node(number) = node;
        Ok(number)
    }

    fn members(&mut self, node: &mut Node, r: &mut Reader<'_>) -> Result<()> {
        let discriminator = (node.kind == Kind::Union).then(|| self.types().resolved(node.content).kind);
        for _ in 0..r.count()? {
            let mut label = discriminator.map_or(Ok(0), |kind| r.label(kind))?;
            let name = r.name()?.into();
            let ty = if node.kind == Kind::Enum { TypeNumber::of(Kind::Null) } else { self.nested(r)? };
            if matches!(node.kind, Kind::Value | Kind::Event) {
                label = r.read::<i16>()?.into();
            }
            node.members.push(Member { name, ty, label });
        }
        Ok(())
    }

    /// Indirections can chain aliases without nesting them.
    fn check_alias(&self, mut number: TypeNumber) -> Result<()> {
        for _ in 0..TYPE_NESTING_MAX {
            match self.types().get(number) {
                Node { kind: Kind::Alias, content, .. } => number = *content,
                _ => return Ok(()),
            }
        }
        malformed(format!("a TypeCode has a chain of more than {TYPE_NESTING_MAX} aliases"))
    }

    fn check_aliases(&self) -> Result<()> {
        self.builder.nodes.iter().try_for_each(|node| self.check_alias(node.content))
    }
}

impl Reader<'_> {
    /// A union's discriminator.
    pub(crate) fn label(&mut self, kind: Kind) -> Result<i64> {
        match kind {
            Kind::Boolean => self.read::<bool>().map(Into::into),
            Kind::Char | Kind::Octet => self.read::<u8>().map(Into::into),
            Kind::WChar => self.wchar().map(Into::into),
            Kind::Short => self.read::<i16>().map(Into::into),
            Kind::UShort => self.read::<u16>().map(Into::into),
            Kind::Long => self.read::<i32>().map(Into::into),
            Kind::ULong | Kind::Enum => self.read::<u32>().map(Into::into),
            Kind::LongLong | Kind::ULongLong => self.read(),
            _ => malformed(format!("a union cannot switch on a {kind:?}")),
        }
    }
}
