//! Which broker to try next, and when.

use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use trunkline_openwire::{ConnectionControl, ConnectionInfo};

use super::endpoint::{Dialling, Endpoint};
use super::socket::{Greeting, Socket};
use crate::url::{self, Options, Url};
use crate::{Error, ErrorKind, Result};

/// How long one of several brokers may take to admit the client, so that a silent one leaves time for the rest.
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(5);

/// How many of the addresses that a cluster announces are kept.
const ANNOUNCED_MAX: usize = 256;

const NONE_ANNOUNCED: &str =
    "cannot connect: no broker that suits the URL has announced itself, as one does with --dds-domain";

/// The options of a `failover:` URL, under the Java client's names.
pub(super) struct Policy {
    pub initial_delay: Duration,
    max_delay: Duration,
    multiplier: f64,
    /// Rounds over all brokers; `None` for no limit.
    attempts_max: Option<u32>,
    startup_attempts_max: Option<u32>,
    randomize: bool,
    follows_updates: bool,
    /// How long sends wait for a new connection.
    pub send_timeout: Option<Duration>,
}

impl Policy {
    pub fn read(options: &mut Options) -> Result<Self> {
        let mut multiplier = options.parsed("backOffMultiplier", "a number")?;
        multiplier = options.parsed("reconnectDelayExponent", "a number")?.or(multiplier);
        let multiplier: f64 = multiplier.unwrap_or(2.0);
        if !(1.0..=1000.0).contains(&multiplier) {
            return Err(url::invalid("its back-off multiplier must be from 1 to 1000"));
        }
        let attempts_max = options.limit("maxReconnectAttempts")?.flatten();
        Ok(Self {
            initial_delay: options.milliseconds("initialReconnectDelay")?.unwrap_or(Duration::from_millis(10)),
            max_delay: options.milliseconds("maxReconnectDelay")?.unwrap_or(Duration::from_secs(1)),
            multiplier: if options.flag("useExponentialBackOff")? == Some(false) { 1.0 } else { multiplier },
            attempts_max,
            startup_attempts_max: options.limit("startupMaxReconnectAttempts")?.flatten().or(attempts_max),
            randomize: options.flag("randomize")?.unwrap_or(true),
            follows_updates: options.flag("updateURIsSupported")?.unwrap_or(true),
            send_timeout: options.limit("timeout")?.flatten().map(|ms| Duration::from_millis(ms.into())),
        })
    }

    pub fn reconnects(&self) -> bool {
        self.attempts_max != Some(0)
    }

    /// The pause after this many failed rounds.
    fn delay(&self, failures: u32) -> Duration {
        let factor = self.multiplier.powi(failures.saturating_sub(1).min(64).cast_signed());
        let seconds = self.initial_delay.max(Duration::from_millis(1)).as_secs_f64() * factor;
        Duration::from_secs_f64(seconds.min(self.max_delay.as_secs_f64().max(0.001)))
    }
}

pub(super) struct Brokers {
    /// `None` for a plain URL, which is tried once.
    pub policy: Option<Policy>,
    configured: Vec<Endpoint>,
    announced: Vec<Endpoint>,
    discovered: Option<watch::Receiver<Vec<String>>>,
    /// For the addresses that are announced or discovered.
    dialling: Dialling,
    /// Where the cluster has asked the client to go.
    preferred: Option<Endpoint>,
    current: Option<Endpoint>,
    /// Why the last attempt failed.
    pub failure: Option<Error>,
}

impl Brokers {
    pub fn single(endpoint: Endpoint) -> Self {
        Self::new(None, endpoint.dialling.clone(), vec![endpoint])
    }

    /// Reads what follows `failover:`, which is `(URL,URL)?OPTIONS` or `URL,URL`, perhaps behind two slashes.
    pub fn parse(text: &str) -> Result<Self> {
        let text = text.trim().trim_start_matches("//");
        let (list, rest) = match text.strip_prefix('(') {
            Some(inner) => inner.rsplit_once(')').ok_or_else(|| url::invalid("its parenthesis is not closed"))?,
            None => text.find('?').map_or((text, ""), |at| text.split_at(at)),
        };
        let query = rest.strip_prefix('?').or(rest.is_empty().then_some(""));
        let mut options = Options::parse(query.ok_or_else(|| url::invalid("write failover:(URL,URL)?OPTIONS"))?)?;
        let policy = Policy::read(&mut options)?;
        options.finish()?;
        let members = list.split(',').filter(|member| !member.trim().is_empty());
        let configured = members.map(|member| Endpoint::new(Url::parse(member)?)).collect::<Result<Vec<_>>>()?;
        let model = configured.iter().find(|endpoint| endpoint.dialling.is_secure()).or(configured.first());
        let dialling = model.ok_or_else(|| url::invalid("it names no broker"))?.dialling.clone();
        Ok(Self::new(Some(policy), dialling, configured))
    }

    pub fn discovered(urls: watch::Receiver<Vec<String>>, mut options: Options) -> Result<Self> {
        let (policy, is_secure) = (Policy::read(&mut options)?, options.flag("tls")?.unwrap_or(false));
        let dialling = Dialling::read(&mut options, is_secure)?;
        options.finish().map(|()| Self { discovered: Some(urls), ..Self::new(Some(policy), dialling, Vec::new()) })
    }

    fn new(policy: Option<Policy>, dialling: Dialling, configured: Vec<Endpoint>) -> Self {
        let (announced, discovered, preferred, current, failure) = Default::default();
        Self { policy, configured, announced, discovered, dialling, preferred, current, failure }
    }

    /// Tries the brokers in rounds, until one admits the client or the policy gives up.
    pub async fn dial(&mut self, login: &ConnectionInfo) -> Result<(Socket, Greeting)> {
        let is_first = !login.failover_reconnect;
        let mut failures = 0;
        loop {
            for endpoint in self.candidates() {
                let limit = endpoint.dialling.timeout.or(self.policy.as_ref().map(|_| ATTEMPT_TIMEOUT));
                let limit = limit.unwrap_or(Duration::MAX);
                let silent = |_| endpoint.failure(ErrorKind::Unreachable, format!("no answer came within {limit:?}"));
                match timeout(limit, Socket::open(&endpoint, login)).await.map_err(silent).flatten() {
                    Ok(opened) => {
                        self.current = Some(endpoint);
                        return Ok(opened);
                    }
                    // After a lost socket, the broker may still take it for the holder of the client id.
                    Err(error) if error.kind() == ErrorKind::InvalidClientId && is_first => return Err(error),
                    Err(error) if matches!(error.kind(), ErrorKind::Security | ErrorKind::InvalidInput) => {
                        return Err(error);
                    }
                    Err(error) => self.failure = Some(error),
                }
            }
            failures += 1;
            let may_retry = |policy: &&Policy| {
                (if is_first { policy.startup_attempts_max } else { policy.attempts_max })
                    .is_none_or(|max| failures < max)
            };
            let Some(policy) = self.policy.as_ref().filter(may_retry) else { return Err(self.last_failure()) };
            let (pause, discovered) = (sleep(policy.delay(failures)), self.discovered.as_mut());
            tokio::select! {
                () = pause => {}
                Some(()) = async { discovered?.changed().await.ok() } => {}
            }
        }
    }

    pub fn last_failure(&self) -> Error {
        self.failure.clone().unwrap_or_else(|| match self.configured.first() {
            Some(endpoint) => endpoint.failure(ErrorKind::Unreachable, "no OpenWire broker answered"),
            None => Error::new(ErrorKind::Unreachable, NONE_ANNOUNCED),
        })
    }

    /// Notes what a broker says of its cluster. Returns whether the client should move to another.
    pub fn follow(&mut self, control: &ConnectionControl) -> bool {
        if self.policy.as_ref().is_none_or(|policy| !policy.follows_updates || !policy.reconnects()) {
            return false;
        }
        let read = |urls: &Option<String>| -> Vec<Endpoint> {
            let urls = urls.as_deref().unwrap_or_default().split(',');
            urls.filter_map(|url| Endpoint::announced(url, &self.dialling)).take(ANNOUNCED_MAX).collect()
        };
        let (members, target) = (read(&control.connected_brokers), read(&control.reconnect_to).pop());
        let target = target.or_else(|| members.first().filter(|_| control.rebalance_connection).cloned());
        if !members.is_empty() {
            self.announced = members;
        }
        self.preferred = target.filter(|target| Some(target) != self.current.as_ref());
        self.preferred.is_some()
    }

    fn candidates(&mut self) -> Vec<Endpoint> {
        let discovered = self.discovered.as_mut().map(|urls| urls.borrow_and_update().clone()).unwrap_or_default();
        let mut known = [&self.configured[..], &self.announced[..]].concat();
        known.extend(discovered.iter().filter_map(|url| Endpoint::announced(url, &self.dialling)));
        if self.policy.as_ref().is_some_and(|policy| policy.randomize) {
            fastrand::shuffle(&mut known);
        }
        let mut candidates = Vec::from_iter(self.preferred.take());
        for endpoint in known {
            if !candidates.contains(&endpoint) {
                candidates.push(endpoint);
            }
        }
        candidates
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(brokers: &mut Brokers) -> String {
        Vec::from_iter(brokers.candidates().iter().map(Endpoint::to_string)).join(" ")
    }

    #[test]
    fn reads_the_forms_of_the_java_client() {
        for text in ["(tcp://a:1, tcp://b)", "//(tcp://a:1?connectionTimeout=5,tcp://b)", "tcp://a:1,tcp://b"] {
            let mut brokers = Brokers::parse(&format!("{text}?randomize=false")).unwrap();
            assert_eq!(names(&mut brokers), "tcp://a:1 tcp://b:61616");
        }
        for text in ["()", "(tcp://a", "(vm://a)", "(tcp://a)x", "(tcp://a)?backup=true", "(tcp://a)?timeout=-2"] {
            assert_eq!(Brokers::parse(text).err().map(|error| error.kind()), Some(ErrorKind::InvalidUrl), "{text}");
        }
    }

    #[test]
    fn pauses_grow_up_to_their_limit() {
        let policy = Policy::read(&mut Options::parse("initialReconnectDelay=250&maxReconnectDelay=1500").unwrap());
        let policy = policy.unwrap();
        assert_eq!(
            [1, 2, 3, 4, u32::MAX].map(|failures| policy.delay(failures).as_millis()),
            [250, 500, 1000, 1500, 1500]
        );
    }

    #[test]
    fn an_update_adds_only_addresses_of_the_same_kind() {
        let mut brokers = Brokers::parse("(tcp://a:1)?randomize=false").unwrap();
        let connected_brokers = Some("nio://b:2?maximumConnections=9,ssl://c:3,stomp://d:4,tcp://a:1".to_owned());
        assert!(brokers.follow(&ConnectionControl {
            connected_brokers,
            rebalance_connection: true,
            ..Default::default()
        }));
        assert_eq!(names(&mut brokers), "tcp://b:2 tcp://a:1");
        assert_eq!(names(&mut brokers), "tcp://a:1 tcp://b:2");
    }

    #[test]
    fn only_the_first_256_announced_brokers_are_tried() {
        let mut brokers = Brokers::parse("(tcp://a:1)?randomize=false").unwrap();
        let connected_brokers = Some(Vec::from_iter((1..=257).map(|port| format!("tcp://b:{port}"))).join(","));
        brokers.follow(&ConnectionControl { connected_brokers, ..Default::default() });
        assert!(names(&mut brokers).ends_with("tcp://b:255 tcp://b:256"));
    }
}
