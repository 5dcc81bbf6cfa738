//! What a consumer asks for.

use crate::transport::{ConsumerRequest, NamedSubscription};
use crate::{Destination, Error, ErrorKind, Result};

/// The Java client's default for queues.
const DEFAULT_PREFETCH: u32 = 1000;

/// A destination, with the options of a consumer or a browser. A plain `&Destination` converts to one.
///
/// ```
/// use trunkline_client::{Destination, Source};
///
/// let large_orders = Source::new(&Destination::topic("orders")).selector("total > 100").durable("audit");
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct Source(ConsumerRequest);

impl Source {
    /// Everything that is sent to `destination`.
    pub fn new(destination: &Destination) -> Self {
        Self(ConsumerRequest {
            destination: destination.0.clone(),
            selector: None,
            prefetch: DEFAULT_PREFETCH,
            no_local: false,
            is_browser: false,
            subscription: None,
        })
    }

    /// Receives only the messages that match a JMS selector, such as `region = 'EU' AND total > 100`.
    pub fn selector(mut self, selector: impl Into<String>) -> Self {
        self.0.selector = Some(selector.into()).filter(|selector| !selector.trim().is_empty());
        self
    }

    /// Sets how many messages may be sent ahead; the default is 1,000. With 0, each is fetched on demand.
    pub fn prefetch(mut self, prefetch: u32) -> Self {
        self.0.prefetch = prefetch.min(i32::MAX.cast_unsigned());
        self
    }

    /// Leaves out what this connection sends to the topic.
    pub fn no_local(mut self) -> Self {
        self.0.no_local = true;
        self
    }

    /// Uses a subscription that collects the topic's messages while it has no consumer, and has at most one.
    ///
    /// The connection needs a [client id](crate::ConnectionBuilder::client_id), which scopes the name.
    pub fn durable(self, name: impl Into<String>) -> Self {
        self.named(NamedSubscription { name: name.into(), is_durable: true, is_shared: false })
    }

    /// Uses a subscription whose consumers divide the topic's messages among them. It ends with the last of them.
    ///
    /// The name is scoped by the client id, so connections that have none share a subscription.
    pub fn shared(self, name: impl Into<String>) -> Self {
        self.named(NamedSubscription { name: name.into(), is_durable: false, is_shared: true })
    }

    /// Uses a [shared](Self::shared) subscription that also collects messages while it has no consumer.
    pub fn shared_durable(self, name: impl Into<String>) -> Self {
        self.named(NamedSubscription { name: name.into(), is_durable: true, is_shared: true })
    }

    fn named(mut self, subscription: NamedSubscription) -> Self {
        self.0.subscription = Some(subscription);
        self
    }

    /// Refuses what JMS does not allow.
    pub(crate) fn checked(self, is_browser: bool, has_client_id: bool) -> Result<ConsumerRequest> {
        let request = ConsumerRequest { is_browser, ..self.0 };
        let destination = Destination(request.destination.clone());
        destination.checked()?;
        let misplaced = |rule: &str| Err(Error::new(ErrorKind::InvalidDestination, format!("{destination}: {rule}")));
        match &request.subscription {
            _ if is_browser && destination.is_topic() => misplaced("only a queue can be browsed"),
            Some(_) if !destination.is_topic() => misplaced("only a topic has subscriptions"),
            None if request.no_local && !destination.is_topic() => misplaced("only a topic can leave out local sends"),
            Some(named) if named.is_durable && destination.is_temporary() => {
                misplaced("a temporary topic cannot have a durable subscription")
            }
            Some(named) if named.name.is_empty() => Err(Error::invalid("the subscription's name is empty")),
            Some(named) if named.is_shared && request.no_local => {
                Err(Error::invalid("a shared subscription cannot leave out local sends"))
            }
            Some(named) if !named.is_shared && !has_client_id => Err(Error::new(
                ErrorKind::InvalidClientId,
                "a durable subscription needs a connection with a client id",
            )),
            // A browser takes nothing from others, so it has no reason to pull.
            _ => Ok(ConsumerRequest { prefetch: request.prefetch.max(is_browser.into()), ..request }),
        }
    }
}

impl From<&Destination> for Source {
    fn from(destination: &Destination) -> Self {
        Self::new(destination)
    }
}
