//! Sizes that follow from a type alone: of its default value, and of its longest key.

use super::plan::*;
use crate::cdr::too_deep;
use crate::limits::{DEFAULT_VALUE_BYTES_MAX, EMPTY_VALUE_BYTES, NESTING_MAX};
use crate::{Encoding, TypeError};

pub(super) const KEY_HASH_BYTES: usize = 16;

pub(super) fn weigh_defaults(nodes: &mut [Node]) -> Result<(), TypeError> {
    let mut weights = vec![0; nodes.len()];
    for id in 0..nodes.len() {
        nodes[id].default_bytes = weigh(nodes, &mut weights, id, 0)?;
    }
    Ok(())
}

fn weigh(nodes: &[Node], weights: &mut [usize], id: NodeId, depth: u32) -> Result<usize, TypeError> {
    if weights[id] != 0 {
        return Ok(weights[id]);
    }
    if depth > NESTING_MAX {
        return Err(TypeError::new(too_deep()));
    }
    weights[id] = usize::MAX;
    let mut is_endless = false;
    let mut part = |id| weigh(nodes, weights, id, depth + 1).inspect(|&bytes| is_endless |= bytes == usize::MAX);
    let bytes = match &nodes[id].kind {
        NodeKind::Array { element, dimensions } => {
            dimensions.iter().fold(part(*element)?, |bytes, &length| bytes.saturating_mul(length as usize))
        }
        NodeKind::Struct(record) if record.slots.is_empty() => EMPTY_VALUE_BYTES,
        NodeKind::Struct(record) => record.slots.iter().try_fold(0, |bytes: usize, slot| {
            let text = if let Some(Constant::Text(text)) = &slot.default { text.len() } else { 0 };
            let own =
                if slot.tag.optional { Ok(1) } else { part(slot.node).map_err(|error| error.in_member(&slot.name)) };
            own.map(|own| bytes.saturating_add(own).saturating_add(text))
        })?,
        NodeKind::Union(choice) => {
            choice.select(choice.default_bits).map_or(Ok(0), |case| part(choice.cases[case].node))?.saturating_add(4)
        }
        NodeKind::Text { .. } | NodeKind::Sequence { .. } | NodeKind::Map { .. } => 4,
        _ => nodes[id].width().into(),
    };
    if bytes > DEFAULT_VALUE_BYTES_MAX && !is_endless {
        return Err(TypeError::new(format_args!("a value would take more than {DEFAULT_VALUE_BYTES_MAX} bytes")));
    }
    weights[id] = bytes;
    Ok(bytes)
}

/// Whether every key of the type fits a key hash as it is. If not, the hash is an MD5, however short a given key.
pub(super) fn key_fits_hash(nodes: &[Node], encoding: Encoding) -> bool {
    KeyMeasure { nodes, encoding, steps_left: NESTING_MAX }.end_of(0, 0).is_some()
}

struct KeyMeasure<'a> {
    nodes: &'a [Node],
    encoding: Encoding,
    /// Ends the walk through a type that contains itself.
    steps_left: u32,
}

/// Each method gives where a longest value that begins `at` ends, or `None` if that is past the hash.
impl KeyMeasure<'_> {
    fn numbers(&self, at: usize, width: usize, count: usize) -> Option<usize> {
        let alignment = width.min(if self.encoding == Encoding::Xcdr1 { 8 } else { 4 });
        Some(at.next_multiple_of(alignment).saturating_add(width.saturating_mul(count)))
            .filter(|&end| end <= KEY_HASH_BYTES)
    }

    fn end_of(&mut self, id: NodeId, mut at: usize) -> Option<usize> {
        self.steps_left = self.steps_left.checked_sub(1)?;
        let node = &self.nodes[id];
        let is_collection = !matches!(node.kind, NodeKind::Struct(_) | NodeKind::Union(_));
        if self.encoding == Encoding::Xcdr2 && is_collection && node.is_delimited(self.nodes) {
            at = self.numbers(at, 4, 1)?;
        }
        let after_count = self.numbers(at, 4, 1);
        match &node.kind {
            NodeKind::Text { bound, wide: false } => self.numbers(after_count?, 1, (*bound)? as usize + 1),
            NodeKind::Text { bound, wide: true } => self.numbers(after_count?, 2, (*bound)? as usize),
            NodeKind::Sequence { element, bound } => {
                (0..(*bound)?).try_fold(after_count?, |at, _| self.end_of(*element, at))
            }
            NodeKind::Array { element, dimensions } => {
                let cells = dimensions.iter().try_fold(1u32, |cells, &length| cells.checked_mul(length))?;
                (0..cells).try_fold(at, |at, _| self.end_of(*element, at))
            }
            NodeKind::Map { key, value, bound } => (0..(*bound)?)
                .try_fold(after_count?, |at, _| self.end_of(*key, at).and_then(|at| self.end_of(*value, at))),
            NodeKind::Struct(record) => {
                record.keys_by_id.iter().map(|&index| &record.slots[index]).try_fold(at, |at, slot| {
                    let presence = if self.encoding == Encoding::Xcdr1 { 4 } else { 1 };
                    self.end_of(slot.node, if slot.tag.optional { self.numbers(at, presence, 1)? } else { at })
                })
            }
            NodeKind::Union(choice) => {
                let at = self.end_of(choice.discriminator.node, at)?;
                let mut cases = choice.cases.iter().filter(|case| case.in_key);
                cases.try_fold(at, |longest, case| Some(longest.max(self.end_of(case.node, at)?)))
            }
            _ => self.numbers(at, node.width().into(), 1),
        }
    }
}
