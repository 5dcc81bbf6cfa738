//! `trunkline cluster`: shows and changes the nodes of a replicated broker. Any of them may be asked.

use serde_json::{Value, json};
use trunkline_server::data;

use super::Session;
use super::table::Cell::{Made, Number, Text};
use super::table::{self, Column, items, text};
use crate::failure::Failure;
use crate::store::Directory;

const SUMMARY: &[Column] = &[
    ("cluster", Text("cluster")),
    ("state", Text("state")),
    ("term", Number("term")),
    ("committed", Number("committed")),
];
const NODES: &[Column] = &[
    ("node", Text("address")),
    ("role", Text("role")),
    ("reachable", Made(|node| if node["reachable"] == true { "yes" } else { "no" }.into())),
    ("synced", Number("synced")),
    ("lag", Number("lag")),
    ("problem", Text("problem")),
];

#[derive(clap::Subcommand)]
pub enum Action {
    /// Show the nodes, which one leads, and how far the others are behind
    #[command(alias = "list")]
    Status,
    /// Take in a node that is running on an empty data directory. It votes once it has caught up
    Add {
        /// HOST or HOST:PORT, as in --cluster
        node: String,
    },
    /// Take a node out, whether it is running or not
    #[command(alias = "rm")]
    Remove {
        /// Its address or id
        node: String,
    },
    /// Make another node the leader. Clients reconnect to it
    Transfer {
        /// Its address or id [default: the most up-to-date follower]
        node: Option<String>,
    },
    /// Make a stopped node's data that of a single node again, such as when the others are lost for good
    Detach(Directory),
}

pub(super) fn run(session: &Session, action: Action) -> Result<(), Failure> {
    let status = match action {
        Action::Detach(directory) => return detach(session, &directory),
        Action::Status => session.api.get("/cluster"),
        Action::Add { node } => session.api.post("/cluster/add", &json!({ "address": node })),
        Action::Remove { node } => {
            session.confirm(format_args!("Remove {node} from the cluster"))?;
            session.api.post("/cluster/remove", &json!({ "address": node }))
        }
        Action::Transfer { node } => session.api.post("/cluster/transfer", &json!({ "address": node })),
    };
    let status = status.map_err(|failure| match failure.cause().starts_with("there is nothing at") {
        true => Failure::new(format!("the broker at {} is not a node of a cluster", session.api.place))
            .hint("nodes are started with `trunkline serve --cluster ADDRESSES`"),
        false => failure,
    })?;
    session.print(&status, || {
        table::details(SUMMARY, &status) + "\n" + &table::lines(NODES, items(&status["nodes"])).concat()
    })
}

fn detach(session: &Session, directory: &Directory) -> Result<(), Failure> {
    let path = directory.config()?.data;
    session.confirm(format_args!("Take {} out of its cluster for good", path.display()))?;
    let records = data::detach(&path)?;
    let answer: Value = json!({ "data": path.display().to_string(), "records": records });
    session
        .done(&answer, format_args!("{} is now a single node's, with records up to {records}", text(&answer["data"])))
}
