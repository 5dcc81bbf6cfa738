//! The `[security]` table, with the users file and the keys that it names already read.

use trunkline_message::Address;

use crate::{AuditSettings, Issuer, Password, Right, Subject};

/// The longest name of a user or a group. It leaves room for a certificate's subject.
pub const NAME_BYTES_MAX: usize = 1024;

#[derive(Debug, Clone, PartialEq)]
pub struct Settings {
    /// Admit a client that gives no credentials, although there are users.
    pub allow_anonymous: bool,
    pub anonymous_user: String,
    pub anonymous_groups: Vec<String>,
    /// Admit a verified certificate that no user lists, under its subject as the name.
    pub any_certificate: bool,
    pub check_reply_to: bool,
    pub users: Vec<User>,
    pub issuers: Vec<Issuer>,
    /// `None` grants everything to everybody who is admitted. An empty list grants nothing.
    pub rules: Option<Vec<Rule>>,
    /// `None` grants everything on temporary destinations.
    pub temporary: Option<Grants>,
    /// `None` is the group `admins`, and every user too while there are no rules.
    pub operators: Option<Vec<Who>>,
    pub viewers: Vec<Who>,
    pub limits: Vec<Limit>,
    /// `None` keeps no audit log.
    pub audit: Option<AuditSettings>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            allow_anonymous: false,
            anonymous_user: "anonymous".into(),
            anonymous_groups: vec!["anonymous".into()],
            any_certificate: false,
            check_reply_to: true,
            users: Vec::new(),
            issuers: Vec::new(),
            rules: None,
            temporary: None,
            operators: None,
            viewers: vec![Who::Group("viewers".into())],
            limits: Vec::new(),
            audit: None,
        }
    }
}

impl Settings {
    /// Whether anybody can prove who they are.
    pub fn has_logins(&self) -> bool {
        !self.users.is_empty() || !self.issuers.is_empty() || self.any_certificate
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct User {
    pub name: String,
    pub password: Option<Password>,
    pub groups: Vec<String>,
    pub certificates: Vec<Subject>,
}

/// Whom a right, a role or a limit is for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Who {
    /// `*`, which includes anonymous clients.
    Everybody,
    Group(String),
    /// `user:NAME`.
    User(String),
}

impl From<&str> for Who {
    fn from(text: &str) -> Self {
        match text.strip_prefix("user:") {
            Some(name) => Self::User(name.trim().to_owned()),
            None if text == "*" => Self::Everybody,
            None => Self::Group(text.to_owned()),
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Grants {
    pub read: Vec<Who>,
    pub write: Vec<Who>,
    pub admin: Vec<Who>,
}

impl Grants {
    pub(crate) fn of(&self, right: Right) -> &[Who] {
        match right {
            Right::Read => &self.read,
            Right::Write => &self.write,
            Right::Admin => &self.admin,
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Rule {
    /// Queues and topics, none of them composite. The segment `{user}` stands for the principal's name.
    pub patterns: Vec<Address>,
    /// The rule says nothing of these, nor of a pattern that can reach one of them.
    pub exceptions: Vec<Address>,
    pub grants: Grants,
}

/// It holds for each user on their own. Of those that set a value for a user, the last counts.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Limit {
    pub who: Vec<Who>,
    pub connections: Option<usize>,
    pub messages_per_second: Option<u32>,
}
