//! One version of the settings, indexed. It turns a proof into a principal.

use std::collections::HashMap;
use std::sync::Arc;

use crate::principal::Proof;
use crate::{Principal, Settings, Subject, User, token};

pub(crate) struct Directory {
    pub settings: Settings,
    /// No login has been possible since the start, so none is asked for.
    pub is_open: bool,
    by_name: HashMap<String, usize>,
    by_subject: HashMap<Subject, usize>,
}

impl Directory {
    pub fn new(settings: Settings, was_open: bool) -> Arc<Self> {
        let users = || settings.users.iter().enumerate();
        let by_name = users().map(|(at, user)| (user.name.clone(), at)).collect();
        let by_subject =
            users().flat_map(|(at, user)| user.certificates.iter().map(move |subject| (subject.clone(), at))).collect();
        Arc::new(Self { is_open: was_open && !settings.has_logins(), settings, by_name, by_subject })
    }

    pub fn user(&self, name: &str) -> Option<&User> {
        self.by_name.get(name).map(|at| &self.settings.users[*at])
    }

    /// Whom a proof stands for under these settings, or why it stands for nobody.
    pub fn principal(self: &Arc<Self>, proof: Proof, now_ms: u64) -> Result<Principal, &'static str> {
        let settings = &self.settings;
        let (name, groups, expires_ms) = match &proof {
            Proof::Anonymous if self.is_open || settings.allow_anonymous => {
                (settings.anonymous_user.clone(), settings.anonymous_groups.clone(), None)
            }
            Proof::Anonymous => return Err("a login is needed"),
            Proof::Password { user, password } => match self.user(user) {
                Some(user) if user.password.as_ref() == Some(password) => {
                    (user.name.clone(), user.groups.clone(), None)
                }
                Some(_) => return Err("the password has been changed"),
                None => return Err("the user has been removed"),
            },
            Proof::Certificate(subject) => match self.by_subject.get(subject).map(|at| &settings.users[*at]) {
                Some(user) => (user.name.clone(), user.groups.clone(), None),
                None if settings.any_certificate => (subject.to_string(), Vec::new(), None),
                None => return Err("no user has the certificate"),
            },
            Proof::Token(token) => {
                let bearer = token::verify(&settings.issuers, &token.0, now_ms)?;
                (bearer.name, bearer.groups, Some(bearer.expires_ms))
            }
            Proof::Internal { name, groups } => {
                let listed = self.user(name).map(|user| user.groups.clone()).unwrap_or_default();
                (name.clone(), [groups.clone(), listed].concat(), None)
            }
        };
        Ok(Principal::new(self.clone(), proof, name, groups, expires_ms))
    }
}
