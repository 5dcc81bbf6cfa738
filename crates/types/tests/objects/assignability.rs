//! Which pairs of types match, and the words for those that do not.

use trunkline_types::Extensibility::{Appendable, Final, Mutable};
use trunkline_types::*;

use crate::zoo::{self, LONG, STRING, add, array, enumeration, numbered, sequence, string, structure, topic, union};

const SHORT: Type = Type::Primitive(Primitive::Int16);
const MATCH: &str = "match";

fn verdict_with(strictness: Strictness, reader: &DynamicType, writer: &DynamicType) -> String {
    assignable(reader, writer, strictness).map_or_else(|error| error.to_string(), |()| MATCH.into())
}

fn verdict(reader: &DynamicType, writer: &DynamicType) -> String {
    verdict_with(Strictness::default(), reader, writer)
}

/// Members of type long, written as `name:id` and then `k` for key, `o` for optional, `m` for must understand.
fn longs(extensibility: Extensibility, members: &str) -> Kind {
    let members = members.split_whitespace().map(|text| {
        let (name, rest) = text.split_once(':').unwrap();
        let member = Member::new(name, rest[..1].parse().unwrap(), LONG);
        member.with_key(rest.contains('k')).with_optional(rest.contains('o')).with_must_understand(rest.contains('m'))
    });
    structure(extensibility, members.collect())
}

fn flat(extensibility: Extensibility, members: &str) -> DynamicType {
    topic(|_| longs(extensibility, members))
}

/// A structure whose member `x` is of the given kind.
fn holding(kind: Kind, key: bool) -> DynamicType {
    topic(|set| structure(Appendable, vec![Member::new("x", 0, add(set, "Inner", kind)).with_key(key)]))
}

#[test]
fn structures() {
    let cases = [
        (Final, "", "", MATCH),
        (Final, "a:0", "a:0 b:1", "member `b` is missing for the reader, and the type that holds it is final"),
        (Final, "a:0 b:1", "a:0", "member `b` is missing for the writer, and the type that holds it is final"),
        (Appendable, "a:0", "a:0 b:1", MATCH),
        (Appendable, "a:0 b:1", "a:0", MATCH),
        (Appendable, "a:0", "b:0", "member `a` has id 0, which the writer gives to `b`"),
        (Appendable, "a:0 b:1", "b:0 a:1", "member `a` has id 0 for the reader but id 1 for the writer"),
        (Appendable, "a:0 b:1", "b:1", "member `a` has id 0, but in its place the writer has `b` with id 1"),
        (Appendable, "a:0o", "a:0", "member `a` is optional for the reader but not for the writer"),
        (Appendable, "a:0", "a:0k", "member `a` is a key for the writer but not for the reader"),
        (Appendable, "a:0km", "a:0k", MATCH),
        (Mutable, "a:0o b:1 c:2", "d:3 b:1 a:0", MATCH),
        (Mutable, "a:0", "a:0 b:1k", "member `b` is missing for the reader, and it is a key"),
        (Mutable, "a:0", "a:0 b:1m", "member `b` is missing for the reader, and it must be understood"),
        (Mutable, "a:0", "a:0 b:1mo", MATCH),
        (Mutable, "a:0", "b:1", "the type has no member that both the reader and the writer know"),
    ];
    for (extensibility, reader, writer, expected) in cases {
        assert_eq!(verdict(&flat(extensibility, reader), &flat(extensibility, writer)), expected);
    }
    let expected = "the type is final for the reader but appendable for the writer";
    assert_eq!(verdict(&flat(Final, "a:0"), &flat(Appendable, "a:0")), expected);
}

#[test]
fn inherited_members_count_as_its_own() {
    let derived = topic(|set| {
        add(set, "Base", longs(Final, "a:0k"));
        Kind::Struct(Struct::new(vec![Member::new("b", 1, LONG)]).with_base(set.find("Base")))
    });
    assert_eq!(verdict(&derived, &flat(Final, "a:0k b:1")), MATCH);
}

#[test]
fn members_of_each_kind() {
    let alias = Kind::Alias;
    let octet = Type::Primitive(Primitive::Byte);
    let mask = |bit_bound| Kind::Bitmask(Bitmask::new(Vec::new()).with_extensibility(Final).with_bit_bound(bit_bound));
    let values = |extensibility, names: &[&str]| {
        enumeration(extensibility, 32, &names.iter().copied().zip(0..).collect::<Vec<_>>())
    };
    let map = |key: Type| alias(Type::Map { key: key.into(), value: LONG.into(), bound: None });
    let bits = |bits| Kind::Bitset(Bitset::new(vec![Bitfield::new("f", 0, bits, Primitive::Byte)]));
    // The verdicts for plain data, and for a key if that differs.
    let cases = [
        (alias(LONG), alias(SHORT), "`x` is int32 for the reader but int16 for the writer", None),
        (alias(octet.clone()), alias(Type::Primitive(Primitive::UInt8)), MATCH, None),
        (
            alias(string(4)),
            alias(STRING),
            MATCH,
            Some("part of the key, and has the bound 4 for the reader but no bound"),
        ),
        (alias(STRING), alias(string(4)), MATCH, None),
        (alias(STRING), alias(Type::WString { bound: None }), "is string for the reader but wstring", None),
        (alias(sequence(LONG, None)), alias(sequence(SHORT, None)), "`x[]` is int32", None),
        (
            alias(array(LONG, &[2, 3])),
            alias(array(LONG, &[3, 2])),
            "is int32[2][3] for the reader but int32[3][2]",
            None,
        ),
        (alias(array(LONG, &[2, 3])), alias(array(array(LONG, &[3]), &[2])), MATCH, None),
        (map(LONG), map(STRING), "`x.key` is int32", None),
        (mask(8), alias(octet), MATCH, None),
        (mask(8), mask(9), "has the bit bound 8 for the reader but 9", None),
        (bits(3), bits(3), MATCH, None),
        (bits(3), bits(4), "`x.f` has 3 bits from bit 0, and the writer has no such field", None),
        (values(Final, &["A"]), values(Appendable, &["A"]), MATCH, None),
        (values(Final, &["A"]), values(Final, &["A", "B"]), "has no value `B` for the reader", None),
        (values(Final, &["A", "B"]), values(Final, &["A"]), "has no value `B` for the writer", None),
        (values(Appendable, &["A"]), values(Appendable, &["A", "B"]), MATCH, Some("no value `B` for the reader")),
        (values(Appendable, &["A"]), values(Appendable, &["B"]), "has the value 0 as `A` for the reader but `B`", None),
        (values(Final, &["A"]), enumeration(Final, 8, &[("A", 0)]), "takes 32 bits for the reader but 8 bits", None),
        (values(Final, &["A"]), alias(LONG), "is enum Inner for the reader but int32", None),
        (longs(Appendable, "a:0"), longs(Appendable, "a:0 b:1"), MATCH, Some("`x.b` is missing for the reader")),
        (longs(Appendable, "a:0k"), longs(Appendable, "a:0k b:1"), MATCH, None),
        (longs(Final, "a:0k b:1"), longs(Final, "a:0 b:1"), MATCH, Some("`x.b` is a key for the writer but not")),
    ];
    for (reader, writer, as_data, as_key) in cases {
        for (key, expected) in [(false, as_data), (true, as_key.unwrap_or(as_data))] {
            let verdict = verdict(&holding(reader.clone(), key), &holding(writer.clone(), key));
            assert!(verdict.contains(expected), "{verdict:?} lacks {expected:?}");
        }
    }
}

#[test]
fn unions() {
    let (a, b, other) = ((&[1][..], "a", LONG), (&[2][..], "b", SHORT), (&[][..], "other", LONG));
    let cases = [
        (Final, vec![&a, &b], vec![&b, &a], MATCH),
        (Final, vec![&other], vec![&other], MATCH),
        (
            Final,
            vec![&a],
            vec![&a, &b],
            "member `b` is case 2, which the reader lacks, and the type that holds it is final",
        ),
        (Appendable, vec![&a], vec![&a, &b], MATCH),
        (Appendable, vec![&a, &b], vec![&a], MATCH),
        (Appendable, vec![&a, &other], vec![&a, &b], "member `b` is int32 for the reader but int16 for the writer"),
        (Appendable, vec![&a, &b], vec![&a, &other], "member `b` is int16 for the reader but int32 for the writer"),
        (Appendable, vec![&a], vec![&b], "the type has no case that both the reader and the writer know"),
        (Mutable, vec![&a, &b], vec![&b, &a], "member `a` has id 0 for the reader but id 1 for the writer"),
    ];
    for (extensibility, reader, writer, expected) in cases {
        let build =
            |cases: Vec<&_>| topic(|_| union(extensibility, LONG, &cases.into_iter().cloned().collect::<Vec<_>>()));
        assert_eq!(verdict(&build(reader), &build(writer)), expected);
    }
    let [ours, theirs] = [LONG, SHORT].map(|ty| topic(|_| union(Final, ty, std::slice::from_ref(&a))));
    assert_eq!(verdict(&ours, &theirs), "member `discriminator` is int32 for the reader but int16 for the writer");
}

#[test]
fn each_setting_changes_a_verdict() {
    let usual = Strictness::default();
    let bounded = |ty: fn(u32) -> Type| [4, 8].map(|bound| holding(Kind::Alias(ty(bound)), false));
    let cases = [
        (Strictness { allow_coercion: false, ..usual }, [flat(Mutable, "a:0"), flat(Mutable, "a:0 b:1")]),
        (Strictness { prevent_type_widening: true, ..usual }, [flat(Mutable, "a:0 b:1"), flat(Mutable, "a:0")]),
        (Strictness { ignore_string_bounds: false, ..usual }, bounded(string)),
        (Strictness { ignore_sequence_bounds: false, ..usual }, bounded(|bound| sequence(LONG, Some(bound)))),
    ];
    for (strictness, [reader, writer]) in cases {
        assert_eq!(verdict(&reader, &writer), MATCH);
        assert_ne!(verdict_with(strictness, &reader, &writer), MATCH);
        assert_eq!(verdict_with(strictness, &writer, &reader) == MATCH, strictness.allow_coercion);
    }
    assert_eq!(
        verdict_with(Strictness { ignore_member_names: true, ..usual }, &flat(Final, "a:0"), &flat(Final, "b:0")),
        MATCH
    );
}

#[test]
fn in_xcdr1_an_appendable_type_evolves_only_where_its_end_is_known() {
    let xcdr1 = Strictness { is_xcdr1: true, ..Strictness::default() };
    let (a, b) = ((&[1][..], "a", LONG), (&[2][..], "b", SHORT));
    let versions = [
        [longs(Appendable, "a:0"), longs(Appendable, "a:0 b:1")],
        [union(Appendable, LONG, std::slice::from_ref(&a)), union(Appendable, LONG, &[a, b])],
    ];
    for [old, new] in versions {
        for pair in [[&old, &new], [&new, &old]] {
            let [reader, writer] = pair.map(|kind| topic(|_| kind.clone()));
            assert_eq!(verdict_with(xcdr1, &reader, &writer), MATCH);
            for (outer, is_optional, is_listed, matches) in [
                (Final, false, false, false),
                (Appendable, false, false, false),
                (Appendable, true, false, true),
                (Mutable, false, false, true),
                (Mutable, false, true, false),
            ] {
                let [reader, writer] = pair.map(|kind| {
                    topic(|set| {
                        let inner = add(set, "Inner", kind.clone());
                        let ty = if is_listed { sequence(inner, None) } else { inner };
                        structure(outer, vec![Member::new("x", 0, ty).with_optional(is_optional)])
                    })
                });
                assert_eq!(verdict(&reader, &writer), MATCH);
                assert_eq!(verdict_with(xcdr1, &reader, &reader), MATCH);
                let verdict = verdict_with(xcdr1, &reader, &writer);
                assert!(verdict.contains(if matches { MATCH } else { "in XCDR1 only" }), "{outer:?}: {verdict}");
            }
        }
    }
}

#[test]
fn bitmasks_stand_for_integers_in_a_collection_only_in_xcdr1() {
    let collections: [fn(Type) -> Type; 2] = [|ty| sequence(ty, None), |ty| array(ty, &[2])];
    for collect in collections {
        let masks = topic(|set| {
            let mask = add(set, "Mask", Kind::Bitmask(Bitmask::new(Vec::new()).with_bit_bound(32)));
            structure(Final, numbered([("x", collect(mask))]))
        });
        let plain = topic(|_| structure(Final, numbered([("x", collect(Type::Primitive(Primitive::UInt32)))])));
        for (reader, writer) in [(&masks, &plain), (&plain, &masks)] {
            assert!(verdict(reader, writer).starts_with("member `x[]` is "));
            assert_eq!(verdict_with(Strictness { is_xcdr1: true, ..Strictness::default() }, reader, writer), MATCH);
        }
    }
}

#[test]
fn the_deepest_types_are_compiled_and_compared_on_a_stack_of_2_mb() {
    let wrappers: [fn(Type) -> Kind; 2] =
        [|inner| structure(Final, numbered([("x", inner)])), |inner| union(Final, LONG, &[(&[1], "x", inner)])];
    for wrap in wrappers {
        let nested = move |levels: u32| {
            topic(|set| wrap((2..levels).fold(LONG, |inner, level| add(set, &format!("T{level}"), wrap(inner)))))
        };
        let check = move || {
            let deepest = nested(limits::NESTING_MAX);
            assert_eq!(verdict(&deepest, &deepest), MATCH);
            assert!(Codec::new(deepest).is_ok());
            assert!(Codec::new(nested(limits::NESTING_MAX + 1)).is_err_and(|error| error.cause().contains("deep")));
        };
        std::thread::Builder::new().stack_size(2 << 20).spawn(check).unwrap().join().unwrap();
    }
}

#[test]
fn recursive_types_are_compared_to_the_end() {
    let other = topic(|set| {
        let leaf = add(set, "Leaf", structure(Appendable, numbered([("value", SHORT)])));
        structure(Appendable, numbered([("value", LONG), ("children", sequence(leaf, None))]))
    });
    let expected = "member `children[].value` is int32 for the reader but int16 for the writer";
    assert_eq!(verdict(&zoo::get("Tree"), &other), expected);
}
