//! Types as peers describe them, and all that is then done with such a type.

use trunkline_types::objects::{Resolution, TypeInformation, TypeLibrary};
use trunkline_types::{Codec, DynamicType, Strictness, assignable};

use crate::input::{self, step};
use crate::samples::{self, CODECS};
use crate::{Target, words};

pub const TARGET: Target = Target {
    name: "type-objects",
    run: |input| input::one_of(&[objects, messages], input),
    seeds,
    words: &[],
    memory_mb_max: 600,
};

const ASKER: [u8; 16] = [1; 16];
const OWNER: [u8; 16] = [2; 16];
const COMPLETE: u8 = 0xf2;
/// With one more byte, it stands for the digest of the object with that number.
const REFERENCE: [u8; 13] = [0xf8; 13];

type Digest = [u8; 14];

fn delimited(parts: &[&[u8]]) -> Vec<u8> {
    let body = parts.concat();
    [&(body.len() as u32).to_le_bytes()[..], &body].concat()
}

fn digest(object: &[u8]) -> Digest {
    *md5::compute(object).first_chunk().expect("MD5 is longer")
}

fn replace(bytes: &mut [u8], from: &[u8], to: &[u8]) {
    let places: Vec<_> = memchr::memmem::find_iter(bytes, from).collect();
    places.into_iter().for_each(|at| bytes[at..at + to.len()].copy_from_slice(to));
}

fn reference(number: usize) -> Vec<u8> {
    [&REFERENCE[..], &[number as u8]].concat()
}

/// To `getTypes`, with a sequence of hashes and their objects.
fn reply(types: &[u8]) -> Vec<u8> {
    let member = 0x5000_0000 | u32::from_le_bytes(*digest(b"types").first_chunk().expect("it is longer")) & 0x0fff_ffff;
    let result = delimited(&[&[0; 4], &delimited(&[&member.to_le_bytes(), types])]);
    [&[0, 7, 0, 0][..], &[0; 28], &delimited(&[&0x0182_52d3_u32.to_le_bytes(), &result])].concat()
}

/// A type must reach a peer whole, or not be announced.
pub fn transfer(ty: &DynamicType) -> Option<Vec<Vec<u8>>> {
    let (mut owner, mut asker, mut replies) = (TypeLibrary::default(), TypeLibrary::default(), Vec::new());
    let information = TypeInformation::parse(&owner.add_local(ty)?.to_bytes()).expect("our information is readable");
    while let Resolution::Missing(wanted) = asker.resolve(&information) {
        replies.push(owner.answer(OWNER, &asker.request(ASKER, 1, OWNER, &wanted[..1])).expect("it is answered"));
        assert!(asker.accept_reply(&replies[replies.len() - 1]), "a reply teaches nothing");
    }
    Some(replies)
}

fn learn(information: &[u8], reply: &[u8], payload: &[u8]) -> bool {
    let (Ok(information), mut library) = (TypeInformation::parse(information), TypeLibrary::default()) else {
        return false;
    };
    assert_eq!(TypeInformation::parse(&information.to_bytes()).ok().as_ref(), Some(&information));
    for _ in 0..2 {
        if let Resolution::Missing(wanted) = library.resolve(&information) {
            library.request(ASKER, 1, OWNER, &wanted);
            library.accept_reply(reply);
        }
    }
    let Resolution::Known(ty) = library.resolve(&information) else { return false };
    trunkline_idl::to_idl(&ty);
    library.add_local(&ty);
    let namesakes = CODECS.iter().map(Codec::ty).filter(|known| known.name() == ty.name());
    for other in namesakes.chain([&ty]) {
        let _ = (assignable(&ty, other, Strictness::default()), assignable(other, &ty, Strictness::default()));
    }
    if let Ok(codec) = Codec::new(ty) {
        samples::exercise(&codec, payload);
    }
    true
}

/// A payload, and then objects, which are given their true hashes. The last is the type.
fn objects(input: &[u8]) -> bool {
    let (payload, rest) = input::pair(input);
    let (mut digests, mut types, mut form) = (Vec::<Digest>::new(), Vec::new(), COMPLETE);
    for piece in input::pieces(rest).take(32) {
        let mut object = delimited(&[piece]);
        digests.iter().enumerate().for_each(|(number, digest)| replace(&mut object, &reference(number), digest));
        form = piece.first().copied().unwrap_or(form);
        digests.push(digest(&object));
        types.push(form);
        types.extend(digest(&object));
        types.resize(types.len().next_multiple_of(4), 0);
        types.extend(object);
    }
    let root = delimited(&[&[form], &digests[digests.len() - 1], &[0; 5]]);
    let listing = delimited(&[&root, &[0; 4], &delimited(&[&[0; 4]])]);
    let member: u32 = if form == COMPLETE { 0x5000_1002 } else { 0x5000_1001 };
    let types = delimited(&[&(digests.len() as u32).to_le_bytes(), &types]);
    learn(&delimited(&[&member.to_le_bytes(), &listing]), &reply(&types), payload)
}

/// Type information, and a reply or a request, as they are. Recursive types need no true hashes.
fn messages(input: &[u8]) -> bool {
    let (information, message) = input::pair(input);
    let mut owner = TypeLibrary::default();
    owner.add_local(CODECS[0].ty());
    owner.answer(OWNER, message).is_some() | learn(information, message, &[0, 9, 0, 0, 0, 0, 0, 0])
}

fn seed_of(codec: &Codec) -> Option<Vec<u8>> {
    // A reply's one object follows its digest and a byte of padding.
    let object = |reply: &Vec<u8>| {
        let mut candidates = (16..reply.len()).step_by(4).filter_map(|at| {
            let size_bytes = u32::from_le_bytes(*reply[at..].first_chunk()?) as usize;
            reply.get(at..at + 4 + size_bytes).filter(|object| digest(object) == reply[at - 15..at - 1])
        });
        candidates.next().expect("a reply has an object").to_vec()
    };
    let mut waiting: Vec<_> = transfer(codec.ty())?.iter().map(object).collect();
    let (mut pieces, mut digests) = (vec![samples::payloads(codec).pop().unwrap_or_default()], Vec::new());
    while !waiting.is_empty() {
        let refers_on = |it: &Vec<u8>| waiting.iter().any(|other| memchr::memmem::find(it, &digest(other)).is_some());
        let mut object = waiting.remove(waiting.iter().position(|it| !refers_on(it))?);
        digests.push(digest(&object));
        digests.iter().enumerate().for_each(|(number, digest)| replace(&mut object, digest, &reference(number)));
        pieces.push(object.split_off(4));
    }
    Some(step(0, input::join(pieces)))
}

fn seeds() -> Vec<Vec<u8>> {
    let mut seeds: Vec<_> = CODECS.iter().filter_map(seed_of).collect();
    let (vectors, mut information) = (words::texts("crates/types/tests/objects", "txt").concat(), Vec::new());
    for line in vectors.lines() {
        match line.split(' ').collect::<Vec<_>>()[..] {
            [_, _, "INFO", hex] => information = input::unhex(hex),
            [_, _, "MAP", hex] => {
                // The minimal objects come first, and then the complete ones.
                let map = input::unhex(hex);
                let end = |at: usize| at + 4 + u32::from_le_bytes(*map[at..].first_chunk().expect("a size")) as usize;
                let complete = end(0).next_multiple_of(4);
                seeds.push(step(1, input::join([information.clone(), reply(&map[complete..end(complete)])])));
            }
            _ => {}
        }
    }
    let mut asker = TypeLibrary::default();
    let known = TypeLibrary::default().add_local(CODECS[0].ty()).expect("it is not recursive");
    if let Resolution::Missing(wanted) = asker.resolve(&known) {
        seeds.push(step(1, input::join([known.to_bytes(), asker.request(ASKER, 1, OWNER, &wanted)])));
    }
    seeds
}
