//! `trunkline hla`: object models, and the federations of a running server.

use std::path::PathBuf;

use clap::Subcommand;
use trunkline_fom::{Model, Module};
use trunkline_fomtypes::Schema;

use crate::failure::Failure;
use crate::{manage, terminal};

/// A module without those that it depends on can lack hundreds of types.
const WARNINGS_MAX: usize = 20;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Merge FOM modules, and list their classes
    Fom {
        #[command(flatten)]
        modules: Modules,
        /// Print {"object_classes": [...], "interaction_classes": [...]} in place of one name on each line
        #[arg(long)]
        json: bool,
        /// Print the merged model as one module, with the management model
        #[arg(long, conflicts_with = "json")]
        xml: bool,
    },
    /// Print the IDL of the DDS topics that a federation with these FOM modules has
    Idl(Modules),
    /// List a running server's federations and federates, their times, and who is holding time back
    #[command(alias = "list")]
    Ls(manage::Common),
}

#[derive(clap::Args)]
struct Modules {
    /// Modules in the XML format of IEEE 1516-2010 or HLA 4, in any order
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
}

impl Modules {
    fn merge(&self) -> Result<Model, Failure> {
        let modules: Result<Vec<_>, _> = self.files.iter().map(|path| Module::read(path)).collect();
        let model = modules.and_then(|modules| Model::new(&modules)).map_err(|error| Failure::new(error.message))?;
        model.warnings().take(WARNINGS_MAX).for_each(|warning| terminal::note(format_args!("warning: {warning}")));
        if let more @ 1.. = model.warnings().skip(WARNINGS_MAX).count() {
            terminal::note(format_args!("warning: and {more} more"));
        }
        Ok(model)
    }
}

pub fn run(args: Args) -> Result<(), Failure> {
    match args.command {
        Command::Fom { modules, xml: true, .. } => terminal::write(modules.merge()?.to_xml()),
        Command::Fom { modules, json, .. } => list_classes(&modules.merge()?, json),
        Command::Ls(common) => manage::list_federations(&common),
        Command::Idl(modules) => terminal::write(Schema::new(&modules.merge()?).to_idl()),
    }
}

fn list_classes(model: &Model, as_json: bool) -> Result<(), Failure> {
    let objects = model.object_classes().iter().filter(|class| !class.is_management).map(|class| &class.name);
    let interactions = model.interaction_classes().iter().filter(|class| !class.is_management).map(|class| &class.name);
    let (mut objects, mut interactions) = (Vec::from_iter(objects), Vec::from_iter(interactions));
    objects.sort();
    interactions.sort();
    if as_json {
        let classes = serde_json::json!({ "object_classes": objects, "interaction_classes": interactions });
        return terminal::write(terminal::json(&classes) + "\n");
    }
    objects.iter().chain(&interactions).try_for_each(|name| terminal::say(terminal::escaped(name)))
}
