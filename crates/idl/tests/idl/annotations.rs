use trunkline_idl::Loader;
use trunkline_types::{Extensibility, Kind};

use crate::{assert_refused, members, members_of, one_line, parse, warnings};

#[test]
fn members_take_annotations_in_every_spelling() {
    for (written, expected) in [
        ("@key long a; @Key(FALSE) long b; @key(value = true) ::E c;", "@key long a; long b; @key ::E c;"),
        ("@id(2 * 5) long a; long b; @ID(3) long c;", "@id(10) long a; long b; @id(3) long c;"),
        ("@hashid long a; @hashid(\"x\") long b;", "@hashid long a; @hashid(\"x\") long b;"),
        ("@Optional long a; @MustUnderstand long b;", "@optional long a; @must_understand long b;"),
        ("@shared long a; long * b;", "@external long a; @external long b;"),
        ("@default(B) E a; @default (value=-1) double b;", "@default(::B) ::E a; @default(-1.0) double b;"),
        ("@try_construct(TRIM) string<2> a;", "@try_construct(TRIM) string<2> a;"),
        ("long a; @non_serialized long b; long c;", "long a; @id(2) long c;"),
        ("Seven a; @default(\"(1, 2)\") long b[2];", "@default(7) ::Seven a; long b[2];"),
        ("@verbatim (language=\"comment\", text=\"a)\" \"\\n\"\n\"b\") @range(min = 0, max = 1) long a;", "long a;"),
        ("long a; //@key\n long b; //@Key the other\n long c; // @key\n", "@key long a; @key long b; @key long c;"),
        ("long a; //@key //@ID 4\n long b; //@Optional\n //@ID(9)\n", "@key @id(4) long a; @id(9) @optional long b;"),
        ("long a; /* @key */ long b; //@key false\n", "@key long a; long b;"),
        ("long a;\n //@key long z;\n /** @id the number */ long b; // @optional\n", "long a; long b;"),
    ] {
        let file = parse(&format!("enum E {{ A, B }}; @default(7) typedef long Seven; struct T {{ {written} }};"));
        assert_eq!((members_of(&file.find("T").unwrap()).as_str(), warnings(&file)), (expected, vec![]));
    }
}

#[test]
fn types_take_annotations_in_every_spelling() {
    for (text, heading) in [
        ("module m { struct T {}; };", "@final"),
        ("module m { @mutable @nested struct T {}; };", "@mutable @nested"),
        ("module m { @extensibility(APPENDABLE) @autoid struct T {}; };", "@appendable @autoid(HASH)"),
        ("module m { @Extensibility(EXTENSIBLE_EXTENSIBILITY) struct T {}; };", "@appendable"),
        ("module m { struct T {}; //@Extensibility MUTABLE_EXTENSIBILITY\n//@top-level false\n};", "@mutable @nested"),
        ("@default_nested @autoid(HASH) module m { struct T {}; };", "@final @nested @autoid(HASH)"),
        ("@default_nested(TRUE) module m { @topic struct T {}; };", "@final"),
        ("module m { @mutable struct B {}; struct T : B {}; };", "}; @mutable"),
    ] {
        let idl = one_line(&parse(text).find("m::T").unwrap());
        assert!(idl.contains(&format!("{heading} struct T")), "{text}: {idl}");
    }
    let file = Loader::new().default_extensibility(Extensibility::Appendable).parse("a", "struct T {};").unwrap();
    assert_eq!(one_line(&file.find("T").unwrap()), "@appendable struct T { };");
}

#[test]
fn hashed_ids_are_those_of_the_specification() {
    let ty = parse("@autoid(HASH) struct T { long color; @hashid(\"getTypes\") long b; };").find("T").unwrap();
    let Kind::Struct(structure) = &ty.set().get(ty.root()).kind else { panic!("{ty:?}") };
    assert_eq!([structure.members[0].id, structure.members[1].id], [0x0fa5_dd70, 0x0182_52d3]);
}

#[test]
fn what_is_ignored_warns_once() {
    let file = parse(
        "@annotation Mine { enum Level { LOW }; Level level default LOW; };
         @Mine(level = LOW) @vendor::fast struct T { @vendor::fast @default(\"x\") long a;\n//@key\n long b; //@id unknown\n };
         #pragma keylist Absent a",
    );
    assert_eq!(members_of(&file.find("T").unwrap()), "long a; long b;");
    assert_eq!(
        warnings(&file),
        [
            "the unknown annotation `@vendor::fast` is ignored",
            "`//@key` on a line of its own is ignored; for a key, put it after the member's `;`",
            "this `@default` is ignored: a string does not fit the type `long`",
            "this comment is ignored: unknown constant `unknown`; it must be declared or included before its use",
            "this pragma is ignored: `Absent` is not a known struct",
        ]
    );
}

#[test]
fn pragmas_give_keys() {
    assert_eq!(members("struct T { long a, b, c; };\n#pragma keylist T c, a"), "@key long a; long b; @key long c;");
    let file = parse(
        "module m {\n#pragma DCPS_DATA_TYPE \"m::T\"\n#pragma DCPS_DATA_KEY \"m::T at.x\"\n#pragma DCPS_DATA_KEY \"m::T id\"
         struct P { long x, y; }; struct B { long id; }; struct T : B { P at; }; };",
    );
    let idl = one_line(&file.find("m::T").unwrap());
    for part in ["B { @key long id; }", "P { @key long x; long y; }", "{ @key ::m::P at; }"] {
        assert!(idl.contains(part), "{idl}");
    }
}

#[test]
fn a_nested_key_leaves_another_topic_alone() {
    let file = parse("struct P { long x, y; }; struct T { P at; };\n#pragma keylist T at.x\n#pragma keylist P y");
    assert_eq!(members_of(&file.find("P").unwrap()), "long x; @key long y;");
    assert!(one_line(&file.find("T").unwrap()).contains("P_keyed1 { @key long x; long y; }"));
}

#[test]
fn faults_are_named() {
    assert_refused(&[
        ("struct A { @id(1) long a; @id(1) long b; };", "has the id 1"),
        ("struct A { @id(0x10000000) long a; };", "`@id` must be an integer from 0 to 268435455"),
        ("struct A { @key @optional long a; };", "both a key and optional"),
        ("@final @mutable struct A {};", "only one extensibility"),
        ("@extensibility(LOOSE) struct A {};", "takes one of"),
        ("@bit_bound(1) bitmask M { A, B };", "does not fit"),
        ("struct A { long a; };\n#pragma keylist A b", "`A` has no member `b`"),
        ("struct A { long a; };\n#pragma keylist A a.b", "`a` is not a struct"),
    ]);
}
