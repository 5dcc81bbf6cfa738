//! Checks a value against its type, while it copies it from one syntax to another or only passes over it.

use std::collections::HashMap;

use crate::exception::malformed;
use crate::limits::VALUE_NESTING_MAX;
use crate::type_code::{Node, Types};
use crate::{Encode, Ior, Kind, Reader, Result, TypeCode, TypeNumber, Writer};

#[derive(Default)]
pub(super) struct Copier<'w> {
    pub out: Option<&'w mut Writer>,
    depth: usize,
    /// Where each instance of a value type was read, and where it was written.
    pub instances: Option<HashMap<isize, usize>>,
    /// How many chunked instances are being read.
    pub chunked_depth: u32,
    /// An end tag has ended the instances from this depth on.
    pub ended_from: Option<u32>,
}

pub(super) fn skip(types: Types<'_>, ty: TypeNumber, r: &mut Reader<'_>) -> Result<()> {
    Copier::default().value(types, ty, r)
}

#[cold]
pub(super) fn too_deep<T>() -> Result<T> {
    malformed(format!("a value is nested more than {VALUE_NESTING_MAX} levels deep"))
}

impl<'w> Copier<'w> {
    pub fn to(out: &'w mut Writer) -> Self {
        Self { out: Some(out), ..Self::default() }
    }

    pub fn copy(&mut self, type_code: &TypeCode, r: &mut Reader<'_>) -> Result<()> {
        self.value(type_code.types(), type_code.number(), r)
    }

    #[inline]
    pub fn emit(&mut self, write: impl FnOnce(&mut Writer)) {
        if let Some(out) = &mut self.out {
            write(out);
        }
    }

    pub fn descend(&mut self, r: &mut Reader<'_>) -> Result<()> {
        self.depth += 1;
        if self.depth > VALUE_NESTING_MAX { too_deep() } else { r.spend(1) }
    }

    pub fn ascend(&mut self) {
        self.depth -= 1;
    }

    /// It recurses, so whatever needs room on the stack is in other functions.
    pub fn value(&mut self, types: Types<'_>, ty: TypeNumber, r: &mut Reader<'_>) -> Result<()> {
        self.descend(r)?;
        let node = types.resolved(ty);
        let outcome = match node.kind {
            Kind::Struct | Kind::Except => self.members(types, node, r),
            Kind::Sequence | Kind::Array => self.elements(types, node, r),
            Kind::Union => self.union(types, node, r),
            Kind::Any => self.any(r),
            Kind::Value | Kind::Event | Kind::ValueBox => self.instance(types, node, r),
            _ => self.leaf(node, r),
        };
        self.ascend();
        outcome
    }

    pub fn members(&mut self, types: Types<'_>, node: &Node, r: &mut Reader<'_>) -> Result<()> {
        if node.kind == Kind::Except {
            self.string(0, r)?;
        }
        for member in &node.members {
            self.value(types, member.ty, r)?;
        }
        Ok(())
    }

    fn elements(&mut self, types: Types<'_>, node: &Node, r: &mut Reader<'_>) -> Result<()> {
        let count = self.length(node, r)?;
        if let Some(width) = types.resolved(node.content).kind.width() {
            return self.numbers(count, width, r);
        }
        for _ in 0..count {
            self.value(types, node.content, r)?;
        }
        Ok(())
    }

    fn length(&mut self, node: &Node, r: &mut Reader<'_>) -> Result<usize> {
        if node.kind == Kind::Array {
            return Ok(node.length as usize);
        }
        let count = r.read::<u32>()?;
        self.emit(|w| count.encode(w));
        check_bound(count as usize, node.length)
    }

    fn numbers(&mut self, count: usize, width: usize, r: &mut Reader<'_>) -> Result<()> {
        let (size_bytes, alignment, order) = (count.saturating_mul(width), width.min(8), r.syntax().order);
        let is_one_run = count > 0 && r.has_run(size_bytes, alignment);
        let (runs, run_bytes) = if is_one_run { (1, size_bytes) } else { (count, width) };
        for _ in 0..runs {
            let bytes = r.take(run_bytes, alignment)?;
            self.emit(|w| w.numbers(bytes, width, order));
        }
        Ok(())
    }

    fn union(&mut self, types: Types<'_>, node: &Node, r: &mut Reader<'_>) -> Result<()> {
        let discriminator = types.resolved(node.content);
        let label = self.label(discriminator, r)?;
        node.selected(label).map_or(Ok(()), |member| self.value(types, member.ty, r))
    }

    fn label(&mut self, node: &Node, r: &mut Reader<'_>) -> Result<i64> {
        let label = r.label(node.kind)?;
        if node.kind == Kind::Enum && label as usize >= node.members.len() {
            return malformed(format!("the enum {} has no enumerator {label}", node.name));
        }
        self.emit(|w| w.label(node.kind, label));
        Ok(label)
    }

    fn any(&mut self, r: &mut Reader<'_>) -> Result<()> {
        let type_code = self.type_code(r)?;
        self.copy(&type_code, r)
    }

    fn type_code(&mut self, r: &mut Reader<'_>) -> Result<TypeCode> {
        let type_code: TypeCode = r.read()?;
        self.emit(|w| type_code.encode(w));
        Ok(type_code)
    }

    fn string(&mut self, bound: u32, r: &mut Reader<'_>) -> Result<()> {
        let text = r.str()?;
        if bound > 0 {
            check_bound(text.chars().count(), bound)?;
        }
        self.emit(|w| w.str(&text));
        Ok(())
    }

    #[inline(never)]
    fn leaf(&mut self, node: &Node, r: &mut Reader<'_>) -> Result<()> {
        if let Some(width) = node.kind.width() {
            return self.numbers(1, width, r);
        }
        match node.kind {
            Kind::Null | Kind::Void => {}
            Kind::String => self.string(node.length, r)?,
            Kind::Enum | Kind::WChar => drop(self.label(node, r)?),
            Kind::TypeCode => drop(self.type_code(r)?),
            Kind::WString => {
                let units = r.wstring()?;
                check_bound(units.len(), node.length)?;
                self.emit(|w| w.wstring(&units));
            }
            Kind::Fixed => {
                let bytes = super::scalar::fixed_bytes(node, r)?;
                self.emit(|w| w.numbers(bytes, 1, w.syntax().order));
            }
            Kind::Principal => {
                let octets = r.octets()?;
                self.emit(|w| octets.encode(w));
            }
            Kind::Objref | Kind::Component | Kind::Home => {
                let ior: Ior = r.read()?;
                self.emit(|w| ior.encode(w));
            }
            Kind::AbstractInterface if r.read()? => {
                let ior: Ior = r.read()?;
                self.emit(|w| (true, ior).encode(w));
            }
            Kind::AbstractInterface if r.read::<u32>()? == 0 => self.emit(|w| (false, 0u32).encode(w)),
            Kind::AbstractInterface => return malformed("an abstract interface holds a value of unknown layout"),
            kind => return malformed(format!("a value of the kind {kind:?} cannot be sent")),
        }
        Ok(())
    }
}

pub(super) fn check_bound(length: usize, bound: u32) -> Result<usize> {
    if bound > 0 && length > bound as usize {
        return malformed(format!("a length of {length} is over its type's bound of {bound}"));
    }
    Ok(length)
}
