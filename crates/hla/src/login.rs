//! Who a federate is, by the broker's users, and what it may do with federations.

use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use trunkline_access::{Access, Admission, Credentials, Entry, Login, Peer, Refusal, Right};
use trunkline_fedpro::{Call, Exception, ExceptionKind, Outcome, RtiConfiguration};
use trunkline_message::Address;

use crate::session::Token;

const PLAIN_TEXT: &str = "HLAplainTextPassword";
const NONE: &str = "HLAnoCredentials";

/// Starts the login of a `Connect`, and takes the secrets out of the call.
pub(crate) fn begin(
    connect: &mut Call,
    access: &Arc<Access>,
    peer: Peer,
    certificate: Option<&str>,
    now_ms: u64,
) -> Result<Login, Exception> {
    let (mut user, mut password) = (None, None);
    if let Call::Connect { configuration, credentials } = connect {
        if let Some(configuration) = configuration {
            (user, password) = (take_setting(configuration, "user"), take_setting(configuration, "password"));
        }
        if let Some(given) = credentials.take().filter(|given| given.kind != NONE && !access.is_open()) {
            let text = (given.kind == PLAIN_TEXT).then(|| unicode_string(&given.data)).flatten().ok_or_else(|| {
                ExceptionKind::InvalidCredentials.because(format!("give an {PLAIN_TEXT} that holds USER:PASSWORD"))
            })?;
            match text.split_once(':').filter(|_| user.is_none()) {
                Some((name, secret)) => (user, password) = (Some(name.to_owned()), Some(secret.to_owned())),
                None => password = Some(text),
            }
        }
    }
    let password = password.as_deref().map(str::as_bytes);
    Ok(access.login(Credentials { user: user.as_deref(), password, token: None, certificate }, peer, now_ms))
}

/// The API of 1516-2010 has no credentials, but FedProClient passes its local settings on.
fn take_setting(configuration: &mut RtiConfiguration, name: &str) -> Option<String> {
    let (mut found, mut others) = (None, Vec::new());
    for setting in configuration.additional_settings.split([',', '\n', '\r']) {
        match setting.split_once('=').filter(|(key, _)| key.trim().eq_ignore_ascii_case(name)) {
            Some((_, value)) => {
                found = Some(percent_encoding::percent_decode_str(value.trim()).decode_utf8_lossy().into_owned());
            }
            None => others.push(setting),
        }
    }
    configuration.additional_settings = others.join("\n");
    found
}

fn unicode_string(encoded: &[u8]) -> Option<String> {
    let (length, units) = encoded.split_first_chunk()?;
    let units = units.as_chunks().0.get(..u32::from_be_bytes(*length) as usize)?;
    char::decode_utf16(units.iter().copied().map(u16::from_be_bytes)).collect::<Result<_, _>>().ok()
}

pub(crate) fn refused(refusal: &Refusal) -> Exception {
    match refusal {
        Refusal::NoCredentials => ExceptionKind::Unauthorized.because(format!(
            "{refusal}; give an {PLAIN_TEXT} with USER:PASSWORD, or the settings user= and password="
        )),
        _ if refusal.is_temporary() => ExceptionKind::ConnectionFailed.because(refusal.to_string()),
        _ => ExceptionKind::Unauthorized.because(refusal.to_string()),
    }
}

/// A session's standing with the broker's users and rules.
pub(crate) struct Pass {
    /// The subject of the certificate with which the session began. A resumption has to show the same.
    pub certificate: Option<String>,
    /// Until it has logged in, where that is required.
    deadline: Option<Instant>,
    admission: Option<Admission>,
    /// Joins and resignations that await their replies, each with the federation that it leads to.
    moves: Vec<(Token, Option<String>)>,
    federation: Option<String>,
    /// Whether it has joined since its rights were last looked at.
    has_moved: bool,
    /// While its user's rate keeps it from being read. A clock that is set back ends that.
    pub resting_ms: Range<u64>,
}

impl Pass {
    pub fn new(certificate: Option<String>, deadline: Option<Instant>) -> Self {
        Self {
            certificate,
            deadline,
            admission: None,
            moves: Vec::new(),
            federation: None,
            has_moved: false,
            resting_ms: 0..0,
        }
    }

    pub fn admit(&mut self, admission: Admission) {
        (self.admission, self.deadline) = (Some(admission), None);
    }

    pub fn is_admitted(&self) -> bool {
        self.admission.is_some()
    }

    pub fn give_up(&mut self) {
        self.admission = None;
    }

    /// Checks the rights that a call needs, and counts messages against the user's rate.
    pub fn check(&mut self, token: Token, call: &Call, now_ms: u64) -> Result<(), Exception> {
        // The node answers `NotConnected`.
        let Some(admission) = &self.admission else { return Ok(()) };
        match call {
            Call::UpdateAttributeValues { .. }
            | Call::SendInteraction { .. }
            | Call::SendInteractionWithRegions { .. }
            | Call::SendDirectedInteraction { .. } => {
                let wait_ms = admission.count_message(now_ms);
                self.resting_ms = now_ms..now_ms + wait_ms;
            }
            Call::CreateFederationExecution { federation, .. } | Call::DestroyFederationExecution { federation } => {
                require(admission, &[Right::Admin], federation)?;
            }
            Call::ListFederationExecutionMembers { federation } => require(admission, &[Right::Read], federation)?,
            Call::JoinFederationExecution { federation, .. } => {
                require(admission, TO_JOIN, federation)?;
                self.moves.push((token, Some(federation.clone())));
            }
            Call::ResignFederationExecution { .. } => self.moves.push((token, None)),
            _ => {}
        }
        Ok(())
    }

    pub fn follow_reply(&mut self, token: Token, outcome: &Outcome) {
        if self.moves.first().is_some_and(|(first, _)| *first == token)
            && let ((_, federation), Ok(_)) = (self.moves.remove(0), outcome)
        {
            (self.federation, self.has_moved) = (federation, true);
        }
    }

    /// Says why the session has to end, if it has not logged in, or users or rules have changed.
    pub fn review(&mut self, now: Instant, now_ms: u64) -> Result<(), String> {
        if self.deadline.is_some_and(|deadline| deadline <= now) {
            return Err("it did not log in in time".into());
        }
        let Some(admission) = &mut self.admission else { return Ok(()) };
        let has_new_rules = admission.refresh(now_ms).map_err(|refusal| refusal.to_string())?;
        let may_differ = std::mem::take(&mut self.has_moved) || has_new_rules;
        match self.federation.as_ref().filter(|_| may_differ) {
            Some(federation) => require(admission, TO_JOIN, federation).map_err(|exception| exception.details),
            None => Ok(()),
        }
    }
}

const TO_JOIN: &[Right] = &[Right::Read, Right::Write];

/// The rules know a federation as the topic `hla.NAME`.
fn require(admission: &Admission, rights: &[Right], federation: &str) -> Result<(), Exception> {
    let principal = admission.principal();
    if principal.is_unrestricted() {
        return Ok(());
    }
    let topic = Address::topic(format!("hla.{federation}"));
    let Some(right) = rights.iter().find(|right| !principal.may(**right, &topic)) else { return Ok(()) };
    let reason = format!("{} lacks the right {} on {topic}", principal.name(), right.name());
    admission
        .audit(Entry::new("access").with("action", right.name()).with("target", topic.to_string()).refused(&reason));
    Err(ExceptionKind::Unauthorized.because(reason))
}
