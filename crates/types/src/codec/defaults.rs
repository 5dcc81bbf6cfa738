//! The default value of any type (XTypes 7.2.2.4.4.4.7), given to a sink.

use super::plan::*;
use super::sink::{Sink, Taken};
use crate::cdr::too_deep;
use crate::limits::NESTING_MAX;
use crate::{EncodeError, Extensibility, Primitive};

pub struct Defaults<'a, S> {
    nodes: &'a [Node],
    sink: &'a mut S,
    keys_only: bool,
    depth: u32,
}

impl<'a, S: Sink> Defaults<'a, S> {
    pub fn new(nodes: &'a [Node], sink: &'a mut S, keys_only: bool) -> Self {
        Self { nodes, sink, keys_only, depth: 0 }
    }

    pub fn member(&mut self, container: Extensibility, slot: &Slot) -> Taken {
        if slot.tag.optional {
            self.sink.absent_member(container, slot);
            return Ok(());
        }
        let (node, open) = (&self.nodes[slot.node], self.sink.begin_member(container, slot));
        match &slot.default {
            None => self.value(node)?,
            Some(Constant::Bits(bits)) => self.sink.bits(node, *bits),
            Some(Constant::LongDouble(bits)) => self.sink.long_double(*bits),
            Some(Constant::Text(text)) => self.text(node, text)?,
        }
        self.sink.end_member(open)
    }

    fn text(&mut self, node: &Node, text: &str) -> Taken {
        match node.kind {
            NodeKind::Text { wide: true, .. } => self.sink.wide_text(text.chars()),
            _ => self.sink.text(text.as_bytes()),
        }
    }

    pub fn value(&mut self, node: &Node) -> Taken {
        match &node.kind {
            NodeKind::Primitive(Primitive::Float128) => self.sink.long_double(0),
            NodeKind::Text { .. } => self.text(node, "")?,
            _ if node.is_scalar() => self.sink.bits(node, node.default_bits()),
            _ => self.container(node)?,
        }
        Ok(())
    }

    fn container(&mut self, node: &Node) -> Taken {
        self.depth += 1;
        if self.depth > NESTING_MAX || node.default_bytes == usize::MAX {
            return Err(EncodeError::new(format_args!("the default value is {}", too_deep())));
        }
        let count = matches!(node.kind, NodeKind::Sequence { .. } | NodeKind::Map { .. }).then_some(0);
        let open = self.sink.begin(self.nodes, node, count)?;
        match &node.kind {
            NodeKind::Array { element, dimensions } => self.cells(&self.nodes[*element], dimensions)?,
            NodeKind::Struct(record) => self.members(record.extensibility, &record.slots)?,
            NodeKind::Union(choice) => {
                let member = self.sink.begin_member(choice.extensibility, &choice.discriminator);
                self.sink.bits(&self.nodes[choice.discriminator.node], choice.default_bits);
                self.sink.end_member(member)?;
                if let Some(case) = choice.select(choice.default_bits) {
                    self.members(choice.extensibility, &choice.cases[case..=case])?;
                }
            }
            _ => {}
        }
        self.depth -= 1;
        self.sink.end(open)
    }

    fn members(&mut self, container: Extensibility, slots: &[Slot]) -> Taken {
        let keys_only = self.keys_only;
        slots.iter().filter(|slot| slot.in_key || !keys_only).try_for_each(|slot| self.member(container, slot))
    }

    fn cells(&mut self, element: &Node, dimensions: &[u32]) -> Taken {
        for row in Rows::of(dimensions) {
            (0..row.begins).for_each(|_| self.sink.begin_row());
            (0..row.length).try_for_each(|_| self.value(element))?;
            (0..row.ends).for_each(|_| self.sink.end_row());
        }
        Ok(())
    }
}
