//! `trunkline network`: the brokers of a network, and one broker's links.

use serde_json::Value;

use super::api::at;
use super::table::Cell::{Flags, Made, Number, Text};
use super::table::{self, Column, items, text};
use super::{Common, Session};
use crate::failure::Failure;
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show the brokers, and this one's links. This is the default
    #[command(aliases = ["ls", "list", "show", "topology"])]
    Status,
    /// Give up on a broker that has gone for good
    Forget {
        /// Its name or id
        broker: String,
        /// Do not ask first. Only a terminal is ever asked
        #[arg(long, short, alias = "force")]
        yes: bool,
    },
}

const BROKERS: &[Column] = &[
    ("broker", Text("name")),
    ("id", Text("id")),
    ("state", Made(|broker| if broker["reachable"] == true { "reachable" } else { "UNREACHABLE" }.into())),
    ("hops", Number("hops")),
    ("subscriptions", Number("subscriptions")),
    ("waiting", Number("waiting_messages")),
    ("unsettled", Number("unsettled_messages")),
    ("forwards to", Text("forwards_to")),
];

const LINKS: &[Column] = &[
    ("connector", Text("connector")),
    ("peer", Text("peer")),
    ("address", Text("address")),
    ("product", Text("product")),
    ("flags", Flags(&["dialled", "duplex"])),
    ("sent", Number("messages_sent")),
    ("received", Number("messages_received")),
    ("state", Made(|link| if link["up"] == true { "up".into() } else { format!("DOWN {}", text(&link["error"])) })),
];

pub(super) fn run(args: Args) -> Result<(), Failure> {
    match args.action {
        None | Some(Action::Status) => show(&args.common.session(false)?),
        Some(Action::Forget { broker, yes }) => {
            let session = args.common.session(!yes && terminal::is_attended())?;
            session.confirm(format_args!("Forget {broker}, and drop the topics' messages that wait for it"))?;
            session.done(&session.delete(&at("/network/brokers", &broker))?, format_args!("Forgot {broker}"))
        }
    }
}

fn show(session: &Session) -> Result<(), Failure> {
    let topology = session.api.get("/network")?;
    session.print(&topology, || {
        let brokers = items(&topology["brokers"]);
        let name_of = |link: &Value| brokers.iter().find(|it| it["id"] == link["to"]).map(|it| it["name"].clone());
        let with_neighbours = |broker: &Value| {
            let (mut row, links) = (broker.clone(), items(&broker["links"]).iter());
            row["forwards_to"] =
                links.filter(|it| it["up"] == true && it["forwards"] == true).filter_map(name_of).collect();
            row
        };
        let rows: Vec<_> = brokers.iter().map(with_neighbours).collect();
        table::lines(BROKERS, &rows).concat() + &table::section("Links", LINKS, items(&topology["links"]))
    })
}
