//! How a command fails: with a cause, and with a hint where there is a next step.

use std::fmt;

use trunkline_client::ErrorKind;

#[derive(Debug)]
pub struct Failure {
    cause: String,
    hint: Option<String>,
}

impl Failure {
    pub fn new(cause: impl Into<String>) -> Self {
        Self { cause: cause.into(), hint: None }
    }

    pub fn cause(&self) -> &str {
        &self.cause
    }

    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    /// Says what was being done, before the cause.
    pub fn context(self, context: impl fmt::Display) -> Self {
        Self { cause: format!("{context}: {}", self.cause), ..self }
    }

    /// The cause, and the hint on a line of its own.
    pub fn explanation(&self) -> String {
        self.hint.iter().fold(self.cause.clone(), |text, hint| format!("{text}\nhint: {hint}"))
    }

    pub fn output(error: std::io::Error) -> Self {
        Self::new(format!("cannot write to standard output: {error}"))
    }
}

impl From<trunkline_client::Error> for Failure {
    fn from(error: trunkline_client::Error) -> Self {
        let failure = Self::new(error.to_string());
        failure.hint(match error.kind() {
            ErrorKind::InvalidUrl => "write --url as tcp://HOST:PORT or another form that --help lists, with no login",
            ErrorKind::Unsupported => "another kind of --url may be able to",
            ErrorKind::InvalidClientId => "give a --client-id that no other connection has",
            ErrorKind::Unreachable => "start a broker with `trunkline serve`, or give its OpenWire address with --url",
            ErrorKind::Protocol => "check that --url names the broker's OpenWire port, usually 61616",
            ErrorKind::Security => "check --user and --password, that user's permissions, and any certificates",
            ErrorKind::InvalidDestination => "a destination is queue://NAME, topic://NAME or a plain queue name",
            ErrorKind::InvalidSelector => "a selector is a condition such as \"region = 'EU' AND total > 100\"",
            ErrorKind::InvalidInput => "correct or shorten the value, and try again",
            ErrorKind::ResourceLimit => "consume some messages, or give the broker more memory or disk",
            ErrorKind::UnreadableMessage => "if it was persistent, it is now in the queue ActiveMQ.DLQ",
            ErrorKind::Undelivered => {
                "start a consumer or a broker first, or keep the messages with dds://DOMAIN?data=DIR"
            }
            _ => "the broker's log may say more",
        })
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "error: {}", self.explanation())
    }
}
