//! Somebody who has logged in, with the rights that one version of the settings gives them.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use trunkline_message::{Address, AddressKind};

use crate::directory::Directory;
use crate::{Limit, Password, Secret, Subject, Who, pattern};

/// The operators, unless the settings name others.
const OPERATORS: &str = "admins";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Right {
    /// Consume, subscribe and browse.
    Read,
    Write,
    /// Create and remove. It implies neither of the others.
    Admin,
}

impl Right {
    pub fn name(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
            Self::Admin => "admin",
        }
    }
}

/// What somebody may do through the management API, besides what their rights on destinations allow.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Client,
    /// Sees names, counts, connections and metrics. Messages still need [`Right::Read`].
    Viewer,
    /// Does everything, on every destination.
    Operator,
}

/// What a login showed. It is looked at again whenever the settings change.
#[derive(Clone)]
pub(crate) enum Proof {
    Anonymous,
    /// With the user's password as it was kept then.
    Password {
        user: String,
        password: Password,
    },
    Certificate(Subject),
    Token(Secret),
    Internal {
        name: String,
        groups: Vec<String>,
    },
}

#[derive(Clone)]
pub struct Principal(Arc<Facts>);

struct Facts {
    directory: Arc<Directory>,
    proof: Proof,
    name: String,
    groups: Vec<String>,
    expires_ms: Option<u64>,
}

impl Principal {
    pub(crate) fn new(
        directory: Arc<Directory>,
        proof: Proof,
        name: String,
        groups: Vec<String>,
        expires_ms: Option<u64>,
    ) -> Self {
        Self(Arc::new(Facts { directory, proof, name, groups, expires_ms }))
    }

    pub fn name(&self) -> &str {
        &self.0.name
    }

    pub fn groups(&self) -> &[String] {
        &self.0.groups
    }

    /// How it logged in.
    pub fn method(&self) -> &'static str {
        match self.0.proof {
            Proof::Anonymous => "anonymous",
            Proof::Password { .. } => "password",
            Proof::Certificate(_) => "certificate",
            Proof::Token(_) => "token",
            Proof::Internal { .. } => "internal",
        }
    }

    pub fn is_anonymous(&self) -> bool {
        matches!(self.0.proof, Proof::Anonymous)
    }

    /// Whether the broker has no users, so that nobody's name has been checked.
    pub fn is_unchecked(&self) -> bool {
        self.0.directory.is_open
    }

    /// Whether it has every right on every destination.
    pub fn is_unrestricted(&self) -> bool {
        let settings = &self.0.directory.settings;
        settings.rules.is_none() && settings.temporary.is_none()
    }

    /// Whether it needs a right on the reply-to destinations of what it sends.
    pub fn answers_for_reply_to(&self) -> bool {
        self.0.directory.settings.check_reply_to
    }

    /// When its token ends, in milliseconds since 1970.
    pub fn expires_ms(&self) -> Option<u64> {
        self.0.expires_ms
    }

    /// Whether it has a right on one destination, or on all that a pattern can ever reach. A composite is refused:
    /// ask about each member. This walks the rules, so keep the answer rather than ask for each message.
    pub fn may(&self, right: Right, address: &Address) -> bool {
        let settings = &self.0.directory.settings;
        if self.is_unrestricted() {
            true
        } else if address.name.contains(',') {
            false
        } else if address.kind.is_temporary() {
            settings.temporary.as_ref().is_none_or(|grants| self.is_among(grants.of(right)))
        } else {
            pattern::covers(
                self.granted(right, address.kind, Some(&address.name)).iter().map(AsRef::as_ref),
                &address.name,
            )
        }
    }

    /// The patterns of the queues, or of the topics, on all of which it has a right.
    pub fn patterns(&self, right: Right, kind: AddressKind) -> Vec<Cow<'_, str>> {
        self.granted(right, kind, None)
    }

    /// Leaves out a rule's pattern if one of its exceptions overlaps what is `wanted`, or else the pattern itself.
    fn granted(&self, right: Right, kind: AddressKind, wanted: Option<&str>) -> Vec<Cow<'_, str>> {
        let Some(rules) = &self.0.directory.settings.rules else { return vec![">".into()] };
        let own = |name| match str::contains(name, pattern::OWN_NAME) {
            true => pattern::personal(name, self.name()).map(Cow::Owned),
            false => Some(Cow::Borrowed(name)),
        };
        let mut granted = Vec::new();
        for rule in rules.iter().filter(|rule| self.is_among(rule.grants.of(right))) {
            let is_excepted = |name: &str| {
                let mut exceptions = rule.exceptions.iter().filter(|exception| exception.kind == kind);
                exceptions.any(|exception| own(&exception.name).is_none_or(|it| pattern::overlap(&it, name)))
            };
            let names = rule.patterns.iter().filter(|it| it.kind == kind).filter_map(|it| own(&it.name));
            granted.extend(names.filter(|name| !is_excepted(wanted.unwrap_or(name))));
        }
        granted
    }

    pub fn role(&self) -> Role {
        let settings = &self.0.directory.settings;
        let is_trusted = settings.operators.is_none() && self.is_unrestricted() && !self.is_anonymous();
        if self.is_unchecked() && settings.rules.is_none() || is_trusted || self.is_named_operator() {
            Role::Operator
        } else if self.is_among(&settings.viewers) {
            Role::Viewer
        } else {
            Role::Client
        }
    }

    /// Whether it is an operator by name or by group, rather than for want of rules.
    pub fn is_named_operator(&self) -> bool {
        match &self.0.directory.settings.operators {
            Some(operators) => self.is_among(operators),
            None => self.groups().iter().any(|group| group == OPERATORS),
        }
    }

    /// Whether the user of that name can no longer log in, so that what they owned is free.
    pub fn has_outlived(&self, user: &str) -> bool {
        let (directory, settings) = (&self.0.directory, &self.0.directory.settings);
        directory.user(user).is_none()
            && settings.issuers.is_empty()
            && !settings.any_certificate
            && !(settings.allow_anonymous && settings.anonymous_user == user)
    }

    pub(crate) fn is_listed(&self) -> bool {
        self.0.directory.user(self.name()).is_some()
    }

    pub(crate) fn proof(&self) -> &Proof {
        &self.0.proof
    }

    pub(crate) fn is_of(&self, directory: &Arc<Directory>) -> bool {
        Arc::ptr_eq(&self.0.directory, directory)
    }

    pub(crate) fn limit<T>(&self, value: impl Fn(&Limit) -> Option<T>) -> Option<T> {
        self.0.directory.settings.limits.iter().rev().filter(|limit| self.is_among(&limit.who)).find_map(value)
    }

    fn is_among(&self, listed: &[Who]) -> bool {
        listed.iter().any(|who| match who {
            Who::Everybody => true,
            Who::Group(group) => self.groups().contains(group),
            Who::User(name) => name == self.name(),
        })
    }
}

impl fmt::Debug for Principal {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Principal").field("name", &self.name()).field("groups", &self.groups()).finish()
    }
}
