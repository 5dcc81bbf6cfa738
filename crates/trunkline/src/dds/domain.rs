//! Joining a domain, and waiting until discovery has told what is in it.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;
use trunkline_dds::transport::Settings;
use trunkline_dds::{EndpointData, GuardCondition, Participant, Role};

use super::profile::{self, Chosen};
use super::text;
use crate::failure::Failure;
use crate::options;

/// Nothing tells how many participants there are. Those on a LAN answer within milliseconds, and busy ones in this.
const ANSWER_WAIT: Duration = Duration::from_millis(600);
/// Discovery is over once it has brought nothing for so long.
const QUIET_WAIT: Duration = Duration::from_millis(200);
/// A domain that never comes to rest is taken as it is after this, unless `--timeout` says otherwise.
const SETTLE_WAIT_MAX: Duration = Duration::from_secs(3);
/// How long an endpoint is waited for, unless `--timeout` says otherwise.
const FIND_WAIT: Duration = Duration::from_secs(10);
const POLL_PERIOD: Duration = Duration::from_millis(10);

#[derive(clap::Args, Clone)]
#[group(id = "domain_options")]
#[command(next_help_heading = "Domain")]
pub struct Options {
    /// The domain to join, from 0 to 232
    #[arg(long, short, global = true, env = "TRUNKLINE_DDS_DOMAIN", default_value_t = 0, value_name = "N")]
    domain: u32,
    /// For sub and pub, use only this partition; may be repeated [default: those of the endpoints found]
    #[arg(long = "partition", short, global = true, value_name = "NAME")]
    pub partitions: Vec<String>,
    /// Use only this network interface, by name or address; may be repeated
    #[arg(long = "interface", global = true, value_name = "NAME")]
    interfaces: Vec<String>,
    /// Also look for participants on this host, where multicast does not reach, or connect to tcp://HOST:PORT or
    /// tls://HOST:PORT; may be repeated
    #[arg(long = "peer", global = true, value_name = "HOST[:PORT]")]
    peers: Vec<String>,
    /// Accept connections at tcp://ADDRESS:PORT or tls://ADDRESS:PORT; may be repeated
    #[arg(long, global = true, value_name = "URL")]
    listen: Vec<String>,
    /// For tls://, this participant's certificate, in PEM
    #[arg(long, global = true, value_name = "FILE")]
    tls_certificate: Option<PathBuf>,
    /// Its key [default: in the certificate's file]
    #[arg(long, global = true, value_name = "FILE")]
    tls_key: Option<PathBuf>,
    /// The authorities that issue the peers' certificates
    #[arg(long, global = true, value_name = "FILE")]
    tls_ca: Option<PathBuf>,
    /// Use no UDP [default: only with tls://]
    #[arg(long, global = true)]
    no_udp: bool,
    /// Use UDP over IPv6
    #[arg(long, global = true)]
    ipv6: bool,
    /// Send no samples through shared memory
    #[arg(long, global = true)]
    no_shared_memory: bool,
    /// Watch shared memory for so long before each sleep, such as 10ms
    #[arg(long, global = true, value_name = "DURATION", value_parser = options::duration)]
    polling: Option<Duration>,
    /// The participant's user data, for peers that admit by it
    #[arg(long, global = true, value_name = "TEXT")]
    user_data: Option<String>,
    /// How long sub waits for each sample [default: for ever], pub and type for an endpoint [10s], and ls and why
    /// listen [until discovery is over]; a bare number is seconds
    #[arg(long, short, global = true, value_name = "DURATION", value_parser = options::duration)]
    pub timeout: Option<Duration>,
    #[command(flatten)]
    pub profile: profile::Options,
}

impl Options {
    fn network(&self) -> Settings {
        let (mut network, options) = (Settings::default(), self.clone());
        (network.interfaces, network.peers, network.listen) = (options.interfaces, options.peers, options.listen);
        (network.tls_certificate, network.tls_key, network.tls_ca) =
            (options.tls_certificate, options.tls_key, options.tls_ca);
        (network.udp, network.ipv6) = (self.no_udp.then_some(false), self.ipv6.then_some(true));
        (network.shared_memory, network.polling) = (self.no_shared_memory.then_some(false), self.polling);
        network
    }
}

pub struct Domain {
    pub participant: Participant,
    pub options: Options,
    pub profile: Chosen,
    /// Set when the user ends the command.
    pub stop: Arc<GuardCondition>,
    joined_at: Instant,
}

pub fn interrupted() -> Failure {
    Failure::new("interrupted")
}

impl Domain {
    pub fn join(options: Options, stop: Arc<GuardCondition>) -> Result<Self, Failure> {
        // Connections are made in the background, so this is the only word of why one fails.
        let connections = Targets::new().with_target("trunkline_dds::transport::tcp", LevelFilter::WARN);
        let logger = tracing_subscriber::fmt().with_writer(std::io::stderr).without_time().with_target(false);
        _ = logger.finish().with(connections).try_init();
        let profile = Chosen::load(&options.profile, !options.partitions.is_empty())?;
        let qos = options
            .user_data
            .iter()
            .fold(profile.for_participant(), |qos, text| qos.user_data(text.clone().into_bytes()));
        let builder = Participant::builder(options.domain).name("trunkline dds").network(options.network()).qos(qos);
        Ok(Self { participant: builder.build()?, options, profile, stop, joined_at: Instant::now() })
    }

    /// The others' writers and readers of a topic.
    pub fn endpoints(&self, topic: &str) -> Vec<EndpointData> {
        let mut endpoints = self.participant.endpoints(topic);
        endpoints.retain(|endpoint| endpoint.participant() != trunkline_dds::Entity::guid(&self.participant));
        endpoints
    }

    pub fn endpoints_in_role(&self, topic: &str, role: Role) -> Vec<EndpointData> {
        self.endpoints(topic).into_iter().filter(|endpoint| endpoint.role == role).collect()
    }

    pub fn patience(&self) -> Duration {
        self.options.timeout.unwrap_or(FIND_WAIT)
    }

    /// Whether `condition` came to hold in time.
    pub fn wait_until(&self, timeout: Duration, mut condition: impl FnMut() -> bool) -> Result<bool, Failure> {
        let started = Instant::now();
        while !condition() {
            if self.stop.is_triggered() {
                return Err(interrupted());
            }
            if started.elapsed() >= timeout {
                return Ok(false);
            }
            std::thread::sleep(POLL_PERIOD);
        }
        Ok(true)
    }

    /// Whether those who were there before it have had the time to answer, and have told of all their endpoints.
    pub fn has_heard_all(&self) -> bool {
        let age = self.joined_at.elapsed();
        age >= SETTLE_WAIT_MAX || age >= ANSWER_WAIT && self.participant.knows_all_endpoints()
    }

    /// Waits until discovery brings no more.
    pub fn settle(&self) -> Result<(), Failure> {
        let (mut known, mut changed_at) = ((0, 0), Instant::now());
        let is_settled = || {
            let endpoints = self.participant.topic_names().iter().map(|name| self.endpoints(name).len()).sum();
            let now_known = (self.participant.discovered_participants().len(), endpoints);
            if std::mem::replace(&mut known, now_known) != now_known {
                changed_at = Instant::now();
            }
            changed_at.elapsed() >= QUIET_WAIT && self.has_heard_all()
        };
        self.wait_until(SETTLE_WAIT_MAX.min(self.patience()), is_settled).map(drop)
    }

    /// Listens for as long as the user says, or else until discovery brings no more.
    pub fn survey(&self) -> Result<(), Failure> {
        match self.options.timeout {
            Some(timeout) => self.wait_until(timeout, || false).map(drop),
            None => self.settle(),
        }
    }

    /// What to try when a topic lacks the endpoint that is wanted.
    pub fn advice(&self, topic: &str) -> String {
        let similar = text::similar(topic, self.participant.topic_names());
        if !similar.is_empty() {
            let names: Vec<_> = similar.iter().map(|name| format!("{name:?}")).collect();
            format!("did you mean {}?", names.join(" or "))
        } else if self.participant.discovered_participants().is_empty() {
            let domain = self.options.domain;
            format!("nobody else is in domain {domain}: check --domain, or give --peer where multicast does not reach")
        } else {
            "`trunkline dds ls` lists the topics".to_owned()
        }
    }
}
