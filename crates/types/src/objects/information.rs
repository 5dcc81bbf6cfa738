//! What an endpoint announces of its type (XTypes 1.3, 7.6.3.2).

use super::identifier::{Form, Identifier, TypeHash};
use super::limits::LISTED_DEPENDENCIES_MAX;
use super::wire::{Malformed, Parsed, Reader, Writer};
use crate::DecodeError;

const MINIMAL_ID: u32 = 0x1001;
const COMPLETE_ID: u32 = 0x1002;

/// An object's hash, and its size in bytes.
pub(super) type SizedHash = (TypeHash, u32);

/// The hashes of a type in both forms, and of the types that it depends on.
#[derive(Clone, Debug, PartialEq)]
pub struct TypeInformation {
    pub(super) minimal: Option<Listing>,
    pub(super) complete: Option<Listing>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Listing {
    pub(super) root: SizedHash,
    /// May be more than are listed, or -1 for unknown.
    dependency_count: i32,
    dependencies: Vec<SizedHash>,
}

impl TypeInformation {
    /// Reads the value of the discovery parameter 0x75.
    pub fn parse(bytes: &[u8]) -> Result<Self, DecodeError> {
        // It has no encapsulation header. Only a big-endian host might not send it little-endian.
        let parsed = Self::read(bytes, false).or_else(|error| Self::read(bytes, true).map_err(|_| error));
        parsed.map_err(|error| DecodeError::new(format!("invalid type information: {}", error.0)))
    }

    fn read(bytes: &[u8], is_big_endian: bool) -> Parsed<Self> {
        let (mut minimal, mut complete) = (None, None);
        Reader::new(bytes, is_big_endian).members(|id, from| {
            match id {
                MINIMAL_ID => minimal = Listing::read(from, Form::Minimal)?,
                COMPLETE_ID => complete = Listing::read(from, Form::Complete)?,
                _ => {}
            }
            Ok(())
        })?;
        if minimal.is_none() && complete.is_none() {
            return Err(Malformed("it names no type"));
        }
        Ok(Self { minimal, complete })
    }

    /// The value of the discovery parameter 0x75.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut to = Writer::default();
        to.delimited(|to| {
            for (id, listing) in [(MINIMAL_ID, &self.minimal), (COMPLETE_ID, &self.complete)] {
                if let Some(listing) = listing {
                    to.member(id, |to| listing.write(to));
                }
            }
        });
        to.0
    }

    /// Whether the hashes alone show that the types match.
    pub fn same_type(&self, other: &Self) -> bool {
        [(&self.minimal, &other.minimal), (&self.complete, &other.complete)]
            .into_iter()
            .any(|pair| matches!(pair, (Some(ours), Some(theirs)) if ours.root.0 == theirs.root.0))
    }
}

impl Listing {
    pub(super) fn new(root: SizedHash, mut dependencies: Vec<SizedHash>) -> Self {
        let dependency_count = dependencies.len() as i32;
        dependencies.truncate(LISTED_DEPENDENCIES_MAX);
        Self { root, dependency_count, dependencies }
    }

    /// `None` where a peer offers only the other form.
    fn read(from: &mut Reader, form: Form) -> Parsed<Option<Self>> {
        let sized = |from: &mut Reader| {
            from.delimited(|from| match Identifier::read(from)? {
                Identifier::Hash(hash) if hash.form == form => Ok(Some((hash, from.u32()?))),
                _ => Ok(None),
            })
        };
        from.delimited(|from| {
            let Some(root) = sized(from)? else { return Ok(None) };
            let dependency_count = from.i32()?;
            let dependencies = from.sequence(sized)?.into_iter().flatten().take(LISTED_DEPENDENCIES_MAX).collect();
            Ok(Some(Self { root, dependency_count, dependencies }))
        })
    }

    fn write(&self, to: &mut Writer) {
        to.delimited(|to| {
            write_sized(to, &self.root);
            to.u32(self.dependency_count.cast_unsigned());
            to.sequence(&self.dependencies, write_sized);
        });
    }
}

pub(super) fn write_sized(to: &mut Writer, (hash, size_bytes): &SizedHash) {
    to.delimited(|to| {
        hash.write(to);
        to.u32(*size_bytes);
    });
}
