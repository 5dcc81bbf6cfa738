//! The names of queues and topics.

use std::fmt;
use std::str::FromStr;

use trunkline_message::{Address, AddressKind};

use crate::{Error, ErrorKind, Result};

/// A queue or a topic. The broker creates it on first use.
///
/// It parses from `queue://NAME`, `topic://NAME` or a plain queue name, and prints in the first two forms. A
/// temporary one prints and parses as `temp-queue://NAME` or `temp-topic://NAME`.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Destination(pub(crate) Address);

impl Destination {
    /// A queue: each message goes to one consumer, and waits until there is one.
    pub fn queue(name: impl AsRef<str>) -> Self {
        Self(Address::queue(name.as_ref().trim()))
    }

    /// A topic: each message goes to every consumer that is subscribed at the time.
    pub fn topic(name: impl AsRef<str>) -> Self {
        Self(Address::topic(name.as_ref().trim()))
    }

    /// The name, without a prefix.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Whether this is a topic rather than a queue.
    pub fn is_topic(&self) -> bool {
        self.0.kind.is_topic()
    }

    /// Whether it lasts only as long as the connection that made it.
    pub fn is_temporary(&self) -> bool {
        self.0.kind.is_temporary()
    }

    /// A broker would drop the connection on reading a blank name.
    pub(crate) fn checked(&self) -> Result<&Address> {
        if self.name().bytes().all(|byte| byte <= b' ') {
            return Err(Error::new(ErrorKind::InvalidDestination, "the destination's name is empty"));
        }
        Ok(&self.0)
    }
}

impl FromStr for Destination {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        // In a composite such as `a,topic://b`, the prefix belongs to a later member.
        let (kind, name) = match text.split_once("://").filter(|(scheme, _)| !scheme.contains(',')) {
            None => (AddressKind::Queue, text),
            Some((scheme, name)) => {
                let prefix = Address::parse(&format!("{}://", scheme.to_ascii_lowercase()), AddressKind::Queue);
                if !prefix.name.is_empty() {
                    let cause = format!("{scheme:?} is not a kind of destination: use queue://NAME or topic://NAME");
                    return Err(Error::new(ErrorKind::InvalidDestination, cause));
                }
                (prefix.kind, name)
            }
        };
        Self(Address::new(kind, name.trim())).checked().cloned().map(Self)
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parses_prefixed_and_plain_names() {
        let parse = |text: &str| text.parse::<Destination>().map(|parsed| parsed.to_string()).ok();
        assert_eq!(parse(" orders ").unwrap(), "queue://orders");
        assert_eq!(parse("Topic://News").unwrap(), "topic://News");
        assert_eq!(parse("a,topic://b").unwrap(), "queue://a,topic://b");
        assert_eq!([parse(""), parse("queue:// "), parse("topik://a")], [None, None, None]);
    }
}
