//! Loads a file with its includes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use trunkline_types::{DynamicType, Extensibility, Kind, Type, TypeId, TypeSet};

use crate::error::{IdlError, Warning};
use crate::graph::{self, Reach};
use crate::parse::{self, Constant, ValueType};
use crate::source::{self, Sources};
use crate::{c, preprocess, rust};

/// The settings with which IDL files are read.
#[derive(Clone, Debug, Default)]
pub struct Loader {
    pub(crate) directories: Vec<PathBuf>,
    pub(crate) macros: Vec<(String, String)>,
    pub(crate) extensibility: Extensibility,
    pub(crate) types_path: Option<String>,
    /// ROS 2's messages need be neither included nor declared, and stay undefined.
    pub(crate) ros_messages_are_opaque: bool,
    pub(crate) reads_no_files: bool,
    /// Operations, repository ids and the digits of `fixed` are read too.
    pub(crate) is_for_corba: bool,
}

impl Loader {
    /// A loader with no include directories and no macros.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a directory in which `#include` looks.
    pub fn include_directory(mut self, dir: impl Into<PathBuf>) -> Self {
        self.directories.push(dir.into());
        self
    }

    /// Defines a macro, as `#define name value` would.
    pub fn define(mut self, name: &str, value: &str) -> Self {
        self.macros.push((name.into(), value.into()));
        self
    }

    /// The extensibility of types that state none. It is final as in Cyclone DDS; Fast DDS 3 takes appendable.
    pub fn default_extensibility(self, extensibility: Extensibility) -> Self {
        Self { extensibility, ..self }
    }

    /// The absolute path by which generated Rust names the type system, in place of `::trunkline_dds::types`.
    pub fn types_path(self, path: &str) -> Self {
        Self { types_path: Some(path.into()), ..self }
    }

    /// For IDL that comes as data, which must not have files read.
    #[doc(hidden)]
    pub fn without_includes(self) -> Self {
        Self { reads_no_files: true, ..self }
    }

    /// Reads a file.
    pub fn load(&self, path: impl AsRef<Path>) -> Result<IdlFile, IdlError> {
        self.compile(path.as_ref(), source::read(path.as_ref())?)
    }

    /// Reads `text` as if it were the file `name`.
    pub fn parse(&self, name: &str, text: &str) -> Result<IdlFile, IdlError> {
        source::check_size(name, text.len())?;
        self.compile(Path::new(name), source::normalize(text))
    }

    /// For a build script: writes the Rust for `dir/NAME.idl` to `$OUT_DIR/NAME.rs`, and returns that path.
    ///
    /// Cargo is told of the warnings, and to run the script again when the file or one of its includes changes.
    pub fn build(&self, path: impl AsRef<Path>) -> Result<PathBuf, IdlError> {
        let path = path.as_ref();
        let directory = std::env::var_os("OUT_DIR")
            .ok_or_else(|| IdlError::new("OUT_DIR is not set; `build` is meant to be called from a build script"))?;
        println!("cargo::rerun-if-changed={}", path.display());
        let file = self.load(path)?;
        for included in &file.included {
            println!("cargo::rerun-if-changed={}", included.display());
        }
        for warning in &file.warnings {
            println!("cargo::warning={}", warning.to_string().lines().next().unwrap_or_default());
        }
        let output = Path::new(&directory).join(path.file_name().unwrap_or_default()).with_extension("rs");
        std::fs::write(&output, file.to_rust())
            .map_err(|error| IdlError::new(format!("cannot write {}: {error}", output.display())))?;
        Ok(output)
    }

    fn compile(&self, path: &Path, text: String) -> Result<IdlFile, IdlError> {
        let mut sources = Sources::default();
        let mut preprocessed = preprocess::run(self, path, text, &mut sources)?;
        let included = std::mem::take(&mut preprocessed.included);
        let declared = parse::run(preprocessed, self, &mut sources)?;
        Ok(IdlFile {
            set: Arc::new(declared.set),
            own: declared.own,
            constants: declared.constants.into(),
            classes: Arc::new(declared.classes),
            corba: Arc::new(declared.corba),
            included,
            warnings: sources.warnings,
            types_path: self.types_path.clone(),
        })
    }
}

/// [`Loader::build`] with the default settings.
pub fn build(path: impl AsRef<Path>) -> Result<PathBuf, IdlError> {
    Loader::new().build(path)
}

/// The types of an IDL file and of those that it includes.
#[derive(Clone, Debug)]
pub struct IdlFile {
    pub(crate) set: Arc<TypeSet>,
    own: Vec<TypeId>,
    constants: Arc<[Constant]>,
    pub(crate) classes: Arc<BTreeMap<TypeId, ValueType>>,
    pub(crate) corba: Arc<parse::Corba>,
    included: Vec<PathBuf>,
    warnings: Vec<Warning>,
    types_path: Option<String>,
}

impl IdlFile {
    /// The struct or union with this scoped name, or that a typedef of this name stands for. Included ones count.
    pub fn find(&self, scoped_name: &str) -> Option<DynamicType> {
        let Type::Named(id) = *self.set.resolve(&Type::Named(self.set.find(scoped_name.trim())?)) else { return None };
        let is_aggregate = matches!(self.set.get(id).kind, Kind::Struct(_) | Kind::Union(_));
        is_aggregate.then(|| DynamicType::new(self.set.clone(), id))
    }

    /// The scoped names of the structs and unions that the file itself defines, in its order.
    pub fn type_names(&self) -> Vec<String> {
        self.own.iter().map(|id| self.set.get(*id).name.clone()).collect()
    }

    /// The same, with those of the files that it includes.
    pub fn all_type_names(&self) -> Vec<String> {
        let aggregates = self.set.iter().filter(|(_, one)| matches!(one.kind, Kind::Struct(_) | Kind::Union(_)));
        aggregates.map(|(_, one)| one.name.clone()).collect()
    }

    /// Those of [`type_names`](Self::type_names) that are no part of another: the likely types of topics.
    pub fn outermost_type_names(&self) -> Vec<String> {
        let parts_of = |&id: &TypeId| {
            graph::references(&self.set.get(id).kind, Reach::All).into_iter().filter(move |&part| part != id)
        };
        let parts = graph::in_order(&self.set, self.own.iter().flat_map(parts_of), Reach::All);
        let parts: std::collections::HashSet<_> = parts.into_iter().collect();
        self.own.iter().filter(|id| !parts.contains(id)).map(|id| self.set.get(*id).name.clone()).collect()
    }

    /// What was ignored or guessed at.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// Rust for the types, value types and constants, those of included files too.
    pub fn to_rust(&self) -> String {
        rust::generate(&self.set, &self.constants, &self.classes, self.types_path.as_deref())
    }

    /// A header for C and C++ with the types and constants.
    pub fn to_c(&self) -> String {
        c::generate(&self.set, &self.constants)
    }
}
