//! Writes a TypeCode. A type that comes again is an indirection, so the size follows that of the graph.

use std::collections::HashMap;

use super::{Kind, Node, TypeCode, TypeNumber, Types};
use crate::limits::TYPE_NESTING_MAX;
use crate::{Encode, Fault, Result, Syntax, Writer};

impl Encode for TypeCode {
    fn encode(&self, w: &mut Writer) {
        let Some(graph) = &self.graph else { return simple(self.node(), w) };
        let order = w.syntax().order;
        let encode = || {
            let mut writer = Writer::new(Syntax { order, ..Syntax::STORED });
            Printer { types: self.types(), positions: HashMap::new() }.write(self.number, 0, &mut writer);
            let (bytes, outcome) = writer.finish();
            outcome.map(|()| bytes)
        };
        let mut copy = |encoded: &Result<Vec<u8>>| match encoded {
            Ok(bytes) => drop(w.align(4).raw(bytes)),
            Err(fault) => w.fail(fault.clone()),
        };
        if self.number == graph.root {
            copy(graph.encoded[order as usize].get_or_init(encode))
        } else {
            copy(&encode())
        }
    }
}

fn simple(node: &Node, w: &mut Writer) {
    w.write(&(node.kind as u32));
    match node.kind {
        Kind::String | Kind::WString => node.length.encode(w),
        Kind::Fixed => (node.length as u16, node.modifier).encode(w),
        _ => {}
    }
}

struct Printer<'a> {
    types: Types<'a>,
    positions: HashMap<TypeNumber, usize>,
}

impl Printer<'_> {
    fn write(&mut self, number: TypeNumber, depth: usize, w: &mut Writer) {
        let node = self.types.get(number);
        if !node.kind.is_complex() {
            simple(node, w);
        } else if let Some(position) = self.positions.get(&number) {
            w.indirection(*position);
        } else if depth >= TYPE_NESTING_MAX {
            w.fail(Fault::Marshal.because(format!("a TypeCode is nested more than {TYPE_NESTING_MAX} levels deep")));
        } else {
            self.positions.insert(number, w.align(4).position());
            w.write(&(node.kind as u32)).encapsulation(|w| self.parameters(node, depth + 1, w));
        }
    }

    fn parameters(&mut self, node: &Node, depth: usize, w: &mut Writer) {
        if node.kind.is_named() {
            w.name(&node.id).name(&node.name);
        }
        match node.kind {
            Kind::Sequence | Kind::Array => {
                self.write(node.content, depth, w);
                return node.length.encode(w);
            }
            Kind::Alias | Kind::ValueBox => return self.write(node.content, depth, w),
            Kind::Union => {
                self.write(node.content, depth, w);
                w.write(&node.default_member.map_or(-1, |index| index as i32));
            }
            Kind::Value | Kind::Event => self.write(node.content, depth, w.write(&node.modifier)),
            Kind::Struct | Kind::Except | Kind::Enum => {}
            _ => return,
        }
        w.count(node.members.len());
        for (index, member) in node.members.iter().enumerate() {
            if node.kind == Kind::Union {
                // JacORB's label for the default is one octet, and whatever padding follows.
                let label = if node.default_member == Some(index) { 0 } else { member.label };
                w.label(self.types.resolved(node.content).kind, label);
            }
            w.name(&member.name);
            if node.kind != Kind::Enum {
                self.write(member.ty, depth, w);
            }
            if matches!(node.kind, Kind::Value | Kind::Event) {
                w.write(&(member.label as i16));
            }
        }
    }
}

impl Writer {
    /// A union's discriminator.
    pub(crate) fn label(&mut self, kind: Kind, label: i64) {
        match (kind, kind.width()) {
            (Kind::WChar, _) => self.wchar(label as u16),
            (_, Some(1)) => (label as u8).encode(self),
            (_, Some(2)) => (label as u16).encode(self),
            (_, Some(8)) => label.encode(self),
            _ => (label as u32).encode(self),
        }
    }
}
