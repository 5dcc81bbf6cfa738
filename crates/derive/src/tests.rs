//! What the compiler says about types that cannot be derived for.

#[test]
fn mistakes_are_named() {
    let union = |variants: &str| format!(r#"#[dds(discriminator = "i32")] enum U {{ {variants} }}"#);
    for (source, expected) in [
        ("struct A<T> { a: T }", "cannot have type or lifetime parameters"),
        ("struct A { #[dds(kee)] a: u8 }", "`kee` is not an attribute of a field, which takes: base, key, name"),
        ("#[dds(key)] struct A { a: u8 }", "`key` is not an attribute of a struct"),
        ("#[dds(final, mutable)] struct A {}", "choose one of `final`"),
        ("struct A { #[dds(key, key)] a: u8 }", "`key` is given twice"),
        ("struct A { #[dds(key)] a: Option<u8> }", "a key cannot be optional"),
        ("struct A { a: u8, #[dds(id = 0)] b: u8 }", "`a` has the member id 0 too"),
        ("struct A { #[dds(id = 0x10000000)] a: u8 }", "from 0 to 268435455"),
        (r#"struct A { a: u8, #[dds(name = "a")] b: u8 }"#, "named `a` too"),
        ("struct A { a: u8, #[dds(base)] b: B }", "only the first field"),
        (r#"struct A { #[dds(ty = "string<8>")] a: Vec<u8> }"#, "`ty` says `string`, which a `Vec` cannot be"),
        (r#"struct A { #[dds(ty = "sequence<wchar>")] a: Vec<u8> }"#, "`ty` says `wchar`, which a `u8` cannot be"),
        (r#"struct A { #[dds(ty = "text")] a: String }"#, "does not know `text`"),
        (r#"struct A { #[dds(ty = "string<0>")] a: String }"#, "a bound is at least 1"),
        (r#"struct A { #[dds(try_construct = "no")] a: u8 }"#, r#""use_default" or "trim""#),
        ("enum E { A(u8) }", "add `#[dds(discriminator"),
        ("enum E {}", "at least one variant"),
        ("#[dds(bitmask, bit_bound = 4, flags(A = 4))] struct M(u8);", "`A` takes an integer from 0 to 3"),
        ("#[dds(bitset, fields(a = 60, _ = 5))] struct S(u64);", "at most 64 bits"),
        (&union("A(u8)"), "needs `#[dds(case = N)]`"),
        (&union("#[dds(case = 1, case = 2)] A(u8)"), "holds the discriminator too"),
        (&union("#[dds(case = 1)] A(u8), #[dds(case = 1)] B(u8)"), "`A` is selected by the same discriminator"),
        (&union("#[dds(case = 1)] A(Option<u8>)"), "cannot be optional"),
    ] {
        let error = crate::expand(&syn::parse_str(source).unwrap()).expect_err(source).to_string();
        assert!(error.contains(expected), "{source}: {error}");
    }
}
