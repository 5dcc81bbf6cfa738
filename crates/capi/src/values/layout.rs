//! Where a C compiler puts each part of a generated struct. `crates/idl/src/c` generates to the same rules.

use std::alloc::Layout as Shape;
use std::sync::OnceLock;

use trunkline_dds::types::compiled::{Node, NodeKind, Slot};
use trunkline_dds::types::limits::NESTING_MAX;
use trunkline_dds::types::{Codec, Primitive};

use super::frame::Frame;
use super::{CLongDouble, CType, List};
use crate::failure::{Outcome, bad};

/// The memory of one value, with all that it points to. A larger one is refused.
pub const VALUE_BYTES_MAX: usize = 1 << 30;

pub struct Layout {
    pub codec: Codec,
    /// One for each of the codec's nodes.
    pub(super) parts: Vec<Part>,
    description: CType,
    /// For each encoding.
    pub(super) frames: [OnceLock<Option<Frame>>; 2],
}

#[derive(Clone)]
pub(super) struct Part {
    pub shape: Shape,
    /// Of a struct's members; of a union's discriminator and branch; or of the value in a map's entry, and its size.
    pub offsets: Vec<usize>,
    pub has_pointers: bool,
}

/// Whether a member is a pointer to its value. A string is a pointer in any case.
pub(super) fn is_boxed(nodes: &[Node], slot: &Slot) -> bool {
    slot.is_indirect && !matches!(nodes[slot.node].kind, NodeKind::Text { .. })
}

impl Part {
    fn of<T>(has_pointers: bool) -> Self {
        Self { shape: Shape::new::<T>(), offsets: Vec::new(), has_pointers }
    }

    fn structure(members: Vec<Self>) -> Option<Self> {
        let mut whole = Self::of::<()>(false);
        for member in members {
            let (shape, offset) = whole.shape.extend(member.shape).ok()?;
            whole.offsets.push(offset);
            (whole.shape, whole.has_pointers) = (shape, whole.has_pointers || member.has_pointers);
        }
        Some(if whole.offsets.is_empty() {
            Self::of::<u8>(false)
        } else {
            Self { shape: whole.shape.pad_to_align(), ..whole }
        })
    }
}

struct Builder<'a> {
    nodes: &'a [Node],
    parts: Vec<Option<Part>>,
}

impl Builder<'_> {
    fn members(&mut self, slots: &[Slot], depth: u32) -> Option<Vec<Part>> {
        let nodes = self.nodes;
        let member = |slot: &Slot| match is_boxed(nodes, slot) {
            true => Some(Part::of::<*const u8>(true)),
            false => self.part(slot.node, depth),
        };
        slots.iter().map(member).collect()
    }

    /// `None` if it is too large, or holds itself.
    fn part(&mut self, id: usize, depth: u32) -> Option<Part> {
        if let Some(known) = &self.parts[id] {
            return Some(Part { offsets: Vec::new(), ..*known });
        }
        let (node, depth) = (&self.nodes[id], Some(depth + 1).filter(|&depth| depth <= NESTING_MAX)?);
        let part = match &node.kind {
            NodeKind::Primitive(Primitive::Float128) => Part::of::<CLongDouble>(false),
            NodeKind::Text { .. } => Part::of::<*const u8>(true),
            NodeKind::Sequence { .. } | NodeKind::Map { .. } => Part::of::<List>(true),
            NodeKind::Array { element, dimensions } => {
                let cell = self.part(*element, depth)?;
                let size = dimensions.iter().try_fold(cell.shape.size(), |size, &n| size.checked_mul(n as usize))?;
                Part { shape: Shape::from_size_align(size, cell.shape.align()).ok()?, ..cell }
            }
            NodeKind::Struct(record) => Part::structure(self.members(&record.slots, depth)?)?,
            NodeKind::Union(choice) => {
                let mut branch = Part::of::<u8>(false);
                for case in self.members(&choice.cases, depth)? {
                    let (size, align) = (branch.shape.size().max(case.shape.size()), case.shape.align());
                    branch.shape = Shape::from_size_align(size, align.max(branch.shape.align())).ok()?.pad_to_align();
                    branch.has_pointers |= case.has_pointers;
                }
                Part::structure(vec![self.part(choice.discriminator.node, depth)?, branch])?
            }
            _ => match node.width() {
                1 => Part::of::<u8>(false),
                2 => Part::of::<u16>(false),
                4 => Part::of::<u32>(false),
                _ => Part::of::<u64>(false),
            },
        };
        self.parts[id] = Some(part.clone());
        Some(part).filter(|part| part.shape.size() <= VALUE_BYTES_MAX)
    }

    fn all(mut self) -> Option<Vec<Part>> {
        (0..self.nodes.len()).try_for_each(|id| self.part(id, 0).map(drop))?;
        let mut parts: Vec<Part> = self.parts.into_iter().flatten().collect();
        for (id, node) in self.nodes.iter().enumerate() {
            if let NodeKind::Map { key, value, .. } = node.kind {
                let entry = Part::structure(vec![parts[key].clone(), parts[value].clone()])?;
                parts[id].offsets = vec![entry.offsets[1], entry.shape.size()];
            }
        }
        Some(parts)
    }
}

impl Layout {
    pub(super) fn new(codec: Codec, describe: impl FnOnce(usize) -> CType) -> Outcome<Self> {
        let parts =
            Builder { nodes: codec.nodes(), parts: vec![None; codec.nodes().len()] }.all().ok_or_else(|| {
                bad(format_args!("as a struct, {} holds itself or is over {VALUE_BYTES_MAX} bytes", codec.ty().name()))
            })?;
        Ok(Self { description: describe(parts[0].shape.size()), codec, parts, frames: Default::default() })
    }

    pub fn size(&self) -> usize {
        self.size_of(0)
    }

    pub(super) fn size_of(&self, id: usize) -> usize {
        self.parts[id].shape.size()
    }

    pub fn description(&'static self) -> *const CType {
        &raw const self.description
    }
}
