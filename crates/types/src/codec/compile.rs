//! Checks a type, which may come from the network, and turns it into nodes.

use std::collections::HashMap;

use super::plan::*;
use crate::cdr::{Form, Tag, too_deep};
use crate::limits::{MEMBER_ID_MAX, NESTING_MAX};
use crate::{DynamicType, Enum, Kind, Literal, LongDouble, Member, Primitive, Struct, Type, TypeError, TypeId};
use crate::{TypeSet, Union};

type Result<T> = std::result::Result<T, TypeError>;

/// The nodes of `ty` and all that it refers to. Its own is the first.
pub(super) fn compile(ty: &DynamicType) -> Result<Vec<Node>> {
    let mut compiler = Compiler { set: ty.set(), nodes: Vec::new(), named: HashMap::new(), depth: 0 };
    compiler.node(&Type::Named(ty.root()))?;
    if !matches!(compiler.nodes[0].kind, NodeKind::Struct(_) | NodeKind::Union(_)) {
        return refuse(format!("a topic's type must be a struct or a union, which {} is not", ty.name()));
    }
    super::sizes::weigh_defaults(&mut compiler.nodes)?;
    Ok(compiler.nodes)
}

fn refuse<T>(cause: impl std::fmt::Display) -> Result<T> {
    Err(TypeError::new(cause))
}

struct Compiler<'a> {
    set: &'a TypeSet,
    nodes: Vec<Node>,
    named: HashMap<TypeId, NodeId>,
    depth: u32,
}

impl Compiler<'_> {
    fn node(&mut self, ty: &Type) -> Result<NodeId> {
        let (ty, id) = (self.set.resolve(ty), self.nodes.len());
        if let Type::Named(name) = ty {
            let known = *self.named.entry(*name).or_insert(id);
            if known != id {
                return Ok(known);
            }
        }
        // Only structures and unions can meet themselves while unfinished, and this is their form.
        let kind = NodeKind::Struct(Record::default());
        self.nodes.push(Node { kind, form: Form::Other, ty: ty.clone(), default_bytes: 0 });
        self.depth += 1;
        if self.depth > NESTING_MAX {
            return refuse(too_deep());
        }
        // Only this function recurses, so that the large frames of those that build nodes do not pile up.
        let mut parts = Vec::new();
        for (member, part) in parts_of(self.set, ty)? {
            parts.push(self.node(part).map_err(|error| member.into_iter().fold(error, TypeError::in_member))?);
        }
        (self.nodes[id].kind, self.nodes[id].form) = self.kind(ty, &parts)?;
        self.depth -= 1;
        Ok(id)
    }

    /// `parts` are the nodes of what [`parts_of`] lists, here and below.
    #[inline(never)]
    fn kind(&self, ty: &Type, parts: &[NodeId]) -> Result<(NodeKind, Form)> {
        Ok(match *ty {
            Type::Primitive(primitive) => (NodeKind::Primitive(primitive), Form::Primitive(width(primitive))),
            Type::String { bound } => (NodeKind::Text { bound, wide: false }, Form::Counted(1)),
            Type::WString { bound } => (NodeKind::Text { bound, wide: true }, Form::Counted(1)),
            Type::Sequence { bound, .. } => {
                (NodeKind::Sequence { element: parts[0], bound }, self.nodes[parts[0]].form.sequence())
            }
            Type::Array { .. } => {
                let (_, dimensions) = flatten(self.set, ty)?;
                (NodeKind::Array { element: parts[0], dimensions }, self.nodes[parts[0]].form.array())
            }
            Type::Map { bound, .. } => {
                (NodeKind::Map { key: parts[0], value: parts[1], bound }, self.nodes[parts[1]].form.map())
            }
            Type::Named(id) => self.definition(id, parts)?,
        })
    }

    fn definition(&self, id: TypeId, parts: &[NodeId]) -> Result<(NodeKind, Form)> {
        let definition = self.set.get(id);
        let holder = |bits: u32, bits_max: u32| match bits.div_ceil(8).next_power_of_two() {
            bytes if bits <= bits_max => Ok(bytes as u8),
            _ => refuse(format!("{} has {bits} bits, and at most {bits_max} are allowed", definition.name)),
        };
        Ok(match &definition.kind {
            Kind::Forward | Kind::Alias(_) => {
                return refuse(format!("{} is declared but not defined", definition.name));
            }
            Kind::Struct(structure) => (NodeKind::Struct(self.record(structure, parts)?), Form::Other),
            Kind::Union(union) => (NodeKind::Union(self.choice(union, parts)?), Form::Other),
            Kind::Enum(source) => {
                let bytes = holder(source.bit_bound.into(), 32)?;
                (NodeKind::Enum(enumeration(&definition.name, source, bytes)?), Form::Holder(bytes))
            }
            Kind::Bitmask(mask) => {
                let flags = mask.flags.iter().filter(|flag| flag.position < mask.bit_bound).cloned().collect();
                (
                    NodeKind::Bitmask { flags, bit_bound: mask.bit_bound },
                    Form::Holder(holder(mask.bit_bound.into(), 64)?),
                )
            }
            Kind::Bitset(set) => {
                let bits = set.fields.iter().map(|field| u32::from(field.position) + u32::from(field.bits)).max();
                let fields = set.fields.iter().filter(|field| !field.name.is_empty() && field.bits > 0);
                (NodeKind::Bitset(fields.cloned().collect()), Form::Holder(holder(bits.unwrap_or(0), 64)?))
            }
        })
    }

    fn slot(&self, member: &Member, node: NodeId, in_key: bool) -> Result<Slot> {
        let build = || {
            if member.id > MEMBER_ID_MAX {
                return refuse(format!("the member id {} is past {MEMBER_ID_MAX}", member.id));
            }
            if member.key && member.optional {
                return refuse("a key cannot be optional");
            }
            let default = member.default.as_ref().map(|literal| {
                constant(&self.nodes[node], literal).ok_or_else(|| {
                    TypeError::new(format_args!("the default {literal:?} does not fit the member's type"))
                })
            });
            let mut json_name = Vec::new();
            crate::json::write_string(member.name.as_bytes(), &mut json_name);
            json_name.push(b':');
            Ok(Slot {
                name: member.name.clone(),
                json_name,
                node,
                form: self.nodes[node].form,
                tag: Tag {
                    id: member.id,
                    must_understand: member.must_understand || member.key,
                    optional: member.optional,
                },
                in_key,
                is_indirect: member.optional || member.external,
                default: default.transpose()?,
                try_construct: member.try_construct,
            })
        };
        build().map_err(|error| error.in_member(&member.name))
    }

    fn record(&self, structure: &Struct, parts: &[NodeId]) -> Result<Record> {
        let members = self.set.members(structure);
        let has_marked_key = members.iter().any(|member| member.key);
        let mut slots = Vec::new();
        for (member, &node) in members.into_iter().zip(parts) {
            slots.push(self.slot(member, node, member.key || !has_marked_key)?);
        }
        let (mut by_id, mut by_name): (Vec<usize>, Vec<usize>) = (0..slots.len()).map(|index| (index, index)).unzip();
        by_id.sort_by_key(|&index| slots[index].tag.id);
        by_name.sort_by_key(|&index| &slots[index].name);
        for (one, other) in by_id.windows(2).chain(by_name.windows(2)).map(|pair| (&slots[pair[0]], &slots[pair[1]])) {
            if one.tag.id == other.tag.id || one.name == other.name {
                return refuse(format!("the members `{}` and `{}` have the same name or id", one.name, other.name));
            }
        }
        let keys = (0..slots.len()).filter(|&index| slots[index].in_key).collect();
        let keys_by_id = by_id.iter().copied().filter(|&index| slots[index].in_key).collect();
        Ok(Record { extensibility: structure.extensibility, slots, has_marked_key, keys, keys_by_id, by_id, by_name })
    }

    fn choice(&self, union: &Union, parts: &[NodeId]) -> Result<Choice> {
        let member = Member::new(discriminator_name(union), 0, union.discriminator.clone());
        let discriminator = Slot { tag: Tag::DISCRIMINATOR, ..self.slot(&member, parts[0], true)? };
        let mut cases = Vec::new();
        for (case, &node) in union.cases.iter().zip(&parts[1..]) {
            let mut slot = self.slot(&case.member, node, !union.discriminator_is_key)?;
            slot.tag.optional = false;
            cases.push(slot);
        }

        let switch = &self.nodes[discriminator.node];
        let is_float = matches!(switch.kind, NodeKind::Primitive(Primitive::Float32 | Primitive::Float64));
        if is_float || !(1..=8).contains(&switch.width()) {
            return refuse("a union's discriminator must be an integer, boolean, character, enum or bitmask");
        }
        let all_labels =
            || (0..).zip(&union.cases).flat_map(|(index, case)| case.labels.iter().map(move |&label| (label, index)));
        let mut labels: Vec<(u64, usize)> =
            all_labels().map(|(label, case)| (switch.truncate(label.into()), case)).collect();
        labels.sort_unstable();
        if labels.windows(2).any(|pair| pair[0].0 == pair[1].0 && pair[0].1 != pair[1].1) {
            return refuse("two cases of a union have the same label");
        }
        let is_free = |bits: &u64| labels.binary_search_by_key(bits, |label| label.0).is_err();
        let free = match (&switch.kind, &switch.ty) {
            (NodeKind::Primitive(Primitive::Boolean), _) => (0..2).find(is_free),
            (_, Type::Named(id)) if let Kind::Enum(source) = &self.set.get(*id).kind => {
                source.literals.iter().map(|literal| switch.truncate(literal.value.into())).find(is_free)
            }
            _ => (0..=switch.truncate(-1)).find(is_free),
        };
        let selector = |case: &crate::Case| case.labels.first().map(|&label| switch.truncate(label.into())).or(free);
        let default_case = union.cases.iter().position(|case| case.is_default);
        let lowest = all_labels().min().map(|(label, _)| switch.truncate(label.into()));
        Ok(Choice {
            extensibility: union.extensibility,
            discriminator_is_key: union.discriminator_is_key,
            selectors: union.cases.iter().map(selector).collect(),
            default_bits: default_case.and(free).or(lowest).unwrap_or(switch.default_bits()),
            discriminator,
            cases,
            labels,
            default_case,
        })
    }
}

/// The types that `ty` is made of, each with the name of the member that has it.
fn parts_of<'a>(set: &'a TypeSet, ty: &'a Type) -> Result<Vec<(Option<&'a str>, &'a Type)>> {
    let of_member = |member: &'a Member| (Some(member.name.as_str()), &member.ty);
    Ok(match ty {
        Type::Primitive(_) | Type::String { .. } | Type::WString { .. } => Vec::new(),
        Type::Sequence { element, .. } => vec![(None, &**element)],
        Type::Array { .. } => vec![(None, flatten(set, ty)?.0)],
        Type::Map { key, value, .. } => vec![(None, &**key), (None, &**value)],
        Type::Named(id) => match &set.get(*id).kind {
            Kind::Struct(structure) => set.members(structure).into_iter().map(of_member).collect(),
            Kind::Union(union) => std::iter::once((Some(discriminator_name(union)), &union.discriminator))
                .chain(union.cases.iter().map(|case| of_member(&case.member)))
                .collect(),
            _ => Vec::new(),
        },
    })
}

/// An array of arrays is one array on the wire, through a typedef too. Gives its element and its dimensions.
fn flatten<'a>(set: &'a TypeSet, ty: &'a Type) -> Result<(&'a Type, Vec<u32>)> {
    let (mut cell, mut dimensions) = (ty, Vec::new());
    while let Type::Array { element, dimensions: more } = set.resolve(cell) {
        dimensions.extend(more);
        cell = element;
        if more.is_empty() || more.contains(&0) || dimensions.len() > crate::limits::DIMENSIONS_MAX {
            return refuse("an array has no elements, or too many dimensions");
        }
    }
    Ok((cell, dimensions))
}

fn discriminator_name(union: &Union) -> &'static str {
    if union.cases.iter().any(|case| case.member.name == "discriminator") { "_d" } else { "discriminator" }
}

fn enumeration(name: &str, source: &Enum, bytes: u8) -> Result<Enumeration> {
    let bits = |value: i32| value as u64 & low_bits(8 * bytes);
    let Some(default) = source.literals.iter().find(|literal| literal.is_default).or(source.literals.first()) else {
        return refuse(format!("{name} has no enumerators"));
    };
    let mut literals: Vec<Enumerator> = (source.literals.iter())
        .map(|literal| Enumerator { name: literal.name.clone(), value: literal.value, bits: bits(literal.value) })
        .collect();
    literals.sort_by_key(|literal| literal.bits);
    Ok(Enumeration { name: name.into(), literals, default_bits: bits(default.value) })
}

fn constant(node: &Node, literal: &Literal) -> Option<Constant> {
    let integer = |signed| literal.integer().filter(|value| integer_range(8 * node.width(), signed).contains(value));
    Some(match (&node.kind, literal) {
        (NodeKind::Text { bound, wide }, Literal::String(text)) => {
            let length = if *wide { text.encode_utf16().count() } else { text.len() };
            let fits = bound.is_none_or(|bound| length <= bound as usize) && !text.contains('\0');
            fits.then(|| Constant::Text(text.clone()))?
        }
        (NodeKind::Enum(enumeration), Literal::String(name)) => Constant::Bits(enumeration.named(name)?.bits),
        (NodeKind::Enum(enumeration), _) => Constant::Bits(enumeration.find(node.truncate(literal.integer()?))?.bits),
        (NodeKind::Primitive(Primitive::Boolean), _) => Constant::Bits((literal.integer()? != 0).into()),
        (NodeKind::Primitive(Primitive::Float32), _) => Constant::Bits((literal.float()? as f32).to_bits().into()),
        (NodeKind::Primitive(Primitive::Float64), _) => Constant::Bits(literal.float()?.to_bits()),
        (NodeKind::Primitive(Primitive::Float128), _) => {
            Constant::LongDouble(LongDouble::from(literal.float()?).to_bits())
        }
        (NodeKind::Primitive(primitive), _) => Constant::Bits(node.truncate(integer(is_signed(*primitive))?)),
        (NodeKind::Bitmask { .. } | NodeKind::Bitset(_), _) => Constant::Bits(node.truncate(integer(false)?)),
        _ => return None,
    })
}
