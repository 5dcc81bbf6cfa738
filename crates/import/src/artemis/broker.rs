//! The settings of the broker as a whole: its name, its store, and its part in a pair.

use std::net::IpAddr;
use std::path::Path;

use crate::ImportError;
use crate::authentication::is_encrypted;
use crate::draft::{Draft, Value};
use crate::node::{Attribute, Node};
use crate::policies::EVERYTHING;
use crate::report::{Setting, Status};

/// Switches that Trunkline has in one position only, with what that means.
const FIXED: [(&str, bool, &str); 8] = [
    ("persistence-enabled", true, "persistent messages are always stored"),
    ("journal-datasync", true, SYNCED),
    ("journal-sync-transactional", true, SYNCED),
    ("journal-sync-non-transactional", true, SYNCED),
    ("large-message-sync", true, SYNCED),
    ("persist-id-cache", true, "duplicate ids are always stored"),
    ("create-journal-dir", true, "the data directory is created if it is missing"),
    ("create-bindings-dir", true, "the data directory is created if it is missing"),
];
const SYNCED: &str = "whatever is confirmed has been synced";
/// Java code with one of these in its class may be what keeps clients out.
const GUARDS: [&str; 7] = ["auth", "secur", "login", "permi", "acl", "ldap", "access"];

pub fn translate(core: &Node, draft: &mut Draft<'_>) -> Result<(), ImportError> {
    let check = draft.check;
    if let Some(name) = core.setting("name") {
        // `artemis create` names a broker after the address that it binds.
        if name.text.trim_matches(['[', ']']).parse().is_ok_and(|address: IpAddr| address.is_unspecified()) {
            name.verdict.approximate("that tells no broker from another, so it is `localhost` until you set `name`");
        } else {
            name.verdict.follow(draft.root.try_set("name", &*name.text, check));
        }
    }
    for (name, position, note) in FIXED {
        let Some(switch) = core.setting(name) else { continue };
        match switch.flag() {
            Some(flag) if flag == position => switch.verdict.honour(note),
            Some(_) => switch.verdict.approximate(note),
            None => {}
        }
    }
    if let Some(size) = core.setting("global-max-size") {
        match &*size.text {
            "-1" => {
                size.verdict.approximate("`memory_limit` is 512MB unless it is set; beyond it messages wait on disk")
            }
            text => size.verdict.follow(draft.root.try_set("memory_limit", text, check)),
        }
    }
    if let Some((size, count)) = core.setting("id-cache-size").and_then(|size| Some((size, size.number()?))) {
        size.verdict.follow(draft.set_policy(&EVERYTHING, "duplicate_window", count));
    }
    if let Some(populate) = core.setting("populate-validated-user") {
        match populate.flag() {
            Some(true) => populate.verdict.follow(draft.set_policy(&EVERYTHING, "jmsx", Value::list(["JMSXUserID"]))),
            Some(false) => populate.verdict.honour("JMSXUserID is not added"),
            None => {}
        }
    }
    store(core, draft);
    pair(core, draft);
    if draft.placeholders.locate("broker.properties").is_ok_and(|path| path.is_file()) {
        let note = "Artemis lays this file over broker.xml, and it is not read; write its settings in the TOML";
        draft.remarks.push(Setting::new("broker.properties", Status::Unsupported, note));
    }
    java_code(core)
}

fn store(core: &Node, draft: &mut Draft<'_>) {
    if let Some(directory) = core.setting("journal-directory") {
        let own = Path::new(&directory.text).with_file_name("trunkline");
        let is_known = own.is_absolute() && !directory.is_guessed;
        directory.verdict.approximate(
            match is_known.then(|| draft.root.try_set("data", &*own.to_string_lossy(), draft.check)) {
                Some(Ok(note)) => format!("Trunkline keeps its own store beside Artemis's: {note}"),
                _ => "it is not known from the file, so data goes to ./trunkline-data; choose with `data` or --data"
                    .into(),
            },
        );
    }
    for database in core.items("store", "database-store") {
        let names = [("jdbc-connection-url", "url"), ("jdbc-user", "user"), ("jdbc-password", "password")];
        let given = names.iter().filter_map(|(theirs, ours)| Some((*ours, database.named(theirs).pop()?)));
        let attribute = |(name, node): (&str, &Node)| Attribute {
            unresolved: node.placeholder.clone(),
            ..Attribute::new(name, &node.text)
        };
        let mut source = Node { attributes: given.map(attribute).collect(), ..Node::default() };
        for property in database.within("data-source-properties") {
            let pair = property.raw("key").zip(property.raw("value"));
            source.attributes.extend(pair.map(|(key, value)| Attribute { name: key.text().into(), ..value.clone() }));
        }
        let url = match crate::stores::url_of(&source) {
            None => Err("it is not PostgreSQL, so messages go to the data directory".into()),
            Some(_) if source.raw("password").is_some_and(|it| is_masked(core, &it.value)) => {
                Err("its password is masked; give --store postgres://USER:PASSWORD@HOST/DATABASE".into())
            }
            Some(url) => url,
        };
        // What was written holds the password, so it is not quoted.
        match url.and_then(|url| draft.root.try_set("store", &*url, draft.check)) {
            Ok(_) => database
                .verdict
                .approximate("`store` names the same database, where Trunkline has tables and a lease of its own"),
            Err(cause) => database.verdict.reject(cause),
        }
    }
}

/// Whether a password of this file is not in plain text.
pub fn is_masked(core: &Node, password: &str) -> bool {
    is_encrypted(password) || core.setting("mask-password").is_some_and(|mask| mask.text.eq_ignore_ascii_case("true"))
}

fn pair(core: &Node, draft: &Draft<'_>) {
    for policy in core.within("ha-policy") {
        let is_colocated = !policy.named("colocated").is_empty();
        let scales_down = policy.descendants().iter().any(|node| node.is("scale-down"));
        match &*policy.name.to_lowercase() {
            _ if is_colocated => {
                policy.verdict.reject("a process is one node; start each standby as a process of its own")
            }
            "primary-only" | "live-only" if scales_down => {
                policy.verdict.reject("a node that stops keeps its messages")
            }
            "primary-only" | "live-only" => policy.verdict.honour("this node has no standby"),
            "shared-store" => {
                let shared = match draft.root.has("store") || draft.root.has("data") {
                    true => "nodes with this store wait for its lock",
                    false => "give both nodes the shared directory as `data`, and they wait for its lock",
                };
                policy.verdict.approximate(format!(
                    "{shared}. Whichever starts first is active, and there is no failback or scaling down. The \
                     listener's option standby=HOST:PORT tells Core clients of the other"
                ));
            }
            "replication" => policy.verdict.reject(
                "this node is not replicated until you add `cluster.nodes`: Trunkline replicates among three nodes, \
                 which elect the active one",
            ),
            _ => {}
        }
    }
}

fn java_code(core: &Node) -> Result<(), ImportError> {
    let lists =
        ["broker-plugins", "remoting-incoming-interceptors", "remoting-outgoing-interceptors", "connector-services"];
    for code in lists.iter().flat_map(|list| core.within(list)) {
        let class = code.raw("class-name").map(Attribute::text).or(code.setting("factory-class").map(|it| &*it.text));
        let class = class.unwrap_or(&code.text);
        if GUARDS.iter().any(|word| class.to_lowercase().contains(word)) {
            return Err(code.unsafe_to_drop(code, format!("{class:.200} is Java code")));
        }
        code.verdict.reject(format!("{class:.200} is Java code, and whatever it checks or changes is not done"));
    }
    Ok(())
}
