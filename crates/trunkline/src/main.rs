//! The `trunkline` program. Each command has a module, and builds the runtime that suits it.

mod backup;
mod bench;
mod check;
mod dds;
mod drain;
mod failure;
mod hla;
mod idl;
mod import;
mod jndi;
mod logging;
mod manage;
mod manual;
mod options;
mod password;
mod receive;
mod send;
mod serve;
mod store;
mod terminal;
mod user;

use std::io::Write;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A freed buffer of this size goes back to the system at once. Those that a growing message leaves behind would
/// otherwise stay resident for seconds, and add up to more than the message.
const RETURNED_AT_ONCE_KB: std::ffi::c_long = 16 << 10;

const FIRST_STEPS: &str = "To begin, run `trunkline serve`, and in another terminal:
  trunkline send orders hello
  trunkline receive orders --count 1";

/// A message broker for the stock clients of ActiveMQ and Artemis, AMQP, STOMP, MQTT, DDS, HLA and CORBA.
#[derive(Parser)]
#[command(name = "trunkline", version, after_help = FIRST_STEPS)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the broker
    Serve(serve::Args),
    /// Send a message, and wait until the broker confirms it
    Send(send::Args),
    /// Receive messages, and print each body on a line
    Receive(receive::Args),
    /// Measure a broker's rate and latency, and check that it loses, repeats and reorders nothing
    Bench(bench::Args),
    #[command(flatten)]
    Manage(manage::Command),
    /// Say whether a configuration is valid, without touching ports or data
    Check(check::Args),
    /// Write an archive of a broker's data, while it runs or not
    Backup(backup::BackupArgs),
    /// Make a new data directory from an archive
    Restore(backup::RestoreArgs),
    /// Find damage in a data directory, and save what is readable
    Store(store::Args),
    /// Print a script that completes commands in a shell
    Completions {
        /// The shell that will read the script
        shell: clap_complete::Shell,
    },
    /// Write the manual pages into a directory
    Manual(manual::Args),
    /// Add, remove and list the users who may log in
    User(user::Args),
    /// List, read and write the topics of a DDS domain
    Dds(dds::Args),
    /// Check HLA object models, print their IDL, and list running federations
    Hla(hla::Args),
    /// Print a jndi.properties for the stock Java client, from what brokers announce in a DDS domain
    Jndi(jndi::Args),
    /// Check OMG IDL files, and generate Rust or C from them
    Idl(idl::Args),
    /// Turn another broker's configuration into Trunkline's, and report on each setting
    Import(import::Args),
    /// Move messages, schedules and durable subscriptions from a running ActiveMQ or Artemis into Trunkline
    Drain(drain::Args),
}

fn main() -> ExitCode {
    mimalloc::option_set(mimalloc::sys::mi_option_arena_purge_immediate_size, RETURNED_AT_ONCE_KB);
    let outcome = match Cli::parse().command {
        Command::Serve(args) => serve::run(args),
        Command::Send(args) => send::run(args),
        Command::Receive(args) => receive::run(args),
        Command::Bench(args) => bench::run(args),
        Command::Manage(command) => manage::run(command),
        Command::Check(args) => check::run(args),
        Command::Backup(args) => backup::backup(&args),
        Command::Restore(args) => backup::restore(&args),
        Command::Store(args) => store::run(args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "trunkline", &mut script);
            terminal::write(script)
        }
        Command::Manual(args) => manual::run(&args, Cli::command()),
        Command::User(args) => user::run(args),
        Command::Dds(args) => dds::run(args),
        Command::Hla(args) => hla::run(args),
        Command::Jndi(args) => jndi::run(&args),
        Command::Idl(args) => idl::run(args),
        Command::Import(args) => import::run(args),
        Command::Drain(args) => drain::run(args),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => {
            let _ = writeln!(std::io::stderr(), "{failure}");
            ExitCode::FAILURE
        }
    }
}
