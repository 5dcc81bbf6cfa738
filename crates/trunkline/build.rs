//! Has the linker put the functions that `serve` runs at start side by side.
//!
//! Linux maps a program 64 KB at a time, so the same functions spread over all of it keep several times their size
//! resident. `scripts/order-startup` writes the list. A name that has gone, or is missing, costs only a little memory.

use std::env;
use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const FUNCTIONS: &str = include_str!("startup-functions.txt");

fn main() {
    println!("cargo::rerun-if-changed=startup-functions.txt");
    if variable("PROFILE") != "release" || variable("CARGO_CFG_TARGET_OS") != "linux" {
        return;
    }
    let directory = PathBuf::from(variable("OUT_DIR"));
    let script = directory.join("startup.ld");
    fs::write(&script, linker_script()).expect("cargo's output directory is writable");
    let argument = format!("-T{}", script.display());
    if links_with(&argument, &directory) {
        println!("cargo::rustc-link-arg-bins={argument}");
    }
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_default()
}

fn linker_script() -> String {
    let mut script = String::from("SECTIONS {\n  .text.serve : {\n");
    for name in FUNCTIONS.lines().filter(|line| !line.starts_with('#')) {
        let _ = writeln!(script, "    *(.text.{name} .text.unlikely.{name})");
    }
    script + "  }\n} INSERT BEFORE .text;\n"
}

/// Some linkers, such as mold and gold, do not take such a script.
fn links_with(argument: &str, directory: &Path) -> bool {
    let source = directory.join("probe.rs");
    let mut rustc = Command::new(variable("RUSTC"));
    rustc.arg(&source).arg("--out-dir").arg(directory).args(["--target", &variable("TARGET")]);
    rustc.args(variable("CARGO_ENCODED_RUSTFLAGS").split('\x1f').filter(|flag| !flag.is_empty()));
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    rustc.arg(format!("-Clink-arg={argument}"));
    fs::write(&source, "fn main() {}").is_ok() && rustc.output().is_ok_and(|output| output.status.success())
}
