//! `trunkline drain`: moves what a running ActiveMQ or Artemis holds into a running Trunkline. `docs/migration.md` is
//! the guide.

mod artemis;
mod backlog;
mod ledger;
mod link;
mod run;
mod scheduler;
mod schedules;
mod socket;
mod summary;
mod survey;

use std::time::Duration;

use self::ledger::Ledger;
use self::link::{Endpoint, Fault, Link};
use self::run::Run;
use self::summary::Summary;
use self::survey::Durable;
use crate::failure::Failure;
use crate::options;

/// Each broker admits one connection of this name. So a run starts only once all that the last one sent is done.
const CLIENT_ID: &str = "trunkline-drain";

#[derive(clap::Args)]
pub struct Args {
    /// ActiveMQ's OpenWire address, or Artemis's for Core, such as tcp://old:61616
    #[arg(value_name = "URL")]
    from: String,
    /// The user to log in to that broker as
    #[arg(long, env = "ACTIVEMQ_USER", value_name = "USER")]
    from_user: Option<String>,
    /// That user's password; other users of this machine can see an argument, but not the variable
    #[arg(long, env = "ACTIVEMQ_PASSWORD", value_name = "PASSWORD", hide_env_values = true)]
    from_password: Option<String>,
    /// Trunkline's OpenWire address
    #[arg(long, env = "TRUNKLINE_URL", value_name = "URL", default_value = "tcp://127.0.0.1:61616")]
    to: String,
    /// The operator to log in to Trunkline as
    #[arg(long, env = "TRUNKLINE_USER")]
    user: Option<String>,
    /// That user's password
    #[arg(long, env = "TRUNKLINE_PASSWORD", hide_env_values = true)]
    password: Option<String>,
    /// A JSON Web Token to log in to Trunkline with
    #[arg(long, env = "TRUNKLINE_TOKEN", hide_env_values = true)]
    token: Option<String>,
    /// Move only this queue and its schedules, and what else is named; may be repeated
    #[arg(long, value_name = "NAME")]
    queue: Vec<String>,
    /// Move only this durable subscription, and what else is named; may be repeated
    #[arg(long, value_name = "CLIENT_ID,NAME,TOPIC[,SELECTOR]")]
    subscription: Vec<Durable>,
    /// How long to wait for a message or a client id that another connection holds
    #[arg(long, value_name = "DURATION", default_value = "10s", value_parser = options::duration)]
    wait: Duration,
    /// Where Artemis takes management messages
    #[arg(long, value_name = "ADDRESS", default_value = "activemq.management")]
    management_address: String,
    /// Print the summary as JSON
    #[arg(long)]
    json: bool,
}

#[allow(clippy::large_enum_variant, reason = "there is only ever one")]
enum Source {
    ActiveMq(Link),
    Artemis(artemis::Source),
}

pub fn run(args: Args) -> Result<(), Failure> {
    let (user, password) = (args.from_user.clone(), args.from_password.clone());
    let old = Endpoint { broker: "ActiveMQ", address: address(&args.from)?, user, password };
    let password = args.token.as_deref().map(|token| token.trim().to_owned()).or(args.password.clone());
    let new = Endpoint { broker: "Trunkline", address: address(&args.to)?, user: args.user.clone(), password };
    let artemis = Endpoint { broker: "Artemis", ..old.clone() };
    let source = match artemis::Session::connect(&artemis) {
        Some(session) => Source::Artemis(artemis::Source::open(session, &artemis, &args)?),
        None => Source::ActiveMq(open(&old, args.wait, "--from-user and --from-password")?),
    };
    let target = open(&new, args.wait, "--user and --password")?;
    let ledger = Ledger::open(target, &old.address).map_err(|fault| match fault {
        Fault::Refused { .. } => Failure::new(fault.to_string())
            .hint("log in to Trunkline as an operator who has every right on every destination"),
        Fault::Broken(cause) => Failure::new(cause),
    })?;

    let mut summary = Summary::new();
    let outcome = match source {
        Source::ActiveMq(source) => Run { args: &args, old: &old, source, ledger, summary: &mut summary }.finish(),
        Source::Artemis(source) => {
            artemis::Run { args: &args, new: &new, source, ledger, summary: &mut summary }.finish()
        }
    };
    summary.print(args.json, outcome.is_ok()).map_err(Failure::output)?;
    let again = "run it again; nothing will be lost or repeated";
    match outcome {
        Err(fault) => Err(Failure::new(fault.to_string()).hint(again)),
        Ok(()) if summary.left.is_empty() => Ok(()),
        Ok(()) => Err(Failure::new("not everything was moved").hint(format!("remove the causes and {again}"))),
    }
}

fn open(endpoint: &Endpoint, patience: Duration, login_flags: &str) -> Result<Link, Failure> {
    let link = Link::open(endpoint, CLIENT_ID, patience).map_err(|fault| {
        Failure::new(fault.to_string()).hint(match &fault {
            Fault::Broken(_) => "check that it runs, and that the URL names its OpenWire port".to_owned(),
            _ if fault.is_class("InvalidClientIDException") => "another drain is running; let it end".to_owned(),
            _ => format!("check {login_flags}"),
        })
    })?;
    if link.socket.is_trunkline == (endpoint.broker == "Trunkline") {
        return Ok(link);
    }
    Err(wrong_broker(endpoint, endpoint.broker))
}

fn wrong_broker(endpoint: &Endpoint, expected: &str) -> Failure {
    Failure::new(format!("the broker at {} is not {expected}", endpoint.address))
        .hint("write `trunkline drain tcp://OLD:PORT --to tcp://TRUNKLINE:PORT`")
}

/// `HOST:PORT` of a URL. The error does not repeat the URL, which may hold a password.
fn address(url: &str) -> Result<String, Failure> {
    let url = url.trim().to_lowercase();
    let (scheme, rest) = url.split_once("://").unwrap_or(("tcp", &url));
    let authority = rest.split('?').next().unwrap_or_default().trim_end_matches('/');
    if !["tcp", "nio"].contains(&scheme) || authority.is_empty() || authority.contains(['@', '/', '(', ',']) {
        let hint = "give logins by their flags; to reach a TLS port, use a tunnel";
        return Err(Failure::new("a broker's URL must be tcp://HOST:PORT").hint(hint));
    }
    let has_port = authority.contains(':') && !authority.ends_with(']');
    Ok(if has_port { authority.to_owned() } else { format!("{authority}:61616") })
}
