//! The crate's behaviour, through its public interface.

mod annotations;
mod files;
mod generated;
mod grammar;
mod limits;
mod preprocessor;
mod ros;

use std::path::Path;

use tempfile::TempDir;
use trunkline_idl::{IdlError, IdlFile, Loader, to_idl};
use trunkline_types::DynamicType;

#[track_caller]
fn parse(text: &str) -> IdlFile {
    Loader::new().parse("test.idl", text).unwrap()
}

#[track_caller]
fn error(text: &str) -> IdlError {
    Loader::new().parse("test.idl", text).map(|file| file.type_names()).expect_err(text)
}

#[track_caller]
fn assert_refused(cases: &[(&str, &str)]) {
    for (text, cause) in cases {
        let error = error(text);
        assert!(error.cause().contains(cause) && error.line().is_some(), "{text}: {error}");
    }
}

fn one_line(ty: &DynamicType) -> String {
    to_idl(ty).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The members of the last definition in the type's IDL, which is the type itself unless it is recursive.
fn members_of(ty: &DynamicType) -> String {
    one_line(ty).rsplit_once("{ ").unwrap().1.trim_end_matches(" };").into()
}

/// The members of the type `T`.
#[track_caller]
fn members(text: &str) -> String {
    members_of(&parse(text).find("T").unwrap())
}

fn warnings(file: &IdlFile) -> Vec<&str> {
    file.warnings().iter().map(|warning| warning.cause()).collect()
}

fn write(root: &Path, name: &str, contents: impl AsRef<[u8]>) {
    std::fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
    std::fs::write(root.join(name), contents).unwrap();
}

fn tree(files: &[(&str, &str)]) -> TempDir {
    let root = TempDir::new().unwrap();
    files.iter().for_each(|(name, text)| write(root.path(), name, text));
    root
}
