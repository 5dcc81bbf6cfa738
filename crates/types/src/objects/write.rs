//! Serializes a type object. Peers serialize it again to check its hash, so there is only one right form.

use super::identifier::{Form, primitive_code};
use super::object::{Body, Constant, Object, Part, kind, name_hash};
use super::wire::Writer;

/// Built-in and custom annotations are two optional members of most parts of a complete object.
const ANNOTATION_MEMBERS: usize = 2;

impl Object {
    /// The hashes that the object holds must be of `form` already. `None` for what is only ever read.
    pub(super) fn to_bytes(&self, form: Form) -> Option<Vec<u8>> {
        let code = match self.body {
            Body::Alias(_) => kind::ALIAS,
            Body::Collection(_) => return None,
            Body::Struct { .. } => kind::STRUCT,
            Body::Union { .. } => kind::UNION,
            Body::Enum { .. } => kind::ENUM,
            Body::Bitmask { .. } => kind::BITMASK,
            Body::Bitset(_) => kind::BITSET,
        };
        let mut to = Writer::default();
        to.delimited(|to| {
            to.octets(&[form as u8, code]);
            match code {
                kind::BITMASK | kind::BITSET => to.delimited(|to| self.write(to, form)),
                _ => self.write(to, form),
            }
        });
        Some(to.0)
    }

    fn write(&self, to: &mut Writer, form: Form) {
        to.u16(self.flags);
        to.delimited(|to| {
            match &self.body {
                Body::Struct { base, .. } => base.write(to),
                Body::Enum { bit_bound, .. } | Body::Bitmask { bit_bound, .. } => to.u16(*bit_bound),
                _ => {}
            }
            if form == Form::Complete {
                to.absent(ANNOTATION_MEMBERS);
                to.string(&self.name);
            }
        });
        if let Body::Alias(element) | Body::Union { discriminator: element, .. } = &self.body {
            to.delimited(|to| {
                element.write(to);
                to.absent(if form == Form::Complete { ANNOTATION_MEMBERS } else { 0 });
            });
        }
        match &self.body {
            Body::Alias(_) | Body::Collection(_) => {}
            Body::Struct { members, .. } => parts(to, form, members, false),
            Body::Union { members, .. } => parts(to, form, members, true),
            Body::Enum { literals, .. } => constants(to, form, literals, |to, literal| {
                to.delimited(|to| {
                    to.u32(literal.value.cast_unsigned());
                    to.u16(literal.flags);
                });
            }),
            Body::Bitmask { flags, .. } => constants(to, form, flags, |to, flag| {
                to.u16(flag.value as u16);
                to.u16(flag.flags);
            }),
            Body::Bitset(fields) => to.sequence(fields, |to, field| {
                to.delimited(|to| {
                    to.u16(field.position);
                    to.u16(0);
                    to.octets(&[field.bits, primitive_code(field.holder)]);
                    detail(to, form, &field.name, None);
                });
            }),
        }
    }
}

fn parts(to: &mut Writer, form: Form, members: &[Part], has_labels: bool) {
    to.sequence(members, |to, member| {
        to.delimited(|to| {
            to.u32(member.id);
            member.element.write(to);
            if has_labels {
                to.counted(&member.labels, |to, label| to.u32(label.cast_unsigned()));
            }
            detail(to, form, &member.name, member.hash_id.as_deref());
        });
    });
}

fn constants(to: &mut Writer, form: Form, constants: &[Constant], common: fn(&mut Writer, &Constant)) {
    to.sequence(constants, |to, constant| {
        to.delimited(|to| {
            common(to, constant);
            detail(to, form, &constant.name, None);
        });
    });
}

fn detail(to: &mut Writer, form: Form, name: &str, hash_id: Option<&str>) {
    if form == Form::Minimal {
        return to.octets(&name_hash(name));
    }
    to.string(name);
    to.u8(hash_id.is_some().into());
    if let Some(hash_id) = hash_id {
        to.delimited(|to| {
            // No @unit, @min or @max.
            to.absent(3);
            to.u8(1);
            to.string(hash_id);
        });
    }
    to.absent(1);
}
