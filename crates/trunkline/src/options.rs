//! What the client commands share: how to reach the broker, and how to read a destination or a duration.

use std::time::Duration;

use tokio::runtime::{Builder, Runtime};
use trunkline_client::{Connection, ConnectionBuilder, Destination};

use crate::failure::Failure;

#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Connection")]
pub struct Broker {
    /// tcp://HOST:PORT, ssl://HOST:PORT, failover:(URL,URL), vm://NAME, dds://DOMAIN or discovery:dds://DOMAIN
    #[arg(long, env = "TRUNKLINE_URL", default_value = "tcp://127.0.0.1:61616")]
    url: String,
    /// The user to log in as
    #[arg(long, env = "TRUNKLINE_USER")]
    user: Option<String>,
    /// The user's password; other users of this machine can see an argument, but not the variable
    #[arg(long, env = "TRUNKLINE_PASSWORD", hide_env_values = true, requires = "user")]
    password: Option<String>,
    /// A JSON Web Token to log in with, instead of a user and a password
    #[arg(long, env = "TRUNKLINE_TOKEN", hide_env_values = true)]
    token: Option<String>,
}

impl Broker {
    pub fn builder(&self) -> ConnectionBuilder {
        let builder = Connection::builder(&self.url);
        match (&self.token, &self.user) {
            (Some(token), _) => builder.login("", token.trim()),
            (None, Some(user)) => builder.login(user, self.password.as_deref().unwrap_or_default()),
            (None, None) => builder,
        }
    }

    /// Whether the broker runs in this process.
    pub fn is_embedded(&self) -> bool {
        self.url.trim_start().get(..3).is_some_and(|scheme| scheme.eq_ignore_ascii_case("vm:"))
    }
}

/// STOMP's spelling would silently name another queue. `queue:///queue/NAME` still reaches one that is called so.
pub fn destination(text: &str) -> Result<Destination, String> {
    for kind in ["queue", "topic"] {
        if let Some(name) = text.trim().strip_prefix(&format!("/{kind}/")) {
            return Err(format!("that is STOMP's spelling; write {kind}://{name}"));
        }
    }
    text.parse().map_err(|error: trunkline_client::Error| error.to_string())
}

/// Sockets run on the workers, so keep-alives go on while the main thread is blocked on a pipe.
pub fn runtime(workers: usize) -> Result<Runtime, Failure> {
    let built = Builder::new_multi_thread().worker_threads(workers).enable_all().build();
    built.map_err(|error| Failure::new(format!("cannot start a thread: {error}")))
}

/// Ends on Ctrl-C or SIGTERM.
pub async fn interruption() {
    #[cfg(unix)]
    let terminated =
        async { tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate()).ok()?.recv().await };
    #[cfg(not(unix))]
    let terminated = std::future::pending::<Option<()>>();
    tokio::select! {
        Ok(()) = tokio::signal::ctrl_c() => {}
        Some(()) = terminated => {}
        else => std::future::pending().await,
    }
}

/// Reads `500ms` or `1h 30m`. A bare number is seconds.
pub fn duration(text: &str) -> Result<Duration, String> {
    let parsed = match text.trim().parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => humantime::parse_duration(text.trim()).ok(),
    };
    parsed.ok_or_else(|| "write a number of seconds, or a duration such as 500ms, 10s or 2h".to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_duration_has_a_unit_or_is_seconds() {
        let milliseconds = |text| duration(text).ok().map(|time| time.as_millis());
        assert_eq!(["1.5", " 500ms", "1m 1s"].map(milliseconds), [Some(1500), Some(500), Some(61_000)]);
        assert_eq!(["-1", "nan", "soon", ""].map(milliseconds), [None; 4]);
    }
}
