//! Paths to a scalar inside a value, such as `route.stops[2].name`.

use super::Codec;
use super::plan::{Node, NodeKind, Slot};
use crate::{Primitive, Type, TypeError};

/// The way to one number, character, string or enumerator in the values of a type. Made by [`Codec::field`].
#[derive(Clone, Debug, PartialEq)]
pub struct FieldPath {
    /// At each level, a member's place, a union's case, an element's index or a bitset's field.
    pub(super) steps: Vec<usize>,
    ty: Type,
}

/// The step to a union's discriminator.
pub(super) const DISCRIMINATOR: usize = usize::MAX;

impl FieldPath {
    /// The field's type, with aliases followed: a primitive, a string, or a named enumeration, bitmask or bitset.
    pub fn ty(&self) -> &Type {
        &self.ty
    }
}

impl Codec {
    /// Finds a scalar by a path such as `a.b[2].c`. A union has its members and `discriminator`; a bitset, its fields.
    pub fn field(&self, path: &str) -> Result<FieldPath, TypeError> {
        self.follow(path, true).map_err(|cause| TypeError::new(cause).in_member(path))
    }

    /// The same for a value that may have parts. Only [`part_to_json`](Self::part_to_json) takes such a path.
    #[doc(hidden)]
    pub fn part(&self, path: &str) -> Result<FieldPath, TypeError> {
        self.follow(path, false).map_err(|cause| TypeError::new(cause).in_member(path))
    }

    fn follow(&self, path: &str, needs_scalar: bool) -> Result<FieldPath, String> {
        let nodes = &self.0.nodes;
        let (mut node, mut steps) = (&nodes[0], Vec::new());
        let mut segments = path.split('.').peekable();
        while let Some(segment) = segments.next() {
            let (name, mut indexes) = segment.split_at(segment.find('[').unwrap_or(segment.len()));
            let name = name.trim();
            if let NodeKind::Bitset(fields) = &node.kind
                && let Some(place) = fields.iter().position(|field| field.name == name)
                && indexes.is_empty()
                && segments.peek().is_none()
            {
                steps.push(place);
                let holder = if fields[place].bits == 1 { fields[place].holder } else { integer(fields[place].holder) };
                return Ok(FieldPath { steps, ty: Type::Primitive(holder) });
            }
            let (step, slot) = member(node, name)?;
            steps.push(step);
            node = &nodes[slot.node];
            while !indexes.trim().is_empty() {
                let (step, element) = match &node.kind {
                    NodeKind::Sequence { element, bound } => (take_index(&mut indexes, *bound)?, element),
                    NodeKind::Array { element, dimensions } => {
                        let cell = dimensions.iter().try_fold(0usize, |cell, &length| {
                            take_index(&mut indexes, Some(length))
                                .map(|index| cell.saturating_mul(length as usize).saturating_add(index))
                        });
                        (cell?, element)
                    }
                    _ => return Err(format!("`{name}` has too many indexes: only a sequence or an array takes one")),
                };
                steps.push(step);
                node = &nodes[*element];
            }
        }
        if needs_scalar && !node.is_scalar() {
            return Err("it has parts: name a number, character, string or enumerator inside it".into());
        }
        Ok(FieldPath { steps, ty: node.ty.clone() })
    }
}

/// A field of several bits is a number, whatever it is declared as.
fn integer(holder: Primitive) -> Primitive {
    if holder == Primitive::Boolean { Primitive::UInt64 } else { holder }
}

fn member<'a>(node: &'a Node, name: &str) -> Result<(usize, &'a Slot), String> {
    let slots = match &node.kind {
        NodeKind::Union(choice) if name == choice.discriminator.name || name == "_d" => {
            return Ok((DISCRIMINATOR, &choice.discriminator));
        }
        NodeKind::Union(choice) => &choice.cases,
        NodeKind::Struct(record) => &record.slots,
        _ => return Err(format!("what comes before `{name}` has no such member")),
    };
    let found = slots.iter().enumerate().find(|(_, slot)| slot.name == name);
    found.ok_or_else(|| {
        format!("there is no member `{name}`; {}", crate::json::expected(slots.iter().map(|slot| &slot.name)))
    })
}

fn take_index(text: &mut &str, length: Option<u32>) -> Result<usize, String> {
    let parts = text.trim_start().strip_prefix('[').and_then(|rest| rest.split_once(']'));
    let Some((Ok(index), rest)) = parts.map(|(digits, rest)| (digits.trim().parse::<u32>(), rest)) else {
        return Err("expected an index, such as `[0]`".into());
    };
    *text = rest;
    match length {
        Some(length) if index >= length => Err(format!("the index {index} is not under the length of {length}")),
        _ => Ok(index as usize),
    }
}
