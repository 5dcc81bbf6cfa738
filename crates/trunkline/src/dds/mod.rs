//! `trunkline dds`: sees and touches the topics of a DDS domain, with no broker and no generated code.

mod domain;
mod ls;
mod merge;
mod outlet;
mod perf;
mod profile;
mod publish;
mod recording;
mod sql;
mod subscribe;
mod suiting;
mod taps;
mod text;
mod types;
mod why;

use std::sync::Arc;
use std::time::Duration;

use clap::Subcommand;
use trunkline_dds::{Action, GuardCondition};

use self::domain::Domain;
use self::types::Types;
use crate::failure::Failure;
use crate::options;

/// How long a command may take to leave the domain once it is told to stop. It may be blocked on a full pipe.
const STOP_WAIT: Duration = Duration::from_secs(1);
/// The same for `record`, which first closes and syncs its file.
const CLOSE_WAIT: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    domain: domain::Options,
    #[command(flatten)]
    types: types::Options,
}

#[derive(Subcommand)]
enum Command {
    /// List the participants, and each topic with its type and endpoints
    Ls {
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Print a line of JSON for each sample of a topic
    Sub(subscribe::Args),
    /// Join topics with a query, and print a line of JSON for each result
    Sql(sql::Args),
    /// Write a sample, and wait until the topic's readers have it
    Pub(publish::Args),
    /// Dispose of the instance whose key members are given, and wait until the topic's readers know
    Dispose(publish::Args),
    /// Say for each writer and reader of a topic whether they match, and if not, why
    Why {
        /// The topic's name
        topic: String,
    },
    /// Record topics in an MCAP file, until interrupted
    Record(recording::record::Args),
    /// Write again what an MCAP file holds, at its own pace; ROS 2 bags too
    Replay(recording::replay::Args),
    /// Check the files of --qos and list their profiles, or print the policies that a profile gives a topic
    Qos {
        /// The topic's name
        topic: Option<String>,
    },
    /// Print a topic's type as IDL
    Type {
        /// The topic's name
        topic: String,
    },
    /// Measure throughput and latency between two processes
    #[command(subcommand)]
    Perf(perf::Command),
}

pub fn run(args: Args) -> Result<(), Failure> {
    let is_subscribing =
        matches!(args.command, Command::Sub(_) | Command::Sql(_) | Command::Perf(perf::Command::Sub { .. }));
    let stop_wait = if matches!(args.command, Command::Record(_)) { CLOSE_WAIT } else { STOP_WAIT };
    let stop = Arc::new(GuardCondition::new());
    let runtime = options::runtime(1)?;
    let outcome = runtime.block_on(async {
        let seen_by_command = stop.clone();
        // Lazy, so that signals are caught from before the command begins.
        let mut command = std::pin::pin!(async { tokio::task::spawn_blocking(|| obey(args, seen_by_command)).await });
        tokio::select! {
            biased;
            () = options::interruption() => {}
            () = closed_output(), if is_subscribing => {}
            outcome = &mut command => return Some(outcome),
        }
        stop.set(true);
        tokio::time::timeout(stop_wait, command).await.ok()
    });
    runtime.shutdown_background();
    match outcome {
        Some(Err(crash)) => Err(Failure::new(crash.to_string())),
        _ if is_subscribing && stop.is_triggered() => Ok(()),
        Some(Ok(outcome)) => outcome,
        None => Err(domain::interrupted()),
    }
}

fn obey(args: Args, stop: Arc<GuardCondition>) -> Result<(), Failure> {
    if let Command::Qos { topic } = &args.command {
        return profile::print(&args.domain.profile, topic.as_deref());
    }
    let types = Types::load(&args.types)?;
    let domain = Domain::join(args.domain, stop)?;
    match args.command {
        Command::Ls { json } => ls::run(&domain, json),
        Command::Sub(args) => subscribe::run(&domain, &types, &args),
        Command::Sql(args) => sql::run(&domain, &types, &args),
        Command::Pub(args) => publish::run(&domain, &types, &args, Action::Write),
        Command::Dispose(args) => publish::run(&domain, &types, &args, Action::Dispose),
        Command::Record(args) => recording::record::run(&domain, &types, &args),
        Command::Replay(args) => recording::replay::run(&domain, &args),
        Command::Qos { .. } => unreachable!("it joins no domain"),
        Command::Perf(command) => perf::run(&domain, &command),
        Command::Why { topic } => why::run(&domain, &topic),
        Command::Type { topic } => types.print(&domain, &topic),
    }
}

/// Ends when standard output is a pipe that nobody reads any more, so that `sub | head` needs no further sample.
async fn closed_output() {
    // The checked form would make the output non-blocking.
    #[cfg(target_os = "linux")]
    if let Ok(descriptor) = std::os::fd::AsFd::as_fd(&std::io::stdout()).try_clone_to_owned()
        && let Ok(output) = tokio::net::unix::pipe::Sender::from_owned_fd_unchecked(descriptor)
        && output.ready(tokio::io::Interest::ERROR).await.is_ok()
    {
        return;
    }
    std::future::pending().await
}

impl From<trunkline_dds::Error> for Failure {
    fn from(error: trunkline_dds::Error) -> Self {
        Self::new(text::escaped(&error.to_string()))
    }
}
