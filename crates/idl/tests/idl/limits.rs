use trunkline_idl::{Loader, to_idl};

use crate::{error, parse, tree};

fn chain(count: usize, link: impl Fn(usize, usize) -> String) -> String {
    (0..count).map(|index| link(index, index + 1)).collect()
}

#[test]
fn depth_is_refused_before_the_stack_runs_out() {
    let deep = |text: &str| text.repeat(2000);
    for text in [
        deep("module m {"),
        deep("struct S {"),
        deep("union U switch (long) { case 1:"),
        deep("union U switch ("),
        deep("exception E {"),
        format!("typedef {}", deep("sequence<")),
        format!("typedef {}", deep("map<long,")),
        format!("typedef long A{};", deep("[1]")),
        format!("const long A = {}", deep("(")),
        format!("const long A = {}", deep("-")),
        format!("#if {}", deep("(")),
        format!("#if {}", deep("1 ? ")),
        format!("#define F(x) x\n{}{}", deep("F("), deep(")")),
        format!("struct S0 {{}};{}", chain(100, |a, b| format!("struct S{b} : S{a} {{}};"))),
        format!("typedef long T0;{}", chain(100, |a, b| format!("typedef map<T{a}, T{a}> T{b};"))),
        format!("module {} {{}};", deep("m")),
        "module M<typename T> { alias M<T> N; }; module M<long> N;".into(),
    ] {
        let error = error(&text);
        assert!(error.cause().contains("the limit of"), "{error}");
    }
}

#[test]
fn growth_is_refused_before_the_memory_runs_out() {
    let long_word = "w".repeat(100_000);
    for text in [
        format!("#define M0 {long_word}\n{}M40", chain(40, |a, b| format!("#define M{b} M{a} M{a}\n"))),
        format!(
            "#define J(x) x##x\n#define D(x) J(x)\n{}{long_word}{}",
            "#define Q(x) x x\n".to_owned() + &"Q(".repeat(40),
            ")".repeat(40)
        ),
    ] {
        assert!(error(&text).cause().contains("the limit of 4000000 tokens"));
    }
}

#[test]
fn includes_and_files_are_bounded() {
    let root = tree(&[]);
    for index in 0..70 {
        crate::write(root.path(), &format!("{index}.idl"), format!("#include \"{}.idl\"", index + 1));
    }
    assert!(Loader::new().load(root.path().join("0.idl")).unwrap_err().cause().contains("the limit of 64"));
    assert!(Loader::new().parse("a", &" ".repeat(33 << 20)).unwrap_err().cause().contains("the limit of 32 MB"));
}

#[test]
fn a_long_chain_of_types_takes_no_stack() {
    let file = parse(&format!("struct S0 {{}};{}", chain(5000, |a, b| format!("struct S{b} {{ S{a} inner; }};"))));
    assert_eq!(to_idl(&file.find("S5000").unwrap()).matches("struct").count(), 5001);
    assert_eq!(file.to_rust().matches("pub struct").count(), 5001);
}

#[test]
fn damaged_files_give_an_error_with_a_place_or_types_that_print() {
    let words: Vec<&str> = crate::generated::EVERYTHING.split_inclusive([' ', '\n', '(', '<', ';']).collect();
    let mut refused = 0;
    for seed in 0..300 {
        let (mut random, mut damaged) = (fastrand::Rng::with_seed(seed), words.clone());
        let at = random.usize(..words.len());
        damaged[at] = if random.bool() {
            words[random.usize(..words.len())]
        } else {
            random.choice(["", "\"", "'\\", "@", "#", "é"]).unwrap()
        };
        match Loader::new().parse("a", &damaged.concat()) {
            Ok(file) => assert!(file.to_rust().contains("pub struct"), "seed {seed}"),
            Err(error) => refused += usize::from(error.line().is_some()),
        }
    }
    assert!((100..300).contains(&refused), "{refused}");
}
