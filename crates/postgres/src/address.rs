//! A `postgres://` URL. Neither its forms of display nor its errors hold the password.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode, TargetSessionAttrs};

use crate::session::explain;
use crate::tls::{TlsSettings, Verification};

/// ActiveMQ's failover clients try again 5.1 s after a loss, and then not before 10.2 s. This makes the first.
const LEASE_DEFAULT: Duration = Duration::from_secs(3);
const LEASE_SECONDS: std::ops::RangeInclusive<u64> = 1..=3600;
const FORM: &str = "write postgres://USER:PASSWORD@HOST:PORT/DATABASE, with %XX for a password's special characters";

#[derive(Clone, PartialEq)]
pub struct DatabaseAddress {
    pub(crate) config: Config,
    pub(crate) tls: TlsSettings,
    pub(crate) schema: Option<String>,
    pub(crate) lease: Duration,
}

fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

impl FromStr for DatabaseAddress {
    type Err = String;

    fn from_str(url: &str) -> Result<Self, String> {
        let url = url.trim().trim_start_matches("jdbc:");
        let is_postgres = |scheme: &str| ["postgres", "postgresql"].contains(&&*scheme.to_lowercase());
        let (_, rest) = (url.split_once("://").filter(|(scheme, _)| is_postgres(scheme)))
            .ok_or_else(|| format!("the store is not a PostgreSQL URL; {FORM}"))?;
        let (place, query) = rest.split_once('?').unwrap_or((rest, ""));
        let (login, place) = place.rsplit_once('@').unwrap_or(("", place));
        let (user, password) = login.split_once(':').map_or((login, None), |(user, password)| (user, Some(password)));

        let (mut tls, mut mode, mut schema, mut lease) = (TlsSettings::default(), SslMode::Prefer, None, LEASE_DEFAULT);
        let mut passed_on = Vec::new();
        for option in query.split('&').filter(|option| !option.is_empty()) {
            // What is left of a password with a question mark in it must not be quoted.
            let is_name = |name: &str| name.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_');
            let (name, value) = (option.split_once('=').filter(|(name, _)| is_name(name)))
                .ok_or_else(|| format!("an option of the store's URL is not NAME=VALUE; {FORM}"))?;
            let value = decoded(value);
            match name {
                "sslmode" => (mode, tls.verification) = ssl_mode(&value)?,
                "sslrootcert" => tls.roots = (value != "system").then(|| PathBuf::from(value)),
                "sslcert" => tls.certificate = Some(value.into()),
                "sslkey" => tls.key = Some(value.into()),
                "schema" | "currentSchema" => schema = Some(value),
                "lease" => lease = lease_of(&value)?,
                _ => passed_on.push(option),
            }
        }
        let mut config: Config = format!("postgres://{place}?{}", passed_on.join("&"))
            .parse()
            .map_err(|error| format!("the store's URL is not valid ({}); {FORM}", explain(&error)))?;
        let variable = |name| std::env::var(name).ok();
        let user = Some(decoded(user)).filter(|user| !user.is_empty());
        if let Some(user) = user.or_else(|| variable("PGUSER")).filter(|_| config.get_user().is_none()) {
            config.user(user);
        }
        let password = password.map(|password| percent_decode_str(password).collect::<Vec<u8>>());
        let password = password.or_else(|| variable("PGPASSWORD").map(String::into_bytes));
        if let Some(password) = password.filter(|_| config.get_password().is_none()) {
            config.password(password);
        }
        match config.get_hosts().len() + config.get_hostaddrs().len() {
            0 => drop(config.host("localhost")),
            1 => {}
            _ => drop(config.target_session_attrs(TargetSessionAttrs::ReadWrite)),
        }
        if config.get_application_name().is_none() {
            config.application_name("trunkline");
        }
        config.ssl_mode(mode);
        Ok(Self { config, tls, schema, lease })
    }
}

fn ssl_mode(name: &str) -> Result<(SslMode, Verification), String> {
    Ok(match name {
        "disable" => (SslMode::Disable, Verification::None),
        "allow" | "prefer" => (SslMode::Prefer, Verification::None),
        "require" => (SslMode::Require, Verification::None),
        "verify-ca" => (SslMode::Require, Verification::Issuer),
        "verify-full" => (SslMode::Require, Verification::IssuerAndName),
        _ => {
            return Err(
                "the store's sslmode is unknown; write disable, prefer, require, verify-ca or verify-full".into()
            );
        }
    })
}

fn lease_of(text: &str) -> Result<Duration, String> {
    let seconds = text.trim_end_matches('s').parse().ok().filter(|seconds| LEASE_SECONDS.contains(seconds));
    let (least, most) = LEASE_SECONDS.into_inner();
    let problem = || format!("the store's lease is not valid; write whole seconds from {least}s to {most}s");
    seconds.map(Duration::from_secs).ok_or_else(problem)
}

impl DatabaseAddress {
    /// Reads the files that it names.
    pub fn check(&self) -> Result<(), String> {
        self.tls.connector(&self.config).map(drop)
    }
}

impl fmt::Display for DatabaseAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (config, ports) = (&self.config, self.config.get_ports());
        let host = |(at, host): (usize, &Host)| match (host, ports.get(at).or(ports.first()).unwrap_or(&5432)) {
            (Host::Tcp(name), port) if name.contains(':') => format!("[{name}]:{port}"),
            (Host::Tcp(name), port) => format!("{name}:{port}"),
            (Host::Unix(directory), _) => directory.display().to_string(),
        };
        let hosts: Vec<_> = config.get_hosts().iter().enumerate().map(host).collect();
        let user = config.get_user().map(|user| format!("{user}@")).unwrap_or_default();
        write!(f, "postgres://{user}{}/{}", hosts.join(","), config.get_dbname().unwrap_or_default())?;
        self.schema.iter().try_for_each(|schema| write!(f, "?schema={schema}"))
    }
}

impl fmt::Debug for DatabaseAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_password_is_used_and_never_shown() {
        for (url, password) in [
            ("postgres://app:hunter2@db:6432/mq", "hunter2"),
            (" PostgreSQL://app:hun@t/er%3F2@db:6432/mq?sslmode=require ", "hun@t/er?2"),
            ("jdbc:postgresql://db:6432/mq?user=app&password=hunter%262&lease=9s", "hunter&2"),
        ] {
            let address: DatabaseAddress = url.parse().unwrap();
            assert_eq!(address.config.get_password(), Some(password.as_bytes()));
            assert_eq!(format!("{address} {address:?}"), ["postgres://app@db:6432/mq"; 2].join(" "));
        }
    }

    #[test]
    fn a_mistake_is_named_without_the_password() {
        for (url, cause) in [
            ("mysql://app:hunter2@db/mq", "not a PostgreSQL URL"),
            ("postgres://app:hunter2@db:port/mq", "port"),
            ("postgres://app:x?hunter2@db/mq", "NAME=VALUE"),
            ("postgres://app:x?hunter2@db/mq?sslmode=require", "NAME=VALUE"),
            ("postgres://app:hunter2@db/mq?sslmode=maybe", "verify-full"),
            ("postgres://app:hunter2@db/mq?lease=0s", "from 1s"),
            ("postgres://app:hunter2@db/mq?colour=red", "colour"),
        ] {
            let error = url.parse::<DatabaseAddress>().unwrap_err();
            assert!(error.contains(cause) && !error.contains("hunter"), "{url}: {error}");
        }
    }
}
