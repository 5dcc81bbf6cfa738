//! What `trunkline idl` prints, and where.

use std::process::Command;

/// Whether it succeeded, its standard output and its standard error.
fn idl(args: &[&str]) -> (bool, String, String) {
    let root =
        std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("idl-{}", args.concat().replace('/', "")));
    std::fs::create_dir_all(root.join("lib")).unwrap();
    std::fs::write(root.join("lib/base.idl"), "struct Base { long id; };").unwrap();
    let text = "#include <base.idl>\nmodule a { @odd struct NAME : Base {};\n#if EXTRA\nunion U switch (long) { case 1: long x; };\n#endif\n};";
    std::fs::write(root.join("main.idl"), text).unwrap();
    let output =
        Command::new(env!("CARGO_BIN_EXE_trunkline")).arg("idl").args(args).current_dir(&root).output().unwrap();
    std::fs::remove_dir_all(root).unwrap();
    (output.status.success(), String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap())
}

#[test]
fn check_prints_one_object_and_warns_apart_from_it() {
    let (succeeded, output, errors) = idl(&["check", "main.idl", "-I", "lib", "-DNAME=B", "-D", "EXTRA", "--json"]);
    assert_eq!((succeeded, output.as_str()), (true, "{\"types\":[\"a::B\",\"a::U\"]}\n"));
    assert!(errors.starts_with("warning: main.idl:2:12: the unknown annotation `@odd` is ignored\n"), "{errors}");
    assert_eq!(idl(&["check", "-Ilib", "main.idl"]).1, "a::NAME\n");
}

#[test]
fn a_failure_prints_only_its_cause() {
    let (succeeded, output, errors) = idl(&["check", "main.idl", "--json"]);
    assert!(!succeeded && output.is_empty());
    assert!(errors.starts_with("error: main.idl:1:10: cannot find the included file `base.idl`"), "{errors}");
    assert!(idl(&["rust", "absent.idl"]).2.starts_with("error: cannot read absent.idl"));
}

#[test]
fn rust_uses_the_derive() {
    let (succeeded, output, _) = idl(&["rust", "main.idl", "-Ilib", "--default-extensibility", "appendable"]);
    assert!(
        succeeded && output.contains("::trunkline_dds::types::DdsType)]\n#[dds(name = \"Base\", appendable)]"),
        "{output}"
    );
}
