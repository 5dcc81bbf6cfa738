//! Damaged, contradictory and excessive input.

use trunkline_types::Extensibility::{Final, Mutable};
use trunkline_types::objects::{Resolution, TypeInformation, TypeLibrary};
use trunkline_types::*;

use crate::cyclone::vector;
use crate::lookup::information_for;
use crate::zoo::{self, LONG, STRING, add, array, numbered, structure, topic};
use crate::{ASKER, OWNER, delimited, fetch, known, reply, transfer, unhex};

#[test]
fn unsound_types_are_refused_with_a_cause() {
    let holding = |kind: Kind| topic(|set| structure(Final, numbered([("x", add(set, "Inner", kind))])));
    let doubling = topic(|set| {
        let level = |inner: Type, level| {
            add(set, &format!("L{level}"), structure(Final, numbered([("a", inner.clone()), ("b", inner)])))
        };
        structure(Final, numbered([("x", (0..40).fold(LONG, level))]))
    });
    let bad_base = topic(|set| {
        add(set, "Base", zoo::enumeration(Final, 32, &[("A", 0)]));
        Kind::Struct(Struct::default().with_base(set.find("Base")))
    });
    let cases = [
        (
            holding(structure(Mutable, vec![Member::new("a", 1, LONG), Member::new("b", 1, LONG)])),
            "Inner has a member id twice",
        ),
        (holding(structure(Final, numbered([("a", LONG), ("a", LONG)]))), "a member name twice"),
        (holding(Kind::Alias(array(LONG, &[u32::MAX; 3]))), "larger than any sample"),
        (holding(Kind::Alias(zoo::sequence(array(LONG, &[u32::MAX; 3]), None))), "larger than any sample"),
        (doubling, "larger than any sample"),
        (bad_base, "Topic has a base that is not a structure"),
        (holding(zoo::union(Final, STRING, &[(&[1], "a", LONG)])), "discriminator"),
        (holding(zoo::union(Final, LONG, &[(&[1], "a", LONG), (&[1], "b", LONG)])), "a label twice"),
        (holding(zoo::enumeration(Final, 33, &[("A", 0)])), "bit bound"),
        (holding(zoo::enumeration(Final, 32, &[("A", 0), ("B", 0)])), "a value twice"),
        (topic(|_| Kind::Alias(LONG)), "neither a structure nor a union"),
    ];
    for (ty, expected) in cases {
        let cause = transfer(&ty).unwrap_err();
        assert!(cause.contains(expected), "{cause:?} lacks {expected:?}");
    }
}

#[test]
fn cycles_of_aliases_and_bases_are_refused() {
    // Only the types of a strongly connected component can refer to themselves.
    let own =
        |before: &[u8]| [before, &unhex("18000000 f2 0102030405060708090a0b0c0d0e 00 01000000 01000000")].concat();
    let alias = [&unhex("f1300000 00000000")[..], &delimited(&[&own(&[0, 0, 0xb0, 0])])].concat();
    let heir = [&unhex("f1510100")[..], &delimited(&[&own(&[0xb0, 0, 0, 0])]), &unhex("04000000 00000000")].concat();
    let hash = own(&[0xb0, 0, 0, 0]);
    for (object, expected) in [(alias, "stands for itself"), (heir, "inherits from itself")] {
        let (mut library, information) = (TypeLibrary::default(), information_for(&[&hash[..], &[0; 3]].concat()));
        let Resolution::Missing(wanted) = library.resolve(&information) else { panic!() };
        library.request(ASKER, 1, OWNER, &wanted);
        assert!(
            library.accept_reply(&reply(&[("types", &delimited(&[&[1, 0, 0, 0], &hash, &delimited(&[&object])]))]))
        );
        let resolution = library.resolve(&information);
        assert!(matches!(&resolution, Resolution::Unusable(cause) if cause.contains(expected)), "{resolution:?}");
    }
}

fn mutate(random: &mut fastrand::Rng, bytes: &[u8]) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for _ in 0..random.usize(1..4) {
        let at = random.usize(..bytes.len());
        match random.u8(..8) {
            0 => bytes.truncate(at + 1),
            1 | 2 => bytes[at] ^= 1 << random.u8(..8),
            3 => bytes[at] = random.u8(..),
            _ => {
                bytes[at] =
                    random.choice([0, 1, 2, 0x30, 0x52, 0x53, 0x60, 0x61, 0x62, 0x91, 0xa0, 0xb0, 0xff]).unwrap()
            }
        }
    }
    bytes
}

#[test]
fn damaged_messages_cause_no_panic() {
    let (mut random, vector, mut owner) =
        (fastrand::Rng::with_seed(1), vector("0.10", "Mixed"), TypeLibrary::default());
    let information = owner.add_local(&zoo::get("Mixed")).unwrap();
    let Resolution::Missing(wanted) = TypeLibrary::default().resolve(&information) else { panic!() };
    let (request, reply) = (owner.request(ASKER, 1, OWNER, &wanted), reply(&[("types", &vector.complete)]));
    let mut accepted = [0; 3];
    for _ in 0..2000 {
        accepted[0] += usize::from(TypeInformation::parse(&mutate(&mut random, &vector.information)).is_ok());
        accepted[1] += usize::from(owner.answer(OWNER, &mutate(&mut random, &request)).is_some());
        accepted[2] += usize::from(TypeLibrary::default().accept_reply(&mutate(&mut random, &reply)));
    }
    assert!(accepted.iter().all(|count| (100..1900).contains(count)), "{accepted:?}");
}

/// A hash stops most damage at the door, so here each damaged object comes with a hash that fits it.
#[test]
fn damaged_objects_cause_no_panic() {
    let (mut random, mut outcomes) = (fastrand::Rng::with_seed(2), [0; 2]);
    for (version, name) in
        [("0.10", "Plain"), ("0.10", "Mixed"), ("0.10", "Annotated"), ("0.10", "Derived"), ("11", "HasU")]
    {
        let (objects, ours, mut library) = (vector(version, name).complete, zoo::get(name), TypeLibrary::default());
        library.accept_reply(&reply(&[("types", &objects)]));
        let (mut bodies, mut end) = (Vec::new(), 8);
        while end < objects.len() {
            let start = (end + 15).next_multiple_of(4) + 4;
            end = start + u32::from_le_bytes(objects[start - 4..start].try_into().unwrap()) as usize;
            bodies.push(&objects[start..end]);
        }
        for _ in 0..1500 {
            let body = bodies[random.usize(..bodies.len())];
            let object = delimited(&[&mutate(&mut random, body)]);
            let hash = [&[0xf2], &md5::compute(&object)[..14]].concat();
            library.accept_reply(&reply(&[("types", &delimited(&[&[1, 0, 0, 0], &hash, &[0], &object]))]));
            match library.resolve(&information_for(&hash)) {
                Resolution::Known(ty) => {
                    assert_eq!(assignable(&ty, &ty, Strictness::default()), Ok(()));
                    let _ = (assignable(&ours, &ty, Strictness::default()), library.add_local(&ty), Codec::new(ty));
                    outcomes[0] += 1;
                }
                Resolution::Unusable(_) => outcomes[1] += 1,
                Resolution::Missing(_) => {}
            }
        }
    }
    assert!(outcomes.iter().all(|count| *count > 200), "{outcomes:?}");
}

/// Its complete object takes about a megabyte.
fn large(number: usize) -> DynamicType {
    let hash_id = Some("h".repeat(250));
    let member = |id| Member::new(format!("m{number}_{id:0>240}"), id, LONG).with_hash_id(hash_id.clone());
    topic(|_| structure(Mutable, (0..2000).map(member).collect()))
}

#[test]
fn a_full_library_forgets_what_is_old_and_unused() {
    let (mut asker, mut owner, kept) = (TypeLibrary::default(), TypeLibrary::default(), zoo::get("Mixed"));
    let in_use = owner.add_local(&kept).unwrap();
    let mut announced = Vec::new();
    for number in 0..18 {
        announced.push(owner.add_local(&large(number)).unwrap());
        fetch(&mut asker, &mut owner, &announced[number]).unwrap();
    }
    for library in [&mut asker, &mut owner] {
        assert!(matches!(library.resolve(&announced[0]), Resolution::Missing(_)));
        known(library.resolve(&announced[17]));
    }
    assert_eq!(fetch(&mut asker, &mut owner, &in_use).unwrap().name(), "zoo::Mixed");
}

fn holding(ty: Type) -> DynamicType {
    topic(|_| structure(Final, numbered([("x", ty)])))
}

#[test]
fn an_array_is_taken_up_to_32_dimensions_and_2_to_the_28_values() {
    for (within, past) in [(&[1; 32][..], &[1; 33][..]), (&[1 << 28], &[(1 << 28) + 1])] {
        assert_eq!([within, past].map(|sizes| transfer(&holding(array(LONG, sizes))).is_ok()), [true, false]);
    }
}

#[test]
#[ignore = "it takes a second"]
fn a_type_is_taken_up_to_262_144_members() {
    // 2,047 in the base and in each of 127 heirs, and 128 in the topic.
    let with_own = |count: u32| {
        topic(|set| {
            let longs = |ids: std::ops::Range<u32>| ids.map(|id| Member::new(format!("m{id}"), id, LONG));
            add(set, "Base", structure(Final, longs(0..2047).collect()));
            let heir = Kind::Struct(Struct::default().with_base(set.find("Base")));
            let heirs = (0..127).map(|id| Member::new(format!("h{id}"), id, add(set, &format!("H{id}"), heir.clone())));
            structure(Final, heirs.chain(longs(127..count)).collect())
        })
    };
    assert_eq!(transfer(&with_own(128)).err(), None);
    assert_eq!(transfer(&with_own(129)).unwrap_err(), "it has more than 262144 members");
}

#[test]
fn a_request_or_a_reply_is_read_up_to_5_mib() {
    let mut owner = TypeLibrary::default();
    let information = owner.add_local(&zoo::get("Shape")).unwrap();
    let Resolution::Missing(wanted) = TypeLibrary::default().resolve(&information) else { panic!() };
    let request = TypeLibrary::default().request(ASKER, 1, OWNER, &wanted);
    let reply = owner.answer(OWNER, &request).unwrap();
    for (size, is_read) in [(5 << 20, true), ((5 << 20) + 1, false)] {
        let padded = |message: &[u8]| [message, &vec![0; size - message.len()]].concat();
        assert_eq!(owner.answer(OWNER, &padded(&request)).is_some(), is_read);
        assert_eq!(TypeLibrary::default().accept_reply(&padded(&reply)), is_read);
    }
}

#[test]
fn an_announcement_lists_256_dependencies_and_peers_find_the_rest() {
    let with_parts = |count: u32| {
        topic(|set| {
            let part = |id| {
                let (name, kind) = (format!("P{id}"), structure(Final, numbered([(&*format!("x{id}"), LONG)])));
                Member::new(&name, id, add(set, &name, kind))
            };
            structure(Final, (0..count).map(part).collect())
        })
    };
    let size = |count| TypeLibrary::default().add_local(&with_parts(count)).unwrap().to_bytes().len();
    let [below, at, past] = [255, 256, 257].map(size);
    assert!(below < at && at == past, "{below}, {at}, {past}");
    assert_eq!(transfer(&with_parts(257)).unwrap().set().iter().count(), 258);
}

fn check_against_itself(ty: &DynamicType) -> bool {
    let verdict = assignable(ty, ty, Strictness::default());
    verdict.inspect_err(|cause| assert!(cause.to_string().contains("too intricate"), "{cause}")).is_ok()
}

#[test]
fn assignability_is_checked_to_200_levels() {
    let nested = |levels| holding((1..levels).fold(LONG, |inner, _| zoo::sequence(inner, None)));
    assert_eq!([200, 201].map(|levels| check_against_itself(&nested(levels))), [true, false]);
}

#[test]
fn assignability_is_checked_to_two_million_parts() {
    // Each member counts on both sides, and so does each of the 126 levels of its type, once.
    let wide = |count: u32| {
        topic(|set| {
            let deep = add(set, "Deep", Kind::Alias((1..126).fold(LONG, |inner, _| zoo::sequence(inner, None))));
            structure(Final, (0..count).map(|id| Member::new(format!("m{id}"), id, deep.clone())).collect())
        })
    };
    assert_eq!([16_383, 16_384].map(|count| check_against_itself(&wide(count))), [true, false]);
}
