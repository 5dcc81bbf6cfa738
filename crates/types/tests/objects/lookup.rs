//! The TypeLookup service, in both roles.

use trunkline_types::Extensibility::{Appendable, Mutable};
use trunkline_types::objects::{Resolution, TypeHash, TypeInformation, TypeLibrary};
use trunkline_types::*;

use crate::zoo::{self, LONG, STRING};
use crate::{ASKER, OWNER, delimited, known, reply, transfer, unhex};

fn owner_of(name: &str) -> (TypeLibrary, TypeInformation, Vec<TypeHash>) {
    let mut owner = TypeLibrary::default();
    let information = owner.add_local(&zoo::get(name)).unwrap();
    let Resolution::Missing(wanted) = TypeLibrary::default().resolve(&information) else { panic!() };
    (owner, information, wanted)
}

#[test]
fn kinds_that_cyclone_lacks_survive_the_trip() {
    let field = |name: &str, position, bits, holder| Bitfield::new(name, position, bits, holder);
    let padding = |position, bits| field("", position, bits, Primitive::UInt64);
    let fields =
        vec![field("a", 0, 3, Primitive::Byte), padding(3, 2), field("b", 5, 1, Primitive::Boolean), padding(6, 9)];
    let ours = zoo::topic(|set| {
        let mut members = zoo::numbered([
            ("bits", zoo::add(set, "Bits", Kind::Bitset(Bitset::new(fields)))),
            ("choice", zoo::add(set, "Choice", zoo::union(Mutable, LONG, &[(&[-1], "only", STRING)]))),
            ("table", Type::Map { key: zoo::string(4).into(), value: LONG.into(), bound: Some(1000) }),
            ("small", Type::Map { key: LONG.into(), value: Type::Primitive(Primitive::Char16).into(), bound: None }),
            ("wide", Type::WString { bound: Some(300) }),
            ("precise", Type::Primitive(Primitive::Float128)),
        ]);
        members[4].try_construct = TryConstruct::Trim;
        zoo::structure(Appendable, members)
    });
    assert_eq!(transfer(&ours).unwrap().set(), ours.set());
}

#[test]
fn a_request_has_the_bytes_that_peers_expect() {
    let (_, _, wanted) = owner_of("Shape");
    let request = TypeLibrary::default().request(ASKER, (2 << 32) + 3, OWNER, &wanted);
    let expected = [
        &unhex("00070001")[..],
        &ASKER,
        &unhex("02000000 03000000 31000000"),
        b"dds.builtin.TOS.abababababababababababababababab\0\0\0\0",
        &unhex("27000000 d3528201 1f000000 6560534c 17000000 13000000 01000000 f2fa260eb17e3dad3461ab4505bf6c 00"),
    ];
    assert_eq!(request, expected.concat());
}

#[test]
fn requests_are_answered_unless_they_name_another_participant() {
    let (mut owner, _, wanted) = owner_of("Shape");
    for (named, is_answered) in [(OWNER, true), ([0; 16], true), (ASKER, true), ([7; 16], false)] {
        let request = TypeLibrary::default().request(ASKER, 5, named, &wanted);
        let reply = owner.answer(OWNER, &request);
        assert_eq!(reply.map(|reply| reply[4..28].to_vec()), is_answered.then(|| request[4..28].to_vec()));
    }
}

#[test]
fn an_unknown_hash_does_not_spoil_a_request() {
    let ((mut owner, information, ours), (_, _, unknown)) = (owner_of("Shape"), owner_of("Plain"));
    let mut asker = TypeLibrary::default();
    let reply = owner.answer(OWNER, &asker.request(ASKER, 1, OWNER, &[unknown, ours].concat())).unwrap();
    assert_eq!((asker.accept_reply(&reply), asker.accept_reply(&reply)), (true, false));
    assert_eq!(known(asker.resolve(&information)).name(), "zoo::Shape");
}

#[test]
fn dependencies_are_listed_as_cyclone_lists_them() {
    let (mut owner, _, wanted) = owner_of("Extras");
    let mut request = TypeLibrary::default().request(ASKER, 1, OWNER, &wanted);
    let operation = request.windows(4).position(|window| window == unhex("d3528201")).unwrap();
    request[operation..operation + 4].copy_from_slice(&unhex("31fbaa05"));
    let reply = owner.answer(OWNER, &request).unwrap();
    let information = crate::cyclone::vector("0.10", "Extras").information;
    let listed = &information[information.len() - (8 + 4 * 24)..];
    assert_eq!(reply[36..40], unhex("31fbaa05"));
    assert!(reply.windows(listed.len()).any(|window| window == listed));
}

/// A complete structure `T` with a verbatim and a custom annotation, and the member `long x`.
fn annotated_object(is_big_endian: bool) -> Vec<u8> {
    let word = |value: u32| if is_big_endian { value.to_be_bytes() } else { value.to_le_bytes() };
    let one = if is_big_endian { [0, 1] } else { [1, 0] };
    let sized = |parts: &[&[u8]]| [&word(parts.concat().len() as u32)[..], &parts.concat()].concat();
    let verbatim = sized(&[&[1, 0, 0, 0], &sized(&[b"abc\0"]), &sized(&[b"c++\0"]), &sized(&[b"//x\0"])]);
    let parameters = sized(&[&word(1), &sized(&[b"hash", &[4, 0, 0, 0], &word(7)])]);
    let custom = sized(&[&word(1), &sized(&[&[0xf2], &[5; 14], &[1], &parameters])]);
    let header = sized(&[&[0, 1, 0, 0], &verbatim, &[1, 0, 0, 0], &custom, &sized(&[b"T\0"])]);
    let member = sized(&[&word(0), &one, &[4, 0], &sized(&[b"x\0"]), &[0, 0]]);
    sized(&[&[0xf2, 0x51], &one, &header, &[0, 0], &sized(&[&word(1), &member])])
}

pub fn information_for(hash: &[u8]) -> TypeInformation {
    let listing = delimited(&[&delimited(&[hash, &[0; 5]]), &[0; 4], &delimited(&[&[0; 4]])]);
    TypeInformation::parse(&delimited(&[&unhex("02100050"), &listing])).unwrap()
}

#[test]
fn annotations_are_skipped_in_either_byte_order() {
    let object = annotated_object(false);
    let hash = [&[0xf2], &md5::compute(&object)[..14]].concat();
    let little = reply(&[("types", &delimited(&[&[1, 0, 0, 0], &hash, &[0], &object]))]);
    let mut big = [&little[..little.len() - object.len()], &annotated_object(true)].concat();
    big[1] = 6;
    big[28..64].chunks_mut(4).for_each(<[u8]>::reverse);
    for reply in [little, big] {
        let mut library = TypeLibrary::default();
        assert!(library.accept_reply(&reply));
        let ty = known(library.resolve(&information_for(&hash)));
        let expected = zoo::structure(Extensibility::Final, zoo::numbered([("x", LONG)]));
        assert_eq!((ty.name(), &ty.set().get(ty.root()).kind), ("T", &expected));
    }
}
