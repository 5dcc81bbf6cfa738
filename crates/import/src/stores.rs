//! Persistence adapters: a PostgreSQL data source, multi-KahaDB, and the lockers of either.

use std::path::Path;

use crate::Status;
use crate::destinations::named_by;
use crate::draft::{Draft, Table, Value};
use crate::node::Node;

const OWN_STORE: &str =
    "Trunkline has its own format, and syncs before it confirms; `trunkline drain` moves the messages";
const FILE_LOCK: &str =
    "nodes with the same data directory wait for its lock, and a holder that loses it stops writing";
const LEASE: &str = "nodes with the same `store` wait for a fenced lease of 3 s; `?lease=10s` in the URL changes that";
/// Names that data sources give to the same thing.
const URL: [&str; 2] = ["url", "jdbcUrl"];
const USER: [&str; 2] = ["username", "user"];
const HOST: [&str; 2] = ["serverName", "serverNames"];
const PORT: [&str; 2] = ["portNumber", "portNumbers"];
/// The options of a JDBC URL that mean the same in Trunkline's.
const OPTIONS: [&str; 7] = ["user", "password", "currentSchema", "sslmode", "sslrootcert", "sslcert", "sslkey"];

pub fn translate(broker: &Node, draft: &mut Draft<'_>) {
    for adapter in ["persistenceAdapter", "persistenceFactory"].into_iter().flat_map(|name| broker.within(name)) {
        match &*adapter.name.to_lowercase() {
            "mkahadb" | "multikahadbpersistenceadapter" => separate_stores(adapter, draft),
            "jdbcpersistenceadapter" | "journalpersistenceadapterfactory" | "journaledjdbc" => database(adapter, draft),
            "replicatedleveldb" => adapter.verdict.reject("start three nodes with --cluster, which needs no ZooKeeper"),
            _ => adapter.verdict.approximate(OWN_STORE),
        }
        let is_in_database = draft.root.has("store");
        if adapter.raw("useLock").is_some() || !adapter.named("locker").is_empty() {
            for locker in adapter.open().within("locker") {
                let is_alike = locker.name.to_lowercase().contains("database") == is_in_database;
                let status = if is_alike && !is_in_database { Status::Honoured } else { Status::Approximated };
                locker.verdict.give(status, if is_in_database { LEASE } else { FILE_LOCK });
            }
            adapter.get("useLock").inspect(|switch| switch.verdict.approximate("the store is always locked"));
        }
        if adapter.is_open.get() {
            pass_over_tuning(adapter);
        }
    }
}

/// What is left of an adapter tunes ActiveMQ's own store, and the adapter's entry speaks for it.
fn pass_over_tuning(adapter: &Node) {
    let attributes = adapter.attributes.iter().map(|attribute| &attribute.verdict);
    attributes.filter(|verdict| verdict.is_pending()).for_each(|verdict| verdict.cover());
    let children = adapter.children.iter().filter(|child| !child.is_open.get() && child.verdict.is_pending());
    children.for_each(|child| child.verdict.approximate(OWN_STORE));
}

fn separate_stores(adapter: &Node, draft: &mut Draft<'_>) {
    adapter.open().verdict.approximate(OWN_STORE);
    let mut count = 0;
    for filtered in adapter.within("filteredPersistenceAdapters") {
        let patterns = named_by(filtered);
        let is_each_apart = filtered.take("perDestination").and_then(|switch| switch.flag()) == Some(true);
        let inner = filtered.named("persistenceAdapter").into_iter().flat_map(|wrapper| &wrapper.children);
        let directory = inner.filter_map(|journal| journal.get("directory")).find(|directory| !directory.is_guessed);
        if let Some(unresolved) = ["queue", "topic"].iter().find_map(|kind| filtered.raw(kind)?.unresolved.as_ref()) {
            filtered.verdict.reject(crate::node::no_value(unresolved));
            continue;
        } else if patterns.is_empty() && directory.is_none() {
            let status = if is_each_apart { Status::Approximated } else { Status::Honoured };
            filtered
                .verdict
                .give(status, "all other destinations share the main store, which one old message never pins");
            continue;
        }
        count += 1;
        let patterns = if patterns.is_empty() { vec!["queue://>".into(), "topic://>".into()] } else { patterns };
        let words = patterns[0].split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let name = format!("{:.50}-{count}", words.collect::<Vec<_>>().join("-"));
        let mut table = Table::new("[[separate_store]]").with("name", &*name).with("match", Value::list(&patterns));
        if let Some(directory) = directory {
            table.set("directory", &*Path::new(directory.text()).join("trunkline").to_string_lossy());
        }
        match draft.add(table) {
            Ok(()) if is_each_apart => filtered.verdict.approximate(format!("they share the separate store {name}")),
            added => filtered.verdict.follow(added.map(|()| format!("the separate store {name}"))),
        }
    }
}

fn database(adapter: &Node, draft: &mut Draft<'_>) {
    let sources = adapter.named("dataSource").into_iter().flat_map(Node::descendants);
    let Some(url) = sources.filter_map(url_of).next() else {
        return adapter.verdict.reject(
            "it has no PostgreSQL data source whose address is known, so messages go to the data directory; nodes can \
             share that, or a database with --store postgres://USER@HOST/DATABASE",
        );
    };
    // What was written holds the password, so it is not quoted.
    let written = url.and_then(|url| draft.root.try_set("store", &*url, draft.check));
    let note =
        "`store` names the same database, where Trunkline has tables of its own; `trunkline drain` moves the messages";
    adapter.verdict.follow(written.map(|_| note.into()));
}

/// `None` unless it is a data source for PostgreSQL.
pub fn url_of(source: &Node) -> Option<Result<String, String>> {
    let text = |names: &[&str]| names.iter().find_map(|name| source.raw(name)).map(|attribute| attribute.text());
    let (place, query) = match text(&URL) {
        Some(url) => url.strip_prefix("jdbc:postgresql:").map(|rest| rest.split_once('?').unwrap_or((rest, "")))?,
        None if source.title().contains("postgresql") => ("", ""),
        None => return None,
    };
    let used = [&URL[..], &USER, &HOST, &PORT, &["password", "databaseName"]].concat();
    if let Some(placeholder) = used.iter().find_map(|name| source.raw(name)?.unresolved.as_ref()) {
        return Some(Err(crate::node::no_value(placeholder)));
    }
    let place = place.strip_prefix("//").map(str::to_owned).unwrap_or_else(|| {
        // To the driver, the port 0 is the usual one.
        let port = text(&PORT).filter(|port| *port != "0").unwrap_or("5432");
        format!("{}:{port}/{}", text(&HOST).unwrap_or("localhost"), escaped(text(&["databaseName"]).unwrap_or(place)))
    });
    let is_kept = |option: &&str| option.split_once('=').is_some_and(|(name, _)| OPTIONS.contains(&name));
    let mut options: Vec<_> = query.split('&').filter(is_kept).map(str::to_owned).collect();
    let wants_tls =
        query.split('&').any(|option| ["ssl", "ssl=true"].contains(&option)) || text(&["ssl"]) == Some("true");
    if let Some(mode) =
        text(&["sslMode"]).or(wants_tls.then_some("verify-full")).filter(|_| !query.contains("sslmode="))
    {
        options.push(format!("sslmode={}", escaped(mode)));
    }
    let password = source.raw("password").map(|password| format!(":{}", escaped(&password.value))).unwrap_or_default();
    let login = Some(escaped(text(&USER).unwrap_or_default()) + &password).filter(|login| !login.is_empty());
    let query = if options.is_empty() { String::new() } else { format!("?{}", options.join("&")) };
    Some(Ok(format!("postgres://{}{place}{query}", login.map(|login| login + "@").unwrap_or_default())))
}

fn escaped(text: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-._".contains(&byte);
    text.bytes().map(|byte| if is_plain(byte) { char::from(byte).into() } else { format!("%{byte:02X}") }).collect()
}
