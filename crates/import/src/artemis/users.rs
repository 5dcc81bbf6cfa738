//! Who may log in: the JAAS domain that `bootstrap.xml` names, with its files of users and roles.

use crate::authentication::{self, Logins};
use crate::draft::{Draft, Table};
use crate::jaas::{self, Flavour};
use crate::node::{Attribute, Node, no_value};
use crate::report::{Setting, Status};
use crate::{ImportError, files, xml};

/// The domain of a stock instance, for when its `login.config` is not at hand.
const STOCK_DOMAIN: &str = r#"activemq {
    org.apache.activemq.artemis.spi.core.security.jaas.PropertiesLoginModule required
    org.apache.activemq.jaas.properties.user="artemis-users.properties"
    org.apache.activemq.jaas.properties.role="artemis-roles.properties"; };"#;

/// Returns whether security is on, as it is unless the file says otherwise.
pub fn translate(core: &Node, draft: &mut Draft<'_>) -> Result<bool, ImportError> {
    let section = Node { name: "security".into(), file: core.file.clone(), line: core.line, ..Node::default() };
    let fail = |cause: String| section.unsafe_to_drop(&section, cause);
    if let Some(switch) = core.named("security-enabled").pop() {
        match switch
            .unresolved()
            .map_or_else(|| switch.flag().ok_or("it is not true or false".into()), |it| Err(no_value(it)))
        {
            Ok(true) => switch.verdict.honour("every client must log in"),
            Ok(false) => {
                draft.security.set("allow_anonymous", true);
                switch.verdict.honour("allow_anonymous = true; with no users, everybody may do everything");
                return Ok(false);
            }
            Err(cause) => return Err(switch.unsafe_to_drop(switch, cause)),
        }
    }
    let is_there = |name| draft.placeholders.locate(name).is_ok_and(|path| path.is_file());
    let mut logins = Logins::default();
    if is_there("login.config") || draft.placeholders.get("java.security.auth.login.config").is_some() {
        for (domain, by_certificate) in domains(draft)? {
            jaas::read(&domain, Flavour::Artemis, by_certificate, draft, &mut logins).map_err(fail)?;
        }
    } else if is_there("artemis-users.properties") {
        let path = draft.placeholders.locate("artemis-users.properties").map_err(fail)?;
        jaas::read_text((STOCK_DOMAIN, &path), "activemq", Flavour::Artemis, false, draft, &mut logins)
            .map_err(fail)?;
    }
    // A role that one mapping gives does not count for the next.
    let own_groups: Vec<_> = logins.users.values().map(|user| user.groups.clone()).collect();
    for mapping in core.items("security-settings", "role-mapping") {
        let (from, to) = (mapping.require("from", mapping)?, mapping.require("to", mapping)?);
        let Some((from, to)) = from.zip(to) else { continue };
        let holders = logins.users.values_mut().zip(&own_groups).filter(|(_, own)| own.contains(from.text()));
        holders.for_each(|(user, _)| user.groups.extend(to.list().into_iter().map(String::from)));
        mapping.verdict.honour("the users of the one group are also in the others");
    }
    for user in logins.users.values_mut() {
        let hash = user.password.as_deref().and_then(|text| text.trim().strip_prefix("ENC(")?.strip_suffix(')'));
        if let Some(hash) = hash.filter(|hash| hash.split(':').count() == 3) {
            (user.password, user.is_hashed) = (Some(format!("pbkdf2-sha1:{hash}")), true);
        }
    }
    let (status, note) = if logins.users.is_empty() && logins.anonymous.is_none() {
        // With no user at all, Trunkline would admit every local client.
        draft.add(Table::new("[[security.user]]").with("name", "nobody")).map_err(fail)?;
        let note = "no users were found, so nobody can log in. Put login.config and its files beside the XML and \
                    import again, or use `trunkline user add`";
        (Status::Unsupported, note.into())
    } else {
        (Status::Honoured, authentication::write(&mut logins, draft).map_err(fail)?)
    };
    draft.remarks.push(Setting::new("security/users", status, &note));
    Ok(true)
}

/// Each with whether it is offered certificates alone.
fn domains(draft: &Draft<'_>) -> Result<Vec<(String, bool)>, ImportError> {
    let mut domains = vec![("activemq".to_owned(), false)];
    let Some(path) = draft.placeholders.locate("bootstrap.xml").ok().filter(|path| path.is_file()) else {
        return Ok(domains);
    };
    let bootstrap = xml::parse(&path, &files::read_named(&path).map_err(ImportError)?)?;
    for node in bootstrap.descendants() {
        if node.is("security-manager") {
            return Err(node.unsafe_to_drop(node, "it is Java code"));
        } else if node.is("jaas-security") {
            let named = |(name, by_certificate)| {
                Some((draft.placeholders.fill(name, node.raw(name).map(Attribute::text)?).value, by_certificate))
            };
            domains = [("domain", false), ("certificate-domain", true)].into_iter().filter_map(named).collect();
        }
    }
    Ok(domains)
}
