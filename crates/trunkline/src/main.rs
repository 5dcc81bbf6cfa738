//! The `trunkline` program. Each command has a module, and builds the runtime that suits it.

mod bench;
mod dds;
mod failure;
mod idl;
mod options;
mod password;
mod receive;
mod send;
mod serve;
mod user;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// A message broker that stock ActiveMQ clients can use unchanged.
#[derive(Parser)]
#[command(name = "trunkline", version)]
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
    /// Add, remove and list the users who may log in
    User(user::Args),
    /// List, read and write the topics of a DDS domain
    Dds(dds::Args),
    /// Check OMG IDL files, and generate Rust from them
    Idl(idl::Args),
}

fn main() -> ExitCode {
    let outcome = match Cli::parse().command {
        Command::Serve(args) => serve::run(args),
        Command::Send(args) => send::run(args),
        Command::Receive(args) => receive::run(args),
        Command::Bench(args) => bench::run(args),
        Command::User(args) => user::run(args),
        Command::Dds(args) => dds::run(args),
        Command::Idl(args) => idl::run(args),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => {
            eprintln!("{failure}");
            ExitCode::FAILURE
        }
    }
}
