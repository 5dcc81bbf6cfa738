//! A network connector: which brokers to link to, and on what terms. Its URI's options are named as the attributes of
//! ActiveMQ's `networkConnector`.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use trunkline_message::{Address, AddressKind};

use crate::limits::{PREFETCH_DEFAULT, PREFETCH_MAX};
use crate::{Group, Target, Terms, uri};

/// They tune ActiveMQ, or ask for what links here always do.
const IGNORED: &[&str] = &[
    "alwayssyncsend",
    "advisoryackpercentage",
    "advisoryforfailedforward",
    "advisoryprefetchsize",
    "backoffmultiplier",
    "checkduplicatemessagesonduplex",
    "conduitnetworkqueuesubscriptions",
    "conduitsubscriptions",
    "dispatchasync",
    "dynamiconly",
    "gcdestinationviews",
    "gcsweeptime",
    "maxreconnectattempts",
    "minconnecttime",
    "randomize",
    "suppressduplicatequeuesubscriptions",
    "suppressduplicatetopicsubscriptions",
    "syncdurablesubs",
    "usebrokernameasidsees",
    "usecompression",
    "usevirtualdestsubs",
];
const OPTIONS_HINT: &str = "the options are duplex, name, userName, password, ca, networkTTL, prefetchSize, \
    decreaseNetworkConsumerPriority, consumerPriorityBase, bridgeTempDestinations, staticBridge, \
    dynamicallyIncludedDestinations, staticallyIncludedDestinations, excludedDestinations, initialReconnectDelay and \
    maxReconnectDelay";
const DELAY_MS_MAX: i64 = 3_600_000;

#[derive(Clone, PartialEq)]
pub struct Connector {
    pub name: String,
    pub peers: Peers,
    pub user: Option<String>,
    pub password: Option<String>,
    /// The certificates that the other broker's is checked against.
    pub ca: Option<PathBuf>,
    pub terms: Terms,
    pub prefetch: u32,
    pub backoff: Backoff,
    pub ignored_options: Vec<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Peers {
    /// A link for each inner list, to whichever of its members answers.
    Static(Vec<Vec<Target>>),
    /// The URI, without the connector's options.
    Multicast(String),
    /// The brokers that announce themselves in this DDS domain.
    Announced(u32),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Backoff {
    pub initial: Duration,
    pub max: Duration,
}

impl Default for Backoff {
    fn default() -> Self {
        Self { initial: Duration::from_millis(50), max: Duration::from_secs(1) }
    }
}

impl Backoff {
    /// The pause after so many failures in a row.
    pub fn delay(&self, failures: u32) -> Duration {
        self.initial.saturating_mul(1 << failures.saturating_sub(1).min(20)).min(self.max.max(self.initial))
    }
}

impl Connector {
    pub const PREFETCH_MAX: u32 = PREFETCH_MAX;

    fn apply(&mut self, name: &str, value: &str) -> Result<(), String> {
        let (terms, flag, number) =
            (&mut self.terms, || uri::flag(name, value), |min, max| uri::number(name, value, min, max));
        let delay = || number(1, DELAY_MS_MAX).map(|delay_ms| Duration::from_millis(delay_ms.cast_unsigned()));
        match name.to_lowercase().replace(['_', '-'], "").as_str() {
            "name" => self.name = value.into(),
            "username" | "user" => self.user = Some(value.into()),
            "password" => self.password = Some(value.into()),
            "ca" => self.ca = Some(value.into()),
            "duplex" => terms.duplex = flag()?,
            "networkttl" | "messagettl" | "consumerttl" | "ttl" => {
                let ttl = u32::try_from(number(-1, i32::MAX.into())?).ok();
                if ttl == Some(0) {
                    return Err(format!("{name}=0 lets nothing pass; write a number of links, or -1 for any"));
                }
                terms.ttl = terms.ttl.into_iter().chain(ttl).min();
            }
            "prefetchsize" | "prefetch" => self.prefetch = number(1, PREFETCH_MAX.into())? as u32,
            "decreasenetworkconsumerpriority" | "decreasepriority" => terms.decrease_priority = flag()?,
            "consumerprioritybase" | "prioritybase" => terms.priority_base = number(-128, 127)? as i32,
            "bridgetempdestinations" | "temporary" => terms.temporary = flag()?,
            "staticbridge" | "staticonly" => terms.static_only = flag()?,
            "dynamicallyincludeddestinations" | "include" => terms.included.extend(destinations(value)?),
            "excludeddestinations" | "exclude" => terms.excluded.extend(destinations(value)?),
            "staticallyincludeddestinations" | "static" => terms.statics.extend(destinations(value)?),
            "initialreconnectdelay" => self.backoff.initial = delay()?,
            "maxreconnectdelay" => self.backoff.max = delay()?,
            "useexponentialbackoff" if !flag()? => self.backoff.max = Duration::ZERO,
            "useexponentialbackoff" => {}
            known if IGNORED.contains(&known) => self.ignored_options.push(name.into()),
            _ => match &mut self.peers {
                Peers::Multicast(group) => {
                    *group += &format!("{}{name}={value}", if group.contains('?') { '&' } else { '?' })
                }
                Peers::Static(_) | Peers::Announced(_) => {
                    return Err(format!("unknown option {name:?}; {OPTIONS_HINT}"));
                }
            },
        }
        Ok(())
    }
}

impl FromStr for Connector {
    type Err = String;

    /// An error is a problem and a hint, with `; ` between them.
    fn from_str(text: &str) -> Result<Self, String> {
        let (scheme, rest) = text.trim().split_once(':').unwrap_or((text, ""));
        let (plain, plain_query) = text.trim().split_once('?').unwrap_or((text.trim(), ""));
        let (peers, query) = match scheme.to_lowercase().as_str() {
            "static" => {
                let (members, query) = uri::composite(rest)?;
                (Peers::Static(members.into_iter().map(alternatives).collect::<Result<_, _>>()?), query)
            }
            "masterslave" | "failover" => (Peers::Static(vec![alternatives(text)?]), uri::composite(rest)?.1),
            "dds" | "discovery" => (Peers::Announced(domain(plain)?), plain_query),
            "multicast" => (Peers::Multicast(plain.into()), plain_query),
            _ if rest.starts_with("//") => (Peers::Static(vec![vec![plain.parse()?]]), plain_query),
            _ => return Err(format!("{scheme:?} is no kind of connector; write static:(tcp://host:61616)")),
        };
        let mut connector = Self {
            name: "network".into(),
            peers,
            user: None,
            password: None,
            ca: None,
            terms: Terms::default(),
            prefetch: PREFETCH_DEFAULT,
            backoff: Backoff::default(),
            ignored_options: Vec::new(),
        };
        uri::options(query)?.iter().try_for_each(|(name, value)| connector.apply(name, value))?;
        if let Peers::Multicast(group) = &connector.peers {
            group.parse::<Group>()?;
        }
        Ok(connector)
    }
}

impl fmt::Debug for Connector {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, peers, user, terms, .. } = self;
        let mut out = out.debug_struct("Connector");
        out.field("name", name).field("peers", peers).field("user", user).field("terms", terms).finish_non_exhaustive()
    }
}

/// Reads `dds://DOMAIN`, perhaps after `discovery:`.
fn domain(text: &str) -> Result<u32, String> {
    let text = text.to_lowercase();
    let number = text.trim_start_matches("discovery:").trim_matches(['(', ')', '/']).strip_prefix("dds://");
    number.and_then(|number| number.trim().parse().ok()).ok_or_else(|| "it names no DDS domain; write dds://0".into())
}

/// One address, or the members of a group of which one is active.
fn alternatives(text: &str) -> Result<Vec<Target>, String> {
    match text.trim().split_once(':') {
        Some((scheme, rest)) if ["failover", "masterslave"].contains(&scheme.to_lowercase().as_str()) => {
            uri::composite(rest)?.0.into_iter().map(str::parse).collect()
        }
        _ => Ok(vec![text.parse()?]),
    }
}

/// A plain name is a queue's.
fn destinations(list: &str) -> Result<Vec<Address>, String> {
    let members = trunkline_broker::members(&Address::queue(format!("{list},"))).map_err(|error| error.to_string())?;
    match members.iter().find(|member| member.kind.is_temporary() || member.name.contains("://")) {
        Some(other) => {
            let shown = other.to_string().trim_start_matches(AddressKind::Queue.prefix()).to_owned();
            Err(format!("{shown:?} is not a queue or a topic; write queue://NAME or topic://NAME"))
        }
        None => Ok(members),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shape(text: &str) -> Vec<Vec<String>> {
        let Peers::Static(links) = text.parse::<Connector>().unwrap().peers else { panic!("{text} is not static") };
        links.iter().map(|targets| targets.iter().map(Target::to_string).collect()).collect()
    }

    #[test]
    fn lists_make_links_and_groups_make_alternatives() {
        assert_eq!(shape("static:(tcp://a:1, nio+ssl://[::1]:2?x=y)?duplex=true"), [["tcp://a:1"], ["ssl://[::1]:2"]]);
        for group in [
            "masterslave:(tcp://a:1,tcp://b:2)?duplex=true",
            "static:failover:(tcp://a:1,tcp://b:2)?maxReconnectAttempts=0",
            "STATIC://(failover:(tcp://a:1,tcp://b:2)?randomize=false)",
        ] {
            assert_eq!(shape(group), [["tcp://a:1", "tcp://b:2"]], "{group}");
        }
        assert_eq!(shape(" tcp://a:1?duplex=true "), shape("static:tcp://a:1"));
    }

    #[test]
    fn options_have_activemqs_names() {
        let text =
            "static:(tcp://a:1)?DUPLEX=True&amp;password=a%26b)&messageTTL=-1&consumerTTL=2&exclude=x,topic://y.>";
        let Connector { password, terms, .. } = text.parse().unwrap();
        assert_eq!((password.as_deref(), terms.duplex, terms.ttl), (Some("a&b)"), true, Some(2)));
        assert_eq!(terms.excluded, [Address::queue("x"), Address::topic("y.>")]);
    }

    #[test]
    fn mistakes_name_their_cause() {
        for (text, cause) in [
            ("", "no kind of connector"),
            ("dds://zero", "no DDS domain"),
            ("static:()", "names no broker"),
            ("static:(tcp://a:1", "not closed"),
            ("static:(tcp://a)", "port"),
            ("static:(amqp://a:1)", "scheme"),
            ("static:(tcp://a:1?duplex=true)", "after the closing parenthesis"),
            ("static:(tcp://a:1)duplex=true", "begin the options with ?"),
            ("static:(tcp://a:1)?duplex=yes", "true or false"),
            ("static:(tcp://a:1)?dulpex=true", "unknown option"),
            ("static:(tcp://a:1)?networkTTL=0", "nothing pass"),
            ("static:(tcp://a:1)?exclude=topics://x", "not a queue or a topic"),
        ] {
            let error = text.parse::<Connector>().unwrap_err();
            assert!(error.contains(cause), "{text}: {error}");
        }
    }
}
