//! `trunkline queue`, `topic` and `subscription`.

use hyper::Method;
use serde_json::{Value, json};

use super::api::{at, failure};
use super::jobs::{self, Choice};
use super::messages::{self, Browsing};
use super::table::{self, Column, items, text};
use super::{ListOptions, Session, columns, suggest};
use crate::failure::Failure;

#[derive(clap::Subcommand)]
pub enum QueueAction {
    /// List the queues
    #[command(alias = "list")]
    Ls(ListOptions),
    /// Create a queue, unless it exists
    Create {
        /// The queue's name
        name: String,
    },
    #[command(flatten)]
    Held(HolderAction),
    /// Send dead letters back to where they came from
    Redrive {
        /// The dead-letter queue
        #[arg(default_value = "ActiveMQ.DLQ")]
        name: String,
        #[command(flatten)]
        choice: Choice,
    },
}

#[derive(clap::Subcommand)]
pub enum TopicAction {
    /// List the topics
    #[command(alias = "list")]
    Ls(ListOptions),
    /// Show a topic with its subscriptions
    Show {
        /// The topic's name
        name: String,
    },
    /// Create a topic, unless it exists
    Create {
        /// The topic's name
        name: String,
    },
    /// Remove a topic with its durable subscriptions
    #[command(aliases = ["remove", "delete"])]
    Rm {
        /// The topic's name
        name: String,
    },
}

#[derive(clap::Subcommand)]
pub enum SubscriptionAction {
    /// List the durable subscriptions. Other commands take one's id, CLIENT:NAME, or name
    #[command(alias = "list")]
    Ls {
        #[command(flatten)]
        options: ListOptions,
        /// Also those that end with their consumer
        #[arg(long, short)]
        all: bool,
    },
    /// Create a durable subscription, which collects messages from now on
    Create {
        /// The subscription's name
        name: String,
        /// The topic that it collects from
        topic: String,
        /// The client that will consume it. Without one, it is shared
        #[arg(long, value_name = "ID")]
        client_id: Option<String>,
        /// Collect only what this JMS selector matches
        #[arg(long)]
        selector: Option<String>,
    },
    #[command(flatten)]
    Held(HolderAction),
}

// What queues and subscriptions both do.
#[derive(clap::Subcommand)]
pub enum HolderAction {
    /// Show it with its consumers, or one of its messages in full
    Show {
        /// Its name; for a subscription, also its id or CLIENT:NAME
        name: String,
        /// A message's id
        message: Option<String>,
        /// Print nothing but the message's body
        #[arg(long, requires = "message")]
        body: bool,
    },
    /// List its messages in the order of delivery, and take none
    Browse {
        /// Its name; for a subscription, also its id or CLIENT:NAME
        name: String,
        #[command(flatten)]
        browsing: Browsing,
    },
    /// Say why its messages, or one of them, are stuck
    Why {
        /// Its name; for a subscription, also its id or CLIENT:NAME
        name: String,
        /// A message's id
        message: Option<String>,
    },
    /// Stop its deliveries, also across restarts. Sends go on
    Pause {
        /// Its name; for a subscription, also its id or CLIENT:NAME
        name: String,
    },
    /// Let its deliveries go on
    Resume {
        /// Its name; for a subscription, also its id or CLIENT:NAME
        name: String,
    },
    /// Move messages to a queue, or to topic://NAME
    #[command(alias = "mv")]
    Move(Transfer),
    /// Copy messages to a queue, or to topic://NAME
    #[command(alias = "cp")]
    Copy(Transfer),
    /// Delete the chosen messages
    #[command(alias = "delete-messages")]
    Discard {
        /// Its name; for a subscription, also its id or CLIENT:NAME
        name: String,
        #[command(flatten)]
        choice: Choice,
        /// Also those that a consumer holds
        #[arg(long)]
        in_flight: bool,
    },
    /// Delete all its messages
    Purge {
        /// Its name; for a subscription, also its id or CLIENT:NAME
        name: String,
    },
    /// Remove it with its messages
    #[command(aliases = ["remove", "delete"])]
    Rm {
        /// Its name; for a subscription, also its id or CLIENT:NAME
        name: String,
    },
}

#[derive(clap::Args)]
pub struct Transfer {
    /// Its name; for a subscription, also its id or CLIENT:NAME
    name: String,
    /// A queue's name, or topic://NAME
    #[arg(required_unless_present = "to")]
    target: Option<String>,
    /// The same as TARGET
    #[arg(long, value_name = "TARGET", conflicts_with = "target")]
    to: Option<String>,
    #[command(flatten)]
    choice: Choice,
}

/// A queue, a topic or a subscription.
pub struct Thing {
    pub path: String,
    /// What it is called in a sentence.
    pub title: String,
    columns: &'static [Column],
}

impl Thing {
    fn destination(kind: &str, written: &str) -> Result<Self, Failure> {
        let name = written.strip_prefix(&format!("{kind}://")).unwrap_or(written);
        if name.is_empty() {
            return Err(Failure::new(format!("the {kind}'s name is empty")));
        } else if name.starts_with("topic://") || name.starts_with("queue://") {
            return Err(failure(
                &format!("{name} is not a {kind}"),
                Some("see `trunkline queue` and `trunkline topic`"),
            ));
        }
        let columns = if kind == "queue" { columns::QUEUES } else { columns::TOPICS };
        Ok(Self { path: at(&format!("/{kind}s"), name), title: format!("{kind}://{name}"), columns })
    }

    fn subscription(session: &Session, written: &str) -> Result<Self, Failure> {
        let all = session.api.list("/subscriptions", &[], None)?;
        let full_name = |it: &Value| format!("{}:{}", text(&it["client_id"]), text(&it["name"]));
        let mut found: Vec<_> = all.iter().filter(|it| text(&it["id"]) == written).collect();
        if found.is_empty() {
            found.extend(all.iter().filter(|it| it["name"] == written || full_name(it) == written));
        }
        let (cause, hint) = match found[..] {
            [it] => {
                let (id, columns) = (text(&it["id"]), columns::SUBSCRIPTIONS);
                let title = format!("subscription {}", if it["name"].is_null() { id.clone() } else { full_name(it) });
                return Ok(Self { path: at("/subscriptions", &id), title, columns });
            }
            [] => (
                "there is no subscription",
                suggest::among(written, all.iter().map(full_name).collect(), "subscription"),
            ),
            _ => (
                "several subscriptions are named",
                "give CLIENT:NAME, or the id from `trunkline subscription ls`".into(),
            ),
        };
        Err(failure(&format!("{cause} {written:?}"), Some(&hint)))
    }

    fn show(&self, session: &Session) -> Result<(), Failure> {
        let it = session.api.get(&self.path)?;
        session.print(&it, || {
            table::details(&[self.columns, columns::MORE_COUNTS].concat(), &it)
                + &table::section("Consumers", columns::CONSUMERS, items(&it["consumer_list"]))
                + &table::section("Subscriptions", columns::SUBSCRIPTIONS, items(&it["subscription_list"]))
        })
    }

    fn create(&self, session: &Session) -> Result<(), Failure> {
        session.done(&session.api.call(Method::PUT, &self.path, &Value::Null)?, format_args!("{} exists", self.title))
    }

    fn remove(&self, session: &Session) -> Result<(), Failure> {
        session.confirm_for(&self.path, format_args!("Remove {}", self.title))?;
        session.done(&session.delete(&self.path)?, format_args!("Removed {}", self.title))
    }

    fn tell(&self, session: &Session, action: &str, done: &str) -> Result<(), Failure> {
        let answer = session.api.post(&format!("{}/{action}", self.path), &Value::Null)?;
        session.done(&answer, format_args!("{done} {}", self.title))
    }
}

pub(super) fn queue(session: &Session, action: QueueAction) -> Result<(), Failure> {
    let find = |name: &str| Thing::destination("queue", name);
    match action {
        QueueAction::Ls(options) => session.list("/queues", columns::QUEUES, options, None),
        QueueAction::Create { name } => find(&name)?.create(session),
        QueueAction::Held(action) => act(session, action, &find),
        QueueAction::Redrive { name, choice } => jobs::run(session, &find(&name)?, jobs::REDRIVE, choice.body()),
    }
}

pub(super) fn topic(session: &Session, action: TopicAction) -> Result<(), Failure> {
    let find = |name: &str| Thing::destination("topic", name);
    match action {
        TopicAction::Ls(options) => session.list("/topics", columns::TOPICS, options, None),
        TopicAction::Show { name } => find(&name)?.show(session),
        TopicAction::Create { name } => find(&name)?.create(session),
        TopicAction::Rm { name } => find(&name)?.remove(session),
    }
}

pub(super) fn subscription(session: &Session, action: SubscriptionAction) -> Result<(), Failure> {
    match action {
        SubscriptionAction::Ls { options, all } => {
            session.list("/subscriptions", columns::SUBSCRIPTIONS, options, (!all).then_some("durable"))
        }
        SubscriptionAction::Create { name, topic, client_id, selector } => {
            let new = json!({"name": name, "topic": topic, "client_id": client_id, "selector": selector});
            let made = session.api.post("/subscriptions", &new)?;
            session.done(&made, format_args!("Created subscription {name}, with the id {}", made["id"]))
        }
        SubscriptionAction::Held(action) => act(session, action, &|name| Thing::subscription(session, name)),
    }
}

fn act(session: &Session, action: HolderAction, find: &dyn Fn(&str) -> Result<Thing, Failure>) -> Result<(), Failure> {
    let messages_of = |name: &str| find(name).map(|thing| thing.path + "/messages");
    let transfer = |kind, Transfer { name, target, to, choice }| {
        let mut body = choice.body();
        body["to"] = target.or(to).into();
        jobs::run(session, &find(&name)?, kind, body)
    };
    match action {
        HolderAction::Show { name, message: None, .. } => find(&name)?.show(session),
        HolderAction::Show { name, message: Some(id), body } => {
            messages::show(session, &at(&messages_of(&name)?, &id), body)
        }
        HolderAction::Browse { name, browsing } => browsing.run(session, &messages_of(&name)?, columns::MESSAGES),
        HolderAction::Why { name, message: None } => messages::why(session, &find(&name)?.path),
        HolderAction::Why { name, message: Some(id) } => messages::why(session, &at(&messages_of(&name)?, &id)),
        HolderAction::Pause { name } => find(&name)?.tell(session, "pause", "Paused"),
        HolderAction::Resume { name } => find(&name)?.tell(session, "resume", "Resumed"),
        HolderAction::Move(what) => transfer(jobs::MOVE, what),
        HolderAction::Copy(what) => transfer(jobs::COPY, what),
        HolderAction::Discard { choice, .. } if choice.is_everything() => {
            Err(Failure::new("no messages are chosen").hint("give --id, --selector or --limit; `purge` deletes all"))
        }
        HolderAction::Discard { name, choice, in_flight } => {
            let (thing, mut body) = (find(&name)?, choice.body());
            body["in_flight"] = in_flight.into();
            session.confirm_for(&thing.path, format_args!("Delete the chosen messages of {}", thing.title))?;
            jobs::run(session, &thing, jobs::DELETE, body)
        }
        HolderAction::Purge { name } => {
            let thing = find(&name)?;
            session.confirm_for(&thing.path, format_args!("Purge {}", thing.title))?;
            jobs::run(session, &thing, jobs::PURGE, json!({}))
        }
        HolderAction::Rm { name } => find(&name)?.remove(session),
    }
}
