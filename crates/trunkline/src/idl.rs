//! `trunkline idl`: checks IDL files, and generates Rust or C from them.

use std::io::Write;
use std::path::{Path, PathBuf};

use clap::{Subcommand, ValueEnum};
use trunkline_idl::{IdlFile, Loader};
use trunkline_types::Extensibility;

use crate::failure::Failure;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Check a file, and list the structs and unions that it defines
    Check {
        #[command(flatten)]
        input: Input,
        /// Print {"types": [...]} in place of one name on each line
        #[arg(long)]
        json: bool,
    },
    /// Print Rust for a file's types and constants
    Rust {
        #[command(flatten)]
        input: Input,
        /// The absolute path of the type system, if it is not ::trunkline_dds::types
        #[arg(long, value_name = "PATH")]
        types_path: Option<String>,
    },
    /// Print a header for C and C++ with a file's types and constants
    C {
        #[command(flatten)]
        input: Input,
        /// Write it to this file
        #[arg(long, short, value_name = "FILE")]
        output: Option<PathBuf>,
    },
}

#[derive(clap::Args)]
struct Input {
    /// The IDL file
    file: PathBuf,
    #[command(flatten)]
    dialect: Dialect,
}

// How an IDL file is read.
#[derive(clap::Args)]
pub struct Dialect {
    /// A directory in which #include looks; may be repeated
    #[arg(short = 'I', long = "include", global = true, value_name = "DIR")]
    directories: Vec<PathBuf>,
    /// Define a macro, as 1 unless a value is given; may be repeated
    #[arg(short = 'D', long = "define", global = true, value_name = "NAME[=VALUE]")]
    macros: Vec<String>,
    /// The extensibility of types that state none
    #[arg(long, global = true, value_name = "KIND", default_value = "final", ignore_case = true)]
    default_extensibility: DefaultExtensibility,
}

#[derive(Clone, Copy, ValueEnum)]
enum DefaultExtensibility {
    Final,
    Appendable,
    Mutable,
}

impl Input {
    fn load(&self, loader: Loader) -> Result<IdlFile, Failure> {
        self.dialect.load(loader, &self.file)
    }
}

impl Dialect {
    pub fn load(&self, loader: Loader, path: &Path) -> Result<IdlFile, Failure> {
        let mut loader = self.directories.iter().fold(loader, Loader::include_directory);
        for definition in &self.macros {
            let (name, value) = definition.split_once('=').unwrap_or((definition, "1"));
            loader = loader.define(name, value);
        }
        let loader = loader.default_extensibility(match self.default_extensibility {
            DefaultExtensibility::Final => Extensibility::Final,
            DefaultExtensibility::Appendable => Extensibility::Appendable,
            DefaultExtensibility::Mutable => Extensibility::Mutable,
        });
        let file = loader.load(path).map_err(|error| Failure::new(error.to_string()))?;
        file.warnings().iter().for_each(|warning| eprintln!("warning: {warning}"));
        Ok(file)
    }
}

pub fn run(args: Args) -> Result<(), Failure> {
    let output = match args.command {
        Command::Check { input, json: true } => {
            format!("{}\n", serde_json::json!({ "types": input.load(Loader::new())?.type_names() }))
        }
        Command::Check { input, json: false } => {
            input.load(Loader::new())?.type_names().into_iter().map(|name| name + "\n").collect()
        }
        Command::Rust { input, types_path } => {
            input.load(types_path.map_or_else(Loader::new, |path| Loader::new().types_path(&path)))?.to_rust()
        }
        Command::C { input, output: None } => input.load(Loader::new())?.to_c(),
        Command::C { input, output: Some(path) } => {
            return std::fs::write(&path, input.load(Loader::new())?.to_c())
                .map_err(|error| Failure::new(format!("cannot write {}: {error}", path.display())));
        }
    };
    std::io::stdout().write_all(output.as_bytes()).map_err(Failure::output)
}
