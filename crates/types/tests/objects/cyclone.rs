//! Our type objects against the bytes that Cyclone DDS makes of the same IDL.

use trunkline_types::objects::{Resolution, TypeInformation, TypeLibrary};
use trunkline_types::{Codec, DynamicType, Strictness, assignable};

use crate::{ASKER, OWNER, delimited, fetch, known, reply, unhex, zoo};

pub struct Vector {
    pub information: Vec<u8>,
    /// Sequences of hashes with their objects.
    pub minimal: Vec<u8>,
    pub complete: Vec<u8>,
    /// A sequence of complete hashes with their minimal ones.
    pub pairs: Vec<u8>,
}

pub fn vector(version: &str, name: &str) -> Vector {
    let bytes = |part| {
        let prefix = format!("{version} {name} {part} ");
        unhex(include_str!("cyclone.txt").lines().find_map(|line| line.strip_prefix(&prefix)).unwrap())
    };
    let (map, mut end) = (bytes("MAP"), 0_usize);
    let mut section = || {
        let start = end.next_multiple_of(4);
        end = start + 4 + u32::from_le_bytes(map[start..start + 4].try_into().unwrap()) as usize;
        map[start..end].to_vec()
    };
    Vector { information: bytes("INFO"), minimal: section(), complete: section(), pairs: section() }
}

fn learn(library: &mut TypeLibrary, information: &[u8], reply: &[u8]) -> Resolution {
    let information = TypeInformation::parse(information).unwrap();
    let Resolution::Missing(wanted) = library.resolve(&information) else { panic!("known too soon") };
    library.request(ASKER, 1, OWNER, &wanted);
    assert!(library.accept_reply(reply));
    library.resolve(&information)
}

fn assert_same(ours: &DynamicType, theirs: &DynamicType) {
    let exact = Strictness { allow_coercion: false, ..Strictness::default() };
    assert_eq!((assignable(ours, theirs, exact), assignable(theirs, ours, exact)), (Ok(()), Ok(())), "{}", ours.name());
}

/// As from a peer that offers no complete objects.
fn minimal_only(information: &[u8]) -> Vec<u8> {
    let length = u32::from_le_bytes(information[8..12].try_into().unwrap()) as usize;
    delimited(&[&information[4..12 + length]])
}

const SAME_BYTES: [(&str, &str); 7] = [
    ("0.10", "Plain"),
    ("0.10", "Derived"),
    ("0.10", "Extras"),
    ("0.10", "Hashed"),
    ("11", "Shape"),
    ("11", "Small"),
    ("11", "HasU"),
];
/// Version 0.10 flags keys and default enumerators in another way than 11, and has no 8-bit integers.
const OTHER_BYTES: [(&str, &str); 3] = [("0.10", "Mixed"), ("0.10", "Shape"), ("0.10", "Annotated")];

#[test]
fn type_information_is_identical() {
    for (version, name) in SAME_BYTES {
        let ours = TypeLibrary::default().add_local(&zoo::get(name)).unwrap();
        assert_eq!(ours.to_bytes(), vector(version, name).information, "{name}");
        assert!(ours.same_type(&TypeInformation::parse(&vector(version, name).information).unwrap()));
        assert!(!ours.same_type(&TypeInformation::parse(&vector("0.10", "Mixed").information).unwrap()));
    }
}

#[test]
fn complete_objects_give_the_same_type_and_are_announced_unchanged() {
    for (version, name) in SAME_BYTES.into_iter().chain(OTHER_BYTES) {
        let (vector, mut library) = (vector(version, name), TypeLibrary::default());
        let theirs = known(learn(&mut library, &vector.information, &reply(&[("types", &vector.complete)])));
        assert_eq!(theirs.name(), format!("zoo::{name}"));
        assert_same(&zoo::get(name), &theirs);

        Codec::new(theirs.clone()).unwrap();

        let announced = library.add_local(&theirs).unwrap();
        assert_eq!(announced.to_bytes(), vector.information, "{name}");
        assert_same(&theirs, &fetch(&mut TypeLibrary::default(), &mut library, &announced).unwrap());
    }
}

#[test]
fn minimal_objects_are_enough_to_match() {
    for (version, name) in SAME_BYTES.into_iter().chain(OTHER_BYTES) {
        let vector = vector(version, name);
        let objects = reply(&[("types", &vector.minimal)]);
        let theirs = known(learn(&mut TypeLibrary::default(), &minimal_only(&vector.information), &objects));
        assert_same(&zoo::get(name), &theirs);
    }
}

#[test]
fn a_minimal_hash_may_be_answered_with_the_complete_object() {
    let vector = vector("0.10", "Mixed");
    let objects = reply(&[("types", &vector.complete), ("complete_to_minimal", &vector.pairs)]);
    let theirs = known(learn(&mut TypeLibrary::default(), &minimal_only(&vector.information), &objects));
    assert_eq!(theirs.name(), "zoo::Mixed");
}

#[test]
fn a_recursive_type_is_learned_but_not_announced() {
    let (vector, mut library) = (vector("11", "Tree"), TypeLibrary::default());
    let objects = reply(&[("types", &vector.complete)]);
    assert!(!library.accept_reply(&objects), "nobody asked for it, and its hash proves nothing");
    let theirs = known(learn(&mut library, &vector.information, &objects));
    assert_same(&zoo::get("Tree"), &theirs);
    assert_eq!((library.add_local(&theirs), library.add_local(&zoo::get("Tree"))), (None, None));
}

#[test]
fn padding_does_not_count_in_a_hash_but_a_name_does() {
    let mut objects = vector("11", "Shape").complete;
    let name = objects.windows(11).position(|window| window == b"zoo::Shape\0").unwrap();
    objects[name + 11] = 0xee;
    assert!(TypeLibrary::default().accept_reply(&reply(&[("types", &objects)])));
    objects[name] = b'Z';
    assert!(!TypeLibrary::default().accept_reply(&reply(&[("types", &objects)])));
}
