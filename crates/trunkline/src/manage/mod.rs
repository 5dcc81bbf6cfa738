//! The commands that are clients of the management API. `docs/cli.md` describes them.

mod api;
mod cluster;
mod columns;
mod destinations;
mod federations;
mod jobs;
mod messages;
mod network;
mod objects;
mod server;
mod status;
mod suggest;
mod table;
mod top;

use std::fmt::Display;

use serde_json::Value;

pub use self::api::Api;
pub use self::federations::list_federations;
pub use self::server::Server;
use self::table::Column;
pub use self::table::time;
use crate::failure::Failure;
use crate::terminal;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show the broker's state and totals
    Status(Common),
    /// Watch rates and depths, or print them once if the output is not a terminal
    Top(top::Args),
    /// List, browse, move and purge queues, and ask why a message is stuck
    #[command(alias = "queues")]
    Queue(Group<destinations::QueueAction>),
    /// List, create and remove topics
    #[command(alias = "topics")]
    Topic(Group<destinations::TopicAction>),
    /// List, browse, create and remove durable subscriptions
    #[command(aliases = ["subscriptions", "sub"])]
    Subscription(Group<destinations::SubscriptionAction>),
    /// List and close connections
    #[command(alias = "connections")]
    Connection(Group<objects::ConnectionAction>),
    /// List and cancel scheduled messages
    #[command(alias = "schedules")]
    Schedule(Group<objects::ScheduleAction>),
    /// List prepared XA branches, and commit them or roll them back
    #[command(aliases = ["transaction", "transactions"])]
    Xa(Group<objects::XaAction>),
    /// List and cancel purges, moves and the like
    #[command(alias = "jobs")]
    Job(Group<objects::JobAction>),
    /// Show the brokers that this one is linked with, or forget one that has gone
    #[command(alias = "networks")]
    Network(network::Args),
    /// Show the nodes of a replicated broker, add and remove them, and change the leader
    Cluster(Group<cluster::Action>),
    /// Have the broker read its configuration again
    Reload(Common),
}

#[derive(clap::Args)]
pub struct Common {
    /// Print JSON instead of text
    #[arg(long, global = true)]
    json: bool,
    #[command(flatten)]
    server: Server,
}

#[derive(clap::Args)]
pub struct Group<A: clap::Subcommand> {
    #[command(subcommand)]
    action: A,
    /// Do not ask before something is destroyed. Only a terminal is ever asked
    #[arg(long, short, global = true, alias = "force")]
    yes: bool,
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Args)]
pub struct ListOptions {
    /// Only those with this text in their name, id, user or address
    search: Option<String>,
    /// Only those with all these flags, such as paused,-empty
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    only: Option<String>,
    /// The field to sort by, such as -depth for the deepest first
    #[arg(long, value_name = "FIELD", allow_hyphen_values = true)]
    sort: Option<String>,
    /// Stop after this many [default: all]
    #[arg(long, short = 'n', value_name = "COUNT")]
    limit: Option<usize>,
}

struct Session {
    api: Api,
    json: bool,
    asks: bool,
}

pub fn run(command: Command) -> Result<(), Failure> {
    match command {
        Command::Status(common) => status::show(&common.session(false)?),
        Command::Top(args) => top::run(&args),
        Command::Queue(group) => group.run(destinations::queue),
        Command::Topic(group) => group.run(destinations::topic),
        Command::Subscription(group) => group.run(destinations::subscription),
        Command::Connection(group) => group.run(objects::connection),
        Command::Schedule(group) => group.run(objects::schedule),
        Command::Xa(group) => group.run(objects::xa),
        Command::Job(group) => group.run(objects::job),
        Command::Network(args) => network::run(args),
        Command::Cluster(group) => group.run(cluster::run),
        Command::Reload(common) => status::reload(&common.session(false)?),
    }
}

impl Common {
    fn session(&self, asks: bool) -> Result<Session, Failure> {
        Ok(Session { api: Api::new(&self.server)?, json: self.json, asks })
    }
}

impl<A: clap::Subcommand> Group<A> {
    fn run(self, work: fn(&Session, A) -> Result<(), Failure>) -> Result<(), Failure> {
        work(&self.common.session(!self.yes && terminal::is_attended())?, self.action)
    }
}

impl Session {
    /// `for_people` escapes what it shows.
    fn print(&self, answer: &Value, for_people: impl FnOnce() -> String) -> Result<(), Failure> {
        terminal::write(if self.json { terminal::json(answer) + "\n" } else { for_people() })
    }

    fn done(&self, answer: &Value, what: impl Display) -> Result<(), Failure> {
        self.print(answer, || terminal::escaped(&what.to_string()) + "\n")
    }

    /// `always` is a flag that every item must have.
    fn list(&self, path: &str, columns: &[Column], options: ListOptions, always: Option<&str>) -> Result<(), Failure> {
        let only: Vec<_> = always.into_iter().chain(options.only.as_deref()).collect();
        let query = [("search", options.search), ("only", Some(only.join(","))), ("sort", options.sort)];
        let rows = Value::Array(self.api.list(path, &query, options.limit)?);
        self.print(&rows, || table::lines(columns, table::items(&rows)).concat())
    }

    /// Asks before an action on the messages of what is at `path`, and says how many there are.
    fn confirm_for(&self, path: &str, action: impl Display) -> Result<(), Failure> {
        if !self.asks {
            return Ok(());
        }
        let depth = table::number(&self.api.get(path)?["depth"]);
        self.confirm(format_args!("{action}, which holds {}", terminal::counted(depth, "message")))
    }

    fn confirm(&self, action: impl Display) -> Result<(), Failure> {
        if self.asks { terminal::ask(&format!("{action}?")) } else { Ok(()) }
    }

    fn delete(&self, path: &str) -> Result<Value, Failure> {
        self.api.call(hyper::Method::DELETE, path, &Value::Null)
    }
}
