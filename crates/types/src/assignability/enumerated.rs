//! The rules for enumerations, bitmasks and bitsets (XTypes 1.3, 7.2.4.4.5 and 7.2.4.4.6).

use std::collections::{HashMap, HashSet};

use super::{Check, Role, Verdict, differ, in_member, refuse};
use crate::objects::name_hash;
use crate::{Bitmask, Bitset, Enum, Extensibility};

pub(super) fn serialized_bits(bit_bound: u16) -> u16 {
    bit_bound.clamp(8, 64).next_power_of_two()
}

fn same_size(reader: u16, writer: u16) -> Verdict {
    let (reader, writer) = (serialized_bits(reader), serialized_bits(writer));
    if reader == writer { Ok(()) } else { differ("takes", format!("{reader} bits"), format!("{writer} bits")) }
}

impl Check<'_> {
    /// Vendors disagree on whether an enumeration without annotations is final, so each side's own word counts.
    pub(super) fn enumerations(&mut self, reader: &Enum, writer: &Enum, role: Role) -> Verdict {
        same_size(reader.bit_bound, writer.bit_bound)?;
        self.spend(reader.literals.len() + writer.literals.len())?;
        let by_value: HashMap<_, _> = reader.literals.iter().map(|literal| (literal.value, &literal.name)).collect();
        let by_name: HashMap<_, _> = reader.literals.iter().map(|our| (name_hash(&our.name), our.value)).collect();
        let is_closed = |side: &Enum| side.extensibility == Extensibility::Final || !self.strictness.allow_coercion;
        let names_count = !self.strictness.ignore_member_names;
        for their in &writer.literals {
            let (name, value) = (&their.name, their.value);
            match (by_name.get(&name_hash(name)), by_value.get(&value)) {
                (Some(ours), _) if names_count && *ours != value => {
                    return differ(&format!("has `{name}` as"), ours, value);
                }
                (None, Some(ours)) if names_count => {
                    return differ(&format!("has the value {value} as"), format!("`{ours}`"), format!("`{name}`"));
                }
                (_, None) if role == Role::Key || is_closed(reader) => {
                    let reason = if role == Role::Key { "it is part of the key" } else { "its values are fixed" };
                    return refuse(format!("has no value `{name}` for the reader, and {reason}"));
                }
                _ => {}
            }
        }
        let values: HashSet<_> = writer.literals.iter().map(|literal| literal.value).collect();
        match reader.literals.iter().find(|literal| !values.contains(&literal.value)) {
            Some(extra) if is_closed(reader) && is_closed(writer) => {
                refuse(format!("has no value `{}` for the writer, and its values are fixed", extra.name))
            }
            _ => Ok(()),
        }
    }
}

pub(super) fn bitmasks(reader: &Bitmask, writer: &Bitmask) -> Verdict {
    match (reader.bit_bound, writer.bit_bound) {
        (ours, theirs) if ours == theirs => Ok(()),
        (ours, theirs) => differ("has the bit bound", ours, theirs),
    }
}

pub(super) fn bitsets(reader: &Bitset, writer: &Bitset) -> Verdict {
    let end = |set: &Bitset| set.fields.iter().map(|field| field.position + u16::from(field.bits)).max().unwrap_or(0);
    same_size(end(reader), end(writer))?;
    for (side, other, lacking) in [(reader, writer, "writer"), (writer, reader, "reader")] {
        for field in side.fields.iter().filter(|field| !field.name.is_empty()) {
            let mut named = other.fields.iter().filter(|other| !other.name.is_empty());
            if !named.any(|other| (other.position, other.bits) == (field.position, field.bits)) {
                let cause =
                    format!("has {} bits from bit {}, and the {lacking} has no such field", field.bits, field.position);
                return in_member(&field.name, refuse(cause));
            }
        }
    }
    Ok(())
}
