//! The broker among `dds://` peers: it joins their queues and topics to its own, and announces itself.
//! `docs/jms-over-dds.md` is the reference.
//!
//! Nothing echoes, because brokers pass nothing to each other here, and what a peer publishes is sent under the client
//! id that the topic's outlet leaves out.

mod announcing;
mod guest;
mod intake;
mod lending;
mod outlet;
mod reception;
mod topic;

use std::collections::{BTreeSet, HashMap};
use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use tokio::sync::watch;
use tokio::task::JoinSet;
use trunkline_broker::{BrokerError, Client};
use trunkline_dds::{DataReader, EndpointData, Participant, Selection};
use trunkline_peer::{Error, Fault, names};

use self::announcing::Announcing;
pub(crate) use self::announcing::follow_brokers;
use self::reception::Reception;
use self::topic::Topic;
use crate::Host;
use crate::turn::{self, Machine, Signal};

const CLIENT_ID: &str = "$dds/jms";

#[derive(Clone)]
struct Domain {
    host: Arc<Host>,
    participant: Participant,
}

impl Domain {
    /// Whether other machines are in reach of a broker that is not meant to serve them.
    fn is_exposed(&self) -> bool {
        let Host { settings, access, reach, .. } = &*self.host;
        reach.includes_strangers() && settings.user.is_none() && access.is_open_by_default()
    }

    /// DDS has no logins, so a broker that has users serves peers only once it is told whose rights they have.
    fn check_admission(&self) -> Result<(), &'static str> {
        if self.is_exposed() {
            Err("DDS reaches other machines and the broker has no users, so dds:// peers need --allow-anonymous")
        } else if self.host.settings.user.is_none() && !self.host.access.is_open() {
            Err("the broker has users, and dds:// peers have no rights until it sets `dds.user`")
        } else {
            Ok(())
        }
    }

    fn connect(&self, label: String, waker: &Waker) -> Result<Client, Error> {
        self.check_admission().map_err(|cause| Fault::Denied.because(cause))?;
        let mut client = self.host.connect(label, waker).map_err(|cause| Fault::Denied.because(cause))?;
        client.send_as(CLIENT_ID.into());
        Ok(client)
    }

    fn has_dismissed(&self, client: &Client) -> bool {
        client.withdrawn().is_some() || client.is_dismissed() || self.check_admission().is_err()
    }
}

fn refusal(error: &BrokerError) -> Error {
    let fault = match error {
        BrokerError::InvalidSelector(_) => Fault::Selector,
        BrokerError::Denied { .. } => Fault::Denied,
        BrokerError::SubscriptionInUse(_) | BrokerError::DestinationInUse(_) => Fault::InUse,
        BrokerError::InvalidDestination { .. }
        | BrokerError::NoSuchDestination(_)
        | BrokerError::NoSuchSubscription(_)
        | BrokerError::NotOwner(_) => Fault::Destination,
        BrokerError::RolledBack(_) => Fault::RolledBack,
        error if error.is_out_of_room() => Fault::Limit,
        BrokerError::Log(_) => Fault::Storage,
        _ => Fault::Invalid,
    };
    fault.because(error)
}

/// Whether a message that was refused may be taken later.
fn is_passing(error: &BrokerError) -> bool {
    matches!(error, BrokerError::Full(_) | BrokerError::MemoryFull | BrokerError::Log(_))
}

pub(crate) async fn run(host: Arc<Host>, domain: u32, stop: watch::Receiver<bool>) {
    let context = Domain { participant: host.participants[&domain].clone(), host };
    if let Err(error) = supervise(context, stop).await {
        tracing::error!(domain, "the broker does not serve dds:// peers: {error}");
    }
}

/// Runs the reception, the announcements, and a task for each topic that peers use.
async fn supervise(domain: Domain, mut stop: watch::Receiver<bool>) -> Result<(), Error> {
    let participant = &domain.participant;
    let discovery = [participant.create_publications_reader()?, participant.create_subscriptions_reader()?];
    let (reception, announcing) = (Reception::new(domain.clone())?, Announcing::new(domain.clone())?);
    let (mut tasks, mut signals) = (JoinSet::new(), HashMap::new());
    signals.insert(names::EXCHANGE.to_owned(), spawn(&mut tasks, names::EXCHANGE, reception));
    signals.insert(names::BROKERS.to_owned(), spawn(&mut tasks, names::BROKERS, announcing));
    loop {
        let changed = tokio::select! {
            changed = poll_fn(|context| poll_discovery(&discovery, context)) => changed,
            Some(Ok(ended)) = tasks.join_next() => {
                signals.remove(&ended);
                BTreeSet::from([ended])
            }
            _ = stop.changed() => break,
        };
        for name in changed {
            if let Some(signal) = signals.get(&name) {
                signal.tell();
            } else if let Some(topic) = Topic::new(&domain, &name) {
                signals.insert(name.clone(), spawn(&mut tasks, &name, topic));
            }
        }
    }
    signals.values().for_each(|signal| signal.stop());
    while tasks.join_next().await.is_some() {}
    Ok(())
}

fn spawn(tasks: &mut JoinSet<String>, name: &str, machine: impl Machine + Send + 'static) -> Arc<Signal> {
    let (signal, name) = (Arc::new(Signal::default()), name.to_owned());
    let own = signal.clone();
    tasks.spawn(async move {
        turn::run(&own, machine).await;
        name
    });
    signal
}

/// The protocol's topics whose endpoints have changed.
fn poll_discovery(readers: &[DataReader<EndpointData>], context: &mut Context<'_>) -> Poll<BTreeSet<String>> {
    let (mut changed, all) = (BTreeSet::new(), Selection::all());
    for reader in readers {
        while let Poll::Ready(Ok(loan)) = pin!(reader.recv_loaned_async(&all)).poll(context) {
            let topics = loan.iter().filter_map(|one| Some(one.decode().ok()?.topic_name));
            changed.extend(topics.filter(|topic| names::is_reserved(topic)));
        }
    }
    if changed.is_empty() { Poll::Pending } else { Poll::Ready(changed) }
}
