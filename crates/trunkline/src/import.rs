//! `trunkline import`: prints the TOML for an `activemq.xml` or a `broker.xml`, and reports on each of its settings.

use std::io::Write;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde_json::json;
use trunkline_import::{Import, Product, Setting, Status};
use trunkline_server::Config;

use crate::failure::Failure;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    source: Source,
}

#[derive(clap::Subcommand)]
enum Source {
    /// Read an activemq.xml, and the files that it names
    Activemq(Options),
    /// Read Artemis's broker.xml, and the files of its users beside it
    Artemis(Options),
}

#[derive(clap::Args)]
struct Options {
    /// The other broker's XML file
    file: PathBuf,
    /// Write the TOML to this file, which only its owner may read, instead of standard output
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The value of a placeholder, as for Java; may be repeated
    #[arg(short = 'D', long = "define", value_name = "NAME=VALUE", value_parser = definition)]
    defined: Vec<(String, String)>,
    /// Print the TOML and the report as one JSON object
    #[arg(long)]
    json: bool,
}

fn definition(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.trim().into(), value.into())).ok_or("write NAME=VALUE")
}

pub fn run(args: Args) -> Result<(), Failure> {
    let (product, Options { file, output, defined, json }) = match args.source {
        Source::Activemq(options) => (Product::ActiveMq, options),
        Source::Artemis(options) => (Product::Artemis, options),
    };
    let Import { config, settings } =
        Config::import(product, &file, defined).map_err(|error| Failure::new(error.to_string()))?;
    if let Some(output) = &output {
        if output.canonicalize().is_ok_and(|output| file.canonicalize().is_ok_and(|file| file == output)) {
            return Err(Failure::new("--output names the file that is being imported").hint("name a new .toml file"));
        }
        save(output, &config).map_err(|error| Failure::new(format!("cannot write {}: {error}", output.display())))?;
    }
    if json {
        let entry = |it: &Setting| json!({"path": it.path, "status": it.status.to_string(), "note": it.note});
        let settings: Vec<_> = settings.iter().map(entry).collect();
        return writeln!(io::stdout(), "{}", json!({"config": config, "settings": settings})).map_err(Failure::output);
    } else if output.is_none() {
        io::stdout().write_all(config.as_bytes()).map_err(Failure::output)?;
    }
    // Nobody may be reading the report, and the TOML is whole.
    let _ = report(&settings);
    Ok(())
}

/// The TOML may hold passwords.
fn save(path: &Path, config: &str) -> io::Result<()> {
    let mut file = fs::File::options().write(true).create(true).truncate(true).mode(0o600).open(path)?;
    if file.metadata()?.is_file() {
        file.set_permissions(fs::Permissions::from_mode(0o600))?;
    }
    file.write_all(config.as_bytes())
}

fn report(settings: &[Setting]) -> io::Result<()> {
    let (mut out, mut counts) = (io::stderr().lock(), Vec::new());
    for status in [Status::Honoured, Status::Approximated, Status::Unsupported] {
        let chosen: Vec<_> = settings.iter().filter(|setting| setting.status == status).collect();
        chosen.iter().try_for_each(|it| writeln!(out, "{status:12}  {}\n{:12}    {}", it.path, "", it.note))?;
        counts.push(format!("{} {status}", chosen.len()));
    }
    writeln!(out, "Settings: {}.", counts.join(", "))
}
