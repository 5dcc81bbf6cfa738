//! An any as JSON, in the shapes that DDS samples have.

use std::fmt::Write;

use super::copy::{skip, too_deep};
use super::value_types::{enter, lineage};
use super::{Any, Scalar, scalar};
use crate::exception::malformed;
use crate::limits::{FREE_JSON_BYTES, JSON_BYTES_PER_BYTE_MAX, VALUE_NESTING_MAX};
use crate::type_code::{Member, Node, Types};
use crate::{Ior, Kind, Reader, Result, TypeCode, TypeNumber};

impl Any {
    /// A shared instance of a value type is repeated, and one that contains itself is `null` there. A value whose JSON
    /// would be out of all proportion gives `{"error": reason}`.
    pub fn to_json(&self) -> String {
        let bytes_max = self.size_bytes().saturating_mul(JSON_BYTES_PER_BYTE_MAX).saturating_add(FREE_JSON_BYTES);
        let mut printer = Printer { json: String::new(), bytes_max, depth: 0, open_instances: Vec::new() };
        match printer.value(self.type_code().types(), self.type_code().number(), &mut self.reader()) {
            Ok(()) => printer.json,
            Err(fault) => serde_json::json!({ "error": fault.reason }).to_string(),
        }
    }
}

/// The key of a union's discriminator.
pub(super) fn discriminator_key(union: &Node) -> &'static str {
    if union.members.iter().any(|member| member.name == "discriminator") { "_d" } else { "discriminator" }
}

struct Printer {
    json: String,
    bytes_max: usize,
    depth: usize,
    open_instances: Vec<usize>,
}

impl Printer {
    fn value(&mut self, types: Types<'_>, ty: TypeNumber, r: &mut Reader<'_>) -> Result<()> {
        if self.depth >= VALUE_NESTING_MAX {
            return too_deep();
        } else if self.json.len() > self.bytes_max {
            return malformed("the value is too large as JSON");
        }
        self.depth += 1;
        let node = types.resolved(ty);
        let outcome = match node.kind {
            Kind::Struct | Kind::Except => self.object(types, &[node], r),
            Kind::Sequence | Kind::Array => self.array(types, node, r),
            Kind::Union => self.union(types, node, r),
            Kind::Any => r.read().and_then(|inner: TypeCode| self.value(inner.types(), inner.number(), r)),
            Kind::Value | Kind::Event | Kind::ValueBox => self.instance(types, ty, r),
            _ => self.leaf(node, r),
        };
        self.depth -= 1;
        outcome
    }

    fn object(&mut self, types: Types<'_>, nodes: &[&Node], r: &mut Reader<'_>) -> Result<()> {
        if nodes[0].kind == Kind::Except {
            r.octets()?;
        }
        self.json.push('{');
        for (index, member) in nodes.iter().flat_map(|node| &node.members).enumerate() {
            self.key(index, member);
            self.value(types, member.ty, r)?;
        }
        self.json.push('}');
        Ok(())
    }

    /// A compact TypeCode has no names, and its members go by position.
    fn key(&mut self, index: usize, member: &Member) {
        self.json.push_str(if index > 0 { "," } else { "" });
        if member.name.is_empty() {
            self.text(&index.to_string())
        } else {
            self.text(&member.name)
        }
        self.json.push(':');
    }

    fn array(&mut self, types: Types<'_>, node: &Node, r: &mut Reader<'_>) -> Result<()> {
        self.json.push('[');
        for index in 0..if node.kind == Kind::Array { node.length } else { r.read()? } {
            self.json.push_str(if index > 0 { "," } else { "" });
            self.value(types, node.content, r)?;
        }
        self.json.push(']');
        Ok(())
    }

    fn union(&mut self, types: Types<'_>, node: &Node, r: &mut Reader<'_>) -> Result<()> {
        let discriminator = types.resolved(node.content);
        let label = r.label(discriminator.kind)?;
        self.json.extend(["{\"", discriminator_key(node), "\":"]);
        self.scalar(&scalar::of_label(discriminator, label));
        if let Some(member) = node.selected(label) {
            self.key(1, member);
            self.value(types, member.ty, r)?;
        }
        self.json.push('}');
        Ok(())
    }

    fn instance(&mut self, types: Types<'_>, ty: TypeNumber, r: &mut Reader<'_>) -> Result<()> {
        let (node, start) = (types.resolved(ty), r.position());
        let entered = enter(&mut r.clone())?.filter(|(position, _)| !self.open_instances.contains(position));
        let Some((position, mut state)) = entered else {
            self.json.push_str("null");
            return skip(types, ty, r);
        };
        self.open_instances.push(position);
        match node.kind {
            Kind::ValueBox => self.value(types, node.content, &mut state)?,
            _ => self.object(types, &lineage(types, node), &mut state)?,
        }
        self.open_instances.pop();
        r.spend(r.steps_left() - state.steps_left())?;
        if position < start {
            return skip(types, ty, r);
        }
        r.advance_to(state.position());
        Ok(())
    }

    #[inline(never)]
    fn leaf(&mut self, node: &Node, r: &mut Reader<'_>) -> Result<()> {
        match node.kind {
            Kind::Fixed => self.json += &scalar::fixed_text(node, r)?,
            Kind::Principal => self.display(format_args!("{:?}", r.octets()?)),
            Kind::TypeCode => match r.read::<TypeCode>()? {
                named if named.id().is_some_and(|id| !id.is_empty()) => self.text(&named.node().id),
                other => self.text(&format!("tk_{:?}", other.kind()).to_lowercase()),
            },
            Kind::AbstractInterface if !r.read::<bool>()? => self.json += r.read::<u32>().map(|_| "null")?,
            Kind::Objref | Kind::Component | Kind::Home | Kind::AbstractInterface => match r.read::<Ior>()? {
                ior if ior.is_nil() => self.json += "null",
                ior => self.display(format_args!("\"{ior}\"")),
            },
            _ => match scalar::read(node, r)? {
                Some(scalar) => self.scalar(&scalar),
                None => self.json += "null",
            },
        }
        Ok(())
    }

    fn scalar(&mut self, scalar: &Scalar<'_>) {
        match scalar {
            Scalar::Bool(value) => self.display(value),
            Scalar::Signed(value) => self.display(value),
            Scalar::Unsigned(value) => self.display(value),
            Scalar::Float(value) if value.is_finite() => self.display(format_args!("{value:?}")),
            Scalar::Float(value) => self.scalar(&Scalar::Double((*value).into())),
            Scalar::Double(value) if value.is_finite() => self.display(format_args!("{value:?}")),
            Scalar::Double(value) if value.is_nan() => self.text("NaN"),
            Scalar::Double(value) => self.text(if *value > 0.0 { "Infinity" } else { "-Infinity" }),
            Scalar::Text(text) => self.text(text),
            Scalar::Enumerator(number, name) if name.is_empty() => self.display(number),
            Scalar::Enumerator(_, name) => self.text(name),
        }
    }

    fn display(&mut self, value: impl std::fmt::Display) {
        write!(self.json, "{value}").expect("a string takes anything");
    }

    fn text(&mut self, text: &str) {
        if text.bytes().any(|byte| byte < b' ' || byte == b'"' || byte == b'\\') {
            self.display(serde_json::Value::from(text));
        } else {
            self.json.extend(["\"", text, "\""]);
        }
    }
}
