//! From what a client shows to who it is.

use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use crate::directory::Directory;
use crate::principal::Proof;
use crate::throttle::Source;
use crate::verifier::Verdict;
use crate::{Access, Entry, NAME_BYTES_MAX, PASSWORD_BYTES_MAX, Principal, Refusal, Secret, Subject, token};

/// All that a client has shown. An empty value counts as none.
#[derive(Clone, Copy, Default)]
pub struct Credentials<'a> {
    pub user: Option<&'a str>,
    /// It may be a token, and the user name is then ignored.
    pub password: Option<&'a [u8]>,
    /// From a field that holds nothing but tokens.
    pub token: Option<&'a str>,
    /// The subject of its verified certificate.
    pub certificate: Option<&'a str>,
}

/// Where a client comes from.
#[derive(Debug, Clone, Copy)]
pub struct Peer {
    /// `None` within the process.
    pub address: Option<SocketAddr>,
    pub protocol: &'static str,
}

/// A login that may have to wait for its password to be checked. Dropping it gives up.
pub struct Login {
    access: Arc<Access>,
    /// What the audit log is told if it fails.
    failure: Option<Entry>,
    stage: Stage,
}

enum Stage {
    Decided(Result<Principal, Refusal>),
    /// With what a right password proves, and why a wrong one is refused.
    Checking(Verdict, Option<Principal>, &'static str),
}

impl Access {
    /// It never blocks. A failure goes to the audit log; a success does when it is [admitted](Self::admit).
    /// `now_ms` is the wall clock.
    pub fn login(self: &Arc<Self>, credentials: Credentials<'_>, peer: Peer, now_ms: u64) -> Login {
        let stage = self.begin(&self.current(), credentials, peer, now_ms);
        let failure = (!matches!(stage, Stage::Decided(Ok(_)))).then(|| {
            // Some clients put a token where the name belongs.
            let user = credentials.user.filter(|user| !token::looks_like_token(user.as_bytes()));
            Entry::new("login").with("user", user).from(peer).with("certificate", credentials.certificate)
        });
        Login { access: self.clone(), failure, stage }
    }

    fn begin(&self, directory: &Arc<Directory>, credentials: Credentials<'_>, peer: Peer, now_ms: u64) -> Stage {
        let prove = |proof| directory.principal(proof, now_ms);
        let refuse = |reason| Stage::Checking(Verdict::Known(false), None, reason);
        let (user, given) = (credentials.user.unwrap_or_default(), credentials.password.unwrap_or_default());
        let token = credentials.token.map(str::as_bytes).filter(|token| !token.is_empty());
        if directory.is_open {
            return Stage::Decided(prove(Proof::Anonymous).map_err(|_| Refusal::NoCredentials));
        } else if user.len() > NAME_BYTES_MAX || token.unwrap_or(given).len() > PASSWORD_BYTES_MAX {
            return refuse("the credentials are too long");
        }
        let kept = directory.user(user).and_then(|user| user.password.as_ref());
        let mut reason = if kept.is_some() { "the password is wrong" } else { "there is no such user" };
        let may_be_token = !directory.settings.issuers.is_empty() && token::looks_like_token(given);
        if token.is_some() || may_be_token {
            match prove(Proof::Token(Secret(token.unwrap_or(given).into()))) {
                Ok(principal) => return Stage::Decided(Ok(principal)),
                Err(problem) if token.is_some() => return refuse(problem),
                Err(problem) => reason = problem,
            }
        } else if (given.is_empty() || kept.is_none())
            && let Some(subject) = credentials.certificate.and_then(|subject| Subject::parse(subject).ok())
            && let Ok(principal) = prove(Proof::Certificate(subject))
        {
            return Stage::Decided(Ok(principal));
        } else if user.is_empty() && given.is_empty() {
            return Stage::Decided(prove(Proof::Anonymous).map_err(|_| Refusal::NoCredentials));
        }
        let proof = kept.map(|password| Proof::Password { user: user.to_owned(), password: password.clone() });
        match self.verifier.check(Source::of(peer.address), user, kept, given) {
            Ok(verdict) => Stage::Checking(verdict, proof.and_then(|proof| prove(proof).ok()), reason),
            Err(refusal) => Stage::Decided(Err(refusal)),
        }
    }
}

impl Future for Login {
    type Output = Result<Principal, Refusal>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        let login = self.get_mut();
        let (outcome, reason) = match &login.stage {
            Stage::Decided(outcome) => (outcome.clone(), None),
            Stage::Checking(verdict, principal, reason) => {
                let is_right = match verdict {
                    Verdict::Known(is_right) => *is_right,
                    Verdict::Later(check) => ready!(check.poll(context.waker())),
                };
                (principal.clone().filter(|_| is_right).ok_or(Refusal::BadCredentials), Some(*reason))
            }
        };
        if let (Err(refusal), Some(entry)) = (&outcome, login.failure.take()) {
            login.access.audit(entry.refused(reason.map_or_else(|| refusal.to_string(), String::from)));
        }
        Poll::Ready(outcome)
    }
}

impl Drop for Login {
    fn drop(&mut self) {
        if let Some(entry) = self.failure.take() {
            self.access.audit(entry.refused("the client left before its login was decided"));
        }
    }
}
