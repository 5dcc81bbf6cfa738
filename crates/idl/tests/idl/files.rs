use trunkline_idl::{Catalog, Loader};

use crate::{members_of, tree, write};

#[test]
fn included_types_are_used_and_not_listed() {
    let root = tree(&[
        (
            "main.idl",
            "#define WHERE <lib/far.idl>\n#include \"sub\\Near.IDL\"\n#include WHERE\n#include \"sub/near.idl\"\nstruct Own { Near n; Far f; Once o; Twice t; };",
        ),
        (
            "sub/near.idl",
            "#ifndef NEAR\n#define NEAR\n#include \"../main.idl\"\n#include \"once.idl\"\n#include \"twice.idl\"\nstruct Near {};\n#endif",
        ),
        ("sub/once.idl", "#pragma once\n#ifdef SEEN\n#error read again\n#endif\n#define SEEN\nstruct Once {};"),
        ("sub/twice.idl", "typedef long Pair[2]; const long N = 1; enum E { A }; struct Twice { Pair p; };"),
        (
            "elsewhere/lib/far.idl",
            "#include \"sub/once.idl\"\n#include \"sub/twice.idl\"\ntypedef long Pair[2]; struct Far {};",
        ),
    ]);
    let main = root.path().join("main.idl");
    let file = Loader::new().include_directory(root.path().join("elsewhere")).load(&main).unwrap();
    assert_eq!(file.type_names(), ["Own"]);
    assert!(file.find("Far").is_some());
    let error = Loader::new().load(&main).unwrap_err();
    assert_eq!((error.file(), error.line()), (main.to_str(), Some(3)));
}

#[test]
fn an_error_in_an_included_file_names_that_file() {
    let root = tree(&[("a.idl", "#include \"b.idl\""), ("b.idl", "\nstruct B { oops };")]);
    let error = Loader::new().load(root.path().join("a.idl")).unwrap_err();
    assert_eq!((error.file(), error.line()), (root.path().join("b.idl").to_str(), Some(2)));
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let clean =
        "#define L \\\n long\n// été\nstruct T {\n L a; //@key\n @default(\"é\") string b;\n};\n#pragma keylist T b";
    let windows = clean.replace('\n', "\r\n");
    let marked = format!("\u{feff}{windows}");
    let root = tree(&[]);
    for bytes in [
        marked.clone().into_bytes(),
        clean.replace('\n', "\r").into_bytes(),
        clean.replace(' ', "\u{a0}").into_bytes(),
        format!("{windows}\r\n\x1a").into_bytes(),
        clean.chars().map(|c| c as u8).collect(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        clean.encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ] {
        write(root.path(), "a.idl", &bytes);
        let ty = Loader::new().load(root.path().join("a.idl")).unwrap().find("T").unwrap();
        assert_eq!(members_of(&ty), "@key long a; @key @default(\"é\") string b;", "{bytes:?}");
    }
}

#[test]
fn a_catalog_keeps_the_good_files_and_reports_the_rest() {
    let root = tree(&[
        ("a/uses.IDL", "#include \"base.idl\"\nmodule m { struct Uses { Base b; }; typedef Uses Alias; };"),
        ("b/base.idl", "struct Base { long a; };"),
        ("c/broken.idl", "struct {"),
        ("c/other.idl", "struct Base { short a; };"),
        ("c/same.idl", "struct Base { long a; };"),
        ("notes.txt", "no IDL"),
    ]);
    let (catalog, errors) = Catalog::load(&[root.path().into(), root.path().join("absent")]);
    assert_eq!(members_of(&catalog.find("Base").unwrap()), "long a;");
    assert_eq!(catalog.find("::m::Alias").unwrap().name(), "m::Uses");
    assert!(catalog.find("Uses").is_none());
    assert_eq!(errors.len(), 3, "{errors:?}");
    for (error, part) in errors.iter().zip(["cannot search", "broken.idl:1:8", "other.idl defines `Base` differently"])
    {
        assert!(error.to_string().contains(part), "{error}");
    }
}

/// `build` talks to Cargo through the environment and standard output, so the test runs itself as the build script.
#[test]
fn a_build_script_writes_rust_and_names_its_inputs() {
    if let Some(input) = std::env::var_os("IDL_TO_BUILD") {
        trunkline_idl::build(input).unwrap();
        return;
    }
    let root = tree(&[("idl/a.v2.idl", "#include \"b.idl\"\n@odd struct A { B b; };"), ("idl/b.idl", "struct B {};")]);
    let output = std::process::Command::new(std::env::current_exe().unwrap())
        .args(["a_build_script_writes", "--nocapture"])
        .envs([("IDL_TO_BUILD", "idl/a.v2.idl"), ("OUT_DIR", ".")])
        .current_dir(&root)
        .output()
        .unwrap();
    let told =
        "cargo::rerun-if-changed=idl/a.v2.idl\ncargo::rerun-if-changed=idl/b.idl\ncargo::warning=idl/a.v2.idl:2:1: ";
    assert!(String::from_utf8_lossy(&output.stdout).contains(told), "{output:?}");
    assert!(std::fs::read_to_string(root.path().join("a.v2.rs")).unwrap().contains("pub struct B"));
}
