//! What a `[[bridge_queue]]` says.

use std::fmt;
use std::path::PathBuf;

use trunkline_message::Address;

use crate::{Backoff, Target};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Protocol {
    OpenWire,
    Amqp,
    Stomp,
}

impl Protocol {
    /// As the list of connections shows a bridge queue's.
    pub(super) fn bridge_name(self) -> &'static str {
        match self {
            Self::OpenWire => "OpenWire bridge",
            Self::Amqp => "AMQP bridge",
            Self::Stomp => "STOMP bridge",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Direction {
    /// To the remote queue, or from it while the local queue has a consumer.
    Both,
    Out,
    In,
}

/// Each scheme with its protocol, whether it has TLS, and its usual port.
const SCHEMES: [(&str, Protocol, bool, u16); 8] = [
    ("tcp", Protocol::OpenWire, false, 61616),
    ("ssl", Protocol::OpenWire, true, 61617),
    ("amqp", Protocol::Amqp, false, 5672),
    ("amqps", Protocol::Amqp, true, 5671),
    ("amqp+ssl", Protocol::Amqp, true, 5671),
    ("stomp", Protocol::Stomp, false, 61613),
    ("stomps", Protocol::Stomp, true, 61612),
    ("stomp+ssl", Protocol::Stomp, true, 61612),
];

#[derive(Clone, PartialEq)]
pub struct BridgeQueue {
    pub queue: Address,
    /// The other product's name for its queue.
    pub remote: String,
    pub direction: Direction,
    pub user: Option<String>,
    pub password: Option<String>,
    /// The authorities to trust.
    pub ca: Option<PathBuf>,
    /// STOMP's `host` header, and AMQP's `hostname`.
    pub virtual_host: String,
    pub(super) uri: String,
    pub(super) protocol: Protocol,
    pub target: Target,
    pub(super) backoff: Backoff,
}

impl BridgeQueue {
    /// An error is a problem and a hint, with `; ` between them.
    pub fn new(queue: Address, uri: &str) -> Result<Self, String> {
        if uri.contains('@') {
            return Err("it holds a login; give that as `user` and `password`".into());
        }
        let (scheme, rest) = uri.split_once("://").unwrap_or_default();
        let scheme = scheme.trim().to_lowercase();
        let Some(&(_, protocol, is_secure, usual_port)) = SCHEMES.iter().find(|known| known.0 == scheme) else {
            return Err(format!(
                "{uri:?} has no known scheme; write tcp, ssl, amqp, amqps, stomp or stomp+ssl, then ://"
            ));
        };
        let (address, options) = rest.split_at(rest.find('?').unwrap_or(rest.len()));
        let address = address.trim().trim_end_matches('/');
        let has_port = address.rsplit(']').next().is_some_and(|end| end.contains(':'));
        let address = if has_port { address.to_owned() } else { format!("{address}:{usual_port}") };
        let target: Target = format!("{}://{address}{options}", if is_secure { "ssl" } else { "tcp" }).parse()?;
        Ok(Self {
            remote: queue.name.to_string(),
            queue,
            direction: Direction::Both,
            user: None,
            password: None,
            ca: None,
            virtual_host: target.host.clone(),
            uri: format!("{scheme}://{address}"),
            protocol,
            target,
            backoff: Backoff::default(),
        })
    }
}

impl fmt::Debug for BridgeQueue {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("BridgeQueue").field("queue", &self.queue).field("uri", &self.uri).finish_non_exhaustive()
    }
}
