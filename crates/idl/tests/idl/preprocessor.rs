use trunkline_idl::Loader;

use crate::{assert_refused, members, parse, warnings};

#[test]
fn macros_expand_as_in_c() {
    for (definitions, member, expected) in [
        ("#define N 2 + 1", "long a[N * 2];", "long a[4];"),
        ("#define N (2)", "long a[N];", "long a[2];"),
        ("#define F(t, n) sequence<t> n##_list", "F(long, a);", "sequence<long> a_list;"),
        ("#define F(a, b, c) a##b##c", "long F(, x, 1); long F(y, , );", "long x1; long y;"),
        (
            "#define S(x) #x\n#define X(x) S(x)\n#define V a.b",
            "@default(X(V) S(V)) string a;",
            "@default(\"a.bV\") string a;",
        ),
        ("#define F(...) long __VA_ARGS__;", "F(a,\nb)", "long a; long b;"),
        ("#define a a\n#define b c\n#define c b", "long a, b;", "long a; long b;"),
        ("#define F(x) x\n#define G F", "long G(a), F;", "long a; long F;"),
        ("#define L long \\\n  long \\ \n a", "L;", "long long a;"),
        ("#define a b\n#undef a", "lo\\\nng a;", "long a;"),
        ("#define KEY @key /* one\ntwo */ long", "KEY a;", "@key long a;"),
    ] {
        assert_eq!(members(&format!("{definitions}\nstruct T {{ {member} }};")), expected);
    }
}

#[test]
fn conditions_choose_one_branch() {
    for (condition, holds) in [
        ("! defined(X)", true),
        ("defined V && V >= 0x0203L", true),
        ("X", false),
        ("defined(X) && 1 / X", false),
        ("1 + 2 * 3 == 7 && (1 << 4) > 'A' - 60", true),
        ("V < 0 ? 1 / 0 : 0", false),
        ("AT_LEAST(2) || X", true),
    ] {
        let text = format!(
            "#define V 0x0300\n#define AT_LEAST(n) (V >> 8 >= n)\n#if 0\n it's #not\n#if ?\n#else\n#bad\n#endif\n\
             # elif {condition} // why\nstruct Yes {{}};\n#else\nstruct No {{}};\n#endif X"
        );
        assert_eq!(parse(&text).type_names(), [if holds { "Yes" } else { "No" }], "{condition}");
    }
}

#[test]
fn the_caller_defines_macros() {
    let file = Loader::new()
        .define("NAME", "A")
        .define("F(x)", "x##x")
        .parse("a", "#ifdef NAME\nstruct NAME {}; struct F(b) {};\n#endif");
    assert_eq!(file.unwrap().type_names(), ["A", "bb"]);
}

#[test]
fn other_directives_pass() {
    let file =
        parse("#\n# 1 \"a.idl\"\n#line 5\n#pragma prefix \"omg.org\"\n#pragma\n#warning isn't new\nstruct A {};");
    assert_eq!(warnings(&file), ["#warning isn't new"]);
}

#[test]
fn faults_are_named() {
    assert_refused(&[
        ("#if 1\nstruct A {};", "has no `#endif`"),
        ("#endif", "has no `#if`"),
        ("#if 0\n#else\n#elif 1\n#endif", "after `#else`"),
        ("#if 1 +\n#endif", "a value is missing"),
        ("#if 1 % 0\n#endif", "division by zero"),
        ("#error Don't use this", "Don't use this"),
        ("#inclde \"a.idl\"", "not a directive"),
        ("#include a.idl", "needs \"FILE\""),
        ("#include <no/such.idl>", "cannot find the included file `no/such.idl`"),
        ("#define F(a) a\nF(1, 2)", "takes 1 arguments, not 2"),
        ("#define F(a) a\nF(1", "have no `)`"),
        ("struct A {}; /* open", "no closing `*/`"),
        ("const string S = \"open;", "quote is not closed"),
    ]);
}
