//! The settings of a connection.

use std::path::PathBuf;
use std::time::Duration;

use trunkline_fedpro::{Call, Credentials, ExceptionKind};

use crate::dial::Dialler;
use crate::encoding::Encoding;
use crate::{Federate, Result};

/// Says how to reach an RTI. [`Federate::builder`] makes one.
#[derive(Clone)]
#[must_use]
pub struct Builder {
    pub(crate) address: String,
    secret: Option<String>,
    pub(crate) ca: Option<PathBuf>,
    pub(crate) identity: Option<(PathBuf, PathBuf)>,
    pub(crate) server_name: Option<String>,
    pub(crate) connect_timeout: Duration,
    pub(crate) heartbeat_interval: Duration,
    pub(crate) resume_timeout: Duration,
    pub(crate) streams: bool,
}

impl Builder {
    pub(crate) fn new(address: &str) -> Self {
        Self {
            address: address.trim().to_owned(),
            secret: None,
            ca: None,
            identity: None,
            server_name: None,
            connect_timeout: Duration::from_secs(10),
            heartbeat_interval: Duration::from_secs(20),
            resume_timeout: Duration::from_secs(15),
            streams: false,
        }
    }

    /// Logs in as one of the broker's users.
    pub fn login(self, user: &str, password: &str) -> Self {
        Self { secret: Some(format!("{user}:{password}")), ..self }
    }

    /// Logs in with a token.
    pub fn token(self, token: &str) -> Self {
        Self { secret: Some(token.to_owned()), ..self }
    }

    /// With `hla+ssl://`, trusts the certificates in this PEM file instead of the system's.
    pub fn ca(self, file: impl Into<PathBuf>) -> Self {
        Self { ca: Some(file.into()), ..self }
    }

    /// With `hla+ssl://`, shows this certificate. Both are PEM files, and may be the same.
    pub fn certificate(self, certificate: impl Into<PathBuf>, key: impl Into<PathBuf>) -> Self {
        Self { identity: Some((certificate.into(), key.into())), ..self }
    }

    /// With `hla+ssl://`, expects this name in the RTI's certificate instead of the address's.
    pub fn server_name(self, name: &str) -> Self {
        Self { server_name: Some(name.to_owned()), ..self }
    }

    /// How long one attempt to reach the RTI may take: 10 s by default.
    pub fn connect_timeout(self, timeout: Duration) -> Self {
        Self { connect_timeout: timeout, ..self }
    }

    /// How often a heartbeat is sent: every 20 s by default. After three with no answer, the connection is replaced.
    pub fn heartbeat_interval(self, interval: Duration) -> Self {
        Self { heartbeat_interval: interval, ..self }
    }

    /// For how long a dropped connection is tried again before it is lost: 15 s by default, as in the RTI.
    pub fn resume_timeout(self, timeout: Duration) -> Self {
        Self { resume_timeout: timeout, ..self }
    }

    /// Lets updates and interactions without a time return at once, which is many times faster.
    /// [`Federate::flush`] reports whether they failed.
    pub fn stream_updates(self, streams: bool) -> Self {
        Self { streams, ..self }
    }

    /// Starts a session, and connects.
    pub fn connect(mut self) -> Result<Federate> {
        let credentials =
            self.secret.take().map(|it| Credentials { kind: "HLAplainTextPassword".into(), data: it.encode() });
        let dialler = Dialler::new(&self).map_err(|cause| ExceptionKind::ConnectionFailed.because(cause))?;
        let federate = Federate::start(self, dialler)?;
        federate.call(Call::Connect { configuration: None, credentials })?;
        Ok(federate)
    }
}
