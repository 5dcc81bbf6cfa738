//! `trunkline check`: says whether `serve` would accept a configuration.

use std::path::PathBuf;

use crate::failure::Failure;
use crate::{serve, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// The configuration file
    #[arg(required_unless_present = "config")]
    file: Option<PathBuf>,
    #[command(flatten, next_help_heading = "As for serve")]
    serve: serve::Args,
}

pub fn run(Args { file, mut serve }: Args) -> Result<(), Failure> {
    let file = file.or(serve.config).unwrap_or_default();
    serve.config = Some(file.clone());
    serve.logging.start();
    for warning in serve::load(serve)?.check()? {
        terminal::note(format_args!("warning: {warning}"));
    }
    terminal::say(format_args!("{} is valid", file.display()))
}
