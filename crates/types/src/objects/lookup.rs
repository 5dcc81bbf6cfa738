//! The messages of the TypeLookup service (XTypes 1.3, 7.6.3.3).

use super::identifier::{Form, TypeHash, hex};
use super::information::{SizedHash, write_sized};
use super::limits::{MESSAGE_BYTES_MAX, TYPE_OBJECTS_MAX};
use super::object::{Object, name_hash};
use super::store::Stored;
use super::wire::{Malformed, Parsed, Reader, Writer};
use crate::limits::MEMBER_ID_MAX;

const GET_TYPES: u32 = 0x0182_52d3;
const GET_DEPENDENCIES: u32 = 0x05aa_fb31;
const OK: u32 = 0;
const INSTANCE_PREFIX: &str = "dds.builtin.TOS.";
const FINAL_XCDR2_LITTLE_ENDIAN: [u8; 4] = [0, 7, 0, 0];
/// The part of a GUID that a participant shares with its endpoints.
const PREFIX_BYTES: usize = 12;

/// The members of the arguments and results are all `@hashid`.
fn member_id(name: &str) -> u32 {
    u32::from_le_bytes(name_hash(name)) & MEMBER_ID_MAX
}

fn open(payload: &[u8]) -> Parsed<Reader> {
    match payload {
        _ if payload.len() > MESSAGE_BYTES_MAX => Err(Malformed("it is too long")),
        [0, id @ 6..=9, _, _, body @ ..] => Ok(Reader::new(body, id & 1 == 0)),
        _ => Err(Malformed("it is not XCDR2")),
    }
}

fn payload(identity: &Identity, write: impl FnOnce(&mut Writer)) -> Vec<u8> {
    let mut to = Writer(FINAL_XCDR2_LITTLE_ENDIAN.to_vec());
    to.octets(&identity.writer);
    to.u32((identity.sequence >> 32) as u32);
    to.u32(identity.sequence as u32);
    write(&mut to);
    to.0[3] = (to.0.len().next_multiple_of(4) - to.0.len()) as u8;
    to.align(4);
    to.0
}

/// Names a request, and is repeated in its reply.
pub(super) struct Identity {
    pub(super) writer: [u8; 16],
    pub(super) sequence: i64,
}

impl Identity {
    fn read(from: &mut Reader) -> Parsed<Self> {
        Ok(Self { writer: from.octets()?, sequence: i64::from(from.i32()?) << 32 | i64::from(from.u32()?) })
    }

    /// Fast DDS answers only if the instance name holds its participant's GUID in lower-case hex.
    pub(super) fn request(&self, participant: [u8; 16], wanted: &[TypeHash]) -> Vec<u8> {
        payload(self, |to| {
            to.string(&format!("{INSTANCE_PREFIX}{}", hex(&participant)));
            to.delimited(|to| {
                to.u32(GET_TYPES);
                to.delimited(|to| to.member(member_id("type_ids"), |to| to.sequence(wanted, |to, id| id.write(to))));
            });
        })
    }
}

pub(super) struct Request {
    identity: Identity,
    instance: String,
    pub(super) wants_dependencies: bool,
    pub(super) hashes: Vec<TypeHash>,
}

impl Request {
    pub(super) fn parse(payload: &[u8]) -> Parsed<Self> {
        let mut from = open(payload)?;
        let (identity, instance) = (Identity::read(&mut from)?, from.string()?);
        from.delimited(|from| {
            let (operation, mut hashes) = (from.u32()?, Vec::new());
            if !matches!(operation, GET_TYPES | GET_DEPENDENCIES) {
                return Err(Malformed("an unknown operation"));
            }
            let type_ids = member_id("type_ids");
            from.members(|id, from| {
                if id == type_ids {
                    hashes.clear();
                    from.sequence(|from| TypeHash::read(from).map(|hash| hashes.extend(hash)))?;
                }
                Ok(())
            })?;
            hashes.truncate(TYPE_OBJECTS_MAX);
            Ok(Self { identity, instance, wants_dependencies: operation == GET_DEPENDENCIES, hashes })
        })
    }

    /// Cyclone DDS names nobody when it asks everyone. Some peers put dots in the GUID, or name themselves.
    pub(super) fn is_for(&self, participant: [u8; 16]) -> bool {
        let Some(guid) = self.instance.strip_prefix(INSTANCE_PREFIX) else { return true };
        let digits = guid.chars().filter(char::is_ascii_hexdigit).take(2 * PREFIX_BYTES);
        let prefix: String = digits.map(|digit| digit.to_ascii_lowercase()).collect();
        prefix.len() < 2 * PREFIX_BYTES
            || [participant, [0; 16], self.identity.writer].iter().any(|guid| hex(&guid[..PREFIX_BYTES]) == prefix)
    }

    pub(super) fn reply_with_types(&self, objects: &[(TypeHash, &[u8])]) -> Vec<u8> {
        self.reply(GET_TYPES, |to| {
            to.member(member_id("types"), |to| {
                to.sequence(objects, |to, (hash, bytes)| {
                    hash.write(to);
                    to.align(4);
                    to.octets(bytes);
                });
            });
            to.member(member_id("complete_to_minimal"), |to| to.delimited(|to| to.u32(0)));
        })
    }

    /// One reply holds them all, so its continuation point is empty.
    pub(super) fn reply_with_dependencies(&self, dependencies: &[SizedHash]) -> Vec<u8> {
        self.reply(GET_DEPENDENCIES, |to| {
            to.member(member_id("dependent_typeids"), |to| to.sequence(dependencies, write_sized));
            to.member(member_id("continuation_point"), |to| to.u32(0));
        })
    }

    fn reply(&self, operation: u32, members: impl FnOnce(&mut Writer)) -> Vec<u8> {
        payload(&self.identity, |to| {
            to.u32(OK);
            to.delimited(|to| {
                to.u32(operation);
                to.delimited(|to| {
                    to.u32(OK);
                    to.delimited(members);
                });
            });
        })
    }
}

/// What a reply to `getTypes` holds. Nothing in it is checked yet.
#[derive(Default)]
pub(super) struct Reply {
    pub(super) objects: Vec<(TypeHash, Stored)>,
    /// Pairs of a complete hash and its minimal one.
    pub(super) equivalents: Vec<(TypeHash, TypeHash)>,
}

impl Reply {
    /// Ignores which request the reply names, since Cyclone DDS 0.10 puts its own GUID there.
    pub(super) fn parse(payload: &[u8]) -> Parsed<Self> {
        let expect = |from: &mut Reader, wanted| match from.u32()? {
            found if found == wanted => Ok(()),
            _ => Err(Malformed("it holds no types")),
        };
        let (mut from, mut reply) = (open(payload)?, Self::default());
        let ids = [member_id("types"), member_id("complete_to_minimal")];
        Identity::read(&mut from)?;
        expect(&mut from, OK)?;
        from.delimited(|from| {
            expect(from, GET_TYPES)?;
            from.delimited(|from| {
                expect(from, OK)?;
                from.members(|id, from| match id {
                    _ if id == ids[0] => from.sequence(|from| reply.read_object(from)).map(drop),
                    _ if id == ids[1] => from.sequence(|from| reply.read_equivalent(from)).map(drop),
                    _ => Ok(()),
                })
            })
        })?;
        Ok(reply)
    }

    /// An object that cannot be parsed is kept too, so that its type is called unusable instead of asked for again.
    fn read_object(&mut self, from: &mut Reader) -> Parsed<()> {
        let hash = TypeHash::read(from)?;
        let (object, bytes) = from.recorded(Object::read)?;
        if let Some(hash) = hash.filter(|_| self.objects.len() < TYPE_OBJECTS_MAX) {
            let references = object.map(|mut object| object.references()).unwrap_or_default();
            self.objects.push((hash, Stored { bytes: bytes.to_vec(), references }));
        }
        Ok(())
    }

    fn read_equivalent(&mut self, from: &mut Reader) -> Parsed<()> {
        let pair = TypeHash::read(from)?.zip(TypeHash::read(from)?);
        self.equivalents.extend(pair.filter(|pair| (pair.0.form, pair.1.form) == (Form::Complete, Form::Minimal)));
        Ok(())
    }
}
