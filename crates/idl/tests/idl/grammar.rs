use crate::{assert_refused, error, members, one_line, parse, warnings};

#[test]
fn an_error_shows_its_place_and_cause() {
    assert_eq!(
        error("module m {\r\n\tstruct Point {};\r\n\tstruct A { /* é */ point p; };\r\n};").to_string(),
        "test.idl:3:21: unknown type `point`; did you mean `m::Point`?\n    3 |  struct A { /* é */ point p; };\n      |                     ^"
    );
    assert_eq!(error("struct A {\n long a\n\n long b;\n};").line(), Some(2));
    assert_eq!(error("#define M \\\n 1\n#define N nothing\nstruct A { N a; };").line(), Some(4));
}

#[test]
fn constants_of_every_type_are_worked_out() {
    for (declaration, rust) in [
        ("long C = 1 + 2 * 3 - -4 % 3", "i32 = 8"),
        ("long C = (010 | 0x10) >> 1 ^ 1 << 2 & 7", "i32 = 8"),
        ("unsigned short C = ~1", "u16 = 65534"),
        ("long C = ~1", "i32 = -2"),
        ("long C = 0xFFFFFFFF", "i32 = -1"),
        ("long long C = -9223372036854775808", "i64 = -9223372036854775808"),
        ("uint64 C = 18446744073709551615ULL", "u64 = 18446744073709551615"),
        ("double C = 1 / .5e1 + TEN", "f64 = 10.2"),
        ("float C = 3", "f32 = 3.0"),
        ("fixed C = 1.50d", "f64 = 1.5"),
        ("boolean C = TRUE", "bool = true"),
        ("char C = '\\101'", "char = 'A'"),
        ("wchar C = L'\\u20ac'", "char = '€'"),
        ("string C = \"a\\t\" \"\\x41\\\"//\"", "&str = \"a\\tA\\\"//\""),
        ("E C = E::B", "E = E::B"),
        ("Small C = ::TEN >> ONE", "u8 = 5"),
    ] {
        let file = parse(&format!(
            "enum E {{ A, B }}; typedef octet Small; const Small TEN = 10; const long ONE = 1; const {declaration};"
        ));
        assert!(file.to_rust().contains(&format!("pub const C: {rust};")), "{declaration}: {}", file.to_rust());
    }
}

#[test]
fn angle_brackets_are_told_from_shifts() {
    assert_eq!(
        members(
            "const long N = 8; struct T { Sequence<string<N>> N; sequence<sequence<long, N >> 1>> b; string<(N >> 2)> c; };"
        ),
        "sequence<string<8> > N; sequence<sequence<long, 4> > b; string<2> c;"
    );
}

#[test]
fn names_are_found_from_the_inside_out() {
    let file = parse(
        "struct P {}; module a { struct P {}; module b { struct Q {}; }; }; module c { module a { }; };
         module a { module b { struct R {}; }; }; module c { struct T { P p; a::P q; ::a::b::R r; }; };",
    );
    assert_eq!(file.type_names(), ["P", "a::P", "a::b::Q", "a::b::R", "c::T"]);
    assert!(one_line(&file.find("::c::T").unwrap()).contains("{ ::P p; ::a::P q; ::a::b::R r; }"));
}

#[test]
fn keywords_serve_as_names_where_compilers_allow() {
    assert_eq!(
        members(
            "typedef octet uint8; struct map {}; struct _struct {}; struct T { uint8 port; map in; _struct _long, Long; };"
        ),
        "::_uint8 _port; ::_map _in; ::_struct _long; ::_struct _Long;"
    );
}

#[test]
fn habits_from_c_are_understood() {
    let file = parse(
        "enum E { A = 2, B, };; typedef struct S { long a; } S; typedef struct U { long a; } V, W[2];
         struct T { struct S s; struct Inner { E e; } inner; union Pick switch (enum K { X }) { case X: long x; } pick; };",
    );
    assert_eq!(file.type_names(), ["S", "U", "T", "T::Inner", "T::Pick"]);
    assert_eq!(file.find("V").unwrap().name(), "U");
    assert!(one_line(&file.find("T").unwrap()).contains("{ @value(2) A, @value(3) B }"));
}

#[test]
fn types_may_be_declared_ahead_and_contain_themselves() {
    let file = parse(
        "union U; struct Never; typedef sequence<U> Us; struct S { Us all; @optional S next; };
         union U switch (char) { case 'a': case 'b': S s; default: @external U u; }; union U;",
    );
    assert_eq!((file.type_names(), warnings(&file)), (vec!["S".into(), "U".into()], vec![]));
    assert!(file.find("Never").is_none());
}

#[test]
fn data_types_are_found_among_corba_constructs() {
    let file = parse(
        "#include <orb.idl>
         import ::CORBA; typeprefix m \"omg.org\" const CORBA::PolicyType POLICY = 16;
         module m {
           native Handle; interface Later; exception Failed { string why; struct Detail { long code; } detail; };
           abstract interface Base { struct Item { long a; }; const long N = 3; };
           local interface Store : Base {
             readonly attribute long size getraises (Failed); typedef Item Items[N];
             @oneway void put(in Item item, @unit(\"s\") out sequence<long> at) raises (Failed) context (\"a\");
             union Reply switch (boolean) { case TRUE: Items items; };
           };
           valuetype Name string; valuetype W {};
           custom valuetype V : truncatable W supports Store { public long a; factory make(in long a); };
           component C { provides Store store; }; home H manages C {};
           struct Plain { Store::Item item; CORBA::OctetSeq bytes; };
           struct Rich { any a; fixed<5, 2> f; Object o; Later l; CORBA::TypeCode t; };
         };",
    );
    assert_eq!(file.type_names(), ["m::Failed::Detail", "m::Base::Item", "m::Store::Reply", "m::Plain", "m::Rich"]);
    assert!(matches!(warnings(&file)[..], [warning] if warning.starts_with("`m::Rich` cannot be sent")));
    assert!(file.to_rust().contains("// `m::Rich` is left out") && file.to_rust().contains("pub struct Plain"));
}

#[test]
fn a_value_type_loses_no_member_in_silence() {
    let bases = "valuetype A { public long a; }; valuetype B : A {}; valuetype C { long c; }; abstract valuetype M {};";
    let file = parse(&format!("{bases} valuetype T : M, B supports Elsewhere {{ string s; void f(); }};"));
    let rust = file.to_rust();
    assert!(file.warnings().is_empty(), "{:?}", warnings(&file));
    for part in ["pub base: B,", "pub c: i32,", "pub s: String,", "fn f(&mut self);"] {
        assert!(rust.contains(part), "{part}: {rust}");
    }
    for (marked, cause) in [
        (": ^Missing {}", "its base `Missing` is not a value type"),
        (": B, ^C {}", "only one of its bases"),
        (": B { ^public long a; }", "`a` is declared twice"),
        ("{ ^public lnog x; }", "lnog"),
        ("{ ^public long x public long y; }", "`;`"),
        ("{ ^attribute long x; }", "write `public`"),
    ] {
        let file = parse(&format!("{bases}\nvaluetype T {};", marked.replace('^', "")));
        let (warning, column) = (file.warnings()[0].to_string(), 13 + marked.find('^').unwrap());
        assert!(
            warning.starts_with(&format!("test.idl:2:{column}: ")) && warnings(&file)[0].contains(cause),
            "{warning}"
        );
        assert_eq!(file.to_rust().contains("pub struct T "), marked.contains("attribute"), "{marked}");
    }
}

#[test]
fn template_modules_are_instantiated() {
    let file = parse(
        "module lib { typedef long Id; module List<typename T, const long N> { struct Of { Id id; sequence<T, N> all; }; };
           module Twice<typename T, const long N> { alias List<T, N> Inner; }; };
         module lib::List<string<4>, 2 + 1> Words; module lib::Twice<double, 1> Numbers;",
    );
    assert_eq!(file.type_names(), ["Words::Of", "Numbers::Inner::Of"]);
    assert!(one_line(&file.find("Words::Of").unwrap()).contains("{ ::lib::Id id; sequence<string<4>, 3> all; }"));
}

#[test]
fn faults_are_named() {
    assert_refused(&[
        ("struct A { long a; }", "expected `;`"),
        ("struct A { long a;", "expected `}`, found the end of the file"),
        ("};", "expected a definition"),
        ("\x1b[32m", "found `\\u{1b}`"),
        ("strcut A {};", "found `strcut`"),
        ("struct A { long double; };", "expected a name"),
        ("struct A { long case; };", "written `_case`"),
        ("struct A { bool a; };", "IDL calls it `boolean`"),
        ("struct A { B b; }; struct B {};", "unknown type `B`"),
        ("struct A { long a, a; };", "declared twice"),
        ("struct A { long a; }; struct B : A { long a; };", "declared twice"),
        ("struct A {};\nstruct A {};", "already defined, in test.idl on line 1"),
        ("struct A; typedef sequence<A> B; typedef B A;", "already declared"),
        ("struct A { A a; };", "contains itself"),
        ("struct B; struct A { B b[2]; }; struct B : A {};", "contains itself"),
        ("struct A : A {};", "already defined"),
        ("struct A { long a[0]; };", "from 1 to"),
        ("struct A { string<N> a; };", "unknown constant `N`"),
        ("const octet A = 256;", "256 does not fit the type `octet`"),
        ("const string<1> A = \"ab\";", "does not fit"),
        ("const long A = 1.5;", "does not fit"),
        ("const long A = 1 / 0;", "division by zero"),
        ("const long A = 09;", "not a number"),
        ("const long A = 1; const long A = 2;", "already defined"),
        ("enum E { A, A };", "repeats"),
        ("union U switch (float) { case 1: long a; };", "a discriminator must be"),
        ("union U switch (long) { case 1: long a; case 1: long b; };", "already has this label"),
        ("enum E { A }; enum F { B }; union U switch (E) { case B: long a; };", "does not fit the type `E`"),
        ("bitset B { bitfield<60> a; bitfield<5> b; };", "fit 64 bits"),
        ("interface I { void f() struct S {}; };", "expected `;`"),
    ]);
}
