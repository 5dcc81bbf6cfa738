//! `trunkline store`: finds damage in a data directory, and saves what is readable.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use trunkline_server::Config;
use trunkline_server::data::{self, DataError};
use trunkline_store::{Fault, Index, LogError, Survey};

use crate::failure::Failure;
use crate::terminal::{self, counted, say};

#[derive(clap::Args)]
pub struct Directory {
    /// The broker's data directory [default: ./trunkline-data]
    #[arg(long, env = "TRUNKLINE_DATA", value_name = "DIR", global = true)]
    data: Option<PathBuf>,
    /// The broker's configuration file, if that names the directory
    #[arg(long, env = "TRUNKLINE_CONFIG", value_name = "FILE", global = true)]
    config: Option<PathBuf>,
}

impl Directory {
    pub fn is_given(&self) -> bool {
        self.data.is_some() || self.config.is_some()
    }

    pub fn config(&self) -> Result<Config, Failure> {
        let mut config = self.config.as_deref().map(Config::read).transpose()?.unwrap_or_default();
        config.data = self.data.clone().unwrap_or(config.data);
        Ok(config)
    }
}

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    directory: Directory,
    /// Print JSON instead of text
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Check every record of a stopped broker against its checksum, and change nothing
    Verify {
        /// The same as --data
        dir: Option<PathBuf>,
    },
    /// Save all that is readable into a new data directory, and report what is not. The old one is only read
    Salvage {
        /// The same as --data
        dir: Option<PathBuf>,
        /// The new directory, which must be empty or missing [default: the old one's name with .salvaged]
        #[arg(long, aliases = ["out", "output", "into"], value_name = "DIR")]
        to: Option<PathBuf>,
    },
}

pub fn run(args: Args) -> Result<(), Failure> {
    let mut config = args.directory.config()?;
    let (Action::Verify { dir } | Action::Salvage { dir, .. }) = &args.action;
    config.data = dir.clone().unwrap_or(config.data);
    match args.action {
        Action::Verify { .. } => verify(&config, args.json),
        Action::Salvage { to, .. } => {
            let beside = || config.data.canonicalize().unwrap_or(config.data.clone()).with_added_extension("salvaged");
            salvage(&config, &to.unwrap_or_else(beside), args.json)
        }
    }
}

fn verify(config: &Config, as_json: bool) -> Result<(), Failure> {
    let bar = terminal::progress("Verifying", "{pos}/{len} segments");
    let survey = data::verify(config, &mut terminal::reporter(&bar))?;
    drop(bar);
    let damage = survey.faults.iter().filter(|fault| !fault.is_torn_tail).count() as u64;
    if as_json {
        terminal::write(terminal::json(&described(&survey)) + "\n")?;
    } else {
        survey.faults.iter().map(line).try_for_each(say)?;
        let (records, segments) = (counted(survey.records, "whole record"), counted(survey.segments, "segment"));
        say(format_args!("{records} in {segments}{}", if damage == 0 { "; the journal is sound" } else { "" }))?;
    }
    if damage == 0 {
        return Ok(());
    }
    Err(Failure::new(format!("{} is damaged in {}", config.data.display(), counted(damage, "place")))
        .hint("`trunkline store salvage` saves what is readable into a new directory; or restore a backup"))
}

fn salvage(config: &Config, to: &Path, as_json: bool) -> Result<(), Failure> {
    let bar = terminal::progress("Salvaging", "{pos}/{len} segments");
    let (survey, salvaged) = data::salvage(config, to, &mut terminal::reporter(&bar))?;
    drop(bar);
    let (saved, lost) = salvaged
        .queues
        .iter()
        .fold((0, salvaged.lost_prepared), |(saved, lost), queue| (saved + queue.messages, lost + queue.lost));
    if as_json {
        let mut report = described(&survey);
        let queues =
            salvaged.queues.iter().map(|it| json!({"name": it.name, "messages": it.messages, "lost": it.lost}));
        report["queues"] = queues.collect();
        (report["directory"], report["may_repeat"]) = (to.to_string_lossy().into(), salvaged.may_repeat.into());
        (report["messages"], report["lost"]) = (saved.into(), lost.into());
        return terminal::write(terminal::json(&report) + "\n");
    }
    survey.faults.iter().map(line).try_for_each(say)?;
    for queue in salvaged.queues.iter().filter(|queue| queue.messages + queue.lost > 0) {
        let lost = if queue.lost > 0 { format!(", {} lost", queue.lost) } else { String::new() };
        say(format_args!("{}: {} saved{lost}", queue.name, counted(queue.messages, "message")))?;
    }
    if salvaged.lost_prepared > 0 {
        say(format_args!("prepared XA branches: {} lost", counted(salvaged.lost_prepared, "message")))?;
    }
    if salvaged.may_repeat {
        say("What cannot be read may have held further messages, or acknowledgements: consumed messages may be back.")?;
    }
    say(format_args!("Saved {}. Start with `trunkline serve --data {}`", counted(saved, "message"), to.display()))
}

fn line(Fault { file, offset, reason, is_torn_tail, lost }: &Fault) -> String {
    let outcome = match (lost.start, lost.end) {
        _ if *is_torn_tail => "; a crash cut it off before it was confirmed, and a start drops it".into(),
        _ if lost.is_empty() => String::new(),
        (first, Index::MAX) => format!("; any records from {first} on cannot be read"),
        (first, next) if next == first + 1 => format!("; record {first} cannot be read"),
        (first, next) => format!("; records {first} to {} cannot be read", next - 1),
    };
    format!("{}: {file} at offset {offset}: {reason}{outcome}", if *is_torn_tail { "torn tail" } else { "damage" })
}

fn described(survey: &Survey) -> Value {
    let fault = |Fault { file, offset, reason, is_torn_tail, lost }: &Fault| {
        let last = (!lost.is_empty() && lost.end != Index::MAX).then(|| lost.end - 1);
        let (kind, first) = (if *is_torn_tail { "torn_tail" } else { "damage" }, lost.clone().next());
        json!({"kind": kind, "file": file, "offset": offset, "reason": reason, "first_lost": first, "last_lost": last})
    };
    json!({"segments": survey.segments, "records": survey.records, "faults": survey.faults.iter().map(fault).collect::<Value>()})
}

impl From<LogError> for Failure {
    fn from(error: LogError) -> Self {
        let failure = Self::new(error.to_string());
        match error {
            LogError::Locked { .. } => failure.hint("stop the broker first, or choose another directory with --data"),
            LogError::Damaged { .. } => {
                failure.hint("`trunkline store verify` lists the damage, and `store salvage` saves the rest")
            }
            LogError::Io { source, .. } if source.kind() == std::io::ErrorKind::NotFound => {
                failure.hint("check --data")
            }
            LogError::Full => {
                Self::new("the disk is full").hint("free some space, or choose a directory on another disk")
            }
            _ => failure,
        }
    }
}

impl From<DataError> for Failure {
    fn from(error: DataError) -> Self {
        match error {
            DataError::Log(error) => error.into(),
            DataError::NotEmpty(_) => {
                Self::new(error.to_string()).hint("name a new or empty directory, or move this one aside")
            }
            _ => Self::new(error.to_string()),
        }
    }
}
