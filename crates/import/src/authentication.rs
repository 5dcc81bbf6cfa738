//! Users, from the simple plugin or from JAAS.

use std::collections::{BTreeMap, BTreeSet};

use crate::draft::{Draft, Table, Value};
use crate::jaas::Flavour;
use crate::node::{Attribute, Node};
use crate::report::{Setting, Status};
use crate::{ImportError, jaas};

/// What ActiveMQ ships, and so everybody knows.
const STOCK_LOGINS: [(&str, &str); 4] =
    [("admin", "admin"), ("system", "manager"), ("user", "password"), ("guest", "password")];

#[derive(Default)]
pub struct User {
    pub password: Option<String>,
    /// Its password is a hash, as `password_hash` takes it.
    pub is_hashed: bool,
    pub certificate: Option<String>,
    pub groups: BTreeSet<String>,
}

#[derive(Default)]
pub struct Logins {
    pub users: BTreeMap<String, User>,
    /// The name and group of clients without credentials, if they are admitted.
    pub anonymous: Option<(String, String)>,
}

/// As Jasypt and Karaf mark a password.
pub fn is_encrypted(password: &str) -> bool {
    let password = password.trim();
    password.starts_with("ENC(") && password.ends_with(')') || password.starts_with("{CRYPT}")
}

/// Returns whether there are users.
pub fn translate(plugin: &Node, draft: &mut Draft<'_>) -> Result<bool, ImportError> {
    let mut logins = Logins::default();
    let fail = |cause: String| plugin.unsafe_to_drop(plugin, cause);
    let domain = |name, default| Ok::<_, ImportError>(plugin.require(name, plugin)?.map_or(default, Attribute::text));
    plugin.open();
    if plugin.is("simpleAuthenticationPlugin") {
        simple(plugin, &mut logins)?;
    } else {
        let by_certificate = plugin.is("jaasCertificateAuthenticationPlugin");
        jaas::read(domain("configuration", "activemq-domain")?, Flavour::Classic, by_certificate, draft, &mut logins)
            .map_err(fail)?;
        if plugin.is("jaasDualAuthenticationPlugin") {
            jaas::read(domain("sslConfiguration", "activemq-ssl-domain")?, Flavour::Classic, true, draft, &mut logins)
                .map_err(fail)?;
        }
        plugin.take("discoverLoginConfig");
    }
    refuse_the_unknown(plugin)?;
    let note = write(&mut logins, draft).map_err(fail)?;
    if plugin.is("jaasDualAuthenticationPlugin") {
        plugin.verdict.approximate(note + ". A password also counts on a listener that asks for certificates");
    } else {
        plugin.verdict.honour(note);
    }
    Ok(!logins.users.is_empty())
}

/// Returns a note of what was written.
pub fn write(logins: &mut Logins, draft: &mut Draft<'_>) -> Result<String, String> {
    // Java makes such users of a licence in the wrong kind of comment. Leaving one out admits nobody.
    logins.users.retain(|name, user| {
        user.password.take_if(|password| password.is_empty());
        user.certificate.take_if(|subject| !subject.contains('='));
        let can_log_in = user.password.is_some() || user.certificate.is_some();
        if !can_log_in {
            let note = "this user is left out, having an empty password or no certificate's subject";
            draft.remarks.push(Setting::new(&format!("security/user[{name}]"), Status::Unsupported, note));
        }
        can_log_in
    });
    if logins.users.is_empty() && logins.anonymous.is_none() {
        return Err("it has no users, and with none Trunkline would admit every local client".into());
    }
    for (name, user) in &logins.users {
        let mut table = Table::new("[[security.user]]").with("name", &**name);
        if let Some(password) = &user.password {
            if is_encrypted(password) {
                return Err(format!("the password of {name} is encrypted; give it in plain text"));
            } else if STOCK_LOGINS.contains(&(&**name, &**password)) {
                let note = "this is a password that ActiveMQ ships with; change it before others can reach the broker";
                draft.remarks.push(Setting::new(&format!("security/user[{name}]"), Status::Approximated, note));
            }
            table.set(if user.is_hashed { "password_hash" } else { "password" }, &**password);
        }
        table.set("groups", Value::list(&user.groups));
        user.certificate.iter().for_each(|subject| table.set("certificates", Value::list([subject])));
        draft.add(table).map_err(|cause| format!("the user {name}: {cause}"))?;
    }
    let mut note = format!("{} users are imported; `trunkline user hash` hides a password", logins.users.len());
    if let Some((user, group)) = &logins.anonymous {
        draft.security.set("allow_anonymous", true);
        draft.security.try_set("anonymous_user", &**user, draft.check)?;
        draft.security.try_set("anonymous_groups", Value::list([group]), draft.check)?;
        note += &format!(". Clients without credentials are {user}, and a wrong password is refused");
    }
    Ok(note)
}

fn simple(plugin: &Node, logins: &mut Logins) -> Result<(), ImportError> {
    for node in plugin.items("users", "authenticationUser") {
        let (name, password) = (node.open().require("username", plugin)?, node.require("password", plugin)?);
        let (Some(name), Some(password)) = (name, password) else {
            return Err(node.unsafe_to_drop(plugin, "a user lacks its username or its password"));
        };
        let groups = node.require("groups", plugin)?.map(Attribute::list).unwrap_or_default();
        let groups = groups.into_iter().map(String::from).collect();
        logins
            .users
            .insert(name.text().into(), User { password: Some(password.value.clone()), groups, ..User::default() });
        node.verdict.honour("it is a [[security.user]]");
    }
    let text =
        |name| Ok::<_, ImportError>(plugin.require(name, plugin)?.map_or("anonymous", Attribute::text).to_owned());
    let anonymous = (text("anonymousUser")?, text("anonymousGroup")?);
    let is_allowed = plugin.require("anonymousAccessAllowed", plugin)?.and_then(Attribute::flag) == Some(true);
    logins.anonymous = is_allowed.then_some(anonymous);
    Ok(())
}

/// Within a security plugin, nothing may be left that no translator has read.
pub fn refuse_the_unknown(plugin: &Node) -> Result<(), ImportError> {
    for node in plugin.descendants() {
        let unread = node.attributes.iter().find(|attribute| attribute.verdict.is_pending());
        match (node.is_open.get(), unread) {
            (false, _) => return Err(node.unsafe_to_drop(plugin, format!("{} is not supported", node.title()))),
            (_, Some(unread)) => {
                return Err(node.unsafe_to_drop(plugin, format!("{} is not supported, or is misspelt", unread.name)));
            }
            _ => {}
        }
    }
    Ok(())
}
