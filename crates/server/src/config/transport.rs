//! The `[tls]` and `[websocket]` tables, and the list of listeners.

use std::fmt;
use std::path::PathBuf;

use super::Config;
use super::document::{Mistake, Table, Value};
use crate::transport::websocket::Origin;

/// The files behind every TLS listener. Each may be PEM, DER or PKCS#12.
#[derive(Clone, Default, PartialEq)]
pub struct TlsFiles {
    /// The server's certificate and its chain.
    pub certificate: Option<PathBuf>,
    /// The private key, unless it is with the certificate.
    pub key: Option<PathBuf>,
    pub password: Option<String>,
    /// The certificates that clients' certificates are checked against.
    pub client_ca: Option<PathBuf>,
    /// Defaults to `password`.
    pub client_ca_password: Option<String>,
}

impl fmt::Debug for TlsFiles {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { certificate, key, client_ca, .. } = self;
        let mut out = out.debug_struct("TlsFiles");
        out.field("certificate", certificate).field("key", key).field("client_ca", client_ca).finish_non_exhaustive()
    }
}

pub(super) fn read(root: &mut Table<'_>, config: &mut Config) -> Result<(), Mistake> {
    root.set("listeners", &mut config.listeners, |value| match value.each(|uri| uri.quantity(str::parse))? {
        listeners if listeners.is_empty() => Err(value.mistake("the list is empty; remove it to get the defaults")),
        listeners => Ok(listeners),
    })?;
    root.section("tls", |table| {
        let path = |value: Value<'_>| value.path().map(Some);
        let password = |value: Value<'_>| value.exact_text().map(|password| Some(password.into()));
        table.set("certificate", &mut config.tls.certificate, path)?;
        table.set("key", &mut config.tls.key, path)?;
        table.set("password", &mut config.tls.password, password)?;
        table.set("client_ca", &mut config.tls.client_ca, path)?;
        table.set("client_ca_password", &mut config.tls.client_ca_password, password)
    })?;
    root.section("websocket", |table| {
        table.set("allowed_origins", &mut config.allowed_origins, |value| {
            value.each(|origin| origin.quantity(str::parse::<Origin>))
        })
    })
}
