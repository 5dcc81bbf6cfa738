//! Finds the parts of a value, without decoding the rest.

use super::copy::skip;
use super::value_types::{enter, lineage};
use super::{Any, Scalar, scalar};
use crate::limits::VALUE_NESTING_MAX;
use crate::type_code::{Member, Node};
use crate::{Kind, Reader, Result, TypeCode, TypeNumber};

/// A value inside an [`Any`]. Aliases, boxes and nested anys are looked through.
#[derive(Debug, Clone)]
pub struct View<'a> {
    /// Its type as it was declared, and where it starts.
    declared: TypeCode,
    start: Reader<'a>,
    /// What is left after looking through. A null instance has the type `Null`.
    actual: TypeCode,
    content: Reader<'a>,
}

impl<'a> View<'a> {
    pub(super) fn new(declared: TypeCode, start: Reader<'a>) -> Self {
        let mut view = Self { actual: declared.unaliased(), content: start.clone(), declared, start };
        if view.look_through().is_err() {
            view.actual = TypeCode::NULL;
        }
        view
    }

    fn look_through(&mut self) -> Result<()> {
        for _ in 0..VALUE_NESTING_MAX {
            match self.actual.kind() {
                Kind::Any => {
                    self.declared = self.content.read()?;
                    (self.actual, self.start) = (self.declared.unaliased(), self.content.clone());
                }
                kind @ (Kind::Value | Kind::Event | Kind::ValueBox) => match enter(&mut self.content)? {
                    None => self.actual = TypeCode::NULL,
                    Some((_, state)) => {
                        self.content = state;
                        if kind != Kind::ValueBox {
                            return Ok(());
                        }
                        self.actual = self.actual.part(self.node().content).unaliased();
                    }
                },
                _ => return Ok(()),
            }
        }
        super::copy::too_deep()
    }

    fn node(&self) -> &Node {
        self.actual.node()
    }

    fn part(&self, ty: TypeNumber, reader: Reader<'a>) -> Self {
        Self::new(self.actual.part(ty), reader)
    }

    /// The type with its aliases.
    pub fn type_code(&self) -> &TypeCode {
        &self.declared
    }

    pub fn kind(&self) -> Kind {
        self.actual.kind()
    }

    pub fn scalar(&self) -> Option<Scalar<'a>> {
        scalar::read(self.node(), &mut self.content.clone()).ok()?
    }

    pub fn to_any(&self) -> Any {
        Any::read_as(self.declared.clone(), &mut self.start.clone()).unwrap_or_default()
    }

    /// A member of a struct, an exception or a value type, or the one that a union holds.
    pub fn member(&self, name: &str) -> Option<Self> {
        match self.kind() {
            Kind::Union => self.held().filter(|(member, _)| member.name == name).map(|(_, view)| view),
            _ => self.find_member(|_, member| member.name == name),
        }
    }

    /// A member of a struct, an exception or a value type, counting from 0.
    pub fn position(&self, position: usize) -> Option<Self> {
        self.find_member(|index, _| index == position)
    }

    fn find_member(&self, is_wanted: impl Fn(usize, &Member) -> bool) -> Option<Self> {
        let (types, mut reader) = (self.actual.types(), self.content.clone());
        let bases = match self.kind() {
            Kind::Struct => Vec::new(),
            Kind::Except => reader.octets().map(|_| Vec::new()).ok()?,
            Kind::Value | Kind::Event => lineage(types, self.node()),
            _ => return None,
        };
        let own = bases.is_empty().then(|| self.node());
        for (index, member) in bases.into_iter().chain(own).flat_map(|node| &node.members).enumerate() {
            if is_wanted(index, member) {
                return Some(self.part(member.ty, reader));
            }
            skip(types, member.ty, &mut reader).ok()?;
        }
        None
    }

    /// That of a sequence or an array.
    pub fn length(&self) -> Option<usize> {
        self.collection().map(|(length, _)| length)
    }

    fn collection(&self) -> Option<(usize, Reader<'a>)> {
        let mut reader = self.content.clone();
        match self.kind() {
            Kind::Sequence => Some((reader.read::<u32>().ok()? as usize, reader)),
            Kind::Array => Some((self.node().length as usize, reader)),
            _ => None,
        }
    }

    pub fn element(&self, index: usize) -> Option<Self> {
        let (_, mut reader) = self.collection().filter(|(length, _)| index < *length)?;
        let (types, element) = (self.actual.types(), self.node().content);
        match types.resolved(element).kind.width() {
            Some(width) => drop(reader.take(index * width, width.min(8)).ok()?),
            None => (0..index).try_for_each(|_| skip(types, element, &mut reader)).ok()?,
        }
        Some(self.part(element, reader))
    }

    /// Those of a sequence or an array.
    pub fn elements(&self) -> Option<impl Iterator<Item = Self>> {
        let (length, mut reader) = self.collection()?;
        Some((0..length).map_while(move |_| {
            let element = self.part(self.node().content, reader.clone());
            reader.spend(reader.steps_left() - element.content.steps_left()).ok()?;
            skip(self.actual.types(), self.node().content, &mut reader).ok().map(|()| element)
        }))
    }

    /// That of a union.
    pub fn discriminator(&self) -> Option<Self> {
        (self.kind() == Kind::Union).then(|| self.part(self.node().content, self.content.clone()))
    }

    fn label(&self) -> Option<(i64, Reader<'a>)> {
        let mut reader = (self.kind() == Kind::Union).then(|| self.content.clone())?;
        Some((reader.label(self.actual.types().resolved(self.node().content).kind).ok()?, reader))
    }

    fn held(&self) -> Option<(&Member, Self)> {
        let (label, reader) = self.label()?;
        self.node().selected(label).map(|member| (member, self.part(member.ty, reader)))
    }

    /// Whether a union holds its default member.
    pub fn holds_default(&self) -> Option<bool> {
        let (label, _) = self.label()?;
        Some(self.node().default_member.is_some() && self.node().labelled(label).is_none())
    }

    /// What a union holds, if it is the default member.
    pub fn default_case(&self) -> Option<Self> {
        self.holds_default()?.then(|| self.held())?.map(|(_, view)| view)
    }

    /// What a union holds, if that is the member which this label selects. Text names an enumerator or a character.
    pub fn case(&self, label: &Scalar<'_>) -> Option<Self> {
        let (held, view) = self.held()?;
        let discriminator = self.actual.types().resolved(self.node().content);
        let label = match label {
            Scalar::Bool(value) => i64::from(*value),
            Scalar::Signed(value) => *value,
            Scalar::Unsigned(value) => *value as i64,
            Scalar::Text(text) => super::from_json::label_named(discriminator, text)?,
            _ => return None,
        };
        // A member with several labels is listed once for each.
        let named = self.node().selected(label)?;
        (std::ptr::eq(named, held) || !named.name.is_empty() && named.name == held.name).then_some(view)
    }
}
