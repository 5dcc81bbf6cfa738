//! The part of the walk for sequences, arrays and maps.

use super::plan::*;
use super::sink::Sink;
use super::walk::{Read, Walk};
use crate::cdr::Decoder;

impl Walk<'_> {
    pub fn collection<S: Sink>(self, node: &Node, trim: bool, from: &mut Decoder<'_>, sink: &mut S) -> Read {
        let section = if node.is_delimited(self.nodes) { Some(from.begin_delimited()?) } else { None };
        let (count, kept) = match node.kind {
            NodeKind::Sequence { bound, .. } | NodeKind::Map { bound, .. } => {
                let count = from.count()?;
                (count, Some(from.fit(count, bound, trim, "elements")?))
            }
            _ => (0, None),
        };
        let (open, kept) = (sink.begin(self.nodes, node, kept)?, kept.unwrap_or(0));
        match &node.kind {
            NodeKind::Sequence { element, .. } => {
                self.elements(&self.nodes[*element], kept, from, sink)?;
                self.skip_elements(&self.nodes[*element], count - kept, from)?;
            }
            NodeKind::Map { key, value, .. } => {
                let (key, value) = (&self.nodes[*key], &self.nodes[*value]);
                for index in 0..kept {
                    self.entry(key, value, from, sink).map_err(|error| error.in_element(index))?;
                }
                (kept..count).try_for_each(|_| self.skip(key, from).and_then(|()| self.skip(value, from)))?;
            }
            NodeKind::Array { element, dimensions } => self.cells(&self.nodes[*element], dimensions, from, sink)?,
            _ => {}
        }
        if let Some(section) = section {
            from.end_delimited(section);
        }
        Ok(sink.end(open)?)
    }

    fn elements<S: Sink>(self, element: &Node, count: usize, from: &mut Decoder<'_>, sink: &mut S) -> Read {
        if let Some(primitive) = element.bulk() {
            sink.numbers(primitive, from.raw_numbers(count, element.width().into())?, from.is_swapped());
            return Ok(());
        }
        for index in 0..count {
            self.value(element, false, from, sink).map_err(|error| error.in_element(index))?;
        }
        Ok(())
    }

    pub fn skip_elements(self, element: &Node, count: usize, from: &mut Decoder<'_>) -> Read {
        match element.width() {
            0 => (0..count).try_for_each(|_| self.skip(element, from)),
            width => from.raw_numbers(count, width.into()).map(drop),
        }
    }

    fn cells<S: Sink>(self, element: &Node, dimensions: &[u32], from: &mut Decoder<'_>, sink: &mut S) -> Read {
        for row in Rows::of(dimensions) {
            (0..row.begins).for_each(|_| sink.begin_row());
            self.elements(element, row.length, from, sink).map_err(|error| {
                Rows::of(dimensions).coordinates(row.index).fold(error, |error, index| error.in_element(index))
            })?;
            (0..row.ends).for_each(|_| sink.end_row());
        }
        Ok(())
    }

    fn entry<S: Sink>(self, key: &Node, value: &Node, from: &mut Decoder<'_>, sink: &mut S) -> Read {
        let start = sink.begin_entry(key);
        self.value(key, false, from, sink)?;
        sink.end_key(key, start);
        self.value(value, false, from, sink)?;
        sink.end_entry(key);
        Ok(())
    }
}
