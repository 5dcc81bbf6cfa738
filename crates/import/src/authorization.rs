//! The authorization map.

use crate::ImportError;
use crate::authentication::refuse_the_unknown;
use crate::destinations::named_by;
use crate::draft::{Draft, Table, Value};
use crate::node::{Attribute, Node};
use crate::policies::EVERYTHING;

pub fn translate(plugin: &Node, draft: &mut Draft<'_>) -> Result<(), ImportError> {
    let before = draft.tables.len();
    let mut temporaries = Vec::new();
    for map in plugin.open().items("map", "authorizationMap") {
        let class = map.open().require("groupClass", plugin)?;
        for entry in map.within("defaultEntry") {
            named_by(entry);
            rule(entry, EVERYTHING.map(String::from).to_vec(), class, plugin, draft)?;
        }
        for entry in map.items("authorizationEntries", "authorizationEntry") {
            entry.require("queue", plugin).and(entry.require("topic", plugin))?;
            rule(entry, named_by(entry), class, plugin, draft)?;
        }
        for entry in map.items("tempDestinationAuthorizationEntry", "tempDestinationAuthorizationEntry") {
            named_by(entry);
            temporaries.push(grants(Table::new("[security.temporary]"), entry, class, plugin)?);
            entry.verdict.honour("it is [security.temporary]");
        }
    }
    refuse_the_unknown(plugin)?;
    if draft.tables.len() == before {
        draft.security.set("rule", Value::list([""; 0]));
    }
    temporaries.pop().map_or(Ok(()), |table| draft.add(table)).map_err(|cause| plugin.unsafe_to_drop(plugin, cause))?;
    draft.security.set("check_reply_to", false);
    plugin.verdict.honour("what no rule grants is refused; the group `admins` may also manage the broker over HTTP");
    Ok(())
}

fn rule(
    entry: &Node,
    mut patterns: Vec<String>,
    class: Option<&Attribute>,
    plugin: &Node,
    draft: &mut Draft<'_>,
) -> Result<(), ImportError> {
    if patterns.iter().any(|pattern| pattern.contains("{user}")) {
        return Err(entry.unsafe_to_drop(plugin, "in Trunkline, {user} in a pattern would stand for every user's name"));
    }
    let mut notes = Vec::new();
    patterns.retain(|pattern| {
        let loads = (draft.check)(&Table::new("[[security.rule]]").with("match", &**pattern).to_string());
        loads.map_err(|cause| notes.push(format!("{pattern} is granted to nobody: {cause}"))).is_ok()
    });
    // ActiveMQ never looks these up: temporary destinations go by tempDestinationAuthorizationEntry alone.
    let is_temporary = entry.take("tempQueue").or(entry.take("tempTopic")).is_some();
    let table = grants(Table::new("[[security.rule]]").with("match", Value::list(&patterns)), entry, class, plugin)?;
    if !patterns.is_empty() {
        draft.add(table).map_err(|cause| entry.unsafe_to_drop(plugin, cause))?;
    } else if notes.is_empty() {
        notes.push(
            if is_temporary { "it grants nothing; see [security.temporary]" } else { "it names no destination" }.into(),
        );
    }
    if notes.is_empty() {
        entry.verdict.honour("it is a [[security.rule]]");
    } else {
        entry.verdict.approximate(notes.join(". "));
    }
    Ok(())
}

fn grants(mut table: Table, entry: &Node, class: Option<&Attribute>, plugin: &Node) -> Result<Table, ImportError> {
    let class = entry.open().require("groupClass", plugin)?.or(class).map_or("GroupPrincipal", Attribute::text);
    let prefix = match class.rsplit('.').next() {
        Some("GroupPrincipal") => "",
        Some("UserPrincipal") => "user:",
        _ => return Err(entry.unsafe_to_drop(plugin, format!("no imported user has a principal of the class {class}"))),
    };
    for right in ["read", "write", "admin"] {
        let names = entry.require(right, plugin)?.map(Attribute::list).unwrap_or_default();
        if let Some(name) = names.iter().find(|name| name.to_lowercase().starts_with("user:")) {
            return Err(entry.unsafe_to_drop(plugin, format!("Trunkline would take the group {name} for a user")));
        }
        let people =
            names.into_iter().map(|name| if name == "*" { name.to_owned() } else { format!("{prefix}{name}") });
        table.set(right, Value::list(people));
    }
    Ok(table)
}
