//! `trunkline connection`, `schedule`, `xa` and `job`.

use serde_json::Value;

use super::api::{at, failure};
use super::messages::{self, Browsing};
use super::table::{self, items, text};
use super::{ListOptions, Session, columns, suggest};
use crate::failure::Failure;

#[derive(clap::Subcommand)]
pub enum ConnectionAction {
    /// List the connections. Other commands take one's id, client id or address
    #[command(alias = "list")]
    Ls(ListOptions),
    /// Show a connection with its consumers and producers
    Show {
        /// Its id, client id or address
        connection: String,
    },
    /// Close a connection. What it holds goes back to its queues
    #[command(alias = "rm")]
    Close {
        /// Its id, client id or address
        connection: String,
    },
}

#[derive(clap::Subcommand)]
pub enum ScheduleAction {
    /// List the scheduled messages
    #[command(aliases = ["list", "browse"])]
    Ls(Browsing),
    /// Show one in full
    Show {
        /// The message's id
        id: String,
        /// Print nothing but its body
        #[arg(long)]
        body: bool,
    },
    /// Cancel one, with its repeats
    #[command(aliases = ["cancel", "remove", "delete"])]
    Rm {
        /// The message's id
        id: String,
    },
}

#[derive(clap::Subcommand)]
pub enum XaAction {
    /// List the prepared branches
    #[command(alias = "list")]
    Ls {
        #[command(flatten)]
        options: ListOptions,
        /// Also the transactions that are still open
        #[arg(long, short)]
        all: bool,
    },
    /// Commit a prepared branch in its transaction manager's place
    Commit {
        /// The branch's id, as `xa ls` prints it
        #[arg(allow_hyphen_values = true)]
        xid: String,
    },
    /// Roll one back
    Rollback {
        /// The branch's id, as `xa ls` prints it
        #[arg(allow_hyphen_values = true)]
        xid: String,
    },
}

#[derive(clap::Subcommand)]
pub enum JobAction {
    /// List the jobs since the broker's start
    #[command(alias = "list")]
    Ls(ListOptions),
    /// Stop a job where it is
    Cancel {
        /// The job's id
        id: u64,
    },
}

fn find_connection(session: &Session, written: &str) -> Result<(String, String), Failure> {
    let all = session.api.list("/connections", &[], None)?;
    let by =
        |field: &str| all.iter().filter(|it| !written.is_empty() && text(&it[field]) == written).collect::<Vec<_>>();
    let (cause, hint) = match ["id", "client_id", "address"].map(by).iter().find(|found| !found.is_empty()) {
        Some(found) if found.len() == 1 => {
            let [id, protocol, address] = ["id", "protocol", "address"].map(|field| text(&found[0][field]));
            return Ok((at("/connections", &id), format!("connection {id} ({protocol} from {address})")));
        }
        Some(_) => ("several connections match", "give the id from `trunkline connection ls`".into()),
        None => {
            let names = all.iter().filter_map(|it| it["client_id"].as_str()).map(str::to_owned).collect();
            ("there is no connection", suggest::among(written, names, "connection"))
        }
    };
    Err(failure(&format!("{cause} {written:?}"), Some(&hint)))
}

pub(super) fn connection(session: &Session, action: ConnectionAction) -> Result<(), Failure> {
    match action {
        ConnectionAction::Ls(options) => session.list("/connections", columns::CONNECTIONS, options, None),
        ConnectionAction::Show { connection } => {
            let it = session.api.get(&find_connection(session, &connection)?.0)?;
            session.print(&it, || {
                table::details(columns::CONNECTIONS, &it)
                    + &table::section("Consumers", columns::CONSUMERS, items(&it["consumer_list"]))
                    + &table::section("Producers", columns::PRODUCERS, items(&it["producer_list"]))
            })
        }
        ConnectionAction::Close { connection } => {
            let (path, title) = find_connection(session, &connection)?;
            session.confirm(format_args!("Close {title}"))?;
            session.done(&session.delete(&path)?, format_args!("Closed {title}"))
        }
    }
}

pub(super) fn schedule(session: &Session, action: ScheduleAction) -> Result<(), Failure> {
    match action {
        ScheduleAction::Ls(browsing) => browsing.run(session, "/schedules", columns::SCHEDULES),
        ScheduleAction::Show { id, body } => messages::show(session, &at("/schedules", &id), body),
        ScheduleAction::Rm { id } => {
            session.confirm(format_args!("Cancel {id}"))?;
            session.done(&session.delete(&at("/schedules", &id))?, format_args!("Cancelled {id}"))
        }
    }
}

pub(super) fn xa(session: &Session, action: XaAction) -> Result<(), Failure> {
    let (xid, route, verb, done) = match action {
        XaAction::Ls { options, all } => {
            return session.list("/transactions", columns::TRANSACTIONS, options, (!all).then_some("prepared"));
        }
        XaAction::Commit { xid } => (xid, "commit", "Commit", "Committed"),
        XaAction::Rollback { xid } => (xid, "rollback", "Roll back", "Rolled back"),
    };
    session.confirm(format_args!("{verb} {xid}, whatever its transaction manager has decided"))?;
    let answer = session.api.post(&format!("{}/{route}", at("/transactions", &xid)), &Value::Null)?;
    session.done(&answer, format_args!("{done} {xid}"))
}

pub(super) fn job(session: &Session, action: JobAction) -> Result<(), Failure> {
    match action {
        JobAction::Ls(options) => session.list("/jobs", columns::JOBS, options, None),
        JobAction::Cancel { id } => {
            let job = session.delete(&format!("/jobs/{id}"))?;
            session.print(&job, || table::details(columns::JOBS, &job))
        }
    }
}
