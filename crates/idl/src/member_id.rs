//! The ids that members get when they state none (XTypes 1.3, 7.3.1.2.1.1).

use trunkline_types::{Extensibility, Member, Struct, TypeSet};

/// An id has 28 bits.
pub const ID_MAX: u32 = 0x0fff_ffff;

pub fn hashed_id(name: &str) -> u32 {
    let [a, b, c, d, ..] = md5::compute(name).0;
    u32::from_le_bytes([a, b, c, d]) & ID_MAX
}

/// Follows the members of one type.
pub struct Numbering {
    hashed: bool,
    next: u32,
}

impl Numbering {
    pub fn of_struct(set: &TypeSet, structure: &Struct) -> Self {
        let all = set.members(structure);
        let inherited = &all[..all.len() - structure.members.len()];
        Self { hashed: structure.hashed_ids, next: inherited.last().map_or(0, |last| last.id.wrapping_add(1)) }
    }

    /// The discriminator's id, 0, is sent only in a mutable union. In others, Cyclone gives it to the first member.
    pub fn of_union(extensibility: Extensibility, hashed: bool) -> Self {
        Self { hashed, next: (extensibility == Extensibility::Mutable).into() }
    }

    pub fn implicit(&self, name: &str) -> u32 {
        if self.hashed { hashed_id(name) } else { self.next }
    }

    pub fn pass(&mut self, id: u32) {
        self.next = id.wrapping_add(1);
    }

    /// Passes `member`, and returns its id unless that goes without saying.
    pub fn id_to_state(&mut self, member: &Member) -> Option<u32> {
        let is_implied = member.hash_id.is_some() || member.id == self.implicit(&member.name);
        self.pass(member.id);
        (!is_implied).then_some(member.id)
    }
}
