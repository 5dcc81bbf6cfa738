//! Security settings, as rules. Artemis applies only the closest setting while Trunkline adds up all that match, so
//! each rule excepts the destinations of closer ones that grant less.

use std::collections::{BTreeMap, BTreeSet};

use super::addresses::Addresses;
use super::patterns::{Pattern, Syntax};
use crate::ImportError;
use crate::draft::{Draft, Table, Value};
use crate::node::{Attribute, Node};
use crate::policies::EVERYTHING;

const MANAGEMENT_ADDRESS: &str = "activemq.management";
/// Permissions that are now split, and what they stand for.
const OLD_PERMISSIONS: [(&str, &str); 2] =
    [("createtempqueue", "createnondurablequeue"), ("deletetempqueue", "deletenondurablequeue")];
const PERMISSIONS: &str = "send consume browse createaddress deleteaddress createdurablequeue deletedurablequeue \
    createnondurablequeue deletenondurablequeue manage view edit";

type Roles = BTreeSet<String>;

struct Grant<'a> {
    node: &'a Node,
    /// If it has no translation, the error comes with a pattern that reaches at least as far.
    pattern: Result<Pattern, (String, Pattern)>,
    /// It names one queue of an address.
    is_for_queue: bool,
    roles: BTreeMap<String, Roles>,
}

impl Grant<'_> {
    fn of(&self, permissions: &[&str]) -> Roles {
        permissions.iter().filter_map(|name| self.roles.get(*name)).flatten().cloned().collect()
    }

    /// `admin` both creates and removes, so it needs both.
    fn rights(&self) -> [Roles; 3] {
        let admin =
            &self.of(&["createaddress", "createdurablequeue"]) & &self.of(&["deleteaddress", "deletedurablequeue"]);
        [self.of(&["consume"]), self.of(&["send"]), admin]
    }

    fn withholds_from(&self, wider: &Self) -> bool {
        self.rights().iter().zip(wider.rights()).any(|(own, theirs)| !theirs.is_subset(own))
    }

    fn reach(&self) -> &Pattern {
        self.pattern.as_ref().unwrap_or_else(|(_, envelope)| envelope)
    }

    fn destinations(&self) -> Vec<String> {
        self.reach().of_both_kinds()[..if self.is_for_queue { 1 } else { 2 }].to_vec()
    }
}

fn with_rights(table: Table, [read, write, admin]: [Roles; 3]) -> Table {
    table.with("read", Value::list(read)).with("write", Value::list(write)).with("admin", Value::list(admin))
}

/// `linker` is the user as whom other brokers link to this one, and its password.
pub fn translate(
    core: &Node,
    is_secured: bool,
    linker: Option<(&str, &str)>,
    (syntax, addresses): (&Syntax, &Addresses),
    draft: &mut Draft<'_>,
) -> Result<(), ImportError> {
    if !is_secured {
        for section in ["security-settings", "resource-limit-settings"].iter().flat_map(|name| core.named(name)) {
            section.verdict.honour("with security off, it has no effect in Artemis either");
        }
        return Ok(());
    }
    let mut grants = Vec::new();
    for node in core.within("security-settings").into_iter().filter(|node| !node.is("role-mapping")) {
        if !node.is("security-setting") {
            return Err(node.unsafe_to_drop(node, "it is not supported, or is misspelt"));
        }
        let grant = read(node, syntax, addresses)?;
        // Of two for one pattern, Artemis keeps the later.
        for earlier in grants.extract_if(.., |it: &mut Grant<'_>| {
            it.pattern.is_ok() && it.pattern == grant.pattern && it.is_for_queue == grant.is_for_queue
        }) {
            earlier.node.verdict.honour("a later setting replaces it");
        }
        grants.push(grant);
    }
    let closest = |name: &str| {
        let matching = grants
            .iter()
            .filter(|it| !it.is_for_queue && it.pattern.as_ref().is_ok_and(|it| it.covers(&Pattern(name.into()))));
        matching.min_by_key(|grant| grant.reach().rank())
    };
    let aliases: Vec<_> =
        addresses.aliases().map(|(address, queue)| (Pattern(queue.into()), closest(address))).collect();
    let before = draft.tables.len();
    for grant in &grants {
        rule(grant, &grants, &aliases, draft)?;
    }
    let fail = |cause| core.unsafe_to_drop(core, cause);
    // A temporary queue's name is a UUID, perhaps under a prefix.
    let prefix = ["uuid-namespace", "temporary-queue-namespace"].iter().find_map(|name| core.take_setting(name));
    let temporary = closest(&prefix.map_or("uuid".into(), |prefix| format!("{prefix}.uuid")));
    let mut temporary = temporary
        .map(|it| [it.of(&["consume"]), it.of(&["send"]), it.of(&["createnondurablequeue"])])
        .unwrap_or_default();
    if let Some((user, password)) = linker {
        let only = [(); 3].map(|()| Roles::from([format!("user:{user}")]));
        temporary.iter_mut().for_each(|roles| roles.extend(only[0].clone()));
        let table = Table::new("[[security.user]]").with("name", user).with("password", password);
        if !draft.tables.iter().any(|it| it.header == table.header && it.keys[0] == table.keys[0]) {
            draft.add(table).map_err(fail)?;
        }
        draft
            .add(with_rights(Table::new("[[security.rule]]").with("match", Value::list(EVERYTHING)), only))
            .map_err(fail)?;
    }
    if draft.tables.len() == before {
        draft.security.set("rule", Value::list([""; 0]));
    }
    draft.add(with_rights(Table::new("[security.temporary]"), temporary)).map_err(fail)?;
    let management = core.setting("management-address").map_or(MANAGEMENT_ADDRESS, |address| &address.text);
    draft.security.set("operators", Value::list(closest(management).map(|it| it.of(&["manage"])).unwrap_or_default()));
    draft.security.set("check_reply_to", false);
    limits(core, draft)
}

fn read<'a>(node: &'a Node, syntax: &Syntax, addresses: &Addresses) -> Result<Grant<'a>, ImportError> {
    let written = node.require("match", node)?.map_or("", Attribute::text);
    let (is_for_queue, pattern) = match written.split_once("::") {
        Some((address, queue)) if addresses.is_anycast(address, queue) => (true, Ok(Pattern(queue.into()))),
        Some((address, _)) => {
            (false, Err(("one subscription of a topic cannot be named".into(), Pattern(address.into()))))
        }
        None => (false, syntax.pattern(written).map_err(|cause| (cause, syntax.envelope(written)))),
    };
    let mut roles = BTreeMap::<_, Roles>::new();
    for permission in &node.children {
        let kind = permission.require("type", node)?.map_or("", Attribute::text).to_lowercase();
        let kind = OLD_PERMISSIONS.iter().find(|(old, _)| *old == kind).map_or(kind.clone(), |(_, new)| (*new).into());
        let names = permission.require("roles", node)?.map(Attribute::list).unwrap_or_default();
        if !permission.is("permission") || !PERMISSIONS.split(' ').any(|known| known == kind) {
            return Err(permission.unsafe_to_drop(node, format!("the permission \"{kind:.200}\" is not known")));
        } else if let Some(name) = names.iter().find(|name| **name == "*" || name.to_lowercase().starts_with("user:")) {
            return Err(permission.unsafe_to_drop(node, format!("Trunkline would not take {name:.200} for a group")));
        }
        roles.entry(kind).or_default().extend(names.into_iter().map(String::from));
    }
    Ok(Grant { node, pattern, is_for_queue, roles })
}

/// `aliases` are the queues that go by their address's setting, and not by their own name's.
fn rule(
    grant: &Grant<'_>,
    all: &[Grant<'_>],
    aliases: &[(Pattern, Option<&Grant<'_>>)],
    draft: &mut Draft<'_>,
) -> Result<(), ImportError> {
    let pattern = match &grant.pattern {
        Ok(pattern) => pattern,
        Err((cause, _)) => {
            grant.node.verdict.reject(format!("it grants nothing, as {cause}"));
            return Ok(());
        }
    };
    let (mut matched, mut excepted) = (grant.destinations(), BTreeSet::new());
    for other in all.iter().filter(|other| !std::ptr::eq(*other, grant) && other.reach().overlaps(pattern)) {
        let is_closer = match &other.pattern {
            // Of two with `*` that only overlap, neither is relied on.
            Ok(theirs) if theirs.rank().0 == 1 && pattern.rank().0 == 1 => !theirs.covers(pattern),
            Ok(theirs) => !grant.is_for_queue && (other.is_for_queue || theirs.rank() <= pattern.rank()),
            Err(_) => !pattern.is_literal() || other.reach().is_literal(),
        };
        match &other.pattern {
            _ if !is_closer || !other.withholds_from(grant) => {}
            Ok(_) => excepted.extend(other.destinations()),
            Err((cause, _)) => {
                return Err(other
                    .node
                    .unsafe_to_drop(other.node, format!("it withholds what a wider setting grants, and {cause}")));
            }
        }
    }
    let mut own_queues = Vec::new();
    for (queue, ruler) in aliases.iter().filter(|_| !grant.is_for_queue) {
        let name = format!("queue://{}", queue.0);
        if all.iter().any(|other| other.is_for_queue && other.reach() == queue) {
            // That setting is the closest of all.
        } else if ruler.is_some_and(|ruler| std::ptr::eq(ruler, grant)) {
            own_queues.push(name);
        } else if pattern.covers(queue) && ruler.is_none_or(|ruler| ruler.withholds_from(grant)) {
            excepted.insert(name);
        }
    }
    if excepted.is_empty() {
        matched.extend(own_queues.drain(..).filter(|_| pattern.0 != ">"));
    }
    for (matched, excepted) in [(matched, excepted), (own_queues, BTreeSet::new())] {
        let mut table = Table::new("[[security.rule]]").with("match", Value::list(&matched));
        if !excepted.is_empty() {
            table.set("except", Value::list(excepted));
        }
        if !matched.is_empty() {
            draft
                .add(with_rights(table, grant.rights()))
                .map_err(|cause| grant.node.unsafe_to_drop(grant.node, cause))?;
        }
    }
    judge(grant);
    Ok(())
}

fn judge(grant: &Grant<'_>) {
    let [read, _, admin] = grant.rights();
    let lacking = [
        (&grant.of(&["browse"]) - &read, "cannot browse, as that needs `read`, which also consumes"),
        (
            &grant.of(&["createaddress", "createdurablequeue"]) - &admin,
            "cannot create, as that needs `admin`, which also removes",
        ),
        (
            &grant.of(&["deleteaddress", "deletedurablequeue"]) - &admin,
            "cannot remove, as that needs `admin`, which also creates",
        ),
        (&read - &grant.of(&["browse"]), "can also browse"),
        (&read - &grant.of(&["createdurablequeue"]), "can also make durable subscriptions"),
        (grant.of(&["view", "edit"]), "must be among `viewers` or `operators` to use the management API"),
    ];
    let notes = lacking.into_iter().filter(|(roles, _)| !roles.is_empty());
    let notes: Vec<_> = notes.map(|(roles, what)| format!("{} {what}", Vec::from_iter(roles).join(", "))).collect();
    match notes.is_empty() {
        true => grant.node.verdict.honour("it is a [[security.rule]]"),
        false => grant.node.verdict.approximate(format!("it is a [[security.rule]], but {}", notes.join("; "))),
    }
}

fn limits(core: &Node, draft: &mut Draft<'_>) -> Result<(), ImportError> {
    for limit in core.items("resource-limit-settings", "resource-limit-setting") {
        let user = limit.open().require("match", limit)?.map_or("", Attribute::text);
        for most in ["max-connections", "max-sessions"].iter().filter_map(|name| limit.setting(name)) {
            match most.number() {
                Some(..0) => most.verdict.honour("there is no such limit"),
                Some(count) => {
                    let table = Table::new("[[security.limit]]").with("for", Value::list([format!("user:{user}")]));
                    match draft.add(table.with("connections", count)) {
                        Ok(()) => most
                            .verdict
                            .approximate("it is a [[security.limit]], which counts connections and not sessions"),
                        Err(cause) => most.verdict.reject(cause),
                    }
                }
                None => {}
            }
        }
    }
    Ok(())
}
